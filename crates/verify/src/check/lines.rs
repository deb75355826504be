/// Where a line comes from, which decides how it is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It makes the folder ready. The lines after a failing one are not run.
    Setup,
    /// It is to prove the change, so it fails if its runner ran no test.
    Change,
    /// It guards the whole project, and runs again if it fails.
    Project,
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

/// Shell lines in the order in which they run, each once.
#[derive(Clone, Debug, Default)]
pub struct Lines<'a> {
    lines: Vec<Line<'a>>,
    /// How often a failing line of the project is run again.
    pub(super) reruns: u32,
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
        for text in lines {
            let is_repeat = |other: &&mut Line<'_>| {
                !is_setup && other.origin != Origin::Setup && other.text == text
            };
            if let Some(earlier) = self.lines.iter_mut().find(is_repeat) {
                earlier.may_rerun |= may_rerun;
                continue;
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

    /// What the rerun `number` of the line `last` runs: also the lines that it may build on.
    pub(super) fn for_rerun(&self, last: &str, number: u32) -> Self {
        let end = self
            .lines
            .iter()
            .position(|line| line.id == last)
            .map_or(0, |at| at + 1);
        let needed = self.lines[..end]
            .iter()
            .filter(|line| line.origin == Origin::Setup || line.may_rerun);
        let renamed = |line: &Line<'a>| Line {
            id: format!("{}-rerun-{number}", line.id),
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
