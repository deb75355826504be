//! `waypost plan schedule` and `waypost plan gantt`.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;
use waypost_plan::{Actor, Picture, Schedule, ScheduleRow};

use super::{Deadline, Order, ProjectArg, days};
use crate::context::Context;
use crate::failure::{Outcome, Status};

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct ScheduleArgs {
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    order: Order,
}

impl ScheduleArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let schedule = self.order.schedule(&loaded, context)?;
        if out.wants_json_or_is_piped() {
            out.json(&schedule)?;
            return Ok(Status::Success);
        }
        let header = [
            "", "step", "status", "start", "earliest", "finish", "target", "float", "title",
        ];
        out.table(&header, schedule.rows().iter().map(cells))?;
        out.line("\n* on the critical path")?;
        if let Some(advice) = order_advice(&schedule) {
            out.line(advice)?;
        }
        Ok(Status::Success)
    }
}

fn cells(row: &ScheduleRow<'_>) -> [String; 9] {
    let late = if row.late { " late" } else { "" };
    [
        if row.critical { "*" } else { "" }.to_owned(),
        row.step.id.clone(),
        row.step.status.word().to_owned(),
        row.start.into(),
        row.earliest.into(),
        row.finish.into(),
        row.target
            .map_or(String::new(), |day| format!("{day}{late}")),
        row.float_days
            .map_or(String::new(), |days| format!("{days}d")),
        row.step.title.clone(),
    ]
}

/// After a search: whose steps to take in which order.
pub(super) fn order_advice(schedule: &Schedule<'_>) -> Option<String> {
    let optimized = schedule.optimized()?;
    if optimized.saved_days == 0 {
        return Some("No order was found that ends sooner than the default.".to_owned());
    }
    let rows: HashMap<_, _> = schedule
        .rows()
        .into_iter()
        .map(|it| (&it.step.id, it))
        .collect();
    let rows = optimized.order.iter().filter_map(|id| rows.get(id));
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for row in rows.filter(|row| row.step.is_open() && row.step.effort.is_some()) {
        for actor in &row.step.actors {
            if let Actor::Person(person) = actor {
                queues.entry(person).or_default().push(row.step.id.as_str());
            }
        }
    }
    let queues = queues
        .iter()
        .map(|(person, ids)| format!("\n  {person}: {}", ids.join(", ")));
    Some(format!(
        "This ends {} sooner, if each person's hours go to the first of their steps that can start:{}",
        days(optimized.saved_days),
        queues.collect::<String>()
    ))
}

#[derive(Debug, clap::Args)]
pub(crate) struct GanttArgs {
    /// What to draw with
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    order: Order,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Text,
    Svg,
    Mermaid,
}

impl GanttArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let schedule = self.order.schedule(&loaded, context)?;
        let picture = match self.format {
            Format::Text => Picture::Text,
            Format::Svg => Picture::Svg,
            Format::Mermaid => Picture::Mermaid,
        };
        let chart = schedule.gantt(&self.deadline.facts(&loaded), picture);
        if out.wants_json() {
            let mut result = json!({ "format": self.format, "chart": chart });
            if let Some(optimized) = schedule.optimized() {
                result["order"] = optimized.order.into();
                result["savedDays"] = optimized.saved_days.into();
            }
            out.json(&result)?;
        } else {
            out.document(&chart)?;
            order_advice(&schedule).inspect(|advice| out.note(advice));
        }
        Ok(Status::Success)
    }
}
