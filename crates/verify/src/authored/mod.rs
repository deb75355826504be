//! Tests that someone writes for work that another will do. An [`Examiner`] says whether they are
//! fit to judge it, [`restore`] keeps them as they were written, and [`try_held_out`] runs those that the
//! worker may not see.

mod examiner;
mod guard;
mod held_out;
mod signatures;
#[cfg(test)]
mod tests;

pub use examiner::{Examiner, Fit, Objection};
pub use guard::{lacking_tests, restore};
pub use held_out::{HeldOut, try_held_out};
