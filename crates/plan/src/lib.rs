//! A project plan in Markdown: parse it, lint it, give it dates, forecast it and edit it.
//!
//! Invariant: this crate opens no file and reads no clock. Text, today's date and seeds come in as
//! arguments, so the same input always gives the same answer.
//!
//! ```
//! use waypost_plan::{Facts, Plan, Verdict};
//!
//! let plan = Plan::parse(concat!(
//!     "---\ncapacity: ada 5h/week\n---\n## Steps\n",
//!     "### s01 Sand the boards\n- actor: ada\n- effort: 8h (estimate)\n",
//!     "### m1 Shed painted\n- kind: milestone\n- after: s01\n- target: 2027-04-01\n",
//! ));
//! let status = plan.status(&Facts::new(Some("ada"), ["sam"]), "2027-03-03".parse()?)?;
//! assert_eq!(status.verdict, Verdict::OnTrack);
//! assert_eq!(status.earliest, Some("2027-03-08".parse()?));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
pub mod edit;
mod forecast;
mod gantt;
mod graph;
mod lint;
mod model;
mod parse;
mod schedule;
mod skeleton;
mod status;
pub mod value;

pub use blocks::{Blocks, FreeTime, Proposal, Unplaced};
pub use forecast::{Basis, Criticality, Forecast, Overrun};
pub use gantt::Picture;
pub use lint::Finding;
pub use model::{Actor, Duration, Facts, Kind, Plan, Progress, Source, Step, Window};
pub use schedule::{Optimized, Row, Schedule};
pub use skeleton::{FirstStep, skeleton};
pub use status::{Against, Condition, Defensible, Note, ScenarioStatus, Status, Verdict};
