//! How often a drive runs the project's suite and its `setup`, and what the merge queue saves.

use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::kernel::peak_mib;
use super::{Row, medians, timed};
use crate::workspace::isolated_shell;

const SUITE_SECONDS: u64 = 3;
/// Adds a function and its test. Where `BAD` is this step, it also breaks an old one.
const AGENT: &str = r#"echo "def value(): return '$WAYPOST_GOAL'" > "src/$WAYPOST_GOAL.py"
echo "grep -q \"return '$WAYPOST_GOAL'\" src/$WAYPOST_GOAL.py" > "tests/test_$WAYPOST_GOAL.sh"
[ "$WAYPOST_GOAL" != "$BAD" ] || echo "broken = True" > src/old.py"#;
const RUNNER: &str = r#"passed=0 failed=0
for test in tests/test_*.sh; do if sh "$test"; then passed=$((passed + 1)); else failed=$((failed + 1)); fi; done
echo "$passed passed, $failed failed"; [ $failed = 0 ]
"#;

struct Drive<'a> {
    steps: usize,
    jobs: usize,
    suite_seconds: u64,
    /// Laid over the settings.
    more: Value,
    bad: &'a str,
}

struct Counted {
    took: Duration,
    suites: usize,
    setups: usize,
}

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let mut made = 0;
    let mut run = |drive: Drive<'_>| {
        made += 1;
        drive.run(binary, scratch, &scratch.join(format!("repository-{made}")))
    };
    let plain = |steps, jobs| Drive {
        steps,
        jobs,
        suite_seconds: 0,
        more: json!({}),
        bad: "",
    };
    let sixteen = |limits, bad| Drive {
        suite_seconds: SUITE_SECONDS,
        more: json!({ "limits": limits }),
        bad,
        ..plain(16, 16)
    };
    let count = |what: &str, measured: usize, most: usize| Row {
        what: what.to_owned(),
        against: "the most allowed".to_owned(),
        unit: "runs",
        measured: measured as f64,
        baseline: most as f64,
        limit: 1.0,
    };
    let with_setup =
        json!({ "setup": [r#"echo >> "$COUNTS.setups""#], "setupInputs": ["runner.sh"] });
    let batch = || json!({ "mergeBatch": 16 });
    let mut rows = vec![
        count("suite, 1 step", run(plain(1, 1))?.suites, 3),
        count("suite, 12 steps, 1 job", run(plain(12, 1))?.suites, 15),
        count("suite, 12 steps, 12 jobs", run(plain(12, 12))?.suites, 15),
        count(
            "setup, 12 steps, three folders",
            run(Drive {
                more: with_setup,
                ..plain(12, 1)
            })?
            .setups,
            3,
        ),
        Row::time(
            "16 steps, 16 jobs, checkJobs 8",
            "one run of the suite",
            [
                run(sixteen(json!({ "checkJobs": 8 }), ""))?.took,
                Duration::from_secs(SUITE_SECONDS),
            ],
            6.0,
        ),
        count(
            "suite, 16 steps, mergeBatch 16",
            run(sixteen(batch(), ""))?.suites,
            7,
        ),
        count(
            "the same with one bad step",
            run(sixteen(batch(), "s7"))?.suites,
            16,
        ),
    ];
    rows.extend(dry_runs(binary, scratch)?);
    Ok(rows)
}

impl Drive<'_> {
    fn run(self, binary: &Utf8Path, scratch: &Utf8Path, root: &Utf8Path) -> Result<Counted> {
        let suite = format!(
            r#"echo >> "$COUNTS.suites"; sleep {}; sh runner.sh"#,
            self.suite_seconds
        );
        let mut settings =
            json!({ "implementer": { "command": ["sh", "-c", AGENT] }, "verify": [suite] });
        self.more
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| settings[key] = value.clone());
        let step = |number| {
            format!("### s{number} Step\n- actor: agent\n- verify: sh tests/test_s{number}.sh\n")
        };
        let shell = repository(
            scratch,
            root,
            &settings,
            (1..=self.steps).map(step).collect(),
        )?;
        let jobs = self.jobs.to_string();
        let drive = cmd!(shell, "{binary} drive --jobs {jobs}")
            .env("COUNTS", root)
            .env("BAD", self.bad)
            .quiet()
            .ignore_status();
        let took = timed(|| Ok(drive.output().map(drop)?))?;
        let done = shell
            .read_file("projects/bench/PLAN.md")?
            .matches("status: done")
            .count();
        ensure!(
            done == self.steps - usize::from(!self.bad.is_empty()),
            "{done} of {} steps are done in {root}",
            self.steps
        );
        let count = |what| {
            shell
                .read_file(format!("{root}.{what}"))
                .unwrap_or_default()
                .lines()
                .count()
        };
        Ok(Counted {
            took,
            suites: count("suites"),
            setups: count("setups"),
        })
    }
}

/// Each step is followed by a milestone that also waits on the one before, and that holds a step.
fn dry_runs(binary: &Utf8Path, scratch: &Utf8Path) -> Result<[Row; 2]> {
    let plan = |steps: usize| {
        let link = |at| {
            format!(
                "### s{at} Step\n- actor: agent\n### m{at} Mark\n- kind: milestone\n- after: s{at}, m{}\n### t{at} Then\n- actor: agent\n- after: m{at}\n",
                at - 1
            )
        };
        let steps_text = (1..=steps / 2)
            .map(link)
            .fold("### m0 First\n- actor: agent\n".to_owned(), |all, more| {
                all + &more
            });
        repository(
            scratch,
            &scratch.join(format!("dry-{steps}")),
            &json!({}),
            steps_text,
        )
    };
    let (large, small) = (plan(10_000)?, plan(1_000)?);
    let dry_run = |shell: &Shell| {
        Ok(cmd!(shell, "{binary} drive --agent true --dry-run")
            .quiet()
            .ignore_stderr()
            .read()
            .map(drop)?)
    };
    let times = medians(5, || dry_run(&large), || dry_run(&small))?;
    let peak = peak_mib(
        binary,
        "drive --agent true --dry-run",
        &scratch.join("dry-10000"),
    )?;
    Ok([
        Row::time(
            "drive --dry-run, 10,000 steps with chained milestones",
            "1,000 steps",
            times,
            14.0,
        ),
        Row {
            what: "its peak memory".to_owned(),
            against: "the most allowed".to_owned(),
            unit: "MiB",
            measured: peak,
            baseline: 200.0,
            limit: 1.0,
        },
    ])
}

fn repository(
    scratch: &Utf8Path,
    root: &Utf8Path,
    settings: &Value,
    steps: String,
) -> Result<Shell> {
    let shell = isolated_shell(scratch, root)?;
    let files = [
        ("runner.sh", RUNNER.to_owned()),
        ("src/old.py", "old = True\n".to_owned()),
        ("tests/test_old.sh", "grep -q old src/old.py\n".to_owned()),
        (".supervisor/project.json", settings.to_string()),
        ("projects/bench/PROJECT.md", "# Bench\n".to_owned()),
        ("projects/bench/PLAN.md", format!("## Steps\n{steps}")),
    ];
    files
        .into_iter()
        .try_for_each(|(path, text)| shell.write_file(path, text))?;
    cmd!(shell, "sh -c 'git init -q && git config user.name Bench && git config user.email bench@example.com && git add -A && git commit -qm Start'").quiet().run()?;
    Ok(shell)
}
