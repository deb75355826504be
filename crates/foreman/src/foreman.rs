use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use camino::Utf8PathBuf;
use waypost_agent::{Agent, ReviewVerdict};
use waypost_core::Clock;
use waypost_git::{Oid, Repo};
use waypost_process::Launcher;
use waypost_report::{Item, Report};
use waypost_verify::harness::is_settings;

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::doctor::{self, Diagnosis};
use crate::error::Result;
use crate::forge::Forge;
use crate::history::{self, History};
use crate::inputs::Inputs;
use crate::model::{IMPLEMENTER, Review, Reviewer};
use crate::scheduler::{Queue, RunOptions, Shift, Started};
use crate::store::{Command, Inbox, ProjectLock};
use crate::team::{Member, REVIEWER, Team};
use crate::view::{Insight, Proof, RunSummary, Standing, report};

/// A project's supervisor. Its own methods only read, or post a command, so they work while a run is
/// going; what moves goals is on the [`Shift`] that [`Foreman::begin`] returns.
#[derive(Clone)]
pub struct Foreman {
    inputs: Inputs,
}

impl fmt::Debug for Foreman {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Foreman")
            .field("assignment", &self.inputs.assignment)
            .finish_non_exhaustive()
    }
}

impl Foreman {
    /// A foreman whose children start from `launcher`'s environment.
    pub fn new(assignment: Assignment, clock: Clock, launcher: Launcher) -> Self {
        let inputs = Inputs {
            team: Team::of(&assignment.settings, &assignment.root),
            forge: None,
            snapshot: None,
            assignment: Arc::new(assignment),
            clock,
            launcher,
        };
        Self { inputs }
    }

    /// Uses this implementer in place of the one in the settings.
    #[must_use]
    pub fn with_implementer(mut self, agent: impl Agent + 'static) -> Self {
        self.inputs.team.implementer = Arc::new(Member::new(IMPLEMENTER, agent));
        self
    }

    /// Uses this reviewer in place of the one in the settings.
    #[must_use]
    pub fn with_reviewer(mut self, agent: impl Agent + 'static) -> Self {
        self.inputs.team.reviewer = Some(Arc::new(Member::new(REVIEWER, agent)));
        self
    }

    /// Uses this forge, which merges on the settings' `remote`, in place of the one they name.
    #[must_use]
    pub fn with_forge(mut self, forge: impl Forge + 'static) -> Self {
        self.inputs.forge = Some(Arc::new(forge));
        self
    }

    /// Reads the state once, and answers every later question from that. It is only for looking.
    #[doc(hidden)]
    pub fn frozen(mut self) -> Result<Self> {
        self.inputs.snapshot = Some(self.inputs.state()?);
        Ok(self)
    }

    /// Refuses a repository that no run could use, such as one without its base branch.
    #[doc(hidden)]
    pub fn check_repository(&self) -> Result<()> {
        self.inputs.refuse_hidden_tests_without_git()?;
        self.inputs.persons_tests()?;
        self.inputs.repo_config().map(drop)
    }

    /// Says which of a person's held-out tests are for none of the goals `ids`.
    #[doc(hidden)]
    pub fn stray_held_out(&self, ids: &[&str]) -> Option<String> {
        self.inputs.persons_tests().ok()??.strays(ids)
    }

    /// Makes the folder of its state, which git ignores.
    #[doc(hidden)]
    pub fn create_state_folder(&self) -> Result<()> {
        Ok(self.assignment().layout().create()?)
    }

    /// What it works on.
    pub fn assignment(&self) -> &Assignment {
        &self.inputs.assignment
    }

