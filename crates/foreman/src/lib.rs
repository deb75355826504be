//! Takes goals to merged, verified work through any coding agent.

pub mod agent;
pub mod config;
mod error;
pub mod forge;

pub use error::{Error, Result};
