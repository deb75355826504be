use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicUsize, Ordering};

use camino::Utf8Path;
use waypost_codec::{DocumentKind, Header, Policy};
use waypost_core::Problem;
use waypost_ops::{close, nest};
use waypost_project::Host;

use crate::Root;

/// `^` stands for the way up from the project's folder to the root.
const SHED: &str = "\u{feff}---\r\nstatus: STATUS\r\nrepo: ^/..\r\n\
    evidence: \"[{\\\"source\\\":\\\"^/../my notes.md\\\",\\\"n\\\":1},{\\\"source\\\":\\\"log.md\\\"}]\"\r\n---\r\n\
    [Ada](^/../people/ada.md#bio 'her') ![p](<^/pond/a b.png>) [own](log.md) [web](https://x.test/../a)\r\n\
    `[code](../pond)` <img src=\"^/pond/a(1).png\"> [p](^/pond/a(1).png) [dir](^/pond/)\r\n\r\n\
    [def]: ^/pond/caf%C3%A9.md\r\n\r\n```\r\n[code](../pond)\r\n```\r\n**Shared repo:** `^/../app`";
/// `^` stands for the way from the root to the project.
const POND: &str = "---\nrelations: \"[{\\\"target\\\":\\\"../^/PROJECT.md\\\"},{\\\"target\\\":\\\"shed\\\"}]\"\n---\n[shed](../^/log.md)\n";

fn garden() -> Root {
    Root::with(&[
        (
            "shed/PROJECT.md",
            &SHED.replace('^', "..").replace("STATUS", "active"),
        ),
        ("shed/log.md", "[pond](../pond/PROJECT.md)"),
        ("pond/PROJECT.md", &POND.replace('^', "shed")),
        ("README.md", "- [shed](./shed)"),
    ])
}

fn assert_closed(root: &Root) {
    assert_eq!(
        root.read("done/shed/PROJECT.md"),
        SHED.replace('^', "../..").replace("STATUS", "done")
    );
    assert_eq!(root.read("pond/PROJECT.md"), POND.replace('^', "done/shed"));
    assert_eq!(root.read("README.md"), "- [shed](./done/shed)");
    assert!(!root.path("shed").exists() && !root.path(".waypost-move.json").exists());
}

#[test]
fn closing_rewrites_the_references_that_would_break_and_nothing_else() {
    let root = garden();
    let forecast = close(&root.workspace(), "shed", true).unwrap();
    assert!(!root.path("done").exists());
    let moved = close(&root.workspace(), "shed", false).unwrap();
    assert_closed(&root);
    assert_eq!(
        root.read("done/shed/log.md"),
        "[pond](../../pond/PROJECT.md)"
    );
    assert_eq!(
        (forecast.moves, forecast.rewritten),
        (moved.moves, moved.rewritten)
    );

    let again = close(&root.workspace(), "shed", false).unwrap();
    assert!(again.moves.is_empty() && again.rewritten.is_empty());
}

/// Lets the record be planned, and refuses when it is really written.
struct FailsLate(AtomicUsize);

impl Policy for FailsLate {
    fn before_write(
        &self,
        _: &Utf8Path,
        _: &Header<'_>,
        _: Option<&DocumentKind>,
    ) -> Result<(), Problem> {
        match self.0.fetch_add(1, Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Problem::new("the disk is full")),
        }
    }
}

impl Host for FailsLate {}

fn half_closed() -> Root {
    let root = garden();
    close(
        &root.workspace().with_host(FailsLate(0.into())),
        "shed",
        false,
    )
    .unwrap_err();
    assert!(root.read("done/shed/PROJECT.md").contains("status: active"));
    root
}

#[test]
fn a_move_that_was_cut_short_is_finished_and_keeps_edits_made_since() {
    let root = half_closed();
    root.write(
        "done/shed/log.md",
        "[pond](../pond/PROJECT.md) and [new](../../README.md)",
    );
    assert!(close(&root.workspace(), "shed", false).unwrap().resumed);
    assert_closed(&root);
    assert_eq!(
        root.read("done/shed/log.md"),
        "[pond](../../pond/PROJECT.md) and [new](../../README.md)"
    );
}

