use std::os::unix::fs::symlink;

use serde_json::json;
use waypost_codec::Policy;
use waypost_core::{Clock, Date, Timestamp};
use waypost_project::{Host, Project, ProjectPlan, RecordKind, Workspace, kind_of};

use crate::{Root, day};

const SHED: &str = "---\n# not a title\ngoal: A dry shed\nowner: ada-moss\n---\n# Shed\n\n\
    ## What good looks like\nNo drips\n\n## People\n- [Ada Moß](../../people/ada-moss.md) — owner\n";
const STATE: &str = "---\nphase: roofing\nlast_worked: 2027-03-02\n---\n\
    ## Next action\nAda orders\nfelt\n## Open threads\n- gutter size\n";

fn slugs(workspace: &Workspace) -> Vec<String> {
    workspace
        .folders()
        .iter()
        .map(|folder| folder.slug().to_owned())
        .collect()
}

#[test]
fn a_row_has_every_field_however_its_files_were_saved() {
    let expected = json!({"projects": [{"slug": "shed", "root": "/", "collidesWith": null, "name": "Shed",
        "status": "active", "statusNote": null, "kind": "finite", "repo": "here", "sourceOfTruth": null,
        "goal": "A dry shed", "dir": "/shed", "parent": null, "parentName": null, "deadline": null,
        "phase": "roofing", "cadence": null, "cadenceDays": null, "lastRun": null, "overdueDays": null,
        "recurrent": null, "owner": "Ada Moß", "operators": ["Ada Moß"], "collaborative": false,
        "lastWorked": "2027-03-02", "staleDays": 3, "booked": null, "bookedAt": null,
        "nextAction": "Ada orders\nfelt", "openThreads": "- gutter size", "goodLooksLike": "No drips",
        "failureClause": null}], "snoozed": [], "problems": []});
    for (bom, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let root = Root::new();
        root.write(
            "shed/PROJECT.md",
            bom.to_owned() + &SHED.replace('\n', ending),
        );
        root.write(
            "shed/STATE.md",
            bom.to_owned() + &STATE.replace('\n', ending),
        );
        assert_eq!(
            root.json(root.workspace().list()).to_string(),
            expected.to_string()
        );
    }
}

#[test]
fn discovery_goes_depth_first_and_meets_each_real_folder_once() {
    let folders = [
        "b",
        "b/projects/done/e",
        "b/projects/d",
        "b/superprojects/s",
        "b/docs/x",
        "done/a",
        ".x",
        "node_modules",
        "../away",
    ];
    let root = Root::with(&folders.map(|dir| (dir, "")));
    root.write("c/STATE.md", "");
    symlink("../away", root.path("linked")).unwrap();
    symlink("b", root.path("alias")).unwrap();
    symlink("../../..", root.path("b/projects/d/projects")).unwrap();
    assert_eq!(
        slugs(&root.workspace()),
        ["b", "s", "d", "e", "c", "linked", "a"]
    );
}

#[test]
fn discovery_stops_eight_levels_below_the_top() {
    let dirs: Vec<_> = (0..11)
        .map(|depth| "p/projects/".repeat(depth) + "p")
        .collect();
    let root = Root::with(
        &dirs
            .iter()
            .map(|dir| (dir.as_str(), ""))
            .collect::<Vec<_>>(),
    );
    assert_eq!(root.workspace().folders().len(), 9);
}

#[test]
fn many_projects_keep_their_order() {
    let names: Vec<_> = (0..300).map(|n| format!("p{n:03}")).collect();
    let root = Root::with(
        &names
            .iter()
            .map(|name| (name.as_str(), ""))
            .collect::<Vec<_>>(),
    );
    let rows = root.workspace().list().projects;
    assert_eq!(
        rows.into_iter().map(|row| row.slug).collect::<Vec<_>>(),
        names
    );
}

