//! What must hold on the remote once every drive has finished the plan.

use anyhow::{Result, ensure};
use waypost_core::text::sha256;
use xshell::cmd;

use super::STEPS;
use super::team::{NAMES, PLAN, Team};

pub(super) fn inspect(team: &Team) -> Result<()> {
    team.pull()?;
    let shell = &team.person;
    let (log, files) = (
        cmd!(shell, "git log").read()?,
        cmd!(shell, "git ls-files").read()?,
    );
    let (plan, state) = (
        shell.read_file(PLAN)?,
        shell.read_file("projects/soak/STATE.md")?,
    );
    let turns = shell.read_file(&team.turns)?;
    let once = |text: &str, piece: &str| {
        let count = text.matches(piece).count();
        ensure!(count == 1, "`{}` is there {count} times", piece.trim());
        Ok(())
    };
    for number in 1..=STEPS {
        let evidence = shell.read_file(format!("projects/soak/evidence/s{number}.md"))?;
        once(&log, &format!("Waypost-Goal: soak/s{number} "))?;
        once(&files, &format!("migration-s{number}-"))?;
        once(&state, &format!("evidence/s{number}.md"))?;
        once(&state, &sha256(&evidence))?;
        ensure!(
            evidence.contains("## Attempts"),
            "the evidence of s{number} is not that of the drive that did it"
        );
        no_attempt_is_lost(number, &turns, &evidence)?;
    }
    for field in ["- status: done", "(measured, "] {
        ensure!(
            plan.matches(field).count() == STEPS,
            "a step lacks `{field}`"
        );
    }
    let notes = NAMES.map(|name| format!("- by {name}\n"));
    (notes.iter().chain(&team.edits)).try_for_each(|note| once(&plan, note))?;
    ensure!(
        cmd!(shell, "git log -- bad").read()?.is_empty(),
        "work that failed the checks has landed"
    );
    for member in &team.members {
        let dirty = cmd!(member.shell, "git status --porcelain").read()?;
        ensure!(
            dirty.is_empty(),
            "a clone has what is not committed: {dirty}"
        );
    }
    Ok(())
}

/// `turns` are those of every drive, and `evidence` is of the one that landed the step.
fn no_attempt_is_lost(number: usize, turns: &str, evidence: &str) -> Result<()> {
    // The agent fails these on purpose, once.
    let failures = usize::from(matches!(number, 2 | 4));
    let step = format!("s{number} ");
    for attempt in turns.lines().filter_map(|it| it.strip_prefix(&step)) {
        ensure!(
            attempt.parse::<usize>()? <= failures + 1,
            "s{number} has come to attempt {attempt}"
        );
    }
    ensure!(
        evidence.matches("refused by the checks").count() <= failures,
        "good work on s{number} was refused"
    );
    Ok(())
}
