//! A run that is Markdown only, as Supergoal 0.7 leaves it. Its agent typed the progress into
//! STATE.md, which is the only record of it, so compiling takes it over or refuses.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use waypost_core::text::quoted;
use waypost_core::{Problem, file};

use super::manifest::{Manifest, PhaseStatus};
use super::mirrors::{STATUS_COLUMN, baseline_in, labelled};
use super::run::{Result, Run, STATE};

pub(super) struct LegacyRun {
    path: Utf8PathBuf,
    state: String,
}

/// A phase's row in the table.
struct Row<'a> {
    line: usize,
    status: &'a str,
}

impl Run {
    pub(super) fn legacy_run(&self) -> Result<Option<LegacyRun>> {
        let path = self.root.join(STATE);
        let state = self.is_legacy().then(|| file::read_decoded(&path));
        Ok(state.transpose()?.map(|state| LegacyRun { path, state }))
    }
}

impl LegacyRun {
    pub(super) fn baseline(&self) -> Option<String> {
        baseline_in(&self.state).map(str::to_owned)
    }

    pub(super) fn has_begun(&self) -> bool {
        let has_moved =
            |row: &Row<'_>| PhaseStatus::meant_by(row.status) != Some(PhaseStatus::Pending);
        self.status().is_some() || self.rows().values().any(has_moved)
    }

    /// Gives the phases their statuses. Returns what the person should know about that.
    pub(super) fn carry_into(&self, manifest: &mut Manifest) -> Result<Vec<String>> {
        if !self.has_begun() {
            return Ok(Vec::new());
        }
        let rows = self.rows();
        let statuses = match rows.is_empty() {
            true => self.statuses_without_table(manifest)?,
            false => self.statuses_in(&rows, manifest)?,
        };
        for (id, status) in statuses {
            manifest.settle(id, status);
        }
        let claimed = manifest.phases.iter().filter(|it| it.is_complete());
        let warning = |id| {
            format!(
                "phase {id}: complete in {STATE}; the audit still needs its `exec` and `gate-phase`"
            )
        };
        Ok(claimed.map(|phase| warning(phase.id)).collect())
    }

    /// The run's `Status`, if that says that work has begun.
    fn status(&self) -> Option<PhaseStatus> {
        let status = PhaseStatus::meant_by(labelled(&self.state, "Status")?);
        status.filter(|it| *it != PhaseStatus::Pending)
    }

    /// The first table whose rows start with a number. A later one is history.
    fn rows(&self) -> BTreeMap<i64, Row<'_>> {
        let (mut rows, mut column) = (BTreeMap::new(), STATUS_COLUMN);
        for (text, line) in self.state.lines().map(str::trim).zip(1..) {
            let cells = cells(text);
            let is_status = |cell: &&str| cell.eq_ignore_ascii_case("status");
            match cells.first().map(|first| first.parse()) {
                Some(Ok(id)) => {
                    let status = cells.get(column).copied().unwrap_or_default();
                    rows.entry(id).or_insert(Row { line, status });
                }
                Some(Err(_)) => column = cells.iter().position(is_status).unwrap_or(column),
                None if text.is_empty() => {}
                None if rows.is_empty() => column = STATUS_COLUMN,
                None => break,
            }
        }
        rows
    }

    fn statuses_in(
        &self,
        rows: &BTreeMap<i64, Row<'_>>,
        manifest: &Manifest,
    ) -> Result<Vec<(i64, PhaseStatus)>> {
        let read = |(&id, row): (&i64, &Row<'_>)| {
            let refusal = match PhaseStatus::meant_by(row.status) {
                Some(status) if status == PhaseStatus::Pending || manifest.phase(id).is_some() => {
                    return Ok((id, status));
                }
                Some(_) => self.refusal(
                    &format!("phase {id} has begun, but is not in ROADMAP.md"),
                    "add it there",
                ),
                None => self.refusal(
                    &format!("{} is not a phase's status", quoted(row.status)),
                    "write pending, in_progress, complete or blocked",
                ),
            };
            Err(refusal.at_line(&self.state, row.line))
        };
        rows.iter().map(read).collect()
    }

    fn statuses_without_table(&self, manifest: &Manifest) -> Result<Vec<(i64, PhaseStatus)>> {
        let ids = manifest.phases.iter().map(|phase| phase.id);
        let status = self.status().unwrap_or_default();
        if status == PhaseStatus::Complete {
            return Ok(ids.map(|id| (id, status)).collect());
        }
        let typed = labelled(&self.state, "Current phase").unwrap_or_default();
        let mut numbers = typed.split(|c: char| !c.is_ascii_digit());
        let current = numbers.find_map(|it| it.parse().ok());
        let current = current
            .filter(|id| manifest.phase(*id).is_some())
            .ok_or_else(|| {
                let reason = "this run has begun, but its `Current phase` is none of ROADMAP.md's";
                self.refusal(reason, "give the phase's number there")
            })?;
        let done = ids
            .filter(|id| *id < current)
            .map(|id| (id, PhaseStatus::Complete));
        Ok(done.chain([(current, status)]).collect())
    }

    fn refusal(&self, reason: &str, remedy: &str) -> Problem {
        let advice = format!("{remedy}, or start the run over with --force");
        Problem::new(reason).in_file(&self.path).with_advice(advice)
    }
}

