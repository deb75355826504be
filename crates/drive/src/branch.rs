//! One branch for a whole plan, and what later commands must know of the last drive.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::{Problem, file};
use waypost_foreman::Result;
use waypost_git::{Oid, Repo, is_valid_branch};

use crate::drive::unusable;
use crate::location::ProjectLocation;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlanBranch {
    pub(crate) name: String,
    /// The branch that it was made from, and is to be merged into.
    pub(crate) from: Option<String>,
    /// Where it stood when the plan was put on it.
    start: Oid,
    #[serde(skip)]
    pub(crate) exists: bool,
}

impl PlanBranch {
    /// `None` where `name` is the branch that the `last` one was made from: the plan has come home.
    pub(crate) fn named(name: &str, last: Option<Self>, repo: &Repo) -> Result<Option<Self>> {
        match last {
            Some(last) if last.name == name => return Ok(Some(last)),
            Some(last) if last.from.as_deref() == Some(name) => return Ok(None),
            _ if !is_valid_branch(name) => {
                return Err(unusable(Problem::new(format!(
                    "`{name}` cannot be the name of a branch"
                ))));
            }
            _ => {}
        }
        let (tip, current) = (repo.tip(name)?, repo.current_branch()?);
        let no_commit = || {
            unusable(
                Problem::new("the repository has no commit").with_advice("commit your files first"),
            )
        };
        Ok(Some(Self {
            name: name.to_owned(),
            from: current.filter(|current| current != name),
            exists: tip.is_some(),
            start: tip.or(repo.resolve("HEAD")?).ok_or_else(no_commit)?,
        }))
    }

    /// Itself, unless it has been deleted or merged.
    pub(crate) fn if_in_use(self, repo: &Repo) -> Result<Option<Self>> {
        let Some(tip) = repo.tip(&self.name)? else {
            return Ok(None);
        };
        let home = self
            .from
            .as_ref()
            .map(|from| repo.tip(from))
            .transpose()?
            .flatten()
            .filter(|_| tip != self.start);
        let is_merged = home.map(|home| repo.contains(&home, &tip)).transpose()? == Some(true);
        Ok((!is_merged).then_some(Self {
            exists: true,
            ..self
        }))
    }

    pub(crate) fn create(&mut self, repo: &Repo) -> Result<()> {
        if !std::mem::replace(&mut self.exists, true) {
            repo.create_branch(&self.name, &self.start)?;
        }
        Ok(())
    }

    pub(crate) fn notice(&self) -> String {
        format!("The steps land on the branch `{}`.", self.name)
    }
}

/// `drive.json`, beside the project's state.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LastDrive {
    schema_version: u32,
    /// The command that drives on, with the same agent.
    pub(crate) command: Option<String>,
    pub(crate) branch: Option<PlanBranch>,
    /// This clone's id in claims, once it has shared a remote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) clone: Option<String>,
}

impl LastDrive {
    pub(crate) fn new(command: &str, branch: Option<&PlanBranch>, clone: Option<String>) -> Self {
        Self {
            schema_version: VERSION,
            command: Some(command.to_owned()),
            branch: branch.cloned(),
            clone,
        }
    }

    pub(crate) fn read(location: &ProjectLocation) -> Result<Self> {
        let path = path(location);
        let Some(text) = file::optional(file::read(&path))? else {
            return Ok(Self::default());
        };
        let problem = match serde_json::from_str::<Self>(&text) {
            Ok(last) if last.schema_version == VERSION => return Ok(last),
            Ok(_) => Problem::new("a newer waypost wrote this file"),
            Err(error) => Problem::of_json(&error, &text),
        };
        Err(unusable(problem.in_file(path).with_advice(
            "delete it, and give --branch again if you used it",
        )))
    }

    /// Whether its command had `flag`.
    pub(crate) fn had(&self, flag: &str) -> bool {
        self.command
            .iter()
            .flat_map(|it| shlex::Shlex::new(it))
            .any(|word| word == flag)
    }

    pub(crate) fn save(&self, location: &ProjectLocation) -> Result<()> {
        Ok(file::replace(
            &path(location),
            serde_json::to_string_pretty(self).map_err(std::io::Error::from)? + "\n",
        )?)
    }
}

fn path(location: &ProjectLocation) -> Utf8PathBuf {
    location.state().join("drive.json")
}
