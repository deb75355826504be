//! Holding a child, and all that it starts, to a few paths. A [`Confinement`] says which, and a
//! [`Means`] of the system enforces it.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod seatbelt;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use camino_tempfile::Utf8TempDir;

use crate::{Job, Launcher};

/// What may be done with a path and with all below it, unless a longer path says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// How a system confines a process without root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Means {
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock,
    Seatbelt(PathBuf),
}

impl Means {
    /// The best one that works here, or what is wrong with each. `is_offline` asks for one that
    /// can deny the network.
    pub fn find(launcher: &Launcher, is_offline: bool) -> Result<Self, String> {
        let program = |name| launcher.find(name, "/".into());
        let candidates = [
            #[cfg(target_os = "linux")]
            program("bwrap")
                .map(Self::Bubblewrap)
                .ok_or("bubblewrap is not installed"),
            #[cfg(target_os = "linux")]
            Ok(Self::Landlock),
            #[cfg(not(target_os = "linux"))]
            program("/usr/bin/sandbox-exec")
                .map(Self::Seatbelt)
                .ok_or("there is no sandbox-exec"),
        ];
        let mut reasons = Vec::new();
        for candidate in candidates {
            match candidate
                .map_err(str::to_owned)
                .and_then(|it| it.tried(launcher, is_offline))
            {
                Ok(means) => return Ok(means),
                Err(reason) => reasons.push(reason),
            }
        }
        Err(reasons.join("; "))
    }

    fn tried(self, launcher: &Launcher, is_offline: bool) -> Result<Self, String> {
        let confinement = Confinement::new(self.clone()).offline(is_offline);
        let launcher = launcher.clone().uncancellable().confined(Some(confinement));
        let job = Job::new(["/bin/sh", "-c", ":"], "/").timeout(Duration::from_secs(20));
        let why = match launcher.capture(&job) {
            Ok(ran) if ran.ending.is_success() => return Ok(self),
            Ok(ran) if ran.stderr.is_empty() => format!("it {}", ran.ending),
            Ok(ran) => waypost_core::text::one_line(&String::from_utf8_lossy(&ran.stderr), 200),
            Err(error) => error.to_string(),
        };
        Err(format!("{} does not work here ({why})", self.name()))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            #[cfg(target_os = "linux")]
            Self::Landlock => "Landlock",
            Self::Seatbelt(_) => "sandbox-exec",
        }
    }

    /// Whether files can be added to a folder that has a read-only one inside. Landlock can only
    /// grant a right to all that is below a path.
    pub fn can_carve_out(&self) -> bool {
        matches!(self, Self::Bubblewrap(_) | Self::Seatbelt(_))
    }
}

/// What a child may touch. Where no rule says more, it may read and not write.
#[derive(Clone, Debug)]
#[must_use]
pub struct Confinement {
    means: Means,
    /// Of two rules for one path, the later holds.
    rules: Vec<(PathBuf, Access)>,
    hidden_variables: Vec<OsString>,
    is_offline: bool,
    temporary: Option<Arc<Utf8TempDir>>,
}

/// The rules for the real paths that exist. Each comes after those for the folders above it.
type Rules = BTreeMap<PathBuf, Access>;

impl Confinement {
    /// One under which nothing can be written.
    pub fn new(means: Means) -> Self {
        Self {
            means,
            rules: Vec::new(),
            hidden_variables: Vec::new(),
            is_offline: false,
            temporary: None,
        }
    }

    /// A rule counts only if its path exists when the child starts.
    pub fn with(
        mut self,
        access: Access,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Self {
        self.rules.extend(
            paths
                .into_iter()
                .map(|path| (path.as_ref().to_owned(), access)),
        );
        self
    }

    pub fn hiding_variables(
        mut self,
        names: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        self.hidden_variables
            .extend(names.into_iter().map(Into::into));
        self
    }

    pub fn showing_variables(self) -> Self {
        Self {
            hidden_variables: Vec::new(),
            ..self
        }
    }

    pub fn offline(self, is_offline: bool) -> Self {
        Self { is_offline, ..self }
    }

    /// The same limits on writing, with nothing hidden and the network open.
    pub fn only_for_writes(mut self) -> Self {
        for (_, access) in &mut self.rules {
            *access = Access::Read.max(*access);
        }
        self.showing_variables().offline(false)
    }

    /// With a new folder as `TMPDIR`, which lasts as long as this and its copies do.
    pub fn with_temporary_folder(self) -> io::Result<Self> {
        let folder = camino_tempfile::Builder::new()
            .prefix("waypost-")
            .tempdir()?;
        let with_folder = self.with(Access::Write, [folder.path()]);
        Ok(Self {
            temporary: Some(Arc::new(folder)),
            ..with_folder
        })
    }

    /// As a receipt names it: "bubblewrap", or "Landlock, offline".
    pub fn name(&self) -> String {
        let offline = if self.is_offline { ", offline" } else { "" };
        format!("{}{offline}", self.means.name())
    }

    pub fn means(&self) -> &Means {
        &self.means
    }

    fn real_rules(&self) -> Rules {
        let rules = self.rules.iter();
        rules
            .filter_map(|(path, access)| Some((path.canonicalize().ok()?, *access)))
            .collect()
    }

    /// What starts `program`, once its arguments are added. It must go through [`Self::spawn`].
    pub(crate) fn command(
        &self,
        program: &Path,
        variables: &BTreeMap<OsString, OsString>,
    ) -> Command {
        let mut command = match &self.means {
            Means::Bubblewrap(bwrap) => {
                bubblewrap::command(bwrap, &self.real_rules(), self.is_offline)
            }
            #[cfg(target_os = "linux")]
            Means::Landlock => landlock::command(),
            Means::Seatbelt(exec) => seatbelt::command(exec, &self.real_rules(), self.is_offline),
        };
        let shown = variables
            .iter()
            .filter(|(name, _)| !self.hidden_variables.contains(name));
        command.arg(program).env_clear().envs(shown);
        if let Some(folder) = &self.temporary {
            command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (OsStr::new(name), folder.path())));
        }
        command
    }

    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(crate) fn spawn(&self, mut command: Command, input: &mut PipeWriter) -> io::Result<Child> {
        match self.means {
            #[cfg(target_os = "linux")]
            Means::Landlock => landlock::spawn(command, input, &self.real_rules(), self.is_offline),
            _ => command.spawn(),
        }
    }
}
