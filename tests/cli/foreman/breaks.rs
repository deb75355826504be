//! Agents and checks that break.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, eventually, goal, goals};

fn limited(key: &str) -> serde_json::Value {
    json!({ "implementer": { "command": ["agent"], key: 2 } })
}

#[test]
fn an_agent_that_hangs_and_ignores_sigterm_is_killed_and_its_work_still_checked() {
    let hang = r#"trap '' TERM; sleep 600 & echo $! > "$TOP/child"; wait"#;
    for (limit, ending) in [
        ("timeoutSeconds", "timed out"),
        ("idleSeconds", "was silent for too long"),
    ] {
        let yard = Yard::one(&format!("{HONEST}; {hang}"), limited(limit));
        yard.foreman("run").exits(0).says(&format!("G1 {ending}"));
        assert!(!yard.is_alive(&yard.wait_for("child")));
        assert_holds(
            &yard.read(".supervisor/run/report.html"),
            &[&format!("the agent {ending}")],
        );
    }
}

#[test]
fn an_agent_that_times_out_with_nothing_done_fails_for_that_reason() {
    let mut settings = limited("timeoutSeconds");
    settings["limits"] = json!({ "maxAttempts": 1 });
    Yard::one("sleep 600", settings)
        .foreman("run")
        .exits(1)
        .says("1 attempt spent: the agent timed out; no change was made");
}

