//! Reading one project folder.

use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_codec::Policy;
use waypost_core::{Date, Problem, file};
use waypost_plan::Plan;

use crate::record::{self, Record};
use crate::roster::Roster;
use crate::{Folder, PROJECT, Person, Workspace, people};

/// Whether a project has an end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProjectKind {
    /// It ends with a deliverable.
    #[default]
    Finite,
    /// It recurs.
    Ongoing,
}

impl ProjectKind {
    pub(crate) fn of(record: &Record<'_>) -> Self {
        if record.is_ongoing() {
            Self::Ongoing
        } else {
            Self::Finite
        }
    }
}

impl fmt::Display for ProjectKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Finite => "finite",
            Self::Ongoing => "ongoing",
        })
    }
}

/// What a project's `PROJECT.md` says.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Project {
    /// Its folder, which knows the paths of its files.
    #[serde(skip)]
    pub folder: Folder,
    /// The record's title, or else the slug.
    pub name: String,
    /// Whether it has an end.
    pub kind: ProjectKind,
    /// Its status in lowercase; `active` if none is given.
    pub status: String,
    /// Its purpose.
    pub goal: Option<String>,
    /// Its deadline, if that is exactly a date.
    pub deadline: Option<Date>,
    /// Where its work lives, as written. See [`Project::locate_repo`].
    pub repo: Option<String>,
    /// Who answers for it.
    pub owner: Option<Person>,
    /// Who runs it.
    pub operators: Vec<Person>,
    /// The entries of its People section.
    pub people: Vec<Person>,
    /// The owner, team, kind and deadline, as a plan needs them.
    #[serde(skip)]
    pub plan_facts: waypost_plan::ProjectFacts,
}

/// A project's plan, with all that it takes to lint, schedule or edit it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProjectPlan {
    /// The plan's file.
    pub path: Utf8PathBuf,
    /// What the file held, byte for byte.
    pub text: String,
    /// The plan.
    pub plan: Plan,
    /// What the project's record adds.
    pub facts: waypost_plan::ProjectFacts,
}

impl ProjectPlan {
    /// Reads the record and the plan in the project folder `dir`, under whichever names they have.
    pub fn load(dir: &Utf8Path) -> Result<Self, Problem> {
        Project::open(dir)?.plan()
    }

    pub(crate) fn read(
        folder: &Folder,
        facts: waypost_plan::ProjectFacts,
    ) -> Result<Self, Problem> {
        let path = folder.plan_path();
        let text = file::optional(file::read(&path))?.ok_or_else(|| {
            Problem::new("this project has no plan")
                .in_file(&path)
                .with_advice(
                    "write this file, with a `### s01 Title` for each step under `## Steps`",
                )
        })?;
        let plan = Plan::parse(&text);
        Ok(Self {
            path,
            text,
            plan,
            facts,
        })
    }
}

impl Workspace {
    /// Like [`Project::open`], with the host's document kinds.
    pub fn project(&self, folder: &Folder) -> Result<Project, Problem> {
        Project::read(folder.clone(), self.host())
    }
}

impl Project {
    /// Reads the record in the project folder `dir`.
    pub fn open(dir: &Utf8Path) -> Result<Self, Problem> {
        Self::read(Folder::at(dir), &())
    }

    fn read(folder: Folder, policy: &dyn Policy) -> Result<Self, Problem> {
        let source = folder.read_record()?.ok_or_else(|| {
            Problem::new("this folder has no PROJECT.md")
                .in_file(folder.dir())
                .with_advice("name a project's own folder, or make one with `waypost scaffold`")
        })?;
        let record = source.parse(&PROJECT, policy)?;
        let roster = Roster::of(&record);
        let plan_facts = roster.plan_facts();
        let fact = |key| record.facts.text(key).map(str::to_owned);
        Ok(Self {
            name: record.body.title().unwrap_or(folder.slug()).to_owned(),
            kind: ProjectKind::of(&record),
            status: record
                .facts
                .text("status")
                .unwrap_or("active")
                .to_lowercase(),
            goal: fact("goal"),
            deadline: plan_facts.deadline,
            repo: fact("repo"),
            owner: roster.owner(),
            operators: roster.operators(),
            people: roster.entries,
            plan_facts,
            folder,
        })
    }

    /// Reads its plan.
    pub fn plan(&self) -> Result<ProjectPlan, Problem> {
        ProjectPlan::read(&self.folder, self.plan_facts.clone())
    }

    /// A `repo` without the remark after it. A second path ends it too, since folding that one's
    /// `..` would swallow words. Not API.
    #[doc(hidden)]
    pub fn path_in(repo: &str) -> &str {
        let repo = people::split_at_dash(repo).map_or(repo, |(before, _)| before);
        let ends = [" (", ";", " - ", " ../", "`"].iter();
        let end = ends.filter_map(|end| repo.find(end)).min();
        repo[..end.unwrap_or(repo.len())].trim_end()
    }

    /// The folder that `repo` means, if that can be told and it exists. `~` stands for `home`.
    pub fn locate_repo(&self, home: Option<&Utf8Path>) -> Option<Utf8PathBuf> {
        let (dir, repo) = (self.folder.dir(), self.repo.as_deref().unwrap_or("here"));
        if record::after_words(repo, "here").is_some() {
            return Some(dir.to_owned());
        }
        let path = Self::path_in(repo).trim_start();
        let found = match path.strip_prefix('~') {
            Some(rest) => file::absolute(home?, rest.trim_start_matches('/')),
            None => path
                .starts_with(['/', '.'])
                .then(|| file::absolute(dir, path))?,
        };
        found.exists().then_some(found)
    }
}
