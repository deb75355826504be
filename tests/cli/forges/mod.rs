//! One suite of behaviour, passed by every forge. The shares that need a real Gitea or the real
//! `gh` are ignored here, and run by `cargo xtask forge-test`.

mod gitea;
mod github;
mod issues;
mod local;
mod suite;
mod world;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// A forge as the people around it see it. While `~/down` exists it does not answer, and it calls
/// `hold create` and `hold merge` between doing those things and saying so.
trait Site {
    /// Makes the repository there, and `origin` its remote.
    fn open(sandbox: &Sandbox) -> Self;
    /// The `forge` of the settings.
    fn settings(&self) -> Value;
    /// The variables that hold its tokens, and their values.
    fn tokens(&self) -> Vec<(&'static str, String)>;
    /// Where a colleague clones from.
    fn address(&self, sandbox: &Sandbox) -> String;
    fn pull_requests(&self, sandbox: &Sandbox) -> Vec<PullRequest>;
    /// From now on, the base takes nothing without a person's leave.
    fn protect_base(&self, sandbox: &Sandbox);
    /// That leave, for the first pull request.
    fn allow_merge(&self, sandbox: &Sandbox);
}

/// A forge with checks of its own.
trait Hosted: Site {
    /// `state` is `pending`, `success` or `failure`.
    fn report_check(&self, commit: &str, state: &str);
    /// Closes or reopens the newest pull request.
    fn set_closed(&self, is_closed: bool);
    /// Opens a pull request from `branch`, as a person would.
    fn open_by_hand(&self, branch: &str);
    fn forbid_squash(&self);
    /// They get the numbers from 1 on.
    fn open_issues(&self, issues: &[issues::Issue]);
    /// Their numbers, once one has been closed.
    fn issues_left_open(&self) -> Vec<u64>;
}

#[derive(Debug)]
struct PullRequest {
    merged: bool,
    body: String,
    /// The text of all its reviews.
    reviews: String,
}

macro_rules! suite {
    ($suite:ident, $site:ty, $attribute:meta: $($behaviour:ident)*) => {
        $(
            #[test]
            #[$attribute]
            fn $behaviour() {
                $suite::$behaviour(super::world::World::<$site>::new());
            }
        )*
    };
}

macro_rules! every_forge {
    ($site:ty, $attribute:meta) => {
        use super::suite;
        suite! { suite, $site, $attribute:
            goals_go_from_push_to_merged_pull_request
            a_drive_lands_its_step_and_then_its_records
            merges_and_rebases_keep_the_goals_trailer
            merges_are_checked_side_by_side_under_every_method
            a_repair_keeps_its_pull_request
            a_kill_around_the_pull_request_or_the_merge_repeats_neither
            a_base_that_moved_is_verified_again
            a_push_after_the_review_is_not_merged_unverified
            a_protected_base_waits_for_a_person
            a_forge_that_is_down_costs_no_attempt
        }
    };
}

macro_rules! hosted_forge {
    ($site:ty, $attribute:meta) => {
        every_forge!($site, $attribute);
        use super::issues;
        suite! { issues, $site, $attribute:
            issues_are_imported_by_label_or_milestone
            the_commit_that_lands_a_step_closes_its_issue
        }
        suite! { suite, $site, $attribute:
            the_forges_own_checks_are_waited_for_and_repaired
            tokens_reach_no_agent_check_log_prompt_or_argv
            tokens_reach_no_worker
            a_missing_token_is_refused_before_any_work
            an_undo_lands_and_a_plans_branch_gets_one_pull_request
            a_closed_pull_request_holds_its_goal_until_it_is_reopened
            a_closed_pull_request_gets_no_repair_until_a_person_opens_another
            a_closed_pull_request_holds_in_another_clone_too
            other_work_that_is_merged_through_its_pull_request_gets_no_grade
            a_step_that_goes_to_another_drive_and_back_keeps_its_one_pull_request
            closed_records_get_no_new_pull_request_when_the_base_moves
            a_colleagues_push_to_the_records_is_not_overwritten
            a_merge_method_that_is_turned_off_is_noticed_and_never_used
            undoing_a_rebased_step_takes_back_all_its_commits
        }
    };
}

macro_rules! github {
    ($client:ty, $attribute:meta) => {
        use super::github::{Github, suite as only_github};
        hosted_forge!(Github<$client>, $attribute);
        suite! { only_github, Github<$client>, $attribute:
            a_pass_for_one_event_does_not_hide_a_failure_for_another
            a_check_that_asks_for_a_person_costs_no_turn
            a_queue_that_lacks_an_approval_says_so
            what_the_queue_throws_out_is_repaired
            what_a_person_takes_out_of_the_queue_stays_out
            a_step_that_the_queue_landed_is_known_without_its_trailer
            a_goal_that_the_queue_landed_is_not_done_again_after_a_kill_or_elsewhere
            retry_after_is_obeyed
        }
    };
}

mod on_local {
    every_forge!(super::local::Local, cfg(test));
}

mod on_github {
    github!(super::github::Script, cfg(test));
}

mod on_real_gh {
    github!(
        super::github::Real,
        ignore = "run by `cargo xtask forge-test`"
    );
}

mod on_gitea {
    hosted_forge!(
        super::gitea::Gitea,
        ignore = "run by `cargo xtask forge-test`"
    );
    suite! { suite, super::gitea::Gitea, ignore = "run by `cargo xtask forge-test`":
        a_warning_is_a_success
    }
}
