//! One suite of behaviour, passed by every forge. Gitea's share needs a real server, so it is
//! ignored here and run by `cargo xtask forge-test`.

mod gitea;
mod github;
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
    fn report_check(&self, sandbox: &Sandbox, commit: &str, state: &str);
}

#[derive(Debug)]
struct PullRequest {
    merged: bool,
    body: String,
    /// The text of all its reviews.
    reviews: String,
}

macro_rules! suite {
    ($site:ty, $attribute:meta: $($behaviour:ident)*) => {
        $(
            #[test]
            #[$attribute]
            fn $behaviour() {
                super::suite::$behaviour(super::world::World::<$site>::new());
            }
        )*
    };
}

macro_rules! every_forge {
    ($site:ty, $attribute:meta) => {
        suite! { $site, $attribute:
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
        suite! { $site, $attribute:
            the_forges_own_checks_are_waited_for_and_repaired
            tokens_reach_no_agent_check_log_prompt_or_argv
            a_missing_token_is_refused_before_any_work
            an_undo_lands_and_a_plans_branch_gets_one_pull_request
        }
    };
}

mod on_local {
    every_forge!(super::local::Local, cfg(test));
}

mod on_github {
    hosted_forge!(super::github::Github, cfg(test));
}

mod on_gitea {
    hosted_forge!(
        super::gitea::Gitea,
        ignore = "run by `cargo xtask forge-test`"
    );
}
