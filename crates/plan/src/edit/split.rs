//! Smaller steps for one that is too big. They are written anew from the fields that a part may have,
//! so nothing else in a proposal reaches the plan.

use std::collections::HashSet;

use waypost_codec::Splice;
use waypost_core::Problem;
use waypost_core::text::{one_line, printable, quoted};

use super::{StepLines, set_fields};
use crate::{Actor, Plan, Step, StepKind, StepStatus};

const PARTS: std::ops::RangeInclusive<usize> = 2..=12;
/// Between a step and its parts, in a revision.
const SPLIT_INTO: &str = " split into ";

pub(super) struct Split<'p> {
    plan: &'p Plan,
    parent: &'p Step,
    parts: Vec<Step>,
}

impl<'p> Split<'p> {
    pub(super) fn of(plan: &'p Plan, parent: &'p Step, proposal: &str) -> Result<Self, Problem> {
        plan.check_splittable(parent)?;
        let proposed = Plan::parse(&printable(proposal));
        let split = Self {
            plan,
            parent,
            parts: proposed.steps,
        };
        let mut mistakes = Vec::from_iter(proposed.problems.iter().map(|it| it.message.clone()));
        if !PARTS.contains(&split.parts.len()) {
            let (least, most) = PARTS.into_inner();
            mistakes.push(format!(
                "there must be {least} to {most} steps under `## Steps`"
            ));
        }
        for part in split.parts.iter().take(*PARTS.end()) {
            mistakes.extend(
                split
                    .mistakes_in(part)
                    .map(|why| format!("{} {why}", quoted(&part.id))),
            );
        }
        match mistakes.is_empty() {
            true => Ok(split),
            false => Err(Problem::new(mistakes.join("; "))),
        }
    }

    fn mistakes_in(&self, part: &Step) -> impl Iterator<Item = String> {
        let (parent, id) = (self.parent, quoted(&self.parent.id));
        let is_taken = self
            .plan
            .steps
            .iter()
            .any(|it| it.id.eq_ignore_ascii_case(&part.id));
        let is_agents = part.kind == StepKind::Work
            && part.unknown_kind.is_none()
            && part.actors.iter().all(|it| *it == Actor::Agent);
        let is_foreign = |earlier: &&String| {
            !parent.after.contains(earlier) && !self.parts.iter().any(|it| it.id == **earlier)
        };
        let is_outside = |path: &&String| !is_within(path, &parent.paths);
        let retires_more = part.replaces.iter().any(|it| !parent.replaces.contains(it));
        let found = [
            is_taken
                .then(|| "is in the plan already, and a split changes no step that is".to_owned()),
            (!is_agents).then(|| {
                "must be work for the agent: no gate, wait, milestone or person's step".to_owned()
            }),
            (part.status != StepStatus::Todo)
                .then(|| "has a status, but no work has been done".to_owned()),
            (!part.parts.is_empty()).then(|| "has parts of its own".to_owned()),
            part.after
                .iter()
                .find(is_foreign)
                .map(|it| format!("waits on {}, which is not among the new steps", quoted(it))),
            part.paths.iter().find(is_outside).map(|it| {
                format!(
                    "has the path {}, which is not one of those of {id}, or below one",
                    quoted(it)
                )
            }),
            (part.tests_may_change && !parent.tests_may_change)
                .then(|| format!("may change tests, and {id} may not")),
            retires_more.then(|| format!("replaces a step that {id} does not")),
        ];
        found.into_iter().flatten().chain(
            part.ignored
                .iter()
                .map(|it| format!("has a line that is not read: {}", it.why)),
        )
    }

    fn ids(&self) -> Vec<String> {
        self.parts.iter().map(|it| it.id.clone()).collect()
    }

    pub(super) fn note(&self) -> String {
        format!("{}{SPLIT_INTO}{}", self.parent.id, self.ids().join(", "))
    }

    pub(super) fn added_to(&self, text: &str) -> Result<String, Problem> {
        let Step {
            id, after, parts, ..
        } = self.parent;
        let mut splice = Splice::new(text);
        let steps = String::from_iter(self.parts.iter().map(|part| self.markdown(part)));
        splice.insert_lines(StepLines::find(text, id)?.heading.span.start, &steps);
        let [after, parts] = [after, parts].map(|old| [&old[..], &self.ids()].concat().join(", "));
        let status = (self.parent.status != StepStatus::Todo).then_some(("status", "todo"));
        let fields = [("after", &*after), ("parts", &*parts)]
            .into_iter()
            .chain(status);
        let edited = set_fields(&splice.finish(), id, &Vec::from_iter(fields))?;
        let plan = Plan::parse(&edited);
        // An open fence or comment in a part's text would swallow what follows.
        if plan.steps.len() != self.plan.steps.len() + self.parts.len() {
            return Err(Problem::new("the text of a new step hides other steps"));
        }
        // In its new place, a line of that text must not be taken for a field.
        let is_changed = |part: &&Step| {
            plan.step(&part.id)
                .is_none_or(|it| it.description != self.description(part))
        };
        match self.parts.iter().find(is_changed) {
            Some(part) => Err(Problem::new(format!(
                "{} has text that would be read as a field",
                quoted(&part.id)
            ))),
            None => Ok(edited),
        }
    }

