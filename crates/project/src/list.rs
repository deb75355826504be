//! The open projects.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;

use camino::Utf8PathBuf;
use serde::{Serialize, Serializer};
use waypost_core::{Date, Problem, text};

use crate::family::Slugs;
use crate::record::{FAILURE, GOOD, NEXT_ACTION, OPEN_THREADS, Record, cadence_days, is_done};
use crate::roster::Roster;
use crate::{Folder, PROJECT, ProjectKind, STATE, Workspace, parallel};

/// The projects whose status is not `done`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// The freshest first.
    pub projects: Vec<ProjectSummary>,
    /// Those put aside until a later day.
    pub snoozed: Vec<Snoozed>,
    /// Those that could not be read.
    pub problems: Vec<Unlisted>,
}

/// Where a project stands, from both its records.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProjectSummary {
    /// Its folder's name.
    pub slug: String,
    /// The folder directly above, which may be a `done/`.
    pub root: Utf8PathBuf,
    /// The `root` of an earlier project with the same slug.
    pub collides_with: Option<Utf8PathBuf>,
    /// Its title, or else the slug.
    pub name: String,
    /// Its status in lowercase; `active` if none is given.
    pub status: String,
    /// A remark on the status.
    pub status_note: Option<String>,
    /// Whether it has an end.
    pub kind: ProjectKind,
    /// Where its work lives; `here` if that is not given.
    pub repo: String,
    /// The repository that holds the record.
    pub source_of_truth: Option<String>,
    /// Its purpose.
    pub goal: Option<String>,
    /// Its folder.
    pub dir: Utf8PathBuf,
    /// The day it is snoozed until, if any. The outer `None` means that nobody asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snoozed_until: Option<Option<Date>>,
    /// The slug in `parent`, or else the enclosing project's.
    pub parent: Option<String>,
    /// That project's name.
    pub parent_name: Option<String>,
    /// Its deadline, as written.
    pub deadline: Option<String>,
    /// Its phase.
    pub phase: Option<String>,
    /// How often it recurs, as written.
    pub cadence: Option<String>,
    /// The same in days.
    pub cadence_days: Option<i64>,
    /// When it last ran: a date, or `never`.
    pub last_run: Option<String>,
    /// Days past its next run; negative if that is still to come.
    pub overdue_days: Option<i64>,
    /// The practice that runs it.
    pub recurrent: Option<String>,
    /// The owner's name.
    pub owner: Option<String>,
    /// The names of those who run it.
    pub operators: Vec<String>,
    /// Whether that is more than one.
    pub collaborative: bool,
    /// When it was last worked on, or else last ran.
    pub last_worked: Option<String>,
    /// Days since then.
    pub stale_days: Option<i64>,
    /// Its calendar text.
    pub booked: Option<String>,
    /// The host's reading of that, as an RFC 3339 time.
    pub booked_at: Option<String>,
    /// The section `Next action`.
    pub next_action: Option<String>,
    /// Who takes that action. It is not part of the JSON form.
    #[serde(skip)]
    pub next_actor: Option<String>,
    /// The section `Open threads`.
    pub open_threads: Option<String>,
    /// The section `What good looks like`.
    pub good_looks_like: Option<String>,
    /// The section `What would make this a failure`.
    pub failure_clause: Option<String>,
}

impl ProjectSummary {
    /// When it was last worked on, in words such as `3 days ago`.
    pub fn worked(&self) -> Option<String> {
        match self.stale_days.map(usize::try_from) {
            Some(Ok(0)) => Some("today".to_owned()),
            Some(Ok(days)) => Some(format!("{} ago", text::counted(days, "day"))),
            _ => self.last_worked.clone(),
        }
    }
}

/// A project that is put aside.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snoozed {
    /// Its folder's name.
    pub slug: String,
    /// Its title.
    pub name: String,
    /// The day it comes back.
    pub until: Date,
}

/// A project that could not be read.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unlisted {
    /// Its folder's name.
    pub slug: String,
    /// The folder directly above.
    pub root: Utf8PathBuf,
    /// The file and the cause.
    #[serde(serialize_with = "displayed")]
    pub why: Problem,
}

