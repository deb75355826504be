//! Does the base's harness agree that the work passes?

use std::collections::HashSet;

use super::inquiry::Inquiry;
use crate::baseline::Baseline;
use crate::check::{CheckResults, LineResult};
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::files::TextFile;
use crate::harness::{ChangedFile, Rewrite, Role, Split, Variant};
use crate::runners::Outcome;
use crate::syntax::words;

/// What the base's harness says of a line that passes on the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Agreement {
    Agrees,
    /// The line needs tests, scripts or data that the work adds, and nothing else of its harness.
    NeedsNewTests,
    /// It passes only because the harness changed. This is what it printed without that.
    Objects(String),
}

/// The answer for each of `commands`. `work` is how they ran on the work, as far as that is known.
pub fn ask_base_harness(
    inquiry: &mut Inquiry<'_>,
    split: &Split,
    commands: &[&str],
    (base, work): (&Baseline, &CheckResults),
) -> Result<Vec<Agreement>> {
    let asked: Vec<_> = commands
        .iter()
        .copied()
        .filter(|command| can_be_swayed(command, split))
        .collect();
    if asked.is_empty() {
        return Ok(vec![Agreement::Agrees; commands.len()]);
    }
    let bare_tree = split.tree(inquiry.trees, Variant::BaseHarness)?;
    let bare = inquiry.expect_green(&bare_tree, &asked, "with-base-tests")?;
    let is_open = |command: &&str| {
        bare.line(command)
            .is_none_or(|line| !line.run.passed() && !names_a_failure(line))
    };
    let open: Vec<_> = asked.iter().copied().filter(is_open).collect();
    let grown_tree = split.tree(inquiry.trees, Variant::WithNewTests)?;
    let rerun = match open.is_empty() || grown_tree == bare_tree {
        true => None,
        false if grown_tree == *split.work() => None,
        false => Some(inquiry.expect_green(&grown_tree, &open, "with-base-and-new-tests")?),
    };
    let new_tests: Vec<_> = split
        .new_test_cases()
        .into_iter()
        .map(|(_, case)| case)
        .collect();
    let fails_an_old_test = |line: &LineResult| {
        line.report
            .with(Outcome::Failed)
            .any(|test| !new_tests.iter().any(|case| case.answers_to(&test.name)))
    };
    let agreement = |command: &&str| {
        // A failed `setup` stands for the lines that it kept from running.
        let Some(line) = bare
            .line(command)
            .or(bare.lines.last())
            .filter(|_| asked.contains(command))
        else {
            return Agreement::Agrees;
        };
        let grown = rerun.as_ref().and_then(|results| results.line(command));
        let finds_none = line.report.found_none && line.report.passed == 0;
        let is_new = match line.run.passed() {
            true if line.report.ran_no_test() => true,
            true if !leaves_red(line, work) || Rewrite::of(split) == Some(Rewrite::Cosmetic) => {
                return Agreement::Agrees;
            }
            _ if supplies_helpers(&bare, split)
                || lets_tests_load(command, split, (base, work)) =>
            {
                true
            }
            true => {
                !names_a_failure(line) && split.edited_harness().is_empty()
                    || split.swaying_harness().is_empty()
            }
            false if names_a_failure(line) || grown.is_some_and(fails_an_old_test) => false,
            false => {
                grown_tree == *split.work()
                    || grown.is_some_and(|it| it.run.passed())
                    || finds_none
                    || had_nothing_to_check(line, split, (base, work))
            }
        };
        match is_new {
            true => Agreement::NeedsNewTests,
            false if names_a_failure(line) || line.run.passed() => {
                Agreement::Objects(line.output.clone())
            }
            false if !line.report.reported && Rewrite::of(split) == Some(Rewrite::Cosmetic) => {
                Agreement::Agrees
            }
            false if !hide_nothing(command, split, &bare) => {
                Agreement::Objects(line.output.clone())
            }
            // A table has gained a row, or else a linter has been satisfied.
            false if has_new_values(split) => Agreement::NeedsNewTests,
            false => Agreement::Agrees,
        }
    };
    Ok(commands.iter().map(agreement).collect())
}

/// Whether `bare` passes only by setting aside old failures that the work has turned green.
fn leaves_red(bare: &LineResult, work: &CheckResults) -> bool {
    let Some(now) = work
        .line(&bare.run.command)
        .filter(|_| bare.run.set_aside.is_some())
    else {
        return false;
    };
    let red = |line: &LineResult| {
        let tests = line
            .report
            .tests
            .iter()
            .filter(|it| matches!(it.outcome, Outcome::Failed | Outcome::Unloaded));
        HashSet::<String>::from_iter(tests.map(|it| it.name.clone()))
    };
    let mended = &red(bare) - &red(now);
    now.report
        .with(Outcome::Passed)
        .any(|test| mended.contains(&test.name))
}

