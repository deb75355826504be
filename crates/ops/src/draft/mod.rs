//! From an idea to a project: an agent writes the plan, and nothing in the plan is run.

mod reply;

use std::fmt;

use camino::Utf8Path;
use waypost_agent::{Agent, AgentRole, Reply, Setback, Turn, TurnFiles};
use waypost_core::text::one_line;
use waypost_core::{Problem, file};
use waypost_git::{Oid, Repo};
use waypost_kernel::phases::Recon;
use waypost_plan::{Plan, ProjectFacts};
use waypost_process::{Ending, Launcher};
use waypost_project::{NewPlan, NewProject, Scaffolded, Workspace};

#[doc(hidden)]
pub use self::reply::steps_in;
use self::reply::{Candidate, FORMAT};

/// The first draft and its repairs.
const ROUNDS: u32 = 3;
const FINDINGS_SHOWN: usize = 20;
const NAME_CHARS: usize = 60;
const GOAL_CHARS: usize = 200;

/// An agent that is asked for a plan.
pub struct Drafter<'a> {
    agent: &'a dyn Agent,
    folder: &'a Utf8Path,
    scratch: &'a Utf8Path,
    launcher: &'a Launcher,
    has_tester: bool,
}

impl fmt::Debug for Drafter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drafter")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}

/// A project whose plan an agent drafted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Drafted {
    /// The new project.
    pub project: Scaffolded,
    /// Its plan, which has no lint error and no step begun.
    pub plan: Plan,
    /// What the repairs left weak, such as a step with no check, and files that changed meanwhile.
    pub warnings: Vec<String>,
    /// How many turns it took.
    pub turns: u32,
    /// What they cost, if the agent says.
    pub cost_usd: Option<f64>,
}

impl<'a> Drafter<'a> {
    /// `agent` reads the code in `folder`. Its prompt, its log and its latest draft go to `scratch`.
    pub fn new(
        agent: &'a dyn Agent,
        folder: &'a Utf8Path,
        scratch: &'a Utf8Path,
        launcher: &'a Launcher,
    ) -> Self {
        Self {
            agent,
            folder,
            scratch,
            launcher,
            has_tester: false,
        }
    }

    /// Says whether a tester will write the checks of the steps that have none.
    #[must_use]
    pub fn with_tester(self, has_tester: bool) -> Self {
        Self { has_tester, ..self }
    }

    /// Has a plan for `idea` written and repaired, and scaffolds its project for `owner`, a slug.
    /// `activity` hears what the agent is doing. A refusal creates nothing in `workspace`.
    pub fn draft(
        &self,
        workspace: &Workspace,
        idea: &str,
        owner: &str,
        activity: &mut dyn FnMut(&str),
    ) -> Result<Drafted, Vec<Problem>> {
        let files_before = FilesBefore::snapshot(self.folder, self.launcher);
        let written = self.write(workspace, idea, owner, activity);
        let changed = files_before.and_then(|files_before| files_before.changes());
        let (best, turns, cost_usd) = written.map_err(|problem| {
            changed
                .iter()
                .map(Problem::new)
                .chain([problem])
                .collect::<Vec<_>>()
        })?;
        Ok(Drafted {
            project: workspace.scaffold(&new_project(workspace, idea, owner, &best))?,
            plan: best.plan,
            warnings: changed.into_iter().chain(best.weaknesses).collect(),
            turns,
            cost_usd,
        })
    }

    /// The best plan that the agent gives, with the turns that it took and their cost.
    fn write(
        &self,
        workspace: &Workspace,
        idea: &str,
        owner: &str,
        activity: &mut dyn FnMut(&str),
    ) -> Result<(Candidate, u32, Option<f64>), Problem> {
        let recon = Recon::of(self.folder, self.launcher)?;
        let brief = brief(idea, owner, &recon) + &advice_on_steps(self.has_tester);
        let (facts, today) = (ProjectFacts::new(Some(owner), [owner]), workspace.today());
        let (mut prompt, mut turns, mut cost_usd) = (brief.clone(), 0, None);
        let mut usable = None;
        let last = loop {
            turns += 1;
            let reply = self.ask(&prompt, turns, activity)?;
            cost_usd = [cost_usd, reply.cost_usd]
                .into_iter()
                .flatten()
                .reduce(|a, b| a + b);
            let candidate = Candidate::read(&reply.said, &facts, today, self.has_tester);
            file::replace(&self.scratch.join("PLAN.md"), &candidate.text)?;
            let is_sound = candidate.errors.is_empty() && candidate.weaknesses.is_empty();
            if is_sound || turns == ROUNDS {
                break candidate;
            }
            activity("sending the plan back for repair");
            prompt = format!("{brief}\n{}", repair(&candidate));
            // A repair may make a weak plan worse.
            usable = Some(candidate).filter(|it| it.errors.is_empty()).or(usable);
        };
        let best = match usable {
            _ if last.errors.is_empty() => last,
            Some(earlier) => earlier,
            None => return Err(unusable(&last)),
        };
        Ok((best, turns, cost_usd))
    }

