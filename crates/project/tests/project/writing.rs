use waypost_codec::{Body, Header};
use waypost_core::Level;
use waypost_project::context::{Evidence, Origin, Reading};
use waypost_project::{
    Folder, LintOptions, NewPerson, NewProject, Progress, ProjectKind, Role, slugify,
};

use crate::{CONTEXT, Root, day};

fn shed() -> NewProject {
    NewProject::with_defaults("Shed", "A dry shed", "ada", day("2027-03-02"))
}

fn keys(text: &str) -> String {
    let keys: Vec<_> = Header::parse(text)
        .unwrap()
        .entries()
        .iter()
        .map(|entry| entry.key)
        .collect();
    keys.join(" ")
}

#[test]
fn a_scaffolded_family_lints_without_an_error() {
    let root = Root::new();
    root.write("../people/bo/friend.md", "");
    root.workspace().scaffold(&shed()).unwrap();
    let mut new = NewProject::with_defaults("Крыша", "No drips", "ada", day("2027-03-03"));
    let mut bo = NewPerson::new("bo", Role::CoLead);
    bo.linked_as = Some("Bo Reyes".into());
    new.people.insert(0, bo);
    (new.parent, new.deadline) = (Some("2027-03-02-shed".into()), Some(day("2027-06-01")));
    assert!(root.workspace().scaffold(&new).unwrap().multiplayer);

    let record = root.read("2027-03-02-shed/projects/2027-03-03-krysha/PROJECT.md");
    assert_eq!(
        keys(&record),
        "kind status goal repo deliverable deadline parent owner co_leads \
        context_version id summary read_when as_of keep audience next_actor"
    );
    assert!(record.contains("[Shed](../../PROJECT.md)"), "{record}");
    assert!(
        record
            .ends_with("- ada — owner\n- [Bo Reyes](../../../../people/bo/friend.md) — co-lead\n"),
        "{record}"
    );
    let findings = root.workspace().lint(LintOptions::default());
    assert!(
        findings
            .iter()
            .all(|finding| finding.level() < Level::Error),
        "{findings:#?}"
    );
}

#[test]
fn an_ongoing_project_without_context_is_a_bare_legacy_record() {
    let root = Root::new();
    let mut new = NewProject::new(
        "2026-01-01-garden",
        "Garden",
        "Tidy beds",
        "ada",
        day("2027-03-02"),
    );
    new.kind = ProjectKind::Ongoing;
    assert!(!root.workspace().scaffold(&new).unwrap().plan);
    let state = root.read("2026-01-01-garden/STATE.md");
    assert_eq!(
        state,
        "---\ncadence: weekly\nlast_run: never\n---\n# State\n\n## What repeated\n\n## Open threads\n\n- None yet.\n"
    );
}

#[test]
fn a_refused_scaffold_creates_nothing() {
    let changes: [fn(&mut NewProject); 9] = [
        |new| new.slug = "../out".into(),
        |new| new.name = "two\nlines".into(),
        |new| new.goal = "x\nkeep: share".into(),
        |new| new.people[0].slug = "Ada Moss".into(),
        |new| new.people.push(NewPerson::new("bo", Role::Owner)),
        |new| new.parent = Some("nobody".into()),
        |new| new.handle = Some("9lives".into()),
        |new| new.nickname = Some("far too many".into()),
        |new| new.state_context.as_mut().unwrap().next_actor = None,
    ];
    for change in changes {
        let (root, mut new) = (Root::new(), shed());
        change(&mut new);
        assert!(root.workspace().scaffold(&new).is_err(), "{new:?}");
        assert!(!root.path("").exists());
    }
    for (others, parent, cause) in [
        (&[("done/2027-03-02-shed", "")][..], None, "exists already"),
        (&[("done/old", "")], Some("old"), "is closed"),
        (&[("old", "status: done")], Some("old"), "is closed"),
        (&[("a", "id: 2027-03-02-shed")], None, "duplicate-id"),
        (&[("a", "relations: no")], None, "invalid-record"),
    ] {
        let (root, mut new) = (Root::with(others), shed());
        new.parent = parent.map(str::to_owned);
        assert!(
            root.workspace().scaffold(&new).unwrap_err()[0]
                .message()
                .contains(cause),
            "{cause}"
        );
        assert_eq!(root.workspace().folders().len(), 1);
    }
}

