use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::super::gitea::Gitea;
use super::*;

/// A server on loopback. `answer` gets a request's method and path within the repository, and
/// every earlier request.
struct Fake {
    forge: Server,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Fake {
    fn new(answer: impl Fn(&str, &[String]) -> (u16, Value) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let forge = forge_at(&listener, &launcher(&[("T", TOKEN)]));
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (request, body) = read_request(&stream);
                let mut seen = seen.lock().unwrap();
                let (status, json) = answer(&request, &seen);
                seen.push(format!("{request} {body}"));
                let head = format!("HTTP/1.1 {status} X\r\nLocation: /moved\r\nConnection: close");
                let later = if status == 429 {
                    "\r\nRetry-After: 300"
                } else {
                    ""
                };
                write!(stream, "{head}{later}\r\n\r\n{json}").unwrap();
            }
        });
        Self { forge, requests }
    }

    fn asked(&self, start: &str) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter(|it| it.starts_with(start))
            .cloned()
            .collect()
    }
}

fn forge_at(listener: &TcpListener, launcher: &Launcher) -> Server {
    let url = format!("http://{}/", listener.local_addr().unwrap());
    hurried(
        Gitea::new(&url, "o/r", "T", None, launcher).unwrap(),
        launcher,
    )
}

fn read_request(stream: &TcpStream) -> (String, String) {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert!(head.contains(&format!("authorization: token {TOKEN}")));
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: "));
    let mut body = String::new();
    let mut rest = reader.take(length.map_or(0, |it| it.parse().unwrap()));
    rest.read_to_string(&mut body).unwrap();
    (
        head[0]
            .replace("/api/v1/repos/o/r", "")
            .replace(" HTTP/1.1", ""),
        body,
    )
}

fn row(number: u64, branch: &str, base: &str) -> Value {
    json!({
        "number": number, "html_url": pr().url, "state": "open", "merged": false,
        "head": {"label": branch, "ref": "refs/pull/7/head", "sha": HEAD, "repo_id": 1},
        "base": {"ref": "main", "sha": base, "repo_id": 1},
    })
}

fn no_checks() -> (u16, Value) {
    (
        200,
        json!({"state": "", "total_count": 0, "statuses": null}),
    )
}

