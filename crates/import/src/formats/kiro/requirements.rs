//! `requirements.md`: numbered requirements, each with numbered criteria. `2.3` is criterion 3 of
//! requirement 2.

use std::collections::{BTreeMap, BTreeSet};

use waypost_codec::Body;
use waypost_core::Problem;
use waypost_core::text::quoted;
use waypost_plan::StepStatus;

use crate::formats::outline::{Outline, indent};
use crate::links::check_count;
use crate::prose::{label_text, list_item};
use crate::render::check_size;
use crate::task::{List, named};

/// A requirement's number, and that of one of its criteria.
type Number = (u16, u16);

#[derive(Default)]
pub(super) struct Requirements {
    criteria: BTreeMap<Number, String>,
    /// What the first one's heading calls it, in lowercase. Specs are written in any language.
    word: Option<String>,
}

impl Requirements {
    pub(super) fn parse(text: &str) -> Self {
        let mut all = Self::default();
        // The requirement being read with its heading's level, and the criterion with its column.
        let (mut requirement, mut criterion) = (None, None);
        for line in Body::of(text).lines().filter(|line| !line.fenced) {
            if let Some(heading) = line.heading() {
                criterion = None;
                requirement.take_if(|(_, level)| heading.level <= *level);
                if let Some((word, number)) =
                    numbered_heading(heading.text).filter(|_| heading.level > 1)
                {
                    requirement = Some((number, heading.level));
                    all.word = all
                        .word
                        .or(Some(word.to_lowercase()))
                        .filter(|it| !it.is_empty());
                }
            } else if let Some((number, _)) =
                criterion.filter(|it: &(_, _)| indent(line.text) > it.1)
            {
                all.criteria
                    .entry(number)
                    .or_default()
                    .extend([" ", line.text.trim()]);
            } else if let Some((number, text)) =
                numbered_item(line.text, requirement.map(|it| it.0))
            {
                all.criteria.insert(number, text.to_owned());
                criterion = Some((number, indent(line.text)));
            } else if !line.text.trim().is_empty() {
                criterion = None;
            }
        }
        all
    }

    /// Quotes under each task the criteria that it cites. A criterion can only hold once all those
    /// tasks are done, so it is the acceptance of the last.
    pub(super) fn hand_out(&self, outline: &Outline<'_>, list: &mut List) -> Result<(), Problem> {
        let (mut last, mut links, mut bytes) = (BTreeMap::new(), 0, 0);
        for (at, entry) in outline.entries.iter().enumerate() {
            let (mut cited, mut unknown) = (BTreeSet::new(), Vec::new());
            for word in entry
                .statements()
                .filter_map(|it| self.citation(it))
                .flat_map(words)
            {
                let found = range(word)
                    .into_iter()
                    .flat_map(|it| self.criteria.range(it));
                let found: Vec<_> = found.collect();
                links += found.len();
                check_count(links)?;
                unknown.extend(found.is_empty().then(|| quoted(word)));
                cited.extend(found.into_iter().map(|it| *it.0));
            }
            let task = &mut list.tasks[at];
            if task.status != StepStatus::Skipped {
                last.extend(cited.iter().map(|&number| (number, at)));
            }
            if !cited.is_empty() {
                let lines: Vec<_> = cited.iter().map(|it| self.line(it)).collect();
                let text = format!(
                    "**Requirements that it serves**\n\n- {}",
                    lines.join("\n- ")
                );
                bytes += text.len();
                check_size(bytes)?;
                task.body.push(text);
            }
            if !unknown.is_empty() {
                let (place, name) = (task.at.clone(), task.name());
                if self.criteria.is_empty() {
                    list.warn(
                        &place,
                        "tasks cite requirements, but requirements.md is missing or numbers none",
                    );
                    break;
                }
                list.warn(
                    &place,
                    format!(
                        "{name} cites {}, which requirements.md lacks",
                        named(&unknown)
                    ),
                );
            }
        }
        for (number, at) in last {
            list.tasks[at].acceptance.push(self.line(&number));
        }
        Ok(())
    }

    fn line(&self, number: &Number) -> String {
        format!("{}.{} {}", number.0, number.1, self.criteria[number])
    }

    /// The numbers in `_Requirements: 1.2, 3_` or `**Validates: Requirements 1.2**`.
    fn citation<'a>(&self, line: &'a str) -> Option<&'a str> {
        let text = list_item(line).unwrap_or(line.trim());
        let (label, numbers) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (is_remark, label) = (
            label.starts_with(['_', '*']),
            label_text(label).to_lowercase(),
        );
        let mut words = self.word.as_deref().into_iter().chain(["requirement"]);
        let cites = |word| label.starts_with(word) || is_remark && label.contains(word);
        (text.contains([':', '：']) && words.any(cites)).then_some(numbers)
    }
}

/// The numbers and ranges in a citation.
fn words(citation: &str) -> impl Iterator<Item = &str> {
    let words = citation.split(|c: char| !c.is_ascii_digit() && !".-–".contains(c));
    words
        .map(|it| it.trim_matches(['.', '-', '–']))
        .filter(|it| !it.is_empty())
}

/// `2.3`, all of `2`, or `2.3-2.5`.
fn range(word: &str) -> Option<std::ops::RangeInclusive<Number>> {
    let (from, to) = word.split_once(['-', '–']).unwrap_or((word, word));
    let number = |text: &str, unstated| match text.split_once('.') {
        Some((requirement, criterion)) => {
            Some((requirement.parse().ok()?, criterion.parse().ok()?))
        }
        None => Some((text.parse().ok()?, unstated)),
    };
    let (from, to) = (number(from, 0)?, number(to, u16::MAX)?);
    (from <= to).then_some(from..=to)
}

/// The word and the number of `Requirement 2: Export`.
fn numbered_heading(text: &str) -> Option<(&str, u16)> {
    let (word, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
    let (word, number) = (label_text(word), words(rest).next()?.parse().ok()?);
    (!word.contains(' ')).then_some((word, number))
}

/// `3. WHEN ...` within a `requirement`, or `2.3 WHEN ...` anywhere.
fn numbered_item(line: &str, requirement: Option<u16>) -> Option<(Number, &str)> {
    let line = line.trim().trim_start_matches(['-', '*', ' ']);
    let (word, text) = line.split_once(' ')?;
    let number = word.trim_end_matches(['.', ')', ':', '*']);
    let number = match number.split_once('.') {
        Some((requirement, criterion)) => (requirement.parse().ok()?, criterion.parse().ok()?),
        None => (
            requirement.filter(|_| number != word)?,
            number.parse().ok()?,
        ),
    };
    Some((number, text.trim()))
}
