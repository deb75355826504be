use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use waypost_foreman::config::AgentSettings;

use crate::help::Groups;

#[rustfmt::skip]
pub(crate) const GROUPS: Groups = &[
    ("Set up and run", &["init", "doctor", "run"]),
    ("Watch and steer", &["status", "next", "logs", "answer", "retry", "pass"]),
    ("One step at a time, which `run` does for you",
        &["git", "render", "invoke", "verify", "pr", "post-merge", "completion"]),
];

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit status: 0 done, 1 a refusal or a failed goal, 2 usage or settings that \
    cannot be used, 3 waiting on a person, 130 interrupted."
)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) target: Target,
}

#[derive(Debug, clap::Args)]
pub(super) struct Target {
    /// The folder that holds .supervisor/ [default: the nearest one upward]
    #[arg(long, global = true, value_name = "DIR")]
    pub(super) root: Option<Utf8PathBuf>,
    /// Act on the steps of this project's plan, and not on goals.json
    #[arg(long, global = true, value_name = "PROJECT")]
    pub(super) project: Option<String>,
    /// The implementer: claude, codex, gemini, opencode, aider, a command line, or acp:COMMAND
    #[arg(long, global = true, value_name = "AGENT")]
    pub(super) agent: Option<AgentSettings>,
    /// Confine agents, setup, checks and hooks, as "sandbox": true does
    #[arg(long, global = true)]
    pub(super) sandbox: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct Id {
    /// The goal's id
    pub(super) id: String,
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    /// Write starter settings, with the setup and test commands that are found
    Init,
    /// Check the settings, the goals, git, the agents and the forge
    Doctor,
    /// Take every goal to merged, verified work
    Run {
        /// How many goals are worked on side by side [default: limits.jobs, or 1]
        #[arg(long, value_name = "N", value_parser = jobs)]
        jobs: Option<NonZeroUsize>,
        /// Run only this goal
        #[arg(long, value_name = "ID")]
        goal: Option<String>,
        /// Print the order, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show the goal in progress, or the next ready one, and its next command
    Next,
    /// Show every goal
    Status,
    /// Make the first commit, or prepare, commit and push a goal's branch
    #[command(subcommand)]
    Git(Git),
    /// Write and print the prompt of a goal's next attempt
    Render(Id),
    /// Start the implementer on a goal
    Invoke(Id),
    /// Check a goal's work: its commands, its scope and its tests
    Verify(Id),
    /// Open, review and merge a goal's pull request
    #[command(subcommand)]
    Pr(Pr),
    /// Check the merged base, clean up, and pass the goal
    PostMerge(Id),
    /// Mark a goal that you finished yourself as passed, if its checks pass
    ///
    /// Without git, this is also the last step for work that is verified and reviewed.
    Pass(Id),
    /// Unblock a goal with your answer
    Answer {
        /// The goal's id
        id: String,
        /// The answer, which the next prompt carries
        #[arg(long, allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
    },
    /// Give a failed or blocked goal fresh attempts
    Retry(Id),
    /// Show the output of a goal's agents and checks
    Logs {
        /// The goal's id
        id: String,
        /// Keep showing it until the goal passes, fails or waits
        #[arg(long)]
        follow: bool,
    },
    /// Audit the passed goals on the base, and write the reports
    Completion,
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Git {
    /// Create the repository, the base branch and the first commit, where they are missing
    Bootstrap,
    /// Make a goal's branch and working copy
    Prepare(Id),
    /// Commit a goal's verified work
    Commit(Id),
    /// Push a goal's branch, if there is a remote
    Push(Id),
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Pr {
    /// Open a goal's pull request, or bring it up to date
    Create(Id),
    /// Show a goal's pull request
    Status(Id),
    /// Give your verdict or, with none, run the configured review
    Review {
        /// The goal's id
        id: String,
        /// Your verdict
        verdict: Option<Verdict>,
        /// A file with your reasons
        #[arg(long, requires = "verdict", conflicts_with = "text")]
        file: Option<Utf8PathBuf>,
        /// Your reasons
        #[arg(long, requires = "verdict", allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Verify the merge, then move the base
    Merge(Id),
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum Verdict {
    Approve,
    #[value(alias = "changes-requested")]
    ChangesRequested,
}

pub(in crate::commands) fn jobs(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().or(Err("write a whole number, 1 or more"))
}
