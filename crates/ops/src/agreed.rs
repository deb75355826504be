//! The terms of a plan that a running drive holds on to.
//!
//! An agent can edit `PLAN.md` too. So a drive notes what each step demands, and does not follow an
//! edit that may demand less until a person approves it. An edit by command changes the note too.
//! The file is read and written only under the plan's edit lock.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::text::{one_line, sha256};
use waypost_core::{Problem, file};
use waypost_plan::edit::is_within;
use waypost_plan::{Plan, Step, StepKind, StepStatus};

const VERSION: u32 = 1;
const VOUCHED: &str = "vouched";

/// What a plan's steps demanded when they were last accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agreed {
    schema_version: u32,
    steps: BTreeMap<String, Terms>,
    /// The steps with an edit that waits for approval. These outlast the drive.
    held: BTreeSet<String>,
    /// A drive is running, or was killed before it could have seen the last edit.
    #[serde(default)]
    pub is_driven: bool,
    /// The last commit of a shared remote that the checkout had when this was noted.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pulled: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Terms {
    is_open_gate: bool,
    /// What in its `after` is an open gate, or is behind one.
    gates: Vec<String>,
    verify: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks_by: Option<String>,
    produces: Vec<String>,
    paths: Vec<String>,
    tests_may_change: bool,
    replaces: Vec<String>,
}

/// An edit by hand that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldEdit {
    /// The step's id.
    pub step: String,
    /// What it does, as in "closes the gate".
    pub what: String,
    agreed: Terms,
}

impl Default for Agreed {
    fn default() -> Self {
        Self {
            schema_version: VERSION,
            steps: BTreeMap::new(),
            held: BTreeSet::new(),
            is_driven: false,
            pulled: None,
        }
    }
}

impl Agreed {
    /// The note on the project in `dir`, if a drive has made one.
    pub fn read(dir: &Utf8Path) -> Result<Option<Self>, Problem> {
        let Some(path) = path_for(dir) else {
            return Ok(None);
        };
        let Some(text) = file::optional(file::read(&path))? else {
            return Ok(None);
        };
        let problem = match serde_json::from_str::<Self>(&text) {
            Ok(agreed) if agreed.schema_version == VERSION => return Ok(Some(agreed)),
            Ok(_) => Problem::new("a newer waypost wrote this file"),
            Err(error) => Problem::of_json(&error, &text),
        };
        Err(problem
            .in_file(path)
            .with_advice("delete it to accept the plan as it is now"))
    }

    /// Does nothing where no drive has made its folder.
    pub fn save(&self, dir: &Utf8Path) -> Result<(), Problem> {
        let text = serde_json::to_string(self).map_err(Problem::new)?;
        Ok(path_for(dir).map_or(Ok(()), |path| file::replace(&path, text))?)
    }

    /// Notes that a command has written `text` as the plan. Without git the agent works beside the plan,
    /// and any other change to it in a turn is taken for the agent's. The foreman reads this file too.
    pub(crate) fn vouch_for(dir: &Utf8Path, text: &str) -> Result<(), Problem> {
        Ok(path_for(dir).map_or(Ok(()), |path| {
            file::replace(
                &path.with_file_name(VOUCHED),
                format!("{VERSION} {}\n", sha256(text)),
            )
        })?)
    }

    /// Whether `text` is what a command wrote last.
    pub fn is_vouched_for(dir: &Utf8Path, text: &str) -> bool {
        path_for(dir)
            .and_then(|path| file::read(&path.with_file_name(VOUCHED)).ok())
            .is_some_and(|it| it.trim_end().ends_with(&sha256(text)))
    }

    /// Between drives no agent runs, so only what was held stays so, and after a kill the gates.
    #[must_use]
    pub fn between_drives(mut self) -> Self {
        self.steps
            .retain(|id, _| self.is_driven || self.held.contains(id));
        self
    }

    /// Accepts each step of `plan` that demands no less than before, and returns the edits of the
    /// others. The checks of a step count once it `is_started`.
    pub fn review(&mut self, plan: &Plan, is_started: impl Fn(&Step) -> bool) -> Vec<HeldEdit> {
        let (gates, mut edits) = (open_gates(plan), Vec::new());
        // A step that is missing keeps its terms, so that it cannot come back with less.
        for step in plan.steps() {
            let (id, is_guarded) = (
                step.id.clone(),
                self.held.contains(&step.id) || is_started(step),
            );
            match self.steps.get(&id).and_then(|agreed| {
                Some((
                    agreed.loosened_by(step, is_guarded, &gates)?,
                    agreed.clone(),
                ))
            }) {
                Some((what, agreed)) => {
                    self.held.insert(id.clone());
                    edits.push(HeldEdit {
                        step: id,
                        what,
                        agreed,
                    });
                }
                None => {
                    self.held.remove(&id);
                    self.steps.insert(id, Terms::of(step, &gates));
                }
            }
        }
        edits
    }

