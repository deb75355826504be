//! Looking for what would stop a run, before it costs anything.

use camino::Utf8Path;
use serde::Serialize;
use waypost_agent::installed_presets;
use waypost_core::text::counted;
use waypost_core::{Level, Problem};
use waypost_process::Launcher;
use waypost_verify::finding::some;

use crate::error::{Error, Result};
use crate::forge::ForgeError;
use crate::inputs::Inputs;
use crate::sandbox::find_means;
use crate::team::Member;
use crate::workspace::git::{RepoConfig, TemporaryWorkspace};

/// One thing that was looked at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// An error stops a run.
    pub level: Level,
    /// What was looked at: `goals`, `git`, `implementer`, `fallback`, `stronger`, `reviewer`,
    /// `tester`, `heldOut`, `sandbox`, `workers`, `forge` or `checks`.
    pub check: &'static str,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Diagnosis {
    fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self {
            level: Level::Ok,
            check,
            message: message.into(),
            fix: None,
        }
    }

    fn warn(check: &'static str, message: impl Into<String>, fix: &str) -> Self {
        Self {
            level: Level::Warn,
            fix: Some(fix.to_owned()),
            ..Self::ok(check, message)
        }
    }

    fn error(check: &'static str, problem: &Problem) -> Self {
        Self {
            level: Level::Error,
            check,
            message: problem.to_string(),
            fix: problem.advice().map(str::to_owned),
        }
    }

    fn of(check: &'static str, result: std::result::Result<String, Problem>) -> Self {
        result.map_or_else(
            |problem| Self::error(check, &problem),
            |message| Self::ok(check, message),
        )
    }
}

pub(crate) fn diagnose(inputs: &Inputs) -> Result<Vec<Diagnosis>> {
    let launcher = inputs.launcher_for_work();
    let mut found = diagnose_goals(inputs);
    found.extend(diagnose_agents(inputs, &launcher));
    let installed: Vec<_> = installed_presets(&launcher)
        .iter()
        .map(ToString::to_string)
        .collect();
    found.extend((!installed.is_empty()).then(|| {
        Diagnosis::ok(
            "implementer",
            format!("installed presets: {}", some(&installed)),
        )
    }));
    if let Err(Error::Unusable(problems)) = inputs.refuse_workers_without_git() {
        found.extend(problems.iter().map(|it| Diagnosis::error("workers", it)));
    }
    let mut config = inputs.repo_config();
    found.extend(
        config
            .as_mut()
            .ok()
            .map(|it| diagnose_sandbox(inputs, it.as_mut()))
            .transpose()?,
    );
    match config {
        Ok(None) => found.push(Diagnosis::ok(
            "git",
            "not used: goals are done in the root itself, one at a time",
        )),
        Ok(Some(config)) => {
            found.extend(diagnose_repository(inputs, &config)?);
            found.extend(diagnose_workers(inputs, &config)?);
        }
        Err(Error::Unusable(problems)) => found.extend(
            problems
                .iter()
                .map(|problem| Diagnosis::error("git", problem)),
        ),
        Err(other) => return Err(other),
    }
    Ok(found)
}

fn diagnose_agents(inputs: &Inputs, launcher: &Launcher) -> Vec<Diagnosis> {
    let (root, team) = (&inputs.assignment.root, &inputs.team);
    let diagnose = |check, member: &Member| {
        if check != "tester" && member.is_sent_out(&inputs.assignment.settings) {
            return Diagnosis::ok(check, "it runs on workers, where its login is not tried");
        }
        let is_logged_in = || {
            member
                .settings
                .as_ref()
                .map_or(Ok(()), |it| it.check_login(root, launcher))
        };
        let ready = member
            .agent
            .check(root, launcher)
            .and_then(|()| is_logged_in());
        Diagnosis::of(check, ready.map(|()| "it can be started".to_owned()))
    };
    let mut found = vec![diagnose("implementer", &team.implementer)];
    found.extend(team.fallback.iter().map(|it| diagnose("fallback", it)));
    // One of them is enough for a run.
    if found.iter().any(|it| it.level == Level::Ok) && inputs.assignment.settings.has_implementer()
    {
        found
            .iter_mut()
            .filter(|it| it.level == Level::Error)
            .for_each(|it| it.level = Level::Warn);
    }
    found.extend(team.stronger.as_ref().map(|it| diagnose("stronger", it)));
    if team.stronger.is_some() && inputs.policy().max_attempts < 3 {
        found.push(Diagnosis::warn(
            "stronger",
            "no attempt is left for it after two have failed",
            "raise `limits.maxAttempts`",
        ));
    }
    found.extend(team.reviewer.as_ref().map(|it| diagnose("reviewer", it)));
    found.extend(team.tester.as_ref().map(|it| diagnose("tester", it)));
    if let Err(Error::Unusable(problems)) = inputs
        .refuse_hidden_tests_without_git()
        .and_then(|()| inputs.persons_tests())
    {
        found.extend(problems.iter().map(|it| Diagnosis::error("heldOut", it)));
    }
    found
}

