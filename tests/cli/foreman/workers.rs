//! Turns and checks on workers. They are real ones, behind a stand-in for `ssh` that gives each host a
//! home of its own. `cargo xtask cluster-test` has the real engines.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, eventually, goal, goals, until_file};

/// Makes `ssh HOST` run `before`, and then a worker. Its children get `$HOST` and `$WORKER`, its process id.
pub(crate) fn hosts(yard: &Yard, before: &str) {
    let (top, waypost) = (&yard.top, env!("CARGO_BIN_EXE_waypost"));
    yard.stand_in(
        "ssh",
        &format!(
            r#"export TOP='{top}' HOST="$5" HOME="{top}/hosts/$5" WORKER=$$
mkdir -p "$HOME"; cd "$HOME"; echo 'Welcome!'
{before}
exec '{waypost}' worker"#
        ),
    );
}

pub(crate) fn on_hosts(names: &[&str]) -> Value {
    json!({ "engine": "ssh", "hosts": names })
}

/// Whether any file that the workers have kept, or any object in a repository there, holds `text`.
pub(crate) fn hosts_hold(yard: &Yard, text: &str) -> bool {
    let all = yard.sh(
        r#"cd "$TOP/hosts"; find . -type f -exec cat {} +
for objects in $(find "$PWD" -type d \( -name objects -o -name store \)); do
    GIT_DIR="$TOP/work/.git" GIT_OBJECT_DIRECTORY="$objects" git cat-file --batch-all-objects --batch 2> /dev/null
done"#,
    );
    assert_holds(&all, &["A calculator"]);
    all.contains(text)
}

fn yard(agent: &str, before: &str, settings: Value) -> Yard {
    let yard = Yard::one(agent, settings);
    hosts(&yard, before);
    yard
}

fn lines(yard: &Yard, name: &str) -> Vec<String> {
    Vec::from_iter(yard.read(&format!("../{name}")).lines().map(str::to_owned))
}

#[test]
fn agents_checks_and_the_reviewer_run_on_workers_and_the_receipts_say_where() {
    let agent = format!(
        r#"echo "agent $HOST $(git describe --tags --abbrev=0) $(cat build/tool)" >> "$TOP/where"; echo working; {HONEST}; git add -A; git commit -qm 'Its own commit'; echo more > src/more.txt"#
    );
    let settings = json!({
        "workers": on_hosts(&["a"]),
        "reviewer": { "command": ["reviewer"] },
        "setup": ["mkdir -p build; echo installed > build/tool"],
        "verify": ["sh runner.sh", r#"echo "check $HOST $(cat build/tool)" >> "$TOP/where""#],
    });
    let yard = yard(&agent, "", settings);
    yard.agent(
        "reviewer",
        r#"echo "reviewer $HOST $(cat src/more.txt)" >> "$TOP/where"; echo '{"verdict": "approve"}' > "$WAYPOST_RESULT_FILE""#,
    );
    yard.git("tag --annotate --message 1 v1");
    yard.foreman("run").exits(0);

    assert_eq!(
        yard.read("src/G1.txt") + &yard.read("src/more.txt"),
        "G1\nmore\n"
    );
    let mut places = lines(&yard, "where");
    places.sort();
    places.dedup();
    assert_eq!(
        places,
        [
            "agent a v1 installed",
            "check a installed",
            "reviewer a more"
        ]
    );
    assert_holds(
        &yard.read(".supervisor/logs/G1/attempt-1.log"),
        &["working"],
    );
    let evidence = ".supervisor/run/evidence/G1/attempt-1";
    assert_holds(
        &yard.read(&format!("{evidence}/check-3.log")),
        &["2 passed, 0 failed"],
    );
    assert_holds(
        &yard.read(&format!("{evidence}/check-3.receipt.json")),
        &[r#""machine": "a""#],
    );
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["; on `a`"],
    );
    yard.foreman("doctor").exits(0).says("a has done a job");
}

#[test]
fn a_goal_lands_through_workers_that_listen_and_nothing_reaches_their_logs() {
    // As in a cluster: each job has a temporary folder of its own, no input, and a log for its output.
    let job = r#"export TMPDIR="$(mktemp -d "$HOME/XXX")"; echo >> "$HOME/started"
{ "$0" worker --listen; echo $? >> "$HOME/ended"; } < /dev/null >> "$HOME/log" 2>&1 &
"$0" worker --connect; wait"#;
    let yard = Yard::one(HONEST, json!({}));
    let home = format!("HOME={}", yard.top);
    let command = ["env", &home, "sh", "-c", job, env!("CARGO_BIN_EXE_waypost")];
    yard.settings(json!({ "workers": { "engine": "command", "command": command } }));
    yard.commit("Settings");
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("src/G1.txt"), "G1\n");

    let jobs = lines(&yard, "started").len();
    assert_eq!(lines(&yard, "ended"), vec!["0"; jobs]);
    assert_eq!(yard.read("../log"), "");
    yard.foreman("doctor").exits(0).says("has done a job, on ");
    yard.waypost("worker --listen --connect").exits(2);
}

