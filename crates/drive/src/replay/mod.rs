//! Bringing the records in this checkout together with those that a fetch brings: other drives'
//! results, and people's edits. The files never go back to how they were committed, and replaying
//! twice changes nothing, so a kill at any instant loses nothing.

use std::collections::{BTreeMap, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_codec::{Header, Patch};
use waypost_core::text::sha256;
use waypost_core::{Clock, Date, Problem, file};
use waypost_foreman::Result;
use waypost_foreman::steering::Records;
use waypost_git::{Advance, Oid, Repo};
use waypost_ops::Agreed;
use waypost_plan::edit::{Side, Versions, replay};
use waypost_plan::{Plan, Step, StepStatus};
use waypost_project::context::{Evidence, Reading};

use crate::evidence::{self, EvidenceIndex};
use crate::{approvals, steps, unpushed};

const PLAN: &str = "PLAN.md";
const STATE: &str = "STATE.md";

/// Held while the records of any project in `root` are replayed, and while a drive reads or writes
/// its own. A plan and a state from different moments would give a step the wrong round.
pub(crate) fn lock(root: &Utf8Path) -> std::result::Result<file::EditLock, file::FileError> {
    file::lock_for_edit(&root.join(".supervisor/records"))
}

/// Carries the records of every project in a root, since any of them may be in the way.
#[derive(Debug)]
pub(crate) struct Replay(pub(crate) Clock);

impl Records for Replay {
    fn bar_to_pushing(
        &self,
        checkout: &Repo,
        pushed: Option<&Oid>,
        tip: &Oid,
    ) -> Result<Option<String>> {
        unpushed::held_edit(checkout, pushed, tip)
    }

    fn carry(
        &self,
        checkout: &Repo,
        branch: &str,
        [from, to]: [&Oid; 2],
        advance: &dyn Fn() -> Result<Advance>,
    ) -> Result<Advance> {
        let mut projects = BTreeMap::<_, Vec<_>>::new();
        for change in checkout.changes(from, to)? {
            if let Some(dir) = project_of(checkout.top(), &change.path) {
                projects.entry(dir).or_default().push(change.path);
            }
        }
        if projects.is_empty() || checkout.current_branch()?.as_deref() != Some(branch) {
            return advance();
        }
        let mut locks = vec![lock(checkout.top())?];
        for dir in projects.keys() {
            locks.push(file::lock_for_edit(&checkout.top().join(dir).join(PLAN))?);
        }
        let in_the_way = checkout.files_in_the_way(branch, from, to)?;
        let is_record = |path: &String| projects.values().any(|paths| paths.contains(path));
        if !in_the_way.iter().all(is_record) {
            // The plan must not tell of work that the base here lacks.
            let others = Vec::from_iter(in_the_way.iter().filter(|it| !is_record(it)).cloned());
            let cause = format!("uncommitted changes are in the way: {}", others.join(", "));
            return Ok(Advance::Obstructed(cause));
        }
        let (mut files, mut plans) = (Vec::new(), Vec::new());
        for (dir, paths) in &projects {
            let project = Project {
                checkout,
                dir,
                commits: [from, to],
                today: self.0.today(),
            };
            let plan = project.texts(PLAN)?;
            let names = paths.iter().filter(|it| in_the_way.contains(it));
            let names = names.filter_map(|it| Utf8Path::new(it).strip_prefix(dir).ok());
            match project.replayed(&plan, &Vec::from_iter(names.map(Utf8Path::as_str))) {
                Ok(replayed) => files.extend(replayed),
                Err(why) => {
                    let advice = "commit the records, and settle that with `git pull`";
                    return Ok(Advance::Obstructed(format!("{why}; {advice}")));
                }
            }
            // What the fetch changes on disk. An edit that was here before it gains nothing by it.
            let replayed = files.iter().find(|it| it.0 == project.path(PLAN));
            let after = replayed.map_or(plan.theirs, |it| it.1.clone());
            if paths.iter().any(|it| *it == dir.join(PLAN)) && after != plan.ours {
                plans.push((checkout.top().join(dir), [plan.ours, after]));
            }
        }
        for (dir, texts) in plans {
            let [before, after] = texts.map(|it| Plan::parse(&it));
            Agreed::follow_commits(&dir, &before, &after)
                .map_err(waypost_foreman::Error::Refused)?;
        }
        for (path, text) in files {
            file::replace(&path, text)?;
        }
        if !in_the_way.is_empty() {
            checkout.stage_as_in(to, &in_the_way)?;
        }
        advance()
    }
}

/// The folder of the project whose drives write the file `path`.
fn project_of(top: &Utf8Path, path: &str) -> Option<Utf8PathBuf> {
    let path = Utf8Path::new(path);
    let dir = match (path.parent()?, path.file_name()?) {
        (dir, PLAN | STATE) => dir,
        (dir, _) if dir.ends_with("evidence") && path.extension() == Some("md") => dir.parent()?,
        _ => return None,
    };
    top.join(dir).join(PLAN).is_file().then(|| dir.to_owned())
}

struct Project<'a> {
    checkout: &'a Repo,
    dir: &'a Utf8Path,
    /// What is checked out, and what was fetched.
    commits: [&'a Oid; 2],
    today: Date,
}

impl Project<'_> {
    fn path(&self, name: &str) -> Utf8PathBuf {
        self.checkout.top().join(self.dir).join(name)
    }

    /// A file that is missing is empty.
    fn texts(&self, name: &str) -> Result<Versions<String>> {
        let [base, theirs] = self.commits.map(|commit| {
            let bytes = self
                .checkout
                .file_as_checked_out(commit, self.dir.join(name).as_str())?;
            Result::Ok(String::from_utf8(bytes.unwrap_or_default()).map_err(std::io::Error::other)?)
        });
        Ok(Versions {
            base: base?,
            ours: file::optional(file::read(&self.path(name)))?.unwrap_or_default(),
            theirs: theirs?,
        })
    }

    /// What the files `names` are to hold, in the order in which to write them.
    fn replayed(
        &self,
        plan: &Versions<String>,
        names: &[&str],
    ) -> std::result::Result<Vec<(Utf8PathBuf, String)>, Problem> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let state = self.texts(STATE).map_err(Problem::new)?;
        let results = Results::of(plan, &state).map_err(|it| it.in_file(self.dir.join(STATE)))?;
        let mut files = Vec::new();
        // A step that says `todo` beside its evidence is done again, so the state comes last.
        let mut names = names.to_vec();
        names.sort_by_key(|name| (*name == STATE, *name == PLAN));
        for name in names {
            let texts = match name {
                PLAN => plan.clone(),
                STATE => state.clone(),
                _ => self.texts(name).map_err(Problem::new)?,
            };
            let text = match name {
                _ if texts.ours.is_empty() || texts.theirs.is_empty() => Err(Problem::new(
                    "it was removed on one side, and changed on the other",
                )),
                PLAN => results.plan(&texts, self.today),
                STATE => results.state(&texts),
                _ => results.evidence_of(name).map(|side| {
                    if side == Side::Theirs && results.is_edited(name, &texts.ours) {
                        let copy = evidence::edited_copy(&self.path(name), &texts.ours);
                        files.push((copy, texts.ours.clone()));
                    }
                    texts.of(side).clone()
                }),
            };
            let text = text.map_err(|it| it.in_file(self.dir.join(name)))?;
            files.push((self.path(name), text));
        }
        Ok(files)
    }
}

