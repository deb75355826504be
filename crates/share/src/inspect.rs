//! The rules for one record.

use std::collections::HashSet;

use comrak::nodes::NodeValue;
use serde_json::Value;
use waypost_codec::{Body, Header};
use waypost_core::text::quoted;
use waypost_core::{Level, limits};
use waypost_project::context::{Validator, is_remote};

use crate::members::Members;
use crate::{Export, Record, Refusal, Rule, scan};

/// Destinations may overlap. Together they may be this many times as long as the record.
const OVERLAP: usize = 16;

/// A limit was reached, and that has been refused.
struct Stop;

struct Inspection<'a> {
    record: &'a Record,
    export: &'a Export,
    members: &'a Members<'a>,
    refusals: Vec<Refusal>,
    /// Bytes of destinations that may still be looked at.
    budget: usize,
    /// Refusals so far, repeats included.
    strikes: usize,
    reported: HashSet<(Rule, String)>,
}

/// Every reason why `record` may not go.
pub(crate) fn inspect(record: &Record, export: &Export, members: &Members<'_>) -> Vec<Refusal> {
    let mut inspection = Inspection {
        record,
        export,
        members,
        refusals: Vec::new(),
        budget: record.text.len() * OVERLAP,
        strikes: 0,
        reported: HashSet::new(),
    };
    let (Ok(()) | Err(Stop)) = inspection.all();
    inspection.refusals
}

