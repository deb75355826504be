//! A project plan in Markdown: parse it, lint it, give it dates, forecast it and edit it.
//!
//! Invariant: this crate opens no file and reads no clock. Text, today's date and seeds come in as
//! arguments, so the same input always gives the same answer.
//!
//! ```
//! use waypost_plan::{ProjectFacts, Plan, PlanVerdict};
//!
//! let plan = Plan::parse(concat!(
//!     "---\ncapacity: ada 5h/week\n---\n## Steps\n",
//!     "### s01 Sand the boards\n- actor: ada\n- effort: 8h (estimate)\n",
//!     "### m1 Shed painted\n- kind: milestone\n- after: s01\n- target: 2027-04-01\n",
//! ));
//! let status = plan.status(&ProjectFacts::new(Some("ada"), ["sam"]), "2027-03-03".parse()?)?;
//! assert_eq!(status.verdict, PlanVerdict::OnTrack);
//! assert_eq!(status.earliest, Some("2027-03-08".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
pub mod edit;
mod forecast;
mod gantt;
mod graph;
mod issue;
mod lint;
mod model;
mod parse;
mod schedule;
mod skeleton;
mod status;
pub mod value;

pub use blocks::{Block, Blocks, FreeTime, Unplaced};
pub use forecast::{Basis, Criticality, Forecast, Overrun};
pub use gantt::Picture;
pub use issue::IssueRef;
pub use lint::PlanFinding;
pub use model::{
    Actor, Plan, ProjectFacts, Step, StepKind, StepStatus, StepTime, TimeSource, Window,
};
pub use schedule::{Optimized, Schedule, ScheduleRow};
pub use skeleton::{FirstStep, skeleton};
pub use status::{Against, Caveat, Condition, Defensible, PlanStatus, PlanVerdict, ScenarioStatus};
