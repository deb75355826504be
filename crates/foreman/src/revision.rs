//! What an edit to a goal, or to the settings, means for the work that the goal already has.

use waypost_core::text::sha256;

use crate::assignment::Assignment;
use crate::config::{Goal, Permissions, ProofSettings, Settings};
use crate::model::{Definition, Outcome, Record, Stage};

/// A goal that is no longer what its record was made for.
pub(crate) struct Revision {
    /// What the record must say from now on.
    pub(crate) definition: Definition,
    /// The goal itself has changed, not only the settings.
    pub(crate) is_edit: bool,
    pub(crate) outcome: Option<Outcome>,
}

impl Revision {
    pub(crate) fn of(
        goal: &Goal,
        Record { progress, details }: &Record,
        assignment: &Assignment,
    ) -> Option<Self> {
        let (old, stage) = (&details.definition, &progress.stage);
        if old.goal_hash.is_empty() {
            return None;
        }
        let new = definition(goal, &assignment.settings);
        let (is_edit, has_new_mark) = (
            old.goal_hash != new.goal_hash,
            old.is_renewed_by(goal.mark()),
        );
        let has_new_settings =
            !old.settings_hash.is_empty() && old.settings_hash != new.settings_hash;
        // Only a reviewer can tell whether work meets new prose. With none, the agent must read it.
        let is_judged = old.prose_hash == new.prose_hash
            || assignment.settings.reviewer.is_some() && stage.has_open_work();
        let has_question = progress
            .hold
            .as_ref()
            .is_some_and(|hold| !hold.reason.may_pass());
        let may_meet_it = is_edit
            && is_judged
            && !has_question
            && !progress.is_passed()
            && *stage != Stage::Pending;
        let is_split = old.lacks_parts_of(goal) && progress.has_landed_nothing();
        let outcome = match stage {
            _ if !(is_edit || has_new_mark || has_new_settings) => return None,
            // It may be on the base already, which only that stage can tell.
            Stage::Landing { .. } => None,
            _ if is_split => Some(Outcome::Split),
            _ if may_meet_it && (has_new_mark || assignment.plan.is_some()) => {
                Some(Outcome::Revised)
            }
            _ if has_new_mark => Some(Outcome::Renewed),
            _ => stage.has_open_work().then_some(Outcome::Changed),
        };
        Some(Self {
            definition: Definition {
                edited: old.edited || is_edit && !is_split,
                ..new
            },
            is_edit,
            outcome,
        })
    }
}

/// What decides whether the work of `goal` is right. Its place in the queue does not.
pub(crate) fn definition(goal: &Goal, settings: &Settings) -> Definition {
    let mut of_goal = serde_json::json!([
        goal.title,
        goal.description,
        goal.sources,
        goal.acceptance,
        goal.persons_checks(),
        goal.allowed_paths,
        goal.deliverables,
        goal.may_change_tests
    ]);
    let Settings {
        copy,
        setup,
        verify,
        test_paths,
        protected_paths,
        ..
    } = settings;
    let judges = (
        settings.reviewer.is_some(),
        settings.permissions == Permissions::Ask,
    );
    let mut of_settings =
        serde_json::json!([copy, setup, verify, test_paths, protected_paths, judges]);
    // Left out where they are not set, so that the hashes of version 0.1.0 still match.
    if !goal.replaces.is_empty() {
        of_goal = serde_json::json!([of_goal, goal.replaces]);
    }
    if goal.is_parent() {
        of_goal = serde_json::json!([of_goal, "parts", goal.parts]);
    }
    if let Some(folder) = &settings.held_out {
        of_settings = serde_json::json!([of_settings, folder]);
    }
    if settings.proof != ProofSettings::default() || !settings.junit.is_empty() {
        of_settings =
            serde_json::json!([of_settings, format!("{:?}", settings.proof), settings.junit]);
    }
    Definition {
        mark: goal.mark().to_owned(),
        goal_hash: sha256(of_goal.to_string()),
        settings_hash: sha256(of_settings.to_string()),
        prose_hash: prose_hash(goal),
        parts: goal.parts.clone(),
        edited: false,
    }
}

/// Stands for what only a reader can judge.
pub(crate) fn prose_hash(goal: &Goal) -> String {
    sha256(serde_json::json!([goal.title, goal.description, goal.acceptance]).to_string())
}
