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
    #[arg(value_name = "FILE", value_parser = path, required_unless_present = "file")]
    record: Option<Utf8PathBuf>,
    /// The same, as an option
    #[arg(long, value_parser = path, conflicts_with = "record")]
    file: Option<Utf8PathBuf>,
}

#[derive(Debug, clap::Args)]
#[command(
    override_usage = "waypost verify --file <FILE> --date <YYYY-MM-DD> --by <WHO> --source <SOURCE>\n       \
        --origin <ORIGIN> [OPTIONS]",
    after_help = "--date is required: it is the day of the check, and becomes `as_of`."
)]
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
    /// Pin the source to this content. `lint` checks sha256:HEX; another form is only recorded
    #[arg(long, value_name = "PIN", value_parser = value)]
    snapshot: Option<String>,
    /// Change the file, rather than only printing the result
    #[arg(long)]
    write: bool,
}

impl ReadArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let path = record_at(context, self.record.or(self.file).unwrap_or_default())?;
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
        let (date, path) = (
            context.date.ok_or_else(undated)?,
            record_at(context, self.file)?,
        );
        let verification = Verification::new(date, &self.by, &self.source, self.origin.parse()?)
            .pinned(self.rev.as_deref(), self.snapshot.as_deref());
        let verified = match self.write {
            true => verification.write(&path)?,
            false => verification.preview(&path)?,
        };
        if self.snapshot.is_some_and(|pin| !is_sha256(&pin)) {
            context.out.note("note: --snapshot is not `sha256:` and 64 hex digits, so `waypost lint` cannot confirm it");
        }
        match context.out.wants_json() {
            true => context.out.json(&verified)?,
            false => context.out.document(&(verified.text + "\n"))?,
        }
        Ok(Status::Success)
    }
}

fn record_at(context: &Context, typed: Utf8PathBuf) -> Result<Utf8PathBuf, Problem> {
    let path = context.path(&typed);
    if path.is_dir() {
        let advice = format!("name a file, such as {}", typed.join("PROJECT.md"));
        return Err(Problem::new("this is a folder, not a record")
            .in_file(path)
            .with_advice(advice));
    }
    Ok(path)
}

fn is_sha256(pin: &str) -> bool {
    pin.strip_prefix("sha256:")
        .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
