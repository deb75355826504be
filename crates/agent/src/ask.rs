//! A turn as a preset or an ACP agent is asked to take it, and the [`Reply`] that follows from what
//! was [`Heard`].

use std::borrow::Cow;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::one_line;
use waypost_process::Ending;

use crate::answer::{Answer, dollars};
use crate::call::{Call, Ran, TRY_LATER};
use crate::heard::Heard;
use crate::obstacle::Obstacle;
use crate::preset::dialect;
use crate::{AgentRole, AgentSettings, Program, Reply, Session, Setback, Tokens, Turn};

/// What came of one start. The inner error is the reply of an agent that did not start.
pub(crate) type Listened = io::Result<Result<(Ran, Heard), Reply>>;

#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub(crate) settings: &'a AgentSettings,
    pub(crate) turn: &'a Turn<'a>,
    pub(crate) resumed: Option<&'a Session>,
}

impl<'a> Ask<'a> {
    pub(crate) fn new(settings: &'a AgentSettings, turn: &'a Turn<'a>) -> Self {
        // Only an implementer remembers: a reviewer is always a fresh one.
        let is_ours = |it: &&Session| {
            it.agent == settings.program.name() && turn.role == AgentRole::Implementer
        };
        Self {
            settings,
            turn,
            resumed: turn.session.filter(is_ours),
        }
    }

    pub(crate) fn edits(&self) -> bool {
        self.turn.role.edits()
    }

