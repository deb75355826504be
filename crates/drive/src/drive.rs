//! A project's plan and settings, as they were read at one moment.

use std::fmt;
use std::sync::Arc;

use camino::Utf8Path;
use serde::Serialize;
use waypost_core::{Clock, Level, Problem};
use waypost_foreman::config::{AgentSettings, Goals, Settings};
use waypost_foreman::steering::{FromPlan, Started};
use waypost_foreman::{Assignment, Error, Foreman, Result, RunOptions, Standing};
use waypost_git::Repo;
use waypost_ops::{Agreed, HeldEdit};
use waypost_process::Launcher;
use waypost_project::ProjectPlan;
use waypost_verify::finding::some;

use crate::branch::{LastDrive, PlanBranch};
use crate::claims::{ClaimRefs, Holder, Holders};
use crate::evidence::EvidenceIndex;
use crate::location::ProjectLocation;
use crate::next::{self, NextAction};
use crate::replay::Replay;
use crate::{assign, preflight, steps};

/// One project's plan, ready to be driven.
#[derive(Clone)]
pub struct Drive {
    pub(crate) location: ProjectLocation,
    /// With the `held` edits taken back.
    pub(crate) plan: ProjectPlan,
    pub(crate) held: Vec<HeldEdit>,
    /// What is wrong with the plan on disk.
    pub(crate) error: Option<Problem>,
    pub(crate) branch: Option<PlanBranch>,
    pub(crate) foreman: Foreman,
    pub(crate) repo: Option<Repo>,
    pub(crate) clock: Clock,
    /// What the user should know before it starts.
    pub(crate) notices: Vec<String>,
    pub(crate) launcher: Launcher,
    /// What `STATE.md` said when the plan was read.
    pub(crate) evidence: EvidenceIndex,
    /// Steps that prove too big are split.
    pub(crate) replans: bool,
    /// This clone's id in claims.
    pub(crate) clone: Option<String>,
    /// Who had which step when the remote was last asked.
    pub(crate) holders: Holders,
}

impl fmt::Debug for Drive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drive")
            .field("foreman", &self.foreman)
            .finish_non_exhaustive()
    }
}

/// What a drive would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// What the user should know before it starts.
    pub notices: Vec<String>,
    /// The steps that it would run, in the order in which one job would take them.
    pub steps: Vec<Standing>,
    /// What would then be left for others.
    pub next: Vec<NextAction>,
}

impl Drive {
    /// The folder that a drive of the project in `dir` works in, for a user in `cwd`: the git work
    /// tree that holds the project or else, without git, the nearest folder with `.supervisor/`.
    pub fn root_for<'a>(dir: &'a Utf8Path, cwd: &'a Utf8Path) -> &'a Utf8Path {
        let driven = || dir.ancestors().find(|it| it.join(".supervisor").exists());
        waypost_git::top_of(dir).or_else(driven).unwrap_or(cwd)
    }

    /// Reads the project in `dir` and the settings of `root`. `agent` replaces their implementer,
    /// and is enough without them. A plan with lint errors is refused. Nothing is changed.
    pub fn open(
        root: &Utf8Path,
        dir: &Utf8Path,
        agent: Option<AgentSettings>,
        clock: Clock,
        launcher: Launcher,
    ) -> Result<Self> {
        let drive = Self::read(root, dir, agent, clock, launcher)?;
        if drive.error.is_none() {
            return Ok(drive);
        }
        Err(Error::Unusable(errors(
            &ProjectPlan::load(drive.location.folder.dir()).map_err(unusable)?,
        )))
    }

