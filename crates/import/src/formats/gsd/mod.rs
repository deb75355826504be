//! GSD: a `.planning` folder. Its roadmap lists phases, and a phase that has been planned has a
//! folder of plans, which become its subtasks.

mod plan;

use std::collections::{BTreeMap, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_plan::StepStatus;

use self::plan::Plan;
use super::outline::{Checkbox, Entry, Ids, Outline, indent};
use super::{checklist, files};
use crate::links::check_count;
use crate::prose::{criteria, label_text, labelled, list_item};
use crate::task::{Link, List, Parent, Task, progress};

pub(super) const FOLDER: &str = ".planning";
pub(super) const ROADMAP: &str = "ROADMAP.md";
/// GSD parks ideas as phases with this number.
const BACKLOG: &str = "999";

const IDS: Ids = Ids {
    in_item: phase_key,
    in_heading: phase_key,
    are_required: true,
};

pub(super) fn locate(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let above = files::is_named(path, ROADMAP).then(|| files::folder_of(path).to_owned());
    let mut folders = [path.join(FOLDER), path.to_owned()]
        .into_iter()
        .chain(above);
    folders.find(|it| is_home(it))
}

/// Whether this is a `.planning` folder, or a copy of one.
pub(super) fn is_home(folder: &Utf8Path) -> bool {
    let signs = [
        folder.ends_with(FOLDER),
        folder.join(ROADMAP).is_file(),
        folder.join("phases").is_dir(),
    ];
    signs.into_iter().filter(|&it| it).count() >= 2
}

#[derive(Default)]
struct Phase {
    task: Task,
    /// Whether the roadmap says what it depends on, even if that is nothing.
    states_order: bool,
    /// Whether it has no checkbox and no row in the table of progress.
    lacks_status: bool,
    /// The roadmap's lines for its plans, by key: whether each is ticked, and its title.
    listed: HashMap<String, (bool, String)>,
    plans: Vec<Plan>,
}

pub(super) fn read(root: &Utf8Path) -> Result<List, Problem> {
    let roadmap = files::read_in(root, ROADMAP)?.unwrap_or_default();
    let outline = Outline::parse(&roadmap, IDS);
    let (mut list, table) = (outline.list(ROADMAP), progress_table(&roadmap));
    list.name = list
        .name
        .map(|it| it.trim_start_matches("Roadmap:").to_owned());
    let tasks = std::mem::take(&mut list.tasks)
        .into_iter()
        .zip(&outline.entries);
    let mut phases: Vec<_> = tasks
        .map(|(task, entry)| Phase::listed(task, entry, &table))
        .collect();
    add_plans(root, &mut phases, &mut list)?;
    phases.sort_by_cached_key(|phase| numbers(&phase.task.id));
    let (mut before, mut links) = (None, 0);
    for mut phase in phases {
        phase
            .task
            .inferred
            .extend(before.filter(|_| !phase.states_order));
        if !matches!(phase.task.status, StepStatus::Blocked(_)) {
            before = Some(list.tasks.len());
        }
        phase
            .add_to(&mut list, &mut links)
            .map_err(|problem| problem.in_file(root))?;
    }
    Ok(list)
}

/// Reads the plans of each folder under `phases/`, and reports the work that is kept elsewhere.
fn add_plans(root: &Utf8Path, phases: &mut Vec<Phase>, list: &mut List) -> Result<(), Problem> {
    let has_roadmap = !phases.is_empty();
    let keys = phases.iter().map(|phase| key(&phase.task.id));
    let mut places: HashMap<_, _> = keys.zip(0..).collect();
    let (all, mut unread) = (files::markdown_below(root)?, Vec::new());
    for path in &all {
        let place = files::within(root, path);
        let mut folders = place.iter();
        let (top, folder) = (folders.next(), folders.next().unwrap_or_default());
        let is_plan = plan::prefix(path).is_some();
        match number(folder).filter(|_| is_plan && top == Some("phases")) {
            Some((id, name)) => {
                let at = *places.entry(key(id)).or_insert_with(|| {
                    phases.push(Phase::unlisted(id, name, folder, has_roadmap));
                    phases.len() - 1
                });
                phases[at]
                    .plans
                    .push(Plan::read(path, place.to_string(), &key(id), list)?);
            }
            None if place.starts_with("todos/pending") => unread.push(place),
            // Finished work is no loss, and `milestones/` holds nothing else.
            None if !is_plan || top == Some("milestones") || plan::summary_of(path).is_file() => {}
            None => unread.push(place),
        }
    }
    files::report_unread(
        unread.into_iter(),
        "only the roadmap's phases are read",
        list,
    );
    Ok(())
}

impl Phase {
    fn listed(mut task: Task, entry: &Entry<'_>, table: &HashMap<String, StepStatus>) -> Self {
        let (id, title) = named_phase(entry.text).unwrap_or_default();
        (task.id, task.keys) = (id.to_owned(), vec![key(id)]);
        task.title = format!("Phase {id}: {}", checklist::tidy_title(title));
        task.parent = None;
        task.acceptance = success_criteria(entry);
        let row = table.get(&key(id));
        if let Some(status) = row.filter(|_| task.is_open()) {
            task.status = status.clone();
        }
        if task.is_open() && id.split('.').next() == Some(BACKLOG) {
            task.status = StepStatus::Blocked("in the source's backlog".to_owned());
        }
        let depends_on = entry
            .statements()
            .find_map(|it| labelled(it, &["depends on"]));
        task.needs = depends_on.map(cited).unwrap_or_default();
        let boxes = entry.statements().filter_map(Checkbox::in_item);
        let listed = boxes.filter_map(|it| {
            let id = plan::id(it.text)?;
            let (_, title) = it.text.split_once(' ').unwrap_or_default();
            let title = title.trim_start_matches(['-', '—', '–', ':', ' ']);
            Some((key(id), (it.is_ticked(), title.to_owned())))
        });
        Self {
            states_order: depends_on
                .is_some_and(|it| !task.needs.is_empty() || it.to_lowercase().starts_with("no")),
            lacks_status: entry.checkbox.is_none() && row.is_none(),
            listed: listed.collect(),
            plans: Vec::new(),
            task,
        }
    }

    /// A phase that only has a folder. If there is a roadmap, it has been taken off that.
    fn unlisted(id: &str, name: &str, folder: &str, has_roadmap: bool) -> Self {
        let dropped = has_roadmap.then(|| StepStatus::Blocked(format!("not in {ROADMAP}")));
        let task = Task {
            at: format!("phases/{folder}"),
            id: id.to_owned(),
            keys: vec![key(id)],
            title: format!("Phase {id}: {}", name.replace('-', " ").trim()),
            status: dropped.unwrap_or_default(),
            ..Task::default()
        };
        Self {
            task,
            lacks_status: true,
            ..Self::default()
        }
    }

    fn add_to(mut self, list: &mut List, links: &mut usize) -> Result<(), Problem> {
        let (parent, mut waves) = (list.tasks.len(), BTreeMap::<_, Vec<_>>::new());
        for (Plan { task, wave, .. }, place) in self.plans.iter_mut().zip(parent + 1..) {
            task.parent = Some(Parent::At(parent));
            // With no wave, a plan follows the one before it.
            waves.entry(wave.ok_or(place)).or_default().push(place);
            if let Some((is_ticked, title)) = self.listed.remove(&key(&task.id)) {
                if is_ticked {
                    task.status = StepStatus::Done(None);
                }
                if !matches!(&*title, "" | "TBD") {
                    task.title = title;
                }
            }
        }
        // A plan that is listed and not yet written is work that no subtask does.
        self.task.has_own_work = self.listed.values().any(|(is_ticked, _)| !is_ticked);
        let are_done = !self.plans.is_empty() && self.plans.iter().all(|it| !it.task.is_open());
        if self.lacks_status && are_done && !self.task.has_own_work {
            self.task.status = StepStatus::Done(None);
        }
        let is_open = self.task.is_open();
        list.tasks.push(self.task);
        for plan in self.plans {
            if plan.has_checkpoint && is_open && plan.task.is_open() {
                list.warn(
                    &plan.task.at,
                    "this plan stops for a person; add a gate where it does",
                );
            }
            list.tasks.push(plan.task);
        }
        for (before, wave) in waves.values().zip(waves.values().skip(1)) {
            for &at in wave {
                if list.tasks[at].needs.is_empty() {
                    *links += before.len();
                    check_count(*links)?;
                    list.tasks[at].inferred.clone_from(before);
                }
            }
        }
        Ok(())
    }
}

/// The list below a phase's `**Success Criteria**`.
fn success_criteria(entry: &Entry<'_>) -> Vec<String> {
    let is_label = |line: &str| {
        label_text(line)
            .to_lowercase()
            .starts_with("success criteria")
    };
    let below = entry.statements().skip_while(|it| !is_label(it)).skip(1);
    let items = below.take_while(|it| it.is_empty() || indent(it) > 0 || list_item(it).is_some());
    items.flat_map(criteria).collect()
}

/// Each phase's status, from rows such as `| 2. Export | 1/3 | In progress |`.
fn progress_table(roadmap: &str) -> HashMap<String, StepStatus> {
    let rows = roadmap.lines().filter_map(|line| {
        let mut cells = line.trim().strip_prefix('|')?.split('|').map(label_text);
        let first = cells.next()?;
        let (id, _) = named_phase(first).or_else(|| number(first))?;
        let mut words = cells.filter(|cell| cell.contains(char::is_alphabetic));
        Some((key(id), words.find_map(progress)?))
    });
    rows.collect()
}

/// The phases in `Phase 1, Phases 2-3 (the parser)`. A range means its ends.
fn cited(text: &str) -> Vec<Link> {
    let outside_brackets = text.split('(').zip(0..).map(|(part, at)| match at {
        0 => part,
        _ => part.split_once(')').map_or("", |it| it.1),
    });
    let words = outside_brackets.flat_map(|it| it.split([' ', ',', ';', '-', '–', '+', '/']));
    let link = |(id, _): (&str, _)| Link {
        id: format!("Phase {id}"),
        keys: vec![key(id)],
    };
    words.filter_map(number).map(link).collect()
}

fn phase_key(text: &str) -> Option<String> {
    Some(key(named_phase(text)?.0))
}

/// The number and the title of `**Phase 2.1: Export**`.
fn named_phase(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (word, rest) = text.split_once(' ')?;
    let (id, title) = number(rest.trim_start()).filter(|_| word.eq_ignore_ascii_case("phase"))?;
    let is_title = title.is_empty()
        || title
            .trim_start()
            .starts_with([':', '：', '-', '—', '–', '*', '(', '.']);
    is_title.then(|| {
        (
            id,
            title.trim_start_matches([':', '：', '-', '—', '–', '.', ' ']),
        )
    })
}

/// The phase's number that `text` starts with, such as `02`, `2.1` or `2b`, and the rest.
fn number(text: &str) -> Option<(&str, &str)> {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let id = words.next()?.trim_end_matches('.');
    id.starts_with(|c: char| c.is_ascii_digit())
        .then(|| text.split_at(id.len()))
}

fn numbers(id: &str) -> Vec<u64> {
    let parts = id.split(|c: char| !c.is_ascii_digit());
    parts.filter_map(|part| part.parse().ok()).collect()
}

/// An id without its zero padding: `02.1-03` is `2.1-3`.
fn key(id: &str) -> String {
    let parts = id.split_inclusive(['.', '-']);
    let bare = parts.map(|part| part.trim_start_matches('0'));
    bare.collect::<String>().to_lowercase()
}
