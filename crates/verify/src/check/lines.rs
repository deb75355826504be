use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// Where a line comes from, which decides how it is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// It makes the folder ready. The lines after a failing one are not run.
    Setup,
    /// It is to prove the change, so it fails if its runner ran no test.
    Change,
    /// It guards the whole project. It runs again if it fails, and its old failures may stay.
    Project,
    /// It proved a step that is done.
    Earlier,
    /// Its exit status is all that counts.
    Other,
}

#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub origin: Origin,
    pub text: &'a str,
    /// Names its log and its receipt.
    pub id: String,
    /// It is one of the project's, even if it came in as the change's own.
    pub(super) may_rerun: bool,
}

/// A line that holds this may pass while a runner reports failed tests.
const TRUSTS_STATUS: &str = "waypost: trust the exit status";

impl Line<'_> {
    pub(crate) fn is_projects(&self) -> bool {
        self.may_rerun
    }

    /// Whether it fails if its runner reports a failed test, whatever its exit status.
    pub(super) fn heeds_runners(&self) -> bool {
        let is_negated = self.text.trim_start().starts_with("! ");
        !matches!(self.origin, Origin::Setup | Origin::Other)
            && !is_negated
            && !self.text.to_lowercase().contains(TRUSTS_STATUS)
    }
}

/// Shell lines in the order in which they run, each once.
#[derive(Clone, Debug, Default)]
pub struct Lines<'a> {
    lines: Vec<Line<'a>>,
    /// How often a failing line of the project is run again.
    pub(super) reruns: u32,
}

impl<'a> FromIterator<Line<'a>> for Lines<'a> {
    fn from_iter<I: IntoIterator<Item = Line<'a>>>(lines: I) -> Self {
        Self {
            lines: Vec::from_iter(lines),
            reruns: 0,
        }
    }
}

impl<'a> Lines<'a> {
    pub fn with_reruns(reruns: u32) -> Self {
        Self {
            lines: Vec::new(),
            reruns,
        }
    }

    #[must_use]
    pub fn and(mut self, origin: Origin, lines: impl IntoIterator<Item = &'a String>) -> Self {
        let (is_setup, may_rerun) = (origin == Origin::Setup, origin == Origin::Project);
        let checks = self
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.origin != Origin::Setup);
        let mut places: HashMap<&str, usize> = checks.map(|(at, line)| (line.text, at)).collect();
        for text in lines {
            if !is_setup {
                let at = *places.entry(text).or_insert(self.lines.len());
                if let Some(earlier) = self.lines.get_mut(at) {
                    earlier.may_rerun |= may_rerun;
                    continue;
                }
            }
            let id = format!(
                "{}-{}",
                if is_setup { "setup" } else { "check" },
                self.lines.len() + 1
            );
            self.lines.push(Line {
                origin,
                text,
                id,
                may_rerun,
            });
        }
        self
    }

    /// The lines that set up, and those checks that `is_wanted` accepts, numbered anew.
    #[must_use]
    pub fn only(mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        self.lines
            .retain(|line| line.origin == Origin::Setup || is_wanted(line.text));
        let checks = self
            .lines
            .iter_mut()
            .zip(1..)
            .filter(|(line, _)| line.origin != Origin::Setup);
        checks.for_each(|(line, number)| line.id = format!("check-{number}"));
        self
    }

    /// The same lines under the same ids, but for those of these origins.
    #[must_use]
    pub fn without(mut self, origins: &[Origin]) -> Self {
        self.lines.retain(|line| !origins.contains(&line.origin));
        self
    }

    /// The lines that set up and the project's, even those that came in as the change's own.
    pub(crate) fn of_project(mut self) -> Self {
        self.lines
            .retain(|line| line.origin == Origin::Setup || line.is_projects());
        for line in self.lines.iter_mut().filter(|it| it.is_projects()) {
            line.origin = Origin::Project;
        }
        self
    }

    /// For a run whose failure is looked into in another way.
    #[must_use]
    pub fn without_reruns(self) -> Self {
        Self { reruns: 0, ..self }
    }

    /// The lines `texts`, with those that set up and those before them that they may build on.
    pub(crate) fn leading_to(&self, texts: &[&str]) -> Self {
        let last = self
            .lines
            .iter()
            .rposition(|line| texts.contains(&line.text))
            .unwrap_or(0);
        let origins: Vec<_> = self
            .lines
            .iter()
            .filter(|line| texts.contains(&line.text))
            .map(|line| line.origin)
            .collect();
        let is_needed = |(at, line): &(usize, &Line<'a>)| match line.origin {
            Origin::Setup => true,
            Origin::Earlier => texts.contains(&line.text),
            origin => *at <= last && origins.contains(&origin),
        };
        let lines = self
            .lines
            .iter()
            .enumerate()
            .filter(is_needed)
            .map(|(_, line)| line.clone());
        Self {
            lines: lines.collect(),
            reruns: self.reruns,
        }
    }

    /// What it takes to run the line `last` once more, under ids that end in `suffix`.
    pub(crate) fn again(&self, last: &str, suffix: &str) -> Self {
        let end = self
            .lines
            .iter()
            .position(|line| line.id == last)
            .map_or(0, |at| at + 1);
        let needed = self.lines[..end]
            .iter()
            .filter(|line| line.origin == Origin::Setup || line.may_rerun || line.id == last);
        let renamed = |line: &Line<'a>| Line {
            id: format!("{}-{suffix}", line.id),
            ..line.clone()
        };
        Self {
            lines: needed.map(renamed).collect(),
            reruns: 0,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn has_checks(&self) -> bool {
        self.lines.iter().any(|line| line.origin != Origin::Setup)
    }
}
