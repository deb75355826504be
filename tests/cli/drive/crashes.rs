//! A drive is killed at one of its points, and the same command then finishes.
//!
//! There is a point before and after every git command, in the agent and in a check, which puts
//! one on each side of every effect. Those in a filter and a hook are inside git, and kill it too.
//! `WAYPOST_CRASH_POINTS=all` tries every point in place of a seeded sample.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use serde_json::json;

use super::{STATE, drive, landings, project, statuses, step};
use crate::foreman::yard::{HONEST, Yard};
use crate::sandbox::installed;

/// `point KIND` notes a point, and at the chosen one kills the foreman, and git if it is inside.
const POINT: &str = r#"point() {
    [ -f "$HOME/count" ] && read -r count chosen < "$HOME/count" || return 0
    echo "$((count + 1)) $chosen" > "$HOME/count"
    echo "$1" >> "$HOME/points"
    [ "$count" = "$chosen" ] || return 0
    rm "$HOME/count"
    kill -9 "$FOREMAN"
    [ "$1" = after ] || kill -9 0
}"#;

fn armed(chosen: Option<usize>) -> Yard {
    let here = r#". "$HOME/point"; FOREMAN=$PPID; point"#;
    let agent = format!("{HONEST}; echo $WAYPOST_GOAL > src/calc.note; {here} agent");
    let yard = project(&agent, &[step("s01", ""), step("s02", "- after: s01")]);
    yard.write("../home/point", POINT);
    yard.settings(json!({ "verify": [format!("echo x >> README.md; echo x > left.out; {here} check")], "limits": { "maxAttempts": 1 } }));
    yard.write("src/calc.note", "old\n");
    yard.write(
        ".gitattributes",
        "*.note filter=point\n*.txt filter=point\n",
    );
    yard.commit("Arm");
    yard.git(r#"config filter.point.smudge '. "$HOME/point"; point inside; cat'"#);
    yard.script(
        ".git/hooks/reference-transaction",
        r#". "$HOME/point"; point inside"#,
    );
    yard.write("runner.sh", "An edit of the user's\n");
    yard.write("mine.log", "A new file of the user's\n");
    let git = installed("git").unwrap();
    let shim = format!(
        r#". "$HOME/point"; export FOREMAN=$PPID; point before; '{}' "$@"; status=$?; point after; exit $status"#,
        git.display()
    );
    yard.stand_in("git", &shim);
    yard.write(
        "../home/count",
        format!("0 {}\n", chosen.map_or(-1, |chosen| chosen as i64)),
    );
    yard
}

fn survives(chosen: usize, kind: &str) {
    let yard = armed(Some(chosen));
    let at = format!("point {chosen} ({kind})");
    let is_killed = drive(&yard, "").status.is_none();
    // How often git is asked depends a little on timing, so the very last points may not come.
    assert_eq!(is_killed, !yard.path("../home/count").exists(), "{at}");
    assert!(
        is_killed || yard.read("../home/points").lines().count() * 20 > chosen * 19,
        "{at}"
    );

    let ran = drive(&yard, "");

    assert_eq!(ran.status, Some(0), "{at}: {ran}");
    assert_eq!(
        (landings(&yard, "s01"), landings(&yard, "s02")),
        (1, 1),
        "{at}"
    );
    assert_eq!(statuses(&yard), "s01 done, s02 done", "{at}");
    assert_eq!(yard.read(STATE).matches("evidence/s0").count(), 2, "{at}");
    assert_eq!(
        yard.git("diff --name-only main~2 main"),
        "src/calc.note\nsrc/s01.txt\nsrc/s02.txt",
        "{at}"
    );
    assert_eq!(
        yard.git("status --porcelain -- :!projects"),
        " M runner.sh\n?? mine.log",
        "{at}"
    );
    assert_eq!(yard.read("runner.sh"), "An edit of the user's\n", "{at}");
    assert_eq!(yard.git("branch --format=%(refname:short)"), "main", "{at}");
    assert_eq!(
        yard.run(yard.command("find").args([".git", "-name", "*.lock"]))
            .stdout,
        "",
        "{at}"
    );
}

#[test]
fn killed_anywhere_the_same_command_finishes_and_each_step_lands_once() {
    let dry = armed(None);
    drive(&dry, "").exits(0);
    let kinds = dry.read("../home/points");
    let mut points: Vec<_> = kinds.lines().enumerate().collect();
    if std::env::var("WAYPOST_CRASH_POINTS").as_deref() != Ok("all") {
        points.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
        let some = |kind, count| {
            points
                .iter()
                .copied()
                .filter(move |point| point.1 == kind)
                .take(count)
        };
        let wanted = [
            ("before", 3),
            ("after", 3),
            ("inside", 5),
            ("agent", 1),
            ("check", 2),
        ];
        points = wanted
            .into_iter()
            .flat_map(|(kind, count)| some(kind, count))
            .collect();
        assert_eq!(points.len(), 14);
    }
    for (chosen, kind) in points {
        survives(chosen, kind);
    }
}

#[test]
fn a_half_done_fast_forward_is_not_completed_over_an_edit() {
    let yard = project(
        &format!("{HONEST}; echo new > README.md"),
        &[step("s01", "")],
    );
    yard.write(".git/info/attributes", "s01.txt filter=kill\n");
    let kill = format!(
        r#"[ "$PWD" = "{}" ] && mkdir "$HOME/once" && kill -9 "$(cat "$HOME/pid")" 0; cat"#,
        yard.root
    );
    yard.git(&format!("config filter.kill.smudge '{kill}'"));
    let run = yard.spawn("drive");
    yard.write("../home/pid", run.id().to_string());
    assert_eq!(yard.finish(run).status, None);
    yard.write("README.md", "Typed after the crash\n");

    drive(&yard, "")
        .exits(3)
        .says("ada: resume s01")
        .says("in the way: README.md");

    assert_eq!(
        (yard.read("README.md").as_str(), landings(&yard, "s01")),
        ("Typed after the crash\n", 0)
    );
}

#[test]
fn a_working_copy_that_was_killed_half_made_does_not_keep_its_goal_from_starting() {
    let yard = project(HONEST, &[step("s01", ""), step("s02", "")]);
    yard.settings(json!({ "verify": [] }));
    let shim = format!(
        r#"'{}' "$@"; status=$?; case "$PWD $*" in *work-2*read-tree*) mkdir "$HOME/once" && kill -9 $PPID ;; esac; exit $status"#,
        installed("git").unwrap().display()
    );
    yard.stand_in("git", &shim);
    yard.agent("agent", "sleep 600");
    assert_eq!(drive(&yard, "--jobs 2").status, None);

    yard.agent("agent", HONEST);
    drive(&yard, "--jobs 1").exits(0);
}

#[test]
fn what_a_kill_has_left_of_a_record_is_removed_and_the_users_own_copy_stays() {
    let yard = project(HONEST, &[step("s01", "")]);
    for name in [
        ".waypost-unfinished-y5zZl7",
        "evidence/.waypost-unfinished-Qe41aB",
        ".PLAN.md.backup",
    ] {
        yard.write(&format!("projects/calc/{name}"), "# Pla");
    }
    drive(&yard, "--commit-records").exits(0);
    assert_eq!(
        yard.git("ls-files --others projects").trim(),
        "projects/calc/.PLAN.md.backup"
    );
    assert!(!yard.git("ls-files").contains("unfinished"));
}
