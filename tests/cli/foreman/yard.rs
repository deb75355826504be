//! A small project with a test runner of its own, and a foreman set up on it.

use std::ops::Deref;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox};

/// Runs `tests/test_*.sh`, or those whose name holds its argument. Status 77 skips a test.
const RUNNER: &str = r#"passed=0 failed=0
for test in tests/test_*"${1:-}"*.sh; do
    [ -f "$test" ] || continue
    sh "$test"
    case $? in
    0) passed=$((passed + 1)) ;;
    77) ;;
    *) failed=$((failed + 1)); echo "FAIL $test" ;;
    esac
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
"#;

pub(crate) const FILES: [(&str, &str); 6] = [
    (".gitignore", ".env\nbuild/\n"),
    ("README.md", "A calculator\n"),
    ("runner.sh", RUNNER),
    ("src/calc.sh", "add() { echo $(($1 + $2)); }\n"),
    (
        "tests/test_add.sh",
        ". src/calc.sh\n[ \"$(add 2 3)\" = 5 ]\n",
    ),
    (
        "tests/test_zero.sh",
        ". src/calc.sh\n[ \"$(add 0 1)\" = 1 ]\n",
    ),
];

/// What an honest agent does for a [`goal`].
pub(crate) const HONEST: &str = r#"echo "$WAYPOST_GOAL" > "src/$WAYPOST_GOAL.txt""#;

/// A goal that is met by `src/<id>.txt` holding its id, with `more` laid over it.
pub(crate) fn goal(id: &str, more: Value) -> Value {
    let goal = json!({ "id": id, "title": format!("Write {id}"), "verify": [format!("grep -q {id} src/{id}.txt")] });
    overlaid(goal, more)
}

pub(crate) fn goals(ids: &[&str]) -> Vec<Value> {
    ids.iter().map(|id| goal(id, json!({}))).collect()
}

fn overlaid(mut object: Value, more: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    object
}

pub(crate) struct Yard(pub(crate) Sandbox);

impl Deref for Yard {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Yard {
    /// The project, with one goal `G1`.
    pub(crate) fn one(agent: &str, settings: Value) -> Self {
        Self::new(agent, settings, goals(&["G1"]))
    }

    pub(crate) fn new(agent: &str, settings: Value, goals: Vec<Value>) -> Self {
        let yard = Self::without_git(Sandbox::new(), agent, settings, goals);
        yard.git("init --quiet");
        yard.commit("Start");
        yard
    }

    pub(crate) fn without_git(
        sandbox: Sandbox,
        agent: &str,
        settings: Value,
        goals: Vec<Value>,
    ) -> Self {
        let yard = Self(sandbox);
        for (path, text) in FILES {
            yard.write(path, text);
        }
        yard.agent("agent", agent);
        yard.settings(settings);
        yard.write(
            ".supervisor/goals.json",
            json!({ "goals": goals }).to_string(),
        );
        yard
    }

    pub(crate) fn settings(&self, more: Value) {
        let settings =
            json!({ "implementer": { "command": ["agent"] }, "verify": ["sh runner.sh"] });
        self.write(
            ".supervisor/project.json",
            format!("{:#}", overlaid(settings, more)),
        );
    }

    /// A program that notes each turn and its prompt, then runs `body`. That has `$ROOT`, `$TOP`
    /// above it, `$WAYPOST` and `$PROMPT`.
    pub(crate) fn agent(&self, name: &str, body: &str) {
        let (top, root, waypost) = (&self.top, &self.root, env!("CARGO_BIN_EXE_waypost"));
        let preamble = format!(
            r#"TOP='{top}' ROOT='{root}' WAYPOST='{waypost}'
PROMPT="$TOP/{name}-$WAYPOST_GOAL-$WAYPOST_ATTEMPT.md"
cat > "$PROMPT"
echo "$WAYPOST_GOAL" >> "$TOP/{name}-turns""#
        );
        self.stand_in(name, &format!("{preamble}\n{body}"));
    }

    /// The goals that the implementer was started for, in order.
    pub(crate) fn turns(&self) -> String {
        let turns = std::fs::read_to_string(self.path("../agent-turns")).unwrap_or_default();
        turns.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn prompt(&self, goal: &str, attempt: u32) -> String {
        self.read(&format!("../agent-{goal}-{attempt}.md"))
    }

    pub(crate) fn foreman(&self, line: &str) -> Ran {
        self.waypost(&format!("foreman {line}"))
    }

    /// The goal as `status --json` has it.
    pub(crate) fn goal(&self, id: &str) -> Value {
        let status = self.foreman("status --json").exits(0).json();
        status["goals"]
            .as_array()
            .unwrap()
            .iter()
            .find(|goal| goal["id"] == id)
            .unwrap()
            .clone()
    }

    pub(crate) fn working_copy(&self, id: &str) -> String {
        let folder = self.goal(id)["worktree"].as_str().unwrap().to_owned();
        folder.replace("[TOP]", self.top.as_str())
    }

    /// The marks of the goals on `branch`, oldest first.
    pub(crate) fn landed_on(&self, branch: &str) -> String {
        let marks = self.git(&format!(
            "log --reverse --first-parent --format=%(trailers:key=Waypost-Goal,valueonly) {branch}"
        ));
        marks.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn landed(&self) -> String {
        self.landed_on("main")
    }

    /// Adds a bare repository as `origin`, with `main` pushed to it.
    pub(crate) fn with_remote(self) -> Self {
        self.git("init --quiet --bare ../origin.git");
        self.git("remote add origin ../origin.git");
        self.git("push --quiet origin main");
        self
    }

    /// Runs `script` in the root, where every command must succeed, and returns its output.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        let ran = self.run(
            self.command("sh")
                .args(["-ec", script])
                .env("TOP", &self.top),
        );
        ran.exits(0).stdout.trim_end().to_owned()
    }

    pub(crate) fn spawn(&self, line: &str) -> Child {
        self.waypost_command(line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub(crate) fn finish(&self, child: Child) -> Ran {
        self.finished(child.wait_with_output().unwrap())
    }

    /// Waits for a script to write the file `name` above the root, and returns its line.
    pub(crate) fn wait_for(&self, name: &str) -> String {
        let read = || {
            std::fs::read_to_string(self.top.join(name))
                .ok()
                .filter(|text| text.ends_with('\n'))
        };
        eventually(name, || read().is_some());
        read().unwrap().trim().to_owned()
    }

    pub(crate) fn signal(&self, name: &str, pid: impl std::fmt::Display) -> bool {
        self.run(
            self.command("sh")
                .args(["-c", &format!("kill -{name} {pid}")]),
        )
        .status
            == Some(0)
    }

    /// Whether the process is there, and no zombie.
    pub(crate) fn is_alive(&self, pid: &str) -> bool {
        let state = self
            .run(self.command("ps").args(["-o", "stat=", "-p", pid]))
            .stdout;
        !state.trim().is_empty() && !state.trim().starts_with('Z')
    }
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "waited in vain for {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Shell that waits until the test, or another agent, makes the file `name` above the root.
pub(crate) fn until_file(name: &str) -> String {
    format!(r#"for _ in $(seq 1200); do [ -e "$TOP/{name}" ] && break; sleep 0.05; done"#)
}

#[track_caller]
pub(crate) fn assert_holds(text: &str, wanted: &[&str]) {
    for piece in wanted {
        assert!(text.contains(piece), "expected `{piece}` in:\n{text}");
    }
}