    /// The first edit from `before` to `after` that demands less than was agreed. Both may be older
    /// than the plan on disk, so lacking a later demand is not enough to count.
    #[doc(hidden)]
    pub fn held_between(self, before: &Plan, after: &Plan) -> Option<HeldEdit> {
        let (agreed, mut of_before) = (self.between_drives(), Self::default());
        of_before.review(before, |_| true);
        let loosened = of_before.review(after, |_| true);
        let [old, new] = [before, after].map(|plan| agreed.clone().review(plan, |_| true));
        new.into_iter().find(|edit| {
            !old.contains(edit)
                && (agreed.held.contains(&edit.step)
                    || loosened.iter().any(|it| it.step == edit.step))
        })
    }

    /// Takes over what the remote's commits have changed in the plan of `dir`, as the next drive would.
    #[doc(hidden)]
    pub fn follow_commits(dir: &Utf8Path, before: &Plan, after: &Plan) -> Result<(), Problem> {
        let Some(mut agreed) = Self::read(dir)? else {
            return Ok(());
        };
        agreed.follow_plan(before, after);
        agreed.save(dir)
    }

    /// Takes over all that has changed from `before` to `after`.
    #[doc(hidden)]
    pub fn follow_plan(&mut self, before: &Plan, after: &Plan) {
        let terms = |plan: &Plan| {
            let (gates, steps) = (open_gates(plan), plan.steps().iter());
            BTreeMap::from_iter(steps.map(|step| (step.id.clone(), Terms::of(step, &gates))))
        };
        let mut old = terms(before);
        for (id, new) in terms(after) {
            if let Some(old) = old.remove(&id) {
                self.follow_terms(&id, old, new);
            }
        }
    }

    /// Takes over what a command has changed of the step `id`, and nothing else.
    pub(crate) fn follow(&mut self, before: &Plan, after: &Plan, id: &str) {
        let terms = |plan: &Plan| plan.step(id).map(|step| Terms::of(step, &open_gates(plan)));
        if let Some((old, new)) = terms(before).zip(terms(after)) {
            self.follow_terms(id, old, new);
        }
    }

    fn follow_terms(&mut self, id: &str, old: Terms, new: Terms) {
        let Some(agreed) = self.steps.get_mut(id) else {
            return;
        };
        fn follow<T: PartialEq>(agreed: &mut T, old: T, new: T) {
            if old != new {
                *agreed = new;
            }
        }
        follow(&mut agreed.is_open_gate, old.is_open_gate, new.is_open_gate);
        follow(&mut agreed.gates, old.gates, new.gates);
        follow(&mut agreed.verify, old.verify, new.verify);
        follow(&mut agreed.checks_by, old.checks_by, new.checks_by);
        follow(&mut agreed.produces, old.produces, new.produces);
        follow(&mut agreed.paths, old.paths, new.paths);
        follow(
            &mut agreed.tests_may_change,
            old.tests_may_change,
            new.tests_may_change,
        );
        follow(&mut agreed.replaces, old.replaces, new.replaces);
        if !agreed.is_open_gate && old.is_open_gate {
            self.steps
                .values_mut()
                .for_each(|terms| terms.gates.retain(|gate| gate != id));
        }
    }

    /// Whether the step is a gate that no person has passed, whatever the plan says.
    pub(crate) fn holds_gate(&self, id: &str) -> bool {
        self.held.contains(id) && self.steps.get(id).is_some_and(|it| it.is_open_gate)
    }

    /// Accepts the step as `plan` has it.
    pub(crate) fn approve(&mut self, plan: &Plan, id: &str) {
        self.steps.extend(
            plan.step(id)
                .map(|step| (id.to_owned(), Terms::of(step, &open_gates(plan)))),
        );
        self.held.remove(id);
    }
}

