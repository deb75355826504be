use camino_tempfile::Utf8TempDir;
use waypost_core::limits;

use super::*;

struct Bench {
    dir: Utf8TempDir,
    evidence: EvidenceFolder,
    launcher: Launcher,
}

impl Bench {
    fn new() -> Self {
        let dir = camino_tempfile::tempdir().unwrap();
        Self {
            evidence: EvidenceFolder::in_folder(dir.path().join("commands")),
            launcher: Launcher::new(std::env::vars_os(), Default::default()),
            dir,
        }
    }

    fn check<'a>(&'a self, command: &'a str) -> Check<'a> {
        Check::new("t", command, self.dir.path(), "tree")
    }

    fn run(&self, command: &str) -> Receipt {
        let ran = self.evidence.run(&self.launcher, self.check(command));
        ran.unwrap()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.evidence.log_path("t")).unwrap()
    }

    fn judged(&self, command: &str, tree: &str) -> (EvidenceState, Option<String>) {
        let inspection = self.evidence.inspect("t", command, tree);
        (inspection.state, inspection.failure)
    }
}

#[test]
fn the_log_holds_the_command_both_streams_and_the_status() {
    let bench = Bench::new();
    let command = "echo one; echo two >&2; cat; printf 'exit 0'; kill -9 $$";
    assert_eq!(bench.run(command).exit, 137);
    let expected = format!("command: {command}\none\ntwo\nexit 0\nexit 137\n");
    assert_eq!(bench.log(), expected);
    assert_eq!(bench.evidence.excerpt("t"), "one\ntwo\nexit 0");
    let failing = (EvidenceState::Verified, Some("exit 137".into()));
    assert_eq!(bench.judged(command, "tree"), failing);
}

#[test]
fn a_receipt_proves_only_its_own_tree_command_and_log() {
    let bench = Bench::new();
    assert_eq!(bench.judged("true", "tree").0, EvidenceState::Absent);
    bench.run("true");
    assert!(bench.evidence.inspect("t", "true", "tree").is_proof());
    assert_eq!(bench.judged("true", "other"), (EvidenceState::Stale, None));
    let foreign = Some("the log is of another command".to_owned());
    assert_eq!(
        bench.judged("make", "tree"),
        (EvidenceState::Absent, foreign)
    );

    bench.run("false");
    fs::write(bench.evidence.log_path("t"), bench.log() + "exit 0\n").unwrap();
    assert!(!bench.evidence.inspect("t", "false", "tree").is_proof());
}

#[test]
fn a_torn_receipt_is_not_intact_and_a_newer_one_is_refused() {
    let bench = Bench::new();
    bench.run("true");
    let receipt = bench.evidence.path("t", "receipt.json");
    fs::write(&receipt, r#"{"version": 1, "argv": ["#).unwrap();
    assert_eq!(
        bench.judged("true", "tree"),
        (EvidenceState::SelfReported, None)
    );
    fs::write(&receipt, r#"{"version": 2}"#).unwrap();
    assert!(bench.judged("true", "tree").1.unwrap().contains("newer"));
}

#[test]
fn a_marker_in_the_commands_own_text_reports_nothing() {
    let bench = Bench::new();
    file::replace(&bench.evidence.log_path("t"), "command: x || exit 0\n").unwrap();
    assert!(bench.judged("x || exit 0", "tree").1.is_some());
}

#[test]
fn a_check_that_does_not_end_by_itself_never_passes() {
    let bench = Bench::new();
    let run = |check| bench.evidence.run(&bench.launcher, check).unwrap();
    let patient = "trap 'exit 0' TERM; echo exit 0; sleep 30";

    let late = run(bench.check(patient).timeout(Duration::from_millis(30)));
    assert_eq!((late.ending, late.exit), (CheckEnding::TimedOut, 124));

    let nowhere = run(Check::new("t", "true", "/no/such/folder".into(), "tree"));
    assert_eq!(
        (nowhere.ending, nowhere.exit),
        (CheckEnding::NotStarted, 127)
    );

    bench.run("true");
    let stop = |_: &[u8]| {
        // This is also what a kill would leave: neither the old pass nor half a log.
        assert_eq!(bench.judged(patient, "tree").0, EvidenceState::Absent);
        bench.launcher.cancel().request();
    };
    let stopped = bench
        .evidence
        .run_watched(&bench.launcher, bench.check(patient), stop);
    assert_eq!(stopped.unwrap().ending, CheckEnding::Cancelled);
    assert_eq!(bench.judged(patient, "tree").1.unwrap(), "interrupted");
}

#[test]
fn a_flood_leaves_a_bounded_log_with_its_head_and_tail() {
    let bench = Bench::new();
    let command = "echo first; head -c 5000000 /dev/zero; echo; echo last";
    bench.run(command);
    let log = bench.log();
    assert!(log.len() < limits::LOG_BYTES + 100);
    assert!(log.contains("\nfirst\n") && log.ends_with("\nlast\nexit 0\n"));
    let printed = heading(command).len() + 1 + 6 + 5_000_000 + 6;
    let left_out = printed - limits::LOG_BYTES;
    assert!(log.contains(&format!("\n[{left_out} bytes of output left out]\n")));
    assert!(bench.evidence.inspect("t", command, "tree").is_proof());
}

#[test]
fn an_id_cannot_lead_out_of_the_folder() {
    let log = EvidenceFolder::in_folder("e").log_path("../unit tests: é_x");
    assert_eq!(log, "e/.._unit_tests__x.log");
}
