use std::num::NonZeroU16;

use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How work reaches the base branch.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct VersionControl {
    /// Whether to use git. Default: whether the root is in a git repository.
    pub enabled: Option<bool>,
    /// The branch that work is merged into. Default: the one checked out.
    pub base_branch: Option<String>,
    /// What each goal's branch name starts with.
    pub branch_prefix: String,
    /// The message of a goal's commits, in which `{id}` and `{title}` are filled in.
    pub commit_message: String,
    /// How a goal's commits reach the base.
    pub merge_method: MergeMethod,
    /// The git remote to fetch from and push to. With none, nothing leaves this machine.
    pub remote: Option<String>,
    /// How long a drive's claim on a step lasts if the drive stops renewing it.
    pub claim_seconds: NonZeroU16,
    /// Where pull requests live.
    pub forge: ForgeSettings,
    /// Whether a goal's branch on the remote may be replaced by one that does not contain it.
    pub allow_force_push: bool,
    /// Whether a goal's branch is deleted once the goal has passed.
    pub delete_branch: bool,
    /// Where working copies are made; never inside the checkout. Default: the user's state folder.
    #[schemars(with = "Option<String>")]
    pub worktree_root: Option<Utf8PathBuf>,
}

impl Default for VersionControl {
    fn default() -> Self {
        Self {
            enabled: None,
            base_branch: None,
            branch_prefix: "goal/".to_owned(),
            commit_message: "{id}: {title}".to_owned(),
            merge_method: MergeMethod::Squash,
            remote: None,
            claim_seconds: NonZeroU16::MIN.saturating_add(599),
            forge: ForgeSettings::Local {},
            allow_force_push: false,
            delete_branch: true,
            worktree_root: None,
        }
    }
}

impl VersionControl {
    /// The branch of a goal that has had `round` branches before.
    pub(crate) fn branch_of(&self, goal: impl std::fmt::Display, round: u32) -> String {
        match round {
            0 => format!("{}{goal}", self.branch_prefix),
            _ => format!("{}{goal}-fix{round}", self.branch_prefix),
        }
    }
}

/// How a goal's commits reach the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MergeMethod {
    /// As one new commit.
    Squash,
    /// As they are, under a merge commit.
    Merge,
    /// Written again on top of it.
    Rebase,
}

impl MergeMethod {
    /// As the settings spell it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Squash => "squash",
            Self::Merge => "merge",
            Self::Rebase => "rebase",
        }
    }
}

/// Where pull requests live.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "lowercase",
    rename_all_fields = "camelCase"
)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum ForgeSettings {
    /// In files beside the foreman's state, with no server.
    #[non_exhaustive]
    Local {},
    /// On GitHub, through `gh`.
    #[non_exhaustive]
    Github {
        /// `OWNER/REPO`. Default: taken from the remote's URL.
        repo: Option<String>,
    },
    /// On Gitea or Forgejo.
    #[serde(alias = "forgejo")]
    #[non_exhaustive]
    Gitea {
        /// The server's address.
        url: String,
        /// `OWNER/REPO`.
        repo: String,
        /// The environment variable that holds the token.
        token_env: String,
        /// The variable that holds a second account's token, with which reviews are posted.
        reviewer_token_env: Option<String>,
    },
}

impl ForgeSettings {
    /// The variables that no agent and no check may see.
    pub fn token_variables(&self) -> Vec<&str> {
        match self {
            Self::Local {} => Vec::new(),
            Self::Github { .. } => {
                vec![
                    "GH_TOKEN",
                    "GITHUB_TOKEN",
                    "GH_ENTERPRISE_TOKEN",
                    "GITHUB_ENTERPRISE_TOKEN",
                ]
            }
            Self::Gitea {
                token_env,
                reviewer_token_env,
                ..
            } => reviewer_token_env
                .iter()
                .chain([token_env])
                .map(String::as_str)
                .collect(),
        }
    }
}
