use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use camino::{Utf8Component, Utf8Path};
use schemars::JsonSchema;
use serde::Deserialize;
use waypost_core::{Problem, file};
use waypost_git::is_valid_branch;
use waypost_verify::change::TestPaths;
use waypost_verify::check::{Lines, Origin};
use waypost_worker::{JobKind, WorkerSettings};

use super::json::{self, Version};
use super::sandbox::{self, SandboxSettings};
use super::{AgentSettings, ForgeSettings, Priority, Program, ProofSettings, VersionControl};

/// The foreman's settings, `.supervisor/project.json`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// This file's JSON Schema, for editors.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    #[serde(default)]
    schema_version: Version,
    /// The project's name, for prompts and reports.
    pub name: Option<String>,
    /// Files that every implementer is told to read.
    #[serde(default)]
    pub sources: Vec<String>,
    /// Decisions that no implementer may reopen.
    #[serde(default)]
    pub frozen_decisions: Vec<String>,
    /// The agent that does the work. It may be left out where `--agent` names it.
    #[serde(default = "Settings::no_agent")]
    pub implementer: AgentSettings,
    /// Agents that take over, in this order, while the implementer is rate-limited or unavailable.
    #[serde(default)]
    pub fallback: Vec<AgentSettings>,
    /// An agent that gets the attempts that are left, once two in a row have failed.
    pub stronger: Option<AgentSettings>,
    /// An agent that reviews the work. With none, the checks are the review.
    pub reviewer: Option<AgentSettings>,
    /// An agent that writes the checks of each goal that has none, before the work begins.
    pub tester: Option<AgentSettings>,
    /// A folder outside the repository, with tests in `<goal's id>/` that the implementer never sees.
    pub held_out: Option<String>,
    /// Confines agents, `setup`, checks and hooks to their own folders.
    #[serde(default, deserialize_with = "sandbox::switch_or_object")]
    #[schemars(with = "Option<sandbox::Written>")]
    pub sandbox: Option<SandboxSettings>,
    /// Other machines that run agents and checks.
    pub workers: Option<WorkerSettings>,
    /// Ignored files, such as `.env`, copied into each working copy and never committed.
    #[serde(default)]
    pub copy: Vec<String>,
    /// Shell lines that make a working copy ready, such as `npm ci`.
    #[serde(default)]
    pub setup: Vec<String>,
    /// All the files that `setup` depends on. It then runs once in each folder, and again when they change.
    pub setup_inputs: Option<Vec<String>>,
    /// Shell lines that every goal must pass, after its own.
    #[serde(default)]
    pub verify: Vec<String>,
    /// Shell lines run only on the merged base.
    #[serde(default)]
    pub post_merge: Vec<String>,
    /// How long one line may run.
    #[serde(default = "half_an_hour")]
    pub verify_timeout_seconds: NonZeroU64,
    /// Whether to make sure that the tests read the tree that they run in, and not the user's checkout.
    #[serde(default = "yes")]
    pub check_isolation: bool,
    /// Where the tests are. Default: the usual folders and file names.
    pub test_paths: Option<Vec<String>>,
    /// The JUnit XML files that the checks write, as paths or patterns, for a runner that waypost does not know.
    #[serde(default)]
    pub junit: Vec<String>,
    /// How hard work is questioned, and what may merge with no person.
    #[serde(default)]
    pub proof: ProofSettings,
    /// Paths that no goal may change.
    #[serde(default)]
    pub protected_paths: Vec<String>,
    /// A program and its arguments, which a drive starts with one JSON object on standard input when it needs a person, a step fails, or it ends.
    #[serde(default)]
    pub notify: Vec<String>,
    /// Whether a person approves each merge.
    #[serde(default)]
    pub permissions: Permissions,
    /// The run is complete when the goals of this priority or higher have passed. Default: all.
    pub stop_priority: Option<Priority>,
    /// What a goal and a run may use.
    #[serde(default)]
    pub limits: Limits,
    /// How work reaches the base branch.
    #[serde(default)]
    pub version_control: VersionControl,
}

fn half_an_hour() -> NonZeroU64 {
    NonZeroU64::MIN.saturating_add(1799)
}

fn yes() -> bool {
    true
}

/// Whether a person approves each merge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Permissions {
    /// No routine approval is asked for.
    #[default]
    FullAuto,
    /// Each merge waits for a person's review.
    Ask,
}

