//! The plan in an agent's reply, and what is wrong with it.

use waypost_core::text::{one_line, printable};
use waypost_core::{Date, Level};
use waypost_plan::{Actor, Plan, ProjectFacts, StepKind, StepStatus};

pub(super) const FORMAT: &str = include_str!("format.md");
const NAME_CHARS: usize = 80;

/// One reply, read.
pub(super) struct Candidate {
    /// What the agent calls the project.
    pub(super) name: Option<String>,
    /// The whole of `PLAN.md`.
    pub(super) text: String,
    pub(super) plan: Plan,
    /// Why it cannot be used.
    pub(super) errors: Vec<String>,
    /// What is worth a repair, but not a refusal.
    pub(super) weaknesses: Vec<String>,
}

impl Candidate {
    pub(super) fn read(reply: &str, facts: &ProjectFacts, today: Date, has_tester: bool) -> Self {
        // What is stored is what a terminal shows, so no escape can hide part of a command.
        let (name, steps) = extract(&printable(reply));
        let mut text =
            format!("---\nplan_version: \"1\"\nbaseline: {today}\n---\n# Plan\n\n{steps}\n");
        if !steps.lines().any(|line| is_section(line, "Revisions")) {
            text += &format!("\n## Revisions\n- {today} baseline: drafted by an agent\n");
        }
        let plan = Plan::parse(&text);
        let mut candidate = Self {
            name,
            text,
            plan,
            errors: Vec::new(),
            weaknesses: Vec::new(),
        };
        if candidate.plan.steps().is_empty() || FORMAT.contains(&steps) {
            let error = "the reply holds no plan of its own with steps under `## Steps`";
            candidate.errors.push(error.to_owned());
        } else {
            candidate.judge(facts, has_tester);
        }
        candidate
    }

    fn judge(&mut self, facts: &ProjectFacts, has_tester: bool) {
        for finding in self.plan.lint(facts) {
            let line = finding.line.map(|line| format!("line {line}: "));
            let said = format!(
                "{}{} ({})",
                line.unwrap_or_default(),
                finding.message,
                finding.code
            );
            if finding.level == Level::Error {
                self.errors.push(said);
            } else if finding.code == "plan:field:ignored" {
                self.weaknesses.push(said);
            }
        }
        for step in self.plan.steps() {
            let place = format!("line {}: `{}`", step.line, one_line(&step.id, 40));
            if step.status != StepStatus::Todo {
                let status = step.status.word();
                self.errors.push(format!(
                    "{place} is marked {status}, but no work has been done"
                ));
            }
            if step.kind != StepKind::Work || step.actors != [Actor::Agent] {
                continue;
            }
            let lacks = [
                (step.verify.is_empty() && !has_tester).then_some("`verify` line to prove it"),
                step.description
                    .trim()
                    .is_empty()
                    .then_some("text that tells its agent what to build"),
            ];
            self.weaknesses.extend(
                lacks
                    .iter()
                    .flatten()
                    .map(|it| format!("{place} has no {it}")),
            );
        }
    }
}

/// The plan in `reply`, from `## Steps` on.
pub fn steps_in(reply: &str) -> String {
    extract(&printable(reply)).1
}

fn is_section(line: &str, name: &str) -> bool {
    let heading = line.strip_prefix("## ");
    heading.is_some_and(|heading| heading.trim().eq_ignore_ascii_case(name))
}

/// The plan's title, and its text from `## Steps` on. It may come in tags, in a fence or bare.
fn extract(reply: &str) -> (Option<String>, String) {
    let lines: Vec<_> = reply.lines().collect();
    let opening = lines.iter().rposition(|line| line.trim() == "<plan>");
    let lines = &lines[opening.map_or(0, |at| at + 1)..];
    let closing = lines.iter().position(|line| line.trim() == "</plan>");
    let lines = &lines[..closing.unwrap_or(lines.len())];
    let start = lines.iter().position(|line| is_section(line, "Steps"));
    // A plan that was opened and never closed was cut short.
    let Some(start) = start.filter(|_| opening.is_none() || closing.is_some()) else {
        return (None, String::new());
    };
    let (before, mut steps) = lines.split_at(start);
    let is_fence = |line: &&str| line.starts_with("```");
    if before.iter().copied().filter(is_fence).count() % 2 == 1 {
        steps = &steps[..steps.iter().rposition(is_fence).unwrap_or(0)];
    }
    let title = before.iter().rev().find_map(|line| line.strip_prefix("# "));
    let name = title.map(|title| one_line(title, NAME_CHARS));
    let name = name.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("plan"));
    (name, steps.join("\n").trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: &str =
        "## Steps\n### s01 Greet\n- actor: agent\n- verify: sh test.sh\n\n```sh\nhi\n```";

    fn read(reply: &str) -> Candidate {
        let facts = ProjectFacts::new(Some("ada"), ["ada"]);
        Candidate::read(reply, &facts, "2027-03-01".parse().unwrap(), false)
    }

    #[test]
    fn a_plan_is_the_same_in_tags_in_a_fence_or_bare() {
        let bare = read(&format!("# Greeter\n{STEPS}"));
        assert!(bare.errors.is_empty() && bare.weaknesses.is_empty());
        for reply in [
            format!(
                "# Notes\nI put it in `<plan>`:\n<plan>\n# Greeter\n{STEPS}\n</plan>\nGood luck!"
            ),
            format!("Here:\n```markdown\n# Greeter\n{STEPS}\n```\nGood luck!"),
            format!("<plan>\n````\n# Greeter\n{STEPS}\n````\n</plan>").replace('\n', "\r\n"),
            format!("---\nbaseline: 1999-01-01\n---\n# Greeter\n{STEPS}"),
        ] {
            let found = read(&reply);
            assert_eq!(
                (found.name.as_deref(), &found.text),
                (Some("Greeter"), &bare.text)
            );
        }
    }

    #[test]
    fn prose_the_example_and_half_a_plan_are_no_plan() {
        for reply in ["", "I cannot.", FORMAT, &format!("<plan>\n{STEPS}")] {
            assert!(read(reply).errors[0].contains("holds no plan"), "{reply}");
        }
    }

    #[test]
    fn a_step_that_claims_progress_is_refused() {
        for status in ["done", "Done 2027-02-01", "skipped", "doing"] {
            let found = read(&STEPS.replace("- verify", &format!("- status: {status}\n- verify")));
            assert!(
                found.errors[0].contains("no work has been done"),
                "{status}"
            );
        }
    }

    #[test]
    fn no_escape_hides_part_of_a_command() {
        let found = read(&STEPS.replace("sh test.sh", "rm x \x1b[2K\r#true"));
        assert_eq!(found.plan.steps()[0].verify, ["rm x #true"]);
    }
}
