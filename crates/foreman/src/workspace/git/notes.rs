//! git notes on the commits that a forge has made. A merge queue, or a person who merges, writes a
//! message of its own, and may land other work first. The note says what the commit stands for.

use std::collections::HashMap;

use waypost_git::{Commit, CommitId, Repo};

use super::base::Base;
use crate::error::Result;

const NOTES: &str = "refs/notes/waypost";
/// Starts the first line of a note, and has the version of its format. The message follows after an
/// empty line. A note of another version counts as none.
const ONTO: &str = "waypost note 1: landed onto ";

/// A commit as waypost meant it.
pub(super) struct Noted {
    pub(super) id: CommitId,
    pub(super) message: String,
    /// The base before it, where a note says so.
    pub(super) onto: Option<CommitId>,
    pub(super) parent: Option<CommitId>,
}

/// The commits of `tip` that hold `text` in their message or their note, newest first.
pub(super) fn mentioning(repo: &Repo, tip: &CommitId, text: &str) -> Result<Vec<Noted>> {
    let read = |(commit, note): (Commit, String)| {
        let parts = note.strip_prefix(ONTO).and_then(|it| it.split_once("\n\n"));
        Noted {
            id: commit.id,
            message: parts.map_or(commit.message, |(_, message)| message.to_owned()),
            onto: parts.and_then(|(onto, _)| onto.parse().ok()),
            parent: commit.parents.into_iter().next(),
        }
    };
    let commits = repo.noted_commits_mentioning(tip, text, NOTES)?;
    Ok(commits.into_iter().map(read).collect())
}

/// Notes that `commit` stands for `message`, if a forge made it and the base there holds it. Says
/// whether it has a note now. `branch` is the start and the tip of what was merged, where those are
/// known. An earlier note stays, since they may have been known only then.
pub(crate) fn add(
    base: &Base,
    commit: &CommitId,
    message: &str,
    branch: Option<[&CommitId; 2]>,
) -> Result<bool> {
    let Some(remote) = base.remote.as_ref().filter(|it| it.is_hosted) else {
        return Ok(false);
    };
    let (repo, _alone) = (base.checkout(), base.alone()?);
    match remote.repo.fetch(&remote.name, &base.branch)? {
        Some(tip) if repo.contains(&tip, commit)? => {}
        _ => return Ok(false),
    }
    let first = match branch {
        Some([fork, head]) => {
            let own = repo.commits(head, &[fork])?;
            first_of_landing(commit, &own, &repo.commits(commit, &[fork])?)
        }
        None => commit.clone(),
    };
    let Some(onto) = repo.resolve(&format!("{first}^"))? else {
        return Ok(false);
    };
    repo.add_note(NOTES, commit, &format!("{ONTO}{onto}\n\n{message}"))?;
    Ok(true)
}

/// A rebase lands a copy of each of the branch's `own` commits, and any other merge only `last`.
fn first_of_landing(last: &CommitId, own: &[Commit], landed: &[Commit]) -> CommitId {
    let is_copy = |it: &&Commit| it.parents.len() == 1 && own.iter().any(|own| it.is_copy_of(own));
    let copies = landed.iter().filter(is_copy);
    let parents: HashMap<_, _> = copies.map(|it| (&it.id, it.parents.first())).collect();
    std::iter::successors(Some(last), |it| *parents.get(it)?)
        .take_while(|it| parents.contains_key(it))
        .last()
        .unwrap_or(last)
        .clone()
}
