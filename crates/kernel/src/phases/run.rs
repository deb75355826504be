//! A run's folder, and what every operation on it needs.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use waypost_core::file::{self, EditLock};
use waypost_core::{Clock, Problem};
use waypost_process::Launcher;
use waypost_report::{Event, EventLog};
use waypost_verify::EvidenceFolder;

use super::manifest::{Manifest, NO_GIT};
use super::mirrors;
use super::work_tree::WorkTree;

pub(super) type Result<T> = std::result::Result<T, Problem>;

pub(super) const MANIFEST: &str = "run.json";
pub(super) const ROADMAP: &str = "ROADMAP.md";
pub(super) const STATE: &str = "STATE.md";

/// What a run keeps in its folder, beside `evidence`.
#[rustfmt::skip]
pub(super) const OWN_FILES: [&str; 10] = [
    MANIFEST, "events.jsonl", ROADMAP, STATE, "PROTOCOL.md", "report.html",
    "context.md", "repo-map.md", "phases", ".kernel",
];

/// Of the files in `.kernel/`.
const KERNEL_VERSION: u64 = 1;

/// A run's folder, which need not exist yet. Any number of processes may work on one at once.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) root: Utf8PathBuf,
    pub(super) cwd: Utf8PathBuf,
    pub(super) launcher: Launcher,
    pub(super) clock: Clock,
    pub(super) events: EventLog,
    pub(super) may_run_old_tests: bool,
}

impl Run {
    /// The run at `root`, as seen from `cwd`, an absolute path. The project is the git work tree
    /// that holds `cwd` or, outside git, `cwd` itself.
    pub fn at(
        root: impl AsRef<Utf8Path>,
        cwd: &Utf8Path,
        launcher: Launcher,
        clock: Clock,
    ) -> Self {
        let root = file::absolute(cwd, root);
        Self {
            events: EventLog::in_folder(&root),
            root,
            cwd: cwd.to_owned(),
            launcher: waypost_git::without_repository_vars(launcher),
            clock,
            may_run_old_tests: true,
        }
    }

    /// The same run, for a caller that must not run shell lines. A phase check or an audit that
    /// would have to run the old tests then gives an error, and no verdict.
    #[must_use]
    #[doc(hidden)]
    pub fn without_running_tests(mut self) -> Self {
        self.may_run_old_tests = false;
        self
    }

    /// The run's folder, as an absolute path.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    /// Appends `event` to the log. A `plan.amend` with a message seals the plan as it now is.
    pub fn record(&self, event: &Event) -> Result<()> {
        let _lock = self.lock()?;
        self.events.append(event)?;
        let explained = event
            .message
            .as_ref()
            .is_some_and(|it| !it.trim().is_empty());
        if event.kind == "plan.amend"
            && explained
            && let Ok(manifest) = self.manifest()
            && manifest.flaws.is_empty()
        {
            self.seal(&manifest)?;
        }
        Ok(())
    }

    /// Whether it has a manifest, and that has no phase `id`.
    #[doc(hidden)]
    pub fn lacks_phase(&self, id: i64) -> bool {
        self.manifest()
            .is_ok_and(|it| it.phases.iter().all(|phase| phase.id != id))
    }

    /// Waits for other writers. The lock dies with its process.
    pub(super) fn lock(&self) -> Result<EditLock> {
        self.check_folder()?;
        Ok(file::lock_for_edit(&self.root.join(MANIFEST))?)
    }

    pub(super) fn check_folder(&self) -> Result<()> {
        if !self.root.is_dir() {
            let problem = Problem::new("there is no such run folder").in_file(&self.root);
            return Err(problem.with_advice("`waypost run claim` makes one"));
        }
        Ok(())
    }

    /// What to do about a run that has no manifest yet.
    pub(super) fn compile_first(&self) -> String {
        format!(
            "`{}` builds run.json from ROADMAP.md",
            self.command_line("compile", "")
        )
    }

    pub(super) fn manifest(&self) -> Result<Manifest> {
        if self.is_legacy() {
            let problem = Problem::new("run.json is missing: this run is Markdown only");
            return Err(problem.with_advice(self.compile_first()));
        }
        let path = self.root.join(MANIFEST);
        Manifest::read(&path).map_err(|problem| match path.exists() {
            true => problem,
            false => problem.with_advice(self.compile_first()),
        })
    }

