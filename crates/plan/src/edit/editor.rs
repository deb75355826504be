//! The rules for a change that someone asks for, whichever way they ask.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use waypost_core::text::{name_key, quoted};
use waypost_core::{Date, Level, Minutes, Problem};

use super::follow_up::FollowUp;
use super::split::Split;
use super::{StepLines, add_revision, no_such_step, record_effort, set_fields};
use crate::lint::listed;
use crate::parse::field::Key;
use crate::{Actor, Plan, ProjectFacts, Step, StepKind, StepStatus};

/// Makes changes on someone's behalf, each with a dated line under `## Revisions`.
///
/// It refuses to add a lint error, to complete a step whose dependencies are open, and to pass or
/// reassign a gate for anyone but the people that the gate names.
#[derive(Clone, Copy, Debug)]
pub struct Editor<'a> {
    facts: &'a ProjectFacts,
    today: Date,
    by: Option<&'a str>,
}

/// A changed plan. It serializes without its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Edited {
    /// The whole new plan.
    #[serde(skip)]
    pub text: String,
    /// The step that changed.
    pub step: String,
    /// What was added under `## Revisions`, after the date.
    pub revision: String,
    /// The final step's `earliest` before the change, if the plan could be scheduled.
    pub earliest_before: Option<Date>,
    /// The same, after it.
    pub earliest: Option<Date>,
    /// How many days later that is.
    pub moved_days: Option<i64>,
    /// The new status line.
    pub line: Option<String>,
}

impl<'a> Editor<'a> {
    /// An editor for nobody in particular, who can pass no gate. `role` is the caller's
    /// `WAYPOST_ROLE`.
    ///
    /// # Errors
    /// There is a role: an agent that waypost started may not change the plan that judges it.
    pub fn new(facts: &'a ProjectFacts, today: Date, role: Option<&str>) -> Result<Self, Problem> {
        if let Some(role) = role.map(quoted) {
            let message = format!("WAYPOST_ROLE is {role}, and an agent may not change the plan");
            return Err(Problem::new(message).with_advice("ask a person to make this change"));
        }
        let by = None;
        Ok(Self { facts, today, by })
    }

    /// The same editor, acting for `person`: a slug, or a name such as `Ada Moss`.
    #[must_use]
    pub fn by(self, person: &'a str) -> Self {
        let by = Some(person.trim()).filter(|person| !person.is_empty());
        Self { by, ..self }
    }

    /// Marks the step `id` done today, with the effort that it `took`.
    ///
    /// # Errors
    /// There is no such step, it is done already, or a rule refuses.
    pub fn done(&self, text: &str, id: &str, took: Option<Minutes>) -> Result<Edited, Problem> {
        let before = Plan::parse(text);
        let step = find(&before, id)?;
        if step.is_done() {
            let message = format!("{} is already {}", quoted(id), step.status);
            return Err(Problem::new(message).at_line(text, step.line));
        }
        let status = StepStatus::Done(Some(self.today)).to_string();
        let mut edited = set_fields(text, id, &[("status", &status)])?;
        let mut note = format!("{id} done{}", self.signature());
        if let Some(took) = took {
            let who = self
                .by
                .map_or(String::new(), |by| format!("{}, ", key_of(by)));
            edited = record_effort(&edited, id, took, &format!("{who}{}", self.today))?;
            note += &format!(", took {took}");
            let kept = StepLines::find(&edited, id)?
                .value("estimated")
                .unwrap_or_default();
            let lost = StepLines::find(text, id)?
                .value("effort")
                .filter(|it| !kept.starts_with(it));
            note.extend(lost.map(|effort| format!("; effort was {effort}")));
        }
        self.conclude((text, &before), &edited, id, note)
    }

