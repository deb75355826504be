//! Putting a turn's work before the verifier.

use waypost_git::{CommitId, Difference};
use waypost_verify::baseline::Baseline;
use waypost_verify::earlier::lines_in_suite;
use waypost_verify::finding::Finding;
use waypost_verify::verdict::{Assessment, Probes, Verdict, Verifier};
use waypost_verify::{Doubt, DoubtKind, Grade};

use super::authored::{self, held_out};
use super::baseline::MeasuredBase;
use super::parent;
use super::services::StageInput;
use super::start::Start;
use crate::config::Permissions;
use crate::error::OrHalt;
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, Progress, Testing, Turns};
use crate::store::baselines::BaselineFile;
use crate::store::files;
use crate::view::markdown::cut;
use crate::workspace::{Purpose, Work, WorkingCopy};

/// How many by-products the state lists.
const BY_PRODUCTS: usize = 200;
/// How much of the diff the report shows.
const DIFF_CHARS: usize = 20_000;

pub(super) fn verify(
    input: StageInput<'_>,
    turns: &Turns,
    branch: &mut Branch,
    testing: &mut Testing,
    evidence: &mut Evidence,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let (services, goal) = (input.services, input.goal);
    let (workspace, folder) = (
        &services.workspace,
        input.evidence(format_args!("attempt-{}", turns.count)),
    );
    let mut copy = workspace.open(input.owner(), branch)?;
    if turns.history.last().is_some_and(|it| it.without_turn) {
        authored::follow_persons_edits(input, &mut copy, &mut testing.tests)?;
    }
    let tests = input.tests.and(testing.tests.clone());
    let input = StageInput {
        tests: tests.as_ref(),
        ..input
    };
    // The agent may have started before it was known what the checks leave behind.
    let measured = services
        .git
        .as_ref()
        .map(|_| MeasuredBase::of(input, &branch.fork));
    let measured = measured.transpose()?;
    if let Some(MeasuredBase { baseline, .. }) = &measured {
        copy.notes.by_products.add(&baseline.by_products);
    }
    let work = workspace.collect(
        &mut copy,
        branch,
        unapproved,
        &services.layout().evidence(&folder),
    )?;

    if let Some(outcome) = authored::need_for_tester(input, testing, branch)? {
        return Ok(outcome);
    }
    let start = Start::on(input, &branch.fork)?;
    let (tree, mut faults) = authored::restore(input, &mut copy, &start, work.tree)?;
    let work = Work { tree, ..work };
    // So that no commit has the tests without what makes them pass.
    branch.must_squash |= tests.is_some();

    let measured = measured.filter(|it| it.base == branch.fork);
    let MeasuredBase {
        baseline: base,
        worker,
        ..
    } = measured.map_or_else(|| MeasuredBase::of(input, &branch.fork), Ok)?;
    copy.notes.by_products.add(&base.by_products);
    copy.save_notes()?;
    let verifier = Verifier {
        rules: input.rules,
        lines: &services.settings().lines_with(&goal.verify),
        deliverables: &goal.deliverables,
        base: &base,
        earlier: &input.others.earlier,
        by_products: &copy.notes.by_products,
        conflicted: copy.notes.conflicted(),
        evidence: &folder,
        probes: match work.findings.is_empty() {
            true => services
                .settings()
                .proof
                .probes_where(services.git.is_some()),
            false => Probes::None,
        },
        may_change_tests: goal.may_change_tests
            || services.team.reviewer.is_some()
            || input.progress.asks_about_tests(),
        may_defer_suite: may_defer_suite(input, turns) && !held_out::exist(input)?,
    };
    let may_change_tests = verifier.may_change_tests;
    let here = || workspace.runner(input.owner(), Purpose::Work, &branch.fork);
    let mut runner = worker.map_or_else(here, Ok)?;
    let mut verdict = verifier.judge(workspace.trees(), &mut *runner, &start.tree, &work.tree)?;
    let is_for_a_person = |verdict: &Verdict| {
        !verdict.weakened.is_empty()
            || services
                .settings()
                .proof
                .objection(&verdict.assessment)
                .is_some()
    };
    if verdict.is_suite_deferred && verdict.findings.is_empty() && is_for_a_person(&verdict) {
        verdict = Verifier {
            may_defer_suite: false,
            ..verifier
        }
        .judge(workspace.trees(), &mut *runner, &start.tree, &work.tree)?;
    }
    drop(runner);

    let mut findings = work.findings;
    findings.retain(|finding| !verdict.findings.contains(finding));
    findings.append(&mut verdict.findings);
    if !may_change_tests {
        findings.append(&mut verdict.weakened);
    }
    findings.retain(|it| !(*it == Finding::NoChange && goal.is_parent() && work.tree != copy.fork));
    // Work that passes the tests as they were written has lost nothing by that.
    faults.retain(|it| !(findings.is_empty() && matches!(it, Fault::TestsRestored { .. })));
    if findings.is_empty() && faults.is_empty() {
        faults.extend(held_out::check(
            input,
            (&branch.fork, &base),
            (&verdict.tree, &verdict.results),
            &folder,
            &mut evidence.held_out,
        )?);
    }
    let is_sound = findings.is_empty() && faults.is_empty();
    tell_of_edits(
        input,
        verdict
            .results
            .made
            .iter()
            .filter(|it| !copy.notes.by_products.covers(&it.path)),
    );
    copy.notes.by_products.add(&verdict.results.by_products);
    copy.notes.left = (!is_sound).then(|| verdict.tree.clone());
    if !is_sound {
        workspace.expect_turn(&mut copy, &verdict.tree);
    }
    copy.save_notes()?;
    let was_edited = verdict.tree != work.tree && !copy.adopt(&work.tree, &verdict.tree)?;
    if was_edited || is_sound && join_held_out(input, &mut copy, branch, testing)? {
        return Ok(Outcome::Changed);
    }
    if let Some(tests) = &tests {
        verdict.changed = Vec::from_iter(
            workspace
                .trees()
                .changes(&copy.fork, &verdict.tree)?
                .into_iter()
                .map(|it| it.path),
        );
        verdict.changed_tests.retain(|it| !tests.added.contains(it));
        verdict.assessment.doubts.splice(..0, tests.doubts.clone());
        // It was proven before the base got in the way, and still passes the same tests.
        if !start.conflicted.is_empty() && verdict.assessment.grade > Grade::Unchecked {
            verdict.assessment.grade = verdict.assessment.grade.max(evidence.assessment.grade);
        }
    }
    if is_sound && goal.is_parent() {
        verdict.assessment.grade =
            verdict
                .assessment
                .grade
                .max(parent::grade(input, &branch.fork, &verdict.tree)?);
    }

    if let Some(git) = &services.git {
        let diff = git
            .workspace
            .repository
            .store()
            .diff(copy.fork.oid(), verdict.tree.oid())?;
        files::put(&services.layout().diff(&goal.id), cut(&diff, DIFF_CHARS))?;
    }
    evidence.checks.clear();
    evidence.is_suite_deferred = verdict.is_suite_deferred;
    evidence.note(verdict.results.runs(), &verdict.results.flaky);
    let left = copy
        .notes
        .by_products
        .iter()
        .filter(|path| !verdict.changed.contains(path));
    evidence.by_products = left.take(BY_PRODUCTS).cloned().collect();
    (evidence.files_changed, evidence.changed_tests) = (verdict.changed, verdict.changed_tests);
    if is_sound {
        let left_to_reviewer = verdict.weakened.iter().filter(|_| !goal.may_change_tests);
        verdict.assessment.doubts.splice(
            ..0,
            left_to_reviewer.map(|it| Doubt::new(DoubtKind::ChangedTests, None, it)),
        );
        let partial = turns.partial().map(|missing| {
            Doubt::new(
                DoubtKind::Partial,
                None,
                format_args!("the agent says that this is missing: {missing}"),
            )
        });
        verdict.assessment.doubts.splice(..0, partial);
        note_assessment(input, evidence, verdict.assessment, &base);
        if !verdict.is_suite_deferred && services.git.is_some() {
            // By this the merge tells the tests that went missing here from those that it loses.
            BaselineFile::of_project(services.layout(), services.settings(), verdict.tree.oid())
                .keep(&verdict.results)?;
        }
        evidence.lines_in_suite = lines_in_suite(&verdict.results);
        evidence.added_tests = verdict.added_tests;
    }
    evidence.weakened = verdict.weakened;
    Ok(match needs_no_repair(input.progress, &findings, evidence) {
        Some(landed) => Outcome::FoundOnBase(landed),
        None if is_sound => Outcome::Verified(verdict.tree),
        None => {
            let last = turns.history.last();
            let missing = last.and_then(|it| it.partial.clone());
            let ending = last.and_then(|it| it.ending.clone());
            let cut_short = ending.filter(|_| findings.contains(&Finding::NoChange));
            let too_big =
                missing.filter(|_| goal.may_be_split && input.progress.has_landed_nothing());
            let first = too_big
                .map(|missing| Fault::Partial { missing })
                .into_iter()
                .chain(contradiction(input, &findings))
                .chain(cut_short.map(|ending| Fault::TurnEnded { ending }));
            Outcome::rejected(
                Checkpoint::Checks,
                &verdict.tree,
                first.chain(faults).chain(Fault::all(findings)).collect(),
            )
        }
    })
}

