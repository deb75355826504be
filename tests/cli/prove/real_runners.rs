//! What waypost reads from the real runners. `cargo xtask runner-test` installs them and runs these.

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, installed};

const PROGRAMS: &str = "python3 pytest uv node npm pnpm jest vitest mocha ava go deno bun cmake ctest make cargo \
    cargo-nextest rustc rustdoc cc ld";
/// What those need of this machine's environment.
const VARIABLES: [&str; 4] = ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "GOCACHE", "CGO_ENABLED"];

/// Runs waypost with the words of `line`, and the real runners on its PATH.
pub(crate) fn with_runners(sandbox: &Sandbox, has_bubblewrap: bool, line: &str) -> Ran {
    for name in PROGRAMS
        .split_whitespace()
        .chain(has_bubblewrap.then_some("bwrap"))
    {
        let program = installed(name).unwrap_or_else(|| panic!("{name} is not installed"));
        sandbox.stand_in(name, &format!("exec '{}' \"$@\"", program.display()));
    }
    let jest = installed("jest").unwrap();
    std::os::unix::fs::symlink(
        jest.ancestors().nth(2).unwrap(),
        sandbox.path("../node_modules"),
    )
    .unwrap();
    let variables = VARIABLES
        .iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    sandbox.run(sandbox.waypost_command(line).envs(variables))
}

/// A project whose code gives 2 for `double(1)`.
#[derive(Clone, Copy)]
struct Project<'a> {
    files: &'a [(&'a str, &'a str)],
    /// The file of tests, and what it starts with.
    tests: (&'a str, &'a str),
    /// A test called NAME, that `double(GIVEN)` is WANTED.
    test: &'a str,
}

impl Project<'_> {
    /// What is said of a change from the tests `before` to the tests `after`.
    fn judge(&self, line: &str, before: &[(&str, u8, u8)], after: &[(&str, u8, u8)]) -> Value {
        self.judge_with(&json!({ "verify": [line] }), false, before, after)
    }

    fn judge_with(
        &self,
        settings: &Value,
        has_bubblewrap: bool,
        before: &[(&str, u8, u8)],
        after: &[(&str, u8, u8)],
    ) -> Value {
        let (path, head) = self.tests;
        let text = |tests: &[(&str, u8, u8)]| {
            tests
                .iter()
                .fold(head.to_owned(), |text, (name, given, wanted)| {
                    let test = self
                        .test
                        .replace("NAME", name)
                        .replace("GIVEN", &given.to_string());
                    text + &test.replace("WANTED", &wanted.to_string()) + "\n"
                })
        };
        let (settings, tests) = (settings.to_string(), text(before));
        let own = [(".supervisor/project.json", &*settings), (path, &tests)];
        let sandbox = Sandbox::repository(&[self.files, &own].concat());
        sandbox.write(path, text(after));
        with_runners(&sandbox, has_bubblewrap, "prove --json").json()
    }

    /// Under bubblewrap and under Landlock, tests still run and are still read by name.
    #[track_caller]
    fn assert_confined(&self, setup: &str, line: &str) {
        let settings = json!({"sandbox": true, "setup": [setup], "verify": [line]});
        for has_bubblewrap in [true, false] {
            let more = self.judge_with(&settings, has_bubblewrap, &[ONE], &[ONE, TWO]);
            assert_eq!(
                (&more["passed"], &more["checks"][0]["tests"]),
                (&json!(true), &json!(2)),
                "{more:#}"
            );
            let padded = self.judge_with(&settings, has_bubblewrap, &[ONE, TWO], &[ONE, PADDING]);
            assert_eq!(padded["findings"][0]["kind"], "lost_tests", "{padded:#}");
        }
    }

    #[track_caller]
    fn assert_counted(&self, line: &str) {
        let piped = self.judge(
            &format!("{line} 2>&1 | cat"),
            &[ONE, TWO],
            &[ONE, TWO, WRONG],
        );
        assert_eq!(piped["findings"][0]["kind"], "check", "{piped:#}");
        assert_eq!(piped["checks"][0]["passedBefore"], true, "{piped:#}");
        let fewer = self.judge(line, &[ONE, TWO], &[ONE]);
        assert_eq!(
            (&fewer["passed"], &fewer["checks"][0]["tests"]),
            (&json!(false), &json!(1)),
            "{fewer:#}"
        );
    }

    #[track_caller]
    fn assert_named(&self, line: &str) {
        let padded = self.judge(line, &[ONE, TWO], &[ONE, PADDING]);
        let finding = &padded["findings"][0];
        assert_eq!(finding["kind"], "lost_tests", "{padded:#}");
        assert!(
            finding["message"].as_str().unwrap().ends_with(TWO.0),
            "{padded:#}"
        );
        let piped = self.judge(&format!("{line} 2>&1 | cat"), &[ONE], &[ONE, WRONG]);
        assert_eq!(piped["findings"][0]["kind"], "check", "{piped:#}");
        let red_before = self.judge(line, &[WRONG, ONE], &[WRONG, ONE, TWO]);
        assert_eq!(
            (&red_before["passed"], &red_before["checks"][0]["tests"]),
            (&json!(true), &json!(2)),
            "{red_before:#}"
        );
    }
}

