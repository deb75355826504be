//! `waypost diff` and `waypost logs`.

use serde_json::json;
use waypost_core::text::{counted, printable, revealed};
use waypost_drive::steering::Steering;

use crate::commands::foreman::{failure, logs};
use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output::{BAD, BOLD, GOOD, PLAIN};

pub(super) fn diff(context: &Context, steering: &Steering, id: &str, stat: bool) -> Outcome {
    let (mut diff, out) = (steering.diff(id).map_err(failure)?, context.out);
    if out.wants_json() {
        if stat {
            diff.diff.clear();
        }
        out.json(&diff)?;
    } else if diff.files.is_empty() {
        out.note(format_args!("{} has no change to show.", diff.step));
    } else if stat {
        for file in &diff.files {
            out.line(format_args!(
                "{:>6} {:>6}  {}",
                format!("+{}", file.added),
                format!("-{}", file.removed),
                file.path
            ))?;
        }
        out.line(counted(diff.files.len(), "file"))?;
    } else {
        for line in revealed(&diff.diff).lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                Some(b' ') => PLAIN,
                _ => BOLD,
            };
            out.styled(style, line)?;
        }
    }
    Ok(Status::Success)
}

pub(super) fn logs(context: &Context, steering: &Steering, id: &str, follow: bool) -> Outcome {
    let (step, foreman, out) = (
        steering.step(id).map_err(failure)?,
        steering.foreman(),
        context.out,
    );
    let id = step.id.parse().map_err(waypost_core::Problem::new)?;
    let (faults, goal) = (
        steering.insight(step).map_err(failure)?.failure,
        foreman.standing(&step.id).ok(),
    );
    let detail = goal.and_then(|goal| Some(format!("{id} is {}: {}", goal.status, goal.detail?)));
    if out.wants_json() {
        let failure: Vec<_> = faults
            .iter()
            .map(|(fault, output)| json!({ "fault": fault, "output": output }))
            .collect();
        out.json(&json!({ "step": id, "detail": detail, "failure": failure, "logs": foreman.logs_of(&id) }))?;
        return Ok(Status::Success);
    }
    detail
        .iter()
        .try_for_each(|detail| out.styled(BOLD, detail))?;
    for (fault, output) in &faults {
        out.styled(BAD, format_args!("Last sent back, because {fault}"))?;
        output
            .iter()
            .try_for_each(|output| out.line(printable(output.trim_end())))?;
    }
    if detail.is_some() || !faults.is_empty() {
        out.line("")?;
    }
    let is_moving =
        || Ok(follow && foreman.is_at_work() && steering.may_move(&step.id).map_err(failure)?);
    logs::print_all(context, foreman, &id, &is_moving)
}
