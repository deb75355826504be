//! Each importer on ten times as many tasks.

use std::process::Command;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::json;

use super::plan::succeed;
use super::{Row, medians};

const TEXT: &str = "Write the rows as CSV, and quote the commas.";

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let (small, large) = (scratch.join("small"), scratch.join("large"));
    write_sources(&small, 1_000)?;
    write_sources(&large, 10_000)?;
    let row = |tool| {
        let import = |source: &Utf8Path| {
            let root = camino_tempfile::tempdir_in(scratch)?;
            let args = ["import", tool, source.as_str(), "--owner", "ada", "--root"];
            succeed(Command::new(binary).args(args).arg(root.path()))
        };
        let times = medians(7, || import(&large), || import(&small))?;
        Ok(Row::time(
            &format!("import {tool}, 10,000 tasks"),
            "1,000 tasks",
            times,
            12.0,
        ))
    };
    ["backlog", "beads", "taskmaster", "ralph", "speckit"]
        .map(row)
        .into_iter()
        .collect()
}

/// One chain of tasks, in every format.
fn write_sources(folder: &Utf8Path, tasks: usize) -> Result<()> {
    fs_err::create_dir_all(folder.join("backlog/tasks"))?;
    let (mut beads, mut speckit, mut records) = (String::new(), String::new(), Vec::new());
    for (before, id) in (0..tasks).zip(1..) {
        let backlog = format!(
            "---\nid: task-{id}\ntitle: 'Export: {id}'\nstatus: To Do\ndependencies:\n  - task-{before}\n---\n{TEXT}\n"
        );
        fs_err::write(folder.join(format!("backlog/tasks/task-{id}.md")), backlog)?;
        let record =
            json!({"id": id, "title": "Export", "description": TEXT, "dependencies": [before]});
        beads += &format!("{record}\n");
        speckit += &format!("- [ ] T{id} Export (depends on T{before})\n  {TEXT}\n");
        records.push(record);
    }
    fs_err::write(folder.join("issues.jsonl"), beads)?;
    fs_err::write(folder.join("tasks.md"), speckit)?;
    fs_err::write(
        folder.join("tasks.json"),
        json!({"tasks": records}).to_string(),
    )?;
    fs_err::write(
        folder.join("prd.json"),
        json!({"userStories": records}).to_string(),
    )?;
    Ok(())
}
