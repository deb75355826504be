//! Gets a worker started on another machine, and talks to it over its standard input and output.
//! [`WorkerSettings`] say how: by ssh, by any command, or through a cluster.
//!
//! The rest serves the foreman, and is no API. A `Fleet` hands out slots and sets failing hosts
//! aside, and a `Link` carries one job's messages.
//!
//! Invariant: this crate knows nothing of what a job is about.
//!
//! ```
//! use waypost_worker::WorkerSettings;
//!
//! let text = r#"{"engine": "ssh", "hosts": ["build1", "build2"], "slots": 2}"#;
//! let settings: WorkerSettings = serde_json::from_str(text)?;
//! assert_eq!(settings.total_slots().get(), 4);
//! # Ok::<(), serde_json::Error>(())
//! ```

mod engine;
mod fleet;
mod frame;
mod greeting;
mod hosts;
mod link;
mod relay;
mod settings;
mod worker;

#[cfg(fuzzing)]
pub use engine::read_cluster_answers;
#[doc(hidden)]
pub use fleet::{Fleet, NoWorker, Search};
#[cfg(fuzzing)]
pub use frame::read_all_frames;
#[doc(hidden)]
pub use greeting::machine_name;
#[doc(hidden)]
pub use link::{Broken, Link};
#[doc(hidden)]
pub use relay::{Relayed, relay};
#[doc(hidden)]
pub use settings::JobKind;
pub use settings::WorkerSettings;
#[doc(hidden)]
pub use worker::Worker;
