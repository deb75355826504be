use std::fmt;

use camino::Utf8Path;
use waypost_core::Date;

use super::{ContextFinding, Contract, Evidence, is_remote, resolve};
use crate::Host;
use crate::kinds::KEEPS;
use crate::record::NEXT_ACTION;

const REQUIRED: [&str; 6] = ["id", "summary", "read_when", "as_of", "keep", "audience"];

/// Checks a record against the contract. The more it is given, the more it can check. It never
/// fetches a remote source.
#[derive(Clone, Copy, Default)]
pub struct Validator<'a> {
    path: Option<&'a Utf8Path>,
    /// The check date, and the days of grace before it.
    dated: Option<(Date, u32)>,
    exists: Option<&'a dyn Fn(&Utf8Path) -> bool>,
    host: Option<&'a dyn Host>,
}

impl fmt::Debug for Validator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Validator")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

impl<'a> Validator<'a> {
    /// A validator that knows only the text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Resolves local sources from `path`, the record's own.
    #[must_use]
    pub fn at(self, path: &'a Utf8Path) -> Self {
        Self {
            path: Some(path),
            ..self
        }
    }

    /// Reports an `as_of` that is after `date`, or more than `stale_after` days before it.
    #[must_use]
    pub fn on(self, date: Date, stale_after: u32) -> Self {
        Self {
            dated: Some((date, stale_after)),
            ..self
        }
    }

    /// Asks `exists` about local sources, instead of the filesystem.
    #[must_use]
    pub fn existing(self, exists: &'a dyn Fn(&Utf8Path) -> bool) -> Self {
        Self {
            exists: Some(exists),
            ..self
        }
    }

    /// Has `host` check the pins of evidence.
    #[must_use]
    pub fn pinned_by(self, host: &'a dyn Host) -> Self {
        Self {
            host: Some(host),
            ..self
        }
    }

    /// The findings for the record `text`.
    pub fn validate(&self, text: &str) -> Vec<ContextFinding> {
        match Contract::parse(text) {
            Ok(contract) => self.check(&contract),
            Err(problem) => vec![ContextFinding::of("invalid-evidence", &problem)],
        }
    }

    pub(crate) fn check(&self, contract: &Contract<'_>) -> Vec<ContextFinding> {
        let mut findings = Vec::new();
        let mut report = |key: &str, finding: ContextFinding| {
            let line = contract.header.entry(key).map(|entry| entry.line);
            findings.push(ContextFinding { line, ..finding });
        };
        match contract
            .header
            .get("context_version")
            .map(|value| value.as_text())
        {
            None => report(
                "",
                ContextFinding::warn("legacy-context", "the header has no `context_version`"),
            ),
            Some(Some("1")) => {
                self.check_keys(contract, &mut report);
                for item in &contract.evidence {
                    self.check_evidence(item, &mut |finding| report("evidence", finding));
                }
                let relations = contract.relations.iter();
                for _ in relations
                    .filter(|relation| relation.get("type").and(relation.get("target")).is_none())
                {
                    report(
                        "relations",
                        ContextFinding::error(
                            "invalid-relation",
                            "a relation needs a `type` and a `target`",
                        ),
                    );
                }
            }
            Some(_) => report(
                "context_version",
                ContextFinding::error(
                    "unsupported-context",
                    "this waypost reads only `context_version: 1`",
                ),
            ),
        }
        findings
    }

    fn check_keys(&self, contract: &Contract<'_>, report: &mut impl FnMut(&str, ContextFinding)) {
        for key in REQUIRED
            .into_iter()
            .filter(|key| contract.filled(key).is_none())
        {
            let finding =
                ContextFinding::error("missing-context", format!("the header needs `{key}`"));
            report(
                key,
                ContextFinding {
                    key: Some(key),
                    ..finding
                },
            );
        }
        if contract.filled("next_actor").is_none()
            && contract.header.body().section(NEXT_ACTION).is_some()
        {
            report(
                "next_actor",
                ContextFinding::error(
                    "missing-actor",
                    "a record with a next action needs `next_actor`",
                ),
            );
        }
        let as_of = contract.filled("as_of").map(str::parse::<Date>);
        if let Some(Err(why)) = &as_of {
            report(
                "as_of",
                ContextFinding::error("invalid-date", format!("as_of: {why}")),
            );
        }
        if contract
            .filled("keep")
            .is_some_and(|keep| !KEEPS.contains(&keep))
        {
            report(
                "keep",
                ContextFinding::error("invalid-permission", "`keep` must be keep, home or share"),
            );
        }
        if let (Some(Ok(as_of)), Some((date, grace))) = (as_of, self.dated) {
            if date.days_since(as_of) > grace.into() {
                let finding =
                    ContextFinding::warn("stale-context", format!("last verified on {as_of}"));
                report(
                    "as_of",
                    ContextFinding {
                        as_of: Some(as_of),
                        ..finding
                    },
                );
            } else if as_of > date {
                report(
                    "as_of",
                    ContextFinding::error("future-context", format!("`as_of` is after {date}")),
                );
            }
        }
    }

    fn check_evidence(&self, item: &Evidence, report: &mut impl FnMut(ContextFinding)) {
        item.faults()
            .for_each(|(code, why)| report(ContextFinding::error(code, why)));
        let Some(written) = item.get("source") else {
            return;
        };
        let resolved = if is_remote(written) {
            Some(written.to_owned())
        } else if let Some(path) = self.path.and_then(|record| resolve(record, written)) {
            if !self
                .exists
                .map_or_else(|| path.exists(), |exists| exists(&path))
            {
                let why = format!(
                    "the source {path} does not exist; sources are relative to the record's folder"
                );
                report(ContextFinding::error("missing-source", why).about(path.as_str()));
            }
            Some(path.into_string())
        } else {
            report(
                ContextFinding::warn(
                    "unresolved-source",
                    format!("cannot resolve the source {written}"),
                )
                .about(written),
            );
            None
        };
        self.check_pin(item, written, resolved.as_deref())
            .into_iter()
            .for_each(report);
    }

    fn check_pin(
        &self,
        item: &Evidence,
        written: &str,
        resolved: Option<&str>,
    ) -> Option<ContextFinding> {
        let unverifiable = |source| {
            ContextFinding::warn(
                "unverifiable-evidence",
                format!("cannot check the pin of {source}"),
            )
            .about(source)
        };
        let Some(pin) = item.get("rev").or(item.get("snapshot")) else {
            let why = format!("the evidence from {written} has no `rev` or `snapshot`");
            return Some(ContextFinding::warn("unpinned-evidence", why).about(written));
        };
        let Some((host, source)) = self.host.zip(resolved) else {
            return Some(unverifiable(written));
        };
        let actual = match item.get("rev") {
            Some(_) => host.revision(source, pin),
            None => host.snapshot(source, pin),
        };
        let Some(actual) =
            actual.filter(|actual| !actual.ends_with("+wip") && !pin.ends_with("+wip"))
        else {
            return Some(unverifiable(source));
        };
        (actual != pin).then(|| ContextFinding {
            expected: Some(pin.to_owned()),
            actual: Some(actual),
            ..ContextFinding::warn(
                "evidence-drift",
                format!("{source} has changed since it was cited; check it again"),
            )
            .about(source)
        })
    }
}
