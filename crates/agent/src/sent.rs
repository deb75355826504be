//! A turn and its reply as they travel to and from another machine. The public types are mirrored, so
//! that this form can change freely.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use waypost_core::Timestamp;
use waypost_process::Ending;

use crate::answer::dollars;
use crate::heard::is_session_id;
use crate::{
    AgentRole, AgentSettings, Preset, Program, Reply, ReviewVerdict, Session, Setback, Tokens, Turn,
};

/// Who takes a turn, and all of that turn which is no place on a disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentTurn {
    #[serde(with = "SentSettings")]
    pub agent: AgentSettings,
    #[serde(with = "SentRole")]
    pub role: AgentRole,
    pub goal: String,
    pub prompt: String,
    attempt: u32,
    session: Option<Session>,
    max_cost_usd: Option<f64>,
}

impl SentTurn {
    pub fn of(agent: &AgentSettings, turn: &Turn<'_>) -> Self {
        Self {
            agent: agent.clone(),
            role: turn.role,
            goal: turn.goal.to_owned(),
            prompt: turn.prompt.to_owned(),
            attempt: turn.attempt,
            session: turn.session.cloned(),
            max_cost_usd: turn.max_cost_usd,
        }
    }

    /// The words of the agent's command line, any of which may be a path.
    pub fn words(&mut self) -> impl Iterator<Item = &mut String> {
        let (Program::Command(words) | Program::Acp(words) | Program::Preset { args: words, .. }) =
            &mut self.agent.program;
        self.agent.wrapper.iter_mut().chain(words)
    }

    /// `new`, which has its role and its prompt, with the rest filled in.
    pub fn complete<'a>(&'a self, new: Turn<'a>) -> Turn<'a> {
        Turn {
            goal: &self.goal,
            attempt: self.attempt,
            session: self.session.as_ref(),
            max_cost_usd: self.max_cost_usd,
            ..new
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentSettings")]
struct SentSettings {
    #[serde(with = "SentProgram")]
    program: Program,
    wrapper: Vec<String>,
    timeout: Duration,
    idle: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Program")]
enum SentProgram {
    Command(Vec<String>),
    Preset {
        preset: Preset,
        model: Option<String>,
        args: Vec<String>,
    },
    Acp(Vec<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentRole")]
enum SentRole {
    Implementer,
    Reviewer,
    Drafter,
    Tester,
}

/// A [`Reply`], less what only a tester says.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentReply {
    ending: Option<SentEnding>,
    setback: Option<SentSetback>,
    retry_after: Option<Duration>,
    verdict: Option<(ReviewVerdict, String)>,
    said: String,
    notes: Option<String>,
    partial: Option<String>,
    cost_usd: Option<f64>,
    tokens: Option<Tokens>,
    session: Option<Session>,
}

#[derive(Debug, Serialize, Deserialize)]
enum SentEnding {
    Exited(i32),
    TimedOut,
    Silent,
    Cancelled,
}

#[derive(Debug, Serialize, Deserialize)]
struct SentSetback(#[serde(with = "MirroredSetback")] Setback);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Setback")]
enum MirroredSetback {
    TryLater(Option<Timestamp>),
    Outage(String),
    CostCap,
    Unavailable(String),
    Escalation { reason: String, detail: String },
}

impl SentReply {
    /// `reply`, with each text that may name a path passed through `reword`.
    pub fn of(mut reply: Reply, reword: impl Fn(&str) -> String) -> Self {
        let mut texts = vec![&mut reply.said];
        texts.extend(reply.notes.iter_mut().chain(&mut reply.partial));
        texts.extend(reply.verdict.as_mut().map(|(_, body)| body));
        if let Some(Setback::Escalation { detail, .. }) = &mut reply.setback {
            texts.push(detail);
        }
        texts.into_iter().for_each(|text| *text = reword(text));
        Self {
            ending: reply.ending.map(|ending| match ending {
                Ending::Exited(status) => SentEnding::Exited(status),
                Ending::TimedOut => SentEnding::TimedOut,
                Ending::Silent => SentEnding::Silent,
                _ => SentEnding::Cancelled,
            }),
            setback: reply.setback.map(SentSetback),
            retry_after: reply.retry_after,
            verdict: reply.verdict,
            said: reply.said,
            notes: reply.notes,
            partial: reply.partial,
            cost_usd: reply.cost_usd,
            tokens: reply.tokens,
            session: reply.session,
        }
    }
}

impl From<SentReply> for Reply {
    fn from(sent: SentReply) -> Self {
        Self {
            ending: sent.ending.map(|ending| match ending {
                SentEnding::Exited(status) => Ending::Exited(status),
                SentEnding::TimedOut => Ending::TimedOut,
                SentEnding::Silent => Ending::Silent,
                SentEnding::Cancelled => Ending::Cancelled,
            }),
            setback: sent.setback.map(|it| it.0),
            retry_after: sent.retry_after,
            verdict: sent.verdict,
            said: sent.said,
            notes: sent.notes,
            partial: sent.partial,
            cost_usd: dollars(sent.cost_usd),
            tokens: sent.tokens,
            session: sent.session.filter(|it| is_session_id(&it.id)),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_machine_can_neither_lift_the_cost_cap_nor_pass_an_option_as_a_session() {
        let read = |cost: f64, id: &str| {
            let sent = json!({"said": "", "cost_usd": cost, "session": {"id": id}});
            let reply = Reply::from(serde_json::from_value::<SentReply>(sent).unwrap());
            (reply.cost_usd, reply.session.map(|it| it.id))
        };
        assert_eq!(read(0.5, "a-1"), (Some(0.5), Some("a-1".to_owned())));
        assert_eq!(read(-9.0, "--yolo"), (None, None));
    }
}
