//! Starting an agent's program under the contract, and keeping what it prints.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::one_line;
use waypost_process::confine::Access;
use waypost_process::{Control, Ending, Job, Launcher, RunError, Stream};

use crate::output::{Log, Tail};
use crate::{AgentSettings, Reply, Setback, Turn, preset};

/// `EX_TEMPFAIL`, by which any command says "try later".
pub(crate) const TRY_LATER: i32 = 75;
/// How a child ends that is stopped by SIGTERM.
const TERMINATED: Ending = Ending::Exited(143);
const REASON_CHARS: usize = 300;

/// How to start an agent's program, before its wrapper is put in front.
pub(crate) struct Call {
    pub(crate) argv: Vec<String>,
    pub(crate) folder: Utf8PathBuf,
    pub(crate) input: String,
    /// More input follows, in answer to its output.
    pub(crate) is_dialogue: bool,
    pub(crate) variables: Vec<(&'static str, String)>,
    /// A file of waypost's that it must be able to write in a sandbox.
    pub(crate) keeps: Option<Utf8PathBuf>,
}

/// What a listener wants after a piece of output.
#[derive(PartialEq)]
pub(crate) enum Then {
    GoOn,
    Stop,
}

impl Call {
    pub(crate) fn new(argv: &[String], folder: &Utf8Path, input: &str) -> Self {
        Self {
            argv: argv.to_vec(),
            folder: folder.to_owned(),
            input: input.to_owned(),
            is_dialogue: false,
            variables: Vec::new(),
            keeps: None,
        }
    }

    /// Adds fixed `words`, which are split at spaces.
    pub(crate) fn flags(&mut self, words: &'static str) -> &mut Self {
        self.argv.extend(words.split(' ').map(str::to_owned));
        self
    }

    pub(crate) fn option(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.argv.extend([name.to_owned(), value.to_string()]);
        self
    }

    pub(crate) fn variable(&mut self, name: &'static str, value: impl ToString) -> &mut Self {
        self.variables.push((name, value.to_string()));
        self
    }

    /// `listen` gets each piece of output and the tail that it went into. The inner error is the
    /// reply of an agent that did not start.
    pub(crate) fn run(
        &self,
        settings: &AgentSettings,
        turn: &Turn<'_>,
        mut listen: impl FnMut(Stream, &[u8], &Tail, &mut Control<'_>) -> Then,
    ) -> io::Result<Result<Ran, Reply>> {
        let job = Job::new(settings.wrapper.iter().chain(&self.argv), &self.folder)
            .input(&*self.input)
            .timeout(settings.timeout)
            .idle_timeout(settings.idle);
        let job = if self.is_dialogue {
            job.keep_input_open()
        } else {
            job
        };
        let mut log = Log::append_to(turn.log_file)?;
        let (mut stdout, mut stderr) = (Tail::default(), Tail::default());
        let mut stopped = false;
        let ended = self
            .launcher(settings, turn)
            .converse(&job, |stream, bytes, control| {
                log.push(bytes)?;
                let tail = match stream {
                    Stream::Out => &mut stdout,
                    Stream::Err => &mut stderr,
                };
                tail.push(bytes);
                if !stopped && listen(stream, bytes, tail, control) == Then::Stop {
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

    pub(crate) fn launcher(&self, settings: &AgentSettings, turn: &Turn<'_>) -> Launcher {
        let mut launcher = turn
            .launcher
            .clone()
            .with_var("WAYPOST_ROLE", turn.role.name())
            .with_var("WAYPOST_GOAL", turn.goal)
            .with_var("WAYPOST_ATTEMPT", turn.attempt.to_string())
            .with_var("WAYPOST_FOLDER", turn.folder)
            .with_var("WAYPOST_PROMPT_FILE", turn.prompt_file)
            .with_var("WAYPOST_RESULT_FILE", turn.result_file);
        let cap = turn
            .max_cost_usd
            .map(|cap| ("WAYPOST_MAX_COST_USD", cost_cap(cap)));
        for (name, value) in self.variables.iter().chain(&cap) {
            launcher = launcher.with_var(name, value);
        }
        launcher.reconfined(|confinement| {
            let state = preset::make_state(&settings.program, turn.launcher);
            // One that starts elsewhere only reads.
            confinement
                .with(
                    Access::Read,
                    (self.folder != turn.folder).then_some(turn.folder),
                )
                .with(Access::Write, state.iter().chain(&self.keeps))
                .with(Access::Write, [turn.own_folder()])
        })
    }
}

/// An amount as a program takes it. It is rounded up, since zero may be refused.
pub(crate) fn cost_cap(usd: f64) -> String {
    ((usd * 10_000.0).ceil() / 10_000.0).to_string()
}

/// A child that started and has ended, with the end of each of its outputs.
pub(crate) struct Ran {
    pub(crate) ending: Ending,
    pub(crate) stdout: Tail,
    pub(crate) stderr: Tail,
}

impl Ran {
    /// That `program` cannot start, with what it last complained of.
    pub(crate) fn cannot_start(&self, program: &str) -> Setback {
        let output = [&self.stderr, &self.stdout].map(Tail::text);
        let why = match output.iter().find(|text| text.trim() != "") {
            Some(text) => {
                let lines = Vec::from_iter(text.trim().lines());
                one_line(
                    &lines[lines.len().saturating_sub(5)..].join(" "),
                    REASON_CHARS,
                )
            }
            None => format!("it {}", self.ending),
        };
        Setback::Unavailable(format!("cannot start `{program}`: {why}"))
    }
}
