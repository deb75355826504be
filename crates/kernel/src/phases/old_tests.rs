//! Does the work pass only because existing tests were changed? The verifier decides that. This
//! module tells it which tests are the old ones, and runs its jobs in a [`TemporaryCheckout`].
//! Start from [`Run::check_tests`].

mod checkout;
mod ignored;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use waypost_core::{Problem, file, text};
use waypost_git::{Oid, Repo, TreeId};
use waypost_report::Event;
use waypost_verify::baseline::Baseline;
use waypost_verify::change::Rules;
use waypost_verify::check::{CheckJob, CheckResults, Lines, Origin};
use waypost_verify::finding::{Finding, some};
use waypost_verify::harness::{Split, Surroundings};
use waypost_verify::probe::{Agreement, Inquiry, ask_base_harness};
use waypost_verify::trees::GitTrees;
use waypost_verify::{Inspection, PathSet};

use self::checkout::TemporaryCheckout;
use self::ignored::{COPIED_GIB, IgnoredFiles};
use super::history::{abridged, listed};
use super::manifest::{Manifest, Phase};
use super::run::{Result, Run};
use super::scope::Changes;
use super::work_tree::WorkTree;

pub(super) const OLD_TESTS: &str = "old-tests";
/// A command may take this long, plus ten times as long as the slowest took under `exec`.
const BASE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// What became of the existing tests. Every list is empty if none changed.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct TestChanges {
    /// The existing tests that were edited or deleted.
    pub changed: Vec<String>,
    /// Whether the plan allows that, so that the old tests were not run.
    pub allowed: bool,
    /// A sentence for each command that passes only because of those changes.
    pub weakened: Vec<String>,
    /// A sentence for each reason why the old tests gave no answer.
    pub not_compared: Vec<String>,
    /// A tree that has the old tests.
    #[serde(skip)]
    base: Option<Oid>,
}

/// The tests that a phase passed without. It answers for them again at its next check.
#[derive(Serialize, Deserialize)]
struct Unproved {
    tree: Oid,
    paths: Vec<String>,
}

/// What the old tests are asked about.
pub(super) struct TestQuestion<'a> {
    pub(super) manifest: &'a Manifest,
    /// `None` for the audit.
    pub(super) phase: Option<&'a Phase>,
    pub(super) allowed: bool,
    pub(super) work: &'a WorkTree,
    pub(super) changes: Changes,
    /// The shell lines, which all pass on the work, each with its evidence.
    pub(super) commands: Vec<(&'a String, &'a Inspection)>,
}

impl Run {
    /// Finds the existing tests that changed and, only if there are any, runs the old ones.
    pub(super) fn check_tests(&self, mut question: TestQuestion<'_>) -> Result<TestChanges> {
        let Some(repo) = &question.work.repo else {
            return Ok(TestChanges::default());
        };
        if let Some(phase) = question.phase
            && let Some(unproved) = self.unproved()?.get(&phase.id)
        {
            unproved.add_to(&mut question, repo).map_err(Problem::new)?;
        }
        let Changes {
            before,
            differences,
            has_snapshot,
            now,
            ..
        } = &mut question.changes;
        // Without a snapshot, only its paths tell a finished phase's work from this one's.
        let phases = question.manifest.phases.iter();
        for phase in phases.filter(|it| !*has_snapshot && it.is_complete() && it.tests_may_change) {
            let paths = PathSet::new(&phase.allowed_paths);
            differences.retain(|it| !paths.contains(&it.path));
        }
        let trees = GitTrees::new(repo.clone());
        let around = Surroundings {
            rules: &Rules::default(),
            own: question
                .commands
                .iter()
                .map(|(line, _)| line.as_str())
                .collect(),
            project: Vec::new(),
            base: &Baseline::default(),
        };
        let tests = Split::of(
            &trees,
            [&TreeId::new(before.clone()), now],
            differences.clone(),
            &around,
        )
        .map_err(Problem::new)?;
        let mut found = TestChanges {
            changed: tests.edited_harness(),
            allowed: question.allowed,
            base: Some(before.clone()),
            ..TestChanges::default()
        };
        if found.changed.is_empty() || found.allowed {
            return Ok(found);
        } else if !self.may_run_old_tests {
            let changed = some(&found.changed);
            let id = question.phase.map(|phase| format!("{} --strict", phase.id));
            let line = id.map_or_else(
                || self.command_line("audit", "--strict"),
                |id| self.command_line("gate-phase", &id),
            );
            let reason = format!("existing tests changed ({changed}), so the old ones must be run");
            return Err(Problem::new(reason).with_advice(format!("run `{line}` in a shell")));
        }
        let compared = self.compare(&question, repo, &tests, &mut found);
        if self.launcher.cancel().is_requested() {
            return Err(Problem::new("interrupted"));
        } else if let Err(error) = compared {
            found.cannot_compare(&error.to_string());
        }
        Ok(found)
    }

