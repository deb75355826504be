//! Adding the Stop hook to a host's settings, beside what the user has there.

use std::collections::HashMap;

use camino::Utf8PathBuf;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use waypost_core::{Problem, file};

use super::install::FileToInstall;

const OURS: &str = "waypost skill stop-hook";
const TIMEOUT_SECONDS: u64 = 1800;

/// How a host names the beginning and the end of its agent's turn.
#[derive(Clone, Copy)]
pub(super) struct Events {
    names: [&'static str; 2],
    /// How many of its timeout's units make a second.
    per_second: u64,
}

pub(super) const CLAUDE: Events = Events {
    names: ["UserPromptSubmit", "Stop"],
    per_second: 1,
};
pub(super) const GEMINI: Events = Events {
    names: ["BeforeAgent", "AfterAgent"],
    per_second: 1000,
};

pub(super) fn is_beginning(event: &str) -> bool {
    [CLAUDE, GEMINI].iter().any(|it| it.names[0] == event)
}

/// The settings at `path`, with the hook. One that is there already stays as the user has it.
pub(super) fn added_to(path: Utf8PathBuf, events: Events) -> Result<FileToInstall, Problem> {
    // Status 2 would send the agent back for ever, and that is what an older waypost exits with.
    let hook = json!({"type": "command", "command": format!("{OURS} || exit 1"), "timeout": TIMEOUT_SECONDS * events.per_second});
    let (entry, [begins, ends]) = (json!({"hooks": [hook]}), events.names);
    let advice =
        format!("mend that, or add this to `hooks.{begins}` and `hooks.{ends}` yourself: {entry}");
    let refusal = |why: String| Problem::new(why).in_file(&path).with_advice(&advice);
    let old = file::optional(file::read_decoded(&path))?.unwrap_or_default();
    let before = if old.trim().is_empty() { "{}\n" } else { &old };
    serde_json::from_str::<&RawValue>(before).map_err(|why| {
        refusal(format!("this is not plain JSON: {why}")).at_line(&old, why.line())
    })?;
    if members(before).is_some_and(|it| it.get("disableAllHooks") == Some(&"true")) {
        return Err(refusal(
            "`disableAllHooks` is on, so no hook would run".to_owned(),
        ));
    }
    let settings = events
        .names
        .iter()
        .try_fold(before.to_owned(), |settings, name| {
            with_entry(&settings, name, &entry)
                .ok_or_else(|| refusal(format!("`hooks.{name}` cannot be a list here")))
        })?;
    Ok(FileToInstall::keeping(
        path,
        (settings != before).then_some(settings),
    ))
}

/// `settings`, with `entry` in the list `hooks.NAME`. It only inserts text, so every value of the
/// user's keeps its spelling. None if something else stands where that list must be.
fn with_entry(settings: &str, name: &str, entry: &Value) -> Option<String> {
    let (container, addition) = match members(settings)?.get("hooks") {
        None => (
            settings.trim(),
            format!("\"hooks\": {:#}", json!({name: [entry]})),
        ),
        Some(&hooks) => match members(hooks)?.get(name) {
            None => (hooks, format!("\"{name}\": {:#}", json!([entry]))),
            Some(list) if !list.starts_with('[') => return None,
            Some(list) if list.contains(OURS) => return Some(settings.to_owned()),
            Some(&list) => (list, format!("{entry:#}")),
        },
    };
    Some(appended(settings, container, &addition))
}

/// The values of a JSON object, as slices of its text.
fn members(object: &str) -> Option<HashMap<String, &str>> {
    let all: HashMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    Some(HashMap::from_iter(
        all.into_iter().map(|(key, value)| (key, value.get())),
    ))
}

/// `text`, with `addition` at the end of `container`, which is an object or a list, and a slice of `text`.
fn appended(text: &str, container: &str, addition: &str) -> String {
    let start = container.as_ptr().addr() - text.as_ptr().addr();
    let (before, after) = (&text[..start], &text[start + container.len() - 1..]);
    let content = container[..container.len() - 1].trim_end();
    let comma = if content.len() > 1 { "," } else { "" };
    let line = before.rsplit('\n').next().unwrap_or_default();
    let indent = &line[..line.len() - line.trim_start().len()];
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let addition = format!("\n{addition}").replace('\n', &format!("{newline}{indent}  "));
    format!("{before}{content}{comma}{addition}{newline}{indent}{after}")
}