impl Inspection<'_> {
    fn all(&mut self) -> Result<(), Stop> {
        let Record { path, text } = self.record;
        if text.len() > limits::PARSED_BYTES {
            return self.stop(format!(
                "the record is larger than the limit of {} MiB",
                limits::PARSED_BYTES >> 20
            ));
        }
        let header = Header::parse(text).ok();
        self.permission(header.as_ref())?;
        let findings = Validator::new().at(path).existing(&|_| true).validate(text);
        for error in findings
            .into_iter()
            .filter(|finding| finding.level == Level::Error)
        {
            self.refuse(Rule::InvalidContext, error.line, error.message)?;
        }
        if let Some(header) = &header {
            self.header(header)?;
        }
        let body = Body::of(text);
        let first_line = text[..body.span().start].matches('\n').count() + 1;
        self.scan_body(body.source(), first_line)?;
        self.parse_body(body.source(), first_line)
    }

    fn permission(&mut self, header: Option<&Header<'_>>) -> Result<(), Stop> {
        let (entry, needed) = (
            header.and_then(|header| header.entry("keep")),
            self.export.destination.keeps(),
        );
        let keep = entry.and_then(|entry| entry.value.as_text());
        if keep.is_some_and(|keep| needed.contains(&keep)) {
            return Ok(());
        }
        let stated = keep.map_or("not stated".to_owned(), quoted);
        let why = format!("`keep` is {stated}, and must be {}", needed.join(" or "));
        self.refuse(Rule::Permission, entry.map(|entry| entry.line), why)
    }

    fn header(&mut self, header: &Header<'_>) -> Result<(), Stop> {
        for (line, comment) in header.comments() {
            self.scan(comment, line)?;
        }
        for entry in header.entries() {
            for text in entry.value.items() {
                match entry.key {
                    "evidence" | "relations" => self.json(entry.key, text, entry.line)?,
                    "standard" if is_standard_label(text) => {}
                    _ => self.scan(text, entry.line)?,
                }
            }
        }
        Ok(())
    }

    /// Anything but a JSON list of objects has been refused by validation.
    fn json(&mut self, key: &str, text: &str, line: usize) -> Result<(), Stop> {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let strings = strings_in(&json);
        // Decoding keeps only the last of a repeated field, but the text leaves with all of them.
        if !json.is_null()
            && strings.len()
                != text
                    .replace("\\\\", "")
                    .replace("\\\"", "")
                    .matches('"')
                    .count()
                    / 2
        {
            self.refuse(
                Rule::InvalidContext,
                Some(line),
                format!("an item of `{key}` repeats a field"),
            )?;
        }
        strings
            .into_iter()
            .try_for_each(|text| self.scan(text, line))?;
        let field = if key == "evidence" {
            "source"
        } else {
            "target"
        };
        for item in json.as_array().into_iter().flatten() {
            let reference = match &item[field] {
                Value::Null => continue,
                Value::String(text) if text.trim().is_empty() => continue,
                Value::String(text) => text,
                // A legacy record is only warned of this, but a path in it would pass unseen.
                _ => {
                    let why = format!("a `{field}` in `{key}` is not text");
                    self.refuse(Rule::InvalidContext, Some(line), why)?;
                    continue;
                }
            };
            if (key == "evidence" || !self.members.has_id(reference))
                && let Some((rule, what)) = self.objection_to_target(reference)
            {
                self.refuse(rule, Some(line), format!("{} {what}", quoted(reference)))?;
            }
        }
        Ok(())
    }

    fn scan(&mut self, text: &str, line: usize) -> Result<(), Stop> {
        scan::destinations(text).try_for_each(|(_, found)| self.destination(found, || line))
    }

    fn scan_body(&mut self, body: &str, first_line: usize) -> Result<(), Stop> {
        let line_at = |at: usize| first_line + body[..at].matches('\n').count();
        scan::html(body).try_for_each(|(at, tag)| self.html(tag, line_at(at)))?;
        scan::destinations(body).try_for_each(|(at, found)| self.destination(found, || line_at(at)))
    }

    /// What a real parser finds, with and without GitHub's extensions, must pass too.
    fn parse_body(&mut self, body: &str, first_line: usize) -> Result<(), Stop> {
        if !body.contains(['[', '<']) {
            return Ok(());
        }
        let scan_saw_html = self
            .refusals
            .iter()
            .any(|refusal| refusal.rule == Rule::RawHtml);
        // A last line with no line break would not open an HTML block.
        let body = format!("{body}\n");
        for extended in [false, true] {
            let (arena, mut options) = (comrak::Arena::new(), comrak::Options::default());
            (options.extension.table, options.extension.footnotes) = (extended, extended);
            options.parse.leave_footnote_definitions = true;
            options.parse.leave_link_reference_definitions = true;
            for node in comrak::parse_document(&arena, &body, &options).descendants() {
                let data = node.data();
                let line = first_line + data.sourcepos.start.line.saturating_sub(1);
                match &data.value {
                    NodeValue::Link(link) | NodeValue::Image(link) => {
                        self.destination(&link.url, || line)?
                    }
                    NodeValue::LinkReferenceDefinition(link) => {
                        self.destination(&link.url, || line)?
                    }
                    NodeValue::HtmlBlock(block) if !scan_saw_html => {
                        self.html(&block.literal, line)?
                    }
                    NodeValue::HtmlInline(tag) if !scan_saw_html => self.html(tag, line)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn html(&mut self, tag: &str, line: usize) -> Result<(), Stop> {
        self.refuse(
            Rule::RawHtml,
            Some(line),
            format!("{} could start HTML", quoted(tag)),
        )
    }

    fn destination(&mut self, text: &str, line: impl FnOnce() -> usize) -> Result<(), Stop> {
        match self.budget.checked_sub(text.len()) {
            Some(left) => self.budget = left,
            None => return self.stop("its references overlap too much to be checked".into()),
        }
        let objection = match text.contains(is_ambiguous) {
            true => Some((
                Rule::DestinationSyntax,
                "holds a character that Markdown readers interpret differently",
            )),
            false => self.objection_to_target(text),
        };
        match objection {
            Some((rule, what)) => {
                self.refuse(rule, Some(line()), format!("{} {what}", quoted(text)))
            }
            None => Ok(()),
        }
    }

    fn objection_to_target(&self, reference: &str) -> Option<(Rule, &'static str)> {
        if is_remote(reference) {
            (!self.export.external).then_some((Rule::External, "is on the web"))
        } else if reference.starts_with("//") || scan::after_scheme(reference).is_some() {
            Some((
                Rule::Protocol,
                "is neither a local file nor an http or https address",
            ))
        } else {
            let inside = self.members.reached_by(&self.record.path, reference);
            (!inside).then_some((Rule::OutsideBundle, "is not in the bundle"))
        }
    }

    fn refuse(&mut self, rule: Rule, line: Option<usize>, why: String) -> Result<(), Stop> {
        self.strikes += 1;
        if self.strikes > limits::EXPORT_REFUSALS {
            return self.stop(format!(
                "the check stopped after {} refusals",
                limits::EXPORT_REFUSALS
            ));
        }
        if self.reported.insert((rule, why.clone())) {
            self.refusals
                .push(Refusal::new(rule, &self.record.path, line, why));
        }
        Ok(())
    }

    fn stop(&mut self, why: String) -> Result<(), Stop> {
        self.refusals
            .push(Refusal::new(Rule::Limit, &self.record.path, None, why));
        Err(Stop)
    }
}

fn is_ambiguous(c: char) -> bool {
    "\\&()<>\u{feff}".contains(c) || c.is_ascii_control() || (!c.is_ascii() && c.is_whitespace())
}

/// The fixed label that later versions of the format put on every record.
fn is_standard_label(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("https://hypercontext.wiki/standards/") else {
        return false;
    };
    let (name, version) = rest.split_once("/v").unwrap_or((rest, "1"));
    let all = |text: &str, allowed: fn(u8) -> bool| !text.is_empty() && text.bytes().all(allowed);
    all(name, |byte| byte.is_ascii_lowercase() || byte == b'-')
        && all(version, |byte| byte.is_ascii_digit())
}

/// Every key and string in `json`.
fn strings_in(json: &Value) -> Vec<&str> {
    let (mut strings, mut pending) = (Vec::new(), vec![json]);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => strings.push(text.as_str()),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                strings.extend(fields.keys().map(String::as_str));
                pending.extend(fields.values());
            }
            _ => {}
        }
    }
    strings
}
