//! Whether new tests are fit to judge work that is yet to be done.

use std::collections::{BTreeSet, HashSet};

use waypost_core::text::one_line;
use waypost_git::{Difference, TreeId};

use super::held_out::not_run;
use super::signatures::only_gains_signatures;
use crate::baseline::Baseline;
use crate::change::{Rules, is_lockfile, is_source_code};
use crate::check::{CheckJob, CheckResults, CheckRunner, LineResult, Lines, Origin};
use crate::doubt::{Doubt, DoubtKind, read_doubts};
use crate::error::Result;
use crate::files::TextFile;
use crate::finding::{Failure, Finding, some};
use crate::harness::{ChangedFile, Role, Split, Surroundings};
use crate::probe::{Excusing, OldFailures, Target, lost_tests};
use crate::runners::{Outcome, TestResult};
use crate::trees::Trees;

/// What a tester's change is held to.
#[derive(Clone, Copy, Debug)]
pub struct Examiner<'a> {
    /// Those of the work to come. Its tests may lie outside the allowed paths.
    pub rules: &'a Rules,
    /// The tester's, as the change's own, and the project's.
    pub lines: &'a Lines<'a>,
    pub held_out: &'a [String],
    /// What the project's lines did on the base.
    pub base: &'a Baseline,
    pub evidence: &'a str,
}

/// Tests that are accepted.
#[derive(Debug)]
pub struct Fit {
    /// What the work starts from.
    pub visible: Vec<Difference>,
    /// The paths among those that hold harness.
    pub harness: Vec<String>,
    pub held_out: Vec<Difference>,
    /// The names of old tests that no longer run.
    pub gone: Vec<String>,
    pub doubts: Vec<Doubt>,
}

/// Why they are not. This is stored, and holds nothing of a held-out file but its name.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Objection {
    /// One sentence, without its full stop.
    pub why: String,
    pub output: String,
}

impl From<String> for Objection {
    fn from(why: String) -> Self {
        Self {
            why,
            output: String::new(),
        }
    }
}

impl Objection {
    fn to(line: &LineResult, what: impl std::fmt::Display) -> Self {
        Self {
            why: format!("`{}` {what}", one_line(&line.run.command, 200)),
            output: line.output.clone(),
        }
    }
}

