//! In the verifier's toy language: `calc.py` has lines `name = number`, and tests assert such lines.

use super::signatures::only_gains_signatures;
use super::*;
use crate::baseline::Baseline;
use crate::change::Rules;
use crate::check::{CheckJob, Lines, Origin};
use crate::fake::{FakeRunner, MemoryTrees};
use crate::harness::Surroundings;
use crate::syntax::Source;
use crate::trees::Trees;
use crate::verdict::tests::toy_runner;

type Files<'a> = &'a [(&'a str, &'a str)];

const BASE: Files<'_> = &[
    ("calc.py", "a = 5\n"),
    ("tests/test_a.py", "def test_a(): assert a == 5\n"),
];
const TEST_B: (&str, &str) = ("tests/test_b.py", "def test_b(): assert b == 7\n");
const MORE_B: (&str, &str) = ("tests/test_b2.py", "def test_more(): assert c == 9\n");

fn examine(own: &str, edits: Files<'_>, held_out: &[&str]) -> Result<Fit, String> {
    let (trees, rules) = (MemoryTrees::default(), Rules::default());
    let (mut runner, base) = (FakeRunner::new(&trees, toy_runner), trees.tree(BASE));
    let (own, project) = ([own.to_owned()], ["run".to_owned()]);
    let suite = Lines::default().and(Origin::Project, &project);
    let before = Baseline::of(
        &CheckJob::new(&base, &suite, "")
            .run_on(&mut runner)
            .unwrap(),
        |_| true,
    );
    let examiner = Examiner {
        rules: &rules,
        lines: &Lines::default()
            .and(Origin::Change, &own)
            .and(Origin::Project, &project),
        held_out: &Vec::from_iter(held_out.iter().map(|it| it.to_string())),
        base: &before,
        evidence: "",
    };
    let examined = examiner
        .examine(&trees, &mut runner, [&base, &trees.edited(BASE, edits)])
        .unwrap();
    examined.map_err(|objections| objections[0].why.clone())
}

#[test]
fn new_red_tests_are_fit_and_a_changed_old_one_is_a_doubt() {
    let fit = examine("run b", &[TEST_B], &[]).unwrap();
    assert_eq!(
        (fit.harness, fit.doubts),
        (vec![TEST_B.0.to_owned()], vec![])
    );

    let fit = examine(
        "run a",
        &[("tests/test_a.py", "def test_six(): assert a == 6\n")],
        &[],
    )
    .unwrap();
    assert_eq!(
        (fit.doubts[0].kind, fit.gone),
        (crate::DoubtKind::ChangedTests, vec!["test_a".to_owned()])
    );
}

#[test]
fn what_would_prove_nothing_or_does_the_work_is_refused() {
    for (own, edits, held_out, cause) in [
        ("run a", &[TEST_B][..], &[][..], "passes before the work"),
        ("test -f want.txt", &[TEST_B], &[], "runs no test"),
        ("run z", &[TEST_B], &[], "runs no test"),
        (
            "run b",
            &[TEST_B, ("calc.py", "a = 6\n")],
            &[],
            "neither harness nor",
        ),
        (
            "run b",
            &[TEST_B, ("README.md", "Done")],
            &[],
            "neither harness nor",
        ),
        ("run b", &[TEST_B], &["tests/none.py"], "only new files"),
        (
            "run b",
            &[TEST_B, ("tests/test_a.py", "")],
            &["tests/test_a.py"],
            "only new files",
        ),
        (
            "run b",
            &[TEST_B, ("spec/other.test.py", MORE_B.1)],
            &["spec/other.test.py"],
            "no line runs",
        ),
    ] {
        let why = examine(own, edits, held_out).unwrap_err();
        assert!(why.contains(cause), "{own} {edits:?}: {why}");
    }
}

#[test]
fn held_out_tests_must_run_and_pass() {
    let (trees, own) = (MemoryTrees::default(), ["run b".to_owned()]);
    let lines = Lines::default().and(Origin::Change, &own);
    let try_after = |ran_before, code: &str, hidden| {
        let (mut runner, work) = (
            FakeRunner::new(&trees, toy_runner),
            trees.tree(&[("calc.py", code), TEST_B]),
        );
        let (job, files) = (
            CheckJob::new(&work, &lines, ""),
            trees.listing(&trees.tree(&[hidden])).unwrap(),
        );
        let without = job.run_on(&mut runner).unwrap();
        try_held_out(
            &trees,
            &mut runner,
            job,
            &files,
            (&Baseline::default(), &without),
            ran_before,
        )
        .unwrap()
    };
    let try_with = |code, hidden| try_after(0, code, hidden);
    assert_eq!(try_after(2, "b = 7\nc = 9\n", MORE_B), HeldOut::Dodged);
    assert_eq!(try_with("b = 7\nc = 9\n", MORE_B), HeldOut::Passed(Some(1)));
    assert!(
        matches!(try_with("b = 7\n", MORE_B), HeldOut::Failed { count: 1, names, .. } if names == ["test_more"])
    );
    assert_eq!(
        try_with("b = 7\n", ("tests/test_c.py", MORE_B.1)),
        HeldOut::NotRun(vec!["tests/test_c.py".into()])
    );
}