pub(crate) fn displayed<S: Serializer>(
    value: &impl Display,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

impl Workspace {
    /// The open projects. Snoozed ones are only named.
    pub fn list(&self) -> Listing {
        self.listing(false)
    }

    /// The open projects, with the snoozed ones among them.
    pub fn list_with_snoozed(&self) -> Listing {
        self.listing(true)
    }

    fn listing(&self, with_snoozed: bool) -> Listing {
        let mut folders = self.folders();
        folders.sort_by_cached_key(|folder| {
            (
                !folder.has_record(),
                self.rel(&folder.record_path()).to_owned(),
            )
        });
        let today = self.today();
        let summaries = parallel::map(&folders, |folder| self.summary_on(folder, today));
        let slugs = Slugs::of(&folders);
        let parent_name = |summary: &Result<ProjectSummary, _>| {
            let parent = slugs.find(summary.as_ref().ok()?.parent.as_deref()?)?;
            Some(summaries[parent].as_ref().ok()?.name.clone())
        };
        let parent_names: Vec<_> = summaries.iter().map(parent_name).collect();
        let (mut snoozed, mut problems, mut first_roots) = (Vec::new(), Vec::new(), HashMap::new());
        let rows = summaries.into_iter().zip(&folders).zip(parent_names);
        let rows = rows.filter_map(|((summary, folder), parent_name)| {
            let unlisted = |why| Unlisted {
                slug: folder.slug().into(),
                root: folder.projects_dir().into(),
                why,
            };
            let row = summary.map_err(|why| problems.push(unlisted(why)));
            let mut row = row.ok().filter(|row| !is_done(&row.status))?;
            if let Some(until) = row.snoozed_until.flatten() {
                snoozed.push(Snoozed {
                    slug: row.slug.clone(),
                    name: row.name.clone(),
                    until,
                });
                with_snoozed.then_some(())?;
            }
            if slugs.count(folder.slug()) > 1 {
                let first = *first_roots
                    .entry(folder.slug())
                    .or_insert(folder.projects_dir());
                row.collides_with = (first != folder.projects_dir()).then(|| first.to_owned());
            }
            row.snoozed_until = row.snoozed_until.filter(|_| with_snoozed);
            Some(ProjectSummary { parent_name, ..row })
        });
        let mut projects: Vec<_> = rows.collect();
        projects.sort_by_cached_key(|row| (row.stale_days.is_none(), row.stale_days));
        Listing {
            projects,
            snoozed,
            problems,
        }
    }

    /// Where one project stands, open or not. `parent_name` and `collides_with` are left empty.
    pub fn summary(&self, folder: &Folder) -> Result<ProjectSummary, Problem> {
        self.summary_on(folder, self.today())
    }

    fn summary_on(&self, folder: &Folder, today: Date) -> Result<ProjectSummary, Problem> {
        let record = folder.read_record()?.unwrap_or_default();
        let state = folder.read_state()?.unwrap_or_default();
        let mut summary = from_record(folder, &record.parse(&PROJECT, self.host())?)?;
        self.add_state(&mut summary, &state.parse(&STATE, self.host())?, today)?;
        Ok(summary)
    }

    fn add_state(
        &self,
        row: &mut ProjectSummary,
        state: &Record<'_>,
        today: Date,
    ) -> Result<(), Problem> {
        let days_since =
            |text: &Option<String>| Some(today.days_since(Date::leading(text.as_deref()?)?));
        let until = state.single("snooze_until")?.and_then(Date::leading);
        row.snoozed_until = Some(until.filter(|&until| until > today));
        row.phase = owned(state, "phase")?;
        row.cadence = owned(state, "cadence")?.or(row.cadence.take());
        row.cadence_days = row.cadence.as_deref().and_then(cadence_days);
        row.last_run = owned(state, "last_run")?;
        let practice = row
            .recurrent
            .as_deref()
            .map(|name| name.rsplit(':').next().unwrap_or(name).trim());
        let ran = practice.and_then(|practice| self.host.last_run(practice));
        if ran > row.last_run.as_deref().and_then(Date::leading) {
            row.last_run = ran.map(String::from);
        }
        let cadence = row
            .cadence_days
            .filter(|_| row.kind == ProjectKind::Ongoing);
        row.overdue_days = days_since(&row.last_run)
            .zip(cadence)
            .map(|(since, days)| since - days);
        row.last_worked = owned(state, "last_worked")?.or_else(|| row.last_run.clone());
        row.stale_days = days_since(&row.last_worked);
        row.booked = owned(state, "booked")?;
        row.booked_at = row
            .booked
            .as_deref()
            .and_then(|text| Some(self.host.booking(text)?.to_string()));
        row.next_actor = state.facts.text("next_actor").map(str::to_owned);
        [row.next_action, row.open_threads] = state
            .sections([NEXT_ACTION, OPEN_THREADS])
            .map(|text| text.map(Cow::into_owned));
        Ok(())
    }
}

fn from_record(folder: &Folder, record: &Record<'_>) -> Result<ProjectSummary, Problem> {
    record.single("kind").and(record.single("owner"))?;
    let roster = Roster::of(record);
    let operators: Vec<_> = roster
        .operators()
        .into_iter()
        .map(|person| person.name)
        .collect();
    let [good_looks_like, failure_clause] = record
        .sections([GOOD, FAILURE])
        .map(|text| text.map(Cow::into_owned));
    Ok(ProjectSummary {
        slug: folder.slug().to_owned(),
        root: folder.projects_dir().to_owned(),
        name: record.body.title().unwrap_or(folder.slug()).to_owned(),
        status: record.single("status")?.unwrap_or("active").to_lowercase(),
        status_note: owned(record, "status_note")?,
        kind: ProjectKind::of(record),
        repo: record.single("repo")?.unwrap_or("here").to_owned(),
        source_of_truth: owned(record, "source_of_truth")?,
        goal: owned(record, "goal")?,
        dir: folder.dir().to_owned(),
        parent: record
            .single("parent")?
            .or(folder.enclosing_slug())
            .map(str::to_owned),
        deadline: owned(record, "deadline")?,
        cadence: owned(record, "cadence")?,
        recurrent: owned(record, "practice")?,
        owner: roster.owner().map(|owner| owner.name),
        collaborative: operators.len() > 1,
        operators,
        good_looks_like,
        failure_clause,
        ..ProjectSummary::default()
    })
}

fn owned(record: &Record<'_>, key: &str) -> Result<Option<String>, Problem> {
    Ok(record.single(key)?.map(str::to_owned))
}
