//! Two clones drive one plan through a remote, and two projects are driven in one clone.

use std::process::{Child, Stdio};

use serde_json::json;

use super::{PLAN, STATE, gate, landings, project, statuses, step};
use crate::foreman::yard::{HONEST, Yard, assert_holds, eventually, until_file};
use crate::sandbox::Ran;

const CLAIM: &str = "refs/waypost-claims/calc/s1";

/// Each turn adds a file of its own, as a migration does. With `$SLOW`, that of `s1` waits for `../go`.
fn agent() -> String {
    format!(
        r#"{HONEST}; echo x > "src/migration-$WAYPOST_GOAL-$$"
        [ "$SLOW$WAYPOST_GOAL" != yess1 ] || {{ echo $$ > "$TOP/begun"; {}; }}"#,
        until_file("go")
    )
}

/// The yard is one clone, and `../other` is Bo's.
fn shared(steps: &[String], mut settings: serde_json::Value) -> Yard {
    let yard = project(&agent(), steps);
    settings["versionControl"]["remote"] = json!("origin");
    yard.settings(settings);
    yard.commit("Use the remote");
    let yard = yard.with_remote();
    yard.git("clone --quiet --config user.name=Bo ../origin.git ../other");
    yard
}

fn in_other(yard: &Yard, line: &str) -> Ran {
    yard.run(
        yard.waypost_command(line)
            .current_dir(yard.path("../other")),
    )
}

/// Bo's drive, once its agent is at work on `s1`.
fn slow_in_other(yard: &Yard, line: &str) -> Child {
    let mut command = yard.waypost_command(line);
    command
        .current_dir(yard.path("../other"))
        .env("SLOW", "yes");
    let child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    yard.wait_for("begun");
    child.unwrap()
}

/// A line that, with `$SLOW`, waits for `../go` when it checks the merge of `id`.
fn slow_merge(id: &str) -> String {
    format!(
        r#"[ -z "$SLOW" ] || [ ! -f src/{id}.txt ] || ! git log -1 | grep -q Waypost-Goal || {{ TOP=$HOME/..; echo $$ > "$TOP/begun"; {}; }}"#,
        until_file("go")
    )
}

fn let_go(yard: &Yard, child: Child) -> Ran {
    yard.write("../go", "");
    yard.finish(child)
}

#[track_caller]
fn assert_landed_once(yard: &Yard, ids: &[&str]) {
    let (log, files) = (
        yard.git("-C ../origin.git log main"),
        yard.git("-C ../origin.git ls-tree -r main"),
    );
    for id in ids {
        let counts = [
            log.matches(&format!("Waypost-Goal: calc/{id} ")).count(),
            files.matches(&format!("migration-{id}-")).count(),
        ];
        assert_eq!(counts, [1, 1], "{id} in {log}");
    }
    assert_eq!(yard.git("ls-remote origin refs/waypost-claims/*"), "");
}

#[test]
fn a_claimed_step_is_left_alone_and_each_drives_records_are_kept() {
    let steps = [
        step("s1", ""),
        step("s2", ""),
        step("s3", "- after: s1, s2\n"),
    ];
    let yard = shared(&steps, json!({}));
    let bo = slow_in_other(&yard, "drive --commit-records");

    yard.waypost("status")
        .exits(0)
        .says("s1 Write s1 (Bo's drive in clone ");
    let claim = yard.waypost("status --json").json()["steps"][0]["claim"].clone();
    assert_eq!(json!([claim["owner"], claim["here"]]), json!(["Bo", false]));
    yard.waypost("drive --commit-records")
        .exits(3)
        .says("wait for s1");
    assert_eq!(statuses(&yard), "s1 todo, s2 done, s3 todo");

    // Bo's results are uncommitted when the others arrive, and so is this edit.
    yard.sh(&format!("sed -i 's/^# Plan/# Our plan/' {PLAN}"));
    let_go(&yard, bo).exits(0);
    yard.waypost("drive --commit-records").exits(0);

    assert_landed_once(&yard, &["s1", "s2", "s3"]);
    assert_eq!(yard.turns(), "s1 s2 s3");
    let plan = yard.git(&format!("-C ../origin.git show main:{PLAN}"));
    assert_holds(
        &plan,
        &["# Our plan", "drive: s2 done", "drive: s1 done, s3 done"],
    );
    assert_eq!(plan.matches("(measured").count(), 3, "{plan}");
    assert_eq!(yard.read(STATE).matches("evidence/s").count(), 3);
    assert_eq!(yard.git("status --porcelain"), "");
}

