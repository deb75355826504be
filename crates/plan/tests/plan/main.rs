//! The crate as an embedder sees it.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod blocks;
mod closes;
mod edit;
mod forecast;
mod gantt;
mod parse;
mod parts;
mod properties;
mod schedule;
mod vectors;

use waypost_core::Date;
use waypost_plan::{Plan, PlanStatus, ProjectFacts, Schedule};

/// A Wednesday.
const TODAY: &str = "2026-10-07";

fn facts() -> ProjectFacts {
    ProjectFacts::new(Some("alex"), ["sam", "kim"])
}

fn day(text: &str) -> Date {
    text.parse().unwrap()
}

/// A plan's text from `id key: value; key: value` lines. Alex has five hours a week.
fn text(steps: &[impl AsRef<str>]) -> String {
    let mut text = "---\ncapacity: alex 5h/week\n---\n## Steps\n".to_owned();
    for step in steps {
        let (id, fields) = step.as_ref().split_once(' ').unwrap();
        text += &format!("\n### {id} Step {id}\n- {}\n", fields.replace("; ", "\n- "));
    }
    text
}

fn plan(steps: &[impl AsRef<str>]) -> Plan {
    Plan::parse(&text(steps))
}

fn schedule(plan: &Plan) -> Schedule<'_> {
    plan.schedule(day(TODAY), None).unwrap()
}

fn status(plan: &Plan) -> PlanStatus {
    schedule(plan).status(&facts())
}
