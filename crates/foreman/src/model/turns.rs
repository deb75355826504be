//! What is kept of a goal's attempts: who made them, how they ended, and what they cost.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use waypost_agent::{Reply, Session, Tokens};

use super::fault::Checkpoint;

/// The place of the agent that is asked first.
pub(crate) const IMPLEMENTER: &str = "the implementer";

/// The implementer's turns, or the tester's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Turns {
    /// In all rounds. It numbers their files.
    #[serde(rename = "turns")]
    pub(crate) count: u32,
    pub(crate) history: Vec<Attempt>,
    /// The implementer's conversation.
    session: Option<Session>,
    /// Those of the other agents, by their places.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    other_sessions: BTreeMap<String, Session>,
    /// Where the last turn was taken, if a worker took it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seat: Option<Seat>,
    /// Who has been asked for the attempt that is under way, the latest last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shares: Vec<Share>,
}

/// The place on a worker where an agent keeps a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub(crate) host: String,
    /// The number of the folder there. Some agents find a conversation only from the same path.
    pub(crate) folder: usize,
}

impl Turns {
    pub(crate) fn notes(&self) -> Option<&str> {
        self.history
            .iter()
            .map(|it| it.notes.as_str())
            .rfind(|it| !it.is_empty())
    }

    /// A later turn that says nothing, such as one that mends a conflict, does not take it back.
    pub(crate) fn partial(&self) -> Option<&str> {
        self.history
            .iter()
            .rev()
            .find_map(|it| it.partial.as_deref())
    }

    pub(crate) fn session_of(&self, place: &str) -> Option<&Session> {
        match place {
            IMPLEMENTER => self.session.as_ref(),
            _ => self.other_sessions.get(place),
        }
    }

    pub(crate) fn keep_session(&mut self, place: &str, session: Session) {
        match place {
            IMPLEMENTER => self.session = Some(session),
            _ => drop(self.other_sessions.insert(place.to_owned(), session)),
        }
    }

    /// The name of the agent that was asked last.
    pub(crate) fn last_agent(&self) -> Option<&str> {
        let earlier = self.history.iter().flat_map(|it| &it.by);
        earlier
            .chain(&self.shares)
            .next_back()
            .map(|it| it.agent.as_str())
    }

    /// Counts `reply` towards the attempt that is under way.
    pub(crate) fn credit(&mut self, agent: String, reply: &Reply) {
        let earlier = self.shares.extract_if(.., |it| it.agent == agent).next();
        let mut usage = earlier.unwrap_or_default().usage;
        usage.add(reply);
        self.shares.push(Share { agent, usage });
    }

    /// Everyone who has worked on its attempts, each with what that cost in all.
    pub(crate) fn total_shares(&self) -> String {
        let mut totals = BTreeMap::<_, Usage>::new();
        for Share { agent, usage } in self.history.iter().flat_map(|it| &it.by) {
            totals
                .entry(agent)
                .or_default()
                .count(usage.cost_usd, usage.tokens);
        }
        let shares = totals.into_iter().map(|(agent, usage)| {
            Share {
                agent: agent.clone(),
                usage,
            }
            .to_string()
        });
        Vec::from_iter(shares).join(" and ")
    }

    pub(crate) fn add(&mut self, mut attempt: Attempt) {
        attempt.by = std::mem::take(&mut self.shares);
        self.count += 1;
        self.history.push(attempt);
    }
}

/// One turn of the implementer, and what became of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Attempt {
    /// The last of them finished it; any others were cut off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) by: Vec<Share>,
    /// How the agent ended, where that was not with status 0.
    pub(crate) ending: Option<String>,
    /// Its last words, in a line.
    pub(crate) said: String,
    /// Its notes or else its closing paragraph, in a line.
    pub(crate) notes: String,
    /// What it said was missing.
    pub(crate) partial: Option<String>,
    pub(crate) sent_back: Option<Checkpoint>,
    pub(crate) caught: Vec<String>,
    /// It passed the checks.
    pub(crate) verified: bool,
    /// It ended in a question.
    pub(crate) asked: bool,
    /// No agent had a turn: the work was judged as it stood.
    pub(crate) without_turn: bool,
}

impl Attempt {
    /// Who made it and for how much, as a sentence. Older records do not say.
    pub(crate) fn credits(&self) -> Option<String> {
        let (last, others) = self.by.split_last()?;
        let others = Vec::from_iter(others.iter().map(Share::to_string));
        Some(match others.is_empty() {
            true => format!("By {last}."),
            false => format!("By {last}, in place of {}.", others.join(" and ")),
        })
    }

    pub(crate) fn outcome(&self) -> &'static str {
        match self.sent_back {
            Some(checkpoint) => checkpoint.verdict(),
            None if self.verified => "passed the checks",
            None if self.asked => "asked a question",
            None => "not judged",
        }
    }
}

/// What its agents have used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Usage {
    pub(crate) cost_usd: Option<f64>,
    pub(crate) tokens: Option<Tokens>,
}

impl Usage {
    pub(crate) fn add(&mut self, reply: &Reply) {
        self.count(reply.cost_usd, reply.tokens);
    }

    fn count(&mut self, cost_usd: Option<f64>, tokens: Option<Tokens>) {
        if let Some(cost) = cost_usd {
            *self.cost_usd.get_or_insert_default() += cost;
        }
        if let Some(tokens) = tokens {
            *self.tokens.get_or_insert_default() += tokens;
        }
    }
}

/// One agent's part in an attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Share {
    agent: String,
    #[serde(flatten)]
    usage: Usage,
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.agent)?;
        match self.usage {
            Usage {
                cost_usd: Some(cost),
                ..
            } => write!(f, " for ${cost:.2}"),
            Usage {
                tokens: Some(used), ..
            } => write!(f, " for {} tokens", used.input.saturating_add(used.output)),
            _ => Ok(()),
        }
    }
}
