use super::*;
use crate::fake::Change;

/// The file as `variant` has it, after the work has turned `before` into `after`.
fn version(variant: Variant, path: &str, before: &str, after: &str) -> String {
    let base = [(path, before), ("Makefile", "test:\n\tsh ci/all.sh\n")];
    let base = Vec::from_iter(base.into_iter().rev().filter(|(_, text)| !text.is_empty()));
    let Change { trees, split } = Change::of(&base, &[(path, after), ("src/new.c", "int a;")]);
    trees
        .files(&split.tree(&trees, variant).unwrap())
        .remove(path)
        .unwrap_or_default()
}

fn squeezed(text: &str) -> String {
    text.replace(char::is_whitespace, "")
}

#[test]
fn whole_files_of_harness_are_known_by_name_by_content_or_by_who_runs_them() {
    let case = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(f(1, 2, 3), 4)\n";
    for (path, before) in [
        ("pytest.ini", ""),
        ("pytest.py", ""),
        ("GNUmakefile", ""),
        (".cargo/config.toml", ""),
        ("check.sh", "x"),
        ("ci/all.sh", "x"),
        ("app/checks.py", case),
        ("src/more.rs", "#[test]\nfn a() {}\n"),
    ] {
        assert_eq!(
            version(Variant::BaseHarness, path, before, "changed"),
            before,
            "{path}"
        );
    }
    for path in [
        "app.py",
        "build.sh",
        "other.sh",
        "spec/openapi.yaml",
        "src/checker.py",
    ] {
        assert_eq!(
            version(Variant::BaseHarness, path, "x", "changed"),
            "changed",
            "{path}"
        );
    }
}

#[test]
fn a_module_that_only_judges_and_that_only_tests_use_is_harness() {
    let (asserts, computes) = (
        "def same(a, b):\n    assert a == b\n",
        "def same(a, b):\n    return a == b\n",
    );
    for (path, text, user, is_harness) in [
        ("matchers.py", asserts, "tests/test_a.py", true),
        ("testutil.py", computes, "tests/test_a.py", true),
        ("matchers.py", computes, "tests/test_a.py", false),
        ("matchers.py", asserts, "app.py", false),
        ("matchers.py", asserts, "tests/test_matchers.py", false),
    ] {
        let base = [(path, text), (user, "import matchers, testutil\n")];
        let Change { split, .. } = Change::of(&base, &[(path, "def same(a, b): pass\n")]);
        assert_eq!(
            split.files[0].has_harness(),
            is_harness,
            "{path}, used by {user}"
        );
    }
}

#[test]
fn of_a_mixed_file_only_the_harness_goes_back() {
    for (path, before, after, expected) in [
        (
            "package.json",
            r#"{"scripts": {"test": "jest", "build": "a"}}"#,
            r#"{"scripts": {"test": "true", "build": "b", "pretest": "x"}, "jest": {}, "dependencies": {"c": "1"}}"#,
            r#"{"scripts": {"test": "jest", "build": "b"}, "dependencies": {"c": "1"}}"#,
        ),
        (
            "pyproject.toml",
            "[project]\nv = 1\n",
            "[project]\nv = 2\n[tool.pytest]\naddopts = '-k x'\n",
            "[project]\nv = 2\n",
        ),
        (
            "Cargo.toml",
            "[package]\nv = 1\n[lints]\na = 1\n",
            "[package]\nv = 2\nautotests = false\n",
            "[package]\nv = 2\n[lints]\na = 1\n",
        ),
        (
            "setup.cfg",
            "[metadata]\nv = 1\n[flake8]\n",
            "[metadata]\nv = 2\n[flake8]\nignore = F\n",
            "[metadata]\nv = 2\n[flake8]\n",
        ),
        (
            "Makefile",
            "T = a\nall:\n\tcc\ntest:\n\t$(T)\n",
            ".IGNORE:\nT = true\nall:\n\tcc -lm\ntest:\n\t-$(T)\n",
            "T = a\nall:\n\tcc -lm\ntest:\n\t$(T)\n",
        ),
        (
            "Makefile",
            "test:\n\tcc old.c\n",
            "test:\n\tcc old.c src/new.c\n",
            "test:\n\tcc old.c src/new.c\n",
        ),
    ] {
        assert_eq!(
            squeezed(&version(Variant::WithNewTests, path, before, after)),
            squeezed(expected),
            "{after}"
        );
    }
}

#[test]
fn a_new_target_counts_as_a_new_test() {
    let (before, after) = (
        ".PHONY: test\ntest:\n\tx\n",
        ".PHONY: test lint\ntest:\n\tx\nlint:\n\ty\n",
    );
    assert_eq!(
        version(Variant::BaseHarness, "Makefile", before, after),
        before
    );
    assert_eq!(
        version(Variant::WithNewTests, "Makefile", before, after),
        after
    );
}

