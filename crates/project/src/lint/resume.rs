//! Whether someone who knows nothing else could carry on from a `STATE.md`.

use waypost_core::{Date, Problem};

use crate::record::{NEXT_ACTION, Record, Source, after_words, cadence_days, is_word_char};
use crate::{ProjectKind, STATE};

const VAGUE_STARTS: [&str; 14] = [
    "continue",
    "carry on",
    "keep going",
    "pick this back up",
    "pick it back up",
    "resume",
    "where we left off",
    "as discussed",
    "per the above",
    "see above",
    "tbd",
    "todo",
    "more of the same",
    "same as before",
];
const VAGUE_ALONE: [&str; 7] = [
    "finish it",
    "finish this",
    "finish up",
    "wrap up",
    "wrap it up",
    "clean up",
    "cleanup",
];
const RELATIVE_DATES: [&str; 7] = [
    "today",
    "yesterday",
    "tomorrow",
    "tonight",
    "this morning",
    "this afternoon",
    "just now",
];

/// What stands in the way of resuming from the `STATE.md` that holds `text`.
///
/// With `today`, an ongoing project's run may be overdue. With `changed_on`, the day on which the
/// project's files last changed, `last_worked` must be that day.
pub fn resumability(
    text: &str,
    kind: ProjectKind,
    today: Option<Date>,
    changed_on: Option<Date>,
) -> Vec<Problem> {
    let source = Source {
        path: "STATE.md".into(),
        text: text.to_owned(),
    };
    problems(
        source.parse(&STATE, &()),
        kind == ProjectKind::Ongoing,
        today,
        changed_on,
    )
}

pub(super) fn problems(
    state: Result<Record<'_>, Problem>,
    ongoing: bool,
    today: Option<Date>,
    changed_on: Option<Date>,
) -> Vec<Problem> {
    let state = match state {
        Ok(state)
            if state
                .source
                .text
                .trim_start_matches('\u{feff}')
                .trim()
                .is_empty() =>
        {
            return vec![Problem::new("the file is blank")];
        }
        Ok(state) => state,
        Err(problem) => return vec![problem],
    };
    if let Some(days) = state
        .facts
        .text("cadence")
        .and_then(cadence_days)
        .filter(|_| ongoing)
    {
        return Vec::from_iter(recurrence(&state, days, today));
    }
    let mut problems = next_action(&state);
    match (state.facts.text("last_worked"), changed_on) {
        (None, _) => problems.push(Problem::new("the header needs `last_worked`")),
        (Some(worked), _) if Date::leading(worked).is_none() => {
            let why = format!(
                "`last_worked` is {}; write a day as YYYY-MM-DD",
                waypost_core::text::quoted(worked)
            );
            problems.push(state.problem("last_worked", why));
        }
        (Some(worked), Some(day)) if Date::leading(worked) != Some(day) => {
            problems.push(state.problem(
                "last_worked",
                format!("the project changed on {day}, but `last_worked` is {worked}"),
            ));
        }
        _ => {}
    }
    if state.facts.text("phase").is_none() {
        problems.push(Problem::new("the header needs `phase`"));
    }
    problems
}

fn recurrence(state: &Record<'_>, days: i64, today: Option<Date>) -> Option<Problem> {
    let Some(last_run) = state.facts.text("last_run") else {
        return Some(
            Problem::new("the header needs `last_run`").with_advice("write a date, or `never`"),
        );
    };
    let late = today?.days_since(Date::leading(last_run)?) - days;
    let why = format!(
        "the next run is {} overdue",
        waypost_core::text::counted(usize::try_from(late).ok()?, "day")
    );
    (late > 0).then(|| state.problem("last_run", why))
}

fn next_action(state: &Record<'_>) -> Vec<Problem> {
    let section = state.body.section(NEXT_ACTION);
    let action = section
        .as_ref()
        .map(|section| section.text())
        .unwrap_or_default();
    let at_action = |problem: Problem| match &section {
        Some(section) => problem.at_line(&state.source.text, section.heading.line),
        None => problem,
    };
    let mut problems = Vec::new();
    if action.is_empty() {
        problems.push(at_action(
            Problem::new("there is no next action").with_advice("write one under `## Next action`"),
        ));
    } else if is_vague(&action) {
        problems.push(at_action(
            Problem::new("the next action is vague")
                .with_advice("say who does what to which thing"),
        ));
    }
    let relative = |words| format!("`{words}` will mean another day to the next reader");
    if let Some(words) = state.facts.text("phase").and_then(relative_date) {
        problems.push(
            state
                .problem("phase", relative(words))
                .with_advice("write the date"),
        );
    } else if let Some(words) = relative_date(&action) {
        problems.push(at_action(
            Problem::new(relative(words)).with_advice("write the date"),
        ));
    }
    problems
}

fn is_vague(action: &str) -> bool {
    let bare = action.replace(['*', '_', '`', '>', '#'], "");
    let bare = bare.trim();
    VAGUE_STARTS
        .iter()
        .any(|words| after_words(bare, words).is_some())
        || VAGUE_ALONE
            .iter()
            .any(|words| matches!(after_words(bare, words), Some("" | ".")))
}

/// The first relative date in `text` that is not in quotes or backticks.
fn relative_date(text: &str) -> Option<&'static str> {
    text.lines().find_map(|line| {
        // Where each closer last stands, so that an opener without one costs nothing.
        let quotes = [('"', '"'), ('“', '”'), ('`', '`')]
            .map(|(open, close)| (open, close, line.rfind(close)));
        let (mut closer, mut in_word) = (None, false);
        line.char_indices().find_map(|(at, c)| {
            let starts_word = !std::mem::replace(&mut in_word, is_word_char(c));
            match closer {
                Some(close) => closer = (c != close).then_some(close),
                None if in_word && starts_word => {
                    return RELATIVE_DATES
                        .into_iter()
                        .find(|words| after_words(&line[at..], words).is_some());
                }
                None => {
                    closer = quotes
                        .iter()
                        .find(|&&(open, _, last)| c == open && last > Some(at))
                        .map(|quote| quote.1)
                }
            }
            None
        })
    })
}
