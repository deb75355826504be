//! One drive with no remote, which is killed and started again.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde_json::json;
use xshell::{Shell, cmd};

use super::{AGENT, kill, start_drive, step};
use crate::workspace::isolated_shell;

const STEPS: usize = 7;
/// The plans take turns with these: `jobs`, `checkJobs` and `mergeBatch`.
const LIMITS: [[u32; 3]; 4] = [[2, 1, 1], [6, 3, 1], [6, 1, 6], [6, 2, 2]];
const MINE: &str = "An edit that the user has not committed\n";

pub(super) fn run(binary: &Utf8Path, wanted: u32, mut rng: ChaCha8Rng) -> Result<()> {
    let (mut kills, mut with_children, mut plans) = (0, 0, 0);
    // The first plan is left alone, to see how long one takes on this machine.
    let mut whole_plan: Option<Duration> = None;
    while kills < wanted {
        let scratch = camino_tempfile::tempdir()?;
        let shell = repository(scratch.path(), LIMITS[plans % LIMITS.len()])?;
        let started = Instant::now();
        let outcome = loop {
            let patience = whole_plan
                .filter(|_| kills < wanted)
                .map(|whole| whole.mul_f64(rng.random_range(0.0..0.3)));
            let children_too = rng.random_bool(0.5);
            match drive(&shell, binary, patience, children_too)? {
                Some(status) => break inspect(&shell, status),
                None => {
                    (kills, with_children) = (kills + 1, with_children + u32::from(children_too))
                }
            }
        };
        if outcome.is_err() {
            let kept = scratch.keep();
            return outcome.with_context(|| {
                format!("after {kills} kills; the repository and the log are in {kept}")
            });
        }
        whole_plan.get_or_insert(started.elapsed());
        plans += 1;
    }
    println!(
        "{kills} kills ({with_children} with every child) in {plans} plans of {STEPS} steps: each step landed once, and no edit was lost"
    );
    Ok(())
}

/// The exit status, or none if it was killed.
fn drive(
    shell: &Shell,
    binary: &Utf8Path,
    patience: Option<Duration>,
    children_too: bool,
) -> Result<Option<i32>> {
    let mut drive = start_drive(shell, binary, &[])?;
    let Some(patience) = patience else {
        return Ok(drive.wait()?.code());
    };
    std::thread::sleep(patience);
    kill(shell, drive, children_too)
}

fn repository(scratch: &Utf8Path, [jobs, check_jobs, batch]: [u32; 3]) -> Result<Shell> {
    let shell = isolated_shell(scratch, &scratch.join("repository"))?;
    let step = |number| {
        step(
            number,
            if number == STEPS {
                "- after: s1, s2\n"
            } else {
                ""
            },
        )
    };
    let settings = json!({
        "implementer": { "command": ["sh", "-c", AGENT] },
        "setup": ["mkdir -p build"],
    "limits": { "jobs": jobs, "checkJobs": check_jobs, "mergeBatch": batch },
        "verify": ["echo x >> touched.txt; echo x > left.out; test ! -e bad"],
    });
    shell.write_file("projects/soak/PROJECT.md", "# Soak\n")?;
    shell.write_file(
        "projects/soak/PLAN.md",
        format!("## Steps\n\n{}", (1..=STEPS).map(step).collect::<String>()),
    )?;
    shell.write_file(".supervisor/project.json", settings.to_string())?;
    shell.write_file(".gitignore", "build/\n")?;
    for name in ["shared.txt", "touched.txt", "mine.txt"] {
        shell.write_file(name, "start\n")?;
    }
    cmd!(
        shell,
        "sh -c 'git init -q && git add -A && git commit -qm Start'"
    )
    .quiet()
    .run()?;
    shell.write_file("mine.txt", MINE)?;
    Ok(shell)
}

fn inspect(shell: &Shell, status: i32) -> Result<()> {
    ensure!(status == 0, "the drive ended with status {status}");
    let (log, shared) = (
        cmd!(shell, "git log main").read()?,
        shell.read_file("shared.txt")?,
    );
    let (plan, state) = (
        shell.read_file("projects/soak/PLAN.md")?,
        shell.read_file("projects/soak/STATE.md")?,
    );
    for number in 1..=STEPS {
        let counts = [
            (&log, format!("Waypost-Goal: soak/s{number} ")),
            (&shared, format!("s{}\n", number | 1)),
            (&state, format!("evidence/s{number}.md")),
        ];
        for (text, piece) in counts {
            ensure!(
                text.matches(&piece).count() == 1,
                "`{}` is not there exactly once",
                piece.trim()
            );
        }
    }
    ensure!(
        cmd!(shell, "git log main -- bad").read()?.is_empty(),
        "work that failed the checks has landed"
    );
    ensure!(
        plan.matches("- status: done").count() == STEPS,
        "not every step is marked done"
    );
    ensure!(
        shell.read_file("mine.txt")? == MINE,
        "the user's edit is lost"
    );
    ensure!(
        shell.read_file("touched.txt")? == "start\n" && !shell.path_exists("left.out"),
        "a by-product has landed"
    );
    let dirty = cmd!(shell, "git status --porcelain -- :!projects").read()?;
    ensure!(
        dirty == " M mine.txt",
        "the checkout is not as it was left: {dirty}"
    );
    ensure!(
        cmd!(shell, "git worktree list").read()?.lines().count() == 1,
        "a worktree is left"
    );
    Ok(())
}
