//! The issues that a step closes.

use waypost_plan::Plan;
use waypost_plan::edit::Editor;

use crate::{TODAY, day, facts, text};

#[test]
fn only_references_are_the_field() {
    for (value, closes) in [
        ("#12, my-team/app.js#3", &["#12", "my-team/app.js#3"][..]),
        ("the gap in #12", &[]),
        ("app#3", &[]),
        ("#", &[]),
    ] {
        let plan = Plan::parse(&text(&[&format!("a actor: agent; closes: {value}")]));
        let step = plan.step("a").unwrap();
        assert!(
            step.closes
                .iter()
                .map(ToString::to_string)
                .eq(closes.iter().copied())
        );
        assert_eq!(step.description.contains(value), closes.is_empty());
    }
}

#[test]
fn an_edit_refuses_what_would_not_be_read() {
    let (plan, facts) = (text(&["a actor: agent"]), facts());
    let editor = Editor::new(&facts, day(TODAY), None).unwrap();
    assert!(editor.set(&plan, "a", &[("closes", "#12")]).is_ok());
    let refusal = editor.set(&plan, "a", &[("closes", "12")]).unwrap_err();
    assert!(refusal.message().contains("names no issue"));
}
