//! Moving project folders without breaking what refers to them, or what they refer to.
//!
//! A move is worked out in full, written to a journal, and only then carried out, by steps that
//! can each be repeated. Whichever of [`close`] and [`nest`] runs next finishes one that was cut short.

mod journal;
mod markdown;
mod relink;
mod survey;

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::{Problem, file};
use waypost_project::{Skip, Workspace};

use self::journal::Journal;

/// What a [`close`] or a [`nest`] did or, in a dry run, would do.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Moved {
    /// Whether all this is only a forecast.
    pub dry_run: bool,
    /// Whether it includes an earlier move that was cut short.
    pub resumed: bool,
    /// The folders, in the order they move.
    pub moves: Vec<FolderMove>,
    /// The files and symlinks that change, at their new paths.
    pub rewritten: Vec<Utf8PathBuf>,
    /// The files and links that may be left broken, each with the cause.
    pub unchecked: Vec<String>,
    /// The projects that `nest` leaves where they are.
    pub skipped: Vec<Skip>,
}

/// One folder's old and new path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FolderMove {
    /// Where it was.
    pub from: Utf8PathBuf,
    /// Where it goes.
    pub to: Utf8PathBuf,
}

/// Sets the status of `slug` to `done` and files it in `done/`, if every descendant is done.
pub fn close(workspace: &Workspace, slug: &str, dry_run: bool) -> Result<Moved, Vec<Problem>> {
    relocate(workspace, dry_run, |outermost, moved| {
        let dir = workspace.close_check(slug)?.folder.dir().to_owned();
        let folders = outermost.folders();
        let namesakes = folders
            .iter()
            .filter(|folder| folder.slug() == slug && !folder.is_filed());
        if namesakes.count() > 1 {
            return Err(vec![
                Problem::new(format!("several open projects are called `{slug}`"))
                    .with_advice("rename one of the folders"),
            ]);
        }
        // A child may name it from outside a nested root.
        if outermost.roots() != workspace.roots() {
            outermost.close_check(slug)?;
        }
        let folder = waypost_project::Folder::at(&dir);
        let record = outermost
            .project(&folder)
            .map(|_| folder.record_path())
            .map_err(|problem| vec![problem])?;
        let filed = dir.parent().is_some_and(|shelf| shelf.ends_with("done"));
        let to = dir.with_file_name("done").join(slug);
        let moves = Vec::from_iter((!filed).then_some(FolderMove { from: dir, to }));
        survey::plan(outermost, moves, Some(record), moved).map_err(|problem| vec![problem])
    })
}

/// Makes the moves of [`Workspace::nest_plan`].
pub fn nest(workspace: &Workspace, dry_run: bool) -> Result<Moved, Vec<Problem>> {
    relocate(workspace, dry_run, |outermost, moved| {
        let plan = workspace.nest_plan();
        moved.skipped = plan.skipped;
        let moves = plan.moves.into_iter().map(|next| FolderMove {
            from: next.from,
            to: next.to,
        });
        survey::plan(outermost, moves.collect(), None, moved).map_err(|problem| vec![problem])
    })
}

fn relocate(
    workspace: &Workspace,
    dry_run: bool,
    plan: impl FnOnce(&Workspace, &mut Moved) -> Result<Journal, Vec<Problem>>,
) -> Result<Moved, Vec<Problem>> {
    let one = |problem: Problem| vec![problem];
    let workspace = &workspace.outermost();
    let path = Journal::path(workspace);
    let _lock = file::optional(file::lock_for_edit(&path)).map_err(|error| one(error.into()))?;
    let mut moved = Moved {
        dry_run,
        ..Moved::default()
    };
    if let Some(pending) = Journal::load(workspace).map_err(one)? {
        moved.resumed = true;
        pending.describe(&mut moved);
        if dry_run {
            return Ok(moved);
        }
        pending.finish(workspace).map_err(one)?;
    }
    let journal = plan(workspace, &mut moved)?;
    journal.describe(&mut moved);
    if !dry_run {
        journal.start(workspace).map_err(one)?;
    }
    Ok(moved)
}

/// Where paths end up after some moves, none of which starts inside another.
struct Mapping<'a> {
    moves: HashMap<&'a Utf8Path, &'a Utf8Path>,
    /// The length of the longest path that moves. No longer one is worth hashing.
    longest: usize,
}

impl<'a> Mapping<'a> {
    fn of(moves: &'a [FolderMove]) -> Self {
        let lengths = moves.iter().map(|next| next.from.as_str().len());
        Self {
            longest: lengths.max().unwrap_or(0),
            moves: moves.iter().map(|next| (&*next.from, &*next.to)).collect(),
        }
    }

    fn after(&self, path: &Utf8Path) -> Utf8PathBuf {
        let is_short = |from: &&Utf8Path| from.as_str().len() <= self.longest;
        let moved = path.ancestors().filter(is_short).find_map(|from| {
            let (to, inside) = (self.moves.get(from)?, path.strip_prefix(from).ok()?);
            Some(file::absolute(to, inside))
        });
        moved.unwrap_or_else(|| path.to_owned())
    }
}