/// A forge merges only what the pull request holds, so there the tester's held-out files join the work
/// once it has passed them. Says whether they just did.
fn join_held_out(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    branch: &Branch,
    testing: &mut Testing,
) -> OrHalt<bool> {
    let remote = input
        .services
        .git
        .as_ref()
        .and_then(|it| it.workspace.repository.base.remote.as_ref());
    let is_due = remote.is_some_and(|it| it.is_hosted)
        && input.tests.is_some_and(|it| !it.held_out.is_empty());
    let Some(tests) = testing.tests.as_mut().filter(|_| is_due) else {
        return Ok(false);
    };
    held_out::reveal(input, tests)?;
    authored::lay(
        StageInput {
            tests: Some(tests),
            ..input
        },
        copy,
        branch,
    )?;
    copy.notes.left = None;
    Ok(copy.save_notes().map(|()| true)?)
}

/// Whether nobody needs the result of the project's lines before the merge.
fn may_defer_suite(
    StageInput {
        services,
        progress,
        others,
        ..
    }: StageInput<'_>,
    turns: &Turns,
) -> bool {
    let is_reviewed = services.team.reviewer.is_some()
        || services.settings().permissions == Permissions::Ask
        || turns.partial().is_some();
    let is_repair = progress.needs_suite || progress.is_repairing_base();
    services.git.is_some() && !(is_reviewed || is_repair || others.is_by_hand)
}

