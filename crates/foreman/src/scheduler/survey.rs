//! Looking at the base before any agent is paid.

use std::cell::RefCell;
use std::collections::HashMap;

use std::time::{Duration, Instant};

use waypost_core::text::sha256;
use waypost_git::{CommitId, Oid};
use waypost_verify::baseline::Baseline;
use waypost_verify::check::gist;

use super::done_lines::DoneLines;
use super::events::Topic;
use super::queue::{Queue, Reach};
use super::recorder::StateRecorder;
use crate::config::{Goal, Settings};
use crate::error::{Error, Result};
use crate::forge::ForgeError;
use crate::model::Stage;
use crate::stages::{GitServices, Services, baseline};
use crate::store::State;
use crate::workspace::git::trailer;

/// How much of a red base's output is shown.
const WHY_LINES: usize = 6;

/// A suite that takes longer runs on while the first agents work. A quicker one is waited for, so
/// that a broken one costs nothing and the agents hear what is red.
const QUICK_SUITE: Duration = Duration::from_millis(800);

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The commit of each goal that it already holds, as it does in a fresh clone, by its mark.
    pub(super) landed: HashMap<String, CommitId>,
    pub(super) check: BaseCheck,
    pub(super) done_lines: RefCell<DoneLines>,
}

/// How far the run of the project's lines on the base is.
#[derive(Debug, Default)]
pub(super) enum BaseCheck {
    Due(Oid),
    Begun,
    /// Its first line began then.
    Running(Instant),
    /// Its lines were quick, and what is left of it will be too.
    Ending,
    #[default]
    Done,
}

impl BaseCheck {
    /// The base to check, if that is due. From here on it has begun.
    pub(super) fn begin(&mut self) -> Option<Oid> {
        let Self::Due(base) = self else {
            return None;
        };
        let base = base.clone();
        *self = Self::Begun;
        Some(base)
    }

    /// The stages that may start meanwhile.
    pub(super) fn reach(&self, settings: &Settings) -> Reach {
        match self {
            Self::Done => Reach::All,
            Self::Due(_) if !settings.setup.is_empty() => Reach::Preparing,
            _ if self.lets_agents_start() => Reach::Implementing,
            _ => Reach::Nothing,
        }
    }

    pub(super) fn lets_agents_start(&self) -> bool {
        match self {
            Self::Running(since) => since.elapsed() > QUICK_SUITE,
            Self::Done => true,
            _ => false,
        }
    }
}

impl Survey {
    /// Unless `afresh`, what is known of the base is taken as it is, whatever the environment was.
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
            landed: landed.transpose()?.unwrap_or_default(),
            check: BaseCheck::Done,
            done_lines: RefCell::default(),
        };
        let is_same = recorder.state().run.surveyed == Some(surroundings(services));
        let is_known = baseline::known(services, &base)?.is_some_and(|it| {
            !afresh || is_same && it.findings.is_empty() && it.failing_tests().is_none()
        });
        if queue.start_holder(recorder.state()).is_none() && !is_known {
            survey.check = BaseCheck::Due(base);
        }
        Ok(survey)
    }

    /// Whether `goal`, at `stage`, has only its check on the base left, which any number of drives may run.
    pub(super) fn has_on_base(&self, goal: &Goal, stage: &Stage) -> bool {
        stage.merge_commit().is_some()
            || *stage == Stage::Pending && self.landed.contains_key(goal.mark())
    }

    /// Checks the base on this thread, if that is due. Says whether it is red.
    pub(super) fn check_now(
        &mut self,
        services: &Services,
        recorder: &mut StateRecorder<'_>,
    ) -> Result<bool> {
        let BaseCheck::Due(base) = &self.check else {
            return Ok(false);
        };
        let baseline = recorder.listen(Topic::Base, |sink| {
            baseline::survey(services, base, sink, &|| {})
        })?;
        self.conclude(services, recorder, &baseline)
    }

    /// Says whether the project's lines fail, and not only in tests that may stay red.
    pub(super) fn conclude(
        &mut self,
        services: &Services,
        recorder: &mut StateRecorder<'_>,
        baseline: &Baseline,
    ) -> Result<bool> {
        self.check = BaseCheck::Done;
        recorder.store.state.run.surveyed = Some(surroundings(services));
        if let Some(finding) = baseline.findings.first() {
            let why = finding
                .evidence()
                .map(|output| format!("\n{}", gist(&output, WHY_LINES).join("\n")));
            recorder.notice(format!(
                "The base is already red: {finding}. waypost cannot set that aside as the failure of \
                 single tests, so a goal passes only if it mends it. Until one has merged, no goal \
                 starts beside another, and the first that fails stops the run.{}",
                why.unwrap_or_default()
            ))?;
        } else if let Some(names) = baseline.failing_tests() {
            recorder.notice(format!(
                "The base is already red, in these tests: {names}. Each may stay red until a goal's own check selects it."
            ))?;
        }
        Ok(!baseline.findings.is_empty())
    }
}

/// Stands for all that the check of a base depends on, but for the base and the lines.
fn surroundings(services: &Services) -> String {
    let (environment, settings) = (&services.environment, services.settings());
    sha256(
        serde_json::json!([
            environment.fingerprint(),
            environment.copied(),
            settings.setup,
            settings.verify,
            settings.check_isolation,
            settings.test_paths
        ])
        .to_string(),
    )
}

/// The newest commit of each goal on `tip`, by its mark.
pub(super) fn landed(
    git: &GitServices,
    state: &State,
    tip: &CommitId,
) -> Result<HashMap<String, CommitId>> {
    // What an agent committed proves nothing, however it reached the base.
    let mut distrusted = git.workspace.commits_of_agents();
    distrusted.extend(state.unapproved_commits().cloned());
    let oldest_first = trailer::landed(&git.workspace.repository.user, tip)?
        .into_iter()
        .rev();
    Ok(oldest_first
        .filter(|(_, commit)| !distrusted.contains(commit))
        .collect())
}

pub(super) fn refuse_unready_parties(services: &Services) -> Result<()> {
    let (root, launcher) = (&services.layout().root, &services.environment.launcher);
    let mut problems = services.team.problems(services.settings(), root, launcher);
    problems.extend(
        services
            .git
            .as_ref()
            .and_then(|git| git.forge.check().err())
            .map(ForgeError::into_problem),
    );
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::Unusable(problems))
    }
}
