//! From JSON to a [`Manifest`], noting every flaw on the way instead of stopping at the first.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use waypost_core::text::one_line;
use waypost_report::{Criterion, CriterionClass};
use waypost_verify::check::log_name;

use super::{Flaw, Manifest, Phase, SCHEMA_VERSION, TESTS_MAY_CHANGE, filled, order};

pub(super) fn manifest(raw: Map<String, Value>) -> Manifest {
    let (raw, mut reader) = (Value::Object(raw), Reader::default());
    if raw["schema_version"] != SCHEMA_VERSION {
        reader.flaw(format!("schema_version must be \"{SCHEMA_VERSION}\""));
    }
    let run = &raw["run"];
    if filled(run.get("id")).is_none() {
        reader.flaw("run.id is missing");
    }
    reader.spelling(run, &["baseline_ref", "strict", "status"]);
    if !matches!(run["baseline_ref"], Value::Null | Value::String(_)) {
        reader.flaw("baseline_ref must be a string");
    }
    let status = reader.status(
        run,
        "PLANNING, READY_TO_DISPATCH, IN_PROGRESS, AUDIT_PENDING, COMPLETE or BLOCKED",
    );
    let strict = reader.flag(run, "strict");
    let commands = reader.commands(&raw["commands"]);

    let listed = reader.list(&raw, "phases");
    if listed.is_empty() {
        reader.flaw("no phases: `phases` must list at least one");
    }
    let phases = listed.iter().enumerate();
    let phases = phases.filter_map(|(index, phase)| reader.phase(index, phase, &commands));
    let phases: Vec<_> = phases.collect();
    reader.flaws.extend(order::flaws(&phases));
    Manifest {
        raw: match raw {
            Value::Object(raw) => raw,
            _ => Map::new(),
        },
        status,
        strict,
        commands,
        phases,
        flaws: reader.flaws,
    }
}

#[derive(Default)]
struct Reader {
    flaws: Vec<Flaw>,
    /// The phase being read: its place in the list, and what messages call it.
    within: Option<(usize, String)>,
}

impl Reader {
    fn flaw(&mut self, text: impl Display) {
        self.flaws.push(match &self.within {
            Some((index, name)) => Flaw {
                phase: Some(*index),
                text: format!("{name}: {text}"),
            },
            None => Flaw {
                phase: None,
                text: text.to_string(),
            },
        });
    }

    /// Unknown keys are kept, but `allowedPaths` must not silently allow everything.
    fn spelling(&mut self, object: &Value, known: &[&str]) {
        let letters = |key: &str| key.replace(['_', '-', ' '], "").to_lowercase();
        for key in object.as_object().into_iter().flat_map(Map::keys) {
            let absent = known.iter().filter(|&&it| object.get(it).is_none());
            if let Some(meant) = absent.into_iter().find(|it| letters(it) == letters(key)) {
                self.flaw(format!("write `{meant}` in place of `{key}`"));
            }
        }
    }

    fn status<T: DeserializeOwned + Default>(&mut self, object: &Value, known: &str) -> T {
        let status = &object["status"];
        let read = serde_json::from_value::<Option<T>>(status.clone());
        if read.is_err() {
            self.flaw(format!("unknown status {}; use {known}", shown(status)));
        }
        read.ok().flatten().unwrap_or_default()
    }

    fn flag(&mut self, object: &Value, key: &str) -> bool {
        if !matches!(object[key], Value::Null | Value::Bool(_)) {
            self.flaw(format!("{key} must be true or false, without quotes"));
        }
        object[key] == true
    }

