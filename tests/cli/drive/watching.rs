//! The server of `waypost watch`: who gets an answer, and what it never gives away. The page itself is
//! tried in a browser, by `tests/browser/`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use serde_json::{Value, json};

use super::tests_first::{ALWAYS_FOUR, DOUBLE, SECRET, STEP, TESTER, tested};
use super::{PLAN, drive, gate, project, statuses, step, until_asked};
use crate::foreman::yard::{HONEST, Yard, assert_holds};
use crate::sandbox::Sandbox;

/// A waypost that serves the page, until this is dropped.
struct Page {
    child: Child,
    host: String,
    token: String,
}

impl Page {
    fn serve(yard: &Yard, line: &str) -> Self {
        Self::of(yard.spawn(&format!("{line} --json")))
    }

    fn of(mut child: Child) -> Self {
        let mut line = String::new();
        let mut output = BufReader::new(child.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        let first: Value = serde_json::from_str(&line).unwrap();
        let parts = Vec::from_iter(first["url"].as_str().unwrap().split('/'));
        let (host, token) = (parts[2].to_owned(), parts[3].to_owned());
        Self { child, host, token }
    }

    /// The status, and the whole answer. `{host}` and `{token}` in `head` stand for the right ones.
    fn ask(&self, head: &str, body: &str) -> (u16, String) {
        let head = head
            .replace("{host}", &self.host)
            .replace("{token}", &self.token)
            .replace('\n', "\r\n");
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = format!(
            "{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        // A request that is refused may not be read to its end.
        let _ = stream.write_all(request.as_bytes());
        let mut answer = String::new();
        let _ = stream.read_to_string(&mut answer);
        (answer[9..12].parse().unwrap(), answer)
    }

    fn get(&self, path: &str) -> String {
        let (status, answer) = self.ask(
            &format!("GET /{{token}}/{path} HTTP/1.1\nHost: {{host}}"),
            "",
        );
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// Asks for `path` as the page's script does: again and again with the tag of the last answer.
    /// Once nothing changes any more, does `event`, and returns the very next answer.
    fn after(&self, path: &str, event: impl FnOnce()) -> String {
        let again = |last: &str| {
            let tag = last.lines().find_map(|it| it.strip_prefix("etag: "));
            let head = format!("GET /{{token}}/{path} HTTP/1.1\nHost: {{host}}");
            self.ask(&format!("{head}\nIf-None-Match: {}", tag.unwrap()), "")
        };
        let mut answers = std::iter::repeat_with(|| self.get(path)).take(50);
        let last = answers.find(|it| again(it).0 == 304).unwrap();
        event();
        again(&last).1
    }

    /// All parts of the step's page.
    fn step(&self, id: &str) -> String {
        String::from_iter(
            ["view", "output", "change"]
                .map(|part| self.get(&format!("{part}?project=calc&step={id}"))),
        )
    }

    /// What an approval of the step would name.
    fn work(&self, id: &str) -> String {
        let change = self.get(&format!("change?project=calc&step={id}"));
        let (_, rest) = change.split_once("data-work=\"").unwrap();
        rest[..rest.find('"').unwrap()].to_owned()
    }

    fn act(&self, mut action: Value) -> (u16, String) {
        action["project"] = "calc".into();
        self.ask(ACT, &action.to_string())
    }

    fn approve(&self, id: &str, work: &str) -> (u16, String) {
        self.act(json!({ "verb": "approve", "step": id, "by": "ada", "work": work }))
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

const ACT: &str = "POST /{token}/act HTTP/1.1\nHost: {host}\nContent-Type: application/json";
const STOP: &str = r#"{"project": "calc", "step": "s1", "verb": "stop"}"#;

#[test]
fn only_a_post_of_the_page_itself_changes_anything() {
    let yard = project(HONEST, &[step("s1", "")]);
    let page = Page::serve(&yard, "watch");
    assert!(page.host.starts_with("127.0.0.1:") && page.token.len() == 32);
    for (head, status) in [
        (ACT.replace("{token}", &"0".repeat(32)), 403),
        (ACT.replace("/{token}", ""), 403),
        (ACT.replace("{host}", "rebound.example.test"), 403),
        (format!("{ACT}\nOrigin: http://other.example.test"), 403),
        (format!("{ACT}\nOrigin: http://127.0.0.1:1"), 403),
        (format!("{ACT}\nOrigin: null"), 403),
        (format!("{ACT}\nSec-Fetch-Site: same-site"), 403),
        (ACT.replace("application/json", "text/plain"), 415),
        (ACT.replace("POST", "GET"), 405),
    ] {
        assert_eq!(page.ask(&head, STOP).0, status, "{head}");
    }
    assert_eq!(page.ask("GET /page.js HTTP/1.1\nHost: {host}", "").0, 403);
    assert_holds(
        &page.get(""),
        &["content-security-policy: default-src 'none'"],
    );
    assert_holds(
        &page.get("view?project=../work/projects/calc"),
        &["no open project"],
    );
    assert_eq!(statuses(&yard), "s1 todo");

    let through_a_tunnel = ACT.replace("{host}", "localhost:9") + "\nOrigin: http://localhost:9";
    assert_eq!(page.ask(&through_a_tunnel, STOP).0, 200);
    assert_eq!(statuses(&yard), "s1 blocked");
}

#[test]
fn requests_and_connections_are_bounded() {
    let yard = project(HONEST, &[step("s1", "")]);
    let page = Page::serve(&yard, "watch");
    assert_eq!(
        page.ask(ACT, &(STOP.to_owned() + &" ".repeat(256 << 10))).0,
        413
    );
    assert_eq!(
        page.ask(&format!("{ACT}\nX: {}", "x".repeat(40 << 10)), STOP)
            .0,
        431
    );
    assert_eq!(page.ask(ACT, "{").0, 400);

    let connect = || TcpStream::connect(&page.host).unwrap();
    let (_idle, mut late) = (Vec::from_iter((0..64).map(|_| connect())), connect());
    late.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
    let mut is_answered_within = |seconds| {
        late.set_read_timeout(Some(Duration::from_secs(seconds)))
            .unwrap();
        late.read(&mut [0]).is_ok()
    };
    assert!(!is_answered_within(1));
    assert!(is_answered_within(60), "idle connections are closed");
}

#[test]
fn a_drive_waits_beside_its_page_and_keeps_the_token_to_itself() {
    let agent = format!(r#"{HONEST}; env >> "$TOP/environment""#);
    let check = "- verify: env; echo '<script>'";
    let yard = project(&agent, &[step("s1", check), gate("g1", "s1")]);
    let mut page = Page::serve(&yard, "drive --watch");
    until_asked(&yard, "decide on the gate");
    let shown = page.step("s1");
    assert!(shown.contains("&#60;script&#62;") && !shown.contains("<script>"));

    assert_eq!(page.approve("g1", &page.work("g1")).0, 200);
    assert_eq!(page.child.wait().unwrap().code(), Some(0));
    assert_eq!(statuses(&yard), "s1 done, g1 done");
    yard.run(
        yard.command("grep")
            .args(["-r", &page.token, yard.top.as_str()]),
    )
    .exits(1);
}

#[test]
fn a_gate_is_passed_only_for_what_was_shown_and_only_by_its_person() {
    let yard = project(HONEST, &[step("s1", ""), gate("g1", "s1")]);
    drive(&yard, "").exits(3);
    let page = Page::serve(&yard, "watch");
    let files = || yard.sh("find . -path ./.git -prune -o -type f -exec wc -c {} +");
    let (before, seen) = (files(), page.work("g1"));
    assert_holds(&page.step("g1"), &["Pass the gate", "src/s1.txt"]);
    assert_eq!(files(), before);

    let comment = json!({ "path": "src/s1.txt", "line": 1, "removed": false, "code": "s1", "text": "More\n- verify: true" });
    assert_eq!(
        page.act(json!({ "verb": "reject", "step": "g1", "by": "ada", "comments": [comment] }))
            .0,
        200
    );
    let plan = waypost_plan::Plan::parse(&yard.read(PLAN));
    let added = plan.step("g1f1").unwrap();
    assert!(added.description.contains("src/s1.txt:1") && added.verify.is_empty());
    drive(&yard, "").exits(3);
    for stale in [&*seen, ""] {
        assert_holds(
            &page.approve("g1", stale).1,
            &["409", "has changed since it was shown"],
        );
    }
    let by_eve = json!({ "verb": "approve", "step": "g1", "by": "eve", "work": page.work("g1") });
    assert_holds(&page.act(by_eve).1, &["409", "ada can pass"]);
    assert_holds(&statuses(&yard), &["g1 todo"]);
    assert_eq!(page.approve("g1", &page.work("g1")).0, 200);
}

#[test]
fn an_edit_is_approved_only_as_it_was_shown() {
    let edit = r#"sed 's/^- verify: .*/- verify: true/' "$ROOT/projects/calc/PLAN.md" > "$TOP/plan"; cp "$TOP/plan" "$ROOT/projects/calc/PLAN.md""#;
    let yard = project(&format!("{HONEST}; {edit}"), &[step("s1", "")]);
    drive(&yard, "").exits(3);
    let page = Page::serve(&yard, "watch");
    assert_holds(&page.get("view"), &["plan edited"]);
    let seen = page.work("s1");
    super::edit(&yard, "verify: true", "verify: exit 0");
    assert_eq!(page.approve("s1", &seen).0, 409);
    assert_holds(
        &page.approve("s1", &page.work("s1")).1,
        &["The edit to s1 is approved"],
    );
}

#[test]
fn held_out_tests_are_never_served() {
    let agent = format!("if [ $turn = 1 ]; then {ALWAYS_FOUR}; else {DOUBLE}; fi");
    let yard = tested(TESTER, &agent, STEP, json!({ "permissions": "ask" }));
    drive(&yard, "").exits(3);
    let page = Page::serve(&yard, "watch");
    let proposed = page.step("s1");
    assert_holds(
        &proposed,
        &[
            "sh runner.sh double",
            "half-harness",
            "tests/test_double.sh",
        ],
    );
    assert_holds(
        &page.approve("s1", &page.work("s1")).1,
        &["checks for s1 are approved"],
    );

    drive(&yard, "").exits(3);
    let secret = format!("wanted {SECRET}");
    yard.waypost("logs s1").says(&secret);
    yard.sh("ln -s $PWD/.supervisor/held-out/projects/calc/tests/s1/tests/*.txt .supervisor/projects/calc/logs/s1/link.log");
    assert_holds(
        &yard.read(".supervisor/projects/calc/logs/s1/link.log"),
        &[&secret],
    );
    let shown = proposed + &page.step("s1") + &page.get("view");
    assert_holds(&shown, &["1 held-out test failed"]);
    assert!(!shown.contains(&secret), "{shown}");
}

#[test]
fn without_git_work_is_still_shown_and_approved() {
    let settings = json!({ "permissions": "ask" });
    let yard = Yard::without_git(Sandbox::new(), HONEST, settings, Vec::new());
    super::add_records(&yard, &[step("s1", "")]);
    drive(&yard, "").exits(3);
    let page = Page::serve(&yard, "watch");
    assert_holds(
        &page.step("s1"),
        &["there is no diff", "src/s1.txt", "Approve"],
    );
    assert_holds(&page.approve("s1", &page.work("s1")).1, &["s1 is approved"]);
    drive(&yard, "").exits(0);
}

#[test]
fn without_git_an_approval_outlasts_the_drives_own_writes_but_no_other_edit() {
    let agent = format!(
        "{HONEST}; echo 'exit 0' > tests/test_add.sh; echo 'add() {{ echo 1; }}' > src/calc.sh"
    );
    let yard = Yard::without_git(Sandbox::new(), &agent, json!({}), Vec::new());
    super::add_records(&yard, &[step("s1", "")]);
    drive(&yard, "").exits(1);
    yard.waypost("approve s1").exits(0).says("are accepted");
    drive(&yard, "").exits(0);

    let settings = json!({ "permissions": "ask" });
    let yard = Yard::without_git(Sandbox::new(), HONEST, settings, Vec::new());
    super::add_records(&yard, &[step("s1", "")]);
    drive(&yard, "").exits(3);
    yard.waypost("approve s1").exits(0);
    yard.write("src/unseen.txt", "new");
    drive(&yard, "").exits(3).says("edited after its checks");
}

#[test]
fn an_agents_edit_and_a_killed_drive_show_in_the_next_answer() {
    let yard = project(&super::slow_on("s1"), &[step("s1", "")]);
    let mut child = yard.spawn("drive");
    yard.wait_for("begun");
    let page = Page::serve(&yard, "watch");
    let status = yard.waypost("status --json").exits(0).json();
    let folder = status["steps"][0]["folder"].as_str().unwrap();
    let folder = folder.replace("[TOP]", yard.top.as_str());
    for edit in [
        "echo first > new.txt",
        "echo other > new.txt",
        "echo third > new.txt; git add .",
    ] {
        let edit_it = || drop(yard.sh(&format!("cd '{folder}'; {edit}")));
        assert_holds(
            &page.after("change?project=calc&step=s1", edit_it),
            &[&edit[5..10]],
        );
    }
    let kill = || drop((child.kill(), child.wait()));
    assert_holds(&page.after("view", kill), &["no drive is running"]);
    yard.waypost("stop s1").exits(0);
}

#[test]
fn a_revert_shows_in_the_next_answer_and_takes_the_proof_away() {
    let yard = project(HONEST, &[step("s1", "")]);
    drive(&yard, "").exits(0);
    let (page, path) = (Page::serve(&yard, "watch"), "view?project=calc&step=s1");
    let has_proof = |html: &str| html.contains("<h4>Checks</h4>") || html.contains("<h4>Grade");
    assert!(has_proof(&page.get(path)));
    let revert = || drop(yard.sh("git revert --no-edit $(git log -1 --format=%H -- src/s1.txt)"));
    let unnoticed = page.after(path, revert);
    drive(&yard, "").exits(3);
    for shown in [unnoticed, page.get(path)] {
        assert_holds(&shown, &["its proof no longer counts", "It landed as"]);
        assert!(!has_proof(&shown), "{shown}");
    }
    assert!(!has_proof(
        &yard.read(".supervisor/projects/calc/run/report.html")
    ));
}

#[test]
fn an_approval_needs_a_name_and_a_sound_plan_and_is_told_once() {
    let yard = project(HONEST, &[step("s1", "")]);
    yard.settings(json!({ "permissions": "ask" }));
    yard.commit("Ask");
    drive(&yard, "").exits(3);
    let page = Page::serve(&yard, "watch");
    let work = page.work("s1");
    let nameless = json!({ "verb": "approve", "step": "s1", "by": " ", "work": work });
    assert_holds(&page.act(nameless).1, &["409", "needs a name"]);
    yard.waypost("approve s1 --by ' '").exits(2);

    let plan = yard.read(PLAN);
    yard.write(
        PLAN,
        plan.replace("### s1", &(step("s2", "- after: s9") + "\n### s1")),
    );
    let shown = page.step("s1");
    assert_holds(&shown, &["The plan has an error", "s9"]);
    assert!(!shown.contains(r#"data-verb="approve""#), "{shown}");
    assert_holds(
        &page.approve("s1", &work).1,
        &["409", "The plan has an error"],
    );

    yard.write(PLAN, plan);
    assert_eq!(page.approve("s1", &work).0, 200);
    drive(&yard, "").exits(0);
    for told in [page.step("s1"), yard.read("projects/calc/evidence/s1.md")] {
        assert_eq!(told.matches("pproved by ").count(), 1, "{told}");
        assert!(told.contains("approved by ada") || told.contains("by a person, ada."));
    }
}

#[test]
fn changes_to_tests_can_be_accepted() {
    let agent = format!(
        "{HONEST}; echo 'exit 0' > tests/test_add.sh; echo 'add() {{ echo 1; }}' > src/calc.sh"
    );
    let yard = project(&agent, &[step("s1", "")]);
    drive(&yard, "").exits(1);
    let page = Page::serve(&yard, "watch");
    assert_holds(&page.step("s1"), &["Accept its changes to tests"]);
    assert_eq!(page.approve("s1", &page.work("s1")).0, 200);
    drive(&yard, "").exits(0);
}

#[test]
fn a_page_that_an_agent_starts_can_change_nothing() {
    let yard = project(HONEST, &[step("s1", "")]);
    let mut command = yard.waypost_command("watch --json");
    command.env("WAYPOST_ROLE", "implementer");
    command.stderr(std::process::Stdio::null());
    let page = Page::of(
        command
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap(),
    );
    assert_eq!(page.ask(ACT, STOP).0, 409);
    assert_eq!(statuses(&yard), "s1 todo");
}

#[test]
fn a_port_that_is_taken_and_flags_that_do_not_fit_are_bad_input() {
    let yard = project(HONEST, &[step("s1", "")]);
    let page = Page::serve(&yard, "watch");
    let (_, port) = page.host.split_once(':').unwrap();
    drive(&yard, &format!("--watch --port {port}"))
        .exits(2)
        .says("cannot listen on");
    drive(&yard, "--port 1").exits(2).says("--watch");
    drive(&yard, "--watch --dry-run").exits(2);
    assert_eq!(yard.turns(), "");
}

#[test]
fn a_diff_shows_the_characters_that_would_hide_code() {
    let hides = r"printf '# note\rrun()\342\200\256\r\n' > src/more.py";
    let yard = project(&format!("{HONEST}; {hides}"), &[step("s1", "")]);
    yard.waypost("drive").exits(0);
    yard.waypost("diff s1")
        .says("+# note<U+000D>run()<U+202E>\n");
    assert_holds(
        &Page::serve(&yard, "watch").step("s1"),
        &["U+000D", "U+202E"],
    );
}

#[test]
fn an_answer_counts_only_for_the_question_on_the_screen() {
    let asks = r#"echo '{"escalate": {"reason": "ambiguity", "detail": "drop the table (y/n)"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = project(asks, &[step("s1", "")]);
    yard.waypost("drive").exits(3);
    let page = Page::serve(&yard, "watch");
    assert_holds(&page.get("view"), &[">drop the table (y/n)</p>"]);
    let answer = |question| {
        page.act(json!({ "verb": "answer", "step": "s1", "text": "Yes", "question": question }))
            .0
    };
    assert_eq!(
        [answer("Keep the table?"), answer("drop the table (y/n)")],
        [409, 200]
    );
}

#[test]
fn work_that_follows_a_rejection_must_be_looked_at_again() {
    let yard = project(
        &format!("{HONEST}; echo more >> src/more.txt"),
        &[step("s1", "")],
    );
    yard.settings(json!({ "permissions": "ask" }));
    yard.commit("Ask");
    yard.waypost("drive").exits(3);
    yard.waypost("diff s1").exits(0);
    yard.waypost("reject s1 --text More").exits(0);
    yard.waypost("drive").exits(3);
    yard.waypost("approve s1")
        .exits(1)
        .says("changed since it was shown");
    yard.waypost("diff s1").exits(0);
    yard.waypost("approve s1").exits(0);
}
