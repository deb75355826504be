//! One turn of a configured agent: start it, follow it, and say what came of it.

use std::io;

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_core::text::{one_line, printable};
use waypost_process::{Ending, Job, Launcher, RunError, Stream};

use super::answer::{Answer, Unreadable};
use super::output::{Log, Tail};
use super::{Agent, AgentRole, Reply, ReviewVerdict, Setback, Turn, preset};
use crate::{AgentSettings, Program};

/// `EX_TEMPFAIL`, by which any command says "try later".
pub(super) const TRY_LATER: i32 = 75;
/// How a child ends that is stopped by SIGTERM.
const TERMINATED: Ending = Ending::Exited(143);
const LAST_WORDS_BYTES: usize = 4096;
const ACTIVITY_CHARS: usize = 200;
const REASON_CHARS: usize = 300;

impl Agent for AgentSettings {
    fn check(&self, root: &Utf8Path, launcher: &Launcher) -> Result<(), Problem> {
        self.check_installed(root, launcher)
    }

    fn take_turn(&self, turn: &Turn<'_>, activity: &mut dyn FnMut(&str)) -> io::Result<Reply> {
        let mut report = |doing: &str| match one_line(doing, ACTIVITY_CHARS) {
            line if line.is_empty() => {}
            line => activity(&line),
        };
        let mut reply = match &self.program {
            Program::Command(argv) => self.command_turn(argv, turn, &mut report)?,
            Program::Preset {
                preset,
                model,
                args,
            } => preset::take_turn(self, *preset, model.as_deref(), args, turn, &mut report)?,
        };
        add_result_file(&mut reply, turn);
        if reply.ending == Some(Ending::Exited(TRY_LATER))
            && !matches!(reply.setback, Some(Setback::TryLater(_)))
        {
            reply.setback = Some(Setback::TryLater(None));
        }
        if turn.role != AgentRole::Reviewer {
            reply.verdict = None;
        }
        if turn.role != AgentRole::Drafter {
            let cut = reply.said.len().saturating_sub(LAST_WORDS_BYTES);
            let last_words = &reply.said[reply.said.ceil_char_boundary(cut)..];
            reply.said = printable(last_words).trim().to_owned();
        }
        Ok(reply)
    }
}

/// How to start an agent's program, before its wrapper is put in front.
#[derive(Default)]
pub(super) struct Call {
    pub(super) argv: Vec<String>,
    pub(super) variable: Option<(&'static str, &'static str)>,
}

impl Call {
    /// Adds fixed `words`, which are split at spaces.
    pub(super) fn flags(&mut self, words: &'static str) -> &mut Self {
        self.argv.extend(words.split(' ').map(str::to_owned));
        self
    }

    pub(super) fn option(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.argv.extend([name.to_owned(), value.to_string()]);
        self
    }
}

/// A child that started and has ended, with the end of each of its outputs.
pub(super) struct Ran {
    pub(super) ending: Ending,
    pub(super) stdout: Tail,
    pub(super) stderr: Tail,
}

impl Ran {
    /// What it last complained of, on one line.
    pub(super) fn complaint(&self) -> String {
        let output = [&self.stderr, &self.stdout].map(Tail::text);
        let text = output.iter().find(|text| text.trim() != "");
        let lines: Vec<_> = text.map_or("", |text| text.trim()).lines().collect();
        let last = lines[lines.len().saturating_sub(5)..].join(" ");
        one_line(&last, REASON_CHARS)
    }
}

/// What a listener wants after a piece of output.
#[derive(PartialEq)]
pub(super) enum Then {
    GoOn,
    Stop,
}

