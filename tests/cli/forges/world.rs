//! A repository with a forge, a scripted implementer and a scripted reviewer.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use serde_json::{Value, json};

use super::{PullRequest, Site};
use crate::sandbox::{Ran, Sandbox};

/// `hold POINT` stands still, once, if the test has asked for that point.
const HOLD: &str = r#"mv ~/hold-"$1" ~/held 2>/dev/null || exit 0
while [ -e ~/held ]; do sleep 0.05; done"#;
const IMPLEMENTER: &str = r#"cat > ~/prompt; env >> ~/seen
echo "attempt $WAYPOST_ATTEMPT" > "$WAYPOST_GOAL.txt""#;
const REVIEWER: &str = r#"env >> ~/seen; git rev-parse HEAD > ~/reviewed; hold review
if rm ~/object 2>/dev/null; then verdict=changes_requested; else verdict=approve; fi
echo "{\"verdict\": \"$verdict\", \"body\": \"Read it: $verdict.\"}" > "$WAYPOST_RESULT_FILE""#;

/// [`HOLD`], for a server on one of the test's own threads.
pub(super) fn hold(home: &Utf8Path, point: &str) {
    if std::fs::rename(home.join(format!("hold-{point}")), home.join("held")).is_ok() {
        while home.join("held").exists() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub(super) struct World<S> {
    pub(super) sandbox: Sandbox,
    pub(super) site: S,
}

impl<S: Site> World<S> {
    pub(super) fn new() -> Self {
        let sandbox = Sandbox::repository(&[("README.md", "An app.\n")]);
        sandbox.stand_in("hold", HOLD);
        sandbox.stand_in("implementer", IMPLEMENTER);
        sandbox.stand_in("reviewer", REVIEWER);
        sandbox.write(".git/info/exclude", ".supervisor/\n");
        let site = S::open(&sandbox);
        sandbox.git(&format!("push --quiet {} main", site.address(&sandbox)));
        let world = Self { sandbox, site };
        world.merge_by("squash");
        world.set_goals(&["G1"]);
        world
    }

    pub(super) fn merge_by(&self, method: &str) {
        let settings = json!({
            "implementer": {"command": ["implementer"]},
            "reviewer": {"command": ["reviewer"]},
            "setup": ["env >> ~/seen"],
            "verify": ["env | tee -a ~/seen; echo $(ls) >> ~/verified; test ! -e broken"],
            "versionControl": {"remote": "origin", "forge": self.site.settings(), "mergeMethod": method},
        });
        self.sandbox
            .write(".supervisor/project.json", settings.to_string());
    }

    pub(super) fn set_goals(&self, ids: &[&str]) {
        let goal = |id| {
            json!({
                "id": id, "title": "Write `a` --note", "acceptance": ["The note is there."],
                "verify": [format!("test -f {id}.txt")],
            })
        };
        let goals = json!({"goals": ids.iter().map(goal).collect::<Vec<_>>()});
        self.sandbox
            .write(".supervisor/goals.json", goals.to_string());
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.sandbox.waypost_command(words);
        command.envs(self.site.tokens());
        command
    }

    pub(super) fn foreman(&self, words: &str) -> Ran {
        self.waypost(&format!("foreman {words}"))
    }

    pub(super) fn waypost(&self, words: &str) -> Ran {
        self.sandbox.run(&mut self.command(words))
    }

    /// A project whose one step, `s1`, is still to do.
    pub(super) fn write_plan(&self) {
        let plan = "## Steps\n### s1 Write\n- actor: agent\n- verify: test -f s1.txt\n";
        let _ = std::fs::remove_dir_all(self.sandbox.path("projects"));
        self.sandbox.write("projects/app/PLAN.md", plan);
        (self.sandbox).write("projects/app/PROJECT.md", "---\nowner: ada\n---\n# App\n");
    }

    /// Loses waypost's state, and keeps the repository.
    pub(super) fn forget_state(&self) {
        fs_err::remove_dir_all(self.sandbox.path(".supervisor")).unwrap();
        self.merge_by("squash");
        self.set_goals(&["G1"]);
    }

    /// Leaves only what a fresh clone has.
    pub(super) fn forget_everything(&self) {
        self.forget_state();
        self.sandbox.git("update-ref -d refs/notes/waypost");
    }

    /// The commit that the reviewer saw last.
    pub(super) fn reviewed(&self) -> String {
        self.sandbox.read("../home/reviewed").trim().to_owned()
    }

    pub(super) fn first_goal(&self) -> Value {
        self.foreman("status --json").json()["goals"][0].take()
    }

    /// Starts a run, and returns once it stands still at `point`.
    pub(super) fn run_until(&self, point: &str) -> Held<'_> {
        self.start_until("foreman run", point)
    }

    pub(super) fn start_until(&self, words: &str, point: &str) -> Held<'_> {
        self.start_in(".", words, point)
    }

    /// The same, in the clone at `folder`.
    pub(super) fn start_in(&self, folder: &str, words: &str, point: &str) -> Held<'_> {
        self.sandbox.write(&format!("../home/hold-{point}"), "");
        let mut command = self.command(words);
        command.current_dir(self.sandbox.path(folder));
        let piped = command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut held = Held {
            sandbox: &self.sandbox,
            child: Some(piped.spawn().unwrap()),
        };
        held.arrive();
        held
    }

    #[track_caller]
    pub(super) fn only_pull_request(&self) -> PullRequest {
        let mut all = self.site.pull_requests(&self.sandbox);
        assert_eq!(all.len(), 1, "{all:?}");
        all.remove(0)
    }

    /// Runs git in a colleague's clone, freshly fetched.
    pub(super) fn colleague(&self, line: &str) -> String {
        if self.sandbox.path("../colleague").exists() {
            self.sandbox.git("-C ../colleague fetch --quiet --prune");
        } else {
            let address = self.site.address(&self.sandbox);
            self.sandbox
                .git(&format!("clone --quiet {address} ../colleague"));
        }
        self.sandbox.git(&format!("-C ../colleague {line}"))
    }

    pub(super) fn colleague_adds(&self, file: &str, branch: &str) {
        self.colleague(&format!("checkout --quiet --detach origin/{branch}"));
        self.sandbox
            .write(&format!("../colleague/{file}"), "theirs\n");
        let git = |line: &str| self.sandbox.git(&format!("-C ../colleague {line}"));
        git("add --all");
        git("commit --quiet --message Theirs");
        git(&format!("push --quiet origin HEAD:refs/heads/{branch}"));
    }

    /// The files of the base on the forge, with spaces between.
    pub(super) fn files_on_base(&self) -> String {
        self.colleague("ls-tree --name-only origin/main")
            .replace('\n', " ")
    }
}

/// A run that stands still. It does not outlive a failed test.
pub(super) struct Held<'a> {
    sandbox: &'a Sandbox,
    child: Option<Child>,
}

impl Held<'_> {
    pub(super) fn has_ended(&mut self) -> bool {
        self.child.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    pub(super) fn go_towards(&self, point: &str) {
        self.sandbox.write(&format!("../home/hold-{point}"), "");
        self.release();
    }

    /// Returns once it stands still.
    #[track_caller]
    pub(super) fn arrive(&mut self) {
        let started = Instant::now();
        while !self.sandbox.path("../home/held").exists() {
            if self.has_ended() || started.elapsed() > Duration::from_secs(120) {
                panic!("the run never came to its point:\n{}", self.kill());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn release(&self) {
        let _ = std::fs::remove_file(self.sandbox.path("../home/held"));
    }

    pub(super) fn finish(&mut self) -> Ran {
        self.release();
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        self.sandbox.finished(output)
    }

    pub(super) fn kill(&mut self) -> Ran {
        self.child.as_mut().unwrap().kill().unwrap();
        self.finish()
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
