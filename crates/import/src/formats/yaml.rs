//! YAML as people and models write it. Each top-level key is parsed on its own, so a line that is
//! not valid YAML costs only its own quoting.

use saphyr_parser::{Event, Parser};

#[derive(Default)]
pub(super) struct Fields(Vec<Field>);

struct Field {
    key: String,
    /// All that follows the colon, up to the next key.
    raw: String,
}

impl Fields {
    /// The header between two `---` lines at the top of `text`, and what follows it.
    pub(super) fn split(text: &str) -> Option<(Self, &str)> {
        let (first, rest) = text.trim_start().split_once('\n')?;
        let is_fence = |line: &str| line.trim_end() == "---";
        let header = rest
            .split_inclusive('\n')
            .take_while(|line| !is_fence(line));
        let (header, rest) = rest.split_at(header.map(str::len).sum());
        let body = rest.split_once('\n').map_or("", |it| it.1);
        (is_fence(first) && !rest.is_empty()).then(|| (Self::parse(header.lines()), body))
    }

    pub(super) fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut fields = Vec::<Field>::new();
        for line in lines.filter(|line| !line.starts_with('#')) {
            let keyed = line
                .split_once(':')
                .filter(|_| line.starts_with(char::is_alphabetic));
            match (keyed, fields.last_mut()) {
                (Some((key, raw)), _) => fields.push(Field {
                    key: key.trim().to_owned(),
                    raw: raw.to_owned(),
                }),
                (None, Some(field)) => field.raw.extend(["\n", line]),
                (None, None) => {}
            }
        }
        Self(fields)
    }

    fn raw(&self, key: &str) -> &str {
        let field = self.0.iter().rfind(|it| it.key.eq_ignore_ascii_case(key));
        field.map_or("", |field| &field.raw)
    }

    /// A list's items, or a lone value as the only one.
    pub(super) fn items(&self, key: &str) -> Vec<String> {
        let raw = self.raw(key);
        let mut items = scalars(raw).unwrap_or_else(|| {
            let items = raw.split(['[', ']', ',', '\n']);
            let bare = |item: &str| item.trim_matches(['-', ' ', '"', '\'']).to_owned();
            items.map(bare).collect()
        });
        items.retain(|item| !matches!(item.as_str(), "" | "~" | "null"));
        items
    }

    pub(super) fn word(&self, key: &str) -> Option<String> {
        self.items(key).into_iter().next()
    }

    /// Prose. Unquoted, it is taken as typed: YAML would end `Fix bug #12` at the `#`.
    pub(super) fn prose(&self, key: &str) -> String {
        let raw = self.raw(key);
        let is_quoted = raw.trim_start().starts_with(['"', '\'', '>', '|']);
        let decoded = is_quoted.then(|| scalars(raw)).flatten();
        decoded.map_or(raw.trim().to_owned(), |scalars| scalars.concat())
    }

    /// The fields that have a value and are not among `taken`, as they were typed.
    pub(super) fn rest(&self, taken: &[&str]) -> Vec<String> {
        let is_left = |field: &&Field| {
            !matches!(field.raw.trim(), "" | "[]")
                && !taken.iter().any(|key| key.eq_ignore_ascii_case(&field.key))
        };
        let left = self.0.iter().filter(is_left);
        left.map(|it| format!("{}:{}", it.key, it.raw.trim_end()))
            .collect()
    }
}

/// Every scalar in a key's value, if that is valid YAML. Aliases are never expanded.
fn scalars(raw: &str) -> Option<Vec<String>> {
    let (entry, mut scalars) = (format!("key: {raw}\n"), Vec::new());
    for event in Parser::new_from_str(&entry) {
        if let (Event::Scalar(text, ..), _) = event.ok()? {
            scalars.push(text.trim().to_owned());
        }
    }
    Some(scalars.into_iter().skip(1).collect())
}
