//! The one place where a `git` process is put together.

use std::io;
use std::time::Duration;

use camino::Utf8Path;
use waypost_core::text::printable;
use waypost_process::{Captured, Ending, Job, Launcher, Stream};

use crate::{Declined, Error, Oid, Result};

/// Long enough for a slow hook or a large fetch; a prompt that nobody answers still ends.
const DEADLINE: Duration = Duration::from_secs(30 * 60);
const SAID_LINES: usize = 40;

#[must_use]
pub(crate) struct Git<'a> {
    launcher: Launcher,
    folder: &'a Utf8Path,
    settings: Vec<&'static str>,
    arguments: Vec<String>,
    input: Vec<u8>,
    git_dir: Option<&'a Utf8Path>,
    deadline: Duration,
}

impl<'a> Git<'a> {
    /// `git` with the fixed `words`, which are split at spaces. Values go through [`Git::arg`].
    pub(crate) fn new(launcher: &Launcher, folder: &'a Utf8Path, words: &'static str) -> Self {
        Self {
            launcher: launcher.clone(),
            folder,
            settings: vec![
                "core.hooksPath=/dev/null",
                "maintenance.auto=false",
                "submodule.recurse=false",
            ],
            arguments: words.split(' ').map(str::to_owned).collect(),
            input: Vec::new(),
            git_dir: None,
            deadline: DEADLINE,
        }
    }

    /// Names the git folder and the work tree outright, whatever the configuration says.
    pub(crate) fn pinned_to(mut self, git_dir: &'a Utf8Path) -> Self {
        self.git_dir = Some(git_dir);
        self
    }

    pub(crate) fn arg(self, argument: impl AsRef<str>) -> Self {
        self.args([argument])
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let owned = arguments
            .into_iter()
            .map(|argument| argument.as_ref().to_owned());
        self.arguments.extend(owned);
        self
    }

    pub(crate) fn setting(mut self, setting: &'static str) -> Self {
        self.settings.push(setting);
        self
    }

    /// Hooks run for what the user would call their own act (a commit, a merge, a push), and not
    /// for housekeeping.
    pub(crate) fn with_hooks(mut self) -> Self {
        self.settings
            .retain(|setting| !setting.starts_with("core.hooksPath"));
        // A hook would inherit the location, and its own `git init` would then act on it.
        self.git_dir = None;
        self
    }

    pub(crate) fn var(mut self, name: &str, value: impl AsRef<str>) -> Self {
        self.launcher = self.launcher.with_var(name, value.as_ref());
        self
    }

    pub(crate) fn relaunched(mut self, change: impl FnOnce(Launcher) -> Launcher) -> Self {
        self.launcher = change(self.launcher);
        self
    }

    /// Lets it make `file`, whose folder exists, even if it is confined.
    pub(crate) fn making(self, file: &Utf8Path) -> Self {
        self.relaunched(|it| it.writing(file.parent().unwrap_or(file)))
    }

    pub(crate) fn within(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    pub(crate) fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Feeds `paths` on standard input, each ended by a NUL and none read as a pattern.
    pub(crate) fn paths(self, paths: &[impl AsRef<str>]) -> Self {
        self.raw_paths(paths.iter().map(|path| path.as_ref().as_bytes()))
    }

    pub(crate) fn raw_paths(mut self, paths: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        for path in paths {
            self.input.extend_from_slice(path.as_ref());
            self.input.push(0);
        }
        self.var("GIT_LITERAL_PATHSPECS", "1")
    }

    /// Runs it. Any exit status is an answer; being cut short is not.
    pub(crate) fn reply(self) -> Result<Reply> {
        let (launcher, job, command) = self.into_job();
        let ran = launcher.capture(&job)?;
        let status = match ran.ending {
            Ending::Exited(status @ 0..=129) => status,
            _ => -1,
        };
        let reply = Reply {
            command,
            status,
            ran,
        };
        if status < 0 {
            Err(reply.into_error())
        } else {
            Ok(reply)
        }
    }

    /// Runs it, and hands its output to `sink` piece by piece.
    pub(crate) fn stream(self, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> Result<()> {
        let (launcher, job, command) = self.into_job();
        let mut said = Vec::new();
        let ending = launcher.run(&job, |stream, bytes| match stream {
            Stream::Out => sink(bytes),
            _ => io::Write::write_all(&mut said, bytes),
        })?;
        if ending.is_success() {
            return Ok(());
        }
        Err(Error::Failed {
            command,
            ending,
            said: printable(&text(&said)).into_owned(),
        })
    }

    fn into_job(mut self) -> (Launcher, Job, String) {
        if let Some(git_dir) = self.git_dir {
            let launcher = self.launcher.with_var("GIT_DIR", git_dir);
            self.launcher = launcher.with_var("GIT_WORK_TREE", self.folder);
        }
        let settings = self.settings.iter().flat_map(|setting| ["-c", setting]);
        let arguments = self.arguments.iter().map(String::as_str);
        let job = Job::new(
            ["git"].into_iter().chain(settings).chain(arguments),
            self.folder,
        );
        let job = job.input(self.input).timeout(self.deadline);
        (self.launcher, job, self.arguments.swap_remove(0))
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        let reply = self.reply()?;
        if reply.status == 0 {
            Ok(reply.ran.stdout)
        } else {
            Err(reply.into_error())
        }
    }

    pub(crate) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    pub(crate) fn text(self) -> Result<String> {
        Ok(text(&self.bytes()?))
    }

    pub(crate) fn oid(self) -> Result<Oid> {
        self.text()?.try_into()
    }

    /// For the commands whose status 1 means "there is none".
    pub(crate) fn optional(self) -> Result<Option<String>> {
        let reply = self.reply()?;
        match reply.status {
            0 => Ok(Some(reply.text())),
            1 => Ok(None),
            _ => Err(reply.into_error()),
        }
    }

    pub(crate) fn refusal(self) -> Result<Option<Declined>> {
        let reply = self.reply()?;
        let Reply { status, .. } = reply;
        Ok((status != 0).then(|| Declined {
            status,
            said: reply.said(),
        }))
    }
}

pub(crate) struct Reply {
    command: String,
    pub(crate) status: i32,
    ran: Captured,
}

impl Reply {
    pub(crate) fn text(&self) -> String {
        text(&self.ran.stdout)
    }

    fn said(&self) -> String {
        let both = format!("{}\n{}", self.text(), text(&self.ran.stderr));
        let both = printable(both.trim());
        let lines: Vec<_> = both.lines().collect();
        lines[lines.len().saturating_sub(SAID_LINES)..].join("\n")
    }

    pub(crate) fn into_error(self) -> Error {
        Error::Failed {
            said: self.said(),
            ending: self.ran.ending,
            command: self.command,
        }
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .trim_end_matches('\n')
        .to_owned()
}
