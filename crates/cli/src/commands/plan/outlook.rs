//! `waypost plan status` and `waypost plan forecast`.

use serde::Serialize;
use waypost_core::text::counted;
use waypost_core::{Date, Level, limits};
use waypost_plan::{Forecast, Overrun, PlanVerdict, ScenarioStatus};

use super::schedule::order_advice;
use super::{Deadline, Order, ProjectArg, days};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BAD, GOOD, Output, PLAIN, WARN};

#[derive(Debug, clap::Args)]
pub(crate) struct StatusArgs {
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    order: Order,
    /// Also give the verdict under each scenario
    #[arg(long)]
    all_scenarios: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: waypost_plan::PlanStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenarios: Option<Vec<ScenarioStatus>>,
}

impl StatusArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let (schedule, facts) = (
            self.order.schedule(&loaded, context)?,
            self.deadline.facts(&loaded),
        );
        let scenarios = self.all_scenarios.then(|| schedule.scenarios(&facts));
        let report = Report {
            status: schedule.status(&facts),
            scenarios: scenarios
                .transpose()
                .map_err(|why| why.in_file(&loaded.path))?,
        };
        if out.wants_json() {
            out.json(&report)?;
        } else {
            report.show(out)?;
            order_advice(&schedule).map_or(Ok(()), |advice| out.line(advice))?;
            for note in &report.status.notes {
                out.note(format!("note: {}", note.message));
            }
        }
        let findings = loaded.plan.lint(&loaded.facts);
        if let errors @ 1.. = findings
            .iter()
            .filter(|it| it.level == Level::Error)
            .count()
        {
            let errors = counted(errors, "error");
            out.note(format!(
                "note: the plan has {errors}; see `waypost plan lint`"
            ));
        }
        Ok(Status::findings_if(
            report.status.verdict == PlanVerdict::Behind,
        ))
    }
}

impl Report {
    fn show(&self, out: Output) -> Result<(), Failure> {
        let style = match self.status.verdict {
            PlanVerdict::OnTrack => GOOD,
            PlanVerdict::AtRisk => WARN,
            PlanVerdict::Behind => BAD,
            _ => PLAIN,
        };
        out.styled(style, &self.status.line)?;
        let Some(scenarios) = &self.scenarios else {
            return Ok(());
        };
        let rows = scenarios.iter().map(|it| {
            [
                format!("{}{}", it.name, if it.working { " (working)" } else { "" }),
                it.verdict.to_string(),
                shown(it.earliest),
                it.slack_days
                    .map_or(String::new(), |days| format!("{days}d")),
            ]
        });
        out.table(&["scenario", "verdict", "earliest", "slack"], rows)
    }
}

fn shown(day: Option<Date>) -> String {
    day.map_or("unknown".to_owned(), String::from)
}

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct ForecastArgs {
    /// How many times to schedule the plan
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::FORECAST_RUNS)))]
    runs: u32,
    /// The same seed gives the same forecast
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    deadline: Deadline,
    #[command(flatten)]
    order: Order,
}

impl ForecastArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let schedule = self.order.schedule(&loaded, context)?;
        let forecast = schedule.forecast(&self.deadline.facts(&loaded), self.runs, self.seed)?;
        if out.wants_json_or_is_piped() {
            out.json(&forecast)?;
        } else {
            out.line(account(&forecast, context.clock.today()))?;
            order_advice(&schedule).map_or(Ok(()), |advice| out.line(advice))?;
        }
        Ok(Status::Success)
    }
}

fn account(forecast: &Forecast, today: Date) -> String {
    let mut lines = Vec::new();
    for (percent, day) in [(50, forecast.p50), (80, forecast.p80), (95, forecast.p95)] {
        let left = day.map_or(0, |day| day.days_since(today).max(0));
        lines.push(format!(
            "{percent}% of runs end by {}, in {}",
            shown(day),
            days(left)
        ));
    }
    if let Some((chance, against)) = forecast.chance.zip(forecast.against) {
        lines.push(format!("{:.0}% meet {against}", (chance * 100.0).floor()));
    }
    let mut steps: Vec<_> = forecast
        .steps
        .iter()
        .filter(|it| it.criticality >= 0.05)
        .collect();
    steps.sort_by(|a, b| b.criticality.total_cmp(&a.criticality));
    let steps = steps.iter().take(10);
    let steps: Vec<_> = steps
        .map(|it| format!("{} {:.0}%", it.id, it.criticality * 100.0))
        .collect();
    if !steps.is_empty() {
        lines.push(format!(
            "Most often on the critical path: {}",
            steps.join(", ")
        ));
    }
    lines.push(basis("Agents", forecast.basis.agents));
    lines.push(basis("People", forecast.basis.people));
    lines.join("\n")
}

fn basis(who: &str, overrun: Overrun) -> String {
    let source = if overrun.learnt {
        format!("learnt from {} measured steps", overrun.samples)
    } else {
        "a default, until five of their steps are measured".to_owned()
    };
    format!(
        "{who} typically take {:.2} times the estimate ({source})",
        overrun.median
    )
}
