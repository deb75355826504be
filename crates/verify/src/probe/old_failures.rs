//! Letting tests that were red before the work stay red. A failure can hide others: pytest stops at a
//! file that it cannot import, cargo at a program that fails, and `a && b` at `a`. So the old
//! failures are set aside by name, and the line must then pass as a whole.

use std::collections::{BTreeMap, HashMap, HashSet};

use waypost_git::{Difference, TreeId};

use crate::baseline::Baseline;
use crate::change::TestPaths;
use crate::check::{CheckJob, CheckResults, CheckRunner, Line, LineResult, Origin, SetAside};
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, stem};
use crate::finding::{Failure, some};
use crate::harness::Embedded;
use crate::runners::{Outcome, TestResult, Unloaded};
use crate::syntax::{Edit, Kind, Language, Node, Source, TestCase, words};
use crate::trees::Trees;

/// How often a line is run again. A runner that stops at its first failure needs one for each.
const ROUNDS: u32 = 25;

/// Which failures are old.
#[derive(Clone, Copy, Debug)]
pub enum OldFailures<'a> {
    /// The tree is the base.
    All,
    Of(&'a Baseline),
}

/// A runner for which a project's line passes if only old failures stand in its way. Any other line
/// may only be rid of tests that keep it from starting, and still fails if it selects one of them.
pub struct Excusing<'a> {
    pub runner: &'a mut dyn CheckRunner,
    pub trees: &'a dyn Trees,
    pub tests: &'a TestPaths,
    pub old: OldFailures<'a>,
}

impl std::fmt::Debug for Excusing<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Excusing").finish_non_exhaustive()
    }
}

/// What one round sets aside.
#[derive(Default)]
struct Round {
    edits: BTreeMap<String, Vec<Edit>>,
    removed: HashSet<String>,
    /// The tests and helpers that could not be loaded.
    unloaded: Vec<TestResult>,
    names: Vec<String>,
}

impl CheckRunner for Excusing<'_> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let mut results = self.runner.run_once(job)?;
        if matches!(self.old, OldFailures::Of(base) if base.failures().next().is_none()) {
            return Ok(results);
        }
        for result in &mut results.lines {
            let line = job.lines.iter().find(|line| line.id == result.run.id);
            if let Some(line) =
                line.filter(|it| !matches!(it.origin, Origin::Setup | Origin::Other))
            {
                self.excuse(job, line, result)?;
            }
        }
        Ok(results)
    }
}

