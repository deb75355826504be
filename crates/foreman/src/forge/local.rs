//! The forge that needs no server: a pull request is a file, and merging is moving the base.

use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_agent::ReviewVerdict;
use waypost_git::{Advance, Oid};

use super::{Forge, ForgeError, Landing, Merged, Proposal, PullRequest};
use crate::config::Version;
use crate::error::{Error, Result};
use crate::store::files;
use crate::sync::lock;
use crate::workspace::git::{Base, Remote};

#[derive(Debug)]
pub(crate) struct LocalForge {
    folder: Utf8PathBuf,
    base: Arc<Base>,
    /// Each pull request's branch, in order, and whether it is open. Read once.
    index: Mutex<Option<Vec<(String, bool)>>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Written {
    schema_version: Version,
    number: u64,
    title: String,
    branch: String,
    base: String,
    head: Option<Oid>,
    body: String,
    reviews: Vec<Review>,
    merged_as: Option<Oid>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Review {
    commit: Oid,
    verdict: ReviewVerdict,
    body: String,
}

impl From<Error> for ForgeError {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}

impl LocalForge {
    pub(crate) fn new(folder: Utf8PathBuf, base: Arc<Base>) -> Self {
        Self {
            folder,
            base,
            index: Mutex::new(None),
        }
    }

    fn path(&self, number: u64) -> Utf8PathBuf {
        self.folder.join(format!("{number}.json"))
    }

    fn edit(&self, number: u64, change: impl FnOnce(&mut Written)) -> Result<()> {
        let path = self.path(number);
        let mut written = read(&path)?;
        change(&mut written);
        Ok(files::put_json(&path, &Written { number, ..written })?)
    }

    fn with_index<T>(&self, work: impl FnOnce(&mut Vec<(String, bool)>) -> Result<T>) -> Result<T> {
        let mut index = lock(&self.index);
        if index.is_none() {
            let paths = (1..)
                .map(|number| self.path(number))
                .take_while(|path| path.exists());
            let entries =
                paths.map(|path| read(&path).map(|pr| (pr.branch, pr.merged_as.is_none())));
            *index = Some(entries.collect::<Result<_>>()?);
        }
        work(index.get_or_insert_default())
    }

    fn move_base(&self, &Landing { onto, commit, .. }: &Landing<'_>) -> Result<Merged> {
        let (base, checkout) = (&self.base, self.base.checkout());
        base.trust(commit);
        let moved = match &base.remote {
            None => base.advance(onto, commit)?,
            Some(remote) => self.push(remote, onto, commit)?,
        };
        Ok(match moved {
            Advance::Done => Merged::As(commit.clone()),
            _ if checkout.contains(&base.tip()?, commit)? => Merged::As(commit.clone()),
            Advance::Moved => Merged::BaseMoved,
            Advance::Obstructed(cause) | Advance::CutShort(cause) => Merged::Waiting(cause),
        })
    }

    /// The remote moves first, and the local base follows it before the post-merge check.
    fn push(
        &self,
        Remote { name, repo, .. }: &Remote,
        onto: &Oid,
        commit: &Oid,
    ) -> Result<Advance> {
        let branch = &self.base.branch;
        // Also so that another project's move of the base is not taken for an obstacle.
        let _alone = self.base.alone()?;
        if self.base.tip()? != *onto {
            return Ok(Advance::Moved);
        } else if let Some(cause) = self.base.checkout().obstacle(branch, onto, commit)? {
            return Ok(Advance::Obstructed(cause));
        }
        let Some(refusal) = repo.push(name, branch, commit, None)? else {
            return Ok(Advance::Done);
        };
        match repo.fetch(name, branch)? {
            Some(theirs) if repo.contains(&theirs, commit)? => Ok(Advance::Done),
            Some(theirs) if !repo.contains(onto, &theirs)? => Ok(Advance::Moved),
            _ => Err(Error::refused(
                format!(
                    "`{name}` refuses a push to `{branch}`; if that branch is protected, set a \
                     `forge` or choose another `baseBranch`: {refusal}"
                ),
                "see docs/forges.md",
            )),
        }
    }
}

fn read(path: &Utf8Path) -> Result<Written> {
    Ok(files::read_json(path)?.unwrap_or_default())
}

impl Forge for LocalForge {
    fn check(&self) -> std::result::Result<(), ForgeError> {
        Ok(())
    }

    fn propose(&self, proposal: &Proposal<'_>) -> std::result::Result<PullRequest, ForgeError> {
        Ok(self.with_index(|index| {
            let entry = (proposal.branch.to_owned(), true);
            let position = index
                .iter()
                .rposition(|other| *other == entry)
                .unwrap_or(index.len());
            let number = position as u64 + 1;
            self.edit(number, |written| {
                proposal.title.clone_into(&mut written.title);
                proposal.branch.clone_into(&mut written.branch);
                proposal.base.clone_into(&mut written.base);
                proposal.body.clone_into(&mut written.body);
                written.head = Some(proposal.head.clone());
            })?;
            index.extend((position == index.len()).then_some(entry));
            Ok(PullRequest::new(number, self.path(number)))
        })?)
    }

    fn review(
        &self,
        pr: &PullRequest,
        head: &Oid,
        verdict: ReviewVerdict,
        body: &str,
    ) -> std::result::Result<(), ForgeError> {
        let review = Review {
            commit: head.clone(),
            verdict,
            body: body.to_owned(),
        };
        Ok(self.edit(pr.number, |written| {
            written.reviews.retain(|earlier| *earlier != review);
            written.reviews.push(review);
        })?)
    }

    fn failed_checks(
        &self,
        _: &PullRequest,
        _: &Oid,
    ) -> std::result::Result<Vec<String>, ForgeError> {
        Ok(Vec::new())
    }

    /// Anyone can write the file, so it is not asked. A repeated merge finds its commit on the base.
    fn merged_as(&self, _: &PullRequest) -> std::result::Result<Option<Oid>, ForgeError> {
        Ok(None)
    }

    fn merge(
        &self,
        pr: &PullRequest,
        landing: &Landing<'_>,
    ) -> std::result::Result<Merged, ForgeError> {
        let merged = self.move_base(landing)?;
        if let Merged::As(commit) = &merged {
            self.with_index(|index| {
                if let Some((_, is_open)) = index.get_mut((pr.number as usize).wrapping_sub(1)) {
                    *is_open = false;
                }
                self.edit(pr.number, |written| {
                    written.merged_as = Some(commit.clone())
                })
            })?;
        }
        Ok(merged)
    }
}
