//! The foreman, with real repositories and scripted agents.

mod runs;
pub(crate) mod yard;