    fn compare(
        &self,
        question: &TestQuestion<'_>,
        repo: &Repo,
        tests: &Split,
        found: &mut TestChanges,
    ) -> waypost_verify::error::Result<()> {
        let (work, logs) = (question.work, &question.commands);
        if logs.is_empty() {
            found.cannot_compare("there is no command to run them");
            return Ok(());
        }
        let lines = Lines::default().and(Origin::Other, logs.iter().map(|&(line, _)| line));
        let (trees, tree) = (GitTrees::new(repo.clone()), &question.changes.now);
        let virtualenv = self.launcher.var("VIRTUAL_ENV");
        let ignored = IgnoredFiles::find(work, &repo.listing(tree.oid())?, virtualenv)?;
        let took = logs.iter().filter_map(|(_, it)| it.receipt.as_ref());
        let slowest = Duration::from_millis(took.map(|it| it.duration_ms).max().unwrap_or(0));
        let head = repo.resolve("HEAD")?;
        let mut runner = TemporaryCheckout {
            repo,
            head: head.as_ref().unwrap_or(&question.changes.baseline),
            ignored: &ignored,
            launcher: &self.launcher,
            evidence_root: &self.root,
            timeout: BASE_TIMEOUT.saturating_add(slowest.saturating_mul(10)),
        };
        let name = question.phase.map(|phase| format!("phase-{}", phase.id));
        let evidence = format!(
            "evidence/{OLD_TESTS}/{}",
            name.as_deref().unwrap_or("audit")
        );
        file::remove(&self.root.join(&evidence))?;

        let commands = Vec::from_iter(logs.iter().map(|(line, _)| line.as_str()));
        let mut inquiry = Inquiry {
            trees: &trees,
            runner: &mut runner,
            lines: &lines,
            evidence: &evidence,
        };
        let answers = ask_base_harness(
            &mut inquiry,
            tests,
            &commands,
            (&Baseline::default(), &CheckResults::default()),
        )?;
        let objection = |(command, answer): (&str, Agreement)| match answer {
            Agreement::Objects(output) => Some(Finding::WeakenedTests {
                paths: found.changed.clone(),
                command: command.to_owned(),
                output,
            }),
            _ => None,
        };
        let findings: Vec<_> = commands
            .into_iter()
            .zip(answers)
            .filter_map(objection)
            .collect();
        if findings.is_empty() {
            return Ok(());
        }
        // The temporary folder may be the cause, and not the old tests.
        let control = format!("{evidence}/with-new-tests");
        let control = CheckJob::new(tree, &lines, &control).run_on(&mut runner)?;
        for finding in findings {
            let Finding::WeakenedTests { command, .. } = &finding else {
                continue;
            };
            if control
                .runs()
                .any(|it| it.command == *command && it.passed())
            {
                found.weakened.push(format!("{finding} (logs: {evidence})"));
                continue;
            }
            let left_out = match some(&ignored.too_large) {
                none if none.is_empty() => none,
                names => format!("; not copied, to stay under {COPIED_GIB} GiB: {names}"),
            };
            found.cannot_compare(&format!(
                "in a temporary folder `{}` fails with the new tests too (logs: {evidence}{left_out})",
                text::one_line(command, 200)
            ));
        }
        Ok(())
    }

    fn unproved(&self) -> Result<BTreeMap<i64, Unproved>> {
        Ok(self.kept(OLD_TESTS)?.unwrap_or_default())
    }

    /// Call this when `phase` passes. Otherwise a second check would find no changed test, and
    /// clear the warning of the first.
    pub(super) fn remember_old_tests(&self, phase: i64, tests: &TestChanges) -> Result<()> {
        let mut all = self.unproved()?;
        let tree = tests.base.clone().filter(|_| !tests.warnings().is_empty());
        let paths = tests.changed.clone();
        match tree {
            Some(tree) => drop(all.insert(phase, Unproved { tree, paths })),
            None if all.remove(&phase).is_none() => return Ok(()),
            None => {}
        }
        self.keep(OLD_TESTS, &all)
    }
}

impl Unproved {
    /// Makes `question` start from these tests.
    fn add_to(&self, question: &mut TestQuestion<'_>, repo: &Repo) -> waypost_git::Result<()> {
        let changes = &mut question.changes;
        // `git gc` may have pruned the tree.
        let old = match repo.has_tree(&self.tree)? {
            true => &self.tree,
            false => &changes.baseline,
        };
        let mut edits = repo.differences(&changes.before, old)?;
        edits.retain(|it| self.paths.contains(&it.path));
        let before = repo.tree_with(&TreeId::new(changes.before.clone()), &edits)?;
        changes.before = before.oid().clone();
        changes.differences = repo.differences(before.oid(), changes.now.oid())?;
        let work = question.work;
        changes.differences.retain(|it| !work.is_own(&it.path));
        Ok(())
    }
}

impl TestChanges {
    fn cannot_compare(&mut self, why: &str) {
        let changed = some(&self.changed);
        self.not_compared.push(format!(
            "the changed tests ({changed}) could not be compared with the old ones: {why}"
        ));
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        [&self.weakened[..], &self.not_compared].concat()
    }

    /// The errors and the warnings that follow.
    pub(super) fn judged(&self, strict: bool) -> (Vec<String>, Vec<String>) {
        const ADVICE: &str = "make the code pass the old tests as they were, or ask the user to give the phase `**Tests:** \
     may change`";
        // Strict mode takes nothing on trust, so a comparison that gave no answer fails too.
        match strict {
            true => (
                self.warnings()
                    .iter()
                    .map(|it| format!("{it}; {ADVICE}"))
                    .collect(),
                Vec::new(),
            ),
            false => (Vec::new(), self.warnings()),
        }
    }

    /// `event`, with those of the lists that are not empty.
    pub(super) fn add_to(&self, event: Event) -> Event {
        let lists = [
            ("changed_tests", &self.changed),
            ("weakened", &self.weakened),
            ("not_compared", &self.not_compared),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        lists.fold(event, |event, (key, list)| event.with(key, abridged(list)))
    }

    /// What [`Self::add_to`] recorded in `event`.
    pub(super) fn of(event: &Event) -> Self {
        Self {
            changed: listed(event, "changed_tests"),
            weakened: listed(event, "weakened"),
            not_compared: listed(event, "not_compared"),
            ..Self::default()
        }
    }
}
