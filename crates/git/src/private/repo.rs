use std::io;
use std::ops::Deref;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;

use super::config::{Config, NO_PUSH};
use super::folder::children;
use super::hooks::Hooks;
use super::template::write_ref;
use crate::locks::files_under;
use crate::refs::full;
use crate::worktrees::{UNFINISHED, linked_path};
use crate::{Commit, CommitId, Declined, Difference, Oid, Repo, Result, TreeId, is_top};

/// The index as waypost last wrote it. git replaces an index and never edits one, so a hard link
/// keeps it, and no mark that a check sets on a file survives.
pub(super) const CLEAN_INDEX: &str = "index.clean";

/// A repository in a folder of waypost's own. Only this type has the commands that discard files.
#[derive(Clone, Debug)]
pub struct PrivateRepo {
    repo: Repo,
    store: Utf8PathBuf,
}

/// What the hooks made of a commit.
#[derive(Debug)]
pub enum Hooked {
    /// They may have changed its files or its message.
    Accepted(Commit),
    RefusedFiles(Declined),
    RefusedMessage(Declined),
}

impl Deref for PrivateRepo {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl PrivateRepo {
    pub(super) fn new(repo: Repo, store: &Utf8Path) -> Self {
        Self {
            repo,
            store: store.to_owned(),
        }
    }

    /// The repository in the folder `path`, such as a submodule's.
    pub fn inner(&self, path: &str) -> Result<Option<Repo>> {
        let folder = self.top.join(path);
        is_top(&folder)
            .then(|| Repo::open(&folder, &self.launcher))
            .transpose()
    }

    /// Moves the objects that were made here into the store, where they outlive this repository.
    pub fn hand_in_objects(&self) -> io::Result<()> {
        let own = self.git_dir.join("objects");
        // A link could lead to the user's objects.
        if self.git_dir.is_symlink() || own.is_symlink() {
            return Ok(());
        }
        for folder in children(&own).filter(|path| !path.ends_with("info") && !path.is_symlink()) {
            let target = self.store.join(folder.file_name().unwrap_or_default());
            let is_object = |path: &Utf8PathBuf| {
                let name = path.file_name().unwrap_or_default();
                name.starts_with("pack-") || name.bytes().all(|byte| byte.is_ascii_hexdigit())
            };
            let mut files: Vec<_> = children(&folder).filter(is_object).collect();
            // git takes a pack to be whole once it has an index.
            files.sort_by_key(|path| path.extension() == Some("idx"));
            for path in files {
                fs_err::create_dir_all(&target)?;
                fs_err::rename(&path, target.join(path.file_name().unwrap_or_default()))?;
            }
        }
        Ok(())
    }

    pub(super) fn reset_files(&self, tree: &TreeId) -> Result<()> {
        let (index, clean) = (self.git_dir.join("index"), self.git_dir.join(CLEAN_INDEX));
        if clean.exists() {
            fs_err::rename(&clean, &index)?;
        }
        self.switch_files(tree)?;
        let kept = self
            .top
            .join("target/CACHEDIR.TAG")
            .exists()
            .then_some("--exclude=/target");
        self.git("clean --quiet -d --force --force")
            .args(kept)
            .run()?;
        self.reset_submodules()?;
        // Without links, the next checkout only takes longer.
        let _ = std::fs::hard_link(&index, &clean);
        Ok(())
    }

    /// [`Repo::update_submodules`], and none of them can push either.
    pub fn reset_submodules(&self) -> Result<()> {
        if !self.top.join(".gitmodules").is_file() {
            return Ok(());
        }
        self.update_submodules()?;
        let git = self.git("submodule foreach --quiet --recursive git config");
        git.args([&format!("url.{NO_PUSH}.pushInsteadOf"), ""])
            .run()
    }

    /// The topmost files and folders that hold nothing tracked, ignored ones too.
    pub fn untracked_tops(&self) -> Result<Vec<Utf8PathBuf>> {
        let names = self.git("ls-files -z --others --directory").text()?;
        let names = names.split_terminator('\0');
        Ok(names
            .map(|name| self.top.join(name.trim_end_matches('/')))
            .collect())
    }

    /// Makes the index and the tracked files `tree`. A file that changes gets a new time.
    pub fn switch_files(&self, tree: &TreeId) -> Result<()> {
        self.git("read-tree --reset -u").arg(tree).run()
    }

    /// Makes the index `tree`, and leaves the files as they are.
    pub fn switch_index(&self, tree: &TreeId) -> Result<()> {
        self.git("read-tree --reset").arg(tree).run()
    }

