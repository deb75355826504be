//! Kills a drive at random instants, over and over, and sees that each plan still lands whole.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use xshell::{Shell, cmd};

use crate::workspace::{isolated_shell, release_binary};

const STEPS: usize = 7;
/// The plans take turns with these: `jobs`, `checkJobs` and `mergeBatch`.
const LIMITS: [[u32; 3]; 4] = [[2, 1, 1], [6, 3, 1], [6, 1, 6], [6, 2, 2]];
const MINE: &str = "An edit that the user has not committed\n";

/// The steps with odd numbers append to one shared file, so they conflict. `s2` fails its own line
/// once, and `s4` the project's. The script can be cut short and started again at any line, as a
/// real agent's work can.
const AGENT: &str = r#"
case $WAYPOST_GOAL in s[1357])
    grep -v '^[<|=>]\{7\}' shared.txt | grep -vx "$WAYPOST_GOAL" | sort -u > build/next
    echo "$WAYPOST_GOAL" >> build/next
    mv build/next shared.txt
esac
if [ "$WAYPOST_GOAL:$WAYPOST_ATTEMPT" = s4:1 ]; then echo x > bad; else rm -f bad; fi
[ "$WAYPOST_GOAL:$WAYPOST_ATTEMPT" = s2:1 ] || echo done > "$WAYPOST_GOAL.txt"
"#;

#[derive(clap::Args)]
pub struct Args {
    /// How many kills to make
    #[arg(long, default_value_t = 1000)]
    kills: u32,
    /// Chooses the instants
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The binary to kill [default: a release build]
    #[arg(long)]
    binary: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let binary = match &args.binary {
        Some(binary) => binary.canonicalize_utf8()?,
        None => release_binary()?,
    };
    let mut rng = ChaCha8Rng::seed_from_u64(args.seed);
    let (mut kills, mut with_children, mut plans) = (0, 0, 0);
    // The first plan is left alone, to see how long one takes on this machine.
    let mut whole_plan: Option<Duration> = None;
    while kills < args.kills {
        let scratch = camino_tempfile::tempdir()?;
        let shell = repository(scratch.path(), LIMITS[plans % LIMITS.len()])?;
        let started = Instant::now();
        let outcome = loop {
            let patience = whole_plan
                .filter(|_| kills < args.kills)
                .map(|whole| whole.mul_f64(rng.random_range(0.0..0.3)));
            let children_too = rng.random_bool(0.5);
            match drive(&shell, &binary, patience, children_too)? {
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
    let log = fs_err::OpenOptions::new()
        .append(true)
        .create(true)
        .open(shell.current_dir().join("../log"))?
        .into_parts()
        .0;
    let mut child = Command::from(cmd!(shell, "{binary} drive"))
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    if let Some(patience) = patience {
        std::thread::sleep(patience);
        if children_too {
            // Each child leads its own process group. Stopped, the drive starts no more of them.
            let script =
                "kill -STOP $0; for child in $(pgrep -P $0); do kill -9 -$child $child; done";
            shell
                .cmd("sh")
                .args(["-c", script, &child.id().to_string()])
                .quiet()
                .ignore_status()
                .ignore_stderr()
                .run()?;
        }
        child.kill()?;
    }
    Ok(child.wait()?.code())
}

fn repository(scratch: &Utf8Path, [jobs, check_jobs, batch]: [u32; 3]) -> Result<Shell> {
    let shell = isolated_shell(scratch, &scratch.join("repository"))?;
    let step = |number| {
        let after = if number == STEPS {
            "- after: s1, s2\n"
        } else {
            ""
        };
        let shared = if number % 2 == 1 {
            format!(" && grep -qx s{number} shared.txt")
        } else {
            String::new()
        };
        format!(
            "### s{number} Step\n- actor: agent\n{after}- verify: test -s s{number}.txt{shared}\n\n"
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