impl Excusing<'_> {
    fn excuse(
        &mut self,
        job: &CheckJob<'_>,
        line: &Line<'_>,
        result: &mut LineResult,
    ) -> Result<()> {
        let is_projects = line.origin == Origin::Project;
        // A linter complains just as a compiler does, and must not be rid of what it is about.
        if !is_projects && CommandLine::new(line.text).sole_command().is_none() {
            return Ok(());
        }
        let (mut last, mut names) = (result.clone(), Vec::new());
        for number in 1..=ROUNDS {
            if !matches!(
                last.run.failure,
                Some(Failure::Exit(_) | Failure::FailedTests(_))
            ) {
                break;
            }
            let Some((tree, mut round)) = self.set_aside(&last, is_projects)? else {
                break;
            };
            let lines = job.lines.again(&line.id, &format!("aside-{number}"));
            let again = CheckJob {
                timeout: job.timeout,
                ..CheckJob::new(&tree, &lines, job.evidence)
            };
            let Some(mut next) = self
                .runner
                .run_once(&again)?
                .lines
                .pop()
                .filter(|it| it.run.command == line.text)
            else {
                break;
            };
            // Nothing was left to run.
            next.run
                .failure
                .take_if(|_| is_projects && next.report.found_none && next.report.failed == 0);
            names.append(&mut round.names);
            result.report.tests.append(&mut round.unloaded);
            result.report.tests = merged(&result.report.tests, &next.report.tests);
            result.report.passed = result.report.passed.max(next.report.passed);
            last = next;
        }
        if is_projects && last.run.tree == result.run.tree {
            self.name_new_failures(result);
        }
        if last.run.tree == result.run.tree || last.run.passed() && !last.report.reported {
            return Ok(());
        }
        let report = &mut result.report;
        (report.failed, report.unloaded) =
            (report.with(Outcome::Failed).count() as u64, Vec::new());
        report.reported |= last.report.reported;
        // A stub that fails says less than the compiler did.
        if last.run.passed() || is_projects {
            names.sort();
            names.dedup();
            let set_aside = SetAside {
                from: job.tree.clone(),
                tests: names,
            };
            (result.run, result.output) = (last.run, last.output);
            (result.run.tests, result.run.set_aside) = (report.passed, Some(set_aside));
        }
        Ok(())
    }

    /// The output may begin with an old failure, which is not why the line is refused.
    fn name_new_failures(&self, result: &mut LineResult) {
        let (old, new): (Vec<_>, _) =
            (result.report.with(Outcome::Failed)).partition(|test| self.are_old(&[test]));
        if !old.is_empty() && !new.is_empty() {
            let names = some(&Vec::from_iter(new.into_iter().map(TestResult::title)));
            result.output = format!(
                "FAILED now, and not on the base: {names}\n{}",
                result.output
            );
        }
    }

    /// The tree without what failed in `last`; `None` if a failure is new, or none can be placed.
    fn set_aside(&self, last: &LineResult, is_projects: bool) -> Result<Option<(TreeId, Round)>> {
        let failed: Vec<_> = last.report.with(Outcome::Failed).collect();
        let may_go = if failed.is_empty() {
            !last.report.unloaded.is_empty()
        } else {
            is_projects && self.are_old(&failed)
        };
        if !may_go {
            return Ok(None);
        }
        let is_named = |path: &str| {
            failed
                .iter()
                .any(|test| names_file(&test.place, path) || is_class_of(&test.place, path))
                || last
                    .report
                    .unloaded
                    .iter()
                    .any(|it| names_file(&it.place, path))
        };
        let files = TreeFiles::of(self.trees, &last.run.tree);
        let files = files.read(|path| {
            !failed.is_empty() && self.tests.may_define_tests(path) || is_named(path)
        })?;
        let mut round = Round::default();
        for test in &failed {
            self.skip(test, &files, last.report.has_all_names(), &mut round);
        }
        for unloaded in &last.report.unloaded {
            let named = files
                .iter()
                .filter(|file| names_file(&unloaded.place, file.path()));
            if let Some(file) =
                named.min_by_key(|file| file.path().len().abs_diff(unloaded.place.len()))
            {
                self.mend(unloaded, file, is_projects, &mut round);
            }
        }
        if !round.unloaded.iter().all(|item| self.was_unloaded(item)) {
            return Ok(None);
        }
        let mut changes: Vec<Difference> = Vec::new();
        for file in &files {
            match round.edits.remove(file.path()) {
                _ if round.removed.contains(file.path()) => changes.push(file.removed()),
                Some(edits) => changes.push(file.edited(self.trees, edits)?),
                None => {}
            }
        }
        let tree = self.trees.apply(&last.run.tree, &changes)?;
        Ok((tree != last.run.tree).then_some((tree, round)))
    }

    fn are_old(&self, failed: &[&TestResult]) -> bool {
        let OldFailures::Of(base) = self.old else {
            return true;
        };
        // Tests in different suites may share all that their runner says of them.
        let mut allowed: HashMap<_, usize> = HashMap::new();
        for line in base.lines.values() {
            let mut here: HashMap<_, usize> = HashMap::new();
            line.tests
                .iter()
                .filter(|it| it.outcome == Outcome::Failed)
                .for_each(|it| *here.entry(it.identity()).or_default() += 1);
            for (test, count) in here {
                let most = allowed.entry(test).or_default();
                *most = count.max(*most);
            }
        }
        let unloaded: HashSet<_> = base
            .failures()
            .filter(|it| it.outcome == Outcome::Unloaded)
            .map(|it| &it.name)
            .collect();
        failed
            .iter()
            .all(|test| match allowed.get_mut(&test.identity()) {
                Some(left) if *left > 0 => {
                    *left -= 1;
                    true
                }
                _ => unloaded.contains(&test.name),
            })
    }

    fn was_unloaded(&self, item: &TestResult) -> bool {
        match self.old {
            OldFailures::All => true,
            OldFailures::Of(base) => base.failures().any(|old| old == item),
        }
    }

    fn skip(&self, test: &TestResult, files: &[TextFile], has_all_names: bool, round: &mut Round) {
        let first_word = test.name.split(['%', ' ', '(']).next().unwrap_or_default();
        let cases = files
            .iter()
            .filter(|file| file.text.contains(first_word))
            .flat_map(|file| {
                file.test_cases()
                    .into_iter()
                    .map(move |case| (file.path(), case))
            });
        let mut cases: Vec<_> = cases
            .filter(|(_, case)| case.answers_to(&test.name))
            .collect();
        let is_placed = |path: &str| {
            names_file(&test.place, path) || words(&test.place).any(|word| word == stem(path))
        };
        if cases.iter().any(|(path, _)| is_placed(path)) {
            cases.retain(|(path, _)| is_placed(path));
        }
        for (path, case) in &cases {
            round
                .edits
                .entry(path.to_string())
                .or_default()
                .extend(case.skip());
        }
        // Its file can go as a whole where the other tests in it have been seen.
        if cases.is_empty() && has_all_names {
            let whole = files
                .iter()
                .map(TextFile::path)
                .filter(|path| self.tests.contains(path));
            round.removed.extend(
                whole
                    .filter(|path| names_file(&test.place, path) || is_class_of(&test.place, path))
                    .map(str::to_owned),
            );
        }
        round.names.push(test.title());
    }

    /// Makes `file` load. Its tests that could not then fail, or for a project's line, are gone.
    fn mend(&self, unloaded: &Unloaded, file: &TextFile, is_projects: bool, round: &mut Round) {
        let (path, is_tests) = (file.path(), self.tests.contains(file.path()));
        let Some(source) = file.source() else {
            return;
        };
        let mut note = |name: &str| {
            round
                .unloaded
                .push(TestResult::new(path, name, Outcome::Unloaded))
        };
        let edit = match unloaded.at.filter(|_| source.language.is_compiled()) {
            Some(at) => {
                let Some((name, edit)) = without_error(source, at, is_tests) else {
                    return;
                };
                name.into_iter().for_each(&mut note);
                round.names.extend(name.map(str::to_owned));
                edit
            }
            None if !is_tests || source.language.is_compiled() => return,
            // jest and vitest also refuse an empty file, but a line that names it needs it.
            None if file.text.is_empty() => return round.removed.extend([path.to_owned()]),
            None if !is_projects && source.language != Language::Python => return,
            None => {
                [""].into_iter()
                    .chain(file.test_cases().iter().map(|case| case.name))
                    .for_each(note);
                round.names.push(path.to_owned());
                Edit::replace(
                    0..file.text.len(),
                    if is_projects {
                        String::new()
                    } else {
                        python_stubs(source)
                    },
                )
            }
        };
        round.edits.entry(path.to_owned()).or_default().push(edit);
    }
}

