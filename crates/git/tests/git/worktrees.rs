use crate::scratch::Scratch;

#[test]
fn a_shared_core_worktree_does_not_turn_a_forced_checkout_on_other_files() {
    let scratch = Scratch::new("");
    scratch.sh(
        "user",
        "git config extensions.worktreeConfig true; git config core.worktree \"$PWD\"
        echo edited > a; echo new > mine",
    );
    let user = scratch.repo("user");
    let head = user.head().unwrap().id;

    let linked = user.add_worktree(&scratch.top.join("linked"), &head);
    linked.unwrap().check_out(&head, None).unwrap();

    assert_eq!(
        scratch.sh(".", "cat user/a user/mine linked/a"),
        "edited\nnew\na"
    );
}
