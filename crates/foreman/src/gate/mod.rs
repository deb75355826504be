//! The gate: judging the work on a desk by what is there, never by what was said about it.

mod checks;
mod inline;
mod markers;
mod rules;
mod tally;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_git::{Change, Oid};
use waypost_verify::missing_deliverables;

use crate::Result;
use crate::config::Goal;
use crate::desk::Desk;
use crate::engine::{Engine, Voice};
use crate::machine::Fault;
use crate::store::{Baseline, CheckRun};

pub(crate) use checks::{Bench, CheckSlots, Lines, Origin, Results};
use rules::Objection;
pub(crate) use rules::{Rules, TestPaths, cache_of, is_by_product, is_lockfile};

pub(crate) struct Gate<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) voice: &'a Voice<'a>,
    pub(crate) goal: &'a Goal,
    pub(crate) rules: &'a Rules,
    pub(crate) desk: &'a mut Desk,
    /// What the work is measured from.
    pub(crate) fork: &'a Oid,
    /// The folder under `run/evidence/` for this attempt.
    pub(crate) evidence: String,
}

#[derive(Debug)]
pub(crate) struct Judgment {
    pub(crate) tree: Oid,
    pub(crate) faults: Vec<Fault>,
    /// Signs that the work passes only because its tests were weakened.
    pub(crate) doubts: Vec<Fault>,
    pub(crate) results: Results,
    pub(crate) changed: Vec<String>,
    pub(crate) changed_tests: Vec<String>,
}

/// The work, once what may not stay is out of it.
pub(crate) struct Work {
    pub(crate) tree: Oid,
    changes: Vec<Change>,
    pub(crate) faults: Vec<Fault>,
}

/// The tests that the work has changed, as the base has them.
struct OldTests {
    /// To be taken from the base, or removed where it lacks them.
    files: Vec<String>,
    /// Source files, each with the work's code around the base's tests.
    inline: Vec<(String, String)>,
}

impl OldTests {
    fn paths(&self) -> Vec<String> {
        self.files
            .iter()
            .chain(self.inline.iter().map(|(path, _)| path))
            .cloned()
            .collect()
    }
}

