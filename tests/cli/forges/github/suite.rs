//! The behaviours that only GitHub has.

use serde_json::{Value, json};

use super::Github;
use super::clients::Client;
use super::server::{QUEUE_COMMIT, Turn};
use crate::forges::Site;
use crate::forges::world::World;

fn job(event: &str, conclusion: &str, minute: u8) -> Value {
    let time = format!("2030-01-01T00:{minute:02}:00Z");
    json!({
        "name": "test", "status": "COMPLETED", "conclusion": conclusion,
        "startedAt": time, "completedAt": time,
        "checkSuite": {"id": event, "workflowRun": {"event": event, "workflow": {"id": "ci"}}},
    })
}

impl<C: Client> World<Github<C>> {
    fn set_checks(&self, commit: &str, jobs: &[Value]) {
        (self.site.server.state().checks).insert(commit.to_owned(), jobs.to_vec());
    }

    fn set_queue(&self, turns: impl IntoIterator<Item = Turn>) {
        self.site.server.state().queue = Some(turns.into_iter().collect());
    }
}

pub(in crate::forges) fn a_pass_for_one_event_does_not_hide_a_failure_for_another(
    world: World<Github<impl Client>>,
) {
    let mut run = world.run_until("review");
    let jobs = [job("pull_request", "SUCCESS", 2), job("push", "FAILURE", 1)];
    world.set_checks(&world.reviewed(), &jobs);
    run.finish().exits(0);

    assert!(world.sandbox.read("../home/prompt").contains("test (push)"));
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 2");
}

pub(in crate::forges) fn a_check_that_asks_for_a_person_costs_no_turn(
    world: World<Github<impl Client>>,
) {
    let mut run = world.run_until("review");
    world.set_checks(&world.reviewed(), &[job("push", "ACTION_REQUIRED", 1)]);
    let ran = run.finish().exits(3);
    ran.says("ask for a person there: test (push)");

    world.set_checks(&world.reviewed(), &[job("push", "SUCCESS", 2)]);
    world.foreman("run").exits(0);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 1");
}

pub(in crate::forges) fn a_queue_that_lacks_an_approval_says_so(world: World<Github<impl Client>>) {
    world.set_queue([]);
    world.site.protect_base(&world.sandbox);
    world.foreman("run").exits(3).says("a person's approval");

    world.site.allow_merge(&world.sandbox);
    world.foreman("run").exits(0);
    let tip = world.colleague("rev-parse origin/main");
    assert_eq!(world.first_goal()["mergeCommit"], tip);
}

pub(in crate::forges) fn what_the_queue_throws_out_is_repaired(world: World<Github<impl Client>>) {
    world.set_queue([Turn::Removed("failed_checks")]);
    world.set_checks(QUEUE_COMMIT, &[job("merge_group", "FAILURE", 1)]);
    world.foreman("run").exits(0);

    let prompt = world.sandbox.read("../home/prompt");
    assert!(prompt.contains("test (merge_group)"), "{prompt}");
    assert!(world.only_pull_request().merged);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 2");
}

pub(in crate::forges) fn what_a_person_takes_out_of_the_queue_stays_out(
    world: World<Github<impl Client>>,
) {
    world.set_queue([Turn::Removed("manual")]);
    for _ in 0..2 {
        world.foreman("run").exits(3).says("by a person");
    }
    world.site.server.state().requeue(0);
    world.foreman("run").exits(0);
    assert_eq!(world.colleague("show origin/main:G1.txt"), "attempt 1");
}

pub(in crate::forges) fn a_step_that_the_queue_landed_is_known_without_its_trailer(
    world: World<Github<impl Client>>,
) {
    world.set_queue([Turn::Behind("theirs.txt")]);
    world.write_plan();
    world.waypost("drive").exits(0);
    assert!(!world.colleague("log origin/main").contains("Waypost-Goal"));
    let diff = world.waypost("diff s1").exits(0).stdout;
    assert!(
        diff.contains("s1.txt") && !diff.contains("theirs"),
        "{diff}"
    );

    world.waypost("undo s1").exits(0);
    assert_eq!(world.files_on_base(), "README.md theirs.txt");
    assert!(!world.colleague("log origin/main").contains("This reverts"));
    world.forget_state();
    world.write_plan();
    world.waypost("drive").exits(3).says("reverted");
    assert_eq!(world.files_on_base(), "README.md theirs.txt");
}

pub(in crate::forges) fn a_goal_that_the_queue_landed_is_not_done_again_after_a_kill_or_elsewhere(
    world: World<Github<impl Client>>,
) {
    world.set_queue([]);
    world.run_until("enqueue").kill();
    world.foreman("run").exits(0);

    world.forget_everything();
    world.foreman("run").exits(0);
    assert_eq!(world.first_goal()["attempts"], 0);
    assert!(world.only_pull_request().merged);

    world.sandbox.git("revert --no-edit main");
    world.sandbox.git("push --quiet origin main");
    world.forget_everything();
    world.foreman("run").exits(3).says("reverted");
    assert_eq!(world.files_on_base(), "README.md");
}

pub(in crate::forges) fn retry_after_is_obeyed(world: World<Github<impl Client>>) {
    world.site.server.state().retry_after = Some(1);
    let mut run = world.run_until("review");
    world.site.server.state().retry_after = Some(3600);
    run.finish().exits(3).says("try again in 60 minutes");

    world.foreman("run").exits(0);
    assert_eq!(world.first_goal()["attempts"], 1);
}
