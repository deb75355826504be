//! Is this change proven?

mod change;
mod check;
pub mod toolchain;

pub use change::*;
pub use check::*;