    /// Sets fields of the step `id`, as [`set_fields`] does.
    ///
    /// # Errors
    /// There is no such step, a value spans lines or would not be read, or a rule refuses.
    pub fn set(&self, text: &str, id: &str, fields: &[(&str, &str)]) -> Result<Edited, Problem> {
        let before = Plan::parse(text);
        before.check_editable()?;
        let (lines, mut changes) = (StepLines::find(text, id)?, Vec::new());
        for &(key, value) in fields {
            if let Some(line) = lines.continuation_of(key) {
                let problem = Problem::new(format!("{} runs on to this line", quoted(key)));
                return Err(problem
                    .at_line(text, line)
                    .with_advice("join the lines first, or delete this one"));
            }
            if let (None, Some(meant)) = (Key::named(key), Key::meant_by(key))
                && !value.is_empty()
            {
                let problem = Problem::new(format!("{} is not a field", quoted(key)));
                return Err(problem.with_advice(format!("did you mean `{}`?", meant.name())));
            }
            let is_step = |id: &str| before.step(id).is_some();
            let unread = |key: &Key| !value.trim().is_empty() && !key.takes(value, is_step);
            let wanted = match Key::named(key).filter(unread) {
                Some(Key::Parts) => Some(("step", "`parts` takes ids, as in `s02, s03`")),
                Some(Key::Closes) => Some(("issue", "write `#12`, or `OWNER/REPO#12`")),
                _ => None,
            };
            if let Some((what, advice)) = wanted {
                let problem = Problem::new(format!("{} names no {what}", quoted(value)));
                return Err(problem.with_advice(advice));
            }
            if value.trim().contains(['\n', '\r']) {
                let message = format!("the value of {} must be one line", quoted(key));
                return Err(Problem::new(message));
            }
            changes.push(match value.trim() {
                "" => format!("{key} removed"),
                value => format!("{key} set to {value}"),
            });
        }
        let edited = set_fields(text, id, fields)?;
        let note = format!("{id} changed{}: {}", self.signature(), changes.join("; "));
        self.conclude((text, &before), &edited, id, note)
    }

    /// Adds a step for the agent that carries `comment` on the gate or done step `id`. The gate, or
    /// the next open ones after that step, then wait on it. The result names the new step.
    ///
    /// # Errors
    /// There is no such step, or a rule refuses.
    #[doc(hidden)]
    pub fn follow_up(&self, text: &str, id: &str, comment: &str) -> Result<Edited, Problem> {
        let before = Plan::parse(text);
        let follow_up = FollowUp::on(&before, find(&before, id)?);
        let edited = follow_up.added_to(text, self.by, comment)?;
        let note = format!(
            "{id} rejected{}; {} follows it up",
            self.signature(),
            follow_up.id
        );
        Ok(Edited {
            step: follow_up.id,
            ..self.conclude((text, &before), &edited, id, note)?
        })
    }

    /// Puts the steps of `proposal`, a plan's text, before the step `id`, and makes them its parts.
    ///
    /// # Errors
    /// The step may not be split, or the proposal asks for what a part may not.
    #[doc(hidden)]
    pub fn split(&self, text: &str, id: &str, proposal: &str) -> Result<Edited, Problem> {
        let before = Plan::parse(text);
        let split = Split::of(&before, find(&before, id)?, proposal)?;
        self.conclude((text, &before), &split.added_to(text)?, id, split.note())
    }

    /// Makes `lines` the `verify` of the step `id`, marked as a tester's. None removes both.
    ///
    /// # Errors
    /// The step has lines of a person's, or one would not be read back as it is.
    #[doc(hidden)]
    pub fn testers_checks(
        &self,
        text: &str,
        id: &str,
        lines: &[String],
    ) -> Result<Edited, Problem> {
        let before = Plan::parse(text);
        let step = find(&before, id)?;
        if !(step.verify.is_empty() || step.has_testers_checks()) {
            return Err(Problem::new(format!(
                "{} has checks of a person's",
                quoted(id)
            )));
        }
        let (stamp, what) = match lines {
            [] => (String::new(), "withdrawn"),
            _ => (crate::model::testers_stamp(lines), "written"),
        };
        let verify = [""].into_iter().chain(lines.iter().map(String::as_str));
        let fields = verify
            .map(|line| ("verify", line))
            .chain([("checks-by", &*stamp)]);
        let edited = set_fields(text, id, &Vec::from_iter(fields))?;
        if find(&Plan::parse(&edited), id)?.verify != lines {
            return Err(Problem::new(format!(
                "the tester's lines for {} cannot be written in a plan",
                quoted(id)
            )));
        }
        self.conclude(
            (text, &before),
            &edited,
            id,
            format!("{id} checks {what} by the tester"),
        )
    }

    fn signature(&self) -> String {
        let by = self.by.map(key_of);
        by.map_or(String::new(), |by| format!(" by {by}"))
    }

