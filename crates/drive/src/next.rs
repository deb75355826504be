//! Who must do what next.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;
use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_foreman::{FailingWork, GoalStatus, Standing};
use waypost_ops::HeldEdit;
use waypost_plan::{Actor, Step, StepKind, StepStatus};
use waypost_project::ProjectPlan;

use crate::{Drive, steps};

/// Something that somebody must do for the plan to go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NextAction {
    /// The step concerned; none once all are done.
    pub step: Option<String>,
    /// A person's slug, an outside party, or `agent`.
    pub actor: String,
    /// What they must do.
    pub what: String,
    /// The command that shows what it is about.
    pub show_command: Option<String>,
    /// The command that records it, or carries on.
    pub command: Option<String>,
}

impl fmt::Display for NextAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.actor, self.what)?;
        self.command
            .iter()
            .try_for_each(|command| write!(f, " (`{command}`)"))
    }
}

/// One action for each open step that waits on nothing open, those that need a person first.
/// The steps in `assumed` are taken for done.
pub(crate) fn actions(
    drive: &Drive,
    plan: &ProjectPlan,
    goals: &[Standing],
    assumed: &HashSet<&str>,
) -> Vec<NextAction> {
    let (mut open, waiting_gates) = (HashSet::new(), steps::waiting_gates(&plan.plan));
    for step in steps::in_order(&plan.plan) {
        let waits = step.after.iter().any(|id| open.contains(id.as_str()));
        let follows = steps::is_automatic_milestone(step) && !waits;
        if step.is_open() && !follows && !assumed.contains(step.id.as_str())
            || waits && waiting_gates.contains(step.id.as_str())
        {
            open.insert(step.id.as_str());
        }
    }
    let builder = ActionBuilder {
        drive,
        owner: plan.facts.owner.as_deref().unwrap_or("owner"),
        goals: goals.iter().map(|goal| (goal.id.as_str(), goal)).collect(),
    };
    let held_back = steps::held_back(&plan.plan);
    let ready = plan.plan.steps().iter().filter(|step| {
        open.contains(step.id.as_str())
            && !step
                .after
                .iter()
                .any(|id| open.contains(id.as_str()) || held_back.contains(id.as_str()))
    });
    let is_held = |step: &Step| drive.held.iter().any(|edit| edit.step == step.id);
    let for_owner = |step, what, words| NextAction {
        step,
        actor: builder.owner.to_owned(),
        what,
        show_command: None,
        command: Some(drive.command(words)),
    };
    let error = drive.error.iter().map(|error| {
        for_owner(
            None,
            format!("fix the plan: {error}"),
            "plan lint".to_owned(),
        )
    });
    let held = drive.held.iter().map(|edit| {
        for_owner(
            Some(edit.step.clone()),
            format!(
                "approve or take back the edit to {}: it {}",
                edit.step, edit.what
            ),
            format!("approve {}", edit.step),
        )
    });
    let mut actions: Vec<_> = error
        .chain(held)
        .chain(
            ready
                .filter(|step| !is_held(step))
                .map(|step| builder.for_step(step)),
        )
        .collect();
    actions.sort_by_key(|action| action.actor == "agent");
    actions.dedup_by(|later, earlier| {
        later.actor == "agent" && later.command == earlier.command && later.what.starts_with("do ")
    });
    if open.is_empty() && actions.is_empty() {
        actions.push(builder.for_finished_plan(plan));
    }
    actions
}

pub(crate) fn held_edit(edit: &HeldEdit) -> String {
    format!(
        "it was edited by hand during a drive, which an agent could do too. The edit {}, so it needs your approval",
        edit.what
    )
}

pub(crate) fn no_landing(error: &Problem) -> String {
    format!("nothing lands while the plan has an error: {error}")
}

pub(crate) fn for_failing(
    drive: &Drive,
    plan: &ProjectPlan,
    FailingWork { id, detail, .. }: &FailingWork,
) -> NextAction {
    NextAction {
        step: Some(id.clone()),
        actor: plan.facts.owner.clone().unwrap_or("owner".to_owned()),
        what: format!(
            "mend {id}, retire it with `replaces: {id}` on a later step, or have it done again: on the base, {}",
            one_line(detail, 400)
        ),
        show_command: None,
        command: Some(drive.command(format_args!("plan set {id} status=todo"))),
    }
}

/// What a person must do about a goal that has stopped. `run` is the command that drives again.
fn remedy(goal: &Standing, run: &str) -> &'static str {
    match goal.status {
        _ if goal.next.as_deref() == Some(run) => "resume",
        GoalStatus::InReview => "review",

        GoalStatus::Failed => "fix or retry",
        _ => "unblock",
    }
}

struct ActionBuilder<'a> {
    drive: &'a Drive,
    owner: &'a str,
    goals: HashMap<&'a str, &'a Standing>,
}