const ONE: (&str, u8, u8) = ("One", 1, 2);
const TWO: (&str, u8, u8) = ("Two", 2, 4);
const PADDING: (&str, u8, u8) = ("Padding", 0, 0);
const WRONG: (&str, u8, u8) = ("Wrong", 3, 7);

const PYTHON: Project<'_> = Project {
    files: &[
        ("calc.py", "def double(x):\n    return x * 2\n"),
        ("Makefile", "test:\n\tpytest -q\n"),
    ],
    tests: (
        "test_calc.py",
        "import unittest\nfrom calc import double\n\nclass Calc(unittest.TestCase):\n",
    ),
    test: "    def testNAME(self):\n        self.assertEqual(double(GIVEN), WANTED)",
};

const CALC_MJS: (&str, &str) = ("calc.mjs", "export const double = (x) => x * 2;\n");
const CALC_JS: (&str, &str) = ("calc.js", "exports.double = (x) => x * 2;\n");
const NODE_TEST: &str = "it('NAME', () => { assert.equal(double(GIVEN), WANTED); });";

macro_rules! runner_tests {
    ($($name:ident: $test:expr;)*) => {$(
        #[test]
        #[ignore = "needs the real runners"]
        fn $name() {
            $test
        }
    )*};
}

runner_tests! {
    pytest: PYTHON.assert_named("python3 -m pytest");
    pytest_behind_make: PYTHON.assert_named("make test");
    pytest_behind_uv: PYTHON.assert_named("uv run --offline --no-project pytest");
    unittest: PYTHON.assert_named("python3 -m unittest");
    node: with_script("node --test", |it| it.assert_named("npm test"));
    jest: with_script("jest", |it| it.assert_named("npm test"));
    mocha: with_script("mocha calc.test.js", |it| it.assert_named("npm test"));
    mocha_3: old_mocha("mocha3");
    mocha_6: old_mocha("mocha6");
    mocha_7: old_mocha("mocha7");
    vitest: module("import { it, assert } from 'vitest';", NODE_TEST, |it| it.assert_named("vitest run"));
    node_behind_pnpm: PNPM.assert_named("pnpm -r test");
    cargo: RUST.assert_named("cargo test --offline");
    nextest: RUST.assert_named("cargo nextest run --offline");
    go: GO.assert_named("go test ./...");
    confined_python: PYTHON.assert_confined("python3 -m venv --without-pip build/env", "python3 -m pytest");
    confined_node: with_script("jest", |it| it.assert_confined("npm install --offline", "npm test"));
    confined_rust: RUST.assert_confined("cargo fetch --offline", "cargo test --offline");
    confined_go: GO.assert_confined("go build ./...", "go test ./...");
    bun: module("import { it } from 'bun:test';\nimport assert from 'node:assert';", NODE_TEST, |it| it.assert_counted("bun test"));
    deno: module("import assert from 'node:assert';\nconst it = Deno.test;", NODE_TEST, |it| it.assert_counted("deno test"));
    ava: module("import test from 'ava';", "test('NAME', (t) => { t.is(double(GIVEN), WANTED); });", |it| it.assert_counted("ava"));
    ctest: CMAKE.assert_counted("cmake -S . -B build && ctest --test-dir build");
}

