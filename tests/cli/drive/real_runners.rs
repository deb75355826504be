//! A tester's tests under real runners. `cargo xtask runner-test` installs them and runs these.

use serde_json::json;

use super::add_records;
use super::tests_first::{SECRET, STEP, prompt, script};
use crate::foreman::yard::{Yard, assert_holds};
use crate::prove::real_runners::with_runners;
use crate::sandbox::Sandbox;

struct Project {
    files: &'static [(&'static str, &'static str)],
    line: &'static str,
    /// Its path, and `double` with BODY.
    code: [&'static str; 2],
    /// What the tester must put for BODY, if its tests need a signature.
    empty: Option<&'static str>,
    /// Its path, and a test NAME that `double(GIVEN)` is WANTED.
    test: [&'static str; 2],
}

impl Project {
    /// The implementer first answers only the visible test.
    fn assert_proven(&self) {
        let write = |path: &str, text: &str| format!("cat > {path} <<'END'\n{text}\nEND\n");
        let code = |body| write(self.code[0], &self.code[1].replace("BODY", body));
        let test = |name, given, wanted| {
            let [path, text] = self.test.map(|it| {
                it.replace("NAME", name)
                    .replace("GIVEN", given)
                    .replace("WANTED", wanted)
            });
            (write(&path, &text), path)
        };
        let (visible, (hidden, path)) = (test("Small", "2", "4").0, test("Large", "43210", SECRET));
        let result = json!({"verify": [self.line], "heldOut": [path]});

        let yard = Yard(Sandbox::repository(self.files));
        let signature = self.empty.map(code).unwrap_or_default();
        script(
            &yard,
            "tester",
            &format!("{signature}{visible}{hidden}result '{result}'"),
        );
        script(
            &yard,
            "agent",
            &format!(
                "if [ $turn = 1 ]; then\n{}else\n{}fi",
                code("4"),
                code("x * 2")
            ),
        );
        yard.settings(json!({"tester": {"command": ["tester"]}, "verify": [self.line]}));
        add_records(&yard, &[STEP.to_owned()]);
        yard.commit("Plan");

        with_runners(&yard, false, "drive")
            .exits(0)
            .says("1 proven");

        assert_eq!(yard.read("../tester-turns"), "s1\n");
        let told = prompt(&yard, "agent", "s1", 2);
        assert_holds(&told, &["1 held-out test failed: "]);
        assert!(!told.contains(SECRET), "{told}");
        assert_holds(&yard.read(&path), &[SECRET]);
    }
}

#[test]
#[ignore = "needs the real runners"]
fn pytest_may_wait_for_a_module() {
    Project {
        files: &[("test_old.py", "def test_old():\n    assert 1 + 1 == 2\n")],
        line: "python3 -m pytest",
        code: ["calc.py", "def double(x):\n    return BODY"],
        empty: None,
        test: ["test_NAME.py", "import pytest\nfrom calc import double\n\n@pytest.mark.parametrize('given,wanted', [(GIVEN, WANTED)])\ndef test_NAME(given, wanted):\n    assert double(given) == wanted"],
    }
    .assert_proven();
}

#[test]
#[ignore = "needs the real runners"]
fn jest() {
    Project {
        files: &[("package.json", r#"{"scripts": {"test": "jest"}}"#), ("old.test.js", "it('old', () => { expect(1 + 1).toBe(2); });\n")],
        line: "npm test",
        code: ["calc.js", "exports.double = (x) => BODY;"],
        empty: None,
        test: ["NAME.test.js", "const { double } = require('./calc.js');\nit('NAME', () => { expect(double(GIVEN)).toBe(WANTED); });"],
    }
    .assert_proven();
}

#[test]
#[ignore = "needs the real runners"]
fn cargo_needs_a_signature() {
    Project {
        files: &[
            (
                "Cargo.toml",
                "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n",
            ),
            (".gitignore", "target/\nCargo.lock\n"),
            ("src/lib.rs", "//! Sums.\n"),
            (
                "tests/old.rs",
                "#[test]\nfn old() { assert_eq!(1 + 1, 2); }\n",
            ),
        ],
        line: "cargo test --offline",
        code: [
            "src/lib.rs",
            "//! Sums.\npub fn double(x: u32) -> u32 { BODY }",
        ],
        empty: Some("todo!()"),
        test: [
            "tests/NAME.rs",
            "#[test]\nfn NAME() { assert_eq!(calc::double(GIVEN), WANTED); }",
        ],
    }
    .assert_proven();
}

#[test]
#[ignore = "needs the real runners"]
fn go_needs_a_signature() {
    Project {
        files: &[
            ("go.mod", "module calc\n\ngo 1.21\n"),
            ("doc.go", "package calc\n"),
            ("old_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {\n\tif 1+1 != 2 {\n\t\tt.Fail()\n\t}\n}\n"),
        ],
        line: "go test ./...",
        code: ["calc.go", "package calc\n\nfunc Double(x int) int { return BODY }"],
        empty: Some("0"),
        test: ["NAME_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestNAME(t *testing.T) {\n\tif Double(GIVEN) != WANTED {\n\t\tt.Fail()\n\t}\n}"],
    }
    .assert_proven();
}
