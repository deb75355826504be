//! `init`, `git bootstrap` and `doctor`.

use camino::Utf8Path;
use serde_json::json;
use waypost_core::Level;
use waypost_core::text::counted;
use waypost_foreman::Foreman;
use waypost_foreman::config::AgentSettings;

use super::failure;
use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output::{BAD, PLAIN, WARN};

pub(super) fn init(context: &Context, root: &Utf8Path, agent: Option<AgentSettings>) -> Outcome {
    let (out, names_agent) = (context.out, agent.is_some());
    let done = waypost_foreman::init(root, agent, &context.launcher()?).map_err(failure)?;
    if names_agent && done.kept.iter().any(|path| path.ends_with("project.json")) {
        out.note(
            "note: --agent was not applied, since project.json exists; change its `implementer`",
        );
    }
    if out.wants_json() {
        out.json(&done)?;
        return Ok(Status::Success);
    }
    done.written
        .iter()
        .try_for_each(|path| out.line(format_args!("Wrote {path}")))?;
    done.kept
        .iter()
        .try_for_each(|path| out.line(format_args!("Kept {path} as it is")))?;
    let installed: Vec<_> = done.installed.iter().map(ToString::to_string).collect();
    for (label, found) in [
        ("Agent presets", &installed),
        ("Setup", &done.setup),
        ("Tests", &done.verify),
    ] {
        out.line(format_args!(
            "{label} found: {}",
            if found.is_empty() {
                "none".to_owned()
            } else {
                found.join(", ")
            }
        ))?;
    }
    out.line("Next: check project.json. Then `waypost drive` runs a plan's steps, and `waypost foreman run` the goals in goals.json.")?;
    Ok(Status::Success)
}

pub(super) fn bootstrap(context: &Context, root: &Utf8Path) -> Outcome {
    let done = waypost_foreman::bootstrap(root, &context.launcher()?).map_err(failure)?;
    let base = &done.base_branch;
    match &done.committed {
        _ if context.out.wants_json() => context.out.json(&done)?,
        Some(files) => context.out.line(format_args!(
            "Made the first commit on `{base}`, with {}.",
            counted(files.len(), "file")
        ))?,
        None if done.made_branch => context
            .out
            .line(format_args!("Made the base branch `{base}`."))?,
        None => context
            .out
            .line(format_args!("The base branch `{base}` is there already."))?,
    }
    Ok(Status::Success)
}

pub(super) fn doctor(context: &Context, foreman: &Foreman) -> Outcome {
    let findings = foreman.doctor().map_err(failure)?;
    let has_error = findings.iter().any(|finding| finding.level == Level::Error);
    if context.out.wants_json() {
        context
            .out
            .json(&json!({ "ok": !has_error, "findings": findings }))?;
        return Ok(Status::findings_if(has_error));
    }
    for finding in &findings {
        let style = match finding.level {
            Level::Ok => PLAIN,
            Level::Warn => WARN,
            Level::Error => BAD,
        };
        context.out.styled(
            style,
            format_args!("{:5} {}: {}", finding.level, finding.check, finding.message),
        )?;
        finding
            .fix
            .iter()
            .try_for_each(|fix| context.out.line(format_args!("      fix: {fix}")))?;
    }
    Ok(Status::findings_if(has_error))
}
