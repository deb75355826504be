//! Merging some goals' work, and checking the result in a clean checkout.

use std::collections::HashSet;
use std::sync::Arc;

use waypost_git::CommitId;
use waypost_verify::baseline::Baseline;
use waypost_verify::check::{CheckJob, CheckResults, Origin};
use waypost_verify::earlier::{EarlierLine, EarlierLines};
use waypost_verify::finding::Finding;

use super::candidate::{Candidate, Merged};
use crate::config::GoalId;
use crate::error::Result;
use crate::stages::baseline;
use crate::stages::services::{GitServices, StageInput};
use crate::workspace::{Purpose, Workspace};

/// The merges of one trial, each on top of the one before.
#[derive(Debug)]
pub(super) struct Stack {
    pub(super) below: Vec<(Arc<Candidate>, Merged)>,
    pub(super) top: (Arc<Candidate>, Merged),
    /// The candidates of the trials that it was made on top of.
    pub(super) ahead: Vec<Arc<Candidate>>,
    /// What the project's lines did on the base when the first of those began.
    pub(super) base: Arc<Baseline>,
}

#[derive(Debug)]
pub(super) struct Checked {
    pub(super) results: CheckResults,
    pub(super) findings: Vec<Finding>,
}

impl Stack {
    pub(super) fn merges(&self) -> impl Iterator<Item = &(Arc<Candidate>, Merged)> {
        self.below.iter().chain([&self.top])
    }

    pub(super) fn onto(&self) -> &CommitId {
        &self.below.first().unwrap_or(&self.top).1.onto
    }

    pub(super) fn merge_of(&self, id: &GoalId) -> Option<&Merged> {
        self.merges()
            .find(|(it, _)| it.goal.id == *id)
            .map(|(_, merged)| merged)
    }

    pub(super) fn push(&mut self, candidate: Arc<Candidate>, merged: Merged) {
        self.below
            .push(std::mem::replace(&mut self.top, (candidate, merged)));
    }

    /// Runs every member's lines and the project's. `newly_done` have landed since this stage began.
    /// The `is_only` trial of a run is checked as the audit would, which then need not run.
    pub(super) fn check(
        &self,
        input: StageInput<'_>,
        git: &GitServices,
        newly_done: &[Arc<Candidate>],
        is_only: bool,
        evidence: &str,
    ) -> Result<Checked> {
        let (workspace, settings, Merged { commit, tree, .. }) =
            (&git.workspace, input.services.settings(), &self.top.1);
        let (members, onto) = (Vec::from_iter(self.merges().map(|(it, _)| it)), self.onto());
        let (earlier, onto_tree) = (
            earlier_lines(input, newly_done.iter().chain(&self.ahead)),
            workspace.tree_of(onto)?,
        );
        let mut old = (*self.base).clone();
        for member in &members {
            old = old.and(
                baseline::known_of_goal(input.services, &member.goal, &member.fork)?
                    .unwrap_or_default(),
            );
        }

        // The audit also removes the other folders first, which work that names one must not find.
        let is_audit = is_only
            && settings.post_merge.is_empty()
            && !workspace
                .checkouts
                .here
                .may_be_named_in(&workspace.repository.user.diff(onto, commit)?);
        // On a base that has not moved, the verifier may have asked the earlier goals about this very tree.
        let is_asked =
            matches!(&members[..], [only] if only.fork == *onto && !only.is_suite_deferred);
        let changes = (!is_asked && !earlier.lines.is_empty())
            .then(|| workspace.trees().changes(&onto_tree, tree))
            .transpose()?;
        let at_risk: Vec<_> = match is_audit {
            true => earlier.lines.iter().map(|line| &line.text).collect(),
            false => changes
                .iter()
                .flat_map(|changes| earlier.at_risk(changes))
                .collect(),
        };
        let lines = settings
            .lines_with(members.iter().flat_map(|it| &it.goal.verify))
            .and(Origin::Earlier, at_risk);
        let is_batch = members.len() > 1;
        let lines = if is_batch {
            lines.without_reruns()
        } else {
            lines
        };
        let deliverables: Vec<_> = members
            .iter()
            .flat_map(|it| it.goal.deliverables.clone())
            .collect();
        let keeps = members
            .iter()
            .any(|it| it.is_suite_deferred)
            .then_some(input.rules);
        let job = CheckJob::new(tree, &lines, evidence).expecting(&deliverables);

        let purpose = if is_audit {
            Purpose::Audit
        } else {
            Purpose::Base
        };
        let mut checkout = workspace
            .checkouts
            .take(input.sink, purpose, onto)?
            .at(commit);
        let mut runner = input.excusing(&mut checkout, &old);
        let mut results = CheckJob { keeps, ..job }.run_on(&mut runner)?;
        // A red batch is bisected, so whose fault it is does not matter yet.
        let broken = match is_batch && !results.findings().is_empty() {
            true => Vec::new(),
            false => earlier.broken(&mut runner, job, &onto_tree, &mut results)?,
        };
        results.lines.retain(|line| line.origin != Origin::Earlier);
        Ok(Checked {
            findings: [results.findings(), broken].concat(),
            results,
        })
    }
}

/// Those of the done goals, and of `others` that will be done before this one.
fn earlier_lines<'c>(
    input: StageInput<'_>,
    others: impl Iterator<Item = &'c Arc<Candidate>>,
) -> EarlierLines {
    let (mut earlier, done) = (input.others.earlier.clone(), &input.others.earlier.lines);
    let mut known: HashSet<_> = done.iter().map(|line| line.step.as_str()).collect();
    for Candidate { goal, .. } in others
        .map(|it| &**it)
        .filter(|it| it.goal.id != input.goal.id && !input.goal.retires(it.goal.id.as_str()))
        .filter(|it| known.insert(it.goal.id.as_str()))
    {
        if !goal.replaces.is_empty() {
            earlier.lines.retain(|line| !goal.retires(&line.step));
        }
        let line = |text: &String| EarlierLine::new(goal.id.as_str(), text, false);
        earlier.lines.extend(goal.verify.iter().map(line));
    }
    earlier
}
