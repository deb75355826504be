//! The lines in a commit message by which any clone can tell that a goal has landed, what it
//! replaces, and that it was reverted.

use waypost_core::text::one_line;
use waypost_git::{Oid, Repo};

use super::notes;
use crate::config::{Goal, VersionControl};
use crate::error::Result;

pub(super) const KEY: &str = "Waypost-Goal: ";
const REPLACES: &str = "Waypost-Replaces: ";
/// What `git revert` writes, in its usual form and with `--reference`.
pub(super) const REVERTS: &str = "This reverts commit ";

/// The message of a goal's commits.
pub(crate) fn message(goal: &Goal, control: &VersionControl) -> String {
    let text = control.commit_message.replace("{id}", goal.id.as_str());
    sealed(&text.replace("{title}", &one_line(&goal.title, 200)), goal)
}

/// `message` with the lines that close the issues of `goal`, its trailer, and no other goal's.
pub(crate) fn sealed(message: &str, goal: &Goal) -> String {
    let mut closing: Vec<_> = goal
        .closes
        .iter()
        .map(|it| format!("Closes {it}"))
        .collect();
    closing.retain(|line| !message.lines().any(|it| it == line));
    if closing.is_empty() && marks(message).eq([goal.mark()]) && !is_forged(message, goal.mark()) {
        return message.trim_end().to_owned();
    }
    let text = format!("{}\n\n{}", without(message).trim_end(), closing.join("\n"));
    with_mark(&text, goal.mark())
}

/// The same for the commit that goes onto the base, which also names the goals that it replaces.
pub(crate) fn for_landing(message: &str, goal: &Goal) -> String {
    let own = stem(goal.mark());
    let project = &own[..own.rfind('/').map_or(0, |at| at + 1)];
    let replaced = goal.replaces.iter().filter(|it| **it != goal.id);
    replaced.fold(sealed(message, goal), |text, id| {
        format!("{text}\n{REPLACES}{project}{id}")
    })
}

/// Whether `message`, from the branch of the goal with `mark`, speaks for another goal.
pub(crate) fn is_forged(message: &str, mark: &str) -> bool {
    marks(message).any(|other| other != mark)
        || replaced(message).next().is_some()
        || message.contains(REVERTS)
}

pub(crate) fn with_mark(message: &str, mark: &str) -> String {
    format!("{}\n\n{KEY}{mark}", without(message).trim_end())
}

/// `message` with no line that says anything of a goal. An agent's `git revert` is no person's undo.
pub(crate) fn without(message: &str) -> String {
    let kept: Vec<_> = message
        .lines()
        .filter(|line| !line.starts_with(KEY) && !line.starts_with(REPLACES))
        .collect();
    kept.join("\n").replace(REVERTS, "This takes back commit ")
}

pub(crate) fn marks(message: &str) -> impl Iterator<Item = &str> {
    values(message, KEY)
}

/// The stems of the goals that it replaces.
pub(super) fn replaced(message: &str) -> impl Iterator<Item = &str> {
    values(message, REPLACES)
}

fn values<'m>(message: &'m str, key: &'static str) -> impl Iterator<Item = &'m str> {
    message
        .lines()
        .filter_map(move |line| line.strip_prefix(key))
        .map(str::trim)
}

/// Every mark in the history of `tip` with its commit, newest first.
pub(crate) fn landed(repo: &Repo, tip: &Oid) -> Result<Vec<(String, Oid)>> {
    let commits = notes::mentioning(repo, tip, KEY)?;
    let landed = commits
        .iter()
        .flat_map(|commit| marks(&commit.message).map(|mark| (mark.to_owned(), commit.id.clone())));
    Ok(landed.collect())
}

/// The commits in the history of `tip` that have `mark`, newest first.
pub(crate) fn landed_as(repo: &Repo, tip: &Oid, mark: &str) -> Result<Vec<Oid>> {
    let mut commits = notes::mentioning(repo, tip, &format!("{KEY}{mark}"))?;
    commits.retain(|commit| marks(&commit.message).any(|it| it == mark));
    Ok(commits.into_iter().map(|commit| commit.id).collect())
}

/// The part of a mark that stays the same when its goal is rewritten or done again.
pub(crate) fn stem(mark: &str) -> &str {
    mark.split(' ').next().unwrap_or(mark)
}