#[test]
fn a_pull_request_is_found_past_a_short_page_and_not_in_a_fork() {
    let fake = Fake::new(|request, _| {
        let mut forks = row(1, "goal/G1", BASE);
        forks["head"]["repo_id"] = 2.into();
        match request.rsplit_once("page=").map(|it| it.1) {
            Some("1") => (200, json!([forks, row(2, "other", BASE)])),
            Some("2") => (200, json!([row(7, "goal/G1", BASE)])),
            _ => (200, json!([])),
        }
    });
    assert_eq!(propose(&fake.forge), Ok(7));
    assert_eq!(
        fake.asked("P"),
        [r#"PATCH /pulls/7 {"body":"Proof, and [token]\nWaypost-Goal: G1 a"}"#]
    );
}

#[test]
fn a_pull_request_that_was_closed_long_ago_is_not_replaced() {
    let fake = Fake::new(|request, _| {
        let mut closed = row(7, "goal/G1", BASE);
        closed["state"] = "closed".into();
        match request {
            "GET /pulls/main/goal%2FG1" => (200, closed),
            "GET /pulls?state=closed&limit=50&page=1" => (200, json!([row(9, "other", BASE)])),
            "GET /pulls?state=closed&limit=50&page=2" => (200, json!([closed])),
            _ => (200, json!([])),
        }
    });
    assert_eq!(propose(&fake.forge).unwrap_err().kind, Kind::NeedsPerson);
    assert!(fake.asked("P").is_empty());
}

#[test]
fn a_repository_that_was_just_pushed_to_has_no_pull_requests() {
    let fate = |fake: Fake| {
        fake.forge.fate(&Work {
            branch: "goal/G1",
            base: "main",
            mark: Some(MARK),
            pr: None,
        })
    };
    let still_empty = Fake::new(|request, _| match request {
        "GET " => (200, json!({"empty": true})),
        _ => (404, Value::Null),
    });
    let noticed_meanwhile = Fake::new(|request, earlier| match (request, earlier) {
        (_, []) => (404, Value::Null),
        ("GET ", _) => (200, json!({"empty": false})),
        _ => (200, json!([])),
    });
    assert_eq!(fate(still_empty), Ok(Fate::Unknown));
    assert_eq!(fate(noticed_meanwhile), Ok(Fate::Unknown));
    assert!(fate(Fake::new(|_, _| (404, Value::Null))).is_err());
}

#[test]
fn retry_after_is_obeyed() {
    let fake = Fake::new(|_, earlier| match earlier {
        [] => (429, Value::Null),
        _ => (200, row(7, "goal/G1", BASE)),
    });
    assert_eq!(fake.forge.merged_as(&pr()), Ok(None));
    assert_eq!((minutes_paused(), fake.asked("GET").len()), (5, 2));
}

#[test]
fn a_creation_whose_answer_was_lost_is_not_repeated() {
    let fake = Fake::new(|request, earlier| {
        let is_made = earlier.iter().any(|it| it.starts_with("POST"));
        match request {
            "POST /pulls" => (502, Value::Null),
            _ if is_made && request.ends_with("page=1") => (200, json!([row(7, "goal/G1", BASE)])),
            _ => (200, json!([])),
        }
    });
    assert_eq!(propose(&fake.forge), Ok(7));
    assert_eq!(fake.asked("POST").len(), 1);
}

#[test]
fn a_warning_passes_and_a_red_check_on_a_later_page_is_seen() {
    let fake = Fake::new(|request, _| match request.rsplit("page=").next().unwrap() {
        "GET /pulls/7" => (200, row(7, "goal/G1", BASE)),
        "1" => (
            200,
            json!({"statuses": [{"context": "a", "status": "warning"}]}),
        ),
        "2" => (
            200,
            json!({"statuses": [{"context": "b", "status": "error"}]}),
        ),
        _ => no_checks(),
    });
    assert_eq!(failed_checks(&fake.forge), ["b"]);
}

/// Refuses the first `times` merges. From the first of them on, the base is at `base`.
fn refusing(status: u16, body: Value, times: usize, base: &'static str) -> Fake {
    Fake::new(move |request, earlier| {
        let merges = earlier.iter().filter(|it| it.starts_with("POST")).count();
        let mut pr = row(7, "goal/G1", if merges == 0 { BASE } else { base });
        (pr["merged"], pr["merge_commit_sha"]) = ((merges > times).into(), OTHER.into());
        match request {
            "POST /pulls/7/merge" if merges < times => (status, body.clone()),
            "POST /pulls/7/merge" | "GET /pulls/7" => (200, pr),
            _ => no_checks(),
        }
    })
}

#[test]
fn try_again_later_is_believed_for_a_while() {
    let later = || json!({"message": "Please try again later"});
    let soon = refusing(405, later(), 2, BASE);
    assert_eq!(merge(&soon.forge), Merged::As(oid(OTHER)));
    assert!(soon.asked("POST")[2].contains(&format!(r#""Do":"squash","head_commit_id":"{HEAD}""#)));
    assert_eq!(
        merge(&refusing(405, later(), 99, OTHER).forge),
        Merged::BaseMoved
    );
    assert_waits(
        merge(&refusing(405, later(), 99, BASE).forge),
        "try again later",
    );
}

#[test]
fn each_refusal_of_a_merge_has_its_meaning() {
    let outcome = |status, body| merge(&refusing(status, body, 99, BASE).forge);
    let saying = |message| json!({"message": message});
    assert_eq!(outcome(409, saying("head out of date")), Merged::HeadMoved);
    assert_eq!(
        outcome(409, json!({"StdOut": "CONFLICT"})),
        Merged::BaseMoved
    );
    assert_eq!(
        outcome(405, saying("The head branch is behind the base branch")),
        Merged::Behind
    );
    for why in [
        "Work in progress",
        "status checks",
        "enough approvals",
        "requested changes",
    ] {
        assert_waits(outcome(405, saying(why)), why);
    }
}

#[test]
fn a_forge_that_will_not_let_us_in_says_why_and_no_redirect_is_followed() {
    for (status, body, words) in [
        (
            401,
            json!({"message": TOKEN}),
            "does not accept the token in T",
        ),
        (403, json!({"message": TOKEN}), "answered 403 [token]"),
        (404, Value::Null, "see that o/r is there"),
        (301, Value::Null, "a redirect"),
        (200, Value::Null, "does not answer as Gitea"),
        (200, json!({"permissions": {"push": false}}), "may not push"),
    ] {
        let fake = Fake::new(move |_, _| (status, body.clone()));
        let error = fake.forge.check().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(fake.asked("GET").len(), 1);
    }
}

#[test]
fn a_request_that_hangs_ends_on_cancel() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let launcher = launcher(&[("T", TOKEN)]);
    let forge = forge_at(&listener, &launcher);
    std::thread::scope(|scope| {
        let checked = scope.spawn(|| forge.check());
        let _unanswered = listener.accept().unwrap();
        launcher.cancel().request();
        assert_eq!(checked.join().unwrap(), Err(ForgeError::new("interrupted")));
    });
}

#[test]
fn bad_settings_are_refused_without_quoting_a_secret() {
    let launcher = launcher(&[("T", TOKEN), ("PASTED", "token s3cret")]);
    for (url, repo, variable, words) in [
        ("forge.test", "o/r", "T", "`url` is not"),
        ("https://u:s3cret@forge.test", "o/r", "T", "`url` is not"),
        ("https://forge.test", "o/..", "T", "`repo` is not"),
        (
            "https://forge.test",
            "o/r",
            "UNSET",
            "UNSET, the forge's `tokenEnv`, is not set",
        ),
        (
            "https://forge.test",
            "o/r",
            "PASTED",
            "PASTED is not a token",
        ),
        ("https://forge.test", "o/r", HEAD, "looks like a token"),
    ] {
        let control = crate::config::VersionControl {
            forge: gitea_settings(url, repo, variable),
            ..Default::default()
        };
        let made = hosted(&control, "main", "", "/".into(), &launcher);
        let said = made.err().unwrap().to_string();
        assert!(
            said.contains(words) && !said.contains("s3cret") && !said.contains(HEAD),
            "{said}"
        );
    }
}
