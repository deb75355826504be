//! Telling the implementer what to do, and letting it work.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::one_line;

use super::{Effect, Task, baseline};
use crate::agent::{AgentRole, Setback};
use crate::desk::Desk;
use crate::machine::{Outcome, Reason};
use crate::markdown::code;
use crate::prompt::{Briefing, DESCRIPTION_CHARS};
use crate::store::Attempt;
use crate::{Result, layout};

impl Task<'_> {
    pub(super) fn implement(&mut self) -> Effect {
        let (mut desk, worktree) = self.desk()?;
        let in_root = worktree.is_none();
        if in_root
            && !desk
                .notes
                .before_turn
                .as_ref()
                .is_some_and(|&(_, has_begun)| has_begun)
        {
            // What the user changed since the last turn is not the agent's doing.
            desk.notes.before_turn = Some((desk.capture(&self.rules()?)?, true));
            desk.save_notes()?;
        }
        let prompt = self.prompt(&desk)?;
        let engine = self.engine;
        let outcome = self
            .take_turn(
                &*engine.implementer,
                AgentRole::Implementer,
                &desk,
                &self.turn_name(),
                &prompt,
            )
            .map(|reply| {
                let ending = reply.ending.filter(|ending| !ending.is_success());
                self.count_turn(Attempt {
                    ending: ending.map(|ending| ending.to_string()),
                    said: one_line(
                        reply.said.trim_end().lines().last().unwrap_or_default(),
                        300,
                    ),
                    ..Attempt::default()
                });
                outcome_of(
                    reply.setback,
                    self.progress.attempts + 1 >= engine.settings.limits.max_attempts.get(),
                )
            });
        if in_root && !matches!(outcome, Ok(Outcome::Implemented)) {
            // No gate follows, and before the next one the user may edit the root.
            self.close_turn_in_root(&mut desk)?;
        }
        outcome
    }

    /// Takes what is on the desk as a turn that a person or a host agent made.
    pub(crate) fn take_as_implemented(&mut self) -> Outcome {
        self.count_turn(Attempt::default());
        Outcome::Implemented
    }

    /// Writes the next turn's prompt, and returns its file and text.
    pub(crate) fn render(&mut self) -> Result<(Utf8PathBuf, String)> {
        let (desk, _) = self.desk()?;
        let prompt = self.prompt(&desk)?;
        let file = self
            .engine
            .layout
            .prompts(&self.goal.id)
            .join(self.turn_name() + ".md");
        layout::put(&file, &prompt)?;
        Ok((file, prompt))
    }

    fn count_turn(&mut self, attempt: Attempt) {
        self.dossier.turns += 1;
        self.dossier.history.push(attempt);
        self.dossier.watched = false;
    }

    fn turn_name(&self) -> String {
        format!("attempt-{}", self.dossier.turns + 1)
    }

    fn prompt(&self, desk: &Desk) -> Result<String> {
        let base = baseline::known(self.engine, &self.branch()?.fork)?.unwrap_or_default();
        Ok(self
            .briefing(desk)?
            .for_implementer(&base.faults, desk.notes.by_products.iter()))
    }

    pub(super) fn briefing(&self, desk: &Desk) -> Result<Briefing<'_>> {
        let Self {
            engine,
            goal,
            progress,
            ..
        } = *self;
        let sources = self.sources(desk.top())?;
        Ok(Briefing {
            settings: &engine.settings,
            goal,
            progress,
            dossier: self.dossier,
            sources,
        })
    }

    /// A worktree has only what is committed, so a source that differs is copied beside the prompt.
    fn sources(&self, top: &Utf8Path) -> Result<Vec<String>> {
        let (root, copies) = (
            &self.engine.layout.root,
            self.engine.layout.prompts(&self.goal.id).join("sources"),
        );
        let named: Vec<_> = self
            .engine
            .settings
            .sources
            .iter()
            .chain(&self.goal.sources)
            .map(String::as_str)
            .collect();
        let mut listed: Vec<_> = named.iter().map(code).collect();
        if self
            .goal
            .description
            .chars()
            .nth(DESCRIPTION_CHARS)
            .is_some()
        {
            let whole = copies.with_file_name("description.md");
            layout::put(&whole, &self.goal.description)?;
            listed.insert(
                0,
                format!("{}: the whole of the description above", code(whole)),
            );
        }
        let is_inside = |path: &&str| {
            !path.is_empty() && Utf8Path::new(path).is_relative() && !path.contains("..")
        };
        let inside: Vec<_> = named.into_iter().filter(is_inside).collect();
        let Some(git) = self.engine.git().filter(|_| !inside.is_empty()) else {
            return Ok(listed);
        };
        let mut differing = git.repo.uncommitted_among(&inside)?;
        differing.extend(
            inside
                .into_iter()
                .filter(|path| !top.join(path).exists())
                .map(str::to_owned),
        );
        differing.sort();
        differing.dedup();
        for path in differing.iter().filter(|path| root.join(path).is_file()) {
            let copy = copies.join(path);
            layout::put(&copy, fs_err::read(root.join(path))?)?;
            listed.retain(|entry| *entry != code(path));
            listed.push(format!(
                "{} has uncommitted changes, so read it at {}",
                code(path),
                code(copy)
            ));
        }
        Ok(listed)
    }
}

fn outcome_of(setback: Option<Setback>, is_last: bool) -> Outcome {
    let Some(Setback::Escalation { reason, detail }) = setback else {
        return Outcome::Implemented;
    };
    let reason = reason
        .trim()
        .replace(['_', ' '], "-")
        .to_lowercase()
        .replace("judgement", "judgment");
    let known = Reason::ESCALATIONS
        .into_iter()
        .find(|known| known.name() == reason);
    // Else each run would pay for one more turn, for ever.
    let known = known.map(|known| {
        if is_last && known.may_pass() {
            Reason::Judgment
        } else {
            known
        }
    });
    known.map_or(Outcome::Implemented, |known| {
        Outcome::Escalated(known.because(detail))
    })
}
