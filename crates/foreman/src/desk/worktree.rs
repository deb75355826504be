//! A git worktree as a desk. Its index always holds the state that was captured last.

use camino::Utf8Path;
use waypost_git::{Change, Oid, Repo};

use super::Files;
use crate::Result;

impl Files for Repo {
    fn top(&self) -> &Utf8Path {
        Repo::top(self)
    }

    fn capture(&self, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<Oid> {
        Ok(self.stage(is_wanted)?)
    }

    fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        Ok(Repo::changes(self, from, to)?)
    }

    fn content(&self, tree: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.file_at(tree, path)?)
    }

    fn restore(&self, tree: &Oid, paths: &[String]) -> Result<()> {
        Ok(Repo::restore(self, tree, paths)?)
    }

    fn keep_copy(&self, to: &Oid, from: &Oid, changes: &[&Change], stem: &Utf8Path) -> Result<()> {
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let without = self.tree_with_entries(to, from, &paths)?;
        Ok(self.write_patch(&without, to, format!("{stem}.patch").as_str().into())?)
    }
}
