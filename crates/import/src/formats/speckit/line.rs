//! One task's line: `T003 [P] [US1] Rows in rows.py (depends on T001)`.

use std::collections::HashSet;

use waypost_core::Problem;

use crate::formats::checklist::tidy_title;
use crate::links::check_count;
use crate::task::{Link, Task};

/// The id and the tags are looked for among this many words.
const LEADING_WORDS: usize = 12;
/// The longest range, as in `T001-T009`, that is spelt out.
const LONGEST_RANGE: u32 = 100;

pub(super) struct TaskLine<'a> {
    pub(super) id: Option<&'a str>,
    tags: Vec<&'a str>,
    text: &'a str,
}

impl<'a> TaskLine<'a> {
    pub(super) fn parse(mut text: &'a str) -> Self {
        let (mut id, mut tags) = (None, Vec::new());
        for _ in 0..LEADING_WORDS {
            let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            let bare = word.trim_matches(['*', '`', '~', ':', '.', '[', ']']);
            let tag = text.strip_prefix('[').and_then(|it| it.split_once(']'));
            if id.is_none() && is_id(bare) {
                (id, text) = (Some(bare), rest.trim_start());
            } else if let Some((tag, rest)) = tag.filter(|(_, rest)| !rest.starts_with('(')) {
                tags.push(tag);
                text = rest.trim_start();
            } else if id.is_none() && !word.is_empty() && !word.contains(char::is_alphanumeric) {
                // An emoji before the id.
                text = rest.trim_start();
            } else {
                break;
            }
        }
        // A heading has its tag at the end.
        if let Some(before) = text.strip_suffix("[P]") {
            text = before.trim_end();
            tags.push("P");
        }
        Self { id, tags, text }
    }

    pub(super) fn is_parallel(&self) -> bool {
        self.tags.iter().any(|tag| tag.eq_ignore_ascii_case("P"))
    }

    pub(super) fn story(&self) -> Option<u32> {
        let number = |tag: &&str| tag.to_uppercase().strip_prefix("US")?.parse().ok();
        self.tags.iter().find_map(number)
    }

    /// Gives `task` its id, title and tags.
    pub(super) fn describe(&self, task: &mut Task) {
        task.id = self.id.unwrap_or_default().to_owned();
        task.keys = vec![task.id.to_ascii_uppercase()];
        task.title = tidy_title(self.text.strip_prefix("- ").unwrap_or(self.text));
        let tags = (!self.tags.is_empty()).then(|| format!("tags: {}", self.tags.join(", ")));
        task.other.extend(tags);
    }
}

/// Each id or range of ids in the `lists` of what a task depends on, once.
pub(super) fn dependencies(lists: &[String]) -> Vec<Link> {
    let lists = lists.iter().filter_map(|it| it.split(')').next());
    let words = lists.flat_map(|list| list.split(|c: char| !c.is_alphanumeric() && c != '-'));
    let mut seen = HashSet::new();
    let ids = words.map(str::to_ascii_uppercase);
    let ids = ids.filter(|word| is_id(word) && seen.insert(word.clone()));
    ids.map(Link::exactly).collect()
}

/// `T012`, `T012a`, `T003b-fix`, or the placeholder `TXXX`.
fn is_id(word: &str) -> bool {
    let rest = word.strip_prefix(['T', 't']).unwrap_or_default();
    rest.starts_with(|c: char| c.is_ascii_digit()) || rest.starts_with("XX")
}

/// Turns each range that a task depends on into its two ends and the tasks between them.
pub(super) fn spell_out_ranges(tasks: &mut [Task]) -> Result<(), Problem> {
    let known: HashSet<_> = tasks.iter().flat_map(|task| task.keys.clone()).collect();
    let mut links = 0;
    for task in tasks {
        let mut seen = HashSet::new();
        for mention in std::mem::take(&mut task.needs) {
            let ids = spelt_out(&mention.id);
            let count = ids.len();
            links += count;
            check_count(links)?;
            for (id, place) in ids.into_iter().zip(1..) {
                if (place == 1 || place == count || known.contains(&id)) && seen.insert(id.clone())
                {
                    task.needs.push(Link::exactly(id));
                }
            }
        }
    }
    Ok(())
}

fn spelt_out(id: &str) -> Vec<String> {
    let range = id[1..].split_once("-T").and_then(|(first, last)| {
        let (from, to): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        (to.checked_sub(from)? <= LONGEST_RANGE).then_some((from..=to, first.len().min(9)))
    });
    match range {
        Some((numbers, width)) => numbers.map(|it| format!("T{it:0width$}")).collect(),
        None => vec![id.to_owned()],
    }
}
