use std::fmt;
use std::sync::Arc;

use camino::Utf8PathBuf;
use waypost_core::Clock;
use waypost_process::Launcher;
use waypost_report::Report;

use crate::agent::{Agent, ReviewVerdict};
use crate::config::{AgentSettings, Goal, Permissions};
use crate::engine::Tags;
use crate::forge::Forge;
use crate::machine::{Outcome, Policy, Reviewer};
use crate::store::{Inbox, Message, Review, State};
use crate::supervisor::{Queue, mail};
use crate::{Assignment, Error, Proof, Result, RunOptions, RunSummary, Shift, Standing, report};

/// A project's supervisor. Its own methods only read, or leave word, so they work while a run is
/// going; what moves goals is on the [`Shift`] that [`Foreman::begin`] returns.
pub struct Foreman {
    pub(crate) assignment: Assignment,
    pub(crate) clock: Clock,
    pub(crate) launcher: Launcher,
    pub(crate) implementer: Arc<dyn Agent>,
    pub(crate) reviewer: Option<Arc<dyn Agent>>,
    pub(crate) forge: Option<Arc<dyn Forge>>,
}

impl fmt::Debug for Foreman {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Foreman")
            .field("assignment", &self.assignment)
            .finish_non_exhaustive()
    }
}

impl Foreman {
    /// A foreman whose children start from `launcher`'s environment.
    pub fn new(assignment: Assignment, clock: Clock, launcher: Launcher) -> Self {
        // From the root: in a worktree, a program would be whatever the last agent made of it.
        let agent = |settings: &AgentSettings| -> Arc<dyn Agent> {
            Arc::new(settings.clone().found_from(&assignment.root))
        };
        Self {
            implementer: agent(&assignment.settings.implementer),
            reviewer: assignment.settings.reviewer.as_ref().map(agent),
            forge: None,
            assignment,
            clock,
            launcher,
        }
    }

    /// Uses this implementer in place of the one in the settings.
    #[must_use]
    pub fn with_implementer(self, agent: impl Agent + 'static) -> Self {
        Self {
            implementer: Arc::new(agent),
            ..self
        }
    }

    /// Uses this reviewer in place of the one in the settings.
    #[must_use]
    pub fn with_reviewer(self, agent: impl Agent + 'static) -> Self {
        Self {
            reviewer: Some(Arc::new(agent)),
            ..self
        }
    }

    /// Uses this forge, which merges on the settings' `remote`, in place of the one they name.
    #[must_use]
    pub fn with_forge(self, forge: impl Forge + 'static) -> Self {
        Self {
            forge: Some(Arc::new(forge)),
            ..self
        }
    }

