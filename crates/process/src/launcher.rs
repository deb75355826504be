use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{fmt, io};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Cancel;

use crate::child::Running;
use crate::confine::{Access, Confinement};
use crate::{Captured, Control, Ending, Job, Piped, RunError, Stream};

const STDERR_BYTES: usize = 1 << 20;

/// What children are started with: their whole environment, and the handle that cancels them.
#[derive(Clone)]
#[must_use]
pub struct Launcher {
    variables: Arc<BTreeMap<OsString, OsString>>,
    cancel: Cancel,
    confinement: Option<Arc<Confinement>>,
    tell: fn(&str),
}

impl Launcher {
    /// A launcher whose children get exactly `variables`.
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>, cancel: Cancel) -> Self {
        let variables = Arc::new(variables.into_iter().collect());
        Self {
            variables,
            cancel,
            confinement: None,
            tell: |_| {},
        }
    }

    /// The same, with a way to [`Launcher::tell_of_wait`].
    #[doc(hidden)]
    pub fn telling_of_waits(self, tell: fn(&str)) -> Self {
        Self { tell, ..self }
    }

    /// Tells whoever can cancel why nothing will happen for a while. It works from any thread, and
    /// also while the caller's own loop is held up.
    #[doc(hidden)]
    pub fn tell_of_wait(&self, sentence: &str) {
        (self.tell)(sentence);
    }

    /// The same, with one variable set.
    pub fn with_var(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Arc::make_mut(&mut self.variables).insert(name.into(), value.as_ref().to_owned());
        self
    }

    /// The same, without these variables.
    pub fn without_vars(mut self, names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let variables = Arc::make_mut(&mut self.variables);
        for name in names {
            variables.remove(name.as_ref());
        }
        self
    }

    /// The same, for children that must not be cut short by a request to stop.
    pub fn uncancellable(self) -> Self {
        let cancel = Cancel::default();
        Self { cancel, ..self }
    }

    /// The same, for children that `stop` ends too.
    #[doc(hidden)]
    pub fn or_until(self, stop: &Cancel) -> Self {
        let cancel = self.cancel.or(stop);
        Self { cancel, ..self }
    }

    /// The same, for children that are held to `confinement`, if there is one.
    #[doc(hidden)]
    pub fn confined(self, confinement: Option<Confinement>) -> Self {
        let confinement = confinement.map(Arc::new);
        Self {
            confinement,
            ..self
        }
    }

    /// What its children are held to.
    #[doc(hidden)]
    pub fn confinement(&self) -> Option<&Confinement> {
        self.confinement.as_deref()
    }

    /// The same, with its confinement changed, if it has one.
    #[doc(hidden)]
    pub fn reconfined(self, change: impl FnOnce(Confinement) -> Confinement) -> Self {
        let changed = self.confinement().cloned().map(change);
        self.confined(changed)
    }

    /// The same, for children that may write `path` even if they are confined.
    #[doc(hidden)]
    pub fn writing(self, path: impl AsRef<Path>) -> Self {
        self.reconfined(|it| it.with(Access::Write, [path]))
    }

    /// `path`, with a leading `~`, `$NAME` or `${NAME:-default}` filled in as a shell would.
    /// `None` if that variable is not set.
    #[doc(hidden)]
    pub fn expand(&self, path: &str) -> Option<Utf8PathBuf> {
        let (start, rest) = if let Some(braced) = path.strip_prefix("${") {
            let (inside, rest) = braced.split_once('}')?;
            let (name, default) = inside
                .split_once(":-")
                .map_or((inside, None), |(name, default)| (name, Some(default)));
            let value = self.var(name).map(Utf8PathBuf::from);
            (value.or_else(|| self.expand(default?))?, rest)
        } else {
            let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
            match first.strip_prefix('$').or((first == "~").then_some("HOME")) {
                Some(name) => (self.var(name)?.into(), rest),
                None => return Some(path.into()),
            }
        };
        Some(format!("{start}{rest}").into())
    }

    /// Every variable, in the order of their names.
    #[doc(hidden)]
    pub fn vars(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// A variable's value, if it is set, not empty and Unicode.
    pub fn var(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(OsStr::new(name))?.to_str()?;
        Some(value).filter(|value| !value.is_empty())
    }

    /// The handle that cancels this launcher's children.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// The executable that `program` means for a child started in `folder`.
    pub fn find(&self, program: &str, folder: &Utf8Path) -> Option<PathBuf> {
        let is_executable = |path: &PathBuf| {
            let metadata = path.metadata();
            metadata.is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        let folder = folder.as_std_path();
        if program.contains('/') {
            return Some(folder.join(program)).filter(is_executable);
        }
        // A relative entry of PATH would let a work tree supply its own `git` or `sh`.
        std::env::split_paths(self.variables.get(OsStr::new("PATH"))?)
            .filter(|entry| Path::is_absolute(entry))
            .map(|entry| entry.join(program))
            .find(is_executable)
    }

    /// Runs `job` to its end, handing its output to `sink` as it comes. Whatever happens, no
    /// member of the child's process group is left running.
    pub fn run(
        &self,
        job: &Job,
        mut sink: impl FnMut(Stream, &[u8]) -> io::Result<()>,
    ) -> Result<Ending, RunError> {
        self.converse(job, |stream, bytes, _| sink(stream, bytes))
    }

    /// [`Self::run`], with a `sink` that can answer.
    #[doc(hidden)]
    pub fn converse(
        &self,
        job: &Job,
        mut sink: impl FnMut(Stream, &[u8], &mut Control<'_>) -> io::Result<()>,
    ) -> Result<Ending, RunError> {
        if self.cancel.is_requested() {
            return Ok(Ending::Cancelled);
        }
        let program = || job.argv.first().cloned().unwrap_or_default();
        let running = self
            .command(job)
            .and_then(|command| Running::start(command, job, self.confinement()));
        running
            .map_err(|source| RunError::Start {
                program: program(),
                source,
            })?
            .watch(job, &self.cancel, &mut sink)
            .map_err(|source| RunError::Output {
                program: program(),
                source,
            })
    }

    /// Starts `job`, and gives the pipes from its standard output and to its standard input. It is
    /// for programs of the user's own, so it is never confined, and the caller watches the time.
    #[doc(hidden)]
    pub fn start_piped(&self, job: &Job) -> Result<(Piped, (OwnedFd, OwnedFd)), RunError> {
        let command = self.clone().confined(None).command(job);
        command
            .and_then(Piped::start)
            .map_err(|source| RunError::Start {
                program: job.argv.first().cloned().unwrap_or_default(),
                source,
            })
    }

    /// Runs `job` and keeps its output in memory. For programs whose output is bounded.
    pub fn capture(&self, job: &Job) -> Result<Captured, RunError> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let ending = self.run(job, |stream, bytes| {
            match stream {
                Stream::Out => stdout.extend_from_slice(bytes),
                Stream::Err if stderr.len() < STDERR_BYTES => stderr.extend_from_slice(bytes),
                Stream::Err => {}
            }
            Ok(())
        })?;
        Ok(Captured {
            ending,
            stdout,
            stderr,
        })
    }

    fn command(&self, job: &Job) -> io::Result<Command> {
        let not_found = || io::Error::new(io::ErrorKind::NotFound, "no such executable");
        let (program, arguments) = job.argv.split_first().ok_or_else(not_found)?;
        let shell = || (program == "sh").then(|| "/bin/sh".into());
        let program = self
            .find(program, &job.folder)
            .or_else(shell)
            .ok_or_else(not_found)?;
        let mut command = match self.confinement() {
            Some(confinement) => confinement.command(&program, &self.variables),
            None => {
                let mut command = Command::new(program);
                command.env_clear().envs(self.variables.iter());
                command
            }
        };
        command.args(arguments).current_dir(&job.folder);
        // Some programs trust `PWD` over their real working directory.
        if job.folder.is_absolute() {
            command.env("PWD", &job.folder);
        }
        Ok(command)
    }
}

/// Shows no values: an environment holds secrets.
impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").finish_non_exhaustive()
    }
}
