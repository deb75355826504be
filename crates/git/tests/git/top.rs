use waypost_git::{Repo, top_of};

use crate::scratch::Scratch;

const STRAYS: [&str; 3] = [
    "mkdir .git",
    "mkdir -p .git/hooks; touch .git/.DS_Store",
    "ln -s nowhere .git",
];

#[test]
fn a_stray_dot_git_is_passed_over_as_git_does() {
    for stray in STRAYS {
        let scratch = Scratch::new("");
        scratch.sh(".", "mkdir -p plain/in user/sub/in");
        for folder in [".", "plain", "user/sub"] {
            scratch.sh(folder, stray);
        }

        let plain = scratch.top.join("plain/in");
        assert_eq!(top_of(&plain), None, "{stray}");
        assert!(Repo::discover(&plain, &scratch.launcher).unwrap().is_none());
        assert_eq!(
            top_of(&scratch.top.join("user/sub/in")),
            Some(scratch.repo("user/sub/in").top()),
            "{stray}"
        );
    }
}

#[test]
fn every_layout_of_a_work_tree_has_the_top_that_git_names() {
    let scratch = Scratch::new("");
    scratch.sh(
        ".",
        "git -C user worktree add -q ../linked
        git init -q --separate-git-dir apart.git apart
        git init -q moved; mv moved/.git moved.git; ln -s ../moved.git moved/.git
        git init -q user/nested",
    );
    for folder in ["user", "linked", "apart", "moved", "user/nested"] {
        scratch.sh(folder, "mkdir in");
        let inner = scratch.top.join(folder).join("in");
        assert_eq!(top_of(&inner), Some(scratch.repo(folder).top()), "{folder}");
    }
}

#[test]
fn a_damaged_repository_is_an_error_and_never_a_folder_without_git() {
    for damage in [
        "rm .git/HEAD",
        "rm -r .git/objects .git/refs",
        "rm -r .git; echo 'gitdir: ../gone' > .git",
    ] {
        let scratch = Scratch::new("");
        scratch.sh("user", damage);
        let found = Repo::discover(&scratch.top.join("user"), &scratch.launcher);
        assert!(found.is_err(), "{damage}");
    }
}