    /// The same, whatever errors the plan has.
    pub(crate) fn read(
        root: &Utf8Path,
        dir: &Utf8Path,
        agent: Option<AgentSettings>,
        clock: Clock,
        launcher: Launcher,
    ) -> Result<Self> {
        let location = ProjectLocation::new(root, dir, clock).map_err(unusable)?;
        let project = waypost_project::Project::open(location.folder.dir()).map_err(unusable)?;
        let mut plan = project.plan().map_err(unusable)?;
        let (error, mut notices) = (errors(&plan).into_iter().next(), ignored_fields(&plan));
        let schedule = plan.plan.schedule(clock.today(), None).ok();
        let notes = schedule.iter().flat_map(|it| it.status(&plan.facts).notes);
        notices.extend(
            notes
                .filter(|it| it.code == "plan:note:parked")
                .map(|it| format!("{}: {}", plan.path, it.message)),
        );
        let written = Settings::read(&location.root).map_err(unusable)?;

        let agent_flag = agent.as_ref().map(|agent| {
            format!(
                " --agent {}",
                shlex::try_quote(&agent.program.name()).unwrap_or_default()
            )
        });
        let mut settings = settings(written, agent, &location.root, &mut notices);

        let uses_git =
            Assignment::new(&location.root, settings.clone(), Goals::default()).uses_git();
        if !uses_git {
            notices.push(format!(
                "Without git, the agent edits {} itself, so leave its files alone until the drive stops. \
                 `waypost foreman git bootstrap` makes a repository instead.",
                location.root
            ));
        }
        // The records are written after Ctrl-C too.
        let repo = uses_git
            .then(|| Repo::discover(&location.root, &launcher.clone().uncancellable()))
            .transpose()
            .map_err(|error| {
                let advice = "waypost needs git 2.38 or later, and a repository that it can read";
                unusable(Problem::new(error).with_advice(advice))
            })?
            .flatten();
        settings.name = Some(project.name.clone());
        settings.stop_priority = None;
        settings.version_control.branch_prefix += &format!("{}/", location.name);
        let records = location.record_paths(repo.as_ref(), clock)?;
        settings.protected_paths.extend(records.clone());
        // Not `STATE.md`, whose next action may be another step.
        let record = Some(location.folder.record_path()).filter(|path| path.exists());
        settings
            .sources
            .extend(record.map(|path| location.relative(&path)));

        notices.extend(preflight::warnings(&plan));

        let mut assignment = Assignment::new(&location.root, settings, Goals::default());
        assignment.records = records;
        (assignment.name, assignment.purpose) = (Some(location.name.clone()), project.goal);
        assignment.run_command = format!(
            "waypost drive {}{}",
            location.quoted_argument(),
            agent_flag.unwrap_or_default()
        );
        assignment.foreman_flags = vec!["--project".to_owned(), location.argument.clone()];
        let agreed = Agreed::read(location.folder.dir())
            .map_err(unusable)?
            .unwrap_or_default();
        let held = agreed.between_drives().review(&plan.plan, |_| false);
        held.iter().for_each(|edit| edit.take_back(&mut plan.plan));
        let last = LastDrive::read(&location)?;
        let branch = last
            .branch
            .zip(repo.as_ref())
            .map(|(branch, repo)| branch.if_in_use(repo))
            .transpose()?
            .flatten();
        let mut drive = Self {
            foreman: Foreman::new(assignment, clock, launcher.clone()),
            evidence: EvidenceIndex::read(&location).map_err(unusable)?,
            location,
            plan,
            held,
            error,
            branch,
            repo,
            clock,
            notices,
            launcher,
            replans: false,
            clone: last.clone,
            holders: Holders::new(),
        };
        if let Some(refs) = ClaimRefs::of(&drive) {
            drive.holders = refs
                .last_seen()?
                .holders(drive.clone.as_deref(), clock.now());
        }
        drive.assign()?;
        Ok(drive)
    }

    /// Confines agents and checks even if the settings do not ask for that.
    #[must_use]
    pub fn in_sandbox(self) -> Self {
        self.with(Assignment::use_sandbox)
    }

    /// Has the implementer's program write the checks of each step that has none, unless the settings name a tester.
    #[must_use]
    pub fn tests_first(self) -> Self {
        self.with(Assignment::use_tester)
    }

