//! The fuzzer's way in to what reads a project's code and its runners' words.

use camino::Utf8Path;

use crate::check::{AwaitedAnswer, CheckResults, Question};
use crate::command_line::CommandLine;
use crate::runners::{OutputReader, TestReport, read_report_file};
use crate::syntax::{Assertion, Edit, Mutant, NamedValues, Source, TestCase};

/// Reads a runner's output, which arrives in pieces of `piece_bytes`.
pub fn read_output(output: &[u8], piece_bytes: usize) -> TestReport {
    let mut reader = OutputReader::default();
    output.chunks(piece_bytes).for_each(|it| reader.feed(it));
    reader.finish()
}

/// Reads a runner's report file.
pub fn read_report(text: &str) -> TestReport {
    let mut report = TestReport::default();
    read_report_file(text, "/top".into(), &mut report);
    report
}

/// Reads `text` as a script and as the file `path`. Gives the range of each edit that a probe could make.
pub fn read_source(path: &str, text: &str) -> Vec<std::ops::Range<usize>> {
    let script = CommandLine::new(text);
    script.scripts().for_each(drop);
    let _ = (script.only_inspects(), script.only_selects_tests());
    let _ = (script.may_name(path), script.compares_with(path));

    let Some(source) = Source::parse(path, text) else {
        return Vec::new();
    };
    let mutants = Mutant::all_in(&source, &(0..=text.lines().count()).collect(), "");
    let mut edits: Vec<Edit> = mutants.into_iter().map(|it| it.edit).collect();
    for test in TestCase::all_in(&source) {
        test.literals().for_each(drop);
        let _ = test.may_be_skipped();
        edits.extend(test.skip().into_iter().chain(test.stub()));
    }
    let values = NamedValues::of(source.root());
    for assertion in Assertion::all_in(source.root()) {
        let _ = assertion.is_idle();
        edits.extend(assertion.other_expectations(&values));
    }
    edits.into_iter().map(|it| it.range).collect()
}

/// Takes a worker's `answer` to `question`, as the drive does. Each line has sent an empty log.
pub fn take_answer(question: &str, answer: &str, evidence: &Utf8Path) -> Option<CheckResults> {
    let question: Question = serde_json::from_str(question).ok()?;
    let answer = serde_json::from_str(answer).ok()?;
    question.as_job("job", |job| {
        let mut awaited = AwaitedAnswer::new(job, evidence);
        for line in job.lines.iter() {
            awaited.log(&line.id).ok()?;
        }
        awaited.accept(answer, "machine", None).ok()
    })
}
