//! Running a plan's commands, so that their results are seen and not just claimed.

use std::collections::HashSet;
use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Problem, text};
use waypost_verify::{Check, CheckEnding, EvidenceFolder, Receipt};

use super::history::abridged;
use super::lines::Lines;
use super::manifest::Manifest;
use super::run::{Result, Run};
use super::work_tree::WorkTree;

/// How much of a failure's output a preflight shows.
const LAST_LINES: usize = 5;

/// One command that was run. It displays as `EXEC <id>: exit N`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Executed {
    /// The command's id.
    pub id: String,
    /// Its shell line.
    pub command: String,
    /// Where its output is.
    pub log: Utf8PathBuf,
    /// What was seen.
    pub receipt: Receipt,
    /// The telling part of its output, if it failed.
    pub excerpt: Option<String>,
}

/// How the plan's commands fare before any work.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preflight {
    /// Whether they all pass.
    pub passed: bool,
    /// Each command that a phase uses.
    pub commands: Vec<Executed>,
}

impl Run {
    /// Runs the commands `ids`, or with none those of `phase`, and keeps logs and receipts as
    /// that phase's evidence. It carries on after a failure, and `each` hears of every result.
    pub fn exec(
        &self,
        phase: i64,
        ids: &[String],
        mut each: impl FnMut(&Executed),
    ) -> Result<Vec<Executed>> {
        let (lock, manifest) = self.open_for_edit()?;
        let found = manifest.phase(phase);
        let found = found.ok_or_else(|| {
            let ids: Vec<_> = manifest.phases.iter().map(|it| it.id.to_string()).collect();
            Problem::new(format!("phase {phase} not found")).with_advice(match &ids[..] {
                [] => "run.json has no phases".to_owned(),
                ids => format!("the phases are {}", ids.join(", ")),
            })
        })?;
        let commands = registered(
            &manifest,
            if ids.is_empty() { &found.commands } else { ids },
        )?;
        self.seal_once(&manifest)?;
        drop(lock);

        self.run_all(&commands, &self.logs(phase), |ran| {
            let status = if ran.receipt.passed() { "pass" } else { "fail" };
            let event = self.phase_event("command.exec", phase).with_status(status);
            let Receipt {
                exit, duration_ms, ..
            } = ran.receipt;
            let event = event.with("id", ran.id.as_str()).with("exit", exit);
            // `ts` is to the second, which is too coarse for a timeline.
            let event = event.with("ended_ms", self.clock.now().unix_millis());
            self.events
                .append(&event.with("duration_ms", duration_ms))?;
            each(ran);
            Ok(())
        })
    }

    /// Runs each command that the phases use once, to learn what is broken already.
    pub fn preflight(&self) -> Result<Preflight> {
        let manifest = self.manifest()?;
        let mut seen = HashSet::new();
        let ids = manifest.phases.iter().flat_map(|phase| &phase.commands);
        let commands = registered(&manifest, ids.filter(|id| seen.insert(*id)))?;
        let logs = EvidenceFolder::in_folder(self.root.join("evidence/preflight"));
        let commands = self.run_all(&commands, &logs, |_| Ok(()))?;

        let failed = commands.iter().filter(|ran| !ran.receipt.passed());
        let failed: Vec<_> = failed.map(|ran| ran.id.clone()).collect();
        let passed = failed.is_empty();
        self.events.append(
            &self
                .verdict("preflight", passed)
                .with("failed", abridged(&failed)),
        )?;
        Ok(Preflight { passed, commands })
    }

    fn run_all(
        &self,
        commands: &[(&str, &str)],
        logs: &EvidenceFolder,
        mut each: impl FnMut(&Executed) -> Result<()>,
    ) -> Result<Vec<Executed>> {
        let (work, mut all) = (self.work_tree()?, Vec::new());
        for &(id, command) in commands {
            let ran = self.run_one(&work, logs, id, command)?;
            each(&ran)?;
            let cancelled = ran.receipt.ending == CheckEnding::Cancelled;
            all.push(ran);
            if cancelled {
                break;
            }
        }
        Ok(all)
    }

    fn run_one(
        &self,
        work: &WorkTree,
        logs: &EvidenceFolder,
        id: &str,
        command: &str,
    ) -> Result<Executed> {
        let tree = work.tree()?.hash;
        let receipt = logs.run(&self.launcher, Check::new(id, command, &work.top, &tree))?;
        Ok(Executed {
            id: id.to_owned(),
            command: command.to_owned(),
            log: logs.log_path(id),
            excerpt: (!receipt.passed()).then(|| logs.excerpt(id)),
            receipt,
        })
    }
}

/// Each of `ids` with its shell line.
fn registered<'a>(
    manifest: &'a Manifest,
    ids: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<(&'a str, &'a str)>> {
    let look_up = |id: &'a String| match manifest.commands.get(id) {
        Some(command) => Ok((id.as_str(), command.as_str())),
        None => {
            let mut known: Vec<_> = manifest.commands.keys().map(String::as_str).collect();
            known.sort_unstable();
            let help = format!("run.json has: {}", text::one_line(&known.join(", "), 200));
            Err(Problem::new(format!("unknown command id {id}")).with_advice(help))
        }
    };
    ids.into_iter().map(look_up).collect()
}

impl fmt::Display for Executed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("EXEC {}: exit {}", self.id, self.receipt.exit);
        Lines::default().line(line).fmt(f)
    }
}

impl fmt::Display for Preflight {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let failed = self.commands.iter().filter_map(|ran| {
            let lines: Vec<_> = ran.excerpt.as_ref()?.lines().collect();
            let last = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
            let failure = format!(
                "{} ({}): exit {}\n{last}",
                ran.id, ran.command, ran.receipt.exit
            );
            Some(failure.trim_end().to_owned())
        });
        let marker = if self.passed {
            "PREFLIGHT_GREEN"
        } else {
            "PREFLIGHT_RED"
        };
        Lines::default().line(marker).details(failed).fmt(f)
    }
}
