//! Making one copy's changes again on another copy of the same record. It goes by sections, and in
//! a step by fields, so changes that a merge of lines would call a conflict are mostly none.

use std::collections::{HashMap, HashSet};

use waypost_codec::Body;
use waypost_core::Problem;

use super::set_fields;
use crate::parse::Section;
use crate::parse::field::{Field, KEYS, Key};
use crate::parse::step::id_and_title;
use crate::{TimeSource, value};

/// One of two copies that have both changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The one here.
    Ours,
    /// The one that was fetched.
    Theirs,
}

/// Something as two copies began, and as each has it now.
#[derive(Clone, Copy, Debug)]
pub struct Versions<T> {
    /// What both began with.
    pub base: T,
    /// What is here.
    pub ours: T,
    /// What was fetched.
    pub theirs: T,
}

impl<T> Versions<T> {
    /// Something about each.
    pub fn map<'v, U>(&'v self, mut about: impl FnMut(&'v T) -> U) -> Versions<U> {
        Versions {
            base: about(&self.base),
            ours: about(&self.ours),
            theirs: about(&self.theirs),
        }
    }

    /// The version of `side`.
    pub fn of(&self, side: Side) -> &T {
        match side {
            Side::Ours => &self.ours,
            Side::Theirs => &self.theirs,
        }
    }

    /// The side that has all changes, unless each has one of its own.
    pub fn ahead(&self) -> Option<Side>
    where
        T: PartialEq,
    {
        match self.ours == self.base || self.ours == self.theirs {
            true => Some(Side::Theirs),
            false => (self.theirs == self.base).then_some(Side::Ours),
        }
    }
}

/// Their text with our changes. `status_of` may say whose status a step gets.
///
/// # Errors
/// Both have changed the same field or prose, or the order of the sections.
pub fn replay(
    texts: Versions<&str>,
    status_of: &dyn Fn(&str) -> Option<Side>,
) -> Result<String, Problem> {
    let outlines = texts.map(|text| Outline::of(text));
    let newline = if texts.theirs.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut merged = String::new();
    for name in order(&outlines)? {
        let parts = outlines.map(|it| it.parts.get(name).copied());
        let bodies = parts.map(|it| it.map(str::trim_end));
        let body = match name.kind {
            Kind::Step => step(name.text, bodies, status_of)?,
            Kind::Other => section(name.text, bodies, newline)?,
        };
        let Some(body) = body else { continue };
        if !merged.is_empty() && !merged.ends_with('\n') && merged != "\u{feff}" {
            merged += newline;
        }
        let gaps = parts.map(|it| it.map(|part| &part[part.trim_end().len()..]));
        let gap = gaps.of(gaps.ahead().unwrap_or(Side::Theirs));
        merged += &(body + gap.unwrap_or(newline));
    }
    Ok(merged)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Step,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Name<'a> {
    kind: Kind,
    /// A step's id, or a heading. It is empty for what comes before the first.
    text: &'a str,
    /// How many earlier parts have the same.
    repeat: usize,
}

/// A text, cut before each section and each step.
#[derive(Default)]
struct Outline<'a> {
    names: Vec<Name<'a>>,
    parts: HashMap<Name<'a>, &'a str>,
}

impl<'a> Outline<'a> {
    fn of(text: &'a str) -> Self {
        let (mut starts, mut has_steps) = (vec![(Kind::Other, "", 0)], false);
        for heading in Body::of(text).headings() {
            if heading.level == 2 {
                has_steps = Section::named(heading.text) == Section::Steps;
                starts.push((Kind::Other, heading.text, heading.span.start));
            } else if heading.level == 3 && has_steps {
                starts.push((Kind::Step, id_and_title(heading.text).0, heading.span.start));
            }
        }
        let ends = starts.iter().skip(1).map(|it| it.2).chain([text.len()]);
        let (mut outline, mut seen) = (Self::default(), HashMap::new());
        for (&(kind, name, start), end) in starts.iter().zip(ends) {
            let name = Name {
                kind,
                text: name,
                repeat: *seen
                    .entry((kind, name))
                    .and_modify(|it| *it += 1)
                    .or_insert(0),
            };
            outline.names.push(name);
            outline.parts.insert(name, &text[start..end]);
        }
        outline
    }
}