    /// Takes the project's lock, and clears up after a foreman that was killed.
    pub fn begin(&self) -> Result<Shift<'_>> {
        Shift::begin(&self.inputs)
    }

    /// Looks at the goals, git, the agents and the forge. It changes nothing.
    pub fn doctor(&self) -> Result<Vec<Diagnosis>> {
        doctor::diagnose(&self.inputs)
    }

    /// Every goal, in the order listed.
    pub fn status(&self) -> Result<Vec<Standing>> {
        Ok(Standing::all(self.assignment(), &*self.inputs.state()?))
    }

    /// One goal.
    pub fn standing(&self, id: &str) -> Result<Standing> {
        let goal = self.inputs.goal(id)?;
        Ok(Standing::of(
            &self.inputs.assignment,
            &goal,
            &*self.inputs.state()?,
        ))
    }

    /// What shows that each passed goal has passed.
    pub fn proofs(&self) -> Result<Vec<(&Goal, Proof)>> {
        let state = self.inputs.state()?;
        let records = self
            .inputs
            .assignment
            .goals
            .iter()
            .map(|goal| (goal, state.record(&goal.id)));
        let passed = records.filter(|(_, record)| record.progress.is_passed());
        Ok(passed
            .map(|(goal, record)| (goal, Proof::of(goal, record)))
            .collect())
    }

    /// The goals that a run would take up, in the order in which one job would do them.
    pub fn order(&self, options: &RunOptions) -> Result<Vec<Standing>> {
        let state = self.inputs.state()?;
        let queue = Queue::new(&self.inputs.assignment, &state, options)?;
        Ok(queue
            .forecast(&state)
            .into_iter()
            .map(|goal| Standing::of(&self.inputs.assignment, goal, &state))
            .collect())
    }

    /// How things stand, as a run that ended now would put it.
    pub fn summary(&self) -> Result<RunSummary> {
        let state = self.inputs.state()?;
        Ok(Queue::of_all(&self.inputs.assignment, &state)?.summary(&self.inputs, &state, None))
    }

    /// The content of `report.html`, for a caller that has more to add.
    pub fn report(&self, summary: &RunSummary) -> Result<Report> {
        report::build(
            &self.inputs.assignment,
            &*self.inputs.state()?,
            summary,
            self.inputs.clock,
        )
    }

    /// One goal's part of the report, if `id` is a goal.
    #[doc(hidden)]
    pub fn item(&self, id: &str) -> Result<Option<Item>> {
        let (assignment, state) = (self.assignment(), self.inputs.state()?);
        let goal = assignment.goals.iter().find(|goal| goal.id.as_str() == id);
        Ok(goal.map(|goal| {
            let standing = Standing::of(assignment, goal, &state);
            report::item(
                &assignment.layout(),
                goal,
                &standing,
                state.record(&goal.id),
            )
        }))
    }

    /// Those of `paths` that are harness by their names, or that the verifier has found to be.
    #[doc(hidden)]
    pub fn harness_among<'p>(
        &self,
        paths: impl Iterator<Item = &'p str>,
    ) -> Result<HashSet<String>> {
        let (state, tests) = (self.inputs.state()?, self.assignment().settings.tests());
        let seen = state.records().map(|(_, record)| &record.details.evidence);
        let found: HashSet<_> = seen
            .flat_map(|it| it.changed_tests.iter().chain(&it.added_tests))
            .map(String::as_str)
            .collect();
        let harness =
            paths.filter(|it| tests.contains(it) || is_settings(it) || found.contains(it));
        Ok(harness.map(str::to_owned).collect())
    }

    /// The logs of a goal's agents and of its checks, oldest first.
    pub fn logs(&self, id: &str) -> Result<Vec<Utf8PathBuf>> {
        Ok(self.logs_of(&self.inputs.goal(id)?.id))
    }

    /// The same, of work that may be no goal any more.
    #[doc(hidden)]
    pub fn logs_of(&self, id: &GoalId) -> Vec<Utf8PathBuf> {
        let layout = self.inputs.assignment.layout();
        // These tell of held-out tests.
        let hidden = self.refuse_agents().is_ok().then(|| layout.hidden());
        let layouts = hidden.iter().chain([&layout]);
        let mut logs = Vec::from_iter(layouts.flat_map(|it| it.output_of(id)));
        logs.retain(|path| path.extension() == Some("log"));
        logs.sort_by_cached_key(|path| {
            (
                path.metadata().and_then(|file| file.modified()).ok(),
                path.clone(),
            )
        });
        logs
    }

    /// Unblocks a goal with a person's answer, which its next prompt carries.
    pub fn answer(&self, id: &str, text: &str) -> Result<Standing> {
        self.post(id, "answered", |_| Some(Command::Answer(text.to_owned())))
    }

    /// Gives a failed or blocked goal fresh attempts.
    pub fn retry(&self, id: &str) -> Result<Standing> {
        self.post(id, "retried", |_| Some(Command::Retry))
    }

    /// Records a person's review of the commit that the goal has up for review.
    pub fn review(&self, id: &str, verdict: ReviewVerdict, body: &str) -> Result<Standing> {
        self.post(id, "reviewed", |head| {
            Some(Command::Review(Review {
                by: Reviewer::Human,
                head: head?.clone(),
                verdict,
                body: body.to_owned(),
            }))
        })
    }

    /// Approves `work`, which is the goal's commit up for review, or its tree that was refused for
    /// changing tests. The name of the `person` may be empty.
    #[doc(hidden)]
    pub fn approve(&self, id: &str, work: &Oid, person: &str) -> Result<Standing> {
        self.post(id, "approved", |head| {
            Some(match head {
                Some(_) => Command::Review(Review::approval(work.clone(), person)),
                None => Command::AcceptTests(work.clone()),
            })
        })
    }

    /// Has the goal's next prompt carry `text`, though it has asked nothing.
    #[doc(hidden)]
    pub fn add_to_next_turn(&self, id: &str, text: &str) -> Result<()> {
        self.inputs.refuse_agents()?;
        Inbox::of(&self.assignment().layout()).post(
            self.inputs.clock.now(),
            self.inputs.goal(id)?.id.clone(),
            Command::Answer(text.to_owned()),
        )
    }

    /// More of each goal that has a record, by its id.
    #[doc(hidden)]
    pub fn insights(&self) -> Result<HashMap<String, Insight>> {
        Ok(self
            .inputs
            .state()?
            .records()
            .map(|(id, record)| (id.to_string(), Insight::of(record)))
            .collect())
    }

    /// Hands `look` which goals have been worked on.
    #[doc(hidden)]
    pub fn with_started<T>(&self, look: impl FnOnce(Started<'_>) -> T) -> Result<T> {
        Ok(look(Started::of(&*self.inputs.state()?)))
    }

    /// Whether a shift of this project is going.
    #[doc(hidden)]
    pub fn is_at_work(&self) -> bool {
        ProjectLock::is_held_for(&self.assignment().layout())
    }

    /// The branch that a shift would merge into; none without git.
    #[doc(hidden)]
    pub fn base_branch(&self) -> Result<Option<String>> {
        Ok(self.inputs.repo_config()?.map(|config| config.base_branch))
    }

    /// The repository, with the access to its remote that the settings give.
    #[doc(hidden)]
    pub fn with_remote_access(&self, repo: &Repo) -> Repo {
        self.inputs.with_remote_access(repo)
    }

    /// Refuses a caller that waypost started, which may change nothing.
    #[doc(hidden)]
    pub fn refuse_agents(&self) -> Result<()> {
        self.inputs.refuse_agents()
    }

    /// What the goals have changed.
    #[doc(hidden)]
    pub fn history(&self) -> Result<History> {
        History::read(&self.inputs)
    }

    /// Lands a verified revert of the goal, and returns that commit. `staying` gives the other done
    /// goals, whose checks must pass without it unless one of them retires those.
    #[doc(hidden)]
    pub fn undo(
        &self,
        id: &str,
        staying: &dyn Fn() -> Result<Vec<Goal>>,
        observer: &dyn Fn(&str),
    ) -> Result<Oid> {
        history::undo(&self.inputs, id, staying, observer)
    }

    /// `command` is given the commit that the goal has up for review, if it has one.
    fn post(
        &self,
        id: &str,
        verb: &str,
        command: impl FnOnce(Option<&Oid>) -> Option<Command>,
    ) -> Result<Standing> {
        let inputs = &self.inputs;
        inputs.refuse_agents()?;
        let (goal, state) = (inputs.goal(id)?, inputs.state()?);
        let record = state.record(&goal.id);
        let fits = |command: &Command| {
            record
                .progress
                .after(command.outcome(), inputs.policy())
                .is_some()
        };
        let Some(command) = command(record.progress.stage.up_for_review()).filter(fits) else {
            return Err(
                Standing::of(&inputs.assignment, &goal, &state).cannot(&format!("be {verb}"))
            );
        };
        let is_review = matches!(command, Command::Review(_));
        Inbox::of(&inputs.assignment.layout()).post(
            inputs.clock.now(),
            goal.id.clone(),
            command,
        )?;
        if is_review {
            // So that it reaches the pull request now. Failing that, the next shift delivers it.
            drop(self.begin());
        }
        self.standing(id)
    }
}
