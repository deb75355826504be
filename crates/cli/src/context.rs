//! What the process was started with, read once and handed to the libraries as values.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use camino::{Utf8Path, Utf8PathBuf};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use waypost_core::{Cancel, Clock, Date, Problem, file};
use waypost_ops::GitHost;
use waypost_process::Launcher;

use crate::failure::Failure;
use crate::output::Output;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Take this day as today
    #[arg(long, global = true, value_name = "YYYY-MM-DD")]
    pub(crate) date: Option<Date>,
}

pub(crate) struct Context {
    pub(crate) cwd: Utf8PathBuf,
    /// Says `--date` for today, where that was given.
    pub(crate) clock: Clock,
    /// `--date`, for the commands that act differently without it.
    pub(crate) date: Option<Date>,
    /// `WAYPOST_ROLE`: set when an agent that waypost started is the caller.
    pub(crate) role: Option<String>,
    pub(crate) out: Output,
}

impl Context {
    pub(crate) fn from_process(global: &Global) -> Result<Self, Failure> {
        let cwd = std::env::current_dir()
            .and_then(|cwd| Utf8PathBuf::try_from(cwd).map_err(|error| error.into_io_error()))
            .map_err(|error| Problem::new(format!("cannot use the current folder: {error}")))?;
        let clock = Clock::system();
        Ok(Self {
            cwd,
            clock: global.date.map_or(clock, |date| clock.on(date)),
            date: global.date,
            role: std::env::var("WAYPOST_ROLE")
                .ok()
                .filter(|role| !role.is_empty()),
            out: Output::new(global.json),
        })
    }

    /// A path argument, made absolute.
    pub(crate) fn path(&self, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        file::absolute(&self.cwd, path)
    }

    /// A path as people are shown it: from the current folder, if it lies below that.
    pub(crate) fn shown<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        let below = path.strip_prefix(&self.cwd).ok();
        below.filter(|below| *below != "").unwrap_or(path)
    }

    /// Starts children with this process's environment, and ends them on Ctrl-C.
    pub(crate) fn launcher(&self) -> Result<Launcher, Failure> {
        Ok(self.launcher_until(self.cancel_on_signals()?))
    }

    /// The same, but only `cancel` ends them, and Ctrl-C still ends this process at once.
    pub(crate) fn launcher_until(&self, cancel: Cancel) -> Launcher {
        Launcher::new(std::env::vars_os(), cancel).telling_of_waits(crate::progress::say)
    }

    /// Answers the records' questions about git, such as who the user is.
    pub(crate) fn git_host(&self) -> GitHost {
        GitHost::new(self.launcher_until(Cancel::default()))
    }

    /// From now on Ctrl-C, SIGTERM and a closed terminal ask for a stop instead of killing the
    /// process, so that children can be ended first.
    pub(crate) fn cancel_on_signals(&self) -> Result<Cancel, Failure> {
        let flag = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&flag)).map_err(Problem::new)?;
        }
        Ok(flag.into())
    }
}
