//! Goals in a git repository. Agents work in private repositories from a pool, and checks run in
//! clean checkouts; only finished commits reach the user's repository. Start at [`GitWorkspace`].

mod base;
mod check_folders;
mod checkouts;
mod files;
mod goal_branch;
mod hidden;
mod history;
mod landings;
mod leftovers;
pub(crate) mod notes;
mod pool;
mod repo_config;
mod repository;
mod temporary;
pub(crate) mod trailer;
mod trash;
mod workers;
mod workspace;

pub(crate) use base::{Base, Remote};
pub(crate) use goal_branch::GoalBranch;
pub(crate) use hidden::HiddenWorkspace;
pub(crate) use landings::{Landed, Landings, revert_lines};
pub(crate) use repo_config::RepoConfig;
pub(crate) use repository::Repository;
pub(crate) use temporary::TemporaryWorkspace;
pub use workers::serve_one_job;
pub(crate) use workspace::GitWorkspace;
