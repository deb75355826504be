//! An agent that is any command. Nothing is known of it but the contract.

use std::io;

use camino::Utf8Path;
use waypost_process::Ending;

use crate::answer::Answer;
use crate::call::{Call, Ran, Then};
use crate::{Activity, AgentRole, AgentSettings, Reply, ReviewVerdict, Turn};

pub(crate) fn take_turn(
    settings: &AgentSettings,
    argv: &[String],
    turn: &Turn<'_>,
    tell: &mut dyn FnMut(Activity<'_>),
) -> io::Result<Reply> {
    let call = Call::new(argv, turn.folder, turn.prompt);
    let ran = call.run(settings, turn, |_, _, tail, _| {
        tell(Activity::Doing(&tail.last_line()));
        Then::GoOn
    })?;
    let ran = match ran {
        Ok(ran) => ran,
        Err(unstarted) => return Ok(unstarted),
    };
    let answer = Answer::ending(&ran.stdout.text(), turn.prompt).unwrap_or_default();
    let setback = match never_began(argv, turn.folder, &ran) {
        Some(program) => Some(ran.cannot_start(program)),
        None => answer.escalation(),
    };
    let said = if ran.stdout.is_empty() && turn.role != AgentRole::Drafter {
        &ran.stderr
    } else {
        &ran.stdout
    };
    let mut reply = Reply {
        ending: Some(ran.ending),
        setback,
        // A command's own words cannot be told from a file that it prints, so only its
        // result file can approve.
        verdict: answer.verdict().filter(|it| it.0 != ReviewVerdict::Approve),
        said: said.text().into_owned(),
        ..Reply::default()
    };
    answer.add_words_to(&mut reply);
    Ok(reply)
}

/// The program or script that a wrapper or an interpreter could not start. A script that did start
/// and then missed a command also exits 127, but its shell names it with a line number.
fn never_began<'a>(argv: &'a [String], folder: &Utf8Path, ran: &Ran) -> Option<&'a str> {
    let Ending::Exited(status @ (1 | 2 | 126 | 127)) = ran.ending else {
        return None;
    };
    let complaint = ran.stderr.text();
    if !ran.stdout.is_empty() || complaint.trim().lines().count() != 1 {
        return None;
    }
    if status == 127 && complaint.starts_with("/usr/bin/env: ") {
        return argv.first().map(String::as_str);
    }
    let is_blamed = |word: &&String| {
        let Some((before, after)) = complaint.rsplit_once(word.as_str()) else {
            return false;
        };
        let place = after.trim_start_matches(": ").trim_start_matches("line ");
        // dash and Python exit 2 for a missing script, and bubblewrap 1.
        let is_missing = || after.contains("No such file") && !folder.join(word).exists();
        before.ends_with([' ', '/', '\'', '"', '‘'])
            && after.starts_with([':', '\'', '"', '’'])
            && !place.starts_with(|c: char| c.is_ascii_digit())
            && (status >= 126 || is_missing())
    };
    let words = argv.iter().filter(|word| !word.starts_with('-'));
    words.take(2).find(is_blamed).map(String::as_str)
}
