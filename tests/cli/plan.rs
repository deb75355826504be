//! `waypost plan`.

use serde_json::json;

use crate::sandbox::{Ran, Sandbox};

const PLAN_PATH: &str = "projects/shed/PLAN.md";
const PLAN: &str = "---
capacity: ada-moss 4h/week
---
## Steps

### s1 Clear the site
- actor: ada-moss
- effort: 4h (estimate)

### s2 Order timber; nails, too
- actor: ada-moss
- effort: 1h (estimate)
- lead: 10d (estimate)
- done-when: the yard confirms

### g1 Approve the frame
- actor: ada-moss
- kind: gate
- after: s1
- target: 2027-03-04

### m1 Shed stands
- kind: milestone
- after: g1, s2
- target: 2027-03-30

## Scenarios
- working: usual.
- slow: g1 -> 2027-04-20
";

fn shed() -> Sandbox {
    let sandbox = Sandbox::new();
    let record = "---\nowner: ada-moss\ndeadline: 2027-04-01\n---\n# Shed\n";
    sandbox.write("projects/shed/PROJECT.md", record);
    sandbox.write(PLAN_PATH, PLAN);
    sandbox
}

fn plan(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.waypost(&format!("plan {line} --date 2027-03-02"))
}

#[test]
fn status_prints_its_line_and_fails_when_behind() {
    let sandbox = shed();
    let line = "on track: earliest finish 2027-03-18 against the deadline 2027-04-01, \
        14 days of slack, 3 needed; driver s2\n";
    assert_eq!(plan(&sandbox, "status").exits(0).stdout, line);
    plan(&sandbox, "status --deadline 2027-03-10")
        .exits(1)
        .says("behind: ");
    plan(&sandbox, "status --scenario slow").exits(1);
    let all = plan(&sandbox, "status --all-scenarios --json")
        .exits(0)
        .json();
    assert_eq!(all["scenarios"][1]["verdict"], "behind");
}

#[test]
fn notes_go_to_stderr() {
    let sandbox = shed();
    sandbox.write(PLAN_PATH, PLAN.replace("capacity", "hours"));
    let ran = plan(&sandbox, "status").exits(0);
    assert!(
        ran.stderr.starts_with("note: a person with no `capacity`"),
        "{ran}"
    );
    assert_eq!(ran.stdout.lines().count(), 1);
}

#[test]
fn optimize_says_whose_steps_to_take_in_which_order() {
    let sandbox = shed();
    plan(&sandbox, "status --optimize")
        .exits(0)
        .says("6 days sooner")
        .says("ada-moss: s2, s1");
    for command in ["status", "schedule", "forecast --runs 10", "gantt"] {
        let result = plan(&sandbox, &format!("{command} --optimize --json"))
            .exits(0)
            .json();
        assert_eq!(
            (&result["savedDays"], &result["order"][0]),
            (&json!(6), &json!("s2"))
        );
    }
}

#[test]
fn later_file_names_and_the_map_alias_work() {
    let sandbox = Sandbox::new();
    sandbox.write("x/SUPERPROJECT.md", "---\nowner: ada-moss\n---\n");
    sandbox.write("x/ATOMIC-ACTION-MAP.md", PLAN);
    assert_eq!(
        sandbox.waypost("map lint --project x").exits(0).json(),
        json!({"findings": []})
    );
}

#[test]
fn lint_fails_on_a_warning() {
    let sandbox = shed();
    sandbox.write(PLAN_PATH, PLAN.replace("- done-when", "- verfy"));
    let finding = &plan(&sandbox, "lint").exits(1).json()["findings"][0];
    assert_eq!(
        (&finding["code"], &finding["line"]),
        (&json!("plan:field:ignored"), &json!(14))
    );
}

#[test]
fn failures_print_nothing_on_stdout() {
    let sandbox = shed();
    for (line, status, words) in [
        ("status --deadline 2027-02-30", 2, "not a real day"),
        ("blocks --actor ada-moss", 2, "--free"),
        ("forecast --runs 0", 2, "--runs"),
        ("schedule --scenario slw", 1, "did you mean `slow`?"),
        ("lint --project nowhere", 1, "nowhere"),
        ("blocks --actor ada-moss --free none.json", 1, "none.json"),
        (
            "blocks --actor ada-moss --free projects/shed/PLAN.md",
            1,
            "not a JSON array",
        ),
    ] {
        assert_eq!(plan(&sandbox, line).exits(status).says(words).stdout, "");
    }
    sandbox.write("projects/other/PROJECT.md", "# Other\n");
    plan(&sandbox, "status")
        .exits(2)
        .says("--project is needed");
    plan(&sandbox, "status --project other")
        .exits(1)
        .says("PLAN.md");
}

