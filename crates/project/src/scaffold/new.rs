//! What a new project is made from.

use waypost_core::Date;
use waypost_core::text::one_line;

use crate::folder::undated;
use crate::{ProjectKind, Role};

/// The longest slug that [`slugify`] makes.
const SLUG_CHARS: usize = 48;

/// A project to [scaffold](crate::Workspace::scaffold). Prose that is missing becomes a `TODO`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewProject {
    /// The folder is `<date>-<slug>`, or the slug alone if it starts with a date.
    pub slug: String,
    /// Its title.
    pub name: String,
    /// Its purpose, in one line.
    pub goal: String,
    /// The day it starts.
    pub date: Date,
    /// Its people. Exactly one must be the owner.
    pub people: Vec<NewPerson>,
    /// Whether it has an end.
    pub kind: ProjectKind,
    /// Its status, if not `active`.
    pub status: Option<String>,
    /// The folder name of the project to put it in.
    pub parent: Option<String>,
    /// What exists at the end of a finite project.
    pub deliverable: Option<String>,
    /// When a finite project is due.
    pub deadline: Option<Date>,
    /// A finite project's phase, if not `not started`.
    pub phase: Option<String>,
    /// How often an ongoing project recurs, if not `weekly`.
    pub cadence: Option<String>,
    /// The routine that runs it.
    pub practice: Option<String>,
    /// Where the work lives, if not `here`.
    pub repo: Option<String>,
    /// Which parts of `repo`.
    pub paths: Vec<String>,
    /// A repository shared with others.
    pub shared_repo: Option<String>,
    /// The repository that holds the record.
    pub source_of_truth: Option<String>,
    /// A short name: a lowercase letter, then 1 to 23 lowercase letters or digits.
    pub handle: Option<String>,
    /// What people call it: one or two words, 2 to 16 characters.
    pub nickname: Option<String>,
    /// The section `What good looks like`.
    pub good_looks_like: Option<String>,
    /// The section `What would make this a failure`.
    pub failure_clause: Option<String>,
    /// The section `Next action`.
    pub next_action: Option<String>,
    /// The context of `PROJECT.md`. Without one it is a legacy record.
    pub context: Option<NewContext>,
    /// The context of `STATE.md`.
    pub state_context: Option<NewContext>,
    /// Its `PLAN.md`.
    pub plan: NewPlan,
}

/// One of a new project's people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewPerson {
    /// Their slug.
    pub slug: String,
    /// Their role.
    pub role: Role,
    /// What to say besides.
    pub how: Option<String>,
    /// The name with which to link their person file. Without one, the bare slug is written.
    pub linked_as: Option<String>,
}

/// A new record's context keys. Its `id` comes from the folder, and its `as_of` is the date.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewContext {
    /// The record in a line.
    pub summary: String,
    /// When it is worth opening.
    pub read_when: String,
    /// Where it may go: `keep`, `home` or `share`.
    pub keep: String,
    /// Its intended reader.
    pub audience: String,
    /// Who acts next.
    pub next_actor: Option<String>,
    /// What that action waits for.
    pub dependency: Option<String>,
    /// What backs it up.
    pub evidence: Vec<crate::context::Evidence>,
    /// The records it relates to.
    pub relations: Vec<crate::context::Relation>,
}

/// The plan that a new project gets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NewPlan {
    /// If it is finite, a skeleton whose first step is the owner's.
    #[default]
    ForOwner,
    /// If it is finite, a skeleton whose first step is the agent's, with a `verify:` to fill in.
    ForAgent,
    /// This text.
    Text(String),
    /// No plan.
    None,
}

impl NewPerson {
    /// Someone written as their bare slug.
    pub fn new(slug: &str, role: Role) -> Self {
        Self {
            slug: slug.to_owned(),
            role,
            how: None,
            linked_as: None,
        }
    }
}

impl NewProject {
    /// A project with only what is required. `owner` is a slug.
    pub fn new(slug: &str, name: &str, goal: &str, owner: &str, date: Date) -> Self {
        Self {
            slug: slug.to_owned(),
            name: name.to_owned(),
            goal: goal.to_owned(),
            date,
            people: vec![NewPerson::new(owner, Role::Owner)],
            kind: ProjectKind::Finite,
            status: None,
            parent: None,
            deliverable: None,
            deadline: None,
            phase: None,
            cadence: None,
            practice: None,
            repo: None,
            paths: Vec::new(),
            shared_repo: None,
            source_of_truth: None,
            handle: None,
            nickname: None,
            good_looks_like: None,
            failure_clause: None,
            next_action: None,
            context: None,
            state_context: None,
            plan: NewPlan::ForOwner,
        }
    }

    /// A project with no `TODO` in it: the slug comes from the name, the rest from the goal, both
    /// records stay private, and the plan's first step is the agent's.
    pub fn with_defaults(name: &str, goal: &str, owner: &str, date: Date) -> Self {
        let context = NewContext {
            summary: goal.to_owned(),
            read_when: format!("Working on {}", one_line(name, 150)),
            keep: "keep".into(),
            audience: "The project's people and their agents".into(),
            next_actor: Some(owner.to_owned()),
            ..NewContext::default()
        };
        Self {
            deliverable: Some(goal.to_owned()),
            good_looks_like: Some(goal.to_owned()),
            failure_clause: Some("The goal is not met, or nobody can tell whether it was.".into()),
            next_action: Some(goal.to_owned()),
            state_context: Some(context.clone()),
            context: Some(context),
            plan: NewPlan::ForAgent,
            ..Self::new(
                &slugify(name).unwrap_or_else(|| "project".into()),
                name,
                goal,
                owner,
                date,
            )
        }
    }

    pub(super) fn folder_name(&self) -> String {
        match undated(&self.slug) != self.slug {
            true => self.slug.clone(),
            false => format!("{}-{}", self.date, self.slug),
        }
    }
}

/// A slug for a name in any script, if it has a letter or a digit.
pub fn slugify(name: &str) -> Option<String> {
    let mut slug = waypost_core::text::slug(name);
    if slug.len() > SLUG_CHARS {
        slug.truncate(slug[..=SLUG_CHARS].rfind('-').unwrap_or(SLUG_CHARS));
    }
    (!slug.is_empty()).then_some(slug)
}