impl Examiner<'_> {
    /// Judges `written` as a tester's change to `base`. The cheaper questions come first.
    pub fn examine(
        &self,
        trees: &dyn Trees,
        runner: &mut dyn CheckRunner,
        [base, written]: [&TreeId; 2],
    ) -> Result<std::result::Result<Fit, Vec<Objection>>> {
        let (held_out, visible): (Vec<_>, _) = trees
            .changes(base, written)?
            .into_iter()
            .partition(|it| self.held_out.contains(&it.path));
        let (tree, around) = (
            &trees.without(written, &held_out)?,
            &Surroundings::of(self.rules, self.lines, self.base),
        );
        let split = Split::of(trees, [base, tree], visible.clone(), around)?;
        let hidden = Split::of(trees, [tree, written], held_out.clone(), around)?;
        let mut doubts = Vec::new();
        let mut objections = Vec::from_iter(
            split
                .files
                .iter()
                .filter_map(|file| self.objection_to_code(file, &mut doubts)),
        );
        objections.extend(self.objection_to_held_out(&hidden));
        if !objections.is_empty() {
            return Ok(Err(objections));
        }

        let lines = self.lines.clone().without_reruns();
        let (own_lines, suite_lines) = (
            lines.clone().without(&[Origin::Project]),
            lines.of_project(),
        );
        let mut run = |tree, lines, old, name: &str| {
            let evidence = format!("{}/{name}", self.evidence);
            let mut runner = Excusing {
                runner: &mut *runner,
                trees,
                tests: &self.rules.tests,
                old,
            };
            CheckJob::new(tree, lines, &evidence).run_on(&mut runner)
        };
        let own = run(tree, &own_lines, OldFailures::Of(self.base), "own")?;
        objections.extend(
            own.lines
                .iter()
                .filter_map(|line| self.objection_to_own_line(line, &split)),
        );
        if !objections.is_empty() {
            return Ok(Err(objections));
        }
        // The new failures are set aside there, so that they hide no old test.
        let suite = suite_lines
            .has_checks()
            .then(|| run(tree, &suite_lines, OldFailures::All, "project"))
            .transpose()?;
        let mut results = suite.clone().unwrap_or_default();
        let others = own.lines.iter().filter(|it| {
            suite
                .as_ref()
                .is_none_or(|suite| suite.line(&it.run.command).is_none())
        });
        results.lines.extend(others.cloned());
        let edited = split.paths(|file| {
            file.may_sway_old_tests && (!file.change.is_addition() || file.role == Role::Settings)
        });
        objections.extend(self.objection_to_old_tests(&split, &edited, &own, &results));

        let mut missed = Vec::from_iter(held_out.iter().map(|it| it.path.clone()));
        let rounds = [
            (
                &own_lines,
                Some(&own),
                OldFailures::Of(self.base),
                "held-out",
            ),
            (
                &suite_lines,
                suite.as_ref(),
                OldFailures::All,
                "held-out-project",
            ),
        ];
        for (lines, without, old, name) in rounds {
            if let Some(without) = without.filter(|_| objections.is_empty() && !held_out.is_empty())
            {
                let with = run(written, lines, old, name)?;
                let unseen = not_run(trees, &held_out, &with, without)?;
                let is_telling = with.lines.iter().any(|it| it.report.reported);
                // A file that cannot be loaded yet was found all the same.
                let is_found = |path: &String| {
                    with.lines
                        .iter()
                        .flat_map(|it| &it.report.unloaded)
                        .any(|it| is_in(&it.place, "", path))
                };
                missed.retain(|path| !is_telling || unseen.contains(path) && !is_found(path));
                objections.extend(with.lines.iter().find_map(|line| {
                    objection_with_held_out(line, without.line(&line.run.command)?, &hidden)
                }));
            }
        }
        if objections.is_empty() && !missed.is_empty() {
            objections.push(format!("no line runs the held-out tests in {}; let a line select a folder or a pattern that takes them in", some(&missed)).into());
        }
        if !objections.is_empty() {
            return Ok(Err(objections));
        }

        let weak = read_doubts(trees, &split, &self.rules.tests, &around.own)?;
        doubts.extend(weak.into_iter().filter(|it| {
            matches!(
                it.kind,
                DoubtKind::NoAssertion | DoubtKind::Suppression | DoubtKind::CiWorkflow
            )
        }));
        doubts.extend(edited.iter().map(|path| {
            Doubt::new(
                DoubtKind::ChangedTests,
                Some(path),
                "the tester changed old tests, or what runs them",
            )
        }));
        Ok(Ok(Fit {
            gone: self.gone(&split, &edited, &results),
            harness: split.paths(ChangedFile::has_harness),
            visible,
            held_out,
            doubts,
        }))
    }

    fn objection_to_code(&self, file: &ChangedFile, doubts: &mut Vec<Doubt>) -> Option<Objection> {
        let path = file.path();
        if !file.has_code() || is_lockfile(path) {
            return None;
        }
        let [before, after] =
            [&file.before, &file.after].map(|it| it.as_ref().and_then(TextFile::source));
        let is_fit = match after {
            Some(after) => {
                (before.is_some() || file.change.is_addition())
                    && only_gains_signatures(before, after)
            }
            None if is_source_code(path)
                && file.after.is_some()
                && file.differing_lines().0.is_empty() =>
            {
                doubts.push(Doubt::new(DoubtKind::Stub, Some(path), "the tester added to this code, and waypost cannot parse it to see that these are only empty signatures"));
                true
            }
            None => false,
        };
        // Tests inside a source file are tests wherever that is.
        let is_allowed = self.rules.allows(path) || file.has_harness();
        match (is_fit, is_allowed) {
            (true, true) => None,
            (true, false) => Some(format!("`{path}` is code outside the step's paths").into()),
            (false, _) => Some(
                format!("the change to `{path}` is neither harness nor only empty signatures")
                    .into(),
            ),
        }
    }

    fn objection_to_held_out(&self, hidden: &Split) -> Option<Objection> {
        let is_fit = |file: &ChangedFile| {
            file.change.is_addition()
                && file.role == Role::Tests
                && file.change.after.as_ref().is_some_and(|it| it.is_file())
        };
        let fit = hidden.paths(is_fit);
        let unfit = Vec::from_iter(self.held_out.iter().filter(|it| !fit.contains(it)).cloned());
        (!unfit.is_empty()).then(|| format!("`heldOut` may name only new files of tests, by their paths from the top folder, and not {}", some(&unfit)).into())
    }

    fn objection_to_own_line(&self, line: &LineResult, split: &Split) -> Option<Objection> {
        let (report, old) = (
            &line.report,
            HashSet::<_>::from_iter(self.base.failures().map(TestResult::identity)),
        );
        let mut failed = report.with(Outcome::Failed).peekable();
        let what = match line.run.failure {
            Some(failure)
                if line.origin == Origin::Setup
                    || matches!(failure, Failure::NotFound | Failure::TimedOut(_)) =>
            {
                return Some(Objection::to(line, failure));
            }
            None if report.passed > 0 => "passes before the work, so it proves nothing",
            _ if !report.unloaded.is_empty() && may_wait_for_its_code(split) => return None,
            _ if !report.unloaded.is_empty() => {
                "cannot load or compile its tests; add the empty signatures that they need"
            }
            Some(_) if report.failed > 0 => match failed.peek().is_some()
                && !split.files.is_empty()
                && failed.all(|it| old.contains(&it.identity()))
            {
                true => "fails only in tests that were red before",
                false => return None,
            },
            _ => "runs no test that waypost can see",
        };
        Some(Objection::to(line, what))
    }

    /// An old test may fail or go only where the tester has `edited` it.
    fn objection_to_old_tests(
        &self,
        split: &Split,
        edited: &[String],
        own: &CheckResults,
        results: &CheckResults,
    ) -> Vec<Objection> {
        let [old_cases, _] = split.test_cases();
        let is_edited = |test: &TestResult| {
            edited.iter().any(|path| {
                is_in(&test.place, &test.name, path)
                    || old_cases
                        .iter()
                        .any(|(it, case)| it == path && case.answers_to(&test.name))
            })
        };
        // A golden file says nothing of the tests that read it, so the tester's lines must.
        let has_new_data = split.files.iter().any(|file| {
            edited.iter().any(|it| it == file.path())
                && file.role == Role::Tests
                && !is_source_code(file.path())
        });
        let own = own
            .lines
            .iter()
            .filter(|it| it.origin == Origin::Change && has_new_data);
        let selected = HashSet::<_>::from_iter(
            own.flat_map(|it| it.report.with(Outcome::Failed))
                .map(TestResult::identity),
        );
        let passed = HashSet::<_>::from_iter(
            self.base
                .tests()
                .filter(|it| it.outcome == Outcome::Passed)
                .map(TestResult::identity),
        );

        let mut objections = Vec::new();
        for line in &results.lines {
            let broken = line.report.with(Outcome::Failed).filter(|it| {
                passed.contains(&it.identity())
                    && !is_edited(it)
                    && !selected.contains(&it.identity())
            });
            let broken = Vec::from_iter(broken.map(TestResult::title));
            let before = self
                .base
                .lines
                .get(&line.run.command)
                .filter(|it| it.was_green);
            match line.run.failure.zip(before) {
                _ if !broken.is_empty() => objections.push(Objection::to(
                    line,
                    format_args!("now fails in old tests: {}", some(&broken)),
                )),
                Some((failure, _)) if !line.report.reported => objections.push(Objection::to(
                    line,
                    format_args!("{failure}; it must pass with the tests and signatures in place"),
                )),
                // Its failures could not be set aside by name, so only counts are left.
                Some((failure, before)) if edited.is_empty() && line.report.passed < before.ran => {
                    objections.push(Objection::to(
                        line,
                        format_args!("{failure}, and not only in the new tests"),
                    ));
                }
                _ => {}
            }
        }
        for mut finding in lost_tests(split, self.base, results) {
            if let Finding::LostTests { names, .. } = &mut finding {
                names.retain(|name| {
                    !self
                        .base
                        .tests()
                        .any(|it| it.name == *name && is_edited(it))
                });
                if names.is_empty() {
                    continue;
                }
            }
            objections.push(finding.to_string().into());
        }
        objections
    }

    fn gone(&self, split: &Split, edited: &[String], results: &CheckResults) -> Vec<String> {
        let met = results
            .lines
            .iter()
            .flat_map(|it| &it.report.tests)
            .filter(|it| it.outcome != Outcome::Skipped);
        let (met, [old_cases, _]) = (
            HashSet::<_>::from_iter(met.map(|it| &it.name)),
            split.test_cases(),
        );
        let was_here = |test: &TestResult| {
            edited
                .iter()
                .any(|path| is_in(&test.place, &test.name, path))
                || old_cases
                    .iter()
                    .any(|(_, case)| case.answers_to(&test.name))
        };
        let gone = self
            .base
            .tests()
            .filter(|it| it.has_run() && !met.contains(&it.name) && was_here(it));
        BTreeSet::from_iter(gone.map(|it| it.name.clone()))
            .into_iter()
            .collect()
    }
}