#[test]
fn the_chart_and_the_forecast_are_printed() {
    let sandbox = shed();
    insta::assert_snapshot!(plan(&sandbox, "gantt"));
    plan(&sandbox, "gantt --format svg")
        .exits(0)
        .says("<svg xmlns");
    plan(&sandbox, "gantt --format mermaid")
        .exits(0)
        .says("dateFormat");
    let forecast = |seed| plan(&sandbox, &format!("forecast --runs 200 --seed {seed}")).json();
    assert_eq!(forecast(1), forecast(1));
    assert_ne!(forecast(1), forecast(2));
}

#[test]
fn local_free_time_follows_summer_time_into_the_calendar() {
    let sandbox = shed();
    let free = json!([
        {"start": "2027-03-03T09:00", "end": "2027-03-03T13:00"},
        {"start": "2027-04-06T09:00", "end": "2027-04-06T10:00"},
    ]);
    sandbox.write("free.json", free.to_string());
    let mut command = sandbox
        .waypost_command("plan blocks --actor ada-moss --free free.json --ics --date 2027-03-02");
    let calendar = sandbox
        .run(command.env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3"))
        .exits(0);
    calendar
        .says("DTSTART:20270303T080000Z\r\n")
        .says("DTSTART:20270406T070000Z\r\n")
        .says("SUMMARY:s2 Order timber\\; nails\\, too\r\n");
    assert_eq!(sandbox.read(PLAN_PATH), PLAN);
}

#[test]
fn a_calendar_with_no_block_still_has_a_component() {
    let sandbox = shed();
    sandbox.write("free.json", "[]");
    plan(&sandbox, "blocks --actor ada-moss --free free.json --ics")
        .exits(0)
        .says("END:VTIMEZONE\r\nEND:VCALENDAR\r\n");
}

#[test]
fn done_records_the_effort_and_says_how_the_finish_moved() {
    let sandbox = shed();
    let ran = plan(&sandbox, "done s1 --by 'Ada Moss' --took '5 hours'").exits(0);
    ran.says("The earliest finish is 6 days sooner: 2027-03-12.");
    let fields = "5h (measured, ada-moss, 2027-03-02)\n- status: done 2027-03-02\n- estimated: 4h (estimate)";
    let revision = "\n## Revisions\n- 2027-03-02 s1 done by ada-moss, took 5h\n";
    assert_eq!(
        sandbox.read(PLAN_PATH),
        PLAN.replace("4h (estimate)", fields) + revision
    );
    plan(&sandbox, "done g1 --by 'Ada Moss'").exits(0);
}

#[test]
fn a_refused_edit_changes_nothing() {
    let sandbox = shed();
    plan(&sandbox, "done g1 --by sam")
        .exits(1)
        .says("only ada-moss can pass");
    plan(&sandbox, "set g1 status=skipped")
        .exits(1)
        .says("only ada-moss can pass");
    plan(&sandbox, "done g1 --by ada-moss")
        .exits(1)
        .says("still waits on s1");
    plan(&sandbox, "set s1 after=m1").exits(1).says("cycle");
    for line in ["plan done s1 --by ada-moss", "plan set s1 skill=x"] {
        let ran = sandbox.run(
            sandbox
                .waypost_command(line)
                .env("WAYPOST_ROLE", "implementer"),
        );
        ran.exits(1).says("WAYPOST_ROLE");
    }
    assert_eq!(sandbox.read(PLAN_PATH), PLAN);
}

#[test]
fn edits_at_the_same_time_all_survive() {
    let sandbox = shed();
    let keys = ["skill", "booked", "fallback", "verify", "paths", "produces"];
    std::thread::scope(|scope| {
        for key in keys {
            let sandbox = &sandbox;
            scope.spawn(move || plan(sandbox, &format!("set s1 {key}=a=b")).exits(0));
        }
    });
    let text = sandbox.read(PLAN_PATH);
    assert!(
        keys.iter()
            .all(|key| text.contains(&format!("\n- {key}: a=b\n"))),
        "{text}"
    );
}

#[test]
fn a_status_says_when_the_plan_has_errors() {
    let sandbox = shed();
    assert!(!plan(&sandbox, "status").stderr.contains("plan lint"));
    sandbox.write(PLAN_PATH, PLAN.replace("after: s1\n", "after: s01\n"));
    plan(&sandbox, "status").says("the plan has 1 error; see `waypost plan lint`");
}
