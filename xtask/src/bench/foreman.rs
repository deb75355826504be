//! The foreman's own cost: beside bare git, beside the ideal schedule, and as goals add up.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::{Row, timed};
use crate::workspace::isolated_shell;

const AGENT: &str = r#"echo done > "$WAYPOST_GOAL.txt""#;
const ROUNDS: usize = 3;
const SECONDS_PER_GOAL: u64 = 4;

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let mut made = 0;
    let mut repository = |agent: &str, goals: Vec<Value>| {
        made += 1;
        repository(scratch, &format!("repository-{made}"), agent, goals)
    };
    let run = |shell: Shell, jobs: &str| {
        timed(|| {
            Ok(cmd!(shell, "{binary} foreman run --jobs {jobs}")
                .quiet()
                .ignore_stderr()
                .read()
                .map(drop)?)
        })
    };

    let (mut twenty, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        twenty.push(run(repository(AGENT, loose(20))?, "1")?);
        let shell = repository(AGENT, Vec::new())?;
        bare.push(timed(|| bare_git(&shell, 20))?);
    }
    let [twenty, bare] = [twenty, bare].map(|mut times| {
        times.sort();
        times[ROUNDS / 2]
    });
    let two_hundred = run(repository(AGENT, loose(200))?, "1")?;

    let mut goals = loose(16);
    for (link, goal) in goals.iter_mut().enumerate().skip(13) {
        goal["dependsOn"] = json!([format!("g{}", link - 1)]);
    }
    let side_by_side = run(
        repository(&format!("sleep {SECONDS_PER_GOAL}; {AGENT}"), goals)?,
        "4",
    )?;
    let ideal = Duration::from_secs(4 * SECONDS_PER_GOAL);
    Ok(vec![
        Row::time(
            "foreman run, 20 trivial goals, 300 files",
            "bare git for them",
            [twenty, bare],
            2.0,
        ),
        Row::time(
            "foreman run, 16 goals of 4 s, 4 jobs",
            "the ideal four rounds",
            [side_by_side, ideal],
            1.25,
        ),
        Row::time(
            "foreman run, each of 200 goals",
            "each of 20",
            [two_hundred / 200, twenty / 20],
            1.15,
        ),
    ])
}

fn loose(count: usize) -> Vec<Value> {
    let goal = |number| json!({ "id": format!("g{number}"), "title": "Write a file", "verify": [format!("test -s g{number}.txt")] });
    (0..count).map(goal).collect()
}

fn repository(scratch: &Utf8Path, name: &str, agent: &str, goals: Vec<Value>) -> Result<Shell> {
    let shell = isolated_shell(scratch, &scratch.join(name))?;
    for number in 0..300 {
        shell.write_file(
            format!("src/{}/{number}.txt", number % 10),
            format!("file {number}\n").repeat(50),
        )?;
    }
    shell.write_file(
        ".supervisor/project.json",
        json!({ "implementer": { "command": ["sh", "-c", agent] } }).to_string(),
    )?;
    shell.write_file(
        ".supervisor/goals.json",
        json!({ "goals": goals }).to_string(),
    )?;
    for words in [
        "init --quiet",
        "add --all",
        "commit --quiet --message Start",
    ] {
        git(&shell, words)?;
    }
    Ok(shell)
}

/// For each goal: add a worktree, commit, squash-merge, remove.
fn bare_git(shell: &Shell, goals: usize) -> Result<()> {
    for number in 0..goals {
        git(shell, &format!("worktree add --quiet -b g{number} ../bare"))?;
        shell.write_file(format!("../bare/g{number}.txt"), "done\n")?;
        git(shell, "-C ../bare add --all")?;
        git(shell, "-C ../bare commit --quiet --message Work")?;
        git(shell, &format!("merge --quiet --squash g{number}"))?;
        git(shell, "commit --quiet --message Work")?;
        git(shell, "worktree remove ../bare")?;
        git(shell, &format!("branch --quiet -D g{number}"))?;
    }
    Ok(())
}

fn git(shell: &Shell, words: &str) -> Result<()> {
    Ok(shell
        .cmd("git")
        .args(words.split(' '))
        .quiet()
        .ignore_stdout()
        .run()?)
}