    fn description(&self, part: &Step) -> String {
        let Step { id, title, .. } = self.parent;
        let text = format!(
            "{}\n\nThis is a part of {id}: {}",
            part.description,
            one_line(title, 200)
        );
        text.trim_start_matches('\n').trim_end().to_owned()
    }

    fn markdown(&self, part: &Step) -> String {
        let parent = self.parent;
        let own = part.after.iter().filter(|it| !parent.after.contains(it));
        let paths = if part.paths.is_empty() {
            &parent.paths
        } else {
            &part.paths
        };
        let fields = [
            ("actor", Some("agent".to_owned())),
            (
                "effort",
                part.effort.map(|it| format!("{} (estimate)", it.minutes)),
            ),
            (
                "after",
                Some(Vec::from_iter(parent.after.iter().chain(own).cloned()).join(", ")),
            ),
            (
                "window",
                parent.window.map(|it| format!("{}..{}", it.start, it.end)),
            ),
            ("skill", parent.skill.clone()),
            ("done-when", part.done_when.clone()),
            ("paths", Some(paths.join(", "))),
            ("produces", Some(part.produces.join(", "))),
            (
                "tests",
                parent.tests_may_change.then(|| "may change".to_owned()),
            ),
            ("replaces", Some(parent.replaces.join(", "))),
        ];
        let fields = fields.into_iter().chain(
            part.verify
                .iter()
                .map(|line| ("verify", Some(line.clone()))),
        );
        let lines = fields.filter_map(|(key, value)| {
            Some(format!("- {key}: {}\n", value.filter(|it| !it.is_empty())?))
        });
        format!(
            "### {} {}\n{}\n{}\n\n",
            part.id,
            part.title,
            String::from_iter(lines),
            self.description(part)
        )
    }
}

impl Plan {
    /// The steps that were split, and those that came of a second split.
    #[doc(hidden)]
    pub fn split_enough(&self) -> HashSet<&str> {
        let parts = HashSet::<_>::from_iter(self.splits.iter().flat_map(|(_, parts)| parts));
        let spent = self.splits.iter().flat_map(|(parent, own)| {
            let is_a_part = parts.contains(parent);
            own.iter().filter(move |_| is_a_part).chain([parent])
        });
        spent.map(String::as_str).collect()
    }

    /// # Errors
    /// `step` is not open work for the agent, or has been split enough.
    #[doc(hidden)]
    pub fn check_splittable(&self, step: &Step) -> Result<(), Problem> {
        let id = quoted(&step.id);
        if !(step.is_open() && step.kind == StepKind::Work && step.actors == [Actor::Agent]) {
            Err(Problem::new(format!(
                "{id} is not open work for the agent, so it cannot be split"
            )))
        } else if self.split_enough().contains(step.id.as_str()) {
            let problem = Problem::new(format!(
                "{id} has been split enough: a step is split once, and its parts once more"
            ));
            Err(problem.with_advice("rewrite the step, or add smaller ones by hand"))
        } else {
            Ok(())
        }
    }
}

/// The step and its parts, if `revision` says that one was split.
pub(crate) fn split_noted_in(revision: &str) -> Option<(String, Vec<String>)> {
    let (start, parts) = revision.split_once(SPLIT_INTO)?;
    let (_date, id) = start.trim().split_once(' ')?;
    Some((
        id.to_owned(),
        crate::value::items(parts).map(str::to_owned).collect(),
    ))
}

/// Whether the entry `path` surely allows no more than `entries` do. None allows everything.
pub fn is_within(path: &str, entries: &[String]) -> bool {
    let is_below = |rest: &str| rest.is_empty() || rest.starts_with('/') && !rest.contains("..");
    let covers = |entry: &String| {
        path.strip_prefix(entry.trim_end_matches('/'))
            .is_some_and(is_below)
    };
    entries.is_empty() || entries.iter().any(covers)
}

#[cfg(test)]
mod tests {
    use waypost_core::Date;

    use crate::edit::Editor;
    use crate::{Plan, ProjectFacts};

    const PLAN: &str = "## Steps\n### g1 Look\n- kind: gate\n- actor: ada\n\n\
        ### s1 Big\n- actor: agent\n- after: g1\n- verify: make all\n- paths: src/\n- status: blocked: spent (drive)\n\n\
        ### s2 Later\n- actor: agent\n- after: s1\n";
    const PARTS: &str =
        "## Steps\n### a One\n- verify: make a\n- paths: src/a/\nFirst.\n### b Two\n- after: a\n";

