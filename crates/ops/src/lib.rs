//! The operations on projects that span several crates, for the command line and MCP alike.
//!
//! Invariant: every operation returns a value. None prints, and none repeats what one library does.
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_project::{NewProject, Workspace};
//!
//! let folder = camino_tempfile::tempdir()?;
//! let workspace = Workspace::new(folder.path().join("projects"), Clock::system());
//! let new = NewProject::with_defaults("Shed", "A dry shed", "ada", workspace.today());
//! workspace.scaffold(&new).expect("the root is empty");
//!
//! let shed = waypost_ops::choose_project(&workspace, folder.path(), None)?;
//! let brief = waypost_ops::Brief::of(&workspace, &shed)?;
//! assert_eq!(brief.project.goal.as_deref(), Some("A dry shed"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agreed;
mod board;
mod brief;
mod choose;
mod draft;
mod git_host;
mod moving;
mod plan_edit;

pub use board::Board;
pub use brief::{Brief, Decision, Drift, PlanBrief, ReadyStep};
pub use choose::choose_project;
pub use draft::{Drafted, Drafter};
#[doc(hidden)]
pub use draft::{advice_on_steps, steps_in};
pub use git_host::GitHost;
pub use moving::{FolderMove, Moved, close, nest};
pub use plan_edit::edit_plan;
#[doc(hidden)]
pub use {agreed::Agreed, agreed::HeldEdit, plan_edit::approve_edit};
