//! `waypost board`.

use camino::Utf8PathBuf;
use waypost_core::Problem;
use waypost_core::text::counted;
use waypost_ops::Board;

use super::{Root, path};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The page to write, or - for stdout
    #[arg(long, value_name = "FILE", default_value = "board.html", value_parser = path)]
    out: Utf8PathBuf,
    #[command(flatten)]
    root: Root,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        if self.out == "-" && context.out.wants_json() {
            let problem = Problem::new("`--out -` prints HTML, so it cannot be used with --json");
            return Err(Failure::usage(problem));
        }
        let (board, out) = (Board::of(&self.root.workspace(context)), context.out);
        let problems: Vec<_> = board.problems().iter().map(Problem::to_string).collect();
        problems.iter().for_each(|problem| out.note(problem));
        let status = Status::findings_if(!problems.is_empty());
        if self.out == "-" {
            return out.document(&board.html()).map(|()| status);
        }
        let path = context.path(&self.out);
        board.save(&path)?;
        match out.wants_json() {
            true => out.json(&serde_json::json!({"file": path, "projects": board.projects(), "problems": problems}))?,
            false => out.line(format!("Wrote {path}, with {}. It holds private records.", counted(board.projects(), "open project")))?,
        }
        Ok(status)
    }
}
