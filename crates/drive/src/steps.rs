//! Which steps are the agent's to do now, and what they are as goals.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use waypost_core::text::{one_line, sha256};
use waypost_core::{Date, Problem};
use waypost_foreman::config::{Goal, GoalId};
use waypost_plan::{Actor, Plan, Step, StepKind, StepStatus, TimeSource};

use crate::evidence::EvidenceIndex;

/// Ends a `blocked:` status that the drive wrote, which a person's never does.
const BLOCKED_BY_DRIVE: &str = "(drive)";

/// How many goals are handed on by name through a milestone or a closed step.
const MOST_BUILT_ON: usize = 12;

/// The foreman's reason for a step that was reverted, and how its `blocked:` status begins.
pub(crate) const UNDONE: &str = "undone";

pub(crate) fn blocked(why: &str) -> StepStatus {
    StepStatus::Blocked(format!("{} {BLOCKED_BY_DRIVE}", one_line(why, 240)))
}

pub(crate) fn is_agent_step(step: &Step) -> bool {
    step.kind == StepKind::Work && step.actors == [Actor::Agent]
}

/// Whether a person has blocked or skipped the step.
pub(crate) fn is_stopped_by_person(step: &Step) -> bool {
    matches!(step.status, StepStatus::Blocked(_) | StepStatus::Skipped) && !drive_may_change(step)
}

/// Whether the step is open, and no person has marked it `blocked:`.
pub(crate) fn drive_may_change(step: &Step) -> bool {
    match &step.status {
        StepStatus::Blocked(why) => why.ends_with(BLOCKED_BY_DRIVE),
        _ => step.is_open(),
    }
}

pub(crate) fn is_measured(step: &Step) -> bool {
    step.effort
        .is_some_and(|it| it.source == Some(TimeSource::Measured))
}

pub(crate) fn is_undone(step: &Step) -> bool {
    matches!(&step.status, StepStatus::Blocked(why) if why.starts_with(UNDONE))
}

/// The steps behind an open gate or an undone step, whatever is marked done or skipped in between.
pub(crate) fn held_back(plan: &Plan) -> HashSet<&str> {
    let (mut gated, mut unfounded) = (HashSet::new(), HashSet::new());
    for step in in_order(plan) {
        let is_behind = |set: &HashSet<&str>| step.after.iter().any(|id| set.contains(id.as_str()));
        // A person who has passed a later gate has let go of the earlier one.
        if if step.kind == StepKind::Gate && step.status != StepStatus::Skipped {
            step.is_open()
        } else {
            is_behind(&gated)
        } {
            gated.insert(step.id.as_str());
        }
        if is_undone(step) || is_behind(&unfounded) {
            unfounded.insert(step.id.as_str());
        }
    }
    gated.extend(unfounded);
    gated
}

/// The passed gates that wait on an open step of the agent's that `counts`, directly or through milestones.
pub(crate) fn passed_gates_after_open_work(
    plan: &Plan,
    counts: impl Fn(&Step) -> bool,
) -> Vec<&Step> {
    let steps = plan.steps().iter();
    let open = steps.filter(|it| is_agent_step(it) && it.is_open() && counts(it));
    let is_last = |it: &Step| it.kind != StepKind::Milestone || it.status == StepStatus::Skipped;
    let mut gates = plan.behind(open.map(|it| it.id.as_str()), is_last);
    gates.retain(|it| it.kind == StepKind::Gate && matches!(it.status, StepStatus::Done(_)));
    gates
}

/// The passed gates that let nothing through until the open work before them is done.
pub(crate) fn waiting_gates(plan: &Plan) -> HashSet<&str> {
    let gates = passed_gates_after_open_work(plan, |_| true);
    gates.into_iter().map(|it| it.id.as_str()).collect()
}

/// The day on which its window opens, if that is still to come.
pub(crate) fn opens_later(step: &Step, today: Date) -> Option<Date> {
    step.window
        .map(|window| window.start)
        .filter(|&start| start > today)
}

