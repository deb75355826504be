//! A repository with a plan, on the machine that drives it.

use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::lab::{Lab, Machine, eventually};
use crate::process::Process;

pub const DRIVER: &str = "laptop";

/// Says where it worked and in which attempt, once the file `$0` is gone.
const AGENT: &str = r#"while [ -e "$0" ]; do sleep 0.2; done
echo "$(hostname) $WAYPOST_ATTEMPT" > "$WAYPOST_GOAL.txt""#;

pub struct Project<'a> {
    lab: &'a Lab,
    driver: Machine,
    name: String,
    steps: u32,
}

impl<'a> Project<'a> {
    /// A plan of independent steps. `more` is laid over its settings.
    pub fn new(lab: &'a Lab, name: &str, steps: u32, more: Value) -> Result<Self> {
        let project = Self {
            lab,
            driver: lab.machine(DRIVER)?,
            name: name.to_owned(),
            steps,
        };
        // No check passes on the machine that drives, so each that passes was run by a worker.
        let elsewhere = format!(r#"test "$(hostname)" != {DRIVER}"#);
        let mut settings = json!({
            "implementer": { "command": ["sh", "-c", AGENT, project.brake()] },
            "verify": [elsewhere],
            "limits": { "jobs": steps, "maxAttempts": 1 },
        });
        for (key, value) in more.as_object().into_iter().flatten() {
            settings[key] = value.clone();
        }
        let step = |n| format!("### s{n} Step\n- actor: agent\n- verify: test -s s{n}.txt\n\n");
        let plan = format!("## Steps\n\n{}", (1..=steps).map(step).collect::<String>());
        let shell = project.shell()?;
        shell.write_file("projects/plan/PROJECT.md", "# Plan\n")?;
        shell.write_file("projects/plan/PLAN.md", plan)?;
        shell.write_file(".supervisor/project.json", settings.to_string())?;
        cmd!(shell, "git init -q -b main").quiet().run()?;
        for words in [
            &["config", "user.name", "Ada Moss"][..],
            &["config", "user.email", "ada@example.test"],
            &["add", "-A"],
            &["commit", "-qm", "Start"],
        ] {
            cmd!(shell, "git {words...}").quiet().run()?;
        }
        Ok(project)
    }

    fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(shell.create_dir(self.driver.files.join(&self.name))?);
        Ok(shell)
    }

    fn brake(&self) -> Utf8PathBuf {
        self.lab.shared(&format!("{}.brake", self.name))
    }

    pub fn waypost(&self, arguments: &[&str]) -> Command {
        let mut command = self.driver.command_in(&self.name, "waypost");
        command.args(arguments);
        command
    }

    pub fn start(&self) -> Result<Child> {
        self.lab.serve(&self.name, self.waypost(&["drive"]))
    }

    /// What the last drive has printed.
    pub fn printed(&self) -> Result<String> {
        Ok(fs_err::read_to_string(self.lab.log(&self.name))?)
    }

    /// Starts a drive, and returns it with the worker whose agent now waits for [`Self::release`].
    pub fn start_held(&self) -> Result<(Child, Process)> {
        let brake = self.brake();
        fs_err::write(&brake, "")?;
        let mut drive = self.start()?;
        let worker = eventually(|| {
            if drive.try_wait()?.is_some() {
                return Ok(None);
            }
            let mut all = Process::all()?.into_iter();
            let agent = all.find(|it| it.words.last().is_some_and(|word| *word == brake));
            let mut line = std::iter::successors(agent, Process::parent);
            let worker = line.find(Process::is_worker);
            worker.map(Some).context("no worker has started an agent")
        })?;
        let printed = self.printed()?;
        let worker = worker.with_context(|| format!("the drive ended early:\n{printed}"))?;
        Ok((drive, worker))
    }

    pub fn release(&self) -> Result<()> {
        Ok(fs_err::remove_file(self.brake())?)
    }

    /// Waits for `drive`, sees that every step has landed once and in its first attempt, and
    /// returns the machines that the agents worked on.
    pub fn finish(&self, mut drive: Child) -> Result<Vec<String>> {
        let status = eventually(|| drive.try_wait()?.context("the drive does not end"))?;
        ensure!(status.success(), "the drive failed:\n{}", self.printed()?);
        let shell = self.shell()?;
        let log = cmd!(shell, "git log main").read()?;
        let machine = |number| {
            let landings = log
                .matches(&format!("Waypost-Goal: plan/s{number} "))
                .count();
            ensure!(landings == 1, "s{number} has not landed once");
            let work = shell.read_file(format!("s{number}.txt"))?;
            let machine = work.strip_suffix(" 1\n").map(str::to_owned);
            machine.with_context(|| format!("s{number} needed another attempt: {work}"))
        };
        (1..=self.steps).map(machine).collect()
    }

    /// The machine that each receipt of a check names.
    pub fn machines_in_receipts(&self) -> Result<Vec<Option<String>>> {
        let shell = self.shell()?;
        let found = cmd!(shell, "find .supervisor/projects -name *.receipt.json").read()?;
        let machine = |file: &str| {
            let receipt: Value = serde_json::from_str(&shell.read_file(Utf8Path::new(file))?)?;
            Ok(receipt["machine"].as_str().map(str::to_owned))
        };
        found.lines().map(machine).collect()
    }
}
