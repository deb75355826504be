//! Having a goal's tests written, by an agent that will not implement it.

use waypost_agent::{AgentRole, Reply};
use waypost_core::text::{one_line, sha256};
use waypost_git::{Difference, Entry, TreeId};
use waypost_verify::PathSet;
use waypost_verify::authored::{Examiner, Fit, Objection};
use waypost_verify::change::Rules;
use waypost_verify::check::CheckJob;
use waypost_verify::finding::some;

use super::held_out;
use crate::error::{OrHalt, Result};
use crate::model::{
    Attempt, Branch, Checkpoint, Fault, Outcome, Reason, Stage, Testing, Tests, Usage,
};
use crate::revision::prose_hash;
use crate::stages::briefing::briefing;
use crate::stages::services::{GitServices, StageInput, rules_for};
use crate::stages::start::Start;
use crate::stages::turn::{self, Request};
use crate::stages::{baseline, implement};
use crate::store::FOLDER;
use crate::workspace::{Owner, Purpose, WorkingCopy};

const LINES: usize = 10;
const LINE_CHARS: usize = 1000;

/// The outcome that sends the goal to its tester, if it must go there before any other agent.
pub(in crate::stages) fn need_for_tester(
    input: StageInput<'_>,
    testing: &mut Testing,
    branch: &Branch,
) -> OrHalt<Option<Outcome>> {
    let StageInput {
        services,
        goal,
        progress,
        ..
    } = input;
    let (workspace, is_open) = (
        &services.workspace,
        goal.is_for_tester() && !progress.is_repairing_base(),
    );
    let again = |why: String| {
        Some(Outcome::tests_rejected(
            &branch.fork,
            [Fault::UnfitTests(why.into())],
        ))
    };
    if let Some(tests) = input.tests {
        let is_lost = workspace
            .tree_of(&tests.onto)
            .ok()
            .is_none_or(|onto| workspace.trees().changes(&onto, &tests.tree).is_err());
        if is_lost && !services.is_cancelled() {
            testing.tests = None;
            let why = "its tests were lost with the folder of the working copies";
            return if is_open {
                Ok(again(why.to_owned()))
            } else {
                Err(Reason::Waiting.because(why).into())
            };
        }
        let taken = held_out::taken_paths(input, &workspace.tree_of(&branch.fork)?)?;
        if !taken.is_empty() {
            let why = format!(
                "the base now has other files in the place of these held-out tests: {}",
                some(&taken)
            );
            let advice = format_args!(
                "{why}; remove them from {}",
                services.layout().held_out(&goal.id)
            );
            return if is_open {
                Ok(again(why))
            } else {
                Err(Reason::Waiting.because(advice).into())
            };
        }
    }
    let is_due = match testing.prose_hash.is_empty() {
        // Tests that follow the work would not be its measure.
        true => {
            services.team.tester.is_some()
                && progress.attempts == 0
                && progress.repair.is_none()
                && progress.stage != Stage::Verifying
        }
        false => testing.prose_hash != prose_hash(goal),
    };
    Ok((is_open && (is_due || progress.tests.repair.is_some())).then_some(Outcome::NeedsTests))
}