#[test]
fn later_names_are_read_and_preferred() {
    let root = Root::new();
    root.write("../superprojects/a/PROJECT.md", "# Old");
    root.write("../superprojects/a/SUPERPROJECT.md", "# New");
    let map = root.write(
        "../superprojects/a/ATOMIC-ACTION-MAP.md",
        "## Steps\n### s1 Go\n",
    );
    symlink("superprojects", root.path("")).unwrap();
    let workspace = Workspace::nearest(map.parent().unwrap(), Clock::system());
    assert_eq!(
        root.json(
            workspace
                .list()
                .projects
                .iter()
                .map(|row| &row.name)
                .collect::<Vec<_>>()
        ),
        json!(["New"])
    );
    assert_eq!(ProjectPlan::load(map.parent().unwrap()).unwrap().path, map);
    assert_eq!(
        kind_of(r"w\superprojects\done\a\SUPERPROJECT.md".into())
            .unwrap()
            .name(),
        "project"
    );
    assert!(kind_of("w/notes/a/STATE.md".into()).is_none());
}

#[test]
fn a_broken_file_is_reported_and_hides_no_other_project() {
    let utf16: Vec<u8> = "\u{feff}---\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let conflict = "<<<<<<< ours\n---\nstatus: done\n=======\n---\n>>>>>>> theirs\n---\n";
    let cases: [(&[u8], &str); 9] = [
        (b" ---\nstatus: done\n---\n", "not exactly `---`"),
        (b"\n---\nstatus: done\n---\n", "not exactly `---`"),
        (b"---\nOwner: x\n---\n", "PROJECT.md:2: this line is not"),
        (
            conflict.as_bytes(),
            "PROJECT.md:1: the file holds a merge-conflict",
        ),
        (&utf16, "UTF-16"),
        (&utf16[2..], "NUL"),
        (b"---\rstatus: done\r---\r", "bare CR"),
        (&vec![b'a'; (16 << 20) + 1], "16 MiB"),
        (b"---\nstatus: [a, b]\n---\n", "single value"),
    ];
    for (contents, cause) in cases {
        let root = Root::with(&[("bad/projects/inner", ""), ("good", "")]);
        root.write("bad/PROJECT.md", contents);
        let listing = root.workspace().list();
        assert_eq!(listing.projects.len(), 2);
        assert!(
            listing.problems[0].why.to_string().contains(cause),
            "{}",
            listing.problems[0].why
        );
        assert!(root.workspace().close_check("good").is_err(), "{cause}");
    }
}

