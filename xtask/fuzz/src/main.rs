//! One binary for every parser, so that there is one build. `FUZZ_TARGET` picks the parser.
//!
//! Beside "no panic", each target asserts what its crate promises of any input.

#![no_main]

// Taken as files, since their crates would bring the whole foreman into this build.
#[path = "../../../crates/web/src/guard.rs"]
#[expect(dead_code, reason = "only what reads a request is fuzzed")]
mod guard;
#[path = "../../../crates/drive/src/steering/patch.rs"]
mod patch;

use std::sync::LazyLock;
use std::{env, fs};

use camino::Utf8PathBuf;
use serde_json::{Value, json};
use waypost_agent::sent::SentReply;
use waypost_agent::{AgentRole, Reply};
use waypost_codec::{Body, Header, Patch};
use waypost_core::{Date, Level};
use waypost_import::{Format, Import};
use waypost_plan::{Picture, Plan, ProjectFacts, edit};
use waypost_share::{Destination, Export, Record};
use waypost_verify::fuzzing as verify;

static TARGET: LazyLock<String> = LazyLock::new(|| variable("FUZZ_TARGET"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &String::from_utf8_lossy(bytes);
    match TARGET.as_str() {
        "header" => header(text),
        "plan" => plan(text),
        "replay" => replay(text),
        "roadmap" => roadmap(text),
        "references" => references(text),
        "agent" => agent(text),
        "import" => import(text),
        "split" => split(text),
        "acp" => acp(text),
        "runners" => runners(bytes, text),
        "source" => source(text),
        "worker" => waypost_worker::read_all_frames(bytes),
        "answer" => answer(text),
        "cluster" => waypost_worker::read_cluster_answers(text),
        "request" => request(text),
        "diff" => diff(text),
        other => panic!("there is no target `{other}`"),
    }
});

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run `cargo xtask fuzz`"))
}

fn today() -> Date {
    Date::from_epoch_day(20_880)
}

fn header(text: &str) {
    let body = Body::of(text);
    let lines: String = body.lines().map(|line| &text[line.span]).collect();
    assert_eq!(lines, body.source());
    body.sections().for_each(|section| drop(section.text()));

    let nesting = &["map"];
    let Ok(header) = Header::parse_nested(text, nesting) else {
        return;
    };
    header.comments().for_each(drop);
    let entries = header.entries();
    let same = entries.iter().fold(Patch::new(), |patch, entry| {
        patch.set(entry.key, entry.value.clone())
    });
    if let Ok(written) = same.apply_nested(text, nesting) {
        assert_eq!(written, text, "writing back what was read changes no byte");
    }
    if let Ok(edited) = Patch::new().set("key", text).apply_nested(text, nesting) {
        let edited = Header::parse_nested(&edited, nesting).unwrap();
        assert_eq!(edited.text("key"), Some(text));
        for other in entries.iter().filter(|entry| entry.key != "key") {
            assert_eq!(edited.get(other.key), Some(&other.value));
        }
    }
}

fn plan(text: &str) {
    let (plan, facts) = (Plan::parse(text), ProjectFacts::new(Some("ada"), ["sam"]));
    plan.lint(&facts);
    if let Ok(schedule) = plan.schedule(today(), None) {
        schedule.status(&facts);
        schedule.gantt(&facts, Picture::Text);
    }
    if let Some(step) = plan.steps().first()
        && let Ok(edited) = edit::set_fields(text, &step.id, &[("status", "doing")])
    {
        let edited = Plan::parse(&edited);
        assert_eq!(edited.steps().len(), plan.steps().len());
        assert_eq!(edited.steps()[0].status.word(), "doing");
    }
}

/// Three versions of a record, with a line of `=` between them.
fn replay(text: &str) {
    let [base, ours, theirs] = Vec::from_iter(text.splitn(3, "=\n"))[..] else {
        return;
    };
    let merged =
        |base, ours, theirs| edit::replay(edit::Versions { base, ours, theirs }, &|_| None);
    assert_eq!(merged(base, base, theirs).unwrap(), theirs);
    assert_eq!(merged(base, ours, base).unwrap(), ours);
    if let Ok(both) = merged(base, ours, theirs) {
        Plan::parse(&both);
    }
}

fn roadmap(text: &str) {
    if let Ok(phases) = waypost_kernel::phases::phases_in(text) {
        assert!(!phases.is_empty());
    }
}

fn references(text: &str) {
    let export = Export::to(Destination::Share).allowing_external(text.len().is_multiple_of(2));
    let permit = |body: &str| format!("---\nkeep: share\n---\n{body}");
    let check = |text: String| {
        let other = Record::new("/w/ok.md", permit(""));
        export.check(vec![Record::new("/w/a.md", text), other])
    };
    if check(text.to_owned()).is_ok() {
        assert_eq!(Header::parse(text).unwrap().text("keep"), Some("share"));
    }
    let leaking = permit(&format!("{text}\n\n[a](secret.md)\n"));
    assert!(check(leaking).is_err(), "no text hides a link");
}

fn agent(output: &str) {
    let replies = waypost_agent::read_output(output.as_bytes());
    replies.into_iter().for_each(assert_sound);
}

fn assert_sound(reply: Reply) {
    assert!(reply.cost_usd.is_none_or(|it| it.is_finite() && it >= 0.0));
    assert!(reply.session.is_none_or(|it| !it.id.starts_with('-')));
}