    /// Has a drafter split the steps that prove too big.
    pub fn replanning(mut self) -> Result<Self> {
        self.replans = true;
        let mut drive = self.with(|it| it.run_command += " --replan");
        drive.assign().map(|()| drive)
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Assignment)) -> Self {
        let mut assignment = self.foreman.assignment().clone();
        change(&mut assignment);
        self.foreman = Foreman::new(assignment, self.clock, self.launcher.clone());
        self
    }

    /// Lands the steps on `branch`, whichever branch is checked out. If it is new, a run makes it from
    /// the current one. Later drives go on with it until it is merged.
    pub fn on_branch(mut self, branch: &str) -> Result<Self> {
        let no_git = || {
            unusable(
                Problem::new("--branch needs a git repository")
                    .with_advice("leave it out, or run `waypost foreman git bootstrap`"),
            )
        };
        let prefix = &self
            .foreman
            .assignment()
            .settings
            .version_control
            .branch_prefix;
        if prefix.starts_with(&format!("{branch}/")) || branch.starts_with(prefix) {
            return Err(unusable(
                Problem::new(format!(
                    "`{branch}` would be in the way of the steps' own branches, `{prefix}…`"
                ))
                .with_advice("choose another name"),
            ));
        }
        self.branch = PlanBranch::named(
            branch,
            self.branch.take(),
            self.repo.as_ref().ok_or_else(no_git)?,
        )?;
        let mut assignment = self.foreman.assignment().clone();
        assignment.run_command +=
            &format!(" --branch {}", shlex::try_quote(branch).unwrap_or_default());
        if self.branch.is_none() {
            assignment.settings.version_control.base_branch = Some(branch.to_owned());
        }
        self.foreman = Foreman::new(assignment, self.clock, self.launcher.clone());
        self.assign()?;
        Ok(self)
    }

    /// Gives the foreman the goals of the plan, by its state on disk.
    pub(crate) fn assign(&mut self) -> Result<()> {
        self.foreman
            .clone()
            .with_started(|started| self.assign_by(started))?
            .map_err(unusable)
    }

    pub(crate) fn assign_by(&mut self, started: Started<'_>) -> std::result::Result<(), Problem> {
        let mut assignment = self.foreman.assignment().clone();
        assignment.plan = Some(FromPlan {
            lands_locally: self.branch.is_some(),
            records: Some(Arc::new(Replay(self.clock))),
            ..FromPlan::default()
        });
        if let Some(branch) = self.branch.as_ref().filter(|it| it.exists) {
            assignment.settings.version_control.base_branch = Some(branch.name.clone());
        }
        assign::goals(self, started, &mut assignment)?;
        self.foreman = Foreman::new(assignment, self.clock, self.launcher.clone());
        Ok(())
    }

    /// The remote through which other clones may drive this plan too.
    pub(crate) fn shared_remote(&self) -> Option<&str> {
        let remote = &self.foreman.assignment().settings.version_control.remote;
        remote
            .as_deref()
            .filter(|_| self.branch.is_none() && self.repo.is_some())
    }

    /// The other drive that has the step, if this one must leave it alone.
    pub(crate) fn held_by_another(&self, id: &str) -> Option<&Holder> {
        let holder = self
            .holders
            .get(id)
            .filter(|_| self.shared_remote().is_some())?;
        let step = self.plan.plan.step(id)?;
        let mark = steps::mark(&self.location.name, step, self.evidence.round_of(step));
        holder.bars(&mark).then_some(holder)
    }

    /// The plan as it is now, with the held edits taken back.
    pub(crate) fn plan_on_disk(&self) -> std::result::Result<ProjectPlan, Problem> {
        let mut plan = ProjectPlan::load(self.location.folder.dir())?;
        self.held
            .iter()
            .for_each(|edit| edit.take_back(&mut plan.plan));
        Ok(plan)
    }

    /// Gives a failed or blocked step fresh attempts, because a person has set it back to `todo`.
    pub(crate) fn retry_if_stuck(&self, id: &str) {
        // An undone step says `todo` again after a `git stash`, but then it lacks its measured effort too.
        let is_undone = self
            .foreman
            .standing(id)
            .is_ok_and(|goal| goal.reason.as_deref() == Some(steps::UNDONE));
        if !is_undone || self.plan.plan.step(id).is_some_and(steps::is_measured) {
            // Any other is refused, and needs none.
            let _ = self.foreman.retry(id);
        }
    }

    /// What the user should know before it starts.
    pub(crate) fn all_notices(&self) -> impl Iterator<Item = String> {
        let has_tester = self.foreman.assignment().settings.tester.is_some();
        let ids = Vec::from_iter(self.plan.plan.steps().iter().map(|it| it.id.as_str()));
        let was_confined = LastDrive::read(&self.location).is_ok_and(|it| it.had("--sandbox"));
        let unconfined = was_confined && self.foreman.assignment().settings.sandbox.is_none();
        let of_checks = [
            unconfined.then(|| "Warning: the last drive had --sandbox. This one does not, so agents and checks have your rights.".to_owned()),
            without_checks(&self.plan).filter(|_| !has_tester),
            self.foreman.stray_held_out(&ids),
        ];
        self.branch
            .iter()
            .map(PlanBranch::notice)
            .chain(self.notices.clone())
            .chain(of_checks.into_iter().flatten())
    }

    /// `waypost` with `words`, for this project.
    pub(crate) fn command(&self, words: impl fmt::Display) -> String {
        format!(
            "waypost {words} --project {}",
            self.location.quoted_argument()
        )
    }

    /// The project's folder.
    #[doc(hidden)]
    pub fn project_dir(&self) -> &Utf8Path {
        self.location.folder.dir()
    }

    /// The foreman of the steps that can be run now, and of those that were started here.
    pub fn into_foreman(self) -> Foreman {
        self.foreman
    }

    /// What a drive would do. It changes nothing.
    pub fn preview(&self) -> Result<Preview> {
        preflight::refuse_waste(self)?;
        let steps = self.foreman.order(&RunOptions::default())?;
        let will_pass = steps.iter().map(|step| step.id.as_str()).collect();
        let next = next::actions(self, &self.plan, &self.foreman.status()?, &will_pass);
        Ok(Preview {
            notices: self.all_notices().collect(),
            steps,
            next,
        })
    }
}

