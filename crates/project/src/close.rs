//! Whether a project may be closed.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use waypost_core::Problem;

use crate::family::{Slugs, enclosures};
use crate::kinds::STATUSES;
use crate::{Folder, PROJECT, Workspace, parallel};

/// A project with no unfinished descendant.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Closable {
    can_close: bool,
    /// Its slug.
    pub slug: String,
    /// Its folder.
    #[serde(skip)]
    pub folder: Folder,
}

struct ClosingFacts {
    done: bool,
    parent: Option<String>,
}

impl Workspace {
    /// Checks that every descendant of `slug` is done. Children are the projects that name it as
    /// their parent and those that it encloses. A record that cannot be read might be one of
    /// them, so that refuses too.
    pub fn close_check(&self, slug: &str) -> Result<Closable, Vec<Problem>> {
        let folders = self.folders();
        let (mut all_facts, mut problems) = (Vec::new(), Vec::new());
        for closing_facts in parallel::map(&folders, |folder| self.closing_facts(folder)) {
            all_facts.extend(closing_facts.map_err(|problem| problems.push(problem)).ok());
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        let top = Slugs::of(&folders)
            .find(slug)
            .ok_or_else(|| vec![self.no_such_project(slug, &folders)])?;
        let descendants =
            descendants(top, &folders, &all_facts).map_err(|problem| vec![problem])?;
        let unfinished = descendants.into_iter().filter(|&at| !all_facts[at].done);
        let unfinished: Vec<_> = unfinished.map(|at| folders[at].slug()).collect();
        if !unfinished.is_empty() {
            let why = format!(
                "`{slug}` has unfinished subprojects: {}",
                unfinished.join(", ")
            );
            return Err(vec![
                Problem::new(why).with_advice("close them first, or give them another parent"),
            ]);
        }
        Ok(Closable {
            can_close: true,
            slug: slug.to_owned(),
            folder: folders[top].clone(),
        })
    }

    fn closing_facts(&self, folder: &Folder) -> Result<ClosingFacts, Problem> {
        let source = folder.read_record()?.unwrap_or_default();
        let record = source.parse(&PROJECT, self.host())?;
        let (status, parent) = (record.single("status")?, record.single("parent")?);
        if record.facts.get("status").is_some()
            && !status.is_some_and(|word| STATUSES.contains(&word))
        {
            return Err(record.problem(
                "status",
                format!("`status` must be one of {}", STATUSES.join(", ")),
            ));
        }
        if record.facts.get("parent").is_some() && parent.is_none() {
            return Err(record
                .problem("parent", "`parent` is empty".into())
                .with_advice("name a project, or remove the key"));
        }
        Ok(ClosingFacts {
            done: status == Some("done"),
            parent: parent.map(str::to_owned),
        })
    }
}

fn descendants(
    top: usize,
    folders: &[Folder],
    all_facts: &[ClosingFacts],
) -> Result<Vec<usize>, Problem> {
    let mut naming: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut enclosed = vec![Vec::new(); folders.len()];
    for (at, (closing_facts, enclosing)) in all_facts.iter().zip(enclosures(folders)).enumerate() {
        if let Some(parent) = &closing_facts.parent {
            naming.entry(parent).or_default().push(at);
        }
        if let Some(enclosing) = enclosing {
            enclosed[enclosing].push(at);
        }
    }
    let (mut found, mut slugs, mut pending) = (HashSet::new(), HashSet::new(), vec![top]);
    while let Some(at) = pending.pop() {
        for &child in naming
            .get(folders[at].slug())
            .into_iter()
            .flatten()
            .chain(&enclosed[at])
        {
            let slug = folders[child].slug();
            if slug == folders[top].slug() {
                return Err(
                    Problem::new(format!("`{slug}` is among its own descendants"))
                        .in_file(folders[child].record_path()),
                );
            }
            if found.insert(child) {
                if !slugs.insert(slug) {
                    return Err(Problem::new(format!("two subprojects are called `{slug}`"))
                        .in_file(folders[child].dir()));
                }
                pending.push(child);
            }
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_unstable();
    Ok(found)
}
