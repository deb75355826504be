use camino_tempfile::Utf8TempDir;
use serde_json::{Value, json};

use super::super::github::Github;
use super::*;

/// `gh` is a link to `sh`, so `gh api …` runs the script `api`. That plays the numbered answers to
/// each operation in turn, and then the last for ever.
const PLAYER: &str = r#"
read -r request
name=${request#* }
name=${name%%\(*}
printf '%s\n' "$*" > argv
printf '%s\n' "$name ${request#*\"variables\":}" >> calls
read -r n < "$name.next"
[ -e "$name.$((n + 1))" ] && echo $((n + 1)) > "$name.next"
. "./$name.$n"
"#;

struct Gh {
    dir: Utf8TempDir,
    launcher: Launcher,
}

impl Gh {
    /// Unless it is told otherwise, the pull request is open, has no checks, and may be merged.
    fn new() -> Self {
        let dir = camino_tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/bin/sh", dir.path().join("gh")).unwrap();
        fs_err::write(dir.path().join("api"), PLAYER).unwrap();
        let launcher = launcher(&[("PATH", dir.path().as_str())]);
        let created = json!({"pullRequest": {"number": 8, "url": "u"}});
        Self { dir, launcher }
            .answers("Repository", &[found(json!({"id": "R"}))])
            .answers("View", &[open()])
            .answers("Checks", &[checks(json!([]))])
            .answers("Create", &[data(json!({"createPullRequest": created}))])
            .answers("Update", &[done()])
            .answers("Merge", &[done()])
            .answers("Enqueue", &[done()])
    }

    fn answers(self, operation: &str, scripts: &[String]) -> Self {
        let file = |suffix: &str| self.dir.path().join(format!("{operation}.{suffix}"));
        fs_err::write(file("next"), "0\n").unwrap();
        for (index, script) in scripts.iter().enumerate() {
            fs_err::write(file(&index.to_string()), script).unwrap();
        }
        self
    }

    /// The pull request is `before` until `operation` is asked for, and then each of `after`.
    fn changed_by(self, operation: &str, before: String, after: &[String]) -> Self {
        let (change, stay) = ("echo 2 > View.next", "echo 0 > View.next");
        let views = [&[format!("{stay}; {before}"), String::new()], after].concat();
        self.answers("View", &views)
            .answers(operation, &[format!("{change}; {}", done())])
    }

    fn at(&self, repo: Option<&str>, remote: &str) -> Result<Server, waypost_core::Problem> {
        let github = Github::new(repo, remote, self.dir.path(), &self.launcher)?;
        Ok(hurried(github, &self.launcher))
    }

    fn forge(&self) -> Server {
        self.at(None, "git@forge.test:o/r.git").unwrap()
    }

    fn read(&self, file: &str) -> String {
        fs_err::read_to_string(self.dir.path().join(file)).unwrap()
    }

    /// The variables of each call of `operation`.
    fn asked(&self, operation: &str) -> Vec<Value> {
        let parse = |it: &str| serde_json::from_str(&it[..it.len() - 1]).unwrap();
        let calls = self.read("calls");
        let such = calls.lines().filter_map(|it| it.strip_prefix(operation));
        such.map(parse).collect()
    }
}

fn responds(status: u16, header: &str, body: Value) -> String {
    format!(r"printf 'HTTP/2.0 {status} X\nA: b\r\n%s\r\n\r\n%s' '{header}' '{body}'")
}

fn data(data: Value) -> String {
    responds(200, "C: d", json!({"data": data}))
}

fn done() -> String {
    data(json!({}))
}

fn refuses(message: &str) -> String {
    let body = json!({"data": {}, "errors": [{"message": message}]});
    responds(200, "C: d", body)
}

fn found(repository: Value) -> String {
    data(json!({"repository": repository}))
}

/// An open pull request, except for `changes`.
fn row(changes: Value) -> Value {
    let mut row = json!({
        "id": "PR", "number": 7, "url": pr().url, "state": "OPEN", "headRefOid": HEAD,
        "mergeable": "MERGEABLE", "mergeStateStatus": "CLEAN", "mergeCommit": {"oid": OTHER},
    });
    for (key, value) in changes.as_object().unwrap() {
        row[key] = value.clone();
    }
    row
}

fn view(changes: Value) -> String {
    found(json!({"pullRequest": row(changes)}))
}

fn open() -> String {
    view(json!({}))
}

fn in_state(state: &str) -> String {
    view(json!({"state": state}))
}

fn listing(rows: &[Value]) -> String {
    let rows: Vec<_> = rows.iter().cloned().map(row).collect();
    found(json!({"pullRequests": {"nodes": rows}}))
}

fn page_of_checks(nodes: Value, next: Option<&str>) -> String {
    let page = json!({"hasNextPage": next.is_some(), "endCursor": next});
    let contexts = json!({"nodes": nodes, "pageInfo": page});
    found(json!({"object": {"statusCheckRollup": {"contexts": contexts}}}))
}

fn checks(nodes: Value) -> String {
    page_of_checks(nodes, None)
}

fn run(name: &str, conclusion: &str) -> Value {
    json!({"name": name, "status": "COMPLETED", "conclusion": conclusion})
}

/// On a base with a queue, after these events. A removal is given by its reason.
fn queue_after(events: &[&str]) -> String {
    let event = |(id, event): (usize, &&str)| match *event {
        "added" => json!({"__typename": "AddedToMergeQueueEvent"}),
        "commit" => json!({"__typename": "PullRequestCommit"}),
        reason => json!({
            "__typename": "RemovedFromMergeQueueEvent",
            "id": id.to_string(), "reason": reason, "beforeCommit": {"oid": OTHER},
        }),
    };
    view(json!({
        "isMergeQueueEnabled": true, "isInMergeQueue": events.last() == Some(&"added"),
        "mergeStateStatus": "BLOCKED",
        "timelineItems": {"nodes": events.iter().enumerate().map(event).collect::<Vec<_>>()},
    }))
}

#[test]
fn the_host_is_named_to_gh_whenever_an_address_tells_it() {
    for (repo, remote, host) in [
        (None, "https://user:pw@github.com/o/r.git/", "github.com"),
        (None, "ssh://git@ssh.github.com:443/o/r", "github.com"),
        (None, "git@github.com-work:o/r.git", "github.com"),
        (None, "git@Code.test:o/r", "code.test"),
        (None, "https://code/o/r", "code"),
        (None, "alias:o/r", ""),
        (Some("o/r"), "git@github.com:me/fork", "github.com"),
        (Some("o/r"), "https://code.test/git/o/r", "code.test"),
        (Some("o/r"), "/srv/r.git", ""),
        (Some("code.test/o/r"), "git@github.com:o/r", "code.test"),
    ] {
        let gh = Gh::new();
        gh.at(repo, remote).unwrap().check().unwrap();
        let argv = gh.read("argv");
        let named = argv.split_once("--hostname ").unwrap_or_default().1;
        assert_eq!(named.trim(), host, "{remote}");
        let asked = json!({"base": "main", "owner": "o", "name": "r"});
        assert_eq!(gh.asked("Repository"), [asked]);
    }
    for remote in [
        "/srv/o/r.git",
        "file:///o/r",
        "https://u:pw@github.com/o",
        "x:-o/r",
        "-x.test:o/r",
    ] {
        let problem = Gh::new().at(None, remote).err().unwrap();
        assert_eq!(
            problem.message(),
            "the remote's address names no GitHub repository"
        );
    }
}

#[test]
fn a_refusal_is_not_retried_and_an_outage_is_bounded_and_hides_the_token() {
    let said = |status, message: &str| responds(status, "C: d", json!({"message": message}));
    let spent = json!({"message": "API rate limit exceeded"});
    let no_quota = responds(403, "X-Ratelimit-Limit: 0", spent);
    for (answer, words, tries) in [
        ("exit 4".to_owned(), "gh auth login", 1),
        (said(401, "Bad credentials"), "gh auth login", 1),
        (no_quota, "gh auth login", 1),
        (refuses("Could not resolve"), "Could not resolve", 1),
        (said(502, TOKEN), "502 [token]", 6),
        (responds(200, "C: d", "<html>".into()), "answered 200", 6),
        ("echo no route >&2; exit 1".to_owned(), "no route", 6),
    ] {
        let gh = Gh::new().answers("List", &[answer]);
        let error = propose(&gh.forge()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(gh.asked("List").len(), tries, "{error}");
    }
}

#[test]
fn a_rate_limit_is_waited_out_for_as_long_as_it_asks() {
    let spent = json!({"errors": [{"type": "RATE_LIMITED", "message": "No more"}]});
    for (refusal, minutes) in [
        (responds(403, "Retry-After: 600", Value::Null), 10),
        (responds(200, "C: d", spent), 1),
    ] {
        let gh = Gh::new().answers("List", &[refusal, listing(&[])]);
        assert_eq!(propose(&gh.forge()), Ok(8));
        assert_eq!(minutes_paused(), minutes);
        let told = TOLD.take();
        assert!(
            told.contains(&format!("waits for {minutes} minute")),
            "{told}"
        );
    }
}

#[test]
fn nothing_is_sent_during_a_rate_limit_that_is_too_long_to_wait_for() {
    let gh = Gh::new().answers("List", &[responds(429, "Retry-After: 3600", Value::Null)]);
    let forge = gh.forge();
    for error in [propose(&forge).err(), forge.merged_as(&pr()).err()] {
        let error = error.unwrap();
        assert!(
            error.message.ends_with("try again in 60 minutes"),
            "{error}"
        );
        assert_eq!(error.kind, Kind::Unavailable);
    }
    assert_eq!(gh.read("calls").lines().count(), 1);

    let gh = Gh::new().answers(
        "Repository",
        &[responds(429, "Retry-After: 0", Value::Null)],
    );
    assert!(gh.forge().check().is_err());
}

#[test]
fn a_merge_method_that_is_turned_off_is_named_unless_a_queue_merges() {
    let check = |queue: Value| {
        let repository = json!({"squashMergeAllowed": false, "mergeQueue": queue});
        let gh = Gh::new().answers("Repository", &[found(repository)]);
        gh.forge().check().map_err(ForgeError::into_problem)
    };
    assert_eq!(
        check(Value::Null).unwrap_err().message(),
        "the forge has turned off the merge method `squash`; it allows `merge` and `rebase`"
    );
    assert!(check(json!({"id": "Q"})).is_ok());
}

#[test]
fn a_pull_request_is_reused_made_or_refused_by_what_became_of_the_earlier_ones() {
    let at = |number, state, mark: &str| {
        let body = format!("Waypost-Goal: {mark}");
        json!({"number": number, "state": state, "headRefOid": OTHER, "body": body})
    };
    for (rows, number) in [
        (vec![json!({"isCrossRepository": true})], Some(8)),
        (vec![at(1, "OPEN", "G1 b")], Some(1)),
        (vec![at(1, "MERGED", MARK)], Some(8)),
        (vec![json!({"state": "MERGED"})], Some(7)),
        (vec![at(1, "CLOSED", MARK)], None),
        (vec![json!({"state": "CLOSED"})], None),
        (vec![at(1, "CLOSED", "G1 b")], Some(8)),
        (vec![at(1, "CLOSED", MARK), at(2, "CLOSED", "G1 b")], None),
        (vec![at(1, "MERGED", MARK), at(2, "CLOSED", MARK)], None),
        (vec![at(1, "CLOSED", MARK), at(2, "MERGED", MARK)], Some(8)),
        (vec![at(1, "OPEN", MARK), at(2, "CLOSED", MARK)], Some(1)),
    ] {
        let gh = Gh::new()
            .answers("List", &[listing(&rows)])
            .answers("Update", &[refuses("Forbidden")]);
        let proposed = propose(&gh.forge()).map_err(|it| it.kind);
        assert_eq!(proposed, number.ok_or(Kind::NeedsPerson), "{rows:?}");
        assert_eq!(gh.asked("Create").len(), usize::from(number == Some(8)));
    }
}

#[test]
fn a_description_has_no_token_and_keeps_its_mark_when_it_is_cut() {
    let gh = Gh::new().answers("List", &[listing(&[])]);
    let body = format!("{TOKEN}{}\nWaypost-Goal: {MARK}", "é".repeat(40_000));
    propose_with(&gh.forge(), &body).unwrap();
    let sent = gh.asked("Create")[0]["input"]["body"].to_string();
    assert!(sent.starts_with("\"[token]é") && sent.len() < 65_536);
    assert!(sent.ends_with(&format!("[cut short]\\n\\nWaypost-Goal: {MARK}\"")));
}

#[test]
fn a_closed_pull_request_stands_until_a_person_opens_another() {
    let fate = |pr, rows: &[Value]| {
        let gh = Gh::new()
            .answers("View", &[in_state("CLOSED")])
            .answers("List", &[listing(rows)]);
        let (branch, base, mark) = ("goal/G1", "main", Some(MARK));
        let work = Work {
            branch,
            base,
            mark,
            pr,
        };
        gh.forge().fate(&work).map_err(|it| it.kind)
    };
    let (known, ninth) = (pr(), PullRequest::new(9, pr().url));
    let older = json!({"number": 1, "state": "MERGED"});
    let older = std::slice::from_ref(&older);
    assert_eq!(fate(Some(&known), older), Err(Kind::NeedsPerson));
    let another = fate(Some(&known), &[json!({"number": 9})]);
    assert_eq!(another, Ok(Fate::Open(ninth)));

    let own = |state| [json!({"state": state, "body": format!("Waypost-Goal: {MARK}")})];
    assert_eq!(fate(None, older), Ok(Fate::Unknown));
    assert_eq!(fate(None, &own("CLOSED")), Err(Kind::NeedsPerson));
    let merged = Fate::Merged(pr(), oid(OTHER));
    assert_eq!(fate(None, &own("MERGED")), Ok(merged));
}

#[test]
fn a_review_is_a_comment_from_the_author_or_of_an_old_head() {
    let own = refuses("Can not approve your own pull request");
    let gh = Gh::new().answers("Review", &[own, done()]);
    for head in [HEAD, OTHER] {
        let reviewed = (gh.forge()).review(&pr(), &oid(head), ReviewVerdict::Approve, "");
        reviewed.unwrap();
    }
    let asked = gh.asked("Review");
    let events: Vec<_> = asked.iter().map(|it| &it["input"]["event"]).collect();
    assert_eq!(events, ["APPROVE", "COMMENT", "COMMENT"]);
    assert_eq!(asked[0]["input"]["commitOID"], HEAD);
}

#[test]
fn checks_that_start_late_are_waited_for_and_read_to_their_last_page() {
    let answers = [
        checks(json!([])),
        checks(json!([{"name": "test", "status": "QUEUED"}])),
        checks(json!([{"context": "deploy", "state": "PENDING"}])),
        checks(json!([run("test", "STALE")])),
        page_of_checks(json!([run("docs", "SUCCESS")]), Some("more")),
        checks(json!([run("test", "CANCELLED"), {"context": "deploy", "state": "ERROR"}])),
    ];
    let gh = Gh::new().answers("Checks", &answers);
    assert_eq!(failed_checks(&gh.forge()), ["test", "deploy"]);
    assert_eq!(gh.asked("Checks")[5]["after"], "more");
    assert!(failed_checks(&Gh::new().forge()).is_empty());
}

#[test]
fn checks_that_ask_for_a_person_or_of_a_closed_pull_request_are_no_repair_work() {
    for (conclusion, state, words) in [
        ("ACTION_REQUIRED", "OPEN", "ask for a person there: cla"),
        ("CANCELLED", "CLOSED", "reopen it"),
        ("STALE", "CLOSED", "reopen it"),
    ] {
        let gh = Gh::new()
            .answers("Checks", &[checks(json!([run("cla", conclusion)]))])
            .answers("View", &[in_state(state)]);
        let error = gh.forge().failed_checks(&pr(), &oid(HEAD)).unwrap_err();
        assert!(error.message.contains(words), "{error}");
        assert_eq!(error.kind, Kind::NeedsPerson);
    }
}

#[test]
fn waiting_for_a_check_ends_at_its_limit_or_on_cancel() {
    let gh = Gh::new().answers("Checks", &[checks(json!([run("ci", "STALE")]))]);
    let mut forge = gh.forge();
    let error = |forge: &Server| forge.failed_checks(&pr(), &oid(HEAD)).unwrap_err().message;
    assert!(error(&forge).ends_with("did not end: ci"));
    forge.pacer.sleep = |cancel, _| cancel.request();
    assert_eq!(error(&forge), "interrupted");
}

#[test]
fn a_merge_is_pinned_and_is_done_only_when_github_shows_it() {
    let gh = Gh::new().changed_by("Merge", open(), &[open(), in_state("MERGED")]);
    assert_eq!(merge(&gh.forge()), Merged::As(oid(OTHER)));
    let input = json!({
        "pullRequestId": "PR", "expectedHeadOid": HEAD, "mergeMethod": "SQUASH",
        "commitHeadline": "G1: Do it", "commitBody": "Waypost-Goal: G1",
    });
    assert_eq!(gh.asked("Merge"), [json!({"input": input})]);
    assert_waits(merge(&Gh::new().forge()), "neither merged nor queued");
}

#[test]
fn no_merge_is_asked_for_while_anything_stands_in_its_way() {
    let outcome = |gh: Gh| {
        let merged = merge(&gh.forge());
        assert!(gh.asked("Merge").is_empty() && gh.asked("Enqueue").is_empty());
        merged
    };
    let of = |changes| outcome(Gh::new().answers("View", &[view(changes)]));
    assert_eq!(of(json!({"headRefOid": OTHER})), Merged::HeadMoved);
    let merged_at = |head| of(json!({"state": "MERGED", "headRefOid": head}));
    assert_eq!(merged_at(OTHER), Merged::HeadMoved);
    assert_eq!(merged_at(HEAD), Merged::As(oid(OTHER)));
    assert_eq!(of(json!({"mergeable": "CONFLICTING"})), Merged::BaseMoved);
    assert_eq!(of(json!({"mergeStateStatus": "BEHIND"})), Merged::Behind);
    assert_waits(of(json!({"state": "CLOSED"})), "reopen");
    assert_waits(of(json!({"isDraft": true})), "draft");
    assert_waits(of(json!({"mergeable": "UNKNOWN"})), "cannot yet say");
    assert_waits(of(json!({"mergeStateStatus": "UNKNOWN"})), "cannot yet say");
    assert_waits(of(json!({"mergeStateStatus": "BLOCKED"})), "a rule");
    for review in ["REVIEW_REQUIRED", "CHANGES_REQUESTED"] {
        let blocked = json!({"mergeStateStatus": "BLOCKED", "reviewDecision": review});
        assert_waits(of(blocked), "approval");
        let queued = json!({"isMergeQueueEnabled": true, "reviewDecision": review});
        assert_waits(of(queued), "approval");
    }
    let red = checks(json!([run("optional", "FAILURE")]));
    assert_waits(outcome(Gh::new().answers("Checks", &[red])), "optional");
}

#[test]
fn a_refused_merge_says_what_must_happen() {
    let refused = |message| Gh::new().answers("Merge", &[refuses(message)]);
    assert_waits(merge(&refused("Not allowed").forge()), "Not allowed");

    let gh = refused("Base branch was modified");
    let forge = gh.forge();
    assert_eq!(
        [merge(&forge), merge(&forge)],
        [Merged::BaseMoved, Merged::BaseMoved]
    );
    assert_waits(merge(&forge), "merge it there");

    let views = [open(), open(), open(), view(json!({"headRefOid": OTHER}))];
    let gh = refused("Head branch was modified").answers("View", &views);
    assert_eq!(merge(&gh.forge()), Merged::HeadMoved);

    let gh = Gh::new()
        .answers("View", &[queue_after(&[])])
        .answers("Enqueue", &[refuses("Waiting on code owner review")]);
    assert_waits(merge(&gh.forge()), "code owner review");
}

#[test]
fn a_queued_merge_ends_as_the_queue_says() {
    let outcome = |end: String| {
        let red = checks(json!([run("e2e", "FAILURE"), run("lint", "SUCCESS")]));
        let gh = Gh::new()
            .changed_by("Enqueue", queue_after(&[]), &[queue_after(&["added"]), end])
            .answers("Checks", &[checks(json!([])), red]);
        let merged = merge(&gh.forge());
        let input = json!({"pullRequestId": "PR", "expectedHeadOid": HEAD});
        assert_eq!(gh.asked("Enqueue"), [json!({"input": input})]);
        merged
    };
    let removed = |reason| outcome(queue_after(&["added", reason]));
    let thrown_out = Merged::RemovedFromQueue(vec!["e2e".to_owned()]);
    assert_eq!(outcome(in_state("MERGED")), Merged::As(oid(OTHER)));
    assert_waits(outcome(queue_after(&["added"])), "is queued");
    assert_waits(outcome(in_state("CLOSED")), "reopen");
    assert_eq!(removed("failed_checks"), thrown_out);
    assert_eq!(removed("checks_timed_out"), thrown_out);
    assert_eq!(removed("merge_conflict"), Merged::BaseMoved);
    assert_waits(removed("manual"), "by a person");
    assert_waits(removed("queue_cleared"), "(queue cleared)");
}

#[test]
fn what_left_the_queue_goes_back_after_a_repair_but_never_against_a_person() {
    let times_queued = |events: &[&str], merges| {
        let gh = Gh::new().changed_by("Enqueue", queue_after(events), &[in_state("MERGED")]);
        let forge = gh.forge();
        (0..merges).for_each(|_| drop(merge(&forge)));
        gh.asked("Enqueue").len()
    };
    assert_eq!(times_queued(&["added"], 1), 0);
    assert_eq!(times_queued(&["added", "failed_checks"], 1), 0);
    assert_eq!(times_queued(&["added", "failed_checks"], 2), 1);
    assert_eq!(times_queued(&["added", "failed_checks", "commit"], 1), 1);
    assert_eq!(times_queued(&["added", "manual", "commit"], 2), 0);
}

#[test]
fn what_waypost_took_out_of_the_queue_may_go_back() {
    let removed = [queue_after(&["added", "manual"])];
    let gh = Gh::new().changed_by("Dequeue", queue_after(&["added"]), &removed);
    let forge = gh.forge();
    (0..2).for_each(|_| forge.withdraw(&pr()).unwrap());
    merge(&forge);
    assert_eq!(gh.asked("Dequeue"), [json!({"input": {"id": "PR"}})]);
    assert_eq!(gh.asked("Enqueue").len(), 1);
}

#[test]
fn what_the_queue_has_merged_is_not_taken_out_of_it() {
    let left = json!({"__typename": "RemovedFromMergeQueueEvent", "reason": "merged"});
    let merged = view(json!({
        "state": "MERGED", "isMergeQueueEnabled": true, "timelineItems": {"nodes": [left]},
    }));
    let gh = Gh::new()
        .answers("View", &[merged])
        .answers("Dequeue", &[refuses("Not in the queue")]);
    assert_eq!(gh.forge().withdraw(&pr()), Ok(()));
    assert!(gh.asked("Dequeue").is_empty());
}
