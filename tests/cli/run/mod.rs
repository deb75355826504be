//! `waypost run`.

mod changed_tests;
mod durability;
mod false_failures;
mod false_passes;
mod formats;
mod planning;
mod whole_runs;

use std::ops::Deref;

use serde_json::Value;

use crate::sandbox::{Ran, Sandbox};

const ROOT: &str = ".supergoal/greet";

const ROADMAP: &str = "\
# Roadmap: A friendly greeter
**Task:** Greet people by name, and document how.

## Phase 1 - Greet by name
**Acceptance criteria:**
- [mechanical] `greet Ada` prints `Hello, Ada`
- [mechanical] The script parses
**Deliverables:** `src/greet.sh`
**Mandatory commands:**
- `sh tests/greet.sh`
**Allowed paths:** `src/`

## Phase 2 - Polish & Harden
**Acceptance criteria:**
- [mechanical] The tests still pass
- [human] The guide reads well
- No name is ever logged
**Deliverables:** `docs/*.md`
**Mandatory commands:**
- `sh tests/greet.sh`
- `sh -n src/greet.sh`
**Evidence:** `diffs/summary.txt`
**Allowed paths:** `docs/`
**Dependencies:** 1
";

const TEST: &str = r#"said=$(sh src/greet.sh Ada)
[ "$said" = 'Hello, Ada' ] || { echo "FAIL: expected 'Hello, Ada', got '$said'"; exit 1; }
echo '1 passed'
"#;

/// A small project with a run in it.
struct Project {
    sandbox: Sandbox,
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    /// With a roadmap and nothing more.
    fn planned() -> Self {
        let files = [
            ("tests/greet.sh", TEST),
            ("src/greet.sh", "echo Hi\n"),
            ("README", "A greeter\n"),
        ];
        let project = Self {
            sandbox: Sandbox::repository(&files),
        };
        project.put("ROADMAP.md", ROADMAP);
        project
    }

    fn handed_off() -> Self {
        let project = Self::planned();
        project.kernel("compile ROOT").exits(0);
        project.kernel("handoff ROOT").exits(0);
        project
    }

    /// With phase 1 ready to be checked.
    fn at_first_check() -> Self {
        let project = Self::handed_off();
        project.do_phase(1);
        project.kernel("exec ROOT 1").exits(0);
        project
    }

    /// With both gates passed.
    fn at_audit() -> Self {
        let project = Self::at_first_check();
        project.kernel("gate-phase ROOT 1").exits(0);
        project.do_phase(2);
        project.kernel("exec ROOT 2").exits(0);
        project.kernel("gate-phase ROOT 2").exits(0);
        project
    }

    fn do_phase(&self, phase: u32) {
        if phase == 1 {
            self.write("src/greet.sh", "echo \"Hello, $1\"\n");
        } else {
            self.write("docs/guide.md", "Run `greet NAME`.\n");
            self.put("evidence/phase-2/diffs/summary.txt", "Added the guide.\n");
        }
    }

    /// `waypost run` and `line`, in which ROOT stands for the run's folder.
    fn kernel(&self, line: &str) -> Ran {
        self.waypost(&format!("run {}", line.replace("ROOT", ROOT)))
    }

    /// Writes a file of the run.
    fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.write(&format!("{ROOT}/{name}"), contents);
    }

    /// Reads a file of the run.
    fn get(&self, name: &str) -> String {
        self.read(&format!("{ROOT}/{name}"))
    }

    fn remove(&self, path: &str) {
        fs_err::remove_file(self.path(&path.replace("ROOT", ROOT))).unwrap();
    }

    fn manifest(&self) -> Value {
        serde_json::from_str(&self.get("run.json")).unwrap()
    }

    fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut manifest = self.manifest();
        change(&mut manifest);
        self.put("run.json", manifest.to_string());
    }

    /// The run's status, then each phase's.
    fn statuses(&self) -> String {
        let manifest = self.manifest();
        let all = [&manifest["run"]]
            .into_iter()
            .chain(manifest["phases"].as_array().unwrap());
        Vec::from_iter(all.map(|it| it["status"].as_str().unwrap())).join(" ")
    }

    fn report(&self) -> String {
        self.kernel("report ROOT")
            .exits(0)
            .says("RUN_REPORT_WRITTEN [TOP]/");
        self.get("report.html")
    }
}
