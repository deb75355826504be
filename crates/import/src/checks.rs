//! The commands that a source gives as its checks. They stand among prose, so this is a guess, and
//! a person sees each one before it can run.

use std::collections::HashSet;

use waypost_core::text::printable;

use crate::prose::{bare_item, labelled};
use crate::task::{List, named};
use crate::{Check, render};

/// Programs that checks start with.
const PROGRAMS: &str = "bash bazel bun bunx bundle cargo cd cmake composer ctest curl dart deno diff \
    docker dotnet eslint flutter gradle grep jest just ls mix mvn mypy node npm npx openspec php \
    phpunit playwright pnpm poetry pytest python python3 rake rg rspec ruby ruff sh shellcheck swift \
    tox tsc uv vitest xcodebuild yarn zig go make test [ !";
/// Those that also start sentences.
const ENGLISH: &str = "go just make mix test";
/// Words that make a line a sentence about a command.
const PROSE: &str = "a all an and are completes confirms exits fails for in is must no of on or \
    passes prints reports returns runs should shows starts succeeds sure that the then to with \
    without works";
/// The labels of lines that give a check.
pub(crate) const LABELS: &[&str] = &[
    "verify",
    "verification",
    "validate",
    "validation",
    "check",
    "test",
    "test command",
];

/// The checks of the open tasks. A drive would hold later work to a closed task's, unseen.
pub(crate) fn of(list: &mut List) -> Vec<Check> {
    let (mut found, mut first, mut astray) = (Vec::new(), None, Vec::new());
    for (at, task) in list.tasks.iter().enumerate().filter(|it| it.1.is_open()) {
        let in_criteria = task.acceptance.iter().flat_map(|it| in_criterion(it));
        let mut commands: Vec<_> = task.checks.iter().cloned().chain(in_criteria).collect();
        let mut seen = HashSet::new();
        commands.retain(|it| seen.insert(it.clone()));
        if commands.iter().any(|it| leaves_working_copy(it)) {
            first.get_or_insert_with(|| task.at.clone());
            astray.push(render::id(at));
        }
        found.extend(commands.into_iter().map(|command| Check {
            step: render::id(at),
            command,
        }));
    }
    if let Some(at) = first {
        let message = "a check uses `cd` with an absolute path, so it would not test the \
            working copy; make that path relative";
        list.warn(&at, format!("{message}: {}", named(&astray)));
    }
    found
}

/// `text`, if it is one whole line for a shell, and reads just as it runs.
pub(crate) fn shell_line(text: &str) -> Option<String> {
    let text = text.trim();
    let is_whole = !text.is_empty() && !text.starts_with('`') && !text.ends_with(['\\', '&', '|']);
    let is_plain = !text.contains(['\n', '\u{2028}', '\u{2029}']) && printable(text) == text;
    (is_whole && is_plain).then(|| text.to_owned())
}

/// The commands in `text`, which says how to check something: a line that is one, or its code spans.
pub(crate) fn in_instructions(text: &str) -> Vec<String> {
    let text = bare_item(text);
    // Any program may stand alone in a code span, if arguments tell it from a name.
    let is_call = |span: &&str| {
        let is_program = |word: &str| {
            word.chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_'))
        };
        span.split_once(' ').is_some_and(|it| is_program(it.0))
    };
    if let Some(line) = only_span(text)
        .filter(is_call)
        .or(is_bare_command(text).then_some(text))
    {
        return Vec::from_iter(guessed_line(line));
    }
    let lines = text
        .lines()
        .filter(|line| !says(line, "fail fails failing"));
    lines.flat_map(commands_in_spans).collect()
}

/// The commands in a task's Markdown: after a label such as `Verify:`.
pub(crate) fn in_markdown<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let given = lines.filter_map(|line| labelled(line, LABELS));
    given.flat_map(in_instructions).collect()
}

/// The commands of a criterion that is one, or that says that one passes.
fn in_criterion(text: &str) -> Vec<String> {
    let is_command =
        only_span(text).is_some_and(|it| program(it).is_some()) || is_bare_command(text);
    if is_command || says(text, "pass passes succeed succeeds green") {
        return in_instructions(text);
    }
    Vec::new()
}

/// Whether `command` changes to a folder by its absolute path, as one of its author's machine.
fn leaves_working_copy(command: &str) -> bool {
    let words = || {
        command
            .split([' ', '(', ';', '&'])
            .filter(|it| !it.is_empty())
    };
    words().zip(words().skip(1)).any(|(program, folder)| {
        let folder = folder.trim_start_matches(['"', '\'']);
        program == "cd" && (folder.starts_with(['/', '~']) || folder.get(1..2) == Some(":"))
    })
}

/// What is in the code span that is all of `text`.
fn only_span(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('`')?.strip_suffix('`')?;
    (!inside.contains('`')).then_some(inside)
}

/// A [`shell_line`], unless it has a blank to fill in, such as `<key>`.
fn guessed_line(text: &str) -> Option<String> {
    let unquoted = text.split(['"', '\'']).step_by(2);
    let mut words = unquoted.flat_map(|it| it.split([' ', '=']));
    let has_blank = words.any(|word| word.starts_with('<') && word.ends_with('>'));
    shell_line(text).filter(|_| !has_blank)
}

fn commands_in_spans(line: &str) -> impl Iterator<Item = String> {
    let spans = line.split('`').skip(1).step_by(2);
    let closed = spans.take(line.matches('`').count() / 2);
    closed
        .filter(|it| program(it).is_some())
        .filter_map(guessed_line)
}

/// The program that `text` starts, after any variables that it sets.
fn program(text: &str) -> Option<&str> {
    let first = text.split_whitespace().find(|word| !word.contains('='))?;
    (first.starts_with("./") || is_among(first, PROGRAMS)).then_some(first)
}

/// Whether `text` is a command with no sentence around it.
fn is_bare_command(text: &str) -> bool {
    let unquoted = text.split(['"', '\'']).step_by(2);
    let mut words = unquoted.flat_map(str::split_whitespace);
    let is_sentence = |program| {
        let is_technical = text.contains(['-', '/', '$']) || text.split(' ').count() <= 2;
        is_among(program, ENGLISH) && !is_technical
    };
    program(text).is_some_and(|program| !is_sentence(program))
        && !text.contains('`')
        && !words.any(|word| is_among(word, PROSE) || word.ends_with(',') || word.starts_with('('))
}

/// Whether `line` has one of `words` outside its code spans.
fn says(line: &str, words: &str) -> bool {
    let prose = line.split('`').step_by(2);
    let mut said = prose.flat_map(|it| it.split(|c: char| !c.is_alphabetic()));
    said.any(|word| is_among(&word.to_lowercase(), words))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it == word)
}