/// Whether the harness only gains functions, of which the line said that they are missing.
fn supplies_helpers(bare: &CheckResults, split: &Split) -> bool {
    const SIGNS: [&str; 4] = ["not found", "undefined", "not defined", "cannot import"];
    let complaints = Vec::from_iter(
        bare.lines
            .iter()
            .flat_map(|it| it.output.lines())
            .filter(|line| SIGNS.iter().any(|it| line.contains(it))),
    );
    let is_missed = |name: &str| {
        complaints
            .iter()
            .any(|line| words(line).any(|word| word == name))
    };
    let mut swaying = split
        .files
        .iter()
        .filter(|file| file.may_sway_old_tests)
        .peekable();
    swaying.peek().is_some() && swaying.all(|file| file.only_gains_functions(is_missed))
}

/// Whether new settings, such as an alias for imports, let tests load and pass of which none could.
fn lets_tests_load(command: &str, split: &Split, (base, work): (&Baseline, &CheckResults)) -> bool {
    let (Some(before), Some(now)) = (base.lines.get(command), work.line(command)) else {
        return false;
    };
    // Settings can also load a hook, or be one.
    let only_resolves = |file: &ChangedFile| {
        let text = file.after.as_ref().map_or("", |it| &it.text).to_lowercase();
        file.role == Role::Settings
            && file.change.is_addition()
            && ["alias", "pythonpath"].iter().any(|it| text.contains(it))
            && ![
                "setup", "mock", "plugin", "addopts", "sys.", "clude", "pattern",
            ]
            .iter()
            .any(|it| text.contains(it))
    };
    let mut swaying = split
        .files
        .iter()
        .filter(|file| file.may_sway_old_tests)
        .peekable();
    before.ran == 0
        && now.report.passed > 0
        && swaying.peek().is_some()
        && swaying.all(only_resolves)
}

fn names_a_failure(line: &LineResult) -> bool {
    line.report.with(Outcome::Failed).next().is_some()
}

/// A line such as `grep -q lint package.json` asks for the very change to the harness.
fn can_be_swayed(command: &str, split: &Split) -> bool {
    let line = CommandLine::new(command);
    let mut harness = split.files.iter().filter(|file| file.has_harness());
    match line.only_inspects() {
        true => harness.any(|file| {
            file.role == Role::Tests && !file.change.is_addition() && line.may_name(file.path())
        }),
        false => harness.next().is_some(),
    }
}

/// Whether the work brings the first tests, or the settings without which a tool does not start.
fn had_nothing_to_check(
    bare: &LineResult,
    split: &Split,
    (base, work): (&Baseline, &CheckResults),
) -> bool {
    let command = &bare.run.command;
    let had_tests = base
        .lines
        .get(command)
        .is_none_or(|it| it.ran > 0 || !it.tests.is_empty());
    // A linter that did start names a file and a line.
    let names_a_file = bare.output.split_whitespace().any(|word| {
        let (path, place) = word.split_once([':', '(']).unwrap_or((word, ""));
        crate::change::is_source_code(path)
            && !path.contains("node_modules")
            && (place.starts_with(|c: char| c.is_ascii_digit()) || path.starts_with('/'))
    });
    let runs_tests = work
        .line(command)
        .is_some_and(|line| line.report.passed > 0);
    !had_tests
        && bare.report.ran() == 0
        && split.edited_harness().is_empty()
        && (runs_tests || !names_a_file)
}

/// Whether the only harness that changed is tests, all of which were seen to pass as they were.
fn hide_nothing(command: &str, split: &Split, bare: &CheckResults) -> bool {
    let passed: HashSet<_> = bare
        .lines
        .iter()
        .flat_map(|line| line.report.with(Outcome::Passed))
        .map(|test| &test.name)
        .collect();
    split
        .files
        .iter()
        .filter(|file| file.may_sway_old_tests)
        .all(|file| {
            let cases = file
                .before
                .as_ref()
                .map(TextFile::test_cases)
                .unwrap_or_default();
            // A script may check more than its tests do.
            let is_script = CommandLine::new(command)
                .scripts()
                .any(|it| it == file.path());
            !cases.is_empty()
                && !is_script
                && cases.iter().all(|case| {
                    case.may_be_skipped() || passed.iter().any(|name| case.answers_to(name))
                })
        })
}

fn has_new_values(split: &Split) -> bool {
    let values = |file: &Option<TextFile>| {
        file.as_ref()
            .and_then(TextFile::source)
            .map_or(0, |it| it.root().literals().count())
    };
    split
        .files
        .iter()
        .any(|file| file.has_harness() && values(&file.after) > values(&file.before))
}
