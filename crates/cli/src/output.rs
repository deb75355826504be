//! Results go to stdout, everything else to stderr. A closed pipe ends the output quietly.
//!
//! Whatever is printed for people passes through [`printable`] here, so no command can forget
//! to. That also drops colour, which is why a style is a separate argument.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode};
use serde::Serialize;
use waypost_core::Problem;
use waypost_core::text::{one_line, printable};

use crate::failure::Failure;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const WARN: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();

/// Whether stdout, of which the process has one, has been written to.
static PRINTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    json: bool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Self {
        Self { json }
    }

    /// Whether `--json` was given.
    pub(crate) fn wants_json(self) -> bool {
        self.json
    }

    /// For the commands that also print JSON into a pipe without being asked.
    pub(crate) fn wants_json_or_is_piped(self) -> bool {
        self.json || !io::stdout().is_terminal()
    }

    pub(crate) fn json(self, value: &impl Serialize) -> Result<(), Failure> {
        if io::stdout().is_terminal() {
            let json = serde_json::to_string_pretty(value).map_err(Problem::new)?;
            return self.line(escape_unprintable(&json));
        }
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
        settle(
            written
                .and_then(|()| writeln!(out))
                .and_then(|()| out.flush()),
        )
    }

    /// A document, byte for byte, into a pipe or file. A terminal gets only what is printable.
    pub(crate) fn document(self, text: &str) -> Result<(), Failure> {
        let mut out = io::stdout().lock();
        let text = if out.is_terminal() {
            printable(text)
        } else {
            text.into()
        };
        settle(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
    }

    pub(crate) fn line(self, text: impl Display) -> Result<(), Failure> {
        self.styled(PLAIN, text)
    }

    pub(crate) fn styled(self, style: Style, text: impl Display) -> Result<(), Failure> {
        settle(writeln!(anstream::stdout(), "{}", paint(style, text)))
    }

    pub(crate) fn table<Row>(
        self,
        header: &[&str],
        rows: impl IntoIterator<Item = Row>,
    ) -> Result<(), Failure>
    where
        Row: IntoIterator<Item = String>,
    {
        let mut table = comfy_table::Table::new();
        table
            .load_style(comfy_table::presets::NOTHING)
            .set_header(header);
        for row in rows {
            table.add_row(row.into_iter().map(|cell| one_line(&cell, 60)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        let table = table.trim_fmt();
        let (header, rows) = table.split_once('\n').unwrap_or((&table, ""));
        self.styled(BOLD, header)?;
        if rows.is_empty() {
            Ok(())
        } else {
            self.line(rows)
        }
    }

    /// A located finding that is the command's result, on stdout.
    pub(crate) fn finding(self, finding: &dyn Diagnostic) -> Result<(), Failure> {
        settle(write!(anstream::stdout(), "{}", diagnostic(finding)))
    }

    /// Says why a command failed: on stderr, and also on stdout if `--json` was given and nothing
    /// has been printed yet.
    pub(crate) fn failure(self, failure: &Failure) {
        // With stderr or stdout gone there is nobody left to tell.
        match &failure.wording {
            Some(text) => self.note(text),
            None => failure.reports.iter().for_each(|report| {
                let _ = write!(anstream::stderr(), "{}", diagnostic(report.as_ref()));
            }),
        }
        if self.json && !PRINTED.load(Ordering::Relaxed) {
            let _ = self.json(&failure.to_json());
        }
    }

    /// A remark beside the result, on stderr.
    pub(crate) fn note(self, text: impl Display) {
        // A remark that cannot be shown must not fail the work it is about.
        let _ = writeln!(anstream::stderr(), "{}", paint(PLAIN, text));
    }
}

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// The same JSON value, in a form that a terminal shows and does not obey.
fn escape_unprintable(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match printable(c.encode_utf8(&mut [0; 4])).is_empty() {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}

/// Every write to stdout ends here.
fn settle(written: io::Result<()>) -> Result<(), Failure> {
    PRINTED.store(true, Ordering::Relaxed);
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot print the result: {error}")).into())
        }
        _ => Ok(()),
    }
}

/// Draws `reason` with its source line and advice. Lines are not wrapped, so that a path or a
/// command in it can be copied.
fn diagnostic(reason: &dyn Diagnostic) -> String {
    let mut theme = GraphicalTheme::unicode();
    theme.styles = miette::ThemeStyles::ansi();
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let mut text = String::new();
    match handler.render_report(&mut text, &Printable(reason)) {
        Ok(()) => text,
        Err(fmt::Error) => format!("{}\n", Printable(reason)),
    }
}

/// A diagnostic whose message and advice may quote anything.
#[derive(Debug)]
struct Printable<'a>(&'a dyn Diagnostic);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.0.to_string()))
    }
}

impl std::error::Error for Printable<'_> {}

impl Diagnostic for Printable<'_> {
    fn severity(&self) -> Option<miette::Severity> {
        self.0.severity()
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        let help = self.0.help()?.to_string();
        Some(Box::new(printable(&help).into_owned()))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.0.source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.0.labels()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_for_a_terminal_keeps_its_value_and_holds_no_control() {
        let value = serde_json::json!(["é\u{9b}2J\u{202e}\u{7f}\x1b"]);
        let shown = super::escape_unprintable(&format!("{value:#}"));
        assert_eq!(shown, "[\n  \"é\\u009b2J\\u202e\\u007f\\u001b\"\n]");
        assert_eq!(serde_json::from_str(&shown).ok(), Some(value));
    }
}