/// One host that works is enough for a run.
fn diagnose_workers(inputs: &Inputs, config: &RepoConfig) -> Result<Vec<Diagnosis>> {
    let (settings, team) = (&inputs.assignment.settings, &inputs.team);
    if settings.workers.is_none() {
        return Ok(Vec::new());
    }
    let agents = [&team.implementer]
        .into_iter()
        .chain(&team.stronger)
        .chain(&team.reviewer);
    let programs = agents
        .filter(|it| it.is_sent_out(settings))
        .filter_map(|it| it.settings.as_ref()?.first_word())
        // A script in the root is sent with each turn.
        .filter(|it| !Utf8Path::new(it).starts_with(&inputs.assignment.root));
    let tried = TemporaryWorkspace::new(&config.repo, &config.base_branch)?.try_workers(
        settings,
        inputs.launcher_for_work(),
        &Vec::from_iter(programs.map(str::to_owned)),
    );
    let tried = match tried {
        Err(Error::Unusable(problems)) => {
            return Ok(Vec::from_iter(
                problems.iter().map(|it| Diagnosis::error("workers", it)),
            ));
        }
        tried => tried?,
    };
    let level = match tried.iter().any(|it| it.is_ok()) {
        true => Level::Warn,
        false => Level::Error,
    };
    let fix = "each worker needs this version of waypost, git, and the tools that `setup`, the checks and the agents use";
    Ok(Vec::from_iter(tried.into_iter().map(|it| match it {
        Ok(message) => Diagnosis::ok("workers", message),
        Err(message) => Diagnosis {
            level,
            ..Diagnosis::warn("workers", message, fix)
        },
    })))
}

fn diagnose_sandbox(inputs: &Inputs, config: Option<&mut RepoConfig>) -> Result<Diagnosis> {
    const OFF: &str = "off: agents and checks run with your rights";
    Ok(match inputs.sandbox(config) {
        Ok(Some(sandbox)) if let Some(warning) = sandbox.warning() => {
            Diagnosis::warn("sandbox", warning, "check how they are spelt")
        }
        Ok(Some(sandbox)) => {
            Diagnosis::ok("sandbox", format!("on, with {}", sandbox.means().name()))
        }
        Ok(None) => match find_means(&Default::default(), &inputs.launcher) {
            Ok(means) => Diagnosis::warn(
                "sandbox",
                OFF,
                &format!(r#"set "sandbox": true; {} works here"#, means.name()),
            ),
            Err(none) => Diagnosis::warn("sandbox", OFF, none.advice().unwrap_or_default()),
        },
        Err(Error::Unusable(ref problems)) if let [problem] = &problems[..] => {
            Diagnosis::error("sandbox", problem)
        }
        Err(other) => return Err(other),
    })
}

fn diagnose_goals(inputs: &Inputs) -> Vec<Diagnosis> {
    let (goals, settings) = (&inputs.assignment.goals, &inputs.assignment.settings);
    let mut found = vec![match goals.iter().count() {
        0 => Diagnosis::warn(
            "goals",
            "there are none",
            "add them to .supervisor/goals.json",
        ),
        count => Diagnosis::ok(
            "goals",
            format!("{}, with no cycle", counted(count, "goal")),
        ),
    }];
    if settings.verify.is_empty() {
        found.push(Diagnosis::warn(
            "checks",
            "nothing guards what already works",
            "put the project's test command in `verify`",
        ));
        let unchecked = goals.iter().filter(|goal| {
            goal.verify.is_empty()
                && !goal.human_only
                && inputs.team.reviewer.is_none()
                && inputs.team.tester.is_none()
        });
        let ids: Vec<_> = unchecked.map(|goal| goal.id.to_string()).collect();
        let message = format!(
            "these have no check, and will wait for your review: {}",
            some(&ids)
        );
        found.extend(
            (!ids.is_empty())
                .then(|| Diagnosis::warn("checks", message, "give each a `verify` line")),
        );
    }
    // A drive adds paths that need not exist.
    let literal = settings
        .protected_paths
        .iter()
        .filter(|path| inputs.assignment.name.is_none() && !path.contains(['*', '?', '[']));
    let absent: Vec<_> = literal
        .filter(|path| {
            !inputs
                .assignment
                .root
                .join(path.trim_start_matches('/'))
                .exists()
        })
        .cloned()
        .collect();
    let message = format!("these protected paths do not exist: {}", some(&absent));
    found
        .extend((!absent.is_empty()).then(|| {
            Diagnosis::warn("checks", message, "if one is misspelt, it protects nothing")
        }));
    let sources = settings
        .sources
        .iter()
        .chain(goals.iter().flat_map(|goal| &goal.sources));
    let missing: Vec<_> = sources
        .filter(|path| !path.contains("://") && !inputs.assignment.root.join(path).exists())
        .cloned()
        .collect();
    let message = format!("these sources do not exist: {}", some(&missing));
    found.extend(
        (!missing.is_empty()).then(|| Diagnosis::warn("goals", message, "name them from the root")),
    );
    found
}

fn diagnose_repository(inputs: &Inputs, config: &RepoConfig) -> Result<Vec<Diagnosis>> {
    let mut found = vec![Diagnosis::ok(
        "git",
        format!(
            "the base is `{}`; working copies go in {}",
            config.base_branch, config.pool
        ),
    )];
    let mut uncommitted = config.repo.uncommitted()?;
    uncommitted.retain(|path| {
        !path.starts_with(".supervisor/") && !inputs.assignment.settings.copy.contains(path)
    });
    if !uncommitted.is_empty() {
        let message = format!(
            "no working copy will have these uncommitted files: {}",
            some(&uncommitted)
        );
        found.push(Diagnosis::warn(
            "git",
            message,
            "commit what agents and checks need; sources are copied for them",
        ));
    }
    match inputs.hosted_forge(config) {
        Ok(None) => found.push(Diagnosis::ok("forge", "local: pull requests are files")),
        Ok(Some(forge)) => found.push(Diagnosis::of(
            "forge",
            forge
                .check()
                .map(|()| "it lets us in".to_owned())
                .map_err(ForgeError::into_problem),
        )),
        Err(Error::Unusable(problems)) => found.extend(
            problems
                .iter()
                .map(|problem| Diagnosis::error("forge", problem)),
        ),
        Err(other) => return Err(other),
    }
    Ok(found)
}
