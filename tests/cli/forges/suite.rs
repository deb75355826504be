//! The behaviours. Each is a test for every forge that `mod.rs` gives it to.

use std::time::Duration;

use super::world::World;
use super::{Hosted, Site};
use crate::sandbox::{Ran, installed};

pub(super) fn goals_go_from_push_to_merged_pull_request(world: World<impl Site>) {
    world.set_goals(&["G1", "G2"]);
    world.foreman("run --jobs 2").exits(0);

    assert_eq!(world.files_on_base(), "G1.txt G2.txt README.md");
    assert_eq!(
        world.sandbox.git("rev-parse main"),
        world.colleague("rev-parse origin/main")
    );
    assert_eq!(world.colleague("rev-list --count origin/main"), "3");
    assert_eq!(world.colleague("branch --remotes --list origin/goal/*"), "");
    let pull_requests = world.site.pull_requests(&world.sandbox);
    assert_eq!(pull_requests.len(), 2);
    for pr in pull_requests {
        assert!(
            pr.merged && pr.reviews.contains("Read it: approve."),
            "{pr:?}"
        );
        assert!(
            pr.body.contains("The note is there.") && pr.body.contains("test -f G"),
            "{pr:?}"
        );
    }
}

pub(super) fn a_drive_lands_its_step_and_then_its_records(world: World<impl Site>) {
    let (sandbox, plan) = (&world.sandbox, "projects/app/PLAN.md");
    world.write_plan();
    world.waypost("drive --commit-records").exits(0);

    assert_eq!(world.files_on_base(), "README.md projects s1.txt");
    let landed = world.colleague(&format!("show origin/main:{plan}"));
    assert!(landed.contains("- status: done"), "{landed}");
    assert_eq!(sandbox.git("status --porcelain"), "");
    let pull_requests = world.site.pull_requests(sandbox);
    assert!(
        pull_requests.iter().all(|pr| pr.merged),
        "{pull_requests:?}"
    );
}

pub(super) fn merges_and_rebases_keep_the_goals_trailer(world: World<impl Site>) {
    for (method, goals, parents) in [("merge", &["G1"][..], 2), ("rebase", &["G1", "G2"], 1)] {
        world.merge_by(method);
        world.set_goals(goals);
        world.foreman("run").exits(0);
        let tip = world.colleague("log -1 --format=%P%n%B origin/main");
        assert_eq!(
            tip.lines().next().unwrap().split(' ').count(),
            parents,
            "{tip}"
        );
        assert!(
            tip.contains(&format!("\nWaypost-Goal: G{}", goals.len())),
            "{tip}"
        );
    }
}

pub(super) fn a_repair_keeps_its_pull_request(world: World<impl Site>) {
    world.sandbox.write("../home/object", "");
    world.foreman("run").exits(0);

    let pr = world.only_pull_request();
    assert!(
        pr.merged && pr.reviews.contains("Read it: changes_requested."),
        "{pr:?}"
    );
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 2");
}

pub(super) fn a_kill_around_the_pull_request_or_the_merge_repeats_neither(world: World<impl Site>) {
    for point in ["create", "review", "merge"] {
        world.run_until(point).kill();
    }
    world.foreman("run").exits(0);

    assert!(world.only_pull_request().merged);
    assert_eq!(world.colleague("rev-list --count origin/main"), "2");
    assert_eq!(world.first_goal()["attempts"], 1);
}

pub(super) fn a_base_that_moved_is_verified_again(world: World<impl Site>) {
    let mut run = world.run_until("review");
    world.colleague_adds("theirs.txt", "main");
    run.go_towards("merge");
    run.arrive();
    assert!(
        world
            .sandbox
            .read("../home/verified")
            .contains("G1.txt README.md theirs.txt")
    );
    run.finish().exits(0);
    assert_eq!(world.files_on_base(), "G1.txt README.md theirs.txt");
}

pub(super) fn a_push_after_the_review_is_not_merged_unverified(world: World<impl Site>) {
    let mut run = world.run_until("review");
    world.colleague_adds("broken", "goal/G1");
    let theirs = world.colleague("rev-parse HEAD");
    let ran = run.finish();

    assert!(!world.files_on_base().contains("broken"), "{ran}");
    let kept_by = world.colleague(&format!("branch --remotes --contains {theirs}"));
    assert_eq!(kept_by.trim(), "origin/goal/G1", "{ran}");
}