#[test]
fn one_job_runs_a_goals_lines_on_the_base_and_on_its_work() {
    let line = r#"echo "$WORKER $(ls src | grep -c G1)" >> "$TOP/runs"; test -f src/G1.txt"#;
    let own = super::yard::goal("G1", json!({ "verify": [line] }));
    let yard = Yard::new(HONEST, json!({ "workers": on_hosts(&["a"]) }), vec![own]);
    hosts(&yard, "");
    yard.foreman("run").exits(0);
    let runs = lines(&yard, "runs");
    let job = runs[0].split(' ').next().unwrap();
    assert_eq!(runs[..2], [format!("{job} 0"), format!("{job} 1")]);
    assert_eq!(yard.goal("G1")["grade"], "proven");
}

#[test]
fn only_what_run_names_is_sent_and_post_merge_lines_never_are() {
    for (run, wanted) in [("checks", "here a here"), ("agents", "a here here")] {
        let yard = yard("", "", json!({}));
        let note = |what| format!(r#"echo "{what} ${{HOST:-here}}" >> {}/where"#, yard.top);
        yard.agent("agent", &format!("{}; {HONEST}", note("agent")));
        yard.settings(json!({
            "workers": { "engine": "ssh", "hosts": ["a"], "run": [run] },
            "verify": [format!("test ! -e src/G1.txt || {}", note("check"))],
            "postMerge": [note("publish")],
        }));
        yard.commit("Settings");
        yard.foreman("run").exits(0);
        let all = lines(&yard, "where");
        let first = |what| all.iter().find_map(|it| it.strip_prefix(what)).unwrap();
        assert_eq!(
            ["agent ", "check ", "publish "].map(first).join(" "),
            wanted
        );
    }
}

#[test]
fn a_workers_list_of_format_1_is_read_and_added_to() {
    let yard = yard(HONEST, "", json!({ "workers": on_hosts(&["a"]) }));
    yard.foreman("run").exits(0);
    let list = yard.sh("find ../hosts -name held.json");
    let sample = include_str!("../../formats/held-1/held.json");
    yard.write(&list, sample);
    let more = json!({ "goals": goals(&["G1", "G2"]) });
    yard.write(".supervisor/goals.json", more.to_string());
    yard.commit("Add a goal");
    yard.foreman("run").exits(0);

    let [old, new] = [sample, &yard.read(&list)].map(|text| {
        serde_json::from_value::<Vec<String>>(text.parse::<Value>().unwrap()["bases"].take())
    });
    let (old, new) = (old.unwrap(), new.unwrap());
    assert!(
        !old.is_empty() && new.len() > old.len() && new.ends_with(&old),
        "{new:?}"
    );
}

#[test]
fn a_worker_that_dies_hangs_or_has_another_version_costs_no_attempt() {
    let once =
        |name: &str, harm: &str| format!(r#"if mkdir "$TOP/{name}" 2> /dev/null; then {harm}; fi"#);
    let agent = [
        once(
            "killed",
            "echo lost > src/lost.txt; kill -KILL $WORKER; exit 1",
        ),
        once("hung", "kill -STOP $WORKER; exit 1"),
        once(
            "evicted",
            r#"head -c 6000000 /dev/urandom > src/kept.txt; echo '{"costUsd": 2}' > "$WAYPOST_RESULT_FILE"
kill -TERM $WORKER; sleep 60"#,
        ),
        HONEST.to_owned(),
    ];
    let check = format!(
        "test ! -e src/G1.txt || {}",
        once("check-killed", "kill -KILL $WORKER; exit 1")
    );
    let settings = json!({
        "workers": { "engine": "ssh", "hosts": ["old", "a", "b", "c"], "silenceSeconds": 5 },
        "verify": [check],
        "limits": { "maxAttempts": 1, "reruns": 0 },
    });
    let before = r#"[ "$HOST" != old ] || { echo 'waypost-worker 0.0.1+1 old'; exit; }"#;
    let yard = yard(&agent.join("\n"), before, settings);
    let ran = yard.foreman("run").exits(0).says("it has waypost 0.0.1+1");
    ran.says("it was silent for 5 s").says("it was told to end");
    assert_eq!(
        (yard.turns().as_str(), yard.landed().split(' ').count()),
        ("G1 G1 G1 G1", 1)
    );
    assert_eq!(yard.goal("G1")["costUsd"], 2.0);
    assert!(yard.path("../check-killed").exists());
    assert!(yard.path("src/kept.txt").exists() && !yard.path("src/lost.txt").exists());
}

#[test]
fn with_every_host_down_the_goal_waits_and_goes_on_when_one_is_back() {
    let down = r#"[ -e "$TOP/up" ] || { echo 'No route to host' >&2; exit 255; }"#;
    let settings = json!({ "workers": { "engine": "ssh", "hosts": ["a"], "run": ["agents"] }, "limits": { "maxAttempts": 1 } });
    let yard = yard(HONEST, down, settings);
    let ran = yard.foreman("run");
    assert_ne!(ran.status, Some(0));
    ran.says("is set aside").says("No route to host");
    yard.foreman("doctor").exits(1).says("No route to host");
    yard.write("../up", "");
    yard.foreman("run").exits(0);
}

#[test]
fn ctrl_c_ends_a_remote_turn_and_keeps_its_work_and_a_killed_run_leaves_no_worker() {
    let agent = format!(
        r#"turn=$(wc -l < "$TOP/agent-turns" | tr -d ' '); echo "$turn" >> src/turns.txt; echo "busy $turn"
[ "$turn" = 3 ] || {{ echo "$$ $WORKER" > "$TOP/pids-$turn"; sleep 600; }}; {HONEST}"#
    );
    let yard = yard(&agent, "", json!({ "workers": on_hosts(&["a"]) }));
    // As `git lfs install` leaves it, with no file that uses it.
    yard.git("config filter.unused.clean cat");
    for (turn, signal) in [(1, "INT"), (2, "KILL")] {
        let run = yard.spawn("foreman run");
        let pids = yard.wait_for(&format!("pids-{turn}"));
        let log = || std::fs::read_to_string(yard.path(".supervisor/logs/G1/attempt-1.log"));
        eventually("the live log", || {
            log().is_ok_and(|it| it.contains(&format!("busy {turn}")))
        });
        yard.signal(signal, run.id());
        yard.finish(run);
        eventually("the worker's end", || {
            !pids.split(' ').any(|pid| yard.is_alive(pid))
        });
    }
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("src/turns.txt"), "1\n3\n");
}

#[test]
fn a_repair_goes_back_to_its_host_with_the_conflict_as_git_left_it() {
    let agent = format!(
        r#"echo "$WAYPOST_GOAL $HOST $PWD" >> "$TOP/where"
if git rev-parse -q --verify MERGE_HEAD > /dev/null; then
    git diff --name-only --diff-filter=U > "$TOP/conflicted"
    printf 'G1\nG2\n' > README.md
else
    touch "$TOP/$WAYPOST_GOAL"; {}; {}
    echo "$WAYPOST_GOAL" > README.md; {HONEST}
fi"#,
        until_file("G1"),
        until_file("G2")
    );
    let settings = json!({ "workers": { "engine": "ssh", "hosts": ["a", "b", "c"], "slots": 2 } });
    let yard = Yard::new(&agent, settings, goals(&["G1", "G2"]));
    hosts(&yard, "");
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("README.md"), "G1\nG2\n");
    assert_eq!(yard.read("../conflicted"), "README.md\n");
    let places = lines(&yard, "where");
    assert!(
        matches!(&places[..], [one, other, repair] if one == repair || other == repair),
        "{places:?}"
    );
}

