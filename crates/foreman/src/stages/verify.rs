//! Putting a turn's work before the verifier.

use waypost_git::CommitId;
use waypost_verify::finding::Finding;
use waypost_verify::verdict::Verifier;

use super::baseline;
use super::services::StageInput;
use crate::error::OrHalt;
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, Progress};
use crate::workspace::Purpose;

/// How many by-products the state lists.
const BY_PRODUCTS: usize = 200;

pub(super) fn verify(
    input: StageInput<'_>,
    turn: u32,
    branch: &mut Branch,
    evidence: &mut Evidence,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let (services, goal) = (input.services, input.goal);
    let (workspace, folder) = (
        &services.workspace,
        input.evidence(format_args!("attempt-{turn}")),
    );
    let (fork, mut copy) = (branch.fork.clone(), workspace.open(input.owner(), branch)?);
    let work = workspace.collect(
        &mut copy,
        branch,
        unapproved,
        &services.layout().evidence(&folder),
    );
    evidence.forget_counts_if(branch.fork != fork);
    let work = work?;

    let mut base = baseline::of(input, &branch.fork)?;
    base.tests.extend(evidence.tests_before.clone());
    copy.notes.by_products.add(base.by_products);
    copy.save_notes()?;
    let verifier = Verifier {
        rules: input.rules,
        lines: &services.settings().lines_with(&goal.verify),
        deliverables: &goal.deliverables,
        tests_before: &base.tests,
        by_products: &copy.notes.by_products,
        conflicted: copy.notes.conflicted(),
        evidence: &folder,
    };
    let mut runner = workspace.runner(input.owner(), Purpose::Work, &branch.fork)?;
    let mut verdict = verifier.judge(workspace.trees(), &mut *runner, &copy.fork, &work.tree)?;
    drop(runner);

    let mut findings = work.findings;
    findings.retain(|finding| !verdict.findings.contains(finding));
    findings.append(&mut verdict.findings);
    if !goal.may_change_tests && services.reviewer.is_none() {
        findings.append(&mut verdict.doubts);
    }
    let edited = verdict.results.made.iter().filter(|it| !it.is_addition());
    for path in edited
        .map(|it| &it.path)
        .filter(|path| !copy.notes.by_products.covers(path))
    {
        input.sink.notice(format!(
            "A check changes `{path}` while it runs, and that change is not committed. A tool that \
             mends files belongs in a commit hook; in `verify`, have it only check them."
        ));
    }
    copy.notes.by_products.add(&verdict.results.by_products);
    if !findings.is_empty() {
        workspace.expect_turn(&mut copy, &verdict.tree);
    }
    copy.save_notes()?;
    if verdict.tree != work.tree && !copy.adopt(&work.tree, &verdict.tree)? {
        return Ok(Outcome::Changed);
    }

    evidence.checks.clear();
    evidence.note(verdict.results.runs(), &verdict.results.flaky);
    let left = copy
        .notes
        .by_products
        .iter()
        .filter(|path| !verdict.changed.contains(path));
    evidence.by_products = left.take(BY_PRODUCTS).cloned().collect();
    (evidence.files_changed, evidence.changed_tests) = (verdict.changed, verdict.changed_tests);
    evidence.doubts = verdict.doubts;
    Ok(match needs_no_repair(input.progress, &findings, evidence) {
        Some(landed) => Outcome::FoundOnBase(landed),
        None if findings.is_empty() => Outcome::Verified(verdict.tree),
        None => Outcome::rejected(Checkpoint::Checks, &verdict.tree, Fault::all(findings)),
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