pub(super) fn a_protected_base_waits_for_a_person(world: World<impl Site>) {
    world.site.protect_base(&world.sandbox);
    world.foreman("run").exits(3);
    assert_eq!(world.files_on_base(), "README.md");
    assert_eq!(world.sandbox.git("rev-list --count main"), "1");

    world.site.allow_merge(&world.sandbox);
    world.foreman("run").exits(0);
    assert!(world.only_pull_request().merged);
    assert_eq!(world.first_goal()["attempts"], 1);
}

pub(super) fn a_forge_that_is_down_costs_no_attempt(world: World<impl Site>) {
    let mut run = world.run_until("review");
    world.sandbox.write("../home/down", "");
    run.finish().exits(3);
    assert_eq!(world.first_goal()["status"], "blocked");

    fs_err::remove_file(world.sandbox.path("../home/down")).unwrap();
    world.foreman("run").exits(0);
    assert!(world.only_pull_request().merged);
    assert_eq!(world.first_goal()["attempts"], 1);
}

pub(super) fn the_forges_own_checks_are_waited_for_and_repaired(world: World<impl Hosted>) {
    let report = |state| world.site.report_check(&world.reviewed(), state);
    let mut run = world.run_until("review");
    report("pending");
    run.go_towards("review");
    // Longer than a forge with no checks is given.
    std::thread::sleep(Duration::from_millis(1500));
    assert!(!run.has_ended() && !world.only_pull_request().merged);

    report("failure");
    run.arrive();
    assert!(world.sandbox.read("../home/prompt").contains("ci/lint"));
    report("success");
    run.finish().exits(0);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 2");
}

pub(super) fn tokens_reach_no_agent_check_log_prompt_or_argv(world: World<impl Hosted>) {
    let sandbox = &world.sandbox;
    let git = installed("git").unwrap();
    sandbox.stand_in(
        "git",
        &format!(
            "echo \"$*\" >> ~/git-calls; exec '{}' \"$@\"",
            git.display()
        ),
    );
    for hook in ["pre-commit", "post-checkout", "post-merge"] {
        sandbox.script(&format!(".git/hooks/{hook}"), "env >> ~/seen");
    }
    sandbox.write("../home/object", "");
    let ran = world.foreman("run").exits(0);

    let seen = sandbox.read("../home/seen");
    assert!(seen.contains("WAYPOST_ROLE=implementer") && seen.contains("WAYPOST_ROLE=reviewer"));
    assert!(sandbox.read("../home/git-calls").contains(" push "));
    let pr = world.only_pull_request();
    for (_, token) in world.site.tokens() {
        let mut grep = sandbox.command("grep");
        let found = sandbox.run(grep.args(["-rlF", &token, sandbox.top.as_str()]));
        assert_eq!(found.exits(1).stdout, "");
        assert!(!format!("{ran}{pr:?}").contains(&token));
    }
}

pub(super) fn a_missing_token_is_refused_before_any_work(world: World<impl Hosted>) {
    let ran = world.sandbox.waypost("foreman run");
    ran.exits(2).says(world.site.tokens()[0].0);
    assert!(!world.sandbox.path("../home/prompt").exists());
}

