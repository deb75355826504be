//! Work is never dropped without a copy and a notice.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, goals};
use crate::sandbox::installed;

#[test]
fn a_generated_folder_counts_once_its_git_folder_is_gone() {
    let generate = "mkdir web; echo page > web/index; git -C web init -q; git -C web add -A; git -C web commit -qm x";
    for first in ["true", "git add -A", "git add -A; rm -rf web/.git"] {
        let agent = format!(
            "{HONEST}; if [ $WAYPOST_ATTEMPT = 1 ]; then {generate}; {first}; else rm -rf web/.git; fi"
        );
        let yard = Yard::one(&agent, json!({}));
        yard.foreman("run").exits(0);
        assert_eq!(yard.git("show main:web/index"), "page", "{first}");
    }
}

#[test]
fn an_edit_made_while_the_merge_is_checked_is_verified_and_merged_too() {
    let edit = r#"test -f src/G1.txt && git log -1 | grep -q Waypost-Goal && mkdir "$HOME/once" && echo mine > ../work-1/late; true"#;
    let yard = Yard::one(HONEST, json!({ "verify": [edit] }));
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns(), yard.git("show main:late")),
        ("G1".into(), "mine".into())
    );
}

#[test]
fn an_edit_made_after_the_merge_and_the_agents_stash_are_kept_and_named() {
    let agent = format!(
        "echo idea > src/idea; git stash -qu; git tag try $(git commit-tree -p HEAD -m Tagged HEAD:); {HONEST}"
    );
    let yard = Yard::one(
        &agent,
        json!({ "postMerge": ["echo mine > ../work-1/late"] }),
    );
    yard.foreman("run")
        .exits(0)
        .says("changes that were not merged")
        .says("stashes or other branches");
    let kept = yard.sh("cd .supervisor/run/evidence/G1; cat left-over.patch; git fetch -q \"$PWD\"/side-work-*.bundle 'refs/heads/kept/*:refs/heads/kept/*'; git show kept/1^3:src/idea; git log -1 kept/2");
    assert_holds(&kept, &["+mine", "\nidea", "Tagged"]);
}

#[test]
fn a_persons_commit_on_the_goals_branch_is_verified_and_merged() {
    let yard = Yard::one(HONEST, json!({ "permissions": "ask" }));
    yard.foreman("run").exits(3);
    yard.sh("git switch -q goal/G1; echo mine > polish; git add polish; git commit -qm Polish");
    yard.foreman("pr review G1 approve").exits(0);
    yard.foreman("run")
        .exits(3)
        .says("switch to another branch");

    yard.git("switch -q main");
    yard.foreman("run").exits(3).says("your review is needed");
    yard.foreman("pr review G1 approve").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns(), yard.git("show main:polish")),
        ("G1".into(), "mine".into())
    );
}

#[test]
fn uncommitted_work_goes_on_after_a_rename_and_is_named_after_a_copy() {
    for (how, notice) in [
        ("mv", "Resuming G1"),
        ("cp -R", "cannot be used here, and stays as it is"),
    ] {
        let yard = Yard::one(HONEST, json!({}));
        yard.foreman("git prepare G1").exits(0);
        let wip = format!("{}/wip", yard.working_copy("G1"));
        yard.write(&wip, "hours\n");
        yard.sh(&format!("{how} ../work ../other"));

        yard.run(
            yard.waypost_command("foreman run")
                .current_dir(yard.top.join("other")),
        )
        .exits(0)
        .says(notice);

        let kept = if how == "mv" {
            yard.top.join("other/wip").into_string()
        } else {
            wip
        };
        assert_eq!(yard.read(&kept), "hours\n");
    }
}

#[test]
fn an_answer_waits_while_its_goal_is_not_among_the_goals() {
    let ask = r#"[ $WAYPOST_GOAL$WAYPOST_ATTEMPT = G11 ] && echo '{"escalate": {"reason": "ambiguity"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = Yard::new(&format!("{ask} || {HONEST}"), json!({}), goals(&["G1"]));
    yard.foreman("run").exits(3);
    yard.foreman("answer G1 --text 'Use the blue one'").exits(0);
    for ids in [&["G2"][..], &["G1", "G2"]] {
        yard.write(
            ".supervisor/goals.json",
            json!({ "goals": goals(ids) }).to_string(),
        );
        yard.foreman("run").exits(0);
    }
    assert_holds(&yard.prompt("G1", 2), &["Use the blue one"]);
}

#[test]
fn whichever_stored_file_is_cut_off_the_same_command_finishes_with_the_work() {
    for files in [
        ".supervisor/state.json",
        ".supervisor/state*.json",
        "$HOME/.local/state/*/*/*/*/work-1.json",
        ".supervisor/run/baselines/*",
    ] {
        let yard = Yard::one(HONEST, json!({}));
        yard.foreman("git prepare G1").exits(0);
        yard.write(&format!("{}/wip", yard.working_copy("G1")), "hours\n");
        yard.sh(&format!(
            r#"for file in {files}; do head -c 20 "$file" > ../cut; mv ../cut "$file"; done"#
        ));

        yard.foreman("run").exits(0);

        assert_eq!(yard.git("show main:wip"), "hours", "{files}");
    }
}

