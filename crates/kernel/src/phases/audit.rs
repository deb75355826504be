//! The last check of a run, which takes no earlier verdict on trust.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;
use waypost_report::{Event, TrustDebt};
use waypost_verify::EvidenceState;
use waypost_verify::change::Finder;

use super::history::{HANDOFF_FAILURES, PHASE_PASS, abridged};
use super::lines::Lines;
use super::manifest::{Manifest, Phase, RunStatus};
use super::old_tests::{TestChanges, TestQuestion};
use super::phase_check::LogState;
use super::run::{Result, Run};
use super::scope::Scope;
use super::work_tree::real;

/// The verdict on a whole run.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// Whether there is no gap.
    pub passed: bool,
    /// How many phases the run has.
    pub phases: usize,
    /// How many of its criteria are only claimed by the agent.
    pub trust_debt: TrustDebt,
    /// The terms of the plan that differ from its seal.
    pub contract_changed: Vec<String>,
    /// What stands behind each command of each phase.
    pub evidence: Vec<LogState>,
    /// Everything that fails it.
    pub gaps: Vec<String>,
    /// What does not fail it, but a person should know.
    pub warnings: Vec<String>,
    /// The existing tests that changed since a phase last passed. `None` without a git baseline,
    /// and where there are other gaps.
    pub tests: Option<TestChanges>,
    /// How many audits in a row have now failed. 0 after a pass, or if run.json cannot be read.
    pub round: usize,
    /// Whether the rounds are spent, so that the run is blocked and a person takes over.
    pub handoff: bool,
}

impl Run {
    /// Checks every phase again, with its deliverables, and completes the run if nothing is
    /// amiss. With `strict`, or in a strict run, every command must have passed on this tree,
    /// and weakened tests are a gap.
    pub fn audit(&self, strict: bool) -> Result<Audit> {
        let (_lock, mut manifest) = match self.open_for_edit() {
            Ok(opened) => opened,
            Err(problem) => {
                let gaps = vec![format!("manifest: {problem}")];
                return Ok(Audit {
                    gaps,
                    ..Audit::default()
                });
            }
        };
        self.events.append(&self.event("audit.start"))?;
        let (mut audit, tree) = self.examine(&manifest, strict)?;

        let mut verdict = self.verdict("audit", audit.passed).with("tree", tree);
        if let Some(tests) = &audit.tests {
            verdict = tests.add_to(verdict);
        }
        if audit.passed {
            self.events.append(&verdict)?;
            manifest.set_status(RunStatus::Complete);
        } else {
            self.events
                .append(&verdict.with("gaps", abridged(&audit.gaps)))?;
            audit.round = self.failures_in_a_row(None)?;
            audit.handoff = audit.round >= HANDOFF_FAILURES;
            match manifest.status {
                _ if audit.handoff => manifest.set_status(RunStatus::Blocked),
                RunStatus::Complete => manifest.set_status(RunStatus::AuditPending),
                _ => return Ok(audit),
            }
        }
        self.save(&mut manifest)?;
        Ok(audit)
    }