/// Names this project's step as it is written now, so that another project's, or a rewritten
/// one, or an earlier `round` of it, is never taken for done.
pub(crate) fn mark(project: &str, step: &Step, round: u32) -> String {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let prose = [
        &step.title,
        &step.description,
        step.done_when.as_deref().unwrap_or_default(),
    ]
    .map(words);
    let all = [
        prose.join("\n"),
        // A tester's lines come with the work, so a clone may well lack them.
        if step.has_testers_checks() {
            String::new()
        } else {
            step.verify.join("\n")
        },
        step.produces.join("\n"),
        round.to_string(),
    ];
    format!("{project}/{} {}", step.id, &sha256(all.join("\0"))[..12])
}

pub(crate) fn goal(project: &str, step: &Step, round: u32) -> Result<Goal, Problem> {
    let mut goal = Goal::new(step.id.parse().map_err(Problem::new)?, &step.title);
    let skill = step
        .skill
        .iter()
        .map(|skill| format!("\n\nUse this skill: {skill}"));
    goal.description = skill.fold(step.description.clone(), |text, skill| text + &skill);
    goal.acceptance.extend(step.done_when.clone());
    goal.verify.clone_from(&step.verify);
    goal.has_testers_checks = step.has_testers_checks();
    goal.allowed_paths.clone_from(&step.paths);
    goal.deliverables.clone_from(&step.produces);
    goal.may_change_tests = step.tests_may_change;
    goal.replaces = step
        .replaces
        .iter()
        .filter_map(|id| id.parse().ok())
        .collect();
    goal.closes = step.closes.iter().map(ToString::to_string).collect();
    goal.estimate = step.effort.as_ref().map(|effort| effort.minutes);
    goal.mark = Some(mark(project, step, round));
    Ok(goal)
}

/// The done steps that are not among `goals`, and that are the agent's, have a check or retire one.
pub(crate) fn done_elsewhere(
    project: &str,
    plan: &Plan,
    evidence: &EvidenceIndex,
    goals: &[Goal],
) -> Vec<Goal> {
    let ids: HashSet<_> = goals.iter().map(|goal| goal.id.as_str()).collect();
    let done = plan.steps().iter().filter(|step| {
        matches!(step.status, StepStatus::Done(_)) && !ids.contains(step.id.as_str())
    });
    let checked = done.filter(|step| {
        is_agent_step(step) || !(step.verify.is_empty() && step.replaces.is_empty())
    });
    let goals = checked.filter_map(|step| goal(project, step, evidence.round_of(step)).ok());
    // What a person delivered may well be outside the repository.
    goals
        .map(|mut goal| {
            goal.deliverables.clear();
            goal
        })
        .collect()
}

/// The steps, each after those that it waits on.
pub(crate) fn in_order(plan: &Plan) -> Vec<&Step> {
    let mut graph = DiGraph::<&Step, ()>::new();
    let nodes: HashMap<_, _> = plan
        .steps()
        .iter()
        .map(|step| (step.id.as_str(), graph.add_node(step)))
        .collect();
    for step in plan.steps() {
        for &earlier in step.after.iter().filter_map(|id| nodes.get(id.as_str())) {
            graph.add_edge(earlier, nodes[step.id.as_str()], ());
        }
    }
    toposort(&graph, None)
        .unwrap_or_default()
        .into_iter()
        .map(|node| graph[node])
        .collect()
}

pub(crate) struct Reachable {
    pub(crate) waits_on: HashMap<GoalId, BTreeSet<GoalId>>,
    /// The milestones that stand for many goals.
    pub(crate) joins: Vec<(GoalId, Vec<GoalId>)>,
}

