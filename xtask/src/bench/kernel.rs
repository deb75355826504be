//! `waypost run` in a large repository, against `git status` in the same one.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::json;
use wait4::Wait4;

use super::{Row, medians};

const FOLDERS: usize = 200;
const FILES_IN_EACH: usize = 100;
const EVENTS: usize = 100_000;
const PHASES: usize = 4;
const ROUNDS: usize = 15;
const MEMORY_MIB: f64 = 50.0;
const ROOT: &str = ".supergoal/bench";

pub(super) fn suite(waypost: &Utf8Path, top: &Utf8Path) -> Result<Vec<Row>> {
    let git = |words: &str| peak_mib("git".into(), words, top).map(drop);
    let kernel = |words: &str| {
        peak_mib(
            waypost,
            &format!("run {}", words.replace("ROOT", ROOT)),
            top,
        )
    };
    write_project(top)?;
    // git rereads a file that is as new as its index, which would slow both sides alike.
    std::thread::sleep(Duration::from_secs(1));
    git("init --quiet")?;
    git("add src")?;
    git(
        "-c user.name=bench -c user.email=bench@example.test -c gc.auto=0 commit --quiet -m Start",
    )?;
    kernel("compile ROOT")?;
    kernel("handoff ROOT")?;
    for phase in 1..=PHASES {
        for name in ["f0.rs", "f1.rs", "new.rs"] {
            fs_err::write(top.join(format!("src/m{phase}/{name}")), "// changed\n")?;
        }
        kernel(&format!("exec ROOT {phase}"))?;
        kernel(&format!("gate-phase ROOT {phase}"))?;
    }
    write_events(top)?;

    let mut rows = Vec::new();
    let gate = format!("gate-phase ROOT {PHASES}");
    for (line, limit) in [
        (&*gate, 3.0),
        ("audit ROOT", 3.0),
        ("resume ROOT", 2.0),
        ("report ROOT", 2.0),
    ] {
        let name = format!("run {}", line.split(' ').next().unwrap_or(line));
        let times = medians(ROUNDS, || kernel(line).map(drop), || git("status"))?;
        rows.push(Row::time(
            &format!("{name}, 20,000 files"),
            "git status",
            times,
            limit,
        ));
        rows.push(Row {
            what: format!("{name}, peak memory"),
            against: "the limit".to_owned(),
            unit: "MiB",
            measured: kernel(line)?,
            baseline: MEMORY_MIB,
            limit: 1.0,
        });
    }
    Ok(rows)
}

/// Runs a program, which must succeed. Returns the peak memory of it or its largest child.
pub(super) fn peak_mib(program: &Utf8Path, words: &str, folder: &Utf8Path) -> Result<f64> {
    let mut command = Command::new(program);
    command.args(words.split(' ')).current_dir(folder);
    command.env("GIT_CONFIG_GLOBAL", "/dev/null");
    let used = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(used.status.success(), "`{program} {words}` failed");
    Ok(used.rusage.maxrss as f64 / f64::from(1 << 20))
}

/// Each folder owes a deliverable: mostly a file, some a glob, a few sought in the whole tree.
fn write_project(top: &Utf8Path) -> Result<()> {
    for folder in 0..FOLDERS {
        let path = top.join(format!("src/m{folder}"));
        fs_err::create_dir_all(&path)?;
        for file in 0..FILES_IN_EACH {
            let text = format!("// {folder} {file}\n").repeat(50);
            fs_err::write(path.join(format!("f{file}.rs")), text)?;
        }
    }
    let deliverable = |folder: usize| match folder % 20 {
        0 => format!("- `**/m{folder}/f7.rs`\n"),
        1..5 => format!("- `src/m{folder}/*.rs`\n"),
        _ => format!("- `src/m{folder}/f7.rs`\n"),
    };
    let phase = |n: usize| {
        let deliverables: String = (n - 1..FOLDERS).step_by(PHASES).map(deliverable).collect();
        format!(
            "## Phase {n} - Polish and harden\n**Criteria:** [mechanical] It holds\n\
            **Commands:** `seq 1000`\n**Allowed paths:** src/m{n}\n**Deliverables:**\n{deliverables}"
        )
    };
    fs_err::create_dir_all(top.join(ROOT))?;
    let roadmap: String = (1..=PHASES).map(phase).collect();
    Ok(fs_err::write(top.join(ROOT).join("ROADMAP.md"), roadmap)?)
}

/// They come after the verdicts and hold no failure, so every search must read all of them.
fn write_events(top: &Utf8Path) -> Result<()> {
    let path = top.join(ROOT).join("events.jsonl");
    let mut log = BufWriter::new(fs_err::OpenOptions::new().append(true).open(path)?);
    for n in 0..EVENTS {
        let kind = ["phase.start", "command.exec", "run.plan", "note"][n % 4];
        let event = json!({
            "data": {"n": n}, "message": "One more step of the work", "phase": n % PHASES + 1,
            "ts": "2027-01-01T00:00:00+00:00", "type": kind,
        });
        writeln!(log, "{event}")?;
    }
    Ok(log.flush()?)
}
