//! Splitting a change in two. The *harness* is whatever judges the code: tests, their data, hooks,
//! check scripts and the settings of runners and linters. The rest is *code*. Start at [`Split`],
//! which builds trees that have one half of the work and the base's other half.

mod embedded;
mod interface;
mod items;
mod mixed;
mod role;
mod split;

pub(crate) use embedded::Embedded;
pub(crate) use interface::Rewrite;
pub(crate) use mixed::is_makefile;
pub(crate) use role::Role;
pub use role::{Surroundings, is_settings};
pub use split::Split;
pub(crate) use split::{ChangedFile, Variant};

#[cfg(test)]
mod tests;
