//! One project's claims as refs: on the remote, and the copy of them in this clone.

use std::collections::BTreeMap;

use waypost_core::Timestamp;
use waypost_git::{Oid, Repo, Result, SHARED_REFS, Swap};

use super::{Claim, Holder, Holders};
use crate::Drive;

/// What a step's ref points at.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub(super) commit: Oid,
    pub(super) claim: Option<Claim>,
}

/// The refs as they were last seen, by the ids of their steps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen(pub(super) BTreeMap<String, Entry>);

impl Seen {
    pub(super) fn claim(&self, step: &str) -> Option<&Claim> {
        self.0.get(step)?.claim.as_ref()
    }

    pub(super) fn commit(&self, step: &str) -> Option<&Oid> {
        self.0.get(step).map(|it| &it.commit)
    }

    /// `own` is this clone's id.
    pub(crate) fn holders(&self, own: Option<&str>, now: Timestamp) -> Holders {
        let holder = |step: &String| Some((step.clone(), Holder::of(self.claim(step)?, own, now)?));
        self.0.keys().filter_map(holder).collect()
    }
}

#[derive(Debug)]
pub(crate) struct ClaimRefs {
    repo: Repo,
    pub(super) remote: String,
    pub(super) folder: String,
}

impl ClaimRefs {
    /// `None` where the drive shares its base with no other clone.
    pub(crate) fn of(drive: &Drive) -> Option<Self> {
        let (remote, repo) = drive.shared_remote().zip(drive.repo.as_ref())?;
        let repo = drive.foreman.with_remote_access(repo);
        Some(Self::new(repo, remote, &drive.location.name))
    }

    pub(super) fn new(repo: Repo, remote: &str, project: &str) -> Self {
        Self {
            repo,
            remote: remote.to_owned(),
            folder: format!("{SHARED_REFS}/{project}"),
        }
    }

    fn step_of<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_prefix(&self.folder)?.strip_prefix('/')
    }

    /// The copy in this clone.
    pub(crate) fn last_seen(&self) -> Result<Seen> {
        let refs = self.repo.messages_under(&self.folder)?.into_iter();
        let entries = refs.filter_map(|(name, commit, message)| {
            let claim = Claim::parse(&message);
            Some((self.step_of(&name)?.to_owned(), Entry { commit, claim }))
        });
        Ok(Seen(entries.collect()))
    }

    pub(crate) fn fetch(&self) -> Result<Seen> {
        self.repo.copy_refs(&self.remote, &self.folder)?;
        self.last_seen()
    }

    /// Whether the remote's claims are other than `seen`, and the tip of its branch `base`.
    pub(super) fn ask(&self, seen: &Seen, base: &str) -> Result<(bool, Option<Oid>)> {
        let (base, all) = (format!("refs/heads/{base}"), format!("{}/*", self.folder));
        let refs = self.repo.remote_refs(&self.remote, &[&base, &all])?;
        let there = refs
            .iter()
            .filter_map(|(name, commit)| Some((self.step_of(name)?, commit)));
        let here = seen.0.iter().map(|(step, it)| (step.as_str(), &it.commit));
        Ok((!there.eq(here), refs.get(&base).cloned()))
    }

    /// Gives each step its claim, or none, if its ref is still as in `seen`, which then follows. Says
    /// whether all were.
    pub(super) fn swap(
        &self,
        seen: &mut Seen,
        claims: Vec<(String, Option<Claim>)>,
    ) -> Result<bool> {
        let mut swaps = Vec::new();
        for (step, claim) in &claims {
            let text = claim.as_ref().map(serde_json::to_string).transpose();
            let text = text.map_err(std::io::Error::from)?;
            swaps.push(Swap {
                name: format!("{}/{step}", self.folder),
                from: seen.commit(step).cloned(),
                to: text.map(|it| self.repo.write_message(&it)).transpose()?,
            });
        }
        let made = self.repo.swap_refs(&self.remote, &swaps)?;
        let changes = swaps.into_iter().zip(claims).zip(&made);
        for ((swap, (step, claim)), _) in changes.filter(|(_, is_made)| **is_made) {
            // The copy is only for showing, and the next fetch mends it.
            let _ = self.repo.set_ref(&swap.name, swap.to.as_ref(), None);
            match swap.to {
                Some(commit) => seen.0.insert(step, Entry { commit, claim }),
                None => seen.0.remove(&step),
            };
        }
        Ok(!made.contains(&false))
    }
}
