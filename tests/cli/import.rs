//! `waypost import`.

use crate::sandbox::Sandbox;

const ISSUES: &str = r#"{"id":"a-1","title":"Schema","status":"closed"}
{"id":"a-2","title":"Export","estimated_minutes":90,"dependencies":[{"depends_on_id":"a-9","type":"blocks"}]}
"#;

#[test]
fn an_import_makes_a_project_that_schedules_and_leaves_its_source() {
    let sandbox = Sandbox::repository(&[(".beads/issues.jsonl", ISSUES)]);
    let ran = sandbox.waypost("import beads . --date 2027-03-02").exits(0);
    ran.says("Imported 2 tasks into projects/2027-03-02-work, with 1 warning.")
        .says("warning: issues.jsonl:2: `a-2` waits on `a-9`");
    assert_eq!(sandbox.git("status --porcelain"), "?? projects/");
    assert!(
        sandbox
            .read("projects/2027-03-02-work/PROJECT.md")
            .contains("owner: ada-moss")
    );
    assert_eq!(
        sandbox.waypost("plan schedule").exits(0).json()["final"],
        "m1"
    );
    assert!(
        !sandbox
            .waypost("lint --json")
            .stdout
            .contains(r#""level": "error""#)
    );
}

#[test]
fn a_second_import_never_replaces_the_first() {
    let sandbox = Sandbox::new();
    sandbox.write("export.jsonl", ISSUES);
    let line =
        "import beads export.jsonl --root p --slug shop --owner kim --date 2027-03-02 --json";
    let report = sandbox.waypost(line).exits(0).json();
    assert_eq!(report["dir"], "[TOP]/work/p/2027-03-02-shop");
    assert_eq!(report["warnings"][0]["at"], "export.jsonl:2");
    sandbox.waypost(line).exits(1).says("exists already");
}

#[test]
fn a_source_that_cannot_be_read_makes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("prd.json", "{\n\"userStories\": [,]}");
    sandbox
        .waypost("import ralph .")
        .exits(1)
        .says("prd.json:2");
    sandbox
        .waypost("import speckit nowhere")
        .exits(1)
        .says("nowhere");
    sandbox.waypost("import jira .").exits(2);
    assert!(!sandbox.path("projects").exists());
}

#[test]
fn a_list_is_found_without_its_format_and_its_plan_passes_lint() {
    let sandbox = Sandbox::repository(&[("TODO.md", "- [ ] Export\n  - Verify: `npm test`\n")]);
    let ran = sandbox
        .waypost("import . --root a --date 2027-03-02")
        .exits(0);
    ran.says("Read TODO.md as checklist.")
        .says("  s1: npm test\n");
    assert!(
        !sandbox
            .read("a/2027-03-02-work/PLAN.md")
            .contains("- verify:")
    );

    let line = "import checklist --with-checks TODO.md --date 2027-03-02 --json";
    let report = sandbox.waypost(line).exits(0).json();
    assert_eq!(report["checks"][0]["command"], "npm test");
    assert!(
        sandbox
            .read("projects/2027-03-02-work/PLAN.md")
            .contains("\n- verify: npm test\n")
    );
    sandbox.waypost("plan lint").exits(0);

    sandbox.write(".beads/issues.jsonl", ISSUES);
    sandbox
        .waypost("import .")
        .exits(1)
        .says("waypost import beads")
        .says("waypost import checklist");
    for line in ["import", "import beads", "import TODO.md --tag x"] {
        sandbox.waypost(line).exits(2);
    }
}

#[test]
fn with_no_forge_in_the_settings_only_github_com_is_asked_for_issues() {
    let sandbox = Sandbox::repository(&[("TODO.md", "- [ ] A\n")]);
    // The first answer is that of a server with no links between issues.
    let gh = r#"echo "$*" > ~/asked; printf 'HTTP/2.0 200 OK\n\r\n'
if grep -q blockedBy; then echo '{"errors": [{"message": "Field blockedBy doesn'"'"'t exist on type Issue"}]}'
else echo '{"data": {"repository": {"issues": {"nodes": [{"number": 4, "title": "Export"}]}}}}'; fi"#;
    sandbox.stand_in("gh", gh);
    sandbox.git("remote add origin https://git.example.test/team/app.git");
    sandbox
        .waypost("import issues")
        .exits(1)
        .says("no forge is set");
    assert!(!sandbox.path("../home/asked").exists());

    sandbox.git("remote set-url origin git@github.com:team/app.git");
    sandbox
        .waypost("import issues")
        .exits(0)
        .says("Imported 1 task ");
    assert!(
        sandbox
            .read("../home/asked")
            .ends_with("--hostname github.com\n")
    );
    sandbox.waypost("import TODO.md --label x").exits(2);
}
