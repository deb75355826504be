//! The whole road, as users take it.

use serde_json::json;

use super::{PLAN, add_records, drive, project, statuses, step};
use crate::foreman::yard::{HONEST, Yard, assert_holds};
use crate::sandbox::Sandbox;

#[test]
fn a_scaffolded_project_is_driven_to_a_gate_through_it_and_on_from_a_clone() {
    let agent = r#"case $WAYPOST_GOAL in
    s01) echo 'sub() { echo $(($1 - $2)); }' > src/sub.sh; echo '. src/sub.sh; [ "$(sub 5 3)" = 2 ]' > tests/test_sub.sh ;;
    s02) echo 'It subtracts too' >> README.md ;;
    s03) echo 1.0 > VERSION ;;
    esac"#;
    let yard = Yard::new(agent, json!({}), Vec::new());
    yard.waypost("scaffold Subtraction --goal 'The calculator subtracts' --date 2027-03-01")
        .exits(0);
    let path = "projects/2027-03-01-subtraction/PLAN.md";
    let steps = "- verify: sh runner.sh sub\n\n\
        ### g1 Approve the release\n- kind: gate\n- actor: ada-moss\n- after: s01\n\n\
        ### s02 Describe it\n- actor: agent\n- verify: grep -q subtracts README.md\n\n\
        ### s03 Set the version\n- actor: agent\n- after: g1, s02\n- verify: test -s VERSION\n";
    let plan = yard.read(path).replace("- after: s01", "- after: s03");
    let empty = plan
        .lines()
        .find(|line| line.starts_with("- verify:"))
        .unwrap();
    yard.write(
        path,
        plan.replace("- status: todo\n", "")
            .replace(&format!("{empty}\n"), steps),
    );

    let at_gate = drive(&yard, "--commit-records").exits(3);
    let hashes = [("[0-9a-f]{10}", "[COMMIT]")];
    insta::with_settings!({ filters => hashes.to_vec() }, { insta::assert_snapshot!(at_gate) });
    assert_eq!(yard.git("status --porcelain"), "");

    yard.waypost("plan done g1 --by sam").exits(1);
    yard.waypost("plan done g1 --by ada-moss --date 2027-03-02")
        .exits(0);
    yard.commit("Pass the gate");
    yard.git("clone --quiet . ../clone");
    let mut in_clone = yard.waypost_command("drive --date 2027-03-03 --json");
    let driven = yard
        .run(in_clone.current_dir(yard.path("../clone")))
        .exits(0)
        .json();

    assert_eq!(
        (yard.turns().as_str(), &driven["ending"]),
        ("s01 s02 s03", &json!("complete"))
    );
    assert_eq!(
        yard.read(&format!("../clone/{path}"))
            .matches("- status: done")
            .count(),
        5
    );
    yard.waypost("lint --root ../clone/projects --deny error")
        .exits(0);
}

#[test]
fn the_demo_catches_a_false_done_and_an_edited_test() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.gitconfig", "");
    let ran = sandbox
        .waypost("demo --dir here")
        .exits(0)
        .says("The agents are a script");
    ran.says("“Done. All tests pass.” and is refused")
        .says("passes only because tests were changed")
        .says("1 held-out test failed")
        .says("4 of 4 steps done.");
    assert_eq!(sandbox.git("-C here log --oneline").lines().count(), 4);
    let report = sandbox.read("here/.supervisor/projects/invoices/run/report.html");
    assert!(!report.contains("note warning"), "{report}");
    sandbox
        .waypost("demo --dir here")
        .exits(1)
        .says("not empty");
}

#[test]
fn an_agent_alone_is_enough_and_the_projects_tests_are_found() {
    let yard = Yard::without_git(
        Sandbox::new(),
        &format!("{HONEST}; [ $WAYPOST_ATTEMPT = 1 ] && echo x > broken || rm broken"),
        json!({}),
        Vec::new(),
    );
    std::fs::remove_dir_all(yard.path(".supervisor")).unwrap();
    add_records(&yard, &[step("s01", "")]);
    yard.git("init --quiet");
    yard.commit("Start");
    drive(&yard, "").exits(2).says("no coding agent is set");
    drive(&yard, "--agent cluade").exits(2).says("claude");
    drive(&yard, "--agent agent --dry-run")
        .exits(0)
        .says("No test command is set");

    yard.write("Makefile", "test:\n\t! test -f broken\n");
    yard.stand_in("make", "! test -f broken");
    drive(&yard, "--agent agent")
        .exits(0)
        .says("verify is `make test`")
        .says("`make test` failed");

    assert_eq!(
        yard.waypost("foreman status --json").exits(0).json()["goals"][0]["attempts"],
        2
    );
    assert!(!yard.git("status --porcelain -uall").contains(".supervisor"));
}

#[test]
fn a_dry_run_says_what_would_happen_and_changes_nothing() {
    let gate = "### g1 Approve\n- kind: gate\n- actor: ada\n- after: s01\n".to_owned();
    let yard = project(HONEST, &[step("s01", ""), gate, step("s02", "- after: g1")]);
    insta::assert_snapshot!(drive(&yard, "--dry-run"));
    assert_eq!(
        (
            yard.git("status --porcelain --ignored").as_str(),
            yard.turns().as_str()
        ),
        ("", "")
    );
}

#[test]
fn a_plan_with_lint_errors_is_refused_before_any_work() {
    let yard = project(HONEST, &[step("s01", ""), step("s02", "- after: s0l")]);
    drive(&yard, "").exits(2).says("PLAN.md:11").says("s0l");
    assert_eq!(yard.turns(), "");
}

#[test]
fn ctrl_c_exits_130_and_the_same_command_resumes() {
    let yard = project(
        &format!(r#"test -f "$TOP/pid" && {HONEST} && exit; echo $$ > "$TOP/pid"; sleep 600"#),
        &[step("s01", "")],
    );
    let run = yard.spawn("drive");
    let agent = yard.wait_for("pid");
    yard.signal("INT", run.id());
    yard.finish(run).exits(130).says("agent: do s01");
    assert_eq!(
        (statuses(&yard).as_str(), yard.is_alive(&agent)),
        ("s01 doing", false)
    );

    drive(&yard, "").exits(0);
    assert_holds(&yard.read(PLAN), &["- status: done 2027-03-02"]);
}

#[test]
fn a_folder_without_git_is_driven_too() {
    let yard = Yard::without_git(Sandbox::new(), HONEST, json!({}), Vec::new());
    add_records(&yard, &[step("s01", ""), step("s02", "- after: s01")]);
    drive(&yard, "--dry-run")
        .exits(0)
        .says("Without git, the agent edits");
    drive(&yard, "")
        .exits(0)
        .says("Without git, the agent edits");
    assert_eq!(
        (statuses(&yard).as_str(), yard.turns().as_str()),
        ("s01 done, s02 done", "s01 s02")
    );
}

#[test]
fn an_empty_dot_git_folder_changes_nothing() {
    // Codex's sandbox leaves one in each folder that it may write.
    let agent = format!("mkdir -p .git src/.git; {HONEST}");
    let plain = Yard::without_git(Sandbox::new(), &agent, json!({}), Vec::new());
    let steps = [step("s01", ""), step("s02", "- after: s01")];
    add_records(&plain, &steps);
    for yard in [plain, project(&agent, &steps)] {
        yard.sh("mkdir ../.git projects/.git");
        drive(&yard, "").exits(0);
        assert_eq!(statuses(&yard), "s01 done, s02 done");
        let mut from_below = yard.waypost_command("status");
        yard.run(from_below.current_dir(yard.path("src"))).exits(0);
    }
}
