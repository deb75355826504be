use serde_json::json;

use super::*;

fn valid() -> Value {
    json!({
        "x-note": {"z": 1, "a": 2},
        "schema_version": "1.0",
        "run": {"id": "r"},
        "commands": {"unit tests": "true", "lint": {"command": "true"}},
        "phases": [
            {"id": "1", "name": "Build", "criteria": ["works"], "commands": ["lint"]},
            {"id": 2, "name": "HARDEN and polish", "criteria": [{"verification": "human"}],
             "depends_on": ["1"], "mine": true},
        ],
    })
}

fn errors(json: &Value) -> String {
    match Manifest::parse(&json.to_string()) {
        Ok(manifest) => manifest.errors().join("\n"),
        Err(problem) => problem.to_string(),
    }
}

#[test]
fn every_flaw_is_named() {
    assert_eq!(errors(&valid()), "");
    for (place, key, value, expected) in [
        ("", "schema_version", json!(1.0), "schema_version must be"),
        (
            "",
            "schema_version",
            json!("2.0"),
            "is newer than this waypost",
        ),
        ("", "run", json!([]), "run.id is missing"),
        ("", "phases", json!([]), "no phases"),
        ("", "phases", json!([7]), "entry 1 of phases: missing id"),
        ("", "phases", json!(vec![0; 1001]), "limit of 1000"),
        ("", "commands", json!("make"), "commands must be a list"),
        ("", "commands", json!([{"command": "x"}]), "has no id"),
        ("/run", "status", json!("DONE"), "unknown status \"DONE\""),
        (
            "/run",
            "strict",
            json!("true"),
            "strict must be true or false",
        ),
        (
            "/run",
            "baseline_ref",
            json!(1234567),
            "baseline_ref must be",
        ),
        ("/commands", "unit/tests", json!("x"), "share a log name"),
        ("/commands", "lint", json!(" "), "lint has no command line"),
        ("/phases/0", "id", json!(2), "duplicate phase id 2"),
        ("/phases/0", "id", json!(1.5), "non-integer phase id 1.5"),
        ("/phases/0", "name", json!(""), "phase 1: missing name"),
        (
            "/phases/0",
            "status",
            json!("done"),
            "phase 1: unknown status",
        ),
        ("/phases/0", "criteria", json!([]), "missing criteria"),
        (
            "/phases/0",
            "criteria",
            json!([{"verification": "x"}]),
            "unknown verification",
        ),
        (
            "/phases/0",
            "commands",
            json!(["x"]),
            "unknown command id x",
        ),
        (
            "/phases/0",
            "allowed_paths",
            json!("src"),
            "allowed_paths must be a list",
        ),
        (
            "/phases/0",
            "allowed_paths",
            json!([1]),
            "which is not a string",
        ),
        (
            "/phases/0",
            "allowedPaths",
            json!(["src"]),
            "write `allowed_paths`",
        ),
        (
            "/phases/0",
            "deliverables",
            json!([" "]),
            "blank deliverable",
        ),
        (
            "/phases/0",
            "depends_on",
            json!([1]),
            "phase 1 depends on itself",
        ),
        (
            "/phases/0",
            "depends_on",
            json!([9]),
            "depends on missing phase 9",
        ),
        (
            "/phases/0",
            "depends_on",
            json!([2]),
            "dependency cycle: 1 -> 2 -> 1",
        ),
        (
            "/phases/1",
            "name",
            json!("Polish"),
            "is the last but is not final",
        ),
    ] {
        let mut json = valid();
        json.pointer_mut(place).unwrap()[key] = value;
        let errors = errors(&json);
        assert!(errors.contains(expected), "{expected}: {errors}");
    }
}

#[test]
fn a_verdict_keeps_unknown_fields_and_the_order_of_keys() {
    let mut manifest = Manifest::parse(&valid().to_string()).unwrap();
    manifest.settle(1, PhaseStatus::Complete);

    let mut expected = valid();
    expected["phases"][0]["status"] = json!("complete");
    expected["run"]["status"] = json!("IN_PROGRESS");
    expected["run"]["current_phase"] = json!(2);
    assert_eq!(manifest.to_json().unwrap(), format!("{expected:#}\n"));

    manifest.set("task", "x".repeat(limits::FILE_BYTES as usize));
    assert!(manifest.to_json().is_err());
}

#[test]
fn broken_or_endlessly_nested_json_is_refused_with_its_line() {
    let nested = format!("{{\n\"a\": {}", "[".repeat(100_000));
    for text in ["{\n\"a\": 1,}", &nested, "\n[]"] {
        assert_eq!(Manifest::parse(text).unwrap_err().line(), Some(2));
    }
}

#[test]
fn any_value_in_any_place_gives_flaws_and_no_panic() {
    let places = [
        "/run",
        "/commands",
        "/commands/lint",
        "/phases",
        "/phases/1",
        "/phases/1/id",
        "/phases/1/criteria/0",
    ];
    for place in places {
        for value in [json!(-1.5), json!(true), json!([[null]]), json!(null)] {
            let mut json = valid();
            *json.pointer_mut(place).unwrap() = value;
            let mut manifest = Manifest::parse(&json.to_string()).unwrap();
            assert!(!manifest.flaws.is_empty(), "{json}");
            manifest.settle(2, PhaseStatus::Blocked);
        }
    }
}
