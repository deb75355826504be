//! Where a goal is worked on: a worktree or, without git, the root itself.

mod environment;
mod plain;
mod pool;
mod worktree;

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::file;
use waypost_core::text::counted;
use waypost_git::{Change, Oid};
use waypost_process::Launcher;

use crate::Result;
use crate::config::{GoalId, Version};
use crate::engine::Engine;
use crate::gate::{Rules, cache_of, is_lockfile};
use crate::layout;

pub(crate) use environment::{copy_into, launcher_for};
pub(crate) use plain::PlainFiles;
pub(crate) use pool::Pool;

/// A folder whose states can be named, compared and brought back.
pub(crate) trait Files {
    fn top(&self) -> &Utf8Path;
    /// Names the present state: the tracked files, and the others that `is_wanted` accepts.
    fn capture(&self, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<Oid>;
    fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>>;
    fn content(&self, tree: &Oid, path: &str) -> Result<Option<Vec<u8>>>;
    /// Makes `paths` as `tree` has them, with a fresh modification time.
    fn restore(&self, tree: &Oid, paths: &[String]) -> Result<()>;
    /// Keeps what `changes` made of their files in `to`, under the name `stem`.
    fn keep_copy(&self, to: &Oid, from: &Oid, changes: &[&Change], stem: &Utf8Path) -> Result<()>;
}

pub(crate) struct Desk {
    pub(crate) files: Box<dyn Files>,
    /// Starts agents and checks here.
    pub(crate) launcher: Launcher,
    pub(crate) notes: Notes,
    /// The repositories inside it that the last capture had to leave out.
    pub(crate) nested: Vec<String>,
    notes_path: Utf8PathBuf,
}

/// What must be known about a desk's files even after a kill in the middle of an effect.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Notes {
    schema_version: Version,
    pub(crate) goal: Option<GoalId>,
    /// What `setup` and checks have created or changed here.
    pub(crate) by_products: BTreeSet<String>,
    /// The work, while checks or a reviewer may be changing the files.
    checkpoint: Option<Oid>,
    /// The base is being merged into the files, and all of the work is in a commit.
    pub(crate) is_taking_in_base: bool,
    /// The work as one commit, while it is being moved to a base that was rewritten.
    pub(crate) transplant: Option<Oid>,
    pub(crate) conflicts: Option<Conflicts>,
    /// Without git: the files before the turn that is next to be judged, and whether it has begun.
    pub(crate) before_turn: Option<(Oid, bool)>,
}

/// What taking in the base left in conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conflicts {
    pub(crate) paths: Vec<String>,
    /// The files and the commit that were checked out then.
    pub(crate) files: Oid,
    pub(crate) head: Oid,
    /// A turn left them untouched. Capturing its work has since made them look resolved.
    pub(crate) were_shirked: bool,
}

impl Notes {
    fn for_goal(goal: &GoalId) -> Self {
        Self {
            goal: Some(goal.clone()),
            ..Self::default()
        }
    }
}

impl Desk {
    /// Opens the desk of `goal`, and undoes what checks were doing there when they were killed.
    pub(crate) fn open(
        engine: &Engine,
        goal: &GoalId,
        files: Box<dyn Files>,
        launcher: Launcher,
        notes_path: Utf8PathBuf,
    ) -> Result<Self> {
        let notes = layout::read_json::<Notes>(&notes_path)?
            .filter(|notes| notes.goal.as_ref() == Some(goal));
        let notes = notes.unwrap_or_else(|| Notes::for_goal(goal));
        let mut desk = Self {
            files,
            launcher,
            notes,
            nested: Vec::new(),
            notes_path,
        };
        if let Some(tree) = desk.notes.checkpoint.clone() {
            // Its own folder, so that a second kill does not replace what the first set aside.
            let evidence = engine.layout.evidence(goal.as_str());
            let mut names = (1..).map(|number| evidence.join(format!("after-kill-{number}")));
            let folder = names.find(|name| !name.exists()).unwrap_or_default();
            let residue = desk.return_to(&tree, |_| false, &folder.join("undone"))?;
            if let Some(first) = residue.changed.first() {
                // Nothing tells a check's change from one that the user has made since.
                engine.notices().push(format!(
                    "Checks were cut short in {}, and {} had changed since they began, such as {first}. \
                     That is undone. If an edit of yours was among them, it is kept in {folder}.",
                    desk.top(),
                    counted(residue.changed.len(), "file"),
                ));
            }
            desk.settle(residue.created)?;
        }
        Ok(desk)
    }