impl Gate<'_> {
    /// Saves and reverts every change since `since` that is out of bounds.
    pub(crate) fn enforce_scope(&mut self, tree: Oid, since: &Oid) -> Result<Work> {
        let changes = self.desk.files.changes(since, &tree)?;
        let objections = changes.iter().filter_map(|change| {
            Some((
                change,
                self.rules.objection(change, &self.desk.notes.by_products)?,
            ))
        });
        let objections: Vec<_> = objections.collect();
        if objections.is_empty() && since == self.fork {
            return Ok(Work {
                tree,
                changes,
                faults: Vec::new(),
            });
        }
        let paths = |kind| {
            let of_kind = objections
                .iter()
                .filter(|(_, objection)| *objection == kind);
            Some(
                of_kind
                    .map(|(change, _)| change.path.clone())
                    .collect::<Vec<_>>(),
            )
            .filter(|paths| !paths.is_empty())
        };
        let protected = paths(Objection::Protected).map(|paths| Fault::Protected { paths });
        let outside = paths(Objection::OutOfScope).map(|paths| Fault::OutOfScope { paths });
        let unwanted: Vec<_> = objections.iter().map(|&(change, _)| change).collect();
        self.desk
            .revert(&tree, since, &unwanted, &self.folder().join("reverted"))?;
        let tree = self.desk.capture(self.rules)?;
        Ok(Work {
            changes: self.desk.files.changes(self.fork, &tree)?,
            tree,
            faults: protected.into_iter().chain(outside).collect(),
        })
    }

    /// `conflicted` names the files that taking in the base left in conflict.
    pub(crate) fn judge(
        &mut self,
        work: Work,
        conflicted: &[String],
        baseline: &Baseline,
    ) -> Result<Judgment> {
        let Work {
            mut tree,
            mut changes,
            mut faults,
        } = work;
        // Without git, the user or a drive may have changed these between two turns.
        changes.retain(|change| !self.rules.is_protected(&change.path));
        let by_products = &self.desk.notes.by_products;
        if changes
            .iter()
            .all(|change| is_lockfile(&change.path) && by_products.contains(&change.path))
        {
            faults.push(Fault::NoChange);
        }
        faults.extend(
            self.desk
                .nested
                .iter()
                .map(|path| Fault::NestedRepository { path: path.clone() }),
        );
        let marked = markers::left_in(&*self.desk.files, self.fork, &changes, conflicted)?;
        faults.extend((!marked.is_empty()).then_some(Fault::ConflictMarkers { paths: marked }));

        let (mut results, has_grown) = self.check(&tree, true)?;
        if has_grown {
            // A lockfile or a deliverable came of the checks, so their receipts name another tree.
            tree = self.desk.capture(self.rules)?;
            changes = self.desk.files.changes(self.fork, &tree)?;
            (results, _) = self.check(&tree, false)?;
        }
        faults.append(&mut results.faults);
        faults.extend(undelivered(self.desk.top(), self.goal));

        let edited = changes
            .iter()
            .filter(|change| self.rules.changes_a_test(change));
        let sources = changes.iter().filter(|change| {
            !self.rules.is_test(&change.path) && self.engine.settings.test_paths.is_none()
        });
        let old_tests = OldTests {
            files: edited.map(|change| change.path.clone()).collect(),
            inline: inline::with_base_modules(&*self.desk.files, self.fork, sources)?,
        };
        let changed_tests = old_tests.paths();
        let mut doubts = fewer_tests(&results.runs, baseline);
        if !changed_tests.is_empty() && results.runs.iter().all(|run| run.failure.is_none()) {
            doubts.extend(self.weakened_tests(&tree, &changes, old_tests)?);
        }
        let changed = changes.into_iter().map(|change| change.path).collect();
        Ok(Judgment {
            tree,
            faults,
            doubts,
            results,
            changed,
            changed_tests,
        })
    }

    fn check(&mut self, tree: &Oid, may_keep: bool) -> Result<(Results, bool)> {
        let lines = Lines::of(self.goal, &self.engine.settings);
        if lines.is_empty() {
            return Ok((Results::default(), false));
        }
        self.desk.guard(tree)?;
        let results = self.run(&lines, tree, &self.evidence);
        let has_kept = self
            .desk
            .tidy(tree, may_keep.then_some(self.rules), &self.folder())?;
        Ok((results?, has_kept))
    }

    /// The lines that pass only with the tests as the work has changed them.
    fn weakened_tests(
        &mut self,
        tree: &Oid,
        changes: &[Change],
        mut old: OldTests,
    ) -> Result<Vec<Fault>> {
        let (paths, mut failing) = (
            old.paths(),
            self.failing_with(&old, tree, "with-base-tests")?,
        );
        let all = changes
            .iter()
            .filter(|change| self.rules.is_test(&change.path));
        let all: Vec<_> = all.map(|change| change.path.clone()).collect();
        if !failing.is_empty() && all.len() > old.files.len() {
            // A new test may rightly need what the work added to an old helper.
            old.files = all;
            let still = self.failing_with(&old, tree, "with-only-base-tests")?;
            failing.retain(|(command, _)| still.iter().any(|(other, _)| other == command));
        }
        let weakened = failing
            .into_iter()
            .map(|(command, output)| Fault::WeakenedTests {
                paths: paths.clone(),
                command,
                output,
            });
        Ok(weakened.collect())
    }

    /// The lines that fail with the `old` tests, and their output.
    fn failing_with(
        &mut self,
        old: &OldTests,
        tree: &Oid,
        name: &str,
    ) -> Result<Vec<(String, String)>> {
        let lines = Lines::of(self.goal, &self.engine.settings);
        if !lines.has_checks() {
            return Ok(Vec::new());
        }
        self.desk.guard(tree)?;
        self.desk.files.restore(self.fork, &old.files)?;
        for (path, text) in &old.inline {
            fs_err::write(self.desk.top().join(path), text)?;
        }
        let mixed = self.desk.capture(self.rules)?;
        let results = self.run(&lines, &mixed, &format!("{}/{name}", self.evidence));
        self.desk
            .discard(tree, &self.folder().join(name).join("undone"))?;
        let Results {
            faults, found_none, ..
        } = results?;
        let failing = faults.into_iter().filter_map(|fault| match fault {
            // A line that selects a test which the work adds has nothing to say about the old ones.
            Fault::Check {
                command, output, ..
            } if !found_none.contains(&command) => Some((command, output)),
            _ => None,
        });
        Ok(failing.collect())
    }

    fn run(&self, lines: &Lines<'_>, tree: &Oid, evidence: &str) -> Result<Results> {
        Bench::at(self.desk, tree, evidence).run(lines, self.engine, self.voice)
    }

    fn folder(&self) -> Utf8PathBuf {
        self.engine.layout.evidence(&self.evidence)
    }
}

pub(crate) fn undelivered(top: &Utf8Path, goal: &Goal) -> impl Iterator<Item = Fault> + use<> {
    let missing = missing_deliverables(top, &goal.deliverables).into_iter();
    missing.map(|missing| Fault::MissingDeliverable {
        entry: missing.entry,
        why: missing.reason.to_string(),
    })
}

/// Catches a skipped test, a deleted inline test and a test script turned into `true`.
fn fewer_tests(runs: &[CheckRun], baseline: &Baseline) -> Vec<Fault> {
    let fewer = runs
        .iter()
        .filter(|run| run.failure.is_none())
        .filter_map(|run| {
            let before = *baseline.tests.get(&run.command)?;
            (run.tests < before).then(|| Fault::FewerTests {
                command: run.command.clone(),
                before,
                now: run.tests,
            })
        });
    fewer.collect()
}