pub(super) fn merges_are_checked_side_by_side_under_every_method(world: World<impl Site>) {
    let (ids, path) = (
        ["G1", "G2", "G3", "G4", "G5", "G6", "G7", "G8", "G9"],
        ".supervisor/project.json",
    );
    for (method, count) in [("squash", 3), ("merge", 6), ("rebase", 9)] {
        world.merge_by(method);
        let mut settings: serde_json::Value =
            serde_json::from_str(&world.sandbox.read(path)).unwrap();
        settings["limits"]["checkJobs"] = 3.into();
        settings["verify"] =
            serde_json::json!([r#"sleep 0.3; git rev-parse 'HEAD^{tree}' >> "$HOME/passed""#]);
        world.sandbox.write(path, settings.to_string());
        world.set_goals(&ids[..count]);
        world.foreman("run --jobs 3").exits(0);
    }
    assert_eq!(world.files_on_base().matches(".txt").count(), 9);
    let passed = world.sandbox.read("../home/passed");
    let trees = world.colleague("log --first-parent --format=%T origin/main");
    assert!(
        trees.lines().count() == 10 && trees.lines().all(|tree| passed.contains(tree)),
        "{trees}"
    );
}

pub(super) fn an_undo_lands_and_a_plans_branch_gets_one_pull_request(world: World<impl Site>) {
    let sandbox = &world.sandbox;
    let waypost = |words| world.waypost(words).exits(0);
    world.write_plan();
    waypost("drive");
    waypost("undo s1");
    assert_eq!(world.files_on_base(), "README.md");

    waypost("retry s1");
    for _ in 0..2 {
        waypost("drive --branch app --pr");
    }
    let pull_requests = world.site.pull_requests(sandbox);
    let open: Vec<_> = pull_requests.iter().filter(|pr| !pr.merged).collect();
    assert!(
        matches!(open[..], [pr] if pr.body.contains("test -f s1.txt")),
        "{pull_requests:?}"
    );
    assert_eq!(
        world.colleague("ls-tree --name-only origin/app"),
        "README.md\ns1.txt"
    );
}

pub(super) fn undoing_a_rebased_step_takes_back_all_its_commits(world: World<impl Hosted>) {
    let script = "for file in first s1; do touch $file.txt; git add .; git commit -qm $file; done";
    world.sandbox.stand_in("implementer", script);
    world.merge_by("rebase");
    world.write_plan();
    world.waypost("drive").exits(0);
    assert_ne!(world.colleague("rev-list --count origin/main"), "2");

    // The note that the undo will read is the sample of its format.
    let git = |words| world.sandbox.git(words);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/note-1/note.txt");
    assert_eq!(
        git("notes --ref waypost show origin/main")
            .replace(&git("rev-list --max-parents=0 origin/main"), "BASE"),
        fs_err::read_to_string(sample).unwrap().trim_end()
    );

    // Finding it on the forge again must not lose where it began.
    world.forget_state();
    world.write_plan();
    world.waypost("drive").exits(0);
    world.waypost("undo s1").exits(0);
    assert_eq!(world.files_on_base(), "README.md");
}

pub(super) fn a_closed_pull_request_holds_its_goal_until_it_is_reopened(world: World<impl Hosted>) {
    let is_held = |ran: Ran| {
        ran.exits(3).says("was closed").says("reopen it");
        assert!(!world.only_pull_request().merged);
        world.site.set_closed(false);
    };
    // Before waypost has learnt its number.
    world.run_until("create").kill();
    world.site.set_closed(true);
    is_held(world.foreman("run"));

    let mut run = world.run_until("review");
    world.site.set_closed(true);
    run.finish().exits(3);
    world.foreman("retry G1").exits(0);
    is_held(world.foreman("run"));

    // With the merge verified.
    world.site.protect_base(&world.sandbox);
    world.foreman("run").exits(3);
    world.site.set_closed(true);
    world.site.allow_merge(&world.sandbox);
    is_held(world.foreman("run"));

    world.foreman("run").exits(0);
    assert!(world.only_pull_request().merged);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 1");
}

pub(super) fn a_closed_pull_request_gets_no_repair_until_a_person_opens_another(
    world: World<impl Hosted>,
) {
    world.sandbox.write("../home/object", "");
    let mut run = world.run_until("review");
    world.site.set_closed(true);
    run.finish().exits(3).says("was closed");
    assert_eq!(world.first_goal()["attempts"], 1);
    assert!(!world.only_pull_request().merged);

    world.site.open_by_hand("goal/G1");
    world.foreman("run").exits(0);
    assert_eq!(world.site.pull_requests(&world.sandbox).len(), 2);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 2");
}

pub(super) fn a_closed_pull_request_holds_in_another_clone_too(world: World<impl Hosted>) {
    world.run_until("review").kill();
    world.site.set_closed(true);
    world.colleague("push --quiet origin :goal/G1");
    world.forget_everything();

    world.foreman("run").exits(3).says("was closed");
    assert_eq!(world.first_goal()["attempts"], 0);
    assert!(!world.only_pull_request().merged);
}

pub(super) fn closed_records_get_no_new_pull_request_when_the_base_moves(
    world: World<impl Hosted>,
) {
    let drive = "drive --commit-records";
    world.write_plan();
    world.waypost("drive").exits(0);
    world.start_until(drive, "create").kill();
    world.site.set_closed(true);
    world.colleague_adds("theirs.txt", "main");
    let branches = world.colleague("ls-remote --heads origin");

    world.waypost(drive).says("was closed");
    assert_eq!(world.colleague("ls-remote --heads origin"), branches);

    world.site.set_closed(false);
    world.waypost(drive).exits(0);
    let files = "README.md projects s1.txt theirs.txt";
    assert_eq!(world.files_on_base(), files);
    assert_eq!(world.site.pull_requests(&world.sandbox).len(), 2);
}

pub(super) fn a_colleagues_push_to_the_records_is_not_overwritten(world: World<impl Hosted>) {
    let drive = "drive --commit-records";
    world.write_plan();
    world.waypost("drive").exits(0);
    world.start_until(drive, "create").kill();
    let branch = world.colleague("branch --remotes --list *records* --format=%(refname:lstrip=3)");
    world.colleague_adds("theirs.txt", &branch);

    world.waypost(drive).says("not committed");
    let theirs = world.colleague(&format!("show origin/{branch}:theirs.txt"));
    assert_eq!(theirs, "theirs");
    assert_eq!(world.files_on_base(), "README.md s1.txt");
}

pub(super) fn a_merge_method_that_is_turned_off_is_noticed_and_never_used(
    world: World<impl Hosted>,
) {
    let words = "turned off the merge method `squash`";
    world.site.forbid_squash();
    let found = world.foreman("doctor");
    assert_ne!(found.status, Some(0));
    found.says(words).says("versionControl.mergeMethod");
    world.foreman("run").exits(2).says(words);

    world.merge_by("merge");
    world.write_plan();
    world.waypost("drive --commit-records").exits(0);
    assert_eq!(world.files_on_base(), "README.md projects s1.txt");
}

pub(super) fn a_warning_is_a_success(world: World<impl Hosted>) {
    let mut run = world.run_until("review");
    world.site.report_check(&world.reviewed(), "warning");
    run.finish().exits(0);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 1");
}

pub(super) fn a_step_that_goes_to_another_drive_and_back_keeps_its_one_pull_request(
    world: World<impl Hosted>,
) {
    let (sandbox, settings) = (&world.sandbox, ".supervisor/project.json");
    sandbox.stand_in("implementer", "echo $$ >> ~/turns; echo $$ > s1.txt");
    let brief = sandbox
        .read(settings)
        .replace(r#""remote""#, r#""claimSeconds":2,"remote""#);
    sandbox.write(settings, brief);
    world.write_plan();
    sandbox
        .run(sandbox.command("cp").args(["-R", ".", "../second"]))
        .exits(0);

    world.start_until("drive", "review").kill();
    world.start_in("../second", "drive --wait", "review").kill();
    world.waypost("drive --wait").exits(0);

    let turns = sandbox.read("../home/turns");
    let [first, _] = Vec::from_iter(turns.lines())[..] else {
        panic!("not one turn in each clone: {turns}");
    };
    assert_eq!(world.colleague("show origin/main:s1.txt"), first);
    assert!(world.only_pull_request().merged);
}

pub(super) fn other_work_that_is_merged_through_its_pull_request_gets_no_grade(
    world: World<impl Hosted>,
) {
    let sandbox = &world.sandbox;
    sandbox.stand_in("implementer", "echo $$ > G1.txt");
    sandbox
        .run(sandbox.command("cp").args(["-R", ".", "../second"]))
        .exits(0);
    let mut first = world.run_until("review");
    // The first run stays at its review, and the second passes that point.
    world.waypost("foreman run --root ../second").exits(0);

    first.finish().exits(0).says("Another drive has landed G1");
    assert_eq!(world.first_goal()["grade"], "unchecked");
    assert!(world.only_pull_request().merged);
}

/// An engine such as `srun` hands its own environment to the worker.
pub(super) fn tokens_reach_no_worker(world: World<impl Hosted>) {
    let (sandbox, path) = (&world.sandbox, ".supervisor/project.json");
    let mut settings: serde_json::Value = serde_json::from_str(&sandbox.read(path)).unwrap();
    let engine = r#"env >> ~/engine; tee -a ~/sent | "$0" worker"#;
    settings["workers"] = serde_json::json!({
        "engine": "command",
        "command": ["sh", "-c", engine, env!("CARGO_BIN_EXE_waypost")],
    });
    sandbox.write(path, settings.to_string());
    world.foreman("run").exits(0);

    assert!(sandbox.read("../home/engine").contains("PATH="));
    for (_, token) in world.site.tokens() {
        let mut grep = sandbox.command("grep");
        let found = sandbox.run(grep.args(["-rlF", &token, sandbox.top.as_str()]));
        assert_eq!(found.exits(1).stdout, "");
    }
}
