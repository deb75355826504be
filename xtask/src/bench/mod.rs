//! Speed as ratios: both sides of each are measured in one run, on one machine.

mod foreman;
mod import;
mod kernel;
mod plan;
mod records;
mod sandbox;
pub(crate) mod scale;
mod throughput;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::workspace;

/// A group of measurements: given the binary and an empty folder, it returns its rows.
type Suite = fn(&Utf8Path, &Utf8Path) -> Result<Vec<Row>>;

const SUITES: &[(&str, Suite)] = &[
    ("foreman", foreman::suite),
    ("import", import::suite),
    ("kernel", kernel::suite),
    ("plan", plan::suite),
    ("records", records::suite),
    ("sandbox", sandbox::suite),
    ("scale", scale::suite),
    ("throughput", throughput::suite),
];

#[derive(clap::Args)]
pub struct Args {
    /// Run only these suites
    suites: Vec<String>,
    /// The binary to measure [default: a release build]
    #[arg(long)]
    binary: Option<Utf8PathBuf>,
}

/// One measurement beside what it is held against, in one unit.
struct Row {
    what: String,
    against: String,
    unit: &'static str,
    measured: f64,
    baseline: f64,
    /// The highest ratio that meets the target.
    limit: f64,
}

impl Row {
    fn time(what: &str, against: &str, [measured, baseline]: [Duration; 2], limit: f64) -> Self {
        Self {
            what: what.to_owned(),
            against: against.to_owned(),
            unit: "ms",
            measured: measured.as_secs_f64() * 1000.0,
            baseline: baseline.as_secs_f64() * 1000.0,
            limit,
        }
    }

    fn ratio(&self) -> f64 {
        self.measured / self.baseline
    }
}

/// The median times of two sides, run in turns so that both meet the same noise.
fn medians(
    rounds: usize,
    mut measured: impl FnMut() -> Result<()>,
    mut baseline: impl FnMut() -> Result<()>,
) -> Result<[Duration; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        times[0].push(timed(&mut measured)?);
        times[1].push(timed(&mut baseline)?);
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[rounds / 2]
    }))
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed())
}

pub fn run(args: &Args) -> Result<()> {
    let names: Vec<_> = SUITES.iter().map(|&(name, _)| name).collect();
    for name in &args.suites {
        ensure!(
            names.contains(&name.as_str()),
            "the suites are: {}",
            names.join(", ")
        );
    }
    let binary = match &args.binary {
        Some(binary) => binary.canonicalize_utf8()?,
        None => workspace::release_binary()?,
    };
    let mut rows = Vec::new();
    for (name, suite) in SUITES {
        if args.suites.is_empty() || args.suites.iter().any(|wanted| wanted == name) {
            eprintln!("measuring {name}");
            rows.extend(suite(&binary, camino_tempfile::tempdir()?.path())?);
        }
    }
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::ASCII_MARKDOWN);
    table.set_header(["what", "measured", "against", "baseline", "ratio", "target"]);
    for row in &rows {
        table.add_row([
            row.what.clone(),
            format!("{:.1} {}", row.measured, row.unit),
            row.against.clone(),
            format!("{:.1} {}", row.baseline, row.unit),
            format!("{:.2}", row.ratio()),
            format!("at most {}", row.limit),
        ]);
    }
    println!("{table}");
    let missed = rows.iter().filter(|row| row.ratio() > row.limit).count();
    ensure!(missed == 0, "{missed} target(s) missed");
    Ok(())
}
