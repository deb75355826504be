use std::process::Stdio;

use serde_json::json;

use super::{SHED, with_shed};

fn verify(by: &str) -> String {
    format!(
        "verify --file {SHED}/STATE.md --date 2027-03-09 --by {by} --source PLAN.md --origin human"
    )
}

#[test]
fn reading_prints_the_file_or_its_parts() {
    let sandbox = with_shed();
    sandbox.write("note.md", "---\nid: note\nrelations: '[]'\n---\n# Note\n");
    assert_eq!(
        sandbox.waypost("read --file note.md").exits(0).stdout,
        sandbox.read("note.md") + "\n"
    );
    assert_eq!(
        sandbox
            .waypost("read --file note.md --json")
            .exits(0)
            .json(),
        json!({"file": "[TOP]/work/note.md",
        "metadata": {"id": "note", "relations": "[]"}, "body": "# Note\n", "evidence": [], "relations": []})
    );
    sandbox
        .waypost("read --file gone.md")
        .exits(1)
        .says("gone.md");
}

#[test]
fn a_verification_is_only_printed_unless_it_is_to_be_written() {
    let sandbox = with_shed();
    sandbox
        .waypost(&verify("bo"))
        .exits(0)
        .says("as_of: 2027-03-09");
    for (from, to, status) in [
        ("03-09", "02-30", 1),
        ("human", "rumour", 1),
        ("PLAN", "GONE", 1),
        ("--date 2027-03-09", "", 2),
    ] {
        assert_eq!(
            sandbox
                .waypost(&(verify("bo").replace(from, to) + " --write"))
                .exits(status)
                .stdout,
            ""
        );
    }
    assert!(
        !sandbox
            .read(&format!("{SHED}/STATE.md"))
            .contains("evidence")
    );
}

#[test]
fn twenty_writers_at_once_lose_no_evidence() {
    let sandbox = with_shed();
    let start = |n| {
        sandbox
            .waypost_command(&(verify(&format!("p{n}")) + " --write"))
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut writer in (0..20).map(start).collect::<Vec<_>>() {
        assert!(writer.wait().unwrap().success());
    }
    let record = sandbox
        .waypost(&format!("read --json --file {SHED}/STATE.md"))
        .json();
    assert_eq!(record["evidence"].as_array().unwrap().len(), 20);
}

#[test]
fn a_revision_holds_until_its_source_changes_even_across_a_close() {
    let sandbox = with_shed();
    sandbox.git("init --quiet");
    sandbox.commit("Start");
    sandbox
        .waypost(&format!(
            "{} --write --rev {}",
            verify("bo"),
            sandbox.git("rev-parse --short HEAD")
        ))
        .exits(0);
    let in_step = || assert!(!sandbox.waypost("lint").stdout.contains("evidence"));
    in_step();
    let plan = sandbox.read(&format!("{SHED}/PLAN.md"));
    sandbox.write(&format!("{SHED}/PLAN.md"), "changed");
    sandbox.waypost("lint").says("evidence-drift");
    sandbox.waypost("brief").says("PLAN.md has changed");
    sandbox.write(&format!("{SHED}/PLAN.md"), plan);
    sandbox.waypost("close 2027-03-02-shed").exits(0);
    in_step();
}

#[test]
fn an_export_prints_the_whole_bundle_or_nothing() {
    let sandbox = with_shed();
    let export = format!("export --file {SHED}/PROJECT.md --to share");
    let bundle = sandbox.waypost(&export).exits(0).json();
    assert_eq!(
        bundle["records"][0]["text"],
        sandbox.read(&format!("{SHED}/PROJECT.md"))
    );
    sandbox.write(
        "note.md",
        "---\nkeep: home\n---\n[a](secret.md) https://example.test\n",
    );
    let ran = sandbox
        .waypost(&format!("{export} --file note.md --file gone.md --json"))
        .exits(1);
    let ran = ran
        .says("note.md:2: `keep` is `home`")
        .says("note.md:4: `secret.md`")
        .says("[external]")
        .says("[unreadable]");
    assert_eq!(ran.stdout, "");
    sandbox.waypost(&export.replace("share", "world")).exits(1);
}

#[test]
fn a_record_is_named_with_or_without_the_option_but_is_no_folder() {
    let sandbox = with_shed();
    let read = |words: &str| sandbox.waypost(&format!("read {words}"));
    read(&format!("{SHED}/STATE.md")).exits(0).says("# State");
    read(&format!("--file {SHED}"))
        .exits(1)
        .says("a folder, not a record");
    read("a --file b").exits(2);
}

#[test]
fn a_pin_that_lint_cannot_confirm_is_pointed_out() {
    let sandbox = with_shed();
    let verify = |pin: &str| {
        let claim = "--date 2027-03-02 --by ada --source PLAN.md --origin human";
        sandbox
            .waypost(&format!(
                "verify --file {SHED}/STATE.md {claim} --snapshot {pin}"
            ))
            .exits(0)
    };
    verify("abc").says("cannot confirm");
    assert_eq!(verify(&format!("sha256:{}", "0".repeat(64))).stderr, "");
}
