//! `waypost scaffold`, in its short and its long form.

use waypost_core::{Date, Problem};
use waypost_project::{NewPlan, NewProject, ProjectKind, Scaffolded, Workspace};

use super::{Root, project_under, refused, value};
use crate::commands::new_project;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "waypost scaffold NAME --goal GOAL [OPTIONS]\n       \
        waypost scaffold --name NAME --goal GOAL --date YYYY-MM-DD CHOICES [OPTIONS]",
    after_help = crate::help::PIPED,
    mut_args = |arg| {
        let is_text = arg.get_value_names().is_some_and(|names| names == ["TEXT"]);
        if is_text { arg.value_parser(value).allow_hyphen_values(true) } else { arg }
    }
)]
#[command(mut_arg("root", |root| root.help(
    "The folder of projects [default: the nearest projects/ here or above, else a new one; \
    with --name, ./projects]"
)))]
pub(crate) struct Args {
    /// The project's name. Given this way, all but --goal is chosen for you
    #[arg(
        id = "title",
        value_name = "NAME",
        conflicts_with = "name",
        required_unless_present = "name"
    )]
    title: Option<String>,
    /// What the project is for, in one line
    #[arg(long, value_parser = value, allow_hyphen_values = true)]
    goal: String,
    /// The long form, for scripts: the project's name, with --date and every choice spelt out
    #[arg(long, value_name = "TEXT")]
    #[arg(requires_all = ["slug", "owner", "summary", "read_when", "keep", "audience", "actor", "next_action"])]
    name: Option<String>,
    /// Whether it ends with a deliverable, or recurs
    #[arg(long, value_parser = ["finite", "ongoing"], default_value = "finite")]
    kind: String,
    /// What exists at the end of a finite project [default: the goal]
    #[arg(long, value_name = "TEXT")]
    deliverable: Option<String>,
    /// When a finite project is due
    #[arg(long, value_name = "YYYY-MM-DD")]
    deadline: Option<Date>,
    /// Where a finite project stands [default: not started]
    #[arg(long, value_name = "TEXT")]
    phase: Option<String>,
    /// How often an ongoing project recurs: daily, weekly, fortnightly, monthly, quarterly,
    /// "every N days" or "every N weeks" [default: weekly]
    #[arg(long, value_name = "TEXT")]
    cadence: Option<String>,
    /// The project to put it in, by folder or slug
    #[arg(long, value_name = "PROJECT", value_parser = value)]
    parent: Option<String>,
    /// Where the work lives [default: here]
    #[arg(long, value_name = "TEXT")]
    repo: Option<String>,
    /// The repository that holds the record, as org/repo
    #[arg(long, value_name = "TEXT")]
    source_of_truth: Option<String>,
    /// What the next action waits for
    #[arg(long, value_name = "TEXT")]
    dependency: Option<String>,
    /// Write no PLAN.md
    #[arg(long, alias = "no-map")]
    no_plan: bool,
    #[command(flatten)]
    root: Root,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Choices (made for you, unless you use --name)")]
struct Choices {
    /// The folder's name, after the date [default: from the name]
    #[arg(long, value_parser = slug)]
    slug: Option<String>,
    /// The owner's slug [default: from git's user.name]
    #[arg(long, value_name = "SLUG", value_parser = value)]
    owner: Option<String>,
    /// The record in a line [default: the goal]
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// When the record is worth opening
    #[arg(long, value_name = "TEXT")]
    read_when: Option<String>,
    /// Where `export` lets the record go: keep (nowhere), home (to its owner's own notes) or
    /// share (anywhere) [default: keep]
    #[arg(long, value_name = "TEXT")]
    keep: Option<String>,
    /// Who the record is for
    #[arg(long, value_name = "TEXT")]
    audience: Option<String>,
    /// Who acts next [default: the owner]
    #[arg(long, value_name = "TEXT")]
    actor: Option<String>,
    /// The first thing to do [default: the goal]
    #[arg(long, value_name = "TEXT")]
    next_action: Option<String>,
}

pub(crate) fn slug(text: &str) -> Result<String, &'static str> {
    let slug = waypost_codec::is_slug(text).then(|| text.to_owned());
    slug.ok_or("a slug has only lowercase letters, digits and `-`")
}

