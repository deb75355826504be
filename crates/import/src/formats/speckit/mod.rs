//! spec-kit: a `tasks.md` of phases, some of which are the user stories of its `spec.md`.

mod line;
mod order;

use std::collections::{BTreeSet, HashMap};

use camino::Utf8Path;
use waypost_codec::Body;
use waypost_core::Problem;
use waypost_core::text::{one_line, quoted};

use self::line::{TaskLine, dependencies, spell_out_ranges};
use super::outline::{self, Checkbox, Entry, Ids, Outline, Section};
use super::{checklist, files};
use crate::links::check_count;
use crate::prose::{criteria, labelled};
use crate::task::{CONTEXT_CHARS, List, Task};

const IDS: Ids = Ids {
    in_item: key,
    // `### T001-T005` only groups tasks.
    in_heading: |text| key(text).filter(|id| !id.contains("-T") && !id.contains('–')),
    are_required: true,
};

fn key(text: &str) -> Option<String> {
    Some(TaskLine::parse(text).id?.to_ascii_uppercase())
}

/// Whether most of the tasks in `text` have an id such as `T001`.
pub(super) fn is_speckit(text: &str) -> bool {
    let count = |ids| {
        Outline::parse(text, ids)
            .entries
            .iter()
            .filter(|it| it.parent.is_none())
            .count()
    };
    2 * count(IDS) > count(checklist::IDS)
}

#[derive(Default)]
struct Phase<'a> {
    title: &'a str,
    line: usize,
    /// Its lines that are no task's, and not code.
    statements: Vec<&'a str>,
    /// Its tasks in order, by their place in the list. Those of one group run side by side.
    groups: Vec<Vec<usize>>,
    /// Its tasks with a story tag, less those without.
    story_votes: i64,
    /// The first such tag's number.
    tagged: Option<u32>,
}

impl Phase<'_> {
    /// The text after a label such as `**Goal**:`.
    fn labelled(&self, label: &str) -> Option<&str> {
        self.statements
            .iter()
            .find_map(|line| labelled(line, &[label]))
    }

    /// Where headings are translated, the tags still tell.
    fn story(&self) -> Option<u32> {
        story_number(self.title).or(self.tagged.filter(|_| self.story_votes > 0))
    }

    fn is_story(&self) -> bool {
        self.story().is_some()
    }

    fn number(&self) -> Option<u32> {
        number_after("phase", self.title)
    }

    fn name(&self) -> String {
        quoted(self.title)
    }

    fn end(&self) -> &[usize] {
        self.groups.last().map_or(&[], Vec::as_slice)
    }
}

fn story_number(heading: &str) -> Option<u32> {
    number_after("user story", heading)
}

fn number_after(words: &str, heading: &str) -> Option<u32> {
    let heading = heading.to_lowercase();
    let (_, rest) = heading.split_once(words)?;
    let mut numbers = rest.trim_start().split(|c: char| !c.is_ascii_digit());
    numbers.next()?.parse().ok()
}

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let (text, file) = (outline::read(path)?, files::name(path));
    let outline = Outline::parse(&text, IDS);
    let mut list = outline.list(file);
    let phases = phases(&outline, &mut list);
    outline.report_spare_checkboxes(file, "they have no id such as T001", &mut list);
    for (at, entry) in outline.entries.iter().enumerate() {
        report_open_text(entry, at, file, &mut list);
    }
    let spec = files::read_in(files::folder_of(path), "spec.md")?;
    let mut scenarios = scenarios(&spec.unwrap_or_default());
    for phase in &phases {
        let scenarios = phase.story().and_then(|story| scenarios.remove(&story));
        describe(phase, scenarios.unwrap_or_default(), &mut list);
    }
    spell_out_ranges(&mut list.tasks)
        .and_then(|()| order::stated(&outline, &phases, file, &mut list))
        .and_then(|waits| infer_order(&phases, &waits, &mut list.tasks))
        .map_err(|problem| problem.in_file(path))?;
    checklist::in_feature(path, "specs", &mut list)?;
    Ok(list)
}