/// One turn of the tester, and the verdict on it.
pub(in crate::stages) fn write_tests(
    input: StageInput<'_>,
    git: &GitServices,
    branch: &Branch,
    testing: &mut Testing,
    usage: &mut Usage,
) -> OrHalt<Outcome> {
    let (StageInput { services, goal, .. }, hidden) = (input, git.hidden()?);
    let (base, name) = (
        baseline::of_project(input, &branch.fork)?,
        format!("tests-{}", testing.turns.count + 1),
    );
    let protected = services
        .settings()
        .protected_paths
        .iter()
        .chain(&input.others.reserved);
    let rules = &Rules {
        allowed: None,
        protected: PathSet::new(protected.map(String::as_str).chain([FOLDER])),
        ..rules_for(services, goal, None, None, None)?
    };
    let replaces = Start::on(input, &branch.fork)?.tree;
    let start = held_out::with_testers_files(input, hidden.trees(), &replaces)?;
    let open = || {
        hidden.open(
            Owner {
                rules,
                ..input.owner()
            },
            &branch.fork,
            &start,
        )
    };

    let mut copy = open()?;
    copy.notes.by_products.add(&base.by_products);
    set_up(input, &mut copy, branch)?;
    let prompt = &briefing(input, copy.top())?.for_tester(&base, &input.others.reserved);
    let request = Request {
        agents: &services.team.testers(),
        role: AgentRole::Tester,
        name: &name,
        prompt,
        to_read: &[],
    };
    let (mut reply, _) = turn::take(input, request, &mut copy, &mut testing.turns, usage)?;
    // Its words may tell of held-out tests, so none are kept where the implementer could read them.
    testing.turns.add(Attempt::default());
    if let Some(question) = implement::question(reply.setback.take(), true) {
        return Ok(Outcome::Escalated(question));
    }
    if let Some(why) = reply
        .untestable
        .as_ref()
        .filter(|_| reply.verify.is_empty())
    {
        return give_up(input, git, why, testing);
    }

    let (mut copy, evidence) = (open()?, input.evidence(&name));
    let kept_in = copy.environment.layout.evidence(&evidence);
    let work = hidden.collect(&mut copy, &kept_in)?;
    let mut objections = Vec::from_iter(
        work.findings
            .iter()
            .map(|it| Objection::from(it.to_string())),
    );
    objections.extend(tidy(&mut reply));
    // What was held out stays so, though a repair's result forgets to say it.
    let written = hidden.trees().changes(&copy.fork, &work.tree)?;
    let forgotten = written.into_iter().map(|it| it.path).filter(|path| {
        !reply.held_out.contains(path) && input.tests.is_some_and(|it| it.held_out.contains(path))
    });
    let forgotten = Vec::from_iter(forgotten);
    reply.held_out.extend(forgotten);
    if objections.is_empty() {
        let examiner = Examiner {
            rules: &rules_for(services, goal, None, None, None)?,
            lines: &services.settings().lines_with(&reply.verify),
            held_out: &reply.held_out,
            base: &base,
            evidence: &evidence,
        };
        match held_out::out_of_sight(input, git, &branch.fork, |runner| {
            examiner.examine(hidden.trees(), runner, [&copy.fork, &work.tree])
        })? {
            Ok(fit) => {
                let tests = keep(
                    input,
                    git,
                    branch,
                    (fit, &work.tree),
                    reply.verify,
                    replaces,
                )?;
                input.sink.for_now(format!(
                    "{} has tests, and they fail for now: {}.",
                    goal.id,
                    tests.summary()
                ));
                let outcome = Outcome::TestsWritten(Some(tests.id.clone()));
                (testing.tests, testing.untestable, testing.prose_hash) =
                    (Some(tests), None, prose_hash(goal));
                return Ok(hidden.release(&goal.id).map(|()| outcome)?);
            }
            Err(found) => objections = found,
        }
    }
    if let Some(attempt) = testing.turns.history.last_mut() {
        (attempt.sent_back, attempt.caught) = (
            Some(Checkpoint::Tests),
            objections.iter().map(|it| it.why.clone()).collect(),
        );
    }
    Ok(Outcome::tests_rejected(
        &branch.fork,
        objections.into_iter().map(Fault::UnfitTests),
    ))
}

fn set_up(input: StageInput<'_>, copy: &mut WorkingCopy<'_>, branch: &Branch) -> Result<()> {
    let setup = input.services.settings().setup_lines();
    if setup.is_empty() || copy.is_set_up()? {
        return copy.save_notes();
    }
    let _runner = input
        .services
        .workspace
        .runner(input.owner(), Purpose::Setup, &branch.fork)?;
    let tree = copy.tree()?;
    copy.run_here(&CheckJob::new(
        &tree,
        &setup,
        &input.evidence("working-copy"),
    ))
    .map(drop)
}

