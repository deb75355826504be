//! The arguments of `waypost run`.

use camino::Utf8PathBuf;
use waypost_kernel::phases::InitOptions;

pub(crate) const AFTER_HELP: &str = "\
In order: claim, recon, write ROADMAP.md, compile, preflight, handoff. Then the agent runs, for \
each phase, resume, exec and gate-phase; at the end, audit and report.

Exit status: 0 success, 1 a failed check or bad input, 2 a usage error, 130 interrupted.";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make a new run folder, under $SUPERGOAL_BASE or .supergoal, and print its path
    Claim {
        /// What the run is for; it names the folder
        task: Option<String>,
    },
    /// Survey the project into context.md and repo-map.md
    Recon(Root),
    /// Build run.json from ROADMAP.md
    Compile {
        #[command(flatten)]
        root: Root,
        #[command(flatten)]
        start: Start,
    },
    /// Make a run folder with an empty run.json, to fill in by hand
    #[command(alias = "init")]
    InitRun {
        #[command(flatten)]
        root: Root,
        /// The run's id [default: the folder's name]
        #[arg(long)]
        id: Option<String>,
        /// The run's title [default: the folder's name]
        #[arg(long, allow_hyphen_values = true)]
        title: Option<String>,
        /// What was asked for
        #[arg(long, allow_hyphen_values = true)]
        task: Option<String>,
        #[command(flatten)]
        start: Start,
    },
    /// Check run.json and list every error
    #[command(alias = "validate")]
    ValidateRun(Root),
    /// Run the plan's commands once, to see what is broken before any work
    Preflight(Root),
    /// Seal the plan and print the line that starts the agent
    Handoff(Root),
    /// Say what comes next in a run, or in each run of a folder
    #[command(mut_arg("root", |root| root.help("The run's folder, or a folder of runs such as .supergoal")))]
    Resume(Root),
    /// Append an event to the run's log
    RecordEvent {
        #[command(flatten)]
        root: Root,
        #[command(flatten)]
        event: Event,
    },
    /// Run a phase's commands, and keep their logs and receipts as evidence
    Exec {
        #[command(flatten)]
        root: Root,
        /// The phase's number
        phase: i64,
        /// Run these commands of run.json [default: the phase's]
        command_id: Vec<String>,
    },
    /// Check a phase's evidence, commands and scope, and complete it if they hold
    GatePhase {
        #[command(flatten)]
        root: Root,
        /// The phase's number
        phase: i64,
        /// Accept only what `exec` saw pass on the files as they are now
        #[arg(long)]
        strict: bool,
    },
    /// Check every phase again, with its deliverables, and complete the run if they hold
    Audit {
        #[command(flatten)]
        root: Root,
        /// Accept only what `exec` saw pass on the files as they are now
        #[arg(long)]
        strict: bool,
    },
    /// Write report.html
    Report(Root),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Root {
    /// The run's folder
    pub(super) root: Utf8PathBuf,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Start {
    /// The commit that changes are measured from [default: HEAD at the hand-off; but `compile`
    /// keeps the one that run.json has, even with --force]
    #[arg(long, value_name = "REF")]
    baseline: Option<String>,
    /// The agent program that will do the work, for the record
    #[arg(long)]
    host: Option<String>,
    /// Replace run.json even if that starts the run over
    #[arg(long)]
    force: bool,
}

impl From<Start> for InitOptions {
    fn from(start: Start) -> Self {
        let mut settings = Self::default();
        settings.baseline = start.baseline;
        settings.host = start.host;
        settings.force = start.force;
        settings
    }
}

#[derive(Debug, clap::Args)]
pub(crate) struct Event {
    /// What kind of event, such as phase.start, failure.probe or plan.amend
    #[arg(long = "type", value_name = "TYPE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) kind: String,
    /// The phase it concerns
    #[arg(long, value_name = "N")]
    pub(super) phase: Option<i64>,
    /// Any word, such as pass or blocked
    #[arg(long)]
    pub(super) status: Option<String>,
    /// A sentence for people
    #[arg(long, allow_hyphen_values = true)]
    pub(super) message: Option<String>,
    /// Further fields, as a JSON object
    #[arg(long, value_name = "OBJECT")]
    pub(super) data_json: Option<String>,
}
