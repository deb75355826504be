//! From text to a [`Plan`], in one pass that reports a mistake and carries on.

pub(crate) mod field;
pub(crate) mod step;
mod stray;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use waypost_codec::{Body, Header, Line};
use waypost_core::text::quoted;
use waypost_core::{Date, Problem, limits};

use self::step::{Draft, id_and_title};
use self::stray::MisplacedSteps;
use crate::graph::Graph;
use crate::model::Scenario;
use crate::{Plan, PlanFinding, value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Steps,
    Scenarios,
    Revisions,
    Other,
}

impl Section {
    pub(crate) fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "steps" => Self::Steps,
            "scenarios" => Self::Scenarios,
            "revisions" => Self::Revisions,
            _ => Self::Other,
        }
    }
}

impl Plan {
    /// Reads a plan. This never fails: what does not parse is a finding of [`Plan::lint`].
    pub fn parse(text: &str) -> Self {
        let mut plan = Self::default();
        if let Some(why) = reason_not_to_read(text) {
            plan.stop(1, why);
            return plan;
        }
        plan.read_header(text);
        plan.read_body(&Body::of(text));
        plan.graph = Graph::of(&plan.steps);
        plan
    }

    /// Whether this version understands the plan well enough to change its text.
    ///
    /// # Errors
    /// Its `plan_version` is a newer one, or it was not read to the end.
    pub fn check_editable(&self) -> Result<(), Problem> {
        let why = self.too_new.as_ref().or(self.unread.as_ref());
        why.map_or(Ok(()), |why| Err(Problem::new(why)))
    }

    fn read_header(&mut self, text: &str) {
        let header = match Header::parse(text) {
            Ok(header) => header,
            Err(why) => return self.problem(1, format!("the header is not read: {why}")),
        };
        self.too_new = header.text("plan_version").and_then(newer_format);
        if let Some(why) = self.too_new.clone() {
            self.problem(1, why);
        }
        self.baseline_finish = header
            .text("baseline_finish")
            .and_then(|it| it.parse().ok());
        if let Some(capacity) = header.get("capacity") {
            self.capacity = value::capacity(&capacity.items().join(", "));
        }
        if let Some(buffer) = header
            .get("buffer_days")
            .filter(|it| it.as_text() != Some(""))
        {
            let days = buffer
                .as_text()
                .and_then(|it| it.trim().parse::<f64>().ok());
            self.buffer_days = days.filter(|days| days.is_finite() && days.is_sign_positive());
            if self.buffer_days.is_none() {
                self.problem(1, "`buffer_days` must be a number, zero or more");
            }
        }
    }

    fn read_body(&mut self, body: &Body<'_>) {
        let (mut section, mut draft) = (Section::Other, None::<Draft<'_>>);
        let (mut damage, mut misfits) = (DamageDetector::default(), Vec::new());
        let mut strays = MisplacedSteps::default();
        let ids = LazyCell::new(|| step_ids(body));
        for line in body.lines() {
            strays.check(&line, section == Section::Steps);
            self.problems.extend(damage.check(&line));
            let opens = |level| level == 2 || (level == 3 && section == Section::Steps);
            if let Some(heading) = line.heading().filter(|heading| opens(heading.level)) {
                let closed = draft.take().map(|it| it.close(&mut misfits));
                self.steps.extend(closed);
                if heading.level == 2 {
                    section = Section::named(heading.text);
                } else if self.steps.len() < limits::PLAN_STEPS {
                    draft = Some(Draft::open(&heading, &mut self.problems));
                } else {
                    self.stop(line.number, past_limit(limits::PLAN_STEPS, "steps"));
                    break;
                }
            } else if let Some(draft) = &mut draft {
                draft.read(&line, |id| ids.contains(id));
            } else if let Some(text) = list_item(&line) {
                match section {
                    Section::Scenarios => self.read_scenario(text, line.number),
                    Section::Revisions => {
                        self.check_revision(text, line.number);
                        self.splits.extend(crate::edit::split_noted_in(text));
                    }
                    Section::Steps | Section::Other => {}
                }
            }
        }
        self.steps.extend(draft.map(|it| it.close(&mut misfits)));
        self.problems.extend(damage.unclosed_fence());
        self.problems.append(&mut misfits);
        strays.report(self);
    }

    fn read_scenario(&mut self, text: &str, line: usize) {
        let working = value::after_prefix(text, "working:");
        let (name, end) = working.map_or((text, ':'), |rest| (rest, '.'));
        let name = name.split(end).next().unwrap_or(name).trim().to_owned();
        let (mut targets, mut places) = (Vec::new(), HashMap::new());
        for (id, day) in overrides(text) {
            let Some(date) = Date::leading(day) else {
                self.problem(line, format!("{} is not a real day", quoted(day)));
                continue;
            };
            let place = *places.entry(id).or_insert_with(|| {
                targets.push((id.to_owned(), date));
                targets.len() - 1
            });
            targets[place].1 = date;
        }
        self.scenarios.push(Scenario {
            name,
            working: working.is_some(),
            targets,
        });
    }

    fn check_revision(&mut self, text: &str, line: usize) {
        let split = text.split_once(char::is_whitespace);
        if !split.is_some_and(|(day, _)| Date::is_shaped(day)) {
            self.problem(line, "a revision is written `- YYYY-MM-DD <what changed>`");
        }
    }

    fn stop(&mut self, line: usize, message: String) {
        self.problem(line, &message);
        self.unread = Some(message);
    }

    fn problem(&mut self, line: usize, message: impl Into<String>) {
        self.problems.push(PlanFinding::unparsed(line, message));
    }
}

fn step_ids<'a>(body: &Body<'a>) -> HashSet<&'a str> {
    let (mut section, mut ids) = (Section::Other, HashSet::new());
    for heading in body.headings() {
        if heading.level == 2 {
            section = Section::named(heading.text);
        } else if heading.level == 3 && section == Section::Steps {
            ids.insert(id_and_title(heading.text).0);
        }
    }
    ids
}