    /// Where it starts. These programs load settings, hooks, servers and instructions from the folder
    /// that they start in, under names that no list would keep up with. So one that only reads
    /// starts elsewhere.
    pub(crate) fn start_folder(&self) -> &'a Utf8Path {
        if self.edits() {
            self.turn.folder
        } else {
            self.turn.own_folder()
        }
    }

    pub(crate) fn prompt(&self) -> Cow<'a, str> {
        let Turn { folder, prompt, .. } = *self.turn;
        if self.edits() {
            return prompt.into();
        }
        format!("The project's files are in `{folder}`, not in the folder that you start in. Paths below count from there.\n\n{prompt}").into()
    }

    pub(crate) fn call(&self, argv: &[String]) -> Call {
        Call::new(argv, self.start_folder(), &self.prompt())
    }

    /// What it must be able to write outside of the folder that it starts in.
    pub(crate) fn folders_to_write(&self) -> Vec<&'a Utf8Path> {
        let others = self.turn.writable.iter().map(Utf8PathBuf::as_path);
        others
            .chain([self.turn.own_folder()])
            .filter(|_| self.edits())
            .collect()
    }

    /// Those, and what it must be able to read. The prompt names files beside itself, such as a diff.
    pub(crate) fn other_folders(&self) -> Vec<&'a Utf8Path> {
        let mut folders = self.folders_to_write();
        folders.extend(
            [self.turn.folder]
                .into_iter()
                .chain(self.turn.prompt_file.parent()),
        );
        folders.retain(|folder| *folder != self.start_folder());
        folders.sort();
        folders.dedup();
        folders
    }

    pub(crate) fn users_arguments(&self) -> &'a [String] {
        match &self.settings.program {
            Program::Preset { args, .. } => args,
            _ => &[],
        }
    }

    pub(crate) fn add_users_arguments(&self, call: &mut Call) {
        if let Program::Preset {
            model: Some(model), ..
        } = &self.settings.program
        {
            call.option("--model", model);
        }
        call.argv.extend_from_slice(self.users_arguments());
    }

    /// A file beside the prompt.
    pub(crate) fn side_file(&self, extension: &str) -> Utf8PathBuf {
        self.turn.prompt_file.with_extension(extension)
    }

    pub(crate) fn write_side_file(&self, extension: &str, text: &str) -> io::Result<Utf8PathBuf> {
        let path = self.side_file(extension);
        fs_err::write(&path, text)?;
        Ok(path)
    }

    /// Has the turn taken by `listen`, and once more in a new conversation if the old one is of no use.
    pub(crate) fn answered(self, mut listen: impl FnMut(&Self) -> Listened) -> io::Result<Reply> {
        let (ran, heard) = match listen(&self)? {
            Ok(both) => both,
            Err(unstarted) => return Ok(unstarted),
        };
        // Each agent words a lost conversation differently, but all give up before any work.
        let is_lost = matches!(ran.ending, Ending::Exited(1..128))
            && ran.ending != Ending::Exited(TRY_LATER)
            && !heard.worked
            && matches!(heard.obstacle, None | Some(Obstacle::CannotStart));
        let starts_over = self.resumed.is_some()
            && !heard.finished
            && (is_lost || heard.obstacle == Some(Obstacle::Overflow));
        let first = self.reply(&ran, heard);
        if !starts_over {
            return Ok(first);
        }
        let mut second = Self {
            resumed: None,
            ..self
        }
        .answered(listen)?;
        second.add_cost_of(&first);
        Ok(second)
    }

    pub(crate) fn reply(&self, ran: &Ran, mut heard: Heard) -> Reply {
        let mut reply = Reply {
            ending: Some(ran.ending),
            said: heard.said.text().into_owned(),
            ..Reply::default()
        };
        if heard.finished {
            let answer = heard.structured.take();
            let answer = answer.or_else(|| Answer::ending(&reply.said, self.turn.prompt));
            let answer = answer.unwrap_or_default();
            (reply.verdict, reply.setback) = (answer.verdict(), answer.escalation());
            answer.add_words_to(&mut reply);
        } else {
            (reply.setback, reply.retry_after) = (self.setback(ran, &heard), heard.retry_after);
            if !heard.error.is_empty() {
                reply.said = heard.error.clone();
                // Aider and ACP agents exit with 0 whatever happened.
                reply.ending = reply
                    .ending
                    .filter(|it| !it.is_success())
                    .or(Some(Ending::Exited(1)));
            }
        }
        self.account(heard, &mut reply);
        reply
    }

    fn setback(&self, ran: &Ran, heard: &Heard) -> Option<Setback> {
        let (maker, error) = (self.settings.program.maker(), one_line(&heard.error, 300));
        let name = maker.map_or_else(|| self.settings.program.short_name(), |it| it.to_string());
        let unavailable = |why: String| Setback::Unavailable(format!("`{name}` {why}"));
        let is_stillborn = !heard.started && matches!(ran.ending, Ending::Exited(1..128));
        Some(match heard.obstacle {
            Some(Obstacle::Limit(reset)) => Setback::TryLater(reset),
            Some(Obstacle::Outage) => Setback::Outage(error),
            Some(Obstacle::CostCap) => Setback::CostCap,
            Some(Obstacle::NoLogin) => {
                let advice = maker.map_or("start it yourself once, and log in", |it| {
                    dialect(it).log_in
                });
                unavailable(format!("is not logged in; {advice}"))
            }
            Some(Obstacle::NoCredit) => unavailable(format!(
                "has no credit left; add some to its account ({error})"
            )),
            Some(Obstacle::CannotStart) => ran.cannot_start(&name),
            None if is_stillborn => ran.cannot_start(&name),
            // An unknown model, say: another attempt would only fail in the same way.
            _ if !heard.worked && !error.is_empty() => {
                unavailable(format!("failed before it did any work: {error}"))
            }
            None | Some(Obstacle::Overflow) => return None,
        })
    }

    /// Fills in what this turn alone cost, and the session that a repair goes on with.
    fn account(&self, heard: Heard, reply: &mut Reply) {
        let program = &self.settings.program;
        // Whether the figures of a resumed conversation include its earlier turns.
        let (is_cost_total, are_tokens_total) = match program {
            Program::Preset { preset, .. } => (
                dialect(*preset).running_totals,
                dialect(*preset).running_totals,
            ),
            _ => (true, false),
        };
        let earlier = self.resumed.cloned().unwrap_or_default();
        let cost_usd = dollars(heard.cost_usd);
        // A total that fell has started over.
        reply.cost_usd = cost_usd
            .filter(|_| is_cost_total)
            .and_then(|total| dollars(Some(total - earlier.cost_usd)))
            .or(cost_usd);
        let since = |total: u64, before| {
            total
                .checked_sub(before)
                .filter(|_| are_tokens_total)
                .unwrap_or(total)
        };
        reply.tokens = heard.tokens.map(|total| Tokens {
            input: since(total.input, earlier.tokens.input),
            output: since(total.output, earlier.tokens.output),
        });
        let id = heard.session.or(self.resumed.map(|it| it.id.clone()));
        reply.session = id
            .filter(|_| self.turn.role == AgentRole::Implementer)
            .map(|id| Session {
                agent: program.name(),
                id,
                // A turn that was refused reports zero, which must not make us forget the total.
                cost_usd: cost_usd.filter(|&it| it > 0.0).unwrap_or(earlier.cost_usd),
                tokens: heard
                    .tokens
                    .filter(|it| it.input > 0)
                    .unwrap_or(earlier.tokens),
            });
    }
}
