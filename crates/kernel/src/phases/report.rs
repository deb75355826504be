//! A run as a report. Statuses in run.json can be typed by anyone, so only verdicts in the event
//! log make a phase passed or a run done.

mod phase;

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::thread;

use camino::Utf8PathBuf;
use serde_json::Value;
use waypost_core::file;
use waypost_core::text::counted;
use waypost_report::{Action, CriterionClass, Event, ItemStatus, Note, Report, RunVerdict, Tone};

use super::history::{AUDIT_FAIL, AUDIT_PASS, PHASE_FAIL, PHASE_PASS, listed};
use super::manifest::{Manifest, NO_GIT, PhaseStatus, RunStatus};
use super::old_tests::TestChanges;
use super::run::{Result, Run, STATE};
use super::validate::LEGACY;

/// Attempts and the timeline are drawn from this many of the last events of their kinds.
const STORY_EVENTS: usize = 2000;
const INCIDENTS: usize = 200;

/// What the event log has for the report.
struct RunHistory {
    verdicts: HashMap<i64, Event>,
    /// The latest audit, if no phase has been checked since.
    audit: Option<Event>,
    /// Work, commands and phase checks, oldest first.
    story: Vec<Event>,
    /// Changes to the plan and failed audits, oldest first.
    incidents: Vec<Event>,
    last: Vec<Event>,
    count: usize,
}

impl RunHistory {
    /// The tests that the latest checks found weakened, or could not compare.
    fn test_warnings(&self, manifest: &Manifest) -> Vec<String> {
        let phases = manifest.phases.iter();
        let checks = phases.map(|it| (format!("Phase {}", it.id), self.verdicts.get(&it.id)));
        let checks = checks.chain([("The audit".to_owned(), self.audit.as_ref())]);
        let warnings = checks.flat_map(|(name, event)| {
            let tests = event.map(TestChanges::of).unwrap_or_default();
            let warnings = tests.warnings().into_iter();
            warnings.map(move |text| format!("{name}: {text}"))
        });
        warnings.collect()
    }
}

impl Run {
    /// Writes `report.html`, in any status, and returns its path.
    pub fn write_report(&self) -> Result<Utf8PathBuf> {
        let mut report = match self.is_legacy() {
            true => self.legacy_report()?,
            false => self.report(&self.manifest()?)?,
        };
        report.written = Some(self.clock.now());
        let path = self.root.join("report.html");
        file::replace(&path, report.to_html())?;
        self.events.append(&self.event("report.write"))?;
        Ok(path)
    }

    fn legacy_report(&self) -> Result<Report> {
        let (status, phase) = self.legacy_state()?;
        let title = self.root.file_name().unwrap_or_default();
        let text = format!(
            "{LEGACY}: this run has no run.json, so nothing in it was checked. Its STATE.md reads:"
        );
        let mut note = Note::new(Tone::Warning, text);
        note.verbatim = Some(file::read_decoded(&self.root.join(STATE))?);
        let mut report = Report::new(title, "phase", RunVerdict::Waiting);
        report.summary = Some(format!(
            "Its STATE.md says {status}, at phase {phase}. This was not checked."
        ));
        report.notes.push(note);
        Ok(report)
    }

    fn report(&self, manifest: &Manifest) -> Result<Report> {
        let (tree, history) = thread::scope(|scope| {
            let history = scope.spawn(|| self.history(manifest));
            let tree = self.work_tree().and_then(|work| work.tree());
            (
                tree,
                history.join().unwrap_or_else(|panic| resume_unwind(panic)),
            )
        });
        // A report is most needed when something is broken, git included.
        let (tree, history) = (tree.map(|tree| tree.hash), history?);
        let hash = tree.as_deref().unwrap_or_default();

        let mut report = Report::new(manifest.title(), "phase", RunVerdict::Unfinished);
        report.task = manifest.text("task").map(str::to_owned);
        report.items = self.items(manifest, &history, hash);
        self.add_verdict(&mut report, manifest, &history);
        report.notes = self.notes(manifest, &history, hash);
        let unhashed = tree
            .err()
            .map(|problem| format!("The files could not be compared with the receipts: {problem}"));
        report
            .notes
            .extend(unhashed.map(|text| Note::new(Tone::Bad, text)));
        let facts = [
            ("Run", manifest.id().to_owned()),
            ("Status", manifest.status.to_string()),
            ("Baseline", self.baseline(manifest)),
            ("Trust debt", manifest.trust_debt().to_string()),
            (
                "Strict",
                if manifest.strict { "yes" } else { "no" }.to_owned(),
            ),
            ("Events", history.count.to_string()),
        ];
        report.facts = facts.map(|(label, value)| (label.to_owned(), value)).into();
        (report.events, report.event_count) = (history.last, history.count);
        Ok(report)
    }

