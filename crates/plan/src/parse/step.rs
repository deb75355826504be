//! From a step's lines to a [`Step`].

use std::collections::HashSet;

use waypost_codec::{Heading, Line};
use waypost_core::text::quoted;
use waypost_core::{Minutes, limits};

use super::field::{Field, KEYS, Key, miswritten_steps, near_miss};
use crate::{Actor, PlanFinding, Step, value};

/// A step heading's id and title.
pub(crate) fn id_and_title(heading: &str) -> (&str, &str) {
    let split = heading.split_once(char::is_whitespace);
    split.map_or((heading, ""), |(id, title)| (id, title.trim_start()))
}

/// As much of an id as a step keeps.
pub(crate) fn within_limit(id: &str) -> &str {
    &id[..id.floor_char_boundary(limits::STEP_ID_BYTES)]
}

/// A line that looks like a field, and is not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ignored {
    pub(crate) line: usize,
    pub(crate) why: String,
    key: Key,
    /// It is in the list that opens the step, and not in the prose below.
    among_fields: bool,
}

impl Ignored {
    /// Whether `step` could pass unchecked, or start too early, because this line is not read.
    pub(crate) fn loses_a_guard(&self, step: &Step) -> bool {
        let is_driven = step.is_open() && step.actors.contains(&Actor::Agent);
        match self.key {
            Key::Verify | Key::Tests => is_driven && (self.among_fields || step.verify.is_empty()),
            Key::Paths | Key::Produces => is_driven && self.among_fields,
            Key::After | Key::Kind => step.is_open() && self.among_fields,
            Key::Status => self.among_fields,
            _ => false,
        }
    }
}

