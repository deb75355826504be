//! The `workers` setting.

use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::{Command, Engine, Kubernetes, Nomad, Ssh};

/// Where turns and checks run, if not on the machine of the drive.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct WorkerSettings {
    engine: EngineSettings,
    /// For each host.
    pub(crate) slots: NonZeroUsize,
    run: Vec<JobKind>,
    /// How long a worker may take to greet.
    pub(crate) start: Duration,
    /// How long either side may say nothing.
    pub(crate) silence: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum EngineSettings {
    Ssh(Ssh),
    Command(Command),
    Kubernetes(Kubernetes),
    Nomad(Nomad),
}

/// The two kinds of job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum JobKind {
    /// `setup` and the checks.
    #[serde(rename = "checks")]
    Check,
    /// The turns of implementers and reviewers.
    #[serde(rename = "agents")]
    Turn,
}

impl WorkerSettings {
    /// How many jobs may run at once, on all hosts together.
    pub fn total_slots(&self) -> NonZeroUsize {
        let hosts = NonZeroUsize::new(self.hosts().len()).unwrap_or(NonZeroUsize::MIN);
        self.slots.saturating_mul(hosts)
    }

    /// Whether jobs of this kind go to workers.
    #[doc(hidden)]
    pub fn sends(&self, kind: JobKind) -> bool {
        self.run.contains(&kind)
    }

    /// How many checks may run at once, where each machine runs `check_jobs`.
    #[doc(hidden)]
    pub fn total_checks(&self, check_jobs: NonZeroUsize) -> usize {
        self.checks_on_a_host(check_jobs)
            .saturating_mul(self.hosts().len())
    }

    /// A cluster chooses the machine. There the workers themselves keep to `check_jobs`.
    pub(crate) fn checks_on_a_host(&self, check_jobs: NonZeroUsize) -> usize {
        match self.engine().has_machines_as_hosts() {
            true => self.slots.min(check_jobs).get(),
            false => self.slots.get(),
        }
    }

    /// Where jobs can be sent. An engine that chooses the machine by itself counts as one host.
    #[doc(hidden)]
    pub fn hosts(&self) -> Vec<String> {
        self.engine().hosts()
    }

    pub(crate) fn engine(&self) -> &dyn Engine {
        match &self.engine {
            EngineSettings::Ssh(it) => it,
            EngineSettings::Command(it) => it,
            EngineSettings::Kubernetes(it) => it,
            EngineSettings::Nomad(it) => it,
        }
    }
}

/// Other machines that run agents and checks.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"engine": "ssh", "hosts": ["build1"]}"#)]
#[schemars(inline)]
struct Written {
    /// What starts a worker.
    engine: EngineName,
    /// For `ssh`: the hosts, as `ssh` takes them.
    hosts: Option<Vec<String>>,
    /// For `command`: a program and its arguments that end up running `waypost worker`. For `ssh`: what to run on a host. Default there: `["waypost", "worker"]`.
    command: Option<Vec<String>>,
    /// For `kubernetes`: a file with the Job of a worker, from the root of the repository.
    template: Option<String>,
    /// For `nomad`: the parameterized job of a worker.
    job: Option<String>,
    /// How many jobs run at once. For `ssh`, that is on each host. Default: 1.
    slots: Option<NonZeroUsize>,
    /// What is sent to workers. Default: both `agents` and `checks`.
    run: Option<Vec<JobKind>>,
    /// How long a worker may take to start. Default: 60 for `ssh`, else 3600.
    start_seconds: Option<NonZeroU32>,
    /// After how long a silence a worker or its drive counts as gone. Default: 60.
    silence_seconds: Option<NonZeroU32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum EngineName {
    Ssh,
    Command,
    Kubernetes,
    Nomad,
}

impl TryFrom<Written> for WorkerSettings {
    type Error = String;

