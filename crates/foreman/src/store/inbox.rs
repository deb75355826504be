use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::Timestamp;

use super::Review;
use crate::Result;
use crate::config::{GoalId, Version};
use crate::layout::{self, Layout};

/// What people say to the foreman, a file per message, so that they need not hold its lock.
#[derive(Debug)]
pub(crate) struct Inbox(Utf8PathBuf);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    Answer(String),
    Retry,
    Review(Review),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Letter {
    schema_version: Version,
    pub(crate) goal: GoalId,
    pub(crate) message: Message,
}

impl Inbox {
    pub(crate) fn of(layout: &Layout) -> Self {
        Self(layout.state.join("inbox"))
    }

    pub(crate) fn post(&self, at: Timestamp, goal: GoalId, message: Message) -> Result<()> {
        let name = format!(
            "{:015}-{}-{goal}.json",
            at.unix_millis(),
            std::process::id()
        );
        let letter = Letter {
            schema_version: Version,
            goal,
            message,
        };
        Ok(layout::put_json(&self.0.join(name), &letter)?)
    }

    /// The letters, oldest first, each with the file to remove once it is acted on.
    pub(crate) fn letters(&self) -> Result<Vec<(Utf8PathBuf, Letter)>> {
        let entries = self.0.read_dir_utf8().into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
        paths.retain(|path| path.extension() == Some("json"));
        paths.sort();
        let read = |path: Utf8PathBuf| Ok(layout::read_json(&path)?.map(|letter| (path, letter)));
        paths
            .into_iter()
            .map(read)
            .filter_map(Result::transpose)
            .collect()
    }
}
