//! The foreman, with real repositories and scripted agents.

mod bad_input;
mod breaks;
mod cheats;
mod confined;
mod embedded;
mod isolation;
mod kept_work;
mod merge_queue;
mod merges;
mod people;
mod real_projects;
mod remote;
mod repeats;
mod repositories;
mod runs;
mod steps;
mod stored;
mod teams;
mod untidy;
mod unwanted;
mod without_git;
pub(crate) mod workers;
pub(crate) mod yard;