/// The first line names the tool, and the rest is its file.
fn import(text: &str) {
    let Some((tool, text)) = text.split_once('\n') else {
        return;
    };
    let (format, file) = match tool {
        "backlog" => (Format::Backlog, "backlog/tasks/task-1.md"),
        "beads" => (Format::Beads, "issues.jsonl"),
        "checklist" => (Format::Checklist, "TODO.md"),
        "gsd" => (Format::Gsd, ".planning/ROADMAP.md"),
        "gsd-plan" => (Format::Gsd, ".planning/phases/01-a/01-01-PLAN.md"),
        "issues" => (Format::Issues(Default::default()), "issues.json"),
        "kiro" => (Format::Kiro, ".kiro/specs/a/tasks.md"),
        "openspec" => (Format::OpenSpec, "openspec/changes/a/tasks.md"),
        "ralph" => (Format::Ralph, "prd.json"),
        "speckit" => (Format::SpecKit, "tasks.md"),
        "taskmaster" => (Format::TaskMaster { tag: None }, "tasks.json"),
        _ => return,
    };
    let folder = Utf8PathBuf::from(variable("FUZZ_SCRATCH")).join(tool);
    let file = folder.join(file);
    // Overwriting would make ext4 flush the file each time.
    if fs::remove_file(&file).is_err() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
    }
    fs::write(file, text).unwrap();
    let Ok(import) = Import::read(&format, &folder, today()) else {
        return;
    };
    let plan = Plan::parse(&import.plan);
    let findings = plan.lint(&ProjectFacts::default());
    assert!(
        findings.iter().all(|it| it.level != Level::Error),
        "{findings:?}"
    );
    assert_eq!(plan.steps().len(), import.tasks + 1);
    assert!(plan.steps().iter().all(|step| step.verify.is_empty()));
}

/// A drafter's proposal for the parts of a step.
fn split(proposal: &str) {
    let before = "## Steps\n### s1 Big\n- actor: agent\n- verify: make\n- paths: src/\n";
    let facts = ProjectFacts::new(Some("ada"), ["ada"]);
    let editor = edit::Editor::new(&facts, today(), None).unwrap();
    let Ok(edited) = editor.split(before, "s1", proposal) else {
        return;
    };
    let plan = Plan::parse(&edited.text);
    let parent = plan.step("s1").unwrap();
    assert_eq!(parent.verify, ["make"]);
    assert_eq!(plan.steps().len(), parent.parts.len() + 1);
    for step in plan.steps() {
        assert!(step.is_open() && step.kind == parent.kind && step.actors == parent.actors);
        assert!(!step.tests_may_change && !step.paths.is_empty());
        assert!(step.paths.iter().all(|path| path.starts_with("src")));
    }
}

fn acp(output: &str) {
    for role in [AgentRole::Implementer, AgentRole::Reviewer] {
        let (reply, sent) = waypost_agent::read_dialogue(role, output);
        assert_sound(reply);
        for line in sent.lines() {
            let message: Value = serde_json::from_str(line).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
        }
    }
}

fn runners(bytes: &[u8], text: &str) {
    let whole = verify::read_output(bytes, usize::MAX);
    assert_eq!(whole, verify::read_output(bytes, 7));
    verify::read_report(text);
}

/// The first line is the file's name.
fn source(text: &str) {
    let (path, text) = text.split_once('\n').unwrap_or_default();
    for range in verify::read_source(path, text) {
        assert!(text.get(range).is_some());
    }
}

/// What a worker says of a turn, or of a check of two lines.
fn answer(text: &str) {
    if let Ok(reply) = serde_json::from_str::<SentReply>(text) {
        assert_sound(reply.into());
    }
    let (tree, lines) = ("a".repeat(40), ["make test", "test -f a"]);
    let question = json!({
        "tree": tree,
        "lines": [["Project", lines[0], "check-1"], ["Change", lines[1], "check-2"]],
        "deliverables": [],
        "is_rerun": false,
    });
    let evidence = Utf8PathBuf::from(variable("FUZZ_SCRATCH"));
    if let Some(results) = verify::take_answer(&question.to_string(), text, &evidence) {
        assert!(results.runs().map(|run| &run.command).eq(lines));
        assert!(results.runs().all(|run| run.tree.to_string() == tree));
    }
}

/// A request's path, then a header on each line. `TOKEN` stands for the right one.
fn request(text: &str) {
    static TOKEN: LazyLock<guard::Token> = LazyLock::new(|| guard::Token::new().unwrap());
    let text = text.replace("TOKEN", TOKEN.as_str());
    let mut lines = text.lines();
    let start = axum::http::Request::get(lines.next().unwrap_or_default());
    let headers = lines.filter_map(|line| line.split_once(": "));
    let built = headers.fold(start, |all, (name, value)| all.header(name, value));
    let Ok((head, ())) = built.body(()).map(|it| it.into_parts()) else {
        return;
    };
    if guard::objection(&head, &TOKEN, [192, 0, 2, 7].into()).is_none() {
        assert!(head.uri.path()[1..].starts_with(TOKEN.as_str()));
        let host = head.headers["host"].as_bytes();
        let origin = head.headers.get("origin").map(|it| it.as_bytes());
        assert!(origin.is_none_or(|it| it == [b"http://", host].concat()));
    }
}

fn diff(text: &str) {
    text.lines().for_each(|line| drop(patch::file_after(line)));
    let name = String::from_iter(text.bytes().map(|byte| format!("\\{byte:03o}")));
    let found = patch::file_after(&format!("diff --git \"a/{name}\" \"b/{name}\""));
    assert_eq!(found.as_deref(), Some(text));
}
