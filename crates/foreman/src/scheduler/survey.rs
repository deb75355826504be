//! Looking at the base before any agent is paid.

use std::collections::HashMap;

use waypost_git::CommitId;
use waypost_verify::check::gist;

use super::events::Topic;
use super::queue::Queue;
use super::recorder::StateRecorder;
use crate::error::Result;
use crate::stages::{GitServices, Services, baseline};
use crate::store::State;
use crate::workspace::git::trailer;

/// How much of a red base's output is shown.
const WHY_LINES: usize = 6;

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The project's own lines fail on it, and not only in tests that may stay red.
    pub(super) is_red: bool,
    /// The commit of each goal that it already holds, as it does in a fresh clone, by its mark.
    pub(super) landed: HashMap<String, CommitId>,
}

impl Survey {
    /// Unless `afresh`, what is known of the base is taken as it is.
    pub(super) fn take(
        services: &Services,
        recorder: &mut StateRecorder<'_>,
        queue: &Queue,
        afresh: bool,
    ) -> Result<Self> {
        // What keeps the base from being brought up to date is met again, and told, by each goal.
        let base = services
            .workspace
            .base()
            .or_else(|_| services.workspace.local_base())?;
        let landed = services
            .git
            .as_ref()
            .map(|git| landed(git, recorder.state(), &base));
        let mut survey = Self {
            is_red: false,
            landed: landed.transpose()?.unwrap_or_default(),
        };
        if queue.start_holder(recorder.state()).is_some()
            || !afresh && baseline::known(services, &base)?.is_some()
        {
            return Ok(survey);
        }
        let baseline =
            recorder.listen(Topic::Base, |sink| baseline::survey(services, &base, sink))?;
        if let Some(finding) = baseline.findings.first() {
            survey.is_red = true;
            let why = finding
                .evidence()
                .map(|output| format!("\n{}", gist(&output, WHY_LINES).join("\n")));
            recorder.notice(format!(
                "The base is already red: {finding}. One goal runs at a time until one merges, and \
                 the first that fails stops the run.{}",
                why.unwrap_or_default()
            ))?;
        } else if let Some(names) = baseline.failing_tests() {
            recorder.notice(format!(
                "The base is already red, in these tests: {names}. Each may stay red until a goal's own check selects it."
            ))?;
        }
        Ok(survey)
    }
}

fn landed(git: &GitServices, state: &State, tip: &CommitId) -> Result<HashMap<String, CommitId>> {
    // What an agent committed proves nothing, however it reached the base.
    let mut distrusted = git.workspace.commits_of_agents();
    distrusted.extend(
        state
            .records()
            .flat_map(|(_, record)| record.details.unapproved_commits.clone()),
    );
    let oldest_first = trailer::landed(&git.workspace.repository.user, tip)?
        .into_iter()
        .rev();
    Ok(oldest_first
        .filter(|(_, commit)| !distrusted.contains(commit))
        .collect())
}
