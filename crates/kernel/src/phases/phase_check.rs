//! The phase check, which `waypost run gate-phase` runs: it looks at a phase's evidence, commands,
//! scope and tests, and completes the phase if all are in order. Start from [`Run::check_phase`].

use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_report::TrustDebt;
use waypost_verify::change::Finder;
use waypost_verify::{EvidenceState, Inspection};

use super::history::{HANDOFF_FAILURES, abridged};
use super::lines::Lines;
use super::manifest::{Manifest, Phase, PhaseStatus};
use super::old_tests::{TestChanges, TestQuestion};
use super::run::{OWN_FILES, Result, Run};
use super::scope::{SNAPSHOT, Scope};
use super::work_tree::Tree;

/// The result of a phase check.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct PhaseVerdict {
    /// Whether there is no error.
    pub passed: bool,
    /// The phase.
    pub phase: i64,
    /// The terms of the plan that differ from its seal.
    pub contract_changed: Vec<String>,
    /// What stands behind each of the phase's commands.
    pub evidence: Vec<LogState>,
    /// The changes. `None` where the check failed before it looked at the work.
    pub scope: Option<Scope>,
    /// The existing tests that changed. `None` without a git baseline, and where the check failed
    /// before it looked at them.
    pub tests: Option<TestChanges>,
    /// How many of the phase's criteria are only claimed by the agent.
    pub trust_debt: Option<TrustDebt>,
    /// The folder of the phase's evidence.
    pub evidence_root: Utf8PathBuf,
    /// Everything that fails it.
    pub errors: Vec<String>,
    /// What does not fail it, but a person should know.
    pub warnings: Vec<String>,
    /// What to do about a failure that was counted.
    pub next: Option<Recovery>,
}

/// The name that [`PhaseVerdict`] was released under.
pub type Gate = PhaseVerdict;

/// What stands behind one command of one phase.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LogState {
    /// The phase.
    pub phase: i64,
    /// The command's id.
    pub id: String,
    /// Its shell line.
    pub command: String,
    /// What its log and receipt say.
    #[serde(flatten)]
    pub inspection: Inspection,
}