    fn try_from(mut written: Written) -> Result<Self, String> {
        let engine = match written.engine {
            EngineName::Ssh => EngineSettings::Ssh(Ssh {
                hosts: hosts(written.hosts.take())?,
                command: match written.command.take() {
                    None => vec!["waypost".to_owned(), "worker".to_owned()],
                    command => needed("command", command)?,
                },
            }),
            EngineName::Command => {
                EngineSettings::Command(Command(needed("command", written.command.take())?))
            }
            EngineName::Kubernetes => {
                let file = named("template", written.template.take())?;
                EngineSettings::Kubernetes(Kubernetes::new(file.into()))
            }
            EngineName::Nomad => EngineSettings::Nomad(Nomad(named("job", written.job.take())?)),
        };
        let unused = [
            ("hosts", written.hosts.is_some()),
            ("command", written.command.is_some()),
            ("template", written.template.is_some()),
            ("job", written.job.is_some()),
        ];
        if let Some((key, _)) = unused.iter().find(|(_, is_left)| *is_left) {
            return Err(format!("this engine has no use for `{key}`"));
        }
        let run = written.run.unwrap_or(vec![JobKind::Turn, JobKind::Check]);
        if run.is_empty() {
            return Err("`run` is empty; leave `workers` out to run everything here".to_owned());
        }
        let seconds = |written: Option<NonZeroU32>, default| {
            Duration::from_secs(written.map_or(default, NonZeroU32::get).into())
        };
        // A cluster may keep a job waiting in its queue.
        let is_queued = written.engine != EngineName::Ssh;
        Ok(Self {
            engine,
            slots: written.slots.unwrap_or(NonZeroUsize::MIN),
            run,
            start: seconds(written.start_seconds, if is_queued { 3600 } else { 60 }),
            silence: seconds(written.silence_seconds, 60),
        })
    }
}

fn needed(key: &str, list: Option<Vec<String>>) -> Result<Vec<String>, String> {
    list.filter(|it| it.first().is_some_and(|first| !first.trim().is_empty()))
        .ok_or_else(|| format!("this engine needs `{key}`, as a list that is not empty"))
}

fn named(key: &str, name: Option<String>) -> Result<String, String> {
    name.filter(|it| !it.trim().is_empty() && !it.starts_with('-'))
        .ok_or_else(|| format!("this engine needs `{key}`, as a name that does not start with `-`"))
}

fn hosts(written: Option<Vec<String>>) -> Result<Vec<String>, String> {
    let (hosts, mut seen) = (needed("hosts", written)?, HashSet::new());
    for host in &hosts {
        if host.is_empty() || host.starts_with('-') || host.contains(char::is_whitespace) {
            return Err(format!(
                "`{host}` is no host; ssh's options belong in ~/.ssh/config"
            ));
        } else if !seen.insert(host) {
            return Err(format!(
                "`{host}` is named twice; `slots` gives a host more jobs"
            ));
        }
    }
    Ok(hosts)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<WorkerSettings, String> {
        serde_json::from_str(text).map_err(|error| error.to_string())
    }

    #[test]
    fn check_jobs_counts_for_each_ssh_host_and_leaves_a_cluster_its_slots() {
        let two = NonZeroUsize::new(2).unwrap();
        let ssh = read(r#"{"engine": "ssh", "hosts": ["a", "b", "c"], "slots": 4}"#).unwrap();
        assert_eq!((ssh.total_slots().get(), ssh.total_checks(two)), (12, 6));
        let slurm = r#"{"engine": "command", "command": ["srun"], "slots": 16, "run": ["checks"]}"#;
        let slurm = read(slurm).unwrap();
        assert_eq!(slurm.total_checks(two), 16);
        assert!(ssh.sends(JobKind::Turn) && !slurm.sends(JobKind::Turn));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, words) in [
            (r#"{"engine": "ssh"}"#, "needs `hosts`"),
            (r#"{"engine": "kubernetes"}"#, "needs `template`"),
            (r#"{"engine": "nomad", "job": "-ui"}"#, "needs `job`"),
            (
                r#"{"engine": "nomad", "job": "a", "template": "b"}"#,
                "no use for `template`",
            ),
            (r#"{"engine": "ssh", "hosts": []}"#, "needs `hosts`"),
            (r#"{"engine": "ssh", "hosts": ["a", "a"]}"#, "named twice"),
            (
                r#"{"engine": "ssh", "hosts": ["-oProxyCommand=x"]}"#,
                "is no host",
            ),
            (
                r#"{"engine": "command", "command": [""]}"#,
                "needs `command`",
            ),
            (
                r#"{"engine": "command", "command": ["x"], "hosts": ["a"]}"#,
                "no use for `hosts`",
            ),
            (
                r#"{"engine": "command", "command": ["x"], "run": []}"#,
                "`run` is empty",
            ),
        ] {
            let error = read(text).unwrap_err();
            assert!(error.contains(words), "{text}: {error}");
        }
    }
}
