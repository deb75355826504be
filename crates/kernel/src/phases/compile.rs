//! Making a manifest: an empty one, or one from ROADMAP.md.

use std::collections::HashMap;
use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::{Map, Value, json};
use waypost_core::{Problem, file};

use super::legacy::LegacyRun;
use super::lines::Lines;
use super::manifest::{Manifest, NO_GIT, RunStatus, SCHEMA_VERSION, TESTS_MAY_CHANGE};
use super::mirrors;
use super::old_tests::OLD_TESTS;
use super::roadmap::{self, Roadmap};
use super::run::{MANIFEST, ROADMAP, Result, Run, create_folder};
use super::scope::SNAPSHOT;
use super::seal::SEAL;
use super::validate::READY;

/// What a new manifest says of its run. What is left out keeps its value, or gets its default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InitOptions {
    /// The run's id; by default, the name of its folder.
    pub id: Option<String>,
    /// Its title; by default, the name of its folder.
    pub title: Option<String>,
    /// What was asked for.
    pub task: Option<String>,
    /// The revision that changes are measured from. One that resolves is stored as its commit.
    pub baseline: Option<String>,
    /// The agent program that will do the work.
    pub host: Option<String>,
    /// Replace a manifest that would otherwise be kept, and with it the run's progress.
    pub force: bool,
}

/// What [`Run::init`] did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Initialized {
    /// Where run.json is.
    pub manifest: Utf8PathBuf,
    /// False if one was there already, and stays.
    pub created: bool,
}

/// What [`Run::compile`] made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Compiled {
    /// Where run.json is.
    pub manifest: Utf8PathBuf,
    /// How many phases it has.
    pub phases: usize,
    /// How many distinct commands.
    pub commands: usize,
    /// What the planner should look at again.
    pub warnings: Vec<String>,
}

impl Run {
    /// Makes the run's folder, with a manifest that has no phases yet.
    pub fn init(&self, settings: &InitOptions) -> Result<Initialized> {
        for folder in ["phases", "evidence"] {
            create_folder(&self.root.join(folder))?;
        }
        let _lock = self.lock()?;
        let manifest = self.root.join(MANIFEST);
        let created = settings.force || !manifest.exists();
        if created {
            let legacy = self.legacy_run()?;
            if !settings.force && legacy.as_ref().is_some_and(LegacyRun::has_begun) {
                let problem = Problem::new("this run is in progress, and is Markdown only");
                return Err(problem.with_advice(self.compile_first()));
            }
            let settings = InitOptions {
                baseline: settings.baseline.clone().or_else(|| legacy?.baseline()),
                ..settings.clone()
            };
            self.start_over(&mut Manifest::of(self.frame(None, &settings)?)?, "run.init")?;
        }
        Ok(Initialized { manifest, created })
    }

