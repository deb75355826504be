//! Parents, and a milestone that wants no date.

use waypost_core::Level;
use waypost_plan::Plan;
use waypost_plan::edit::{Editor, set_fields};

use crate::{TODAY, day, facts, text};

/// A plan whose first step has `fields`.
fn with_parent(fields: &str) -> String {
    text(&[
        &format!("p actor: agent; {fields}"),
        "one actor: agent",
        "two actor: agent",
        "m kind: milestone; after: p; target: None",
    ])
}

fn findings(plan: &Plan) -> Vec<(Level, &'static str)> {
    let findings = plan.lint(&facts()).into_iter();
    findings.map(|it| (it.level, it.code)).collect()
}

#[test]
fn parts_are_steps_that_the_parent_waits_on() {
    let plan = Plan::parse(&with_parent("**Parts:** one,two; after: two, one"));
    let parent = plan.step("p").unwrap();
    assert_eq!(parent.parts, ["one", "two"]);
    assert_eq!(parent.description, "");
    assert_eq!(plan.step("m").unwrap().target, None);
    assert_eq!(findings(&plan), []);
}

#[test]
fn a_step_that_could_start_before_a_part_is_no_parent() {
    for parts in ["one, two", "one, nine", "p", "one, the rest"] {
        let plan = Plan::parse(&with_parent(&format!("after: one; parts: {parts}")));
        assert!(plan.step("p").unwrap().parts.is_empty(), "{parts}");
        assert_eq!(findings(&plan), [(Level::Warn, "plan:field:ignored")]);
    }
}

#[test]
fn parts_that_name_no_step_are_description() {
    let plan = Plan::parse(&with_parent("parts: screws, m3"));
    assert_eq!(plan.step("p").unwrap().description, "- parts: screws, m3");
    assert_eq!(findings(&plan), []);
}

#[test]
fn an_edit_sets_parts_unless_they_would_not_be_read() {
    let (before, facts) = (with_parent("after: one"), facts());
    let fields = [("after", "one, two"), ("parts", "two")];
    let parent = set_fields(&before, "p", &fields).unwrap();
    assert_eq!(Plan::parse(&parent).step("p").unwrap().parts, ["two"]);

    let editor = Editor::new(&facts, day(TODAY), None).unwrap();
    assert!(editor.set(&before, "p", &fields).is_ok());
    assert!(editor.set(&parent, "p", &[("parts", "")]).is_ok());
    for (text, field, words) in [
        (&before, ("parts", "two"), "all in `after`"),
        (&parent, ("after", "one"), "all in `after`"),
        (&before, ("parts", "nine"), "names no step"),
    ] {
        let refusal = editor.set(text, "p", &[field]).unwrap_err();
        assert!(refusal.message().contains(words), "{refusal}");
    }
}
