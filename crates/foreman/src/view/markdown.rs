//! Writing bounded Markdown in which other people's text stays text.

use std::fmt::Display;

use waypost_core::text::{one_line, printable};

const LIST_ITEMS: usize = 50;
const ITEM_CHARS: usize = 1000;

#[derive(Debug, Default)]
pub(crate) struct Markdown(String);

impl Markdown {
    pub(crate) fn paragraph(&mut self, text: impl Display) {
        self.0 += printable(&text.to_string()).trim();
        self.0 += "\n\n";
    }

    pub(crate) fn heading(&mut self, level: usize, text: impl Display) {
        self.paragraph(format_args!(
            "{} {}",
            "#".repeat(level),
            one_line(&text.to_string(), ITEM_CHARS)
        ));
    }

    /// `lead`, then the items; nothing where there are none.
    pub(crate) fn list(&mut self, lead: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut items = items.into_iter();
        let shown = items.by_ref().take(LIST_ITEMS);
        let mut lines: Vec<_> = shown
            .map(|item| format!("- {}", cut(&item.as_ref().replace('\n', " "), ITEM_CHARS)))
            .collect();
        lines.extend(
            Some(items.count())
                .filter(|&more| more > 0)
                .map(|more| format!("- and {more} more")),
        );
        if !lines.is_empty() {
            self.paragraph(format_args!("{lead}\n\n{}", lines.join("\n")));
        }
    }

    /// A block that nothing in `text` can close.
    pub(crate) fn verbatim(&mut self, text: &str, max_chars: usize) {
        let text = cut(&printable(text), max_chars);
        let fence = fence(&text, 3);
        self.0 += &format!("{fence}\n{}\n{fence}\n\n", text.trim_matches('\n'));
    }

    pub(crate) fn finish(self) -> String {
        self.0.trim_end().to_owned() + "\n"
    }
}

/// `text` as inline code.
pub(crate) fn code(text: impl AsRef<str>) -> String {
    let text = cut(
        &printable(text.as_ref()).replace('\n', " "),
        ITEM_CHARS - 100,
    );
    let (fence, pad) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `text` as prose that a forge will not take for markup, a mention or a link.
pub(crate) fn prose(text: &str) -> String {
    let escaped = one_line(&text.replace('`', "\""), ITEM_CHARS / 2)
        .chars()
        .fold(String::new(), |mut all, c| {
            all.extend("\\*_[]<>#|!&~".contains(c).then_some('\\'));
            all.push(c);
            all
        });
    escaped.replace('@', "@\u{2060}")
}

pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{} […]", &text[..end]),
        None => text.to_owned(),
    }
}

fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
