//! What Kubernetes and Nomad have in common: a job is handed in, waited for, and reached through a
//! [relay](crate::relay).

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use waypost_core::text::one_line;

use super::{Caller, Placed};

/// What runs beside the worker, on the cluster's side of the connection.
pub(super) const RELAY: [&str; 3] = ["waypost", "worker", "--connect"];
/// The container or task that is the worker, where a job has several.
pub(super) const WORKER: &str = "worker";

/// How long a cluster has to take or remove a job.
const ANSWERING: Duration = Duration::from_secs(30);
/// After how long a wait the user hears of it.
const QUIET: Duration = Duration::from_secs(30);
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(10)];

/// What has become of a job that was handed in.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Progress {
    /// With the command that reaches its worker.
    Running(Vec<String>),
    /// With the reason. A full cluster may get room.
    Waiting(String),
    /// With the reason why it will never run.
    Failed(String),
}

#[cfg(fuzzing)]
impl Progress {
    pub(super) fn assert_only_relays(&self) {
        assert!(!matches!(self, Self::Running(argv) if !argv.ends_with(&words(RELAY))));
    }
}

impl Caller<'_> {
    /// The same, for a command that Ctrl-C must not cut short, or a job would be left behind.
    pub(super) fn regardless(&self) -> Self {
        Self {
            launcher: self.launcher.clone().uncancellable(),
            deadline: Instant::now() + ANSWERING,
            ..*self
        }
    }

    /// Runs a cluster's client, and reads the JSON that it prints.
    pub(super) fn ask<T: DeserializeOwned>(&self, argv: &[String]) -> Result<T, String> {
        serde_json::from_str(&self.run(argv, "")?)
            .map_err(|error| format!("cannot read the answer of `{}`: {error}", argv.join(" ")))
    }

    /// Looks at a job until it runs. If it does not, it is removed.
    pub(super) fn wait_for_job(
        &self,
        remove: Vec<String>,
        look: impl FnMut() -> Result<Progress, String>,
    ) -> Result<Placed, String> {
        match self.watch(look) {
            Ok(connect) => Ok(Placed {
                connect,
                remove: Some(remove),
            }),
            Err(why) => {
                // What stays is removed by the next drive.
                let _ = self.regardless().run(&remove, "");
                Err(one_line(&why, 600))
            }
        }
    }

    fn watch(
        &self,
        mut look: impl FnMut() -> Result<Progress, String>,
    ) -> Result<Vec<String>, String> {
        let (started, cancel) = (Instant::now(), self.launcher.cancel());
        let (mut reason, mut is_told) = ("the cluster has not answered".to_owned(), false);
        loop {
            match look() {
                Ok(Progress::Running(connect)) => return Ok(connect),
                Ok(Progress::Waiting(why)) => reason = one_line(&why, 400),
                Ok(Progress::Failed(why)) => return Err(why),
                Err(why) if Instant::now() < self.deadline => return Err(why),
                Err(_) => {}
            }
            if !is_told && started.elapsed() > QUIET {
                (self.delay)(format!("a worker has not started yet: {reason}"));
                is_told = true;
            }
            let left = self.deadline.saturating_duration_since(Instant::now());
            cancel.sleep(
                (started.elapsed() / 4)
                    .clamp(PAUSES[0], PAUSES[1])
                    .min(left),
            );
            if cancel.is_requested() {
                return Err("it was stopped".to_owned());
            } else if Instant::now() >= self.deadline {
                return Err(format!(
                    "it did not start in time (`startSeconds`): {reason}"
                ));
            }
        }
    }
}

pub(super) fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    words.into_iter().map(str::to_owned).collect()
}

/// A shell script in place of a cluster's client. `cargo xtask cluster-test` uses the real ones.
#[cfg(test)]
pub(super) mod scripted {
    use std::fs;
    use std::os::unix::fs::symlink;

    use camino_tempfile::Utf8TempDir;
    use waypost_core::Cancel;
    use waypost_process::Launcher;

    use super::*;

    pub(crate) struct Client(pub(crate) Utf8TempDir);

    impl Client {
        /// `cases` are the arms of a `case` on the arguments.
        pub(crate) fn new(program: &str, verbs: &[&str], cases: &str) -> Self {
            let folder = camino_tempfile::tempdir().unwrap();
            // The client is `sh`, and each verb its script: a new executable may be "busy".
            symlink("/bin/sh", folder.path().join(program)).unwrap();
            let script = format!("echo \"$0 $*\" >> calls\ncase \"$0 $*\" in {cases} esac");
            for verb in verbs {
                fs::write(folder.path().join(verb), &script).unwrap();
            }
            Self(folder)
        }

        pub(crate) fn caller(&self) -> Caller<'_> {
            let path = format!("{}:/usr/bin:/bin", self.0.path());
            Caller {
                launcher: Launcher::new([], Cancel::default()).with_var("PATH", path),
                root: self.0.path(),
                owner: "ab12",
                deadline: Instant::now() + Duration::from_secs(600),
                delay: &drop,
            }
        }

        pub(crate) fn read(&self, file: &str) -> String {
            fs::read_to_string(self.0.path().join(file)).unwrap()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::scripted::Client;
    use super::*;

    #[test]
    fn a_job_that_waits_too_long_or_is_stopped_is_removed() {
        let client = Client::new("client", &["remove"], "");
        let full = || Ok(Progress::Waiting("no node has room".to_owned()));
        let fail =
            |caller: Caller<'_>| caller.wait_for_job(words(["client", "remove"]), full).err();
        let late = Caller {
            deadline: Instant::now(),
            ..client.caller()
        };
        let why = "it did not start in time (`startSeconds`): no node has room";
        assert_eq!(fail(late).unwrap(), why);
        let stopped = client.caller();
        stopped.launcher.cancel().request();
        assert_eq!(fail(stopped).unwrap(), "it was stopped");
        assert_eq!(client.read("calls"), "remove \nremove \n");
    }
}
