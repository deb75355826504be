//! What stands in for the user's repository on another machine.

use std::collections::BTreeMap;
use std::io;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use waypost_process::Launcher;

use super::config::write_setting;
use crate::repo::for_git;
use crate::{CommitId, Oid, Repo, Result};

/// The files of a git folder that decide what is ignored, how files are read, and where history ends.
const FILES: [&str; 3] = ["info/exclude", "info/attributes", "shallow"];

/// All that a check or an agent needs of a repository, but its objects. It names no remote, hook or key.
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
        let files = FILES.into_iter().filter_map(|name| {
            let bytes = fs_err::read(user.common_dir.join(name)).ok()?;
            Some((
                name.to_owned(),
                String::from_utf8_lossy(&bytes).into_owned(),
            ))
        });
        Ok(Self {
            config,
            files: files.collect(),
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

    /// Makes `top` a repository with no files and no branch, whose objects are those in `objects`.
    pub fn lay_out(
        &self,
        top: &Utf8Path,
        objects: &Utf8Path,
        launcher: &Launcher,
    ) -> io::Result<Repo> {
        let git_dir = top.join(".git");
        for folder in [&git_dir.join("refs"), &git_dir.join("info"), objects] {
            fs_err::create_dir_all(folder)?;
        }
        fs_err::os::unix::fs::symlink(objects, git_dir.join("objects"))?;
        let tags = String::from_iter(self.tags.iter().map(|(name, id)| format!("{id} {name}\n")));
        let own = [
            ("config", self.config.as_str()),
            ("packed-refs", &tags),
            ("HEAD", "ref: refs/heads/none\n"),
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

impl Repo {
    /// A tracked file that git passes through a filter, such as that of LFS or git-crypt, if there is one.
    #[doc(hidden)]
    pub fn filtered_file(&self) -> Result<Option<String>> {
        let others = [":(exclude,attr:!filter)", ":(exclude,attr:-filter)"];
        let paths = self.git("ls-files -z --").args(others).text()?;
        Ok(paths.split_terminator('\0').next().map(str::to_owned))
    }
}
