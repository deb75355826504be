//! Deciding where a goal goes next.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use waypost_core::text::{counted, one_line};
use waypost_git::Oid;

use super::fault::{Checkpoint, Fault, Rejection};
use super::stage::{Hold, Outcome, Reason, Reviewer, Stage};
use super::testing::TestsProgress;

/// How often, between two turns, the work or the base may change under the foreman's hands.
const LAPS: u32 = 10;
/// How often a goal may be rewritten, and so get fresh attempts, while it never comes to rest.
const REWRITES: u32 = 10;

/// The settings that decisions depend on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub(crate) max_attempts: u32,
    /// A person approves each merge.
    pub(crate) ask: bool,
    pub(crate) git: bool,
    /// There is an agent to hand a goal to after two failures.
    pub(crate) has_stronger: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Progress {
    pub(crate) stage: Stage,
    pub(crate) hold: Option<Hold>,
    pub(crate) attempts: u32,
    /// How many branches it has had before this one.
    pub(crate) round: u32,
    /// What the next turn has to mend.
    pub(crate) repair: Option<Rejection>,
    /// What people answered, oldest first.
    pub(crate) answers: Vec<String>,
    /// The question to each answer, by its place among them.
    pub(crate) questions: BTreeMap<usize, String>,
    /// It landed as this commit and was then found wanting. Nothing else merges until it passes.
    pub(crate) mending: Option<Oid>,
    /// It is repairing a conflict, at no attempt's cost. Nothing else merges meanwhile.
    pub(crate) has_right_of_way: bool,
    /// The audit has reopened it, and would not do so again.
    pub(crate) was_reopened: bool,
    /// A person has stopped it, and it has not moved since.
    pub(crate) is_stopped: bool,
    pub(crate) before_turn: BeforeTurn,
    /// The project's lines have objected to its merge, so from now on they judge its work first.
    pub(crate) needs_suite: bool,
    /// A person has asked for changes.
    has_persons_review: bool,
    /// The changes that people have asked for. They hold for every later turn.
    pub(crate) requests: Vec<String>,
    /// The tree whose changes to tests a person has accepted.
    pub(crate) accepted_tests: Option<Oid>,
    /// Two attempts in a row have failed, so the stronger agent has the rest.
    pub(crate) needs_stronger: bool,
    pub(crate) tests: TestsProgress,
    last_failure: Option<String>,
    laps: u32,
    rewrites: u32,
}

/// What is judged before the next turn, which it may make needless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BeforeTurn {
    #[default]
    Nothing,
    /// The working copy, if a person has edited it.
    Edits,
    /// That, or the refused work, since it is now judged by other rules.
    RefusedWork,
    /// The work, once it has taken in the base.
    WithBase,
}

impl Progress {
    /// Whether there is a stage to perform.
    pub(crate) fn can_move(&self) -> bool {
        use Stage::{AwaitingApproval, AwaitingTests, Failed, Passed};
        self.hold.is_none()
            && !matches!(
                self.stage,
                AwaitingTests { .. } | AwaitingApproval { .. } | Passed { .. } | Failed { .. }
            )
    }

    pub(crate) fn is_passed(&self) -> bool {
        matches!(self.stage, Stage::Passed { .. })
    }

    /// Whether its work is on the base, so that other goals may not break its checks.
    pub(crate) fn is_done(&self) -> bool {
        self.is_passed() || self.stage.merge_commit().is_some()
    }

    pub(crate) fn is_failed(&self) -> bool {
        matches!(self.stage, Stage::Failed { .. })
    }

    pub(crate) fn is_undone(&self) -> bool {
        self.hold
            .as_ref()
            .is_some_and(|hold| hold.reason == Reason::Undone)
    }

    /// Whether its work has been on the base, and was found wanting there.
    pub(crate) fn is_repairing_base(&self) -> bool {
        self.mending.is_some() || self.was_reopened
    }

    /// What people have answered or asked for, a line for each.
    pub(crate) fn persons_words(&self) -> impl Iterator<Item = String> {
        let answers =
            self.answers
                .iter()
                .enumerate()
                .map(|(at, answer)| match self.questions.get(&at) {
                    Some(question) => format!("{answer} (asked: {question})"),
                    None => answer.clone(),
                });
        answers
            .chain(self.requests.clone())
            .map(|it| one_line(&it, 2000))
    }