impl HeldEdit {
    /// Gives the step in `plan` its agreed terms back.
    pub fn take_back(&self, plan: &mut Plan) {
        let Some(step) = plan
            .steps_mut()
            .iter_mut()
            .find(|step| step.id == self.step)
        else {
            return;
        };
        let Terms {
            is_open_gate,
            mut gates,
            verify,
            checks_by,
            produces,
            paths,
            tests_may_change,
            replaces,
        } = self.agreed.clone();
        step.checks_by = checks_by;
        if is_open_gate {
            (step.kind, step.status) = (StepKind::Gate, StepStatus::Todo);
        }
        gates.retain(|gate| !step.after.contains(gate));
        step.after.append(&mut gates);
        (
            step.verify,
            step.produces,
            step.paths,
            step.tests_may_change,
            step.replaces,
        ) = (verify, produces, paths, tests_may_change, replaces);
    }
}

impl Terms {
    fn of(step: &Step, gates: &Gates<'_>) -> Self {
        Self {
            is_open_gate: gates.open.contains(&step.id),
            gates: step
                .after
                .iter()
                .filter(|id| gates.hold(id))
                .cloned()
                .collect(),
            verify: step.verify.clone(),
            checks_by: step.checks_by.clone(),
            produces: step.produces.clone(),
            paths: step.paths.clone(),
            tests_may_change: step.tests_may_change,
            replaces: step.replaces.clone(),
        }
    }

    /// Every way in which `step` may demand less than these terms.
    fn loosened_by(&self, step: &Step, is_started: bool, gates: &Gates<'_>) -> Option<String> {
        let lacking =
            |all: &[String], among: &[String]| listed(all.iter().filter(|it| !among.contains(it)));
        let wider = match (self.paths.is_empty(), step.paths.is_empty()) {
            (true, _) => None,
            (_, true) => Some("any path".to_owned()),
            _ => listed(
                step.paths
                    .iter()
                    .filter(|path| !is_within(path, &self.paths)),
            ),
        };
        let instead =
            lacking(&step.verify, &self.verify).map_or(String::new(), |new| format!(" for {new}"));
        // Among the steps behind a gate, any order will do.
        let is_bypassed = |id: &&String| {
            !step.after.contains(id)
                && (gates.open.contains(id) || !step.after.iter().any(|it| gates.hold(it)))
        };
        let of_gates = [
            (self.is_open_gate && !(step.kind == StepKind::Gate && step.is_open()))
                .then(|| "closes the gate".to_owned()),
            listed(self.gates.iter().filter(is_bypassed))
                .map(|ids| format!("no longer waits on {ids}, and so on a gate")),
        ];
        let of_checks = [
            lacking(&self.verify, &step.verify)
                .map(|lines| format!("drops the check {lines}{instead}")),
            lacking(&self.produces, &step.produces)
                .map(|files| format!("no longer asks for {files}")),
            wider.map(|paths| format!("allows changes to {paths}")),
            (step.tests_may_change && !self.tests_may_change)
                .then(|| "allows changes to tests".to_owned()),
            lacking(&step.replaces, &self.replaces)
                .map(|steps| format!("retires the checks of {steps}")),
        ];
        let disowns = step.has_testers_checks()
            && step.checks_by != self.checks_by
            && !self.verify.is_empty();
        let all = of_gates
            .into_iter()
            .chain([disowns.then(|| "lets a tester replace its checks".to_owned())])
            .chain(of_checks.into_iter().filter(|_| is_started));
        all.flatten()
            .reduce(|all, more| format!("{all} and {more}"))
    }
}

fn listed<'a>(items: impl Iterator<Item = &'a String>) -> Option<String> {
    items
        .map(|it| format!("`{}`", one_line(it, 200)))
        .reduce(|all, more| format!("{all}, {more}"))
}

struct Gates<'p> {
    open: HashSet<&'p String>,
    behind: HashSet<&'p String>,
}

impl Gates<'_> {
    fn hold(&self, id: &String) -> bool {
        self.open.contains(id) || self.behind.contains(id)
    }
}

fn open_gates(plan: &Plan) -> Gates<'_> {
    let open: HashSet<_> = plan
        .steps()
        .iter()
        .filter(|it| it.kind == StepKind::Gate && it.is_open())
        .map(|it| &it.id)
        .collect();
    let is_passed = |step: &Step| step.kind == StepKind::Gate && !step.is_open();
    let behind = plan
        .behind(open.iter().map(|id| id.as_str()), is_passed)
        .into_iter()
        .filter(|it| !is_passed(it))
        .map(|it| &it.id)
        .collect();
    Gates { open, behind }
}

