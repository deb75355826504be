//! Telling the user's `notify` command what happens, without ever waiting long for it.

use std::collections::HashSet;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use serde::Serialize;
use waypost_foreman::{GoalStatus, Standing};
use waypost_process::{Job, Launcher};

use crate::location::ProjectLocation;
use crate::{Drive, Driven, NextAction};

/// How long the command may run.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How long a drive that has ended stays for the commands that are still running.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Notice<'a> {
    event: &'static str,
    project: &'a str,
    step: Option<&'a str>,
    message: &'a str,
    next: Option<&'a str>,
}

pub(crate) struct Notifier {
    argv: Vec<String>,
    location: ProjectLocation,
    launcher: Launcher,
    /// The steps whose need of a person has been told.
    told: HashSet<String>,
    /// Each command's thread holds a sender, and sends why it failed.
    failures: (Sender<String>, Receiver<String>),
}

impl Notifier {
    pub(crate) fn new(drive: &Drive) -> Self {
        Self {
            argv: drive.foreman.assignment().settings.notify.clone(),
            location: drive.location.clone(),
            launcher: drive.launcher.clone().uncancellable(),
            told: HashSet::new(),
            failures: channel(),
        }
    }

    /// The step has moved on, so its next need is news.
    pub(crate) fn forget(&mut self, step: &str) {
        self.told.remove(step);
    }

    /// Tells of the first `actions` that need a person, once each while they stay due.
    pub(crate) fn needs(&mut self, actions: &[NextAction]) {
        let due = || actions.iter().filter(|it| it.actor != "agent");
        // A gate that was rejected is due again later.
        self.told
            .retain(|step| due().any(|it| it.step.as_ref() == Some(step)));
        for action in due().take(10) {
            if let Some(step) = action
                .step
                .as_deref()
                .filter(|step| self.told.insert((*step).to_owned()))
            {
                self.send(
                    "needs-person",
                    Some(step),
                    &format!("{}: {}", action.actor, action.what),
                    action.command.as_deref(),
                );
            }
        }
    }

    pub(crate) fn stopped(&mut self, goal: &Standing) {
        let event = match goal.status {
            GoalStatus::Failed => "step-failed",
            _ => "needs-person",
        };
        let message = format!(
            "{} is {}: {}",
            goal.id,
            goal.status,
            goal.detail.as_deref().unwrap_or_default()
        );
        self.told.insert(goal.id.to_string());
        self.send(
            event,
            Some(goal.id.as_str()),
            &message,
            goal.next.as_deref(),
        );
    }

    /// Returns a sentence if a command has failed.
    pub(crate) fn ended(self, driven: Result<&Driven, &waypost_foreman::Error>) -> Option<String> {
        let next = driven.map_or(&[][..], |it| &it.next);
        let message = driven.map_or_else(ToString::to_string, Driven::sentence);
        self.send(
            "drive-ended",
            None,
            &message,
            next.first().and_then(|it| it.command.as_deref()),
        );

        let ((sender, failures), deadline) = (self.failures, Instant::now() + LINGER);
        drop(sender);
        let all = std::iter::from_fn(|| {
            failures
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok()
        });
        all.last()
            .map(|why| format!("The `notify` command failed: {why}."))
    }

    fn send(&self, event: &'static str, step: Option<&str>, message: &str, next: Option<&str>) {
        let Self {
            argv,
            location,
            launcher,
            ..
        } = self;
        if argv.is_empty() {
            return;
        }
        let notice = Notice {
            event,
            project: &location.name,
            step,
            message,
            next,
        };
        let input = serde_json::to_string(&notice).unwrap_or_default() + "\n";
        let job = Job::new(argv, &location.root).input(input).timeout(TIMEOUT);
        let (launcher, failures) = (launcher.clone(), self.failures.0.clone());
        std::thread::spawn(move || match launcher.run(&job, |_, _| Ok(())) {
            Ok(ending) if ending.is_success() => {}
            Ok(ending) => drop(failures.send(format!("it {ending}"))),
            Err(error) => drop(failures.send(error.to_string())),
        });
    }
}
