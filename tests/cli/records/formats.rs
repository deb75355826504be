//! Records and unfinished moves that this version stored open whole; newer ones are refused.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::sandbox::Sandbox;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");
const SHED: &str = "projects/2026-12-25-shed";

/// `invoices` is what the demo left, and the shed is fresh from `scaffold`.
fn with_records() -> Sandbox {
    let sandbox = Sandbox::repository(&[]);
    let sample = format!("{SAMPLES}/records-1");
    let copied = sandbox.run(sandbox.command("cp").args(["-R", &sample, "projects"]));
    copied.exits(0);
    sandbox
}

/// Replaces `old` in the file, and returns its new text.
fn change(sandbox: &Sandbox, path: &str, old: &str, new: &str) -> String {
    let text = sandbox.read(path).replace(old, new);
    sandbox.write(path, &text);
    text
}

#[test]
fn the_sample_records_open_whole() {
    let sandbox = with_records();
    let ask = |line: &str| {
        let ran = sandbox.waypost(&format!("{line} --json --date 2026-12-25"));
        ran.exits(0)
    };
    ask("lint --deny error");
    assert_eq!(ask("list").json()["projects"].as_array().unwrap().len(), 2);
    ask("brief invoices").says("look over what was delivered");
    ask("plan lint --project invoices");
    assert_eq!(
        ask("plan status --project invoices").json()["verdict"],
        json!("on-track")
    );
    ask("plan done s01 --by ada --project shed").says("s01 done");

    // An export checks each record's contract, and that all which it cites is in the bundle.
    let files = ["STATE", "evidence/s01", "evidence/s02", "evidence/s03"];
    let files = files.map(|name| format!("--file projects/invoices/{name}.md"));
    ask(&format!("export --to share {}", files.join(" "))).says("Evidence for s03");
    let is_stale = || sandbox.waypost("lint").stdout.contains("evidence/s02.md");
    assert!(!is_stale());
    change(
        &sandbox,
        "projects/invoices/evidence/s02.md",
        "2 tests",
        "9",
    );
    assert!(is_stale());
}

#[test]
fn a_newer_plan_is_read_but_neither_changed_nor_driven() {
    let sandbox = with_records();
    let path = format!("{SHED}/PLAN.md");
    change(&sandbox, &path, "verify:\n", "verify: test -f roof\n");
    let before = change(&sandbox, &path, "version: \"1\"", "version: \"2\"");
    sandbox.commit("Plan");
    sandbox.waypost("plan schedule --project shed").exits(0);
    for line in [
        "plan lint --project shed",
        "plan done s01 --by ada --project shed",
        "plan set s01 effort=2h --project shed",
        "drive shed --agent true",
    ] {
        let ran = sandbox.waypost(line).says("plan_version 2 is newer");
        assert_ne!(ran.status, Some(0), "{ran}");
    }
    assert_eq!(sandbox.read(&path), before);
}

#[test]
fn a_newer_record_is_neither_changed_nor_exported() {
    for name in ["PROJECT.md", "STATE.md", "evidence/s01.md"] {
        let (sandbox, path) = (with_records(), format!("projects/invoices/{name}"));
        let before = change(&sandbox, &path, "version: \"1\"", "version: \"2\"");
        let verify = "--by ada --source PLAN.md --origin human --date 2026-12-26 --write";
        let mut lines = vec![
            format!("export --to share --file {path}"),
            format!("verify --file {path} {verify}"),
        ];
        match name {
            "PROJECT.md" => lines.push("close invoices".into()),
            "STATE.md" => lines.push("lint --deny error".into()),
            _ => {}
        }
        for line in lines {
            sandbox.waypost(&line).exits(1).says("context_version");
        }
        assert_eq!(sandbox.read(&path), before);
    }
}

/// A `nest` that was killed with `a` moved, `b` not yet, and no link mended. A journal is obeyed
/// only where it was written, so the sample's root and its inode are replaced by the sandbox's.
fn with_killed_nest() -> Sandbox {
    let sandbox = Sandbox::new();
    let child = "---\nparent: top\n---\n[top](../top/PROJECT.md)\n";
    sandbox.write("projects/top/PROJECT.md", "# Top\n\n[a](../a/PROJECT.md)\n");
    sandbox.write("projects/top/projects/a/PROJECT.md", child);
    sandbox.write("projects/b/PROJECT.md", child);
    let link = sandbox.path("projects/top/projects/a/parent.md");
    std::os::unix::fs::symlink("../top/PROJECT.md", link).unwrap();
    let inode = sandbox.path("projects").metadata().unwrap().ino();
    let journal = fs_err::read_to_string(format!("{SAMPLES}/move-1/waypost-move.json")).unwrap();
    let journal = journal
        .replace("/srv/", &format!("{}/", sandbox.root))
        .replace("\"root\":0", &format!("\"root\":{inode}"));
    sandbox.write("projects/.waypost-move.json", journal);
    sandbox
}

#[test]
fn the_sample_move_is_finished() {
    let sandbox = with_killed_nest();
    sandbox.waypost("nest").exits(0).says("was interrupted");
    for (path, end) in [
        ("a/PROJECT.md", "[top](../../PROJECT.md)\n"),
        ("b/PROJECT.md", "[top](../../PROJECT.md)\n"),
        ("a/parent.md", "projects/a/PROJECT.md)\n"),
    ] {
        let text = sandbox.read(&format!("projects/top/projects/{path}"));
        assert!(text.ends_with(end), "{path}: {text}");
    }
    assert!(!sandbox.path("projects/.waypost-move.json").exists());
}

#[test]
fn a_newer_move_is_refused_and_left_as_it_is() {
    let (sandbox, path) = (with_killed_nest(), "projects/.waypost-move.json");
    let before = change(&sandbox, path, "\"version\":1", "\"version\":2");
    for line in ["nest", "close b"] {
        let ran = sandbox.waypost(line).exits(1);
        ran.says("a newer waypost began this move");
    }
    assert_eq!(sandbox.read(path), before);
    assert!(sandbox.path("projects/b").exists());
}
