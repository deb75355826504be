//! A goal whose work is left to its parts, and asking for such parts.

use waypost_agent::AgentRole;
use waypost_git::{CommitId, TreeId};
use waypost_verify::Grade;
use waypost_verify::change::Rules;
use waypost_verify::check::{CheckJob, Origin};
use waypost_verify::earlier::EarlierLines;
use waypost_verify::verdict::{Probes, Verifier};

use super::authored::held_out;
use super::baseline;
use super::services::{OtherGoals, Services, StageInput, lost};
use super::start::Start;
use super::turn::{self, Request};
use crate::config::Goal;
use crate::error::{OrHalt, Result};
use crate::model::{Checkpoint, Evidence, Fault, Outcome, Record, Turns};
use crate::sink::ProgressSink;
use crate::workspace::Purpose;

/// Runs the goal's checks on `base`, where its parts have landed. It is done if they pass.
pub(super) fn judge_parts(
    input: StageInput<'_>,
    base: &CommitId,
    evidence: &mut Evidence,
) -> OrHalt<Outcome> {
    let (StageInput { services, goal, .. }, folder) = (input, input.evidence("after-parts"));
    let (workspace, has_held_out) = (&services.workspace, held_out::exist(input)?);
    if goal.verify.is_empty() && goal.deliverables.is_empty() && !has_held_out {
        return Ok(Outcome::DoneByParts);
    }
    // The project's lines have passed at the last merge, so only held-out tests need them again.
    let needless: &[_] = if has_held_out {
        &[]
    } else {
        &[Origin::Project]
    };
    let lines = services
        .settings()
        .lines_with(&goal.verify)
        .without(needless);
    let (tree, old) = (workspace.tree_of(base)?, baseline::of_project(input, base)?);
    let mut runner = workspace.runner(input.owner(), Purpose::Work, base)?;
    let results = CheckJob::new(&tree, &lines, &folder)
        .expecting(&goal.deliverables)
        .run_on(&mut input.excusing(&mut *runner, &old))?;
    drop(runner);
    let mut faults = Vec::from_iter(Fault::all(results.findings()));
    if faults.is_empty() {
        faults.extend(held_out::check(
            input,
            (base, &old),
            (&tree, &results),
            &folder,
            &mut evidence.held_out,
        )?);
    }
    if !faults.is_empty() {
        return Ok(Outcome::rejected(Checkpoint::Checks, &tree, faults));
    }
    evidence.note(results.runs(), &results.flaky);
    evidence.assessment.grade = grade(input, base, &tree)?;
    Ok(Outcome::DoneByParts)
}

/// What the goal's own lines show of all that was done since its parts began, up to `work` on `base`.
pub(super) fn grade(input: StageInput<'_>, base: &CommitId, work: &TreeId) -> Result<Grade> {
    let StageInput {
        services,
        goal,
        others,
        ..
    } = input;
    let before = input
        .tests
        .map(|it| &it.onto)
        .or(others.before_parts.as_ref());
    let Some(before) = before.filter(|_| !goal.verify.is_empty()) else {
        return Ok(Grade::Unchecked);
    };
    let (settings, workspace) = (services.settings(), &services.workspace);
    let verifier = Verifier {
        rules: &Rules {
            tests: settings.tests(),
            ..Rules::default()
        },
        lines: &settings.setup_lines().and(Origin::Change, &goal.verify),
        deliverables: &[],
        base: &baseline::of_goal(input, before)?,
        earlier: &EarlierLines::default(),
        by_products: &Default::default(),
        conflicted: &[],
        evidence: &input.evidence("since-parts"),
        probes: if settings.proof.probes {
            Probes::Questions
        } else {
            Probes::None
        },
        may_change_tests: true,
        may_defer_suite: false,
    };
    let start = Start::on(input, before)?.tree;
    let verdict = verifier.judge(
        workspace.trees(),
        &mut *workspace.runner(input.owner(), Purpose::Work, base)?,
        &start,
        work,
    )?;
    Ok(if verdict.findings.is_empty() {
        verdict.assessment.grade
    } else {
        Grade::Unchecked
    })
}

/// What the strongest agent says to `prompt`, as a drafter in the goal's working copy.
pub(crate) fn ask_drafter(
    services: &Services,
    goal: &Goal,
    record: &mut Record,
    (name, prompt): (&str, &str),
    sink: &ProgressSink<'_>,
) -> OrHalt<String> {
    super::with_input(
        services,
        goal,
        record,
        &OtherGoals::default(),
        sink,
        |input, details| {
            let branch = details
                .branch
                .as_mut()
                .ok_or_else(|| lost(super::NO_BRANCH))?;
            let mut copy = services.workspace.open(input.owner(), branch)?;
            let tree = copy.tree()?;
            copy.guard(&tree)?;
            let request = Request {
                agents: &services.team.implementers(true),
                role: AgentRole::Drafter,
                name,
                prompt,
                to_read: &[],
            };
            let reply = turn::take(
                input,
                request,
                &mut copy,
                &mut Turns::default(),
                &mut details.usage,
            );
            copy.discard(&tree, &format!("{name}-discarded"))?;
            Ok(reply?.0.said)
        },
    )?
}
