//! Writing the plan. The source's text goes into a heading or a value on one line, or else into a
//! block quote, so it can never start a line of its own.

use std::fmt::{self, Formatter};

use waypost_core::text::{counted, one_line, printable};
use waypost_core::{Date, Problem, limits};
use waypost_plan::StepStatus;

use crate::Check;
use crate::links::After;
use crate::task::{List, Task};

const TITLE_CHARS: usize = 120;

pub(crate) fn plan(list: &List, after: &[After], tool: &str, date: Date) -> String {
    let plan = fmt::from_fn(|f| {
        writeln!(
            f,
            "---\nplan_version: \"1\"\nbaseline: {date}\n---\n# Plan\n
Imported from {tool}. Quoted text is the source's own. A step marked done is the source's
claim, which nothing has verified. Give each open step a `verify` command before a drive.\n
## Steps"
        )?;
        for (at, task) in list.tasks.iter().enumerate() {
            step(at, task, &after[at], f)?;
        }
        milestone(&list.tasks, after, f)?;
        if list.about.iter().any(|it| !it.trim().is_empty()) {
            writeln!(f, "\n## Notes in the source")?;
            quote(list.about.iter().map(String::as_str), f)?;
        }
        warnings(list, f)?;
        let tasks = counted(list.tasks.len(), "task");
        writeln!(
            f,
            "\n## Revisions\n- {date} baseline: {tasks} imported from {tool}"
        )
    });
    plan.to_string()
}

/// A [`plan`] with a `verify` line for each of `checks`, which are in the order of their steps.
pub(crate) fn with_checks(plan: &str, checks: &[Check]) -> String {
    let (mut text, mut rest) = (String::new(), plan);
    for own in checks.chunk_by(|a, b| a.step == b.step) {
        // A step's fields end at the first empty line.
        let heading = rest.find(&format!("\n### {} ", own[0].step));
        let end = heading.and_then(|at| Some(at + rest[at..].find("\n\n")?));
        if let Some((before, after)) = end.map(|end| rest.split_at(end)) {
            text.push_str(before);
            text.extend(own.iter().flat_map(|it| ["\n- verify: ", &it.command]));
            rest = after;
        }
    }
    text + rest
}

/// Refuses a plan that has at least this many bytes, if it could not be read again.
pub(crate) fn check_size(bytes: usize) -> Result<(), Problem> {
    let limit = limits::FILE_BYTES;
    if bytes as u64 > limit {
        let message = format!(
            "the plan would be larger than the limit of {} MiB",
            limit >> 20
        );
        return Err(Problem::new(message).with_advice("import a part, such as only the open tasks"));
    }
    Ok(())
}

/// The id of the step for the task at this place.
pub(crate) fn id(at: usize) -> String {
    format!("s{}", at + 1)
}

fn step(at: usize, task: &Task, after: &After, f: &mut Formatter<'_>) -> fmt::Result {
    let title = one_line(&task.title, TITLE_CHARS);
    let shown = if title.is_empty() { "Untitled" } else { &title };
    writeln!(f, "\n### {} {shown}\n- actor: agent", id(at))?;
    field("source-id", &task.id, f)?;
    if let Some(issue) = &task.closes {
        writeln!(f, "- closes: {issue}")?;
    }
    if let Some(effort) = task.effort {
        writeln!(f, "- effort: {effort} (estimate, imported)")?;
    }
    field("after", &ids(after.all()), f)?;
    field("parts", &ids(after.parts.iter().copied()), f)?;
    field("done-when", &task.acceptance.join("; "), f)?;
    if task.status != StepStatus::Todo {
        field("status", &task.status.to_string(), f)?;
    }
    if !after.inferred.is_empty() {
        let inferred = ids(after.inferred.iter().copied());
        writeln!(
            f,
            "\nIts dependency on {inferred} is inferred, not stated in the source."
        )?;
    }
    let whole_title = title.ends_with('…').then_some(task.title.as_str());
    let (body, other) = (task.body.iter().map(String::as_str), task.other.join("\n"));
    quote(whole_title.into_iter().chain(body).chain([&*other]), f)
}

/// It waits on each task that no other holds it back for. A closed step holds nothing back.
fn milestone(tasks: &[Task], after: &[After], f: &mut Formatter<'_>) -> fmt::Result {
    let mut awaited = vec![false; after.len()];
    for (task, after) in tasks.iter().zip(after) {
        after
            .all()
            .for_each(|at| awaited[at] |= task.is_open() || !tasks[at].is_open());
    }
    let ends = ids((0..after.len()).filter(|&at| !awaited[at]));
    writeln!(
        f,
        "\n### m1 Every imported task is done\n- kind: milestone\n- after: {ends}\n- target: none"
    )
}

fn warnings(list: &List, f: &mut Formatter<'_>) -> fmt::Result {
    if list.warnings.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n## Import warnings\n")?;
    for warning in &list.warnings {
        let line = format!("{}: {}", warning.at, warning.message);
        writeln!(f, "> - {}", one_line(&line, usize::MAX))?;
    }
    Ok(())
}

fn ids(steps: impl IntoIterator<Item = usize>) -> String {
    let ids: Vec<_> = steps.into_iter().map(id).collect();
    ids.join(", ")
}

fn field(key: &str, value: &str, f: &mut Formatter<'_>) -> fmt::Result {
    match one_line(value, usize::MAX).as_str() {
        "" => Ok(()),
        value => writeln!(f, "- {key}: {value}"),
    }
}

/// A quote for each paragraph, so that a code fence left open in one does not swallow the next.
fn quote<'a>(paragraphs: impl Iterator<Item = &'a str>, f: &mut Formatter<'_>) -> fmt::Result {
    for paragraph in paragraphs.filter(|it| !it.trim().is_empty()) {
        writeln!(f)?;
        let lines = paragraph
            .trim_end()
            .trim_start_matches(['\r', '\n'])
            .lines();
        for line in lines.flat_map(|line| line.split(['\r', '\u{2028}', '\u{2029}'])) {
            match printable(line).trim_end() {
                "" => writeln!(f, ">")?,
                line => writeln!(f, "> {line}")?,
            }
        }
    }
    Ok(())
}
