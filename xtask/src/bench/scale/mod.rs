//! What a step costs the drive itself, on 200 slots, in a large plan and in a small one.

pub(crate) mod fake_worker;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use xshell::cmd;

use super::Row;
use crate::workspace::isolated_shell;

const SLOTS: usize = 200;
const SMALL: usize = 1_000;
const LARGE: usize = 5_000;
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

/// What the drive's own process has used.
struct Used {
    cpu_for_a_step: Duration,
    peak_mib: f64,
}

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let (small, large) = (
        drive(binary, scratch, SMALL)?,
        drive(binary, scratch, LARGE)?,
    );
    Ok(vec![
        Row::time(
            "the drive's CPU for each of 5,000 steps on 200 slots",
            "each of 1,000",
            [large.cpu_for_a_step, small.cpu_for_a_step],
            1.25,
        ),
        Row {
            what: "its peak memory".to_owned(),
            against: "the most allowed".to_owned(),
            unit: "MiB",
            measured: large.peak_mib,
            baseline: 300.0,
            limit: 1.0,
        },
    ])
}

fn drive(binary: &Utf8Path, scratch: &Utf8Path, steps: usize) -> Result<Used> {
    let shell = isolated_shell(scratch, &scratch.join(format!("plan-{steps}")))?;
    let xtask = Utf8PathBuf::try_from(std::env::current_exe()?)?;
    let settings = json!({
        "implementer": { "command": ["fake"] },
        "verify": ["test -f README.md"],
        "limits": { "jobs": SLOTS, "mergeBatch": SLOTS },
        "workers": {
            "engine": "command",
            // Detached, so that their time does not count as that of the drive's children.
            "command": ["setsid", "--fork", xtask, "fake-worker"],
            "slots": SLOTS,
        },
    });
    let step = |number| {
        let (id, file) = (
            format!("s{number}"),
            fake_worker::file_of(&format!("s{number}")),
        );
        format!("### {id} Step\n- actor: agent\n- verify: test -f {file}\n\n")
    };
    let plan = format!("## Steps\n\n{}", String::from_iter((1..=steps).map(step)));
    shell.write_file("projects/bench/PLAN.md", plan)?;
    shell.write_file("projects/bench/PROJECT.md", "# Bench\n")?;
    shell.write_file("README.md", "# Bench\n")?;
    shell.write_file(".supervisor/project.json", settings.to_string())?;
    let start = "git init -q && git add -A && git commit -qm Start";
    cmd!(shell, "sh -c {start}").quiet().run()?;

    let (log, started) = (shell.current_dir().with_extension("log"), Instant::now());
    let mut drive = Command::from(cmd!(shell, "{binary} drive"))
        .stdout(Stdio::null())
        .stderr(std::fs::File::create(&log)?)
        .spawn()?;
    let (own, children, peak_mib) = watch(drive.id())?;
    let (took, status) = (started.elapsed(), drive.wait()?);
    let done = shell.read_file("projects/bench/PLAN.md")?;
    ensure!(
        status.success() && done.matches("- status: done").count() == steps,
        "the drive of {steps} steps ended with {status}:\n{}",
        shell.read_file(log)?
    );
    let each = |time: Duration| time / steps as u32;
    eprintln!(
        "{steps} steps took {took:.0?}. Each took {:.1?} of the drive's CPU, and {:.1?} of its git's. \
         The peak was {peak_mib:.0} MiB.",
        each(own),
        each(children)
    );
    Ok(Used {
        cpu_for_a_step: each(own),
        peak_mib,
    })
}

/// Waits for a process to end. Gives its own CPU time, that of its children, and its peak memory in MiB.
fn watch(id: u32) -> Result<(Duration, Duration, f64)> {
    let (read, mut peak_kib) = (
        |name| fs_err::read_to_string(format!("/proc/{id}/{name}")),
        0.0,
    );
    loop {
        let status = read("status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        if let Some(peak) = peak {
            peak_kib = peak.trim_end_matches("kB").trim().parse()?;
        }
        let stat = read("stat")?;
        let fields = Vec::from_iter(stat.rsplit(") ").next().context("no stat")?.split(' '));
        // Its times stay there until it is waited for.
        if fields[0] == "Z" {
            let time = |at: usize| Result::<_>::Ok(TICK * fields[at].parse()?);
            return Ok((
                time(11)? + time(12)?,
                time(13)? + time(14)?,
                peak_kib / 1024.0,
            ));
        }
        std::thread::sleep(TICK);
    }
}
