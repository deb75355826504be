//! Verifying a goal's merge, and only then moving the base to it. The goal waits in the
//! [`MergeLine`] and does what that orders. A trial counts for its trees, never for its commits:
//! whatever happened ahead of it, it stands only if the base now has the tree that it was made on.

mod candidate;
mod land;
mod line;
mod trial;

use std::collections::HashSet;
use std::sync::Arc;

use waypost_git::CommitId;
use waypost_verify::baseline::Baseline;
use waypost_verify::check::{CheckResults, Origin};
use waypost_verify::earlier::lines_in_suite;
use waypost_verify::finding::some;
use waypost_verify::probe::may_have_lost_tests;
use waypost_verify::runners;
use waypost_verify::verdict::unseen_tests;

use super::authored::held_out;
use super::publish::pull_request;
use super::services::{GitServices, StageInput};
use super::{baseline, verify};
use crate::config::GoalId;
use crate::error::{Error, Halt, OrHalt};
use crate::model::{Batch, Branch, Checkpoint, Evidence, Fault, Order, Outcome};
use crate::store::baselines::BaselineFile;
use crate::workspace::Workspace;
use candidate::{Candidate, Merged};
pub(super) use land::land;
pub(crate) use line::MergeLine;
use trial::{Checked, Stack};

pub(super) fn integrate(
    input: StageInput<'_>,
    git: &GitServices,
    line: &MergeLine,
    (head, turn): (&CommitId, u32),
    branch: &mut Branch,
    evidence: &mut Evidence,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let candidate =
        Arc::new(Candidate::new(input, head, branch, evidence).distrusting(unapproved.clone()));
    // The one that was told to land last may not have been done when this stage began.
    let released_before = line.read().released.len().saturating_sub(1);
    branch.batch = None;
    let mut merging = Merging {
        input,
        git,
        line,
        candidate,
        released_before,
        folder: input.evidence(format_args!("merge-{turn}")),
        branch,
        evidence,
        unapproved,
    };
    let next_trial = line.read().queue.next_on_this_base();
    let mut tip = match merging.look_at_base()? {
        Ok(tip) => Some(tip),
        Err(outcome) => return Ok(outcome),
    };
    let (place, whole) = (
        line.join(&merging.candidate),
        input.services.environment.launcher.cancel(),
    );
    loop {
        let (order, has_waited) = input
            .sink
            .waiting(|| place.next_order(&input.sink.stop, whole))
            .ok_or(Halt::Interrupted)?;
        let tip = tip.take().filter(|_| !has_waited);
        let outcome = match order {
            Order::Try {
                trial,
                members,
                behind,
            } => {
                let tip = tip.filter(|_| next_trial == Some(trial));
                merging.try_out(trial, &members, behind, tip)?
            }
            Order::Confirm(trial) => merging.confirm(trial)?,
            Order::Land(trial) => merging.conclude(trial)?,
            Order::Blame(trial) => merging.take_blame(trial)?,
            Order::Follow(trial) => merging.follow(trial)?,
        };
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
    }
}

/// A trial that has been checked.
type Finished = (Arc<Stack>, Arc<Checked>);

/// One goal in the queue. Each order gives its outcome, or none if it is to wait for the next.
struct Merging<'a> {
    input: StageInput<'a>,
    git: &'a GitServices,
    line: &'a MergeLine,
    candidate: Arc<Candidate>,
    released_before: usize,
    /// For the logs of its trials.
    folder: String,
    branch: &'a mut Branch,
    evidence: &'a mut Evidence,
    unapproved: &'a mut Vec<CommitId>,
}

