//! Other drives follow the remote's plan with no approval. So commits that only this clone has are
//! not pushed while they hold an edit that needs one.

use camino::Utf8Path;
use waypost_core::file;
use waypost_foreman::{Error, Result};
use waypost_git::{Oid, Repo};
use waypost_ops::Agreed;
use waypost_plan::Plan;
use waypost_project::Folder;

/// Names such an edit, to any project's plan, that `tip` has and `pushed` lacks. It reads the commits,
/// because the file on disk may say something else.
pub(crate) fn held_edit(
    checkout: &Repo,
    pushed: Option<&Oid>,
    tip: &Oid,
) -> Result<Option<String>> {
    let paths = match pushed {
        Some(pushed) => {
            Vec::from_iter(checkout.changes(pushed, tip)?.into_iter().map(|it| it.path))
        }
        None => checkout.regular_files(tip)?,
    };
    for path in paths.iter().filter(|it| it.ends_with(".md")) {
        let on_disk = checkout.top().join(path);
        let is_project = |dir: &&Utf8Path| dir.is_dir() && Folder::at(*dir).plan_path() == on_disk;
        let Some(dir) = on_disk.parent().filter(is_project) else {
            continue;
        };
        let lock = file::lock_for_edit(&on_disk)?;
        let Some(agreed) = Agreed::read(dir).map_err(Error::Refused)? else {
            continue;
        };
        drop(lock);
        let (before, after) = (
            plan_at(checkout, pushed, path)?,
            plan_at(checkout, Some(tip), path)?,
        );
        if let Some(edit) = agreed.held_between(&before, &after) {
            return Ok(Some(format!(
                "an edit to {} in {path} that is not approved (it {}); approve it, or take it back and commit that",
                edit.step, edit.what
            )));
        }
    }
    Ok(None)
}

/// The plan at `path` in `commit`. It is empty if either is missing.
pub(crate) fn plan_at(repo: &Repo, commit: Option<&Oid>, path: &str) -> Result<Plan> {
    let bytes = commit.map(|it| repo.file_as_checked_out(it, path));
    let bytes = bytes.transpose()?.flatten().unwrap_or_default();
    Ok(Plan::parse(&String::from_utf8_lossy(&bytes)))
}
