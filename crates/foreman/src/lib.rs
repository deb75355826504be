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
//! use waypost_foreman::{Ending, Foreman, Project, RunOptions};
//! use waypost_process::Launcher;
//!
//! let folder = camino_tempfile::tempdir()?;
//! let mut goal = Goal::new("greet".parse()?, "Say hello");
//! goal.verify.push("grep -q hello greeting.txt".into());
//! let settings = Settings::new("sh -c 'echo hello > greeting.txt'".parse()?);
//! let project = Project::new(folder.path(), settings, Goals::new(vec![goal])?);
//!
//! let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
//! let foreman = Foreman::new(project, Clock::system(), Launcher::new(path, Default::default()));
//! let summary = foreman.begin()?.run(&RunOptions::default(), &mut |_news| {})?;
//! assert_eq!(summary.ending, Ending::Complete);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod account;
pub mod agent;
mod base;
pub mod config;
mod desk;
mod doctor;
mod effects;
mod engine;
mod error;
mod foreman;
pub mod forge;
mod gate;
mod layout;
mod machine;
mod markdown;
mod project;
mod prompt;
mod report;
mod site;
mod standing;
mod starter;
mod store;
mod supervisor;
mod trailer;

pub use account::Proof;
pub use doctor::Diagnosis;
pub use error::{Error, Result};
pub use foreman::Foreman;
pub use project::Project;
pub use standing::{Standing, Status};
pub use starter::{Bootstrapped, Initialized, bootstrap, init};
pub use supervisor::{Ending, News, RunOptions, Shift, Step, Subject, Summary};
