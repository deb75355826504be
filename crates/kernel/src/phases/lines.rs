//! The text that an agent reads: markers start a line, and nothing else can.

use std::fmt::{self, Display};

/// Lines being put together. It displays them with no line feed after the last.
#[derive(Default)]
pub(super) struct Lines(Vec<String>);

impl Lines {
    /// A path or a name may hold a line feed. What follows one is indented, so it is no marker.
    pub(super) fn line(&mut self, text: impl Display) -> &mut Self {
        self.0.push(text.to_string().replace('\n', "\n  "));
        self
    }

    pub(super) fn each(&mut self, lines: impl IntoIterator<Item = impl Display>) -> &mut Self {
        lines.into_iter().fold(self, Self::line)
    }

    pub(super) fn details(&mut self, details: impl IntoIterator<Item = impl Display>) -> &mut Self {
        self.each(details.into_iter().map(|detail| format!("- {detail}")))
    }

    /// `marker` and its details, if there are any.
    pub(super) fn listed(&mut self, marker: &str, details: &[impl Display]) -> &mut Self {
        self.each((!details.is_empty()).then_some(marker))
            .details(details)
    }
}

impl Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}