#[test]
fn only_a_torn_last_line_of_the_journal_is_ignored() {
    let yard = Yard::one(HONEST, json!({}));
    let line = r#"{"number": 1, "run": {}, "goal": null}"#;
    yard.write(
        ".supervisor/state.journal",
        format!("{line}\n{{\"numb\n{line}\n"),
    );
    yard.foreman("run")
        .exits(2)
        .says("state.journal:2")
        .says("delete the line");
    yard.write(".supervisor/state.journal", format!("{line}\n{{\"numb"));
    yard.foreman("run").exits(0);
}

#[test]
fn a_checkout_that_a_full_disk_left_half_written_is_completed_but_an_edit_is_not_overwritten() {
    for (left, status, after) in [("A calc", 0, "A calculator\nmore\n"), ("Mine", 3, "Mine")] {
        let yard = Yard::one(&format!("{HONEST}; echo more >> README.md"), json!({}));
        yard.stand_in("git", &format!(
            r#"case "$*" in *--ff-only*) mkdir "$HOME/once" && printf '{left}' > README.md && echo 'No space left' >&2 && exit 1 ;; esac; exec '{}' "$@""#,
            installed("git").unwrap().display()
        ));
        yard.foreman("run").exits(3).says("No space left");
        yard.foreman("run").exits(status);
        assert_eq!(yard.read("README.md"), after);
    }
}

#[test]
fn work_goes_on_when_the_repository_is_renamed_in_the_middle_of_a_turn() {
    let yard = Yard::one(
        &format!(r#"{HONEST}; echo hours > wip; mv "$ROOT" "$TOP/other""#),
        json!({}),
    );
    yard.foreman("run").says("was moved during the run");

    yard.run(
        yard.waypost_command("foreman run")
            .current_dir(yard.top.join("other")),
    )
    .exits(0);

    assert_eq!(
        (yard.turns(), yard.read(yard.top.join("other/wip").as_str())),
        ("G1".into(), "hours\n".into())
    );
}

#[test]
fn a_new_repository_at_the_same_path_sets_the_old_working_copy_aside() {
    let yard = Yard::one(HONEST, json!({}));
    yard.foreman("git prepare G1").exits(0);
    let folder = yard.working_copy("G1");
    yard.write(&format!("{folder}/wip"), "hours\n");
    yard.sh("git clean -qfdx; rm -rf .git; git init -q; git add -A; git commit -qm Anew");

    yard.foreman("run").exits(0).says("cannot be used");

    assert_eq!(yard.read(&format!("{folder}.lost-1/wip")), "hours\n");
}

#[test]
fn a_file_named_like_a_by_product_and_a_worktree_of_the_agents_are_kept_and_named() {
    let agent = format!(
        "{HONEST}; echo mine > out.txt; git worktree add -q build/try; echo idea > build/try/idea"
    );
    let yard = Yard::one(&agent, json!({ "verify": ["echo made > out.txt"] }));
    yard.foreman("git prepare G1").exits(0);
    let folder = yard.working_copy("G1");

    yard.foreman("run")
        .exits(0)
        .says("`out.txt` is left out")
        .says("another git worktree");

    assert_eq!(
        yard.read(".supervisor/run/evidence/G1/left-out/out.txt"),
        "mine\n"
    );
    assert_eq!(
        yard.read(&format!("{folder}.lost-1/build/try/idea")),
        "idea\n"
    );
}

#[test]
fn an_edit_made_after_a_kill_while_the_base_was_taken_in_is_kept_and_named() {
    let agent = format!(
        r#"{HONEST}; echo ours > README.md
        [ -d "$HOME/once" ] || {{ echo theirs > "$ROOT/README.md"; git -C "$ROOT" commit -qam Theirs; }}"#
    );
    let yard = Yard::one(&agent, json!({}));
    yard.stand_in("git", &format!(
        r#"case "$*" in *--no-ff*) mkdir "$HOME/once" && echo mine > late && kill -9 $PPID && exit 1 ;; esac; exec '{}' "$@""#,
        installed("git").unwrap().display()
    ));
    assert_eq!(yard.foreman("run").status, None);

    yard.foreman("run")
        .exits(0)
        .says("cut short while it took in the base");

    assert_holds(
        &yard.read(".supervisor/run/evidence/G1/after-kill.patch"),
        &["+mine"],
    );
}

#[test]
fn an_edit_with_a_time_in_the_future_is_not_taken_for_a_half_written_file() {
    let yard = Yard::one(&format!("{HONEST}; echo more >> README.md"), json!({}));
    yard.sh("printf 'A calc' > README.md; touch -t 209901010000 README.md");
    for _ in 0..2 {
        yard.foreman("run").exits(3).says("in the way: README.md");
    }
    assert_eq!(yard.read("README.md"), "A calc");
}
