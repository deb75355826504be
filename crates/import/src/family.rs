//! Parents and their subtasks: what each takes from the other.

use std::collections::BTreeSet;

use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_plan::StepStatus;

use crate::links::{After, check_count};
use crate::task::{CONTEXT_CHARS, List, Task, named};

/// Tasks are known by their place in the list.
pub(crate) struct Families {
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
    /// The parents, each after its own. One that is its own ancestor is not among them.
    top_down: Vec<usize>,
}

impl Families {
    pub(crate) fn of(parents: Vec<Option<usize>>) -> Self {
        let (mut children, mut pending) = (vec![Vec::new(); parents.len()], Vec::new());
        for (at, parent) in parents.iter().enumerate() {
            parent.map_or(&mut pending, |it| &mut children[it]).push(at);
        }
        pending.reverse();
        let mut top_down = Vec::new();
        while let Some(at) = pending.pop() {
            top_down.extend((!children[at].is_empty()).then_some(at));
            pending.extend(children[at].iter().rev());
        }
        Self {
            parents,
            children,
            top_down,
        }
    }

    /// Tells each subtask its parent's title. If the parent will not be run, neither will it.
    pub(crate) fn hand_down(&self, list: &mut List) {
        for &at in &self.top_down {
            let parent = &list.tasks[at];
            let context = format!("part of: {}", one_line(&parent.title, CONTEXT_CHARS));
            let (place, name, was) = (parent.at.clone(), parent.name(), parent.status.word());
            let status = match parent.status {
                StepStatus::Todo | StepStatus::Doing => None,
                StepStatus::Blocked(_) => Some(StepStatus::Blocked("its parent is blocked".into())),
                _ => Some(StepStatus::Skipped),
            };
            let mut changed = Vec::new();
            for &child in &self.children[at] {
                let child = &mut list.tasks[child];
                child.other.push(context.clone());
                let is_new = |it: &&StepStatus| child.is_open() && it.word() != child.status.word();
                if let Some(status) = status.as_ref().filter(is_new) {
                    child.status = status.clone();
                    changed.push(child.name());
                }
            }
            if let Some(status) = status.filter(|_| !changed.is_empty()) {
                let (now, changed) = (status.word(), named(&changed));
                let message = format!("{name} is {was}, so its open subtasks are {now}: {changed}");
                list.warn(&place, message);
            }
        }
    }

    /// A parent ends after its subtasks, and they begin after whatever it waits on.
    pub(crate) fn order(&self, tasks: &[Task], after: &mut [After]) -> Result<(), Problem> {
        let mut links = 0;
        for &parent in &self.top_down {
            let is_child = |at: &usize| self.parents[*at] == Some(parent);
            let inherited: Vec<_> = after[parent].all().filter(|it| !is_child(it)).collect();
            for &child in &self.children[parent] {
                // One that follows a sibling gets these through it.
                let After {
                    stated, inferred, ..
                } = &after[child];
                let holds_it = |at: &&usize| tasks[**at].is_open() || !tasks[child].is_open();
                if !stated.iter().filter(holds_it).chain(inferred).any(is_child) {
                    links += inherited.len();
                    check_count(links)?;
                    after[child].inferred.extend(&inherited);
                }
            }
        }
        for (after, children) in after.iter_mut().zip(&self.children) {
            after.inferred.extend(children);
        }
        Ok(())
    }

    /// Gives its parts to each parent whose work is all in subtasks that it still waits on.
    pub(crate) fn mark_parents(&self, tasks: &[Task], after: &mut [After]) {
        for &parent in &self.top_down {
            let children = &self.children[parent];
            let is_child = |at: &usize| self.parents[*at] == Some(parent);
            if !tasks[parent].has_own_work
                && after[parent].all().filter(is_child).count() == children.len()
                && children
                    .iter()
                    .any(|&at| tasks[at].status != StepStatus::Skipped)
            {
                after[parent].parts.clone_from(children);
            }
        }
        for (_, after) in tasks.iter().zip(after).filter(|(task, _)| task.only_checks) {
            after.parts = BTreeSet::from_iter(after.all()).into_iter().collect();
        }
    }
}
