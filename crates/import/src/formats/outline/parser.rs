//! From lines to an [`Outline`], in one pass.

use std::collections::HashMap;

use waypost_codec::{Body, Heading, Line};

use super::item::{Checkbox, indent, without_comment};
use super::{Entry, Ids, Outline, Section};
use crate::prose::{label_text, list_item};

/// Checkboxes under a heading or a label that starts so say when work is done. They are no work.
const CRITERIA: [&str; 4] = [
    "acceptance criteria",
    "success criteria",
    "definition of done",
    "done when",
];

/// How far an entry's own lines go.
#[derive(Clone, Copy)]
enum Reach {
    /// To the next heading of this level or a higher one.
    Heading(usize),
    /// To the next line that is indented no further than this.
    Item(usize),
}

/// A line that introduces the checkboxes below it.
struct Label<'a> {
    text: &'a str,
    /// They are indented at least this far.
    from: usize,
}

pub(super) struct Parser<'a> {
    outline: Outline<'a>,
    ids: Ids,
    /// The entries that the next line may belong to, the innermost last.
    open: Vec<(usize, Reach)>,
    labels: Vec<Label<'a>>,
    /// The latest entry with each id.
    known: HashMap<String, usize>,
    in_code: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn parse(text: &'a str, ids: Ids) -> Outline<'a> {
        let mut parser = Self {
            outline: Outline {
                sections: vec![Section::default()],
                ..Outline::default()
            },
            ids,
            open: Vec::new(),
            labels: Vec::new(),
            known: HashMap::new(),
            in_code: false,
        };
        let (mut comment, mut fence) = (None, None);
        for line in Body::of(text).lines() {
            let bare = line.text.trim_start();
            if comment.is_some() || !line.fenced && bare.starts_with("<!--") {
                comment = comment
                    .or(Some(line.number))
                    .filter(|_| !bare.contains("-->"));
                continue;
            }
            let closes = fence.is_some() && (bare.starts_with("```") || bare.starts_with("~~~"));
            fence = fence.or(Some(line.number)).filter(|_| line.fenced);
            parser.outline.unclosed = fence.filter(|_| !closes).map(|at| (at, "code fence"));
            parser.read(line);
        }
        let comment = comment.map(|at| (at, "comment"));
        parser.outline.unclosed = comment.or(parser.outline.unclosed);
        parser.outline
    }

    fn read(&mut self, line: Line<'a>) {
        let goes_on = std::mem::replace(&mut self.in_code, line.fenced) && line.fenced;
        if goes_on || line.text.trim().is_empty() {
            return self.keep(line);
        }
        if let Some(heading) = line.heading() {
            return self.read_heading(&heading, line);
        }
        let (column, checkbox) = (indent(line.text), Checkbox::in_item(line.text));
        // As in Markdown, one stray space does not make a subtask.
        let slack = usize::from(checkbox.is_some());
        self.close(|reach| matches!(reach, Reach::Item(own) if own + slack >= column));
        while self.labels.pop_if(|label| label.from > column).is_some() {}
        match checkbox {
            _ if line.fenced => self.keep(line),
            Some(checkbox) => self.read_checkbox(checkbox, column, line),
            None => {
                let mut prose = line.text.split('`').step_by(2);
                if prose.any(|it| it.contains("[ ]")) {
                    self.outline.misplaced.push(line.number);
                }
                self.read_label(line.text, column);
                self.keep(line);
            }
        }
    }

    fn read_heading(&mut self, heading: &Heading<'a>, line: Line<'a>) {
        let (level, text) = (heading.level, without_comment(heading.text));
        self.close(|reach| !matches!(reach, Reach::Heading(own) if own < level));
        self.labels.clear();
        let checkbox = Checkbox::in_heading(text).filter(|it| !it.is_doubtful());
        let id = match checkbox {
            Some(checkbox) => (self.ids.in_item)(checkbox.text),
            None => (self.ids.in_heading)(text).filter(|_| level > 1),
        };
        if let Some(listed) = id.as_ref().and_then(|id| self.listed_above(id)) {
            self.open.push((listed, Reach::Heading(level)));
        } else if id.is_some() || checkbox.is_some() && !self.ids.are_required {
            let text = checkbox.map_or(text, |it| it.text);
            self.add(text, checkbox, id, line.number, Reach::Heading(level));
        } else if !self.open.is_empty() {
            self.labels.push(Label { text, from: 0 });
            self.keep(line);
        } else {
            let sections = &mut self.outline.sections;
            let latest = sections.len() - 1;
            let mut around = std::iter::successors(Some(latest), |&at| sections[at].within);
            let within = around.find(|&at| sections[at].level < level);
            sections.push(Section {
                heading: text,
                level,
                line: line.number,
                within,
                ..Section::default()
            });
        }
    }

    /// The entry of an overview, for which a heading with its id gives the details.
    fn listed_above(&self, id: &str) -> Option<usize> {
        let is_listed = |entry: &Entry<'_>| entry.checkbox.is_some() && entry.parent.is_none();
        let known = self.known.get(id).copied();
        known.filter(|&at| self.open.is_empty() && is_listed(&self.outline.entries[at]))
    }

    fn read_checkbox(&mut self, checkbox: Checkbox<'a>, column: usize, line: Line<'a>) {
        let id = (self.ids.in_item)(checkbox.text);
        if id.is_none() && checkbox.is_doubtful() {
            return self.keep(line);
        }
        // Headings come first among the open entries, and there are at most six.
        let headed = self
            .open
            .iter()
            .take_while(|it| matches!(it.1, Reach::Heading(_)));
        for &(at, _) in headed {
            let all = &mut self.outline.entries[at].all_ticked_below;
            *all = Some(all.unwrap_or(true) && checkbox.is_ticked());
        }
        let owner = self.open.last().map(|it| it.0);
        let namesake = id.as_ref().and_then(|id| self.known.get(id)).copied();
        let is_owners = |at: &usize| self.ids.are_required && owner == Some(*at);
        if let Some(at) = namesake
            .filter(is_owners)
            .filter(|&at| self.outline.entries[at].checkbox.is_none())
        {
            self.outline.entries[at].checkbox = Some(checkbox);
        } else if id.is_some() || !(self.ids.are_required || self.is_among_criteria()) {
            let reach = Reach::Item(column);
            return self.add(checkbox.text, Some(checkbox), id, line.number, reach);
        } else if let (None, Some(section)) = (owner, self.outline.sections.last_mut()) {
            section.spare_checkboxes.push(line.number);
        }
        self.keep(line);
    }

    fn is_among_criteria(&self) -> bool {
        let heading = self.outline.sections.last().map(|it| it.heading);
        let mut around = heading
            .into_iter()
            .chain(self.labels.last().map(|it| it.text));
        around.any(|text| {
            let text = label_text(text);
            CRITERIA.iter().any(|it| {
                text.get(..it.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(it))
            })
        })
    }

    fn read_label(&mut self, line: &'a str, column: usize) {
        let text = line.trim();
        let (text, from, is_label) = match list_item(line) {
            Some(item) => (item, column + 1, true),
            None => (
                text,
                column,
                text.ends_with(':') || text.starts_with("**") && text.ends_with("**"),
            ),
        };
        self.labels.pop_if(|label| label.from == from);
        self.labels.extend(is_label.then_some(Label { text, from }));
    }

    fn add(
        &mut self,
        text: &'a str,
        checkbox: Option<Checkbox<'a>>,
        id: Option<String>,
        line: usize,
        reach: Reach,
    ) {
        let (at, section) = (self.outline.entries.len(), self.outline.sections.len() - 1);
        // `2.1` is part of `2` even if it is not indented below it.
        let by_number = || {
            let above = *self.known.get(id.as_ref()?.rsplit_once('.')?.0)?;
            (self.outline.entries[above].section == section).then_some(above)
        };
        let parent = self.open.last().map(|it| it.0).max(by_number());
        self.outline.entries.push(Entry {
            line,
            checkbox,
            text,
            parent,
            section,
            label: self.labels.last().map(|it| it.text),
            body: Vec::new(),
            all_ticked_below: None,
        });
        self.known.extend(id.map(|id| (id, at)));
        self.open.push((at, reach));
    }

    fn close(&mut self, has_ended: impl Fn(Reach) -> bool) {
        while self.open.pop_if(|it| has_ended(it.1)).is_some() {}
    }

    /// Adds a line to the text of the entry or the section that it is in.
    fn keep(&mut self, mut line: Line<'a>) {
        match self.open.last() {
            Some(&(at, reach)) => {
                if let Reach::Item(column) = reach {
                    let blanks = line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
                    line.text = &line.text[blanks.min(column + 2)..];
                }
                self.outline.entries[at].body.push(line);
            }
            None => self
                .outline
                .sections
                .last_mut()
                .into_iter()
                .for_each(|it| it.prose.push(line.clone())),
        }
    }
}
