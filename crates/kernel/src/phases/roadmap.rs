//! ROADMAP.md: the plan as a person or an agent writes it.

mod syntax;
#[cfg(test)]
mod tests;

use waypost_core::text::one_line;
use waypost_core::{Problem, limits};
use waypost_report::{Criterion, CriterionClass};

use self::syntax::Line;
use super::manifest::too_many_phases;

#[derive(Debug, Default)]
pub(super) struct Roadmap {
    pub(super) title: Option<String>,
    pub(super) task: Option<String>,
    pub(super) phases: Vec<Phase>,
}

#[derive(Debug, Default)]
pub(super) struct Phase {
    /// The line of its heading.
    pub(super) line: usize,
    pub(super) id: i64,
    pub(super) name: String,
    pub(super) criteria: Vec<Criterion>,
    pub(super) deliverables: Vec<String>,
    pub(super) commands: Vec<String>,
    pub(super) evidence: Vec<String>,
    pub(super) allowed_paths: Vec<String>,
    pub(super) depends_on: Vec<i64>,
    pub(super) is_final: bool,
    pub(super) tests_may_change: bool,
    /// The first of what look like commands, under an unknown label that follows the commands.
    pub(super) unread_command: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Criteria,
    Deliverables,
    Commands,
    Evidence,
    AllowedPaths,
    Dependencies,
    Final,
    /// A label that only a phase spec rendered from run.json has.
    Mirror,
}

/// A label opens the section of the first of these that it starts with.
const LABELS: [(&str, Section); 14] = [
    ("mandatory command ids", Section::Mirror),
    ("acceptance criteria", Section::Criteria),
    ("criteria", Section::Criteria),
    ("sub passes", Section::Criteria),
    ("deliverable", Section::Deliverables),
    ("mandatory command", Section::Commands),
    ("commands", Section::Commands),
    ("evidence", Section::Evidence),
    ("required evidence", Section::Evidence),
    ("allowed path", Section::AllowedPaths),
    ("dependencies", Section::Dependencies),
    ("dependency", Section::Dependencies),
    ("depends on", Section::Dependencies),
    ("final", Section::Final),
];

impl Section {
    fn of(label: &str) -> Option<Self> {
        let label = label.to_lowercase().replace(['-', '_'], " ");
        let label = Vec::from_iter(label.split_whitespace()).join(" ");
        let known = LABELS.iter().find(|(start, _)| label.starts_with(start));
        known.map(|&(_, section)| section)
    }
}

#[derive(Default)]
struct Parser {
    roadmap: Roadmap,
    in_phase: bool,
    section: Option<Section>,
    /// Whether the line before was a criterion, which an indented line would go on with.
    after_criterion: bool,
    /// Whether the last label that meant anything was that of the commands.
    after_commands: bool,
    /// Phases under a heading of the wrong level, with their lines.
    misplaced: Vec<(i64, usize)>,
}

impl Roadmap {
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        // An escape code before a heading would hide its phase.
        let is_control = |c: char| c.is_control() && c != '\t';
        if let Some(index) = text
            .lines()
            .position(|line| line.trim_end().contains(is_control))
        {
            let problem = Problem::new(
                "this line holds a control character, such as a colour code or a lone CR",
            );
            return Err(problem.at_line(text, index + 1));
        }
        let mut parser = Parser::default();
        syntax::read_lines(text, |number, line| parser.read(number, line))?;
        let Parser {
            roadmap, misplaced, ..
        } = parser;
        let is_lost = |(id, _): &(i64, usize)| roadmap.phases.iter().all(|phase| phase.id != *id);
        match misplaced.into_iter().find(is_lost) {
            Some((_, line)) => Err(bad_heading().at_line(text, line)),
            None if roadmap.phases.is_empty() => Err(Problem::new(
                "no phases: each starts with `## Phase <n> - <name>`",
            )),
            None => Ok(roadmap),
        }
    }
}

impl Phase {
    /// Where it checks less than its writer may think.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let unread = self.unread_command.as_ref().map(|first| {
            format!(
                "{} is under a label that is not read, so it is never run",
                one_line(first, 120)
            )
        });
        let gaps = [
            (
                &self.allowed_paths,
                "no allowed paths, so it may change any file",
            ),
            (&self.commands, "no commands, so nothing is run to check it"),
        ];
        let gaps = gaps.into_iter().filter(|(entries, _)| entries.is_empty());
        let all = gaps.map(|(_, why)| why.to_owned()).chain(unread);
        all.map(|why| format!("phase {}: {why}", self.id))
    }
}

