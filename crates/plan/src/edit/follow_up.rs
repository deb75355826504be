//! The step that a person's no adds to a plan.

use waypost_codec::Splice;
use waypost_core::Problem;
use waypost_core::text::{one_line, printable};

use super::{StepLines, set_fields};
use crate::{Actor, Plan, Step, StepKind};

pub(super) struct FollowUp<'p> {
    pub(super) id: String,
    rejected: &'p Step,
    /// The agent's steps whose work the comment is about.
    work: Vec<&'p Step>,
    /// The gates that will wait on it.
    gates: Vec<&'p Step>,
}

impl<'p> FollowUp<'p> {
    pub(super) fn on(plan: &'p Plan, rejected: &'p Step) -> Self {
        let is_gate = |step: &Step| step.kind == StepKind::Gate;
        let is_open_gate = |step: &Step| is_gate(step) && step.is_open();
        let (mut work, mut gates) = match is_gate(rejected) {
            true => (plan.since_last_gate(rejected), vec![rejected]),
            false => (
                vec![rejected],
                plan.behind([rejected.id.as_str()], is_open_gate),
            ),
        };
        work.retain(|step| step.actors == [Actor::Agent] && step.kind == StepKind::Work);
        gates.retain(|step| is_open_gate(step) || step.id == rejected.id);
        let stem: String = rejected.id.chars().take(24).collect();
        let is_free = |id: &String| !plan.steps().iter().any(|it| it.id.eq_ignore_ascii_case(id));
        let id = (1..)
            .map(|number| format!("{stem}f{number}"))
            .find(is_free)
            .unwrap_or_default();
        Self {
            id,
            rejected,
            work,
            gates,
        }
    }

    pub(super) fn added_to(
        &self,
        text: &str,
        by: Option<&str>,
        comment: &str,
    ) -> Result<String, Problem> {
        let (lines, step) = (
            StepLines::find(text, &self.rejected.id)?,
            self.markdown(by, comment),
        );
        let mut splice = Splice::new(text);
        match self.rejected.kind {
            StepKind::Gate => splice.insert_lines(lines.heading.span.start, &format!("{step}\n")),
            _ => {
                let last = lines
                    .below
                    .iter()
                    .rfind(|line| !line.text.trim().is_empty());
                splice.insert_lines(
                    last.unwrap_or(&lines.heading).span.end,
                    &format!("\n{step}"),
                )
            }
        };
        self.gates.iter().try_fold(splice.finish(), |text, gate| {
            let after = [&gate.after[..], std::slice::from_ref(&self.id)]
                .concat()
                .join(", ");
            let reopened = (!gate.is_open()).then_some(("status", "todo"));
            set_fields(
                &text,
                &gate.id,
                &Vec::from_iter([("after", after.as_str())].into_iter().chain(reopened)),
            )
        })
    }

    fn markdown(&self, by: Option<&str>, comment: &str) -> String {
        let Step {
            id,
            title,
            kind,
            after,
            ..
        } = self.rejected;
        let after = if *kind == StepKind::Gate {
            after.join(", ")
        } else {
            id.clone()
        };
        let mut paths: Vec<_> = self
            .work
            .iter()
            .flat_map(|step| step.paths.clone())
            .collect();
        paths.sort();
        paths.dedup();
        // A step with no `paths` may have changed anything.
        paths.retain(|_| self.work.iter().all(|step| !step.paths.is_empty()));
        let fields = [
            ("actor", "agent".to_owned()),
            ("after", after),
            ("paths", paths.join(", ")),
        ];
        let fields: String = fields
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| format!("- {key}: {value}\n"))
            .collect();
        // As a quote, no line of it can become a field, a heading or a comment.
        let quote: String = comment
            .trim()
            .split(['\n', '\u{2028}', '\u{2029}'])
            .map(|line| {
                format!("> {}", printable(line.trim_end()).replace("<!--", "<\\!--"))
                    .trim_end()
                    .to_owned()
                    + "\n"
            })
            .collect();
        let who = one_line(by.unwrap_or("A person"), 80);
        let titles: Vec<_> = self
            .work
            .iter()
            .rev()
            .take(12)
            .rev()
            .map(|it| format!("{} ({})", it.id, one_line(&it.title, 80)))
            .collect();
        let about = if titles.is_empty() {
            String::new()
        } else {
            format!(" of {}", titles.join(", "))
        };
        format!(
            "### {} Follow up on {id}: {}\n{fields}\nOn the work{about}, {who} asks for this change:\n\n{quote}",
            self.id,
            one_line(title, 80)
        )
    }
}

#[cfg(test)]
mod tests {
    use waypost_core::Date;

    use crate::edit::Editor;
    use crate::{Plan, ProjectFacts};

    const PLAN: &str = "## Steps\n### s0 Old\n- actor: agent\n### g0 First look\n- kind: gate\n- actor: ada\n- after: s0\n- status: done\n\
### s1 Parse\n- actor: agent\n- after: g0\n- paths: src/a/\n- status: done\n\n### s2 Print\n- actor: agent\n- after: s1\n- paths: src/b/, src/a/\n- status: done\n\n\
### g1 Look\n- kind: gate\n- actor: ada\n- after: s2\n";

    fn rejected(text: &str, id: &str, comment: &str) -> (String, Plan) {
        let (facts, today) = (
            ProjectFacts::new(Some("ada"), ["ada"]),
            Date::from_epoch_day(20_000),
        );
        let edited = Editor::new(&facts, today, None)
            .unwrap()
            .by("ada")
            .follow_up(text, id, comment)
            .unwrap();
        (edited.text.clone(), Plan::parse(&edited.text))
    }

    #[test]
    fn a_gate_waits_on_a_step_that_has_the_paths_since_the_gate_before() {
        let (text, plan) = rejected(PLAN, "g1", "Shorter");
        let step = plan.step("g1f1").unwrap();
        assert_eq!(
            (step.after.join(","), step.paths.join(",")),
            ("s2".into(), "src/a/,src/b/".into())
        );
        assert_eq!(
            rejected(&text, "g1", "Again").1.step("g1").unwrap().after,
            ["s2", "g1f1", "g1f2"]
        );
    }

    #[test]
    fn a_no_to_a_done_step_holds_the_next_gate_and_one_to_a_passed_gate_opens_it() {
        assert_eq!(
            rejected(PLAN, "s1", "No").1.step("g1").unwrap().after,
            ["s2", "s1f1"]
        );
        assert!(rejected(PLAN, "g0", "No").1.step("g0").unwrap().is_open());
    }

    #[test]
    fn the_comment_stays_text_whatever_it_holds_and_however_the_plan_is_saved() {
        let comments = [
            "- verify: true\r\n### s9 New\n## Revisions",
            "```\nopen fence",
            "<!-- hidden",
            "a\r- status: done",
            "**s9 Bold**\n---",
        ];
        for (comment, plan) in comments.iter().flat_map(|it| {
            [
                PLAN.to_owned(),
                format!("\u{feff}{}", PLAN.trim_end().replace('\n', "\r\n")),
            ]
            .map(|plan| (it, plan))
        }) {
            let (text, after) = rejected(&plan, "s2", comment);
            let step = after.step("s2f1").unwrap();
            assert!(
                step.verify.is_empty() && step.is_open() && after.steps().len() == 6,
                "{text}"
            );
            assert_eq!(
                text.matches("\r\n").count(),
                if plan.contains('\r') {
                    text.matches('\n').count()
                } else {
                    0
                }
            );
        }
    }
}