#[test]
fn background_children_of_agents_and_checks_do_not_outlive_them() {
    let bash = crate::sandbox::installed("bash").unwrap();
    let own_group = format!(
        r#"{} -c 'set -m; sleep 600 & echo $! > "$0/stray"; sleep 0.2' "$TOP""#,
        bash.display()
    );
    let agent = format!(r#"{HONEST}; sleep 600 & echo $! > "$TOP/child"; {own_group}"#);
    let yard = Yard::one(
        &agent,
        json!({ "verify": [r#"sleep 600 & echo $! > "$HOME/../server""#] }),
    );
    yard.foreman("run").exits(0);
    for name in ["child", "stray", "server"] {
        assert!(!yard.is_alive(&yard.wait_for(name)), "{name}");
    }
}

#[test]
fn a_gigabyte_of_output_does_not_grow_the_foreman() {
    let flood = r#"dd if=/dev/zero bs=1048576 count=1024 2>/dev/null; ps -o rss= -p $PPID > "$TOP/resident""#;
    let yard = Yard::one(&format!("{HONEST}; {flood}"), json!({}));
    yard.foreman("run").exits(0);
    let kibibytes: u64 = yard.wait_for("resident").parse().unwrap();
    assert!(kibibytes < 100 * 1024, "{kibibytes} KiB");
    assert!(
        yard.path(".supervisor/logs/G1/attempt-1.log")
            .metadata()
            .unwrap()
            .len()
            < 200 << 20
    );
}

#[test]
fn invalid_bytes_and_escapes_reach_no_terminal_prompt_or_report() {
    let noise = r"printf '\377\376 \033[2J\033]0;title\007 still text\n'";
    let noisy = vec![goal("G1", json!({ "verify": ["sh src/noise.sh"] }))];
    let yard = Yard::new(
        &format!("{noise}; echo $$ > src/x"),
        json!({ "limits": { "maxAttempts": 2 } }),
        noisy,
    );
    yard.write("src/noise.sh", format!("{noise}; exit 1"));
    yard.commit("Add noise");

    let shown = [
        yard.foreman("run").exits(1).to_string(),
        yard.foreman("logs G1").exits(0).stdout,
    ];

    for text in shown.into_iter().chain([
        yard.prompt("G1", 2),
        yard.read(".supervisor/run/report.html"),
    ]) {
        assert!(
            text.contains("still text") && !text.contains(['\u{1b}', '\u{7}']),
            "{text}"
        );
    }
}

#[test]
fn an_agent_that_cannot_start_costs_no_attempt_and_is_tried_again() {
    let yard = Yard::new(HONEST, json!({}), goals(&["G1", "G2"]));
    yard.write("../bin/agent", "#!/no/such/interpreter\n");

    yard.foreman("run")
        .exits(3)
        .says("the implementer is unavailable");
    let blocked = yard.goal("G1");
    assert_eq!(
        (&blocked["reason"], &blocked["attempts"]),
        (&json!("unavailable"), &json!(0))
    );
    assert_eq!(yard.goal("G2")["status"], "pending");

    yard.agent("agent", HONEST);
    yard.foreman("run").exits(0);
}

#[test]
fn a_check_that_times_out_is_missing_or_fails_is_told_so() {
    let lines = vec![goal(
        "G1",
        json!({ "verify": ["! test -f src/G1.txt || sleep 600", "no-such-tool", "exit 4"] }),
    )];
    let yard = Yard::new(
        HONEST,
        json!({ "verify": [], "verifyTimeoutSeconds": 2, "limits": { "maxAttempts": 1 } }),
        lines,
    );
    let ran = yard.foreman("run").exits(1);
    ran.says("sleep 600` timed out after 2 s")
        .says("`no-such-tool` could not run: command not found")
        .says("`exit 4` failed with exit 4");
}

#[test]
fn an_agent_that_wrecks_its_git_state_still_has_its_work_judged() {
    for wreck in [
        "git checkout -qb elsewhere",
        "git checkout -q --detach; git branch -qD goal/G1",
        r#": > "$(git rev-parse --git-path index.lock)""#,
    ] {
        let yard = Yard::one(
            &format!("{HONEST}; {wreck}"),
            json!({ "limits": { "maxAttempts": 1 } }),
        );
        yard.foreman("run").exits(0);
        assert_eq!(yard.read("src/G1.txt"), "G1\n");
    }
}

#[test]
fn a_working_copy_whose_git_folder_is_removed_or_replaced_keeps_its_work() {
    for damage in [
        "rm -rf .git",
        "rm -rf .git; git init -q",
        r#"rm -rf .git; ln -s "$ROOT/.git" ."#,
    ] {
        let yard = Yard::one(&format!("{HONEST}; {damage}"), json!({}));
        yard.foreman("run").exits(0).says("is made anew");
        assert_eq!(
            (yard.turns(), yard.git("show main:src/G1.txt")),
            ("G1".into(), "G1".into())
        );
    }
}

#[test]
fn a_repository_inside_the_work_is_not_dropped_in_silence() {
    let yard = Yard::one(
        &format!("{HONEST}; git init -q vendor; echo x > vendor/x"),
        json!({ "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run")
        .exits(1)
        .says("vendor/ cannot be committed while it has a `.git`");
}

#[test]
fn ctrl_c_ends_the_children_and_the_same_command_resumes() {
    let agent = format!(
        r#"test -f src/half && {HONEST} && exit; echo half > src/half; echo $$ > "$TOP/pid"; sleep 600"#
    );
    let yard = Yard::one(&agent, json!({}));
    let run = yard.spawn("foreman run");
    let pid = yard.wait_for("pid");

    yard.signal("INT", run.id());

    yard.finish(run).exits(130).says("Interrupted");
    assert!(!yard.is_alive(&pid));
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.read("src/half").as_str(), &yard.goal("G1")["attempts"]),
        ("half\n", &json!(1))
    );
}

#[test]
fn the_child_of_a_killed_foreman_is_ended_by_the_next() {
    let agent = format!(
        r#"test -f "$TOP/pid" && {HONEST} && exit; echo $$ > "$TOP/pid"; kill -9 $PPID; sleep 600"#
    );
    let yard = Yard::one(&agent, json!({}));
    assert_eq!(yard.foreman("run").status, None);
    let orphan = yard.wait_for("pid");
    assert!(yard.is_alive(&orphan));

    yard.foreman("run").exits(0);

    eventually("the orphan's end", || !yard.is_alive(&orphan));
}

#[test]
fn edits_made_after_a_kill_in_a_review_are_set_aside_with_a_notice_each_time() {
    let review = r#"[ -e "$HOME/../go" ] || { pwd > "$HOME/../in"; sleep 600; }; echo '{"verdict": "approve"}' > "$WAYPOST_RESULT_FILE""#;
    let yard = Yard::one(
        HONEST,
        json!({ "reviewer": { "command": ["sh", "-c", review] } }),
    );
    for edit in ["first edit", "second edit"] {
        let mut run = yard.spawn("foreman run");
        let worktree = yard.wait_for("in");
        run.kill().unwrap();
        run.wait().unwrap();
        std::fs::remove_file(yard.top.join("in")).unwrap();
        std::fs::write(format!("{worktree}/README.md"), edit).unwrap();
    }
    yard.write("../go", "");

    let ran = yard
        .foreman("run")
        .exits(0)
        .says("Resuming G1 (in review).");
    ran.says("such as README.md").says("G1/after-kill-2");
    for (number, edit) in [("", "+first edit"), ("-2", "+second edit")] {
        let patch = format!(".supervisor/run/evidence/G1/after-kill{number}.patch");
        assert_holds(&yard.read(&patch), &[edit]);
    }
}