impl Args {
    pub(super) fn run(mut self, context: &Context) -> Outcome {
        let short = self.title.is_some();
        if !short && context.date.is_none() {
            let problem = Problem::new("with --name, --date is required too");
            return Err(Failure::usage(problem.with_advice(
                "or use the short form: waypost scaffold NAME --goal GOAL",
            )));
        }
        if let Some(misfit) = self.misfit() {
            if short {
                return Err(Failure::usage(
                    misfit.with_advice("leave it out, or change --kind"),
                ));
            }
            // Scripts written for agentic-projects may pass every option to either kind.
            context
                .out
                .note(format!("note: {misfit}, so it is left out"));
        }
        let is_unknown = |cadence: &&str| waypost_project::cadence_days(cadence).is_none();
        if let Some(cadence) = self
            .cadence
            .as_deref()
            .filter(is_unknown)
            .filter(|_| self.kind == "ongoing")
        {
            context.out.note(format_args!(
                "note: waypost cannot tell when {} is due; it knows daily, weekly, fortnightly, monthly, \
                 quarterly, \"every N days\" and \"every N weeks\"",
                waypost_core::text::quoted(cadence)
            ));
        }
        let root = self
            .root
            .root
            .as_deref()
            .or((!short).then_some("projects".into()));
        let workspace = new_project::workspace(context, root).with_host(context.git_host());
        if let Some(parent) = &mut self.parent {
            *parent = project_under(&workspace, context, parent)?
                .slug()
                .to_owned();
        }
        let new = self.into_project(context, &workspace);
        let made = workspace.scaffold(&new).map_err(refused)?;
        if !context.out.wants_json_or_is_piped() {
            context.out.line(account(context, &new, &made))?;
            return Ok(Status::Success);
        }
        context.out.json(&made)?;
        if short {
            context.out.note(account(context, &new, &made));
        }
        Ok(Status::Success)
    }

    /// The options that this kind of project has no place for.
    fn misfit(&self) -> Option<Problem> {
        let options = [
            ("--deadline", "finite", self.deadline.is_some()),
            ("--deliverable", "finite", self.deliverable.is_some()),
            ("--phase", "finite", self.phase.is_some()),
            ("--cadence", "ongoing", self.cadence.is_some()),
        ];
        let misfits = options
            .iter()
            .filter(|(_, kind, given)| *given && *kind != self.kind);
        let names: Vec<_> = misfits.map(|(name, ..)| *name).collect();
        let why = format!(
            "a project of kind {} takes no {}",
            self.kind,
            names.join(" or ")
        );
        (!names.is_empty()).then(|| Problem::new(why))
    }

    fn into_project(self, context: &Context, workspace: &Workspace) -> NewProject {
        let (short, given) = (self.title.is_some(), self.choices);
        let name = self.title.or(self.name).unwrap_or_default();
        let owner = new_project::owner(context, given.owner);
        let mut new = NewProject::with_defaults(&name, &self.goal, &owner, workspace.today());
        let mut record = new.context.unwrap_or_default();
        record.summary = given.summary.unwrap_or(record.summary);
        record.read_when = given.read_when.unwrap_or(record.read_when);
        record.keep = given.keep.unwrap_or(record.keep);
        record.audience = given.audience.unwrap_or(record.audience);
        record.next_actor = given.actor.or(record.next_actor);
        record.dependency = self.dependency;
        (new.context, new.state_context) = (Some(record.clone()), Some(record));
        new.slug = given.slug.unwrap_or(new.slug);
        new.next_action = given.next_action.or(new.next_action);
        new.deliverable = self.deliverable.or(new.deliverable);
        new.source_of_truth = self
            .source_of_truth
            .or_else(|| short.then(|| workspace.identity())?);
        (new.deadline, new.phase, new.cadence) = (self.deadline, self.phase, self.cadence);
        (new.parent, new.repo) = (self.parent, self.repo);
        if self.kind == "ongoing" {
            new.kind = ProjectKind::Ongoing;
        }
        new.plan = match (self.no_plan, short) {
            (true, _) => NewPlan::None,
            (false, true) => NewPlan::ForAgent,
            (false, false) => NewPlan::ForOwner,
        };
        new
    }
}

/// What was chosen, and what to do next.
fn account(context: &Context, new: &NewProject, made: &Scaffolded) -> String {
    let dir = context.shown(&made.dir);
    let owner = new.people.first().map_or("", |owner| &owner.slug);
    let keep = new.context.as_ref().map_or("keep", |record| &record.keep);
    let next = match (made.plan, &new.plan) {
        (true, NewPlan::ForAgent) => format!(
            "Next:\n  1. In {dir}/PLAN.md, fill in `verify:` with a command that passes only once \
             the step is done.\n  2. Run `waypost drive --agent claude`."
        ),
        (true, _) => format!("Next: list the steps in {dir}/PLAN.md."),
        (false, _) => format!("Next: describe it in {dir}/PROJECT.md."),
    };
    format!("Made {dir} (owner: {owner}, keep: {keep}).\n{next}")
}