    fn list<'a>(&mut self, object: &'a Value, key: &str) -> &'a [Value] {
        match &object[key] {
            Value::Array(items) => return items,
            Value::Null => {}
            _ => self.flaw(format!("{key} must be a list")),
        }
        &[]
    }

    fn texts(&mut self, object: &Value, key: &str, noun: &str) -> Vec<String> {
        let (mut texts, mut seen) = (Vec::new(), HashSet::new());
        for item in self.list(object, key) {
            match filled(Some(item)) {
                Some(text) => texts.extend(seen.insert(text).then(|| text.to_owned())),
                None if item.is_string() => self.flaw(format!("blank {noun}")),
                None => self.flaw(format!(
                    "{key} holds {}, which is not a string",
                    shown(item)
                )),
            }
        }
        texts
    }

    fn commands(&mut self, commands: &Value) -> HashMap<String, String> {
        let records: Vec<_> = match commands {
            Value::Array(list) => list.iter().map(|it| (filled(it.get("id")), it)).collect(),
            Value::Object(map) => map.iter().map(|(id, it)| (Some(id.trim()), it)).collect(),
            Value::Null => Vec::new(),
            _ => {
                self.flaw("commands must be a list or an object");
                Vec::new()
            }
        };
        let (mut lines, mut logs) = (HashMap::new(), HashMap::new());
        for (id, record) in records {
            let Some(id) = id else {
                self.flaw(format!("the command {} has no id", shown(record)));
                continue;
            };
            match filled(record.get("command").or(Some(record))) {
                Some(line) => drop(lines.insert(id.to_owned(), line.to_owned())),
                None => self.flaw(format!("command {id} has no command line")),
            }
            // Many file systems ignore case.
            match logs.insert(log_name(id).to_ascii_lowercase(), id) {
                Some(other) if other == id => self.flaw(format!("duplicate command id {id}")),
                Some(other) => self.flaw(format!("command ids {other} and {id} share a log name")),
                None => {}
            }
        }
        lines
    }

    fn phase(
        &mut self,
        index: usize,
        raw: &Value,
        known: &HashMap<String, String>,
    ) -> Option<Phase> {
        self.within = Some((index, format!("entry {} of phases", index + 1)));
        let Some(id) = raw.get("id").and_then(integer) else {
            match raw.get("id") {
                None => self.flaw("missing id"),
                Some(id) => self.flaw(format!("non-integer phase id {}", shown(id))),
            }
            return None;
        };
        self.within = Some((index, format!("phase {id}")));
        let lists = [
            "allowed_paths",
            "depends_on",
            "commands",
            "deliverables",
            "required_evidence",
        ];
        self.spelling(raw, &lists);
        self.spelling(raw, &["status", "final", TESTS_MAY_CHANGE]);
        let phase = Phase {
            index,
            id,
            name: filled(raw.get("name")).unwrap_or_default().to_owned(),
            status: self.status(raw, "pending, in_progress, complete or blocked"),
            allowed_paths: self.texts(raw, "allowed_paths", "allowed path"),
            depends_on: self.dependencies(raw),
            criteria: self.criteria(raw),
            commands: self.texts(raw, "commands", "command id"),
            deliverables: self.texts(raw, "deliverables", "deliverable"),
            required_evidence: self.texts(raw, "required_evidence", "evidence entry"),
            is_final: self.flag(raw, "final"),
            tests_may_change: self.flag(raw, TESTS_MAY_CHANGE),
        };
        if phase.name.is_empty() {
            self.flaw("missing name");
        }
        for unknown in phase.commands.iter().filter(|id| !known.contains_key(*id)) {
            self.flaw(format!("unknown command id {unknown}"));
        }
        Some(phase)
    }

    fn dependencies(&mut self, phase: &Value) -> Vec<i64> {
        let mut ids = Vec::new();
        for item in self.list(phase, "depends_on") {
            match integer(item) {
                Some(id) => ids.push(id),
                None => self.flaw(format!("depends on missing phase {}", shown(item))),
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn criteria(&mut self, phase: &Value) -> Vec<Criterion> {
        let listed = self.list(phase, "criteria");
        if listed.is_empty() {
            self.flaw("missing criteria");
        }
        listed.iter().map(|raw| self.criterion(raw)).collect()
    }

    fn criterion(&mut self, raw: &Value) -> Criterion {
        if !raw.is_object() && !raw.is_string() {
            self.flaw(format!(
                "the criterion {} is neither a string nor an object",
                shown(raw)
            ));
        }
        self.spelling(raw, &["verification"]);
        let verification = &raw["verification"];
        let class = verification.as_str().and_then(CriterionClass::named);
        if class.is_none() && !verification.is_null() {
            let given = shown(verification);
            self.flaw(format!(
                "unknown verification {given}; use mechanical, human or trust-prior"
            ));
        }
        let text = filled(raw.get("text").or(raw.get("id")).or(Some(raw)));
        Criterion::new(text.unwrap_or_default(), class.unwrap_or_default())
    }
}

fn integer(id: &Value) -> Option<i64> {
    id.as_i64().or_else(|| id.as_str()?.trim().parse().ok())
}

fn shown(value: &Value) -> String {
    one_line(&value.to_string(), 80)
}
