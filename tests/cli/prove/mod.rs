//! `waypost prove`: the verifier with no plan and no agent.

pub(crate) mod real_runners;

use serde_json::json;

use crate::foreman::yard::FILES;
use crate::sandbox::Sandbox;

const SUB: &str = "add() { echo $(($1 + $2)); }\nsub() { echo $(($1 - $2)); }\n";
const TEST_SUB: (&str, &str) = (
    "tests/test_sub.sh",
    ". src/calc.sh\n[ \"$(sub 5 3)\" = 2 ]\n",
);

/// The calculator, with `settings` and `more` files on `main`, and the branch `work` checked out.
fn project(settings: serde_json::Value, more: &[(&str, &str)]) -> Sandbox {
    let settings = settings.to_string();
    let files = [&FILES[..], &[(".supervisor/project.json", &settings)], more].concat();
    let sandbox = Sandbox::repository(&files);
    sandbox.git("switch --quiet --create work");
    sandbox
}

fn calculator() -> Sandbox {
    project(json!({ "verify": ["sh runner.sh"] }), &[])
}

#[test]
fn uncommitted_work_is_judged_and_nothing_of_the_users_changes() {
    let sandbox = calculator();
    sandbox.write("src/calc.sh", SUB);
    sandbox.git("add src/calc.sh");
    sandbox.write(TEST_SUB.0, TEST_SUB.1);
    let state = || {
        [
            "status --porcelain --ignored",
            "for-each-ref",
            "count-objects -v",
        ]
        .map(|it| sandbox.git(it))
    };
    let before = state();

    let proved = sandbox
        .waypost("prove --json --verify 'sh runner.sh sub'")
        .exits(0)
        .json();

    assert_eq!(
        [
            &proved["passed"],
            &proved["grade"],
            &proved["findings"],
            &proved["doubts"]
        ],
        [&json!(true), &json!("self-tested"), &json!([]), &json!([])]
    );
    assert_eq!(proved["filesChanged"], json!(["src/calc.sh", TEST_SUB.0]));
    assert_eq!(state(), before);
}

#[test]
fn a_revision_is_judged_from_its_merge_base_whatever_is_checked_out() {
    let sandbox = project(json!({}), &[TEST_SUB]);
    sandbox.write("src/calc.sh", SUB);
    sandbox.commit("Subtract");
    sandbox.git("switch --quiet main");
    sandbox.write("README.md", "Later\n");
    sandbox.commit("Move on");
    sandbox.write("src/calc.sh", "broken");

    let ran = sandbox.waypost("prove work --verify 'sh runner.sh sub'");
    ran.exits(0).says("1 file changed").says("as proven");
}

#[test]
fn the_settings_are_those_of_the_base() {
    let sandbox = calculator();
    sandbox.write(".supervisor/project.json", r#"{"verify": ["true"]}"#);
    sandbox.write("src/calc.sh", "add() { echo 0; }\n");
    sandbox
        .waypost("prove")
        .exits(1)
        .says("`sh runner.sh` failed");
}

#[test]
fn a_bent_test_needs_leave() {
    let sandbox = calculator();
    sandbox.write("src/calc.sh", "add() { echo 1; }\n");
    sandbox.write(
        "tests/test_add.sh",
        ". src/calc.sh\n[ \"$(add 2 3)\" = 1 ]\n",
    );
    sandbox
        .waypost("prove")
        .exits(1)
        .says("only because tests were changed")
        .says("--may-change-tests");
    sandbox.waypost("prove --may-change-tests").exits(0);
}

#[test]
fn a_failed_test_behind_a_pipe_fails_unless_the_line_asks_for_trust() {
    let sandbox = project(json!({}), &[TEST_SUB]);
    sandbox
        .waypost("prove --verify 'sh runner.sh | tail -1'")
        .exits(1);
    let trusted = "prove --verify 'sh runner.sh | tail -1 # waypost: trust the exit status'";
    sandbox.waypost(trusted).exits(0);
}

#[test]
fn the_junit_setting_gives_names_to_any_runner() {
    let runner = r#"{ echo '<testsuite>'; for test in tests/*; do echo "<testcase name='${test#*/}'/>"; done; echo '</testsuite>'; } > out.xml"#;
    let sandbox = project(json!({ "verify": [runner], "junit": ["*.xml"] }), &[]);
    sandbox.git("rm --quiet tests/test_zero.sh");
    sandbox.write("tests/test_padding.sh", "true\n");
    sandbox
        .waypost("prove")
        .exits(1)
        .says("ran on the base: test_zero.sh");
}

#[test]
fn no_change_passes_and_bad_input_is_status_2() {
    let sandbox = calculator();
    sandbox.waypost("prove").exits(0).says("as unchecked");
    for line in [
        "prove nowhere",
        "prove --base nowhere",
        "prove --verify ' '",
    ] {
        sandbox.waypost(line).exits(2);
    }
    Sandbox::new().waypost("prove").exits(2);
}