impl AgentSettings {
    /// Runs `call` under the contract. `listen` gets each piece of output and the tail that it
    /// went into. The inner error is the reply of an agent that did not start.
    pub(super) fn run(
        &self,
        call: &Call,
        turn: &Turn<'_>,
        mut listen: impl FnMut(Stream, &[u8], &Tail) -> Then,
    ) -> io::Result<Result<Ran, Reply>> {
        let job = Job::new(self.wrapper.iter().chain(&call.argv), turn.folder)
            .input(turn.prompt)
            .timeout(self.timeout)
            .idle_timeout(self.idle);
        let mut log = Log::append_to(turn.log_file)?;
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        let mut stopped = false;
        let ended = launcher_for(call, turn).run(&job, |stream, bytes| {
            log.push(bytes)?;
            let tail = match stream {
                Stream::Out => &mut stdout,
                Stream::Err => &mut stderr,
            };
            tail.push(bytes);
            if !stopped && listen(stream, bytes, tail) == Then::Stop {
                stopped = true;
                return Err(io::ErrorKind::Interrupted.into());
            }
            Ok(())
        });
        if let Err(error @ RunError::Start { .. }) = &ended {
            log.push(format!("{error}\n").as_bytes())?;
        }
        log.finish()?;
        let ending = match ended {
            Ok(ending) => ending,
            Err(_) if stopped => TERMINATED,
            Err(error @ RunError::Start { .. }) => {
                return Ok(Err(Reply {
                    setback: Some(Setback::Unavailable(error.to_string())),
                    ..Reply::default()
                }));
            }
            Err(error) => return Err(io::Error::other(error)),
        };
        Ok(Ok(Ran {
            ending,
            stdout,
            stderr,
        }))
    }

    fn command_turn(
        &self,
        argv: &[String],
        turn: &Turn<'_>,
        report: &mut dyn FnMut(&str),
    ) -> io::Result<Reply> {
        let call = Call {
            argv: argv.to_vec(),
            variable: None,
        };
        let listen = |_, _: &[u8], tail: &Tail| {
            report(&tail.last_line());
            Then::GoOn
        };
        let ran = match self.run(&call, turn, listen)? {
            Ok(ran) => ran,
            Err(unstarted) => return Ok(unstarted),
        };
        let answer = Answer::ending(&ran.stdout.text(), turn.prompt).unwrap_or_default();
        let setback = match never_began(argv, turn.folder, &ran) {
            Some(program) => Some(cannot_start(program, &ran)),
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
}

pub(super) fn cannot_start(program: &str, ran: &Ran) -> Setback {
    let why = match ran.complaint() {
        complaint if complaint.is_empty() => format!("it {}", ran.ending),
        complaint => complaint,
    };
    Setback::Unavailable(format!("cannot start `{program}`: {why}"))
}

fn launcher_for(call: &Call, turn: &Turn<'_>) -> Launcher {
    let attempt = turn.attempt.to_string();
    let contract = [
        ("WAYPOST_ROLE", turn.role.name()),
        ("WAYPOST_GOAL", turn.goal),
        ("WAYPOST_ATTEMPT", &attempt),
        ("WAYPOST_PROMPT_FILE", turn.prompt_file.as_str()),
        ("WAYPOST_RESULT_FILE", turn.result_file.as_str()),
    ];
    let variables = contract.into_iter().chain(call.variable);
    variables.fold(turn.launcher.clone(), |launcher, (name, value)| {
        launcher.with_var(name, value)
    })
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

/// Where the file and the reply disagree, or either is in doubt, nothing is approved.
fn add_result_file(reply: &mut Reply, turn: &Turn<'_>) {
    let (answer, in_doubt) = match Answer::in_file(turn.result_file) {
        Ok(answer) if answer.has_odd_verdict() => (answer, true),
        Ok(answer) => (answer, false),
        Err(Unreadable) => (Answer::default(), true),
    };
    reply.cost_usd = reply.cost_usd.or(answer.cost_usd());
    answer.add_words_to(reply);
    reply.setback = answer.escalation().or(reply.setback.take());
    let ended_itself = matches!(reply.ending, Some(Ending::Exited(..128)));
    let may_approve = ended_itself && !in_doubt && reply.setback.is_none();
    let verdicts = [answer.verdict(), reply.verdict.take()].into_iter();
    reply.verdict = verdicts
        .flatten()
        .filter(|(verdict, _)| may_approve || *verdict != ReviewVerdict::Approve)
        .min_by_key(|(verdict, _)| *verdict == ReviewVerdict::Approve);
}
