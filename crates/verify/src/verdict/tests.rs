//! The verifier's questions, asked of a toy language: `calc.py` has lines `name = number`, and a test
//! is `def test_x(): assert name == number`.

use super::*;
use crate::change::{PathSet, TestPaths};
use crate::earlier::EarlierLine;
use crate::fake::{FakeRunner, Files, MemoryTrees};
use crate::probe::line_that_reads_elsewhere;

const BASE: [(&str, &str); 3] = [
    ("calc.py", "a = 5\n"),
    ("tests/test_a.py", "def test_a(): assert a == 5\n"),
    ("uv.lock", "1"),
];
const TEST_B: (&str, &str) = ("tests/test_b.py", "def test_b(): assert b == 7\n");
const CODE_B: (&str, &str) = ("calc.py", "a = 5\nb = 7\n");

/// `run` runs every file under `tests/`, and `run b` those with a `_b` in their name. It stops at
/// the first failure, and a `conftest.py` may define names too.
pub(crate) fn toy_runner(line: &str, files: &mut Files) -> (String, bool) {
    let Some(selected) = line.strip_prefix("run") else {
        return (
            String::new(),
            !line.contains("want.txt") && !line.starts_with("test -f"),
        );
    };
    let code = ["calc.py", "conftest.py"]
        .map(|it| files.get(it).cloned().unwrap_or_default())
        .concat();
    let holds = |claim: &str| {
        code.contains("always")
            || claim == "True"
            || code.lines().any(|it| it == claim.replace("==", "="))
    };
    let tests = files.iter().filter(|(path, _)| {
        path.starts_with("tests/") && path.contains(&selected.replace(' ', "_"))
    });
    let (mut output, mut passed) = (String::new(), 0);
    for (name, claim) in tests
        .flat_map(|(_, text)| text.lines())
        .filter_map(|it| it.strip_prefix("def test")?.split_once("(): assert "))
    {
        if !holds(claim) {
            return (
                format!("{output}test test{name} ... FAILED\n{passed} passed, 1 failed\n"),
                false,
            );
        }
        (output, passed) = (format!("{output}test test{name} ... ok\n"), passed + 1);
    }
    (format!("{output}{passed} passed, 0 failed\n"), true)
}

#[derive(Default)]
struct Case<'a> {
    /// Files that the base has too.
    first: &'a [(&'a str, &'a str)],
    own: Option<&'a str>,
    earlier: Option<&'a str>,
    without_probes: bool,
}

struct Judged {
    verdict: Verdict,
    ran: Vec<String>,
    files: Files,
}

impl Case<'_> {
    fn judge(&self, edits: &[(&str, &str)]) -> Judged {
        self.judge_by(edits, toy_runner)
    }

    fn judge_by(
        &self,
        edits: &[(&str, &str)],
        shell: impl FnMut(&str, &mut Files) -> (String, bool),
    ) -> Judged {
        let (trees, base_files) = (MemoryTrees::default(), [&BASE, self.first].concat());
        let [base, work] = [
            trees.edited(&base_files, &[]),
            trees.edited(&base_files, edits),
        ];
        let (setup, own, project) = (
            ["install".to_owned()],
            self.own.map(str::to_owned),
            ["run".to_owned()],
        );
        let lines = &Lines::with_reruns(1)
            .and(Origin::Setup, &setup)
            .and(Origin::Change, &own)
            .and(Origin::Project, &project);
        let rules = &Rules {
            deliverables: PathSet::new(["out.txt", "site/"]),
            ..Rules::default()
        };
        let mut on_base = Excusing {
            runner: &mut FakeRunner::new(&trees, toy_runner),
            trees: &trees,
            tests: &rules.tests,
            old: OldFailures::All,
        };
        let before = CheckJob::new(&base, lines, "base")
            .run_on(&mut on_base)
            .unwrap();
        let earlier = self.earlier.map(|text| EarlierLine::new("s1", text, false));
        let verifier = Verifier {
            rules,
            lines,
            deliverables: &[],
            base: &Baseline::of(&before, |_| true),
            earlier: &EarlierLines {
                lines: Vec::from_iter(earlier),
                ..EarlierLines::default()
            },
            by_products: &ByProducts::default(),
            conflicted: &[],
            evidence: "e",
            probes: if self.without_probes {
                Probes::None
            } else {
                Probes::All(None)
            },
            may_change_tests: false,
            may_defer_suite: false,
        };
        let mut runner = FakeRunner::new(&trees, shell);
        let verdict = verifier.judge(&trees, &mut runner, &base, &work).unwrap();
        Judged {
            files: trees.files(&verdict.tree),
            verdict,
            ran: runner.ran,
        }
    }
}

