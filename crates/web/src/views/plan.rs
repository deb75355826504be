//! One project's plan as a board, and the list of several projects. Both start with what needs a person.

use std::collections::HashSet;

use askama::Template;
use waypost_core::text::{counted, one_line};
use waypost_drive::NextAction;
use waypost_drive::steering::{Board, Card};
use waypost_foreman::{Grade, Result};
use waypost_report::Event;
use waypost_report::look::{pieces, shorn};

use super::{in_words, labels};
use crate::limits;
use crate::site::Project;

/// A board, with the questions that the templates ask of it.
struct Summary<'a> {
    key: &'a str,
    board: Board,
}

#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPage<'a> {
    it: Summary<'a>,
    has_siblings: bool,
    /// The newest first.
    events: Vec<Event>,
}

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage<'a> {
    projects: Vec<Summary<'a>>,
    /// The key of each project that cannot be read, and why.
    unreadable: Vec<(&'a str, String)>,
}

struct Tile {
    label: &'static str,
    figure: String,
    note: String,
}

struct Column<'a> {
    id: &'static str,
    heading: &'static str,
    cards: Vec<&'a Card>,
}

pub(crate) fn plan(project: &Project<'_>, has_siblings: bool) -> Result<String> {
    let mut events = project.files()?.state().events().last(limits::EVENTS)?;
    events.reverse();
    let it = Summary::of(project)?;
    Ok(PlanPage {
        it,
        has_siblings,
        events,
    }
    .to_string())
}

pub(crate) fn home(all: &[Project<'_>]) -> String {
    let (mut projects, mut unreadable) = (Vec::new(), Vec::new());
    for project in all {
        match Summary::of(project) {
            Ok(summary) => projects.push(summary),
            Err(error) => unreadable.push((project.key.as_str(), in_words(&error))),
        }
    }
    HomePage {
        projects,
        unreadable,
    }
    .to_string()
}

impl HomePage<'_> {
    fn need_count(&self) -> usize {
        self.projects.iter().map(Summary::need_count).sum()
    }
}

fn is_closed(card: &Card) -> bool {
    matches!(card.view.status, "done" | "skipped")
}

fn headline(needs: usize) -> String {
    match needs {
        0 => "Nothing needs you".to_owned(),
        1 => "1 thing needs you".to_owned(),
        _ => format!("{needs} things need you"),
    }
}

impl<'a> Summary<'a> {
    fn of(project: &'a Project<'_>) -> Result<Self> {
        Ok(Self {
            key: &project.key,
            board: project.snapshot()?.board()?,
        })
    }

    fn cards(&self, is_wanted: impl Fn(&Card) -> bool) -> Vec<&Card> {
        Vec::from_iter(self.board.cards.iter().filter(|it| is_wanted(it)))
    }

    fn needs(&self) -> Vec<&Card> {
        self.cards(|it| it.need.is_some())
    }

    fn doubted(&self) -> Vec<&Card> {
        self.cards(|it| it.has_open_doubts && it.need.is_none())
    }

    /// What a person must do that is about no step, such as to mend the plan.
    fn chores(&self) -> Vec<&NextAction> {
        let next = self.board.overview.next.iter();
        Vec::from_iter(next.filter(|it| it.step.is_none()))
    }

    fn need_count(&self) -> usize {
        self.needs().len() + self.chores().len()
    }

    /// The command that would take up the steps that are ready, if no drive runs.
    fn start_command(&self) -> Option<&str> {
        let mut next = self.board.overview.next.iter();
        next.find(|it| it.actor == "agent")?.command.as_deref()
    }

    fn progress(&self) -> String {
        format!(
            "{} of {}",
            self.cards(is_closed).len(),
            self.board.cards.len()
        )
    }

    fn tiles(&self) -> [Tile; 4] {
        let overview = &self.board.overview;
        let landed = self.cards(|it| it.view.agent && it.view.status == "done");
        let proven = landed
            .iter()
            .filter(|it| it.view.grade == Some(Grade::Proven));
        let left = self.cards(|it| !is_closed(it));
        let for_agent = left.iter().filter(|it| it.view.agent).count();
        let cost =
            |cost: Option<f64>| cost.map_or(String::new(), |cost| format!(", for ${cost:.2}"));
        let tile = |label, figure, note| Tile {
            label,
            figure,
            note,
        };
        [
            tile("Progress", self.progress(), "steps done".to_owned()),
            match landed.len() {
                0 => tile("Proven", "None yet".to_owned(), String::new()),
                all => tile(
                    "Proven",
                    format!("{} of {all}", proven.count()),
                    "of the agent's done steps".to_owned(),
                ),
            },
            match overview.worked_seconds {
                0 if landed.iter().all(|it| it.view.worked_seconds.is_none()) => {
                    tile("Spent", "Not measured".to_owned(), String::new())
                }
                worked => tile(
                    "Spent",
                    labels::seconds(worked),
                    format!("of work{}", cost(overview.cost_usd)),
                ),
            },
            match (left.len(), overview.minutes_left) {
                (0, _) => tile("Left", "Nothing".to_owned(), String::new()),
                (left, Some(minutes @ 1..)) => tile(
                    "Left",
                    counted(left, "step"),
                    format!(
                        "{for_agent} for the agent: about {minutes} min{}",
                        cost(overview.cost_left_usd)
                    ),
                ),
                (left, _) => tile(
                    "Left",
                    counted(left, "step"),
                    format!("{for_agent} for the agent"),
                ),
            },
        ]
    }

    fn critical(&self) -> HashSet<&str> {
        self.board
            .critical_path
            .iter()
            .map(String::as_str)
            .collect()
    }

    fn columns(&self) -> [Column<'_>; 4] {
        let mut columns = [
            ("needs", "Needs you"),
            ("running", "Running"),
            ("todo", "To do"),
            ("done", "Done"),
        ]
        .map(|(id, heading)| Column {
            id,
            heading,
            cards: Vec::new(),
        });
        let [needs, running, todo, done] = &mut columns;
        for card in &self.board.cards {
            match card {
                _ if card.need.is_some() => needs.cards.push(card),
                _ if is_closed(card) => done.cards.push(card),
                _ if card.view.running => running.cards.push(card),
                _ => todo.cards.push(card),
            }
        }
        // A long column shows only its start.
        todo.cards.sort_by_key(|it| !it.view.ready);
        done.cards.reverse();
        columns
    }
}
