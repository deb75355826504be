//! `waypost drive`: from a plan to merged work, and back into the plan.

mod audit;
mod crashes;
mod formats;
mod grades;
mod held_out;
mod journeys;
mod live;
mod one_branch;
mod preflight;
mod real_runners;
mod records;
mod released;
mod several;
mod splitting;
mod steering;
mod steps;
mod tests_first;
mod undoing;
mod watching;
mod words;

use serde_json::json;

use crate::foreman::yard::{HONEST, Yard, eventually, until_file};
use crate::sandbox::Ran;

const PLAN: &str = "projects/calc/PLAN.md";
const STATE: &str = "projects/calc/STATE.md";

/// A step that is met by `src/<id>.txt` holding its id, with `more` lines below.
fn step(id: &str, more: &str) -> String {
    format!("### {id} Write {id}\n- actor: agent\n- verify: grep -q {id} src/{id}.txt\n{more}\n")
}

/// The calculator, with a committed project whose plan has `steps`.
fn project(agent: &str, steps: &[String]) -> Yard {
    let yard = Yard::new(agent, json!({}), Vec::new());
    add_records(&yard, steps);
    yard.commit("Plan");
    yard
}

fn add_records(yard: &Yard, steps: &[String]) {
    let context = "context_version: \"1\"\nsummary: s\nread_when: r\nas_of: 2027-03-01\nkeep: home\naudience: Ada";
    yard.write(
        "projects/calc/PROJECT.md",
        format!("---\nowner: ada\nid: calc\n{context}\n---\n# Calculator\n"),
    );
    yard.write(STATE, format!("---\n# a comment\nid: \"calc:state\"\nphase: building\nnext_actor: ada\n{context}\n---\n# State\n\n## Next action\n\nDrive\n\n## Open threads\n\n- one\n"));
    yard.write(
        PLAN,
        format!(
            "# Plan\n\n<!-- a comment -->\n\n## Steps\n\n{}",
            steps.concat()
        ),
    );
}

fn drive(yard: &Yard, flags: &str) -> Ran {
    yard.waypost(&format!("drive --date 2027-03-02 {flags}"))
}

/// Each step's id and the word of its status, as the plan has them.
fn statuses(yard: &Yard) -> String {
    let plan = waypost_plan::Plan::parse(&yard.read(PLAN));
    let each: Vec<_> = plan
        .steps()
        .iter()
        .map(|step| format!("{} {}", step.id, step.status.word()))
        .collect();
    each.join(", ")
}

/// How many commits on `main` say that they landed `id`.
fn landings(yard: &Yard, id: &str) -> usize {
    yard.git("log main")
        .matches(&format!("Waypost-Goal: calc/{id} "))
        .count()
}

/// A gate of Ada's.
fn gate(id: &str, after: &str) -> String {
    format!("### {id} Decide\n- kind: gate\n- actor: ada\n- after: {after}\n\n")
}

/// Changes the plan as an editor would.
fn edit(yard: &Yard, old: &str, new: &str) {
    let text = yard.read(PLAN);
    assert!(text.contains(old), "no `{old}` in:\n{text}");
    yard.write(PLAN, text.replacen(old, new, 1));
}

/// An honest agent that says when it has begun `id`, and ends that turn once the test writes `../go`.
fn slow_on(id: &str) -> String {
    format!(
        r#"{HONEST}; [ "$WAYPOST_GOAL" != {id} ] || {{ echo $$ > "$TOP/begun"; {}; }}"#,
        until_file("go")
    )
}

/// Waits until `status` has `text` among its next actions.
fn until_asked(yard: &Yard, text: &str) {
    eventually(text, || {
        yard.waypost("status --json").json()["next"]
            .to_string()
            .contains(text)
    });
}
