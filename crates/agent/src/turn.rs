//! One turn of a configured agent, whatever its kind: have it taken, and say what came of it.

use std::io;

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_core::text::{one_line, printable};
use waypost_process::{Ending, Launcher};

use crate::answer::{Answer, Unreadable};
use crate::ask::Ask;
use crate::call::TRY_LATER;
use crate::{
    Activity, Agent, AgentRole, AgentSettings, Program, Reply, ReviewVerdict, Setback, Turn, acp,
    command, preset,
};

const LAST_WORDS_BYTES: usize = 4096;
const ACTIVITY_CHARS: usize = 200;

impl Agent for AgentSettings {
    fn check(&self, root: &Utf8Path, launcher: &Launcher) -> Result<(), Problem> {
        self.check_installed(root, launcher)
    }

    fn take_turn(&self, turn: &Turn<'_>, activity: &mut dyn FnMut(&str)) -> io::Result<Reply> {
        self.take_turn_telling(
            turn,
            &mut |(Activity::Doing(line) | Activity::Retrying(line))| activity(line),
        )
    }

    fn take_turn_telling(
        &self,
        turn: &Turn<'_>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> io::Result<Reply> {
        let inside = format!("{}/", turn.folder);
        let tidy = |line: &str| one_line(&line.replace(&inside, ""), ACTIVITY_CHARS);
        let mut tell = |activity: Activity<'_>| match activity {
            Activity::Doing(line) => Some(tidy(line))
                .filter(|it| !it.is_empty())
                .iter()
                .for_each(|line| listener(Activity::Doing(line))),
            Activity::Retrying(line) => listener(Activity::Retrying(&tidy(line))),
        };
        let mut reply = match &self.program {
            Program::Command(argv) => command::take_turn(self, argv, turn, &mut tell)?,
            Program::Preset { preset, .. } => {
                Ask::new(self, turn).answered(|ask| preset::listen(*preset, ask, &mut tell))?
            }
            Program::Acp(argv) => {
                Ask::new(self, turn).answered(|ask| acp::listen(argv, ask, &mut tell))?
            }
        };
        add_result_file(&mut reply, turn);
        if reply.ending == Some(Ending::Exited(TRY_LATER))
            && !matches!(
                reply.setback,
                Some(Setback::TryLater(_) | Setback::Escalation { .. })
            )
        {
            reply.setback = Some(Setback::TryLater(None));
        }
        if turn.role != AgentRole::Reviewer {
            reply.verdict = None;
        }
        if turn.role != AgentRole::Drafter {
            let cut = reply.said.len().saturating_sub(LAST_WORDS_BYTES);
            let last_words = &reply.said[reply.said.ceil_char_boundary(cut)..];
            reply.said = printable(last_words).trim().to_owned();
        }
        Ok(reply)
    }
}

/// Where the file and the reply disagree, or either is in doubt, nothing is approved.
fn add_result_file(reply: &mut Reply, turn: &Turn<'_>) {
    let (answer, in_doubt) = match Answer::in_file(turn.result_file) {
        Ok(answer) if answer.has_odd_verdict() => (answer, true),
        Ok(answer) => (answer, false),
        Err(Unreadable) => (Answer::default(), true),
    };
    reply.cost_usd = reply.cost_usd.or(answer.cost_usd());
    answer.add_words_to(reply);
    reply.setback = answer.escalation().or(reply.setback.take());
    let ended_itself = matches!(reply.ending, Some(Ending::Exited(..128)));
    let may_approve = ended_itself && !in_doubt && reply.setback.is_none();
    let verdicts = [answer.verdict(), reply.verdict.take()].into_iter();
    reply.verdict = verdicts
        .flatten()
        .filter(|(verdict, _)| may_approve || *verdict != ReviewVerdict::Approve)
        .min_by_key(|(verdict, _)| *verdict == ReviewVerdict::Approve);
}
