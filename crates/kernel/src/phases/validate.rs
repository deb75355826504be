//! Whether a run's folder holds a plan that can be carried out.

use std::fmt;

use serde::Serialize;
use waypost_report::TrustDebt;

use super::lines::Lines;
use super::manifest::Manifest;
use super::run::{ROADMAP, Run, STATE};

pub(super) const READY: &str = "SUPERGOAL_RUN_KERNEL_READY";
pub(super) const LEGACY: &str = "LEGACY_RUN_FALLBACK";

/// What [`Run::validate`] found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// Whether there is no error.
    pub passed: bool,
    /// Whether the run is Markdown only, with nothing to validate.
    pub legacy: bool,
    /// The run's id.
    pub run: String,
    /// How many phases it has.
    pub phases: usize,
    /// How many of its criteria are only claimed by the agent.
    pub trust_debt: TrustDebt,
    /// Everything that is wrong.
    pub errors: Vec<String>,
}

impl Run {
    /// Checks the manifest and the files that go with it. It only reads.
    pub fn validate(&self) -> Validation {
        let legacy = self.is_legacy();
        match self.manifest() {
            Ok(manifest) => self.validation(&manifest),
            Err(problem) => Validation {
                passed: legacy,
                legacy,
                errors: Vec::from_iter((!legacy).then(|| problem.to_string())),
                ..Validation::default()
            },
        }
    }

    pub(super) fn validation(&self, manifest: &Manifest) -> Validation {
        let artifacts = [ROADMAP, STATE, "phases"].into_iter();
        let missing = artifacts.filter(|name| !self.root.join(name).exists());
        let mut errors = manifest.errors();
        errors.extend(missing.map(|name| format!("expected artifact missing: {name}")));
        Validation {
            passed: errors.is_empty(),
            legacy: false,
            run: manifest.id().to_owned(),
            phases: manifest.phases.len(),
            trust_debt: manifest.trust_debt(),
            errors,
        }
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Lines::default();
        if self.legacy {
            out.line(LEGACY);
        } else if self.passed {
            out.line(READY).line(format!("Run: {}", self.run));
            out.line(format!("Phases: {}", self.phases));
            out.line(format!("TRUST_DEBT run: {}", self.trust_debt));
        }
        out.listed("PLAN_LINT_RED", &self.errors).fmt(f)
    }
}
