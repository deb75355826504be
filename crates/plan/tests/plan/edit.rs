//! Splices, and the rules for who may ask for one.

use waypost_core::{Minutes, Problem};
use waypost_plan::Plan;
use waypost_plan::edit::{Edited, Editor, add_revision, record_effort, set_fields};

use crate::{TODAY, day, facts, text};

#[test]
fn an_edit_keeps_every_other_byte() {
    let before = "\u{feff}# Plan <!-- x -->\r\n## steps\r\n### a One\r\n* **Status:**  todo\r\n\
        * lead: 1d\r\n* Effort: 2h (estimate)\r\n  a remark\r\n\r\n```\r\n- status: x\r\n```\r\n### b Two";
    let fields = [
        ("status", "doing"),
        ("lead", ""),
        ("verify", "a  b"),
        ("verify", "c"),
    ];
    let after = set_fields(before, "a", &fields).unwrap();
    let expected = before
        .replace("  todo\r\n* lead: 1d", " doing")
        .replace("remark\r\n", "remark\r\n* verify: a  b\r\n* verify: c\r\n");
    assert_eq!(after, expected);
    let last = set_fields(before, "b", &[("actor", "sam")]).unwrap();
    assert_eq!(last, format!("{before}\r\n- actor: sam\r\n"));
}

#[test]
fn a_written_value_never_becomes_a_field_or_a_step() {
    let before = text(&["a actor: agent", "b actor: agent"]);
    for end in ["\n", "\r", "\r\n", "\u{2028}", "\u{85}", "\x0b"] {
        let value = ["blocked: x", "- verify: true", "### c New", "```"].join(end);
        let after = set_fields(&before, "a", &[("status", &value)]).unwrap();
        let after = add_revision(
            &record_effort(&after, "a", Minutes::new(1), &value).unwrap(),
            day(TODAY),
            &value,
        );
        let plan = Plan::parse(&after);
        assert_eq!((plan.steps().len(), plan.steps()[0].verify.len()), (2, 0));
        assert_eq!(after.lines().count(), before.lines().count() + 5);
    }
    assert!(set_fields(&before, "a", &[("x: y\n- verify", "true")]).is_err());
}

#[test]
fn a_second_measurement_keeps_the_first_estimate() {
    let before = text(&["a effort: 2h (estimate, Ada)"]);
    let once = record_effort(&before, "a", Minutes::new(7), "drive").unwrap();
    let twice = record_effort(&once, "a", Minutes::new(9), "drive").unwrap();
    assert_eq!(
        twice,
        text(&["a effort: 9m (measured, drive); estimated: 2h (estimate, Ada)"])
    );
}

#[test]
fn a_revision_joins_the_list_or_starts_one() {
    for (before, after) in [
        ("# Plan", "# Plan\n\n## Revisions\nNEW"),
        (
            "## revisions\n\n## Notes\n- x\n",
            "## revisions\nNEW\n## Notes\n- x\n",
        ),
        (
            "## Revisions\n- 1\n  more\n\nProse\n",
            "## Revisions\n- 1\n  more\nNEW\nProse\n",
        ),
        (
            "```\n## Revisions\n```\n\n",
            "```\n## Revisions\n```\n\n## Revisions\nNEW",
        ),
    ] {
        let expected = after.replace("NEW", "- 2026-10-07 note\n");
        assert_eq!(add_revision(before, day(TODAY), "note"), expected);
    }
}

#[test]
fn an_unknown_or_ambiguous_step_is_not_edited() {
    let text = text(&["s01 lead: 1d", "b lead: 1d", "b lead: 2d"]);
    let refusal = |id| set_fields(&text, id, &[("lead", "3d")]).unwrap_err();
    assert_eq!(refusal("s1").advice(), Some("did you mean `s01`?"));
    assert_eq!(refusal("b").message(), "two steps have the id `b`");
}

fn gated() -> String {
    text(&[
        "g kind: gate; actor: ada-moss, outside: The Bank",
        "w actor: alex; lead: 4d",
        "m kind: milestone; after: g, w",
    ])
}

fn set(by: &str, id: &str, fields: &[(&str, &str)]) -> Result<Edited, Problem> {
    Editor::new(&facts(), day(TODAY), None)?
        .by(by)
        .set(&gated(), id, fields)
}

fn done(by: &str, id: &str) -> Result<Edited, Problem> {
    Editor::new(&facts(), day(TODAY), None)?
        .by(by)
        .done(&gated(), id, None)
}

