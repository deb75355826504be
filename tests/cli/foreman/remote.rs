//! A plain git remote: fetching, pushing, and being refused.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, goals};

fn on_origin() -> Value {
    json!({ "versionControl": { "remote": "origin" } })
}

/// Shell that adds a commit to the remote's `main` from another clone.
fn colleague(file: &str) -> String {
    format!(
        r#"(git clone -q "$HOME/../origin.git" "$HOME/{file}" && cd "$HOME/{file}" && echo x > {file} && git add -A && git commit -qm {file} && git push -q)"#
    )
}

#[test]
fn the_base_is_fetched_first_and_the_remote_gets_what_lands() {
    let yard = Yard::one(
        &format!("test -f before && {HONEST}; {}", colleague("meanwhile")),
        on_origin(),
    )
    .with_remote();
    yard.run(yard.command("sh").args(["-c", &colleague("before")]))
        .exits(0);

    yard.foreman("run").exits(0);

    assert_eq!(
        yard.git("log --format=%s"),
        "G1: Write G1\nmeanwhile\nbefore\nStart"
    );
    assert_eq!(
        yard.git("ls-remote --heads origin"),
        format!("{}\trefs/heads/main", yard.git("rev-parse main"))
    );
}

#[test]
fn a_remote_that_moves_during_the_last_check_gets_a_merge_made_anew() {
    let late = format!(
        r#"if git log -1 | grep -q Waypost-Goal; then test ! -f src/G1.txt || test -d "$HOME/late" || {}; fi"#,
        colleague("late")
    );
    let yard = Yard::one(
        HONEST,
        json!({ "verify": [late], "versionControl": { "remote": "origin" } }),
    )
    .with_remote();
    yard.foreman("run").exits(0);
    assert_eq!(
        yard.git("log --format=%s origin/main"),
        "G1: Write G1\nlate\nStart"
    );
}

#[test]
fn a_refused_push_to_the_base_blocks_at_no_attempts_cost() {
    let yard = Yard::one(HONEST, on_origin()).with_remote();
    yard.script(
        "../origin.git/hooks/update",
        r#"[ "$1" != refs/heads/main ]"#,
    );

    yard.foreman("run")
        .exits(3)
        .says("set a `forge` or choose another `baseBranch`");
    assert_eq!(
        (yard.landed().as_str(), &yard.goal("G1")["reason"]),
        ("", &json!("unavailable"))
    );

    yard.script("../origin.git/hooks/update", "true");
    yard.foreman("run").exits(0);
    assert_eq!(
        (
            yard.turns().as_str(),
            yard.landed_on("origin/main").as_str()
        ),
        ("G1", "G1")
    );
}

#[test]
fn rewritten_commits_are_pushed_without_force() {
    let agent = format!(
        "{HONEST}; [ $WAYPOST_ATTEMPT = 1 ] || {{ echo more >> src/G1.txt; git commit -qa --amend -m Again; }}"
    );
    let mut settings = on_origin();
    let fails_the_first_merge =
        r#"! { test -f src/G1.txt && git log -1 | grep -q Waypost-Goal && mkdir "$HOME/once"; }"#;
    settings["verify"] = json!([fails_the_first_merge]);
    settings["limits"] = json!({ "reruns": 0 });
    let yard = Yard::one(&agent, settings).with_remote();
    yard.git("-C ../origin.git config receive.denyNonFastForwards true");
    yard.foreman("run").exits(0);
    assert_eq!(yard.goal("G1")["pr"], 1);
}

#[test]
fn a_base_that_has_diverged_is_left_to_the_user() {
    let yard = Yard::new(HONEST, on_origin(), goals(&["G1"])).with_remote();
    yard.run(yard.command("sh").args(["-c", &colleague("theirs")]))
        .exits(0);
    yard.commit("Ours");
    yard.foreman("run").exits(3).says("have diverged");
    assert_eq!(yard.turns(), "");
}

#[test]
fn a_copied_file_reaches_the_worktree_but_no_commit() {
    let agent = r#"cp .env "$TOP/seen"; git add -f .env; git commit -qm Oops; echo edited >> .env; echo G1 > src/G1.txt"#;
    let control = json!({ "remote": "origin", "mergeMethod": "merge", "deleteBranch": false });
    let yard = Yard::one(
        agent,
        json!({ "copy": [".env"], "verify": ["test -f .env"], "versionControl": control }),
    )
    .with_remote();
    yard.write(".env", "SECRET=1\n");

    yard.foreman("run").exits(0);

    assert_eq!(
        (yard.read("../seen"), yard.read(".env")),
        ("SECRET=1\n".to_owned(), "SECRET=1\n".to_owned())
    );
    assert!(
        yard.git("-C ../origin.git log --all --format=%s")
            .contains("Oops")
    );
    assert!(
        !yard
            .git("-C ../origin.git rev-list --all --objects")
            .contains(".env")
    );
}
