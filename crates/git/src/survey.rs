//! What a repository holds and what has been worked on lately, for someone new to it.

use crate::{Oid, Repo, Result};

impl Repo {
    /// The tracked files and the untracked ones that are not ignored, sorted.
    pub fn files(&self) -> Result<Vec<String>> {
        let git = self.git("ls-files -z --cached --others --exclude-standard --deduplicate");
        let listing = git.text()?;
        let mut files: Vec<_> = listing.split_terminator('\0').map(str::to_owned).collect();
        files.sort();
        Ok(files)
    }

    /// The last `count` commits of `tip`, newest first, each as its short id, day and subject.
    #[doc(hidden)]
    pub fn recent_commits(&self, tip: &Oid, count: usize) -> Result<Vec<String>> {
        let git = self.git("log --no-show-signature --format=%h%x20%as%x20%s --max-count");
        let log = git
            .arg(count.to_string())
            .args([tip.as_str(), "--"])
            .text()?;
        Ok(log.lines().map(str::to_owned).collect())
    }

    /// The paths that the last `count` commits of `tip` changed, once for each change.
    #[doc(hidden)]
    pub fn recently_changed(&self, tip: &Oid, count: usize) -> Result<Vec<String>> {
        let words = "log -z --no-show-signature --no-renames --name-only --format= --max-count";
        let git = self.git(words).arg(count.to_string());
        let log = git.args([tip.as_str(), "--"]).text()?;
        let paths = log.split('\0').filter(|path| !path.is_empty());
        Ok(paths.map(str::to_owned).collect())
    }

    /// Whether `tree` is still there. git prunes one that no ref has led to for some weeks.
    pub fn has_tree(&self, tree: &Oid) -> Result<bool> {
        Ok(self.git("cat-file -e").arg(tree).refusal()?.is_none())
    }
}