    pub(super) fn open_for_edit(&self) -> Result<(EditLock, Manifest)> {
        Ok((self.lock()?, self.manifest()?))
    }

    /// Writes the manifest, then the mirror of its statuses.
    pub(super) fn save(&self, manifest: &mut Manifest) -> Result<()> {
        manifest.set("last_update", self.clock.now().to_string());
        file::replace(&self.root.join(MANIFEST), manifest.to_json()?)?;
        mirrors::update_state(&self.root, manifest, &self.baseline(manifest))
    }

    pub(super) fn is_legacy(&self) -> bool {
        !self.root.join(MANIFEST).exists() && self.root.join(STATE).is_file()
    }

    pub(super) fn baseline(&self, manifest: &Manifest) -> String {
        let in_state = || {
            let state = file::read_decoded(&self.root.join(STATE)).ok()?;
            mirrors::baseline_in(&state).map(str::to_owned)
        };
        let baseline = manifest.baseline().map(str::to_owned).or_else(in_state);
        baseline.unwrap_or_else(|| NO_GIT.to_owned())
    }

    pub(super) fn work_tree(&self) -> Result<WorkTree> {
        WorkTree::around(&self.cwd, Some(&self.root), &self.launcher)
    }

    pub(super) fn event(&self, kind: &str) -> Event {
        Event::new(self.clock.now(), kind)
    }

    pub(super) fn phase_event(&self, kind: &str, phase: i64) -> Event {
        let mut event = self.event(kind);
        event.phase = Some(phase);
        event
    }

    /// The event `<subject>.pass` or `<subject>.fail`.
    pub(super) fn verdict(&self, subject: &str, passed: bool) -> Event {
        let status = if passed { "pass" } else { "fail" };
        self.event(&format!("{subject}.{status}"))
            .with_status(status)
    }

    pub(super) fn spec_path(&self, phase: i64) -> Utf8PathBuf {
        mirrors::spec_path(&self.root, phase)
    }

    pub(super) fn evidence_root(&self, phase: i64) -> Utf8PathBuf {
        mirrors::evidence_root(&self.root, phase)
    }

    pub(super) fn logs(&self, phase: i64) -> EvidenceFolder {
        EvidenceFolder::in_folder(self.evidence_root(phase).join("commands"))
    }

    /// `waypost run <command> ROOT <rest>`, as it can be pasted into a shell.
    pub(super) fn command_line(&self, command: &str, rest: &str) -> String {
        let root = shlex::try_quote(self.root.as_str()).unwrap_or_default();
        format!("waypost run {command} {root} {rest}")
            .trim_end()
            .to_owned()
    }

    fn kept_path(&self, name: &str) -> Utf8PathBuf {
        self.root.join(format!(".kernel/{name}.json"))
    }

    /// What the kernel keeps for itself under `name`.
    pub(super) fn kept<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.kept_path(name);
        let Some(text) = file::optional(file::read_decoded(&path))? else {
            return Ok(None);
        };
        let damaged = |error: serde_json::Error| {
            let problem = Problem::new(format!("the {name} is damaged: {error}"));
            problem
                .in_file(&path)
                .with_advice(format!("delete the file to go on without that {name}"))
        };
        let mut fields: serde_json::Map<_, _> = serde_json::from_str(&text).map_err(damaged)?;
        if fields.get("version").and_then(Value::as_u64) > Some(KERNEL_VERSION) {
            let problem = Problem::new("it was written by a newer waypost").in_file(&path);
            return Err(problem.with_advice("upgrade waypost"));
        }
        let value = fields.remove(name).unwrap_or_default();
        serde_json::from_value(value).map(Some).map_err(damaged)
    }

    pub(super) fn keep(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let fields = json!({"version": KERNEL_VERSION, name: value});
        Ok(file::replace(
            &self.kept_path(name),
            format!("{fields:#}\n"),
        )?)
    }

    pub(super) fn forget(&self, name: &str) -> Result<()> {
        Ok(file::remove(&self.kept_path(name))?)
    }
}

pub(super) fn create_folder(path: &Utf8Path) -> Result<()> {
    Ok(std::fs::create_dir_all(path).map_err(|error| file::FileError::io(path, error))?)
}
