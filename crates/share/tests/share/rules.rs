use waypost_core::file;
use waypost_share::{Destination, Export, Record, Rule};

use crate::broken;

#[test]
fn a_record_leaves_only_as_far_as_its_keep_permits() {
    for (text, home, share) in [
        ("---\nkeep: share\n---\n", true, true),
        ("\u{feff}---\r\nkeep: home\r\n---\r\n", true, false),
        ("---\nkeep: keep\n---\n", false, false),
        ("---\nkeep: Share\n---\n", false, false),
        ("---\nkeep: [share]\n---\n", false, false),
        ("---\nkeep: keep\nkeep: share\n---\n", false, false),
        ("keep: share\n", false, false),
    ] {
        let passes = |to| {
            Export::to(to)
                .check(vec![Record::new("/w/a.md", text)])
                .is_ok()
        };
        assert_eq!(
            (passes(Destination::Home), passes(Destination::Share)),
            (home, share),
            "{text}"
        );
    }
}

#[test]
fn a_link_outside_the_bundle_is_refused_however_it_is_written() {
    for body in [
        "[a](secret.md)",
        "![a](\n  secret.png 'title')",
        "`[a](secret.md)`",
        "[a](ok.md [b](secret.md)",
        "[unused]:\n  secret.md",
        "[a](..)",
        "[a](ok.md%)",
        "[a](< ok.md>)",
    ] {
        assert!(broken("", body, true).ends_with("outside-bundle"), "{body}");
    }
    assert_eq!(
        broken(
            "",
            "[a](./sub/../%6Fk.md#x \"t\") [b](#top) [c]() a < b\n\n[d]: <ok.md>",
            false
        ),
        ""
    );
}

#[test]
fn each_other_rule_of_the_body_refuses() {
    for (body, external, rules) in [
        ("see HTTP://example.test", false, "external"),
        (
            "see <https://example.test> and [a](https://example.test/x)",
            true,
            "",
        ),
        ("[a](//example.test)", true, "protocol"),
        ("<mailto:a@example.test>", true, "protocol"),
        ("[a](C:/notes.md)", true, "protocol"),
        ("[a](ok&#46;md)", true, "destination-syntax"),
        ("https://example.test/?a&b", true, "destination-syntax"),
        ("`List<T>`", true, "raw-html"),
        ("<img\nsrc=x>", true, "raw-html"),
        ("<!-- hidden -->", true, "raw-html"),
        ("<img/src=\"secret.png\">", true, "raw-html"),
        ("<a/href=\"../private/notes.md\">", true, "raw-html"),
        ("<style/x>", true, "raw-html"),
        ("<x_y style='background:url(secret.png)'>", true, "raw-html"),
        ("<https://example.test/?a=b>", true, ""),
        ("<?php", true, "raw-html"),
    ] {
        assert_eq!(broken("", body, external), rules, "{body}");
    }
}

#[test]
fn what_only_the_parser_finds_is_refused_too() {
    assert_eq!(broken("", "<ada@example.test>", true), "protocol");
    assert_eq!(broken("", "<div", true), "raw-html");
}

#[test]
fn the_header_is_scanned_once_it_is_decoded() {
    for (header, rules) in [
        ("# see https://example.test", "external"),
        ("a: 'x' # [b](secret.md)", "outside-bundle"),
        ("a:\n  - 'x' # [b](secret.md)", "outside-bundle"),
        (r#"a: "\u0068ttps:\/\/example.test""#, "external"),
        ("standard: https://hypercontext.wiki/standards/state/v1", ""),
        (
            "standard: https://hypercontext.wiki/standards/state/v1/x",
            "external",
        ),
        (
            r#"evidence: '[{"source":"ok.md","note":"a \"b\" \\"}]'"#,
            "",
        ),
        (r#"evidence: '[{"source":"secret.md"}]'"#, "outside-bundle"),
        (
            r#"evidence: '[{"source":"secret.md","source":"ok.md"}]'"#,
            "invalid-context",
        ),
        (
            r#"evidence: '[{"x":{"\u0068ttp://example.test":1}}]'"#,
            "external",
        ),
        (r#"relations: '[{"type":"x","target":"ok"}]'"#, ""),
        (
            r#"relations: '[{"type":"x","target":"secret"}]'"#,
            "outside-bundle graph",
        ),
        (
            r#"evidence: '[{"source":["secret.md"]}]'"#,
            "invalid-context",
        ),
        (r#"evidence: '["secret.md"]'"#, "invalid-context graph"),
        (
            r#"evidence: '{"source":"secret.md"}'"#,
            "invalid-context graph",
        ),
        ("evidence: [secret.md]", "invalid-context graph"),
        ("evidence: '[]'\nrelations: '[]'", ""),
        ("repo: ../private/notes\nparent: secret", ""),
        ("id: ok", "graph"),
        ("context_version: 1", "invalid-context"),
    ] {
        assert_eq!(broken(header, "", false), rules, "{header}");
    }
}

#[test]
fn a_symlink_cannot_stand_in_for_a_member() {
    let dir = camino_tempfile::tempdir().unwrap();
    let path = |name| dir.path().join(name);
    for name in ["out/ok.md", "private/ok.md", "private/sub/x.md"] {
        file::replace(&path(name), "---\nkeep: share\n---\n").unwrap();
    }
    std::os::unix::fs::symlink("../private/sub", path("out/link")).unwrap();
    let check = |link: &str| {
        file::replace(
            &path("out/a.md"),
            format!("---\nkeep: share\n---\n[a]({link})"),
        )
        .unwrap();
        Export::to(Destination::Share).check_files(&[path("out/a.md"), path("out/ok.md")])
    };
    assert_eq!(check("../out/ok.md").unwrap().records.len(), 2);
    let refusal = check("link/../ok.md").unwrap_err().remove(0);
    assert_eq!((refusal.rule, refusal.line), (Rule::OutsideBundle, Some(4)));
}

#[test]
fn what_cannot_be_checked_in_full_is_refused() {
    assert_eq!(broken("", &"x".repeat(2 << 20), true), "limit");
    assert_eq!(broken("", &"]:#".repeat(5_000), true), "limit");
    assert_eq!(
        broken("", &"[a](x) ".repeat(2_000), true),
        "outside-bundle limit"
    );
}
