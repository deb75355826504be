//! The user's git settings apply in a working copy, and every kind of repository can be driven.

use serde_json::json;

use super::yard::{HONEST, Yard, goals};
use crate::sandbox::{Sandbox, installed};

/// Also commits by itself, and reads the history, as agents do.
fn busy() -> String {
    format!(
        "{HONEST}; git add -A && git commit -qm Mine && git log main > /dev/null || rm src/G*.txt"
    )
}

fn lands(yard: &Yard) {
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns(), yard.git("show main:src/G1.txt")),
        ("G1".into(), "G1".into())
    );
    assert_eq!(
        yard.sh("git fsck --no-dangling --no-progress; git status --short"),
        ""
    );
}

fn with_program(yard: &Yard, name: &str) {
    let path = installed(name).unwrap_or_else(|| panic!("{name} is not installed"));
    yard.stand_in(name, &format!("exec '{}' \"$@\"", path.display()));
}

#[test]
fn sparse_shallow_partial_and_sha256_repositories_are_driven() {
    let clone = |options: &str| {
        format!(
            r#"git commit -q --allow-empty -m More; git clone -q --bare . ../far; git -C ../far config uploadpack.allowFilter true
        find . -mindepth 1 -delete; git clone -q {options} "file://$TOP/far" ."#
        )
    };
    for make in [
        "git sparse-checkout set .supervisor src".to_owned(),
        clone("--depth 1"),
        clone("--filter=blob:none --sparse") + "; git sparse-checkout set .supervisor",
        "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm Start"
            .to_owned(),
        "git config extensions.worktreeConfig true; git config core.worktree \"$PWD\"".to_owned(),
        "git config merge.verifySignatures true; git config core.splitIndex true".to_owned(),
    ] {
        let yard = Yard::one(&busy(), json!({}));
        yard.sh(&make);
        lands(&yard);
    }
}