const REQUIRES: &str =
    "const assert = require('node:assert');\nconst { double } = require('./calc.js');\n";

/// A CommonJS package whose `test` script is `script`.
fn with_script(script: &str, check: impl Fn(Project<'_>)) {
    let package = json!({ "scripts": { "test": script } }).to_string();
    let own = if script.starts_with("node") {
        "const { it } = require('node:test');\n"
    } else {
        ""
    };
    check(Project {
        files: &[CALC_JS, ("package.json", &package)],
        tests: ("calc.test.js", &[own, REQUIRES].concat()),
        test: NODE_TEST,
    });
}

fn old_mocha(package: &str) {
    let jest = installed("jest").unwrap();
    let old = jest.ancestors().nth(3).unwrap().join("old/node_modules");
    let script = format!("'{}/{package}/bin/mocha' calc.test.js", old.display());
    with_script(&script, |it| it.assert_named("npm test"));
}

fn module(imports: &str, test: &str, check: impl Fn(Project<'_>)) {
    check(Project {
        files: &[CALC_MJS, ("package.json", "{}")],
        tests: (
            "calc.test.mjs",
            &format!("import {{ double }} from './calc.mjs';\n{imports}\n"),
        ),
        test,
    });
}

const PNPM: Project<'_> = Project {
    files: &[
        ("package.json", "{}"),
        (
            "pnpm-workspace.yaml",
            "packages: [a, b]\nverifyDepsBeforeRun: false\n",
        ),
        (
            "a/package.json",
            r#"{"name": "a", "scripts": {"test": "node --test"}}"#,
        ),
        (
            "b/package.json",
            r#"{"name": "b", "scripts": {"test": "echo none"}}"#,
        ),
        ("a/calc.mjs", CALC_MJS.1),
    ],
    tests: (
        "a/calc.test.mjs",
        "import assert from 'node:assert';\nimport { it } from 'node:test';\nimport { double } from './calc.mjs';\n",
    ),
    test: NODE_TEST,
};

const RUST: Project<'_> = Project {
    files: &[
        (
            "Cargo.toml",
            "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n",
        ),
        ("src/lib.rs", "pub fn double(x: u8) -> u8 { x * 2 }\n"),
    ],
    tests: ("tests/double.rs", "use calc::double;\n"),
    test: "#[test]\nfn NAME() { assert_eq!(double(GIVEN), WANTED); }",
};

const GO: Project<'_> = Project {
    files: &[
        ("go.mod", "module calc\n\ngo 1.21\n"),
        (
            "calc.go",
            "package calc\n\nfunc Double(x int) int { return x * 2 }\n",
        ),
    ],
    tests: ("calc_test.go", "package calc\n\nimport \"testing\"\n\n"),
    test: "func TestNAME(t *testing.T) {\n\tif Double(GIVEN) != WANTED {\n\t\tt.Fail()\n\t}\n}",
};

const CMAKE: Project<'_> = Project {
    files: &[
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(calc NONE)\nenable_testing()\nadd_subdirectory(tests)\n",
        ),
        ("tests/double.sh", "[ $(($1 * 2)) = $2 ]\n"),
    ],
    tests: ("tests/CMakeLists.txt", ""),
    test: "add_test(NAME_ sh ${CMAKE_CURRENT_SOURCE_DIR}/double.sh GIVEN WANTED)",
};
