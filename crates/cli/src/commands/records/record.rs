//! The commands that take records by file: `read` and `verify`.

use camino::Utf8PathBuf;
use waypost_core::{Problem, file};
use waypost_project::context::{Reading, Verification};

use super::{path, value};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct ReadArgs {
    /// The record
    #[arg(long, value_parser = path)]
    file: Utf8PathBuf,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "--date is required: it is the day of the check, and becomes `as_of`.")]
pub(crate) struct VerifyArgs {
    /// The record
    #[arg(long, value_parser = path)]
    file: Utf8PathBuf,
    /// Who checked it
    #[arg(long, value_name = "WHO", value_parser = value, allow_hyphen_values = true)]
    by: String,
    /// What it was checked against: a URL, or a path from the record's folder
    #[arg(long, value_parser = value, allow_hyphen_values = true)]
    source: String,
    /// Where the claim comes from: human, agent or capture
    #[arg(long, value_parser = value)]
    origin: String,
    /// Pin the source to this git revision
    #[arg(long, value_parser = value)]
    rev: Option<String>,
    /// Pin the source to this content, as sha256:HEX
    #[arg(long, value_name = "PIN", value_parser = value)]
    snapshot: Option<String>,
    /// Change the file, rather than only printing the result
    #[arg(long)]
    write: bool,
}

impl ReadArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let path = context.path(self.file);
        match context.out.wants_json() {
            true => context.out.json(&Reading::read(&path)?)?,
            false => context.out.document(&(file::read(&path)? + "\n"))?,
        }
        Ok(Status::Success)
    }
}

impl VerifyArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let undated = || Failure::usage(Problem::new("--date is required: the day of the check"));
        let (date, path) = (context.date.ok_or_else(undated)?, context.path(self.file));
        let verification = Verification::new(date, &self.by, &self.source, self.origin.parse()?)
            .pinned(self.rev.as_deref(), self.snapshot.as_deref());
        let verified = match self.write {
            true => verification.write(&path)?,
            false => verification.preview(&path)?,
        };
        match context.out.wants_json() {
            true => context.out.json(&verified)?,
            false => context.out.document(&(verified.text + "\n"))?,
        }
        Ok(Status::Success)
    }
}