#[test]
fn a_worker_gets_the_files_that_a_job_needs_and_keeps_none_of_them() {
    let settings = json!({
        "workers": on_hosts(&["a"]),
        "implementer": { "command": ["sh", "my agent.sh"] },
        "copy": [".env"],
        "verify": ["grep -q SECRET .env", r#"test -z "$(git remote)""#],
    });
    let notes = json!({ "sources": ["notes.txt"], "deliverables": ["made.txt"], "verify": ["cat src/G1.txt > made.txt"] });
    let yard = Yard::new("", settings, vec![goal("G1", notes)]).with_remote();
    hosts(&yard, "");
    yard.write(".env", "SECRET=hunter2\n");
    yard.write("notes.txt", "from the notes\n");
    yard.write(
        "my agent.sh",
        r#"grep -q SECRET .env && git add --force .env && git rm -q --cached .env &&
cat "$(grep -o "$HOME[^\`]*notes.txt" "$WAYPOST_PROMPT_FILE")" > src/G1.txt"#,
    );
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("made.txt"), "from the notes\n");
    assert!(!hosts_hold(&yard, "hunter2"));
}

#[test]
fn an_edit_to_the_working_copy_during_a_remote_turn_is_not_lost() {
    let agent = format!(
        r#"echo > "$TOP/started"; {}; echo agents > README.md; mkdir src/d; echo agents > src/d/a; {HONEST}"#,
        until_file("edited")
    );
    let yard = yard(&agent, "", json!({ "workers": on_hosts(&["a"]) }));
    let run = yard.spawn("foreman run");
    yard.wait_for("started");
    let copy = yard.working_copy("G1");
    yard.write(&format!("{copy}/src/mine.txt"), "mine\n");
    yard.write(&format!("{copy}/README.md"), "my words\n");
    yard.write(&format!("{copy}/src/d"), "my file\n");
    yard.write("../edited", "");
    yard.finish(run).exits(0).says("you both changed README.md");
    assert_eq!(
        yard.read("src/mine.txt") + &yard.read("README.md") + &yard.read("src/d/a"),
        "mine\nagents\nagents\n"
    );
    let patch = yard.read(".supervisor/run/evidence/G1/edited-meanwhile.patch");
    assert_holds(&patch, &["+my words", "+my file"]);
}

#[test]
fn a_shallow_clone_works_and_a_repository_with_filtered_files_is_refused() {
    let yard = yard(HONEST, "", json!({ "workers": on_hosts(&["a"]) }));
    yard.commit("Second");
    yard.sh(r#"mv .git "$TOP/full.git"; git clone -q --depth 1 --no-checkout "file://$TOP/full.git" "$TOP/cut"; mv "$TOP/cut/.git" .git; git reset -q"#);
    yard.foreman("run").exits(0);

    yard.write(".gitattributes", "*.md filter=lfs\n");
    yard.commit("Use LFS");
    yard.foreman("run")
        .exits(2)
        .says("passes README.md through a filter");
}

#[test]
fn the_first_file_with_a_filter_lands_neither_plain_nor_unseen() {
    let attributes = "echo '*.sec filter=crypt' > .gitattributes";
    for (run, before, agent) in [
        ("agents", attributes, "true"),
        ("checks", attributes, "true"),
        ("agents", "true", attributes),
    ] {
        let agent = format!("{agent}; echo secret > k.sec; {HONEST}");
        let workers = json!({ "engine": "ssh", "hosts": ["a"], "run": [run] });
        let yard = yard(&agent, "", json!({ "workers": workers }));
        yard.sh(&format!(
            "{before}; git config filter.crypt.clean 'tr a-z n-za-m'"
        ));
        yard.commit("Encrypt");
        let ran = yard.foreman("run").says("through a filter");
        assert_ne!(ran.status, Some(0));
        assert_eq!(yard.git("log --all --oneline -- k.sec"), "");
    }
}

#[test]
fn a_worker_fetches_a_submodule_by_its_relative_address() {
    let settings = json!({ "workers": on_hosts(&["a"]), "verify": ["test -f lib/README.md"] });
    let allow = "git config --global protocol.file.allow always";
    let yard = yard(HONEST, allow, settings).with_remote();
    yard.sh(&format!(
        r#"{allow}; git clone -q --bare . "$TOP/lib.git"; git submodule -q add ../lib.git lib"#
    ));
    yard.commit("Add a submodule");
    yard.foreman("run").exits(0);
}

#[test]
fn what_an_agent_writes_comes_back_whatever_the_workers_git_makes_of_it() {
    let agent = format!(
        r#"printf 'a\r\n' > src/fixture.log; echo > src/notes.mine; echo agents > made
for it in loose added; do git init -q src/$it; echo $it > src/$it/f; done
git -C src/added add f; git -C src/added -c user.name=A -c user.email=a@example.test commit -qm f; git add src/added
{HONEST}"#
    );
    let own = "git config --global core.autocrlf true; mkdir -p .config/git; echo '*.log' > .config/git/ignore";
    let settings = json!({ "workers": on_hosts(&["a"]), "setup": ["echo setup > made"] });
    let yard = yard(&agent, own, settings);
    yard.sh(r#"echo '*.mine' > "$TOP/ignore"; git config core.excludesFile "$TOP/ignore""#);
    let ran = yard.foreman("run").exits(0);
    ran.says("src/loose/ had a `.git`")
        .says("`made` is left out");
    let landed = ["fixture.log", "loose/f", "added/f"].map(|it| yard.read(&format!("src/{it}")));
    assert_eq!(landed.concat(), "a\r\nloose\nadded\n");
    assert!(!yard.path("made").exists() && !yard.path("src/notes.mine").exists());
    assert_eq!(
        yard.read(".supervisor/run/evidence/G1/left-out/made"),
        "agents\n"
    );
}

#[test]
fn the_next_job_removes_what_a_killed_worker_of_format_1_has_left() {
    let yard = yard(HONEST, "", json!({ "workers": on_hosts(&["a"]) }));
    yard.foreman("run").exits(0);
    let folder = yard.sh("find ../hosts -name turn-1");
    yard.write(&format!("{folder}/.env"), "SECRET=hunter2\n");
    yard.write(
        &format!("{folder}.busy"),
        include_str!("../../formats/busy-1/turn-1.busy"),
    );
    yard.write(
        ".supervisor/goals.json",
        json!({ "goals": goals(&["G1", "G2"]) }).to_string(),
    );
    yard.commit("Add a goal");
    yard.foreman("run").exits(0);
    assert!(!hosts_hold(&yard, "hunter2"));
}