#[test]
fn bent_tests_are_put_back_and_the_code_beside_them_stays() {
    let file = |body: &str, wanted: u8| {
        format!(
            "fn f() -> u8 {{ {body} }}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ assert_eq!(super::f(), {wanted}); }}\n}}\n"
        )
    };
    let grown = format!("{}def test_mine(): assert d == 1\n", MORE_B.1);
    let trees = MemoryTrees::default();
    let start = trees.tree(&[("src/lib.rs", &file("todo!()", 7)), TEST_B, MORE_B]);
    let work = trees.tree(&[("src/lib.rs", &file("6", 6)), (MORE_B.0, &grown)]);
    let guarded = ["src/lib.rs", TEST_B.0, MORE_B.0].map(str::to_owned);
    let (rules, lines, base) = Default::default();
    let around = Surroundings::of(&rules, &lines, &base);

    let restored = restore(&trees, [&start, &work], &guarded, &around).unwrap();
    assert_eq!(
        trees.files(&restored),
        trees.files(&trees.tree(&[("src/lib.rs", &file("6", 7)), TEST_B, (MORE_B.0, &grown)]))
    );
    let lacking =
        |work| lacking_tests(&trees, [&trees.tree(&[]), &start, work], &guarded, &around).unwrap();
    assert_eq!(
        (lacking(&work), lacking(&restored)),
        (guarded[..2].to_vec(), vec![])
    );
}

#[test]
fn a_signature_does_nothing_with_what_it_is_given() {
    const PYTHON: &str = "import os\ndef add(a, b):\n    return a + b\n";
    const NODE: &str = "function add(a, b) { return a + b; }\nmodule.exports = { add };\n";
    const RUST: &str = "pub fn one() -> u8 { 1 }\n";
    const GO: &str = "package calc\n";
    for (path, before, after, is_fit) in [
        (
            "a.py",
            PYTHON,
            format!(
                "{PYTHON}def sub(a, b):\n    \"\"\"Less.\"\"\"\n    raise NotImplementedError(a)\n"
            ),
            true,
        ),
        (
            "a.py",
            PYTHON,
            format!(
                "import re\n{PYTHON}@dataclass(frozen=True)\nclass Cart:\n    n: int = 0\n    def total(self): ...\n"
            ),
            true,
        ),
        (
            "a.py",
            PYTHON,
            PYTHON.replace("(a, b)", "(a, b, exact=False)"),
            true,
        ),
        (
            "a.py",
            PYTHON,
            format!("{PYTHON}def sub(a, b):\n    return a - b\n"),
            false,
        ),
        ("a.py", PYTHON, format!("{PYTHON}os.remove('x')\n"), false),
        ("a.py", PYTHON, PYTHON.replace("a + b", "0"), false),
        ("a.py", PYTHON, PYTHON.replace("add", "plus"), false),
        (
            "a.js",
            NODE,
            NODE.replace(
                "{ add };",
                "{ add, sub };\nfunction sub(a, b) { throw new Error('todo'); }",
            ),
            true,
        ),
        (
            "a.js",
            NODE,
            format!("{NODE}module.exports.half = (a) => undefined;\n"),
            true,
        ),
        (
            "a.js",
            NODE,
            format!("{NODE}module.exports.half = a => a / 2;\n"),
            false,
        ),
        (
            "a.rs",
            RUST,
            format!(
                "{RUST}pub mod more;\npub struct S;\nimpl S {{ pub fn new(s: S) -> S {{ let _ = s; todo!() }} }}\n#[test]\nfn t() {{ let a = one(); assert_eq!(a, 2); }}\n"
            ),
            true,
        ),
        ("a.rs", RUST, RUST.replace('1', "2"), false),
        (
            "a.go",
            GO,
            format!(
                "{GO}import \"errors\"\nfunc Sub(a int) (int, error) {{ return 0, errors.New(\"todo\") }}\n"
            ),
            true,
        ),
        (
            "a.go",
            GO,
            format!("{GO}func (c Cart) Total() int {{ return c.n }}\n"),
            false,
        ),
    ] {
        let [old, new] = [before, &after].map(|text| Source::parse(path, text).unwrap());
        assert_eq!(only_gains_signatures(Some(&old), &new), is_fit, "{after}");
    }
}
