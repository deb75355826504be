//! What the user writes: `.supervisor/project.json` and `.supervisor/goals.json`.

mod goal;
mod graph;
mod json;
mod proof;
mod sandbox;
mod settings;
mod version_control;

pub use goal::{Goal, GoalId, Priority};
pub use graph::Goals;
pub(crate) use json::{Version, parse};
pub use proof::{OnDoubt, ProofSettings};
pub use sandbox::SandboxSettings;
pub use settings::{Limits, Permissions, Settings};
pub use version_control::{ForgeSettings, MergeMethod, VersionControl};
pub use waypost_agent::{AgentSettings, Preset, Program};
pub use waypost_worker::WorkerSettings;
