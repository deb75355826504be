//! Holds the scheduler against the critical-path lengths published with PSPLIB's networks.

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use waypost_core::Date;
use waypost_plan::{Plan, ProjectFacts};

#[derive(clap::Args)]
pub struct Args {
    /// A folder of single-mode `.sm` files
    folder: Utf8PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut checked, mut wrong) = (0, 0);
    for entry in fs_err::read_dir(&args.folder)? {
        let path = Utf8PathBuf::try_from(entry?.path())?;
        if path.extension() != Some("sm") {
            continue;
        }
        let (found, published) = lengths(&fs_err::read_to_string(&path)?).context(path.clone())?;
        if found != published {
            println!("{path}: {found} days, but {published} are published");
            wrong += 1;
        }
        checked += 1;
    }
    ensure!(checked > 0, "{} has no .sm file", args.folder);
    ensure!(wrong == 0, "{wrong} of {checked} networks differ");
    println!("all {checked} networks give their published critical-path length");
    Ok(())
}

/// The days that the network takes as a plan, and the days that its file states.
fn lengths(network: &str) -> Result<(i64, i64)> {
    let facts = table(network, "PROJECT INFORMATION");
    let published = *facts
        .first()
        .and_then(|row| row.last())
        .context("no MPM-Time")?;
    let links = table(network, "PRECEDENCE RELATIONS");
    let mut plan = "## Steps\n".to_owned();
    for row in table(network, "REQUESTS/DURATIONS") {
        let &[job, _mode, days, ..] = row.as_slice() else {
            anyhow::bail!("a job has no duration");
        };
        let before = links
            .iter()
            .filter(|it| it.iter().skip(3).any(|&next| next == job));
        let after: String = before.map(|it| format!("j{}, ", it[0])).collect();
        plan += &format!("### j{job} Job\n- actor: agent\n- lead: {days}d\n- after: {after}\n");
    }
    let today = Date::from_epoch_day(0);
    let finish = Plan::parse(&plan)
        .status(&ProjectFacts::default(), today)?
        .finish;
    Ok((finish.context("no jobs")?.days_since(today), published))
}

/// The rows of numbers between `title` and the next line of stars.
fn table(network: &str, title: &str) -> Vec<Vec<i64>> {
    let lines = network.lines().skip_while(|line| !line.starts_with(title));
    let numbers = |line: &str| line.split_whitespace().map(|it| it.parse().ok()).collect();
    let rows = lines
        .take_while(|line| !line.starts_with('*'))
        .filter_map(numbers);
    rows.filter(|row: &Vec<_>| !row.is_empty()).collect()
}
