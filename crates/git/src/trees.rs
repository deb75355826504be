//! What trees hold, and how two differ. Wherever a tree is asked for, a commit will do.

use serde::{Deserialize, Serialize};

use crate::{Entry, Oid, Repo, Result};

/// One path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The path, never quoted.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Whether it is, or was, a pointer to another repository.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub submodule: bool,
}

impl Change {
    /// A change to a plain file.
    pub fn new(path: impl Into<String>, kind: ChangeKind) -> Self {
        Self {
            path: path.into(),
            kind,
            submodule: false,
        }
    }
}

/// What happened to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, mode or type changed.
    Modified,
    /// It is gone.
    Deleted,
}

impl Repo {
    /// The tree of `commit`.
    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        self.git("rev-parse --verify")
            .arg(format!("{commit}^{{tree}}"))
            .oid()
    }

    /// Every path that differs between two trees, in git's order.
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        let changes = self.differences(from, to)?.into_iter().map(|it| Change {
            kind: it.kind(),
            submodule: it.is_submodule(),
            path: it.path,
        });
        Ok(changes.collect())
    }

    /// Writes the difference between two trees to `file`, as a patch that `git apply` takes.
    pub fn write_patch(&self, from: &Oid, to: &Oid, file: &camino::Utf8Path) -> Result<()> {
        fs_err::create_dir_all(file.parent().unwrap_or(file))?;
        let git = self.git("diff-tree --patch --binary --no-ext-diff --no-textconv");
        git.making(file)
            .arg(format!("--output={file}"))
            .args([from, to])
            .run()
    }

    /// How `to` differs from `from`, for a person to read.
    #[doc(hidden)]
    pub fn diff(&self, from: &Oid, to: &Oid) -> Result<String> {
        let git = self
            .git("diff-tree --patch --find-renames --no-ext-diff --no-textconv")
            .setting("core.quotePath=false");
        Ok(String::from_utf8_lossy(&git.args([from, to]).bytes()?).into_owned())
    }

    /// The content of `path` at `revision`, if it is there.
    pub fn file_at(&self, revision: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        match self
            .git("cat-file blob")
            .arg(format!("{revision}:{path}"))
            .bytes()
        {
            Err(crate::Error::Failed {
                ending: waypost_process::Ending::Exited(128),
                ..
            }) => Ok(None),
            other => other.map(Some),
        }
    }

    /// The same, with the line ends and filters that a checkout would give it.
    #[doc(hidden)]
    pub fn file_as_checked_out(&self, revision: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let read = |_| {
            self.git("cat-file --filters")
                .arg(format!("{revision}:{path}"))
                .bytes()
        };
        self.blob_at(revision, path)?.map(read).transpose()
    }

    /// The regular files of `tree`: no symlink and no submodule.
    pub fn regular_files(&self, tree: &Oid) -> Result<Vec<String>> {
        let entries = self.entries(tree, Entry::is_file)?;
        Ok(entries.into_iter().map(|(path, _)| path).collect())
    }

    /// The submodules of `tree`, each with the commit that it points at.
    pub fn submodules(&self, tree: &Oid) -> Result<Vec<(String, Oid)>> {
        self.entries(tree, Entry::is_submodule)
    }

    fn entries(&self, tree: &Oid, is_wanted: fn(&Entry) -> bool) -> Result<Vec<(String, Oid)>> {
        let entries = self.listing(tree)?.into_iter();
        Ok(entries
            .filter_map(|it| Some((it.path, it.after.filter(is_wanted)?.id)))
            .collect())
    }
}
