//! Fetching and pushing single branches.

use crate::refs::full;
use crate::{Declined, Oid, Repo, Result};

impl Repo {
    /// The tip of `branch` on `remote`, if it has that branch.
    pub fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<Oid>> {
        let name = full(branch);
        let listing = self.git("ls-remote --").args([remote, &name]).text()?;
        let mut rows = listing.lines().filter_map(|row| row.split_once('\t'));
        rows.find(|row| row.1 == name)
            .map(|row| row.0.parse())
            .transpose()
    }

    /// Fetches `branch` from `remote` and returns its tip, if it has that branch.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Option<Oid>> {
        let tracking = format!("refs/remotes/{remote}/{branch}");
        let git =
            self.git("fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --");
        match git
            .args([remote, &format!("+{}:{tracking}", full(branch))])
            .run()
        {
            Ok(()) => self.resolve(&tracking),
            Err(_) if self.remote_tip(remote, branch)?.is_none() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Pushes `commit` to `branch` on `remote`, with the user's hooks. It is a fast-forward, or
    /// else, if `replacing` is given, replaces exactly that commit.
    pub fn push(
        &self,
        remote: &str,
        branch: &str,
        commit: &Oid,
        replacing: Option<&Oid>,
    ) -> Result<Option<Declined>> {
        let name = full(branch);
        let lease = replacing.map(|old| format!("--force-with-lease={name}:{old}"));
        let refspec = format!("{commit}:{name}");
        let target = lease
            .iter()
            .map(String::as_str)
            .chain(["--", remote, &refspec]);
        if let Some(sandbox) = &self.sandbox {
            // `pre-push` may guard secrets or upload large files. A dry run starts it, and writes nothing.
            let git = self
                .git("push --porcelain --no-follow-tags --dry-run")
                .args(target.clone());
            let git = git.relaunched(|it| it.confined(Some(sandbox.clone().only_for_writes())));
            if let Some(refusal) = git.with_hooks().refusal()? {
                return Ok(Some(refusal));
            }
        }
        self.git_as_user("push --porcelain --no-follow-tags")
            .args(target)
            .refusal()
    }

    /// Deletes `branch` on `remote` if it is still at `tip`.
    pub fn delete_remote_branch(
        &self,
        remote: &str,
        branch: &str,
        tip: &Oid,
    ) -> Result<Option<Declined>> {
        let name = full(branch);
        let git = self
            .git("push --porcelain")
            .arg(format!("--force-with-lease={name}:{tip}"));
        git.args(["--", remote, &format!(":{name}")]).refusal()
    }
}
