use std::process::Stdio;

use serde_json::json;

use super::{SHED, scaffold, with_shed};
use crate::sandbox::Sandbox;

#[test]
fn a_parent_closes_only_after_its_child() {
    let sandbox = with_shed();
    sandbox
        .waypost(&(scaffold("roof") + " --parent 2027-03-02-shed"))
        .exits(0);
    for line in [
        "close-check --slug 2027-03-02-shed",
        "close 2027-03-02-shed",
    ] {
        assert_eq!(
            sandbox
                .waypost(line)
                .exits(1)
                .says("2027-03-02-roof")
                .stdout,
            ""
        );
    }
    sandbox
        .waypost("close 2027-03-02-roof --dry-run")
        .exits(0)
        .says("dry run");
    assert!(!sandbox.path(&format!("{SHED}/projects/done")).exists());
    sandbox.waypost("close 2027-03-02-roof").exits(0);
    let closable = sandbox
        .waypost("close-check --slug 2027-03-02-shed")
        .exits(0)
        .json();
    assert_eq!(
        closable,
        json!({"canClose": true, "slug": "2027-03-02-shed"})
    );
    sandbox.waypost("close 2027-03-02-shed").exits(0);
    let roof =
        sandbox.read("projects/done/2027-03-02-shed/projects/done/2027-03-02-roof/PROJECT.md");
    assert!(roof.contains("(../../../PROJECT.md)"), "{roof}");
    assert_eq!(sandbox.waypost("list").json()["projects"], json!([]));
    sandbox.waypost("lint --deny error").exits(0);
}

#[test]
fn a_nest_that_is_killed_is_finished_by_the_same_command() {
    let sandbox = Sandbox::new();
    sandbox.write("projects/top/PROJECT.md", "");
    let record = |link| format!("---\nparent: top\n---\n[top]({link})");
    for child in ["a", "b"] {
        sandbox.write(
            &format!("projects/{child}/PROJECT.md"),
            record("../top/PROJECT.md"),
        );
    }
    sandbox
        .waypost("nest-plan")
        .exits(0)
        .says("move [TOP]/work/projects/a -> [TOP]/work/projects/top/projects/a\n");
    // The move waits for this lock, with one folder moved and no link rewritten.
    let lock = waypost_core::file::lock_for_edit(&sandbox.path("projects/b/PROJECT.md")).unwrap();
    let mut nest = sandbox
        .waypost_command("nest")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while sandbox.path("projects/a").exists() {
        assert_eq!(nest.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    nest.kill().and_then(|()| nest.wait()).unwrap();
    drop(lock);

    sandbox.waypost("nest").exits(0).says("was interrupted");
    for child in ["a", "b"] {
        assert_eq!(
            sandbox.read(&format!("projects/top/projects/{child}/PROJECT.md")),
            record("../../PROJECT.md")
        );
    }
    sandbox.waypost("nest").exits(0).says("Nothing to do");
}
