//! From the settings to a forge on a server, and to git's way in.

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_process::Launcher;

use super::Forge;
use super::address::server_address;
use super::api::Api;
use super::github::Github;
use super::server::{Server, Usage};
use crate::config::{ForgeSettings, VersionControl};

/// A repository with one of these is given longer for its checks to appear.
const CI_SETTINGS: &[&str] = &[
    ".github/workflows",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".circleci",
    ".buildkite",
    ".woodpecker",
    ".woodpecker.yml",
    ".woodpecker.yaml",
    ".drone.yml",
    ".travis.yml",
    "Jenkinsfile",
];

/// The forge that `control` names. `launcher` must still hold the tokens. Nothing is asked of the
/// server yet.
pub(crate) fn hosted(
    control: &VersionControl,
    base: &str,
    remote_url: &str,
    root: &Utf8Path,
    launcher: &Launcher,
) -> Result<Box<dyn Forge>, Problem> {
    Ok(Box::new(server(control, base, remote_url, root, launcher)?))
}

pub(super) fn server(
    control: &VersionControl,
    base: &str,
    remote_url: &str,
    root: &Utf8Path,
    launcher: &Launcher,
) -> Result<Server, Problem> {
    let settings = &control.forge;
    let api: Box<dyn Api> = match settings {
        ForgeSettings::Local {} => return Err(Problem::new("the local forge has no server")),
        ForgeSettings::Github { repo } => {
            Box::new(Github::new(repo.as_deref(), remote_url, root, launcher)?)
        }
        #[cfg(feature = "gitea")]
        ForgeSettings::Gitea {
            url,
            repo,
            token_env,
            reviewer_token_env,
        } => {
            let reviewer = reviewer_token_env.as_deref();
            Box::new(super::gitea::Gitea::new(
                url, repo, token_env, reviewer, launcher,
            )?)
        }
        #[cfg(not(feature = "gitea"))]
        ForgeSettings::Gitea { .. } => {
            let problem = Problem::new("this build has no client for Gitea");
            return Err(problem.with_advice("turn on the `gitea` feature of waypost-foreman"));
        }
    };
    let tokens = settings.token_variables().into_iter();
    let tokens = tokens.filter_map(|name| Some(launcher.var(name)?.trim().to_owned()));
    let usage = Usage {
        base: base.to_owned(),
        method: control.merge_method,
        tokens: tokens.collect(),
        has_ci: CI_SETTINGS.iter().any(|path| root.join(path).exists()),
    };
    Ok(Server::new(api, usage, launcher))
}

/// `launcher`, for a git that fetches from and pushes to the forge. A Gitea's token becomes a
/// header for that server alone, set through the environment: argv is open to every user.
pub(crate) fn git_access(settings: &ForgeSettings, launcher: Launcher) -> Launcher {
    let ForgeSettings::Gitea { url, token_env, .. } = settings else {
        return launcher;
    };
    let Some(token) = launcher.var(token_env) else {
        return launcher;
    };
    let additions = [
        (
            "extraHeader",
            format!("Authorization: token {}", token.trim()),
        ),
        // git would go on sending the header to wherever it was redirected.
        ("followRedirects", "false".to_owned()),
    ];
    let server = server_address(url);
    let users_own = launcher.var("GIT_CONFIG_COUNT");
    let users_own: u16 = users_own.and_then(|it| it.parse().ok()).unwrap_or(0);
    let mut launcher = launcher.without_vars(settings.token_variables());
    for (index, (key, value)) in (u32::from(users_own)..).zip(additions) {
        launcher = launcher
            .with_var(
                &format!("GIT_CONFIG_KEY_{index}"),
                format!("http.{server}/.{key}"),
            )
            .with_var(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .with_var("GIT_CONFIG_COUNT", (index + 1).to_string());
    }
    launcher
}