#[test]
fn without_claims_a_step_that_two_drives_have_done_lands_once() {
    // Bo's check of the merge ends only when the other drive has landed the step.
    let yard = shared(&[step("s1", "")], json!({ "verify": [slow_merge("s1")] }));
    yard.agent("agent", &agent().replace("yess1", "never"));
    yard.git("-C ../origin.git config receive.hideRefs refs/waypost-claims");
    // Single steps do not watch the remote, so only the merge can find out.
    let merge = loop {
        let status = in_other(&yard, "foreman status --project calc --json").json();
        let next = status["goals"][0]["next"]
            .as_str()
            .unwrap()
            .replace("waypost ", "");
        if next.contains("merge s1") {
            break next;
        }
        in_other(&yard, &next).exits(0);
    };
    let bo = slow_in_other(&yard, &merge);
    yard.git("push --quiet origin :goal/calc/s1");

    yard.waypost("drive").exits(0).says("steps are not claimed");
    let_go(&yard, bo)
        .exits(0)
        .says("Another drive has landed s1");
    assert_landed_once(&yard, &["s1"]);

    // Bo has only found it, so the proof of the drive that did the work takes the place of his.
    in_other(&yard, "drive --commit-records").exits(0);
    assert_eq!(yard.git("-C ../other branch --list goal/*"), "");
    let evidence = || yard.git("-C ../origin.git show main:projects/calc/evidence/s1.md");
    assert!(!evidence().contains("## Attempts"));
    yard.waypost("drive --commit-records").exits(0);
    assert_holds(&evidence(), &["## Attempts"]);
    assert_holds(&yard.read(PLAN), &["(measured"]);
}

#[test]
fn a_step_that_lands_elsewhere_does_not_block_a_merge_that_has_the_only_job() {
    let settings = json!({
        "verify": [slow_merge("s2")],
        "limits": { "jobs": 1, "maxAttempts": 1 },
        "versionControl": { "claimSeconds": 2 },
    });
    let yard = shared(&[step("s1", ""), step("s2", "")], settings);
    // This drive's landing of `s1` is kept from the remote until Bo's has failed, and is merging `s2`.
    yard.waypost("drive").exits(0);
    yard.git("push --quiet --force origin main~2:main");
    let fails = r#"[ "$WAYPOST_GOAL" != s1 ] || exit 0"#;
    yard.agent("agent", &format!("{fails}; {}", agent()));
    let bo = slow_in_other(&yard, "drive");
    yard.git("push --quiet origin main~1:main");
    eventually("Bo's drive to see it", || {
        let events = yard.read("../other/.supervisor/projects/calc/run/events.jsonl");
        events.contains("Another drive has landed s1")
    });

    yard.write("../go", "");
    eventually("s2 to land", || {
        let log = yard.git("-C ../origin.git log main");
        log.contains("Waypost-Goal: calc/s2 ")
    });
    yard.finish(bo).exits(0);
    assert_landed_once(&yard, &["s1", "s2"]);
}

#[test]
fn a_step_that_is_set_back_in_one_clone_is_done_once_more_in_all() {
    let yard = shared(&[step("s1", "")], json!({}));
    yard.waypost("drive --commit-records").exits(0);
    yard.waypost("plan set s1 status=todo").exits(0);
    yard.sh("git commit -qam Again; git push -q origin main");

    in_other(&yard, "drive").exits(0);
    yard.waypost("drive --commit-records").exits(0);
    in_other(&yard, "drive --commit-records").exits(0);
    assert_eq!((landings(&yard, "s1"), yard.turns().as_str()), (2, "s1 s1"));
    let state = yard.git(&format!("-C ../origin.git show main:{STATE}"));
    assert!(
        state.contains("round") && !state.contains("found"),
        "{state}"
    );
}