/// What each version says that has become of the steps.
struct Results {
    steps: Versions<HashMap<String, Step>>,
    /// All items of the state, a person's too.
    items: Versions<Vec<Evidence>>,
    indexes: Versions<EvidenceIndex>,
}

impl Results {
    fn of(plan: &Versions<String>, state: &Versions<String>) -> std::result::Result<Self, Problem> {
        let read = |text: &String| Reading::parse(STATE.into(), text).map(|it| it.evidence);
        let items = Versions {
            base: read(&state.base)?,
            ours: read(&state.ours)?,
            theirs: read(&state.theirs)?,
        };
        Ok(Self {
            steps: plan.map(|text| {
                let plan = Plan::parse(text);
                let steps = plan.steps().iter();
                steps.map(|it| (it.id.clone(), it.clone())).collect()
            }),
            indexes: items.map(|it| EvidenceIndex::of_items(it.clone())),
            items,
        })
    }

    /// Both sides' changes, without the approvals that the other side's have made outdated.
    fn plan(&self, texts: &Versions<String>, today: Date) -> std::result::Result<String, Problem> {
        let text = replay(texts.map(String::as_str), &|id| self.status_of(id))?;
        let (plans, merged) = (texts.map(|it| Plan::parse(it)), Plan::parse(&text));
        let outdated = approvals::across_sides(&plans, &merged, |id| self.in_later_round(id));
        approvals::reopen(&text, &outdated, today)
    }

    /// The side on which the step was set back, to be done again, more often.
    fn in_later_round(&self, id: &str) -> Option<Side> {
        let round = |steps: &HashMap<String, Step>, index: &EvidenceIndex| {
            steps.get(id).map_or(0, |step| index.round_of(step))
        };
        let base = round(&self.steps.base, &self.indexes.base);
        let [ours, theirs] =
            [Side::Ours, Side::Theirs].map(|it| round(self.steps.of(it), self.indexes.of(it)));
        let side = if ours > theirs {
            Side::Ours
        } else {
            Side::Theirs
        };
        (ours != theirs && ours.max(theirs) > base).then_some(side)
    }

