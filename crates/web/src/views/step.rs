//! One step: what it needs, its buttons and its proof. Its output and its change are parts of their own.

use askama::Template;
use waypost_drive::steering::{Board, Card};
use waypost_foreman::Result;
use waypost_report::Item;
use waypost_report::look::{Sections, pieces};

use super::labels;
use crate::limits;
use crate::site::Project;

#[derive(Template)]
#[template(path = "step.html")]
struct StepPage<'a> {
    key: &'a str,
    board: &'a Board,
    card: &'a Card,
    proof: Item,
    /// What an approval would be about now. The script compares it with the change on the screen.
    work: String,
}

pub(crate) fn step(project: &Project<'_>, id: &str) -> Result<String> {
    let steering = project.snapshot()?;
    let (board, mut proof) = (steering.board()?, steering.proof(id)?);
    // The whole of it has a part of its own.
    proof.diff = None;
    let work = steering.work(id)?.unwrap_or_default();
    let card = board.cards.iter().find(|it| it.step.id == proof.id);
    Ok(card.map_or_else(String::new, |card| {
        if card.is_undone {
            proof.withdraw_proof();
        }
        let (key, board) = (project.key.as_str(), &board);
        StepPage {
            key,
            board,
            card,
            proof,
            work,
        }
        .to_string()
    }))
}

impl StepPage<'_> {
    fn has_proof(&self) -> bool {
        let Item {
            grade,
            criteria,
            attempts,
            history,
            ..
        } = &self.proof;
        grade.is_some() || !(criteria.is_empty() && attempts.is_empty() && history.is_empty())
    }
}
