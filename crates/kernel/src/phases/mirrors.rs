//! The Markdown that shows run.json to people and agents. Both may edit it, so it is created
//! where it is missing and otherwise only its statuses are kept current.

use std::collections::HashMap;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;
use waypost_core::text::one_line;

use super::manifest::{Manifest, Phase, PhaseStatus};
use super::run::{Result, STATE, create_folder};

const PROTOCOL: &str = include_str!("PROTOCOL.md");
const PHASE_STATUSES: [&str; 4] = ["pending", "in_progress", "complete", "blocked"];
/// Where a row of STATE.md has its status, after the phase's number and name.
pub(super) const STATUS_COLUMN: usize = 2;

pub(super) fn spec_path(root: &Utf8Path, phase: i64) -> Utf8PathBuf {
    root.join(format!("phases/phase-{phase}.md"))
}

pub(super) fn evidence_root(root: &Utf8Path, phase: i64) -> Utf8PathBuf {
    root.join(format!("evidence/phase-{phase}"))
}

/// Also makes the folders that the specs tell the agent to put evidence in.
pub(super) fn create_missing(root: &Utf8Path, manifest: &Manifest, baseline: &str) -> Result<()> {
    let specs = manifest.phases.iter();
    let specs = specs.map(|phase| (spec_path(root, phase.id), spec(manifest, phase)));
    let others = [
        (root.join(STATE), state(manifest, baseline)),
        (root.join("PROTOCOL.md"), PROTOCOL.to_owned()),
    ];
    for (path, text) in specs.chain(others).filter(|(path, _)| !path.exists()) {
        file::replace(&path, text)?;
    }
    for phase in &manifest.phases {
        for kind in ["commands", "diffs", "screenshots"] {
            create_folder(&evidence_root(root, phase.id).join(kind))?;
        }
    }
    Ok(())
}

/// Removes the mirrors of the `old` plan that nobody has edited, so that they are made anew.
/// Returns a warning for each edited spec whose phase differs in the `new` one.
pub(super) fn drop_outdated(
    root: &Utf8Path,
    old: &Manifest,
    baseline: &str,
    new: &Manifest,
) -> Result<Vec<String>> {
    if file::read(&root.join(STATE)).is_ok_and(|text| text == state(old, baseline)) {
        file::remove(&root.join(STATE))?;
    }
    let mut warnings = Vec::new();
    for phase in &old.phases {
        let (path, rendered) = (spec_path(root, phase.id), spec(old, phase));
        let differs = new
            .phase(phase.id)
            .is_some_and(|it| spec(new, it) != rendered);
        match file::read(&path) {
            Ok(text) if text == rendered => file::remove(&path)?,
            Ok(_) if differs => warnings.push(format!(
                "phase {}: it has changed, but {path} was edited and is kept as it is",
                phase.id
            )),
            _ => {}
        }
    }
    Ok(warnings)
}

/// Brings the statuses in STATE.md up to date, and leaves every other byte.
pub(super) fn update_state(root: &Utf8Path, manifest: &Manifest, baseline: &str) -> Result<()> {
    let path = root.join(STATE);
    // A mirror that is gone or unreadable holds back no verdict.
    let Ok(before) = file::read(&path) else {
        return Ok(());
    };
    let phases = manifest.phases.iter().map(|phase| (phase.id, phase));
    let mut phases: HashMap<_, _> = phases.collect();
    let rows = before.split_inclusive('\n');
    let mut text: String = rows
        .map(|row| with_status(row, &mut phases).unwrap_or_else(|| row.to_owned()))
        .collect();
    for (label, value) in [
        ("Status", manifest.status.to_string()),
        ("Current phase", manifest.current_phase().to_string()),
        ("Baseline ref", one_line(baseline, usize::MAX)),
    ] {
        if let Some(span) = value_span(&text, label) {
            let space = if span.is_empty() { " " } else { "" };
            text.replace_range(span, &format!("{space}{value}"));
        }
    }
    if text != before {
        file::replace(&path, text)?;
    }
    Ok(())
}

/// `row` with the present status, if it is a phase's first row of a table. A later one is history.
fn with_status(row: &str, phases: &mut HashMap<i64, &Phase>) -> Option<String> {
    let mut cells: Vec<_> = row
        .strip_prefix('|')?
        .split('|')
        .map(str::to_owned)
        .collect();
    let phase = phases.remove(&cells.first()?.trim().parse().ok()?)?;
    let in_other_words = || {
        PhaseStatus::meant_by(
            cells
                .get(STATUS_COLUMN)
                .filter(|it| !it.trim().is_empty())?,
        )?;
        Some(STATUS_COLUMN)
    };
    let column = cells
        .iter()
        .rposition(|cell| PHASE_STATUSES.contains(&cell.trim()));
    let column = column.or_else(in_other_words)?;
    let cell = &mut cells[column];
    *cell = cell.replace(cell.trim(), &phase.status.to_string());
    Some(format!("|{}", cells.join("|")))
}

