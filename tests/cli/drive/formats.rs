//! A drive with a tester and a worker, which was killed, is resumed.
//!
//! `tests/formats/write-plan.sh` wrote `tests/formats/plan-1/`. It has `permissions: ask` and these steps:
//!
//! | Step | State |
//! |---|---|
//! | `landed` | Passed, with its turns and checks on the host `build1` |
//! | `working` | In its second turn on that host, after a held-out test failed |
//! | `approved` | The approval of its tester's tests is in the inbox |
//! | `seen` | Its tester's tests wait for approval, and `diff` has shown them |
//! | `look` | An open gate |
//! | `big` | Behind that gate, with a proposal to split it |

use camino::Utf8Path;
use serde_json::{Value, json};

use super::released::lay_out;
use super::{PLAN, drive, edit, landings, statuses};
use crate::foreman::workers::hosts;
use crate::foreman::yard::{Yard, assert_holds};
use crate::sandbox::Sandbox;

const STATE: &str = ".supervisor/projects/calc";

fn restored() -> Yard {
    let yard = Yard(Sandbox::new());
    let top = Utf8Path::new(env!("CARGO_MANIFEST_DIR"));
    lay_out(&yard, &top.join("tests/formats/plan-1"));
    hosts(&yard, "");
    let work =
        r#"echo "$WAYPOST_ROLE $HOST" >> "$TOP/where"; echo "$WAYPOST_GOAL" > "$WAYPOST_GOAL.txt""#;
    yard.agent("agent", work);
    yard
}

#[test]
fn a_plans_state_of_format_1_opens_whole() {
    let yard = restored();
    let seen = ["landed", "working", "approved", "seen"].map(|id| {
        let goal = yard.goal(id);
        json!([goal["status"], goal["attempts"], goal["checksByTester"]])
    });
    let expected = json!([
        ["passed", 1, ["sh runner.sh landed"]],
        ["implementing", 1, ["sh runner.sh working"]],
        ["implementing", 0, ["sh runner.sh approved"]],
        ["in_review", 0, null]
    ]);
    assert_eq!(json!(seen), expected);

    let status = yard.waypost("status --json").exits(0).json();
    assert_eq!(status["title"], "Calculator");
    let landed = &status["steps"][0];
    assert_eq!(
        json!([landed["forAgent"], landed["grade"]]),
        json!([true, "proven"])
    );
    assert_holds(
        &status["next"].to_string(),
        &[r#""showCommand":"waypost diff seen"#],
    );

    let receipt = yard.read(&format!(
        "{STATE}/run/evidence/landed/attempt-1/check-2.receipt.json"
    ));
    let receipt: waypost_verify::Receipt = serde_json::from_str(&receipt).unwrap();
    assert!(receipt.passed() && receipt.machine.unwrap() == "build1");

    let log = waypost_kernel::proof::EventLog::in_folder(&yard.path(&format!("{STATE}/run")));
    let kinds = Vec::from_iter(log.last(1000).unwrap().into_iter().map(|it| it.kind));
    let lines = yard.read(&format!("{STATE}/run/events.jsonl"));
    let written = |line: &str| line.parse::<Value>().unwrap()["type"].take();
    assert_eq!(json!(kinds), Value::from_iter(lines.lines().map(written)));
}

#[test]
fn a_plans_state_of_format_1_goes_on_with_its_tests_its_approval_and_its_host() {
    let yard = restored();
    // A new turn would go to the first host.
    let settings = ".supervisor/project.json";
    let more = yard
        .read(settings)
        .replace(r#"["build1"]"#, r#"["new", "build1"]"#);
    yard.write(settings, more);
    yard.git(&format!("commit --quiet --message Hosts {settings}"));
    yard.waypost("approve seen").exits(0);
    drive(&yard, "--jobs 1").exits(3);

    let places = yard.read("../where");
    assert!(
        places.starts_with("implementer build1\nimplementer new\n"),
        "{places}"
    );
    assert_eq!(yard.turns(), "working approved seen");
    yard.waypost("approve working").exits(0);
    drive(&yard, "").exits(3);
    assert_eq!(["landed", "working"].map(|id| landings(&yard, id)), [1, 1]);
    assert_holds(&yard.read("tests/test_working_more.sh"), &["grep -q"]);
}

#[test]
fn a_proposal_and_agreed_terms_of_format_1_still_count() {
    let yard = restored();
    yard.waypost("plan split big --yes").exits(0);
    assert!(statuses(&yard).ends_with("one todo, two todo, big todo"));
    assert!(!yard.path("../where").exists(), "no drafter is asked");

    edit(&yard, "- kind: gate\n", "- kind: gate\n- status: done\n");
    assert_holds(&yard.read(PLAN), &["gate\n- status: done"]);
    yard.waypost("status").says("closes the gate");
}
