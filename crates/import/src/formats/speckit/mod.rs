//! spec-kit: a `tasks.md` of phases, which a model wrote and so is read loosely.

mod line;

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_codec::{Body, Line};
use waypost_core::text::{one_line, quoted};
use waypost_core::{Problem, file};
use waypost_plan::StepStatus;

use self::line::{TaskLine, spell_out_ranges};
use crate::links::check_count;
use crate::task::{List, Task, criteria};

/// Each task repeats this much of its phase's text.
const CONTEXT_CHARS: usize = 300;

pub(super) fn locate(path: &Utf8Path) -> Result<Utf8PathBuf, Problem> {
    let found = super::locate(path, &["tasks.md", "specs/*/tasks.md"]);
    if found.is_ok() {
        return found;
    }
    let features = [super::entries(&path.join("specs"))?, super::entries(path)?].concat();
    let lists = features.iter().map(|feature| feature.join("tasks.md"));
    let lists: Vec<_> = lists
        .filter(|list| list.is_file())
        .map(String::from)
        .collect();
    match lists.as_slice() {
        [] => found,
        [only] => Ok(only.into()),
        _ => Err(Problem::new("several features have a tasks.md")
            .in_file(path)
            .with_advice(format!("name one of them:\n{}", lists.join("\n")))),
    }
}

#[derive(Default)]
struct Phase<'a> {
    title: &'a str,
    line: usize,
    /// Its lines that are no task's.
    prose: Vec<&'a str>,
    /// Those of them that are not code.
    statements: Vec<&'a str>,
    /// What its tasks say of the latest heading within it.
    section: Option<String>,
    /// Its tasks in order, by their place in the list. Those of one group run side by side.
    groups: Vec<Vec<usize>>,
    /// Its tasks with a story tag, less those without.
    story_votes: i64,
}

impl Phase<'_> {
    /// The text after a label such as `**Goal**:`.
    fn labelled(&self, label: &str) -> Option<&str> {
        let pairs = self
            .statements
            .iter()
            .filter_map(|line| line.split_once(':'));
        let mut pairs = pairs.map(|(key, text)| (key.trim_matches(['*', ' ']), text));
        let (_, text) = pairs.find(|(key, _)| key.eq_ignore_ascii_case(label))?;
        Some(text.trim_start_matches('*').trim())
    }

    /// Where headings are translated, the tags still tell.
    fn is_story(&self) -> bool {
        story_number(self.title).is_some() || self.story_votes > 0
    }
}

fn story_number(heading: &str) -> Option<u32> {
    let heading = heading.to_lowercase();
    let (_, rest) = heading.split_once("user story")?;
    rest.trim_start()
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let text = super::read_markdown(path)?;
    let mut reader = Reader {
        file: super::file_name(path),
        ..Reader::default()
    };
    let mut in_comment = false;
    for line in Body::of(&text).lines() {
        in_comment |= !line.fenced && line.text.trim_start().starts_with("<!--");
        if in_comment {
            in_comment = !line.text.contains("-->");
        } else {
            reader.read(&line);
        }
    }
    if in_comment {
        reader.list.warn(
            reader.file,
            "a comment never closes, so nothing below it is read",
        );
    }
    reader.close_phase();
    let (mut list, phases) = (reader.list, reader.closed);
    let spec = file::optional(super::read_markdown(&path.with_file_name("spec.md")))?;
    let mut scenarios = scenarios(&spec.unwrap_or_default());
    for phase in &phases {
        let scenarios = story_number(phase.title).and_then(|story| scenarios.remove(&story));
        describe(phase, scenarios.unwrap_or_default(), &mut list);
    }
    spell_out_ranges(&mut list.tasks)
        .and_then(|()| infer_order(&phases, &mut list.tasks))
        .map_err(|problem| problem.in_file(path))?;
    Ok(list)
}

#[derive(Default)]
struct Reader<'a> {
    file: &'a str,
    list: List,
    /// The phases that have tasks.
    closed: Vec<Phase<'a>>,
    phase: Phase<'a>,
    /// Whether indented lines still belong to the last task.
    in_task: bool,
    /// Whether a `[P]` task would join the last group.
    in_parallel: bool,
}

