//! What the event log says of the present plan. Verdicts on an earlier plan do not count.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::Value;
use waypost_core::text::one_line;
use waypost_report::Event;

use super::manifest::Manifest;
use super::run::{Result, Run};

pub(super) const PHASE_PASS: &str = "phase.gate.pass";
pub(super) const PHASE_FAIL: &str = "phase.gate.fail";
pub(super) const AUDIT_PASS: &str = "audit.pass";
pub(super) const AUDIT_FAIL: &str = "audit.fail";
const NEW_PLAN: [&str; 2] = ["run.init", "run.compiled"];

/// From this many failures in a row, a person takes over.
pub(super) const HANDOFF_FAILURES: usize = 3;
/// An event lists this many errors or paths.
const LISTED: usize = 200;

impl Run {
    /// Visits the events of `kinds` since the plan was made, newest first.
    pub(super) fn look_back(
        &self,
        kinds: &[&str],
        mut visit: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<()> {
        let words = [kinds, &NEW_PLAN].concat();
        Ok(self
            .events
            .search(&words, |event| match event.kind.as_str() {
                kind if NEW_PLAN.contains(&kind) => Break(()),
                kind if kinds.contains(&kind) => visit(event),
                _ => Continue(()),
            })?)
    }

    /// The last `count` events of `kinds`, oldest first.
    pub(super) fn last_of(&self, kinds: &[&str], count: usize) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.look_back(kinds, |event| {
            events.push(event);
            stop_if(events.len() == count)
        })?;
        events.reverse();
        Ok(events)
    }

    /// How often the check of `phase`, or with `None` the audit, has failed since it last passed.
    pub(super) fn failures_in_a_row(&self, phase: Option<i64>) -> Result<usize> {
        let [pass, fail] = match phase {
            Some(_) => [PHASE_PASS, PHASE_FAIL],
            None => [AUDIT_PASS, AUDIT_FAIL],
        };
        let mut failures = 0;
        self.look_back(&[pass, fail], |event| {
            let concerned = phase.is_none() || event.phase == phase;
            failures += usize::from(concerned && event.kind == fail);
            stop_if(concerned && event.kind == pass)
        })?;
        Ok(failures)
    }

    /// The latest verdict of each phase's check.
    pub(super) fn verdicts(&self, manifest: &Manifest) -> Result<HashMap<i64, Event>> {
        let mut open: HashSet<_> = manifest.phases.iter().map(|phase| phase.id).collect();
        let mut verdicts = HashMap::new();
        self.look_back(&[PHASE_PASS, PHASE_FAIL], |event| {
            if let Some(id) = event.phase.filter(|id| open.remove(id)) {
                verdicts.insert(id, event);
            }
            stop_if(open.is_empty())
        })?;
        Ok(verdicts)
    }
}

pub(super) fn stop_if(done: bool) -> ControlFlow<()> {
    if done { Break(()) } else { Continue(()) }
}

/// `list`, small enough for an event.
pub(super) fn abridged(list: &[String]) -> Value {
    let more = list.len().saturating_sub(LISTED);
    let listed = list.iter().take(LISTED).map(|text| one_line(text, 500));
    listed
        .chain((more > 0).then(|| format!("and {more} more")))
        .collect()
}

/// The list under `key` in the data of `event`.
pub(super) fn listed(event: &Event, key: &str) -> Vec<String> {
    let items = event
        .data
        .get(key)
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    items
        .filter_map(|item| item.as_str().map(str::to_owned))
        .collect()
}
