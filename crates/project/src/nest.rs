//! Where stray subprojects belong.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::limits::PROJECT_DEPTH;

use crate::family::{Chain, Slugs, chains, enclosures};
use crate::folder::{DONE, ROOT_NAMES};
use crate::record::is_done;
use crate::{Folder, PROJECT, Workspace, parallel};

/// The moves that would put each project inside the parent it names.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct NestPlan {
    /// Parents before their children.
    pub moves: Vec<Move>,
    /// The projects whose place cannot be told.
    pub skipped: Vec<Skip>,
}

/// One folder to move.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Move {
    /// The project.
    pub slug: String,
    /// The parent that it names.
    pub parent: String,
    /// Where it is.
    pub from: Utf8PathBuf,
    /// Where it belongs, once its parent has moved too.
    pub to: Utf8PathBuf,
}

/// A project that stays where it is, and its descendants with it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Skip {
    /// The project.
    pub slug: String,
    /// Where it is.
    pub from: Utf8PathBuf,
    /// The reason.
    pub why: String,
}

/// What a header says of a project's place.
#[derive(Default)]
pub(crate) struct DeclaredParent {
    pub(crate) parent: Option<String>,
    done: bool,
    is_unreadable: bool,
}

impl Workspace {
    /// Plans the moves, and makes none.
    pub fn nest_plan(&self) -> NestPlan {
        let mut folders = self.folders();
        folders.retain(Folder::is_project);
        let unreadable = || DeclaredParent {
            is_unreadable: true,
            ..DeclaredParent::default()
        };
        let declarations = parallel::map(&folders, |folder| {
            self.declared_parent(folder).unwrap_or_else(unreadable)
        });
        let slugs = Slugs::of(&folders);
        // A project that names no parent still goes wherever the folder around it goes.
        let above = declarations.iter().zip(enclosures(&folders));
        let above: Vec<_> = above
            .map(|(declared, enclosing)| {
                enclosing.or_else(|| slugs.find(declared.parent.as_deref()?))
            })
            .collect();
        let chains = chains(&above);
        let objection = |at: usize| {
            objection(
                &folders[at],
                &declarations[at],
                chains[at],
                &folders,
                &slugs,
            )
        };
        let mut objections: Vec<_> = (0..folders.len()).map(objection).collect();
        let mut moves = place(&folders, &above, &mut objections);
        moves.sort_by_cached_key(|next| (next.to.components().count(), next.to.to_string()));
        let skip = |(folder, why): (&Folder, Option<String>)| {
            Some(Skip {
                why: why?,
                slug: folder.slug().into(),
                from: folder.dir().into(),
            })
        };
        NestPlan {
            moves,
            skipped: folders.iter().zip(objections).filter_map(skip).collect(),
        }
    }

    pub(crate) fn declared_parent(&self, folder: &Folder) -> Option<DeclaredParent> {
        let source = folder.read_record().ok()??;
        let header = source.parse(&PROJECT, self.host()).ok()?.header;
        Some(DeclaredParent {
            parent: header
                .text("parent")
                .filter(|slug| !slug.is_empty())
                .map(str::to_owned),
            done: header.text("status").is_some_and(is_done),
            is_unreadable: false,
        })
    }
}

fn objection(
    folder: &Folder,
    declared: &DeclaredParent,
    chain: Chain,
    folders: &[Folder],
    slugs: &Slugs<'_>,
) -> Option<String> {
    if declared.is_unreadable {
        return Some(
            "its record cannot be read, so its parent is not known; `waypost lint` says why".into(),
        );
    }
    let parent = declared.parent.as_deref()?;
    let parent_is_filed = slugs.find(parent).is_some_and(|at| folders[at].is_filed());
    Some(match (folder.enclosing_slug(), slugs.count(parent)) {
        _ if slugs.count(folder.slug()) > 1 => "several folders have its name".into(),
        (Some(other), _) if other != parent => {
            format!("it names `{parent}` as its parent, but sits in `{other}`")
        }
        // The root itself is inside that parent.
        (Some(_), 0) => return None,
        (_, 0) => format!("no project is called `{parent}`"),
        (_, 2..) => format!("several folders are called `{parent}`"),
        _ if parent_is_filed && !folder.is_filed() && !declared.done => {
            format!("it is still open, and `{parent}` is in done/")
        }
        _ if chain != Chain::Ends => "its chain of parents runs into a cycle".into(),
        _ => return None,
    })
}

/// Goes down from the projects with nothing above them, working out where each ends up.
fn place(
    folders: &[Folder],
    above: &[Option<usize>],
    objections: &mut [Option<String>],
) -> Vec<Move> {
    let mut below = vec![Vec::new(); folders.len()];
    let mut pending = Vec::new();
    for (at, folder) in folders
        .iter()
        .enumerate()
        .filter(|&(at, _)| objections[at].is_none())
    {
        match above[at] {
            Some(parent) => below[parent].push(at),
            None => pending.push((at, folder.dir().to_owned(), folder.ancestry.depth)),
        }
    }
    let mut moves = Vec::new();
    while let Some((parent, parent_to, depth)) = pending.pop() {
        let parent_dir = folders[parent].dir();
        for &at in &below[parent] {
            let folder = &folders[at];
            if let Ok(inside) = folder.dir().strip_prefix(parent_dir) {
                pending.push((at, parent_to.join(inside), depth + 1));
                continue;
            }
            let inside = Utf8Path::new(ROOT_NAMES[1])
                .join(if folder.is_filed() { DONE } else { "" })
                .join(folder.slug());
            let to = parent_to.join(&inside);
            if parent_dir.join(&inside).symlink_metadata().is_ok() {
                objections[at] = Some(format!("{to} exists"));
            } else if depth + 1 + height(at, folders) > PROJECT_DEPTH {
                objections[at] = Some(format!(
                    "projects would sit more than {PROJECT_DEPTH} levels deep"
                ));
            } else {
                let (slug, parent) = (folder.slug().into(), folders[parent].slug().into());
                moves.push(Move {
                    slug,
                    parent,
                    from: folder.dir().into(),
                    to: to.clone(),
                });
                pending.push((at, to, depth + 1));
            }
        }
    }
    moves
}

/// How many levels of projects are inside a folder. They directly follow it.
fn height(at: usize, folders: &[Folder]) -> usize {
    let own = folders[at].ancestry.depth;
    let inside = folders[at + 1..].iter().map(|folder| folder.ancestry.depth);
    inside
        .take_while(|&depth| depth > own)
        .max()
        .map_or(0, |depth| depth - own)
}
