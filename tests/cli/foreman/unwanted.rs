//! What is left out of commits, and what is sent back. The rules themselves are tested in the
//! verifier.

use serde_json::json;

use super::yard::{HONEST, Yard, goal};

fn pushed_paths(yard: &Yard) -> String {
    yard.sh("git -C ../origin.git log --all --format= --name-only -m --not $(git rev-list --max-parents=0 main) | sort -u | xargs")
}

fn on_origin() -> serde_json::Value {
    json!({ "limits": { "maxNewFileMiB": 1 }, "versionControl": { "remote": "origin", "mergeMethod": "merge" } })
}

#[test]
fn packages_and_forced_files_are_left_out_with_a_notice_however_they_were_added() {
    let make = "mkdir -p py/lib web/node_modules build; touch py/pyvenv.cfg py/lib/a web/node_modules/b build/c; ln -s /x/.venv link";
    for add in ["git add -f build", "git add -fA; git commit -qm All"] {
        let yard = Yard::one(&format!("{HONEST}; {make}; {add}"), on_origin()).with_remote();
        let ran = yard.foreman("run").exits(0).says("added by force: build/c");
        ran.says("`py` is left out")
            .says("`web/node_modules` is left out")
            .says("`link` is left out");
        assert_eq!(
            (yard.turns(), pushed_paths(&yard)),
            ("G1".into(), "src/G1.txt".into())
        );
    }
}

#[test]
fn what_was_sent_back_or_reverted_is_in_no_commit_that_is_pushed() {
    for (file, make, why) in [
        (
            "src/.env.local",
            "echo A=1",
            "`.env` file is never committed (src/.env.local)",
        ),
        (
            "src/id",
            "echo '-----BEGIN OPENSSH PRIVATE KEY-----'",
            "private key",
        ),
        ("src/dump", "head -c 1100000 /dev/zero", "over 1 MiB"),
        ("outside", "echo x", "outside the allowed paths"),
        ("src/refused", "echo x", "a git hook refused"),
    ] {
        let agent = format!(
            "{HONEST}; rm -f {file}; [ $WAYPOST_ATTEMPT = 2 ] || {make} > {file}; git add -A; git commit -qnm Work"
        );
        let yard = Yard::new(
            &agent,
            on_origin(),
            vec![goal("G1", json!({ "allowedPaths": ["src"] }))],
        )
        .with_remote();
        yard.script(".git/hooks/pre-commit", "test ! -e src/refused");
        yard.foreman("run").exits(0).says(why);
        assert_eq!(pushed_paths(&yard), "src/G1.txt", "{file}");
    }
}

#[test]
fn a_deliverable_lands_whatever_it_is() {
    let agent = format!(
        "{HONEST}; mkdir build; echo A=1 | tee .env > build/c; head -c 1100000 /dev/zero > dump; git add -fA"
    );
    let named = goal("G1", json!({ "deliverables": [".env", "build/", "dump"] }));
    let yard = Yard::new(&agent, on_origin(), vec![named]).with_remote();
    yard.foreman("run").exits(0);
    assert_eq!(pushed_paths(&yard), ".env build/c dump src/G1.txt");
}

#[test]
fn a_purged_commit_does_not_come_back_through_the_branch_that_was_pushed() {
    let mut settings = on_origin();
    settings["permissions"] = json!("ask");
    let yard = Yard::one(HONEST, settings);
    yard.write("password", "x\n");
    yard.commit("Oops");
    let yard = yard.with_remote();
    yard.foreman("run").exits(3);
    yard.sh("git reset -q --hard HEAD^; git push -qf origin main");
    for status in [3, 0] {
        yard.foreman("pr review G1 approve").exits(0);
        yard.foreman("run").exits(status);
    }
    assert_eq!(yard.git("log --format=%s main"), "G1: Write G1\nStart");
}

#[test]
fn a_folder_of_an_earlier_commit_may_become_a_link() {
    let agent = format!(
        "{HONEST}; mkdir doc; touch doc/a; git add -A; git commit -qm Folder; rm -r doc; ln -s src doc"
    );
    let yard = Yard::one(&agent, on_origin()).with_remote();
    yard.foreman("run").exits(0);
    assert_eq!(yard.git("show main:doc"), "src");
}