/// What a goal and a run may use.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Limits {
    /// Attempts per goal, counted across runs.
    pub max_attempts: NonZeroU32,
    /// Goals worked on side by side. Where agents run on workers, the default is twice their slots.
    pub jobs: NonZeroUsize,
    /// Checks run side by side on one machine.
    pub check_jobs: NonZeroUsize,
    /// How many waiting merges are checked together.
    pub merge_batch: NonZeroUsize,
    /// How often a failing project `verify` line is run again.
    pub reruns: u32,
    /// Once a run has cost this much, no agent is started.
    pub max_cost_usd: Option<f64>,
    /// Once a run has taken this long, no agent is started.
    pub max_minutes: Option<f64>,
    /// Work that adds a larger file is sent back, unless the goal names it as a deliverable.
    #[serde(rename = "maxNewFileMiB")]
    pub max_new_file_mib: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_attempts: NonZeroU32::MIN.saturating_add(3),
            jobs: NonZeroUsize::MIN,
            check_jobs: NonZeroUsize::MIN,
            merge_batch: NonZeroUsize::MIN,
            reruns: 1,
            max_cost_usd: None,
            max_minutes: None,
            max_new_file_mib: 10,
        }
    }
}

impl Settings {
    /// The defaults, with this implementer.
    pub fn new(implementer: AgentSettings) -> Self {
        Self {
            schema: None,
            schema_version: Version,
            name: None,
            sources: Vec::new(),
            frozen_decisions: Vec::new(),
            implementer,
            fallback: Vec::new(),
            stronger: None,
            reviewer: None,
            tester: None,
            held_out: None,
            sandbox: None,
            workers: None,
            copy: Vec::new(),
            setup: Vec::new(),
            setup_inputs: None,
            verify: Vec::new(),
            post_merge: Vec::new(),
            verify_timeout_seconds: half_an_hour(),
            check_isolation: yes(),
            test_paths: None,
            junit: Vec::new(),
            proof: ProofSettings::default(),
            protected_paths: Vec::new(),
            notify: Vec::new(),
            permissions: Permissions::default(),
            stop_priority: None,
            limits: Limits::default(),
            version_control: VersionControl::default(),
        }
    }

    /// Stands for an implementer that nobody has named.
    #[doc(hidden)]
    pub fn no_agent() -> AgentSettings {
        Program::Command(Vec::new()).into()
    }

    /// Whether they name an implementer.
    pub fn has_implementer(&self) -> bool {
        self.implementer.program != Self::no_agent().program
    }

    /// Reads the settings of `root`, if it has any.
    pub fn read(root: &Utf8Path) -> Result<Option<Self>, Problem> {
        let path = root.join(".supervisor/project.json");
        let text = file::optional(file::read_decoded(&path))?;
        text.map(|text| Self::parse(&path, &text)).transpose()
    }

    pub(crate) fn parse(path: &Utf8Path, text: &str) -> Result<Self, Problem> {
        let mut settings: Self = json::parse(path, text)
            .map_err(|other| json::misplaced_list(path, text, &Self::schema()).unwrap_or(other))?;
        if let Some(workers) = settings.workers_for(JobKind::Turn)
            && json::parse::<serde_json::Value>(path, text)?["limits"]["jobs"].is_null()
        {
            // A step that waits for its merge uses no slot.
            let slots = workers.total_slots();
            settings.limits.jobs = slots.saturating_add(slots.get());
        }
        match settings.mistake() {
            Some((key, problem)) => {
                let line = json::line_with(text, &[key]).unwrap_or(1);
                Err(problem.in_file(path).at_line(text, line))
            }
            None => Ok(settings),
        }
    }