/// Whether `place`, a path from any folder or a dotted name, is the file at `path`.
fn names_file(place: &str, path: &str) -> bool {
    let place = place
        .split(" > ")
        .next()
        .unwrap_or(place)
        .trim_start_matches("./");
    let ends = |whole: &str, end: &str| {
        whole
            .strip_suffix(end)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    !place.is_empty()
        && (ends(place, path)
            || ends(path, place)
            || ends(path, &format!("{}.py", place.replace('.', "/"))))
}

/// As JUnit names `a/b/C.java`: `a.b.C`.
fn is_class_of(place: &str, path: &str) -> bool {
    Language::of(path).is_none()
        && path
            .rsplit_once('.')
            .is_some_and(|(path, _)| !place.is_empty() && path.ends_with(&place.replace('.', "/")))
}

/// An edit that removes a compiler's error from a test, with the name of what that spoils.
fn without_error(
    source: &Source,
    (line, column): (usize, usize),
    is_tests: bool,
) -> Option<(Option<&str>, Edit)> {
    let at = source
        .text
        .split_inclusive('\n')
        .take(line.checked_sub(1)?)
        .map(str::len)
        .sum::<usize>()
        + column.saturating_sub(1);
    let is_embedded = || {
        Embedded::all_in(source)
            .iter()
            .any(|part| !part.is_doc && part.range.contains(&at))
    };
    if !is_tests && !is_embedded() {
        return None;
    }
    let holds = |node: Node<'_>| node.range().contains(&at);
    let around: Vec<_> = source
        .root()
        .descendants_where(holds)
        .filter(|node| holds(*node))
        .collect();
    let inside = |is_it: &dyn Fn(Node<'_>) -> bool| around.iter().position(|node| is_it(*node));
    if let Some(function) = inside(&|node| node.kind() == Kind::Function).map(|at| around[at]) {
        let edit = match TestCase::at(function) {
            Some(case) => case.stub()?,
            None => Edit::replace(function.whole_range(), ""),
        };
        return Some((function.name(), edit));
    } else if let Some(import) = inside(&|node| node.is("import_spec")).map(|at| around[at]) {
        // It was only used by a test that is now a stub.
        return Some((None, Edit::replace(import.range(), "")));
    } else if let Some(name) = inside(&|node| node.is("use_list")).and_then(|at| around.get(at + 1))
    {
        let has_comma = source.text[name.range().end..].starts_with(',');
        return Some((
            Some(name.text()),
            Edit::replace(
                name.range().start..name.range().end + usize::from(has_comma),
                "",
            ),
        ));
    }
    let item = around
        .iter()
        .skip(1)
        .find(|node| !matches!(node.kind(), Kind::Container | Kind::Block))?;
    Some((Some(item.text()), Edit::replace(item.whole_range(), "")))
}

/// A module with the tests of `source`, each of which fails.
fn python_stubs(source: &Source) -> String {
    let mut text = "import unittest\n".to_owned();
    for item in source
        .root()
        .statements()
        .into_iter()
        .map(|it| it.field(&["definition"]).unwrap_or(it))
    {
        let cases = Vec::from_iter(item.descendants().filter_map(TestCase::at));
        let indent = match item.kind() {
            Kind::Container if !cases.is_empty() => {
                text += &format!(
                    "class {}(unittest.TestCase):\n",
                    item.name().unwrap_or_default()
                );
                "    "
            }
            _ => "",
        };
        text.extend(
            cases
                .iter()
                .map(|case| format!("{indent}def {}(*_): raise ImportError\n", case.name)),
        );
    }
    text
}

/// For each test, the results of the round in which more of it ran.
fn merged(earlier: &[TestResult], later: &[TestResult]) -> Vec<TestResult> {
    let mut rounds: BTreeMap<_, [Vec<&TestResult>; 2]> = BTreeMap::new();
    for (round, tests) in [earlier, later].into_iter().enumerate() {
        tests.iter().for_each(|test| {
            rounds
                .entry((test.identity(), test.outcome == Outcome::Unloaded))
                .or_default()[round]
                .push(test)
        });
    }
    let weight =
        |tests: &Vec<&TestResult>| (tests.iter().filter(|it| it.has_run()).count(), tests.len());
    let chosen = rounds.into_values().flat_map(|[earlier, later]| {
        if weight(&later) > weight(&earlier) {
            later
        } else {
            earlier
        }
    });
    chosen.cloned().collect()
}
