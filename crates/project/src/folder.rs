use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::{Date, Problem, file};

use crate::record::Source;

/// Where a file or folder has two names, the later one comes first and is preferred.
pub(crate) const RECORD_NAMES: [&str; 2] = ["SUPERPROJECT.md", "PROJECT.md"];
pub(crate) const PLAN_NAMES: [&str; 2] = ["ATOMIC-ACTION-MAP.md", "PLAN.md"];
pub(crate) const ROOT_NAMES: [&str; 2] = ["superprojects", "projects"];
pub(crate) const STATE_NAME: &str = "STATE.md";
pub(crate) const DONE: &str = "done";

/// A project's folder: where it sits and which files it holds. None of them has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folder {
    dir: Utf8PathBuf,
    pub(crate) records: [bool; 2],
    pub(crate) plans: [bool; 2],
    pub(crate) roots: [bool; 2],
    state: bool,
    pub(crate) ancestry: Ancestry,
    /// Why it could not be listed. Such a folder counts as a project, so that it is reported.
    fault: Option<Problem>,
}

/// What is above a folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ancestry {
    pub(crate) enclosing: Option<Utf8PathBuf>,
    pub(crate) filed: bool,
    /// How many projects enclose it.
    pub(crate) depth: usize,
    /// A folder with only `STATE.md` is on the way down to it.
    pub(crate) under_bare: bool,
}

impl Ancestry {
    /// The ancestry of the folders directly in `projects_dir`, which is a root or its `done/`.
    pub(crate) fn on(projects_dir: &Utf8Path) -> Self {
        let in_done = projects_dir.file_name() == Some(DONE);
        let root = if in_done {
            projects_dir.parent()
        } else {
            Some(projects_dir)
        };
        let root = root.filter(|root| {
            root.file_name()
                .is_some_and(|name| ROOT_NAMES.contains(&name))
        });
        let holds_record = |dir: &&Utf8Path| {
            RECORD_NAMES
                .iter()
                .chain(&[STATE_NAME])
                .any(|name| dir.join(name).exists())
        };
        let Some(enclosing) = root.and_then(Utf8Path::parent).filter(holds_record) else {
            return Self {
                filed: in_done,
                ..Self::default()
            };
        };
        let above = enclosing.parent().map(Self::on).unwrap_or_default();
        Self {
            enclosing: Some(enclosing.to_owned()),
            filed: in_done || above.filed,
            depth: above.depth + 1,
            under_bare: false,
        }
    }
}

impl Folder {
    /// Looks into the folder `dir`, which should be absolute.
    pub fn at(dir: impl Into<Utf8PathBuf>) -> Self {
        let dir = dir.into();
        let ancestry = dir.parent().map(Ancestry::on).unwrap_or_default();
        Self::listed(dir, ancestry)
    }

    pub(crate) fn listed(dir: Utf8PathBuf, ancestry: Ancestry) -> Self {
        let mut folder = Self {
            dir,
            ancestry,
            ..Self::default()
        };
        match folder.list() {
            Ok(()) => folder,
            Err(error) => Self::faulty(folder.dir, folder.ancestry, error),
        }
    }

    pub(crate) fn faulty(
        dir: Utf8PathBuf,
        ancestry: Ancestry,
        why: impl std::fmt::Display,
    ) -> Self {
        let fault = Some(Problem::new(format!("cannot read the folder: {why}")).in_file(&dir));
        Self {
            dir,
            ancestry,
            fault,
            ..Self::default()
        }
    }

    fn list(&mut self) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let name = entry?.file_name();
            self.state |= name == STATE_NAME;
            for n in 0..2 {
                self.records[n] |= name == RECORD_NAMES[n];
                self.plans[n] |= name == PLAN_NAMES[n];
                self.roots[n] |= name == ROOT_NAMES[n];
            }
        }
        Ok(())
    }

    /// The folder itself.
    pub fn dir(&self) -> &Utf8Path {
        &self.dir
    }

    /// Its name.
    pub fn slug(&self) -> &str {
        last_name(&self.dir)
    }

    /// Its name without the date that it may start with.
    pub fn undated_slug(&self) -> &str {
        undated(self.slug())
    }

    /// The project in whose `projects/` it sits.
    pub(crate) fn enclosing(&self) -> Option<&Utf8Path> {
        self.ancestry.enclosing.as_deref()
    }

    pub(crate) fn enclosing_slug(&self) -> Option<&str> {
        self.enclosing().map(last_name)
    }

    /// Whether it, or a project that encloses it, sits directly in a `done/` folder.
    pub fn is_filed(&self) -> bool {
        self.ancestry.filed
    }

    /// The folder directly above: a root, or its `done/`.
    pub(crate) fn projects_dir(&self) -> &Utf8Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// Whether it holds a `PROJECT.md`, under either name.
    pub fn has_record(&self) -> bool {
        self.records.contains(&true) || self.fault.is_some()
    }

    /// Whether it holds a `STATE.md`.
    pub fn has_state(&self) -> bool {
        self.state
    }

    /// Whether it holds a `PLAN.md`, under either name.
    pub fn has_plan(&self) -> bool {
        self.plans.contains(&true)
    }

    /// Whether it is reached through folders with a `PROJECT.md` alone.
    pub(crate) fn is_project(&self) -> bool {
        self.has_record() && !self.ancestry.under_bare
    }

    /// Its `SUPERPROJECT.md` if it has one, else its `PROJECT.md`, there or not.
    pub fn record_path(&self) -> Utf8PathBuf {
        child(&self.dir, RECORD_NAMES[usize::from(!self.records[0])])
    }

    /// Its `STATE.md`, there or not.
    pub fn state_path(&self) -> Utf8PathBuf {
        child(&self.dir, STATE_NAME)
    }

    /// Its `ATOMIC-ACTION-MAP.md` if it has one, else its `PLAN.md`, there or not.
    pub fn plan_path(&self) -> Utf8PathBuf {
        child(&self.dir, PLAN_NAMES[usize::from(!self.plans[0])])
    }

    /// Every path that would count as one of its records, there or not: the three files under
    /// all their names, and last the `evidence` folder.
    pub fn record_paths(&self) -> impl Iterator<Item = Utf8PathBuf> {
        let names = RECORD_NAMES
            .into_iter()
            .chain([STATE_NAME])
            .chain(PLAN_NAMES);
        names.chain(["evidence"]).map(|name| self.dir.join(name))
    }

    pub(crate) fn read_record(&self) -> Result<Option<Source>, Problem> {
        self.has_record()
            .then(|| self.read(self.record_path()))
            .transpose()
    }

    pub(crate) fn read_state(&self) -> Result<Option<Source>, Problem> {
        (self.state || self.fault.is_some())
            .then(|| self.read(self.state_path()))
            .transpose()
    }

    pub(crate) fn read(&self, path: Utf8PathBuf) -> Result<Source, Problem> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let text = file::read(&path)?;
        Ok(Source { path, text })
    }
}

pub(crate) fn undated(slug: &str) -> &str {
    let rest = slug
        .split_at_checked(10)
        .filter(|(day, _)| Date::is_shaped(day));
    rest.and_then(|(_, rest)| rest.strip_prefix('-'))
        .unwrap_or(slug)
}

/// Like `file_name`, without parsing the whole path.
fn last_name(path: &Utf8Path) -> &str {
    let path = path.as_str().trim_end_matches('/');
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Like `join`, in one allocation.
pub(crate) fn child(dir: &Utf8Path, name: &str) -> Utf8PathBuf {
    [dir.as_str().trim_end_matches('/'), "/", name]
        .concat()
        .into()
}