/// What the agent must do after a failed phase check. It depends on how many failed in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Recovery {
    /// The first failure: record a diagnosis and try again.
    #[serde(rename = "FAILURE_PROBE")]
    Probe,
    /// The second: write a narrow fix spec and carry it out.
    #[serde(rename = "FAILURE_ESCALATE")]
    Escalate,
    /// From the third: the phase is blocked, and a person takes over.
    #[serde(rename = "FAILURE_HANDOFF")]
    Handoff,
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Run {
    /// Judges the phase `id`, and gives it and the run the status that follows. With `strict`,
    /// or in a strict run, only verified evidence counts, and weakened tests fail it. It runs the
    /// phase's commands, in a temporary folder, only if existing tests changed.
    pub fn check_phase(&self, id: i64, strict: bool) -> Result<PhaseVerdict> {
        let mut verdict = PhaseVerdict {
            phase: id,
            evidence_root: self.evidence_root(id),
            ..PhaseVerdict::default()
        };
        let (_lock, mut manifest) = match self.open_for_edit() {
            Ok(opened) => opened,
            Err(problem) => {
                verdict.errors.push(format!("manifest: {problem}"));
                return Ok(verdict);
            }
        };
        self.seal_once(&manifest)?;
        verdict.errors = obstacles(&manifest, id);
        if let Some(phase) = manifest.phase(id).filter(|_| verdict.errors.is_empty()) {
            self.events
                .append(&self.phase_event("phase.gate.start", id))?;
            let tree = self.judge(&manifest, phase, strict, &mut verdict)?;
            let status = self.conclude(phase, &tree, &mut verdict)?;
            manifest.settle(id, status);
            self.save(&mut manifest)?;
        }
        Ok(verdict)
    }

    /// The name that [`Run::check_phase`] was released under.
    pub fn gate(&self, id: i64, strict: bool) -> Result<PhaseVerdict> {
        self.check_phase(id, strict)
    }

    fn judge(
        &self,
        manifest: &Manifest,
        phase: &Phase,
        strict: bool,
        verdict: &mut PhaseVerdict,
    ) -> Result<Tree> {
        let comparison = self.check_seal(manifest, strict)?;
        let work = self.work_tree()?;
        let tree = work.tree()?;
        verdict.errors.extend(comparison.failure());
        verdict.errors.extend(self.missing_evidence(phase));
        verdict.evidence = self.log_states(manifest, phase, &tree.hash);
        for log in &verdict.evidence {
            if let Some(reason) = log.objection(comparison.strict) {
                let LogState { id, command, .. } = log;
                let error =
                    format!("mandatory command failed/missing: {id} ({command}) - {reason}");
                verdict.errors.push(error);
            }
        }
        let (scope, changes) = self.scope(manifest, &[phase], &work, &tree)?;
        match &scope {
            Scope::Skipped => self
                .events
                .append(&self.phase_event("phase.scope.skipped", phase.id))?,
            Scope::BaselineNotFound { baseline } => verdict
                .errors
                .push(format!("baseline not found: {baseline}")),
            Scope::Measured { outside, .. } if outside.is_empty() => {}
            Scope::Measured { outside, .. } => {
                let count = outside.len();
                verdict.errors.push(format!(
                    "{count} changed file(s) outside phase allowed_paths"
                ));
            }
        }
        if let Some(changes) = changes.filter(|_| verdict.errors.is_empty()) {
            let tests = self.check_tests(TestQuestion {
                manifest,
                phase: Some(phase),
                allowed: comparison.lets_tests_change(phase),
                work: &work,
                changes,
                commands: verdict.evidence.iter().map(LogState::command).collect(),
            })?;
            (verdict.errors, verdict.warnings) = tests.judged(comparison.strict);
            verdict.tests = Some(tests);
        }
        verdict.scope = Some(scope);
        verdict.trust_debt = Some(phase.trust_debt());
        verdict.contract_changed = comparison.changed;
        verdict.passed = verdict.errors.is_empty();
        Ok(tree)
    }

    /// Puts the verdict on record. The manifest is written after this, so after a kill in between
    /// the phase is checked again. It is never complete without a logged pass.
    fn conclude(
        &self,
        phase: &Phase,
        tree: &Tree,
        verdict: &mut PhaseVerdict,
    ) -> Result<PhaseStatus> {
        let mut event = self.verdict("phase.gate", verdict.passed);
        event.phase = Some(phase.id);
        if let Some(tests) = &verdict.tests {
            event = tests.add_to(event);
            if verdict.passed {
                self.remember_old_tests(phase.id, tests)?;
            }
        }
        if let Some(Scope::Measured { changed, outside }) = &verdict.scope {
            event = event.with("changed", abridged(changed));
            if !outside.is_empty() {
                event = event.with("outside", abridged(outside));
            }
            if verdict.passed {
                self.keep(SNAPSHOT, &tree.snapshot)?;
            }
        }
        if verdict.passed {
            self.events.append(&event)?;
            return Ok(PhaseStatus::Complete);
        }
        self.events
            .append(&event.with("errors", abridged(&verdict.errors)))?;
        let next = match self.failures_in_a_row(Some(phase.id))? {
            HANDOFF_FAILURES.. => Recovery::Handoff,
            2 => Recovery::Escalate,
            _ => Recovery::Probe,
        };
        verdict.next = Some(next);
        Ok(match (next, phase.status) {
            (Recovery::Handoff, _) | (_, PhaseStatus::Blocked) => PhaseStatus::Blocked,
            _ => PhaseStatus::InProgress,
        })
    }

    pub(super) fn missing_evidence(&self, phase: &Phase) -> Vec<String> {
        let folder = self.evidence_root(phase.id);
        let mut places = [Finder::new(&folder), Finder::new(&self.root)];
        let own = OWN_FILES.map(|name| self.root.join(name));
        let entries = phase.required_evidence.iter();
        let missing =
            entries.filter(|entry| !places.iter_mut().any(|it| it.has_evidence(entry, &own)));
        missing
            .map(|entry| format!("missing evidence: {entry}"))
            .collect()
    }

    pub(super) fn log_states(
        &self,
        manifest: &Manifest,
        phase: &Phase,
        tree: &str,
    ) -> Vec<LogState> {
        let logs = self.logs(phase.id);
        let states = manifest.commands_of(phase).map(|(id, command)| LogState {
            phase: phase.id,
            id: id.to_owned(),
            command: command.to_owned(),
            inspection: logs.inspect(id, command, tree),
        });
        states.collect()
    }
}

