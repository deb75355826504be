//! Where a goal stands among the others, for its implementer.

use waypost_core::text::one_line;
use waypost_verify::finding::some;

use super::markdown::{Markdown, cut};
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::model::{Fault, Record, Stage};
use crate::store::State;

/// How many goals each list names.
const MOST: usize = 12;
const PURPOSE_CHARS: usize = 2000;

#[derive(Debug, Default)]
pub(crate) struct Neighbours {
    purpose: Option<String>,
    /// What people have said of the goals that this one is a part of.
    of_parents: Vec<String>,
    built_on: Vec<String>,
    beside: Vec<String>,
    later: Vec<String>,
    /// The done goals that changed a file which is now in conflict.
    pub(super) conflicting: Vec<String>,
}

impl Neighbours {
    pub(crate) fn of<'a>(goal: &Goal, assignment: &'a Assignment, state: &State) -> Self {
        let title = |other: &Goal| format!("{} {}", other.id, one_line(&other.title, 120));
        // Looking up every goal's record would make each step of a long plan slow.
        let goals = || assignment.goals.iter().filter(|it| it.id != goal.id);
        let with_record = |other: &'a Goal| (other, state.record(&other.id));
        let built_on = (assignment.goals.among(&goal.depends_on).into_iter())
            .map(with_record)
            .map(|(other, record)| {
                let notes = record
                    .details
                    .turns
                    .notes()
                    .map(|it| format!(". Its agent noted: {it}"));
                format!(
                    "{}, which changed {}{}",
                    title(other),
                    some(&record.details.evidence.files_changed),
                    notes.unwrap_or_default()
                )
            });
        let faults = state
            .record(&goal.id)
            .progress
            .repair
            .iter()
            .flat_map(|it| &it.faults);
        let conflicts = Vec::from_iter(faults.flat_map(|fault| match fault {
            Fault::Conflict { paths } => &paths[..],
            _ => &[],
        }));
        let conflicting = goals()
            .take_while(|_| !conflicts.is_empty())
            .map(with_record)
            .filter(|(other, record)| {
                let changed = &record.details.evidence.files_changed;
                record.progress.stage.merge_commit().is_some()
                    && !goal.depends_on.contains(&other.id)
                    && changed.iter().any(|it| conflicts.contains(&it))
            });
        // One that is being prepared has no stage of its own yet.
        let has_begun = |record: &Record| {
            !record.details.definition.goal_hash.is_empty() && record.progress.hold.is_none()
        };
        let mut family = vec![&goal.id];
        while let Some(parent) = goals().find(|it| {
            it.parts.iter().any(|part| family.contains(&part)) && !family.contains(&&it.id)
        }) {
            family.push(&parent.id);
        }
        let of_parents = family[1..]
            .iter()
            .flat_map(|id| state.record(id).progress.persons_words());
        let beside = state.open_records().filter(|(id, record)| {
            let is_begun = record.progress.stage == Stage::Pending && has_begun(record);
            !family.contains(id) && (record.progress.is_in_flight() || is_begun)
        });
        let beside = assignment.goals.among(beside.map(|(id, _)| id)).into_iter();
        let follows = |other: &&Goal| other.depends_on.contains(&goal.id);
        // Those that are listed before it are mostly done, so they are looked at last.
        let position = assignment.goals.position(&goal.id).unwrap_or_default();
        let onward = goals().skip(position).chain(goals().take(position));
        let later = (goals()
            .filter(follows)
            .chain(onward.filter(|it| !follows(it))))
        .map(with_record)
        .filter(|(_, record)| record.progress.stage == Stage::Pending && !has_begun(record));
        Self {
            purpose: assignment.purpose.clone(),
            of_parents: of_parents.take(MOST).collect(),
            built_on: built_on.take(MOST).collect(),
            beside: beside.take(MOST).map(title).collect(),
            later: later.take(MOST).map(|(it, _)| title(it)).collect(),
            conflicting: conflicting.take(MOST).map(|(it, _)| title(it)).collect(),
        }
    }

    pub(super) fn write_in(&self, text: &mut Markdown) {
        if let Some(purpose) = &self.purpose {
            text.heading(2, "What the whole project is for");
            text.paragraph(cut(purpose, PURPOSE_CHARS));
        }
        text.list(
            "## What a person said of the goal that this is a part of",
            &self.of_parents,
        );
        text.list("## Done, and yours to build on", &self.built_on);
        text.list("## Being done by others now, so not yours", &self.beside);
        text.list("## Coming later, so not yours", &self.later);
    }
}
