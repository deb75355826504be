//! The folder in which a person keeps held-out tests: `<heldOut>/<goal>/<path in the repository>`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_process::Launcher;
use waypost_verify::change::cache_of;
use waypost_verify::finding::some;

use crate::assignment::Assignment;
use crate::config::GoalId;

#[derive(Clone, Debug)]
pub(crate) struct PersonsTests {
    pub(crate) top: Utf8PathBuf,
    /// The one that holds this project's goals. Several projects may each have their own.
    own: Utf8PathBuf,
}

impl PersonsTests {
    pub(crate) fn of(
        assignment: &Assignment,
        launcher: &Launcher,
    ) -> Result<Option<Self>, Problem> {
        let Some(named) = &assignment.settings.held_out else {
            return Ok(None);
        };
        let refusal = |why: &str| {
            Problem::new(format!("`heldOut` is `{named}`, which {why}")).with_advice("name a folder outside the repository, with a folder for each step that has such tests")
        };
        let found = launcher
            .expand(named)
            .and_then(|it| assignment.root.join(it).canonicalize_utf8().ok());
        let top = found
            .filter(|it| it.is_dir())
            .ok_or_else(|| refusal("is no folder"))?;
        if top.starts_with(&assignment.root) || assignment.root.starts_with(&top) {
            return Err(refusal("overlaps the repository, where agents can read it"));
        }
        let own = assignment
            .name
            .iter()
            .map(|name| top.join(name))
            .find(|it| it.is_dir());
        Ok(Some(Self {
            own: own.unwrap_or(top.clone()),
            top,
        }))
    }

    /// Each file for `goal`: its path in the repository, and where it is.
    pub(crate) fn files(&self, goal: &GoalId) -> io::Result<Vec<(String, Utf8PathBuf)>> {
        let mut files = Vec::new();
        for folder in entries(&self.own)?
            .iter()
            .filter(|it| is_named(it, goal.as_str()))
        {
            let mut open = vec![folder.clone()];
            while let Some(path) = open.pop() {
                let inner = path.strip_prefix(folder).unwrap_or(&path).to_string();
                match fs_err::metadata(&path)?.is_dir() {
                    _ if cache_of(&inner).is_some() => {}
                    true => open.extend(entries(&path)?),
                    false => files.extend((!inner.is_empty()).then_some((inner, path))),
                }
            }
        }
        files.sort();
        Ok(files)
    }

    /// Says what is there for none of the goals `ids`, and so would never run.
    pub(crate) fn strays(&self, ids: &[&str]) -> Option<String> {
        let mut strays = entries(&self.own).unwrap_or_default();
        strays.retain(|path| !(path.is_dir() && ids.iter().any(|id| is_named(path, id))));
        let names = Vec::from_iter(
            strays
                .iter()
                .filter_map(|it| it.file_name())
                .map(str::to_owned),
        );
        (!names.is_empty()).then(|| {
            format!(
                "These in {} are no folder of a step's, so they are not run: {}",
                self.own,
                some(&names)
            )
        })
    }
}

fn is_named(path: &Utf8Path, id: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(id))
}

/// Without what git and file managers leave.
fn entries(folder: &Utf8Path) -> io::Result<Vec<Utf8PathBuf>> {
    let all = folder
        .read_dir_utf8()?
        .map(|entry| entry.map(|it| it.into_path()));
    let mut all = all.collect::<io::Result<Vec<_>>>()?;
    all.retain(|path| {
        ![".git", ".DS_Store", "Thumbs.db"]
            .iter()
            .any(|it| path.ends_with(it))
    });
    all.sort();
    Ok(all)
}
