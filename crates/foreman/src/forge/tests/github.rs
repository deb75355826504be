use camino_tempfile::Utf8TempDir;
use serde_json::{Value, json};

use super::super::github::Github;
use super::*;

/// `gh` is a link to `sh`, so `gh pr …` runs the script `pr`. That plays the numbered answers to
/// each subcommand in turn, and then the last for ever.
const PLAYER: &str = r#"
echo "$*" >> calls
read -r n < "$1.next"
[ -e "$1.$((n + 1))" ] && echo $((n + 1)) > "$1.next"
. "./$1.$n"
"#;

struct Gh {
    dir: Utf8TempDir,
    launcher: Launcher,
}

impl Gh {
    fn new() -> Self {
        let dir = camino_tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/bin/sh", dir.path().join("gh")).unwrap();
        fs_err::write(dir.path().join("pr"), PLAYER).unwrap();
        let launcher = launcher(&[("PATH", dir.path().as_str())]);
        Self { dir, launcher }
    }

    fn answers(self, subcommand: &str, scripts: &[String]) -> Self {
        let file = |suffix: &str| self.dir.path().join(format!("{subcommand}.{suffix}"));
        fs_err::write(file("next"), "0\n").unwrap();
        for (index, script) in scripts.iter().enumerate() {
            fs_err::write(file(&index.to_string()), script).unwrap();
        }
        self
    }

    fn at(&self, remote: &str) -> Result<Server, waypost_core::Problem> {
        let github = Github::new(None, remote, self.dir.path(), &self.launcher)?;
        Ok(hurried(github, &self.launcher))
    }

    fn forge(&self) -> Server {
        self.at("git@github.com:o/r.git").unwrap()
    }

    fn calls(&self) -> String {
        fs_err::read_to_string(self.dir.path().join("calls")).unwrap()
    }
}

fn prints(value: impl std::fmt::Display) -> String {
    format!("echo '{value}'")
}

fn fails(message: &str) -> String {
    format!("echo '{message}' >&2; exit 1")
}

/// An open pull request, except for `changes`.
fn row(changes: Value) -> Value {
    let mut row = json!({
        "number": 7, "url": pr().url, "state": "OPEN", "headRefOid": HEAD, "baseRefName": "main",
        "isCrossRepository": false, "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN",
        "reviewDecision": "", "mergeCommit": null, "statusCheckRollup": [],
    });
    for (key, value) in changes.as_object().unwrap() {
        row[key] = value.clone();
    }
    row
}

fn open() -> String {
    prints(row(json!({})))
}

fn merged_at(head: &str) -> Value {
    row(json!({"state": "MERGED", "headRefOid": head, "mergeCommit": {"oid": OTHER}}))
}

fn with_checks(checks: Value) -> String {
    prints(row(json!({"statusCheckRollup": checks})))
}

#[test]
fn the_repository_is_read_from_any_form_of_remote() {
    for (remote, repo) in [
        ("https://user:pw@github.com/o/r.git/", "o/r"),
        ("ssh://git@ssh.github.com:443/o/r", "o/r"),
        ("git@github.com-work:o/r.js.git", "o/r.js"),
        ("git@code.example.test:o/r", "code.example.test/o/r"),
    ] {
        let gh = Gh::new().answers("list", &[prints("[]")]);
        gh.at(remote).unwrap().check().unwrap();
        assert!(gh.calls().ends_with(&format!(" -R {repo}\n")), "{remote}");
    }
    for remote in [
        "/srv/o/r.git",
        "file:///o/r",
        "https://u:pw@github.com/o",
        "x:-o/r",
    ] {
        let problem = Gh::new().at(remote).err().unwrap();
        assert_eq!(
            problem.message(),
            "the remote's address names no GitHub repository"
        );
    }
}