    fn history(&self, manifest: &Manifest) -> Result<RunHistory> {
        let kinds = [
            "phase.start",
            "command.exec",
            "failure.probe",
            PHASE_PASS,
            PHASE_FAIL,
        ];
        let (mut verdicts, mut latest, mut incidents) = (HashMap::new(), None, Vec::new());
        // These are rare, so finding them means reading the whole log. That is done once.
        let rare = [
            PHASE_PASS,
            PHASE_FAIL,
            AUDIT_PASS,
            AUDIT_FAIL,
            "plan.amend",
            "contract.changed",
        ];
        self.look_back(&rare, |event| {
            let kind = event.kind.as_str();
            let is_verdict = [PHASE_PASS, PHASE_FAIL].contains(&kind);
            if is_verdict || kind.starts_with("audit") {
                latest.get_or_insert_with(|| event.clone());
            }
            match event.phase {
                Some(id) if is_verdict => drop(verdicts.entry(id).or_insert(event)),
                _ if is_verdict || kind == AUDIT_PASS || incidents.len() == INCIDENTS => {}
                _ => incidents.push(event),
            }
            ControlFlow::Continue(())
        })?;
        verdicts.retain(|id, _| manifest.phases.iter().any(|phase| phase.id == *id));
        incidents.reverse();
        Ok(RunHistory {
            verdicts,
            audit: latest.filter(|event| event.kind.starts_with("audit")),
            story: self.last_of(&kinds, STORY_EVENTS)?,
            incidents,
            last: self.events.last(Report::EVENTS_SHOWN)?,
            count: self.events.count()?,
        })
    }

    fn add_verdict(&self, report: &mut Report, manifest: &Manifest, history: &RunHistory) {
        let audit = history.audit.as_ref().map(|event| event.kind.as_str());
        let mut phases = manifest.phases.iter().zip(&report.items);
        let unproved = phases.find(|(_, item)| item.status != ItemStatus::Passed);
        let next = manifest.next_phase().or(unproved.map(|(phase, _)| phase));
        let step = |who, what: &str, command, rest: &str| {
            Action::new(who, what).with_command(self.command_line(command, rest))
        };
        let (verdict, summary, action) = match next {
            _ if !manifest.flaws.is_empty() => (
                RunVerdict::Waiting,
                "The plan is not valid, so nothing can pass.".to_owned(),
                step("You", "Fix the plan, then check it.", "validate-run", ""),
            ),
            Some(phase) if phase.status == PhaseStatus::Blocked => {
                let (id, what) = (
                    phase.id.to_string(),
                    "Fix the cause that is shown below, then run these commands.",
                );
                let check = self.command_line("gate-phase", &id);
                let summary = format!(
                    "Phase {id}, {}, is blocked: it keeps failing its phase check.",
                    phase.name
                );
                (
                    RunVerdict::Waiting,
                    summary,
                    step("You", what, "exec", &format!("{id}\n{check}")),
                )
            }
            Some(phase) => (
                RunVerdict::Unfinished,
                format!("Phase {}, {}, has not passed yet.", phase.id, phase.name),
                step("Agent", "Continue as PROTOCOL.md describes.", "resume", ""),
            ),
            None if audit == Some(AUDIT_PASS) && manifest.status == RunStatus::Complete => {
                let tests_hold = history.test_warnings(manifest).is_empty();
                let what = match manifest.trust_debt().is_high() {
                    _ if !tests_hold => "Read the changed tests, then review the other changes.",
                    true => {
                        "Review the changes closely: many criteria are only claimed by the agent."
                    }
                    false => "Review the changes in your checkout.",
                };
                let summary = match tests_hold {
                    true => "Every phase passed, and the final audit found no gap.",
                    false => {
                        "Every phase and the audit passed, but with a warning about changed tests."
                    }
                };
                (
                    RunVerdict::Done,
                    summary.to_owned(),
                    Action::new("You", what),
                )
            }
            None if manifest.status == RunStatus::Blocked => (
                RunVerdict::Waiting,
                "The final audit keeps failing.".to_owned(),
                step(
                    "You",
                    "Close the gaps below, then audit again.",
                    "audit",
                    "",
                ),
            ),
            None if audit == Some(AUDIT_FAIL) => (
                RunVerdict::Unfinished,
                "Every phase passed, but the final audit found gaps.".to_owned(),
                step(
                    "Agent",
                    "Close the gaps below, then audit again.",
                    "audit",
                    "",
                ),
            ),
            None => (
                RunVerdict::Unfinished,
                "Every phase passed, but the final audit has not passed yet.".to_owned(),
                step("Agent", "Run the audit.", "audit", ""),
            ),
        };
        (report.verdict, report.summary, report.next) = (verdict, Some(summary), vec![action]);
        if verdict == RunVerdict::Done {
            let criteria = manifest.phases.iter().flat_map(|phase| &phase.criteria);
            let by_eye = criteria.filter(|it| it.class == CriterionClass::Human);
            report
                .next
                .extend(by_eye.map(|it| Action::new("You", format!("Check by eye: {}", it.text))));
        }
    }

