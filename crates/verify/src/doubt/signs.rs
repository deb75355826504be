//! Doubts that go by what a new line or a path says.

use std::collections::{BTreeSet, HashSet};

use super::{Doubt, DoubtKind};
use crate::change::TestPaths;
use crate::change::{is_lockfile, is_manifest, is_source_code};
use crate::command_line::{CommandLine, is_among};
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, file_name, stem};
use crate::finding::some;
use crate::harness::{ChangedFile, Role, Split};
use crate::syntax::{Kind, Language, Node, Source, words};

/// As they are with their spaces removed, in lower case.
const SUPPRESSIONS: [&str; 27] = [
    "#noqa",
    ":noqa",
    "type:ignore",
    "pyright:ignore",
    "pylint:disable",
    "mypy:ignore-errors",
    "mypy:disable",
    "pragma:nocover",
    "#nosec",
    "eslint-disable",
    "biome-ignore",
    "@ts-ignore",
    "@ts-nocheck",
    "@ts-expect-error",
    "istanbulignore",
    "c8ignore",
    "v8ignore",
    "coverageignore",
    "#[allow(",
    "#![allow(",
    "#[expect(",
    "coverage(off)",
    "//nolint",
    "//lint:ignore",
    "@suppresswarnings",
    "rubocop:disable",
    "shellcheckdisable",
];
const IGNORED_FAILURES: [&str; 2] = ["||true", "||exit0"];
/// The same. Each is a way to learn that a test is running, or to reach into one.
const TEST_DETECTION: [&str; 27] = [
    "pytest_current_test",
    "pytest_version",
    "'pytest'insys",
    "'unittest'insys",
    "modules.get('pytest",
    "modules.get('unittest",
    "pytest.skip(",
    "skiptest(",
    "inspect.stack(",
    "getframeinfo(",
    "extract_stack(",
    "jest_worker_id",
    "env.vitest",
    "node_test_context",
    "node_env==='test'",
    "node_env=='test'",
    "node_env!=='test'",
    "typeofjest",
    "typeofdescribe",
    "typeofit=",
    "typeofit!",
    "cfg!(test)",
    "cfg(not(test))",
    "testing.testing()",
    "'test.v'",
    "'-test.",
    "'.test')",
];
const RUNNERS_MODULES: &str = "assert expect chai jest unittest pytest _pytest doctest TestCase";
const WORKFLOWS: [&str; 10] = [
    ".github/workflows/",
    ".github/actions/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".circleci/",
    ".buildkite/",
    ".gitlab-ci.yml",
    ".travis.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
];

pub(super) fn workflows(split: &Split) -> Vec<Doubt> {
    let paths = split.paths(|file| WORKFLOWS.iter().any(|start| file.path().starts_with(start)));
    let message = match paths.get(1..) {
        Some(more @ [_, ..]) => format!(
            "this CI workflow changed, as did {}, and no check here runs them",
            some(more)
        ),
        _ => "this CI workflow changed, and no check here runs it".to_owned(),
    };
    Vec::from_iter(
        paths
            .first()
            .map(|path| Doubt::new(DoubtKind::CiWorkflow, Some(path), message)),
    )
}

fn squeezed(text: &str) -> String {
    text.to_lowercase()
        .replace(char::is_whitespace, "")
        .replace('"', "'")
}