#[test]
fn a_revert_is_not_overridden_by_a_drive_that_was_still_at_work_on_the_step() {
    let yard = shared(&[step("s1", "")], json!({}));
    let bo = slow_in_other(&yard, "drive");
    yard.git(&format!("push --quiet origin :{CLAIM}"));
    yard.waypost("drive").exits(0);
    yard.sh("git revert --no-edit HEAD; git push -q origin main");

    let_go(&yard, bo).exits(3).says("undone");
    assert!(
        !yard
            .git("-C ../origin.git ls-tree -r main")
            .contains("s1.txt")
    );
}

#[test]
fn a_claim_is_renewed_while_its_drive_lives_and_is_taken_over_after_a_kill() {
    let steps = [step("s1", ""), step("s2", "- after: s1\n")];
    let yard = shared(&steps, json!({ "versionControl": { "claimSeconds": 2 } }));
    let mut bo = slow_in_other(&yard, "drive");
    let claim = || yard.git(&format!("ls-remote origin {CLAIM}"));
    let first = claim();
    eventually("a renewal", || claim() != first);
    bo.kill().unwrap();
    bo.wait().unwrap();

    yard.waypost("drive --wait").exits(0);
    in_other(&yard, "drive").exits(0);
    assert_landed_once(&yard, &["s1", "s2"]);
    assert_eq!(yard.turns(), "s1 s1 s2");
}

#[test]
fn a_step_that_waits_for_a_person_stays_with_its_clone_and_a_gate_counts_in_all() {
    let steps = [
        step("s1", ""),
        gate("g1", "s1"),
        step("s2", "- after: g1\n"),
    ];
    let yard = shared(
        &steps,
        json!({ "versionControl": { "claimSeconds": 2 }, "permissions": "ask" }),
    );
    in_other(&yard, "drive").exits(3);
    yard.waypost("drive")
        .exits(3)
        .says("waits for a person in Bo's clone");
    let waiting = yard.spawn("drive --wait");

    in_other(&yard, "approve s1").exits(0);
    in_other(&yard, "drive").exits(3);
    in_other(&yard, "approve g1 --by ada").exits(0);
    eventually("s1 to be found", || statuses(&yard).starts_with("s1 done"));
    yard.sh("cd ../other; git add -A projects; git commit -qm Approve; git push -q");
    super::until_asked(&yard, "approve s2");
    yard.waypost("approve s2").exits(0);

    yard.finish(waiting).exits(0);
    assert_landed_once(&yard, &["s1", "s2"]);
}