#[test]
fn done_is_left_out_snoozed_is_apart_and_the_freshest_is_first() {
    let root = Root::with(&[
        ("a", "status: Done, at last"),
        ("a/projects/b", ""),
        ("c", "status: parked"),
        ("done/c", ""),
        ("d", ""),
    ]);
    root.write(
        "done/c/STATE.md",
        "**Last worked:** 2027-03-04\n**Snooze until:** 2027-03-05",
    );
    root.write("d/STATE.md", "---\nsnooze_until: 2027-03-06\n---\n");
    let listing = root.json(root.workspace().list());
    let rows = listing["projects"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .map(|row| json!([row["dir"], row["parentName"], row["collidesWith"]]))
        .collect();
    assert_eq!(
        json!(rows),
        json!([
            ["/done/c", null, "/"],
            ["/a/projects/b", "a", null],
            ["/c", null, null]
        ])
    );
    assert_eq!(
        listing["snoozed"],
        json!([{"slug": "d", "name": "d", "until": "2027-03-06"}])
    );
    let all = root.json(root.workspace().list_with_snoozed());
    assert_eq!(all["projects"][3]["snoozedUntil"], "2027-03-06");
    assert_eq!(all["projects"][0].get("snoozedUntil"), Some(&json!(null)));
}

#[test]
fn an_ongoing_project_is_overdue_by_its_cadence_and_the_hosts_last_run() {
    struct Diary;
    impl Policy for Diary {}
    impl Host for Diary {
        fn last_run(&self, practice: &str) -> Option<Date> {
            (practice == "weed").then(|| day("2027-02-10"))
        }
        fn booking(&self, _: &str) -> Option<Timestamp> {
            Some(Timestamp::from_unix_millis(0))
        }
    }
    let root = Root::with(&[("g", "kind: Ongoing\ncadence: daily\npractice: garden:weed")]);
    root.write(
        "g/STATE.md",
        "---\ncadence: Every 2 weeks\nlast_run: never\nbooked: soon\n---\n",
    );
    let row = &root.workspace().with_host(Diary).list().projects[0];
    assert_eq!(
        (row.cadence_days, row.overdue_days, row.stale_days),
        (Some(14), Some(9), Some(23))
    );
    assert_eq!(row.booked_at.as_deref(), Some("1970-01-01T00:00:00+00:00"));
}

#[test]
fn a_query_matches_strings_lists_and_absence() {
    let root = Root::with(&[
        ("a", "operators: [bo, cy]"),
        ("done/b", "status: done"),
        ("bad", "x"),
    ]);
    root.write("c/PROJECT.md", "**Status:** Done.");
    let found = |filters: &[(&str, &str)]| {
        let matches = root.workspace().query(RecordKind::Project, filters);
        assert_eq!(matches.problems[0].file, root.path("bad/PROJECT.md"));
        matches
            .rows
            .into_iter()
            .map(|row| row.slug)
            .collect::<Vec<_>>()
    };
    assert_eq!(found(&[("operators", "cy"), ("status", "")]), ["a"]);
    assert_eq!(
        found(&[("status", "active"), ("status", "done")]),
        ["c", "b"]
    );
    assert_eq!(
        root.json(&root.workspace().query(RecordKind::Project, &[]).rows[1]),
        json!({"file": "/c/PROJECT.md",
        "rel": "projects/c/PROJECT.md", "dir": "/c", "slug": "c", "data": {"status": "done"}, "shape": "labels"})
    );
}

#[test]
fn people_are_read_in_every_form() {
    let root = Root::new();
    root.write("a/PROJECT.md", "**Owner:** Zoë Quill, since May\n**Repo:** .. (the root)\n\n## People\n\
        - [Bo](../people/bo/friend.md) -- Co Lead: the roof\n  * `cy-young` – contributes\n\
        - Zoë Quill (owner), Иван Петров (operator), [Me](self/self.md) (sponsor)\n- Dr. Who — helps\n");
    let project = Project::open(&root.path("a")).unwrap();
    let people: Vec<_> = project
        .people
        .iter()
        .map(|p| json!([p.name, p.key(), p.role, p.how]))
        .collect();
    assert_eq!(
        json!(people),
        json!([
            ["Bo", "bo", "co-lead", "the roof"],
            ["Cy Young", "cy-young", "contributor", ""],
            ["Zoë Quill", "zoe-quill", "owner", ""],
            ["Иван Петров", "ivan-petrov", "operator", ""],
            ["Me", "me", "visible", ""],
            ["Dr", "dr", null, "helps"]
        ])
    );
    assert_eq!(project.plan_facts.owner.as_deref(), Some("zoe-quill"));
    assert_eq!(
        json!(project.plan_facts.team),
        json!(["bo", "cy-young", "ivan-petrov", "zoe-quill"])
    );
    assert_eq!(project.locate_repo(None), Some(root.path("")));
}

#[test]
fn operators_come_from_the_first_place_that_names_them() {
    for (text, operators) in [
        (
            "---\nowner: ada\noperators: [bo, ada]\n---\n## People\n- Cy — operator",
            json!(["Ada", "Bo"]),
        ),
        (
            "**Operators:** Di\n## People\n- Cy — operator\n- Bo — owner",
            json!(["Bo", "Cy"]),
        ),
        (
            "**Operators:** Di, Ed\n## People\n- Cy — operator\n- Bo",
            json!(["Di", "Ed"]),
        ),
        (
            "---\nowner: ada\n---\nRun by [Ada M](../people/ada.md).",
            json!(["Ada M"]),
        ),
        ("**Owner:** ada", json!([])),
    ] {
        let root = Root::new();
        root.write("a/PROJECT.md", text);
        assert_eq!(
            json!(root.workspace().list().projects[0].operators),
            operators,
            "{text}"
        );
    }
}