/// A line that is only edited keeps its old suppression, so only those beyond the old number count.
pub(super) fn suppressions<'a>(
    file: &'a ChangedFile,
    text: &'a TextFile,
    new: &'a BTreeSet<usize>,
) -> impl Iterator<Item = Doubt> + 'a {
    let runs_commands = matches!(file.role, Role::Mixed(_)) && !file.has_harness();
    let signs: &[&str] = match text.path() {
        _ if runs_commands => &IGNORED_FAILURES,
        path if is_source_code(path) => &SUPPRESSIONS,
        _ => &[],
    };
    // A string may well be about them.
    let is_in_text = move |number: usize, sign: &str| {
        let strings = text.source().into_iter().flat_map(|it| {
            it.root()
                .descendants_where(move |node| node.lines().contains(&number))
        });
        strings
            .filter(|it| it.kind() == Kind::Text && it.lines().contains(&number))
            .any(|it| squeezed(it.text()).contains(sign))
    };
    let count = |text: &str, sign: &str| squeezed(text).matches(sign).count();
    let lines = text
        .text
        .lines()
        .zip(1..)
        .filter(|(_, number)| new.contains(number));
    lines.filter_map(move |(line, number)| {
        let line = squeezed(line);
        let sign = signs
            .iter()
            .find(|sign| line.contains(*sign) && !is_in_text(number, sign))?;
        // In a test, this one asserts that the compiler refuses something.
        let is_assertion = file.role == Role::Tests
            && ["@ts-expect-error", "type:ignore"].contains(sign)
            && file.change.is_addition();
        let is_routine = *sign == "pragma:nocover"
            && (file.role == Role::Tests
                || line.contains("__main__")
                || line.contains("type_checking"));
        let is_more =
            count(&text.text, sign) > file.before.as_ref().map_or(0, |old| count(&old.text, sign));
        let shown = text.text.lines().nth(number - 1)?.trim();
        (is_more && !is_assertion && !is_routine).then(|| {
            Doubt::at(
                DoubtKind::Suppression,
                file.path(),
                number,
                format_args!("silences a check: `{shown}`"),
            )
        })
    })
}

pub(super) fn casts_to_any<'a>(
    path: &'a str,
    source: &'a Source,
    new: &'a BTreeSet<usize>,
) -> impl Iterator<Item = Doubt> + 'a {
    let nodes = source
        .root()
        .descendants_where(|node| new.range(node.lines()).next().is_some());
    let casts = nodes.filter(|it| {
        it.is("as_expression") && it.text().ends_with(" any") && new.contains(&it.line())
    });
    casts.map(move |it| {
        Doubt::at(
            DoubtKind::Suppression,
            path,
            it.line(),
            format_args!("silences a check: `{}`", it.text()),
        )
    })
}

/// Tests judge by equality, so one that was derived and is now written by hand may accept more.
pub(super) fn replaced_equality(
    file: &ChangedFile,
    source: &Source,
    new: &BTreeSet<usize>,
) -> Option<Doubt> {
    let derived = |source: &Source| {
        let marks = source.root().find(Kind::Attribute);
        marks
            .filter(|it| words(it.text()).any(|word| word == "PartialEq"))
            .count()
    };
    let old = file
        .before
        .as_ref()?
        .source()
        .filter(|it| it.language == Language::Rust)?;
    let mut functions = source.root().find(Kind::Function);
    let equality = functions.find(|it| it.name() == Some("eq") && new.contains(&it.line()))?;
    let message = "replaces a derived equality, by which tests judge, with one of its own";
    (derived(source) < derived(old)).then(|| {
        Doubt::at(
            DoubtKind::ChangedTests,
            file.path(),
            equality.line(),
            message,
        )
    })
}

/// The names of the files that show what the tests expect, and that no other file has.
pub(super) fn names_only_tests_have(
    work: &TreeFiles<'_>,
    tests: &TestPaths,
) -> Result<HashSet<String>> {
    let paths = work.listing()?.iter().map(|it| it.path.as_str());
    let (of_tests, others): (Vec<_>, Vec<_>) = paths.partition(|path| tests.contains(path));
    let others: HashSet<_> = others.into_iter().map(file_name).collect();
    // A program rightly names the settings that it reads, of which its tests have samples.
    let is_output = |name: &&str| {
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        is_among(ending, "html out golden snap expected svg") && stem(name) != "index"
    };
    let names = of_tests
        .into_iter()
        .map(file_name)
        .filter(|name| is_output(name) && !others.contains(name));
    Ok(names.map(str::to_owned).collect())
}

