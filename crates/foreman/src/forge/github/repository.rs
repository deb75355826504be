//! Which repository is meant, and on which GitHub.

use waypost_core::Problem;

use crate::forge::address::repo_parts;

const GITHUB: &str = "github.com";

#[derive(Debug)]
pub(super) struct Repository {
    /// `None` where no address tells it. Then `gh` chooses, by `GH_HOST` or by its logins.
    pub(super) host: Option<String>,
    pub(super) owner: String,
    pub(super) name: String,
}

impl Repository {
    /// The one that the setting `repo` names, or else the remote's.
    pub(super) fn find(repo: Option<&str>, remote_url: &str) -> Result<Self, Problem> {
        // The remote's address is not quoted: it can hold a password.
        let (found, fault) = match repo {
            Some(repo) => (
                Self::at(repo).or_else(|| Self::named(repo, remote_url)),
                "the forge's `repo` is not OWNER/REPO",
            ),
            None => (
                Self::at(remote_url),
                "the remote's address names no GitHub repository",
            ),
        };
        let help = r#"write the forge as {"kind": "github", "repo": "OWNER/REPO"}"#;
        found.ok_or_else(|| Problem::new(fault).with_advice(help))
    }

    /// `HOST/OWNER/REPO`, or `OWNER/REPO` on the remote's host.
    fn named(repo: &str, remote_url: &str) -> Option<Self> {
        match repo_parts(repo)?[..] {
            [host, owner, name] => Some(Self::new(Some(host.to_owned()), owner, name)),
            [owner, name] => Some(Self::new(api_host(remote_url), owner, name)),
            _ => None,
        }
    }

    fn at(url: &str) -> Option<Self> {
        match repo_parts(host_and_path(url)?.1)?[..] {
            [owner, name] => Some(Self::new(api_host(url), owner, name)),
            _ => None,
        }
    }

    fn new(host: Option<String>, owner: &str, name: &str) -> Self {
        let (owner, name) = (owner.to_owned(), name.to_owned());
        Self { host, owner, name }
    }
}

/// Whether a remote is on github.com.
pub(in crate::forge) fn is_public(remote_url: &str) -> bool {
    api_host(remote_url).as_deref() == Some(GITHUB)
}

/// Of a git URL, or of an address such as `git@github.com:OWNER/REPO.git`.
fn host_and_path(url: &str) -> Option<(&str, &str)> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    (repo_parts(host)?.len() == 1).then_some((host, path))
}

fn api_host(url: &str) -> Option<String> {
    let host = host_and_path(url)?.0.to_ascii_lowercase();
    // `github.com-work`, or a name with no dot, is an alias in the user's SSH settings.
    if host.starts_with("github.com-") || host.ends_with(".github.com") {
        return Some(GITHUB.to_owned());
    }
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    (is_web || host.contains('.')).then_some(host)
}
