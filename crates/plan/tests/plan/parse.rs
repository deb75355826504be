//! The file's grammar, and what lint says about it.

use waypost_core::{Level, Minutes, limits};
use waypost_plan::{Actor, FirstStep, Plan, StepStatus, TimeSource, skeleton, value};

use crate::{TODAY, day, facts, plan, schedule};

/// A plan whose first step has `lines` below its actor.
fn with_lines(lines: &str) -> Plan {
    let end = "### m1 End\n- kind: milestone\n- status: done";
    Plan::parse(&format!(
        "## Steps\n### s1 One\n- actor: agent\n{lines}\n{end}\n"
    ))
}

fn codes(plan: &Plan) -> Vec<&'static str> {
    plan.lint(&facts()).iter().map(|it| it.code).collect()
}

#[test]
fn every_verify_comes_through_verbatim() {
    let commands = [
        r#"grep -q "a  *b*" __init__.py && test \$x <in >out # [x](y) &amp;"#,
        "echo `date`",
        "$(which a) && `which b`",
    ];
    let lines = commands.map(|it| format!("- verify: {it}\n")).concat();
    let plan = with_lines(&format!(
        "{lines}- verify:\n* **Verify:** `a`\n- verify: `` b `c` ``"
    ));
    assert_eq!(
        plan.steps()[0].verify,
        [&commands[..], &["a", "b `c`"]].concat()
    );
    assert_eq!(codes(&plan), [""; 0]);
}

#[test]
fn whatever_was_meant_as_a_field_is_found() {
    for lines in [
        "- verfy: make",
        "- veirfy: make",
        "- Verification: make",
        "  - verify: make",
        "\t* verify: make",
        "-verify: make",
        "- verify : make",
        "- verify： make",
        "- verify make",
        "- `verify`: make",
        "- [ ] verify: make",
        "1. verify: make",
        "Some prose.\n\nverify: make",
        "- verify:\n  - make",
        "- verify:\n\n```sh\nmake\n```",
        "- verify: make \\\n  check",
        "- verify: |\n    make",
        "- afer: m1",
        "- depends on: m1",
        "- depends_on: m1",
        "- done when: it works",
        "- owner: sam",
        "effort: 3h",
        "- tests: npm test",
        "- range: wide",
        "- replaces: M1",
        "- replaces: `m1`",
        "- replaces: m1 and m2",
        "- parts: M1",
        "- replace: m1",
        "- prats: m1",
        "  - replaces: m1",
        "replaces: m1",
        "- replaces: s1\n- replaces: m1",
    ] {
        assert_eq!(codes(&with_lines(lines)), ["plan:field:ignored"], "{lines}");
    }
    for prose in [
        "- replaces: the old exporter",
        "- parts: M8 screws, nails",
        "- ports: 80",
        "Replaced: the table of m1",
    ] {
        assert_eq!(codes(&with_lines(prose)), [""; 0], "{prose}");
    }
}

#[test]
fn a_lost_check_or_dependency_of_an_open_step_is_an_error() {
    for (lines, level) in [
        ("- verfy: make", Level::Error),
        ("- verify: make\n  parts: m1", Level::Error),
        ("- verify: make\n  check", Level::Error),
        ("\nProse.\nverify: make", Level::Error),
        ("- depends-on: m1", Level::Error),
        ("- verify: make\n\nVerify: it looks right", Level::Warn),
        ("\nProse.\n- needs: patience", Level::Warn),
        ("- status: done\n- verfy: make", Level::Warn),
        ("- verify: `false`.", Level::Error),
        ("- after: m1\n- after: m1, m1", Level::Error),
        ("- status: todo\nProse\n- status: done", Level::Error),
        ("- state: blocked: legal", Level::Error),
        ("- files: docs/", Level::Error),
        (
            "- verify: make\n\nProse\n- Tests: the empty one too",
            Level::Warn,
        ),
        ("- actor: sam\n- check: the date", Level::Warn),
        ("- owner: sam", Level::Warn),
    ] {
        let found = &with_lines(lines).lint(&facts())[0];
        let last = 4 + lines.matches('\n').count();
        assert_eq!((found.level, found.line), (level, Some(last)), "{lines}");
    }
}

#[test]
fn a_step_under_the_wrong_heading_is_found() {
    let level = |plan: Plan| {
        let mut found = plan.lint(&facts()).into_iter();
        found
            .find(|it| it.code == "plan:step:stray")
            .map(|it| it.level)
    };
    let stray = "s2 Two\n\nProse\n- actor: agent";
    assert_eq!(
        level(with_lines(&format!("###{stray}"))),
        Some(Level::Error)
    );
    assert_eq!(
        level(with_lines("## notes\n- status: draft\n## Steps")),
        None
    );
    assert_eq!(
        level(Plan::parse(&format!("## Tasks\n### {stray}"))),
        Some(Level::Error)
    );
    assert_eq!(
        level(with_lines(&format!("#### {stray}"))),
        Some(Level::Error)
    );
    assert_eq!(
        level(with_lines(&format!("## {stray}"))),
        Some(Level::Error)
    );
    let parked = with_lines(&format!("## Later\n### {stray}\n## Steps"));
    let notes = schedule(&parked).status(&facts()).notes;
    assert_eq!(notes.last().unwrap().steps, ["s2"]);
    assert_eq!(level(parked), None);
    assert_eq!(level(with_lines("#### notes\nProse")), None);
}

