//! Listing a repository's open issues, for an import.

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::Problem;
use waypost_git::Repo;
use waypost_process::Launcher;

use super::api::Wanted;
use super::{ForgeError, connect, github};
use crate::config::{ForgeSettings, Settings};

/// The open issues of the repository that holds `folder`, in the forge's own JSON, each with its
/// `comments` and `blockedBy`. Those that have all of `labels` and are in `milestone` are among
/// them, and others may be. The forge is that of the settings, else GitHub if the remote is there.
///
/// # Errors
/// No forge is known, or it does not answer.
#[doc(hidden)]
pub fn open_issues(
    folder: &Utf8Path,
    labels: &[String],
    milestone: Option<&str>,
    launcher: &Launcher,
) -> Result<Vec<Value>, Problem> {
    let for_git = waypost_git::without_repository_vars(launcher.clone());
    let repo = Repo::discover(folder, &for_git).map_err(Problem::new)?;
    let root = repo.as_ref().map_or(folder, Repo::top);
    let settings = Settings::read(root)?;
    let mut control = settings.map(|it| it.version_control).unwrap_or_default();
    let key = format!(
        "remote.{}.url",
        control.remote.as_deref().unwrap_or("origin")
    );
    let url = repo.as_ref().map(|repo| repo.config(&key)).transpose();
    let url = url.map_err(Problem::new)?.flatten().unwrap_or_default();
    if control.forge == (ForgeSettings::Local {}) {
        // Any other host could be a Gitea, which must not be sent GitHub's token.
        if !github::is_public(&url) {
            let problem = Problem::new("no forge is set, and the remote is not on github.com");
            let help = "set `versionControl.forge` in .supervisor/project.json, or name a saved \
                listing of issues";
            return Err(problem.in_file(root).with_advice(help));
        }
        control.forge = ForgeSettings::Github { repo: None };
    }
    let server = connect::server(&control, "", &url, root, launcher)?;
    let issues = server.issues(Wanted { labels, milestone });
    issues.map_err(ForgeError::into_problem)
}