    /// Whether it can start over with no trace on the base.
    pub(crate) fn has_landed_nothing(&self) -> bool {
        !(self.may_have_landed() || self.is_passed() || self.is_repairing_base())
    }

    /// Whether its latest work is on the base, or may be.
    pub(crate) fn may_have_landed(&self) -> bool {
        matches!(self.stage, Stage::Landing { .. }) || self.stage.merge_commit().is_some()
    }

    /// Started, and neither passed nor failed.
    pub(crate) fn is_in_flight(&self) -> bool {
        self.stage != Stage::Pending && !self.is_passed() && !self.is_failed()
    }

    /// Whether a person may have asked for tests to change. Such work goes to them, not back.
    pub(crate) fn asks_about_tests(&self) -> bool {
        !self.answers.is_empty() || self.has_persons_review || self.accepted_tests.is_some()
    }

    /// The tree that was refused only for changing tests, if the goal rests on that.
    pub(crate) fn refused_for_tests(&self) -> Option<&Oid> {
        let is_at_rest =
            self.is_failed() || (self.hold.is_some() || self.is_stopped) && self.needs_turn();
        let repair = self
            .repair
            .as_ref()
            .filter(|it| is_at_rest && it.is_only_about_changed_tests())?;
        Some(&repair.tree)
    }

    fn needs_turn(&self) -> bool {
        matches!(self.stage, Stage::Preparing | Stage::Implementing)
    }

    /// The progress after `outcome`, or `None` where that cannot happen at this stage.
    pub(crate) fn after(&self, outcome: Outcome, policy: Policy) -> Option<Self> {
        let mut next = self.clone();
        next.stage = match outcome {
            Outcome::Resumed
            | Outcome::Answered(_)
            | Outcome::Retried
            | Outcome::Vouched(_)
            | Outcome::TestsAccepted(_)
            | Outcome::Retired
            | Outcome::Undone(_) => next.take_command(outcome)?,
            Outcome::Renewed | Outcome::Revised => next.rewritten(outcome)?,
            Outcome::Split if self.has_landed_nothing() => {
                let stage = next.next_round();
                (next.answers, next.questions) = (self.answers.clone(), self.questions.clone());
                next.requests.clone_from(&self.requests);
                next.tests.accepted.clone_from(&self.tests.accepted);
                stage
            }
            Outcome::LandedElsewhere(commit)
                if !(self.may_have_landed() || self.is_passed() || self.is_undone()) =>
            {
                next = Self {
                    round: self.round,
                    mending: self.mending.clone(),
                    was_reopened: self.was_reopened,
                    ..Self::default()
                };
                Stage::PostMerge { commit }
            }
            Outcome::Stopped if self.is_in_flight() && !self.is_stopped => {
                next.is_stopped = true;
                if next.before_turn == BeforeTurn::Nothing && self.needs_turn() {
                    next.before_turn = BeforeTurn::Edits;
                }
                self.stage.clone()
            }
            // A person's no counts while the goal waits for something else.
            Outcome::Refused(_)
                if self
                    .hold
                    .as_ref()
                    .is_some_and(|hold| hold.reason.may_pass()) =>
            {
                next.hold = None;
                next.advance(outcome, policy)?
            }
            _ if self.hold.is_some() => return None,
            _ => next.advance(outcome, policy)?,
        };
        next.has_right_of_way &= next.can_move() && !next.is_stopped;
        if next.is_passed() {
            (next.repair, next.mending, next.last_failure) = (None, None, None);
        }
        Some(next)
    }

