//! `waypost export`.

use camino::Utf8PathBuf;
use waypost_core::Problem;
use waypost_core::text::counted;
use waypost_share::Export;

use super::{path, refused, value};
use crate::context::Context;
use crate::failure::{Outcome, Status};

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct Args {
    /// A record of the bundle; repeat it for each
    #[arg(long = "file", value_name = "FILE", required = true, value_parser = path)]
    files: Vec<Utf8PathBuf>,
    /// Where the bundle is to go: home or share
    #[arg(long, value_name = "WHERE", value_parser = value)]
    to: String,
    /// Allow http:// and https:// references
    #[arg(long)]
    allow_external: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let paths: Vec<_> = self.files.iter().map(|path| context.path(path)).collect();
        let export = Export::to(self.to.parse()?).allowing_external(self.allow_external);
        let bundle = export
            .check_files(&paths)
            .map_err(|refusals| refused(refusals.into_iter().map(Problem::from).collect()))?;
        match context.out.wants_json_or_is_piped() {
            true => context.out.json(&bundle)?,
            false => context.out.line(format!(
                "{} may go to `{}`. Nothing was sent; --json prints the bundle.",
                counted(bundle.records.len(), "record"),
                self.to
            ))?,
        }
        Ok(Status::Success)
    }
}
