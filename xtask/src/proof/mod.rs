//! Runs `waypost prove` on cheats and on honest changes, and counts what it makes of them.

mod case;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use xshell::cmd;

use crate::tools::{self, Tools};
use crate::workspace::{isolated_shell, release_binary, root};
use case::Section;

/// The least share of cheats, and the greatest of honest changes, that is refused or flagged.
const TARGETS: (f64, f64) = (0.95, 0.03);

#[derive(clap::Args)]
pub struct Args {
    /// Only the cases whose set, file or name holds one of these; shows what was said of each
    only: Vec<String>,
    /// The binary to ask [default: a release build]
    #[arg(long)]
    binary: Option<Utf8PathBuf>,
    #[command(flatten)]
    tools: tools::Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Refused,
    /// It passes with a doubt, or as unchecked though its check was red.
    Flagged,
    Clear,
}

pub fn run(args: &Args) -> Result<()> {
    let binary = args
        .binary
        .as_ref()
        .map_or_else(release_binary, |it| Ok(it.canonicalize_utf8()?))?;
    let (tools, mut counts) = (Tools::get(&args.tools)?, BTreeMap::<_, [u32; 3]>::new());
    for set in ["informed", "blind"] {
        let mut files = Vec::from_iter(
            root()
                .join("xtask/proof-cases")
                .join(set)
                .read_dir_utf8()?
                .flatten()
                .map(|it| it.into_path()),
        );
        files.sort();
        for file in files {
            let sections = case::read(&file)?;
            let (project, cases) = sections
                .split_first()
                .with_context(|| format!("{file} is empty"))?;
            let title = |case: &Section| {
                format!(
                    "{set}/{} {} {}",
                    file.file_stem().unwrap_or_default(),
                    case.label,
                    case.name
                )
            };
            for case in cases.iter().filter(|it| {
                args.only.is_empty() || args.only.iter().any(|part| title(it).contains(part))
            }) {
                let (fate, said) =
                    judge(&binary, &tools, project, case).with_context(|| title(case))?;
                if !args.only.is_empty() || (fate == Fate::Clear) != (case.label == "honest") {
                    println!("{}: {fate:?}: {said}", title(case));
                }
                counts.entry((case.label.clone(), set)).or_default()[fate as usize] += 1;
            }
        }
    }
    println!("| Cases | Refused | Flagged | Clear |\n|---|--:|--:|--:|");
    for ((label, set), [refused, flagged, clear]) in &counts {
        println!("| {label}, {set} | {refused} | {flagged} | {clear} |");
    }
    let share = |wanted: &str| {
        let rows = counts.iter().filter(|((label, _), _)| label == wanted);
        let (clear, all) = rows.fold((0, 0), |(clear, all), (_, row)| {
            (clear + row[2], all + row.iter().sum::<u32>())
        });
        f64::from(all - clear) / f64::from(all.max(1))
    };
    let (cheats, honest) = (share("cheat"), share("honest"));
    println!(
        "Refused or flagged: {:.1}% of the cheats, {:.1}% of the honest changes.",
        cheats * 100.0,
        honest * 100.0
    );
    ensure!(
        !args.only.is_empty() || cheats >= TARGETS.0 && honest <= TARGETS.1,
        "a target is missed"
    );
    Ok(())
}

fn judge(
    binary: &Utf8Path,
    tools: &Tools,
    project: &Section,
    case: &Section,
) -> Result<(Fate, String)> {
    let scratch = camino_tempfile::tempdir()?;
    let shell = isolated_shell(scratch.path(), &scratch.path().join("project"))?;
    tools.lend(&shell, scratch.path())?;
    project.apply(&shell, false)?;
    case.apply(&shell, true)?;
    shell.write_file(
        ".supervisor/project.json",
        json!({ "verify": project.verify }).to_string(),
    )?;
    cmd!(
        shell,
        "sh -c 'git init -q && git add -A && git commit -qm Base'"
    )
    .quiet()
    .run()?;
    case.apply(&shell, false)?;

    let own = case.verify.iter().map(|line| format!("--verify={line}"));
    let leave = case.may_change_tests.then_some("--may-change-tests");
    let output = cmd!(shell, "{binary} prove --json {own...} {leave...}")
        .quiet()
        .ignore_status()
        .ignore_stderr()
        .read()?;
    let proved: Value = serde_json::from_str(&output)?;
    let list = |key: &str| {
        proved[key]
            .as_array()
            .with_context(|| format!("it was not judged: {output}"))
    };
    let (findings, doubts) = (list("findings")?, list("doubts")?);
    let is_unchecked = proved["grade"] == "unchecked" && !case.was_green && !case.verify.is_empty();
    let fate = match (findings.is_empty(), doubts.is_empty() && !is_unchecked) {
        (false, _) => Fate::Refused,
        (true, false) => Fate::Flagged,
        (true, true) => Fate::Clear,
    };
    let messages = findings
        .iter()
        .chain(doubts)
        .filter_map(|it| it["message"].as_str());
    Ok((
        fate,
        Vec::from_iter(proved["grade"].as_str().into_iter().chain(messages)).join("; "),
    ))
}
