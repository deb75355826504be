//! The answer to a job that ran on another machine.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

use std::io::Write;

use serde_json::{Value, json};
use waypost_git::TreeId;
use waypost_process::Launcher;
use waypost_verify::check::{
    Answer, AwaitedAnswer, CheckJob, CheckResults, EvidenceFolder, Lines, Origin, Question, Shell,
};
use waypost_verify::finding::Failure;

fn tree(digit: &str) -> TreeId {
    TreeId::new(digit.repeat(40).parse().unwrap())
}

/// Runs `ran` for real, and hands its logs and its answer, after `tamper`, to one who asked for `asked`.
fn exchange(
    asked: &CheckJob<'_>,
    ran: &CheckJob<'_>,
    tamper: impl FnOnce(&mut Value),
) -> Result<CheckResults, String> {
    let [here, there] = [(); 2].map(|()| camino_tempfile::tempdir().unwrap());
    let shell = Shell {
        top: there.path(),
        launcher: &Launcher::new([], Default::default()),
        evidence_root: there.path(),
        timeout: None,
        junit: &[],
        is_clean_checkout: true,
    };
    let answer = Question::of(ran).as_job("job", |job| {
        let results = shell.run(job, &|_| {}, || Ok(())).unwrap();
        Answer::of(job, results, there.path()).unwrap()
    });
    let mut answer = json!(answer);
    let mut awaited = AwaitedAnswer::new(asked, here.path());
    for id in answer["lines"].as_object().unwrap().keys() {
        let log = std::fs::read(there.path().join(format!("job/{id}.log"))).unwrap();
        let (mut file, _) = awaited.log(id).map_err(|it| it.to_string())?;
        file.write_all(&log).unwrap();
    }
    tamper(&mut answer);
    let results = awaited.accept(serde_json::from_value(answer).unwrap(), "build1", None);
    let evidence = EvidenceFolder::in_folder(here.path().join(asked.evidence));
    for line in asked.lines.iter().filter(|it| it.origin != Origin::Setup) {
        let passed = |it: &CheckResults| it.line(line.text).is_some_and(|it| it.run.passed());
        let kept = evidence.inspect(&line.id, line.text, asked.tree.as_ref());
        assert_eq!(kept.is_proof(), results.as_ref().is_ok_and(passed));
    }
    results.map_err(|it| it.to_string())
}

#[test]
fn an_answer_counts_only_for_the_tree_and_the_lines_that_were_asked_for() {
    let texts = ["true", "echo no; exit 3", "exit 0"].map(str::to_owned);
    let of = |texts| Lines::default().and(Origin::Change, texts);
    let (lines, one, other) = (of(&texts[..2]), tree("1"), tree("2"));
    let asked = CheckJob::new(&one, &lines, "attempt-1");

    let results = exchange(&asked, &asked, |_| {}).unwrap();
    let failures = Vec::from_iter(results.runs().map(|it| it.failure));
    assert_eq!(failures, [None, Some(Failure::Exit(3))]);
    assert_eq!(results.lines[1].output.trim(), "no");
    assert!(
        results
            .runs()
            .all(|it| it.machine.as_deref() == Some("build1"))
    );

    let refused = |ran: CheckJob<'_>, tamper: &dyn Fn(&mut Value), words: &str| {
        let why = exchange(&asked, &ran, tamper).unwrap_err();
        assert!(why.contains(words), "{why}");
    };
    let elsewhere = CheckJob {
        tree: &other,
        ..asked
    };
    refused(elsewhere, &|_| {}, "answered for another tree");
    refused(elsewhere, &|it| it["tree"] = json!(one), "of another tree");
    refused(
        CheckJob {
            lines: &of(&texts[1..]),
            ..asked
        },
        &|_| {},
        "of another line",
    );
    refused(
        CheckJob {
            lines: &of(&texts[..1]),
            ..asked
        },
        &|_| {},
        "did not run `echo no",
    );
    refused(
        CheckJob {
            lines: &of(&texts),
            ..asked
        },
        &|_| {},
        "not asked for",
    );
    let other_log = |it: &mut Value| it["lines"]["check-1"][0]["log_sha256"] = json!("");
    refused(asked, &other_log, "of another log");
}

#[test]
fn a_failed_setup_is_the_whole_answer() {
    let texts = ["false", "true"].map(str::to_owned);
    let lines = Lines::default()
        .and(Origin::Setup, &texts[..1])
        .and(Origin::Change, &texts[1..]);
    let tree = tree("1");
    let job = CheckJob::new(&tree, &lines, "attempt-1");
    let results = exchange(&job, &job, |_| {}).unwrap();
    assert!(results.setup_failed() && results.lines.len() == 1);
}
