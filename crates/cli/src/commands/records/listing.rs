//! `waypost list` and `waypost query`.

use std::collections::BTreeSet;

use waypost_core::Problem;
use waypost_core::text::{nearest, quoted};
use waypost_project::{Listing, Matches, ProjectSummary, RecordKind};

use super::Root;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{DIM, Output};

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct ListArgs {
    #[command(flatten)]
    root: Root,
}

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct QueryArgs {
    /// Which record of each project: PROJECT.md or STATE.md
    #[arg(long, value_parser = ["project", "state"], default_value = "project")]
    kind: String,
    /// Keep the records whose KEY is, or lists, VALUE; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = filter)]
    filters: Vec<(String, String)>,
    #[command(flatten)]
    root: Root,
}

fn filter(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl ListArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let listing = self.root.workspace(context).list();
        match context.out.wants_json_or_is_piped() {
            true => context.out.json(&listing)?,
            false => show_listing(context.out, &listing)?,
        }
        Ok(Status::findings_if(!listing.problems.is_empty()))
    }
}

fn show_listing(out: Output, listing: &Listing) -> Result<(), Failure> {
    let row = |project: &ProjectSummary| {
        let (owner, action) = (project.owner.clone(), project.next_action.clone());
        [
            project.slug.clone(),
            project.status.clone(),
            owner.unwrap_or_default(),
            project.worked().unwrap_or_default(),
            action.unwrap_or_default(),
        ]
    };
    match &listing.projects[..] {
        [] => out.line("No open projects.")?,
        projects => out.table(
            &["project", "status", "owner", "worked", "next action"],
            projects.iter().map(row),
        )?,
    }
    for snoozed in &listing.snoozed {
        out.styled(
            DIM,
            format!("{} is snoozed until {}", snoozed.slug, snoozed.until),
        )?;
    }
    show_problems(out, listing.problems.iter().map(|problem| &problem.why))
}

impl QueryArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (kind, usual) = match self.kind.as_str() {
            "state" => (RecordKind::State, ["phase", "last_worked", "next_actor"]),
            _ => (RecordKind::Project, ["status", "owner", "goal"]),
        };
        let filters: Vec<_> = self
            .filters
            .iter()
            .map(|(key, value)| (&**key, &**value))
            .collect();
        let workspace = self.root.workspace(context);
        let matches = workspace.query(kind, &filters);
        // Only a key that no match has is worth a second look at all records.
        if unknown_keys(&matches, &filters).next().is_some() {
            unknown_keys(&workspace.query(kind, &[]), &filters).for_each(|it| context.out.note(it));
        }
        if context.out.wants_json_or_is_piped() {
            context.out.json(&matches)?;
        } else {
            let asked = filters
                .iter()
                .map(|&(key, _)| key)
                .filter(|key| !usual.contains(key));
            show_matches(
                context.out,
                &matches,
                &asked.chain(usual).collect::<Vec<_>>(),
            )?;
        }
        Ok(Status::findings_if(!matches.problems.is_empty()))
    }
}

/// A note for each key of `filters` that none of `records` has.
fn unknown_keys(records: &Matches, filters: &[(&str, &str)]) -> impl Iterator<Item = String> {
    let unknown = filters
        .iter()
        .filter(|(key, _)| records.rows.iter().all(|row| row.data.get(key).is_none()));
    unknown.map(|(key, _)| {
        let known = records
            .rows
            .iter()
            .flat_map(|row| row.data.iter())
            .map(|(key, _)| key);
        let hint = nearest(key, BTreeSet::from_iter(known))
            .map(|it| format!("; did you mean {}?", quoted(it)));
        format!(
            "note: no record has the key {}{}",
            quoted(key),
            hint.unwrap_or_default()
        )
    })
}

fn show_matches(out: Output, matches: &Matches, keys: &[&str]) -> Result<(), Failure> {
    let rows = matches.rows.iter().map(|row| {
        let cell = |key: &&str| {
            row.data
                .get(key)
                .map(|value| value.items().join(", "))
                .unwrap_or_default()
        };
        [row.slug.clone()].into_iter().chain(keys.iter().map(cell))
    });
    match matches.rows.is_empty() {
        true => out.line("No record matches.")?,
        false => out.table(&[&["project"], keys].concat(), rows)?,
    }
    show_problems(out, matches.problems.iter().map(|problem| &problem.why))
}

fn show_problems<'a>(
    out: Output,
    mut problems: impl Iterator<Item = &'a Problem>,
) -> Result<(), Failure> {
    problems.try_for_each(|problem| out.finding(problem))
}
