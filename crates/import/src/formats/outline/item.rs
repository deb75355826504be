//! One line of a Markdown list.

use crate::prose::list_item;

/// `- [x] text`, with any bullet or list number, or none.
#[derive(Clone, Copy)]
pub(in crate::formats) struct Checkbox<'a> {
    /// What stands between the brackets. None at all, or only spaces, is one space.
    pub(in crate::formats) mark: char,
    /// Whether a `*` follows the brackets, as Kiro writes it.
    pub(in crate::formats) is_optional: bool,
    pub(in crate::formats) text: &'a str,
}

impl<'a> Checkbox<'a> {
    pub(in crate::formats) fn in_item(line: &'a str) -> Option<Self> {
        let tight = || line.trim_start().strip_prefix(['-', '*', '+']);
        // With no bullet, only the two plain marks tell it from a link or a log line.
        let alone = || {
            let line = line.trim_start();
            ["[ ] ", "[x] ", "[X] "]
                .iter()
                .any(|it| line.starts_with(it))
                .then_some(line)
        };
        Self::starting(list_item(line).or_else(tight).or_else(alone)?)
    }

    pub(super) fn in_heading(text: &'a str) -> Option<Self> {
        Self::in_item(text).or_else(|| Self::starting(text))
    }

    fn starting(text: &'a str) -> Option<Self> {
        let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
        let mut marks = inside.trim().trim_end_matches('\u{fe0f}').chars();
        let mark = marks.next().unwrap_or(' ');
        // `[x](url)` is a link.
        if marks.next().is_some() || rest.starts_with('(') {
            return None;
        }
        let starred = rest
            .strip_prefix("* ")
            .or_else(|| rest.strip_prefix("\\* "));
        Some(Self {
            mark,
            is_optional: starred.is_some(),
            text: without_comment(starred.unwrap_or(rest)),
        })
    }

    pub(in crate::formats) fn is_ticked(self) -> bool {
        matches!(self.mark, 'x' | 'X' | '✓' | '✔' | '✅')
    }

    /// Whether it may as well be a tag or a footnote, such as `[P]` or `[1]`.
    pub(super) fn is_doubtful(self) -> bool {
        self.mark.is_alphanumeric() && !self.is_ticked()
    }
}

pub(super) fn without_comment(text: &str) -> &str {
    let open = text.trim_end().strip_suffix("-->");
    let before = open.and_then(|it| Some(it.rsplit_once("<!--")?.0));
    before.unwrap_or(text).trim()
}

/// The column of a line's first letter.
pub(in crate::formats) fn indent(line: &str) -> usize {
    let blanks = line.chars().take_while(|c| c.is_whitespace());
    blanks.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}