    /// Judges the change by its outcome, so that no way of asking gets around a rule.
    fn conclude(
        &self,
        (text, before): (&str, &Plan),
        edited: &str,
        id: &str,
        revision: String,
    ) -> Result<Edited, Problem> {
        let edited = add_revision(edited, self.today, &revision);
        let after = Plan::parse(&edited);
        let (old, new) = (find(before, id)?, find(&after, id)?);
        self.check_gate(old, new)
            .and_then(|()| check_dependencies(&after, old, new))
            .and_then(|()| self.check_lint(before, &after))
            .and_then(|()| check_all_is_read(old, new))
            .map_err(|problem| problem.at_line(text, old.line))?;

        let status = |plan: &Plan| plan.status(self.facts, self.today).ok();
        let earliest_before = status(before).and_then(|status| status.earliest);
        let status = status(&after);
        let earliest = status.as_ref().and_then(|status| status.earliest);
        Ok(Edited {
            text: edited,
            step: id.to_owned(),
            revision,
            earliest_before,
            earliest,
            moved_days: earliest.zip(earliest_before).map(|(a, b)| a.days_since(b)),
            line: status.map(|status| status.line),
        })
    }

    fn check_gate(&self, old: &Step, new: &Step) -> Result<(), Problem> {
        let passes = (old.is_open() && !new.is_open()) || (new.is_done() && !old.is_done());
        // `kind: gate (legal)` is not read, but it is no way around the gate either.
        let is_gate = |step: &Step| {
            let unknown = step.unknown_kind.as_deref().unwrap_or_default();
            step.kind == StepKind::Gate || unknown.to_lowercase().contains("gate")
        };
        let gate = match (is_gate(old), is_gate(new)) {
            (true, _) => old,
            (_, true) if passes => new,
            _ => return Ok(()),
        };
        let named: Vec<_> = gate.actors.iter().filter_map(human).collect();
        let is_handed_on = !is_gate(new) || (new.actors != old.actors && !named.is_empty());
        let is_named = self.by.is_some_and(|by| named.contains(&key_of(by)));
        if is_named || !(passes || is_handed_on) {
            return Ok(());
        }
        let (id, deed) = (quoted(&gate.id), if passes { "pass" } else { "reassign" });
        Err(if named.is_empty() {
            Problem::new(format!("the gate {id} names nobody who could {deed} it"))
                .with_advice("first give it a person as its `actor`")
        } else {
            let named = listed(&named, " or ");
            Problem::new(format!("only {named} can {deed} the gate {id}"))
                .with_advice("ask them to run this command with `--by` and their name")
        })
    }

    fn check_lint(&self, before: &Plan, after: &Plan) -> Result<(), Problem> {
        let errors = |plan: &Plan| {
            let findings = plan.lint(self.facts).into_iter();
            let errors = findings.filter(|finding| finding.level == Level::Error);
            errors.map(|error| ((error.code, error.message), error.step))
        };
        // Counted, since a parse problem names no step and its line may have moved.
        let mut known = HashMap::new();
        errors(before).for_each(|error| *known.entry(error).or_insert(0) += 1);
        let added = errors(after).find(|error| {
            let left = known.entry(error.clone()).or_insert(0);
            *left -= 1;
            *left < 0
        });
        added.map_or(Ok(()), |((code, message), _)| {
            let message = format!("this change would add an error: {message} [{code}]");
            Err(Problem::new(message))
        })
    }
}

fn check_dependencies(plan: &Plan, old: &Step, new: &Step) -> Result<(), Problem> {
    if old.is_done() || !new.is_done() {
        return Ok(());
    }
    let after: HashSet<_> = old.after.iter().chain(&new.after).collect();
    let open = plan.steps.iter().filter(|it| it.is_open());
    let open: Vec<_> = open
        .map(|it| &it.id)
        .filter(|id| after.contains(id))
        .collect();
    if open.is_empty() {
        return Ok(());
    }
    let message = format!("{} still waits on {}", quoted(&new.id), listed(&open, ", "));
    Err(Problem::new(message).with_advice("what it waits on must first be done or skipped"))
}

fn check_all_is_read(old: &Step, new: &Step) -> Result<(), Problem> {
    let added = new
        .ignored
        .last()
        .filter(|_| new.ignored.len() > old.ignored.len());
    added.map_or(Ok(()), |why| Err(Problem::new(&why.why)))
}

fn find<'p>(plan: &'p Plan, id: &str) -> Result<&'p Step, Problem> {
    plan.check_editable()?;
    let known = plan.steps.iter().map(|step| step.id.as_str());
    plan.step(id).ok_or_else(|| no_such_step(id, known))
}

/// The key of an actor who can decide.
fn human(actor: &Actor) -> Option<String> {
    matches!(actor, Actor::Person(_) | Actor::Outside(_)).then(|| key_of(&actor.to_string()))
}

/// One spelling for `Ada Moss` and `ada-moss`, and for an outside party with or without its label.
fn key_of(name: &str) -> String {
    name_key(crate::value::after_prefix(name, "outside:").unwrap_or(name))
}
