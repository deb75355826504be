//! Real children that behave, and that do not.

use std::time::Duration;

use waypost_core::Cancel;
use waypost_process::{Ending, Job, Launcher, RunError, Tag};

const SOON: Duration = Duration::from_millis(200);

/// A launcher, and the tag by which whatever it leaves running can be found.
fn tagged(name: &str) -> (Launcher, Tag) {
    let tag = Tag::new(&format!("test-{}-{name}", std::process::id()));
    let launcher = tag.put_on(Launcher::new(std::env::vars_os(), Cancel::default()));
    (launcher, tag)
}

#[test]
fn input_larger_than_a_pipe_goes_through_a_child_that_answers_as_it_reads() {
    let input = vec![b'x'; 1 << 20];
    let job = Job::new(["cat"], ".").input(input.clone());
    assert_eq!(tagged("cat").0.capture(&job).unwrap().stdout, input);
}

#[test]
fn merged_output_keeps_its_order_and_a_signal_is_a_status() {
    let job = Job::shell("echo 1; echo 2 >&2; echo 3; kill -9 $$", ".").merge_output();
    let ran = tagged("merged").0.capture(&job).unwrap();
    assert_eq!(
        (ran.ending, ran.stdout),
        (Ending::Exited(137), b"1\n2\n3\n".to_vec())
    );
}

#[test]
fn a_child_that_ignores_sigterm_is_killed_with_its_children() {
    let (launcher, tag) = tagged("stubborn");
    let job = Job::shell("trap '' TERM; sleep 60 & sleep 60", ".").timeout(SOON);
    assert_eq!(launcher.capture(&job).unwrap().ending, Ending::TimedOut);
    assert!(tag.wait_for_all(Duration::from_secs(10)));
}

#[test]
fn a_background_child_that_holds_the_pipe_is_ended_with_its_parent() {
    let (launcher, tag) = tagged("background");
    let ran = launcher
        .capture(&Job::shell("sleep 60 & echo done", "."))
        .unwrap();
    assert_eq!(
        (ran.ending, ran.stdout),
        (Ending::Exited(0), b"done\n".to_vec())
    );
    assert!(tag.wait_for_all(Duration::from_secs(10)));
}

#[test]
fn a_child_that_left_the_group_is_found_by_its_tag() {
    let (launcher, tag) = tagged("stray");
    let job = Job::new(["bash", "-c", "set -m; sleep 60 & sleep 0.2"], ".");
    launcher.capture(&job).unwrap();
    assert!(!tag.wait_for_all(Duration::ZERO));
    tag.end_all();
    assert!(tag.wait_for_all(Duration::ZERO));
}

#[test]
fn silence_and_cancelling_are_endings_of_their_own() {
    let (launcher, _) = tagged("endings");
    let job = Job::shell("echo started; exec sleep 60", ".");
    let silent = launcher.capture(&job.clone().idle_timeout(SOON)).unwrap();
    assert_eq!(silent.ending, Ending::Silent);

    let cancelled = launcher.run(&job, |_, _| {
        launcher.cancel().request();
        Ok(())
    });
    assert_eq!(cancelled.unwrap(), Ending::Cancelled);
}

#[test]
fn a_missing_program_never_starts() {
    let error = tagged("missing")
        .0
        .capture(&Job::new(["no-such-program"], "."));
    assert!(matches!(error, Err(RunError::Start { .. })));
}