/// In the nearest `.supervisor/` that has held a drive, which git ignores.
fn path_for(dir: &Utf8Path) -> Option<Utf8PathBuf> {
    let dir = dir.canonicalize_utf8().ok()?;
    let root = dir
        .ancestors()
        .find(|above| above.join(".supervisor/projects").is_dir())?;
    let name = sha256(dir.strip_prefix(root).ok()?.as_str());
    Some(root.join(format!(".supervisor/agreed-{}.json", &name[..12])))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "## Steps\n### s1 Work\n- actor: agent\n- verify: make a\n- paths: src/, docs/a.md\n- produces: a\n\
### g1 Look\n- kind: gate\n- actor: ada\n### s2 Later\n- actor: agent\n- after: g1\n- verify: make b\n";

    fn held(agreed: &mut Agreed, text: &str) -> String {
        let edits = agreed.review(&Plan::parse(text), |step| step.id == "s1");
        Vec::from_iter(edits.iter().map(|it| format!("{} {}", it.step, it.what))).join("; ")
    }

    fn agreed() -> Agreed {
        let mut agreed = Agreed::default();
        assert_eq!(held(&mut agreed, PLAN), "");
        agreed
    }

    #[test]
    fn only_what_may_demand_less_is_held() {
        for (old, new, expected) in [
            ("make a", "true", "s1 drops the check `make a` for `true`"),
            ("make a", "make a\n- verify: make c", ""),
            ("src/, docs/a.md", "src/parse/", ""),
            (
                "src/, docs/a.md",
                "src/../tests, srcx",
                "s1 allows changes to `src/../tests`, `srcx`",
            ),
            (
                "- paths: src/, docs/a.md\n",
                "",
                "s1 allows changes to any path",
            ),
            (
                "- produces: a",
                "- tests: may change",
                "s1 no longer asks for `a` and allows changes to tests",
            ),
            (
                "make a",
                "make a\n- replaces: s2",
                "s1 retires the checks of `s2`",
            ),
            (
                "kind: gate",
                "kind: gate\n- status: skipped",
                "g1 closes the gate",
            ),
            ("kind: gate", "kind: milestone", "g1 closes the gate"),
            (
                "- after: g1\n",
                "",
                "s2 no longer waits on `g1`, and so on a gate",
            ),
            ("make b", "true", ""),
            ("Work", "Other words", ""),
        ] {
            let (mut agreed, text) = (agreed(), PLAN.replace(old, new));
            assert_eq!(held(&mut agreed, &text), expected);
            assert_eq!(held(&mut agreed.clone().between_drives(), &text), expected);
            if !expected.is_empty() {
                assert_eq!(held(&mut agreed, PLAN), "", "taking it back ends the wait");
            }
        }
    }

    #[test]
    fn commits_count_for_what_they_loosen_and_not_for_being_older_than_the_plan() {
        let closed = PLAN.replace("kind: gate", "kind: gate\n- status: done");
        let older = PLAN.replace("- verify: make a\n", "");
        let between = |agreed: &Agreed, before: &str, after: &str| {
            let edit = agreed
                .clone()
                .held_between(&Plan::parse(before), &Plan::parse(after));
            edit.map(|it| it.step)
        };
        let mut agreed = agreed();
        agreed.is_driven = true;
        assert_eq!(between(&agreed, PLAN, &closed).as_deref(), Some("g1"));
        assert_eq!(between(&agreed, PLAN, &older).as_deref(), Some("s1"));
        assert_eq!(between(&agreed, "", &older), None);
        held(&mut agreed, &closed);
        assert_eq!(between(&agreed, "", &closed).as_deref(), Some("g1"));
        assert_eq!(between(&agreed, PLAN, &PLAN.replace("Work", "Job")), None);
        agreed.approve(&Plan::parse(&closed), "g1");
        assert_eq!(between(&agreed, PLAN, &closed), None);
    }

    #[test]
    fn a_step_cannot_leave_and_come_back_with_less() {
        let mut agreed = agreed();
        assert_eq!(held(&mut agreed, "## Steps\n"), "");
        assert!(held(&mut agreed, &PLAN.replace("make a", "true")).starts_with("s1 drops"));
    }

    #[test]
    fn a_command_vouches_for_its_own_change_and_for_no_other() {
        let (mut agreed, by_hand) = (agreed(), PLAN.replace("make a", "true"));
        let by_command = by_hand.replace("src/, docs/a.md", "lib/");
        agreed.follow(&Plan::parse(&by_hand), &Plan::parse(&by_command), "s1");
        assert_eq!(
            held(&mut agreed, &by_command),
            "s1 drops the check `make a` for `true`"
        );
        agreed.approve(&Plan::parse(&by_command), "s1");
        assert_eq!(held(&mut agreed, &by_command), "");
    }
}
