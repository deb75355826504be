//! What a change is measured from, and by which settings.

use camino::Utf8Path;
use waypost_core::{Problem, file};
use waypost_git::{CommitId, Repo};
use waypost_process::Launcher;

use super::ProveOptions;
use crate::config::Settings;
use crate::error::{Error, Result};

const SETTINGS: &str = ".supervisor/project.json";

fn unusable(message: impl std::fmt::Display, advice: &str) -> Error {
    Error::unusable(Problem::new(message).with_advice(advice))
}

pub(super) fn repository(folder: &Utf8Path, launcher: &Launcher) -> Result<Repo> {
    let repo = Repo::discover(folder, launcher)?;
    let repo = repo.ok_or_else(|| {
        unusable(
            format!("{folder} is in no git repository"),
            "run this inside one",
        )
    })?;
    // The commits that checks see are thrown away, and CI often has no identity.
    let identity = [
        "GIT_AUTHOR_NAME",
        "GIT_AUTHOR_EMAIL",
        "GIT_COMMITTER_NAME",
        "GIT_COMMITTER_EMAIL",
    ];
    Ok(repo.launched_by(
        &identity
            .iter()
            .fold(launcher.clone(), |it, name| it.with_var(name, "waypost")),
    ))
}

pub(super) fn commit(repo: &Repo, revision: &str) -> Result<CommitId> {
    let unknown = || {
        unusable(
            format!("`{revision}` names no commit"),
            "give a branch, a tag or a commit of this repository",
        )
    };
    repo.resolve(revision)?.ok_or_else(unknown)
}

/// The default branch, and the commit at which `head` has left it, or `given`.
pub(super) fn start_of(
    repo: &Repo,
    head: &CommitId,
    given: Option<&str>,
) -> Result<(String, CommitId)> {
    let (branch, tips) = default_branch(repo)?;
    let tips = given.map_or(Ok(tips), |revision| {
        commit(repo, revision).map(|it| vec![it])
    })?;
    if tips.is_empty() {
        return Err(unusable(
            "there is no default branch to compare with",
            "name the base with `--base`",
        ));
    }
    // Either the local branch or the remote's may be ahead.
    let mut newest: Option<CommitId> = None;
    for tip in &tips {
        if let Some(start) = repo.common_ancestor(head, tip)?
            && newest
                .as_ref()
                .map_or(Ok(true), |newest| repo.contains(&start, newest))?
        {
            newest = Some(start);
        }
    }
    let apart = || {
        unusable(
            "the change has no commit in common with its base",
            "in a shallow clone, fetch more history first (in CI: `fetch-depth: 0`)",
        )
    };
    Ok((branch, newest.ok_or_else(apart)?))
}

/// Its name, and its tips here and on `origin`.
fn default_branch(repo: &Repo) -> Result<(String, Vec<CommitId>)> {
    let named = [
        repo.default_branch_of("origin")?,
        repo.config("init.defaultBranch")?,
    ];
    for name in named
        .into_iter()
        .flatten()
        .chain(["main", "master", "trunk"].map(str::to_owned))
    {
        let tips = [
            repo.tip(&name)?,
            repo.resolve(&format!("refs/remotes/origin/{name}"))?,
        ];
        if tips.iter().any(Option::is_some) {
            return Ok((name, tips.into_iter().flatten().collect()));
        }
    }
    Ok(("main".to_owned(), Vec::new()))
}

/// Those of the base, whose files are in `top`, or else what they suggest.
pub(super) fn settings(top: &Utf8Path, options: &ProveOptions) -> Result<Settings> {
    if options.verify.iter().any(|line| line.trim().is_empty()) {
        return Err(unusable(
            "an empty `--verify` always passes",
            "fill it in or leave it out",
        ));
    }
    let text = file::optional(file::read_decoded(&top.join(SETTINGS))).map_err(Error::unusable)?;
    match text {
        Some(text) => Settings::parse(SETTINGS.into(), &text).map_err(Error::unusable),
        None => Ok(Settings::detect(top, Settings::no_agent())),
    }
}
