//! A folder to work in, with a HOME, a PATH and a git identity of its own.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{fmt, fs};

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;

/// The only programs of this machine that a test can reach, so never a real coding agent.
const TOOLS: &str = "awk basename cat chmod cmp cp cut date dd diff dirname echo env false find \
    git grep head kill ln ls mkdir mktemp mv printf ps rm rmdir sed seq sh sleep sort tail tee test \
    touch tr true uname wc xargs yes";

static TOOL_FOLDER: LazyLock<Utf8PathBuf> = LazyLock::new(|| {
    let folder = Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    fs::create_dir_all(&folder).unwrap();
    for name in TOOLS.split_whitespace() {
        if let Some(program) = installed(name) {
            // An earlier run, or one beside this, may have made the link.
            let _ = symlink(program, folder.join(name));
        }
    }
    folder
});

/// Where this machine has the program `name`.
pub(crate) fn installed(name: &str) -> Option<std::path::PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
}

pub(crate) struct Sandbox {
    /// Holds `home/`, `bin/` and the working folder.
    pub(crate) top: Utf8PathBuf,
    /// The working folder, where commands run.
    pub(crate) root: Utf8PathBuf,
    _cleanup: Utf8TempDir,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self::named("work")
    }

    pub(crate) fn named(folder: &str) -> Self {
        let cleanup = camino_tempfile::tempdir().unwrap();
        let top = cleanup.path().canonicalize_utf8().unwrap();
        let root = top.join(folder);
        fs::create_dir_all(&root).unwrap();
        let sandbox = Self {
            top,
            root,
            _cleanup: cleanup,
        };
        sandbox.write(
            "../home/.gitconfig",
            "[user]\nname = Ada Moss\nemail = ada@example.test\n[init]\ndefaultBranch = main\n",
        );
        sandbox
    }

    /// A sandbox whose working folder is a repository with `files` in its first commit.
    pub(crate) fn repository(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        sandbox.git("init --quiet");
        for (path, text) in files {
            sandbox.write(path, text);
        }
        sandbox.commit("Start");
        sandbox
    }

    pub(crate) fn path(&self, path: &str) -> Utf8PathBuf {
        waypost_core::file::absolute(&self.root, path)
    }

    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        fs_err::read_to_string(self.path(path)).unwrap()
    }

    /// Writes an executable shell script.
    pub(crate) fn script(&self, path: &str, body: &str) {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Puts a shell script on the sandbox's PATH, to stand in for the program `name`.
    pub(crate) fn stand_in(&self, name: &str, body: &str) {
        self.script(&format!("../bin/{name}"), body);
    }

    /// `program`, set to run in the working folder with nothing of this machine's environment.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", self.top.join("home"))
            .env("PATH", format!("{}/bin:{}", self.top, *TOOL_FOLDER))
            .env("TMPDIR", &self.top)
            .env("TZ", "UTC")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// `waypost` with the words of `line`, which are split as a shell would, not yet started.
    pub(crate) fn waypost_command(&self, line: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_waypost"));
        command.args(shlex::split(line).unwrap());
        command
    }

    pub(crate) fn waypost(&self, line: &str) -> Ran {
        self.run(&mut self.waypost_command(line))
    }

    pub(crate) fn run(&self, command: &mut Command) -> Ran {
        self.finished(command.output().unwrap())
    }

    pub(crate) fn finished(&self, output: Output) -> Ran {
        let text = |bytes| String::from_utf8_lossy(bytes).replace(self.top.as_str(), "[TOP]");
        Ran {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs git, which must succeed, and returns what it printed, trimmed.
    #[track_caller]
    pub(crate) fn git(&self, line: &str) -> String {
        let ran = self.run(self.command("git").args(shlex::split(line).unwrap()));
        ran.exits(0).stdout.trim_end().to_owned()
    }

    pub(crate) fn commit(&self, message: &str) {
        self.git("add --all");
        self.git(&format!(
            "commit --quiet --allow-empty --message '{message}'"
        ));
    }
}

/// A finished command. The sandbox's own path reads `[TOP]`; `Display` suits a snapshot.
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected `{text}` in:\n{self}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{self}"))
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self
            .status
            .map_or("killed".to_owned(), |code| code.to_string());
        let Self { stdout, stderr, .. } = self;
        write!(
            f,
            "exit: {status}\n--- stdout\n{stdout}--- stderr\n{stderr}"
        )
    }
}
