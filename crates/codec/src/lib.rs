//! Markdown documents that open with a flat header: read with their spans, edited by splicing.
//!
//! Invariant: an edit changes the bytes it means to and no others. Comments, quoting, a
//! byte-order mark and line endings all survive. This crate does not know what a project is.
//!
//! ```
//! use waypost_codec::{Body, Header, Patch};
//!
//! let text = "---\r\n# kept\r\nphase: roofing\r\n---\r\n## Next action\r\nOrder felt\r\n";
//! assert_eq!(Header::parse(text)?.text("phase"), Some("roofing"));
//! assert_eq!(Body::of(text).section("next action").unwrap().text(), "Order felt");
//!
//! let patched = Patch::new().set("phase", "painting").apply(text)?;
//! assert_eq!(patched, text.replace("roofing", "painting"));
//! # Ok::<(), waypost_core::Problem>(())
//! ```
//!
//! Every span is a range of bytes in the whole text, and every line number counts from 1 in it.

mod body;
mod facts;
mod fences;
mod header;
mod kind;
mod lines;
mod parse;
mod patch;
mod scalar;
mod splice;
mod update;
mod value;
mod write;

pub use body::{Body, Heading, Section};
pub use facts::{Facts, Shape};
pub use header::{Entry, Header};
pub use kind::{BadValue, DocumentKind, Key, KeyType, is_slug};
pub use lines::Line;
pub use patch::Patch;
pub use splice::Splice;
pub use update::{Policy, Update};
pub use value::Value;
