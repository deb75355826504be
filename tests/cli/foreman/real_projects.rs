//! What goes wrong with plain worktrees in real projects.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, goal};

#[test]
fn tests_that_read_the_users_checkout_stop_the_run() {
    let yard = Yard::one(HONEST, json!({}));
    yard.write("src/app.py", "x = 1\n");
    let run_reading = |path: &str, settings: serde_json::Value| {
        yard.write(
            "count.sh",
            format!("grep -q x '{path}' && echo '1 passed, 0 failed'"),
        );
        yard.settings(settings);
        yard.commit("Read the source");
        yard.foreman("run")
    };
    let outside = yard.path("src/app.py");

    run_reading(outside.as_str(), json!({ "verify": ["sh count.sh"] }))
        .exits(2)
        .says("reads another tree")
        .says("checkIsolation");
    assert_eq!(
        (yard.turns().as_str(), yard.read("src/app.py").as_str()),
        ("", "x = 1\n")
    );
    run_reading(
        outside.as_str(),
        json!({ "verify": ["sh count.sh"], "checkIsolation": false, "permissions": "ask" }),
    )
    .exits(3);
    yard.foreman("pr review G1 approve").exits(0);
    run_reading("src/app.py", json!({ "verify": ["sh count.sh"] })).exits(0);
}

#[test]
fn tests_may_read_what_setup_builds_but_not_what_it_fetches_from_the_users_checkout() {
    for (from, status) in [("src", 0), ("$ROOT/src", 2)] {
        let yard = Yard::one(HONEST, json!({}));
        yard.write("src/app.py", "answer = 42\n");
        let from = from.replace("$ROOT", yard.root.as_str());
        yard.settings(json!({
            "setup": [format!("rm -rf build; cp -R '{from}' build")],
            "verify": ["grep -q 42 build/app.py && echo '1 passed, 0 failed'"],
        }));
        yard.commit("Build");
        yard.foreman("run").exits(status);
    }
}

#[test]
fn setup_gets_a_virtualenv_of_its_own_in_place_of_the_users() {
    let yard = Yard::one(HONEST, json!({ "setup": ["pip install -e ."] }));
    let pip = r#"#!/bin/sh\necho "$0 $VIRTUAL_ENV" >> "$HOME/installs"\n"#;
    yard.script(
        "../venv/bin/python",
        &format!(r#"mkdir -p "$4/bin"; printf '{pip}' > "$4/bin/pip"; chmod +x "$4/bin/pip""#),
    );
    yard.script("../venv/bin/pip", "exit 9");
    let line = format!(
        r#"VIRTUAL_ENV="$0" PATH="$0/bin:$PATH" '{}' foreman run"#,
        env!("CARGO_BIN_EXE_waypost")
    );

    yard.run(
        yard.command("sh")
            .args(["-c", &line, yard.path("../venv").as_str()]),
    )
    .exits(0);

    assert_holds(
        &yard.read("../home/installs"),
        &["work-1.venv/bin/pip", "check-1.venv\n"],
    );
}

#[test]
fn each_worktree_has_its_own_cargo_folders() {
    let private = r#"[ "$CARGO_TARGET_DIR:$CARGO_BUILD_BUILD_DIR" = "$PWD/target:$PWD/target" ]"#;
    let build = "mkdir -p target; echo x > target/CACHEDIR.TAG; echo x > target/out";
    let yard = Yard::one(
        &format!("{private} && {HONEST}; {build}"),
        json!({ "verify": [private] }),
    );
    yard.run(
        yard.waypost_command("foreman run")
            .env("CARGO_TARGET_DIR", yard.path("../shared")),
    )
    .exits(0);
    assert_eq!(yard.git("diff --name-only main~ main"), "src/G1.txt");
}

#[test]
fn submodules_are_checked_out_and_a_change_in_one_is_protected() {
    let agent = format!(
        "{HONEST}; cd lib; case $WAYPOST_ATTEMPT in 1) echo edit >> file ;; 2) echo commit >> file; git commit -qam x ;; esac; cd ..; echo $$ > src/pid"
    );
    let yard = Yard::one(
        &agent,
        json!({ "verify": ["[ \"$(cat lib/file)\" = original ]"] }),
    );
    yard.git("config --global protocol.file.allow always");
    yard.write("../lib/file", "original\n");
    for line in ["init --quiet", "add file", "commit --quiet -m Start"] {
        yard.git(&format!("-C ../lib {line}"));
    }
    yard.git("submodule --quiet add ../lib lib");
    yard.commit("Add a submodule");

    yard.foreman("run")
        .exits(0)
        .says("protected paths were reverted: lib");

    assert_eq!(yard.goal("G1")["attempts"], 3);
    for (attempt, line) in [(1, "+edit"), (2, "+commit")] {
        assert_holds(
            &yard.read(&format!(
                ".supervisor/run/evidence/G1/attempt-{attempt}/submodule-lib.patch"
            )),
            &[line],
        );
    }
}

#[test]
fn a_flaky_project_line_runs_again_but_a_goals_own_does_not() {
    let flaky = r#"test ! -f src/G1.txt || ! mkdir "$HOME/flaked""#;
    let yard = Yard::one(
        HONEST,
        json!({ "verify": [flaky], "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run").exits(0);
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["; flaky"],
    );

    let own = Yard::new(
        HONEST,
        json!({ "limits": { "maxAttempts": 1 } }),
        vec![goal("G1", json!({ "verify": [flaky] }))],
    );
    own.foreman("run").exits(1);
}

#[test]
fn a_line_that_passed_before_any_work_is_trust_debt() {
    let yard = Yard::new(
        HONEST,
        json!({}),
        vec![goal("G1", json!({ "verify": ["test -f README.md"] }))],
    );
    yard.foreman("run").exits(0);
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["it passed before the work too"],
    );
}
