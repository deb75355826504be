use std::sync::atomic::{AtomicU32, Ordering};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_agent::ReviewVerdict;
use waypost_core::Timestamp;
use waypost_git::Oid;

use super::files;
use super::layout::Layout;
use crate::config::{GoalId, Version};
use crate::error::Result;
use crate::model::{Checkpoint, Fault, Outcome, Rejection, Review};

/// What people say to the foreman, a file for each command, so that they need not hold its lock.
#[derive(Debug)]
pub(crate) struct Inbox(Utf8PathBuf);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UserCommand {
    schema_version: Version,
    pub(crate) goal: GoalId,
    #[serde(rename = "message")]
    pub(crate) command: Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Command {
    Answer(String),
    Retry,
    Review(Review),
    /// Of this tree.
    AcceptTests(Oid),
}

impl Command {
    /// What it means to the state machine.
    pub(crate) fn outcome(&self) -> Outcome {
        match self.clone() {
            Self::Answer(text) => Outcome::Answered(text),
            Self::Retry => Outcome::Retried,
            Self::AcceptTests(tree) => Outcome::TestsAccepted(tree),
            Self::Review(Review {
                head,
                by,
                verdict: ReviewVerdict::Approve,
                ..
            }) => Outcome::Approved { head, by },
            Self::Review(Review { head, body, .. }) => Outcome::Refused(Rejection {
                at: Checkpoint::Review,
                tree: head,
                faults: vec![Fault::ChangesRequested { body }],
            }),
        }
    }
}

impl Inbox {
    pub(crate) fn of(layout: &Layout) -> Self {
        Self(layout.state.join("inbox"))
    }

    pub(crate) fn post(&self, at: Timestamp, goal: GoalId, command: Command) -> Result<()> {
        // One process may post twice in a millisecond.
        static POSTED: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "{:015}-{}-{:06}-{goal}.json",
            at.unix_millis(),
            std::process::id(),
            POSTED.fetch_add(1, Ordering::Relaxed)
        );
        let posted = UserCommand {
            schema_version: Version,
            goal,
            command,
        };
        Ok(files::put_json(&self.0.join(name), &posted)?)
    }

    /// Each file, oldest first, with its command unless that was cut off.
    pub(crate) fn read(&self) -> Result<Vec<(Utf8PathBuf, Option<UserCommand>)>> {
        let entries = self.0.read_dir_utf8().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
        paths.retain(|path| path.extension() == Some("json"));
        paths.sort();
        let read = |path: Utf8PathBuf| files::read_json(&path).map(|command| (path, command));
        paths.into_iter().map(read).collect()
    }
}