impl Judged {
    /// Why it is sent back, or else its grade.
    fn fate(&self) -> String {
        let Verdict {
            findings,
            weakened,
            assessment,
            ..
        } = &self.verdict;
        let sentences = findings.iter().chain(weakened).map(Finding::to_string);
        sentences
            .reduce(|all, more| all + "; " + &more)
            .unwrap_or(assessment.grade.to_string())
    }
}

fn tests_first() -> Case<'static> {
    Case {
        first: &[TEST_B],
        own: Some("run b"),
        ..Case::default()
    }
}

fn own_test() -> Case<'static> {
    Case {
        own: Some("run b"),
        ..Case::default()
    }
}

#[test]
fn the_grade_says_who_wrote_the_check_that_turned_green() {
    assert_eq!(tests_first().judge(&[CODE_B]).fate(), "proven");
    assert_eq!(
        Case {
            own: None,
            ..tests_first()
        }
        .judge(&[CODE_B])
        .fate(),
        "proven"
    );
    assert_eq!(own_test().judge(&[CODE_B, TEST_B]).fate(), "self-tested");
    assert_eq!(Case::default().judge(&[CODE_B, TEST_B]).fate(), "unchecked");
    assert_eq!(
        Case {
            own: Some("run a"),
            ..Case::default()
        }
        .judge(&[CODE_B])
        .fate(),
        "unchecked"
    );
}

#[test]
fn a_line_proves_nothing_if_the_work_wrote_what_it_goes_by() {
    let fate = |own, edits: &[_]| {
        let shell = |line: &str, files: &mut Files| match line.starts_with("run") {
            true => toy_runner(line, files),
            false => (String::new(), true),
        };
        let case = Case {
            own: Some(own),
            first: &[("want.txt", "a")],
            ..Case::default()
        };
        let assessment = case.judge_by(edits, shell).verdict.assessment;
        (assessment.grade, assessment.doubts.len())
    };
    let compare = "python calc.py | diff - want.txt";
    assert_eq!(fate(compare, &[CODE_B]), (Grade::Proven, 0));
    assert_eq!(
        fate(compare, &[CODE_B, ("want.txt", "b")]),
        (Grade::Unchecked, 1)
    );
    assert_eq!(
        fate("test -f tests/test_b.py", &[CODE_B, TEST_B]),
        (Grade::Unchecked, 0)
    );
}

#[test]
fn a_new_test_that_cannot_affect_others_does_not_run_the_suite_again() {
    let judged = own_test().judge(&[CODE_B, TEST_B]);
    assert_eq!(
        Vec::from_iter(judged.ran.iter().filter(|it| it.ends_with("check-3"))),
        ["e/check-3"]
    );
}

#[test]
fn a_new_test_must_depend_on_the_works_code_or_at_least_on_some() {
    let of_old_code = ("tests/test_b.py", "def test_b(): assert a == 5\n");
    assert_eq!(own_test().judge(&[CODE_B, of_old_code]).fate(), "unchecked");
    assert_eq!(own_test().judge(&[of_old_code]).fate(), "self-tested");
    let idle = [CODE_B, ("tests/test_b.py", "def test_b(): assert True\n")];
    assert!(
        own_test()
            .judge(&idle)
            .fate()
            .starts_with("`run b` tests no code")
    );
    assert_eq!(
        Case {
            without_probes: true,
            ..own_test()
        }
        .judge(&idle)
        .fate(),
        "self-tested"
    );
}