/// A step whose lines are still being read.
pub(super) struct Draft<'a> {
    step: Step,
    /// The last value of each key.
    values: [&'a str; KEYS.len()],
    /// The line of each of those, and whether it is among the fields.
    places: [(usize, bool); KEYS.len()],
    /// The field on the line above, with its value.
    above: Option<(Key, &'a str)>,
    /// Whether this is still the list that opens the step.
    among_fields: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn open(heading: &Heading<'_>, problems: &mut Vec<PlanFinding>) -> Self {
        let (id, title) = id_and_title(heading.text);
        let mut problem = |message| problems.push(PlanFinding::unparsed(heading.line, message));
        let kept = within_limit(id);
        if kept.len() < id.len() {
            let limit = limits::STEP_ID_BYTES;
            problem(format!("the step's id is over the limit of {limit} bytes"));
        } else if title.is_empty() {
            problem("a step's heading is `### <id> <title>`, and this has no title".to_owned());
        } else if !value::is_id(id) {
            let rule = "a lowercase letter, then lowercase letters and digits, such as `s01`";
            problem(format!("{} is not a step id, which is {rule}", quoted(id)));
        }
        let step = Step {
            id: kept.to_owned(),
            title: title.to_owned(),
            line: heading.line,
            ..Step::default()
        };
        Self {
            step,
            values: [""; _],
            places: [(0, true); _],
            above: None,
            among_fields: true,
        }
    }

    pub(super) fn read(&mut self, line: &Line<'a>, is_step: impl Fn(&str) -> bool) {
        let field = Field::of(line.text).filter(|_| !line.fenced);
        if let Some((key, value)) = field.and_then(|it| Some((Key::named(it.key)?, it.rest.trim())))
            && key.takes(value, &is_step)
        {
            self.check_value(key, value, line.number);
            self.values[key as usize] = value;
            self.places[key as usize] = (line.number, self.among_fields);
            self.above = Some((key, value));
            if key == Key::Verify {
                let command = Some(value::without_backticks(value)).filter(|it| !it.is_empty());
                self.step.verify.extend(command.map(str::to_owned));
            }
            return;
        }
        let is_blank = line.text.trim().is_empty();
        if is_blank {
            // A value may have been put in a block below its key.
            self.above.take_if(|(_, value)| !value.is_empty());
            self.among_fields &= self.values.iter().all(|value| value.is_empty());
        } else {
            self.check_for_lost_field(line, is_step);
            self.among_fields &= field.is_some();
        }
        if !is_blank || !self.step.description.is_empty() {
            self.step.description.extend([line.text, "\n"]);
        }
    }

    fn check_value(&mut self, key: Key, value: &str, line: usize) {
        let (earlier, name) = (self.values[key as usize], key.name());
        let why = match key {
            // The shell would run what the command prints, and `false`. would pass.
            Key::Verify if value.starts_with('`') && value::without_backticks(value) == value => {
                "a `verify` that starts with a backtick must be one code span, with nothing after it".to_owned()
            }
            Key::After
            | Key::Closes
            | Key::Kind
            | Key::Parts
            | Key::Paths
            | Key::Produces
            | Key::Replaces
            | Key::Status
                if !earlier.is_empty() && earlier != value =>
            {
                format!("this `{name}` replaces the one above, {}; write one line", quoted(earlier))
            }
            _ => return,
        };
        self.step.ignored.push(Ignored {
            line,
            why,
            key,
            among_fields: true,
        });
    }

    fn check_for_lost_field(&mut self, line: &Line<'_>, is_step: impl Fn(&str) -> bool) {
        let is_indented = line.text.starts_with(char::is_whitespace);
        let runs_on = self.above.take().filter(|&(key, value)| match value {
            "" | "|" | ">" => is_indented || line.fenced,
            _ if key == Key::Verify => value.ends_with(['\\', '&', '|']) || is_indented,
            _ => is_indented && value.ends_with(','),
        });
        let text = Some(line.text).filter(|_| !line.fenced);
        let continued = || {
            let (key, _) = runs_on?;
            let why = format!("all of `{}` must be on the line of its key", key.name());
            Some((key, why))
        };
        let missed = text
            .and_then(|text| near_miss(text, self.among_fields))
            .or_else(continued)
            .or_else(|| miswritten_steps(text?, is_step));
        self.step.ignored.extend(missed.map(|(key, why)| Ignored {
            line: line.number,
            why: format!("this line is not read as a field: {why}"),
            key,
            among_fields: self.among_fields,
        }));
    }

    /// The step. Values that do not parse are added to `problems`.
    pub(super) fn close(self, problems: &mut Vec<PlanFinding>) -> Step {
        let (values, mut step) = (self.values, self.step);
        let text = |key: Key| Some(values[key as usize]).filter(|value| !value.is_empty());
        let owned = |key| text(key).map(str::to_owned);
        let list = |key| value::items(values[key as usize]);
        let paths = |key| list(key).map(|it| it.trim_matches('`').to_owned());

        let mut misfits = Vec::new();
        let mut strict = Reader(&values, &self.places, &mut misfits);
        step.effort = strict.read(Key::Effort, value::duration, "a duration such as 1h30m");
        step.lead = strict.read(Key::Lead, value::duration, "a duration such as 5d");
        step.is_undated = values[Key::Target as usize].eq_ignore_ascii_case("none");
        if !step.is_undated {
            step.target = strict.read(Key::Target, value::target, "a real day, YYYY-MM-DD");
        }
        step.window = strict.read(Key::Window, value::window, WINDOW);
        let status = strict.read(Key::Status, value::status, STATUS);
        step.status = status.unwrap_or_default();
        problems.extend(
            misfits
                .into_iter()
                .map(|it| PlanFinding::unparsed(it.line, it.why)),
        );

        let mut lenient = Reader(&values, &self.places, &mut step.ignored);
        let minutes = |text: &str| Minutes::leading(text).map(|(minutes, _)| minutes);
        let may_change = |text: &str| text.eq_ignore_ascii_case("may change").then_some(());
        step.estimated = lenient.read(Key::Estimated, minutes, "a duration such as 1h30m");
        step.range = lenient.read(Key::Range, value::range, "a range such as 2h..8h");
        step.tests_may_change = lenient.read(Key::Tests, may_change, TESTS).is_some();

        let awaited_parts = |text: &str| {
            let after: HashSet<_> = list(Key::After).collect();
            let awaited = |id| after.contains(id).then(|| str::to_owned(id));
            value::items(text).map(awaited).collect::<Option<Vec<_>>>()
        };
        let parts = lenient.read(Key::Parts, awaited_parts, PARTS);
        step.parts = parts.unwrap_or_default();

        step.checks_by = owned(Key::ChecksBy);

        let kind = text(Key::Kind).and_then(value::kind);
        step.kind = kind.unwrap_or_default();
        step.unknown_kind = kind.is_none().then(|| owned(Key::Kind)).flatten();
        step.actors = value::actors(values[Key::Actor as usize]);
        step.after = list(Key::After).map(str::to_owned).collect();
        step.replaces = list(Key::Replaces).map(str::to_owned).collect();
        step.closes = list(Key::Closes)
            .filter_map(crate::IssueRef::parse)
            .collect();
        step.paths = paths(Key::Paths).collect();
        step.produces = paths(Key::Produces).collect();
        step.fallback = owned(Key::Fallback);
        step.skill = owned(Key::Skill);
        step.done_when = owned(Key::DoneWhen);
        step.booked = owned(Key::Booked);
        step.description.truncate(step.description.trim_end().len());
        step
    }
}

const WINDOW: &str = "two real days in order, YYYY-MM-DD..YYYY-MM-DD";
const STATUS: &str = "todo, doing, skipped, done, done YYYY-MM-DD or blocked: <why>";
const PARTS: &str = "a list of steps that are all in `after` too";
const TESTS: &str = "`may change`, its only value (a command goes in `verify`)";

/// A step's values, their places, and a list for the ones that do not fit.
struct Reader<'a>(&'a [&'a str], &'a [(usize, bool)], &'a mut Vec<Ignored>);

impl Reader<'_> {
    fn read<T>(&mut self, key: Key, parse: impl Fn(&str) -> Option<T>, form: &str) -> Option<T> {
        let text = Some(self.0[key as usize]).filter(|text| !text.is_empty())?;
        let value = parse(text);
        if value.is_none() {
            let (line, among_fields) = self.1[key as usize];
            self.2.push(Ignored {
                line,
                why: format!("`{}` is {}, which is not {form}", key.name(), quoted(text)),
                key,
                among_fields,
            });
        }
        value
    }
}