    /// What it works on.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// Takes the root's lock, and clears up after a foreman that was killed.
    pub fn begin(&self) -> Result<Shift<'_>> {
        Shift::begin(self)
    }

    /// Every goal, in the order listed.
    pub fn status(&self) -> Result<Vec<Standing>> {
        Ok(self.standings(&self.state()?))
    }

    /// One goal.
    pub fn standing(&self, id: &str) -> Result<Standing> {
        let goal = self.goal(id)?;
        Ok(Standing::of(
            &self.assignment,
            goal,
            self.state()?.record(&goal.id),
        ))
    }

    /// What shows that each passed goal has passed.
    pub fn proofs(&self) -> Result<Vec<(&Goal, Proof)>> {
        let state = self.state()?;
        let records = self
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
        let state = self.state()?;
        let order = Queue::new(&self.assignment, &state, options)?.forecast(&state);
        Ok(order
            .into_iter()
            .map(|goal| Standing::of(&self.assignment, goal, state.record(&goal.id)))
            .collect())
    }

    /// How things stand, as a run that ended now would put it.
    pub fn summary(&self) -> Result<RunSummary> {
        let state = self.state()?;
        Ok(RunSummary::of(
            self,
            &state,
            &Queue::new(&self.assignment, &state, &RunOptions::default())?,
            None,
        ))
    }

    /// The content of `report.html`, for a caller that has more to add.
    pub fn report(&self, summary: &RunSummary) -> Result<Report> {
        report::build(&self.assignment, &self.state()?, summary, self.clock)
    }

    /// The logs of a goal's agents and of its gates, oldest first.
    pub fn logs(&self, id: &str) -> Result<Vec<Utf8PathBuf>> {
        let (layout, id) = (self.assignment.layout(), &self.goal(id)?.id);
        let entries = |folder: Utf8PathBuf| {
            folder
                .read_dir_utf8()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.into_path())
        };
        let gates = entries(layout.evidence(id.as_str()))
            .filter(|folder| folder.file_name() != Some("before"));
        let mut logs: Vec<_> = entries(layout.logs(id))
            .chain(gates.flat_map(entries))
            .collect();
        logs.retain(|path| path.extension() == Some("log"));
        logs.sort_by_cached_key(|path| {
            (
                path.metadata().and_then(|file| file.modified()).ok(),
                path.clone(),
            )
        });
        Ok(logs)
    }

    /// Unblocks a goal with a person's answer, which its next prompt carries.
    pub fn answer(&self, id: &str, text: &str) -> Result<Standing> {
        self.leave_word(id, "answered", |_| Some(Message::Answer(text.to_owned())))
    }

    /// Gives a failed or blocked goal fresh attempts.
    pub fn retry(&self, id: &str) -> Result<Standing> {
        self.leave_word(id, "retried", |_| Some(Message::Retry))
    }

    /// Records a person's review of the commit that the goal has up for review.
    pub fn review(&self, id: &str, verdict: ReviewVerdict, body: &str) -> Result<Standing> {
        self.leave_word(id, "reviewed", |head| {
            Some(Message::Review(Review {
                by: Reviewer::Human,
                head: head?.clone(),
                verdict,
                body: body.to_owned(),
            }))
        })
    }

    fn leave_word(
        &self,
        id: &str,
        verb: &str,
        message: impl FnOnce(Option<&waypost_git::Oid>) -> Option<Message>,
    ) -> Result<Standing> {
        self.refuse_agents()?;
        let (goal, state) = (self.goal(id)?, self.state()?);
        let record = state.record(&goal.id);
        let fits = |message: &Message| {
            record
                .progress
                .after(mail::outcome(message), self.policy())
                .is_some()
        };
        let Some(message) = message(record.progress.stage.head()).filter(fits) else {
            return Err(out_of_order(
                &Standing::of(&self.assignment, goal, record),
                &format!("be {verb}"),
            ));
        };
        let is_review = matches!(message, Message::Review(_));
        Inbox::of(&self.assignment.layout()).post(self.clock.now(), goal.id.clone(), message)?;
        if is_review {
            // So that it reaches the pull request now. Failing that, the next shift delivers it.
            drop(self.begin());
        }
        self.standing(id)
    }

    /// An agent, or a check that it wrote, must not be its own judge.
    pub(crate) fn refuse_agents(&self) -> Result<()> {
        if self.launcher.var("WAYPOST_ROLE").is_none()
            && !Tags::of(&self.assignment.layout())
                .work
                .is_on(&self.launcher)
        {
            return Ok(());
        }
        Err(Error::refused(
            "an agent that waypost started (WAYPOST_ROLE) may not review, merge, answer or pass a goal",
            "leave that to the foreman or to a person",
        ))
    }

    pub(crate) fn goal(&self, id: &str) -> Result<&Goal> {
        self.assignment.goals.get(id).map_err(Error::Refused)
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy {
            max_attempts: self.assignment.settings.limits.max_attempts.get(),
            ask: self.assignment.settings.permissions == Permissions::Ask,
            git: self.assignment.uses_git(),
        }
    }

    pub(crate) fn launcher_for_work(&self) -> Launcher {
        let tokens = self
            .assignment
            .settings
            .version_control
            .forge
            .token_variables();
        waypost_git::without_repository_vars(self.launcher.clone()).without_vars(tokens)
    }

    pub(crate) fn standings(&self, state: &State) -> Vec<Standing> {
        self.assignment
            .goals
            .iter()
            .map(|goal| Standing::of(&self.assignment, goal, state.record(&goal.id)))
            .collect()
    }

    /// The state as the next shift will find it, once it has read its mail.
    pub(crate) fn state(&self) -> Result<State> {
        let layout = self.assignment.layout();
        let letters = Inbox::of(&layout).letters()?;
        let mut state = State::read(&layout)?;
        let renewals = self
            .assignment
            .goals
            .iter()
            .filter(|goal| mail::is_renewed(goal, state.record(&goal.id)));
        let mut words: Vec<_> = renewals
            .map(|goal| (goal.id.clone(), Outcome::Renewed))
            .collect();
        words.extend(
            letters
                .into_iter()
                .map(|(_, letter)| (letter.goal, mail::outcome(&letter.message))),
        );
        for (id, outcome) in words {
            let mut record = state.record(&id).clone();
            if let Some(progress) = record.progress.after(outcome, self.policy()) {
                record.progress = progress;
                state.set(&id, record);
            }
        }
        Ok(state)
    }
}

pub(crate) fn out_of_order(standing: &Standing, wish: &str) -> Error {
    let Standing { id, status, .. } = standing;
    let why = standing
        .detail
        .as_ref()
        .map_or(String::new(), |detail| format!(" ({detail})"));
    let help = standing
        .next
        .as_ref()
        .map_or("nothing is left to do for it".to_owned(), |next| {
            format!("the next step is `{next}`")
        });
    Error::refused(
        format!("{id} is {status}{why}, so it cannot {wish} now"),
        help,
    )
}
