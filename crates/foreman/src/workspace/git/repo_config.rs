//! The repository that a project is in: finding it, and refusing one that cannot be worked in.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::{Problem, file};
use waypost_git::{Oid, Repo};
use waypost_process::Launcher;
use waypost_verify::PathSet;

use super::trailer;
use crate::assignment::Assignment;
use crate::error::{Error, Result};
use crate::store::State;

const OLDEST_GIT: (u32, u32) = (2, 38);

pub(crate) struct RepoConfig {
    pub(crate) repo: Repo,
    pub(crate) base_branch: String,
    /// The folder for working copies and checkouts.
    pub(crate) pool: Utf8PathBuf,
    pub(crate) remote_url: Option<String>,
}

fn unusable(message: impl std::fmt::Display, help: impl std::fmt::Display) -> Error {
    Error::unusable(Problem::new(message).with_advice(help))
}

impl RepoConfig {
    /// Reads, and changes nothing.
    pub(crate) fn find(
        assignment: &Assignment,
        state: &State,
        launcher: &Launcher,
    ) -> Result<Self> {
        let Assignment { root, settings, .. } = assignment;
        let repo = Repo::discover(root, launcher).map_err(|error| {
            unusable(
                error,
                "waypost needs git 2.38 or later, and a repository that it can read",
            )
        })?;
        let repo = repo.ok_or_else(|| {
            unusable(
                format!("{root} is in no git repository"),
                "`waypost foreman git bootstrap` makes one",
            )
        })?;
        if repo.top() != root {
            let top = repo.top();
            return Err(unusable(
                format!("{root} is not the top of its git work tree"),
                format!("keep `.supervisor/` in {top}"),
            ));
        } else if repo.version()? < OLDEST_GIT {
            return Err(unusable(
                "this git is older than 2.38",
                "install a newer one",
            ));
        }
        let (base_branch, tip) = base_of(assignment, state, &repo)?;
        if !repo.has_identity()? {
            return Err(unusable(
                "git does not know who is committing",
                "set `git config user.name` and `git config user.email`",
            ));
        }
        if !settings.copy.is_empty() {
            let copied = PathSet::new(&settings.copy);
            if let Some(path) = repo
                .regular_files(&tip)?
                .into_iter()
                .find(|path| copied.contains(path))
            {
                return Err(unusable(
                    format!("`copy` names {path}, which is committed"),
                    "`copy` is for ignored files; every working copy has the others",
                ));
            }
        }
        let remote_url = settings.version_control.remote.as_ref().map(|name| {
            let unknown = || {
                unusable(
                    format!("there is no git remote `{name}`"),
                    "`git remote -v` lists them; `git remote add` makes one",
                )
            };
            repo.config(&format!("remote.{name}.url"))?
                .ok_or_else(unknown)
        });
        Ok(Self {
            pool: pool_folder(assignment, launcher)?,
            remote_url: remote_url.transpose()?,
            repo,
            base_branch,
        })
    }
}

/// The branch checked out, unless the work so far belongs to the last run's.
fn base_of(assignment: &Assignment, state: &State, repo: &Repo) -> Result<(String, Oid)> {
    let bootstrap = "commit your files first, or run `waypost foreman git bootstrap`";
    let current = repo.current_branch()?;
    let branch = match (
        &assignment.settings.version_control.base_branch,
        &state.run.base_branch,
    ) {
        (Some(named), _) => Some(named.clone()),
        (None, Some(last))
            if current.as_ref() != Some(last)
                && repo.tip(last)?.is_some()
                && belongs_elsewhere(assignment, state, repo)? =>
        {
            Some(last.clone())
        }
        (None, _) => current,
    };
    let detached = || {
        unusable(
            "no branch is checked out",
            "check out the branch to merge into, or set `versionControl.baseBranch`",
        )
    };
    let branch = branch.ok_or_else(detached)?;
    match repo.tip(&branch)? {
        Some(tip) => Ok((branch, tip)),
        None if repo.resolve("HEAD")?.is_none() => Err(unusable(
            format!("the repository in {} has no commit", assignment.root),
            bootstrap,
        )),
        None => Err(unusable(
            format!("there is no base branch `{branch}`"),
            "correct `versionControl.baseBranch`, or run `waypost foreman git bootstrap`",
        )),
    }
}

/// Whether a goal is in flight, or what is checked out lacks one that has passed.
fn belongs_elsewhere(assignment: &Assignment, state: &State, repo: &Repo) -> Result<bool> {
    let Some(head) = repo.resolve("HEAD")? else {
        return Ok(true);
    };
    let landed = trailer::landed(repo, &head)?;
    Ok(assignment.goals.iter().any(|goal| {
        let record = state.record(&goal.id);
        let is_missing = || {
            !landed
                .iter()
                .any(|(mark, _)| *mark == record.details.definition.mark)
        };
        record.progress.is_in_flight()
            || record.progress.is_passed()
                && !record.details.vouched
                && !record.details.is_done_by_parts
                && is_missing()
    }))
}

/// Where waypost keeps this user's working copies.
pub(super) fn state_folder(launcher: &Launcher) -> Option<Utf8PathBuf> {
    let chosen = launcher.var("XDG_STATE_HOME").map(Utf8PathBuf::from);
    let usual = || Some(Utf8Path::new(launcher.var("HOME")?).join(".local/state"));
    Some(
        chosen
            .filter(|path| path.is_absolute())
            .or_else(usual)?
            .join("waypost"),
    )
}

fn pool_folder(assignment: &Assignment, launcher: &Launcher) -> Result<Utf8PathBuf> {
    let root = &assignment.root;
    let home = launcher.var("HOME").map(Utf8Path::new);
    let chosen = assignment
        .settings
        .version_control
        .worktree_root
        .as_ref()
        .map(|path| match (path.strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => file::absolute(root, path),
        });
    let default = || Some(state_folder(launcher)?.join("worktrees"));
    let help = "set `versionControl.worktreeRoot` to a folder outside the checkout";
    let folder = chosen.or_else(default).ok_or_else(|| {
        unusable(
            "HOME is not set, so there is no place for working copies",
            help,
        )
    })?;
    let real = folder
        .ancestors()
        .find_map(|above| above.canonicalize_utf8().ok());
    if real.is_some_and(|real| real.starts_with(root)) {
        return Err(unusable(
            format!(
                "working copies in {folder} would be inside the checkout, where tools find your \
                 files by looking upward"
            ),
            help,
        ));
    }
    // A plain name, since tools stumble over spaces in a virtualenv's path.
    let name: String = root
        .file_name()
        .unwrap_or_default()
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .take(40)
        .collect();
    let own = assignment
        .name
        .as_ref()
        .map_or("goals".to_owned(), |name| format!("plan-{name}"));
    Ok(folder
        .join(format!("{}-{name}", assignment.layout().root_hash()))
        .join(own))
}