    /// Builds the manifest from ROADMAP.md, and the mirrors that are missing. On an error in
    /// the plan, it writes nothing. A run that is Markdown only keeps its baseline and, unless it
    /// is forced to start over, its progress.
    pub fn compile(&self, settings: &InitOptions) -> Result<Compiled> {
        let _lock = self.lock()?;
        let earlier = self.replaceable(settings.force)?;
        let path = self.root.join(ROADMAP);
        let text = file::optional(file::read_decoded(&path))?.ok_or_else(|| {
            Problem::new("there is no plan to compile").in_file(&path).with_advice(
                "write it, with a `## Phase 1 - NAME` and its `**Acceptance criteria:**` for a start",
            )
        })?;
        let roadmap = Roadmap::parse(&text).map_err(|problem| problem.in_file(&path))?;
        if let Some(baseline) = &settings.baseline {
            self.check_baseline(baseline)?;
        }

        let legacy = self.legacy_run()?;
        let settings = InitOptions {
            baseline: settings
                .baseline
                .clone()
                .or_else(|| legacy.as_ref()?.baseline()),
            title: settings.title.clone().or(roadmap.title.clone()),
            task: settings.task.clone().or(roadmap.task.clone()),
            ..settings.clone()
        };
        let mut raw = self.frame(earlier.as_ref(), &settings)?;
        (raw["commands"], raw["phases"]) = plan(&roadmap);
        let mut manifest = Manifest::of(raw)?;
        if let Some(first) = manifest.flaws.first() {
            let line = first.phase.map_or(1, |index| roadmap.phases[index].line);
            let problem = Problem::new(manifest.errors().join("; "));
            return Err(problem.in_file(path).at_line(&text, line));
        }
        manifest.set_status(RunStatus::ReadyToDispatch);
        manifest.set("current_phase", manifest.current_phase());
        let carried = match legacy.filter(|_| !settings.force) {
            Some(legacy) => legacy.carry_into(&mut manifest)?,
            None => Vec::new(),
        };
        // Its size is the last thing that can be wrong, and nothing has been written yet.
        manifest.to_json()?;

        let mut warnings: Vec<_> = roadmap
            .phases
            .iter()
            .flat_map(roadmap::Phase::warnings)
            .chain(carried)
            .collect();
        if let Some(earlier) = &earlier {
            let baseline = self.baseline(earlier);
            warnings.extend(mirrors::drop_outdated(
                &self.root, earlier, &baseline, &manifest,
            )?);
        }
        self.start_over(&mut manifest, "run.compiled")?;
        mirrors::create_missing(&self.root, &manifest, &self.baseline(&manifest))?;
        Ok(Compiled {
            manifest: self.root.join(MANIFEST),
            phases: manifest.phases.len(),
            commands: manifest.commands.len(),
            warnings,
        })
    }

    /// The manifest that compiling would replace, unless that would lose progress.
    fn replaceable(&self, force: bool) -> Result<Option<Manifest>> {
        let help = "--force replaces run.json and starts the run over";
        match self.manifest() {
            Ok(manifest) if !force && self.has_begun(&manifest)? => {
                let reason = format!(
                    "this run is in progress ({}), and compiling an in-flight run would lose its progress",
                    manifest.status
                );
                Err(Problem::new(reason).with_advice(help))
            }
            Ok(_) if !force && !self.last_of(&["plan.amend"], 1)?.is_empty() => {
                Err(Problem::new("run.json was amended, and that would be lost").with_advice(help))
            }
            Err(problem) if !force && self.root.join(MANIFEST).exists() => {
                Err(problem.with_advice(help))
            }
            read => Ok(read.ok()),
        }
    }

    /// The event comes first: it ends the earlier plan's verdicts, which must not count for this.
    fn start_over(&self, manifest: &mut Manifest, event: &str) -> Result<()> {
        self.events
            .append(&self.event(event).with("phases", manifest.phases.len()))?;
        self.forget(SEAL)?;
        self.forget(SNAPSHOT)?;
        self.forget(OLD_TESTS)?;
        self.save(manifest)
    }

    /// A manifest with no plan in it: the defaults, then `earlier`, then `settings`.
    fn frame(
        &self,
        earlier: Option<&Manifest>,
        settings: &InitOptions,
    ) -> Result<Map<String, Value>> {
        let (name, now) = (
            self.root.file_name().unwrap_or("run"),
            self.clock.now().to_string(),
        );
        let mut run = json!({
            "id": name, "title": name, "task": "", "status": RunStatus::Planning,
            "current_phase": 1, "run_root": self.root.strip_prefix(&self.cwd).unwrap_or(&self.root),
            "baseline_ref": earlier.map_or(NO_GIT.to_owned(), |it| self.baseline(it)),
            "host": "unknown", "legacy": false, "created_at": now, "last_update": now,
        });
        let mut raw = earlier.map(|it| it.raw.clone()).unwrap_or_default();
        for (key, value) in raw
            .get("run")
            .and_then(Value::as_object)
            .into_iter()
            .flatten()
        {
            if key != "status" {
                run[key] = value.clone();
            }
        }
        let baseline = settings.baseline.as_deref().map(|it| self.pinned(it));
        for (key, value) in [
            ("id", &settings.id),
            ("title", &settings.title),
            ("task", &settings.task),
            ("baseline_ref", &baseline.transpose()?),
            ("host", &settings.host),
        ] {
            if let Some(value) = value {
                run[key] = value.as_str().into();
            }
        }
        raw.insert("schema_version".into(), SCHEMA_VERSION.into());
        raw.insert("run".into(), run);
        raw.insert("commands".into(), json!([]));
        raw.insert("phases".into(), json!([]));
        Ok(raw)
    }