/// Names the open steps of the agent's that can only end up unchecked.
fn without_checks(plan: &ProjectPlan) -> Option<String> {
    let open = plan
        .plan
        .steps()
        .iter()
        .filter(|step| steps::is_agent_step(step) && step.is_open());
    let ids: Vec<_> = open
        .filter(|step| step.verify.is_empty() && step.parts.is_empty())
        .map(|step| step.id.clone())
        .collect();
    (!ids.is_empty()).then(|| format!("These steps have no check of their own, so their work will be unchecked: {}. Give each a `verify` line, or add --tests-first.", some(&ids)))
}

pub(crate) fn unusable(problem: Problem) -> Error {
    Error::Unusable(vec![problem])
}

/// The first of the plan's lint errors.
pub(crate) fn errors(plan: &ProjectPlan) -> Vec<Problem> {
    let errors = findings(plan, |finding| finding.level == Level::Error);
    errors
        .map(|(code, problem)| {
            problem.with_advice(format!(
                "fix the plan; `waypost plan lint` checks it [{code}]"
            ))
        })
        .collect()
}

/// The warnings that change what is checked.
fn ignored_fields(plan: &ProjectPlan) -> Vec<String> {
    let ignored = findings(plan, |finding| {
        matches!(finding.code, "plan:field:ignored" | "plan:deadline:unread")
    });
    ignored.map(|(_, problem)| problem.to_string()).collect()
}

fn findings(
    plan: &ProjectPlan,
    is_wanted: fn(&waypost_plan::PlanFinding) -> bool,
) -> impl Iterator<Item = (&'static str, Problem)> {
    plan.plan
        .lint(&plan.facts)
        .into_iter()
        .filter(is_wanted)
        .take(20)
        .map(|finding| {
            let problem = Problem::new(&finding.message).in_file(&plan.path);
            (
                finding.code,
                finding
                    .line
                    .map_or(problem.clone(), |line| problem.at_line(&plan.text, line)),
            )
        })
}

fn settings(
    written: Option<Settings>,
    agent: Option<AgentSettings>,
    root: &Utf8Path,
    notices: &mut Vec<String>,
) -> Settings {
    let mut settings = written.unwrap_or_else(|| {
        let found = Settings::detect(root, Settings::no_agent());
        for (key, lines) in [("setup", &found.setup), ("verify", &found.verify)] {
            notices.extend(
                lines
                    .iter()
                    .map(|line| format!("With no .supervisor/project.json, {key} is `{line}`.")),
            );
        }
        if !found.setup.is_empty() && found.setup_inputs.is_none() {
            let advice =
                "If it only installs, `setupInputs` in .supervisor/project.json saves that.";
            notices.push(format!(
                "That setup may build, so it runs before every check. {advice}"
            ));
        }
        found
    });
    if settings.verify.is_empty() {
        notices.push("No test command is set as `verify` in .supervisor/project.json, so a step could break existing code unnoticed.".to_owned());
    }
    agent
        .into_iter()
        .for_each(|agent| settings.implementer.replace_program(agent));
    settings
}
