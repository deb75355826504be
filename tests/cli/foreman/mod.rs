//! The foreman, with real repositories and scripted agents.

mod bad_input;
mod breaks;
mod cheats;
mod embedded;
mod merges;
mod people;
mod real_projects;
mod remote;
mod runs;
mod steps;
mod stored;
mod untidy;
mod without_git;
pub(crate) mod yard;
