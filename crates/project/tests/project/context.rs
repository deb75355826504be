use serde_json::{Value, json};
use waypost_core::text::sha256;
use waypost_project::context::{
    Graph, Origin, Reading, Validator, Verification, reference_to, resolve,
};

use crate::{CONTEXT, Root, day};

fn codes(validator: Validator<'_>, text: &str) -> String {
    let codes: Vec<_> = validator
        .validate(text)
        .iter()
        .map(|finding| finding.code)
        .collect();
    codes.join(" ")
}

fn citing(fields: Value) -> String {
    let mut item = json!({"type": "claim", "date": "2027-03-01", "by": "ada", "origin": "human"});
    item.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    format!("---\n{CONTEXT}id: n\nevidence: '[{item}]'\n---\n")
}

#[test]
fn each_key_is_checked() {
    let good = format!("---\n{CONTEXT}id: n\n---\n");
    for (from, to, expected) in [
        ("id: n", "id: n", ""),
        ("id: n", "id: n\nevidence: [{}]", "invalid-evidence"),
        ("id: n", "id: n\nrelations: '[1]'", "invalid-evidence"),
        ("context_version: 1\n", "", "legacy-context"),
        ("version: 1", "version: 2", "unsupported-context"),
        ("id: n", "id: [n]", "missing-context"),
        ("n\n---\n", "n\n---\n## next ACTION\n", "missing-actor"),
        ("03-01", "02-30", "invalid-date"),
        ("keep: keep", "keep: Share", "invalid-permission"),
        ("03-01", "02-28", "stale-context"),
        ("03-01", "03-04", "future-context"),
        (
            "id: n",
            "id: n\nrelations: '[{\"type\":\"x\"}]'",
            "invalid-relation",
        ),
        (
            "id: n",
            "id: n\nevidence: '[{}]'",
            "invalid-evidence-type invalid-date missing-attribution invalid-origin missing-source",
        ),
    ] {
        assert_eq!(
            codes(
                Validator::new().on(day("2027-03-03"), 2),
                &good.replace(from, to)
            ),
            expected,
            "{to}"
        );
    }
}

#[test]
fn sources_and_pins_are_checked_from_the_records_folder() {
    let root = Root::new();
    root.write("a/my notes.md", "now");
    let (record, pin) = (root.path("a/STATE.md"), |text| {
        format!("sha256:{}", sha256(text))
    });
    let validator = Validator::new().at(&record).pinned_by(&());
    for (fields, expected) in [
        (
            json!({"source": "my%20notes.md#top", "snapshot": pin("now")}),
            "",
        ),
        (
            json!({"source": "my notes.md", "snapshot": pin("then")}),
            "evidence-drift",
        ),
        (
            json!({"source": "my notes.md", "snapshot": pin("now"), "rev": "abc"}),
            "unverifiable-evidence",
        ),
        (
            json!({"source": "my notes.md", "snapshot": pin("now") + "+wip"}),
            "unverifiable-evidence",
        ),
        (
            json!({"source": "HTTPS://example.test/x", "snapshot": pin("now")}),
            "unverifiable-evidence",
        ),
        (
            json!({"source": "gone.md"}),
            "missing-source unpinned-evidence",
        ),
        (
            json!({"source": "50%.md", "rev": "abc"}),
            "unresolved-source unverifiable-evidence",
        ),
    ] {
        assert_eq!(
            codes(validator, &citing(fields.clone())),
            expected,
            "{fields}"
        );
    }
    let drift = root.json(validator.validate(&citing(
        json!({"source": "my notes.md", "snapshot": pin("then")}),
    )));
    assert_eq!(
        json!([drift[0]["source"], drift[0]["expected"], drift[0]["actual"]]),
        json!(["/a/my notes.md", pin("then"), pin("now")])
    );
}

#[test]
fn a_verification_moves_as_of_and_never_last_worked() {
    let root = Root::new();
    let before = citing(json!({"source": "https://example.test", "extra": [1]}))
        .replace("id: n", "id: n\nlast_worked: 2027-01-01")
        + "Body";
    let before = before.replace('\n', "\r\n");
    let path = root.write("a/STATE.md", &before);
    let verification =
        Verification::new(day("2027-02-01"), "bo", ".", Origin::Agent).pinned(Some("abc"), None);
    let preview = verification.preview(&path).unwrap();
    assert_eq!(root.read("a/STATE.md"), before);

    verification.write(&path).unwrap();
    assert_eq!(root.read("a/STATE.md"), preview.text);
    let pairs = before.split('\n').zip(preview.text.split('\n'));
    let changed: Vec<_> = pairs
        .filter(|(old, new)| old != new)
        .map(|(_, new)| &new[..9])
        .collect();
    assert_eq!(changed, ["as_of: 20", "evidence:"]);
    let record = Reading::read(&path).unwrap();
    assert_eq!(record.metadata.text("as_of"), Some("2027-02-01"));
    assert_eq!(json!(record.evidence[0])["extra"], json!([1]));
    assert_eq!(
        json!(record.evidence[1]).to_string(),
        r#"{"type":"claim","date":"2027-02-01","by":"bo","source":".","origin":"agent","rev":"abc"}"#
    );
}

#[test]
fn a_verification_that_would_break_the_contract_writes_nothing() {
    let root = Root::new();
    let good = format!("---\n{CONTEXT}id: n\n---\n");
    for (text, by, source) in [
        (&*good, "bo", "gone.md"),
        (&good, " ", "."),
        ("# Legacy", "bo", "."),
    ] {
        let path = root.write("note.md", text);
        assert!(
            Verification::new(day("2027-03-02"), by, source, Origin::Human)
                .write(&path)
                .is_err()
        );
        assert_eq!(root.read("note.md"), text);
    }
}

#[test]
fn the_graph_finds_targets_by_id_then_by_path() {
    let graph = Graph::of([
        (
            "/w/a.md".into(),
            "---\nid: a\nrelations: '[{\"type\":\"self\",\"target\":\"a\"},{\"type\":\"x\",\"target\":\"bad.md\"}]'\n---\n",
        ),
        (
            "/w/sub/b.md".into(),
            "---\nrelations: '[{\"type\":\"cites\",\"target\":\"../a.md\"}]'\n---\n",
        ),
        ("/w/bad.md".into(), "---\nid: bad\nevidence: no\n---\n"),
    ]);
    assert_eq!(
        json!(graph.backlinks),
        json!({"a": [{"from": "a", "type": "self"}, {"from": "/w/sub/b.md", "type": "cites"}]})
    );
    assert_eq!(
        graph
            .findings
            .iter()
            .map(|finding| finding.code)
            .collect::<Vec<_>>(),
        ["invalid-record", "missing-target"]
    );
    assert_eq!(graph.nodes.len(), 2);
}

#[test]
fn relations_through_symlink_loops_end() {
    let relations = r#"relations: '[{"type":"x","target":"l/PROJECT.md"},{"type":"x","target":"r/PROJECT.md"}]'"#;
    let root = Root::with(&[("a", &format!("id: a\n{relations}"))]);
    for name in ["a/l", "a/r"] {
        std::os::unix::fs::symlink(".", root.path(name)).unwrap();
    }
    let graph = root.workspace().graph();
    assert_eq!((graph.nodes.len(), graph.findings), (1, vec![]));
}

#[test]
fn a_reference_to_any_path_resolves_back_to_it() {
    for target in ["/w/a", "/w/a/b c/50%#(1).md", "/x/файл:1.md"] {
        let reference = reference_to("/w/a/r.md".into(), target.into());
        assert_eq!(resolve("/w/a/r.md".into(), &reference).unwrap(), target);
    }
}
