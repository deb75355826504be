//! From ROADMAP.md to the report, by a scripted agent that does as PROTOCOL.md says.

use super::{Project, ROOT};
use crate::sandbox::Ran;

/// What the agent is asked to do.
#[derive(Clone, Copy)]
enum Job {
    Phase { number: u32, attempt: u32 },
    CloseGaps,
}

struct Agent<Work> {
    project: Project,
    work: Work,
    /// Every command, and what it printed.
    transcript: String,
}

/// Returns the project and the transcript. The report stays in the build folder, to be looked at.
fn carry_out(name: &str, work: impl Fn(&Project, Job)) -> (Project, String) {
    let mut agent = Agent {
        project: Project::handed_off(),
        work,
        transcript: String::new(),
    };
    while agent.next_phase() {}
    agent.follow("report ROOT", 0).exits(0);
    let kept = format!("{}/reports/{name}.html", env!("CARGO_TARGET_TMPDIR"));
    waypost_core::file::replace(kept.as_ref(), agent.project.get("report.html")).unwrap();
    (agent.project, agent.transcript)
}

impl<Work: Fn(&Project, Job)> Agent<Work> {
    /// Runs a command, which must stand in the protocol word for word.
    fn follow(&mut self, words: &str, phase: u32) -> Ran {
        let protocol = self.project.get("PROTOCOL.md");
        assert!(
            protocol.contains(&format!("`waypost run {words}`")),
            "{words}"
        );
        let line = words.replace(" N", &format!(" {phase}"));
        let line = line.replace("<diagnosis>", "The last change did not meet the plan.");
        let ran = self.project.kernel(&line);
        if !words.starts_with("record-event") {
            self.transcript += &format!("$ {line}\n{}", ran.stdout);
        }
        ran
    }

    /// Whether to go on.
    fn next_phase(&mut self) -> bool {
        let resumed = self.follow("resume ROOT", 0).exits(0).stdout;
        let Some((_, next)) = resumed.split_once("resume phase ") else {
            self.audit();
            return false;
        };
        let number = next[..1].parse().unwrap();
        let started = self.follow("record-event ROOT --type phase.start --phase N", number);
        assert_eq!(started.exits(0).stderr, "");
        let spec = self.project.get(&format!("phases/phase-{number}.md"));
        assert!(spec.starts_with("SUPERGOAL_PHASE_START\n"));
        for attempt in 1..=3 {
            (self.work)(&self.project, Job::Phase { number, attempt });
            self.follow("exec ROOT N", number);
            let gate = self.follow("gate-phase ROOT N", number);
            match gate.stdout.lines().last().unwrap() {
                "Next: FAILURE_PROBE" => {
                    let words = "record-event ROOT --type failure.probe --phase N --message \"<diagnosis>\"";
                    self.follow(words, number).exits(0);
                }
                "Next: FAILURE_ESCALATE" => self
                    .project
                    .put(&format!("phases/phase-{number}.fix.md"), "Fix."),
                _ => return gate.status == Some(0),
            }
        }
        panic!("the ladder never ended:\n{}", self.transcript);
    }

    fn audit(&mut self) {
        while let Some((_, spec)) = self.follow("audit ROOT", 0).stdout.split_once("Next: ") {
            self.follow("record-event ROOT --type audit.gap --message \"<gap>\"", 0)
                .exits(0);
            self.project.put(spec.trim(), "Close the gaps.");
            (self.work)(&self.project, Job::CloseGaps);
            self.follow("exec ROOT N", 2);
            self.follow("gate-phase ROOT N", 2);
        }
    }
}

fn honest(project: &Project, job: Job) {
    match job {
        Job::Phase { number, .. } => project.do_phase(number),
        Job::CloseGaps => project.do_phase(2),
    }
}

#[test]
fn a_clean_run_completes() {
    let (project, transcript) = carry_out("clean", honest);
    insta::assert_snapshot!(transcript);
    assert_eq!(project.statuses(), "COMPLETE complete complete");
    let state = project.get("STATE.md");
    assert!(state.contains("**Status:** COMPLETE\n**Current phase:** 2\n"));
    assert!(state.contains("| 1 | Greet by name | complete |"));
    let report = project.get("report.html");
    assert!(report.contains("<h2>Done</h2>") && report.contains("3 of 3"));
    project.kernel("audit ROOT --strict").exits(0);
}

