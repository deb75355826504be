//! `logs`: a goal's output, in pieces, so that its size does not matter.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::time::Duration;

use camino::Utf8Path;
use serde_json::json;
use waypost_core::Problem;
use waypost_core::text::printable;
use waypost_foreman::config::GoalId;
use waypost_foreman::{Foreman, Standing};

use super::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::BOLD;

const PIECE_BYTES: u64 = 1 << 16;

pub(super) fn show(context: &Context, foreman: &Foreman, id: &str, follow: bool) -> Outcome {
    if context.out.wants_json() {
        context
            .out
            .json(&json!({ "logs": foreman.logs(id).map_err(failure)? }))?;
        return Ok(Status::Success);
    }
    let is_moving = || {
        foreman
            .standing(id)
            .map(|goal| follow && goal.next.is_some() && goal.detail.is_none())
            .map_err(failure)
    };
    let goal = foreman.standing(id).map_err(failure)?;
    let status = print_all(context, foreman, &goal.id, &is_moving)?;
    if status == Status::Success {
        conclude(context, &foreman.standing(id).map_err(failure)?);
    }
    Ok(status)
}

/// Prints the goal's logs, and what is added to them while it `is_moving`.
pub(in crate::commands) fn print_all(
    context: &Context,
    foreman: &Foreman,
    id: &GoalId,
    is_moving: &dyn Fn() -> Result<bool, Failure>,
) -> Outcome {
    let (cancel, mut shown) = (context.cancel_on_signals()?, HashMap::new());
    loop {
        // Asked first, so that what a goal wrote before it came to rest is not missed.
        let goes_on = is_moving()?;
        for path in foreman.logs_of(id) {
            if !shown.contains_key(&path) {
                context.out.styled(BOLD, format_args!("==> {path}"))?;
            }
            let offset = shown.entry(path.clone()).or_default();
            *offset = print_from(context, &path, *offset)?;
        }
        if !goes_on {
            if shown.is_empty() {
                context.out.note(format_args!("{id} has no output yet."));
            }
            return Ok(Status::Success);
        } else if cancel.is_requested() {
            return Ok(Status::Interrupted);
        }
        cancel.sleep(Duration::from_millis(300));
    }
}

/// What went wrong is said last, since the output of later checks may have buried it.
fn conclude(context: &Context, goal: &Standing) {
    let out = context.out;
    if let Some(detail) = &goal.detail {
        out.note(format_args!("\n{} is {}: {detail}", goal.id, goal.status));
    }
    for fault in &goal.faults {
        out.note(format_args!("To fix: {fault}"));
    }
}

/// Returns how far the file has been shown.
fn print_from(context: &Context, path: &Utf8Path, mut offset: u64) -> Result<u64, Failure> {
    let mut log = BufReader::new(fs_err::File::open(path).map_err(Problem::new)?);
    log.seek(SeekFrom::Start(offset)).map_err(Problem::new)?;
    let mut piece = Vec::new();
    while log
        .by_ref()
        .take(PIECE_BYTES)
        .read_until(b'\n', &mut piece)
        .map_err(Problem::new)?
        > 0
    {
        context
            .out
            .document(&printable(&String::from_utf8_lossy(&piece)))?;
        offset += piece.len() as u64;
        piece.clear();
    }
    Ok(offset)
}
