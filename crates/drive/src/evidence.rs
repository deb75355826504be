//! `evidence/<step id>.md`, which is what remains of the proof in a clone, and the items in
//! `STATE.md` that pin those files.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_codec::{Header, Patch};
use waypost_core::text::{one_line, sha256};
use waypost_core::{Date, Problem, file};
use waypost_foreman::Proof;
use waypost_plan::{Step, StepStatus};
use waypost_project::context::{Evidence, Origin, Reading};

use crate::location::ProjectLocation;

const AUTHOR: &str = "waypost";
const ROUND: &str = "round";
const SUPERSEDED: &str = "superseded";
/// Marks the item of a step that a drive has only found on the base.
const FOUND: &str = "found";
/// Stands in place of the grade.
pub(crate) const UNDONE: &str = "This step has since been undone.";

/// What `STATE.md` says that drives have written back.
#[derive(Clone, Debug, Default)]
pub(crate) struct EvidenceIndex {
    items: Vec<Evidence>,
    /// The place of the last item that pins each file.
    places: HashMap<String, usize>,
    keep: Option<String>,
    audience: Option<String>,
}

impl EvidenceIndex {
    pub(crate) fn read(location: &ProjectLocation) -> Result<Self, Problem> {
        let path = location.folder.state_path();
        let Some(text) = file::optional(file::read(&path))? else {
            return Ok(Self::default());
        };
        let Reading {
            metadata, evidence, ..
        } = Reading::parse(&path, &text)?;
        let value = |key| {
            metadata
                .text(key)
                .filter(|value| !value.trim().is_empty())
                .map(str::to_owned)
        };
        Ok(Self {
            keep: value("keep"),
            audience: value("audience"),
            ..Self::of_items(evidence)
        })
    }

    pub(crate) fn of_items(mut items: Vec<Evidence>) -> Self {
        items.retain(|item| file_of(item).is_some());
        let files = items.iter().filter_map(file_of).map(str::to_owned);
        Self {
            places: files.zip(0..).collect(),
            items,
            ..Self::default()
        }
    }

    /// The item of the evidence file `name`.
    pub(crate) fn pinning(&self, name: &str) -> Option<&Evidence> {
        self.items.get(*self.places.get(name)?)
    }

    /// Whether it has an item of `step` that tells at least as much as `proof` would in `round`.
    pub(crate) fn knows_better(&self, step: &str, round: u32, proof: &Proof) -> bool {
        self.item(step).is_some_and(|it| {
            round_in(it) > round
                || proof.is_found && round_in(it) == round && it.get(SUPERSEDED).is_none()
        })
    }

    /// Whether the item of `step` is by a drive that has only found it on the base.
    pub(crate) fn is_found(&self, step: &str) -> bool {
        self.item(step).is_some_and(|it| it.get(FOUND).is_some())
    }

    fn item(&self, step: &str) -> Option<&Evidence> {
        let places = names(step).map(|name| self.places.get(&name));
        self.items.get(*places.into_iter().max()??)
    }

    /// How often `step` was set back to `todo` after it had passed.
    pub(crate) fn round_of(&self, step: &Step) -> u32 {
        let Some(item) = self.item(&step.id) else {
            return 0;
        };
        round_in(item).saturating_add(u32::from(
            step.status == StepStatus::Todo || item.get(SUPERSEDED).is_some(),
        ))
    }

    /// Whether `step` has passed before, and has not been set back since.
    pub(crate) fn is_of_this_round(&self, step: &Step) -> bool {
        self.item(&step.id)
            .is_some_and(|it| round_in(it) == self.round_of(step))
    }

    /// The item of `step`, marked as that of an earlier round. The mark keeps the round known
    /// once the status is no longer `todo`.
    pub(crate) fn superseded(&self, step: &str) -> Option<Evidence> {
        Some(self.item(step)?.clone().with(SUPERSEDED, true))
    }

    pub(crate) fn has_item(&self, step: &str) -> bool {
        self.item(step).is_some()
    }

    /// Puts `why` in place of the grade in the evidence of a step that is no longer done, and returns the
    /// item that pins the file anew. A file that someone has edited is left alone.
    pub(crate) fn withdraw(
        &self,
        location: &ProjectLocation,
        step: &str,
        why: &str,
    ) -> Result<Option<Evidence>, Problem> {
        let Some((item, name)) = self.item(step).and_then(|it| Some((it, it.get("source")?)))
        else {
            return Ok(None);
        };
        let path = location.folder.dir().join(name);
        let is_pinned = |text: &String| {
            item.get("snapshot")
                .is_some_and(|pin| pin.ends_with(&sha256(text)))
        };
        let old = file::optional(file::read(&path))?
            .filter(is_pinned)
            .unwrap_or_default();
        let Some(grade) = old.lines().find(|line| line.starts_with("Grade: **")) else {
            return Ok(None);
        };
        let text = old.replacen(grade, &format!("Grade: none. {why}"), 1);
        file::replace(&path, &text)?;
        Ok(Some(item.clone().with(
            "snapshot",
            format_args!("sha256:{}", sha256(&text)),
        )))
    }

    /// The evidence files that drives have written.
    pub(crate) fn files(&self, location: &ProjectLocation) -> Vec<Utf8PathBuf> {
        let sources = self.items.iter().filter_map(|item| item.get("source"));
        let own = sources.filter(|source| {
            source
                .strip_prefix("evidence/")
                .is_some_and(|name| !name.contains('/'))
        });
        own.map(|source| location.folder.dir().join(source))
            .collect()
    }