#[test]
fn a_submodule_with_an_unpushed_commit_is_checked_out_under_submodule_recurse() {
    let yard = Yard::one(&busy(), json!({ "verify": ["grep -q unpushed lib/file"] }));
    yard.sh("git config --global protocol.file.allow always; git config submodule.recurse true
        git init -q ../lib; echo old > ../lib/file; git -C ../lib add file; git -C ../lib commit -qm Start
        git submodule -q add ../lib lib; echo unpushed > lib/file; git -C lib commit -qam More
        git add -A; git commit -qm Submodule");
    lands(&yard);
}

#[test]
fn the_identity_filters_attributes_and_excludes_of_this_repository_apply() {
    let agent = format!("echo quiet > src/a.loud; echo x > src/a.mine; {}", busy());
    let yard = Yard::one(
        &agent,
        json!({ "versionControl": { "mergeMethod": "merge" } }),
    );
    yard.write(
        "../home/work.inc",
        "[user]\nname = \"Ada \\\"at\\\" Work\"\n",
    );
    yard.sh(r#"git config --global "includeIf.gitdir:$PWD/.path" work.inc; git config filter.loud.clean 'tr a-z A-Z'
        mkdir -p .git/info; echo '*.loud filter=loud' > .git/info/attributes; echo '*.mine' > .git/info/exclude"#);
    lands(&yard);
    assert_eq!(
        yard.sh("git log --format='%an%n%cn' main^..main | sort -u"),
        "Ada \"at\" Work"
    );
    assert_eq!(
        yard.sh("git show main:src/a.loud; git ls-files 'src/a.*'"),
        "QUIET\nsrc/a.loud"
    );
}

#[test]
fn hooks_run_wherever_the_user_keeps_them() {
    for install in [
        "cp -r ../hooks .git/",
        "ln -s \"$TOP/hooks/pre-commit\" .git/hooks/",
        "git config --global core.hooksPath '~/../hooks'",
        "cp -r ../hooks .githooks; git add -A; git commit -qm Hooks; git config core.hooksPath .githooks",
    ] {
        let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
        yard.script(
            "../hooks/pre-commit",
            "git diff --cached --name-only; exit 1",
        );
        yard.sh(install);
        yard.foreman("run")
            .exits(1)
            .says("a git hook refused")
            .says("│ src/G1.txt");
    }
}

#[test]
fn a_hook_that_finds_the_project_by_its_own_path_does_not_find_the_users_checkout() {
    for install in [
        "ln -s ../../tools/pre-commit .git/hooks/",
        "git config core.hooksPath \"$PWD/tools\"",
    ] {
        let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
        yard.script("tools/pre-commit", r#"cd "$(dirname "$(readlink -f "$0")")/.." && echo hooked >> README.md && git add README.md"#);
        yard.commit("Hook");
        with_program(&yard, "readlink");
        yard.sh(install);
        yard.foreman("run").exits(0);
        assert_eq!(yard.git("show main:README.md"), "A calculator\nhooked");
        assert_eq!(yard.git("status --short"), "");
    }
}

#[test]
fn a_hook_that_mends_a_file_and_fails_costs_no_attempt() {
    let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
    yard.script(
        ".git/hooks/pre-commit",
        "grep -q mended src/G1.txt || { echo mended >> src/G1.txt; exit 1; }",
    );
    yard.foreman("run").exits(0);
    assert_eq!(yard.git("show main:src/G1.txt"), "G1\nmended");
}

#[test]
fn a_hook_that_changes_a_file_out_of_scope_is_named_and_costs_no_attempt() {
    let scoped = json!({ "id": "G1", "title": "x", "verify": ["true"], "allowedPaths": ["src"] });
    let yard = Yard::new(HONEST, json!({}), vec![scoped]);
    yard.script(".git/hooks/pre-commit", "ls src > LIST; git add LIST");
    yard.foreman("run")
        .exits(3)
        .says("a git hook changes `LIST`");
    assert_eq!(yard.turns(), "G1");
}

#[test]
fn a_submodule_cannot_push() {
    let yard = Yard::one(
        &format!("{HONEST}; git -C lib push -q origin HEAD:refs/heads/pushed"),
        json!({}),
    );
    yard.sh("git config --global protocol.file.allow always; git init -q ../lib; git -C ../lib commit -q --allow-empty -m Start
        git submodule -q add ../lib lib; git commit -qm Submodule");
    yard.foreman("run").exits(0);
    assert_eq!(yard.git("-C ../lib branch --list pushed"), "");
}

#[test]
fn hooks_that_a_fresh_checkout_lacks_are_named_or_else_installed_by_setup() {
    let install = "mkdir -p build; printf '#!/bin/sh\\nexit 1' > build/pre-commit; chmod +x build/*; git config core.hooksPath build";
    let yard = Yard::one(HONEST, json!({}));
    yard.sh(install);
    yard.foreman("run")
        .exits(0)
        .says("Your git hooks do not run");

    let yard = Yard::one(
        HONEST,
        json!({ "setup": [install], "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run").exits(1).says("a git hook refused");
}

#[test]
fn what_the_agent_cannot_fix_costs_it_no_attempt() {
    for (cause, advice, remedy) in [
        (
            "git config commit.gpgSign true; git config gpg.program false",
            "unlock your signing key",
            "git config commit.gpgSign false",
        ),
        (
            r#"printf '#!/bin/sh\ngrep -q ^feat: "$1"' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg"#,
            "versionControl.commitMessage",
            r#"sed -i.old '1s/{/{"versionControl": {"commitMessage": "feat: {title}"},/' .supervisor/project.json"#,
        ),
        (
            r"printf '#!/bin/sh\nbuild/lint' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
            "install what it needs in `setup`",
            "rm .git/hooks/pre-commit",
        ),
    ] {
        let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
        yard.sh(cause);
        yard.foreman("run").exits(3).says(advice);
        yard.sh(remedy);
        yard.foreman("run").exits(0);
        assert_eq!(yard.turns(), "G1");
    }
}

#[test]
fn a_file_that_git_would_convert_is_no_change_until_someone_edits_it() {
    for (agent, status) in [
        (HONEST.to_owned(), 0),
        (format!("touch old.txt; {}", busy()), 0),
        ("touch old.txt".to_owned(), 1),
        (
            "touch old.txt; echo '*.png binary' > src/.gitattributes".to_owned(),
            0,
        ),
    ] {
        let scoped =
            json!({ "id": "G1", "title": "x", "verify": ["true"], "allowedPaths": ["src"] });
        let yard = Yard::new(
            &agent,
            json!({ "limits": { "maxAttempts": 1 } }),
            vec![scoped],
        );
        yard.sh(r"printf 'a\r\n' > old.txt; git add -A; git commit -qm Old
            echo '* text eol=lf' > .gitattributes; git add .gitattributes; git commit -qm Attributes");
        let ran = yard.foreman("run").exits(status);
        assert!(!ran.stderr.contains("old.txt"), "{ran}");
        assert_eq!(yard.git("cat-file -s main:old.txt"), "3");
    }
}

#[test]
fn a_reftable_repository_recovers_from_a_kill_that_leaves_its_lock() {
    let yard = Yard::without_git(Sandbox::new(), HONEST, json!({}), goals(&["G1"]));
    if yard
        .run(
            yard.command("git")
                .args(["init", "-q", "--ref-format=reftable"]),
        )
        .status
        != Some(0)
    {
        // This git is older than 2.45.
        return;
    }
    yard.commit("Start");
    let git = installed("git").unwrap();
    for (number, command) in ["update-ref refs/heads/goal", "merge --quiet --ff-only"]
        .into_iter()
        .enumerate()
    {
        yard.stand_in("git", &format!(
            r#"case "$*" in *'{command}'*) mkdir "$HOME/{number}" && touch "$HOME/../work/.git/reftable/tables.list.lock" && kill -9 $PPID && exit 1 ;; esac; exec '{}' "$@""#,
            git.display()
        ));
        assert_eq!(yard.foreman("run").status, None);
    }
    lands(&yard);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn with_real_ssh_keys_every_commit_that_lands_is_signed() {
    let settings = json!({ "copy": [".env"], "versionControl": { "mergeMethod": "merge" } });
    let yard = Yard::one(&format!("git add -f .env; {}", busy()), settings);
    with_program(&yard, "ssh-keygen");
    yard.sh(r#"touch .env; ssh-keygen -q -t ed25519 -N '' -f ../key; echo "* $(cat ../key.pub)" > ../signers
        git config gpg.format ssh; git config user.signingKey "$TOP/key"; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile "$TOP/signers"; git config merge.verifySignatures true"#);
    lands(&yard);
    assert_eq!(yard.git("log --format=%G? main^..main"), "G\nG\nG");
}

#[test]
#[ignore = "needs git-lfs"]
fn with_real_lfs_large_files_are_read_and_new_ones_outlive_the_working_copy() {
    let agent = format!(
        "cat old.big > new.big; head -c 11000000 /dev/zero >> new.big; {}",
        busy()
    );
    let yard = Yard::one(
        &agent,
        json!({ "setup": ["git lfs install --local"], "verify": ["grep -q content old.big"] }),
    );
    with_program(&yard, "git-lfs");
    yard.sh("git lfs install --local; git lfs track '*.big'; echo content > old.big; git add -A; git commit -qm LFS");
    lands(&yard);
    assert_eq!(
        yard.sh("wc -c < new.big; git show main:new.big | grep -c ^oid; git lfs fsck > /dev/null"),
        "11000008\n1"
    );
}

#[test]
#[ignore = "needs git-crypt"]
fn with_real_git_crypt_an_unlocked_repository_is_driven_and_stays_encrypted() {
    let yard = Yard::one(
        &format!("echo more >> private; {}", busy()),
        json!({ "verify": ["grep -q hidden private"] }),
    );
    with_program(&yard, "git-crypt");
    yard.sh("git-crypt init; echo 'private filter=git-crypt' > .gitattributes; echo hidden > private; git add -A; git commit -qm Crypt");
    lands(&yard);
    assert_eq!(
        yard.sh("cat private; git show main:private | head -c 9 | tail -c 8"),
        "hidden\nmore\nGITCRYPT"
    );
}