/// Of `candidates`, the goals that nothing but other goals holds back, each with the goals that it
/// waits on. `audited` names the done steps that stay goals, since they passed here.
pub(crate) fn reachable(
    plan: &Plan,
    today: Date,
    candidates: &[Goal],
    audited: &HashSet<&str>,
) -> Reachable {
    let ids: HashMap<_, _> = candidates
        .iter()
        .map(|goal| (goal.id.to_string(), goal.id.clone()))
        .collect();
    // For each step that is not held back: the goals that must pass before it is out of the way.
    let mut clears_after: HashMap<&str, BTreeSet<GoalId>> = HashMap::new();
    let (mut waits_on, mut undone) = (HashMap::new(), undone_milestones(plan));
    undone.extend(waiting_gates(plan));
    let (mut joins, held_back) = (Vec::new(), held_back(plan));
    for step in in_order(plan) {
        let earlier = step
            .after
            .iter()
            .map(|id| clears_after.get(id.as_str()))
            .collect::<Option<Vec<_>>>();
        let earlier =
            earlier.map(|sets| sets.into_iter().flatten().cloned().collect::<BTreeSet<_>>());
        let is_free = drive_may_change(step) && opens_later(step, today).is_none();
        let is_undone = undone.contains(step.id.as_str());
        let clears = match (ids.get(&step.id), earlier) {
            (Some(id), _) if audited.contains(step.id.as_str()) => {
                waits_on.insert(id.clone(), BTreeSet::new());
                if held_back.contains(step.id.as_str()) {
                    continue;
                }
                BTreeSet::from([id.clone()])
            }
            _ if held_back.contains(step.id.as_str()) => continue,
            // So that a step behind a gate hears what was built before it.
            (_, earlier) if !step.is_open() && !is_undone => earlier
                .into_iter()
                .flatten()
                .filter(|id| audited.contains(id.as_str()))
                .take(MOST_BUILT_ON)
                .collect(),
            (Some(id), Some(earlier)) if is_free => {
                waits_on.insert(id.clone(), earlier);
                BTreeSet::from([id.clone()])
            }
            (None, Some(earlier))
                if is_automatic_milestone(step)
                    || is_undone && (is_bare_milestone(step) || step.kind == StepKind::Gate) =>
            {
                match step.id.parse::<GoalId>() {
                    // Else a chain of milestones would name every goal at each of its links.
                    Ok(id) if earlier.len() > MOST_BUILT_ON => {
                        joins.push((id.clone(), Vec::from_iter(earlier)));
                        BTreeSet::from([id])
                    }
                    _ => earlier,
                }
            }
            _ => continue,
        };
        clears_after.insert(&step.id, clears);
    }
    Reachable { waits_on, joins }
}

/// A milestone that is done once all that it waits on is.
pub(crate) fn is_automatic_milestone(step: &Step) -> bool {
    is_bare_milestone(step) && drive_may_change(step)
}

/// Whether a milestone only marks the end of other steps. One that waits on nothing, or has
/// checks of its own, needs a person to confirm it.
pub(crate) fn is_bare_milestone(step: &Step) -> bool {
    let has_checks = !(step.verify.is_empty() && step.produces.is_empty());
    step.kind == StepKind::Milestone && !step.after.is_empty() && !has_checks
}

/// The milestones that have been reached, or no longer are, each with its new status.
pub(crate) fn milestones_to_change(plan: &Plan, today: Date) -> Vec<(&Step, StepStatus)> {
    let (mut closed, undone) = (HashSet::new(), undone_milestones(plan));
    let mut due = Vec::new();
    for step in in_order(plan) {
        if undone.contains(step.id.as_str()) {
            due.push((step, StepStatus::Todo));
            continue;
        }
        let is_reached =
            is_automatic_milestone(step) && step.after.iter().all(|id| closed.contains(id));
        if is_reached {
            due.push((step, StepStatus::Done(Some(today))));
        }
        closed.extend((is_reached || !step.is_open()).then_some(&step.id));
    }
    due
}

/// The milestones that are marked done, though an agent's step before them is open again.
fn undone_milestones(plan: &Plan) -> HashSet<&str> {
    let open = plan
        .steps()
        .iter()
        .filter(|it| is_agent_step(it) && it.is_open());
    let open: HashSet<_> = open.map(|step| step.id.as_str()).collect();
    let mut undone = HashSet::new();
    for step in in_order(plan) {
        let is_behind = |id: &String| open.contains(id.as_str()) || undone.contains(id.as_str());
        let is_done = matches!(step.status, StepStatus::Done(_));
        if step.kind == StepKind::Milestone && is_done && step.after.iter().any(is_behind) {
            undone.insert(step.id.as_str());
        }
    }
    undone
}
