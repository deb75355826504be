use super::*;
use crate::change::PathSet;
use crate::fake::MemoryTrees;

/// Made up, and put together here so that no scanner takes this file for a key.
fn key(label: &str, newline: &str) -> String {
    let body = "A".repeat(64);
    format!("-----BEGIN {label}-----{newline}{body}{newline}-----END {label}-----{newline}")
}

/// What becomes of the one file that is added to `base` or edited there.
fn fate(base: &[(&str, &str)], files: &[(&str, &str)], produces: &[&str]) -> &'static str {
    let trees = MemoryTrees::default();
    let (base, work) = (trees.tree(base), trees.tree(&[base, files].concat()));
    let changes = trees.changes(&base, &work).unwrap();
    let rules = Rules {
        deliverables: PathSet::new(produces),
        max_new_file_mib: Some(1),
        ..Rules::default()
    };
    let mut by_products = ByProducts::default();
    by_products.add(["web/package-lock.json"]);
    let ignored = ["dist/app.js".to_owned()].into();
    let found = find_unwanted(&trees, &base, &changes, &ignored, &rules, &by_products).unwrap();
    let kinds = [
        (&found.left_out, "left out"),
        (&found.ignored, "ignored"),
        (&found.secrets, "secret"),
        (&found.too_large, "too large"),
    ];
    let kind = kinds
        .into_iter()
        .find(|(changes, _)| changes.iter().any(|it| it.path == files[0].0));
    kind.map_or("lands", |(_, name)| name)
}

#[test]
fn each_kind_is_caught_and_its_honest_neighbours_are_not() {
    let (pem, crlf) = (
        key("RSA PRIVATE KEY", "\n"),
        key("PGP PRIVATE KEY BLOCK", "\r\n"),
    );
    let json = format!(r#"{{"private_key": "{}"}}"#, key("PRIVATE KEY", r"\n"));
    let (big, just_fits) = ("x".repeat((1 << 20) + 1), "x".repeat(1 << 20));
    let public = key("CERTIFICATE", "\n");
    for (path, text, expected) in [
        ("notes.txt", &*pem, "secret"),
        ("key.asc", &crlf, "secret"),
        ("account.json", &json, "secret"),
        ("cert.pem", &public, "lands"),
        (
            "pem.py",
            "if line == '-----BEGIN PRIVATE KEY-----': start()",
            "lands",
        ),
        (".env", "A=1", "secret"),
        ("app/.ENV.local", "A=1", "secret"),
        ("prod.env", "A=1", "secret"),
        (".env.example", "A=1", "lands"),
        ("sample.env", "A=1", "lands"),
        ("src/env.rs", "A=1", "lands"),
        ("dump.bin", &big, "too large"),
        ("dump.bin", &just_fits, "lands"),
        ("dist/app.js", "x", "ignored"),
        ("a/node_modules/b/c.js", "x", "left out"),
        ("node_modules", "-> /elsewhere/packages", "left out"),
        ("py", "-> ../common/.venv/", "left out"),
        ("docs", "-> ../manual", "lands"),
        ("web/package-lock.json", "x", "left out"),
        ("Cargo.lock", "x", "lands"),
    ] {
        assert_eq!(fate(&[], &[(path, text)], &[]), expected, "{path}");
        assert_eq!(
            fate(&[], &[(path, text)], &[path]),
            "lands",
            "{path} as a deliverable"
        );
    }
}

#[test]
fn a_virtualenv_is_known_by_what_it_holds_and_not_by_its_name() {
    assert_eq!(
        fate(
            &[],
            &[("tools/py/lib/a.py", "x"), ("tools/py/pyvenv.cfg", "x")],
            &[]
        ),
        "left out"
    );
    assert_eq!(fate(&[], &[("venv/create.py", "x")], &[]), "lands");
}

#[test]
fn a_folder_as_a_deliverable_does_not_let_in_the_secrets_and_packages_below_it() {
    assert_eq!(fate(&[], &[("web/.env", "A=1")], &["web/"]), "secret");
    assert_eq!(
        fate(&[], &[("web/node_modules/a.js", "x")], &["web", "*"]),
        "left out"
    );
    assert_eq!(
        fate(
            &[],
            &[("keys/a.pem", &key("PRIVATE KEY", "\n"))],
            &["keys/*.pem"]
        ),
        "lands"
    );
    assert_eq!(fate(&[], &[("dist/app.js", "x")], &["dist/"]), "lands");
}

#[test]
fn what_the_base_already_commits_may_change() {
    let (old, new) = (key("PRIVATE KEY", "\n"), key("EC PRIVATE KEY", "\n"));
    assert_eq!(
        fate(&[("fixture.pem", &old)], &[("fixture.pem", &new)], &[]),
        "lands"
    );
    assert_eq!(
        fate(&[("config.yml", "a: 1")], &[("config.yml", &new)], &[]),
        "secret"
    );
    assert_eq!(fate(&[(".env", "A=1")], &[(".env", "A=2")], &[]), "lands");
    assert_eq!(
        fate(
            &[("node_modules/a.js", "x")],
            &[("node_modules/b.js", "x")],
            &[]
        ),
        "lands"
    );
}

#[test]
fn a_file_that_is_only_moved_is_not_new() {
    let (trees, key) = (MemoryTrees::default(), key("PRIVATE KEY", "\n"));
    let base = trees.tree(&[("old/key.pem", &key), ("old/app.js", "x")]);
    let work = trees.tree(&[("new/key.pem", &key), ("dist/app.js", "x")]);
    let (changes, ignored) = (
        trees.changes(&base, &work).unwrap(),
        ["dist/app.js".to_owned()].into(),
    );
    let found = find_unwanted(
        &trees,
        &base,
        &changes,
        &ignored,
        &Rules::default(),
        &ByProducts::default(),
    );
    assert_eq!(found.unwrap().all().count(), 0);
}
