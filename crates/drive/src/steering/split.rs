//! Splitting a step because a person asks. A proposal is kept until they say yes, so that they get the
//! one that they have seen.

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Problem, file};
use waypost_foreman::{Error, Result};
use waypost_plan::Step;
use waypost_plan::edit::Edited;

use super::Steering;
use crate::split::{self, Ask};
use crate::steps;

const STAMP: &str = "<!-- waypost split ";

/// Smaller steps for one, which are not in the plan yet.
#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    /// The id of the step that they are for.
    pub step: String,
    /// As they would be in the plan.
    pub parts: Vec<Part>,
    /// Where it is kept, and may be edited.
    pub file: Utf8PathBuf,
    #[serde(skip)]
    text: String,
}

/// A new step.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of a step")]
pub struct Part {
    pub id: String,
    pub title: String,
    pub after: Vec<String>,
    pub done_when: Option<String>,
    pub verify: Vec<String>,
    pub paths: Vec<String>,
    pub description: String,
}

impl Steering {
    /// Has proposals leave the checks to a tester.
    #[must_use]
    pub fn with_tester(self) -> Self {
        let drive = self.drive.with(|it| {
            it.settings
                .tester
                .get_or_insert(it.settings.implementer.clone());
        });
        Self { drive }
    }

    /// Refuses what no proposal could change.
    pub fn check_splittable(&self, id: &str) -> Result<()> {
        self.foreman().refuse_agents()?;
        let plan = &self.drive.plan.plan;
        self.drive
            .error
            .clone()
            .map_or(Ok(()), |why| Err(Error::Unusable(vec![why])))?;
        plan.check_splittable(self.step(id)?)
            .map_err(Error::Refused)
    }

    /// Has smaller steps drafted for the step `id`, and keeps them.
    pub fn propose_split(&self, id: &str, ask: Ask<'_>) -> Result<Proposal> {
        let step = self.step(id)?;
        let text = split::propose(&self.drive, &step.id, ask)?;
        self.foreman().create_state_folder()?;
        file::replace(
            &self.proposal_file(step),
            format!("{}\n{text}\n", self.stamp(step)),
        )?;
        self.proposal(step, text)
    }

    /// What was last proposed for the step `id`. A person may have edited it, so one for an earlier
    /// form of the step is refused, and not replaced.
    pub fn proposed_split(&self, id: &str) -> Result<Option<Proposal>> {
        let step = self.step(id)?;
        let (file, stamp) = (self.proposal_file(step), self.stamp(step));
        let Some(kept) = file::optional(file::read_decoded(&file))? else {
            return Ok(None);
        };
        let text = kept.trim_start().strip_prefix(&stamp).unwrap_or(&kept);
        if text.trim_start().starts_with(STAMP) {
            let problem = Problem::new(format!(
                "this was proposed before {} was last changed",
                step.id
            ));
            let advice =
                "remove its first line to use it all the same, or the file to get a new one";
            return Err(Error::Refused(problem.in_file(file).with_advice(advice)));
        }
        self.proposal(step, text.to_owned()).map(Some)
    }

    /// Puts the parts into the plan.
    pub fn split(&self, proposal: &Proposal) -> Result<Edited> {
        self.foreman().refuse_agents()?;
        let edited = split::apply(&self.drive, &proposal.step, &proposal.text)?;
        file::remove(&proposal.file)?;
        Ok(edited)
    }

    fn proposal(&self, step: &Step, text: String) -> Result<Proposal> {
        let file = self.proposal_file(step);
        let plan = split::preview(&self.drive, &step.id, &text)
            .map_err(|why| Error::Refused(Problem::new(why.message()).in_file(&file)))?;
        let new = plan
            .steps()
            .iter()
            .filter(|it| self.drive.plan.plan.step(&it.id).is_none());
        let parts = new.cloned().map(|it| Part {
            id: it.id,
            title: it.title,
            after: it.after,
            done_when: it.done_when,
            verify: it.verify,
            paths: it.paths,
            description: it.description,
        });
        Ok(Proposal {
            step: step.id.clone(),
            parts: parts.collect(),
            file,
            text,
        })
    }

    fn proposal_file(&self, step: &Step) -> Utf8PathBuf {
        self.drive
            .location
            .state()
            .join(format!("splits/{}.md", step.id))
    }

    /// The first line of that file: the version of its format, and the step as it was.
    fn stamp(&self, step: &Step) -> String {
        format!(
            "{STAMP}1: {} -->",
            steps::mark(&self.drive.location.name, step, 0)
        )
    }
}