#[test]
fn a_deadline_that_is_no_date_is_never_dropped_in_silence() {
    let (plan, mut facts) = (with_lines("- after: m2"), facts());
    facts.unread_deadline = Some("01.01.2027".into());
    let findings = plan.lint(&facts);
    assert!(findings[0].message.ends_with("did you mean `m1`?"));
    assert_eq!(findings[1].code, "plan:deadline:unread");
    assert!(
        schedule(&plan).status(&facts).notes[0]
            .message
            .contains("`01.01.2027`")
    );
}

#[test]
fn prose_and_code_are_the_description_and_no_fields() {
    let description = "- note: keep it\n\nStatus: unclear\n```md\n### s9 No\n- status: done\n```\n#### More\n=======";
    let plan = with_lines(&format!("- part: none\n{description}\n- paths: `a/`, b"));
    let step = &plan.steps()[0];
    assert_eq!(
        (step.description.as_str(), &step.status),
        (description, &StepStatus::Todo)
    );
    assert_eq!(step.paths, ["a/", "b"]);
    assert_eq!((plan.steps().len(), codes(&plan)), (2, vec![]));
}

#[test]
fn parse_problems_come_header_first_then_by_line_then_values() {
    let plan = Plan::parse(
        "---\nbuffer_days: -1\n---\n## Steps\n### S1 Bad id\n- effort: soon\n### s2\n\
         <<<<<<< HEAD\n=======\n>>>>>>> other\n## Scenarios\n- working: a. s2 -> 2027-02-30\n\
         ## Revisions\n- undated\n```\n## Steps\n",
    );
    let findings = plan.lint(&facts());
    let problems = findings.iter().filter(|it| it.code == "plan:parse");
    let lines: Vec<_> = problems.map(|it| it.line.unwrap()).collect();
    assert_eq!(lines, [1, 5, 7, 8, 9, 10, 12, 14, 15, 6]);
    assert_eq!(plan.steps().len(), 2);
}

#[test]
fn a_header_that_never_closes_leaves_the_steps_readable() {
    let plan = Plan::parse("---\ncapacity: alex 1h/week\n## Steps\n### s1 One\n- actor: agent\n");
    assert_eq!((plan.steps().len(), codes(&plan)[0]), (1, "plan:parse"));
}

#[test]
fn findings_come_in_their_documented_order() {
    let plan = plan(&[
        "a actor: Alex; kind: chore; after: nope, a; afer: b",
        "b actor: agent, zoe; kind: gate; effort: 5h",
        "b status: todo",
    ]);
    let expected = "step:duplicate-id step:kind step:actor after:unknown field:ignored gate:agent \
        duration:no-source outside:no-window outside:no-fallback human:too-long target:missing \
        step:no-actor after:cycle milestone:missing";
    assert_eq!(codes(&plan).join(" ").replace("plan:", ""), expected);
}

#[test]
fn values_fit_their_grammars_or_are_absent() {
    let source = |text| value::duration(text).unwrap().source;
    assert_eq!(
        source("3h of driving ( measured, Ada)"),
        Some(TimeSource::Measured)
    );
    for text in [
        "3h (estimated)",
        "3h (Estimate)",
        "3h (x) (estimate)",
        "3h (estimate",
    ] {
        assert_eq!(source(text), None, "{text}");
    }
    assert_eq!(value::target("2027-03-01, maybe"), Some(day("2027-03-01")));
    assert_eq!(value::target("2027-03-01x"), None);
    assert_eq!(value::window("2027-03-02..2027-03-01"), None);
    assert_eq!(
        value::status("DONE 2027-02-30"),
        Some(StepStatus::Done(None))
    );
    for text in ["blocked:", "done yesterday", "todos"] {
        assert_eq!(value::status(text), None, "{text}");
    }
    assert_eq!(
        value::actors("Outside: A, B"),
        [Actor::Outside("A, B".into())]
    );
    assert_eq!(value::actors("sam,, sam"), [Actor::Person("sam".into())]);
}

#[test]
fn capacity_skips_remarks_and_the_last_mention_wins() {
    let found =
        value::capacity("ada 1h/week, Ada: 2,5 hours / week (was ada 9h/week); b-2 1h/week");
    let expected = [("ada", 150), ("b-2", 60)].map(|(who, it)| (who.to_owned(), Minutes::new(it)));
    assert_eq!(found, expected.into());
}

#[test]
fn a_skeleton_keeps_titles_on_their_line_and_has_no_error() {
    for first in [
        FirstStep::Agent,
        FirstStep::Owner(Some("alex")),
        FirstStep::Owner(None),
    ] {
        let plan = Plan::parse(&skeleton(day(TODAY), "Sand\n- verify: x", "", first));
        assert_eq!(plan.steps()[0].title, "Sand - verify: x");
        assert_eq!(codes(&plan), ["plan:target:missing"]);
    }
}

#[test]
fn a_plan_past_the_limit_on_steps_is_not_scheduled() {
    let plan = Plan::parse(&format!(
        "## Steps\n{}",
        "### a b\n".repeat(limits::PLAN_STEPS + 9)
    ));
    assert_eq!(plan.steps().len(), limits::PLAN_STEPS);
    let refusal = plan.schedule(day(TODAY), None).unwrap_err();
    assert!(refusal.message().contains("limit of 250000 steps"));
}

#[test]
fn a_plan_past_the_limit_on_list_items_is_not_read() {
    let plan = with_lines(&format!("- after: {}", "a,".repeat(limits::PLAN_PIECES)));
    let refusal = plan.schedule(day(TODAY), None).unwrap_err();
    assert!(refusal.message().ends_with("2000000 lines and commas"));
    assert_eq!(codes(&plan)[0], "plan:parse");
}