    fn advance(&mut self, outcome: Outcome, policy: Policy) -> Option<Stage> {
        use Outcome as O;
        use Stage::*;

        self.is_stopped = false;
        if self.stage != Preparing && !matches!(outcome, O::Held(_)) {
            self.before_turn = BeforeTurn::Nothing;
        }
        Some(match (self.stage.clone(), outcome) {
            (Pending | Preparing | Implementing, O::Unjudged) => Verifying,
            (Pending | Preparing, O::Prepared) => {
                self.tests.repair = None;
                Implementing
            }
            (Pending | Preparing, O::DoneByParts) => Passed { commit: None },
            (Pending | Preparing | Verifying, O::NeedsTests) => Testing,
            (Testing, O::Escalated(hold)) => self.hold_at(Testing, hold),
            (Testing, O::TestsWritten(tests)) => {
                (self.tests.attempts, self.tests.repair, self.last_failure) = (0, None, None);
                if !policy.ask {
                    self.tests.accepted = tests;
                }
                Preparing
            }
            (Pending | Preparing, O::TestsProposed(tests)) if policy.ask => AwaitingTests { tests },
            (Pending | Preparing, O::TestsProposed(tests)) => self.accept_tests(tests),
            (
                AwaitingTests { tests },
                O::Approved {
                    head,
                    by: Reviewer::Human,
                },
            ) if head == tests => self.accept_tests(tests),
            (AwaitingTests { tests }, O::Refused(rejection)) if rejection.tree == tests => {
                self.tests.requests.extend(rejection.requests());
                self.tests.repair = Some(rejection);
                Testing
            }
            (stage, O::Rejected(rejection)) if rejection.at == Checkpoint::Tests => {
                self.back_to_tester(&stage, rejection, policy)?
            }
            (Pending, O::FoundOnBase(commit)) if policy.git => PostMerge { commit },
            (Implementing, O::Implemented) => {
                self.count_attempt();
                Verifying
            }
            (Implementing, O::Escalated(hold)) => {
                self.count_attempt();
                self.hold_at(Preparing, hold)
            }
            (Verifying, O::Verified(tree)) if policy.git => Committing { tree },
            (Verifying, O::Verified(tree)) => Reviewing {
                head: tree.oid().clone(),
            },
            (Committing { .. }, O::Committed(head)) => Pushing { head },
            (Pushing { head }, O::Pushed) => Proposing { head },
            (Proposing { head }, O::Proposed) => Reviewing { head },
            (Reviewing { head }, O::Unchecked) => AwaitingApproval { head },
            (stage, O::Approved { head, by }) => approved(&stage, head, by, policy)?,
            (AwaitingForge { head }, O::ForgePassed) => Merging { head },
            (Merging { head }, O::Integrated { onto, commit }) => Landing { head, onto, commit },
            (Merging { .. }, O::NeedsSuite) => {
                (self.needs_suite, self.before_turn) = (true, BeforeTurn::WithBase);
                self.lap(Preparing, "its tests keep differing from the base's")
            }
            (Landing { head, .. }, O::BaseMoved) => {
                self.lap(Merging { head }, "the base keeps moving")
            }
            (Landing { .. }, O::Landed(commit)) | (Merging { .. }, O::FoundOnBase(commit)) => {
                self.has_right_of_way = false;
                PostMerge { commit }
            }
            (Verifying, O::FoundOnBase(commit)) if self.mending.is_some() => PostMerge { commit },
            (PostMerge { commit }, O::Proven) => CleaningUp { commit },
            (CleaningUp { commit }, O::CleanedUp) => Passed {
                commit: Some(commit),
            },
            (Accepting { .. }, O::Proven) => Passed { commit: None },
            (stage, O::Changed) if stage.has_open_work() => {
                self.lap(Verifying, "its files keep changing")
            }
            (Merging { .. } | Landing { .. }, O::Conflicted(conflict)) => {
                self.conflict(conflict, policy)
            }
            (stage, O::Refused(rejection)) if stage.head() == Some(&rejection.tree) => {
                (self.has_persons_review, self.tests.were_disputed) = (true, false);
                self.requests.extend(rejection.requests());
                self.reject(rejection, Implementing, policy)
            }
            (stage, O::Rejected(rejection)) => self.rejected_at(stage, rejection, policy)?,
            (stage, O::Held(hold)) if self.can_move() => self.hold_at(stage, hold),
            _ => return None,
        })
    }

    /// The goal has been edited, and gets fresh attempts.
    fn rewritten(&mut self, outcome: Outcome) -> Option<Stage> {
        use Stage::*;

        // An agent that edits its own step in every turn must not be paid for ever.
        self.rewrites = if self.can_move() && self.is_in_flight() {
            self.rewrites + 1
        } else {
            0
        };
        self.hold.take_if(|hold| hold.reason != Reason::Undone);
        (self.attempts, self.last_failure, self.laps) = (0, None, 0);
        (self.needs_stronger, self.tests.attempts) = (false, 0);
        Some(match (self.stage.clone(), outcome) {
            (Pending, _) => Pending,
            (PostMerge { commit } | CleaningUp { commit }, Outcome::Revised) => {
                PostMerge { commit }
            }
            (Passed { .. } | Landing { .. }, Outcome::Revised) => return None,
            (Passed { .. } | Landing { .. } | PostMerge { .. } | CleaningUp { .. }, _) => {
                self.next_round()
            }
            _ if self.rewrites >= REWRITES => Failed {
                why: format!("it was rewritten {REWRITES} times while it was being worked on"),
            },
            (stage, Outcome::Revised) if stage.has_open_work() => Verifying,
            (_, Outcome::Revised) => {
                self.before_turn = BeforeTurn::RefusedWork;
                Preparing
            }
            _ => {
                self.before_turn = BeforeTurn::Nothing;
                Preparing
            }
        })
    }

