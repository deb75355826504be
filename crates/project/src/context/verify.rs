use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::Patch;
use waypost_core::{Date, Level, Problem, file};

use super::{Contract, Evidence, Origin, Validator, encode};
use crate::record::intact;

/// Someone's word that they checked a record against a source. Only this moves `as_of`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verification {
    date: Date,
    claim: Evidence,
}

/// A record with a [`Verification`] added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// Its file.
    pub file: Utf8PathBuf,
    /// Whether the file was replaced.
    pub written: bool,
    /// Its new text.
    pub text: String,
}

impl Verification {
    /// `by` checked `source`, a URL or a reference from the record's folder, on `date`.
    pub fn new(date: Date, by: &str, source: &str, origin: Origin) -> Self {
        let claim = Evidence::claim(date, by, source, origin);
        Self { date, claim }
    }

    /// Pins the source to a revision, a snapshot, or both.
    #[must_use]
    pub fn pinned(mut self, rev: Option<&str>, snapshot: Option<&str>) -> Self {
        for (field, pin) in [("rev", rev), ("snapshot", snapshot)] {
            if let Some(pin) = pin {
                self.claim = self.claim.with(field, pin);
            }
        }
        self
    }

    /// What [`Verification::write`] would write.
    pub fn preview(&self, path: &Utf8Path) -> Result<Verified, Problem> {
        let text = self
            .applied(path, &file::read(path)?)
            .map_err(|problem| problem.in_file(path))?;
        Ok(Verified {
            file: path.to_owned(),
            written: false,
            text,
        })
    }

    /// Sets `as_of` and appends the claim, under a lock. A result that breaks the contract is refused.
    pub fn write(&self, path: &Utf8Path) -> Result<Verified, Problem> {
        let _lock = file::lock_for_edit(path)?;
        let verified = self.preview(path)?;
        file::replace(path, &verified.text)?;
        Ok(Verified {
            written: true,
            ..verified
        })
    }

    fn applied(&self, path: &Utf8Path, text: &str) -> Result<String, Problem> {
        let mut contract = Contract::parse(text)?;
        intact(text, &contract.header)?;
        if contract.header.text("context_version") != Some("1") {
            return Err(Problem::new(
                "only a record with `context_version: 1` can be verified",
            ));
        }
        contract.evidence.push(self.claim.clone());
        let patch = Patch::new()
            .set("as_of", self.date)
            .set("evidence", encode(&contract.evidence, &contract.header));
        let text = patch.apply(text)?;
        let findings = Validator::new().at(path).validate(&text).into_iter();
        let errors = findings.filter(|finding| finding.level == Level::Error);
        let errors: Vec<_> = errors
            .map(|error| format!("{} ({})", error.message, error.code))
            .collect();
        if errors.is_empty() {
            Ok(text)
        } else {
            Err(Problem::new(errors.join("; ")))
        }
    }
}