#[test]
fn a_missing_login_is_not_retried_and_an_outage_is_bounded_and_hides_the_token() {
    let gh = Gh::new().answers(
        "list",
        &["exit 4".into(), fails(&format!("HTTP 502 {TOKEN}"))],
    );
    assert!(
        gh.forge()
            .check()
            .unwrap_err()
            .to_string()
            .contains("gh auth login")
    );
    assert_eq!(gh.calls().lines().count(), 1);
    assert!(
        propose(&gh.forge())
            .unwrap_err()
            .to_string()
            .ends_with("HTTP 502 [token]")
    );
    assert_eq!(gh.calls().lines().count(), 7);
}

#[test]
fn only_this_repositorys_open_pull_request_is_reused() {
    let others = json!([
        row(json!({"isCrossRepository": true})),
        row(json!({"state": "CLOSED"})),
        row(json!({"baseRefName": "release"})),
        merged_at(OTHER),
    ]);
    let create = "read -r body; echo \"$body\" >> calls; echo https://github.com/o/r/pull/8";
    let gh = Gh::new()
        .answers("list", &[prints(others)])
        .answers("create", &[create.into()]);
    assert_eq!(propose(&gh.forge()), Ok(8));
    assert!(
        gh.calls()
            .ends_with("--body-file - -R o/r\nProof, and [token]\n")
    );
    for ours in [row(json!({})), merged_at(HEAD)] {
        let gh = Gh::new().answers("list", &[prints(json!([ours]))]);
        assert_eq!(
            propose(&gh.answers("edit", &[fails("HTTP 403")]).forge()),
            Ok(7)
        );
    }
}

#[test]
fn a_duplicate_names_the_pull_request_that_is_there() {
    let duplicate = fails(&format!("a pull request already exists:\n{}", pr().url));
    let gh = Gh::new()
        .answers("list", &[prints("[]")])
        .answers("create", &[duplicate]);
    assert_eq!(propose(&gh.forge()), Ok(7));
}

#[test]
fn a_review_is_a_comment_from_the_author_or_of_an_old_head() {
    let own = fails("Can not approve your own pull request");
    let gh = Gh::new()
        .answers("view", &[open()])
        .answers("review", &[own, String::new()]);
    gh.forge()
        .review(&pr(), &oid(HEAD), ReviewVerdict::Approve, "")
        .unwrap();
    gh.forge()
        .review(&pr(), &oid(OTHER), ReviewVerdict::Approve, "")
        .unwrap();
    let count = |flag| gh.calls().matches(flag).count();
    assert_eq!((count("--approve"), count("--comment")), (1, 2));
}

#[test]
fn checks_that_start_late_are_waited_for_and_a_cancelled_one_has_not_passed() {
    let run = |name, conclusion, at| json!({"name": name, "status": "COMPLETED", "conclusion": conclusion, "startedAt": at});
    let views = [
        prints(row(
            json!({"headRefOid": OTHER, "statusCheckRollup": [run("old", "SUCCESS", "1")]}),
        )),
        open(),
        with_checks(json!([{"name": "test", "status": "QUEUED", "conclusion": ""}])),
        with_checks(json!([{"context": "deploy", "state": "PENDING"}])),
        with_checks(json!([
            run("test", "CANCELLED", "1"), run("docs", "SKIPPED", "1"),
            run("rerun", "SUCCESS", "2"), run("rerun", "FAILURE", "1"),
            {"context": "deploy", "state": "ERROR"},
        ])),
    ];
    assert_eq!(
        failed_checks(&Gh::new().answers("view", &views).forge()),
        ["deploy", "test"]
    );
    assert!(failed_checks(&Gh::new().answers("view", &[open()]).forge()).is_empty());
}

