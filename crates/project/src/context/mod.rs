//! The context contract: what a record is for, when someone last checked it, what backs it up and
//! where it may go. It applies to any Markdown file, and reads only the header.
//!
//! ```
//! use waypost_project::context::Validator;
//!
//! let findings = Validator::new().validate("---\ncontext_version: 1\nid: note\n---\n");
//! assert_eq!(findings[0].code, "missing-context");
//! assert_eq!(findings[0].key, Some("summary"));
//! ```

mod finding;
mod graph;
mod items;
mod reference;
mod validate;
mod verify;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::{DocumentKind, Facts, Header};
use waypost_core::{Problem, file};

pub use finding::ContextFinding;
pub use graph::{Backlink, Graph, Node};
pub(crate) use graph::{Links, graph_findings, with_linked_files};
#[doc(hidden)]
pub use items::encode;
pub(crate) use items::items;
pub use items::{Evidence, Origin, Relation};
pub use reference::{decoded_path, is_remote, reference_to, relative_path, resolve};
pub use validate::Validator;
pub use verify::{Verification, Verified};

/// A record as it parses. Nothing in it has been validated.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// Its file.
    pub file: Utf8PathBuf,
    /// Its header.
    pub metadata: Facts<'static>,
    /// Its body, with LF line endings.
    pub body: String,
    /// The `evidence` key, decoded.
    pub evidence: Vec<Evidence>,
    /// The `relations` key, decoded.
    pub relations: Vec<Relation>,
}

impl Reading {
    /// Reads the record at `path`.
    pub fn read(path: &Utf8Path) -> Result<Self, Problem> {
        Self::parse(path, &file::read(path)?)
    }

    /// Parses `text`, the record at `path`.
    pub fn parse(path: &Utf8Path, text: &str) -> Result<Self, Problem> {
        const UNLABELLED: DocumentKind = DocumentKind::new("record", &[]);
        let contract = Contract::parse(text).map_err(|problem| problem.in_file(path))?;
        let body = contract.header.body();
        Ok(Self {
            file: path.to_owned(),
            metadata: Facts::of(&contract.header, &body, &UNLABELLED).into_owned(),
            body: body.text().into_owned(),
            evidence: contract.evidence,
            relations: contract.relations,
        })
    }
}

/// A header with its two JSON keys decoded.
pub(crate) struct Contract<'a> {
    header: Header<'a>,
    evidence: Vec<Evidence>,
    relations: Vec<Relation>,
}

impl<'a> Contract<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, Problem> {
        let header = Header::parse(text)?;
        Ok(Self {
            evidence: items(text, &header, "evidence")?,
            relations: items(text, &header, "relations")?,
            header,
        })
    }

    fn filled(&self, key: &str) -> Option<&str> {
        self.header.text(key).filter(|text| is_filled(text))
    }
}

fn is_filled(text: &str) -> bool {
    !text.trim_start().is_empty()
}