pub(super) fn tell_of_edits<'d>(input: StageInput<'_>, made: impl Iterator<Item = &'d Difference>) {
    for Difference { path, .. } in made.filter(|it| !it.is_addition()) {
        input.sink.notice(format!(
            "A check changes `{path}` while it runs, and that change is not committed. A tool that \
             mends files belongs in a commit hook; in `verify`, have it only check them."
        ));
    }
}

/// To a repair, the goal's own first tests look like a person's. So its grade stays.
fn note_assessment(
    input: StageInput<'_>,
    evidence: &mut Evidence,
    mut new: Assessment,
    base: &Baseline,
) {
    if input.progress.is_repairing_base() {
        let doubts = &mut evidence.assessment.doubts;
        new.doubts.retain(|doubt| !doubts.contains(doubt));
        return doubts.append(&mut new.doubts);
    }
    evidence.assessment = new;
    evidence.passed_before = input
        .goal
        .verify
        .iter()
        .filter(|line| !base.was_red(line))
        .cloned()
        .collect();
}

/// A repair that can meet its own line only by breaking another goal's.
fn contradiction(input: StageInput<'_>, findings: &[Finding]) -> Option<Fault> {
    let (own, _) = input
        .goal
        .verify
        .first()
        .zip(input.progress.mending.as_ref())?;
    let [Finding::BrokeEarlier { step, command, .. }, ..] = findings else {
        return None;
    };
    Some(Fault::Contradiction {
        between: [
            (input.goal.id.to_string(), own.clone()),
            (step.clone(), command.clone()),
        ],
    })
}

/// The commit of a reopened goal whose checks are green again with no change: they were flaky,
/// or someone has fixed the base. The post-merge check still decides.
fn needs_no_repair(
    progress: &Progress,
    findings: &[Finding],
    evidence: &mut Evidence,
) -> Option<CommitId> {
    let (landed, repair) = (progress.mending.as_ref()?, progress.repair.as_ref()?);
    if findings != [Finding::NoChange] || repair.faults.contains(&Fault::NotOnBase) {
        return None;
    }
    evidence
        .flaky
        .extend(repair.faults.iter().filter_map(|fault| match fault {
            Fault::Found(Finding::Check { command, .. }) => Some(command.clone()),
            _ => None,
        }));
    Some(landed.clone())
}
