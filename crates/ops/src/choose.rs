use camino::Utf8Path;
use waypost_core::text::nearest;
use waypost_core::{Problem, file};
use waypost_project::{Folder, Workspace};

/// The project that a user in the folder `cwd` means.
///
/// `named` is a project's folder, its slug, or its slug without the date. With no name, it is the
/// project that `cwd` is in, or else the only open one. A repository that has projects of its own
/// is in no project above it.
pub fn choose_project(
    workspace: &Workspace,
    cwd: &Utf8Path,
    named: Option<&str>,
) -> Result<Folder, Problem> {
    let project_at = |dir: &Utf8Path| {
        let folder = dir.is_dir().then(|| Folder::at(dir))?;
        (folder.record_path().exists() || folder.has_state()).then_some(folder)
    };
    let top = top_with_projects(workspace, cwd);
    match named {
        Some(name) => match project_at(&file::absolute(cwd, name)) {
            Some(folder) => Ok(folder),
            None => workspace
                .find(name)
                .or_else(|unknown| by_undated_slug(workspace, name, unknown)),
        },
        None => match cwd
            .ancestors()
            .take_while(|dir| top.is_none_or(|top| dir.starts_with(top)))
            .filter_map(project_at)
            .find(Folder::has_record)
        {
            Some(folder) => Ok(folder),
            None => only_open_project(workspace),
        },
    }
}

/// The top of the repository, or else of the driven folder, that `cwd` is in, if it has projects.
fn top_with_projects<'c>(workspace: &Workspace, cwd: &'c Utf8Path) -> Option<&'c Utf8Path> {
    let driven = || cwd.ancestors().find(|dir| dir.join(".supervisor").exists());
    let top = waypost_git::top_of(cwd).or_else(driven)?;
    (workspace.root().starts_with(top) && workspace.root().is_dir()).then_some(top)
}

fn by_undated_slug(workspace: &Workspace, name: &str, unknown: Problem) -> Result<Folder, Problem> {
    let folders = workspace.folders();
    let mut called: Vec<_> = folders
        .iter()
        .filter(|it| it.undated_slug() == name)
        .collect();
    if called.iter().any(|folder| !folder.is_filed()) {
        called.retain(|folder| !folder.is_filed());
    }
    match called[..] {
        [only] => Ok(only.clone()),
        [] => {
            let names = folders.iter().flat_map(|it| [it.undated_slug(), it.slug()]);
            Err(unknown.with_advice(match nearest(name, names) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "`waypost list` shows the open projects".to_owned(),
            }))
        }
        [first, ..] => Err(
            Problem::new(format!("{} projects are called `{name}`", called.len()))
                .with_advice(format!("add the date, as in `{}`", first.slug())),
        ),
    }
}

fn only_open_project(workspace: &Workspace) -> Result<Folder, Problem> {
    let mut listing = workspace.list_with_snoozed();
    match (&listing.projects[..], listing.problems.pop()) {
        // It may be the one that is meant.
        (_, Some(unreadable)) => Err(unreadable.why),
        ([only], None) => Ok(Folder::at(&only.dir)),
        ([], None) => Err(Problem::new(format!(
            "there is no open project under {}",
            workspace.root()
        ))
        .with_advice("make one with `waypost scaffold NAME --goal GOAL`")),
        (several, None) => {
            let slugs: Vec<_> = several
                .iter()
                .take(5)
                .map(|project| project.slug.as_str())
                .collect();
            Err(Problem::new(format!("{} projects are open", several.len()))
                .with_advice(format!("name one, such as {}", slugs.join(", "))))
        }
    }
}
