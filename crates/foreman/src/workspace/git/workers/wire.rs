//! What a drive and a worker say to each other.
//!
//! A job starts with an [`Opening`] and the `copy` files. The worker says what it [lacks](Report::Lacks) of
//! the base, and gets that as a pack. For a turn there follow a [`TurnOrder`], the files that its prompt
//! names, and a pack. For a check there follows any number of `Question`s, each with a pack, until the
//! worker's input ends. The worker answers each with [`Report`]s.

use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_agent::sent::{SentReply, SentTurn};
use waypost_git::private::{Outline, Sender, WorkState};
use waypost_git::{CommitId, Oid, Repo, TreeId};
use waypost_verify::change::{ByProducts, WrittenRules};
use waypost_verify::check::Answer;
use waypost_worker::{Broken, Link};

use crate::config::{SandboxSettings, Settings};
use crate::store::files::at_and_below;
use crate::workspace::contract::Purpose;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Opening<T = Terms> {
    pub(super) terms: T,
    pub(super) job: Job,
    pub(super) base: CommitId,
    /// Stands for what `setup` depends on.
    pub(super) conditions: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Job {
    /// In the folder of this number, if that is free.
    Turn { folder: Option<usize> },
    Check {
        purpose: Purpose,
        head: CommitId,
        /// Nothing of it may stay on the worker.
        is_hidden: bool,
    },
}

/// What is the same for every job of a drive. The drive's variables are no part of it.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Terms {
    /// Jobs with the same key share a warm copy.
    pub(super) key: String,
    /// The name of the tag under which the drive ends what is left on its own machine.
    pub(super) tag: String,
    pub(super) outline: Outline,
    pub(super) base_branch: String,
    /// A worker may have these from its own environment. Its children do not get them.
    pub(super) token_variables: Vec<String>,
    pub(super) settings: SentSettings,
    /// What the drive's sandbox hides of the project.
    pub(super) hidden: Vec<Utf8PathBuf>,
}

/// The settings that decide how lines run.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SentSettings {
    setup: Vec<String>,
    setup_inputs: Option<Vec<String>>,
    copy: Vec<String>,
    junit: Vec<String>,
    verify_timeout_seconds: NonZeroU64,
    sandbox: Option<SandboxSettings>,
    pub(super) check_jobs: NonZeroUsize,
}

impl SentSettings {
    pub(super) fn of(settings: &Settings) -> Self {
        Self {
            setup: settings.setup.clone(),
            setup_inputs: settings.setup_inputs.clone(),
            copy: settings.copy.clone(),
            junit: settings.junit.clone(),
            verify_timeout_seconds: settings.verify_timeout_seconds,
            sandbox: settings.sandbox.clone(),
            check_jobs: settings.limits.check_jobs,
        }
    }

    /// The settings of one job.
    pub(super) fn read(&self) -> Settings {
        let mut settings = Settings::new(Settings::no_agent());
        settings.setup.clone_from(&self.setup);
        settings.setup_inputs.clone_from(&self.setup_inputs);
        settings.copy.clone_from(&self.copy);
        settings.junit.clone_from(&self.junit);
        settings.verify_timeout_seconds = self.verify_timeout_seconds;
        settings.sandbox.clone_from(&self.sandbox);
        settings
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TurnOrder {
    pub(super) turn: SentTurn,
    pub(super) branch: String,
    pub(super) state: WorkState,
    pub(super) rules: WrittenRules,
    pub(super) by_products: ByProducts,
    /// The paths here and in the turn are the drive's. The worker puts its own in their place.
    pub(super) root: Utf8PathBuf,
    pub(super) top: Utf8PathBuf,
    pub(super) prompt_file: Utf8PathBuf,
    pub(super) to_read: Vec<Utf8PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    /// It needs `wanted`, and has all of `held`.
    Lacks {
        wanted: Vec<Oid>,
        held: Vec<Oid>,
    },
    Doing(String),
    Retrying(String),
    Notice(String),
    /// More of the log of this name follows.
    Log(String),
    /// If the lines made files that were asked for, that tree's pack follows.
    Checked {
        answer: Answer,
        made: Option<TreeId>,
    },
    /// The agent's result file follows, and then the pack of `state`, if there is one.
    Replied {
        reply: Box<SentReply>,
        state: Option<WorkState>,
        /// The files in `state` that `setup` had written before the agent did.
        #[serde(default)]
        by_products: Vec<String>,
        folder: usize,
    },
    Failed(String),
}

/// Sends the files at and below `paths`, which lie in `root`.
pub(super) fn send_files(
    link: &Link,
    root: &Utf8Path,
    paths: impl IntoIterator<Item = Utf8PathBuf>,
) -> Result<(), Broken> {
    let mut files = Vec::new();
    for path in files_under(paths) {
        let mode = fs_err::metadata(&path)?.permissions().mode();
        let inner = path.strip_prefix(root).map_err(Broken::because)?;
        files.push((inner.to_owned(), mode));
    }
    link.send(&files)?;
    files.iter().try_for_each(|(path, _)| {
        link.send_bytes(|to| io::copy(&mut fs_err::File::open(root.join(path))?, to).map(drop))
    })
}

pub(super) fn files_under(paths: impl IntoIterator<Item = Utf8PathBuf>) -> Vec<Utf8PathBuf> {
    Vec::from_iter(at_and_below(paths).filter(|path| path.is_file()))
}

/// Puts them in `root`, and gives their paths from there.
pub(super) fn receive_files(link: &Link, root: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Broken> {
    let files: Vec<(Utf8PathBuf, u32)> = link.receive()?;
    for (path, mode) in &files {
        let path = root.join(path);
        fs_err::create_dir_all(path.parent().unwrap_or(root))?;
        link.receive_bytes(&mut fs_err::File::create(&path)?, u64::MAX)?;
        fs_err::set_permissions(&path, PermissionsExt::from_mode(mode | 0o200))?;
    }
    Ok(Vec::from_iter(files.into_iter().map(|(path, _)| path)))
}

/// Sends what `repo` has of `wanted`, less all that is in `known`.
pub(super) fn send_objects(
    link: &Link,
    repo: &Repo,
    wanted: &[&Oid],
    known: &[&Oid],
) -> Result<(), Broken> {
    link.send_bytes(|to| match wanted.iter().all(|id| known.contains(id)) {
        true => Ok(()),
        false => repo.write_pack(wanted, known, to),
    })
}

pub(super) fn receive_objects(link: &Link, repo: &Repo, sender: Sender) -> Result<(), Broken> {
    let most = match sender {
        Sender::Trusted => u64::MAX,
        Sender::Untrusted => waypost_core::limits::WORKER_PACK_BYTES,
    };
    let mut pack = repo.incoming_pack()?;
    link.receive_bytes(pack.file(), most)?;
    pack.take(sender).map_err(Broken::because)
}
