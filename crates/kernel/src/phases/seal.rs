//! The plan as it was agreed, so that whoever does the work cannot quietly change its terms.

use serde_json::{Map, Value};

use super::manifest::{Manifest, Phase, TESTS_MAY_CHANGE};
use super::run::{Result, Run};

pub(super) const SEAL: &str = "seal";

/// The terms of a plan by name, such as `strict`, `commands.c1` and `phases.2.allowed_paths`.
pub(super) type Contract = Map<String, Value>;

/// How a plan differs from the version that was sealed.
#[derive(Default)]
pub(super) struct SealComparison {
    /// The names of the terms that differ.
    pub(super) changed: Vec<String>,
    /// Whether either version is strict.
    pub(super) strict: bool,
}

impl SealComparison {
    /// Whether `phase` may change existing tests. A permission that was not sealed does not count.
    pub(super) fn lets_tests_change(&self, phase: &Phase) -> bool {
        let term = format!("phases.{}.{TESTS_MAY_CHANGE}", phase.id);
        phase.tests_may_change && !self.changed.contains(&term)
    }

    /// The error for a phase check or an audit, if the differences fail it.
    pub(super) fn failure(&self) -> Option<String> {
        (self.strict && !self.changed.is_empty()).then(|| {
            "contract changed in strict mode: restore the plan, or record plan.amend with a --message".to_owned()
        })
    }
}

impl Run {
    pub(super) fn seal(&self, manifest: &Manifest) -> Result<()> {
        self.keep(SEAL, &self.contract(manifest))
    }

    /// Seals a valid plan that has no seal yet. Call it under the lock.
    pub(super) fn seal_once(&self, manifest: &Manifest) -> Result<()> {
        if manifest.flaws.is_empty() && self.kept::<Contract>(SEAL)?.is_none() {
            self.seal(manifest)?;
        }
        Ok(())
    }

    pub(super) fn compare_with_seal(&self, manifest: &Manifest) -> Result<SealComparison> {
        let now = self.contract(manifest);
        let sealed: Option<Contract> = self.kept(SEAL)?;
        let sealed = sealed.as_ref().unwrap_or(&now);
        let added = now.keys().filter(|name| !sealed.contains_key(*name));
        let differing = sealed
            .keys()
            .filter(|name| sealed.get(*name) != now.get(*name));
        Ok(SealComparison {
            changed: differing.chain(added).cloned().collect(),
            strict: manifest.strict || sealed.get("strict") == Some(&Value::Bool(true)),
        })
    }

    /// Compares the plan with its seal for a phase check or an audit, and logs any change.
    pub(super) fn check_seal(&self, manifest: &Manifest, strict: bool) -> Result<SealComparison> {
        let mut comparison = self.compare_with_seal(manifest)?;
        comparison.strict |= strict;
        if !comparison.changed.is_empty() {
            let fields = super::history::abridged(&comparison.changed);
            self.events
                .append(&self.event("contract.changed").with("fields", fields))?;
        }
        Ok(comparison)
    }

    fn contract(&self, manifest: &Manifest) -> Contract {
        let mut terms = Contract::new();
        terms.insert("baseline_ref".into(), self.baseline(manifest).into());
        terms.insert("strict".into(), manifest.strict.into());
        let mut commands: Vec<_> = manifest.commands.iter().collect();
        commands.sort();
        for (id, line) in commands {
            terms.insert(format!("commands.{id}"), line.as_str().into());
        }
        terms.insert(
            "phases".into(),
            manifest.phases.iter().map(|it| it.id).collect(),
        );
        for phase in &manifest.phases {
            let fields = manifest.raw["phases"][phase.index].as_object();
            for (key, value) in fields.into_iter().flatten() {
                if key != "status" && key != "id" {
                    terms.insert(format!("phases.{}.{key}", phase.id), value.clone());
                }
            }
        }
        terms
    }
}
