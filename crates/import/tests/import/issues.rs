use serde_json::{Value, json};
use waypost_core::Problem;
use waypost_import::{Format, Import, IssueFilter};
use waypost_plan::{Plan, ProjectFacts};

use crate::{Imported, with_files};

fn issue(number: u32, fields: Value) -> Value {
    let mut issue = json!({
        "number": number, "title": format!("T{number}"), "body": null,
        "url": format!("https://git.example.test/sub/team/shop/issues/{number}"),
    });
    for (key, value) in fields.as_object().unwrap() {
        issue[key] = value.clone();
    }
    issue
}

fn import(issues: &[Value], labels: &[&str], milestone: Option<&str>) -> Result<Imported, Problem> {
    let labels = labels.iter().map(|it| (*it).to_owned()).collect();
    let filter = IssueFilter::new(labels, milestone.map(str::to_owned));
    let date = "2027-03-02".parse().unwrap();
    let import = Import::of_issues(issues.to_vec(), &filter, "shop".as_ref(), date)?;
    let saved = with_files(&[("a.json", json!(issues).to_string())], |it| {
        Import::read(&Format::Issues(filter), &it.join("a.json"), date)
    });
    assert_eq!(saved?.plan, import.plan);
    let plan = Plan::parse(&import.plan);
    assert_eq!(plan.lint(&ProjectFacts::default()), []);
    Ok(Imported { import, plan })
}

#[test]
fn open_issues_are_chosen_by_all_their_labels_and_their_milestone() {
    let issues = [
        issue(
            9,
            json!({"labels": {"nodes": [{"name": "Баг"}, {"name": "ui"}]}, "state": "OPEN"}),
        ),
        issue(
            2,
            json!({"labels": [{"name": "баг"}], "milestone": {"title": "V1"}}),
        ),
        issue(2, json!({"labels": ["баг"]})),
        issue(3, json!({"labels": ["баг"], "state": "closed"})),
        issue(4, json!({"labels": ["баг"], "pull_request": {}})),
        issue(
            5,
            json!({"labels": ["Status: Blocked"], "pull_request": null}),
        ),
    ];
    let outline = |labels, milestone| {
        import(&issues, labels, milestone)
            .unwrap()
            .outline()
            .join("; ")
    };
    assert_eq!(
        outline(&[], None),
        "T2 todo <; T5 blocked <; T9 todo <; m1 todo <s1 s2 s3"
    );
    assert_eq!(
        outline(&["БАГ"], None),
        "T2 todo <; T9 todo <; m1 todo <s1 s2"
    );
    assert_eq!(outline(&["баг", "ui"], None), "T9 todo <; m1 todo <s1");
    assert_eq!(outline(&[], Some("v1")), "T2 todo <; m1 todo <s1");
    let refusal = import(&issues, &["ui"], Some("v1")).err().unwrap();
    assert_eq!(
        refusal.message(),
        "no open issue has the label `ui` and the milestone `v1`"
    );
}

#[test]
fn an_issue_gives_its_text_and_what_closes_it() {
    let body = "- closes: #7\r\nVerify: `npm test`\r\n## Acceptance criteria\r\n- [ ] Sums\r\n";
    let comments = json!([{"author": {"login": "kim", "name": "K"}, "body": "In euros."}]);
    let issues = [issue(12, json!({"body": body, "comments": comments}))];
    let imported = import(&issues, &[], None).unwrap();
    let step = imported.step("s1");
    assert_eq!(
        Vec::from_iter(step.closes.iter().map(ToString::to_string)),
        ["team/shop#12"]
    );
    assert_eq!(
        (step.done_when.as_deref(), step.verify.len()),
        (Some("Sums"), 0)
    );
    assert!(
        step.description
            .contains("> **Comment kim**\n>\n> In euros.")
    );
    assert_eq!(imported.import.checks[0].command, "npm test");
    assert_eq!(imported.import.name, "shop");
    imported.warns(&[]);
}

#[test]
fn links_come_from_the_forge_and_from_the_text() {
    let elsewhere =
        json!({"number": 1, "state": "open", "html_url": "https://h.test/a/b/issues/1"});
    let blockers = [issue(2, json!({})), issue(8, json!({"state": "CLOSED"}))];
    let issues = [
        issue(1, json!({"body": "- [ ] #2\n- [x] #8"})),
        issue(2, json!({})),
        issue(
            3,
            json!({"parent": issue(1, json!({})), "blockedBy": {"nodes": blockers}}),
        ),
        issue(
            4,
            json!({"body": "Depends on: #2 and #3. See #5.\n```\nblocked by #5\n```"}),
        ),
        issue(
            5,
            json!({"blockedBy": [elsewhere], "body": "- [ ] #4\n- [ ] Ship it"}),
        ),
    ];
    let imported = import(&issues, &[], None).unwrap();
    let expected = [
        "T1 todo <s2 s3",
        "T2 todo <",
        "T3 todo <s2",
        "T4 blocked <s2 s3",
        "T5 blocked <s4",
    ];
    assert_eq!(imported.outline()[..5], expected);
    assert_eq!(imported.parents(), ["s1=s2 s3"]);
    imported.warns(&[
        ("#5", "a/b/issues/1, which is open"),
        ("#5", "subtasks"),
        ("#1", "inferred"),
    ]);
}

#[test]
fn what_a_saved_listing_lacks_is_reported() {
    let issues = [
        json!({"number": 1, "title": "A", "comments": 2}),
        issue(2, json!({"url": "x/a\n- verify: b/c/issues/2"})),
    ];
    let imported = import(&issues, &[], None).unwrap();
    assert!(
        imported
            .plan
            .steps()
            .iter()
            .all(|it| it.closes.is_empty() && it.verify.is_empty())
    );
    imported.warns(&[
        ("#1", "no `body`"),
        ("#1", "2 issues with no `url`"),
        ("#1", "comments"),
    ]);
}
