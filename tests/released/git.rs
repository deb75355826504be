//! `waypost-git` as released.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use camino::Utf8Path;
use miette::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_git::{
    Change, ChangeKind, Commit, Declined, Error, Merge, Oid, Repo, Result, is_valid_branch,
    user_name, without_repository_vars,
};

implements! {
    Change: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    ChangeKind: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    Commit: Clone, Debug, Eq, PartialEq, Send, Sync;
    Declined: Clone, Debug, Display, Eq, PartialEq, Send, Sync;
    Error: Debug, Diagnostic, Display, From<std::io::Error>,
        From<waypost_core::file::FileError>, From<waypost_process::RunError>, Send, Sync,
        std::error::Error;
    Merge: Clone, Debug, Eq, PartialEq, Send, Sync;
    Oid: AsRef<str>, Clone, Debug, DeserializeOwned, Display, Eq, FromStr<Err = Error>, Hash,
        Ord, PartialEq, PartialOrd, Send, Serialize, Sync, TryFrom<String, Error = Error>;
    Repo: Clone, Debug, Send, Sync;
}

fields! {
    Change { path: String, kind: ChangeKind, submodule: bool };
    Commit { id: Oid, tree: Oid, parents: Vec<Oid>, message: String };
    Declined { status: i32, said: String };
}

variants! {
    ChangeKind { Added, Modified, Deleted } and no more;
    Error { Run(waypost_process::RunError), Failed { command: String,
        ending: waypost_process::Ending, said: String }, NotAnOid(String),
        Io(std::io::Error) };
    Merge { Clean(Oid), Conflict(Vec<String>) } and no more;
}

typed! {
    Oid::as_str: fn(&Oid) -> &str;
    Oid::short: fn(&Oid) -> &str;
    Repo::head: fn(&Repo) -> Result<Commit>;
    Repo::commits: fn(&Repo, &Oid, &[&Oid]) -> Result<Vec<Commit>>;
    Repo::commit: fn(&Repo, &str) -> Result<Option<Declined>>;
    Repo::signs_commits: fn(&Repo) -> Result<bool>;
    Repo::write_commit: fn(&Repo, &Oid, &[&Oid], &str, Option<&Commit>, bool) -> Result<Oid>;
    Repo::merge: fn(&Repo, &Oid, &Oid) -> Result<Merge>;
    Repo::snapshot: fn(&Repo, &[&str]) -> Result<Oid>;
    Repo::ignores: fn(&Repo, &str) -> Result<bool>;
    Repo::uncommitted: fn(&Repo) -> Result<Vec<String>>;
    Repo::resolve: fn(&Repo, &str) -> Result<Option<Oid>>;
    Repo::tip: fn(&Repo, &str) -> Result<Option<Oid>>;
    Repo::current_branch: fn(&Repo) -> Result<Option<String>>;
    Repo::contains: fn(&Repo, &Oid, &Oid) -> Result<bool>;
    Repo::merge_base: fn(&Repo, &Oid, &Oid) -> Result<Oid>;
    Repo::create_branch: fn(&Repo, &str, &Oid) -> Result<()>;
    Repo::delete_branch: fn(&Repo, &str, &Oid) -> Result<()>;
    Repo::remote_tip: fn(&Repo, &str, &str) -> Result<Option<Oid>>;
    Repo::fetch: fn(&Repo, &str, &str) -> Result<Option<Oid>>;
    Repo::push: fn(&Repo, &str, &str, &Oid, Option<&Oid>) -> Result<Option<Declined>>;
    Repo::delete_remote_branch: fn(&Repo, &str, &str, &Oid) -> Result<Option<Declined>>;
    Repo::discover: fn(&Utf8Path, &waypost_process::Launcher) -> Result<Option<Repo>>;
    Repo::init: fn(&Utf8Path, &str, &waypost_process::Launcher) -> Result<Repo>;
    Repo::launched_by: fn(&Repo, &waypost_process::Launcher) -> Repo;
    Repo::top: fn(&Repo) -> &Utf8Path;
    Repo::version: fn(&Repo) -> Result<(u32, u32)>;
    Repo::config: fn(&Repo, &str) -> Result<Option<String>>;
    Repo::set_config: fn(&Repo, &str, &str) -> Result<()>;
    Repo::has_identity: fn(&Repo) -> Result<bool>;
    Repo::files: fn(&Repo) -> Result<Vec<String>>;
    Repo::has_tree: fn(&Repo, &Oid) -> Result<bool>;
    Repo::tree_of: fn(&Repo, &Oid) -> Result<Oid>;
    Repo::changes: fn(&Repo, &Oid, &Oid) -> Result<Vec<Change>>;
    Repo::write_patch: fn(&Repo, &Oid, &Oid, &Utf8Path) -> Result<()>;
    Repo::file_at: fn(&Repo, &Oid, &str) -> Result<Option<Vec<u8>>>;
    Repo::regular_files: fn(&Repo, &Oid) -> Result<Vec<String>>;
    Repo::submodules: fn(&Repo, &Oid) -> Result<Vec<(String, Oid)>>;
    Repo::add_worktree: fn(&Repo, &Utf8Path, &Oid) -> Result<Repo>;
    Repo::worktree: fn(&Repo, &Utf8Path) -> Option<Repo>;
    Repo::remove_worktree: fn(&Repo, &Utf8Path) -> Result<()>;
    Repo::check_out: fn(&Repo, &Oid, Option<&str>) -> Result<()>;
    Repo::update_submodules: fn(&Repo) -> Result<()>;
    is_valid_branch: fn(&str) -> bool;
    user_name: fn(&Utf8Path, &waypost_process::Launcher) -> Result<Option<String>>;
    without_repository_vars: fn(waypost_process::Launcher) -> waypost_process::Launcher;
}

const _: fn(Result<String>) -> std::result::Result<String, Error> = |it| it;

fn _change_new(a: impl Into<String>, b: ChangeKind) -> Change {
    Change::new(a, b)
}

fn _repo_commit_only(a: &Repo, b: &[impl AsRef<str>], c: &str) -> Result<Option<Declined>> {
    Repo::commit_only(a, b, c)
}

fn _repo_uncommitted_among(a: &Repo, b: &[impl AsRef<str>]) -> Result<Vec<String>> {
    Repo::uncommitted_among(a, b)
}

fn _repo_restore(a: &Repo, b: &Oid, c: &[impl AsRef<str>]) -> Result<()> {
    Repo::restore(a, b, c)
}

fn _repo_tips<const N: usize>(a: &Repo, b: [&str; N]) -> Result<[Option<Oid>; N]> {
    Repo::tips(a, b)
}
