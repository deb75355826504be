//! Branches and revisions.

use crate::{Oid, Repo, Result};

/// Whether git accepts `name` for a branch.
pub fn is_valid_branch(name: &str) -> bool {
    let is_valid_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.split('/').all(is_valid_part)
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        && !["..", "@{"]
            .iter()
            .any(|forbidden| name.contains(forbidden))
        && !name.starts_with('-')
        && !name.ends_with('.')
        && !matches!(name, "@" | "HEAD")
}

pub(crate) fn full(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Repo {
    /// The commit that `revision` names, if it names one.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let git = self.git("rev-parse --quiet --verify --end-of-options");
        let reply = git.arg(format!("{revision}^{{commit}}")).reply()?;
        Ok(reply.text().parse().ok())
    }

    /// The commit at the tip of `branch`, if there is such a branch.
    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        let [tip] = self.tips([branch])?;
        Ok(tip)
    }

    /// The tips of several branches, in one call.
    pub fn tips<const N: usize>(&self, branches: [&str; N]) -> Result<[Option<Oid>; N]> {
        let loose = branches.map(|branch| self.loose_tip(branch));
        if loose.iter().all(Option::is_some) {
            return Ok(loose);
        }
        let names = branches.map(full);
        let git = self
            .git("for-each-ref")
            .arg("--format=%(objectname) %(refname)");
        let listing = git.args(&names).text()?;
        Ok(names.map(|name| {
            let mut rows = listing.lines().filter_map(|row| row.split_once(' '));
            rows.find(|row| row.1 == name)?.0.parse().ok()
        }))
    }

    /// A branch that has just moved has a file of its own, which saves starting git. git replaces that
    /// file in one step. Any other case, such as a packed or symbolic ref or a reftable, is left to git.
    pub(crate) fn loose_tip(&self, branch: &str) -> Option<Oid> {
        let path = is_valid_branch(branch).then(|| self.common_dir.join(full(branch)))?;
        // The case of a name may be lost on the way to the file system.
        let text = fs_err::read_to_string(path)
            .ok()
            .filter(|_| cfg!(target_os = "linux"))?;
        text.strip_suffix('\n')?.parse().ok()
    }

    /// The branch that is checked out here; none if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.git("symbolic-ref --quiet HEAD").optional()?;
        Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// The branch that `remote` starts its clones on, as far as this one knows.
    #[doc(hidden)]
    pub fn default_branch_of(&self, remote: &str) -> Result<Option<String>> {
        let folder = format!("refs/remotes/{remote}/");
        let target = self
            .git("symbolic-ref --quiet")
            .arg(format!("{folder}HEAD"))
            .optional()?;
        Ok(target.and_then(|name| Some(name.strip_prefix(&folder)?.to_owned())))
    }

    /// Whether `commit` is in the history of `tip`, or is `tip`. An unknown commit is not.
    pub fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        let git = self.git("merge-base --is-ancestor").args([commit, tip]);
        Ok(tip == commit || git.reply()?.status == 0)
    }

    /// The newest commit that both have in their history.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Oid> {
        self.git("merge-base").args([one, other]).oid()
    }

    /// The same, for two that may have none.
    #[doc(hidden)]
    pub fn common_ancestor(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        let found = self.git("merge-base").args([one, other]).optional()?;
        found.map(Oid::try_from).transpose()
    }

    /// Creates `branch` at `commit`; it must not exist yet.
    pub fn create_branch(&self, branch: &str, commit: &Oid) -> Result<()> {
        self.git("update-ref")
            .args([&full(branch), commit.as_str(), ""])
            .run()
    }

    /// Deletes `branch` if it is at `tip`. If it is gone, elsewhere or locked, nothing happens.
    pub fn delete_branch(&self, branch: &str, tip: &Oid) -> Result<()> {
        self.git("update-ref -d")
            .arg(full(branch))
            .arg(tip)
            .reply()
            .map(drop)
    }

    /// Makes `branch` the checked-out one, leaving the index and the files as they are.
    #[doc(hidden)]
    pub fn attach(&self, branch: &str) -> Result<()> {
        self.git("symbolic-ref HEAD").arg(full(branch)).run()
    }

    /// Points the ref `name` at `to`, or deletes it. With `from`, it must be there now.
    #[doc(hidden)]
    pub fn set_ref(&self, name: &str, to: Option<&Oid>, from: Option<&Oid>) -> Result<()> {
        let git = self.git("update-ref").args(to.is_none().then_some("-d"));
        git.arg(name).args(to).args(from).run()
    }

    /// The work tree that has `branch` checked out, if one has.
    #[doc(hidden)]
    pub fn checkout_of(&self, branch: &str) -> Result<Option<camino::Utf8PathBuf>> {
        Ok(self.holder_of(branch)?.map(|(holder, _)| holder.top))
    }
}

#[cfg(test)]
mod tests {
    use super::is_valid_branch;

    #[test]
    fn branch_names_follow_gits_rules() {
        for name in ["goal/G1", "goal/2027-03-02-сарай/s01", "a.b"] {
            assert!(is_valid_branch(name), "{name}");
        }
        for name in [
            "", "-x", "a..b", "a/.b", "a.lock", "a.", "a b", "a//b", "a@{1}",
        ] {
            assert!(!is_valid_branch(name), "{name}");
        }
    }
}
