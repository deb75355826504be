//! From a header's lines to its entries.

use std::borrow::Cow;

use waypost_core::{Problem, limits};

use crate::lines::Lines;
use crate::scalar::{decode, flow_entry, item_line, key_line, pieces, split_comment};
use crate::{Entry, Line, Value};

pub(crate) fn entries<'a>(lines: Lines<'a>, nesting: &[&str]) -> Result<Vec<Entry<'a>>, Problem> {
    let mut parser = Parser {
        end: lines.at,
        lines,
        keys: 0,
    };
    let mut entries: Vec<Entry<'a>> = Vec::with_capacity(16);
    while let Some(line) = parser.lines.find(|line| !line.is_blank_or_comment()) {
        let (key, raw) = parser.key(&line, line.text)?;
        if entries.iter().any(|entry| entry.key == key) {
            return Err(parser.repeated(&line, key));
        }
        let value = parser.value(&line, split_comment(raw).0, nesting.contains(&key))?;
        entries.push(Entry {
            key,
            value,
            line: line.number,
            span: line.span.start..parser.end,
        });
    }
    Ok(entries)
}

struct Parser<'a> {
    lines: Lines<'a>,
    /// Where the last line that held part of a value ends.
    end: usize,
    keys: usize,
}

impl<'a> Parser<'a> {
    fn key(&mut self, line: &Line<'a>, text: &'a str) -> Result<(&'a str, &'a str), Problem> {
        self.end = line.span.end;
        self.count_key(line)?;
        key_line(text).ok_or_else(|| not_a_key(text).at_line(self.lines.text, line.number))
    }

    fn count_key(&mut self, line: &Line<'a>) -> Result<(), Problem> {
        self.keys += 1;
        if self.keys > limits::HEADER_KEYS {
            let why = format!("a header may have at most {} keys", limits::HEADER_KEYS);
            return Err(self.error(line, why));
        }
        Ok(())
    }

    fn value(&mut self, line: &Line<'a>, raw: &'a str, nests: bool) -> Result<Value<'a>, Problem> {
        if raw.is_empty() {
            return match self.lines.clone().next() {
                Some(next) if item_line(next.text).is_some() => Ok(self.block_list()),
                Some(next) if nests && indent(&next) > 0 => self.map(0, 1),
                _ => Ok("".into()),
            };
        }
        let Some(list) = raw.strip_prefix('[') else {
            return Ok(Value::Text(decode(raw)));
        };
        let inside = list.strip_suffix(']').ok_or_else(|| {
            self.error(line, "the list does not close")
                .with_advice("end it with `]`, or put the value in quotes if it is not a list")
        })?;
        let items = pieces(inside).into_iter().map(decode);
        Ok(Value::list(items.filter(|item| !item.is_empty())))
    }

    fn block_list(&mut self) -> Value<'a> {
        let mut items = Vec::new();
        while let Some(raw) = self.peek().and_then(|line| item_line(line.text)) {
            items.push(decode(split_comment(raw).0));
            self.lines.next();
            self.end = self.lines.at;
        }
        Value::List(items)
    }

    /// The block whose lines are indented further than `outer`.
    fn map(&mut self, outer: usize, depth: usize) -> Result<Value<'a>, Problem> {
        let mut entries: Vec<(Cow<'a, str>, Value<'a>)> = Vec::new();
        let own = self.peek().map_or(0, |line| indent(&line)).max(outer + 1);
        while let Some(line) = self.peek().filter(|line| indent(line) >= own) {
            self.lines.next();
            if depth > limits::HEADER_DEPTH {
                let why = format!("maps may nest at most {} deep", limits::HEADER_DEPTH);
                return Err(self.error(&line, why));
            }
            if indent(&line) > own {
                return Err(self.error(&line, "this line is indented more than the one above"));
            }
            let (key, raw) = self.key(&line, line.text.trim_start())?;
            if entries.iter().any(|(known, _)| known == key) {
                return Err(self.repeated(&line, key));
            }
            let deeper = self
                .lines
                .clone()
                .next()
                .is_some_and(|next| indent(&next) > own);
            let raw = split_comment(raw).0;
            let value = match raw.strip_prefix('{').and_then(|raw| raw.strip_suffix('}')) {
                Some(inside) => self.flow_map(&line, inside)?,
                None if raw.is_empty() && deeper => self.map(own, depth + 1)?,
                None => Value::Text(decode(raw)),
            };
            entries.push((key.into(), value));
        }
        Ok(Value::Map(entries))
    }

    fn flow_map(&mut self, line: &Line<'a>, inside: &'a str) -> Result<Value<'a>, Problem> {
        let mut entries: Vec<(Cow<'a, str>, Value<'a>)> = Vec::new();
        let pieces = pieces(inside).into_iter().map(str::trim);
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            self.count_key(line)?;
            let (key, raw) = flow_entry(piece)
                .ok_or_else(|| self.error(line, "each part of `{ }` must be `key: value`"))?;
            let value = Value::Text(decode(raw));
            match entries.iter_mut().find(|(known, _)| known == key) {
                Some(entry) => entry.1 = value,
                None => entries.push((key.into(), value)),
            }
        }
        Ok(Value::Map(entries))
    }

    /// Skips blank lines and comments, and shows the next line without taking it.
    fn peek(&mut self) -> Option<Line<'a>> {
        let line = self.lines.find(|line| !line.is_blank_or_comment())?;
        (self.lines.at, self.lines.number) = (line.span.start, line.number);
        Some(line)
    }

    fn repeated(&self, line: &Line<'a>, key: &str) -> Problem {
        self.error(line, format!("the key `{key}` appears twice"))
            .with_advice("keep one of the two")
    }

    fn error(&self, line: &Line<'a>, why: impl std::fmt::Display) -> Problem {
        Problem::new(why).at_line(self.lines.text, line.number)
    }
}

/// A blank line has no indent.
fn indent(line: &Line<'_>) -> usize {
    let rest = line.text.trim_start();
    if rest.is_empty() {
        0
    } else {
        line.text.len() - rest.len()
    }
}

fn not_a_key(text: &str) -> Problem {
    let (why, help) = if ["<<<<<<<", "=======", ">>>>>>>"]
        .iter()
        .any(|m| text.starts_with(m))
    {
        (
            "the header holds a merge-conflict marker",
            "resolve the conflict",
        )
    } else if item_line(text).is_some() {
        (
            "this list item has no key above it",
            "put `key:` on the line just above the first item",
        )
    } else if text.starts_with(char::is_whitespace) {
        (
            "this line is indented, and is not a list item",
            "a value must fit on its key's line",
        )
    } else if text.starts_with("- ") {
        (
            "this list item is not indented",
            "put two spaces before the `-`",
        )
    } else {
        (
            "this line is not `key: value`",
            "a key has lowercase letters, digits and `_`, and a space follows its colon",
        )
    };
    Problem::new(why).with_advice(help)
}