#[test]
fn waiting_for_a_check_ends_at_its_limit_or_on_cancel() {
    let gh = Gh::new().answers(
        "view",
        &[with_checks(json!([{"context": "ci", "state": "PENDING"}]))],
    );
    let mut forge = gh.forge();
    let error = |forge: &Server| {
        forge
            .failed_checks(&pr(), &oid(HEAD))
            .unwrap_err()
            .to_string()
    };
    assert!(error(&forge).ends_with("did not end: ci"));
    forge.pacer.sleep = |cancel, _| cancel.request();
    assert_eq!(error(&forge), "interrupted");
}

#[test]
fn a_merge_is_pinned_and_is_done_only_when_the_queue_has_merged_it() {
    let unknown = prints(row(json!({"mergeable": "UNKNOWN"})));
    let mut views = [vec![unknown; 4], vec![open(); 5]].concat();
    let queued = Gh::new()
        .answers("view", &views)
        .answers("merge", &[String::new()]);
    assert_waits(merge(&queued.forge()), "queued");

    views.push(prints(merged_at(HEAD)));
    let gh = Gh::new()
        .answers("view", &views)
        .answers("merge", &[String::new()]);
    assert_eq!(merge(&gh.forge()), Merged::As(oid(OTHER)));
    let asked = format!(
        "merge 7 --match-head-commit {HEAD} --squash --subject G1: Do it --body-file - -R o/r"
    );
    assert_eq!(
        gh.calls()
            .lines()
            .filter(|it| it.starts_with("merge"))
            .collect::<Vec<_>>(),
        [asked]
    );
    assert_eq!(
        gh.calls().lines().position(|it| it.starts_with("merge")),
        Some(6)
    );
}

#[test]
fn no_merge_is_asked_for_of_a_moved_closed_draft_or_red_pull_request() {
    let outcome = |view: String| {
        let gh = Gh::new().answers("view", &[view]);
        let merged = merge(&gh.forge());
        assert!(!gh.calls().contains("merge 7"));
        merged
    };
    assert_eq!(
        outcome(prints(row(json!({"headRefOid": OTHER})))),
        Merged::HeadMoved
    );
    assert_eq!(outcome(prints(merged_at(OTHER))), Merged::HeadMoved);
    assert_eq!(outcome(prints(merged_at(HEAD))), Merged::As(oid(OTHER)));
    assert_eq!(
        outcome(prints(row(json!({"mergeable": "CONFLICTING"})))),
        Merged::BaseMoved
    );
    assert_waits(outcome(prints(row(json!({"state": "CLOSED"})))), "reopen");
    assert_waits(outcome(prints(row(json!({"isDraft": true})))), "draft");
    assert_waits(
        outcome(with_checks(
            json!([{"context": "optional", "state": "FAILURE"}]),
        )),
        "optional",
    );
}

#[test]
fn a_refused_merge_says_what_must_happen() {
    let refused = |status, decision, message| {
        let view = prints(row(
            json!({"mergeStateStatus": status, "reviewDecision": decision}),
        ));
        Gh::new()
            .answers("view", &[view])
            .answers("merge", &[fails(message)])
    };
    let policy = "Pull request is not mergeable: policy";
    assert_eq!(
        merge(&refused("BEHIND", "", policy).forge()),
        Merged::Behind
    );
    assert_waits(
        merge(&refused("BLOCKED", "REVIEW_REQUIRED", policy).forge()),
        "approval",
    );
    assert_waits(merge(&refused("BLOCKED", "", policy).forge()), "policy");

    let gh = refused("CLEAN", "", "GraphQL: Base branch was modified");
    let forge = gh.forge();
    assert_eq!(
        [merge(&forge), merge(&forge)],
        [Merged::BaseMoved, Merged::BaseMoved]
    );
    assert_waits(merge(&forge), "merge it there");

    let views = [
        vec![open(); 4],
        vec![prints(row(json!({"headRefOid": OTHER})))],
    ]
    .concat();
    let gh = refused("CLEAN", "", "GraphQL: Head branch was modified").answers("view", &views);
    assert_eq!(merge(&gh.forge()), Merged::HeadMoved);
}
