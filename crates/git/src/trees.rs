//! What trees hold, and how two differ. Wherever a tree is asked for, a commit will do.

use serde::{Deserialize, Serialize};

use crate::{Oid, Repo, Result};

const SUBMODULE_MODE: &str = "160000";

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
        let git = self.git("diff-tree -r -z --raw --no-renames --ignore-submodules=none");
        let raw = git.args([from, to]).text()?;
        let fields: Vec<_> = raw.split('\0').collect();
        let changes = fields.chunks_exact(2).map(|entry| Change {
            path: entry[1].to_owned(),
            kind: match entry[0].chars().last() {
                Some('A') => ChangeKind::Added,
                Some('D') => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            },
            submodule: entry[0]
                .split([':', ' '])
                .any(|field| field == SUBMODULE_MODE),
        });
        Ok(changes.collect())
    }

    /// Writes the difference between two trees to `file`, as a patch that `git apply` takes.
    pub fn write_patch(&self, from: &Oid, to: &Oid, file: &camino::Utf8Path) -> Result<()> {
        fs_err::create_dir_all(file.parent().unwrap_or(file))?;
        let git = self.git("diff-tree --patch --binary --no-ext-diff --no-textconv");
        git.arg(format!("--output={file}")).args([from, to]).run()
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

    /// The regular files of `tree`: no symlink and no submodule.
    pub fn regular_files(&self, tree: &Oid) -> Result<Vec<String>> {
        let entries = self.entries(tree, |mode| mode.starts_with("100"))?;
        Ok(entries.into_iter().map(|(path, _)| path).collect())
    }

    /// The submodules of `tree`, each with the commit that it points at.
    pub fn submodules(&self, tree: &Oid) -> Result<Vec<(String, Oid)>> {
        self.entries(tree, |mode| mode == SUBMODULE_MODE)
    }

    fn entries(&self, tree: &Oid, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Oid)>> {
        let listing = self.git("ls-tree -r -z").arg(tree).text()?;
        let entries = listing
            .split('\0')
            .filter(|entry| entry.get(..6).is_some_and(&wanted));
        let entries = entries.filter_map(|entry| {
            let (facts, path) = entry.split_once('\t')?;
            Some((path.to_owned(), facts.rsplit(' ').next()?.parse().ok()?))
        });
        Ok(entries.collect())
    }
}