    /// The findings, and the hash of the tree that they are about.
    fn examine(&self, manifest: &Manifest, strict: bool) -> Result<(Audit, String)> {
        let comparison = self.check_seal(manifest, strict)?;
        let errors = self.validation(manifest).errors.into_iter();
        let mut gaps: Vec<_> = errors.map(|error| format!("manifest: {error}")).collect();
        gaps.extend(comparison.failure());

        let work = self.work_tree()?;
        let tree = work.tree()?;
        let phases: Vec<_> = manifest.phases.iter().collect();
        let states = |phase: &&Phase| self.log_states(manifest, phase, &tree.hash);
        let evidence: Vec<_> = phases.iter().map(states).collect();
        let proofs = evidence
            .iter()
            .flatten()
            .filter(|log| log.inspection.is_proof());
        let proved: HashSet<_> = proofs.map(|log| log.id.as_str()).collect();
        let verdicts = self.verdicts(manifest)?;
        let root = real(&self.root);
        let mut finder = Finder::new(&work.top).skipping(&root);

        let mut warnings = Vec::new();
        for (phase, logs) in phases.iter().zip(&evidence) {
            let mut found = Vec::from_iter(status_gap(phase, &verdicts));
            found.extend(logs.iter().filter_map(|log| {
                // A later phase makes an earlier log stale; one pass on this tree answers for all.
                let superseded = log.inspection.state == EvidenceState::Stale
                    && proved.contains(log.id.as_str());
                let reason = log.objection(comparison.strict && !superseded)?;
                Some(format!("command {} not clean - {reason}", log.id))
            }));
            found.extend(phase.deliverables.iter().filter_map(|entry| {
                let reason = finder.deliverable(entry).err()?;
                Some(format!("deliverable {entry} missing - {reason}"))
            }));
            found.extend(self.missing_evidence(phase));
            let passed = verdicts.get(&phase.id).filter(|it| it.kind == PHASE_PASS);
            let tests = passed.map(TestChanges::of).unwrap_or_default();
            let (weakened, doubts) = tests.judged(comparison.strict);
            let named = |text| format!("phase {}: {text}", phase.id);
            gaps.extend(found.into_iter().chain(weakened).map(named));
            warnings.extend(doubts.into_iter().map(named));
        }
        let evidence: Vec<_> = evidence.into_iter().flatten().collect();
        let (scope, changes) = self.scope(manifest, &phases, &work, &tree)?;
        match scope {
            Scope::Skipped => {}
            Scope::BaselineNotFound { baseline } => {
                gaps.push(format!("baseline not found: {baseline}"))
            }
            Scope::Measured { outside, .. } => {
                gaps.extend(outside.iter().map(|path| format!("out of scope: {path}")));
            }
        }
        // No phase check has seen the changes since the last one.
        let tests = changes.filter(|_| gaps.is_empty()).map(|changes| {
            self.check_tests(TestQuestion {
                manifest,
                phase: None,
                allowed: false,
                work: &work,
                changes,
                commands: evidence.iter().map(LogState::command).collect(),
            })
        });
        let tests = tests.transpose()?;
        if let Some((weakened, doubts)) = tests.as_ref().map(|it| it.judged(comparison.strict)) {
            gaps.extend(weakened);
            warnings.extend(doubts);
        }
        let audit = Audit {
            passed: gaps.is_empty(),
            phases: phases.len(),
            trust_debt: manifest.trust_debt(),
            contract_changed: comparison.changed,
            evidence,
            gaps,
            warnings,
            tests,
            ..Audit::default()
        };
        Ok((audit, tree.hash))
    }
}

/// Why `phase` cannot count as done, if it cannot.
pub(super) fn status_gap(phase: &Phase, verdicts: &HashMap<i64, Event>) -> Option<String> {
    match verdicts.get(&phase.id) {
        _ if !phase.is_complete() => Some(format!("status is {}, expected complete", phase.status)),
        Some(verdict) if verdict.kind == PHASE_PASS => None,
        Some(_) => Some("failed its latest `gate-phase`".to_owned()),
        None => Some("never passed `gate-phase`".to_owned()),
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut out, debt) = (Lines::default(), self.trust_debt);
        out.line("AUDIT_VERIFY")
            .line(format!("Phases: {}", self.phases));
        out.line(format!("TRUST_DEBT run: {debt}"));
        out.listed("CONTRACT_CHANGED", &self.contract_changed);
        out.each(self.evidence.iter().filter_map(LogState::line));
        out.listed("TEST_WARNING", &self.warnings);
        out.each(self.passed.then_some("AUDIT_COMPLETE"));
        out.listed("AUDIT_GAPS", &self.gaps);
        if self.passed && debt.is_high() {
            out.line(format!(
                "Audit coverage warning: {}/{} criteria are only claimed by the agent; ask for human review",
                debt.trust_prior, debt.total
            ));
        } else if self.handoff {
            out.line("AUDIT_HANDOFF");
        } else if self.round > 0 {
            out.line(format!("Next: phases/audit-fix-{}.md", self.round));
        }
        out.fmt(f)
    }
}
