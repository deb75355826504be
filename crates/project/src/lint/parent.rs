//! The checks of `parent`, which look at every project under the outermost root.

use std::collections::HashSet;

use waypost_core::Level::{Error, Warn};

use super::CheckFinding;
use super::checks::Checks;
use crate::family::{Chain, Slugs, chains};
use crate::{Folder, Workspace, parallel};

/// The findings of each folder, given the parent that each names.
pub(super) fn findings(
    workspace: &Workspace,
    folders: &[Folder],
    parents: &[Option<&str>],
) -> Vec<Vec<CheckFinding>> {
    let outermost = workspace.outermost();
    let (outer_folders, outer_parents);
    let family = if outermost.roots() == workspace.roots() {
        Family::of(folders, parents.iter().copied())
    } else {
        outer_folders = outermost.folders();
        outer_parents = parallel::map(&outer_folders, |folder| {
            outermost.declared_parent(folder)?.parent
        });
        Family::of(&outer_folders, outer_parents.iter().map(Option::as_deref))
    };
    let check = |(folder, parent): (&Folder, &Option<&str>)| {
        let mut checks = Checks::new(workspace, folder);
        if let Some(parent) = parent {
            family.check(&mut checks, parent);
        }
        checks.found
    };
    folders.iter().zip(parents).map(check).collect()
}

struct Family<'a> {
    slugs: Slugs<'a>,
    /// The folders that are their own ancestors.
    circular: HashSet<&'a str>,
}

impl<'a> Family<'a> {
    fn of<'p>(folders: &'a [Folder], parents: impl Iterator<Item = Option<&'p str>>) -> Self {
        let slugs = Slugs::of(folders);
        let parents: Vec<_> = parents.map(|parent| slugs.find(parent?)).collect();
        let circular = folders
            .iter()
            .zip(chains(&parents))
            .filter(|(_, chain)| *chain == Chain::ComesBack);
        let circular = circular.map(|(folder, _)| folder.dir().as_str()).collect();
        Self { slugs, circular }
    }

    fn check(&self, checks: &mut Checks<'_>, parent: &str) {
        let folder = checks.folder;
        if let Some(enclosing) = folder
            .enclosing_slug()
            .filter(|&enclosing| enclosing != parent)
        {
            checks
                .report(
                    Error,
                    "projects:header:parent-location",
                    format!(
                        "the project sits in `{enclosing}`, but does not name it as its parent"
                    ),
                )
                .fix(format!("set `parent: {enclosing}`, or move the folder"));
        }
        if parent.is_empty() {
            return;
        }
        if parent == folder.slug() {
            checks
                .report(
                    Error,
                    "projects:header:parent-self",
                    "the project is its own parent",
                )
                .fix("remove `parent`");
        } else if self.slugs.count(parent) == 0 && folder.enclosing_slug() != Some(parent) {
            checks
                .report(
                    Warn,
                    "projects:header:parent-missing",
                    format!("no project is called `{parent}`"),
                )
                .fix("give the parent's full folder name");
        } else {
            if folder.enclosing().is_none() {
                checks
                    .report(
                        Warn,
                        "projects:header:parent-not-nested",
                        format!("the project does not sit inside its parent `{parent}`"),
                    )
                    .fix("run `waypost nest`");
            }
            if self.circular.contains(folder.dir().as_str()) {
                checks
                    .report(
                        Error,
                        "projects:header:parent-cycle",
                        "its chain of parents leads back to it",
                    )
                    .fix("remove `parent` from one of them");
            }
        }
    }
}