    /// Otherwise only the first phase check would tell, after the work.
    fn check_baseline(&self, revision: &str) -> Result<()> {
        let work = self.work_tree()?;
        if revision != NO_GIT && work.repo.is_some() && work.resolve(revision)?.is_none() {
            let problem = Problem::new(format!("baseline not found: {revision}"));
            return Err(problem.with_advice("name a commit, a branch or a tag of this repository"));
        }
        Ok(())
    }

    /// `HEAD` moves with every commit of the agent, so a revision is kept as its commit.
    fn pinned(&self, revision: &str) -> Result<String> {
        let commit = self.work_tree()?.resolve(revision)?;
        Ok(commit.map_or_else(|| revision.to_owned(), |commit| commit.to_string()))
    }
}

/// The manifest's `commands` and `phases`.
fn plan(roadmap: &Roadmap) -> (Value, Value) {
    let (mut ids, mut commands) = (HashMap::new(), Vec::new());
    for line in roadmap.phases.iter().flat_map(|phase| &phase.commands) {
        ids.entry(line).or_insert_with(|| {
            let id = format!("c{}", commands.len() + 1);
            commands
                .push(json!({"id": id, "command": line, "class": class(line), "required": true}));
            id
        });
    }
    let phases = roadmap.phases.iter().map(|phase| {
        let criteria = phase.criteria.iter().zip(1..).map(|(criterion, n)| {
            json!({
                "id": format!("p{}-c{n}", phase.id), "text": criterion.text,
                "verification": criterion.class.name(), "evidence": [],
            })
        });
        let mut record = json!({
            "id": phase.id, "name": phase.name, "status": "pending",
            "allowed_paths": phase.allowed_paths, "depends_on": phase.depends_on,
            "criteria": Value::from_iter(criteria),
            "commands": Value::from_iter(phase.commands.iter().map(|line| ids[line].as_str())),
            "deliverables": phase.deliverables, "required_evidence": phase.evidence,
        });
        if phase.allowed_paths.is_empty() {
            record["allowed_paths"] = json!(["*"]);
        }
        if phase.is_final {
            record["final"] = true.into();
        }
        if phase.tests_may_change {
            record[TESTS_MAY_CHANGE] = true.into();
        }
        record
    });
    let phases = phases.collect();
    (commands.into(), phases)
}

fn class(command: &str) -> &'static str {
    let command = command.to_lowercase();
    let classes = ["lint", "test", "build", "typecheck"];
    match classes.into_iter().find(|class| command.contains(class)) {
        Some(class) => class,
        None if command.contains("fmt") || command.contains("format") => "lint",
        None => "command",
    }
}

impl fmt::Display for Initialized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exists = if self.created {
            ""
        } else {
            "run.json already exists: "
        };
        Lines::default()
            .line(format!("{READY} {exists}{}", self.manifest))
            .fmt(f)
    }
}

impl fmt::Display for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            manifest,
            phases,
            commands,
            warnings,
        } = self;
        Lines::default()
            .each(
                warnings
                    .iter()
                    .map(|warning| format!("COMPILE_WARN {warning}")),
            )
            .line(format!(
                "RUN_COMPILED {phases} phase(s), {commands} command(s) -> {manifest}"
            ))
            .line(format!("{READY} {manifest}"))
            .fmt(f)
    }
}
