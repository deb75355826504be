//! Reading history, and adding to it.

use crate::index::Index;
use crate::{Declined, Oid, Repo, Result};

/// A commit, as far as it is needed to write it again.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// Its id.
    pub id: Oid,
    /// Its tree.
    pub tree: Oid,
    /// Its parents, in order.
    pub parents: Vec<Oid>,
    /// Its whole message.
    pub message: String,
    /// The author's name, address and date.
    author: [String; 3],
}

impl Commit {
    /// Whether it is `original`, or what a rebase makes of that: it has its author, date and subject.
    #[doc(hidden)]
    pub fn is_copy_of(&self, original: &Self) -> bool {
        self.author == original.author
            && self.message.lines().next() == original.message.lines().next()
    }
}

/// What merging two commits gives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// This tree.
    Clean(Oid),
    /// Conflicts in these paths.
    Conflict(Vec<String>),
}

const LOG: &str = "log -z --no-show-signature --topo-order --encoding=UTF-8";
const FORMAT: &str = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%B";

impl Repo {
    /// The commit that is checked out here.
    pub fn head(&self) -> Result<Commit> {
        parse(&self.git(LOG).args([FORMAT, "-1", "HEAD", "--"]).text()?)
    }

    /// The commits of `tip` that none of `others` has, oldest first.
    pub fn commits(&self, tip: &Oid, others: &[&Oid]) -> Result<Vec<Commit>> {
        let git = self
            .git(LOG)
            .args([FORMAT, "--reverse", tip.as_str(), "--not"])
            .args(others);
        git.arg("--")
            .text()?
            .split_terminator('\0')
            .map(parse)
            .collect()
    }

    /// The commits of `tip` whose message holds `text`, newest first.
    #[doc(hidden)]
    pub fn commits_mentioning(&self, tip: &Oid, text: &str) -> Result<Vec<Commit>> {
        let git = self.git(LOG).args([FORMAT, "--fixed-strings"]);
        let git = git.args(["--grep", text, tip.as_str(), "--"]);
        git.text()?.split_terminator('\0').map(parse).collect()
    }

    /// The commits of `tip` that hold `text` in their message, or in their note under the ref
    /// `notes`, newest first. Each comes with that note, which may be empty.
    #[doc(hidden)]
    pub fn noted_commits_mentioning(
        &self,
        tip: &Oid,
        text: &str,
        notes: &str,
    ) -> Result<Vec<(Commit, String)>> {
        let (notes, format) = (format!("--notes={notes}"), format!("{FORMAT}%x00%N"));
        let git = self.git(LOG).args([&format, "--no-notes", &notes]);
        let git = git.args(["--fixed-strings", "--grep", text, tip.as_str(), "--"]);
        let printed = git.text()?;
        let mut fields = printed.split_terminator('\0');
        std::iter::from_fn(|| Some((fields.next()?, fields.next().unwrap_or_default())))
            .map(|(commit, note)| Ok((parse(commit)?, note.to_owned())))
            .collect()
    }

    /// Makes `text` the note of `commit` under the ref `notes`, unless it has one there.
    #[doc(hidden)]
    pub fn add_note(&self, notes: &str, commit: &Oid, text: &str) -> Result<()> {
        let git = |verb| self.git("notes").args(["--ref", notes, verb]);
        if git("list").arg(commit).optional()?.is_some() {
            return Ok(());
        }
        let add = git("add").args(["--file=-", commit.as_str()]);
        add.input(text).run()
    }

    /// Commits the index, even if nothing changed, with the user's hooks.
    pub fn commit(&self, message: &str) -> Result<Option<Declined>> {
        let git = self.git("commit --quiet --allow-empty --cleanup=whitespace --file=-");
        git.with_hooks().input(message).refusal()
    }

    /// Commits the files at `paths` and nothing else, with the user's hooks. Whatever else is
    /// staged stays staged.
    pub fn commit_only(
        &self,
        paths: &[impl AsRef<str>],
        message: &str,
    ) -> Result<Option<Declined>> {
        let add = "add --intent-to-add --pathspec-from-file=- --pathspec-file-nul";
        self.git(add).paths(paths).run()?;
        // Not as literal pathspecs from the environment, which the hooks would inherit.
        let paths = paths
            .iter()
            .map(|path| format!(":(literal){}", path.as_ref()));
        let git = self.git_as_user("commit --quiet --only --cleanup=whitespace --file=- --");
        git.args(paths).input(message).refusal()
    }

    /// The tree of `commit`, with `paths` as they are on disk.
    #[doc(hidden)]
    pub fn tree_with_files(&self, commit: &Oid, paths: &[impl AsRef<str>]) -> Result<Oid> {
        let index = Index::of_tree(self, commit)?;
        index
            .git("update-index --add --remove -z --stdin")
            .paths(paths)
            .run()?;
        index.write_tree()
    }

    /// Whether the user signs their commits.
    pub fn signs_commits(&self) -> Result<bool> {
        let value = self
            .git("config --type=bool --get commit.gpgSign")
            .optional()?;
        Ok(value.as_deref() == Some("true"))
    }

    /// Writes a commit that no branch has yet, in the name of `like`'s author if one is given.
    pub fn write_commit(
        &self,
        tree: &Oid,
        parents: &[&Oid],
        message: &str,
        like: Option<&Commit>,
        sign: bool,
    ) -> Result<Oid> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let mut git = self
            .git("commit-tree")
            .args(sign.then_some("-S"))
            .args(parents)
            .arg(tree);
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
        for (name, value) in names.iter().zip(like.iter().flat_map(|like| &like.author)) {
            git = git.var(name, value);
        }
        git.input(format!("{}\n", message.trim_end())).oid()
    }

    /// Merges two commits without touching a work tree or a ref.
    pub fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let git = self.git("merge-tree --write-tree --name-only -z --no-messages");
        let reply = git.args([ours, theirs]).reply()?;
        let text = reply.text();
        let mut fields = text.split_terminator('\0');
        // A bad revision also exits 1, but with no tree.
        match (
            reply.status,
            fields.next().and_then(|tree| tree.parse().ok()),
        ) {
            (0, Some(tree)) => Ok(Merge::Clean(tree)),
            (1, Some(_)) => Ok(Merge::Conflict(fields.map(str::to_owned).collect())),
            _ => Err(reply.into_error()),
        }
    }
}

fn parse(record: &str) -> Result<Commit> {
    let mut fields = record.trim_end_matches('\0').splitn(7, '\n');
    let mut next = || fields.next().unwrap_or_default();
    Ok(Commit {
        id: next().parse()?,
        tree: next().parse()?,
        parents: next()
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_>>()?,
        author: [next(), next(), next()].map(str::to_owned),
        message: next().to_owned(),
    })
}
