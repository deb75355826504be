//! What `scaffold`, `draft` and `import` choose for a new project when they are not told.

use camino::Utf8Path;
use waypost_core::Cancel;
use waypost_git::Repo;
use waypost_project::Workspace;

use crate::context::Context;

/// `root` if given, else the nearest folder of projects, else a new one at the repository's top.
pub(super) fn workspace(context: &Context, root: Option<&Utf8Path>) -> Workspace {
    if let Some(root) = root {
        return Workspace::new(context.path(root), context.clock);
    }
    let launcher = waypost_git::without_repository_vars(context.launcher_until(Cancel::default()));
    // Keeping records needs no git.
    let repo = Repo::discover(&context.cwd, &launcher).ok().flatten();
    let top = repo.as_ref().map_or(context.cwd.as_path(), Repo::top);
    let nearest = Workspace::nearest(&context.cwd, context.clock);
    // One above the repository is not this repository's, and no drive would find it. Outside git,
    // one with no record in it is likely where the user keeps code.
    let is_ours =
        nearest.root().starts_with(top) || repo.is_none() && !nearest.folders().is_empty();
    match is_ours && nearest.root().is_dir() {
        true => nearest,
        false => Workspace::new(top.join("projects"), context.clock),
    }
}

pub(super) fn owner(context: &Context, given: Option<String>) -> String {
    given
        .or_else(|| context.git_host().user_slug(&context.cwd))
        .unwrap_or_else(|| "me".to_owned())
}
