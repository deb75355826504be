//! The crate as an embedder sees it.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod vectors;

use waypost_core::Date;
use waypost_plan::Facts;

fn facts() -> Facts {
    Facts::new(Some("alex"), ["sam", "kim"])
}

fn day(text: &str) -> Date {
    text.parse().unwrap()
}
