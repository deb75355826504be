//! `waypost plan split`.

use serde_json::json;
use waypost_core::Problem;
use waypost_drive::Drive;
use waypost_drive::steering::{Proposal, Steering};
use waypost_foreman::Error;

use super::ProjectArg;
use crate::commands::drafter::{self, Drafting};
use crate::commands::foreman::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::BOLD;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The step's id
    step: String,
    /// Put the steps into the plan: those that were shown, if there are any
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    drafter: drafter::Args,
    #[command(flatten)]
    project: ProjectArg,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let folder = self.project.folder(context)?;
        let root = Drive::root_for(folder.dir(), &context.cwd);
        let mut steering = Steering::open(root, folder.dir(), context.clock, context.launcher()?)
            .map_err(failure)?;
        if self.drafter.tests_first {
            steering = steering.with_tester();
        }
        steering.check_splittable(&self.step).map_err(failure)?;
        let proposal = match steering.proposed_split(&self.step).map_err(failure)? {
            Some(kept) => kept,
            None => {
                Drafting::new(context, root, self.drafter)?.run(context, |drafter, doing| {
                    let mut ask = |prompt: &str, round| {
                        drafter
                            .ask(prompt, round, doing)
                            .map(|it| it.said)
                            .map_err(Error::Refused)
                    };
                    steering
                        .propose_split(&self.step, &mut ask)
                        .map_err(|why| vec![Problem::new(why)])
                })?
            }
        };
        let edited = self
            .yes
            .then(|| steering.split(&proposal))
            .transpose()
            .map_err(failure)?;
        if context.out.wants_json() {
            let file = Some(&proposal.file).filter(|_| edited.is_none());
            context.out.json(&json!({"step": proposal.step, "parts": proposal.parts, "applied": edited.is_some(), "file": file}))?;
            return Ok(Status::Success);
        }
        show(context, &proposal)?;
        let again = steering.command(format_args!("plan split {} --yes", proposal.step));
        context.out.line(match edited {
            Some(edited) => format!("{}.", edited.revision),
            None => format!(
                "The plan is unchanged. You may edit these steps in {}, or remove that file to get others.\nTo put them in: {again}",
                context.shown(&proposal.file)
            ),
        })?;
        Ok(Status::Success)
    }
}

fn show(context: &Context, proposal: &Proposal) -> Result<(), Failure> {
    for part in &proposal.parts {
        context
            .out
            .styled(BOLD, format!("{} {}", part.id, part.title))?;
        let fields = [
            ("after", part.after.join(", ")),
            ("paths", part.paths.join(", ")),
            ("done-when", part.done_when.clone().unwrap_or_default()),
        ];
        let fields = fields
            .into_iter()
            .chain(part.verify.iter().map(|line| ("verify", line.clone())));
        let fields = fields
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| format!("{key}: {value}"));
        for line in fields.chain(
            part.description
                .lines()
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
        ) {
            context.out.line(format!("    {line}"))?;
        }
        context.out.line("")?;
    }
    Ok(())
}
