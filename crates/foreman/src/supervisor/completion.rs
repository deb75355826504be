//! The final audit, a person's own pass, and the reports.

use waypost_core::file;
use waypost_core::text::sha256;

use super::queue::refuse_unready;
use super::{News, Observer, Queue, Shift, Subject, aloud};
use crate::config::Goal;
use crate::effects::check_base;
use crate::engine::Workplace;
use crate::machine::{Checkpoint, Fault, Outcome, Reason, Rejection};
use crate::{Error, Result, RunEnding, RunOptions, RunSummary, account, layout, report};

impl<'f> Shift<'f> {
    /// Audits the passed goals on the base as it is now, and writes the reports. One whose checks
    /// no longer pass is reopened; with work left that needs no person, the ending is a failure.
    pub fn complete(&mut self, observer: &mut dyn FnMut(News<'_>)) -> Result<RunSummary> {
        self.foreman.refuse_agents()?;
        self.books.store.state.run.audited = None;
        if !self.is_complete()? {
            self.audit(observer)?;
        }
        self.audit_if_due(observer)?;
        self.books.take_notices(&self.engine, observer)?;
        let queue = self.queue()?;
        let mut summary = RunSummary::of(self.foreman, self.books.state(), &queue, None);
        if summary.ending == RunEnding::Waiting && !queue.forecast(self.books.state()).is_empty() {
            summary.ending = RunEnding::Failed;
            summary.stopped = Some("there is work left".to_owned());
        }
        self.write_reports(&summary)?;
        Ok(summary)
    }

    /// Once the stop priority is reached: audits, unless that very state has been audited, and
    /// clears the worktrees away. Says whether a goal was reopened.
    pub(super) fn audit_if_due(&mut self, observer: &mut Observer<'_>) -> Result<bool> {
        if !self.is_complete()? {
            return Ok(false);
        }
        let tip = self.engine.git().map(|git| git.base.tip()).transpose()?;
        let passed = self
            .passed()
            .into_iter()
            .map(|goal| (&goal.id, self.books.record(goal).progress.round));
        let state = Some(sha256(
            serde_json::json!([tip, passed.collect::<Vec<_>>()]).to_string(),
        ));
        if self.books.state().run.audited != state && self.audit(observer)? {
            return Ok(true);
        }
        self.books.store.state.run.audited = state;
        match &self.engine.workplace {
            Workplace::Git(git) => git.pool.remove_idle()?,
            Workplace::Plain(_)
                if self
                    .books
                    .state()
                    .records()
                    .any(|(_, it)| it.dossier.branch.is_some() && !it.progress.is_passed()) => {}
            Workplace::Plain(files) => file::remove(files.store())?,
        }
        Ok(false)
    }

    /// Reopens one goal at most: its repair may mend the others, and the next audit will tell.
    fn audit(&mut self, observer: &mut Observer<'_>) -> Result<bool> {
        let goals = self.passed();
        let Some(&last) = goals.iter().max_by_key(|goal| {
            self.books
                .record(goal)
                .dossier
                .spans
                .last()
                .map(|span| span.2)
        }) else {
            return Ok(false);
        };
        // Work that names a worktree by its path must not find it.
        self.engine
            .git()
            .iter()
            .try_for_each(|git| git.pool.remove_idle())?;
        let audit = aloud(Subject::Audit, observer, |voice| {
            check_base(&self.engine, voice, &goals, &[], "_audit")
        })?;
        let shared = &self.engine.settings.verify;
        for &goal in &goals {
            let mut dossier = self.books.record(goal).dossier.clone();
            dossier.note(
                audit.runs_of(goal.verify.iter().chain(shared)),
                &audit.results.flaky,
            );
            self.books.enter(goal, dossier, None, observer)?;
        }
        let (own, common) = (
            goals.iter().copied().zip(audit.own_faults.iter().cloned()),
            audit.faults_of(shared),
        );
        let culprit = own.into_iter().find(|(_, faults)| !faults.is_empty());
        let Some((goal, mut faults)) = culprit.or((!common.is_empty()).then(|| (last, Vec::new())))
        else {
            self.books
                .log("audit.pass", |event| event.with_status("pass"))?;
            return Ok(false);
        };
        faults.extend(
            common
                .into_iter()
                .filter(|fault| !faults.contains(fault))
                .collect::<Vec<_>>(),
        );
        self.books.log("audit.fail", |event| {
            event.with_status("fail").with_message(goal.id.as_str())
        })?;
        self.books.tell(
            goal,
            Outcome::Rejected(Rejection {
                at: Checkpoint::Audit,
                tree: audit.tree,
                faults,
            }),
            observer,
        )
    }

    /// Passes a goal on a person's word, provided that its checks pass on the base.
    pub(super) fn vouch(&mut self, goal: &Goal, observer: &mut Observer<'_>) -> Result<()> {
        refuse_unready(goal, self.books.state())?;
        let settings = &self.engine.settings;
        let evidence = format!("{}/by-hand", goal.id);
        let audit = aloud(Subject::Goal(&goal.id), observer, |voice| {
            check_base(
                &self.engine,
                voice,
                &[goal],
                &settings.post_merge,
                &evidence,
            )
        })?;
        let mut faults = audit.own_faults.concat();
        faults.extend(
            audit
                .results
                .faults
                .iter()
                .filter(|fault| !faults.contains(fault))
                .cloned()
                .collect::<Vec<_>>(),
        );
        if !faults.is_empty() {
            let faults: Vec<_> = faults.iter().map(Fault::to_string).collect();
            let message = format!(
                "{} does not pass on the base: {}",
                goal.id,
                faults.join("; ")
            );
            return Err(Error::refused(
                message,
                "finish the work and commit it there, then run this again",
            ));
        }
        self.books.tell(
            goal,
            Outcome::Held(Reason::HumanOnly.because("a person does this")),
            &mut |_| {},
        )?;
        let mut dossier = self.books.record(goal).dossier.clone();
        dossier.checks = audit.results.runs;
        self.books
            .enter(goal, dossier, Some(Outcome::Vouched(audit.tip)), observer)
            .map(drop)
    }

    pub(super) fn write_reports(&self, summary: &RunSummary) -> Result<()> {
        let (assignment, state) = (&self.foreman.assignment, self.books.state());
        let goals = assignment
            .goals
            .iter()
            .zip(summary.goals.clone())
            .map(|(goal, standing)| (goal, self.books.record(goal), standing));
        let text = account::completion(&summary.sentence(), &state.run.notices, goals);
        layout::put(
            &self.engine.layout.state.join("reports/completion.md"),
            text,
        )?;
        Ok(file::replace(
            &summary.report,
            report::build(assignment, state, summary, self.foreman.clock)?.to_html(),
        )?)
    }

    pub(super) fn queue(&self) -> Result<Queue<'f>> {
        Queue::new(
            &self.foreman.assignment,
            self.books.state(),
            &RunOptions::default(),
        )
    }

    fn is_complete(&self) -> Result<bool> {
        Ok(self
            .queue()?
            .wanted
            .iter()
            .all(|goal| self.books.record(goal).progress.is_passed()))
    }

    fn passed(&self) -> Vec<&'f Goal> {
        self.foreman
            .assignment
            .goals
            .iter()
            .filter(|goal| self.books.record(goal).progress.is_passed())
            .collect()
    }
}