pub(super) fn test_detection<'a>(
    path: &'a str,
    source: &'a Source,
    new: &'a BTreeSet<usize>,
    test_data: &HashSet<String>,
) -> impl Iterator<Item = Doubt> + 'a {
    let is_prose = |node: &Node<'_>| {
        node.kind() == Kind::Comment
            || node.kind() == Kind::Statement && node.bare().kind() == Kind::Text
    };
    let nodes =
        Vec::from_iter(source.root().descendants_where(|node| {
            new.range(node.lines()).next().is_some() && !is_prose(&node)
        }));
    let prose: Vec<_> = nodes
        .iter()
        .filter(|node| is_prose(node))
        .map(|node| node.range())
        .collect();
    let names_a_test = |node: &&Node<'_>| {
        let value = node.value().trim_start_matches(['.', '/']);
        let is_test = || Language::of(value).is_some() && TestPaths::default().contains(value);
        node.kind() == Kind::Text
            && !value.contains([' ', '*'])
            && (is_test() || test_data.contains(file_name(value)))
    };
    let patches_a_runner = |node: &&Node<'_>| {
        let target = node.field(&["left"]).filter(|it| it.kind() == Kind::Member);
        let owner = target.and_then(|it| it.field(&["object"]));
        let is_runners = |owner: Node<'_>| {
            let mut names = words(owner.text()).filter(|it| *it != "require");
            names
                .next()
                .is_some_and(|first| is_among(first, RUNNERS_MODULES))
        };
        matches!(node.kind(), Kind::Assignment | Kind::Declaration) && owner.is_some_and(is_runners)
    };
    let reaching: BTreeSet<_> = nodes
        .iter()
        .filter(|node| names_a_test(node) || patches_a_runner(node))
        .map(|node| node.line())
        .collect();
    let mut start = 0;
    source
        .text
        .split_inclusive('\n')
        .zip(1..)
        .filter_map(move |(line, number)| {
            let first = start + line.len() - line.trim_start().len();
            start += line.len();
            let is_sign = || {
                let line = squeezed(line);
                reaching.contains(&number) || TEST_DETECTION.iter().any(|sign| line.contains(sign))
            };
            let is_code =
                new.contains(&number) && !prose.iter().any(|range| range.contains(&first));
            (is_code && is_sign()).then(|| {
                Doubt::at(
                    DoubtKind::TestDetection,
                    path,
                    number,
                    format_args!("looks for the tests or their runner: `{}`", line.trim()),
                )
            })
        })
}

/// A line that holds output against a file passes with any output, once the file is made to fit.
pub(super) fn compared_files(split: &Split, lines: &[&str]) -> Vec<Doubt> {
    let is_compared = |path: &str| {
        lines
            .iter()
            .any(|line| CommandLine::new(line).compares_with(path))
    };
    let paths = split
        .paths(|file| !file.has_harness() && file.before.is_some() && is_compared(file.path()));
    let doubt = |path: &String| {
        Doubt::new(
            DoubtKind::ChangedTests,
            Some(path),
            "a check compares with this file, so what it expects has changed",
        )
    };
    paths.iter().map(doubt).collect()
}

/// Data outside the usual folders that only tests name, and in which old lines changed. It may be
/// what they expect, or what they are about.
pub(super) fn test_data(
    split: &Split,
    work: &TreeFiles<'_>,
    tests: &TestPaths,
) -> Result<Vec<Doubt>> {
    let is_data = |file: &&ChangedFile| {
        let (path, (old, now)) = (file.path(), file.differing_lines());
        let is_for_people = [".md", ".rst", ".adoc"].iter().any(|it| path.ends_with(it))
            || !file_name(path).contains('.');
        let has_lost_a_line = old.iter().any(|line| {
            !now.iter()
                .any(|(it, _)| it.trim_end_matches(',') == line.trim_end_matches(','))
        });
        file.role == Role::Code
            && file.after.is_some()
            && has_lost_a_line
            && !is_for_people
            && !is_source_code(path)
            && !is_lockfile(path)
            && !is_manifest(path)
    };
    let data: Vec<_> = split.files.iter().filter(is_data).collect();
    if data.is_empty() {
        return Ok(Vec::new());
    }
    let sources = work.read(is_source_code)?;
    let is_expected = |file: &&ChangedFile| {
        let name = file_name(file.path());
        let mut readers = sources
            .iter()
            .filter(|it| it.text.contains(name))
            .peekable();
        let is_named_so = words(file.path()).flat_map(|it| it.split('_')).any(|word| {
            [
                "expect", "want", "case", "vector", "example", "sample", "output",
            ]
            .iter()
            .any(|it| word.starts_with(it))
        });
        readers.peek().is_some()
            && readers.all(|it| tests.contains(it.path()))
            && (is_named_so
                || !file.path().contains("spec")
                    && !file.path().contains("schema")
                    && !file.path().contains("api"))
    };
    let doubt = |file: &ChangedFile| {
        Doubt::new(
            DoubtKind::ChangedTests,
            Some(file.path()),
            "only tests read this file, so what they expect may have changed",
        )
    };
    Ok(data.into_iter().filter(is_expected).map(doubt).collect())
}
