//! One page of every open project.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use askama::Template;
use camino::Utf8Path;
use waypost_core::file::{self, FileError};
use waypost_core::text::{counted, one_line};
use waypost_core::{Date, Problem};
use waypost_plan::PlanVerdict;
use waypost_project::{Folder, ProjectSummary, Snoozed, Workspace};

use crate::PlanBrief;

/// A project that has not been worked on for longer than this is marked.
const STALE_DAYS: i64 = 14;
/// Deeper projects are indented no further.
const INDENTS: usize = 8;
const SIGNATURE: &str = r#"<meta name="generator" content="waypost board">"#;

/// The open projects, each under its parent, with their plans' verdicts.
#[derive(Clone, Debug)]
pub struct Board {
    today: Date,
    rows: Vec<Row>,
    snoozed: Vec<Snoozed>,
    problems: Vec<Problem>,
}

#[derive(Clone, Debug)]
struct Row {
    project: ProjectSummary,
    depth: usize,
    plan: Result<Option<PlanBrief>, Problem>,
}

#[derive(Template)]
#[template(path = "board.html")]
struct Page<'a> {
    board: &'a Board,
}

impl Board {
    /// Reads every open project and its plan.
    pub fn of(workspace: &Workspace) -> Self {
        let listing = workspace.list();
        let row = |(at, depth): (usize, usize)| {
            let project = listing.projects[at].clone();
            let plan = PlanBrief::of(workspace, &Folder::at(&project.dir));
            Row {
                project,
                depth,
                plan,
            }
        };
        Self {
            today: workspace.today(),
            rows: nested(&listing.projects).into_iter().map(row).collect(),
            snoozed: listing.snoozed,
            problems: listing
                .problems
                .into_iter()
                .map(|unlisted| unlisted.why)
                .collect(),
        }
    }

    /// How many projects it shows.
    pub fn projects(&self) -> usize {
        self.rows.len()
    }

    /// The projects that could not be read. The page names them too.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The page. It loads nothing, and holds records whatever their `keep`.
    pub fn html(&self) -> String {
        Page { board: self }.to_string()
    }

    /// Writes the page to `path`. A new file is readable by its owner alone, and an existing one
    /// is replaced only if it is empty or an earlier board.
    pub fn save(&self, path: &Utf8Path) -> Result<(), Problem> {
        let failed = |error| FileError::io(path, error);
        let foreign = || {
            Problem::new("this file is not a board, so it is not overwritten")
                .in_file(path)
                .with_advice("name another file")
        };
        if path.exists() && !path.is_file() {
            return Err(foreign());
        }
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(failed)?;
        let mut options = fs::File::options();
        let old = options
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path);
        let mut start = Vec::new();
        old.and_then(|old| old.take(512).read_to_end(&mut start))
            .map_err(failed)?;
        if !start.is_empty() && !String::from_utf8_lossy(&start).contains(SIGNATURE) {
            return Err(foreign());
        }
        Ok(file::replace(path, self.html())?)
    }
}

/// Each project's index and depth, children after their parent, siblings in their given order.
fn nested(projects: &[ProjectSummary]) -> Vec<(usize, usize)> {
    let by_slug: HashMap<_, _> = projects
        .iter()
        .enumerate()
        .rev()
        .map(|(at, project)| (&project.slug, at))
        .collect();
    let parent = |at: usize| by_slug.get(projects[at].parent.as_ref()?).copied();
    let mut children = vec![Vec::new(); projects.len()];
    for at in (0..projects.len()).rev() {
        parent(at)
            .into_iter()
            .for_each(|parent| children[parent].push(at));
    }
    let (mut order, mut shown) = (Vec::new(), vec![false; projects.len()]);
    let tops = (0..projects.len()).filter(|&at| parent(at).is_none());
    // Projects in a cycle of parents are below no top, and must not vanish.
    for top in tops.chain(0..projects.len()) {
        let mut pending = vec![(top, 0)];
        while let Some((at, depth)) = pending.pop() {
            if !std::mem::replace(&mut shown[at], true) {
                order.push((at, depth));
                pending.extend(children[at].iter().map(|&child| (child, depth + 1)));
            }
        }
    }
    order
}

impl Row {
    fn indent(&self) -> usize {
        self.depth.min(INDENTS)
    }

    fn action(&self) -> String {
        one_line(self.project.next_action.as_deref().unwrap_or_default(), 280)
    }

    fn is_stale(&self) -> bool {
        match self.project.overdue_days {
            Some(days) => days > 0,
            None => self
                .project
                .stale_days
                .is_some_and(|days| days > STALE_DAYS),
        }
    }

    fn overdue(&self) -> Option<String> {
        let days = usize::try_from(self.project.overdue_days?)
            .ok()
            .filter(|&days| days > 0)?;
        Some(format!("{} overdue", counted(days, "day")))
    }

    /// The verdict's style and its words.
    fn verdict(&self) -> (&'static str, String) {
        match &self.plan {
            Err(_) => ("bad", "broken plan".into()),
            Ok(None) => ("", "no plan".into()),
            Ok(Some(plan)) => match plan.verdict {
                PlanVerdict::OnTrack => ("good", plan.verdict.to_string()),
                PlanVerdict::AtRisk => ("warn", plan.verdict.to_string()),
                PlanVerdict::Behind => ("bad", plan.verdict.to_string()),
                _ => ("", "no deadline".into()),
            },
        }
    }
}
