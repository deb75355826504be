//! `waypost plan lint`.

use std::collections::BTreeMap;

use waypost_core::Level;
use waypost_core::text::counted;

use super::ProjectArg;
use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output::{BAD, GOOD, WARN};

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct Args {
    #[command(flatten)]
    project: ProjectArg,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let findings = loaded.plan.lint(&loaded.facts);
        let status = Status::findings_if(!findings.is_empty());
        if out.wants_json_or_is_piped() {
            out.json(&BTreeMap::from([("findings", findings)]))?;
            return Ok(status);
        }
        let path = context.shown(&loaded.path);
        for finding in &findings {
            let line = finding
                .line
                .map_or(String::new(), |line| format!(":{line}"));
            let step = finding
                .step
                .as_ref()
                .map_or(String::new(), |id| format!(" {id}"));
            let (level, code) = (finding.level, finding.code);
            let style = if level == Level::Error { BAD } else { WARN };
            out.styled(style, format!("{path}{line}:{step} {level} [{code}]"))?;
            out.line(format!("  {}", finding.message))?;
        }
        if findings.is_empty() {
            let steps = counted(loaded.plan.steps().len(), "step");
            out.styled(GOOD, format!("{path}: {steps}, no findings"))?;
        }
        Ok(status)
    }
}
