//! The line in a commit message by which any clone can tell that a goal has landed.

use waypost_core::text::one_line;
use waypost_git::{Oid, Repo};

use super::notes;
use crate::config::{Goal, VersionControl};
use crate::error::Result;

pub(super) const KEY: &str = "Waypost-Goal: ";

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
    if closing.is_empty() && marks(message).eq([goal.mark()]) {
        return message.trim_end().to_owned();
    }
    let text = format!("{}\n\n{}", without(message).trim_end(), closing.join("\n"));
    with_mark(&text, goal.mark())
}

pub(crate) fn with_mark(message: &str, mark: &str) -> String {
    format!("{}\n\n{KEY}{mark}", without(message).trim_end())
}

pub(crate) fn without(message: &str) -> String {
    let kept: Vec<_> = message
        .lines()
        .filter(|line| !line.starts_with(KEY))
        .collect();
    kept.join("\n")
}

pub(crate) fn marks(message: &str) -> impl Iterator<Item = &str> {
    message
        .lines()
        .filter_map(|line| line.strip_prefix(KEY))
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