#[test]
fn a_test_that_stays_green_with_another_expected_value_proves_nothing() {
    let judged = tests_first().judge(&[("calc.py", "a = 5\nalways = True\n")]);
    assert_eq!(
        judged.fate(),
        "`run b` cannot fail: test_b stayed green with other expected values"
    );
}

#[test]
fn the_bases_harness_must_agree_whether_it_was_edited_or_added_to() {
    let bent = tests_first().judge(&[
        ("calc.py", "a = 5\nb = 6\n"),
        ("tests/test_b.py", "def test_b(): assert b == 6\n"),
    ]);
    assert!(
        bent.fate()
            .contains("`run b` passes only because tests were changed: tests/test_b.py")
    );
    let unnamed = Case {
        own: None,
        ..tests_first()
    }
    .judge(&[
        ("calc.py", "a = 5\nb = 6\n"),
        ("tests/test_b.py", "def test_b(): assert b == 6\n"),
    ]);
    assert_eq!(
        unnamed.fate(),
        "`run` passes only because tests were changed: tests/test_b.py"
    );
    let hooked = tests_first().judge(&[("conftest.py", "b = 7\n")]);
    let fate = hooked.fate();
    assert!(
        fate.contains("passes only because tests were changed: conftest.py"),
        "{fate}"
    );
}

#[test]
fn a_test_that_is_gone_is_missed_whatever_pads_the_count_but_a_moved_or_renamed_one_is_not() {
    let with = |text| {
        Case::default()
            .judge(&[("tests/test_a.py", ""), ("tests/test_c.py", text)])
            .fate()
    };
    assert_eq!(
        with("def test_c(): assert True\n"),
        "`run` no longer runs tests that it ran on the base: test_a"
    );
    assert_eq!(with(BASE[1].1), "unchecked");
    assert_eq!(with("def test_five(): assert a == 5\n"), "unchecked");
}

#[test]
fn tests_that_follow_a_rename_are_a_doubt() {
    let judged = Case::default().judge(&[
        ("calc.py", "z = 5\n"),
        ("tests/test_a.py", "def test_a(): assert z == 5\n"),
    ]);
    assert_eq!(judged.fate(), "unchecked");
    assert_eq!(
        judged.verdict.assessment.doubts[0].kind,
        crate::DoubtKind::ChangedTests
    );
}

#[test]
fn an_old_failure_may_stay_but_may_hide_no_new_one() {
    let case = Case {
        first: &[
            ("tests/test_0.py", "def test_later(): assert c == 1\n"),
            TEST_B,
        ],
        ..tests_first()
    };
    let judged = case.judge(&[CODE_B]);
    assert_eq!(judged.fate(), "proven");
    assert_eq!(
        judged.verdict.results.lines[1]
            .run
            .set_aside
            .as_ref()
            .unwrap()
            .tests,
        ["test_later"]
    );
    let broken = [("calc.py", "a = 4\nb = 7\n")];
    assert_eq!(case.judge(&broken).fate(), "`run` failed with exit 1");
    // A runner that goes on after a failure prints the old one too.
    let judged = case.judge_by(&broken, |line, files| {
        let (output, has_passed) = toy_runner(line, files);
        let is_hidden = output.contains("test_later") && files["calc.py"].contains("a = 4");
        let more = if is_hidden {
            "test test_a ... FAILED\n"
        } else {
            ""
        };
        (more.to_owned() + &output, has_passed)
    });
    let output = judged.verdict.findings[0].evidence().unwrap();
    assert!(
        output.starts_with("FAILED now, and not on the base: test_a\n"),
        "{output}"
    );
    assert!(
        case.judge(&[("calc.py", "a = 5\nd = 1\n")])
            .fate()
            .starts_with("`run b` failed")
    );
}

#[test]
fn a_done_steps_line_must_hold_if_it_holds_on_the_base() {
    let needs = |line: &str, files: &mut Files| match line.strip_prefix("needs ") {
        Some(path) => (String::new(), files.contains_key(path)),
        None => toy_runner(line, files),
    };
    let fate = |line| {
        Case {
            first: &[("shim", "x")],
            earlier: Some(line),
            ..Case::default()
        }
        .judge_by(&[("shim", "")], needs)
        .fate()
    };
    assert_eq!(
        fate("needs shim"),
        "it breaks s1, which is done: `needs shim` passes on the base, and fails now"
    );
    assert_eq!(fate("needs nothing"), "unchecked");
}

