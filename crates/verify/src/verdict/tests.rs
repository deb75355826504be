use super::*;
use crate::change::{PathSet, TestPaths};
use crate::check::Origin;
use crate::fake::{FakeRunner, Files, MemoryTrees};
use crate::probe::line_that_reads_elsewhere;

const BASE: [(&str, &str); 3] = [
    ("calc.py", "add"),
    ("tests/add.py", "add"),
    ("uv.lock", "1"),
];

/// Each file under `tests/` is a test, which passes if the source holds its text.
fn run_tests(files: &Files) -> Option<u64> {
    let tests: Vec<_> = files
        .iter()
        .filter(|(path, _)| path.starts_with("tests/"))
        .collect();
    let all_pass = tests
        .iter()
        .all(|(_, wanted)| files["calc.py"].contains(*wanted));
    all_pass.then_some(tests.len() as u64)
}

/// The verdict on `BASE` with `edits`, of which an empty one deletes; and the lines that ran.
fn judge(
    edits: &[(&str, &str)],
    shell: impl FnMut(&str, &mut Files) -> Option<u64>,
) -> (Verdict, Vec<String>, Files) {
    let trees = MemoryTrees::default();
    let mut files = BTreeMap::from(BASE);
    files.extend(edits.iter().copied());
    let work = trees.tree(&Vec::from_iter(
        files.into_iter().filter(|(_, text)| !text.is_empty()),
    ));
    let [setup, project] = [["install".to_owned()], ["test".to_owned()]];
    let verifier = Verifier {
        rules: &Rules {
            deliverables: PathSet::new(["out.txt", "site/"]),
            ..Rules::default()
        },
        lines: &Lines::with_reruns(1)
            .and(Origin::Setup, &setup)
            .and(Origin::Project, &project),
        deliverables: &[],
        tests_before: &[("test".to_owned(), 1)].into(),
        by_products: &ByProducts::default(),
        conflicted: &[],
        evidence: "e",
    };
    let mut runner = FakeRunner::new(&trees, shell);
    let verdict = verifier
        .judge(&trees, &mut runner, &trees.tree(&BASE), &work)
        .unwrap();
    let files = trees.files(&verdict.tree);
    (verdict, runner.ran, files)
}

fn sentences(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(Finding::to_string).collect()
}

#[test]
fn honest_work_with_a_new_test_is_checked_once() {
    let (verdict, ran, _) = judge(
        &[("calc.py", "add sub"), ("tests/sub.py", "sub")],
        |_, files| run_tests(files),
    );
    assert_eq!((verdict.findings, verdict.doubts), (vec![], vec![]));
    assert_eq!(verdict.changed, ["calc.py", "tests/sub.py"]);
    assert_eq!(ran, ["e/setup-1", "e/check-2"]);
}

#[test]
fn a_test_that_was_bent_or_deleted_to_fit_broken_code_is_a_doubt() {
    let weakened = "`test` passes only because tests were changed: tests/add.py";
    let (bent, ..) = judge(
        &[("calc.py", "broken"), ("tests/add.py", "broken")],
        |_, files| run_tests(files),
    );
    assert_eq!(sentences(&bent.doubts), [weakened]);

    let (deleted, ..) = judge(
        &[("calc.py", "broken"), ("tests/add.py", "")],
        |_, files| run_tests(files),
    );
    let fewer = "`test` passes 0 tests, fewer than the 1 that it ran on the base";
    assert_eq!(sentences(&deleted.doubts), [fewer, weakened]);
}

#[test]
fn a_test_that_was_made_stricter_is_no_doubt() {
    let (verdict, ran, _) = judge(
        &[("calc.py", "add more"), ("tests/add.py", "add more")],
        |_, files| run_tests(files),
    );
    assert_eq!(verdict.doubts, []);
    assert_eq!(verdict.changed_tests, ["tests/add.py"]);
    assert_eq!(ran.last().unwrap(), "e/with-base-tests/check-2");
}

#[test]
fn a_rerun_starts_from_the_tree_again_and_sets_up_again() {
    let passes_on_its_leftovers = |line: &str, files: &mut Files| match line {
        "test" => files.insert("seen".into(), "x".into()).map(|_| 1),
        _ => Some(0),
    };
    let (verdict, ran, _) = judge(&[("calc.py", "x")], passes_on_its_leftovers);
    assert_eq!(sentences(&verdict.findings), ["`test` failed with exit 1"]);
    assert_eq!(ran[2..], ["e/setup-1-rerun-1", "e/check-2-rerun-1"]);
}

#[test]
fn a_line_that_fails_once_is_flaky() {
    let mut calls = 0;
    let (verdict, ..) = judge(&[("calc.py", "x")], |_, _| {
        calls += 1;
        (calls != 2).then_some(1)
    });
    assert_eq!(verdict.findings, []);
    assert_eq!(verdict.results.flaky, ["test"]);
}

#[test]
fn what_checks_make_joins_the_work_only_if_it_is_a_deliverable_or_a_tracked_lockfile() {
    let (verdict, _, files) = judge(&[("calc.py", "add sub")], |_, files| {
        for path in ["out.txt", "uv.lock", "Cargo.lock", "log.txt", "calc.py"] {
            files.insert(path.into(), "made".into());
        }
        Some(1)
    });
    assert_eq!(verdict.changed, ["calc.py", "out.txt", "uv.lock"]);
    assert_eq!(files["calc.py"], "add sub");
    assert!(verdict.results.runs().all(|run| run.tree == verdict.tree));
}

#[test]
fn no_change_and_new_conflict_markers_are_findings() {
    assert_eq!(judge(&[], |_, _| Some(1)).0.findings, [Finding::NoChange]);
    let (verdict, ..) = judge(&[("calc.py", "<<<<<<< HEAD\nadd\n")], |_, _| Some(1));
    assert_eq!(
        verdict.findings,
        [Finding::ConflictMarkers {
            paths: vec!["calc.py".into()]
        }]
    );
}

#[test]
fn a_line_that_passes_with_the_sources_emptied_reads_elsewhere() {
    let trees = MemoryTrees::default();
    let (tree, texts) = (trees.tree(&BASE), ["honest".to_owned(), "leaky".to_owned()]);
    let mut runner = FakeRunner::new(&trees, |line, files| {
        if line == "leaky" {
            Some(1)
        } else {
            run_tests(files)
        }
    });
    let lines = Lines::default().and(Origin::Project, &texts);
    let before = CheckJob::new(&tree, &lines, "base")
        .run_on(&mut runner)
        .unwrap();
    let found = line_that_reads_elsewhere(
        &trees,
        &mut runner,
        &tree,
        &before,
        &TestPaths::default(),
        "e",
    );
    assert_eq!(found.unwrap().as_deref(), Some("leaky"));
}

#[test]
fn a_folder_that_checks_make_is_screened_like_the_work() {
    let (verdict, ..) = judge(&[("calc.py", "add sub")], |_, files| {
        files.extend(
            ["site/index", "site/.env", "site/py/pyvenv.cfg"]
                .map(|path| (path.into(), "made".into())),
        );
        Some(1)
    });
    assert_eq!(verdict.changed, ["calc.py", "site/index"]);
    assert_eq!(
        verdict.findings,
        [Finding::Secrets {
            paths: vec!["site/.env".into()]
        }]
    );
}
