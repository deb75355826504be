//! The commits as which goals have landed on a branch, and which of them were reverted since.

use std::collections::HashMap;

use waypost_git::{CommitId, Repo};

use super::notes::{self, Noted};
use super::trailer::{self, REVERTS};
use crate::error::Result;

/// git never shortens an id further.
const SHORTEST_ID: usize = 4;

#[derive(Debug)]
pub(crate) struct Landed {
    pub(crate) mark: String,
    pub(crate) commit: CommitId,
    pub(crate) parent: Option<CommitId>,
    /// The base before it, where a forge merged it.
    pub(crate) onto: Option<CommitId>,
    pub(crate) subject: String,
    /// The stems of the goals that its message says it replaces.
    pub(crate) replaces: Vec<String>,
    pub(crate) reverted_in: Option<CommitId>,
    /// How many landings are newer.
    pub(crate) age: usize,
}

/// By the stem of their marks, newest first.
#[derive(Debug, Default)]
pub(crate) struct Landings(HashMap<String, Vec<Landed>>);

impl Landings {
    pub(crate) fn read(repo: &Repo, tip: &CommitId) -> Result<Self> {
        Self::with(repo, tip, &notes::mentioning(repo, tip, REVERTS)?)
    }

    pub(crate) fn if_any_is_reverted(repo: &Repo, tip: &CommitId) -> Result<Option<Self>> {
        let reverts = notes::mentioning(repo, tip, REVERTS)?;
        let landings = (!reverts.is_empty()).then(|| Self::with(repo, tip, &reverts));
        let has_one = |it: &Self| it.all().any(|it| it.reverted_in.is_some());
        Ok(landings.transpose()?.filter(has_one))
    }

    fn with(repo: &Repo, tip: &CommitId, reverts: &[Noted]) -> Result<Self> {
        let (reverted, mut landings) = (Reverted::by(reverts), Self::default());
        for (age, commit) in notes::mentioning(repo, tip, trailer::KEY)?
            .iter()
            .enumerate()
        {
            for mark in trailer::marks(&commit.message) {
                landings
                    .0
                    .entry(trailer::stem(mark).to_owned())
                    .or_default()
                    .push(Landed {
                        mark: mark.to_owned(),
                        commit: commit.id.clone(),
                        parent: commit.parent.clone(),
                        onto: commit.onto.clone(),
                        subject: commit.message.lines().next().unwrap_or_default().to_owned(),
                        replaces: Vec::from_iter(
                            trailer::replaced(&commit.message).map(Into::into),
                        ),
                        reverted_in: reverted.revert_of(&commit.id).cloned(),
                        age,
                    });
            }
        }
        // A merge commit and the commits of the branch that it merges are one landing.
        for landed in landings.0.values_mut() {
            let mut last_parent = None::<CommitId>;
            let mut kept = Vec::new();
            for landing in landed.drain(..) {
                if last_parent
                    .as_ref()
                    .map(|parent| repo.contains(parent, &landing.commit))
                    .transpose()?
                    .unwrap_or(true)
                {
                    last_parent = landing.onto.clone().or(landing.parent.clone());
                    kept.push(landing);
                }
            }
            *landed = kept;
        }
        Ok(landings)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Landed> {
        self.0.values().flatten()
    }

    /// Newest first.
    pub(crate) fn of(&self, stem: &str) -> impl Iterator<Item = &Landed> {
        self.0.get(stem).into_iter().flatten()
    }

    /// The landings of the goal's latest round: the work and its repairs.
    pub(crate) fn latest(&self, stem: &str) -> impl Iterator<Item = &Landed> {
        let newest = self.of(stem).next();
        self.of(stem)
            .take_while(move |it| newest.is_some_and(|newest| newest.mark == it.mark))
    }

    /// A landing of the goal's latest round that was reverted, and the commit that did it.
    pub(crate) fn undone(&self, stem: &str) -> Option<(&Landed, &CommitId)> {
        self.latest(stem)
            .find_map(|it| Some((it, it.reverted_in.as_ref()?)))
    }

    /// As [`Self::undone`], of the round that has `mark`, whatever has landed since.
    pub(crate) fn undone_as(&self, mark: &str) -> Option<(&Landed, &CommitId)> {
        let mut round = self.of(trailer::stem(mark)).filter(|it| it.mark == mark);
        round.find_map(|it| Some((it, it.reverted_in.as_ref()?)))
    }
}

/// The ids, whole or shortened, that reverts name, each with its revert.
struct Reverted<'c>(Vec<(&'c str, &'c CommitId)>);

impl<'c> Reverted<'c> {
    /// `reverts` are newest first. One that was itself reverted does not count.
    fn by(reverts: &'c [Noted]) -> Self {
        let mut reverted = Self(Vec::new());
        for revert in reverts {
            if reverted.revert_of(&revert.id).is_none() {
                reverted
                    .0
                    .extend(named_in(&revert.message).map(|id| (id, &revert.id)));
            }
        }
        reverted
    }

    fn revert_of(&self, commit: &CommitId) -> Option<&'c CommitId> {
        self.0
            .iter()
            .find(|(id, _)| commit.as_str().starts_with(id))
            .map(|&(_, revert)| revert)
    }
}

fn named_in(message: &str) -> impl Iterator<Item = &str> {
    let ids = message
        .split(REVERTS)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    ids.filter(|id| id.len() >= SHORTEST_ID)
}

/// The lines by which a commit says that it reverts these.
pub(crate) fn revert_lines<'l>(landings: impl Iterator<Item = &'l Landed>) -> String {
    landings
        .map(|it| format!("{REVERTS}{}.\n", it.commit))
        .collect()
}
