//! Adding the Stop hook to a host's settings, beside what the user has there.

use camino::Utf8PathBuf;
use serde_json::{Value, json};
use waypost_core::{Problem, file};

use super::install::FileToInstall;

const OURS: &str = "waypost skill stop-hook";
const TIMEOUT_SECONDS: u64 = 1800;

/// How a host names the end of its agent's turn.
#[derive(Clone, Copy)]
pub(super) struct Event {
    name: &'static str,
    /// How many of its timeout's units make a second.
    per_second: u64,
}

pub(super) const CLAUDE: Event = Event {
    name: "Stop",
    per_second: 1,
};
pub(super) const GEMINI: Event = Event {
    name: "AfterAgent",
    per_second: 1000,
};

/// The settings at `path`, with the hook. One that is there already stays as the user has it.
pub(super) fn added_to(path: Utf8PathBuf, event: Event) -> Result<FileToInstall, Problem> {
    // Status 2 would send the agent back for ever, and that is what an older waypost exits with.
    let hook = json!({"type": "command", "command": format!("{OURS} || exit 1"), "timeout": TIMEOUT_SECONDS * event.per_second});
    let entry = json!({"hooks": [hook]});
    let advice = format!(
        "mend that, or add this to `hooks.{}` yourself: {entry}",
        event.name
    );
    let refusal = |why: String| Problem::new(why).in_file(&path).with_advice(&advice);
    let old = file::optional(file::read_decoded(&path))?.unwrap_or_default();
    let mut settings = match old.trim() {
        "" => json!({}),
        _ => serde_json::from_str(&old).map_err(|why| {
            refusal(format!("this is not plain JSON: {why}")).at_line(&old, why.line())
        })?,
    };
    let entries = member(&mut settings, "hooks", json!({}))
        .and_then(|hooks| member(hooks, event.name, json!([]))?.as_array_mut())
        .ok_or_else(|| refusal(format!("`hooks.{}` cannot be a list here", event.name)))?;
    if entries.iter().any(|it| it.to_string().contains(OURS)) {
        return Ok(FileToInstall::keeping(path, None));
    }
    entries.push(entry);
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(FileToInstall::keeping(
        path,
        Some(format!("{settings:#}\n").replace('\n', newline)),
    ))
}

fn member<'a>(object: &'a mut Value, key: &str, default: Value) -> Option<&'a mut Value> {
    Some(object.as_object_mut()?.entry(key).or_insert(default))
}
