//! Makes things go wrong for drives at random instants, over and over, and sees that each plan still
//! lands whole.

mod one;
mod several;

use std::process::{Child, Command, Stdio};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use xshell::{Shell, cmd};

use crate::workspace::release_binary;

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
    #[arg(long, default_value_t = 1000, conflicts_with = "several")]
    kills: u32,
    /// Run three drives with workers on one remote, and also cut them off from each other
    #[arg(long)]
    several: bool,
    /// How many faults to make for them
    #[arg(long, default_value_t = 200, requires = "several")]
    faults: u32,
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
    let rng = ChaCha8Rng::seed_from_u64(args.seed);
    match args.several {
        true => several::run(&binary, args.faults, rng),
        false => one::run(&binary, args.kills, rng),
    }
}

/// Starts `waypost drive` in the shell's folder, with a log beside that.
fn start_drive(shell: &Shell, binary: &Utf8Path, flags: &[&str]) -> Result<Child> {
    let log = fs_err::OpenOptions::new()
        .append(true)
        .create(true)
        .open(shell.current_dir().with_extension("log"))?
        .into_parts()
        .0;
    Ok(Command::from(cmd!(shell, "{binary} drive {flags...}"))
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?)
}

/// Kills a drive. Returns its exit status if it had ended by itself.
fn kill(shell: &Shell, mut drive: Child, children_too: bool) -> Result<Option<i32>> {
    if children_too {
        kill_children(shell, drive.id())?;
    }
    drive.kill()?;
    Ok(drive.wait()?.code())
}

/// Leaves `parent` stopped, for the caller to kill.
fn kill_children(shell: &Shell, parent: u32) -> Result<()> {
    // Each child leads its own process group. Stopped, the parent starts no more of them.
    let script = "kill -STOP $0; for child in $(pgrep -P $0); do kill -9 -$child $child; done";
    shell
        .cmd("sh")
        .args(["-c", script, &parent.to_string()])
        .quiet()
        .ignore_status()
        .ignore_stderr()
        .run()?;
    Ok(())
}

/// A step that [`AGENT`] can do. `more` are further fields.
fn step(number: usize, more: &str) -> String {
    let shared = match number {
        1 | 3 | 5 | 7 => format!(" && grep -qx s{number} shared.txt"),
        _ => String::new(),
    };
    format!("### s{number} Step\n- actor: agent\n{more}- verify: test -s s{number}.txt{shared}\n\n")
}