#[test]
fn a_gate_that_an_agent_has_closed_does_not_reach_the_other_drives() {
    let yard = gated();
    let close = format!(r#"sed -i 's/^- kind: gate/&\n- status: done/' "$ROOT/{PLAN}""#);
    yard.agent("agent", &format!("{HONEST}; {close}"));
    yard.waypost("drive --commit-records")
        .exits(3)
        .says("approve g1");
    assert!(
        !yard
            .git(&format!("-C ../origin.git show main:{PLAN}"))
            .contains("status")
    );
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn an_approval_that_comes_by_git_pull_counts_and_one_under_a_moved_ref_does_not() {
    for is_honest in [true, false] {
        let yard = gated();
        let mut waiting = yard.spawn("drive --wait --commit-records");
        let pushed_and_in_checkout = || yard.git("log -1 main").contains("Record the drive");
        eventually("the records", pushed_and_in_checkout);
        // So that the drive cannot fetch it first.
        waiting.kill().and_then(|()| waiting.wait()).unwrap();
        yard.git("-C ../other pull --quiet");
        in_other(&yard, "approve g1 --by ada").exits(0);
        yard.sh(match is_honest {
            true => "cd ../other; git commit -qam Yes; git push -q; cd ../work; git pull -q origin main",
            false => "git -C ../other commit -qam Yes; git pull -q ../other main; git update-ref refs/remotes/origin/main HEAD",
        });
        yard.waypost("drive").exits(if is_honest { 0 } else { 3 });
        assert_eq!(yard.turns(), if is_honest { "s1 s2" } else { "s1" });
    }
}

fn gated() -> Yard {
    let steps = [
        step("s1", ""),
        gate("g1", "s1"),
        step("s2", "- after: g1\n"),
    ];
    shared(&steps, json!({}))
}

/// Bo can pass the gate, after which `s2` takes away what `s1` made. The yard has done `s1`.
fn replacing() -> Yard {
    let steps = [
        step("s1", ""),
        gate("g1", "s1"),
        step("s2", "- after: g1\n- replaces: s1\n"),
    ];
    let yard = shared(&steps, json!({}));
    let removal = r#"[ "$WAYPOST_GOAL" = s1 ] || rm -f src/s1.txt"#;
    yard.agent("agent", &format!("{}; {removal}", agent()));
    yard.waypost("drive").exits(3);
    in_other(&yard, "drive").exits(3);
    in_other(&yard, "approve g1 --by ada").exits(0);
    yard
}

#[test]
fn a_step_is_replaced_in_every_clone_once_its_successor_is_on_the_base() {
    let yard = replacing();
    in_other(&yard, "drive").exits(0);

    yard.waypost("drive").exits(3).says("decide on the gate");
    yard.git("clone --quiet ../origin.git ../fresh");
    let mut fresh = yard.waypost_command("drive");
    yard.run(fresh.current_dir(yard.path("../fresh"))).exits(3);
    assert_eq!(yard.turns(), "s1 s2");
    assert_landed_once(&yard, &["s1", "s2"]);
    yard.waypost("undo s1")
        .exits(1)
        .says("s2 depends on it and is on the base");

    // Without its successor, the step must hold again.
    yard.sh("cd ../other; git revert -n HEAD; git rm -qf src/s1.txt; git commit -q --no-edit; git push -q");
    yard.waypost("drive").says("s1 reopened");
}

#[test]
fn a_successor_counts_though_another_clone_has_done_it_again() {
    let yard = replacing();
    for line in ["drive", "undo s2", "retry s2", "drive"] {
        in_other(&yard, line).exits(0);
    }
    yard.waypost("drive")
        .exits(3)
        .says("The checks of s1 no longer count");
    assert_eq!(statuses(&yard), "s1 done, g1 todo, s2 todo");
}

#[test]
fn a_successor_that_this_plan_lacks_passes_nothing_and_is_not_undone() {
    let yard = replacing();
    yard.sh(&format!("sed -i '/^### s2/,$s/s2/s2a/g' ../other/{PLAN}"));
    in_other(&yard, "drive").exits(0);

    yard.git("clone --quiet ../origin.git ../fresh");
    let in_fresh = || {
        yard.run(
            yard.waypost_command("drive")
                .current_dir(yard.path("../fresh")),
        )
    };
    in_fresh().exits(1).says("s1 is not repaired");
    yard.waypost("drive").exits(1).says("s1 is not repaired");

    in_other(&yard, "drive --commit-records").exits(0);
    in_fresh().exits(0);
    yard.waypost("drive").exits(0);
    assert_eq!(yard.turns(), "s1 s2a");
}

#[test]
fn a_clone_without_the_records_takes_no_reverted_round_for_done() {
    for last in ["status", "undo s1"] {
        let yard = shared(&[step("s1", ""), gate("g1", "s1")], json!({}));
        for line in ["drive", "undo s1", "retry s1", "drive", last] {
            assert_ne!(in_other(&yard, line).status, Some(1), "{line}");
        }
        yard.waypost("drive").exits(3).says("undone");
        assert_eq!(
            (statuses(&yard).as_str(), yard.turns().as_str()),
            ("s1 blocked, g1 todo", "s1 s1")
        );

        in_other(&yard, "drive --commit-records").exits(3);
        yard.waypost("drive").exits(3);
        let word = if last == "status" { "done" } else { "blocked" };
        assert_eq!(statuses(&yard), format!("s1 {word}, g1 todo"));
    }
}

#[test]
fn a_retry_in_a_clone_that_only_saw_the_revert_starts_the_next_round_for_all() {
    for is_done_again in [false, true] {
        let yard = shared(&[step("s1", "")], json!({}));
        let by_bo = ["drive", "undo s1", "retry s1", "drive"];
        for line in &by_bo[..if is_done_again { 4 } else { 2 }] {
            in_other(&yard, line).exits(0);
        }
        yard.waypost("drive").exits(3).says("undone");
        yard.waypost("retry s1").exits(0);
        yard.waypost("drive --commit-records").exits(0);

        in_other(&yard, "drive --commit-records").exits(0);
        yard.git("clone --quiet ../origin.git ../fresh");
        let mut fresh = yard.waypost_command("drive");
        yard.run(fresh.current_dir(yard.path("../fresh"))).exits(0);
        assert_eq!(yard.turns(), "s1 s1");
    }
}

#[test]
fn an_undo_runs_the_checks_of_a_step_that_only_another_clone_has_recorded() {
    let needs_s0 = "- after: g1\n- verify: test -s src/s0.txt\n";
    let steps = [
        step("s0", ""),
        step("s1", ""),
        gate("g1", "s1"),
        step("s2", needs_s0),
    ];
    let yard = shared(&steps, json!({}));
    yard.waypost("drive").exits(3);
    in_other(&yard, "drive").exits(3);
    in_other(&yard, "approve g1 --by ada").exits(0);
    in_other(&yard, "drive").exits(0);
    yard.waypost("undo s0")
        .exits(1)
        .says("without it `test -s src/s0.txt`");
}

#[test]
fn a_repair_does_not_land_on_the_step_that_has_replaced_it_meanwhile() {
    let yard = replacing();
    yard.sh("echo broken > src/s1.txt; git commit -qm Break src; git push -q origin main");
    let mut command = yard.waypost_command("drive");
    let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let repair = piped.env("SLOW", "yes").spawn().unwrap();
    yard.wait_for("begun");
    in_other(&yard, "drive").exits(0);

    let_go(&yard, repair)
        .exits(3)
        .says("its repair is set aside");
    assert_eq!(yard.turns(), "s1 s1 s2");
    assert_landed_once(&yard, &["s1", "s2"]);
    assert_eq!(statuses(&yard), "s1 done, g1 todo, s2 todo");
}

#[test]
fn a_no_at_a_gate_beats_another_clones_yes() {
    let (yes, no) = ("approve g1 --by ada", "reject g1 --by ada --text Shorter");
    for (there, here) in [(yes, no), (no, yes)] {
        let yard = gated();
        yard.waypost("drive --commit-records").exits(3);
        yard.git("-C ../other pull --quiet");
        in_other(&yard, there).exits(0);
        yard.sh("cd ../other; git commit -qam Decide; git push -q");
        yard.waypost(here).exits(0);

        yard.waypost("drive --commit-records")
            .exits(3)
            .says("g1 is open again, because its approval did not cover g1f1.");
        assert_eq!(statuses(&yard), "s1 done, g1f1 done, g1 todo, s2 todo");
        yard.waypost(yes).exits(0);
        yard.waypost("drive").exits(0);
        assert_eq!(yard.turns(), "s1 g1f1 s2");
    }
}

#[test]
fn a_passed_gate_opens_for_work_before_it_that_is_new_or_is_done_again() {
    let steps = [
        step("s2", "- after: g1\n"),
        step("s1", ""),
        gate("g1", "s1\n- status: done"),
    ];
    // As git leaves a plan in which it has merged a yes and a no.
    let yard = project(&agent(), &steps);
    yard.waypost("drive").exits(3).says("g1 is open again");
    assert_eq!(statuses(&yard), "s2 todo, s1 done, g1 todo");

    yard.waypost("approve g1 --by ada").exits(0);
    yard.waypost("plan set s1 status=todo").exits(0);
    assert_eq!(
        yard.waypost("status --json").json()["steps"][0]["ready"],
        false
    );
    yard.waypost("drive").exits(3).says("g1 is open again");
    yard.waypost("approve g1 --by ada").exits(0);
    yard.waypost("drive").exits(0);
    assert_eq!(yard.turns(), "s1 s1 s2");
}

#[test]
fn a_passed_gate_opens_if_git_has_merged_it_with_an_undo_of_the_work_before_it() {
    for commands in [&["drive", "retry s1"][..], &["retry s1"]] {
        let steps = [
            step("s1", ""),
            gate("g1", "s1"),
            step("s2", "- after: g1\n"),
        ];
        let yard = project(&agent(), &steps);
        yard.waypost("drive").exits(3);
        yard.waypost("undo s1").exits(0);
        super::edit(&yard, "- kind: gate", "- kind: gate\n- status: done");
        yard.commit("Merge the approval");

        commands.iter().for_each(|it| drop(yard.waypost(it)));
        yard.waypost("drive").exits(3);
        assert_eq!(statuses(&yard), "s1 done, g1 todo, s2 todo");
        assert!(yard.read(PLAN).contains("g1 is open again"));
    }
}

#[test]
fn a_clone_that_fetches_a_step_its_approval_and_its_revert_at_once_does_not_build_on_it() {
    let steps = [
        gate("g0", ""),
        step("s1", "- after: g0\n"),
        gate("g1", "s1"),
        step("s2", "- after: g1\n"),
    ];
    let yard = shared(&steps, json!({}));
    yard.waypost("approve g0 --by ada").exits(0);
    yard.waypost("drive --commit-records").exits(3);
    yard.waypost("approve g1 --by ada").exits(0);
    yard.sh("git commit -qam Approve; git revert --no-edit $(git log -1 --format=%H src/s1.txt); git push -q origin main");

    in_other(&yard, "drive --commit-records")
        .exits(3)
        .says("it was reverted in");
    yard.git("pull --quiet origin main");
    assert_eq!(statuses(&yard), "g0 done, s1 blocked, g1 todo, s2 todo");
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn an_approval_does_not_cover_work_that_another_clone_has_undone_and_done_again() {
    for (flags, is_retried) in [("", true), ("", false), ("--commit-records", false)] {
        let (yard, drive) = (gated(), &format!("drive {flags}"));
        yard.waypost("drive --commit-records").exits(3);
        yard.git("-C ../other pull --quiet");
        yard.waypost("approve g1 --by ada").exits(0);
        for (line, status) in [("undo s1", 0), ("retry s1", 0), ("drive", 3)] {
            in_other(&yard, line).exits(status);
        }

        yard.waypost(drive).exits(3);
        assert_eq!(statuses(&yard), "s1 blocked, g1 todo, s2 todo");
        match is_retried {
            true => yard.waypost("retry s1").exits(0),
            false => in_other(&yard, "drive --commit-records").exits(3),
        };
        yard.waypost(drive).exits(3);
        assert_eq!(statuses(&yard), "s1 done, g1 todo, s2 todo", "{flags}");
        assert_eq!(yard.turns(), "s1 s1");
    }
}

#[test]
fn a_drive_that_waits_does_not_audit_again_for_a_commit_of_records() {
    let steps = [
        step("s1", ""),
        step("s2", "- after: s1\n"),
        gate("g1", "s2"),
    ];
    let audits = r#"case $PWD in */audit-*) ls src >> "$HOME/../audits" ;; esac"#;
    let yard = shared(&steps, json!({ "verify": [audits] }));
    let child = yard.spawn("drive --wait --commit-records");
    eventually("the records", || {
        yard.git("-C ../origin.git log -1 main")
            .contains("Record the drive")
    });
    yard.git("-C ../other pull --quiet");
    yard.sh(&format!(
        "cd ../other; echo >> {PLAN}; git commit -qam Space; git push -q"
    ));
    eventually("the fetch", || yard.git("log main").contains("Space"));
    yard.sh(
        "cd ../other; git pull -q; echo > src/new; git add src; git commit -qm Code; git push -q",
    );
    eventually("the code", || yard.git("log main").contains("Code"));
    yard.waypost("approve g1 --by ada").exits(0);
    yard.finish(child).exits(0);
    let count = |file| yard.read("../audits").matches(file).count();
    assert_eq!([count("s2.txt"), count("new")], [2, 1]);
}

#[test]
fn no_merge_pushes_a_commit_with_an_edit_that_waits_for_approval() {
    let yard = gated();
    let before = yard.git("ls-remote origin main");
    let mut command = yard.waypost_command("drive");
    let child = command
        .env("SLOW", "yes")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    yard.wait_for("begun");
    super::edit(&yard, "- kind: gate", "- kind: gate\n- status: done");
    yard.git(&format!("commit -qm Tidy {PLAN}"));
    let_go(&yard, child.unwrap())
        .exits(3)
        .says("nothing is pushed");

    // The commit still has it.
    super::edit(&yard, "- kind: gate\n- status: done", "- kind: gate");
    yard.waypost("drive").says("nothing is pushed");
    assert_eq!(yard.git("ls-remote origin main"), before);

    yard.git(&format!("commit -qm Back {PLAN}"));
    yard.waypost("drive --commit-records").exits(3);
    in_other(&yard, "drive").exits(3);
    assert_landed_once(&yard, &["s1"]);
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn work_on_a_step_that_another_drive_has_landed_and_recorded_is_set_aside() {
    for is_killed in [false, true] {
        let settings = json!({ "versionControl": { "claimSeconds": 2 } });
        let yard = shared(&[step("s1", "")], settings);
        let mut bo = slow_in_other(&yard, "drive");
        // So that Bo's next fetch brings the merge and the records at once.
        yard.sh(&format!("kill -STOP {}", bo.id()));
        let landed = yard.waypost("drive --wait --commit-records");
        let ran = if is_killed {
            bo.kill().unwrap();
            bo.wait().unwrap();
            in_other(&yard, "drive")
        } else {
            yard.sh(&format!("kill -CONT {}", bo.id()));
            yard.finish(bo)
        };
        landed.exits(0);
        ran.exits(0)
            .says("Another drive has landed s1")
            .says("left-over.patch");
        assert_eq!(yard.git("-C ../other branch --list goal/*"), "");
        assert_landed_once(&yard, &["s1"]);
    }
}

#[test]
fn a_command_for_another_clones_step_names_that_clone() {
    let yard = shared(&[step("s1", "")], json!({ "permissions": "ask" }));
    in_other(&yard, "drive").exits(3);
    for line in [
        "approve s1",
        "reject s1 --text No",
        "answer s1 --text Yes",
        "retry s1",
    ] {
        yard.waypost(line)
            .exits(1)
            .says("in Bo's clone")
            .says("give the command in that clone");
    }
    yard.waypost("stop s1")
        .exits(0)
        .says("in Bo's clone")
        .says("once you commit and push the plan");
}

#[test]
fn two_edits_of_the_same_words_stop_the_drive_and_both_stay() {
    let yard = shared(&[step("s1", "")], json!({}));
    yard.sh(&format!(
        "sed -i 's/Write s1/Mine/' {PLAN}; cd ../other; sed -i 's/Write s1/Theirs/' {PLAN}; git commit -qam Edit; git push -q"
    ));
    yard.waypost("drive")
        .exits(3)
        .says("the text of s1 was changed both here and on the remote");
    assert_holds(&yard.read(PLAN), &["s1 Mine"]);
}

#[test]
fn two_projects_are_driven_side_by_side_and_neither_ends_the_others_agent() {
    let yard = project(&agent(), &[step("s1", "")]);
    yard.write("projects/docs/PROJECT.md", "# Docs\n");
    yard.write(
        "projects/docs/PLAN.md",
        format!("## Steps\n{}", step("d1", "")),
    );
    yard.commit("Plan more");
    let mut command = yard.waypost_command("drive calc");
    let calc = command.env("SLOW", "yes").stdout(Stdio::piped()).spawn();
    let agent = yard.wait_for("begun");

    // As after a kill, so that this drive clears up first.
    yard.write(".supervisor/projects/docs/lock", "held\n");
    yard.waypost("drive docs --commit-records").exits(0);
    yard.waypost("drive calc").says("already running");
    assert!(yard.is_alive(&agent));

    let_go(&yard, calc.unwrap()).exits(0);
    assert_eq!((landings(&yard, "s1"), yard.turns().as_str()), (1, "s1 d1"));
}

#[test]
fn a_claim_of_format_1_is_read() {
    let yard = shared(&[step("s1", "")], json!({}));
    let now = waypost_core::Clock::system().now().unix_millis();
    let sample = include_str!("../../formats/claim-1/claim.json")
        .replace("1798000000000", &now.to_string())
        .replace("1798000600000", &(now + 600_000).to_string());
    yard.write("../claim.json", sample);
    yard.sh(&format!(
        "git push -q origin $(git commit-tree -F ../claim.json $(git mktree < /dev/null)):{CLAIM}"
    ));
    yard.waypost("drive")
        .exits(3)
        .says("Cy Park's drive in clone 5f0c91ab has it");
}
