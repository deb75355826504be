//! Whether the plan still asks for what a drive read from it.

use camino::Utf8PathBuf;
use waypost_core::{Level, file};
use waypost_git::Repo;
use waypost_plan::{Plan, ProjectFacts, Step, StepStatus};
use waypost_project::ProjectPlan;

use crate::steps;

pub(crate) struct LastLook {
    path: Utf8PathBuf,
    as_read: Plan,
    facts: ProjectFacts,
    /// The repository, and the branch whose plan was read.
    branch: Option<(Repo, Option<String>)>,
}

impl LastLook {
    pub(crate) fn new(plan: &ProjectPlan, repo: Option<Repo>) -> Self {
        Self {
            path: plan.path.clone(),
            as_read: plan.plan.clone(),
            facts: plan.facts.clone(),
            branch: repo.map(|repo| {
                let branch = repo.current_branch().ok().flatten();
                (repo, branch)
            }),
        }
    }

    /// Why the step `id` may not be started, or may not land.
    pub(crate) fn objection(&self, id: &str, is_landing: bool) -> Option<String> {
        let why = match file::read(&self.path) {
            Ok(text) => self.objection_in(&Plan::parse(&text), id, is_landing)?,
            Err(_) if is_landing => "the plan cannot be read".to_owned(),
            Err(_) => return None,
        };
        // Switching branches is no edit.
        let has_switched =
            |(repo, branch): &(Repo, _)| repo.current_branch().is_ok_and(|now| now != *branch);
        (!self.branch.as_ref().is_some_and(has_switched)).then_some(why)
    }

    fn objection_in(&self, plan: &Plan, id: &str, is_landing: bool) -> Option<String> {
        let old = self.as_read.step(id)?;
        let why = plan
            .step(id)
            .map_or(Some("it is no longer in the plan".to_owned()), |step| {
                change_of_mind(plan, old, step)
            });
        if why.is_none() && !is_landing {
            return None;
        }
        // A plan that is half typed says nothing for sure, so work goes on.
        match plan
            .lint(&self.facts)
            .into_iter()
            .find(|it| it.level == Level::Error)
        {
            Some(error) if is_landing => Some(format!(
                "nothing lands while the plan has an error: {}",
                error.message
            )),
            Some(_) => None,
            None => why,
        }
    }
}

fn change_of_mind(plan: &Plan, old: &Step, step: &Step) -> Option<String> {
    let demands = |step: &Step| {
        (
            steps::mark("", step, 0),
            step.paths.clone(),
            step.tests_may_change,
            step.replaces.clone(),
        )
    };
    let is_new_wait =
        |id: &&String| !old.after.contains(id) && plan.step(id).is_some_and(Step::is_open);
    // The audit reopens a step that was read as done.
    let is_reopened = matches!(
        (&old.status, &step.status),
        (StepStatus::Done(_), StepStatus::Done(_))
    );
    Some(match step.after.iter().find(is_new_wait) {
        _ if !steps::drive_may_change(step) && !is_reopened => {
            format!("it is now marked {} in the plan", step.status.word())
        }
        _ if !steps::is_agent_step(step) => "it is no longer the agent's".to_owned(),
        Some(id) => format!("it now waits on {id}"),
        None if demands(old) != demands(step) => {
            "it was changed in the plan during this drive, and the next one takes it as it is now"
                .to_owned()
        }
        None => return None,
    })
}
