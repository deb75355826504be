//! `query`, `list` and `lint` over a large root, against `grep -r` over the same tree.

use std::process::Command;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use wait4::Wait4;

use super::{Row, medians};

const PROJECTS: usize = 10_000;
const ROUNDS: usize = 9;
const MEMORY_MIB: f64 = 200.0;
const GREP: &str = "-r owner:.p7$ projects";

pub fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let (large, small) = (scratch.join("large"), scratch.join("small"));
    write_root(&large, PROJECTS)?;
    write_root(&small, PROJECTS / 10)?;
    let mut rows = Vec::new();
    for (line, limit) in [
        ("query --where owner=p7", 1.0),
        ("query", 1.0),
        ("list", 2.0),
        ("lint", 4.0),
    ] {
        let waypost = |folder| run(binary, line, folder).map(drop);
        let times = medians(
            ROUNDS,
            || waypost(&large),
            || run("grep".into(), GREP, &large).map(drop),
        )?;
        rows.push(Row::time(
            &format!("{line}, 10,000 projects"),
            "grep -r",
            times,
            limit,
        ));
        let times = medians(ROUNDS, || waypost(&large), || waypost(&small))?;
        rows.push(Row::time(
            &format!("{line}, growth"),
            "1,000 projects",
            times,
            13.0,
        ));
        rows.push(Row {
            what: format!("{line}, peak memory"),
            against: "the limit".to_owned(),
            unit: "MiB",
            measured: run(binary, line, &large)?,
            baseline: MEMORY_MIB,
            limit: 1.0,
        });
    }
    Ok(rows)
}

/// Runs a program, which must succeed, and returns its peak memory. Its output goes to a file,
/// since grep stops at the first match when it sees `/dev/null`.
fn run(program: &Utf8Path, words: &str, folder: &Utf8Path) -> Result<f64> {
    let mut command = Command::new(program);
    command
        .args(words.split(' '))
        .current_dir(folder)
        .env("LC_ALL", "C");
    let used = command
        .stdout(std::fs::File::create(folder.join("out"))?)
        .spawn()?
        .wait4()?;
    ensure!(used.status.success(), "`{program} {words}` failed");
    Ok(used.rusage.maxrss as f64 / f64::from(1 << 20))
}

/// Every tenth project sits inside the one before it. All of them lint clean.
fn write_root(top: &Utf8Path, projects: usize) -> Result<()> {
    fs_err::create_dir_all(top.join("people"))?;
    for person in 0..20 {
        fs_err::write(top.join(format!("people/p{person}.md")), "# Person\n")?;
    }
    let slug_of = |number: usize| format!("2027-01-05-project-{number}");
    for number in 0..projects {
        let (slug, owner) = (slug_of(number), format!("p{}", number % 20));
        let (shelf, up, parent) = match number % 10 {
            9 => {
                let parent = slug_of(number - 1);
                (
                    format!("projects/{parent}/projects"),
                    "../../../..",
                    format!("parent: {parent}\n"),
                )
            }
            _ => ("projects".to_owned(), "../..", String::new()),
        };
        let dir = top.join(shelf).join(&slug);
        fs_err::create_dir_all(&dir)?;
        let day = format!("2027-02-{:02}", 1 + number % 28);
        for (name, text) in [
            ("PROJECT.md", RECORD),
            ("STATE.md", STATE),
            ("PLAN.md", PLAN),
        ] {
            let fills = [
                ("CONTEXT", CONTEXT),
                ("SLUG", &slug),
                ("OWNER", &owner),
                ("PARENT", &parent),
                ("UP", up),
                ("DAY", &day),
            ];
            let text = fills.iter().fold(text.to_owned(), |text, (hole, fill)| {
                text.replace(hole, fill)
            });
            fs_err::write(dir.join(name), text)?;
        }
    }
    Ok(())
}

const CONTEXT: &str = "context_version: \"1\"
summary: Export invoices as CSV for the accountant
read_when: Changing how invoices are exported
as_of: DAY
keep: keep
audience: The billing team
next_actor: OWNER";

const RECORD: &str = "---
kind: finite
status: active
goal: The accountant can import a month of invoices
repo: here
source_of_truth: example/billing
deliverable: A CSV export
PARENTowner: OWNER
id: SLUG
CONTEXT
---
# Invoice export

## What good looks like

A month of invoices imports with no manual step, and the totals agree to the cent.

## What would make this a failure

Somebody still has to correct the file by hand.

## People

- [Person OWNER](UP/people/OWNER.md) — owner
";

const STATE: &str = "---
last_worked: DAY
phase: building
id: \"SLUG:state\"
CONTEXT
---
# State

## Next action

Write the amounts with two decimals in `src/export/csv.ts`.

## Done so far

- Agreed on the columns.

## Open threads

- Which encoding does the accountant's program expect?
";

const PLAN: &str = "---
plan_version: \"1\"
baseline: 2027-01-05
---
# Plan

## Steps

### s01 Agree on the columns
- actor: OWNER
- effort: 1h (measured)
- status: done 2027-01-06

### s02 Export invoices as CSV
- actor: agent
- effort: 30m (estimate)
- after: s01
- verify: npm test -- export

### m1 A CSV export
- kind: milestone
- after: s02
- target: 2027-04-01

## Revisions
- 2027-01-05 baseline: first version
";