#[test]
fn a_slug_comes_from_a_name_in_any_script() {
    assert_eq!(
        slugify(" Zoë's  東京 (v2)!").as_deref(),
        Some("zoes-dong-jing-v2")
    );
    assert_eq!(slugify(&"word ".repeat(30)).unwrap().len(), 44);
    assert_eq!(slugify("?!"), None);
}

#[test]
fn progress_moves_last_worked_and_never_as_of() {
    let root = Root::new();
    let state = |worked: &str, added: &str, action: &str| {
        let text = format!(
            "\u{feff}---\n# note\nlast_worked: {worked}\ndeadline: whenever\n{CONTEXT}{added}---\n## Next action\n\n{action}\n\n## Open threads\nkept"
        );
        text.replace('\n', "\r\n")
    };
    root.write("a/STATE.md", state("2027-01-01", "", "Old\n\n- more"));
    let mut progress = Progress::default();
    (progress.last_worked, progress.next_actor) = (Some(day("2027-03-05")), Some("bo".into()));
    progress.next_action = Some("Paint\nit".into());
    progress.record(&root.path("a"), &()).unwrap();
    assert_eq!(
        root.read("a/STATE.md"),
        state("2027-03-05", "next_actor: bo\n", "Paint\nit")
    );

    progress.evidence.push(
        Evidence::claim(day("2027-03-05"), "waypost", "s01.md", Origin::Agent)
            .with("commit", "abc"),
    );
    let changed = [(); 2].map(|()| progress.record(&root.path("a"), &()).unwrap().changed);
    assert_eq!(changed, [true, false]);
    assert_eq!(
        Reading::read(&root.path("a/STATE.md")).unwrap().evidence,
        progress.evidence
    );
}

#[test]
fn a_next_action_cannot_forge_the_rest_of_the_record() {
    let root = Root::new();
    let mut progress = Progress::default();
    progress.next_action =
        Some("Go\n## Open threads\n**Snooze until:** 2099-01-01\n```\n<!--".into());
    for before in [
        "",
        "## Next action",
        "## Next action\n## Open threads\nreal",
        "# State\n## Open threads\nreal",
    ] {
        root.write("a/STATE.md", before);
        progress.record(&root.path("a"), &()).unwrap();
        let row = root.workspace().list().projects.remove(0);
        assert_eq!(row.next_action.unwrap().lines().count(), 5);
        assert_eq!(
            row.open_threads.as_deref(),
            Body::of(before).section("Open threads").map(|_| "real")
        );
    }
}

#[test]
fn backfill_fills_the_owner_only_when_asked_to_write() {
    let root = Root::new();
    let text = "# A\n## People\n- Ada Moss — owner\n";
    root.write("a/PROJECT.md", text);
    let dry = root
        .workspace()
        .backfill(&Folder::at(root.path("a")), false);
    assert_eq!(
        (&dry.changes[..], dry.unresolved.len()),
        (&["owner: ada-moss".to_owned()][..], 1)
    );
    assert_eq!(root.read("a/PROJECT.md"), text);
    assert!(root.workspace().backfill_all(true)[0].written);
    assert_eq!(
        root.read("a/PROJECT.md"),
        format!("---\nowner: ada-moss\n---\n{text}")
    );
}

#[test]
fn earlier_evidence_keeps_its_spelling() {
    let (root, earlier) = (Root::new(), r#"{"id": 12345678901234567890123, "v": 1.10}"#);
    root.write("a/STATE.md", format!("---\nevidence: '[{earlier}]'\n---\n"));
    let mut progress = Progress::default();
    let claim = Evidence::claim(day("2027-03-05"), "ada", "a.md", Origin::Human);
    progress.evidence.push(claim);
    progress.record(&root.path("a"), &()).unwrap();
    let text = root.read("a/STATE.md");
    let header = waypost_codec::Header::parse(&text).unwrap();
    assert!(
        header
            .text("evidence")
            .unwrap()
            .starts_with(&format!("[{earlier},{{"))
    );
}

#[test]
fn dates_in_another_form_are_findings_and_names_match_their_slugs() {
    let root = Root::new();
    let record =
        "---\nowner: soren-holm\ndeadline: 01.01.2027\n---\n## People\n- Søren Holm — owner\n";
    root.write("a/PROJECT.md", record);
    root.write("a/PLAN.md", "## Steps\n");
    root.write("a/STATE.md", "---\nlast_worked: 12/25/2026\n---\n");
    let findings = format!("{:?}", root.workspace().lint(Default::default()));
    assert!(findings.contains("`01.01.2027`") && findings.contains("`12/25/2026`"));
    assert!(!findings.contains("owner-not-in-people"), "{findings}");
}