    /// One turn that ended well.
    #[doc(hidden)]
    pub fn ask(
        &self,
        prompt: &str,
        attempt: u32,
        activity: &mut dyn FnMut(&str),
    ) -> Result<Reply, Problem> {
        let files = TurnFiles::create(self.scratch, prompt).map_err(Problem::new)?;
        let mut turn = Turn::new(
            AgentRole::Drafter,
            self.folder,
            prompt,
            &files,
            self.launcher,
        );
        let guides = ["README.md", "AGENTS.md"].map(|name| self.folder.join(name));
        (turn.attempt, turn.to_read) = (attempt, &guides);
        let reply = self
            .agent
            .take_turn(&turn, activity)
            .map_err(Problem::new)?;
        setback(&reply).map_or(Ok(reply), Err)
    }
}

/// The files as they were before the agent started. Only a preset can be made read-only.
struct FilesBefore {
    repo: Repo,
    before: Oid,
}

impl FilesBefore {
    fn snapshot(folder: &Utf8Path, launcher: &Launcher) -> Option<Self> {
        let repo = Repo::discover(folder, launcher).ok()??;
        let before = repo.snapshot(&[]).ok()?;
        Some(Self { repo, before })
    }

    /// Nothing is undone, since the user may be the one who changed them.
    fn changes(&self) -> Option<String> {
        let after = self.repo.snapshot(&[]).ok()?;
        let changes = self.repo.changes(&self.before, &after).ok()?;
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "files changed while the agent was drafting: {}; `git restore --source {} PATH` \
                 brings one back",
                one_line(&paths.join(", "), 400),
                self.before.short()
            )
        })
    }
}

fn brief(idea: &str, owner: &str, recon: &Recon) -> String {
    let quoted: String = idea
        .trim()
        .lines()
        .map(|line| format!("> {line}\n"))
        .collect();
    format!(
        "# Draft a plan\n\n\
         Write the plan for the request below. Coding agents will carry it out, one step each, and a \
         step counts as done only when its checks pass. Read what you need of the code. Change \
         no file, and do none of the work. The owner's slug is `{owner}`.\n\n\
         {quoted}\n{}\n{}\n{FORMAT}",
        recon.context, recon.repo_map
    )
}

/// How to write steps that can be proven, as Markdown for a drafter.
#[doc(hidden)]
pub fn advice_on_steps(has_tester: bool) -> String {
    let checks = match has_tester {
        true => include_str!("with-tester.md"),
        false => include_str!("without-tester.md"),
    };
    format!("\n{}{checks}", include_str!("steps.md"))
}

fn repair(candidate: &Candidate) -> String {
    format!(
        "# Your last draft needs repair\n\n{}\n\nMend these, and reply with the whole plan again. \
         The lines are counted in the draft as it would be saved:\n\n{}",
        listed(candidate.errors.iter().chain(&candidate.weaknesses)),
        candidate.text
    )
}

fn listed<'a>(findings: impl Iterator<Item = &'a String>) -> String {
    let shown: Vec<_> = findings
        .take(FINDINGS_SHOWN)
        .map(|it| format!("- {it}"))
        .collect();
    shown.join("\n")
}

fn unusable(last: &Candidate) -> Problem {
    let errors = listed(last.errors.iter());
    Problem::new(format!(
        "the agent gave no usable plan in {ROUNDS} turns:\n{errors}"
    ))
}

fn setback(reply: &Reply) -> Option<Problem> {
    Some(Problem::new(match (&reply.setback, reply.ending) {
        (Some(Setback::TryLater(Some(reset))), _) => {
            format!("the agent has reached its rate limit; try again after {reset}")
        }
        (Some(Setback::TryLater(None)), _) => {
            "the agent has reached its rate limit; try again later".to_owned()
        }
        (Some(Setback::Outage(why)), _) => {
            format!("the agent cannot reach its model; try again later: {why}")
        }
        (Some(Setback::Unavailable(why)), _) => why.clone(),
        (Some(Setback::Escalation { detail, .. }), _) => {
            format!("the agent asks: {}", one_line(detail, 1000))
        }
        (_, Some(ending)) if ending != Ending::Exited(0) => format!("the agent {ending}"),
        _ => return None,
    }))
}

fn new_project(workspace: &Workspace, idea: &str, owner: &str, best: &Candidate) -> NewProject {
    let name = best
        .name
        .clone()
        .unwrap_or_else(|| one_line(idea, NAME_CHARS));
    let today = workspace.today();
    let mut new = NewProject::with_defaults(&name, &one_line(idea, GOAL_CHARS), owner, today);
    new.good_looks_like = Some(one_line(idea, usize::MAX));
    new.next_action =
        Some("Read PLAN.md, above all its `verify:` lines, then run `waypost drive`.".into());
    new.source_of_truth = workspace.identity();
    new.plan = NewPlan::Text(best.text.clone());
    // The plan is paid for, so a name that is taken must not lose it.
    let (folders, slug) = (workspace.folders(), new.slug.clone());
    let is_taken = |slug: &str| {
        let names = [slug.to_owned(), format!("{today}-{slug}")];
        folders
            .iter()
            .any(|folder| names.iter().any(|name| folder.dir().ends_with(name)))
    };
    let others = (2..).map(|number| format!("{slug}-{number}"));
    new.slug = [slug.clone()]
        .into_iter()
        .chain(others)
        .find(|it| !is_taken(it))
        .unwrap_or(new.slug);
    new
}