impl Merging<'_> {
    /// The tip of the base, unless someone else has merged this work.
    fn look_at_base(&mut self) -> OrHalt<Result<CommitId, Outcome>> {
        let (workspace, head) = (&self.git.workspace, &self.candidate.head);
        let tip = workspace.repository.base.sync()?;
        if tip == self.branch.fork {
            return Ok(Ok(tip));
        }
        if let Some(commit) = self.git.forge.merged_as(pull_request(Some(self.branch))?)? {
            self.candidate
                .has_landed_as(&workspace.repository.base, &commit)?;
            return Ok(Err(
                match self
                    .candidate
                    .is_replaced_by(&workspace.repository, &commit)
                {
                    true => Outcome::LandedElsewhere(commit),
                    false => Outcome::FoundOnBase(commit),
                },
            ));
        } else if workspace.repository.user.contains(&tip, head)? {
            return Ok(Err(Outcome::FoundOnBase(head.clone())));
        }
        let mut copy = workspace.open(self.input.owner(), self.branch)?;
        workspace
            .branch_in(&mut copy, self.branch)?
            .refuse_unapproved(&tip, self.unapproved)?;
        Ok(Ok(tip))
    }

    /// `tip` is the base's, if that was looked at a moment ago.
    fn try_out(
        &mut self,
        trial: u64,
        members: &[GoalId],
        behind: Option<u64>,
        tip: Option<CommitId>,
    ) -> OrHalt<Option<Outcome>> {
        let (line, workspace) = (self.line, &self.git.workspace);
        let shared = line.read();
        let (Some(stop), ahead) = (
            shared.trials.get(&trial).map(|it| it.stop.clone()),
            behind.and_then(|it| shared.trials.get(&it)?.stack.clone()),
        ) else {
            return Ok(None);
        };
        let others: Vec<_> = members[1..]
            .iter()
            .filter_map(|id| shared.candidates.get(id).cloned())
            .collect();
        let newly_done = shared.released[self.released_before..].to_vec();
        let is_only = shared.released.is_empty()
            && shared.unlanded == Some(members.len())
            && behind.is_none();
        drop(shared);

        let onto = match (&ahead, tip) {
            (Some(ahead), _) => ahead.top.1.commit.clone(),
            (None, Some(tip)) => tip,
            (None, None) => match self.look_at_base()? {
                Ok(tip) => tip,
                Err(outcome) => return Ok(Some(outcome)),
            },
        };
        let own = match self.candidate.merge(workspace, &onto)? {
            Ok(own) => own,
            Err(outcome) if behind.is_none() => return Ok(Some(outcome)),
            Err(_) => {
                line.change(|it| it.queue.merged(trial, members));
                return Ok(None);
            }
        };
        let mut stack = Stack {
            below: Vec::new(),
            top: (Arc::clone(&self.candidate), own),
            ahead: ahead
                .iter()
                .flat_map(|it| {
                    it.ahead
                        .iter()
                        .chain(it.merges().map(|(candidate, _)| candidate))
                })
                .cloned()
                .collect(),
            base: match &ahead {
                Some(ahead) => Arc::clone(&ahead.base),
                None => Arc::new(baseline::of_project(self.input, &onto)?),
            },
        };
        let mut left_out = Vec::new();
        for other in others {
            match other.merge(workspace, &stack.top.1.commit)? {
                Ok(merged) => stack.push(other, merged),
                Err(_) => left_out.push(other.goal.id.clone()),
            }
        }
        let stack = Arc::new(stack);
        line.change(|it| {
            it.queue.merged(trial, &left_out);
            it.trials.entry(trial).or_default().stack = Some(Arc::clone(&stack));
        });

        let sink = &self.input.sink.clone().until(stop.clone());
        // Each trial has logs of its own, since another goal's receipts may be among them.
        let folder = if members.len() > 1 {
            format!("{}-batch-{}", self.folder, stack.top.1.commit.short())
        } else {
            self.folder.clone()
        };
        let checked = match stack.check(
            StageInput { sink, ..self.input },
            self.git,
            &newly_done,
            is_only && left_out.is_empty(),
            &folder,
        ) {
            Err(Error::Interrupted) if stop.is_requested() => return Ok(None),
            checked => checked?,
        };
        line.change(|it| {
            it.queue.checked(trial, checked.findings.is_empty());
            it.trials.entry(trial).or_default().checked = Some(Arc::new(checked));
        });
        Ok(None)
    }

    fn confirm(&mut self, trial: u64) -> OrHalt<Option<Outcome>> {
        if self.is_edited()? {
            return Ok(Some(self.input.edited()));
        }
        self.line.change(|it| it.queue.confirmed(trial));
        Ok(None)
    }

    fn conclude(&mut self, trial: u64) -> OrHalt<Option<Outcome>> {
        let (services, workspace) = (self.input.services, &self.git.workspace);
        let Some(((stack, checked), tip)) = self.standing_trial(trial)? else {
            return Ok(None);
        };
        if self.is_edited()? {
            return Ok(Some(self.input.edited()));
        }
        let (results, base, is_batch) = (
            &checked.results,
            baseline::of_project(self.input, &tip)?,
            !stack.below.is_empty(),
        );
        let old_failures: Vec<_> = base.failures().map(|test| test.identity()).collect();
        let mut failed = results
            .lines
            .iter()
            .flat_map(|line| &line.report.tests)
            .filter(|test| {
                matches!(
                    test.outcome,
                    runners::Outcome::Failed | runners::Outcome::Unloaded
                )
            });
        // It was judged by an older base, whose failures the goals ahead may have mended.
        if !stack.ahead.is_empty()
            && results.runs().any(|run| run.set_aside.is_some())
            && failed.any(|test| !old_failures.contains(&test.identity()))
        {
            self.line.change(|it| it.queue.start_over());
            return Ok(None);
        }
        if self.is_suspect(&stack, &base, results)? {
            self.line.change(|it| it.queue.take_as_red(trial));
            return Ok((!is_batch).then_some(Outcome::NeedsSuite));
        }
        // A forge may have made commits of its own for the goals ahead.
        let top = match tip == *stack.onto() {
            true => stack.top.1.clone(),
            false => match self.candidate.merge(workspace, &tip)? {
                Ok(merged) if !is_batch && merged.tree == stack.top.1.tree => merged,
                _ => {
                    self.line.change(|it| it.queue.start_over());
                    return Ok(None);
                }
            },
        };
        let top = match self.with_held_out(&top, &base, results)? {
            Ok(same) if same.tree == top.tree => {
                BaselineFile::of_project(services.layout(), services.settings(), &top.commit)
                    .keep(results)?;
                top
            }
            Ok(more) => more,
            Err(outcome) => {
                self.line.change(|it| it.queue.take_as_red(trial));
                return Ok(Some(outcome));
            }
        };
        self.note_pass(&stack, &checked, &top);
        self.branch.batch = stack.below.first().map(|(_, own)| Batch {
            own: own.commit.clone(),
            others: stack
                .merges()
                .skip(1)
                .map(|(it, _)| it.goal.id.to_string())
                .collect(),
        });
        self.line.change(|it| {
            it.released
                .extend(stack.merges().map(|(candidate, _)| Arc::clone(candidate)))
        });
        Ok(Some(Outcome::Integrated {
            onto: tip,
            commit: top.commit,
        }))
    }

    /// The merge `top`, which has passed with `results`, once it has passed the held-out tests too and
    /// holds the tester's. Only now do those reach a repository that the implementer can read.
    fn with_held_out(
        &mut self,
        top: &Merged,
        base: &Baseline,
        results: &CheckResults,
    ) -> OrHalt<Result<Merged, Outcome>> {
        let (input, workspace) = (self.input, &self.git.workspace);
        if !held_out::taken_paths(input, &top.tree)?.is_empty() {
            return Ok(Err(Outcome::NeedsSuite));
        }
        if top.tree != self.candidate.work
            && let Some(fault) = held_out::check(
                input,
                (&top.onto, base),
                (&top.tree, results),
                &self.folder,
                &mut self.evidence.held_out,
            )?
        {
            return Ok(Err(Outcome::rejected(
                Checkpoint::Merge,
                &top.tree,
                vec![fault],
            )));
        }
        let tree = held_out::with_testers_files(input, workspace.trees(), &top.tree)?;
        let commit = match tree == top.tree {
            true => top.commit.clone(),
            false => workspace
                .repository
                .amended(&top.commit, &top.onto, &tree)?,
        };
        Ok(Ok(Merged {
            onto: top.onto.clone(),
            commit,
            tree,
        }))
    }

    /// Whether a green merge has done something that only the verifier can judge.
    fn is_suspect(&self, stack: &Stack, base: &Baseline, results: &CheckResults) -> OrHalt<bool> {
        let (services, candidate) = (self.input.services, &self.candidate);
        let is_deferred = stack.merges().any(|(it, _)| it.is_suite_deferred);
        if is_deferred && results.made.iter().any(|it| self.input.rules.keeps(it)) {
            return Ok(true);
        }
        if !stack.below.is_empty() {
            // No base has run the tests that the batch adds, so one of its goals may have silenced another's.
            let skipped: HashSet<_> = base
                .tests()
                .filter(|it| it.outcome == runners::Outcome::Skipped)
                .map(|it| it.identity())
                .collect();
            let is_newly_skipped = results
                .lines
                .iter()
                .flat_map(|line| line.report.with(runners::Outcome::Skipped))
                .any(|it| !skipped.contains(&it.identity()));
            let mut own = stack.merges().flat_map(|(it, _)| &it.passed_tests);
            let has_fewer =
                own.any(|(line, tests)| results.line(line).is_some_and(|it| it.run.tests < *tests));
            return Ok(is_newly_skipped || has_fewer || may_have_lost_tests(base, results, None));
        } else if is_deferred {
            return Ok(may_have_lost_tests(base, results, None));
        }
        let judged = baseline::known(services, &candidate.fork)?
            .zip(baseline::known(services, candidate.work.oid())?);
        Ok(judged.is_some_and(|(from, to)| may_have_lost_tests(base, results, Some([&from, &to]))))
    }

    fn follow(&mut self, trial: u64) -> OrHalt<Option<Outcome>> {
        let repository = &self.git.workspace.repository;
        let (stack, checked) = self.trial(trial)?;
        match stack.merge_of(&self.input.goal.id) {
            Some(own)
                if repository
                    .user
                    .contains(&repository.base.sync()?, &stack.top.1.commit)? =>
            {
                self.note_pass(&stack, &checked, &stack.top.1);
                Ok(Some(Outcome::Integrated {
                    onto: own.onto.clone(),
                    commit: own.commit.clone(),
                }))
            }
            _ => {
                self.line.change(|it| it.queue.start_over());
                Ok(None)
            }
        }
    }

    fn take_blame(&mut self, trial: u64) -> OrHalt<Option<Outcome>> {
        let Some(((stack, checked), tip)) = self.standing_trial(trial)? else {
            return Ok(None);
        };
        if self.is_edited()? {
            return Ok(Some(self.input.edited()));
        }
        self.evidence
            .note(checked.results.runs(), &checked.results.flaky);
        let mut at = Checkpoint::Merge;
        if self.candidate.is_suite_deferred && tip == self.branch.fork {
            // Its work alone has failed the checks, which had not all run before.
            let workspace = &self.git.workspace;
            let mut copy = workspace.open(self.input.owner(), self.branch)?;
            workspace.branch_in(&mut copy, self.branch)?.uncommit()?;
            (at, copy.notes.left) = (Checkpoint::Checks, Some(self.candidate.work.clone()));
            copy.save_notes()?;
        }
        Ok(Some(Outcome::rejected(
            at,
            &stack.top.1.tree,
            Fault::all(checked.findings.clone()),
        )))
    }

    fn trial(&self, trial: u64) -> OrHalt<Finished> {
        let trial = self
            .line
            .read()
            .trials
            .get(&trial)
            .cloned()
            .unwrap_or_default();
        trial.stack.zip(trial.checked).ok_or(Halt::Interrupted)
    }

    /// The trial, with the tip of the base, if that has the tree that it was made on.
    fn standing_trial(&self, trial: u64) -> OrHalt<Option<(Finished, CommitId)>> {
        let (repository, (stack, checked)) = (&self.git.workspace.repository, self.trial(trial)?);
        // One that was made on the base itself finds out when it lands.
        let tip = match stack.ahead.is_empty() {
            true => stack.onto().clone(),
            false => repository.base.sync()?,
        };
        if repository.tree_of(&tip)? == repository.tree_of(stack.onto())? {
            return Ok(Some(((stack, checked), tip)));
        }
        self.line.change(|it| it.queue.start_over());
        Ok(None)
    }

    /// An approval names a commit: any work since then voids it, even work made during the checks.
    fn is_edited(&mut self) -> OrHalt<bool> {
        let workspace = &self.git.workspace;
        let mut copy = workspace.open(self.input.owner(), self.branch)?;
        Ok(!workspace
            .branch_in(&mut copy, self.branch)?
            .holds(&self.candidate.work)?)
    }

    fn note_pass(&mut self, stack: &Stack, Checked { results, .. }: &Checked, top: &Merged) {
        let (evidence, own) = (&mut *self.evidence, &self.input.goal.verify);
        let lines = results.lines.iter().filter(|line| {
            line.origin == Origin::Project
                || own.contains(&line.run.command)
                || self
                    .input
                    .services
                    .settings()
                    .verify
                    .contains(&line.run.command)
        });
        evidence.note(lines.map(|line| &line.run), &results.flaky);
        let batch = Vec::from_iter(stack.merges().map(|(it, _)| it.goal.id.to_string()));
        evidence.checked_with = (batch.len() > 1).then(|| (batch.len(), some(&batch)));
        if self.candidate.is_suite_deferred {
            evidence.lines_in_suite = lines_in_suite(results)
                .into_iter()
                .filter(|line| own.contains(line))
                .collect();
            let not_asked = &mut evidence.assessment.not_asked;
            not_asked.extend(Vec::from_iter(
                unseen_tests(results)
                    .into_iter()
                    .filter(|it| !not_asked.contains(it)),
            ));
            verify::tell_of_edits(self.input, results.made.iter());
        }
        self.branch.integrated = Some((top.commit.clone(), top.tree.clone()));
    }
}