    /// Writes the evidence file of `step`, and returns the item that pins it.
    pub(crate) fn write(
        &self,
        location: &ProjectLocation,
        step: &Step,
        round: u32,
        proof: &Proof,
        today: Date,
    ) -> Result<Evidence, Problem> {
        let Step { id, title, .. } = step;
        let summary = format!("Proof that {id} passed: {}", one_line(title, 200));
        let item = self.write_file(location, id, [&summary, &proof.markdown], today)?;
        let item = proof
            .commit
            .iter()
            .fold(item, |item, commit| item.with("commit", commit));
        let item = match proof.is_found {
            true => item.with(FOUND, true),
            false => item,
        };
        Ok(of_round(item, round))
    }

    /// The same for a round that was landed and undone elsewhere, unless it has an item. Without one,
    /// a retry here would land under the mark of the reverted work.
    pub(crate) fn write_undone(
        &self,
        location: &ProjectLocation,
        step: &str,
        round: u32,
        today: Date,
    ) -> Result<Option<Evidence>, Problem> {
        if self.item(step).is_some_and(|it| round_in(it) >= round) {
            return Ok(None);
        }
        let summary = format!("{step} was undone");
        let text = format!("Grade: none. {UNDONE}\n");
        let name = own_name(location, step)?;
        let item = match file::optional(file::read(&location.folder.dir().join(&name)))? {
            // `git stash` takes an item away and leaves its file, which someone may have added to.
            Some(kept) if !self.has_item(step) => pin(&name, &kept, today),
            _ => self.write_file(location, step, [&summary, &text], today)?,
        };
        Ok(Some(of_round(item.with(FOUND, true), round)))
    }

    fn write_file(
        &self,
        location: &ProjectLocation,
        step: &str,
        [summary, markdown]: [&str; 2],
        today: Date,
    ) -> Result<Evidence, Problem> {
        let (id, name) = (file_id(location, step), own_name(location, step)?);
        let header = Patch::new()
            .set("context_version", "1")
            .set("id", id.as_str())
            .set("summary", summary)
            .set("read_when", "You want to know how this step was verified")
            .set("as_of", today)
            .set("keep", self.keep.as_deref().unwrap_or("keep"))
            .set(
                "audience",
                self.audience.as_deref().unwrap_or("The project's team"),
            );
        let text = header.apply(&format!("# Evidence for {step}\n\n{markdown}"))?;
        let path = location.folder.dir().join(&name);
        keep_edits(location, step, &path, &text)?;
        file::replace(&path, &text)?;

        Ok(pin(&name, &text, today))
    }
}

fn file_id(location: &ProjectLocation, step: &str) -> String {
    format!("{}:evidence:{step}", location.name)
}

/// The name for the evidence of `step` that is free, or is taken by that.
fn own_name(location: &ProjectLocation, step: &str) -> Result<String, Problem> {
    let id = file_id(location, step);
    let is_free =
        |name: &String| match file::optional(file::read(&location.folder.dir().join(name))) {
            Ok(Some(text)) => {
                Header::parse(&text).is_ok_and(|header| header.text("id") == Some(&id))
            }
            other => other.is_ok(),
        };
    let taken = || {
        Problem::new(format!(
            "the evidence of {step} would overwrite a file of yours"
        ))
        .in_file(location.folder.dir().join("evidence"))
    };
    names(step).into_iter().find(is_free).ok_or_else(taken)
}

fn pin(name: &str, text: &str, today: Date) -> Evidence {
    let item = Evidence::claim(today, AUTHOR, name, Origin::Agent);
    item.with("snapshot", format_args!("sha256:{}", sha256(text)))
}

fn of_round(item: Evidence, round: u32) -> Evidence {
    match round {
        0 => item,
        _ => item.with(ROUND, round),
    }
}

/// The file that `item` pins, if a drive wrote it.
pub(crate) fn file_of(item: &Evidence) -> Option<&str> {
    item.get("source")
        .filter(|_| item.get("by") == Some(AUTHOR))
}

fn round_in(item: &Evidence) -> u32 {
    let round = item.get(ROUND).and_then(|round| round.parse().ok());
    round.unwrap_or(0)
}

/// Of two drives' items for one step, the heavier counts: that of a later round, or else that of
/// the drive that did the work.
pub(crate) fn weight(item: &Evidence) -> impl Ord {
    (
        round_in(item),
        item.get(SUPERSEDED).is_some(),
        item.get(FOUND).is_none(),
    )
}

/// Where `text` is kept, which someone has made of the evidence file `path`.
pub(crate) fn edited_copy(path: &Utf8Path, text: &str) -> Utf8PathBuf {
    path.with_extension(format!("edited-{}.txt", &sha256(text)[..8]))
}

/// Keeps a copy of an evidence file that someone has changed since it was pinned.
fn keep_edits(
    location: &ProjectLocation,
    step: &str,
    path: &Utf8Path,
    new: &str,
) -> Result<(), Problem> {
    let Some(old) = file::optional(file::read(path))?.filter(|old| old != new) else {
        return Ok(());
    };
    let (evidence, hash) = (EvidenceIndex::read(location)?, sha256(&old));
    let pin = evidence.item(step).and_then(|item| item.get("snapshot"));
    if pin.is_some_and(|pin| !pin.ends_with(&hash)) {
        file::replace(&edited_copy(path, &old), old)?;
    }
    Ok(())
}

/// The second is for where the user has a file of their own under the first.
fn names(step: &str) -> [String; 2] {
    [
        format!("evidence/{step}.md"),
        format!("evidence/{step}-drive.md"),
    ]
}