/// The cells of a table's row, without emphasis. `\|` is text.
fn cells(line: &str) -> Vec<&str> {
    let mut escaped = false;
    let is_border = |c| !std::mem::replace(&mut escaped, c == '\\') && c == '|';
    let row = line.strip_prefix('|').map(|row| row.split(is_border));
    let cells = row.into_iter().flatten();
    cells
        .map(|cell| cell.trim().trim_matches(['*', '`']))
        .collect()
}

#[cfg(test)]
mod tests {
    use waypost_core::{Clock, file};
    use waypost_process::Launcher;

    use super::super::{InitOptions, Run};

    const ROADMAP: &str = "## Phase 1 - Basket\n**Criteria:** Holds\n**Commands:** true\n\
        ## Phase 2 - Polish and harden\n**Criteria:** Tidy\n**Commands:** true\n";

    /// The statuses and the baseline after `compile`, or its refusal.
    fn compiled(state: &str, force: bool) -> String {
        let project = camino_tempfile::tempdir().unwrap();
        let launcher = Launcher::new(std::env::vars_os(), Default::default());
        let run = Run::at("run", project.path(), launcher, Clock::system());
        let path = run.root.join("STATE.md");
        file::replace(&run.root.join("ROADMAP.md"), ROADMAP).unwrap();
        file::replace(&path, state).unwrap();
        let options = InitOptions {
            force,
            ..InitOptions::default()
        };
        if let Err(problem) = run.compile(&options) {
            assert_eq!(file::read(&path).unwrap(), state);
            assert!(run.is_legacy());
            return format!("{:?} {}", problem.line(), problem.message());
        }
        let manifest = run.manifest().unwrap();
        let [one, two] = [0, 1].map(|at| manifest.phases[at].status);
        format!(
            "{} {one} {two} {}",
            manifest.status,
            run.baseline(&manifest)
        )
    }

    fn table(one: &str, two: &str) -> String {
        let header =
            "**Baseline ref:** `abc123` <!-- HEAD -->\n| # | Phase | Status |\n|---|---|---|";
        format!(
            "{header}\n| 1 | In \\| out | {one} |\n| **2** | Polish | {two} |\n## Log\n| 7 | x | y |\n"
        )
    }

    #[test]
    fn progress_and_the_baseline_are_carried_over_however_they_are_typed() {
        for (one, two, expected) in [
            (
                "✅ Completed",
                "IN PROGRESS",
                "IN_PROGRESS complete in_progress",
            ),
            ("done (2 tries)", "—", "IN_PROGRESS complete pending"),
            ("✅", "blocked", "BLOCKED complete blocked"),
            ("complete", "complete", "AUDIT_PENDING complete complete"),
            ("pending", "", "READY_TO_DISPATCH pending pending"),
        ] {
            let state = table(one, two);
            for state in [format!("\u{feff}{}", state.replace('\n', "\r\n")), state] {
                assert_eq!(compiled(&state, false), format!("{expected} abc123"));
            }
        }
    }

    #[test]
    fn without_a_table_the_current_phase_tells() {
        for (status, expected) in [
            ("IN_PROGRESS", "IN_PROGRESS complete in_progress"),
            ("COMPLETE", "AUDIT_PENDING complete complete"),
            (
                "PLANNING → IN_PROGRESS",
                "READY_TO_DISPATCH pending pending",
            ),
        ] {
            let state =
                format!("Status: {status}\nCurrent phase: 2 of 2\nBaseline ref: {{{{SHA}}}}");
            assert_eq!(compiled(&state, false), format!("{expected} no-git"));
        }
    }

    #[test]
    fn progress_that_cannot_be_carried_over_is_left_as_it_is_unless_forced() {
        let unknown = table("complete", "half");
        assert_eq!(
            compiled(&unknown, false),
            "Some(5) `half` is not a phase's status"
        );
        assert!(compiled("| 3 | Gone | done |", false).starts_with("Some(1) phase 3 has begun"));
        assert!(compiled("Status: IN_PROGRESS", false).contains("`Current phase`"));
        assert_eq!(
            compiled(&unknown, true),
            "READY_TO_DISPATCH pending pending abc123"
        );
    }
}
