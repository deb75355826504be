//! Turning the linked work trees of earlier releases into private repositories, work and all.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;

use super::folder::{OwnFolder, children, copy_all, free_name};
use super::{Pushes, Start, Template};
use crate::worktrees::linked_path;
use crate::{Repo, Result};

impl Template {
    /// Whether `folder` is a work tree that an earlier release linked to `user`, maybe under a
    /// name that the repository no longer has.
    pub fn is_linked(user: &Repo, folder: &Utf8Path) -> bool {
        linked(user, folder).is_some()
    }

    /// If `folder` is such a work tree, gives it a git folder of its own, with the same HEAD,
    /// index and unfinished merge. Its submodules are moved to the folder that is returned.
    pub fn upgrade(&self, folder: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        let (git_dir, new) = (folder.join(".git"), folder.with_extension("new-git"));
        let mut aside = None;
        if let Some(old) = linked(&self.user, folder) {
            file::remove(&new)?;
            // One that a kill left half-made has no HEAD, and no work either.
            if let Some(commit) = old.resolve("HEAD")? {
                let branch = old.current_branch()?;
                let start = Start {
                    commit: &commit,
                    branch: branch.as_deref(),
                    pushes: Pushes::Nowhere,
                };
                self.create(&new, start)?;
                for path in children(&old.git_dir) {
                    let name = path.file_name().unwrap_or_default();
                    if ["index", "sharedindex.", "MERGE_", "logs"]
                        .iter()
                        .any(|it| name.starts_with(it))
                    {
                        copy_all(&path, &new.join(name))?;
                    }
                }
                // Their own git folders are inside the registration, which is about to go.
                for (path, _) in old.submodules(&commit)? {
                    if folder.join(&path).join(".git").is_file() {
                        let target = aside
                            .get_or_insert_with(|| free_name(folder, "submodules"))
                            .join(&path);
                        fs_err::create_dir_all(target.parent().unwrap_or(&target))?;
                        fs_err::rename(folder.join(&path), target)?;
                        fs_err::create_dir(folder.join(&path))?;
                    }
                }
            }
            OwnFolder::mark(folder)?;
            file::remove(&git_dir)?;
        }
        // That release's own sign that it made the folder.
        if folder.with_extension("whole").is_file() {
            OwnFolder::mark(folder)?;
            file::remove(&folder.with_extension("whole"))?;
        }
        if new.exists() && !git_dir.exists() {
            fs_err::rename(new, git_dir)?;
        }
        Ok(aside)
    }

    /// Forgets the user's linked work trees under `folder` that are upgraded or gone, so that
    /// they hold no branch. Every other registration is left alone.
    pub fn forget_linked(&self, folder: &Utf8Path) -> Result<()> {
        let is_over = |top: &Utf8Path| top.starts_with(folder) && !top.join(".git").is_file();
        self.user.unregister(|_, top| top.is_some_and(is_over))
    }
}

/// Both sides must name each other: only then is it the work tree that waypost added.
fn linked(user: &Repo, folder: &Utf8Path) -> Option<Repo> {
    let named = linked_path(&folder.join(".git"), "gitdir: ")?;
    let git_dir = user.common_dir.join("worktrees").join(named.file_name()?);
    let is_of_a_copy =
        named.exists() && named.canonicalize_utf8().ok() != git_dir.canonicalize_utf8().ok();
    let is_ours = !is_of_a_copy && linked_path(&git_dir.join("gitdir"), "")? == folder.join(".git");
    is_ours.then(|| Repo {
        top: folder.to_owned(),
        git_dir,
        is_pinned: true,
        ..user.clone()
    })
}
