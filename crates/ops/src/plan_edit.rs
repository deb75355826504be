use waypost_core::{Date, Problem, file};
use waypost_plan::Plan;
use waypost_plan::edit::{self, Edited, Editor};
use waypost_project::{Folder, ProjectPlan};

use crate::agreed::Agreed;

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
    if let Some(mut agreed) = Agreed::read(project.dir())? {
        agreed.follow(&loaded.plan, &Plan::parse(&edited.text), &edited.step);
        agreed.save(project.dir())?;
    }
    Agreed::vouch_for(project.dir(), &edited.text)?;
    file::replace(&loaded.path, &edited.text)?;
    Ok(edited)
}

/// Accepts the edit by hand to the step `id` that a drive has held. One that closes a gate counts
/// only under the rules for passing that gate.
#[doc(hidden)]
pub fn approve_edit(project: &Folder, today: Date, by: &str, id: &str) -> Result<(), Problem> {
    let _lock = file::lock_for_edit(&project.plan_path())?;
    let (loaded, mut agreed) = (
        ProjectPlan::load(project.dir())?,
        Agreed::read(project.dir())?.unwrap_or_default(),
    );
    if agreed.holds_gate(id) {
        let open = edit::set_fields(&loaded.text, id, &[("kind", "gate"), ("status", "todo")])?;
        Editor::new(&loaded.facts, today, None)?
            .by(by)
            .done(&open, id, None)
            .map_err(|why| why.in_file(&loaded.path))?;
    }
    agreed.approve(&loaded.plan, id);
    agreed.save(project.dir())?;
    let signature = if by.is_empty() {
        String::new()
    } else {
        format!(" by {by}")
    };
    let text = edit::add_revision(
        &loaded.text,
        today,
        &format!("the edit to {id} was approved{signature}"),
    );
    Agreed::vouch_for(project.dir(), &text)?;
    Ok(file::replace(&loaded.path, text)?)
}
