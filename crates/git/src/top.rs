//! Where a work tree begins, told without starting git.

use std::io::ErrorKind;

use camino::Utf8Path;

use crate::{Error, Result};

/// What every git folder holds.
const PARTS: [&str; 3] = ["HEAD", "objects", "refs"];

/// The nearest folder from `folder` upward that [is the top](is_top) of a work tree.
pub fn top_of(folder: &Utf8Path) -> Option<&Utf8Path> {
    folder.ancestors().find(|above| is_top(above))
}

/// Whether `folder` has a repository of its own, even a damaged one. A mere folder named `.git` is
/// none: Codex's sandbox leaves empty ones behind.
pub fn is_top(folder: &Utf8Path) -> bool {
    let git = folder.join(".git");
    match git.is_dir() {
        true => !PARTS.iter().all(|part| lacks(&git, part)),
        false => git.symlink_metadata().is_ok(),
    }
}

/// git passes over a damaged repository in silence, and takes the one around it for `top`'s.
pub(crate) fn refuse_damage(top: &Utf8Path) -> Result<()> {
    let git = top.join(".git");
    let why = match PARTS.iter().find(|part| lacks(&git, part)) {
        // The parts of a linked work tree are elsewhere.
        Some(part) if git.is_dir() && lacks(&git, "commondir") => format!("it has no `{part}`"),
        _ if !git.exists() => "it is a link to nothing".to_owned(),
        _ => return Ok(()),
    };
    Err(Error::Damaged { path: git, why })
}

/// What cannot be looked at may well be there.
fn lacks(git: &Utf8Path, part: &str) -> bool {
    let found = git.join(part).symlink_metadata();
    found.is_err_and(|it| it.kind() == ErrorKind::NotFound)
}