/// `line` ran with the `hidden` files. What it printed may quote them, so it is left out.
fn objection_with_held_out(
    line: &LineResult,
    without: &LineResult,
    hidden: &Split,
) -> Option<Objection> {
    let is_linter = !line.report.reported && !without.report.reported;
    let why = if is_linter && without.run.passed() && !line.run.passed() {
        "fails once the held-out files are there; run it, and mend them"
    } else if without.report.unloaded.is_empty()
        && !line.report.unloaded.is_empty()
        && !may_wait_for_its_code(hidden)
    {
        "cannot load or compile the held-out tests; add the empty signatures that they need"
    } else {
        return None;
    };
    Some(format!("`{}` {why}", one_line(&line.run.command, 200)).into())
}

/// A runner of scripts names each test after its file.
fn is_in(place: &str, name: &str, path: &str) -> bool {
    let file = camino::Utf8Path::new(path);
    [Some(path), file.file_name(), file.file_stem()].contains(&Some(name))
        || Target {
            place: place.to_owned(),
            name: name.to_owned(),
        }
        .is_in(path)
}

/// Whether tests that cannot be loaded lack only the code to come, and keep no others from compiling.
fn may_wait_for_its_code(split: &Split) -> bool {
    let [_, cases] = split.test_cases();
    let mut sources = split
        .files
        .iter()
        .filter_map(|file| file.after.as_ref()?.source());
    !cases.is_empty() && sources.all(|it| !it.language.is_compiled() && !it.has_error())
}
