//! What stands in for the user's repository on another machine.

use std::collections::BTreeMap;
use std::io;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use waypost_core::file;
use waypost_process::Launcher;

use super::config::{Config, write_setting};
use crate::repo::for_git;
use crate::{CommitId, Oid, Repo, Result};

const NO_BRANCH: &str = "ref: refs/heads/none\n";
/// The files of a git folder that decide what is ignored, how files are read, and where history ends.
const FILES: [&str; 3] = ["info/exclude", "info/attributes", "shallow"];

/// The user's global files of those kinds: the setting that names each, and its usual place.
const GLOBAL: [(&str, &str, &str); 2] = [
    (
        "info/exclude",
        "core.excludesfile",
        "${XDG_CONFIG_HOME:-~/.config}/git/ignore",
    ),
    (
        "info/attributes",
        "core.attributesfile",
        "${XDG_CONFIG_HOME:-~/.config}/git/attributes",
    ),
];
/// They decide the bytes of a commit, so the other machine's own must not count. Each has git's default.
const CONVERSIONS: [(&str, &str); 3] = [
    ("core.autocrlf", "false"),
    ("core.eol", "native"),
    ("core.safecrlf", "false"),
];

/// All that a check or an agent needs of a repository, but its objects. It names no hook or key, and no
/// remote unless there are submodules to fetch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    config: String,
    files: BTreeMap<String, String>,
    /// By their full names. A build may take its version from them.
    tags: BTreeMap<String, Oid>,
}

impl Outline {
    /// Of `user`, with the tags that `base` contains.
    pub fn of(user: &Repo, base: &CommitId) -> Result<Self> {
        let mut config = String::new();
        let identity = user.git("var GIT_AUTHOR_IDENT").text()?;
        let (name, rest) = identity.split_once(" <").unwrap_or_default();
        let is_sha256 = base.as_str().len() == 64;
        let settings = [
            ("user.name", Some(name)),
            ("user.email", rest.split_once('>').map(|(email, _)| email)),
            ("core.repositoryformatversion", is_sha256.then_some("1")),
            ("extensions.objectformat", is_sha256.then_some("sha256")),
        ];
        for (key, value) in settings.into_iter().filter(|(_, it)| it.is_some()) {
            write_setting(&mut config, key, value);
        }
        let (users, mut files) = (Config::of(user)?, BTreeMap::new());
        for (key, default) in CONVERSIONS {
            write_setting(&mut config, key, users.get(key).or(Some(default)));
        }
        let has_submodules = user.top.join(".gitmodules").exists();
        for (key, url) in users.addresses(user).filter(|_| has_submodules) {
            write_setting(&mut config, key, Some(&without_login(&url)));
        }
        let read =
            |path: &Utf8Path| Some(String::from_utf8_lossy(&fs_err::read(path).ok()?).into_owned());
        for (name, key, usual) in GLOBAL {
            write_setting(&mut config, key, Some("/dev/null"));
            let path = user.git("config --type=path --get").arg(key).optional()?;
            let path = path
                .map(|it| user.top.join(it))
                .or_else(|| user.launcher.expand(usual));
            // It comes first, since later lines win.
            files.extend(
                path.and_then(|it| read(&it))
                    .map(|text| (name.to_owned(), text + "\n")),
            );
        }
        for name in FILES {
            if let Some(text) = read(&user.common_dir.join(name)) {
                files.entry(name.to_owned()).or_default().push_str(&text);
            }
        }
        let tags = user
            .git("for-each-ref refs/tags")
            .args([
                "--format=%(objectname) %(refname)",
                "--merged",
                base.as_str(),
            ])
            .text()?;
        let tags = tags.lines().filter_map(|line| {
            let (id, name) = line.split_once(' ')?;
            Some((name.to_owned(), id.parse().ok()?))
        });
        Ok(Self {
            config,
            files,
            tags: tags.collect(),
        })
    }

    pub fn tags(&self) -> impl Iterator<Item = &Oid> {
        self.tags.values()
    }

    /// Where its history ends, if it is a shallow clone.
    pub fn shallow(&self) -> &str {
        self.files.get("shallow").map_or("", String::as_str)
    }

    /// Makes `top` a repository with no files and no branch, whose objects are kept in `lender`.
    pub fn lay_out(
        &self,
        top: &Utf8Path,
        lender: &Utf8Path,
        launcher: &Launcher,
    ) -> io::Result<Repo> {
        let (git_dir, objects) = (top.join(".git"), lender.join("objects"));
        for folder in [
            git_dir.join("refs"),
            git_dir.join("info"),
            lender.join("refs"),
            objects.clone(),
        ] {
            fs_err::create_dir_all(folder)?;
        }
        // To check out a submodule, git looks for a repository around each folder of borrowed objects.
        if !lender.join("HEAD").exists() {
            file::replace(&lender.join("HEAD"), NO_BRANCH).map_err(io::Error::other)?;
        }
        fs_err::os::unix::fs::symlink(objects, git_dir.join("objects"))?;
        let tags = String::from_iter(self.tags.iter().map(|(name, id)| format!("{id} {name}\n")));
        let own = [
            ("config", self.config.as_str()),
            ("packed-refs", &tags),
            ("HEAD", NO_BRANCH),
        ];
        let users = self.files.iter().map(|(name, text)| (&**name, &**text));
        for (name, text) in users.chain(own) {
            fs_err::write(git_dir.join(name), text)?;
        }
        Ok(Repo {
            top: top.to_owned(),
            common_dir: git_dir.clone(),
            git_dir,
            launcher: for_git(launcher),
            is_pinned: false,
            objects: None,
            written_trees: Default::default(),
            sandbox: None,
        })
    }
}

/// `url`, less the user and the password that a web address may hold.
fn without_login(url: &str) -> String {
    let web = url
        .split_once("://")
        .filter(|(scheme, _)| scheme.starts_with("http"));
    let Some((scheme, rest)) = web else {
        return url.to_owned();
    };
    let host = rest.split('/').next().and_then(|it| it.rfind('@'));
    format!("{scheme}://{}", &rest[host.map_or(0, |at| at + 1)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_in_an_address_does_not_travel() {
        for (url, sent) in [
            (
                "https://x:t@k@example.com/a@b.git",
                "https://example.com/a@b.git",
            ),
            ("http://example.com/a@b", "http://example.com/a@b"),
            ("git@example.com:a/b.git", "git@example.com:a/b.git"),
            ("ssh://git@example.com/a", "ssh://git@example.com/a"),
        ] {
            assert_eq!(without_login(url), sent);
        }
    }
}
