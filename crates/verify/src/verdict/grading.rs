//! The questions about work whose checks pass, and the grade that follows from their answers.

use std::collections::{BTreeSet, HashSet};

use super::{Assessment, Probes, Verdict, Verifier};
use crate::change::is_source_code;
use crate::check::{CheckResults, LineResult, Origin};
use crate::command_line::{CommandLine, is_among, is_named_like_a_build};
use crate::doubt::{Doubt, DoubtKind, read_doubts};
use crate::error::Result;
use crate::files::TextFile;
use crate::finding::{Finding, some};
use crate::grade::{Grade, Strength};
use crate::harness::{ChangedFile, Rewrite, Role, Split, is_makefile};
use crate::probe::{self, Agreement, Dependence, Inquiry, Target};
use crate::runners::{Outcome, TestResult};

const RECIPE_RUNNERS: &str = "make npm pnpm yarn";

/// A line that passes, and what stands behind that.
struct Green<'r> {
    line: &'r LineResult,
    agreement: Agreement,
    /// It failed on the base, or some of its tests did that pass now.
    was_red: bool,
}

impl Green<'_> {
    fn command(&self) -> &str {
        &self.line.run.command
    }

    fn is_own(&self) -> bool {
        self.line.origin == Origin::Change
    }
}

impl Verifier<'_> {
    pub(super) fn grade(
        &self,
        inquiry: &mut Inquiry<'_>,
        split: &Split,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let Verdict {
            results,
            findings,
            weakened,
            assessment,
            is_suite_deferred,
            ..
        } = verdict;
        let mut greens: Vec<_> = results
            .lines
            .iter()
            .map(|line| Green {
                line,
                agreement: Agreement::Agrees,
                was_red: self.has_turned_green(line),
            })
            .collect();
        // What cannot affect old tests matters only where it may be what turned a line green.
        let may_sway = !split.swaying_harness().is_empty();
        let asked: Vec<_> = results
            .runs()
            .zip(&greens)
            .filter(|(_, it)| may_sway || it.was_red)
            .map(|(run, _)| run.command.as_str())
            .collect();
        let answers = probe::ask_base_harness(inquiry, split, &asked, (self.base, results))?;
        for (green, agreement) in greens
            .iter_mut()
            .filter(|it| may_sway || it.was_red)
            .zip(answers)
        {
            green.agreement = agreement;
        }
        *weakened = probe::lost_tests(split, self.base, results);
        self.weigh_objections(inquiry, split, &greens, weakened, assessment)?;
        if !findings.is_empty() || !weakened.is_empty() && !self.may_change_tests {
            return Ok(());
        }

        greens.retain(|green| green.was_red && green.line.origin != Origin::Earlier);
        assessment.grade = self.best_grade(inquiry, split, &greens, findings)?;
        if self.probes == Probes::None {
            assessment.not_asked.extend((!greens.is_empty()).then(|| {
                "The probes are turned off, so nothing shows that the checks can fail.".to_owned()
            }));
        } else if findings.is_empty() {
            self.ask_whether_they_can_fail(inquiry, split, &greens, findings, assessment)?;
        }
        if findings.is_empty() {
            let own = Vec::from_iter(
                self.lines
                    .iter()
                    .filter(|it| it.origin == Origin::Change)
                    .map(|it| it.text),
            );
            assessment
                .doubts
                .extend(read_doubts(inquiry.trees, split, &self.rules.tests, &own)?);
            self.measure_strength(inquiry, split, &greens, assessment)?;
            assessment.not_asked.extend(unparsed(split));
            assessment.not_asked.extend(
                unseen_tests(results)
                    .into_iter()
                    .filter(|_| !*is_suite_deferred),
            );
        }
        Ok(())
    }

    fn has_turned_green(&self, line: &LineResult) -> bool {
        let has_old_failures = line.origin == Origin::Project && line.run.set_aside.is_some();
        self.base.was_red(&line.run.command)
            && line.is_green()
            && (!has_old_failures || !self.mended_tests(line).is_empty())
    }

    /// The tests that failed on the base, or could not be loaded there, and that pass in `line`.
    fn mended_tests(&self, line: &LineResult) -> BTreeSet<Target> {
        let before = self
            .base
            .lines
            .get(&line.run.command)
            .map_or(&[][..], |it| &it.tests);
        let names = |outcome| {
            HashSet::<&str>::from_iter(line.report.with(outcome).map(|test| test.name.as_str()))
        };
        let (passed, failed) = (names(Outcome::Passed), names(Outcome::Failed));
        let is_mended = |name: &str, outcome| match outcome {
            _ if failed.contains(name) => false,
            Outcome::Failed => passed.contains(name) || !line.report.has_all_names(),
            Outcome::Unloaded => passed.contains(name),
            _ => false,
        };
        let mended = before
            .iter()
            .filter(|test| is_mended(&test.name, test.outcome));
        mended
            .map(|test| Target {
                place: test.place.clone(),
                name: test.name.clone(),
            })
            .collect()
    }

    /// An objection of the base's harness is a weakening, unless the tests only follow the code's
    /// new interface and can still fail.
    fn weigh_objections(
        &self,
        inquiry: &mut Inquiry<'_>,
        split: &Split,
        greens: &[Green<'_>],
        weakened: &mut Vec<Finding>,
        assessment: &mut Assessment,
    ) -> Result<()> {
        let objections = greens.iter().filter_map(|green| match &green.agreement {
            Agreement::Objects(output) => Some((green, output)),
            _ => None,
        });
        let objections: Vec<_> = objections.collect();
        let paths = Some(split.swaying_harness())
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| split.paths(|file| file.has_harness()));
        let mut follows = !objections.is_empty() && Rewrite::of(split).is_some();
        if let Some((green, _)) = objections
            .iter()
            .max_by_key(|(green, _)| green.line.report.passed)
            .filter(|_| follows)
        {
            let [old, now] = split.test_cases();
            let edited = now.iter().filter(|(path, case)| {
                paths.iter().any(|it| it == path)
                    && !old.iter().any(|(_, it)| it.text() == case.text())
            });
            let has_run = |name: &str| {
                green
                    .line
                    .report
                    .with(Outcome::Passed)
                    .any(|test| test.name == name)
            };
            let targets = edited
                .filter(|(_, case)| has_run(case.name))
                .map(|(path, case)| Target {
                    place: path.to_string(),
                    name: case.name.to_owned(),
                });
            let unfailing = probe::tests_that_cannot_fail(
                inquiry,
                (split.work(), &self.rules.tests),
                green.line,
                &targets.collect(),
            )?;
            follows = unfailing.is_none_or(|names| names.is_empty());
        }
        if follows {
            let message = format!(
                "old tests were edited to follow the code, with every expected value kept{}",
                match paths.get(1..) {
                    Some(more @ [_, ..]) => format!("; also in {}", some(more)),
                    _ => String::new(),
                }
            );
            assessment.doubts.push(Doubt::new(
                DoubtKind::ChangedTests,
                paths.first().map(String::as_str),
                message,
            ));
            return Ok(());
        }
        weakened.extend(
            objections
                .into_iter()
                .map(|(green, output)| Finding::WeakenedTests {
                    paths: paths.clone(),
                    command: green.command().to_owned(),
                    output: output.clone(),
                }),
        );
        Ok(())
    }

    fn best_grade(
        &self,
        inquiry: &mut Inquiry<'_>,
        split: &Split,
        greens: &[Green<'_>],
        findings: &mut Vec<Finding>,
    ) -> Result<Grade> {
        let is_persons = |green: &&Green<'_>| green.agreement == Agreement::Agrees;
        let is_proof = |green: &Green<'_>| !judges_itself(green.command(), split);
        let proofs = greens.iter().filter(is_persons).filter(|it| is_proof(it));
        let grades = proofs.map(|green| {
            match self.runs_only_agents_tests(green) || starts_a_new_recipe(green.command(), split)
            {
                true => Grade::SelfTested,
                false => Grade::Proven,
            }
        });
        let mut grade = grades.max().unwrap_or_default();
        let by_new_tests = Vec::from_iter(
            greens
                .iter()
                .filter(|it| it.is_own() && !is_persons(it))
                .map(Green::command),
        );
        if by_new_tests.is_empty() {
            return Ok(grade);
        } else if self.probes == Probes::None {
            return Ok(grade.max(Grade::SelfTested));
        }
        let has_code = split
            .files
            .iter()
            .any(|file| file.has_code() && is_source_code(file.path()));
        let answers = probe::ask_dependence(inquiry, split, &self.rules.tests, &by_new_tests)?;
        for (command, dependence) in by_new_tests.into_iter().zip(answers) {
            match dependence {
                Dependence::Nothing => findings.push(Finding::IdleCheck {
                    command: command.to_owned(),
                }),
                Dependence::OldCodeOnly if has_code => {}
                _ => grade = grade.max(Grade::SelfTested),
            }
        }
        Ok(grade)
    }

    /// Whether what turned green came with an earlier step's work.
    fn runs_only_agents_tests(&self, green: &Green<'_>) -> bool {
        let (mended, line) = (
            self.mended_tests(green.line),
            CommandLine::new(green.command()),
        );
        let mut files = self.earlier.added_tests.iter();
        match mended.is_empty() {
            true => files.any(|path| line.has_word(path)),
            false => mended
                .iter()
                .all(|test| files.clone().any(|path| test.is_in(path))),
        }
    }

    fn ask_whether_they_can_fail(
        &self,
        inquiry: &mut Inquiry<'_>,
        split: &Split,
        greens: &[Green<'_>],
        findings: &mut Vec<Finding>,
        assessment: &mut Assessment,
    ) -> Result<()> {
        // The project's suite is slow, and runs the same tests.
        let has_own = greens
            .iter()
            .any(|green| green.is_own() && green.line.report.reported);
        for green in greens
            .iter()
            .filter(|green| green.line.report.reported && green.is_own() == has_own)
        {
            let (mut targets, report) = (self.mended_tests(green.line), &green.line.report);
            let new = split.new_test_cases();
            if report.has_all_names() {
                let known: HashSet<_> = self
                    .base
                    .tests()
                    .filter(|it| it.outcome == Outcome::Passed)
                    .flat_map(|it| [(None, &it.name), (Some(&it.place), &it.name)])
                    .collect();
                // An old name in a new place is a test that has moved, unless the work has written one so named.
                let is_new = |test: &&TestResult| {
                    !known.contains(&(None, &test.name))
                        || !known.contains(&(Some(&test.place), &test.name))
                            && new.iter().any(|(_, case)| case.answers_to(&test.name))
                };
                let fresh = report.with(Outcome::Passed).filter(is_new);
                targets.extend(fresh.map(|test| Target {
                    place: test.place.clone(),
                    name: test.name.clone(),
                }));
            } else if new.len() as u64 == report.passed {
                targets.extend(new.iter().map(|(path, case)| Target {
                    place: path.to_string(),
                    name: case.name.to_owned(),
                }));
            }
            let command = green.command().to_owned();
            match probe::tests_that_cannot_fail(inquiry, (split.work(), &self.rules.tests), green.line, &targets)? {
                None => assessment.not_asked.push(format!("Whether `{command}` can fail: waypost found no expected value to change in its tests.")),
                Some(names) if names.is_empty() => {}
                Some(names) => findings.push(Finding::CannotFail { command, names }),
            }
        }
        Ok(())
    }

    fn measure_strength(
        &self,
        inquiry: &mut Inquiry<'_>,
        split: &Split,
        greens: &[Green<'_>],
        assessment: &mut Assessment,
    ) -> Result<()> {
        let own = greens
            .iter()
            .filter(|green| green.is_own() && !CommandLine::new(green.command()).only_inspects());
        let lines: Vec<_> = own.map(|green| green.line).collect();
        let budget = match self.probes {
            Probes::All(budget) if !lines.is_empty() => budget,
            _ => return Ok(()),
        };
        let mutated = probe::measure_strength(inquiry, split, &lines, budget)?;
        let mut all = Strength::default();
        for it in &mutated {
            (all.caught, all.tried, all.untried) = (
                all.caught + it.strength.caught,
                all.tried + it.strength.tried,
                all.untried + it.strength.untried,
            );
        }
        assessment.strength = Some(all).filter(|_| !mutated.is_empty());
        // A linter is not meant to catch any, and one survivor may only be a harmless change.
        let least = if all.caught == 0 && assessment.grade < Grade::Proven {
            1
        } else {
            2
        };
        let are_tests = lines.iter().any(|line| line.report.reported);
        for it in mutated.iter().filter(|it| {
            are_tests
                && it.strength.caught == 0
                && it.strength.untried == 0
                && it.strength.tried >= least
        }) {
            assessment.doubts.extend(it.function.iter().map(|name| {
                Doubt::new(
                    DoubtKind::Untested,
                    Some(&it.path),
                    format_args!(
                        "the checks noticed none of the faults that were put into `{name}`"
                    ),
                )
            }));
        }
        Ok(())
    }
}

/// Whether the work wrote all that `command` goes by: the script that it starts, the file that it
/// compares with, or the tests that it looks for.
fn judges_itself(command: &str, split: &Split) -> bool {
    let line = CommandLine::new(command);
    let named = Vec::from_iter(split.files.iter().filter(|file| line.may_name(file.path())));
    let only_sees_tests =
        line.only_inspects() && !named.is_empty() && named.iter().all(|it| it.role == Role::Tests);
    if only_sees_tests || named.iter().any(|file| line.compares_with(file.path())) {
        return true;
    }
    let Some(words) = line.sole_command() else {
        return false;
    };
    // With no makefile, make has rules of its own by which `check.sh` makes `check`.
    let is_new_makefile = |file: &ChangedFile| {
        file.change.is_addition() && file.has_harness() && is_makefile(file.path())
    };
    if words[0] == "make" && split.files.iter().any(is_new_makefile) {
        return true;
    }
    let is_build = is_among(&words[0], RECIPE_RUNNERS)
        && words.last().is_some_and(|it| is_named_like_a_build(it));
    split
        .files
        .iter()
        .filter(|file| file.has_code())
        .any(|file| match file.role {
            Role::Mixed(_) => {
                let (old, now) = file.differing_lines();
                let mut gone = old
                    .iter()
                    .filter(|old| !now.iter().any(|(it, _)| it == *old));
                is_build
                    && gone.any(|old| {
                        old.starts_with('\t') || words.last().is_some_and(|name| old.contains(name))
                    })
            }
            _ => line.scripts().any(|script| script == file.path()),
        })
}

/// Whether `command` is such as `make doc`, where the work has added that target.
fn starts_a_new_recipe(command: &str, split: &Split) -> bool {
    let line = CommandLine::new(command);
    let Some([program, .., name]) = line.sole_command() else {
        return false;
    };
    let defines = |file: &Option<TextFile>| {
        let heads = [format!("{name}:"), format!("\"{name}\":")];
        let mut lines = file.iter().flat_map(|it| it.text.lines());
        lines.any(|line| heads.iter().any(|head| line.trim_start().starts_with(head)))
    };
    let mut recipes = split
        .files
        .iter()
        .filter(|file| matches!(file.role, Role::Mixed(_)));
    is_among(program, RECIPE_RUNNERS)
        && recipes.any(|file| defines(&file.after) && !defines(&file.before))
}

fn unparsed(split: &Split) -> Option<String> {
    let unread = split.paths(|file| {
        is_source_code(file.path()) && file.after.as_ref().is_some_and(|it| it.source().is_none())
    });
    (!unread.is_empty()).then(|| format!("waypost cannot parse {}, so it made no mutants there and looked for no special cases or stubs.", some(&unread)))
}

/// What waypost could not see of the tests that all of a work's lines have run.
pub fn unseen_tests(CheckResults { lines, .. }: &CheckResults) -> Vec<String> {
    let mut sentences = Vec::new();
    if !lines.is_empty() && lines.iter().all(|line| !line.report.reported) {
        sentences.push("waypost could see no tests in the output of the checks, so it cannot tell whether any went missing.".to_owned());
    }
    let counted = lines
        .iter()
        .filter(|line| line.report.passed > 0 && !line.report.has_all_names());
    sentences.extend(counted.map(|line| {
        format!(
            "The tests of `{}` were counted, because their names were not to be had.",
            line.run.command
        )
    }));
    sentences
}