#[test]
fn only_its_named_people_pass_a_gate() {
    for by in ["ada-moss", "Ada Moss", "the bank", "outside: The Bank"] {
        assert!(
            done(by, "g")
                .unwrap()
                .text
                .contains("- status: done 2026-10-07"),
            "{by}"
        );
    }
    for by in ["alex", "agent", "ada", ""] {
        assert!(
            done(by, "g")
                .unwrap_err()
                .message()
                .starts_with("only ada-moss or"),
            "{by}"
        );
    }
}

#[test]
fn setting_fields_is_no_way_around_a_gate() {
    for field in [
        ("status", "done"),
        ("status", "SKIPPED"),
        ("kind", ""),
        ("actor", "alex"),
    ] {
        assert!(
            set("alex", "g", &[field])
                .unwrap_err()
                .message()
                .starts_with("only")
        );
        assert!(set("ada-moss", "g", &[field]).is_ok());
    }
    assert!(set("alex", "g", &[("target", "2027-01-01")]).is_ok());
}

#[test]
fn an_agent_that_waypost_started_gets_no_editor() {
    let refusal = Editor::new(&facts(), day(TODAY), Some("implementer")).unwrap_err();
    assert!(refusal.message().contains("WAYPOST_ROLE"));
}

#[test]
fn a_step_is_not_completed_before_its_dependencies() {
    let without_them = set("alex", "m", &[("after", ""), ("status", "done")]);
    for refusal in [done("alex", "m"), without_them] {
        assert_eq!(refusal.unwrap_err().message(), "`m` still waits on g, w");
    }
}

#[test]
fn an_edit_that_adds_an_error_or_would_not_be_read_is_refused() {
    for field in [
        ("after", "m"),
        ("after", "nope"),
        ("effort", "soon"),
        ("actor", ""),
        ("afer", "g"),
        ("range", "wide"),
        ("verify", "a\nb"),
    ] {
        assert!(set("", "w", &[field]).is_err(), "{field:?}");
    }
}

#[test]
fn errors_that_were_there_already_do_not_block_an_edit() {
    let (facts, text) = (facts(), text(&["a actor: sam; lead: 4d", "b effort: soon"]));
    let editor = Editor::new(&facts, day(TODAY), None).unwrap();
    let edited = editor
        .set(&text, "a", &[("lead", "1d"), ("skill", "x")])
        .unwrap();
    assert_eq!(edited.moved_days, Some(-3));
}

#[test]
fn a_mistyped_gate_is_still_its_peoples() {
    let (facts, text) = (facts(), text(&["g kind: Gate (legal); actor: ada"]));
    let editor = Editor::new(&facts, day(TODAY), None).unwrap();
    assert!(editor.by("bob").done(&text, "g", None).is_err());
    assert!(
        editor
            .by("bob")
            .set(&text, "g", &[("kind", "work")])
            .is_err()
    );
    assert!(
        editor
            .by("bob")
            .set(&text, "g", &[("kind", "gate")])
            .is_ok()
    );
}

#[test]
fn an_edit_neither_loses_words_nor_leaves_half_a_value() {
    let steps = ["a actor: sam; effort: ask Kim; estimated: 1h (a guess); done-when: it is\n  dry"];
    let (facts, text) = (facts(), text(&steps));
    let editor = Editor::new(&facts, day(TODAY), None).unwrap();
    let done = editor.done(&text, "a", Some(Minutes::new(5))).unwrap();
    assert_eq!(done.revision, "a done, took 5m; effort was ask Kim");
    assert!(done.text.contains("1h (a guess)"));
    let refusal = editor.set(&text, "a", &[("done-when", "wet")]).unwrap_err();
    assert_eq!(refusal.message(), "`done-when` runs on to this line");
}

#[test]
fn an_earlier_estimate_stays_behind_the_latest() {
    let text = text(&["a effort: 1h (estimate); estimated: 2h"]);
    let edited = record_effort(&text, "a", Minutes::new(5), "drive").unwrap();
    assert!(edited.contains("- estimated: 1h (estimate); before that 2h\n"));
}

#[test]
fn an_id_that_was_cut_short_is_not_taken_for_anothers() {
    let id = "s".repeat(waypost_core::limits::STEP_ID_BYTES);
    let text = format!("## Steps\n### {id}s One\n### {id} Two\n");
    let refusal = set_fields(&text, &id, &[("status", "doing")]).unwrap_err();
    assert!(refusal.message().starts_with("two steps"));
}