impl ActionBuilder<'_> {
    fn for_step(&self, step: &Step) -> NextAction {
        let (id, project) = (&step.id, self.drive.location.quoted_argument());
        let named = format!("{id} “{}”", one_line(&step.title, 120));
        let stuck = self
            .goals
            .get(id.as_str())
            .and_then(|goal| Some((goal, goal.detail.as_ref()?)))
            .filter(|_| self.drive.held_by_another(id).is_none())
            // The plan's error has an action of its own.
            .filter(|(_, why)| {
                self.drive
                    .error
                    .as_ref()
                    .is_none_or(|error| **why != no_landing(error))
            });
        let person = step
            .actors
            .iter()
            .find(|actor| matches!(actor, Actor::Person(_)))
            .map(Actor::to_string);
        let party = step
            .actors
            .iter()
            .find(|actor| **actor != Actor::Agent)
            .map(Actor::to_string);
        let by = person
            .as_deref()
            .or(party.as_deref().filter(|_| step.kind == StepKind::Gate))
            .unwrap_or(self.owner);
        let done = format!(
            "waypost {} {id} --project {project} --by {}",
            if step.kind == StepKind::Gate {
                "approve"
            } else {
                "plan done"
            },
            shlex::try_quote(by).unwrap_or_default()
        );
        let (owner, run) = (
            self.owner.to_owned(),
            self.drive.foreman.assignment().run_command.clone(),
        );

        let (actor, what, command) = match (&step.status, stuck) {
            (StepStatus::Blocked(why), _) if !steps::drive_may_change(step) => (
                owner,
                match steps::is_undone(step) {
                    true => format!(
                        "retry {named}, or skip it with `{}`: {}",
                        self.drive
                            .command(format_args!("plan set {id} status=skipped")),
                        one_line(why, 200)
                    ),
                    false => format!("unblock {named}: {}", one_line(why, 200)),
                },
                Some(format!("waypost retry {id} --project {project}")),
            ),
            _ if let Some(holder) = self.drive.held_by_another(id) => (
                "agent".to_owned(),
                format!("wait for {named}: {}", holder.sentence()),
                Some(run),
            ),
            (_, Some((goal, why))) => (
                owner,
                goal.advice.iter().fold(
                    format!("{} {named}: {}", remedy(goal, &run), one_line(why, 400)),
                    |what, advice| what + ". " + advice,
                ),
                goal.next.clone(),
            ),
            _ if steps::is_agent_step(step) => {
                match steps::opens_later(step, self.drive.clock.today()) {
                    Some(day) => (
                        "agent".to_owned(),
                        format!("wait until {day}, when the window of {named} opens"),
                        Some(run),
                    ),
                    None => ("agent".to_owned(), format!("do {named}"), Some(run)),
                }
            }
            _ => {
                let verb = match step.kind {
                    StepKind::Gate => "decide on the gate",
                    StepKind::Wait => "confirm the end of the wait",
                    StepKind::Milestone => "confirm",
                    _ => "do",
                };
                (
                    person.clone().or(party.clone()).unwrap_or(owner),
                    format!("{verb} {named}"),
                    Some(done),
                )
            }
        };
        let look = match stuck.map(|(goal, _)| (goal.status, goal.advice.is_some())) {
            Some((GoalStatus::Failed, false)) => Some("logs"),
            Some((GoalStatus::InReview | GoalStatus::Failed, _)) => Some("diff"),
            _ => (step.kind == StepKind::Gate && !step.after.is_empty()).then_some("diff"),
        };
        let show_command = look
            .filter(|verb| *verb != "diff" || self.drive.repo.is_some())
            .map(|verb| self.drive.command(format_args!("{verb} {id}")));
        NextAction {
            step: Some(id.clone()),
            actor,
            what,
            show_command,
            command,
        }
    }

    fn for_finished_plan(&self, plan: &ProjectPlan) -> NextAction {
        let (what, command) = match plan.facts.ongoing || plan.plan.steps().is_empty() {
            true => ("add the next steps to the plan", None),
            false => (
                "review what was delivered, then close the project",
                Some(format!(
                    "waypost close {}",
                    shlex::try_quote(self.drive.location.folder.slug()).unwrap_or_default()
                )),
            ),
        };
        NextAction {
            step: None,
            actor: self.owner.to_owned(),
            what: what.to_owned(),
            show_command: None,
            command,
        }
    }
}

/// Writes the first few `actions` into `STATE.md`.
pub(crate) fn record(drive: &Drive, actions: &[NextAction]) -> Result<(), waypost_core::Problem> {
    // The records may be shared, and an agent's command line is this machine's.
    let (own, general) = (
        &drive.foreman.assignment().run_command,
        format!("waypost drive {}", drive.location.quoted_argument()),
    );
    let lines = actions.iter().take(10);
    let lines = Vec::from_iter(lines.map(|action| action.to_string().replace(own, &general)));
    let mut progress = waypost_project::Progress::default();
    progress.last_worked = Some(drive.clock.today());
    progress.next_actor = actions.first().map(|action| action.actor.clone());
    progress.next_action = match lines.as_slice() {
        [] => None,
        [only] => Some(only.clone()),
        several => Some(format!("- {}", several.join("\n- "))),
    };
    progress.record(drive.location.folder.dir(), &()).map(drop)
}
