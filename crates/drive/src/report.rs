//! The foreman's report, widened to the whole plan.

use std::collections::{HashMap, HashSet};

use waypost_core::Date;
use waypost_core::text::one_line;
use waypost_foreman::{Grade, RunEnding};
use waypost_plan::{Actor, Step, StepKind, StepStatus};
use waypost_project::ProjectPlan;
use waypost_report::{Action, Item, ItemStatus, Note, Report, RunVerdict, Tone};

use crate::{Drive, Driven, steps};

pub(crate) fn of_plan(
    mut report: Report,
    drive: &Drive,
    plan: &ProjectPlan,
    driven: &Driven,
) -> Report {
    let needs_person = driven.next.iter().any(|action| action.actor != "agent");
    report.verdict = match driven.ending {
        RunEnding::Complete => RunVerdict::Done,
        RunEnding::Failed => RunVerdict::Failed,
        RunEnding::Waiting if needs_person => RunVerdict::Waiting,
        _ => RunVerdict::Unfinished,
    };
    report.item_noun = "step".to_owned();
    report.task.clone_from(&drive.foreman.assignment().purpose);
    report.summary = Some(driven.sentence());
    report.facts.extend(
        driven
            .plan
            .iter()
            .map(|status| ("Plan".to_owned(), status.line.clone())),
    );
    if !drive.notices.is_empty() {
        report
            .notes
            .push(Note::new(Tone::Plain, drive.notices.join(" ")));
    }
    report.next.clear();
    for next in &driven.next {
        let mut action = Action::new(&next.actor, &next.what);
        action.command.clone_from(&next.command);
        report.next.push(action);
    }
    let due: HashSet<_> = driven
        .next
        .iter()
        .filter_map(|action| action.step.as_ref())
        .collect();
    let mut items: HashMap<_, _> = report
        .items
        .drain(..)
        .map(|item| (item.id.clone(), item))
        .collect();
    let (mut insights, revisions) = (
        drive.foreman.insights().unwrap_or_default(),
        passed_by_hand(&plan.text),
    );
    let in_plan_order = plan.plan.steps().iter().map(|step| {
        let mut item = items
            .remove(&step.id)
            .unwrap_or_else(|| item(step, due.contains(&step.id)));
        if step.status == StepStatus::Skipped {
            (item.status, item.reason) = (ItemStatus::Passed, Some("Skipped.".to_owned()));
        }
        if item.history.is_empty()
            && let Some(insight) = insights.remove(&step.id)
        {
            item.history = insight.story;
        }
        if item.grade.is_none_or(|_| item.attempts.is_empty())
            && let Some(line) = revisions.get(step.id.as_str()).filter(|_| !step.is_open())
        {
            item.facts.push(("By hand".to_owned(), (*line).to_owned()));
        }
        if let Some(failing) = driven.failing.iter().find(|it| it.id == step.id) {
            (item.status, item.reason) = (
                ItemStatus::Failed,
                Some(format!(
                    "The plan says that it is done, but on the base {}.",
                    failing.detail
                )),
            );
        }
        item
    });
    report.items.extend(in_plan_order);
    report
}

/// The last revision that `plan done` or `approve` wrote for each step, such as "2027-03-02 g1 done by ada".
pub(crate) fn passed_by_hand(plan: &str) -> HashMap<&str, &str> {
    let items = plan
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- "));
    items
        .filter_map(
            |item| match Vec::from_iter(item.splitn(4, [' ', ',']))[..] {
                [day, id, "done", ..] if Date::is_shaped(day) => Some((id, item)),
                _ => None,
            },
        )
        .collect()
}

/// What the plan tells the person who must do this step.
pub(crate) fn what_to_look_at(step: &Step) -> Option<String> {
    let done_when = step.done_when.iter().map(|it| format!("Done when: {it}"));
    let description = Some(one_line(&step.description, 600)).filter(|it| !it.is_empty());
    description
        .into_iter()
        .chain(done_when)
        .reduce(|all, more| all + " " + &more)
}

/// A step of which this machine holds no proof.
pub(crate) fn item(step: &Step, is_due: bool) -> Item {
    let is_agent_step = steps::is_agent_step(step);
    let (status, reason) = match &step.status {
        StepStatus::Skipped => (ItemStatus::Passed, Some("Skipped.".to_owned())),
        StepStatus::Done(_) if step.kind == StepKind::Milestone => (
            ItemStatus::Passed,
            Some("A milestone: every step before it is done.".to_owned()),
        ),
        StepStatus::Done(_) if is_agent_step => (
            ItemStatus::Passed,
            Some("The plan says that it is done; its work was not graded here.".to_owned()),
        ),
        StepStatus::Done(_) => (ItemStatus::Passed, None),
        StepStatus::Blocked(why) => (ItemStatus::Blocked, Some(why.clone())),
        _ if is_due && !is_agent_step => (ItemStatus::Blocked, what_to_look_at(step)),
        _ => (ItemStatus::Pending, None),
    };
    let mut item = Item::new(&step.id, &step.title, status);
    let people: Vec<_> = step
        .actors
        .iter()
        .filter(|actor| **actor != Actor::Agent)
        .map(Actor::to_string)
        .collect();
    item.person = (!people.is_empty()).then(|| people.join(", "));
    item.reason = reason;
    item.grade = (is_agent_step && matches!(step.status, StepStatus::Done(_))).then(Grade::default);
    item
}
