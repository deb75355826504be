//! The export check, through the public interface.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod generated;
mod rules;

use waypost_share::{Destination, Export, Record};

/// The rules that a shareable record breaks, in a bundle with `ok.md`.
fn broken(header: &str, body: &str, external: bool) -> String {
    let records = vec![
        Record::new(
            "/w/a.md",
            format!("---\nkeep: share\n{header}\n---\n{body}"),
        ),
        Record::new("/w/ok.md", "---\nkeep: share\nid: ok\n---\n"),
    ];
    let refusals = Export::to(Destination::Share)
        .allowing_external(external)
        .check(records)
        .err();
    let mut rules: Vec<_> = refusals
        .into_iter()
        .flatten()
        .map(|refusal| refusal.rule.to_string())
        .collect();
    rules.dedup();
    rules.join(" ")
}
