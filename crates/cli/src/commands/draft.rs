//! `waypost draft`: from an idea to a plan.

use camino::Utf8PathBuf;
use serde_json::json;
use waypost_core::text::{counted, one_line};
use waypost_foreman::config::{AgentSettings, Program};
use waypost_ops::{Drafted, GitHost};

use super::drafter::{self, Drafting};
use super::new_project;
use super::records::slug;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BOLD, WARN};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What you want, in your own words
    #[arg(value_parser = idea)]
    idea: String,
    #[command(flatten)]
    drafter: drafter::Args,
    /// The owner's slug [default: from git's user.name]
    #[arg(long, value_name = "SLUG", value_parser = slug)]
    owner: Option<String>,
    /// The folder of projects [default: the nearest projects/ here or above, else a new one]
    #[arg(long, value_name = "DIR")]
    root: Option<Utf8PathBuf>,
}

fn idea(text: &str) -> Result<String, &'static str> {
    let has_words = !one_line(text, 2).is_empty();
    has_words
        .then(|| text.to_owned())
        .ok_or("say what you want")
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let drafting = Drafting::new(context, &context.cwd, self.drafter)?;
        let owner = new_project::owner(context, self.owner);
        let workspace = new_project::workspace(context, self.root.as_deref())
            .with_host(GitHost::new(drafting.launcher.clone()));
        let drafted = drafting.run(context, |drafter, doing| {
            drafter.draft(&workspace, &self.idea, &owner, doing)
        })?;
        // With settings, a drive needs no `--agent`, which would replace them.
        show(
            context,
            &drafted,
            (!drafting.is_configured).then_some(&drafting.agent),
            drafting.needs_tests_first,
        )?;
        Ok(Status::Success)
    }
}

fn show(
    context: &Context,
    drafted: &Drafted,
    agent: Option<&AgentSettings>,
    needs_flag: bool,
) -> Result<(), Failure> {
    let (out, steps, dir) = (context.out, drafted.plan.steps(), &drafted.project.dir);
    for warning in &drafted.warnings {
        out.note(format!("warning: {warning}"));
    }
    if out.wants_json() {
        let steps = steps.iter().map(|step| {
            json!({
                "id": step.id, "title": step.title, "verify": step.verify,
                "mayChangeTests": step.tests_may_change,
            })
        });
        return out.json(&json!({
            "dir": dir, "folder": drafted.project.folder, "steps": steps.collect::<Vec<_>>(),
            "warnings": drafted.warnings, "turns": drafted.turns, "costUsd": drafted.cost_usd,
        }));
    }
    let dir = context.shown(dir);
    let cost = drafted.cost_usd.map(|cost| format!(", ${cost:.2}"));
    let size = counted(steps.len(), "step");
    out.line(format!(
        "Drafted {dir}/PLAN.md ({size}{}).\n",
        cost.unwrap_or_default()
    ))?;
    for step in steps {
        out.styled(BOLD, format!("{} {}", step.id, step.title))?;
        for line in &step.verify {
            out.line(format!("    verify: {line}"))?;
        }
        if step.tests_may_change {
            out.styled(WARN, "    may change existing tests")?;
        }
    }
    let agent = match agent.map(|agent| &agent.program) {
        Some(Program::Preset { preset, .. }) => format!(" --agent {preset}"),
        Some(_) => " --agent AGENT".to_owned(),
        None => String::new(),
    };
    let agent = agent + if needs_flag { " --tests-first" } else { "" };
    let dir = shlex::try_quote(dir.as_str()).unwrap_or_default();
    out.line(format!(
        "\nNothing has been run. An agent wrote those `verify:` lines, and a drive runs them with \
         your rights.\nRead them, then: waypost drive {dir}{agent}"
    ))
}