impl Parser {
    fn read(&mut self, number: usize, line: Line<'_>) -> Result<(), Problem> {
        let continues = std::mem::take(&mut self.after_criterion);
        if let Some(phase) = self.roadmap.phases.last_mut().filter(|_| self.in_phase)
            && syntax::lets_tests_change(&line)
        {
            phase.tests_may_change = true;
            self.section = None;
            return Ok(());
        }
        match line {
            Line::Heading(level, text) => return self.heading(number, level, text),
            Line::Label(label, rest) if self.in_phase => return self.label(label, rest),
            Line::Label(label, rest) if label.eq_ignore_ascii_case("task") => {
                self.roadmap.task.get_or_insert_with(|| rest.to_owned());
            }
            // Outside a section, a list of labels is a natural way to write them.
            Line::Item(text) if self.in_phase => match syntax::label(text) {
                Some((label, rest)) if self.opens_section(label) => return self.label(label, rest),
                _ => return self.item(text, false),
            },
            Line::Indented(text) if continues => {
                let phase = self.roadmap.phases.last_mut();
                if let Some(criterion) = phase.and_then(|phase| phase.criteria.last_mut()) {
                    criterion.text.extend([" ", text]);
                }
                self.after_criterion = true;
            }
            Line::Indented(text)
                if self.section == Some(Section::Commands) && !text.starts_with('`') =>
            {
                return Err(unread_command());
            }
            Line::Prose(text) | Line::Indented(text) if self.in_phase => return self.prose(text),
            Line::Fence if self.section.is_some_and(|it| it != Section::Criteria) => {
                return Err(Problem::new(
                    "a code block is not read here: write one `- ` item a line",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// A criterion may well start with a word in bold, so it takes an exact label to end those.
    fn opens_section(&self, label: &str) -> bool {
        let is_exact = |(start, _): &(&str, _)| label.len() <= start.len() + 1;
        let section = Section::of(label);
        let known = LABELS.iter().filter(|(_, it)| Some(*it) == section);
        known.into_iter().any(is_exact) && section != Some(Section::Final)
    }

    /// What is clearly an entry counts without a bullet too; dropping it would weaken the check.
    fn prose(&mut self, text: &str) -> Result<(), Problem> {
        match text.split_once(':') {
            Some((label, rest)) if self.opens_section(label) => self.label(label, rest.trim()),
            _ if text.starts_with('`') && text.ends_with('`') => self.item(text, false),
            _ if text.contains('`') && self.section == Some(Section::Commands) => {
                Err(unread_command())
            }
            _ => Ok(()),
        }
    }

    fn heading(&mut self, line: usize, level: usize, text: &str) -> Result<(), Problem> {
        self.section = None;
        self.in_phase &= level > 2;
        self.after_commands &= self.in_phase;
        match (level, syntax::phase_heading(text)) {
            (2, Some(None)) => return Err(bad_heading()),
            (2, Some(Some((id, name)))) => {
                if self.roadmap.phases.len() == limits::RUN_PHASES {
                    return Err(too_many_phases());
                }
                let name = name.to_owned();
                self.roadmap.phases.push(Phase {
                    line,
                    id,
                    name,
                    ..Phase::default()
                });
                self.in_phase = true;
            }
            (_, Some(Some((id, _)))) => self.misplaced.push((id, line)),
            (1, _) if self.roadmap.title.is_none() => {
                let named = text.split_once(':');
                let named = named.filter(|(word, _)| word.trim().eq_ignore_ascii_case("roadmap"));
                self.roadmap.title = named.map(|(_, title)| title.trim().to_owned());
            }
            _ if self.in_phase => return self.label(text, ""),
            _ => {}
        }
        Ok(())
    }

    fn label(&mut self, label: &str, rest: &str) -> Result<(), Problem> {
        self.section = Section::of(label);
        self.after_commands = self
            .section
            .map_or(self.after_commands, |it| it == Section::Commands);
        if self.section == Some(Section::Mirror) {
            let reason =
                "`Mandatory command ids` marks a rendered mirror of run.json, not a source";
            return Err(
                Problem::new(reason).with_advice("list shell lines under **Mandatory commands:**")
            );
        }
        self.item(rest, true)
    }

    fn item(&mut self, text: &str, after_label: bool) -> Result<(), Problem> {
        let Some(phase) = self.roadmap.phases.last_mut() else {
            return Ok(());
        };
        let Some(section) = self.section else {
            if self.after_commands && text.starts_with('`') {
                phase.unread_command.get_or_insert_with(|| text.to_owned());
            }
            return Ok(());
        };
        if syntax::says_none(text) {
            return Ok(());
        }
        match section {
            Section::Criteria => phase.criteria.push(criterion(text)),
            Section::Commands => phase.commands.extend(syntax::commands(text)?),
            Section::Deliverables => phase.deliverables.extend(syntax::paths(text, after_label)?),
            Section::Evidence => phase.evidence.extend(syntax::paths(text, after_label)?),
            Section::AllowedPaths => phase.allowed_paths.extend(syntax::paths(text, true)?),
            Section::Dependencies => syntax::add_numbers(text, &mut phase.depends_on)?,
            Section::Final => phase.is_final |= ["yes", "true"].contains(&&*text.to_lowercase()),
            Section::Mirror => {}
        }
        self.after_criterion = section == Section::Criteria;
        Ok(())
    }
}

fn criterion(text: &str) -> Criterion {
    let text = syntax::unquoted(text);
    let tagged = text.trim_start_matches(['`', '*']).strip_prefix('[');
    let classed = tagged
        .and_then(|rest| rest.split_once(']'))
        .and_then(|(tag, rest)| {
            let class = CriterionClass::named(&tag.trim().to_lowercase())?;
            let closing = text.len() - text.trim_start_matches(['`', '*']).len();
            Some((
                class,
                rest.strip_prefix(&text[..closing]).unwrap_or(rest).trim(),
            ))
        });
    let (class, text) = classed.unwrap_or((CriterionClass::TrustPrior, text));
    Criterion::new(syntax::unquoted(text), class)
}

fn unread_command() -> Problem {
    Problem::new("this line is among the commands, but would not be run").with_advice(
        "write a command as a `- ` item, and a remark under a label such as **Notes:**",
    )
}

fn bad_heading() -> Problem {
    Problem::new("a phase's heading must read `## Phase <n> - <name>`, with a whole number")
}