/// Why the check cannot even be tried. That is no failure of the work, so it is not counted.
fn obstacles(manifest: &Manifest, id: i64) -> Vec<String> {
    let flaws = manifest
        .flaws
        .iter()
        .map(|flaw| format!("manifest: {}", flaw.text));
    let mut obstacles: Vec<_> = flaws.collect();
    match manifest.phase(id) {
        None => obstacles.push(format!("phase {id} not found")),
        Some(phase) if obstacles.is_empty() => {
            let unmet = manifest.unmet(phase).into_iter();
            obstacles.extend(unmet.map(|id| format!("dependency {id} not complete")));
        }
        Some(_) => {}
    }
    obstacles
}

impl LogState {
    pub(super) fn command(&self) -> (&String, &Inspection) {
        (&self.command, &self.inspection)
    }

    /// Why it does not pass, if it does not.
    pub(super) fn objection(&self, strict: bool) -> Option<String> {
        let Inspection { state, failure, .. } = &self.inspection;
        let doubted = strict && *state != EvidenceState::Verified;
        let doubt = || format!("{state}, and strict mode needs verified: run `waypost run exec`");
        failure.clone().or_else(|| doubted.then(doubt))
    }

    /// Its `EVIDENCE` line, if there is a log.
    pub(super) fn line(&self) -> Option<String> {
        let state = self.inspection.state;
        (state != EvidenceState::Absent).then(|| format!("EVIDENCE {}: {state}", self.id))
    }
}

impl fmt::Display for PhaseVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut out, phase) = (Lines::default(), self.phase);
        out.listed("CONTRACT_CHANGED", &self.contract_changed);
        out.each(self.evidence.iter().filter_map(LogState::line));
        match &self.scope {
            Some(Scope::Skipped) => out
                .line("SCOPE_CHECK skipped (no git baseline)")
                .line("TEST_CHECK skipped (no git baseline)"),
            Some(Scope::Measured { changed, outside }) if outside.is_empty() => {
                let count = changed.len();
                out.line(format!(
                    "SCOPE_CHECK pass ({count} changed file(s) in scope)"
                ))
            }
            Some(Scope::Measured { outside, .. }) => out.listed("SCOPE_DRIFT", outside),
            Some(Scope::BaselineNotFound { .. }) | None => &mut out,
        };
        if let Some(tests) = &self.tests {
            out.listed("TESTS_CHANGED", &tests.changed);
        }
        out.listed("TEST_WARNING", &self.warnings);
        out.each(
            self.trust_debt
                .map(|debt| format!("TRUST_DEBT phase {phase}: {debt}")),
        );
        if self.passed {
            out.line("PHASE_GATE_VERIFY pass")
                .line(format!("Phase: {phase}"));
            out.line(format!("Evidence root: {}", self.evidence_root));
        }
        out.listed("PHASE_GATE_VERIFY fail", &self.errors);
        out.each(self.next.map(|step| format!("Next: {step}")))
            .fmt(f)
    }
}
