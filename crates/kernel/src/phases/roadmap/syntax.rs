//! The shapes of a roadmap's lines and entries.

use waypost_core::{Problem, limits};

use crate::phases::manifest::too_many_phases;

const DASHES: [char; 3] = ['-', '–', '—'];

pub(super) enum Line<'a> {
    Heading(usize, &'a str),
    /// `**Label:** rest`.
    Label(&'a str, &'a str),
    /// A list item, less its bullet and checkbox.
    Item(&'a str),
    Indented(&'a str),
    Prose(&'a str),
    /// The start of a code block.
    Fence,
}

/// Gives `read` each line of `text` with its number, apart from comments and the insides of code
/// blocks. A problem gets the line that it is about.
pub(super) fn read_lines<'a>(
    text: &'a str,
    mut read: impl FnMut(usize, Line<'a>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let mut lines = (1..).zip(text.lines());
    while let Some((number, whole)) = lines.next() {
        let line = whole.trim();
        let after = line.trim_start_matches(if line.starts_with('~') { '~' } else { '`' });
        let fence = &line[..line.len() - after.len()];
        let unclosed = |what| {
            Problem::new(format!(
                "this {what} never closes, so nothing below it is read"
            ))
        };
        let outcome = if line.starts_with("<!--") {
            let closes = line.contains("-->") || lines.any(|(_, it)| it.contains("-->"));
            closes.then_some(()).ok_or_else(|| unclosed("comment"))
        } else if fence.len() >= 3 && !after.contains('`') {
            match lines.any(|(_, it)| it.trim().starts_with(fence)) {
                true => read(number, Line::Fence),
                false => Err(unclosed("code block")),
            }
        } else {
            let commented = line
                .strip_suffix("-->")
                .and_then(|it| it.rsplit_once("<!--"));
            let line = commented.map_or(line, |(before, _)| before.trim_end());
            read(number, shape(line, whole.starts_with([' ', '\t'])))
        };
        outcome.map_err(|problem| problem.at_line(text, number))?;
    }
    Ok(())
}

fn shape(line: &str, indented: bool) -> Line<'_> {
    let title = line.trim_start_matches('#');
    if title.len() < line.len() && title.starts_with(char::is_whitespace) {
        Line::Heading(line.len() - title.len(), title.trim())
    } else if let Some(text) = item(line) {
        Line::Item(text)
    } else if let Some((label, rest)) = label(line) {
        Line::Label(label, rest)
    } else if indented && !line.is_empty() {
        Line::Indented(line)
    } else {
        Line::Prose(line)
    }
}

fn item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let text = match unnumbered.len() < line.len() {
        true => unnumbered.strip_prefix(['.', ')'])?,
        false => line.strip_prefix(['-', '*', '+', '•', '–'])?,
    };
    let text = text.strip_prefix(char::is_whitespace)?.trim_start();
    let boxes = ["[ ] ", "[x] ", "[X] "].into_iter();
    let unboxed = boxes
        .filter_map(|checkbox| text.strip_prefix(checkbox))
        .next();
    Some(unboxed.unwrap_or(text).trim_start())
}

/// `**Label:** rest`, `**Label** (remark): rest`, or a line that is all in bold.
pub(super) fn label(line: &str) -> Option<(&str, &str)> {
    let (bold, rest) = line.strip_prefix("**")?.split_once("**")?;
    let (label, rest) = match bold.trim_end().strip_suffix(':') {
        Some(label) => (label, rest),
        None => match after_remark(rest) {
            "" => (bold, ""),
            rest => (bold, rest.strip_prefix(':')?),
        },
    };
    Some((label.trim(), rest.trim()))
}

/// `text` without the remark in round brackets that it may start with.
fn after_remark(text: &str) -> &str {
    let text = text.trim_start();
    let remark = text.strip_prefix('(').and_then(|it| it.split_once(')'));
    remark.map_or(text, |(_, rest)| rest.trim_start())
}

/// `None` if the heading is not a phase's; `Some(None)` if it is meant to be, but is malformed.
pub(super) fn phase_heading(text: &str) -> Option<Option<(i64, &str)>> {
    let text = text
        .trim_start_matches(|c: char| !c.is_alphanumeric())
        .trim_end_matches('*');
    let (word, rest) = text.split_at_checked("phase".len())?;
    let rest = rest.trim_start();
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    if !word.eq_ignore_ascii_case("phase") || after.len() == rest.len() {
        return None;
    }
    let id = rest[..rest.len() - after.len()].parse().ok();
    let name = after
        .trim_start()
        .strip_prefix(|c| c == ':' || DASHES.contains(&c));
    Some(id.zip(name.map(|name| name.trim_start_matches('-').trim())))
}

pub(super) fn says_none(text: &str) -> bool {
    let bare = text.trim_matches(|c| "`_*().".contains(c)).to_lowercase();
    text.is_empty() || ["none", "n/a", "-", "–", "—"].contains(&bare.as_str())
}

/// Whether `line` is `Tests: may change`, however it is marked up. With any other value it is a
/// remark or a criterion.
pub(super) fn lets_tests_change(line: &Line<'_>) -> bool {
    let (label, value) = match *line {
        Line::Label(label, value) => (label, value),
        Line::Item(text) | Line::Prose(text) | Line::Indented(text) => {
            label(text).or(text.split_once(':')).unwrap_or_default()
        }
        Line::Heading(..) | Line::Fence => return false,
    };
    let value = value
        .trim()
        .trim_matches(['`', '_', '*', '.'])
        .to_lowercase();
    label.trim().eq_ignore_ascii_case("tests") && value.split_whitespace().eq(["may", "change"])
}

/// The code span that `text` starts with, and what follows it.
fn code_span(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start_matches('`');
    let ticks = Some(&text[..text.len() - inside.len()]).filter(|it| !it.is_empty())?;
    inside
        .split_once(ticks)
        .map(|(code, rest)| (code.trim(), rest))
}

/// `text` less the backticks that enclose all of it.
pub(super) fn unquoted(text: &str) -> &str {
    match code_span(text) {
        Some((code, "")) => code,
        _ => text,
    }
}

/// The code spans that `text` starts by listing, and the remark that follows them.
fn code_spans(mut text: &str) -> (Vec<String>, &str) {
    let mut spans = Vec::new();
    while let Some((code, rest)) = code_span(text) {
        spans.push(code.to_owned());
        text = Some(after_separator(after_remark(rest)))
            .filter(|next| next.starts_with('`'))
            .unwrap_or_else(|| after_separator(rest));
    }
    (spans, text)
}

fn after_separator(text: &str) -> &str {
    let text = text.trim_start_matches([',', ';', ' ']);
    text.strip_prefix("and ").unwrap_or(text)
}

/// Left as they are, backticks would make the shell run a command's output.
pub(super) fn commands(text: &str) -> Result<Vec<String>, Problem> {
    let (spans, remark) = code_spans(text);
    if spans.is_empty() && !text.ends_with('`') {
        Ok(vec![text.to_owned()])
    } else if remark.contains('`') || remark.starts_with(['&', '|', '>']) {
        let help = "put the whole shell line, and nothing else, between one pair of backticks";
        Err(Problem::new("it is not clear which part is the command").with_advice(help))
    } else {
        Ok(spans)
    }
}

pub(super) fn paths(text: &str, comma_separated: bool) -> Result<Vec<String>, Problem> {
    let (mut entries, remark) = code_spans(text);
    let listed = text[..text.len() - remark.len()].trim_end();
    if entries.is_empty() || (comma_separated && listed.ends_with(',')) {
        let parts = remark.split(|c| comma_separated && c == ',').map(str::trim);
        entries.extend(
            parts
                .filter(|it| !it.is_empty())
                .map(|it| unquoted(it).to_owned()),
        );
        return Ok(entries);
    } else if comma_separated && after_remark(remark).contains(", `") {
        let problem = Problem::new("it is not clear which parts are paths");
        return Err(problem.with_advice("write one `- ` item a line"));
    }
    // `a, b` in one pair of backticks is a list too.
    let parts = entries
        .iter()
        .flat_map(|it| it.split(|c| comma_separated && c == ','));
    Ok(parts.map(|part| part.trim().to_owned()).collect())
}

/// Adds the whole numbers in `text`, where `1..3` and `1-3` stand for 1, 2 and 3.
pub(super) fn add_numbers(text: &str, numbers: &mut Vec<i64>) -> Result<(), Problem> {
    if text.to_lowercase().starts_with("none") {
        return Ok(());
    }
    let (mut rest, mut before) = (text, None);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (between, digits) = rest.split_at(start);
        rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = digits[..digits.len() - rest.len()].parse::<i64>();
        let number = number.map_err(|_| Problem::new("this number is too large for a phase"))?;
        let is_range = matches!(between.trim(), ".." | "..." | "…" | "to" | "-" | "–");
        let first = before
            .filter(|&it| is_range && it < number)
            .map_or(number, |it| it + 1);
        numbers.extend((first..=number).take(limits::RUN_PHASES + 1));
        if numbers.len() > limits::RUN_PHASES {
            return Err(too_many_phases());
        }
        before = Some(number);
    }
    Ok(())
}
