use waypost_core::{Date, Problem, file};
use waypost_plan::edit::{Edited, Editor};
use waypost_project::{Folder, ProjectPlan};

/// Reads the project's plan, has `change` edit its text, and replaces the file. All of it happens
/// under the lock that a drive also takes, so neither loses the other's edit.
///
/// `role` is the caller's `WAYPOST_ROLE`. A refusal changes nothing.
pub fn edit_plan(
    project: &Folder,
    today: Date,
    role: Option<&str>,
    change: impl FnOnce(Editor<'_>, &str) -> Result<Edited, Problem>,
) -> Result<Edited, Problem> {
    let _lock = file::lock_for_edit(&project.plan_path())?;
    let loaded = ProjectPlan::load(project.dir())?;
    let editor = Editor::new(&loaded.facts, today, role)?;
    let edited = change(editor, &loaded.text).map_err(|why| why.in_file(&loaded.path))?;
    file::replace(&loaded.path, &edited.text)?;
    Ok(edited)
}