/// The parts of both sides. One that only one side has stays after the part that it follows there.
fn order<'o, 'a>(outlines: &'o Versions<Outline<'a>>) -> Result<Vec<&'o Name<'a>>, Problem> {
    let is_in_all = |name: &&Name<'_>| {
        let all = [&outlines.base, &outlines.ours, &outlines.theirs];
        all.iter().all(|it| it.parts.contains_key(name))
    };
    let orders = outlines.map(|it| Vec::from_iter(it.names.iter().filter(is_in_all)));
    let (leading, other) = match orders.ahead() {
        Some(Side::Ours) => (&outlines.ours, &outlines.theirs),
        Some(Side::Theirs) => (&outlines.theirs, &outlines.ours),
        None => return Err(changed_by_both("the order")),
    };
    let (mut following, mut last) = (HashMap::<_, Vec<_>>::new(), None);
    for name in &other.names {
        match leading.parts.contains_key(name) {
            true => last = Some(name),
            false => following.entry(last).or_default().push(name),
        }
    }
    // A new section goes after the other side's new steps, which would otherwise end up in it.
    let (mut names, mut sections) = (Vec::new(), Vec::new());
    for name in &leading.names {
        if name.kind == Kind::Other || other.parts.contains_key(name) {
            names.append(&mut sections);
        }
        names.push(name);
        let mut new = following.remove(&Some(name)).unwrap_or_default();
        let steps = new.iter().take_while(|it| it.kind == Kind::Step).count();
        sections.extend(new.split_off(steps));
        names.append(&mut new);
    }
    names.append(&mut sections);
    Ok(names)
}

/// Lines that one side has added at the end, as under `## Revisions`, are added to the other's.
fn section(
    name: &str,
    bodies: Versions<Option<&str>>,
    newline: &str,
) -> Result<Option<String>, Problem> {
    if let Some(side) = bodies.ahead() {
        return Ok(bodies.of(side).map(str::to_owned));
    }
    let base = bodies.base.unwrap_or_default();
    let extended = |text: Option<&str>, longer: Option<&str>| {
        let added = longer?.strip_prefix(base)?;
        let is_whole = base.is_empty() || added.starts_with(['\r', '\n']);
        let text = text.filter(|_| is_whole)?;
        let there = text.strip_prefix(base).unwrap_or(text).lines();
        let there: HashSet<_> = there.collect();
        let new = added.lines().skip_while(|line| line.is_empty());
        let new = new.filter(|line| line.is_empty() || !there.contains(line));
        let lines = Vec::from_iter([text].into_iter().chain(new));
        Some(lines.join(newline).trim_end().to_owned())
    };
    extended(bodies.theirs, bodies.ours)
        .or_else(|| extended(bodies.ours, bodies.theirs))
        .map(Some)
        .ok_or_else(|| match name {
            "" => changed_by_both("the top of the file"),
            _ => changed_by_both(&format!("the section `{name}`")),
        })
}

/// A step's lines, taken apart.
#[derive(Default)]
struct StepText<'a> {
    fields: Vec<(Key, &'a str)>,
    prose: Vec<&'a str>,
}

impl<'a> StepText<'a> {
    fn of(body: &'a str) -> Self {
        let mut step = Self::default();
        for line in Body::of(body).lines() {
            let field = Field::of(line.text).filter(|_| !line.fenced);
            match field.and_then(|it| Some((Key::named(it.key)?, it.rest.trim()))) {
                Some(field) => step.fields.push(field),
                None => step.prose.push(line.text),
            }
        }
        while step.prose.pop_if(|line| line.trim().is_empty()).is_some() {}
        step
    }

