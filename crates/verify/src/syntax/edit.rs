use std::ops::Range;

/// Text to put in the place of some bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self {
            range,
            text: text.into(),
        }
    }

    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    /// `text` with `edits` made. Of two that overlap, the one that starts first is made.
    pub(crate) fn apply_all(text: &str, edits: impl IntoIterator<Item = Self>) -> String {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| edit.range.start);
        edits.dedup();
        let (mut edited, mut done) = (String::new(), 0);
        for edit in edits {
            if let Some(between) = text.get(done..edit.range.start) {
                edited.extend([between, &edit.text]);
                done = edit.range.end;
            }
        }
        edited + text.get(done..).unwrap_or_default()
    }
}