    /// The JSON Schema of `project.json`.
    pub fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).into()
    }

    /// The workers, if jobs of this kind go to them.
    pub(crate) fn workers_for(&self, kind: JobKind) -> Option<&WorkerSettings> {
        self.workers.as_ref().filter(|it| it.sends(kind))
    }

    /// How many checks may run side by side, on all machines together.
    pub(crate) fn checks_at_once(&self) -> usize {
        let on_each = self.limits.check_jobs;
        self.workers_for(JobKind::Check)
            .map_or(on_each.get(), |it| it.total_checks(on_each))
    }

    /// The lines that make a folder ready, for others to be added to.
    pub(crate) fn setup_lines(&self) -> Lines<'_> {
        Lines::with_reruns(self.limits.reruns).and(Origin::Setup, &self.setup)
    }

    /// All that work must pass, given its `own` lines.
    pub(crate) fn lines_with<'a>(&'a self, own: impl IntoIterator<Item = &'a String>) -> Lines<'a> {
        self.setup_lines()
            .and(Origin::Change, own)
            .and(Origin::Project, &self.verify)
    }

    pub(crate) fn tests(&self) -> TestPaths {
        TestPaths::new(self.test_paths.as_deref())
    }

    /// What the types cannot rule out, and the key it is under.
    pub(crate) fn mistake(&self) -> Option<(&'static str, Problem)> {
        let control = &self.version_control;
        let leaves_root = |path: &&String| {
            let mut parts = Utf8Path::new(path).components();
            !parts.all(|part| matches!(part, Utf8Component::Normal(_) | Utf8Component::CurDir))
        };
        let lines = [
            ("setup", &self.setup),
            ("verify", &self.verify),
            ("postMerge", &self.post_merge),
        ];
        let caps = [
            ("maxCostUsd", self.limits.max_cost_usd),
            ("maxMinutes", self.limits.max_minutes),
        ];
        let (key, message, help) = if let Some(path) = self.copy.iter().find(leaves_root) {
            (
                "copy",
                format!("`{path}` is not inside the root"),
                "name it from the root, as in `.env`",
            )
        } else if let Some((key, _)) = lines
            .iter()
            .find(|(_, lines)| lines.iter().any(|line| line.trim().is_empty()))
        {
            (
                *key,
                "an empty line always passes".to_owned(),
                "fill it in or remove it",
            )
        } else if let Some((key, _)) = caps
            .iter()
            .find(|(_, cap)| cap.is_some_and(|cap| cap < 0.0))
        {
            (
                *key,
                "a cap cannot be negative".to_owned(),
                "leave it out to have no cap",
            )
        } else if !is_valid_branch(&format!("{}x", control.branch_prefix)) {
            (
                "branchPrefix",
                format!("no branch name can start with `{}`", control.branch_prefix),
                "try `goal/`",
            )
        } else if let Some(base) = control
            .base_branch
            .as_ref()
            .filter(|base| !is_valid_branch(base))
        {
            (
                "baseBranch",
                format!("`{base}` is no branch name"),
                "`git branch` lists the branches",
            )
        } else if control.forge != (ForgeSettings::Local {}) && control.remote.is_none() {
            (
                "forge",
                "this forge needs a remote to push to".to_owned(),
                r#"add "remote": "origin" beside it"#,
            )
        } else if control.forge != (ForgeSettings::Local {}) && self.limits.merge_batch.get() > 1 {
            (
                "mergeBatch",
                "this forge merges pull requests one by one, so it cannot land a batch".to_owned(),
                "leave `mergeBatch` out; `checkJobs` checks merges side by side",
            )
        } else {
            return None;
        };
        Some((key, Problem::new(message).with_advice(help)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_on_a_misplaced_limit_knows_every_limit() {
        let schema = Settings::schema();
        let keys = schema["$defs"]["Limits"]["properties"]
            .as_object()
            .unwrap()
            .keys();
        assert_eq!(Vec::from_iter(keys), json::LIMITS);
    }

    #[test]
    fn a_value_of_the_wrong_kind_is_named_in_plain_words() {
        let (word, object) = ("a word in double quotes", "an object in curly brackets");
        for (setting, wanted) in [
            (r#""permissions": true"#, word),
            (r#""permissions": {}"#, word),
            (r#""permissions": {"ask": true}"#, word),
            (r#""workers": {"engine": null}"#, word),
            (r#""workers": {"engine": ["ssh"]}"#, word),
            (r#""limits": 4"#, object),
            (r#""versionControl": {"forge": "github"}"#, object),
            (r#""versionControl": {"claimSeconds": 86400}"#, "1 to 65535"),
            (r#""reviewer": ["sh", "x"]"#, "`reviewer` cannot be a list"),
            (r#""verify": ["true"], "proof": [1]"#, "`proof` cannot be"),
            (r#""permissions": ask"#, "this is not valid JSON"),
        ] {
            let problem = Settings::parse("f".into(), &format!("{{{setting}}}")).unwrap_err();
            assert!(problem.message().contains(wanted), "{setting}: {problem}");
        }
    }
}
