//! What a button sends, and the steering command that it means.

use serde::Deserialize;
use waypost_core::text::one_line;
use waypost_drive::steering::Verb;
use waypost_foreman::Result;

use crate::site::Site;
use crate::views::file_name;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Action {
    project: String,
    step: String,
    verb: Verb,
    #[serde(default)]
    by: String,
    #[serde(default)]
    text: String,
    /// The work that was on the screen. An approval without it is refused.
    #[serde(default)]
    work: String,
    /// The question that was on the screen.
    #[serde(default)]
    question: String,
    #[serde(default)]
    comments: Vec<Comment>,
}

/// A remark on one line of a diff.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Comment {
    path: String,
    /// For a removed line, its number before the change.
    line: u32,
    removed: bool,
    code: String,
    text: String,
}

impl Action {
    /// Returns what happened, as a sentence.
    pub(crate) fn perform(&self, site: &Site) -> Result<String> {
        let (steering, id) = (site.project(&self.project)?.steering()?, &self.step);
        let by = one_line(&self.by, 100);
        let steered = match self.verb {
            Verb::Approve => steering.approve_seen(id, &by, &self.work),
            Verb::Reject => steering.reject(id, &self.words(), &by),
            Verb::Answer => steering.answer_seen(id, &self.words(), &self.question),
            Verb::Retry => steering.retry(id),
            Verb::Stop => steering.stop(id),
            Verb::Undo => steering.undo(id, &|_| {}),
        }?;
        Ok(match steered.folder {
            Some(folder) => format!("{} It is in {folder}", steered.message),
            None => steered.message,
        })
    }

    /// The text, then a paragraph for each comment.
    fn words(&self) -> String {
        let comments = self.comments.iter().filter(|it| !it.text.trim().is_empty());
        let paragraphs = comments.fold(self.text.trim().to_owned(), |all, comment| {
            format!("{all}\n\n{}", comment.paragraph())
        });
        paragraphs.trim_start().to_owned()
    }
}

impl Comment {
    fn paragraph(&self) -> String {
        format!(
            "On {}:{}{}, which reads `{}`:\n{}",
            file_name(&self.path),
            self.line,
            if self.removed {
                " before the change"
            } else {
                ""
            },
            one_line(&self.code, 200),
            self.text.trim()
        )
    }
}