    /// Whose status the step gets, where that matters.
    fn status_of(&self, id: &str) -> Option<Side> {
        let steps = self.steps.map(|it| it.get(id));
        let (ours, theirs) = steps.ours.zip(steps.theirs)?;
        let changed = steps.map(|it| it.map(|step| &step.status)).ahead();
        // A person's no comes first, then a result, then a wish to start, then what a drive is at.
        let weight = |step: &Step| match step.status {
            _ if steps::is_stopped_by_person(step) => 3,
            StepStatus::Done(_) => 2,
            StepStatus::Todo => 1,
            _ => 0,
        };
        let heavier = match weight(ours) > weight(theirs) {
            true => Side::Ours,
            false => Side::Theirs,
        };
        let later = self.in_later_round(id);
        let is_new_no = |side: Side, step: &Step| {
            // An undo is of one round, and the other side has asked for the next.
            let is_past = steps::is_undone(step) && later.is_some_and(|it| it != side);
            weight(step) == 3 && !is_past && steps.base.is_none_or(|it| it.status != step.status)
        };
        match (is_new_no(Side::Ours, ours), is_new_no(Side::Theirs, theirs)) {
            (true, true) => None,
            (true, false) => Some(Side::Ours),
            (false, true) => Some(Side::Theirs),
            // By meaning, since `todo` can be written out or left out.
            _ => later.or((ours.status != theirs.status).then(|| changed.unwrap_or(heavier))),
        }
    }

    /// Whose evidence file `name` counts, with the item that pins it.
    fn evidence_of(&self, name: &str) -> std::result::Result<Side, Problem> {
        let items = self.indexes.map(|it| it.pinning(name));
        let side = match (items.ours, items.theirs) {
            (None, None) => return Err(Problem::new("it was changed both here and on the remote")),
            (Some(_), None) => Side::Ours,
            (None, Some(_)) => Side::Theirs,
            (Some(ours), Some(theirs)) => items.ahead().unwrap_or({
                match evidence::weight(ours) > evidence::weight(theirs) {
                    true => Side::Ours,
                    false => Side::Theirs,
                }
            }),
        };
        Ok(side)
    }

    /// Whether someone has changed our evidence file `name` since a drive wrote it.
    fn is_edited(&self, name: &str, text: &str) -> bool {
        let pin = self
            .indexes
            .ours
            .pinning(name)
            .and_then(|it| it.get("snapshot"));
        pin.is_some_and(|pin| !pin.ends_with(&sha256(text)))
    }

    fn items(&self) -> Vec<Evidence> {
        let Versions { base, ours, theirs } = &self.items;
        let counts = |item: &Evidence, side| match evidence::file_of(item) {
            Some(name) if self.indexes.map(|it| it.pinning(name)).ahead().is_none() => {
                self.evidence_of(name).is_ok_and(|it| it == side)
            }
            _ => match side {
                Side::Theirs => ours.contains(item) || !base.contains(item),
                Side::Ours => !theirs.contains(item) && !base.contains(item),
            },
        };
        let kept = theirs.iter().filter(|it| counts(it, Side::Theirs));
        let added = ours.iter().filter(|it| counts(it, Side::Ours));
        kept.chain(added).cloned().collect()
    }

    /// What drives write is taken out of each version, so that only people's edits can conflict.
    fn state(&self, texts: &Versions<String>) -> std::result::Result<String, Problem> {
        const OF_DRIVES: [&str; 3] = ["evidence", "last_worked", "next_actor"];
        let without_keys = |text: &str| {
            let patch = OF_DRIVES
                .iter()
                .fold(Patch::new(), |it, key| it.remove(key));
            let text = patch.apply(text)?;
            // All that is left of a header that a drive has made.
            let empty = ["---\n---\n", "---\r\n---\r\n"]
                .iter()
                .find_map(|it| text.strip_prefix(it));
            Ok::<_, Problem>(empty.unwrap_or(&text).to_owned())
        };
        let bare = |text: &str| without_keys(&waypost_project::with_next_action(text, "-"));
        let mut bare = Versions {
            base: bare(if texts.base.is_empty() {
                "# State\n"
            } else {
                &texts.base
            })?,
            ours: bare(&texts.ours)?,
            theirs: bare(&texts.theirs)?,
        };
        let text = match bare.ahead() {
            Some(side) => texts.of(side).clone(),
            None => {
                bare.theirs = without_keys(&texts.theirs)?;
                replay(bare.map(String::as_str), &|_| None)?
            }
        };
        let (ours, theirs) = (Header::parse(&texts.ours)?, Header::parse(&texts.theirs)?);
        let (items, header) = (self.items(), Header::parse(&text)?);
        let items = (!items.is_empty()).then(|| waypost_project::context::encode(&items, &header));
        Patch::new()
            .set_some(
                "last_worked",
                ours.text("last_worked").max(theirs.text("last_worked")),
            )
            .set_some(
                "next_actor",
                header.text("next_actor").or(theirs.text("next_actor")),
            )
            .set_some("evidence", items)
            .apply(&text)
    }
}

#[cfg(test)]
mod tests;
