//! Aider. It prints prose, and exits 0 whatever happened. Each reply of the model is followed by a
//! `Tokens:` line, so an error is the program's own only if no such line comes after it.

use std::io;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::{Dialect, Speech};
use crate::answer::Answer;
use crate::ask::Ask;
use crate::call::{Call, Ran};
use crate::heard::Heard;
use crate::output::Tail;
use crate::{AgentRole, Tokens};

pub(super) const DIALECT: Dialect = Dialect {
    install: "python -m pip install aider-install && aider-install",
    log_in: "set the API key of its model's provider",
    state: &["~/.aider/", "~/.aider.conf.yml"],
    prepare: |_, _| Ok(()),
    call,
    speech: Speech::Prose(hear),
    overhear: |_, _| {},
    conclude,
    running_totals: false,
};

const USAGE: &str = "Tokens: ";

/// How much of the files that matter is handed to an Aider that only reads.
const READ_BYTES: u64 = 200 * 1024;

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    // Aider would run a message that starts with `/` or `!` as a command.
    let message = format!("Your task:\n\n{}", ask.prompt());
    call.option(
        "--message-file",
        ask.write_side_file("message.md", &message)?,
    );
    call.flags("--yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-pretty");
    call.flags("--no-stream --no-check-update --no-analytics --no-detect-urls");
    // It wraps the reply to the terminal's width, and opens the links in its errors.
    call.variable("COLUMNS", 100_000)
        .variable("BROWSER", "true");
    let history = history(ask);
    fs_err::OpenOptions::new()
        .create(true)
        .append(true)
        .open(&history)?;
    call.option("--chat-history-file", &history);
    call.keeps = Some(history);
    if !ask.edits() {
        // With a repository, a reply that names a file has it added, and is asked for again.
        call.flags("--chat-mode ask --dry-run --no-git");
        let mut room = READ_BYTES;
        for file in ask.turn.to_read {
            let size = file
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_file())
                .map(|it| it.len());
            if let Some(left) = size.and_then(|size| room.checked_sub(size)) {
                room = left;
                call.option("--read", file);
            }
        }
    }
    if ask.resumed.is_some() {
        call.flags("--restore-chat-history");
    }
    ask.add_users_arguments(call);
    Ok(())
}

/// By default it is in the working copy, where it would mix the goals and the reviews.
fn history(ask: &Ask<'_>) -> Utf8PathBuf {
    let resumed = ask.resumed.map(|session| session.id.clone().into());
    resumed.unwrap_or_else(|| ask.side_file("history.md"))
}

fn hear(line: &str, heard: &mut Heard) {
    heard.activity = Some(line.to_owned());
    // "Tokens: 2.3k sent, 140 received. Cost: $0.01 message, $0.03 session.", on one line or two.
    if line.starts_with(USAGE) || line.starts_with("Cost: ") {
        heard.cost_usd = figure(line, "session").or(heard.cost_usd);
    }
    if line.starts_with(USAGE) {
        let count = |label| figure(line, label).unwrap_or_default() as u64;
        let (input, output) = (count("sent"), count("received"));
        *heard.tokens.get_or_insert_default() += Tokens { input, output };
        heard.answered();
        heard.worked |= output > 0;
        (heard.started, heard.finished) = (true, true);
    } else if line.starts_with("litellm.")
        || line.starts_with("Model ") && line.ends_with("has hit a token limit!")
    {
        heard.started = true;
        heard.failed(None, line);
    } else if line.starts_with("Retrying in ") && !heard.error.is_empty() {
        let wait = figure(line, "seconds").and_then(|it| Duration::try_from_secs_f64(it).ok());
        heard.retrying(None, &heard.error.clone(), wait);
    }
}

/// The number before `label`, such as `2.3k` or `$0.03`.
fn figure(line: &str, label: &str) -> Option<f64> {
    let word = line.split_once(label)?.0.split_whitespace().next_back()?;
    let word = word.trim_start_matches('$').replace(',', "");
    match word.strip_suffix('k') {
        Some(thousands) => thousands.parse().ok().map(|it: f64| (it * 1000.0).round()),
        None => word.parse().ok(),
    }
}

fn conclude(ask: &Ask<'_>, ran: &Ran, heard: &mut Heard) {
    let printed = ran.stdout.text();
    // It may have asked more than once, and only the last reply counts.
    let usage = format!("\n{USAGE}");
    let until_usage = printed
        .rsplit_once(&usage)
        .map_or(&*printed, |(before, _)| before);
    let mut replies = Vec::from_iter(until_usage.split(&usage));
    for later in replies.iter_mut().skip(1) {
        *later = later.split_once('\n').map_or("", |(_, reply)| reply);
    }
    // A tester's result names files, which is just what makes Aider ask again.
    let has_result = |reply: &&&str| {
        ask.turn.role == AgentRole::Tester && Answer::ending(reply, ask.turn.prompt).is_some()
    };
    let reply = replies.iter().rfind(has_result).or(replies.last());
    heard.said = Tail::from(reply.copied().unwrap_or_default());
    heard.session = Some(history(ask).into());
}
