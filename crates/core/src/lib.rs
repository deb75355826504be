//! What every waypost crate shares: dates, durations, limits, located errors and safe
//! handling of users' files.
//!
//! Invariant: this crate knows no file format.
//!
//! ```
//! use waypost_core::{Date, Minutes};
//!
//! let day: Date = "2027-02-27".parse()?;
//! assert_eq!(day.plus_days(2).to_string(), "2027-03-01");
//! assert_eq!("1h 30m".parse::<Minutes>()?.get(), 90);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cancel;
mod clock;
mod date;
pub mod file;
mod level;
pub mod limits;
mod minutes;
mod problem;
pub mod text;

pub use cancel::Cancel;
pub use clock::{Clock, Timestamp};
pub use date::{Date, NotADate};
pub use level::Level;
pub use minutes::{Minutes, NotADuration};
pub use problem::Problem;
