//! `waypost lint`.

use std::fmt;

use miette::{Diagnostic, LabeledSpan, Severity, SourceCode};
use serde::Serialize;
use waypost_core::text::counted;
use waypost_core::{Level, Problem, file};
use waypost_project::{Finding, LintOptions};

use super::Root;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BAD, GOOD, WARN};

/// A terminal gets this many findings in full, errors first.
const SHOWN: usize = 100;

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct Args {
    /// The mildest level that fails the lint
    #[arg(long, value_name = "LEVEL", value_parser = ["warn", "error"], default_value = "warn")]
    deny: String,
    /// Also report records last verified more than this many days ago, or in the future
    #[arg(long, value_name = "DAYS", value_parser = days)]
    stale_after: Option<u32>,
    #[command(flatten)]
    root: Root,
}

fn days(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .or(Err("write a whole number of days, such as 7"))
}

#[derive(Serialize)]
struct Report<'a> {
    findings: &'a [Finding],
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let mut named = self.root.root.iter().map(|root| context.path(root));
        // A typo in a CI script must not keep it green.
        if let Some(missing) = named.find(|root| !root.is_dir()) {
            let problem = Problem::new("there is no such folder, so nothing can be checked");
            return Err(Failure::usage(problem.in_file(missing)));
        }
        let mut options = LintOptions::default();
        (options.overdue_on, options.stale_after) = (context.date, self.stale_after);
        let findings = self.root.workspace(context).lint(options);
        match context.out.wants_json_or_is_piped() {
            true => context.out.json(&Report {
                findings: &findings,
            })?,
            false => show(context, &findings)?,
        }
        let denied = if self.deny == "error" {
            Level::Error
        } else {
            Level::Warn
        };
        Ok(Status::findings_if(
            findings.iter().any(|finding| finding.level() >= denied),
        ))
    }
}

fn show(context: &Context, findings: &[Finding]) -> Result<(), Failure> {
    let at = |level| {
        findings
            .iter()
            .filter(move |finding| finding.level() == level)
    };
    for finding in at(Level::Error).chain(at(Level::Warn)).take(SHOWN) {
        context.out.finding(&Located::new(finding, context))?;
    }
    let (errors, warnings) = (at(Level::Error).count(), at(Level::Warn).count());
    if errors + warnings > SHOWN {
        context.out.line(format!(
            "These are the first {SHOWN}; --json gives them all."
        ))?;
    }
    match (errors, warnings) {
        (0, 0) => context.out.styled(GOOD, "No findings."),
        _ => {
            let counts = format!(
                "{}, {}",
                counted(errors, "error"),
                counted(warnings, "warning")
            );
            context
                .out
                .styled(if errors == 0 { WARN } else { BAD }, counts)
        }
    }
}

/// A finding with the line that it is about.
#[derive(Debug)]
struct Located(Problem, Level);

impl Located {
    fn new(finding: &Finding, context: &Context) -> Self {
        let (path, line) = finding.place();
        let message = finding.message();
        let message = line
            .and_then(|line| message.strip_prefix(&format!("line {line}: ")))
            .unwrap_or(message);
        let mut problem =
            Problem::new(format!("{message} [{}]", finding.code())).in_file(context.shown(path));
        if let Some((line, text)) = line.and_then(|line| Some((line, file::read(path).ok()?))) {
            problem = problem.at_line(&text, line);
        }
        if let Finding::Check(check) = finding
            && let Some(fix) = &check.fix
        {
            problem = problem.with_advice(fix);
        }
        Self(problem, finding.level())
    }
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Located {}

impl Diagnostic for Located {
    fn severity(&self) -> Option<Severity> {
        (self.1 == Level::Warn).then_some(Severity::Warning)
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.0.help()
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.0.source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.0.labels()
    }
}