impl<'a> Reader<'a> {
    fn read(&mut self, line: &Line<'a>) {
        let item = TaskLine::parse(line.text).filter(|_| !line.fenced);
        let is_below = line.text.is_empty() || line.text.starts_with(char::is_whitespace);
        if self.in_task && is_below && item.as_ref().is_none_or(|item| item.id.is_none()) {
            return self.add_to_task(line, item.as_ref());
        }
        self.in_task = false;
        if let Some(heading) = line.heading() {
            self.in_parallel = false;
            if heading.level == 1 && self.list.name.is_none() {
                let name = heading.text.strip_prefix("Tasks:").unwrap_or(heading.text);
                self.list.name = Some(name.to_owned());
            } else if heading.level <= 2 || heading.text.starts_with("Phase ") {
                self.close_phase();
                (self.phase.title, self.phase.line) = (heading.text, heading.line);
            } else {
                self.phase.section = Some(format!(
                    "section: {}",
                    one_line(heading.text, CONTEXT_CHARS)
                ));
                self.phase.prose.push(line.text);
            }
        } else if let Some(task) = item {
            self.add_task(&task, format!("{}:{}", self.file, line.number));
        } else if line.fenced {
            self.phase.prose.push(line.text);
        } else if !matches!(line.text.trim(), "" | "---") {
            self.phase.prose.push(line.text);
            self.phase.statements.push(line.text);
        }
    }

    /// Adds a line to the last task's text. It may be a checkbox `item` with no id.
    fn add_to_task(&mut self, line: &Line<'_>, item: Option<&TaskLine<'_>>) {
        let Some(task) = self.list.tasks.last_mut() else {
            return;
        };
        if let Some(body) = task.body.last_mut() {
            body.extend([line.text.strip_prefix("  ").unwrap_or(line.text), "\n"]);
        }
        if let Some(item) = item.filter(|item| item.mark == ' ' && task.status != StepStatus::Todo)
        {
            let (at, item) = (format!("{}:{}", self.file, line.number), quoted(item.text));
            self.list.warn(
                &at,
                format!("{item} is open but has no id, so it is only text in a done step"),
            );
        }
    }

    fn close_phase(&mut self) {
        let phase = std::mem::take(&mut self.phase);
        if !phase.groups.is_empty() {
            self.closed.push(phase);
        } else if phase.title.is_empty() {
            self.list.about.push(phase.prose.join("\n"));
        } else {
            let (at, title) = (format!("{}:{}", self.file, phase.line), quoted(phase.title));
            self.list.warn(
                &at,
                format!("the section {title} has no task, and is left out"),
            );
        }
    }

    fn add_task(&mut self, line: &TaskLine<'_>, at: String) {
        let Some(id) = line.id else {
            let item = quoted(line.text);
            return self.list.warn(
                &at,
                format!("{item} has no id such as T001, and is left out"),
            );
        };
        let status = match line.mark {
            'x' | 'X' => StepStatus::Done(None),
            ' ' => StepStatus::Todo,
            mark => {
                self.list
                    .warn(&at, format!("the checkbox `[{mark}]` is taken as todo"));
                StepStatus::Todo
            }
        };
        let place = self.list.tasks.len();
        match self.phase.groups.last_mut() {
            Some(group) if self.in_parallel && line.is_parallel() => group.push(place),
            _ => self.phase.groups.push(vec![place]),
        }
        self.phase.story_votes += if line.has_story() { 1 } else { -1 };
        (self.in_task, self.in_parallel) = (true, line.is_parallel());
        let tags = (!line.tags.is_empty()).then(|| format!("tags: {}", line.tags.join(", ")));
        let section = self.phase.section.clone();
        self.list.tasks.push(Task {
            at,
            id: id.to_owned(),
            keys: vec![id.to_ascii_uppercase()],
            title: line.text.to_owned(),
            status,
            body: vec![String::new()],
            other: tags.into_iter().chain(section).collect(),
            needs: line.dependencies(),
            ..Task::default()
        });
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
    if let Some(&last) = phase.groups.iter().flatten().last() {
        let test = phase.labelled("Independent Test").map(str::to_owned);
        list.tasks[last]
            .acceptance
            .extend(test.into_iter().chain(scenarios));
    }
    if !phase.prose.is_empty() {
        list.about
            .push(format!("{}\n{}", phase.title, phase.prose.join("\n")));
    }
}

/// Stories stand side by side. Any other phase waits on all before it, and holds back all after.
fn infer_order(phases: &[Phase<'_>], tasks: &mut [Task]) -> Result<(), Problem> {
    let (mut barrier, mut story_ends, mut links): (&[usize], Vec<usize>, _) = (&[], Vec::new(), 0);
    for phase in phases {
        let joined = (!phase.is_story()).then(|| std::mem::take(&mut story_ends));
        let mut before = joined
            .as_deref()
            .filter(|it| !it.is_empty())
            .unwrap_or(barrier);
        for group in &phase.groups {
            links += group.len() * before.len();
            check_count(links)?;
            group
                .iter()
                .for_each(|&at| tasks[at].inferred = before.to_vec());
            before = group;
        }
        let end = phase.groups.last().map_or(&[][..], Vec::as_slice);
        if phase.is_story() {
            story_ends.extend(end);
        } else {
            barrier = end;
        }
    }
    Ok(())
}
