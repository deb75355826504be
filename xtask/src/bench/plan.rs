//! The scheduler, as a whole process.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use waypost_core::Date;

use super::{Row, medians, timed};
use crate::workspace;

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let sized = |steps: usize| project(&scratch.join(steps.to_string()), &streams(steps));
    let (small, large, huge) = (sized(100)?, sized(10_000)?, sized(100_000)?);
    let plan = |command, project: &Utf8Path| {
        let args = ["plan", command, "--date", "2027-01-04", "--project"];
        succeed(Command::new(binary).args(args).arg(project))
    };
    let node = || succeed(Command::new("node").args(["-e", "0"]));
    let start_up = medians(21, || plan("status", &large), node)?;
    let growth = medians(9, || plan("status", &huge), || plan("status", &large))?;
    let forecast = medians(9, || plan("forecast", &small), node)?;
    let mut rows = vec![
        Row::time("plan status, 10,000 steps", "node -e 0", start_up, 1.0),
        Row::time("plan status, 100,000 steps", "10,000 steps", growth, 14.0),
        Row::time(
            "plan forecast, 100 steps, 10,000 runs",
            "node -e 0",
            forecast,
            5.0,
        ),
    ];
    rows.extend(optimize(binary, scratch)?);
    Ok(rows)
}

pub(super) fn succeed(command: &mut Command) -> Result<()> {
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status();
    let status = status.with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

fn project(folder: &Utf8Path, plan: &str) -> Result<Utf8PathBuf> {
    fs_err::create_dir_all(folder)?;
    let record = "---\nowner: alex\noperators: [sam, kim]\n---\n# Benchmark\n";
    fs_err::write(folder.join("PROJECT.md"), record)?;
    fs_err::write(folder.join("PLAN.md"), plan)?;
    Ok(folder.to_owned())
}

/// Eight streams that cross, shared by an agent and three people with limited hours.
fn streams(steps: usize) -> String {
    let mut plan =
        "---\ncapacity: alex 10h/week, sam 6h/week, kim 8h/week\n---\n## Steps\n".to_owned();
    for at in 0..steps {
        let (actor, hours) = (["alex", "agent", "sam", "agent", "kim"][at % 5], 1 + at % 3);
        let before = [8, 19].into_iter().filter_map(|back| at.checked_sub(back));
        let after: Vec<_> = before.map(|at| format!("s{at}")).collect();
        plan += &format!(
            "\n### s{at} Step number {at}\n- actor: {actor}\n- effort: {hours}h (estimate)\n- after: {}\n",
            after.join(", ")
        );
    }
    let ends: Vec<_> = (steps - 8..steps).map(|at| format!("s{at}")).collect();
    plan + &format!(
        "\n### m1 Delivered\n- kind: milestone\n- after: {}\n",
        ends.join(", ")
    )
}

/// `--optimize` on the plans whose optimum is proven.
fn optimize(binary: &Utf8Path, scratch: &Utf8Path) -> Result<[Row; 2]> {
    let path = workspace::root().join("crates/plan/tests/vectors/plan-optimal.json");
    let cases: Vec<Value> = serde_json::from_str(&fs_err::read_to_string(path)?)?;
    let date = |value: &Value| anyhow::Ok(value.as_str().context("no date")?.parse::<Date>()?);
    let (mut slowest, mut total) = (Duration::ZERO, 0.0);
    for case in &cases {
        let folder = project(
            &scratch.join("optimal"),
            case["plan"].as_str().context("no plan")?,
        )?;
        let (today, mut printed) = (date(&case["date"])?, Vec::new());
        let mut command = Command::new(binary);
        command.args([
            "plan",
            "status",
            "--optimize",
            "--json",
            "--date",
            &today.to_string(),
        ]);
        slowest = slowest.max(timed(|| {
            printed = command.current_dir(&folder).output()?.stdout;
            Ok(())
        })?);
        let found = date(&serde_json::from_slice::<Value>(&printed)?["earliest"])?;
        let best = date(&case["optimal_earliest"])?;
        total += 100.0 * found.days_since(today) as f64 / best.days_since(today) as f64;
    }
    let quality = Row {
        what: format!("--optimize, mean length of {} plans", cases.len()),
        against: "the proven optimum".to_owned(),
        unit: "%",
        measured: total / cases.len() as f64,
        baseline: 100.0,
        limit: 1.005,
    };
    let times = [slowest, Duration::from_millis(500)];
    Ok([
        quality,
        Row::time(
            "--optimize, the slowest of them",
            "half a second",
            times,
            1.0,
        ),
    ])
}
