use serde_json::json;

use crate::Root;

fn refusal(projects: &[(&str, &str)]) -> String {
    Root::with(projects)
        .workspace()
        .close_check("a")
        .unwrap_err()[0]
        .message()
        .to_owned()
}

#[test]
fn a_parent_cannot_close_over_an_unfinished_descendant() {
    let why = refusal(&[
        ("a", ""),
        ("a/projects/enclosed", "parent: other"),
        ("b", "parent: a\nstatus: done"),
        ("done/grandchild", "parent: b\nstatus: parked"),
        ("other", ""),
    ]);
    assert_eq!(why, "`a` has unfinished subprojects: enclosed, grandchild");
    let root = Root::with(&[
        ("a", ""),
        ("a/projects/b", "parent: a\nstatus: done"),
        ("c", ""),
    ]);
    assert_eq!(
        json!(root.workspace().close_check("a").unwrap()),
        json!({"canClose": true, "slug": "a"})
    );
}

#[test]
fn a_close_is_refused_when_the_family_is_unclear() {
    let child = "parent: a\nstatus: done";
    for (projects, cause) in [
        (
            &[("a", ""), ("z", "status: Done")][..],
            "`status` must be one of",
        ),
        (&[("a", ""), ("z", "parent:")], "`parent` is empty"),
        (&[("a", "parent: b"), ("b", child)], "its own descendants"),
        (
            &[("a", ""), ("b", child), ("done/b", child)],
            "two subprojects",
        ),
        (&[("2027-01-01-a", "")], "no project"),
    ] {
        assert!(refusal(projects).contains(cause), "{cause}");
    }
}

#[test]
fn strays_are_planned_into_their_parents_final_folders() {
    let root = Root::with(&[
        ("top", ""),
        ("mid", "parent: top"),
        ("mid/projects/inner", ""),
        ("leaf", "parent: inner"),
        ("done/old", "parent: mid"),
    ]);
    let plan = root.json(root.workspace().nest_plan());
    assert_eq!(
        plan,
        json!({"skipped": [], "moves": [
        {"slug": "mid", "parent": "top", "from": "/mid", "to": "/top/projects/mid"},
        {"slug": "old", "parent": "mid", "from": "/done/old", "to": "/top/projects/mid/projects/done/old"},
        {"slug": "leaf", "parent": "inner", "from": "/leaf", "to": "/top/projects/mid/projects/inner/projects/leaf"}]})
    );
}

#[test]
fn a_project_whose_place_is_unclear_is_skipped_with_its_descendants() {
    let root = Root::with(&[
        ("top", ""),
        ("top/projects/misfiled", "parent: old"),
        ("done/old", ""),
        ("open", "parent: old"),
        ("orphan", "parent: nobody"),
        ("orphans-child", "parent: orphan"),
        ("outer", "parent: inner"),
        ("outer/projects/inner", ""),
        ("taken", "parent: top"),
        ("twin", "parent: top"),
        ("done/twin", ""),
    ]);
    root.write("top/projects/taken/notes.md", "");
    let plan = root.workspace().nest_plan();
    assert!(plan.moves.is_empty(), "{plan:?}");
    let expected = [
        ("open", "in done/"),
        ("orphan", "no project"),
        ("outer", "cycle"),
        ("taken", "exists"),
        ("misfiled", "sits in"),
        ("twin", "several"),
    ];
    assert_eq!(plan.skipped.len(), expected.len());
    for (skip, (slug, cause)) in plan.skipped.iter().zip(expected) {
        assert!(skip.slug == slug && skip.why.contains(cause), "{skip:?}");
    }
}

#[test]
fn no_project_is_planned_out_of_sight() {
    let chain: Vec<_> = (1..12)
        .map(|n| (format!("p{n}"), format!("parent: p{}", n - 1)))
        .collect();
    let chain = chain
        .iter()
        .map(|(dir, header)| (dir.as_str(), header.as_str()));
    let plan = Root::with(&chain.chain([("p0", "")]).collect::<Vec<_>>())
        .workspace()
        .nest_plan();
    assert_eq!((plan.moves.len(), &*plan.skipped[0].slug), (8, "p9"));
}

#[test]
fn a_record_that_cannot_be_read_is_named_by_the_nesting_plan() {
    let root = Root::with(&[("top", ""), ("broken", "parent: top\nparent: top")]);
    let skipped = root.workspace().nest_plan().skipped;
    assert!(skipped[0].slug == "broken" && skipped[0].why.contains("cannot be read"));
}

#[test]
fn a_second_root_is_listed_too() {
    let (one, other) = (Root::with(&[("a", "")]), Root::with(&[("b", "")]));
    let listing = one.workspace().with_root(other.path("")).list();
    let slugs: Vec<_> = listing.projects.iter().map(|it| &it.slug).collect();
    assert_eq!(slugs, ["a", "b"]);
}
