//! Cheap signs that a repository has changed, for a caller that asks several times a second. Each
//! starts one `git`, and writes nothing.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_process::Launcher;

use crate::command::Git;
use crate::repo::for_git;
use crate::top_of;

/// A text that changes when a branch of the repository around `folder` does. Empty without one.
pub fn branches(folder: &Utf8Path, launcher: &Launcher) -> String {
    let ask = || Git::new(&for_git(launcher), folder, "show-ref --head --heads").text();
    top_of(folder).and_then(|_| ask().ok()).unwrap_or_default()
}

/// The index of the repository at `top`, and the files that differ from it. When the work there
/// changes, this list does, or one of the files in it.
pub fn edited_files(top: &Utf8Path, launcher: &Launcher) -> Vec<Utf8PathBuf> {
    let (git_dir, words) = (
        top.join(".git"),
        "ls-files -z --modified --others --exclude-standard",
    );
    let git = Git::new(&for_git(launcher), top, words).pinned_to(&git_dir);
    let names = git.text().unwrap_or_default();
    let files = names.split_terminator('\0').map(|name| top.join(name));
    Vec::from_iter(files.chain([git_dir.join("index")]))
}
