//! Runs the targets in `xtask/fuzz` under libFuzzer, on stable Rust.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Cmd, Shell, cmd};

use crate::workspace;

const TARGETS: [&str; 16] = [
    "header",
    "plan",
    "replay",
    "roadmap",
    "references",
    "agent",
    "import",
    "split",
    "acp",
    "runners",
    "source",
    "worker",
    "answer",
    "cluster",
    "request",
    "diff",
];

/// Coverage without a sanitizer, which would need nightly; the crates have no unsafe code.
const RUSTFLAGS: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

const LIMITS: [&str; 2] = ["-timeout=10", "-rss_limit_mb=1024"];

/// At this size, quadratic work runs into the timeout and linear work is far from it.
const STRETCH_BYTES: usize = 256 * 1024;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these targets
    #[arg(value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long to run each; 0 only replays the seeds and what earlier runs kept
    #[arg(long, default_value_t = 300)]
    seconds: u32,
    /// Do not fuzz, but look for super-linear time: repeat each line and each mark of the seeds
    #[arg(long, conflicts_with = "seconds")]
    stretch: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = Shell::new()?;
    shell.change_dir(workspace::root().join("xtask/fuzz"));
    let folder = workspace::root().join("target/fuzz");
    let fuzzer = build(&shell, &folder)?;
    let finds = shell.create_dir(folder.join("finds"))?;
    let mut failed = Vec::new();
    for target in &args.targets {
        let scratch = camino_tempfile::tempdir()?;
        let seeds = Utf8Path::new("seeds").join(target);
        let command = cmd!(
            shell,
            "{fuzzer} {LIMITS...} -artifact_prefix={finds}/{target}-"
        )
        .env("FUZZ_TARGET", target)
        .env("FUZZ_SCRATCH", scratch.path());
        let (inputs, options) = if args.stretch {
            let long = scratch.path().join("long");
            write_stretched(&shell, &seeds, &long)?;
            (vec![long], "-runs=0".to_owned())
        } else {
            let corpus = folder.join("corpus").join(target);
            shell.create_dir(&corpus)?;
            let options = match args.seconds {
                0 => "-runs=0".to_owned(),
                // Left to itself, libFuzzer takes hours to try inputs of that length.
                seconds => format!("-max_total_time={seconds} -max_len=4096 -len_control=0"),
            };
            (vec![corpus, seeds], options)
        };
        if !holds(target, command.args(options.split(' ')).args(inputs))? {
            failed.push(target.as_str());
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

fn build(shell: &Shell, folder: &Utf8Path) -> Result<Utf8PathBuf> {
    // What is fuzzed uses the libraries' versions that are shipped.
    shell.copy_file(workspace::root().join("Cargo.lock"), "Cargo.lock")?;
    // Naming a target keeps the flags away from build scripts and macros.
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    cmd!(
        shell,
        "cargo build --quiet --target {host} --target-dir {folder}"
    )
    .env("RUSTFLAGS", RUSTFLAGS)
    .run()?;
    Ok(folder.join(host).join("debug/waypost-fuzz"))
}

/// Runs the fuzzer, and prints its last count or else its report.
fn holds(target: &str, fuzzer: Cmd<'_>) -> Result<bool> {
    let output = fuzzer.ignore_status().output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    let is_progress = |line: &&str| line.starts_with('#') && line.contains(" cov: ");
    if output.status.success() {
        let last = log.lines().rfind(is_progress);
        println!("{target}: {}", last.context("the fuzzer ran nothing")?);
    } else {
        let report = log
            .lines()
            .filter(|line| !is_progress(line) && !line.contains("NEW_FUNC"));
        let report = Vec::from_iter(report.map(|line| format!("{line:.400}")));
        println!("{target}: FAILED\n{}", report.join("\n"));
    }
    Ok(output.status.success())
}

/// Writes copies of the seeds in which one piece is repeated, with a count in place of each `1`.
fn write_stretched(shell: &Shell, seeds: &Utf8Path, to: &Utf8Path) -> Result<()> {
    for (number, path) in shell.read_dir(seeds)?.into_iter().enumerate() {
        let seed = shell.read_file(path)?;
        let lines = seed.split_inclusive('\n').filter(|line| line.trim() != "");
        let marks = seed.matches(|c: char| c.is_ascii_punctuation());
        for (variant, piece) in BTreeSet::from_iter(lines.chain(marks))
            .into_iter()
            .enumerate()
        {
            let copies =
                (1..=STRETCH_BYTES / piece.len()).map(|n| piece.replace('1', &n.to_string()));
            let text = seed.replacen(piece, &String::from_iter(copies), 1);
            shell.write_file(to.join(format!("{number}-{variant}")), text)?;
        }
    }
    Ok(())
}
