use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use waypost_ops::{Board, Brief, choose_project};
use waypost_project::{Folder, Workspace};

use crate::Root;

const PLAN: &str = "## Steps\n### s1 Sand\n- actor: agent\n- status: done\n### s2 Paint\n- actor: bo\n- after: s1\n\
    - status: blocked: rain\n### m1 Dry\n- kind: milestone\n- after: s2\n";

#[test]
fn a_brief_has_ready_steps_decisions_and_drift() {
    let evidence = json!([
        {"type": "decision", "date": "2027-01-01", "source": "notes.md", "snapshot": "sha256:00"},
        {"type": "claim", "date": "2027-03-01", "source": "gone.md"},
        {"type": "reversal", "date": "2027-02-01", "source": ".", "note": "Felt, not tin"}]);
    let state = format!("---\ncontext_version: 1\nnext_actor: bo\nevidence: '{evidence}'\n---\n");
    let root = Root::with(&[
        ("a/PROJECT.md", "**Deadline:** 2027-03-01"),
        ("a/STATE.md", &state),
        ("a/PLAN.md", PLAN),
        ("a/notes.md", ""),
    ]);
    let brief = || Brief::of(&root.workspace(), &Folder::at(root.path("a"))).unwrap();
    let whole = json!(brief());
    assert_eq!(whole["plan"]["verdict"], "behind");
    assert_eq!(
        whole["plan"]["ready"],
        json!([{"id": "s2", "title": "Paint", "actor": "bo", "blocked": "rain"}])
    );
    assert_eq!(
        json!([
            whole["nextActor"],
            whole["decisions"][0]["summary"],
            whole["decisions"][1]["type"]
        ]),
        json!(["bo", "Felt, not tin", "decision"])
    );
    assert_eq!(
        brief()
            .drifted
            .iter()
            .map(|drift| drift.missing)
            .collect::<Vec<_>>(),
        [false, true]
    );

    root.write("a/PLAN.md", "## Steps\n### s1 Loop\n- after: s1\n");
    assert_eq!((brief().problems.len(), brief().decisions.len()), (1, 2));
}

#[test]
fn a_project_is_chosen_by_folder_slug_place_or_being_the_only_one() {
    let root = Root::with(&[
        ("2027-01-01-a/PROJECT.md", ""),
        ("b/PROJECT.md", "**Status:** done"),
        ("b/src/x", ""),
    ]);
    let chosen = |cwd: &str, named| {
        choose_project(&root.workspace(), &root.path(cwd), named)
            .map(|folder| folder.slug().to_owned())
    };
    for (cwd, named, slug) in [
        ("..", None, "2027-01-01-a"),
        ("..", Some("a"), "2027-01-01-a"),
        ("..", Some("projects/b/"), "b"),
        ("b/src", None, "b"),
    ] {
        assert_eq!(chosen(cwd, named).unwrap(), slug);
    }
    root.write("c/PROJECT.md", "");
    assert_eq!(
        chosen("..", None).unwrap_err().message(),
        "2 projects are open"
    );
}

#[test]
fn a_project_above_a_repository_counts_only_while_that_has_no_projects() {
    let root = Root::with(&[("outer/PROJECT.md", ""), ("outer/code/.git/HEAD", "")]);
    let chosen = || {
        let cwd = root.path("outer/code");
        let workspace = Workspace::nearest(&cwd, waypost_core::Clock::system());
        let folder = choose_project(&workspace, &cwd, None).unwrap();
        folder.slug().to_owned()
    };
    assert_eq!(chosen(), "outer");
    root.write("outer/code/projects/own/PROJECT.md", "");
    assert_eq!(chosen(), "own");
}

#[test]
fn the_board_nests_projects_loses_none_and_keeps_text_as_text() {
    let root = Root::with(&[
        (
            "a/PROJECT.md",
            "---\nparent: z\n---\n# <script>alert(1)</script>",
        ),
        ("bad/PROJECT.md", "---\n"),
        ("loop/PROJECT.md", "---\nparent: loop\n---\n# Loop"),
        ("z/PROJECT.md", "# Top"),
    ]);
    let html = Board::of(&root.workspace()).html();
    let at = |text: &str| {
        html.find(text)
            .unwrap_or_else(|| panic!("no `{text}` in {html}"))
    };
    assert!(
        at("bad/PROJECT.md:1") < at(">Top<")
            && at(">Top<") < at("data-depth=\"1\"")
            && at("alert(1)") < at(">Loop<")
    );
    assert!(!html.contains("<script>alert") && html.contains("private records"));
}

#[test]
fn a_saved_board_is_private_and_replaces_only_a_board() {
    let root = Root::with(&[("../mine.html", "mine")]);
    let (board, path) = (Board::of(&root.workspace()), root.path("../board.html"));
    board.save(&path).and_then(|()| board.save(&path)).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(board.save(&root.path("../mine.html")).is_err());
    assert_eq!(root.read("../mine.html"), "mine");
}
