use waypost_git::{Repo, top_of};

use crate::scratch::Scratch;

const STRAYS: [&str; 2] = ["mkdir .git", "mkdir -p .git/hooks; touch .git/.DS_Store"];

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
fn a_damaged_repository_is_taken_neither_for_no_repository_nor_for_the_one_around_it() {
    for (damage, said) in [
        ("rm .git/HEAD", "inner/.git is damaged: it has no `HEAD`"),
        ("rm -r .git/objects .git/refs", "it has no `objects`"),
        ("rm -r .git; ln -s gone .git", "a link to nothing"),
        ("rm -r .git; echo 'gitdir: gone' > .git", "gone"),
    ] {
        let scratch = Scratch::new("");
        for folder in ["inner", "user/inner"] {
            scratch.sh(".", &format!("git init -q {folder}; cd {folder}; {damage}"));
            let found = Repo::discover(&scratch.top.join(folder), &scratch.launcher);
            let error = found.unwrap_err().to_string();
            assert!(error.contains(said), "{damage}: {error}");
        }
    }
}