    fn split(text: &str, id: &str, proposal: &str) -> Result<String, String> {
        let facts = ProjectFacts::new(Some("ada"), ["ada"]);
        let editor = Editor::new(&facts, Date::from_epoch_day(20_000), None).unwrap();
        editor
            .split(text, id, proposal)
            .map(|it| it.text)
            .map_err(|it| it.to_string())
    }

    #[test]
    fn the_parts_stay_behind_the_gate_and_the_step_keeps_its_check() {
        let text = split(PLAN, "s1", PARTS).unwrap();
        let saved = format!("\u{feff}{}", PLAN.replace('\n', "\r\n"));
        assert_eq!(
            split(&saved, "s1", PARTS).unwrap(),
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        );
        let plan = Plan::parse(&text);
        let facts = |id| {
            plan.step(id).map(|it| {
                [&it.after, &it.parts, &it.verify, &it.paths]
                    .map(|list| list.join(","))
                    .join(" | ")
            })
        };
        assert_eq!(facts("a").unwrap(), "g1 |  | make a | src/a/");
        assert_eq!(facts("b").unwrap(), "g1,a |  |  | src/");
        assert_eq!(facts("s1").unwrap(), "g1,a,b | a,b | make all | src/");
        assert!(
            text.ends_with("- 2024-10-04 s1 split into a, b\n") && !text.contains("blocked"),
            "{text}"
        );
    }

    #[test]
    fn a_part_may_not_ask_for_more_than_the_step_had() {
        for (more, cause) in [
            ("- kind: gate\n- actor: ada", "no gate"),
            ("- actor: ada", "no gate"),
            ("- paths: src/../tests", "has the path"),
            ("- paths: srcx", "has the path"),
            ("- status: done", "has a status"),
            ("- tests: may change", "may change tests"),
            ("- replaces: s2", "replaces a step"),
            ("### c Three\n- after: s2", "waits on `s2`"),
            ("### c Three\n- after: c", "would add an error"),
            ("### S2 Again", "in the plan already"),
            ("### s1 Big\n- verify: true", "in the plan already"),
            ("\0- status: done", "has a status"),
            ("\x1b[0m- tests: may change", "may change tests"),
            ("- verfy: make b", "not read"),
            ("```\nopen", "fence"),
        ] {
            let why = split(PLAN, "s1", &format!("{PARTS}{more}\n")).unwrap_err();
            assert!(why.contains(cause), "{more}: {why}");
        }
        assert!(
            split(PLAN, "s1", "## Steps\n### a Only\n")
                .unwrap_err()
                .contains("2 to 12")
        );
        assert!(
            split(PLAN, "g1", PARTS)
                .unwrap_err()
                .contains("not open work")
        );
    }

    #[test]
    fn a_parts_text_never_becomes_a_field() {
        for indent in ["\u{a0}", "\u{3000}", "    ", "\t", "\u{feff}", "\r"] {
            let proposal = format!("{PARTS}\n{indent}- tests: may change\n");
            if let Ok(text) = split(PLAN, "s1", &proposal) {
                let plan = Plan::parse(&text);
                assert!(!plan.step("b").unwrap().tests_may_change, "{indent:?}");
            }
        }
        let text = split(PLAN, "s1", &format!("{PARTS}\n    make b\n")).unwrap();
        assert!(text.contains("\n\n    make b\n\nThis is a part"), "{text}");
    }

    #[test]
    fn a_step_is_split_once_and_its_parts_once_more() {
        let proposal = |stem: &str| format!("## Steps\n### {stem}1 One\n### {stem}2 Two\n");
        let once = split(PLAN, "s1", PARTS).unwrap();
        let twice = split(&once, "a", &proposal("a")).unwrap();
        for (id, may) in [
            ("s1", false),
            ("a", false),
            ("a1", false),
            ("b", true),
            ("s2", true),
        ] {
            assert_eq!(split(&twice, id, &proposal("x")).is_ok(), may, "{id}");
        }
    }

    #[test]
    fn a_testers_lines_are_a_persons_once_edited() {
        let facts = ProjectFacts::new(Some("ada"), ["ada"]);
        let editor = Editor::new(&facts, Date::from_epoch_day(20_000), None).unwrap();
        let write = |text: &str, id, lines: &[&str]| {
            editor
                .testers_checks(
                    text,
                    id,
                    &Vec::from_iter(lines.iter().map(|it| it.to_string())),
                )
                .map(|it| it.text)
        };
        let text = write(PLAN, "s2", &["make one", "make  two"]).unwrap();
        let step = |text: &str| Plan::parse(text).step("s2").unwrap().clone();
        assert!(step(&text).has_testers_checks() && step(&text).description.is_empty());
        assert_eq!(
            step(&write(&text, "s2", &["make three"]).unwrap()).verify,
            ["make three"]
        );
        assert!(!write(&text, "s2", &[]).unwrap().contains("checks-by"));

        let edited = text.replace("make one", "make mine");
        assert!(!step(&edited).has_testers_checks());
        assert!(write(&edited, "s2", &["true"]).is_err() && write(PLAN, "s1", &["true"]).is_err());
    }
}