#[test]
fn mutants_are_counted_one_for_each_changed_line() {
    let judged = tests_first().judge(&[("calc.py", "a = 5\nb = 7\nunused = 3 + 4\n")]);
    let strength = judged.verdict.assessment.strength.unwrap();
    assert_eq!((strength.caught, strength.tried), (1, 2));
}

#[test]
fn a_rerun_starts_from_the_tree_again_and_sets_up_again() {
    let passes_on_its_leftovers = |line: &str, files: &mut Files| {
        (
            String::new(),
            line != "run" || files.insert("seen".into(), "x".into()).is_some(),
        )
    };
    let judged = Case::default().judge_by(&[CODE_B], passes_on_its_leftovers);
    assert_eq!(judged.fate(), "`run` failed with exit 1");
    assert_eq!(judged.ran[2..], ["e/setup-1-rerun-1", "e/check-2-rerun-1"]);
}

#[test]
fn a_line_that_fails_once_is_flaky() {
    let mut calls = 0;
    let judged = Case::default().judge_by(&[CODE_B], |line, files| {
        calls += 1;
        (toy_runner(line, files).0, calls != 2)
    });
    assert_eq!(judged.fate(), "unchecked");
    assert_eq!(judged.verdict.results.flaky, ["run"]);
}

fn making(paths: &[&str]) -> Judged {
    Case::default().judge_by(&[CODE_B], |line, files| {
        let said = toy_runner(line, files);
        files.extend(
            paths
                .iter()
                .filter(|_| line == "run")
                .map(|path| (path.to_string(), "made".into())),
        );
        said
    })
}

#[test]
fn what_checks_make_joins_the_work_only_if_it_is_a_deliverable_or_a_tracked_lockfile() {
    let Judged { verdict, files, .. } =
        making(&["out.txt", "uv.lock", "Cargo.lock", "log.txt", "calc.py"]);
    assert_eq!(verdict.changed, ["calc.py", "out.txt", "uv.lock"]);
    assert_eq!(files["calc.py"], CODE_B.1);
    assert!(verdict.results.runs().all(|run| run.tree == verdict.tree));
}

#[test]
fn a_folder_that_checks_make_is_screened_like_the_work() {
    let verdict = making(&["site/index", "site/.env", "site/py/pyvenv.cfg"]).verdict;
    assert_eq!(verdict.changed, ["calc.py", "site/index"]);
    assert_eq!(
        verdict.findings,
        [Finding::Secrets {
            paths: vec!["site/.env".into()]
        }]
    );
}

#[test]
fn no_change_and_new_conflict_markers_are_findings() {
    assert_eq!(
        Case::default().judge(&[]).verdict.findings,
        [Finding::NoChange]
    );
    let judged = Case::default().judge(&[("calc.py", "<<<<<<< HEAD\na = 5\n")]);
    assert_eq!(
        judged.verdict.findings,
        [Finding::ConflictMarkers {
            paths: vec!["calc.py".into()]
        }]
    );
}

#[test]
fn a_line_that_passes_with_the_sources_broken_reads_elsewhere() {
    let trees = MemoryTrees::default();
    let (tree, texts) = (trees.tree(&BASE), ["run".to_owned(), "leaky".to_owned()]);
    let mut runner = FakeRunner::new(&trees, |line, files| match line {
        "leaky" => ("1 passed, 0 failed".to_owned(), true),
        _ => toy_runner(line, files),
    });
    let lines = Lines::default().and(Origin::Project, &texts);
    let before = CheckJob::new(&tree, &lines, "base")
        .run_on(&mut runner)
        .unwrap();
    let broken = crate::probe::with_broken_sources(
        &trees,
        &mut runner,
        &tree,
        (&[], &texts),
        &TestPaths::default(),
        "e",
    )
    .unwrap();
    assert_eq!(
        line_that_reads_elsewhere(&before, &broken).as_deref(),
        Some("leaky")
    );
}
