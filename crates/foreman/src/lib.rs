//! Takes goals to merged, verified work. An external agent does the work; the foreman checks it,
//! and never takes the agent's word.
//!
//! Invariants: no work happens on the base branch or in the user's checkout; a goal passes only
//! after its merge and the merged base were verified; killed at any instant, the same call
//! carries on. This crate knows nothing of Markdown projects.
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_foreman::config::{Goal, Goals, Settings};
//! use waypost_foreman::{RunEnding, Foreman, Assignment, RunOptions};
//! use waypost_process::Launcher;
//!
//! let folder = camino_tempfile::tempdir()?;
//! let mut goal = Goal::new("greet".parse()?, "Say hello");
//! goal.verify.push("grep -q hello greeting.txt".into());
//! let settings = Settings::new("sh -c 'echo hello > greeting.txt'".parse()?);
//! let assignment = Assignment::new(folder.path(), settings, Goals::new(vec![goal])?);
//!
//! let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
//! let launcher = Launcher::new(path, Default::default());
//! let foreman = Foreman::new(assignment, Clock::system(), launcher);
//! let summary = foreman.begin()?.run(&RunOptions::default(), &mut |_news| {})?;
//! assert_eq!(summary.ending, RunEnding::Complete);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assignment;
pub mod config;
mod doctor;
mod error;
mod foreman;
pub mod forge;
mod history;
mod inputs;
mod model;
mod no_agent;
mod persons_tests;
mod prove;
mod records;
mod revision;
mod sandbox;
mod scheduler;
mod sink;
mod stages;
mod starter;
mod store;
mod sync;
mod team;
mod view;
mod workspace;

pub use assignment::Assignment;
pub use doctor::Diagnosis;
pub use error::{Error, Result};
pub use foreman::Foreman;
pub use model::FailingWork;
#[doc(hidden)]
pub use prove::changed_tree;
pub use prove::{ProveFinding, ProveOptions, Proved, ProvedCheck, prove};
#[doc(hidden)]
pub use sandbox::launcher_for_drafter;
pub use scheduler::{News, RunOptions, Shift, Subject};
pub use starter::{Bootstrapped, Initialized, bootstrap, init};
pub use view::{GoalStatus, GoalStep, Proof, RunEnding, RunSummary, Standing};
pub use waypost_verify::{Doubt, DoubtKind, Grade, Strength};
#[doc(hidden)]
pub use workspace::git::serve_one_job;

/// What `waypost-drive` needs to steer a run. It is no API.
#[doc(hidden)]
pub mod steering {
    pub use crate::assignment::{FromPlan, Pause};
    pub use crate::history::History;
    pub use crate::records::Records;
    pub use crate::scheduler::{Claimed, GoalSource, Started};
    pub use crate::store::PublicFiles;
    pub use crate::view::Insight;
}

/// The contract with an implementer or a reviewer, from [`waypost_agent`].
pub mod agent {
    pub use waypost_agent::{
        Activity, Agent, AgentRole, Reply, ReviewVerdict, Session, Setback, Tokens, Turn,
        TurnFiles, installed_presets,
    };
}
