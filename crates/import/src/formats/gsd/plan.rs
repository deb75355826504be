//! One `NN-MM-PLAN.md`: a header, then a few tasks in XML tags, which one agent does in one go.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_codec::Body;
use waypost_core::{Problem, file};
use waypost_plan::StepStatus;

use super::key;
use crate::checks;
use crate::formats::files;
use crate::formats::yaml::Fields;
use crate::prose::criteria;
use crate::task::{Link, List, Task, squeezed};

pub(super) struct Plan {
    pub(super) task: Task,
    /// Plans of one wave run side by side.
    pub(super) wave: Option<u32>,
    /// Whether it stops for a person, who looks at the work or decides something.
    pub(super) has_checkpoint: bool,
}

/// What stands before `PLAN.md` in the name of a plan's file.
pub(super) fn prefix(path: &Utf8Path) -> Option<&str> {
    let name = files::name(path);
    let (prefix, end) = name.split_at_checked(name.len().checked_sub("PLAN.md".len())?)?;
    end.eq_ignore_ascii_case("PLAN.md").then_some(prefix)
}

pub(super) fn summary_of(plan: &Utf8Path) -> Utf8PathBuf {
    plan.with_file_name(format!("{}SUMMARY.md", prefix(plan).unwrap_or_default()))
}

/// The id that `text` starts with, such as `02.1-03`.
pub(super) fn id(text: &str) -> Option<&str> {
    let is_part = |c: char| c.is_ascii_alphanumeric();
    let text = text.trim_start_matches(['*', '`', '[']);
    let (phase, rest) = text.split_once('-')?;
    let plan = rest.split(|c| !is_part(c)).next()?;
    let is_id = [phase, plan]
        .iter()
        .all(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        && phase.chars().all(|c| is_part(c) || c == '.');
    is_id.then(|| &text[..phase.len() + 1 + plan.len()])
}

impl Plan {
    /// Reads the file at `path`, a plan of the phase with the key `phase`.
    pub(super) fn read(
        path: &Utf8Path,
        at: String,
        phase: &str,
        list: &mut List,
    ) -> Result<Self, Problem> {
        let (text, prefix) = (
            files::read_markdown(path)?,
            prefix(path).unwrap_or_default(),
        );
        let (fields, body) = Fields::split(&text).unwrap_or((Fields::default(), &text));
        let own = Some(prefix.trim_end_matches('-')).filter(|it| !it.is_empty());
        let in_phase = || format!("{phase}-{}", own.unwrap_or("PLAN"));
        let id = id(prefix).map_or_else(in_phase, str::to_owned);
        let summary = files::read_markdown(&summary_of(path));
        let status = match file::optional(summary)? {
            Some(summary) => status_in(&summary, &at, list),
            None => list.status(&at, &fields.word("status").unwrap_or_default()),
        };
        let tasks = elements(body, "tasks").next().unwrap_or(body);
        let (kinds, checkpoints) = (
            tasks.matches("<task ").count(),
            tasks.matches("<task type=\"checkpoint").count(),
        );
        let mut acceptance: Vec<_> = elements(tasks, "done").flat_map(criteria).collect();
        if acceptance.is_empty() {
            acceptance.extend(elements(body, "success_criteria").flat_map(criteria));
        }
        // That element only points at GSD's own instructions, on its author's machine.
        let own = elements(body, "execution_context")
            .next()
            .filter(|it| !it.is_empty());
        let task = Task {
            title: title(&fields, body).unwrap_or_else(|| format!("Plan {id}")),
            status: match status {
                StepStatus::Todo if checkpoints > 0 && checkpoints == kinds => StepStatus::Blocked(
                    "it is a person's checkpoint, with no work for an agent".to_owned(),
                ),
                status => status,
            },
            acceptance,
            checks: elements(tasks, "verify").flat_map(commands).collect(),
            body: vec![own.map_or(body.to_owned(), |own| body.replacen(own, "", 1))],
            other: fields.rest(&["phase", "plan", "title", "depends_on", "status"]),
            needs: fields
                .items("depends_on")
                .into_iter()
                .map(|it| link(it, phase))
                .collect(),
            keys: vec![key(&id)],
            at,
            id,
            ..Task::default()
        };
        Ok(Self {
            task,
            wave: fields.word("wave").and_then(|it| it.parse().ok()),
            has_checkpoint: checkpoints > 0,
        })
    }
}

/// The header's title, else the first line of the objective, else the first heading.
fn title(fields: &Fields, body: &str) -> Option<String> {
    let stated = Some(fields.prose("title")).filter(|it| !it.is_empty());
    stated
        .or_else(|| elements(body, "objective").flat_map(criteria).next())
        .or_else(|| Some(Body::of(body).headings().next()?.text.to_owned()))
}

/// A plan that has a summary is done, unless the summary says otherwise.
fn status_in(summary: &str, at: &str, list: &mut List) -> StepStatus {
    let word = Fields::split(summary).and_then(|(fields, _)| fields.word("status"));
    let is_done = |word: &String| {
        ["complete", "pass", "success"]
            .iter()
            .any(|it| squeezed(word).starts_with(it))
    };
    let other = word.filter(|word| !is_done(word));
    other.map_or(StepStatus::Done(None), |word| list.status(at, &word))
}

/// `01-02`, or just `02` for a plan of the same phase.
fn link(typed: String, phase: &str) -> Link {
    let keys = match id(&typed) {
        Some(id) => vec![key(id)],
        None => vec![format!("{phase}-{}", key(&typed)), key(&typed)],
    };
    Link { id: typed, keys }
}

/// The commands of one `<verify>`. All of its `<automated>` is one; other text may be prose.
fn commands(verify: &str) -> Vec<String> {
    let mut automated = elements(verify, "automated").map(unescaped).peekable();
    if automated.peek().is_none() {
        return checks::in_instructions(&unescaped(verify));
    }
    let given = automated.filter(|it| !it.trim_start().starts_with("MISSING"));
    given.filter_map(|it| checks::shell_line(&it)).collect()
}

fn unescaped(text: &str) -> String {
    let entities = [
        ("\\\n", ""),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// The text of each `<name>` element. The file is not well-formed XML, so no parser would take it.
fn elements<'a>(text: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (open, close, mut rest) = (format!("<{name}>"), format!("</{name}>"), text);
    std::iter::from_fn(move || {
        let (before, after) = rest.split_once(&close)?;
        rest = after;
        Some(before.rsplit_once(&open).map_or("", |it| it.1))
    })
}