fn newer_format(version: &str) -> Option<String> {
    let number = version.trim().parse::<f64>().ok()?;
    (number > 1.0).then(|| {
        format!(
            "plan_version {number} is newer than this waypost knows, which is 1; \
             upgrade waypost to change or drive this plan"
        )
    })
}

fn reason_not_to_read(text: &str) -> Option<String> {
    // A line or a list item takes two bytes to write, and far more to hold and to report.
    let pieces = text.bytes().filter(|byte| matches!(byte, b'\n' | b','));
    if pieces.count() > limits::PLAN_PIECES {
        return Some(past_limit(limits::PLAN_PIECES, "lines and commas"));
    }
    let is_one_line = !text.trim_end().contains('\n');
    let message = "the lines end in a bare CR; save the file with LF or CRLF line endings";
    (is_one_line && text.trim_end().contains('\r')).then(|| message.to_owned())
}

fn past_limit(limit: usize, things: &str) -> String {
    format!("the plan has more than the limit of {limit} {things}")
}

/// The text of a list item that is neither empty, code nor a rule such as `* * *`.
pub(crate) fn list_item<'a>(line: &Line<'a>) -> Option<&'a str> {
    let has_text = |text: &&str| text.contains(|c: char| !c.is_whitespace() && !"-*".contains(c));
    field::bullet(line.text).filter(|text| !line.fenced && has_text(text))
}

/// Every `<id> -> YYYY-MM-DD` in `text`.
fn overrides(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let sides = text.split("->").zip(text.split("->").skip(1));
    sides.filter_map(|(before, after)| {
        let mut words = before.trim_end().rsplit(|c| !value::is_word_char(c));
        let id = words.next().filter(|id| value::is_id(id))?;
        let day = after.trim_start().get(..10)?;
        Date::is_shaped(day).then_some((id, day))
    })
}

/// Watches for what makes a whole stretch of the file mean something else.
#[derive(Default)]
struct DamageDetector {
    in_conflict: bool,
    /// Where the unindented fence that is open began.
    fence: Option<usize>,
    last_is_fence: bool,
}

impl DamageDetector {
    fn check(&mut self, line: &Line<'_>) -> Option<PlanFinding> {
        let text = line.text;
        if line.fenced {
            let is_fence = |text: &str| text.starts_with("```") || text.starts_with("~~~");
            self.last_is_fence = self.fence.is_some() && is_fence(text.trim_start());
            self.fence = self.fence.or(is_fence(text).then_some(line.number));
            return None;
        }
        self.fence = None;
        let is_marker = |marker| {
            let rest = text.strip_prefix(marker);
            rest.is_some_and(|rest: &str| rest.is_empty() || rest.starts_with(' '))
        };
        // On its own, a row of `=` only underlines a heading.
        let divides = self.in_conflict && is_marker("=======");
        let (opens, closes) = (is_marker("<<<<<<<"), is_marker(">>>>>>>"));
        self.in_conflict = opens || (self.in_conflict && !closes);
        let message = "this is a merge-conflict marker; resolve the conflict";
        (opens || divides || closes).then(|| PlanFinding::unparsed(line.number, message))
    }

    fn unclosed_fence(&self) -> Option<PlanFinding> {
        let line = self.fence.filter(|_| !self.last_is_fence)?;
        let message = "this code fence never closes, so nothing below it is read";
        Some(PlanFinding::unparsed(line, message))
    }
}
