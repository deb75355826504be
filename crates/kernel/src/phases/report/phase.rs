//! Each phase as an item of the report.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use waypost_core::Timestamp;
use waypost_report::{Attempt, CheckResult, Event, Item, ItemStatus, Span};
use waypost_verify::EvidenceState;
use waypost_verify::change::Finder;

use super::RunHistory;
use crate::phases::audit::status_gap;
use crate::phases::history::{PHASE_FAIL, PHASE_PASS, listed};
use crate::phases::manifest::{Manifest, Phase, PhaseStatus};
use crate::phases::old_tests::TestChanges;
use crate::phases::phase_check::LogState;
use crate::phases::run::Run;

impl Run {
    pub(super) fn items(&self, manifest: &Manifest, history: &RunHistory, tree: &str) -> Vec<Item> {
        let phases = manifest.phases.iter();
        let logs: Vec<_> = phases
            .map(|it| self.log_states(manifest, it, tree))
            .collect();
        let proofs = logs
            .iter()
            .flatten()
            .filter(|log| log.inspection.is_proof());
        let proofs: HashMap<_, _> = proofs.map(|log| (log.id.as_str(), log)).collect();
        let check = |log: &LogState| {
            // A later phase has passed the same command on this very tree.
            let outrun =
                log.inspection.state == EvidenceState::Stale && log.inspection.failure.is_none();
            let log = proofs
                .get(log.id.as_str())
                .filter(|_| outrun)
                .unwrap_or(&log);
            CheckResult::new(
                &log.command,
                &log.inspection,
                self.logs(log.phase).excerpt(&log.id),
            )
        };
        let items = manifest.phases.iter().zip(&logs).map(|(phase, logs)| {
            let mut item = self.item(phase, history);
            item.checks = logs.iter().map(check).collect();
            item
        });
        items.collect()
    }

    fn item(&self, phase: &Phase, history: &RunHistory) -> Item {
        let story: Vec<_> = history
            .story
            .iter()
            .filter(|it| it.phase == Some(phase.id))
            .collect();
        let verdict = history.verdicts.get(&phase.id);
        let gap = status_gap(phase, &history.verdicts);
        let status = match phase.status {
            _ if gap.is_none() => ItemStatus::Passed,
            PhaseStatus::Blocked => ItemStatus::Blocked,
            PhaseStatus::Pending if story.is_empty() => ItemStatus::Pending,
            _ => ItemStatus::InProgress,
        };
        let paths = |key| {
            let passes = story.iter().copied().filter(|it| it.kind == PHASE_PASS);
            let paths = passes.chain(verdict).flat_map(|it| listed(it, key));
            Vec::from_iter(BTreeSet::from_iter(paths))
        };

        let files = Finder::new(&self.evidence_root(phase.id)).count_files();
        let last = verdict.map(|it| it.kind.trim_start_matches("phase.gate.").to_owned());
        let facts = [
            ("Status", Some(phase.status.to_string())),
            ("Last phase check", last),
            ("Evidence files", Some(files.to_string())),
        ];
        let facts = facts
            .into_iter()
            .filter_map(|(label, it)| Some((label.to_owned(), it?)));
        let mut item = Item::new(phase.id.to_string(), &phase.name, status);
        item.reason = match gap {
            Some(gap) if phase.is_complete() => Some(format!("It is marked complete, but {gap}.")),
            _ if phase.commands.is_empty() => {
                Some("It has no command, so no machine checks its criteria.".to_owned())
            }
            _ => None,
        };
        item.criteria.clone_from(&phase.criteria);
        item.attempts = attempts(&story);
        item.files_changed = paths("changed");
        item.changed_tests = paths("changed_tests");
        item.spans = spans(&story);
        item.facts = facts.collect();
        item
    }
}

fn attempts(story: &[&Event]) -> Vec<Attempt> {
    let mut attempts = Vec::<Attempt>::new();
    for event in story {
        match (event.kind.as_str(), attempts.last_mut()) {
            (PHASE_PASS, _) => {
                let outcome = match &TestChanges::of(event).warnings()[..] {
                    [] => "Passed the phase check.".to_owned(),
                    all => format!("Passed the phase check with a warning: {}.", all.join("; ")),
                };
                attempts.push(Attempt::new(true, outcome));
            }
            (PHASE_FAIL, _) => {
                let outside = listed(event, "outside").into_iter();
                let outside = outside.map(|path| format!("out of scope: `{path}`"));
                let mut attempt = Attempt::new(false, "Failed the phase check.");
                attempt.caught = listed(event, "errors").into_iter().chain(outside).collect();
                attempts.push(attempt);
            }
            ("failure.probe", Some(failed)) if !failed.passed => {
                failed.outcome = format!(
                    "Failed the phase check. The agent’s diagnosis: {}",
                    event.summary()
                );
            }
            _ => {}
        }
    }
    attempts
}

/// Each event ends a stretch of work, or of repair after a failed phase check. A command is a
/// stretch too.
fn spans(story: &[&Event]) -> Vec<Span> {
    let (mut spans, mut since, mut activity) = (Vec::new(), None::<Timestamp>, "work");
    for event in story {
        let millis = |key| event.data.get(key).and_then(Value::as_i64);
        let ended = millis("ended_ms").map(Timestamp::from_unix_millis);
        let Some(end) = ended.or_else(|| Timestamp::parse(&event.ts)) else {
            continue;
        };
        let took = millis("duration_ms");
        let start =
            Timestamp::from_unix_millis(end.unix_millis().saturating_sub(took.unwrap_or(0)));
        // Less than a second may be nothing but the rounding of `ts`.
        let worked = since.filter(|&since| start.since(since).as_secs() > 0);
        spans.extend(worked.map(|since| Span::new(activity, since, start)));
        spans.extend(took.map(|_| Span::new("checks", start, end)));
        since = (event.kind != PHASE_PASS).then_some(end);
        if event.kind == PHASE_FAIL {
            activity = "repair";
        }
    }
    spans
}
