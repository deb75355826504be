//! List items, labels and criteria in a source's Markdown.

use waypost_codec::Body;

/// The text of a list item, after its bullet or number.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match unnumbered.len() < line.len() {
        true => unnumbered.strip_prefix(['.', ')'])?,
        false => line.strip_prefix(['-', '*', '+'])?,
    };
    rest.starts_with(char::is_whitespace)
        .then(|| rest.trim_start())
}

/// `line` without its bullet or number, and its checkbox.
pub(crate) fn bare_item(line: &str) -> &str {
    let text = list_item(line).unwrap_or(line.trim());
    let unboxed = ["[ ] ", "[x] ", "[X] "]
        .iter()
        .find_map(|it| text.strip_prefix(it));
    unboxed.unwrap_or(text).trim_start()
}

/// A label or a heading without the marks around it: `**Goal:**` is `Goal`.
pub(crate) fn label_text(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "#*_:：".contains(c))
}

/// The text after one of `labels`, as in `- **Goal**: text`, unless there is none.
pub(crate) fn labelled<'a>(line: &'a str, labels: &[&str]) -> Option<&'a str> {
    let (label, text) = bare_item(line).split_once([':', '：'])?;
    // Italics close at the end of the line.
    let text = text
        .strip_suffix('_')
        .filter(|_| label.starts_with('_'))
        .unwrap_or(text);
    let (label, text) = (
        label_text(label),
        text.trim_start_matches(['*', '_']).trim(),
    );
    let is_wanted = labels.iter().any(|it| it.eq_ignore_ascii_case(label));
    (is_wanted && !text.is_empty()).then_some(text)
}

/// Each line of `text` as a [`bare_item`].
pub(crate) fn criteria(text: &str) -> impl Iterator<Item = String> {
    let lines = text.lines().map(bare_item);
    lines.filter(|line| !line.is_empty()).map(str::to_owned)
}

/// The criteria that Markdown lists under an "Acceptance Criteria" heading or between Backlog.md's
/// markers. A heading or a rule ends them, so a marker that never closes does no harm.
pub(crate) fn criteria_in(markdown: &str) -> Vec<String> {
    let (mut found, mut inside) = (Vec::new(), false);
    for line in Body::of(markdown).lines().filter(|line| !line.fenced) {
        let text = line.text.trim();
        let label = label_text(bare_item(text)).to_lowercase();
        if label.starts_with("acceptance criteria") && label.len() < 32 || label == "acceptance" {
            inside = true;
        } else if text.starts_with("<!--") {
            inside = text.contains("AC:BEGIN");
        } else if line.heading().is_some()
            || text.starts_with("---")
            || (text.starts_with("**") && text.ends_with("**"))
        {
            inside = false;
        } else if inside {
            found.extend(criteria(text));
        }
    }
    found
}
