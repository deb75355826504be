//! Reading a plan and its settings, once, into a foreman's project.

use std::collections::{HashMap, HashSet};
use std::fmt;

use camino::Utf8Path;
use serde::Serialize;
use waypost_core::{Clock, Level, Problem};
use waypost_foreman::config::{AgentSettings, Goal, Goals, Priority, Settings};
use waypost_foreman::{Assignment, Error, Foreman, GoalStatus, Result, RunOptions, Standing};
use waypost_git::Repo;
use waypost_plan::{Schedule, StepStatus};
use waypost_process::Launcher;
use waypost_project::ProjectPlan;
use waypost_verify::finding::some;

use crate::evidence::EvidenceIndex;
use crate::last_look::LastLook;
use crate::location::ProjectLocation;
use crate::next::{self, NextAction};
use crate::{preflight, steps};

/// One project's plan, ready to be driven.
pub struct Drive {
    pub(crate) location: ProjectLocation,
    pub(crate) project: waypost_project::Project,
    pub(crate) plan: ProjectPlan,
    pub(crate) foreman: Foreman,
    pub(crate) repo: Option<Repo>,
    pub(crate) clock: Clock,
    /// What the user should know before it starts.
    pub(crate) notices: Vec<String>,
    pub(crate) launcher: Launcher,
    /// What `STATE.md` said when the plan was read.
    pub(crate) evidence: EvidenceIndex,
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
        let holds = |name: &str| dir.ancestors().find(|above| above.join(name).exists());
        holds(".git").or(holds(".supervisor")).unwrap_or(cwd)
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
        let unusable = |problem| Error::Unusable(vec![problem]);
        let location = ProjectLocation::new(root, dir, clock).map_err(unusable)?;
        let project = waypost_project::Project::open(location.folder.dir()).map_err(unusable)?;
        let plan = project.plan().map_err(unusable)?;
        let mut notices = lint(&plan)?;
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
            .transpose()?
            .flatten();
        settings.name = Some(project.name.clone());
        settings.stop_priority = None;
        settings.version_control.branch_prefix += &format!("{}/", location.name);
        settings
            .protected_paths
            .extend(location.record_paths(repo.as_ref(), clock)?);
        // Not `STATE.md`, whose next action may be another step.
        let record = Some(location.folder.record_path()).filter(|path| path.exists());
        settings
            .sources
            .extend(record.map(|path| location.relative(&path)));

        let purpose = &project.goal;
        let foreman_of = |goals: Vec<Goal>| {
            let done_elsewhere = steps::done_elsewhere(&location.name, &plan.plan, &goals);
            let mut project = Assignment::new(
                &location.root,
                settings.clone(),
                Goals::new(goals).map_err(unusable)?,
            );
            (project.done_elsewhere, project.purpose) = (done_elsewhere, purpose.clone());
            project.name = Some(location.name.clone());
            project.run_command = format!(
                "waypost drive {}{}",
                location.quoted_argument(),
                agent_flag.as_deref().unwrap_or_default()
            );
            project.foreman_flags = vec!["--project".to_owned(), location.argument.clone()];
            Ok::<_, Error>(Foreman::new(project, clock, launcher.clone()))
        };
        let evidence = EvidenceIndex::read(&location).map_err(unusable)?;
        let candidates =
            candidates(&location, &plan, &evidence, schedule.as_ref()).map_err(unusable)?;
        let known = foreman_of(candidates.clone())?.status()?;
        let foreman = foreman_of(steps::reachable(
            &plan.plan,
            clock.today(),
            candidates,
            &audited(&plan, &known),
        ))?;
        notices.extend(preflight::warnings(&plan));
        notices.extend(without_checks(&plan));
        let look = LastLook::new(&plan, repo.clone());
        let foreman = foreman
            .with_last_look(move |goal, is_landing| look.objection(goal.id.as_str(), is_landing));
        Ok(Self {
            location,
            project,
            plan,
            foreman,
            repo,
            clock,
            notices,
            launcher,
            evidence,
        })
    }

    /// The foreman of the steps that can be run now, and of those that passed here.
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
            notices: self.notices.clone(),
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
        .filter(|step| step.verify.is_empty())
        .map(|step| step.id.clone())
        .collect();
    (!ids.is_empty()).then(|| format!("These steps have no check of their own, so their work will be unchecked: {}. Give each a `verify` line.", some(&ids)))
}

/// Refuses errors, and returns the warnings that change what is checked.
fn lint(plan: &ProjectPlan) -> Result<Vec<String>> {
    let findings = plan.plan.lint(&plan.facts);
    let problem = |finding: &waypost_plan::PlanFinding| {
        let problem = Problem::new(&finding.message).in_file(&plan.path);
        finding
            .line
            .map_or(problem.clone(), |line| problem.at_line(&plan.text, line))
    };
    let errors = findings
        .iter()
        .filter(|finding| finding.level == Level::Error)
        .take(20);
    let errors: Vec<_> = errors
        .map(|finding| {
            problem(finding).with_advice(format!(
                "fix the plan; `waypost plan lint` checks it [{}]",
                finding.code
            ))
        })
        .collect();
    if !errors.is_empty() {
        return Err(Error::Unusable(errors));
    }
    let ignored = findings
        .iter()
        .filter(|finding| matches!(finding.code, "plan:field:ignored" | "plan:deadline:unread"))
        .take(20);
    Ok(ignored
        .map(|finding| problem(finding).to_string())
        .collect())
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

/// Every step of the agent's as a goal, with no dependencies yet.
fn candidates(
    location: &ProjectLocation,
    plan: &ProjectPlan,
    evidence: &EvidenceIndex,
    schedule: Option<&Schedule<'_>>,
) -> std::result::Result<Vec<Goal>, Problem> {
    let floats: HashMap<_, _> = schedule
        .iter()
        .flat_map(|schedule| schedule.rows())
        .map(|row| (&row.step.id, row.float_days))
        .collect();
    let goals = plan
        .plan
        .steps()
        .iter()
        .filter(|step| steps::is_agent_step(step))
        .map(|step| {
            let mut goal = steps::goal(&location.name, step, evidence.round_of(step))
                .map_err(|problem| problem.in_file(&plan.path).at_line(&plan.text, step.line))?;
            // Days of float see the people and waits behind a step; within a day, minutes decide.
            goal.priority =
                Priority::nearest(floats.get(&step.id).copied().flatten().unwrap_or(i64::MAX));
            Ok(goal)
        });
    goals.collect()
}

/// The done steps that passed here, or that the audit reopened just before a kill.
fn audited<'a>(plan: &ProjectPlan, known: &'a [Standing]) -> HashSet<&'a str> {
    let done: HashSet<_> = plan
        .plan
        .steps()
        .iter()
        .filter(|step| matches!(step.status, StepStatus::Done(_)))
        .map(|step| step.id.as_str())
        .collect();
    let counts = |goal: &&Standing| {
        goal.status == GoalStatus::Passed || goal.reopened && goal.detail.is_none()
    };
    known
        .iter()
        .filter(counts)
        .map(|goal| goal.id.as_str())
        .filter(|id| done.contains(id))
        .collect()
}
