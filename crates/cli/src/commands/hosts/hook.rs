//! Adding the Stop hook to a host's settings, beside what the user has there.

use camino::Utf8PathBuf;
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
    let before: Value = match old.trim() {
        "" => json!({}),
        _ => serde_json::from_str(&old).map_err(|why| {
            refusal(format!("this is not plain JSON: {why}")).at_line(&old, why.line())
        })?,
    };
    if before["disableAllHooks"] == true {
        return Err(refusal(
            "`disableAllHooks` is on, so no hook would run".to_owned(),
        ));
    }
    let mut settings = before.clone();
    for name in events.names {
        let entries = member(&mut settings, "hooks", json!({}))
            .and_then(|hooks| member(hooks, name, json!([]))?.as_array_mut())
            .ok_or_else(|| refusal(format!("`hooks.{name}` cannot be a list here")))?;
        if !entries.iter().any(|it| it.to_string().contains(OURS)) {
            entries.push(entry.clone());
        }
    }
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let text = (settings != before).then(|| format!("{settings:#}\n").replace('\n', newline));
    Ok(FileToInstall::keeping(path, text))
}

fn member<'a>(object: &'a mut Value, key: &str, default: Value) -> Option<&'a mut Value> {
    Some(object.as_object_mut()?.entry(key).or_insert(default))
}