#[test]
fn a_journal_from_another_copy_or_a_newer_version_is_not_obeyed() {
    let journal = half_closed().read(".waypost-move.json");
    for (journal, cause) in [
        (&journal.replace("\"root\":", "\"root\":1"), "another copy"),
        (&journal.replace("\"version\":1", "\"version\":2"), "newer"),
    ] {
        let root = garden();
        root.write(".waypost-move.json", journal);
        assert!(
            nest(&root.workspace(), false).unwrap_err()[0]
                .message()
                .contains(cause)
        );
    }
}

#[test]
fn a_refused_close_changes_nothing() {
    for (path, text, cause) in [
        ("roof/PROJECT.md", "---\nparent: shed\n---\n", "unfinished"),
        ("done/shed/keep.txt", "", "exists already"),
        ("pond/projects/shed/PROJECT.md", "", "several"),
        ("done", "a file", "cannot move"),
    ] {
        let root = garden();
        root.write(path, text);
        let problem = close(&root.workspace(), "shed", false)
            .unwrap_err()
            .remove(0);
        assert!(problem.message().contains(cause), "{problem}");
        assert_eq!(root.read("pond/PROJECT.md"), POND.replace('^', "shed"));
        assert!(
            root.read("shed/PROJECT.md").contains("active")
                && !root.path(".waypost-move.json").exists()
        );
    }
}

#[test]
fn nesting_moves_a_whole_line_and_keeps_it_linked() {
    let root = Root::with(&[
        ("a/PROJECT.md", "[c](../c/PROJECT.md)"),
        ("b/PROJECT.md", "---\nparent: a\n---\n[a](../a/PROJECT.md)"),
        ("c/PROJECT.md", "---\nparent: b\n---\n[b](../b/PROJECT.md)"),
    ]);
    std::fs::write(root.path("c/scan.md"), b"\xff").unwrap();
    let moved = nest(&root.workspace(), false).unwrap();
    assert_eq!(
        root.read("a/PROJECT.md"),
        "[c](./projects/b/projects/c/PROJECT.md)"
    );
    assert!(
        root.read("a/projects/b/projects/c/PROJECT.md")
            .ends_with("[b](../../PROJECT.md)")
    );
    assert!(moved.unchecked[0].contains("scan.md"));
}

#[test]
fn symlinks_lead_where_they_led() {
    let root = Root::with(&[
        ("../away/PROJECT.md", "[b](../b/PROJECT.md)"),
        ("../plan.md", "plan"),
        ("b/PROJECT.md", ""),
    ]);
    symlink("../away", root.path("a")).unwrap();
    symlink("../../plan.md", root.path("b/PLAN.md")).unwrap();
    symlink("b", root.path("current")).unwrap();
    for slug in ["a", "b"] {
        close(&root.workspace(), slug, false).unwrap();
    }
    assert_eq!(
        root.read("done/a/PROJECT.md"),
        "---\nstatus: done\n---\n[b](../b/PROJECT.md)"
    );
    assert_eq!(root.read("current/PLAN.md"), "plan");
}

#[test]
fn a_file_outside_the_root_is_named_and_left_alone() {
    let (design, notes) = ("[r](../README.md)", "[n](../fence/n.md)");
    let root = Root::with(&[
        ("shed/PROJECT.md", ""),
        ("../docs/design.md", design),
        ("../away/PROJECT.md", notes),
        ("../away/notes.md", notes),
    ]);
    symlink("../../docs/design.md", root.path("shed/design.md")).unwrap();
    symlink("../away", root.path("a")).unwrap();
    let moved = close(&root.workspace(), "shed", false).unwrap();
    let rewritten = ["done/shed/PROJECT.md", "done/shed/design.md"];
    assert_eq!(moved.rewritten, rewritten.map(|path| root.path(path)));
    assert_eq!(moved.unchecked.len(), 2);
    assert!(moved.unchecked[0].contains("/away ") && moved.unchecked[1].contains("docs/design.md"));
    assert_eq!(root.read("done/shed/design.md"), design);

    close(&root.workspace(), "a", false).unwrap();
    assert_eq!(root.read("done/a/notes.md"), notes);
    assert_eq!(
        root.read("done/a/PROJECT.md"),
        format!("---\nstatus: done\n---\n{notes}")
    );
}

