//! `waypost plan done` and `waypost plan set`.

use waypost_core::{Minutes, Problem};
use waypost_plan::edit::{Edited, Editor};
use waypost_plan::{Plan, PlanVerdict};

use super::{ProjectArg, days};
use crate::commands::steer;
use crate::context::Context;
use crate::failure::{Outcome, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct DoneArgs {
    /// The step's id
    step: String,
    /// Who did it, by slug or name. Only the people that a gate names can pass it
    #[arg(long, value_name = "PERSON", value_parser = crate::commands::person)]
    by: String,
    /// The effort it really took, such as 1h30m. Forecasts learn from it
    #[arg(long, value_name = "DURATION")]
    took: Option<Minutes>,
    #[command(flatten)]
    project: ProjectArg,
}

impl DoneArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        edit(&self.project, context, |editor, text| {
            editor.by(&self.by).done(text, &self.step, self.took)
        })
    }
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Keys: actor, effort, after, status, kind, lead, target, window, fallback, skill, \
    done-when, booked, verify, paths, produces, tests, replaces, parts, closes, estimated, range, source-id, part. \
    A status is todo, doing, skipped, done, or \"blocked: WHY\"."
)]
pub(crate) struct SetArgs {
    /// The step's id
    step: String,
    /// The fields to set. An empty value removes one
    #[arg(value_name = "KEY=VALUE", required = true, value_parser = field)]
    fields: Vec<(String, String)>,
    /// Who makes the change. To close or reassign a gate, one of the people it names
    #[arg(long, value_name = "PERSON")]
    by: Option<String>,
    #[command(flatten)]
    project: ProjectArg,
}

fn field(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as in status=doing")?;
    Ok((key.trim().to_lowercase(), value.to_owned()))
}

impl SetArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let fields: Vec<_> = self
            .fields
            .iter()
            .map(|(key, it)| (&**key, &**it))
            .collect();
        let by = self.by.as_deref().unwrap_or_default();
        edit(&self.project, context, |editor, text| {
            editor.by(by).set(text, &self.step, &fields)
        })
    }
}

fn edit(
    project: &ProjectArg,
    context: &Context,
    change: impl FnOnce(Editor<'_>, &str) -> Result<Edited, Problem>,
) -> Outcome {
    let (folder, today) = (project.folder(context)?, context.clock.today());
    let edited = waypost_ops::edit_plan(&folder, today, context.role.as_deref(), change)?;
    // So that `brief` and `board` do not go on asking for what was just done.
    if let Some(steering) = steer::if_driven(context, &folder) {
        let _ = steering.write_next_action();
    }
    if context.out.wants_json() {
        context.out.json(&edited)?;
        return Ok(Status::Success);
    }
    context.out.line(&edited.revision)?;
    let (plan, has_date) = (
        Plan::parse(&edited.text),
        edited
            .line
            .as_ref()
            .is_some_and(|it| !it.starts_with(&PlanVerdict::NoDeadline.to_string())),
    );
    if let Some(line) = plan
        .line_in_minutes(PlanVerdict::NoDeadline)
        .filter(|_| !has_date)
    {
        context.out.line(line)?;
        return Ok(Status::Success);
    }
    if let Some((day, moved)) = edited.earliest.zip(edited.moved_days) {
        context.out.line(match moved {
            0 => format!("The earliest finish stays {day}."),
            ..0 => format!("The earliest finish is {} sooner: {day}.", days(moved)),
            1.. => format!("The earliest finish is {} later: {day}.", days(moved)),
        })?;
    }
    edited.line.map_or(Ok(()), |line| context.out.line(line))?;
    Ok(Status::Success)
}
