//! What goals have changed in the repository: showing it, and taking it back. [`History`] needs no
//! lock, so it works beside a run, as a person with git would.

mod undo;

use std::sync::Arc;

use waypost_git::{CommitId, Oid, Repo};
use waypost_verify::change::cache_of;

use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::model::Stage;
use crate::store::State;
use crate::workspace::git::{Landed, Landings, RepoConfig, trailer};
pub(crate) use undo::undo;

/// The base branch as it was when this was read.
#[derive(Debug)]
pub struct History {
    repo: Repo,
    landings: Landings,
    state: Arc<State>,
    /// What the marks of this project's goals begin with.
    prefix: String,
}

impl History {
    pub(crate) fn read(inputs: &Inputs) -> Result<Self> {
        let RepoConfig {
            repo, base_branch, ..
        } = repository(inputs)?;
        let tip = repo.tip(&base_branch)?;
        Self::at(inputs, repo, tip.as_ref())
    }

    fn at(inputs: &Inputs, repo: Repo, tip: Option<&CommitId>) -> Result<Self> {
        Ok(Self {
            landings: tip
                .map(|tip| Landings::read(&repo, tip))
                .transpose()?
                .unwrap_or_default(),
            state: inputs.state()?,
            prefix: inputs
                .assignment
                .name
                .as_ref()
                .map_or(String::new(), |name| format!("{name}/")),
            repo,
        })
    }

    /// Whether the base holds work of the goal that was not reverted.
    pub fn has_landed(&self, id: &str) -> bool {
        self.landings.latest(&self.stem(id)).next().is_some() && self.revert_of(id).is_none()
    }

    /// Whether the base holds work under this very mark that was not reverted.
    pub fn has_landed_as(&self, mark: &str) -> bool {
        let mut all = self.landings.of(trailer::stem(mark));
        all.any(|it| it.mark == mark) && self.landings.undone_as(mark).is_none()
    }

    /// The commit that has reverted the goal's latest work.
    pub fn revert_of(&self, id: &str) -> Option<&CommitId> {
        self.landings
            .undone(&self.stem(id))
            .map(|(_, revert)| revert)
    }

    /// Each commit that these goals landed and that stands, oldest first.
    pub fn landed_commits(&self, ids: &[&str]) -> Vec<&CommitId> {
        Vec::from_iter(self.standing(ids).into_iter().map(|(_, it)| &it.commit))
    }

    fn standing<'i>(&self, ids: &[&'i str]) -> Vec<(&'i str, &Landed)> {
        let stems: Vec<_> = ids.iter().map(|id| (*id, self.stem(id))).collect();
        let mut all: Vec<_> = stems
            .iter()
            .flat_map(|(id, stem)| self.landings.of(stem).map(move |it| (*id, it)))
            .collect();
        all.retain(|(_, it)| it.reverted_in.is_none());
        all.sort_by_key(|(_, it)| std::cmp::Reverse(it.age));
        all
    }

    /// The diff of each of [`History::landed_commits`], under its subject.
    pub fn landed_diff(&self, ids: &[&str]) -> Result<String> {
        let mut diff = String::new();
        for (id, landed) in self.standing(ids) {
            if let Some(before) = self.before(id, landed) {
                diff += &format!(
                    "commit {} {}\n{}",
                    landed.commit.short(),
                    landed.subject,
                    self.repo.diff(before, &landed.commit)?
                );
            }
        }
        Ok(diff)
    }

    /// The diff of the goal's work that has not landed, if it has any. Work that waits for a review
    /// is shown as it was committed, and any other as it is on disk.
    pub fn open_diff(
        &self,
        id: &str,
        launcher: &waypost_process::Launcher,
    ) -> Result<Option<String>> {
        let Some(record) = id.parse().ok().map(|id| self.state.record(&id)) else {
            return Ok(None);
        };
        let Some(branch) = record.details.branch.as_ref().filter(|it| {
            it.round == record.progress.round && record.progress.stage.merge_commit().is_none()
        }) else {
            return Ok(None);
        };
        let copy = waypost_git::is_top(&branch.folder)
            .then(|| Repo::discover(&branch.folder, launcher))
            .transpose()?
            .flatten();
        let (repo, work) = match (&record.progress.stage, &copy, &branch.head) {
            (Stage::Reviewing { head } | Stage::AwaitingApproval { head }, ..) => {
                (&self.repo, head.clone())
            }
            (_, Some(copy), _) => (
                copy,
                files_of(copy, &branch.fork, &record.details.evidence.by_products)?,
            ),
            (_, None, Some(head)) => (&self.repo, head.commit.clone()),
            (_, None, None) => return Ok(None),
        };
        Ok(Some(repo.diff(&branch.fork, &work)?))
    }

    fn stem(&self, id: &str) -> String {
        format!("{}{id}", self.prefix)
    }

    /// The base before `landed`. A goal that was rebased has several commits, and only its note or
    /// its record knows. The note comes first: a forge may have landed other work in between.
    fn before<'a>(&'a self, id: &str, landed: &'a Landed) -> Option<&'a CommitId> {
        let record = id.parse().ok().map(|id| self.state.record(&id));
        let recorded = record.and_then(|it| it.details.landed_onto.get(&landed.commit));
        landed.onto.as_ref().or(recorded).or(landed.parent.as_ref())
    }
}

/// The files of a working copy, without what tools have left. Its index is not touched.
fn files_of(copy: &Repo, fork: &Oid, by_products: &[String]) -> Result<Oid> {
    let all = copy.snapshot(&[])?;
    let changes = copy.differences(fork, &all)?;
    let is_left = |path: &str| {
        cache_of(path).is_some()
            || by_products.iter().any(|it| {
                path.strip_prefix(it)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            })
    };
    let left: Vec<_> = changes
        .iter()
        .filter(|it| it.is_addition() && is_left(&it.path))
        .map(|it| it.reversed())
        .collect();
    Ok(copy
        .tree_with(&waypost_git::TreeId::new(all), &left)?
        .oid()
        .clone())
}

fn repository(inputs: &Inputs) -> Result<RepoConfig> {
    inputs.repo_config()?.ok_or_else(|| Error::refused("without git there are no commits to show or to undo", "the report lists the files that each step changed; `waypost foreman git bootstrap` makes a repository"))
}