    pub(crate) fn top(&self) -> &Utf8Path {
        self.files.top()
    }

    pub(crate) fn save_notes(&self) -> Result<()> {
        Ok(layout::put_json(&self.notes_path, &self.notes)?)
    }

    /// Names the work as it is now, without what tools have left.
    pub(crate) fn capture(&mut self, rules: &Rules) -> Result<Oid> {
        let by_products = &mut self.notes.by_products;
        // cargo is told to build here even where the project ignores another folder.
        if self.files.top().join("target/CACHEDIR.TAG").exists() {
            by_products.insert("target".to_owned());
        }
        self.nested.clear();
        self.files.capture(&mut |path| {
            by_products.extend(cache_of(path).map(str::to_owned));
            let counts = rules.counts(path, by_products);
            self.nested
                .extend((counts && path.ends_with('/')).then(|| path.to_owned()));
            counts
        })
    }

    /// Says that from here on, whatever changes the files is not the implementer.
    pub(crate) fn guard(&mut self, tree: &Oid) -> Result<()> {
        self.notes.checkpoint = Some(tree.clone());
        self.save_notes()
    }

    /// Undoes what checks did to the files of `tree`, and notes all that they touched. With
    /// `rules`, their lockfiles and deliverables stay; the answer is whether there were any.
    pub(crate) fn tidy(
        &mut self,
        tree: &Oid,
        rules: Option<&Rules>,
        evidence: &Utf8Path,
    ) -> Result<bool> {
        let keeps =
            |path: &str| rules.is_some_and(|rules| rules.keeps(path) && !rules.is_copied(path));
        let stays = |path: &str| is_lockfile(path) && keeps(path);
        let Residue { changed, created } =
            self.return_to(tree, stays, &evidence.join("by-products"))?;
        let has_kept =
            changed.iter().any(|path| stays(path)) || created.iter().any(|path| keeps(path));
        self.settle(changed.into_iter().chain(created))?;
        Ok(has_kept)
    }

    /// Makes the files `tree` again, and removes new ones: nothing since the guard is wanted.
    pub(crate) fn discard(&mut self, tree: &Oid, copy: &Utf8Path) -> Result<()> {
        for path in self.return_to(tree, |_| false, copy)?.created {
            if !crate::gate::is_by_product(&path, &self.notes.by_products) {
                file::remove(&self.top().join(path))?;
            }
        }
        self.settle([])
    }

    /// Brings tracked files back to `tree`, after keeping a copy of what they held.
    fn return_to(
        &self,
        tree: &Oid,
        stays: impl Fn(&str) -> bool,
        copy: &Utf8Path,
    ) -> Result<Residue> {
        let mut residue = Residue::default();
        let now = self.files.capture(&mut |path| {
            residue.created.push(path.to_owned());
            false
        })?;
        if now != *tree {
            let changes = self.files.changes(tree, &now)?;
            let undone: Vec<_> = changes
                .iter()
                .filter(|change| !stays(&change.path))
                .collect();
            self.revert(&now, tree, &undone, copy)?;
            residue.changed = changes.into_iter().map(|change| change.path).collect();
        }
        Ok(residue)
    }

    /// Takes `changes` back from `now` to `to`, after keeping a copy of them.
    pub(crate) fn revert(
        &self,
        now: &Oid,
        to: &Oid,
        changes: &[&Change],
        copy: &Utf8Path,
    ) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.files.keep_copy(now, to, changes, copy)?;
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        self.files.restore(to, &paths)
    }

    fn settle(&mut self, by_products: impl IntoIterator<Item = String>) -> Result<()> {
        let named = by_products.into_iter().map(|path| by_product_name(&path));
        self.notes.by_products.extend(named);
        self.notes.checkpoint = None;
        self.save_notes()
    }
}

/// How a file that a tool left is listed: a cache by its top, not by its thousands of files.
pub(crate) fn by_product_name(path: &str) -> String {
    cache_of(path)
        .unwrap_or(path)
        .trim_end_matches('/')
        .to_owned()
}

#[derive(Default)]
struct Residue {
    changed: Vec<String>,
    created: Vec<String>,
}