    fn notes(&self, manifest: &Manifest, history: &RunHistory, tree: &str) -> Vec<Note> {
        let gaps = history
            .audit
            .as_ref()
            .map(|audit| listed(audit, "gaps"))
            .unwrap_or_default();
        let unsealed = self
            .compare_with_seal(manifest)
            .map_or_else(|it| vec![it.to_string()], |it| it.changed);
        let (audits, amendments): (Vec<_>, Vec<_>) = history
            .incidents
            .iter()
            .partition(|it| it.kind == AUDIT_FAIL);
        let mut amendments: Vec<_> = amendments.into_iter().map(amendment).collect();
        amendments.dedup();
        let earlier = audits.into_iter().flat_map(|audit| listed(audit, "gaps"));
        let earlier: BTreeSet<_> = earlier.filter(|gap| !gaps.contains(gap)).collect();
        let lists = [
            (
                Tone::Bad,
                "The plan has errors:".to_owned(),
                manifest.errors(),
            ),
            (
                Tone::Bad,
                format!("The last audit found {}:", counted(gaps.len(), "gap")),
                gaps,
            ),
            (
                Tone::Bad,
                "The plan differs from the one that was sealed, in:".to_owned(),
                unsealed,
            ),
            (
                Tone::Warning,
                "Existing tests were changed, and the work is not proved with the old ones:"
                    .to_owned(),
                history.test_warnings(manifest),
            ),
            (
                Tone::Warning,
                "The plan was changed during the run:".to_owned(),
                amendments,
            ),
            (
                Tone::Plain,
                "An earlier audit found:".to_owned(),
                Vec::from_iter(earlier),
            ),
        ];
        let lists = lists
            .into_iter()
            .filter(|(.., details)| !details.is_empty());
        let lists = lists.map(|(tone, text, details)| {
            let mut note = Note::new(tone, text);
            note.details = details;
            note
        });

        let passed = history
            .audit
            .as_ref()
            .filter(|audit| audit.kind == AUDIT_PASS);
        let audited = passed
            .and_then(|audit| audit.data.get("tree"))
            .and_then(Value::as_str);
        let remarks = [
            (
                self.baseline(manifest) == NO_GIT,
                "Scope checks were skipped: the run has no git baseline. Nor were changed tests looked for.",
            ),
            (
                audited.is_some_and(|it| it != tree),
                "Files have changed since the audit, so it does not cover them.",
            ),
        ];
        let remarks = remarks.into_iter().filter(|&(holds, _)| holds);
        lists
            .chain(remarks.map(|(_, text)| Note::new(Tone::Warning, text)))
            .collect()
    }
}

fn amendment(event: &Event) -> String {
    match event.kind.as_str() {
        "plan.amend" => format!("plan.amend: {}", event.summary()),
        kind => format!("{kind}: {}", listed(event, "fields").join(", ")),
    }
}