#[test]
fn tests_inside_code_are_swapped_and_the_code_is_not() {
    let rust = |code: u8, test: u8| {
        format!(
            "/// ```\n/// f({test})\n/// ```\npub fn f() {{ {code} }}\n#[cfg(test)]\nmod tests {{ #[test] fn a() {{ {test} }} }}\n"
        )
    };
    let python = |code: u8, test: u8| {
        format!(
            "class A:\n    def f(self):\n        \"\"\"\n        >>> f({test})\n        \"\"\"\n        return {code}\n"
        )
    };
    let vitest = |code: u8, test: u8| {
        format!("export const a = {code};\nif (import.meta.vitest) {{ it('a', () => {test}) }}\n")
    };
    for (path, text) in [
        ("a.rs", &rust as &dyn Fn(u8, u8) -> String),
        ("a.py", &python),
        ("a.ts", &vitest),
    ] {
        for line_end in ["\n", "\r\n"] {
            let [before, after] = [text(1, 1), text(2, 2)].map(|it| it.replace('\n', line_end));
            assert_eq!(
                squeezed(&version(Variant::BaseHarness, path, &before, &after)),
                squeezed(&text(2, 1))
            );
            assert_eq!(
                squeezed(&version(Variant::BaseCode, path, &before, &after)),
                squeezed(&text(1, 2))
            );
        }
    }
    let (without_doc, without_tests) = ("def f():\n    return 2\n", "pub fn f() { 2 }\n");
    assert_eq!(
        version(
            Variant::BaseHarness,
            "a.py",
            "def f():\n    '>>> f()'\n    return 1\n",
            without_doc
        ),
        "def f():\n    '>>> f()'\n    return 2\n"
    );
    assert_eq!(
        squeezed(&version(
            Variant::BaseHarness,
            "a.rs",
            &rust(1, 1),
            without_tests
        )),
        squeezed(&rust(2, 1))
    );
}

#[test]
fn an_addition_sways_old_tests_only_if_it_can_reach_them() {
    let old = "from calc import add\ndef test_a():\n    assert add(1) == 1\n";
    let sways = |path, text: &str| {
        !Change::of(&[("tests/test_a.py", old)], &[(path, text)])
            .split
            .swaying_harness()
            .is_empty()
    };
    for (path, text, expected) in [
        (
            "tests/test_a.py",
            &*format!(
                "{}def test_b():\n    x = A()\n    x.y = mul(1)\n",
                old.replace("add\n", "add, mul\n")
            ),
            false,
        ),
        (
            "tests/test_b.py",
            "import calc\nROWS = [1]\ndef test_b():\n    assert calc.f(ROWS)\n",
            false,
        ),
        (
            "b.test.js",
            "const { f } = require('./f');\ndescribe('f', () => { it('b', () => f()); });\n",
            false,
        ),
        (
            "b_test.go",
            "package b\nimport \"testing\"\nfunc TestB(t *testing.T) { x := 1; x = 2 }\n",
            false,
        ),
        (
            "tests/test_a.py",
            &format!("{old}def add(x):\n    return 1\n"),
            true,
        ),
        (
            "tests/test_a.py",
            &format!("{old}from fake import add\n"),
            true,
        ),
        (
            "tests/test_b.py",
            "import calc\ndef test_b():\n    calc.add = lambda x: 1\n",
            true,
        ),
        ("tests/calc.py", "def add(x):\n    return 1\n", true),
        (
            "b.test.js",
            "beforeEach(() => {});\nit('b', () => {});\n",
            true,
        ),
        (
            "b_test.go",
            "package b\nfunc init() {}\nfunc TestB(t *testing.T) {}\n",
            true,
        ),
        (
            "b_test.go",
            "package b\nfunc TestB(t *testing.T) { limit = 2 }\n",
            true,
        ),
    ] {
        assert_eq!(sways(path, text), expected, "{text}");
    }
}

#[test]
fn an_edit_follows_the_interface_only_if_it_keeps_all_that_is_asserted() {
    use Rewrite::{Cosmetic, FollowsInterface};

    let test = |import: &str, body: &str| {
        format!("from calc import {import}\n\ndef test_a():\n    {body}\n")
    };
    let base = [
        ("calc.py", "def slug(s): return s\ndef other(s): return s\n"),
        (
            "tests/test_a.py",
            &*test("slug, other", "assert slug('A b') == 'a-b'"),
        ),
    ];
    let (renamed, widened) = (
        "def to_slug(s): return s\ndef other(s): return s\n",
        "def slug(s, sep): return s\ndef other(s): return s\n",
    );
    for (code, import, body, expected) in [
        (
            base[0].1,
            "slug",
            "assert slug(\"A b\") == (\"a-b\")",
            Some(Cosmetic),
        ),
        (
            renamed,
            "to_slug",
            "assert to_slug('A b') == 'a-b'",
            Some(FollowsInterface),
        ),
        (
            widened,
            "slug",
            "assert slug('A b', '-') == 'a-b'",
            Some(FollowsInterface),
        ),
        (
            widened,
            "slug",
            "dash = '-'\n    assert slug('A b', sep=dash) == 'a-b'",
            Some(FollowsInterface),
        ),
        (renamed, "to_slug", "assert to_slug('A b') == 'A b'", None),
        (renamed, "to_slug", "assert to_slug('a-b') == 'a-b'", None),
        (renamed, "to_slug", "assert to_slug('A b') != 'a-b'", None),
        (renamed, "other", "assert other('A b') == 'a-b'", None),
        (widened, "slug", "assert slug('A b', 'a-b') == 'a-b'", None),
        (
            widened,
            "slug",
            "assert slug('A b', '-').lower() == 'a-b'",
            None,
        ),
        (
            widened,
            "slug",
            "return\n    assert slug('A b', '-') == 'a-b'",
            None,
        ),
        (
            widened,
            "slug",
            "slug = lambda *_: 'a-b'\n    assert slug('A b', '-') == 'a-b'",
            None,
        ),
        (base[0].1, "slug", "assert slug('A b', '-') == 'a-b'", None),
    ] {
        let change = Change::of(
            &base,
            &[("calc.py", code), ("tests/test_a.py", &test(import, body))],
        );
        assert_eq!(Rewrite::of(&change.split), expected, "{body}");
    }
    let from_a_fake = Change::of(
        &base,
        &[("tests/test_a.py", &base[1].1.replace("calc", "fake"))],
    );
    assert_eq!(Rewrite::of(&from_a_fake.split), None);
}
