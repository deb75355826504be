//! A run: a phased plan in a folder, worked on in the user's own checkout. Each phase is checked.
//!
//! Every operation of [`Run`] returns a value that serializes as JSON and displays as the lines,
//! with their markers, that an agent reads. A failed check is such a value; an error means that
//! nothing could be checked.
//!
//! ```
//! use waypost_core::{Clock, file};
//! use waypost_kernel::phases::{Run, InitOptions};
//! use waypost_process::Launcher;
//!
//! let project = camino_tempfile::tempdir()?;
//! let launcher = Launcher::new(std::env::vars_os(), Default::default());
//! let run = Run::at(".supergoal/hello", project.path(), launcher, Clock::system());
//! let roadmap = "## Phase 1 - Polish and harden\n**Criteria:** It greets\n**Commands:** echo hi";
//! file::replace(&run.root().join("ROADMAP.md"), roadmap)?;
//!
//! run.compile(&InitOptions::default())?;
//! assert!(!run.check_phase(1, true)?.passed);
//! run.exec(1, &[], |_| {})?;
//! assert!(run.check_phase(1, true)?.passed && run.audit(true)?.passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audit;
mod claim;
mod compile;
mod exec;
mod handoff;
mod history;
mod legacy;
mod lines;
mod manifest;
mod mirrors;
mod old_tests;
mod phase_check;
mod recon;
mod report;
mod resume;
mod roadmap;
mod run;
mod scope;
mod seal;
mod validate;
mod work_tree;

pub use audit::Audit;
pub use claim::claim;
pub use compile::{Compiled, InitOptions, Initialized};
pub use exec::{Executed, Preflight};
pub use handoff::Handoff;
pub use manifest::RunStatus;
pub use old_tests::TestChanges;
pub use phase_check::{Gate, LogState, PhaseVerdict, Recovery};
pub use recon::Recon;
pub use resume::{ListedRun, NextPhase, Resume};
pub use run::Run;
pub use scope::Scope;
pub use validate::Validation;

/// The fuzzer's way in: the names of the phases in a roadmap.
#[cfg(fuzzing)]
pub fn phases_in(roadmap: &str) -> Result<Vec<String>, waypost_core::Problem> {
    let phases = roadmap::Roadmap::parse(roadmap)?.phases;
    Ok(phases.into_iter().map(|phase| phase.name).collect())
}