/// Names the tasks, and sorts them into the phases that have any.
fn phases<'a>(outline: &Outline<'a>, list: &mut List) -> Vec<Phase<'a>> {
    let (mut phases, mut phase) = (Vec::new(), Phase::default());
    let mut entries = outline.entries.iter().enumerate().peekable();
    let mut latest_subtask = HashMap::new();
    for (place, section) in outline.sections.iter().enumerate() {
        let subheading = subheading(section);
        if subheading.is_none() {
            phases.push(std::mem::take(&mut phase));
            (phase.title, phase.line) = (section.heading, section.line);
        }
        phase.statements.extend(section.statements());
        // Whether a `[P]` task would join the last group.
        let mut in_parallel = false;
        while let Some((at, entry)) = entries.next_if(|it| it.1.section == place) {
            let (line, task) = (TaskLine::parse(entry.text), &mut list.tasks[at]);
            line.describe(task);
            task.other.extend(subheading.clone());
            task.needs = dependencies(&entry.dependency_lists());
            if let Some(parent) = entry.parent {
                task.inferred.extend(latest_subtask.insert(parent, at));
                continue;
            }
            match phase.groups.last_mut() {
                Some(group) if in_parallel && line.is_parallel() => group.push(at),
                _ => phase.groups.push(vec![at]),
            }
            in_parallel = line.is_parallel();
            phase.story_votes += if line.story().is_some() { 1 } else { -1 };
            phase.tagged = phase.tagged.or(line.story());
        }
    }
    phases.push(phase);
    phases.retain(|phase| !phase.groups.is_empty());
    phases
}

/// What a task says of its section, unless that starts a phase.
fn subheading(section: &Section<'_>) -> Option<String> {
    let is_within = section.level > 2 && !section.heading.starts_with("Phase ");
    is_within.then(|| format!("section: {}", one_line(section.heading, CONTEXT_CHARS)))
}

fn report_open_text(entry: &Entry<'_>, at: usize, file: &str, list: &mut List) {
    let mut lines = entry.body.iter().filter(|line| !line.fenced);
    let open = lines.find_map(|line| {
        let checkbox = Checkbox::in_item(line.text).filter(|it| it.mark == ' ')?;
        Some((line.number, quoted(checkbox.text)))
    });
    if let Some((line, item)) = open.filter(|_| !list.tasks[at].is_open()) {
        let message = format!("{item} is open but has no id, so it is only text in a done step");
        list.warn(&format!("{file}:{line}"), message);
    }
}

/// Each user story's Given/When/Then lines in `spec.md`.
fn scenarios(spec: &str) -> HashMap<u32, Vec<String>> {
    let (mut scenarios, mut story) = (HashMap::<_, Vec<_>>::new(), None);
    for line in Body::of(spec).lines().filter(|line| !line.fenced) {
        if let Some(heading) = line.heading().filter(|heading| heading.level <= 3) {
            story = story_number(heading.text);
        } else if let Some(story) = story.filter(|_| line.text.contains("Given")) {
            let scenario = line.text.replace("**", "");
            scenarios
                .entry(story)
                .or_default()
                .extend(criteria(&scenario));
        }
    }
    scenarios
}

/// Tells each task its phase. The phase's acceptance can only hold at its end, so the last gets it.
fn describe(phase: &Phase<'_>, scenarios: Vec<String>, list: &mut List) {
    let context = [
        ("phase", Some(phase.title)),
        ("goal", phase.labelled("Goal")),
    ];
    let context = context.iter().filter_map(|(key, text)| {
        let text = text.filter(|text| !text.is_empty())?;
        Some(format!("{key}: {}", one_line(text, CONTEXT_CHARS)))
    });
    let context: Vec<_> = context.collect();
    for &at in phase.groups.iter().flatten() {
        list.tasks[at].other.extend_from_slice(&context);
    }
    if let Some(&last) = phase.end().last() {
        let test = phase.labelled("Independent Test").map(str::to_owned);
        list.tasks[last]
            .acceptance
            .extend(test.into_iter().chain(scenarios));
    }
}

/// Stories stand side by side, but for those that each `waits` on. Any other phase waits on all
/// before it, and holds back all after.
fn infer_order(
    phases: &[Phase<'_>],
    waits: &[BTreeSet<usize>],
    tasks: &mut [Task],
) -> Result<(), Problem> {
    let (mut barrier, mut story_ends, mut links): (&[usize], Vec<usize>, _) = (&[], Vec::new(), 0);
    for (phase, waits) in phases.iter().zip(waits) {
        let mut before = match phase.is_story() || story_ends.is_empty() {
            true => barrier.to_vec(),
            false => std::mem::take(&mut story_ends),
        };
        before.extend(waits.iter().flat_map(|&at| phases[at].end()));
        for group in &phase.groups {
            links += group.len() * before.len();
            check_count(links)?;
            group
                .iter()
                .for_each(|&at| tasks[at].inferred.clone_from(&before));
            before.clone_from(group);
        }
        if phase.is_story() {
            story_ends.extend(phase.end());
        } else {
            barrier = phase.end();
        }
    }
    Ok(())
}
