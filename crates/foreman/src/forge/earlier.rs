//! What a branch's earlier pull requests mean for the work that is on it now.

use std::cmp::Reverse;

use waypost_git::Oid;

use super::api::{Listed, State};
use crate::workspace::git::trailer;

/// The one that decides. That is the open one, or else the newest that was merged, or that a person
/// closed on this work. A branch's name may have served other work before, so a goal's work is
/// known by its `mark`, or by its `head`.
pub(super) fn deciding(
    mut listed: Vec<Listed>,
    mark: Option<&str>,
    head: Option<&Oid>,
) -> Option<Listed> {
    listed.sort_by_key(|it| (it.state != State::Open, Reverse(it.pr.number)));
    listed.into_iter().find(|it| {
        it.state != State::Closed
            || is_for(it, mark)
            || head.is_some_and(|head| it.head.as_ref() == Some(head))
    })
}

/// Work with no mark has its branch to itself.
pub(super) fn is_for(listed: &Listed, mark: Option<&str>) -> bool {
    mark.is_none_or(|mark| trailer::marks(&listed.body).any(|it| it == mark))
}
