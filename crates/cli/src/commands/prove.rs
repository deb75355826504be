//! `waypost prove`: the verifier on its own.

use waypost_core::text::{counted, one_line};
use waypost_foreman::{ProveOptions, Proved, prove};

use super::foreman::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BAD, DIM, GOOD, WARN};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "The project's checks are those in the base's .supervisor/project.json, or else what its files \
    suggest.\n\nExit status: 0 the work would pass, 1 it would be sent back, 2 bad input, 130 interrupted."
)]
pub(crate) struct Args {
    /// The commit or branch to judge [default: the working tree, with uncommitted changes]
    #[arg(value_name = "REV")]
    revision: Option<String>,
    /// The change starts at its merge base with this [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// A shell line that the change is to turn green; may be given several times
    #[arg(long, value_name = "LINE")]
    verify: Vec<String>,
    /// Let the change pass by editing or deleting existing tests
    #[arg(long)]
    may_change_tests: bool,
    /// Confine setup and checks, as "sandbox": true does
    #[arg(long)]
    sandbox: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let mut options = ProveOptions::default();
        (options.revision, options.base) = (self.revision, self.base);
        (options.verify, options.may_change_tests) = (self.verify, self.may_change_tests);
        options.sandbox = self.sandbox;
        let (launcher, last) = (context.launcher()?, std::cell::Cell::new(String::new()));
        let tell = |line: &str| {
            if last.replace(line.to_owned()) != line {
                context.out.note(format_args!("  running {line}"));
            }
        };
        // Status 1 says that the work was judged.
        let proved = prove(&context.cwd, &options, &launcher, &tell).map_err(|error| Failure {
            status: if launcher.cancel().is_requested() {
                Status::Interrupted
            } else {
                Status::Usage
            },
            ..failure(error)
        })?;
        match context.out.wants_json() {
            true => context.out.json(&proved)?,
            false => show(context, &proved)?,
        }
        Ok(Status::findings_if(!proved.passed))
    }
}

fn show(context: &Context, proved: &Proved) -> Result<(), Failure> {
    let out = context.out;
    out.line(format_args!(
        "{} changed since {}.",
        counted(proved.files_changed.len(), "file"),
        proved.base.short()
    ))?;
    for check in &proved.checks {
        let (style, sign) = if check.passed {
            (GOOD, '✓')
        } else {
            (BAD, '✗')
        };
        let remarks = [
            (check.tests > 0)
                .then(|| format!("; {} passed", counted(check.tests as usize, "test"))),
            (!check.still_failing.is_empty()).then(|| {
                format!(
                    "; still red, as on the base: {}",
                    one_line(&check.still_failing.join(", "), 200)
                )
            }),
            (!check.passed_before && check.still_failing.is_empty())
                .then(|| "; it fails on the base".to_owned()),
        ];
        out.styled(
            style,
            format_args!(
                "{sign} {}{}",
                one_line(&check.command, 200),
                String::from_iter(remarks.into_iter().flatten())
            ),
        )?;
    }
    for finding in &proved.findings {
        out.styled(BAD, format_args!("Finding: {}", finding.message))?;
        finding
            .output
            .iter()
            .flat_map(|it| it.lines())
            .try_for_each(|line| out.styled(DIM, format_args!("    │ {line}")))?;
    }
    proved
        .doubts
        .iter()
        .try_for_each(|doubt| out.styled(WARN, format_args!("Doubt: {doubt}")))?;
    proved
        .not_asked
        .iter()
        .try_for_each(|sentence| out.styled(DIM, format_args!("Not asked: {sentence}")))?;
    if proved.passed {
        let strength = proved
            .strength
            .map_or(String::new(), |it| format!("; {it}"));
        return out.styled(
            GOOD.bold(),
            format_args!(
                "It would pass, as {}: {}{strength}.",
                proved.grade,
                proved.grade.meaning()
            ),
        );
    }
    let is_only_tests = proved.findings.iter().all(|it| it.about_changed_tests);
    let way_out = if is_only_tests {
        " If it is meant to change these tests, add `--may-change-tests`."
    } else {
        ""
    };
    out.styled(BAD.bold(), format_args!("It would be sent back.{way_out}"))
}
