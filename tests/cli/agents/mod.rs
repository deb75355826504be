//! The real programs of the presets, against a scripted model. `cargo xtask agent-test` installs them
//! and runs these with nothing but loopback.

mod errors;
mod hosts;
mod model;
mod roles;
mod trial;

use model::Step;
use trial::Agent::{Acp, Preset};

fn hello() -> Step {
    Step::Write("hello.txt".into(), "hello\n".into())
}

/// A module of tests for one program, named as the task selects it.
macro_rules! trials {
    ($name:ident, $agent:expr; $($module:ident::$scenario:ident),+) => {
        mod $name {
            use super::*;
            $(
                #[test]
                #[ignore = "needs the real program"]
                fn $scenario() {
                    $module::$scenario(trial::Trial::new($agent));
                }
            )+
        }
    };
}

/// The same, with the scenarios that every program must pass.
macro_rules! all_trials {
    ($name:ident, $agent:expr $(; $($module:ident::$scenario:ident),+)?) => {
        trials!($name, $agent;
            roles::repairs_in_the_same_conversation,
            roles::reviews_without_the_works_settings,
            roles::drafts_without_the_checkouts_settings,
            roles::writes_tests_first,
            roles::works_in_a_sandbox,
            errors::an_outage_costs_no_attempt_and_keeps_the_conversation,
            errors::an_empty_account_blocks,
            errors::a_long_wait_goes_to_the_fallback
            $($(, $module::$scenario)+)?
        );
    };
}

all_trials!(claude, Preset("claude");
    roles::has_its_virtualenv_and_can_escalate,
    errors::stops_at_the_cost_cap,
    hosts::the_plugin_is_valid,
    hosts::the_stop_hook_sends_it_back
);
all_trials!(codex, Preset("codex");
    roles::has_its_virtualenv_and_can_escalate,
    errors::a_conversation_that_overflows_starts_anew,
    hosts::the_doctor_accepts_its_own_provider,
    hosts::its_servers_learn_its_role
);
all_trials!(gemini, Preset("gemini");
    roles::has_its_virtualenv_and_can_escalate,
    hosts::the_stop_hook_sends_it_back
);
all_trials!(opencode, Preset("opencode");
    roles::has_its_virtualenv_and_can_escalate,
    errors::a_verdict_after_an_overflow_counts
);
all_trials!(aider, Preset("aider"); errors::an_overflow_is_no_finished_turn);
all_trials!(gemini_acp, Acp("gemini", "--acp"); roles::has_its_virtualenv_and_can_escalate);
all_trials!(opencode_acp, Acp("opencode", "acp"); roles::has_its_virtualenv_and_can_escalate);
