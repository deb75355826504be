//! The plan that a new project starts with.

use waypost_core::Date;
use waypost_core::text::one_line;

use crate::Actor;

/// Who takes a new plan's first step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FirstStep<'a> {
    /// The owner, by slug; the agent, if there is none.
    Owner(Option<&'a str>),
    /// The agent, with an empty `verify:` to fill in.
    Agent,
}

/// A plan of two steps: the next action, and a milestone for the deliverable.
pub fn skeleton(date: Date, next_action: &str, deliverable: &str, first: FirstStep<'_>) -> String {
    let title = |text, default: &str| match one_line(text, usize::MAX) {
        title if title.is_empty() => default.to_owned(),
        title => title,
    };
    let next_action = title(next_action, "Decide the first step");
    let deliverable = title(deliverable, "Delivered");
    let actor = match first {
        FirstStep::Owner(Some(slug)) if waypost_codec::is_slug(slug) => {
            Actor::Person(slug.to_owned())
        }
        _ => Actor::Agent,
    };
    let verify = match first {
        FirstStep::Agent => "- verify:\n",
        FirstStep::Owner(_) => "",
    };
    format!(
        "---
plan_version: \"1\"
baseline: {date}
---
# Plan

List the steps to the deliverable. Give each an `actor` (`agent`, a person's slug or
`outside: <name>`), the steps it comes `after`, and an `effort` such as `2h (estimate)`.
An agent's step needs a `verify` command that passes only once the step is done.
Check the result with `waypost plan lint`.

## Steps

### s01 {next_action}
- actor: {actor}
- kind: work
- status: todo
{verify}
### m1 {deliverable}
- kind: milestone
- after: s01

## Scenarios

## Revisions
- {date} baseline: first version
"
    )
}