    fn next_round(&mut self) -> Stage {
        *self = Self {
            round: self.round + 1,
            ..Self::default()
        };
        Stage::Pending
    }

    fn take_command(&mut self, command: Outcome) -> Option<Stage> {
        use Stage::*;

        let refused_for_tests = self.refused_for_tests().cloned();
        let (reason, question) = self
            .hold
            .take()
            .map(|hold| (hold.reason, hold.detail))
            .unzip();
        let is_stuck = reason.is_some() || self.is_failed();
        let is_for_agent = reason != Some(Reason::HumanOnly);
        // An answer or a retry does not restart a goal that may already be merged.
        let resume = match self.stage {
            Pending | Landing { .. } | PostMerge { .. } | CleaningUp { .. } => self.stage.clone(),
            _ => Preparing,
        };
        self.laps = 0;
        Some(match command {
            Outcome::Resumed if reason? != Reason::HumanOnly && !reason?.may_pass() => return None,
            Outcome::Resumed => self.stage.clone(),
            Outcome::Answered(answer) if reason.is_some() && is_for_agent => {
                self.questions
                    .extend(question.map(|it| (self.answers.len(), it)));
                self.answers.push(answer);
                (self.last_failure, self.before_turn) = (None, BeforeTurn::Nothing);
                if reason?.may_pass() {
                    self.stage.clone()
                } else {
                    resume
                }
            }
            Outcome::Retried if is_stuck && is_for_agent => {
                (self.attempts, self.last_failure, self.rewrites) = (0, None, 0);
                self.tests.attempts = 0;
                if self.before_turn == BeforeTurn::Nothing {
                    self.before_turn = BeforeTurn::Edits;
                }
                if reason.is_some_and(Reason::may_pass) {
                    self.stage.clone()
                } else {
                    resume
                }
            }
            Outcome::Vouched(commit) if is_stuck => Passed { commit },
            Outcome::TestsAccepted(tree) if refused_for_tests.as_ref() == Some(&tree) => {
                (self.accepted_tests, self.attempts, self.last_failure) = (Some(tree), 0, None);
                Verifying
            }
            Outcome::Retired
                if self.is_failed()
                    || self.needs_turn()
                    || matches!(self.stage, Merging { .. }) =>
            {
                self.has_right_of_way = false;
                PostMerge {
                    commit: self.mending.clone()?,
                }
            }
            Outcome::Undone(hold)
                if self.stage == Pending
                    || self.is_passed()
                    || self.mending.is_some()
                    || self.stage.merge_commit().is_some() =>
            {
                let stage = self.next_round();
                self.hold_at(stage, hold)
            }
            _ => return None,
        })
    }

    fn accept_tests(&mut self, tests: Oid) -> Stage {
        self.tests.accepted = Some(tests);
        Stage::Preparing
    }

    fn back_to_tester(
        &mut self,
        from: &Stage,
        rejection: Rejection,
        policy: Policy,
    ) -> Option<Stage> {
        let faults = rejection.sentences().join("; ");
        (self.tests.repair, self.has_right_of_way) = (Some(rejection), false);
        Some(match from {
            Stage::Testing => {
                self.tests.attempts += 1;
                if self.tests.attempts < policy.max_attempts {
                    return Some(Stage::Testing);
                }
                let spent = counted(self.tests.attempts as usize, "attempt");
                Stage::Failed {
                    why: format!("the tester wrote no fit tests in {spent}: {faults}"),
                }
            }
            Stage::Implementing if std::mem::replace(&mut self.tests.were_disputed, true) => {
                self.count_attempt();
                let question = format_args!(
                    "the tester has looked at its tests once, and still {faults}. Your answer goes to both"
                );
                self.hold_at(Stage::Testing, Reason::Judgment.because(question))
            }
            Stage::Implementing => Stage::Testing,
            Stage::Pending | Stage::Preparing | Stage::Verifying => {
                self.lap(Stage::Testing, "its tests keep needing to be rewritten")
            }
            _ => return None,
        })
    }