    fn values(&self, key: Key) -> Vec<&'a str> {
        let own = self.fields.iter().filter(|it| it.0 == key);
        own.map(|it| it.1).collect()
    }

    fn is_measured(&self) -> bool {
        let effort = self.values(Key::Effort).pop().and_then(value::duration);
        effort.is_some_and(|it| it.source == Some(TimeSource::Measured))
    }

    /// Whether it differs from `other` only in what a drive writes of every step.
    fn is_same_work(&self, other: &Self) -> bool {
        let mut terms = KEYS.iter().map(|it| it.1);
        self.prose == other.prose
            && terms.all(|key| {
                matches!(key, Key::Status | Key::Effort | Key::Estimated)
                    || self.values(key) == other.values(key)
            })
    }
}

fn step(
    id: &str,
    bodies: Versions<Option<&str>>,
    status_of: &dyn Fn(&str) -> Option<Side>,
) -> Result<Option<String>, Problem> {
    let status = status_of(id);
    if let Some(side) = bodies.ahead()
        && (status.is_none_or(|it| it == side) || bodies.ours.and(bodies.theirs).is_none())
    {
        return Ok(bodies.of(side).map(str::to_owned));
    }
    let steps = bodies.map(|it| it.map(StepText::of).unwrap_or_default());
    let conflict = |what: &str| changed_by_both(&format!("{what} {id}"));
    let (Some(ours), Some(theirs)) = (bodies.ours, bodies.theirs) else {
        let kept = steps.of(bodies.ours.map_or(Side::Theirs, |_| Side::Ours));
        let is_unchanged = kept.is_same_work(&steps.base);
        return is_unchanged
            .then_some(None)
            .ok_or_else(|| conflict("the step"));
    };
    let prose = steps.map(|it| &it.prose).ahead();
    let prose = prose.ok_or_else(|| conflict("the text of"))?;
    let (measured, planned) = match steps.ours.is_measured() && !steps.theirs.is_measured() {
        true => (Side::Ours, Side::Theirs),
        false => (Side::Theirs, Side::Ours),
    };
    // As if the new estimate had been there when the step was measured.
    let has_new_estimate = steps.map(|it| it.values(Key::Effort)).ahead().is_none()
        && !steps.of(planned).is_measured();
    let are_testers = [&steps.ours, &steps.theirs].map(|it| it.values(Key::ChecksBy));
    let are_testers = are_testers.iter().all(|it| !it.is_empty());

    let mut fields = Vec::new();
    for (name, key) in KEYS {
        let values = steps.map(|it| it.values(key));
        let ruled = match key {
            Key::Status => status.or(values.ahead()),
            Key::Effort | Key::Estimated if steps.of(measured).is_measured() => {
                values.ahead().or(Some(measured))
            }
            Key::Verify | Key::ChecksBy if are_testers => values.ahead().or(Some(Side::Theirs)),
            _ => values.ahead(),
        };
        let side = ruled.ok_or_else(|| conflict(&format!("the `{name}` of")))?;
        let new = match key {
            Key::Estimated if has_new_estimate => steps.of(planned).values(Key::Effort),
            _ => values.of(side).clone(),
        };
        if new != *values.of(prose) {
            // Only `verify` is written on several lines.
            if new.len() > 1 && key != Key::Verify {
                return Err(conflict("the step"));
            }
            fields.extend([""].into_iter().chain(new).map(|value| (name, value)));
        }
    }
    let body = if prose == Side::Ours { ours } else { theirs };
    let newline = if body.contains("\r\n") { "\r\n" } else { "\n" };
    let heading = format!("## Steps{newline}");
    let edited = set_fields(&format!("{heading}{body}{newline}"), id, &fields)?;
    Ok(Some(edited[heading.len()..].trim_end().to_owned()))
}

