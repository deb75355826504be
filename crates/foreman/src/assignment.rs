use std::collections::HashMap;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;

use crate::config::{Goal, GoalId, Goals, Settings};
use crate::error::{Error, Result};
use crate::model::{Progress, Stage};
use crate::records::Records;
use crate::store::{FOLDER, Layout};

/// What a foreman works on. It is read once, from the root, and never from a working copy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Assignment {
    /// The top of the work tree, which holds `.supervisor/`.
    pub root: Utf8PathBuf,
    /// How the work is done and checked.
    pub settings: Settings,
    /// The work.
    pub goals: Goals,
    /// Work that is done and is not among the goals. Its checks must go on passing, but it is never reopened.
    #[doc(hidden)]
    pub done_elsewhere: Vec<Goal>,
    /// What all the goals together are for. Every implementer is told.
    pub purpose: Option<String>,
    /// Keeps its state apart, under `.supervisor/projects/<name>/`.
    pub name: Option<String>,
    /// The command that carries on with it, for advice.
    pub run_command: String,
    /// What a `waypost foreman` command needs to reach it, for advice.
    pub foreman_flags: Vec<String>,
    /// What a drive adds, where the goals are a plan's steps.
    #[doc(hidden)]
    pub plan: Option<FromPlan>,
    /// The patterns of the files that a drive writes itself, such as the plan.
    #[doc(hidden)]
    pub records: Vec<String>,
    is_sandbox_a_flag: bool,
}

/// What a plan says beyond its goals.
#[derive(Clone, Debug, Default)]
pub struct FromPlan {
    /// The goals that may not move now.
    pub pauses: HashMap<GoalId, Pause>,
    /// The open steps that replace others, and are no goals now. The base may hold them all the same.
    pub held_back: Vec<Goal>,
    /// Why nothing may land.
    pub no_landing: Option<Pause>,
    /// Goals land on the local base, whatever remote the settings name.
    pub lands_locally: bool,
    /// Keeps the plan's uncommitted results out of the way of the base.
    pub records: Option<Arc<dyn Records>>,
}

/// Why a goal may not move. It is not stored: it lasts as long as the plan says so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    /// A sentence without its full stop.
    pub why: String,
    /// The command that moves things on.
    pub next: Option<String>,
    /// Whether a stage under way is ended too.
    pub is_stop: bool,
}

impl Assignment {
    /// `goals`, to be done in `root`.
    pub fn new(root: &Utf8Path, settings: Settings, goals: Goals) -> Self {
        Self {
            // Children and git see the real path, and the tags on children are made from it.
            root: root.canonicalize_utf8().unwrap_or_else(|_| root.to_owned()),
            settings,
            goals,
            done_elsewhere: Vec::new(),
            purpose: None,
            name: None,
            run_command: "waypost foreman run".to_owned(),
            foreman_flags: Vec::new(),
            plan: None,
            records: Vec::new(),
            is_sandbox_a_flag: false,
        }
    }

    /// What `.supervisor/project.json` and `goals.json` in `root` describe.
    pub fn read(root: &Utf8Path) -> Result<Self> {
        let missing = || {
            let problem = Problem::new("there is no such file")
                .in_file(root.join(FOLDER).join("project.json"));
            problem.with_advice(
                "`waypost foreman init` writes one; for a plan's steps, add `--project DIR`",
            )
        };
        let settings = Settings::read(root)
            .and_then(|settings| settings.ok_or_else(missing))
            .map_err(Error::unusable)?;
        Ok(Self::new(
            root,
            settings,
            Goals::read(root).map_err(Error::unusable)?,
        ))
    }

    /// The nearest folder from `folder` upward that holds `.supervisor/`, or is the top of a git
    /// work tree; else `folder` itself.
    pub fn find_root(folder: &Utf8Path) -> &Utf8Path {
        let is_root = |above: &&Utf8Path| above.join(FOLDER).is_dir() || waypost_git::is_top(above);
        folder.ancestors().find(is_root).unwrap_or(folder)
    }

    /// Whether its goals go through branches, or are done in the root itself.
    pub fn uses_git(&self) -> bool {
        let is_in_repository = || waypost_git::top_of(&self.root).is_some();
        self.settings
            .version_control
            .enabled
            .unwrap_or_else(is_in_repository)
    }

    /// Turns the sandbox on, as `--sandbox` does, and has the commands that it suggests say so.
    #[doc(hidden)]
    pub fn use_sandbox(&mut self) {
        if self.settings.sandbox.is_none() {
            self.settings.sandbox = Some(Default::default());
            self.is_sandbox_a_flag = true;
            self.run_command += " --sandbox";
        }
    }

    /// Has the implementer's program write tests, as `--tests-first` does, unless there is a tester.
    #[doc(hidden)]
    pub fn use_tester(&mut self) {
        if self.settings.tester.is_none() && self.settings.has_implementer() {
            self.settings.tester = Some(self.settings.implementer.clone());
            self.run_command += " --tests-first";
        }
    }

    /// Where its `report.html` is written.
    pub fn report_path(&self) -> Utf8PathBuf {
        self.layout().report()
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::new(&self.root, self.name.as_deref())
    }

    /// `waypost foreman` with `words`, as the user can paste it.
    pub fn command(&self, words: impl std::fmt::Display) -> String {
        self.with_flags(format!("waypost foreman {words}"))
            + if self.is_sandbox_a_flag {
                " --sandbox"
            } else {
                ""
            }
    }

    /// The same, for a command that is a top-level one where the goals are a plan's steps.
    #[doc(hidden)]
    pub fn persons_command(&self, words: impl std::fmt::Display) -> String {
        match self.plan {
            Some(_) => self.with_flags(format!("waypost {words}")),
            None => self.command(words),
        }
    }

    fn with_flags(&self, line: String) -> String {
        let flags = self
            .foreman_flags
            .iter()
            .map(|flag| shlex::try_quote(flag).unwrap_or_default());
        flags.fold(line, |line, flag| line + " " + &flag)
    }

    /// What keeps the goal from its next stage. What may be on the base already is always finished.
    pub(crate) fn pause_of(&self, id: &GoalId, progress: &Progress) -> Option<&Pause> {
        match progress.stage {
            Stage::Landing { .. } if progress.hold.is_none() => None,
            Stage::PostMerge { .. } | Stage::CleaningUp { .. } | Stage::Passed { .. } => None,
            Stage::Merging { .. } | Stage::Accepting { .. } => self.bar_to_landing(id),
            _ => self.plan.as_ref()?.pauses.get(id),
        }
    }

    pub(crate) fn bar_to_landing(&self, id: &GoalId) -> Option<&Pause> {
        let plan = self.plan.as_ref()?;
        plan.pauses.get(id).or(plan.no_landing.as_ref())
    }

    pub(crate) fn records(&self) -> Option<Arc<dyn Records>> {
        self.plan.as_ref()?.records.clone()
    }

    /// Whether another project may be worked on in the root meanwhile. Without git they would share its files.
    pub(crate) fn shares_root(&self) -> bool {
        self.name.is_some() && self.uses_git()
    }

    pub(crate) fn lands_locally(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.lands_locally)
    }
}
