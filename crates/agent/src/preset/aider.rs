//! Aider. It prints prose, and exits 0 whatever happened. Each reply of the model is followed by a
//! `Tokens:` line, so an error is the program's own only if no such line comes after it.

use std::io;

use camino::Utf8PathBuf;

use super::{Ask, Call, Dialect, Heard, Obstacle, Ran, Speech, Tail, Tokens};

pub(super) const DIALECT: Dialect = Dialect {
    install: "python -m pip install aider-install && aider-install",
    log_in: "set the API key of its model's provider",
    call,
    speech: Speech::Prose(hear),
    conclude,
    running_totals: false,
};

const USAGE: &str = "Tokens: ";

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    let prompt = ask.turn.prompt;
    if prompt.trim_start().starts_with(['/', '!']) {
        // Aider would run it as a command.
        let message = ask.write_side_file("message.md", &format!("Your task:\n\n{prompt}"))?;
        call.option("--message-file", message);
    } else {
        call.option("--message-file", ask.turn.prompt_file);
    }
    call.flags("--yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-pretty");
    call.flags("--no-stream --no-check-update --no-analytics --no-detect-urls");
    call.option("--chat-history-file", history(ask));
    if !ask.edits() {
        call.flags("--chat-mode ask --dry-run");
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
        *heard.tokens.get_or_insert_default() += Tokens {
            input: count("sent"),
            output: count("received"),
        };
        (heard.started, heard.worked, heard.finished) = (true, true, true);
        heard.obstacle = None;
    } else if line.starts_with("litellm.") {
        heard.started = true;
        heard.failed(line);
        if line.contains("RateLimitError") {
            heard.limited(None);
        } else if line.contains("AuthenticationError") {
            heard.obstacle = Some(Obstacle::NoLogin);
        }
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
    let usage = printed.rfind(&format!("\n{USAGE}"));
    heard.said = Tail::from(&printed[..usage.unwrap_or(printed.len())]);
    heard.session = Some(history(ask).into());
}