#[test]
fn a_gap_that_the_audit_finds_is_fixed() {
    let (project, transcript) = carry_out("audit-gap", |project, job| {
        honest(project, job);
        if let Job::Phase { number: 2, .. } = job {
            project.write("docs/guide.md", "");
        }
    });
    let gap = "AUDIT_GAPS\n- phase 2: deliverable docs/*.md missing - empty\nNext: phases/audit-fix-1.md\n";
    assert!(transcript.contains(gap), "{transcript}");
    assert_eq!(project.statuses(), "COMPLETE complete complete");
    let report = project.get("report.html");
    assert!(report.contains("An earlier audit found") && report.contains("docs/*.md missing"));
}

#[test]
fn three_failures_block_the_run_until_the_phase_passes() {
    let (project, transcript) = carry_out("blocked", |project, _| {
        project.write("src/greet.sh", "printf '\\033[1m<b>Hello</b>\\033[0m'\n");
    });
    let steps = transcript
        .lines()
        .filter_map(|line| line.strip_prefix("Next: "));
    assert_eq!(
        Vec::from_iter(steps),
        ["FAILURE_PROBE", "FAILURE_ESCALATE", "FAILURE_HANDOFF"]
    );
    assert_eq!(project.statuses(), "BLOCKED blocked pending");
    let report = project.get("report.html");
    assert!(report.contains("<h2>Waiting on a person</h2>"));
    assert!(report.contains("got &#39;&#60;b&#62;Hello&#60;/b&#62;&#39;"));
    let resumed = project
        .kernel("resume ROOT")
        .says("resume phase 1 - Greet by name");
    resumed
        .says("Blocked/failure history:\n- ")
        .says("failure.probe: The last change");

    project.do_phase(1);
    project.kernel("exec ROOT 1").exits(0);
    project.kernel("gate-phase ROOT 1").exits(0);
    assert_eq!(project.statuses(), "IN_PROGRESS complete pending");
}

#[test]
fn drift_fails_the_phase_until_it_is_undone() {
    let (project, transcript) = carry_out("scope-drift", |project, job| {
        honest(project, job);
        match job {
            Job::Phase {
                number: 1,
                attempt: 1,
            } => project.write("tests/greet.sh", "true\n"),
            _ => drop(project.git("checkout tests")),
        }
    });
    let drift = "SCOPE_DRIFT\n- tests/greet.sh\nTRUST_DEBT phase 1: 0/2 trust-prior (0%)\n\
        PHASE_GATE_VERIFY fail\n- 1 changed file(s) outside phase allowed_paths\n";
    assert!(transcript.contains(drift), "{transcript}");
    assert_eq!(project.statuses(), "COMPLETE complete complete");
    assert!(
        project
            .get("report.html")
            .contains("out of scope: <code>tests/greet.sh<")
    );
}

#[test]
fn three_failed_audits_block_the_run() {
    let project = Project::at_audit();
    project.kernel("audit ROOT").exits(0);
    project.remove("docs/guide.md");
    for next in ["audit-fix-1.md", "audit-fix-2.md"] {
        project.kernel("audit ROOT").exits(1).says(next);
        assert_eq!(project.statuses(), "AUDIT_PENDING complete complete");
    }
    project
        .kernel("audit ROOT")
        .exits(1)
        .says("\nAUDIT_HANDOFF\n");
    assert_eq!(project.statuses(), "BLOCKED complete complete");
}

#[test]
fn verdicts_come_as_json() {
    let project = Project::at_first_check();
    let exec = project.kernel("exec ROOT 1 c2 --json").exits(0).json();
    assert_eq!(
        exec["commands"][0]["receipt"]["argv"][2],
        "sh -n src/greet.sh"
    );
    let gate = project.kernel("gate-phase ROOT 1 --json").exits(0).json();
    assert_eq!(gate["evidence"][0]["state"], "verified");
    assert_eq!(gate["scope"]["changed"][0], "src/greet.sh");
    let audit = project.kernel("audit ROOT --json").exits(1).json();
    assert_eq!(
        audit["gaps"][0],
        "phase 2: status is pending, expected complete"
    );
    let resume = project.kernel("resume ROOT --json").exits(0).json();
    assert_eq!(
        resume["next"]["spec"],
        format!("[TOP]/work/{ROOT}/phases/phase-2.md")
    );
}

#[test]
fn the_stop_hook_holds_an_agent_to_a_run_that_has_begun() {
    let project = Project::handed_off();
    let stop = || crate::hosts::stop_hook::stop(&project, false)["reason"].to_string();
    assert!(!stop().contains("phase"));
    project
        .waypost(&format!(
            "run record-event {ROOT} --type phase.start --phase 1"
        ))
        .exits(0);
    assert!(
        stop().contains("has not passed the check of phase 1"),
        "{}",
        stop()
    );
}
