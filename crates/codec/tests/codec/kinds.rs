use camino::Utf8Path;
use serde_json::json;
use waypost_codec::{
    DocumentKind, Facts, Header, Key, KeyType, Patch, Policy, Shape, Update, Value,
};
use waypost_core::{Problem, file};

const TASK: DocumentKind = DocumentKind::new(
    "task",
    &[
        Key::new("goal", KeyType::Line).labelled("Goal"),
        Key::new("status", KeyType::Word(&["active", "parked"]))
            .labelled("Status")
            .noted_in("note"),
        Key::new("owner", KeyType::Person).labelled("Owner"),
        Key::new("repo", KeyType::Path).labelled("Repo"),
        Key::new("paths", KeyType::List).labelled("Paths"),
        Key::new("due", KeyType::Date).labelled("Due"),
        Key::new("ran", KeyType::DateOrNever)
            .labelled("Last run")
            .machine_kept(),
        Key::new("layout", KeyType::Map),
    ],
);

struct Strict;

impl Policy for Strict {
    fn kind_of(&self, path: &Utf8Path) -> Option<&DocumentKind> {
        path.ends_with("TASK.md").then_some(&TASK)
    }

    fn is_person(&self, slug: &str) -> bool {
        slug == "ada"
    }

    fn before_write(
        &self,
        _: &Utf8Path,
        header: &Header<'_>,
        _: Option<&DocumentKind>,
    ) -> Result<(), Problem> {
        match header.body().source().contains("frozen") {
            true => Err(Problem::new("frozen")),
            false => Ok(()),
        }
    }
}

fn update() -> Update<'static> {
    Update::new("TASK.md".into(), &Strict)
}

#[test]
fn labels_are_facts_until_the_header_says_otherwise() {
    let body = "```\n**Goal:** no\n```\n**GOAL:** Mend\n the shed\n- list\n**Goal:** later\n\
        **Status:** Parked, for\nwinter\n**Owner:** [Ada](../people/ada/friend.md)\nnot this\n\
        **Repo:** `none`\n**Paths:** `a`, `b`,\n**Due:** never\n**Last run:** never\n";
    let facts = |text: &str| {
        let header = Header::parse(text).unwrap();
        let facts = Facts::of(&header, &header.body(), &TASK);
        (facts.shape(), json!(facts))
    };
    let mut expected = json!({"goal": "Mend the shed", "status": "parked", "note": "for winter",
        "owner": "ada", "paths": ["a", "b"], "ran": "never"});
    assert_eq!(facts(body), (Shape::Labels, expected.clone()));
    expected["goal"] = json!("");
    assert_eq!(
        facts(&format!("---\ngoal:\n---\n{body}")),
        (Shape::Frontmatter, expected)
    );
    assert_eq!(facts("**Status:** unsure"), (Shape::None, json!({})));
}

#[test]
fn a_kind_refuses_what_its_keys_cannot_hold() {
    for (key, value) in [
        ("goal", Value::from("a\nb")),
        ("goal", "😀".repeat(201).into()),
        ("goal", Value::list(["a"])),
        ("status", "".into()),
        ("owner", "Ada".into()),
        ("owner", "bo".into()),
        ("repo", "app".into()),
        ("paths", "a".into()),
        ("due", "never".into()),
        ("colour", "red".into()),
    ] {
        let problem = update()
            .apply("", &Patch::new().set(key, value))
            .unwrap_err();
        assert!(
            problem.message().starts_with(&format!("`{key}`")),
            "{problem}"
        );
    }
    let map = Value::Map(vec![("a".into(), "b".into())]);
    let patch = Patch::new().set("owner", "ada").set("layout", map);
    assert!(update().apply("---\ncolour: red\n---\n", &patch).is_ok());
    let bad = "---\ndue: soon\n---\n";
    assert!(update().apply(bad, &patch).is_err());
    assert!(update().checking_only_changes().apply(bad, &patch).is_ok());
}

#[test]
fn a_date_in_the_body_never_contradicts_the_header() {
    let text = "# T\n\nlast run: 2027-01-01\n\nDue: ~~soon~~ 2027-05-01\n";
    let patch = Patch::new()
        .set("ran", "2027-03-02")
        .set("due", "2027-05-01");
    let patched = update().apply(text, &patch).unwrap();
    assert!(
        patched.ends_with("---\n# T\n\nDue: ~~soon~~ 2027-05-01\n"),
        "{patched}"
    );
    assert!(
        update()
            .apply(text, &Patch::new().set("due", "2027-06-01"))
            .is_err()
    );
}

#[test]
fn notes_behind_a_dates_label_stay() {
    let text = "Last run: on the roof with Sam\n";
    let patched = update().apply(text, &Patch::new().set("ran", "2027-03-02"));
    assert!(patched.unwrap().ends_with(text));
}

#[test]
fn a_refused_write_changes_nothing() {
    let dir = camino_tempfile::tempdir().unwrap();
    let path = dir.path().join("new/TASK.md");
    let (update, patch) = (Update::new(&path, &Strict), Patch::new().set("goal", "x"));
    update.write(&patch).unwrap();
    assert_eq!(file::read(&path).unwrap(), "---\ngoal: x\n---\n");
    file::replace(&path, "frozen").unwrap();
    assert_eq!(update.write(&patch).unwrap_err().message(), "frozen");
    assert_eq!(file::read(&path).unwrap(), "frozen");
}