#[test]
fn a_file_with_two_names_is_rewritten_once_from_where_it_is() {
    let root = Root::with(&[
        ("shed/log.md", ""),
        ("pond/PROJECT.md", ""),
        (
            "pond/deep/shed.md",
            "[log](../../shed/log.md) [up](../PROJECT.md)",
        ),
    ]);
    symlink("../pond/deep/shed.md", root.path("shed/PROJECT.md")).unwrap();
    assert!(
        close(&root.workspace(), "shed", false)
            .unwrap()
            .unchecked
            .is_empty()
    );
    assert_eq!(
        root.read("done/shed/PROJECT.md"),
        "---\nstatus: done\n---\n[log](../../done/shed/log.md) [up](../PROJECT.md)"
    );
}

#[test]
fn a_folder_that_moves_behind_a_symlink_keeps_its_links() {
    let root = Root::with(&[
        ("README.md", ""),
        ("../away/PROJECT.md", ""),
        ("../away/projects/roof/PROJECT.md", "[up](../../PROJECT.md)"),
    ]);
    symlink("../away", root.path("a")).unwrap();
    close(&root.workspace(), "roof", false).unwrap();
    assert!(
        root.read("a/projects/done/roof/PROJECT.md")
            .ends_with("(../../../PROJECT.md)")
    );
}

/// What closing `my shed` makes of one of its files, and what it leaves unchecked.
fn after_closing(text: &str) -> (String, Vec<String>) {
    let root = Root::with(&[("my shed/PROJECT.md", "")]);
    let top = root.path("");
    root.write("my shed/a.md", &text.replace("ROOT", top.as_str()));
    let moved = close(&root.workspace(), "my shed", false).unwrap();
    let text = root.read("done/my shed/a.md");
    (text.replace(top.as_str(), "ROOT"), moved.unchecked)
}

#[test]
fn a_repo_stays_a_plain_path_with_its_remark() {
    for (before, after) in [
        ("ROOT/my shed/app", "ROOT/done/my shed/app"),
        ("ROOT/my shed (here)", "ROOT/done/my shed (here)"),
        (
            "../../app (at https://git.example/a)",
            "../../../app (at https://git.example/a)",
        ),
        (
            "../../app, at https://git.example/a",
            "../../../app, at https://git.example/a",
        ),
        ("../C# 100%/ — not ../../b", "../../C# 100%/ — not ../../b"),
        ("../app or ../../b", "../../app or ../../b"),
        ("..; ours", "../..; ours"),
        ("./app (see ../../../b)", "./app (see ../../../b)"),
    ] {
        for form in ["---\nrepo: @\n---\n", "**Repo:** @\n"] {
            let (text, _) = after_closing(&form.replace('@', before));
            assert_eq!(text.replace('"', ""), form.replace('@', after));
        }
    }
}

#[test]
fn what_only_looks_like_a_link_hides_no_link() {
    for form in [
        "[^1]: [survey](^/fence/n.md)",
        "- [Source]: [survey](^/fence/n.md)",
        "- [Source]: [../../../n.md](^/fence/n.md)",
        "a[0]:![b](^/b.png)",
        "`](`[a](^/a.md)",
        "`src=\"` [a](^/a.md) `\"`",
        "[a](^/b[1](2).md)",
    ] {
        let (text, unchecked) = after_closing(&form.replace("(^", "(.."));
        assert_eq!(text, form.replace("(^", "(../.."));
        assert!(unchecked.is_empty());
    }
}

#[test]
fn a_reference_that_cannot_be_decoded_is_named() {
    let text =
        "---\nevidence: '[{\"source\":\"../5%.md\"}]'\n---\n[p](../100%.md) `[c](9%)` [a](^/a.md)";
    let (after, unchecked) = after_closing(&text.replace('^', ".."));
    assert_eq!(after, text.replace('^', "../.."));
    assert_eq!(unchecked.len(), 2);
    assert!(unchecked[0].contains("a.md: `../100%.md`") && unchecked[1].contains("`../5%.md`"));
}

#[test]
fn a_very_long_link_is_rewritten() {
    let link = |up| format!("[a]({up}/{}x)", "a/".repeat(40_000));
    assert!(after_closing(&link("..")).0 == link("../.."));
}

#[test]
fn the_other_fields_of_evidence_keep_every_byte() {
    let json =
        r#"[7, {"n": 12345678901234567890123, "v":1.10, "source" : "^/a.md", "e":"\u00e9"}]"#;
    let (text, _) = after_closing(&format!(
        "---\nevidence: '{}'\n---\n",
        json.replace('^', "..")
    ));
    let header = Header::parse(&text).unwrap();
    assert_eq!(header.text("evidence"), Some(&*json.replace('^', "../..")));
}