fn changed_by_both(what: &str) -> Problem {
    Problem::new(format!("{what} was changed both here and on the remote"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edit::{add_revision, record_effort};
    use waypost_core::{Date, Minutes};

    const BASE: &str = "# Plan\n\n## Steps\n\n### a One\n- actor: agent\n- effort: 5m\n\nProse.\n\n### b Two\n- actor: agent\n";

    fn replayed(ours: &str, theirs: &str) -> Result<String, String> {
        let base = BASE;
        replay(Versions { base, ours, theirs }, &|_| None).map_err(|it| it.to_string())
    }

    fn done(text: &str, id: &str) -> String {
        let text = set_fields(text, id, &[("status", "done")]).unwrap();
        let text = record_effort(&text, id, Minutes::new(1), "drive").unwrap();
        add_revision(&text, Date::from_epoch_day(20_000), &format!("{id} done"))
    }

    #[test]
    fn any_two_edits_of_different_things_are_both_kept_and_a_second_replay_changes_nothing() {
        let edits: [fn(&str) -> String; 7] = [
            |it| done(it, "a"),
            |it| done(it, "b"),
            |it| it.replace("Prose.", "Other prose."),
            |it| it.replace("# Plan", "# The plan"),
            |it| it.replace("### b", "### new Step\n- actor: ada\n\n### b"),
            |it| {
                it.replace(
                    "Two\n- actor: agent\n",
                    "Two\n- actor: agent\n- verify: x\n- verify: y\n",
                )
            },
            |it| it.replace("One\n", "One\n- after: b\n"),
        ];
        let sorted = |text: &str| {
            let mut lines = Vec::from_iter(text.lines().filter(|it| !it.is_empty()));
            lines.sort_unstable();
            lines.join("\n")
        };
        for (one, ours) in edits.iter().enumerate() {
            for (_, theirs) in edits.iter().enumerate().filter(|it| it.0 != one) {
                let (fetched, expected) = (theirs(BASE), ours(&theirs(BASE)));
                let merged = replayed(&ours(BASE), &fetched).unwrap();
                let [got, wanted] = [&merged, &expected].map(|it| {
                    let outline = Outline::of(it);
                    Vec::from_iter(outline.names.iter().map(|it| sorted(outline.parts[it])))
                });
                assert_eq!(got, wanted);
                assert_eq!(replayed(&merged, &fetched).unwrap(), merged);
            }
        }
    }

    #[test]
    fn a_step_added_at_the_end_stays_above_the_other_sides_new_section() {
        let (longer, revised) = (format!("{BASE}### c Three\n"), done(BASE, "a"));
        for merged in [replayed(&longer, &revised), replayed(&revised, &longer)] {
            assert!(crate::Plan::parse(&merged.unwrap()).step("c").is_some());
        }
    }

    #[test]
    fn a_new_estimate_outlives_a_measurement_and_line_ends_stay() {
        let [base, ours, theirs] =
            [BASE, &done(BASE, "a"), &BASE.replace("5m", "9m")].map(|it| it.replace('\n', "\r\n"));
        let texts = Versions { base, ours, theirs };
        let merged = replay(texts.map(String::as_str), &|_| None).unwrap();
        assert!(merged.contains("1m (measured") && merged.contains("- estimated: 9m\r\n"));
        assert_eq!(merged.matches('\n').count(), merged.matches("\r\n").count());
    }

    #[test]
    fn two_changes_to_one_thing_are_a_conflict_that_names_it() {
        let without_b = &BASE[..BASE.find("### b").unwrap()];
        for (ours, theirs, what) in [
            (
                BASE.replace("Prose", "A"),
                BASE.replace("Prose", "B"),
                "the text of a",
            ),
            (
                BASE.replace("5m", "6m"),
                BASE.replace("5m", "7m"),
                "the `effort` of a",
            ),
            (BASE.replace("Two", "2"), without_b.to_owned(), "the step b"),
            (
                BASE.replace("Plan", "A"),
                BASE.replace("Plan", "B"),
                "the top",
            ),
        ] {
            assert!(replayed(&ours, &theirs).unwrap_err().starts_with(what));
        }
        let dropped = replayed(&done(BASE, "b"), without_b).unwrap();
        assert!(!dropped.contains("### b"));
    }
}
