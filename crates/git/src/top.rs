//! Where a work tree begins, told without starting git.

use camino::Utf8Path;

/// What every git folder holds.
const PARTS: [&str; 3] = ["HEAD", "objects", "refs"];

/// The nearest folder from `folder` upward that [is the top](is_top) of a work tree.
pub fn top_of(folder: &Utf8Path) -> Option<&Utf8Path> {
    folder.ancestors().find(|above| is_top(above))
}

/// Whether `folder` has a repository of its own, even a damaged or unreadable one, which is for git
/// to report. A mere folder named `.git` is none: Codex's sandbox leaves empty ones behind.
pub fn is_top(folder: &Utf8Path) -> bool {
    let git = folder.join(".git");
    let may_hold = |part| git.join(part).try_exists().unwrap_or(true);
    match git.is_dir() {
        true => PARTS.into_iter().any(may_hold),
        false => git.exists(),
    }
}