/// The value of the first line `Label: value`, with the label bold or plain.
pub(super) fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    Some(&text[value_span(text, label)?]).filter(|value| !value.is_empty())
}

/// The `Baseline ref` of a STATE.md, unless that is still a dash or a template's placeholder.
pub(super) fn baseline_in(state: &str) -> Option<&str> {
    let value = labelled(state, "Baseline ref")?.split_whitespace().next()?;
    Some(value.trim_matches('`')).filter(|it| it.starts_with(char::is_alphanumeric))
}

fn value_span(text: &str, label: &str) -> Option<Range<usize>> {
    let mut end = 0;
    text.split_inclusive('\n').find_map(|whole| {
        end += whole.len();
        let line = whole.trim_end();
        let bare = line.trim_start_matches(['\u{feff}', '-', '*', ' ']);
        let (name, rest) = bare.split_at_checked(label.len())?;
        let value = rest.trim_start_matches('*').strip_prefix(':')?;
        let value = value.trim_start_matches('*').trim_start();
        let line_end = end - whole.len() + line.len();
        name.eq_ignore_ascii_case(label)
            .then(|| line_end - value.len()..line_end)
    })
}

fn state(manifest: &Manifest, baseline: &str) -> String {
    let row = |phase: &Phase| {
        let name = flat(&phase.name).replace('|', "\\|");
        format!("| {} | {name} | {} |\n", phase.id, phase.status)
    };
    format!(
        "# State: {title}\n\n\
        This mirrors run.json, which is the truth.\n\n\
        **Status:** {status}\n**Current phase:** {phase}\n**Baseline ref:** {baseline}\n\n\
        ## Phases\n\n| # | Phase | Status |\n|---|---|---|\n{rows}\n\
        ## Failure log\n",
        title = flat(manifest.title()),
        status = manifest.status,
        phase = manifest.current_phase(),
        rows = manifest.phases.iter().map(row).collect::<String>(),
    )
}

fn spec(manifest: &Manifest, phase: &Phase) -> String {
    let commands = manifest
        .commands_of(phase)
        .map(|(id, line)| format!("{id}: `{line}`"));
    let criteria = phase
        .criteria
        .iter()
        .map(|it| format!("[{}] {}", it.class.name(), it.text));
    let quoted = |entries: &[String]| bullets(entries.iter().map(|entry| format!("`{entry}`")));
    let tests = match phase.tests_may_change {
        true => "Tests: may change\n",
        false => "",
    };
    format!(
        "SUPERGOAL_PHASE_START\n\
        Phase: {id} of {count} - {name}\n\
        Task: {task}\n\
        Depends on: {depends_on}\n\
        Allowed paths: {allowed}\n{tests}\
        Mandatory command ids: {ids}\n\n\
        ## Work\n\nDo what ROADMAP.md says of this phase. It must leave these deliverables:\n\n{deliverables}\n\
        ## Acceptance criteria\n\n{criteria}\n\
        ## Mandatory commands\n\n{commands}\n\
        ## Evidence required\n\nUnder `evidence/phase-{id}/` in the run's folder:\n\n{evidence}",
        id = phase.id,
        count = manifest.phases.len(),
        name = flat(&phase.name),
        task = flat(manifest.text("task").unwrap_or(manifest.title())),
        depends_on = joined(&phase.depends_on, "none"),
        allowed = joined(&phase.allowed_paths, "*"),
        ids = joined(&phase.commands, "none"),
        deliverables = quoted(&phase.deliverables),
        criteria = bullets(criteria),
        commands = bullets(commands),
        evidence = quoted(&phase.required_evidence),
    )
}

fn flat(text: &str) -> String {
    one_line(text, usize::MAX)
}

fn joined(items: &[impl ToString], otherwise: &str) -> String {
    let items: Vec<_> = items.iter().map(|item| flat(&item.to_string())).collect();
    if items.is_empty() {
        otherwise.to_owned()
    } else {
        items.join(", ")
    }
}

pub(super) fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let list: String = items
        .into_iter()
        .map(|it| format!("- {}\n", flat(it.as_ref())))
        .collect();
    if list.is_empty() {
        "- none\n".to_owned()
    } else {
        list
    }
}
