//! Refs by which the clones of one remote tell each other something. Each points at a commit that
//! is only a message. They are copied here under the names that they have on the remote.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Oid, Repo, Result};

/// All such refs are below this.
#[doc(hidden)]
pub const SHARED_REFS: &str = "refs/waypost-claims";

/// Little is sent, so a remote that takes longer counts as down.
const PATIENCE: Duration = Duration::from_secs(30);

/// A change to a ref of the remote, which is made only if the ref is still at `from`.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Swap {
    pub name: String,
    pub from: Option<Oid>,
    pub to: Option<Oid>,
}

#[doc(hidden)]
impl Repo {
    /// Writes a commit with no file and no parent.
    pub fn write_message(&self, message: &str) -> Result<Oid> {
        self.write_commit(&self.git("mktree").oid()?, &[], message, None, false)
    }

    /// The refs here below `folder`, each with its commit and that commit's message.
    pub fn messages_under(&self, folder: &str) -> Result<Vec<(String, Oid, String)>> {
        let git = self.git("for-each-ref");
        let listing = git
            .args(["--format=%(refname) %(objectname) %(contents)%00", folder])
            .text()?;
        let parse = |entry: &str| {
            let (name, rest) = entry.trim_start().split_once(' ')?;
            let (id, message) = rest.split_once(' ')?;
            Some((name.to_owned(), id.parse().ok()?, message.to_owned()))
        };
        Ok(listing.split('\0').filter_map(parse).collect())
    }

    /// The refs of `remote` that match one of `patterns`.
    pub fn remote_refs(&self, remote: &str, patterns: &[&str]) -> Result<BTreeMap<String, Oid>> {
        let git = self.git("ls-remote --refs --").arg(remote).args(patterns);
        let listing = git.within(PATIENCE).text()?;
        let rows = listing.lines().filter_map(|row| row.split_once('\t'));
        rows.map(|(id, name)| Ok((name.to_owned(), id.parse()?)))
            .collect()
    }

    /// Makes the refs below `folder` what they are on `remote`.
    pub fn copy_refs(&self, remote: &str, folder: &str) -> Result<()> {
        let git = self.git(
            "fetch --quiet --prune --no-prune-tags --no-tags --no-write-fetch-head --no-recurse-submodules --refmap= --",
        );
        git.args([remote, &format!("+{folder}/*:{folder}/*")])
            .within(PATIENCE)
            .run()
    }

    /// Says of each swap whether `remote` made it. It is an error if the remote did not answer.
    pub fn swap_refs(&self, remote: &str, swaps: &[Swap]) -> Result<Vec<bool>> {
        fn or_none(id: &Option<Oid>) -> &str {
            id.as_ref().map_or("", Oid::as_str)
        }
        let leases = swaps
            .iter()
            .map(|it| format!("--force-with-lease={}:{}", it.name, or_none(&it.from)));
        let refspecs = swaps
            .iter()
            .map(|it| format!("{}:{}", or_none(&it.to), it.name));
        let git = self.git("push --porcelain --no-follow-tags --no-recurse-submodules");
        let git = git.args(leases).args(["--", remote]).args(refspecs);
        let reply = git.within(PATIENCE).reply()?;
        let printed = reply.text();
        let is_made = |swap: &Swap| {
            printed.lines().find_map(|row| {
                let (flag, rest) = row.split_once('\t')?;
                let (_, name) = rest.split('\t').next()?.rsplit_once(':')?;
                (name == swap.name).then_some(flag != "!")
            })
        };
        let answers: Option<_> = swaps.iter().map(is_made).collect();
        answers.ok_or_else(|| reply.into_error())
    }
}