/// A tester may not take its tests back, since that is just what an implementer would ask of it.
fn give_up(
    input: StageInput<'_>,
    git: &GitServices,
    why: &str,
    testing: &mut Testing,
) -> OrHalt<Outcome> {
    let why = one_line(why, 400);
    if input.tests.is_some() {
        let question = format_args!(
            "the tester now says that no machine can test it ({why}); tell it what to test, or give the step a `verify` line"
        );
        return Ok(Outcome::Escalated(Reason::Judgment.because(question)));
    }
    input.sink.notice(format!(
        "{} will be unchecked, because its tester says that no machine can test it: {why}",
        input.goal.id
    ));
    (testing.untestable, testing.prose_hash) = (Some(why), prose_hash(input.goal));
    git.hidden()?.release(&input.goal.id)?;
    Ok(Outcome::TestsWritten(None))
}

/// Makes the lines and paths of `reply` as a plan would give them back, or says why they are not.
fn tidy(reply: &mut Reply) -> Option<Objection> {
    reply
        .verify
        .iter_mut()
        .for_each(|line| *line = line.trim().to_owned());
    reply
        .held_out
        .iter_mut()
        .for_each(|path| *path = path.trim().trim_start_matches("./").to_owned());
    let is_plain = |line: &String| {
        !line.is_empty()
            && line.chars().count() <= LINE_CHARS
            && !line.starts_with('`')
            && waypost_core::text::printable(line) == *line
            && !line.contains(['\n', '\u{2028}', '\u{2029}'])
            && !line.contains("<!--")
    };
    let why = match reply.verify.len() {
        0 => r#"its result is no valid JSON, or has no `verify` line as in {"verify": ["..."]}"#
            .to_owned(),
        ..=LINES if reply.verify.iter().all(is_plain) => return None,
        _ => format!(
            "`verify` must be at most {LINES} plain shell lines, each on one line of at most {LINE_CHARS} characters"
        ),
    };
    Some(why.into())
}

/// Brings the visible files over to where the implementer works, and stores the others.
fn keep(
    input: StageInput<'_>,
    git: &GitServices,
    branch: &Branch,
    (fit, written): (Fit, &TreeId),
    verify: Vec<String>,
    replaces: TreeId,
) -> Result<Tests> {
    let (workspace, hidden) = (&input.services.workspace, git.hidden()?.trees());
    let files = fit
        .visible
        .iter()
        .filter_map(|it| it.after.as_ref())
        .filter(|it: &&Entry| !it.is_submodule());
    for content in hidden.look_at(files, held_out::whole)? {
        workspace.trees().write(&content?)?;
    }
    held_out::store(input, hidden, &fit.held_out)?;
    let base = workspace.tree_of(&branch.fork)?;
    let tree = workspace.trees().apply(&base, &fit.visible)?;
    workspace.write_diff(
        &base,
        &tree,
        &input.services.layout().tests_diff(&input.goal.id),
    )?;
    let paths = |is_wanted: &dyn Fn(&Difference) -> bool| {
        fit.visible
            .iter()
            .filter(|it| is_wanted(it))
            .map(|it| it.path.clone())
            .collect()
    };
    let held_out = Vec::from_iter(fit.held_out.iter().map(|it| it.path.clone()));
    Ok(Tests {
        id: sha256(format!("{written}{verify:?}{held_out:?}")).parse()?,
        onto: branch.fork.clone(),
        files: paths(&|_| true),
        added: paths(&|it| it.is_addition() && fit.harness.contains(&it.path)),
        signatures: paths(&|it| !fit.harness.contains(&it.path)),
        guarded: fit.harness,
        gone: fit.gone,
        doubts: fit.doubts,
        verify,
        tree,
        replaces,
        held_out,
    })
}
