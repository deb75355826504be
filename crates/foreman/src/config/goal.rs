use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use waypost_core::Minutes;

/// One piece of work, and how to tell that it is done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Goal {
    /// Its name in branches, commands and logs.
    pub id: GoalId,
    /// What it is, in a line.
    pub title: String,
    /// What the implementer needs to know.
    #[serde(default)]
    pub description: String,
    /// How soon it is started.
    #[serde(default)]
    pub priority: Priority,
    /// The goals that must pass first.
    #[serde(default)]
    pub depends_on: Vec<GoalId>,
    /// Files that the implementer is told to read.
    #[serde(default)]
    pub sources: Vec<String>,
    /// What must be true, in prose, for the implementer and the reviewer.
    #[serde(default)]
    pub acceptance: Vec<String>,
    /// Shell lines that must pass.
    #[serde(default)]
    pub verify: Vec<String>,
    /// The paths that it may change. None means any.
    #[serde(default)]
    pub allowed_paths: Vec<String>,
    /// Files that must exist and not be empty; `!path` for one that must be gone.
    #[serde(default)]
    pub deliverables: Vec<String>,
    /// How long it will take, such as `30m`, so that the longest chain starts first.
    #[schemars(with = "Option<String>")]
    pub estimate: Option<Minutes>,
    /// Whether the work may pass by changing existing tests.
    #[serde(default)]
    pub may_change_tests: bool,
    /// The goals whose checks and deliverables no longer count once this one has passed.
    #[serde(default)]
    pub replaces: Vec<GoalId>,
    /// Whether only a person can do it.
    #[serde(default)]
    pub human_only: bool,
    /// What follows `Waypost-Goal:` in the commit that lands it. Default: the id. Under a new mark it is done anew.
    #[serde(skip)]
    pub mark: Option<String>,
    /// The issues that the commit which lands it closes, each as `#12` or `OWNER/REPO#12`.
    #[serde(skip)]
    pub closes: Vec<String>,
    /// Its `verify` lines are a tester's, so a tester may write others.
    #[doc(hidden)]
    #[serde(skip)]
    pub has_testers_checks: bool,
    /// The goals that are meant to do all of its work. It has a turn only if its checks fail after them.
    #[doc(hidden)]
    #[serde(skip)]
    pub parts: Vec<GoalId>,
    /// It will be split if it fails, so partial work gets no further attempt.
    #[doc(hidden)]
    #[serde(skip)]
    pub may_be_split: bool,
}

impl Goal {
    /// A goal with no checks and no limits yet.
    pub fn new(id: GoalId, title: impl Into<String>) -> Self {
        Self {
            id,
            title: title.into(),
            description: String::new(),
            priority: Priority::default(),
            depends_on: Vec::new(),
            sources: Vec::new(),
            acceptance: Vec::new(),
            verify: Vec::new(),
            allowed_paths: Vec::new(),
            deliverables: Vec::new(),
            estimate: None,
            may_change_tests: false,
            replaces: Vec::new(),
            human_only: false,
            mark: None,
            closes: Vec::new(),
            has_testers_checks: false,
            parts: Vec::new(),
            may_be_split: false,
        }
    }

    /// Its `verify` lines, unless those are a tester's.
    pub(crate) fn persons_checks(&self) -> &[String] {
        if self.has_testers_checks {
            &[]
        } else {
            &self.verify
        }
    }

    pub(crate) fn is_parent(&self) -> bool {
        !self.parts.is_empty()
    }

    /// Whether its checks are left to a tester, if there is one.
    pub(crate) fn is_for_tester(&self) -> bool {
        self.persons_checks().is_empty() && !self.human_only && !self.is_parent()
    }

    /// Whether the checks of the goal `other` may fail once this one is done.
    pub(crate) fn retires(&self, other: &str) -> bool {
        let is_other = |id: &GoalId| id.0.eq_ignore_ascii_case(other);
        self.id.0 != other && self.replaces.iter().any(is_other)
    }

    /// Those of the `done` goals that no other of them retires.
    pub(crate) fn in_force<G: Borrow<Self> + Clone>(mut done: Vec<G>) -> Vec<G> {
        let replaces = |it: &&G| !(*it).borrow().replaces.is_empty();
        let replacing = Vec::from_iter(done.iter().filter(replaces).cloned());
        done.retain(|goal| {
            let id = goal.borrow().id.as_str();
            !replacing.iter().any(|it| it.borrow().retires(id))
        });
        done
    }

    pub(crate) fn mark(&self) -> &str {
        self.mark.as_deref().unwrap_or(self.id.as_str())
    }
}

/// Letters, digits, `.`, `_` and `-`, starting with a letter or digit: safe in a branch name, a
/// file name and an argument.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(extend("pattern" = "^[A-Za-z0-9][A-Za-z0-9._-]*$"))]
pub struct GoalId(String);

impl GoalId {
    /// Stands where work is no goal's, such as checking the base.
    pub(crate) fn nobody() -> Self {
        Self("base-of-the-project".to_owned())
    }

    /// The id as written.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for GoalId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let is_valid = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
            && id.len() <= waypost_core::limits::GOAL_ID_BYTES
            && waypost_git::is_valid_branch(&id);
        if is_valid {
            return Ok(Self(id));
        }
        Err(format!(
            "`{id}` is no goal id: use up to {} of A-Z, a-z, 0-9, `.`, `_` and `-`, starting with \
             a letter or digit and valid in a branch name",
            waypost_core::limits::GOAL_ID_BYTES
        ))
    }
}

impl FromStr for GoalId {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        id.to_owned().try_into()
    }
}

impl fmt::Display for GoalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// `P0`, the most urgent, to `P9`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("pattern" = "^[Pp][0-9]$"))]
pub struct Priority(u8);

impl Priority {
    /// `P<number>`, or the nearest priority that there is.
    pub fn nearest(number: i64) -> Self {
        Self(number.clamp(0, 9) as u8)
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(1)
    }
}

impl TryFrom<String> for Priority {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            [b'P' | b'p', digit @ b'0'..=b'9'] => Ok(Self(digit - b'0')),
            _ => Err(format!("`{text}` is no priority: use P0 (highest) to P9")),
        }
    }
}

impl From<Priority> for String {
    fn from(priority: Priority) -> Self {
        format!("P{}", priority.0)
    }
}
