//! Tests that the implementer does not write: having a tester write them, keeping them in its working
//! copy as they were written, and running the held-out ones where it cannot see.

pub(super) mod held_out;
mod keeping;
mod tester;

pub(super) use keeping::{follow_edits, follow_persons_edits, lay, restore};
pub(super) use tester::{need_for_tester, write_tests};
