//! From a forge's issues to a plan, and back to a closed issue.

use super::Hosted;
use super::world::World;

/// An issue as a person writes it.
#[derive(Clone, Default)]
pub(super) struct Issue {
    pub(super) title: &'static str,
    pub(super) body: &'static str,
    pub(super) label: Option<&'static str>,
    pub(super) milestone: Option<&'static str>,
    pub(super) comment: Option<&'static str>,
    /// The number of an earlier one.
    pub(super) blocked_by: Option<u64>,
}

fn open_three(site: &impl Hosted) {
    site.open_issues(&[
        Issue {
            title: "Write",
            body: "Verify: `test -f s1.txt`",
            label: Some("für agent"),
            comment: Some("In blue."),
            ..Issue::default()
        },
        Issue {
            title: "Print",
            label: Some("für agent"),
            milestone: Some("v 1"),
            blocked_by: Some(1),
            ..Issue::default()
        },
        Issue {
            title: "Think",
            ..Issue::default()
        },
    ]);
}

pub(super) fn issues_are_imported_by_label_or_milestone(world: World<impl Hosted>) {
    open_three(&world.site);
    let import = |root: &str, filter: &[&str]| {
        let line = format!("import issues --root {root} --slug app --date 2027-03-02");
        let mut command = world.sandbox.waypost_command(&line);
        world
            .sandbox
            .run(command.args(filter).envs(world.site.tokens()))
    };
    let plan = |root| {
        world
            .sandbox
            .read(&format!("{root}/2027-03-02-app/PLAN.md"))
    };

    import("all", &[]).exits(0).says("Imported 3 tasks");
    import("a", &["--label", "Für agent"])
        .exits(0)
        .says("Imported 2 tasks");
    assert!(plan("a").contains("> In blue.") && plan("a").contains("#2\n- after: s1\n"));
    import("b", &["--milestone", "V 1"])
        .exits(0)
        .says("Imported 1 task ");
    assert!(plan("b").contains("### s1 Print") && plan("b").contains("blocked: it waits on"));
    // Gitea ignores a name that it does not know, and lists everything.
    for flag in ["--label", "--milestone"] {
        import("c", &[flag, "nope"])
            .exits(1)
            .says("no open issue has");
    }
    world.sandbox.waypost("import issues --root c").exits(1);
    assert!(!world.sandbox.path("c").exists());
}

pub(super) fn the_commit_that_lands_a_step_closes_its_issue(world: World<impl Hosted>) {
    open_three(&world.site);
    world.waypost("import issues . --with-checks").exits(0);
    for step in ["s2", "s3"] {
        world
            .waypost(&format!("plan set {step} status=skipped"))
            .exits(0);
    }
    world.waypost("drive").exits(0);

    let message = world.colleague("log -1 --format=%B origin/main");
    let closes = message.lines().find(|it| it.starts_with("Closes "));
    assert!(
        closes.is_some_and(|it| it.contains('/') && it.ends_with("#1")),
        "{message}"
    );
    // A merge queue drops the message, and GitHub then goes by the description.
    assert!(world.only_pull_request().body.contains(closes.unwrap()));
    assert_eq!(world.site.issues_left_open(), [2, 3]);
}
