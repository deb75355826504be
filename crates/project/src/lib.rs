//! Projects kept as folders of Markdown: finding them, reading them, checking them and making
//! new ones.
//!
//! Invariant: the files are the only state, and a broken one is reported, never skipped. This
//! crate starts no process and moves no folder; what it cannot know, it asks a [`Host`].
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_project::{NewProject, ProjectPlan, Workspace};
//!
//! let folder = camino_tempfile::tempdir()?;
//! let workspace = Workspace::new(folder.path().join("projects"), Clock::system());
//! let new = NewProject::with_defaults("Shed", "A dry shed", "ada", workspace.today());
//! let made = workspace.scaffold(&new).expect("the root is empty");
//!
//! assert_eq!(workspace.list().projects[0].name, "Shed");
//! assert_eq!(ProjectPlan::load(&made.dir)?.plan.steps().len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backfill;
mod close;
pub mod context;
mod family;
mod folder;
mod host;
mod kinds;
mod lint;
mod list;
mod nest;
mod parallel;
mod people;
mod progress;
mod project;
mod prose;
mod query;
mod record;
mod roster;
mod scaffold;
mod walk;
mod workspace;

pub use backfill::Backfill;
pub use close::Closable;
pub use folder::Folder;
pub use host::Host;
pub use kinds::{PROJECT, STATE, kind_of};
pub use lint::{CheckFinding, Finding, LintOptions, resumability};
pub use list::{Listing, ProjectSummary, Snoozed, Unlisted};
pub use nest::{Move, NestPlan, Skip};
pub use people::{Person, Role};
pub use progress::{Progress, Recorded};
pub use project::{Project, ProjectKind, ProjectPlan};
#[doc(hidden)]
pub use prose::with_next_action;
pub use query::{Matches, QueryRow, RecordKind, Unreadable};
#[doc(hidden)]
pub use record::cadence_days;
pub use scaffold::{NewContext, NewPerson, NewPlan, NewProject, Scaffolded, slugify};
pub use waypost_codec::Policy;
pub use workspace::Workspace;
