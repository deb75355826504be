//! `waypost demo`: a small repository with a plan, and an ordinary drive of it.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use waypost_core::{Problem, file};
use waypost_drive::DriveOptions;
use waypost_foreman::config::AgentSettings;
use waypost_git::Repo;
use waypost_process::Launcher;

use super::drive;
use super::foreman::open_drive;
use super::watch::Listen;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

const FILES: [(&str, &str); 8] = [
    ("lib/total.sh", include_str!("project/total.sh")),
    ("tests/run.sh", include_str!("project/run.sh")),
    (
        "tests/total.sh",
        "expect 'cents add up' 1255 total 1250 5\nexpect 'nothing is zero' 0 total\n",
    ),
    ("tests/amount.sh", include_str!("project/test-amount.sh")),
    ("tests/field.sh", include_str!("project/test-field.sh")),
    (
        "projects/invoices/PROJECT.md",
        include_str!("project/PROJECT.md"),
    ),
    (
        "projects/invoices/STATE.md",
        include_str!("project/STATE.md"),
    ),
    ("projects/invoices/PLAN.md", include_str!("project/PLAN.md")),
];

/// What `--watch` puts into the plan, before the last of the agent's steps.
const GATE: &str = "### g1 Look at the two helpers\n- kind: gate\n- actor: you\n- after: s01, s02\n\n\
    Read what has landed and what was caught, then let the last step begin.\n\n### s03";

#[derive(Debug, clap::Args)]
#[command(mut_group("Listen", |group| group.requires("watch")))]
pub(crate) struct Args {
    /// Where to make the repository: a new or empty folder [default: a new temporary one]
    #[arg(long)]
    dir: Option<Utf8PathBuf>,
    /// Give the plan to a real agent: claude, codex, gemini, opencode, aider, or a command line
    #[arg(long, value_name = "AGENT")]
    agent: Option<AgentSettings>,
    /// Show it on a live page, and pause at a gate for you to pass
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    listen: Listen,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let dir = empty_folder(self.dir.map(|dir| context.path(dir)))?;
        let mut launcher = context.launcher()?;
        if launcher.var("HOME").is_none() {
            launcher = launcher.with_var("XDG_STATE_HOME", std::env::temp_dir());
        }
        if self.watch {
            launcher = launcher.with_var("WAYPOST_DEMO_PAUSE", "1.5");
        }
        make_repository(context, &dir, &launcher, self.watch)?;
        context.out.note(format_args!(
            "Made a small repository with a plan of three steps in {dir}"
        ));
        if self.agent.is_none() {
            context.out.note("The agents are a script, not a model. It claims one false \"done\", edits one test to pass,");
            context.out.note("and in s03, whose tests a tester writes first, answers only the test that it can see.");
        }
        context.out.note("");
        let drive = open_drive(context, &dir, None, self.agent, launcher)?.tests_first();
        let mut options = DriveOptions::default();
        options.wait = self.watch;
        let work = || drive::run(context, &drive, &options);
        let status = match self.watch {
            true => self
                .listen
                .beside(context, &dir, &drive, Some("you"), work)?,
            false => work()?,
        };
        context.out.note(format_args!(
            "\nIn {dir}, `git log` shows the work and `git diff` what was written back."
        ));
        if self.watch {
            context
                .out
                .note("`waypost watch` there serves the page again.");
        }
        Ok(status)
    }
}

fn empty_folder(named: Option<Utf8PathBuf>) -> Result<Utf8PathBuf, Problem> {
    let Some(dir) = named else {
        return Ok(camino_tempfile::Builder::new()
            .prefix("waypost-demo-")
            .tempdir()
            .map_err(Problem::new)?
            .keep());
    };
    fs_err::create_dir_all(&dir).map_err(Problem::new)?;
    match fs_err::read_dir(&dir).map_err(Problem::new)?.next() {
        Some(_) => Err(Problem::new("this folder is not empty")
            .in_file(dir)
            .with_advice("name a new one, or leave --dir out")),
        None => Ok(dir),
    }
}

fn make_repository(
    context: &Context,
    dir: &Utf8Path,
    launcher: &Launcher,
    has_gate: bool,
) -> Result<(), Failure> {
    let today = context.clock.today();
    for (path, text) in FILES {
        let text = match has_gate {
            true => text
                .replace("- after: s01, s02", "- after: g1")
                .replace("### s03", GATE),
            false => text.to_owned(),
        };
        let text = text
            .replace("TODAY", &today.to_string())
            .replace("DEADLINE", &today.plus_days(14).to_string());
        file::replace(&dir.join(path), text)?;
    }
    // Not committed, so that a real agent finds no answers in its working copy.
    file::replace(
        &dir.join(".supervisor/scripted-agent.sh"),
        include_str!("scripted-agent.sh"),
    )?;
    let settings = json!({
        "schemaVersion": 1,
        "implementer": { "command": ["sh", dir.join(".supervisor/scripted-agent.sh")] },
        "verify": ["sh tests/run.sh total"],
        "limits": { "jobs": 2 },
    });
    file::replace(
        &dir.join(".supervisor/project.json"),
        format!("{settings:#}\n"),
    )?;

    let repo = Repo::init(dir, "main", launcher)?;
    // The user's own identity, keys and hooks are for their own work.
    let own = [
        ("user.name", "waypost demo"),
        ("user.email", "demo@example.invalid"),
        ("commit.gpgSign", "false"),
        ("core.hooksPath", ".git/hooks"),
    ];
    own.iter()
        .try_for_each(|(key, value)| repo.set_config(key, value))?;
    repo.stage(|path| !path.ends_with("scripted-agent.sh"))?;
    match repo.commit("Start the invoice tool")? {
        Some(refusal) => {
            Err(Problem::new(format!("git refused the first commit: {refusal}")).into())
        }
        None => Ok(()),
    }
}