    fn count_attempt(&mut self) {
        self.attempts += u32::from(!self.has_right_of_way);
        self.laps = 0;
    }

    fn hold_at(&mut self, stage: Stage, hold: Hold) -> Stage {
        self.hold = Some(hold);
        stage
    }

    fn lap(&mut self, again: Stage, complaint: &str) -> Stage {
        self.laps += 1;
        if self.laps < LAPS {
            again
        } else {
            self.hold_at(again, Reason::Waiting.because(complaint))
        }
    }

    /// Another conflict with the same tip of the base means that the free repair was wasted.
    fn conflict(&mut self, conflict: Rejection, policy: Policy) -> Stage {
        if self.has_right_of_way
            && self
                .repair
                .as_ref()
                .is_some_and(|last| last.tree == conflict.tree)
        {
            return self.reject(conflict, Stage::Preparing, policy);
        }
        self.has_right_of_way = true;
        self.repair = Some(conflict);
        Stage::Preparing
    }

    fn rejected_at(&mut self, stage: Stage, rejection: Rejection, policy: Policy) -> Option<Stage> {
        let repair_from = match (stage, rejection.at) {
            (Stage::Passed { commit: None }, Checkpoint::Audit) => {
                self.round += 1;
                Stage::Preparing
            }
            (
                Stage::Passed {
                    commit: Some(commit),
                },
                Checkpoint::Audit,
            )
            | (Stage::PostMerge { commit }, _) => {
                self.round += 1;
                self.mending.get_or_insert(commit);
                Stage::Preparing
            }
            (Stage::Merging { .. } | Stage::Landing { .. }, at) => {
                self.needs_suite = true;
                if at == Checkpoint::Checks {
                    Stage::Implementing
                } else {
                    Stage::Preparing
                }
            }
            // A parent whose parts have not done it all.
            (Stage::Pending | Stage::Preparing, Checkpoint::Checks) => Stage::Preparing,
            (stage, _) if stage.has_open_work() => Stage::Implementing,
            _ => return None,
        };
        if rejection.at == Checkpoint::Audit && std::mem::replace(&mut self.was_reopened, true) {
            let why = format!(
                "it fails on the base again after its repair: {}",
                rejection.sentences().join("; ")
            );
            self.repair = Some(rejection);
            return Some(Stage::Failed { why });
        }
        Some(self.reject(rejection, repair_from, policy))
    }

    fn reject(&mut self, rejection: Rejection, repair_from: Stage, policy: Policy) -> Stage {
        let fingerprint = rejection.fingerprint();
        let before = self.last_failure.replace(fingerprint.clone());
        let hands_over = policy.has_stronger && !self.needs_stronger && before.is_some();
        let is_repeat = before == Some(fingerprint) && !hands_over;
        self.needs_stronger |= hands_over;
        let faults = rejection.sentences().join("; ");
        let is_too_big = rejection
            .faults
            .iter()
            .any(|it| matches!(it, Fault::Partial { .. }));
        self.has_right_of_way = false;
        self.repair = Some(rejection);
        if is_too_big {
            Stage::Failed { why: faults }
        } else if self.attempts >= policy.max_attempts {
            let spent = counted(self.attempts as usize, "attempt");
            Stage::Failed {
                why: format!("{spent} spent: {faults}"),
            }
        } else if is_repeat {
            Stage::Failed {
                why: format!("no progress in two attempts: {faults}"),
            }
        } else {
            repair_from
        }
    }
}

fn approved(stage: &Stage, head: Oid, by: Reviewer, policy: Policy) -> Option<Stage> {
    let by_person = by == Reviewer::Human;
    let is_due = match stage {
        Stage::Reviewing { head: due } => *due == head,
        Stage::AwaitingApproval { head: due } => *due == head && by_person,
        _ => false,
    };
    is_due.then_some(match policy {
        Policy { ask: true, .. } if !by_person => Stage::AwaitingApproval { head },
        Policy { git: true, .. } => Stage::AwaitingForge { head },
        Policy { git: false, .. } => Stage::Accepting { head },
    })
}

#[cfg(test)]
mod tests;
