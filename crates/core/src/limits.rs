//! Every limit on input. Past one, waypost refuses quickly and says which it was.

/// The size of a record, plan, roadmap or settings file, in bytes.
pub const FILE_BYTES: u64 = 16 * 1024 * 1024;
