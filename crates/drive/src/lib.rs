//! From a plan to proven work: the plan says what is next, the foreman gets it done, and the
//! result goes back into the Markdown, where the next person or agent finds it.
//!
//! Invariant: this crate holds no supervising logic. It turns steps into goals and results into
//! splices, and never does a person's step.
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_drive::{Drive, DriveOptions};
//! use waypost_foreman::RunEnding;
//! use waypost_process::Launcher;
//!
//! let root = camino_tempfile::tempdir()?;
//! let project = root.path().join("projects/hello");
//! std::fs::create_dir_all(&project)?;
//! std::fs::write(project.join("PROJECT.md"), "# Hello\n")?;
//! let plan = "## Steps\n### s01 Say hello\n- actor: agent\n- verify: test -s hello.txt\n";
//! std::fs::write(project.join("PLAN.md"), plan)?;
//!
//! let agent = "sh -c 'echo hello > hello.txt'".parse()?;
//! let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
//! let launcher = Launcher::new(path, Default::default());
//! let drive = Drive::open(root.path(), &project, Some(agent), Clock::system(), launcher)?;
//! assert_eq!(drive.run(&DriveOptions::default(), &mut |_news| {})?.ending, RunEnding::Complete);
//! assert!(std::fs::read_to_string(project.join("PLAN.md"))?.contains("- status: done"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approvals;
mod assign;
mod backlog;
mod branch;
mod claims;
mod drive;
mod evidence;
mod live;
mod location;
mod next;
mod notify;
mod plan_writer;
mod preflight;
mod pull_request;
mod pulled;
mod replay;
mod report;
mod rounds;
mod run;
mod split;
mod stale_save;
#[doc(hidden)]
pub mod steering;
mod steps;
mod unpushed;
mod watch;
mod written;

pub use drive::{Drive, Preview};
pub use next::NextAction;
pub use run::{DriveOptions, Driven, StepResult};