    /// [`Repo::stage`], with the new objects in the store.
    pub fn capture(&self, is_wanted: impl FnMut(&str) -> bool) -> Result<TreeId> {
        let tree = self.stage(is_wanted)?;
        self.hand_in_objects()?;
        Ok(TreeId::new(tree))
    }

    /// Those of `changes` whose file still has its old content byte for byte. git sees a change
    /// there when attributes ask for a conversion that the commit never had, such as `eol=lf`.
    pub fn untouched<'a>(&self, changes: &'a [Difference]) -> Result<Vec<&'a Difference>> {
        let edited = changes.iter().filter_map(|change| {
            let (before, after) = change.before.as_ref().zip(change.after.as_ref())?;
            let is_readable =
                !change.path.contains(['\n', '\r', '"']) && self.top.join(&change.path).is_file();
            (before.is_file() && before.mode == after.mode && is_readable)
                .then_some((change, &before.id))
        });
        let edited: Vec<_> = edited.collect();
        if edited.is_empty() {
            return Ok(Vec::new());
        }
        let paths: String = edited
            .iter()
            .map(|(it, _)| format!("{}\n", it.path))
            .collect();
        let on_disk = self
            .git("hash-object --no-filters --stdin-paths")
            .input(paths)
            .text()?;
        let same = edited
            .into_iter()
            .zip(on_disk.lines())
            .filter(|((_, id), now)| id.as_str() == *now);
        Ok(same.map(|((change, _), _)| change).collect())
    }

    /// Those of `paths` that an ignore rule names, tracked or not.
    pub fn ignored(&self, paths: &[&str]) -> Result<Vec<String>> {
        // git refuses a path that an old commit has where the files now have a link.
        let is_behind_link = |path: &str| {
            let mut above = Utf8Path::new(path).ancestors().skip(1);
            above.any(|folder| self.top.join(folder).is_symlink())
        };
        let paths = paths.iter().filter(|path| !is_behind_link(path));
        // With `./` in front, no name is read as a pattern.
        let asked: String = paths.map(|path| format!("./{path}\0")).collect();
        let found = self
            .git("check-ignore --no-index -z --stdin")
            .input(asked)
            .optional()?;
        let found = found.iter().flat_map(|text| text.split_terminator('\0'));
        Ok(found
            .map(|path| path.strip_prefix("./").unwrap_or(path).to_owned())
            .collect())
    }

    fn set_branch(&self, branch: &str, commit: &CommitId) -> io::Result<()> {
        write_ref(&self.git_dir, &full(branch), commit)
    }

    /// The commit that is checked out, if that is on `branch`.
    pub fn head_on(&self, branch: &str) -> Result<Option<CommitId>> {
        let read = |name: &str| fs_err::read_to_string(self.git_dir.join(name)).ok();
        if read("HEAD") != Some(format!("ref: {}\n", full(branch))) {
            return Ok(None);
        }
        match read(&full(branch)) {
            Some(id) => Ok(id.trim_end().parse().ok()),
            None => self.tip(branch),
        }
    }

    /// Puts HEAD on `branch` at `commit`, leaving the index and the files as they are.
    pub fn move_head(&self, branch: &str, commit: &CommitId) -> io::Result<()> {
        self.set_branch(branch, commit)?;
        fs_err::write(
            self.git_dir.join("HEAD"),
            format!("ref: {}\n", full(branch)),
        )
    }

    /// Moves HEAD to `commit`, which concludes any merge and counts as made here.
    pub fn conclude(&self, commit: &CommitId) -> Result<()> {
        self.git("update-ref -m commit HEAD").arg(commit).run()?;
        self.forget_unfinished()
    }

    /// Forgets an unfinished merge, rebase or the like. The files stay as they are.
    pub fn forget_unfinished(&self) -> Result<()> {
        Ok(UNFINISHED
            .iter()
            .try_for_each(|name| file::remove(&self.git_dir.join(name)))?)
    }

    /// The commits that were created here, as far as the reflog knows.
    pub fn commits_made_here(&self) -> Vec<CommitId> {
        let log = fs_err::read(self.git_dir.join("logs/HEAD")).unwrap_or_default();
        let creates = |action: &str| {
            let verbs = ["commit", "cherry-pick", "revert", "am:", "rebase (pick)"];
            verbs.iter().any(|verb| action.starts_with(verb)) || action.contains(": Merge made")
        };
        let log = String::from_utf8_lossy(&log);
        let entries = log.lines().filter_map(|entry| entry.split_once('\t'));
        let created = entries.filter(|(_, action)| creates(action));
        created
            .filter_map(|(facts, _)| facts.split(' ').nth(1)?.parse().ok())
            .collect()
    }

    /// The stashes, the tags and the tips of the branches other than `except` that were made here.
    pub fn side_work(&self, except: &str) -> Result<Vec<CommitId>> {
        let logs = self.git_dir.join("logs/refs");
        let stashes = fs_err::read(logs.join("stash")).unwrap_or_default();
        let stashes = String::from_utf8_lossy(&stashes);
        let ids = stashes.lines().filter_map(|entry| entry.split(' ').nth(1));
        let mut tips: Vec<Oid> = ids.filter_map(|id| id.parse().ok()).collect();
        let heads = logs.join("heads");
        for log in files_under(&heads) {
            let branch = log.strip_prefix(&heads).unwrap_or(&log).as_str();
            if branch != except {
                tips.extend(self.tip(branch)?);
            }
        }
        // The user's own are packed.
        for tag in files_under(&self.git_dir.join("refs/tags")) {
            tips.extend(self.resolve(fs_err::read_to_string(tag)?.trim_end())?);
        }
        Ok(tips)
    }

    /// Whether someone has added a work tree to this repository, inside its own folder.
    pub fn holds_another_work_tree(&self) -> bool {
        let mut links = children(&self.git_dir.join("worktrees"))
            .filter_map(|it| linked_path(&it.join("gitdir"), ""));
        links.any(|link| link.starts_with(&self.top) && link.exists())
    }

    /// Writes `tips`, less the history of `known`, to `file`. `git fetch` reads them from there as
    /// the branches `kept/1`, `kept/2` and so on.
    pub fn write_bundle(&self, tips: &[CommitId], known: &CommitId, file: &Utf8Path) -> Result<()> {
        let names: Vec<_> = (1..=tips.len())
            .map(|number| format!("kept/{number}"))
            .collect();
        names
            .iter()
            .zip(tips)
            .try_for_each(|(name, tip)| self.set_branch(name, tip))?;
        fs_err::create_dir_all(file.parent().unwrap_or(file))?;
        self.git("bundle create --quiet")
            .making(file)
            .arg(file)
            .args(names)
            .arg(format!("^{known}"))
            .run()
    }

    /// Whether a commit here would run a hook, going by the settings as they are now.
    pub fn has_commit_hooks(&self) -> Result<bool> {
        Ok(Hooks::of(self, &Config::of(self)?)?.run_at_commit(&self.top))
    }

    /// Commits the index, unsigned, to see what the hooks say.
    pub fn try_commit(&self, message: &str) -> Result<Hooked> {
        // git writes this once the hook that looks at the files is content.
        let draft = self.git_dir.join("COMMIT_EDITMSG");
        file::remove(&draft)?;
        let commit = || {
            let git = self
                .git("commit --quiet --allow-empty --no-gpg-sign --cleanup=whitespace --file=-");
            git.with_hooks().input(message).refusal()
        };
        let mut refusal = commit()?;
        // A hook that mends files fails so that a person will stage them and try again.
        if refusal.is_some() && !draft.exists() && !self.dirt()?.changed.is_empty() {
            self.stage(|_| false)?;
            refusal = commit()?;
        }
        self.hand_in_objects()?;
        Ok(match refusal {
            None => Hooked::Accepted(self.head()?),
            Some(refusal) if draft.exists() => Hooked::RefusedMessage(refusal),
            Some(refusal) => Hooked::RefusedFiles(refusal),
        })
    }

    /// Merges `commit` into the files and stops before committing. Conflicts are left marked,
    /// with both sides and their origin.
    pub fn start_merge(&self, commit: &CommitId) -> Result<()> {
        let words =
            "merge --quiet --no-ff --no-commit --no-squash --no-autostash --no-verify-signatures";
        let reply = self.merging(words, commit)?;
        if reply.status == 0 || self.merge_in_progress().is_some() {
            return Ok(());
        }
        Err(reply.into_error())
    }

    /// Applies what `commit` changes to the files, without committing. Conflicts are left marked.
    pub fn apply(&self, commit: &CommitId) -> Result<()> {
        let reply = self.merging("cherry-pick --no-commit", commit)?;
        if reply.status <= 1 {
            Ok(())
        } else {
            Err(reply.into_error())
        }
    }

    fn merging(&self, words: &'static str, commit: &CommitId) -> Result<crate::command::Reply> {
        let git = self.git(words).setting("merge.conflictStyle=diff3");
        git.setting("rerere.enabled=false").arg(commit).reply()
    }

    /// The commit that an unfinished merge is bringing in.
    pub fn merge_in_progress(&self) -> Option<CommitId> {
        let heads = fs_err::read_to_string(self.git_dir.join("MERGE_HEAD")).ok()?;
        heads.lines().next()?.parse().ok()
    }
}
