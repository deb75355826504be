//! Having verified work judged by a fresh process, or recording that the checks stand for that.

use std::io::Read;

use camino::Utf8Path;
use waypost_git::{Oid, Repo};

use super::{Effect, Halt, Task, rejected};
use crate::agent::{Agent, AgentRole, ReviewVerdict};
use crate::desk::Desk;
use crate::gate::Lines;
use crate::machine::{Checkpoint, Fault, Outcome, Reason, Reviewer};
use crate::markdown::cut;
use crate::store::Review;
use crate::{Result, layout};

const TRIES: u32 = 3;
/// More than a prompt has room for.
const DIFF_BYTES: u64 = 256 * 1024;
const BODY_CHARS: usize = 20_000;

impl Task<'_> {
    pub(super) fn review(&mut self, head: &Oid) -> Effect {
        let engine = self.engine;
        let (by, verdict, body) = match &engine.reviewer {
            Some(reviewer) => {
                let Some((verdict, body)) = self.ask(&**reviewer, head)? else {
                    return Ok(Outcome::Changed);
                };
                (Reviewer::Agent, verdict, cut(&body, BODY_CHARS))
            }
            None if !Lines::of(self.goal, &engine.settings).has_checks() => {
                return Ok(Outcome::Unchecked);
            }
            None => (
                Reviewer::Mechanical,
                ReviewVerdict::Approve,
                "No reviewer is set up; the checks passed.".to_owned(),
            ),
        };
        let review = Review {
            by,
            head: head.clone(),
            verdict,
            body,
        };
        self.record_review(&review)?;
        Ok(match verdict {
            ReviewVerdict::Approve => Outcome::Approved {
                head: review.head,
                by,
            },
            _ => rejected(
                Checkpoint::Review,
                &self.tree_of(head)?,
                vec![Fault::ChangesRequested { body: review.body }],
            ),
        })
    }

    /// Keeps a review in the dossier, as a file, and on the pull request.
    pub(crate) fn record_review(&mut self, review: &Review) -> std::result::Result<(), Halt> {
        self.dossier.reviews_held += 1;
        self.dossier.review = Some(review.clone());
        let file = format!(
            "reviews/{}/review-{}.json",
            self.goal.id, self.dossier.reviews_held
        );
        layout::put_json(
            &self.engine.layout.state.join(file),
            &layout::Versioned::new(review),
        )?;
        if let Some(git) = self.engine.git() {
            git.forge.review(
                self.pull_request()?,
                &review.head,
                review.verdict,
                &review.body,
            )?;
        }
        Ok(())
    }

    /// `None` where the files are no longer those of `head`.
    fn ask(
        &mut self,
        reviewer: &dyn Agent,
        head: &Oid,
    ) -> std::result::Result<Option<(ReviewVerdict, String)>, Halt> {
        let (mut desk, worktree) = self.desk()?;
        let tree = self.tree_of(head)?;
        if !self.dossier.watched && desk.capture(&self.rules()?)? != tree {
            return Ok(None);
        }
        let name = format!("review-{}", self.dossier.reviews_held + 1);
        let diff_file = self
            .engine
            .layout
            .prompts(&self.goal.id)
            .join(format!("{name}.diff"));
        let diff = self.write_diff(&desk, &tree, &diff_file)?;
        let prompt = self.briefing(&desk)?.for_reviewer(&diff, &diff_file);
        for _ in 0..TRIES {
            desk.guard(&tree)?;
            let reply = self.take_turn(reviewer, AgentRole::Reviewer, &desk, &name, &prompt);
            if let Some(worktree) = &worktree {
                self.undo_git(worktree, head)?;
            }
            desk.discard(&tree, &self.evidence_path(&format!("{name}-discarded")))?;
            if let Some(verdict) = reply?.verdict {
                return Ok(Some(verdict));
            }
        }
        Err(Reason::Unavailable
            .because(format_args!(
                "the reviewer gave no readable verdict {TRIES} times in a row"
            ))
            .into())
    }

    fn undo_git(&mut self, worktree: &Repo, head: &Oid) -> std::result::Result<(), Halt> {
        worktree.remove_own_locks(Some(&self.branch()?.name))?;
        let (left_at, base_tip) = self.regain_branch(worktree)?;
        if left_at != *head {
            worktree.move_head(head)?;
        }
        self.refuse_trespass(worktree, &base_tip)
    }

    fn write_diff(&self, desk: &Desk, tree: &Oid, file: &Utf8Path) -> Result<String> {
        let fork = &self.branch()?.fork;
        let Some(git) = self.engine.git() else {
            // Without git there is no diff program: the reviewer gets the files as they were.
            let (changes, before) = (
                desk.files.changes(fork, tree)?,
                file.with_extension("before"),
            );
            desk.files
                .keep_copy(fork, tree, &changes.iter().collect::<Vec<_>>(), &before)?;
            let lines: Vec<_> = changes
                .iter()
                .map(|change| format!("{:?}: {}", change.kind, change.path))
                .collect();
            let text = format!(
                "{}\n\nThe earlier versions are under {before}",
                lines.join("\n")
            );
            layout::put(file, &text)?;
            return Ok(text);
        };
        git.repo.write_patch(fork, tree, file)?;
        let mut start = Vec::new();
        fs_err::File::open(file)?
            .take(DIFF_BYTES)
            .read_to_end(&mut start)?;
        Ok(String::from_utf8_lossy(&start).into_owned())
    }
}
