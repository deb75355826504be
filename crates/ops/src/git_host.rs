use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use camino::Utf8Path;
use waypost_codec::Policy;
use waypost_core::text::name_key;
use waypost_git::Repo;
use waypost_process::Launcher;
use waypost_project::{Host, context, slugify};

/// A [`Host`] that takes identities from the `origin` remote and checks `rev` pins with git.
/// Outside a repository it starts no process.
///
/// It remembers each repository that it has seen, so make a new one for each operation.
pub struct GitHost {
    launcher: Launcher,
    by_folder: Mutex<HashMap<String, Option<Arc<Repository>>>>,
}

impl fmt::Debug for GitHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GitHost").finish_non_exhaustive()
    }
}

struct Repository {
    repo: Repo,
    origin: Option<String>,
}

impl GitHost {
    /// A host that starts git with `launcher`.
    pub fn new(launcher: Launcher) -> Self {
        let by_folder = Mutex::default();
        Self {
            launcher,
            by_folder,
        }
    }

    /// The slug of git's `user.name` in `dir`.
    pub fn user_slug(&self, dir: &Utf8Path) -> Option<String> {
        slugify(&name_key(
            &waypost_git::user_name(dir, &self.launcher).ok()??,
        ))
    }

    fn repository(&self, dir: &Utf8Path) -> Option<Arc<Repository>> {
        if let Some(known) = self.by_folder.lock().ok()?.get(dir.as_str()) {
            return known.clone();
        }
        let found = match waypost_git::is_top(dir) {
            true => self.open(dir),
            false => dir.parent().and_then(|above| self.repository(above)),
        };
        self.by_folder
            .lock()
            .ok()?
            .insert(dir.to_string(), found.clone());
        found
    }

    fn open(&self, top: &Utf8Path) -> Option<Arc<Repository>> {
        let repo = Repo::discover(top, &self.launcher).ok()??;
        let origin = repo.config("remote.origin.url").ok()?.and_then(public_url);
        Some(Arc::new(Repository { repo, origin }))
    }
}

impl Policy for GitHost {}

impl Host for GitHost {
    fn identity(&self, dir: &Utf8Path) -> Option<String> {
        self.repository(dir)?.origin.clone()
    }

    fn revision(&self, source: &str, pin: &str) -> Option<String> {
        let file = Utf8Path::new(source);
        let file = (!context::is_remote(source) && file.is_file())
            .then(|| file.canonicalize_utf8())?
            .ok()?;
        let repo = &self.repository(file.parent()?)?.repo;
        let path = file.strip_prefix(repo.top()).ok()?.as_str();
        let (commit, now) = (repo.resolve(pin).ok()??, repo.blob_on_disk(path).ok()?);
        match repo.blob_at(&commit, path).ok()? {
            Some(then) if then == now => Some(pin.to_owned()),
            Some(_) => Some(format!("blob:{now}")),
            // Closing or nesting a project moves its sources.
            None => repo
                .has_blob_named(&commit, &now, file.file_name()?)
                .ok()?
                .then(|| pin.to_owned()),
        }
    }
}

/// A remote's URL without the credentials it may hold, since it ends up in records and findings.
/// A path on this machine identifies nothing.
fn public_url(url: String) -> Option<String> {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.split('/').next()?.contains(':').then_some(url);
    };
    let authority = rest.split('/').next()?;
    match (scheme, authority.rfind('@')) {
        ("file", _) => None,
        (_, Some(at)) if scheme != "ssh" || authority[..at].contains(':') => {
            Some(format!("{scheme}://{}", &rest[at + 1..]))
        }
        _ => Some(url),
    }
}

#[cfg(test)]
mod tests {
    use super::public_url;

    #[test]
    fn an_identity_holds_no_credentials_and_no_local_path() {
        for (url, public) in [
            (
                "https://ada:s3cret@example.test/a/b@2.git",
                Some("https://example.test/a/b@2.git"),
            ),
            (
                "https://t0ken@example.test/a",
                Some("https://example.test/a"),
            ),
            ("ssh://git@example.test/a", Some("ssh://git@example.test/a")),
            ("git@example.test:a/b.git", Some("git@example.test:a/b.git")),
            ("/srv/a:b.git", None),
            ("file:///srv/a.git", None),
        ] {
            assert_eq!(public_url(url.into()).as_deref(), public);
        }
    }
}
