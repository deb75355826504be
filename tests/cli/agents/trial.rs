//! A repository, a real agent's program, and a scripted model for that program to talk to.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::model::{Model, Step};
use crate::sandbox::{Ran, Sandbox, installed};

const KEY: &str = "sk-made-up";

/// A program, by its preset's name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Agent {
    Preset(&'static str),
    /// With the argument that makes it speak the protocol.
    Acp(&'static str, &'static str),
}

impl Agent {
    pub(super) fn program(self) -> &'static str {
        let (Self::Preset(program) | Self::Acp(program, _)) = self;
        program
    }

    pub(super) fn settings(self) -> Value {
        match self {
            Self::Preset("aider") => json!({"preset": "aider", "model": "gpt-4o"}),
            Self::Preset(preset) => json!({"preset": preset}),
            Self::Acp(program, argument) => json!({"acp": [program, argument]}),
        }
    }

    /// Aider's turn is one reply.
    pub(super) fn has_tools(self) -> bool {
        self.program() != "aider"
    }
}

pub(super) struct Trial {
    sandbox: Sandbox,
    pub(super) agent: Agent,
    pub(super) model: Model,
    pub(super) variables: Vec<(&'static str, String)>,
}

impl Deref for Trial {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Trial {
    pub(super) fn new(agent: Agent) -> Self {
        let interfaces = fs_err::read_to_string("/proc/net/route").unwrap();
        let tools = std::env::var("AGENT_PROGRAMS")
            .ok()
            .filter(|_| interfaces.lines().count() <= 1);
        let tools =
            Utf8PathBuf::from(tools.expect("`cargo xtask agent-test` runs these, with no network"));
        let sandbox = Sandbox::repository(&[("README.md", "# Demo\n")]);
        let (pools, root) = (
            sandbox.path("../home/.local/state/waypost/worktrees"),
            sandbox.root.clone(),
        );
        let model = Model::start(move || working_copy_in(&pools).unwrap_or(root.clone()).into());
        let mut trial = Self {
            sandbox,
            agent,
            model,
            variables: Vec::new(),
        };
        // Codex lets its commands write the temporary folder, so nothing else may be in there.
        trial.write("../tmp/.keep", "");
        trial.set(&[
            ("TMPDIR", trial.path("../tmp").as_str()),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
        ]);
        let (program, tools) = (agent.program(), tools.join(agent.program()));
        match program {
            "aider" => trial.stand_in(
                program,
                &format!(r#"exec {tools}/bin/python -m aider "$@""#),
            ),
            _ => trial.stand_in(
                program,
                &format!(r#"exec {tools}/node_modules/.bin/{program} "$@""#),
            ),
        }
        trial.lend(&["bash", "node", "which", "id", "pgrep"]);
        trial.connect(&tools);
        trial
    }

    /// Puts programs of this machine on the PATH.
    pub(super) fn lend(&self, names: &[&str]) {
        for (name, program) in names
            .iter()
            .filter_map(|name| Some((name, installed(name)?)))
        {
            symlink(program, self.path("../bin").join(name)).unwrap();
        }
    }

    pub(super) fn set(&mut self, variables: &[(&'static str, &str)]) {
        self.variables.extend(
            variables
                .iter()
                .map(|&(name, value)| (name, value.to_owned())),
        );
    }

    /// Points the program at the model, and turns off its calls to anywhere else.
    fn connect(&mut self, tools: &Utf8Path) {
        let url = self.model.url();
        let v1 = format!("{url}/v1");
        match self.agent.program() {
            "claude" => self.set(&[
                ("ANTHROPIC_BASE_URL", &url),
                ("ANTHROPIC_API_KEY", KEY),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ]),
            "codex" => {
                let settings = [
                    "model_provider = 'scripted'",
                    "check_for_update_on_startup = false",
                    "analytics.enabled = false",
                    "feedback.enabled = false",
                    "[model_providers.scripted]",
                    "name = 'scripted'",
                    "env_key = 'SCRIPTED_API_KEY'",
                    "wire_api = 'responses'",
                    &format!("base_url = '{v1}'\n"),
                ];
                self.write("../home/.codex/config.toml", settings.join("\n"));
                self.set(&[("SCRIPTED_API_KEY", KEY)]);
            }
            "gemini" => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                });
                self.write("../home/.gemini/settings.json", settings.to_string());
                self.set(&[("GOOGLE_GEMINI_BASE_URL", &url), ("GEMINI_API_KEY", KEY)]);
            }
            "opencode" => {
                let model = json!({"cost": {"input": 10, "output": 100}, "limit": {"context": 128_000, "output": 8000}});
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": v1, "apiKey": KEY}, "models": {"m": model}});
                let settings = json!({
                    "autoupdate": false, "share": "disabled", "model": "scripted/m",
                    "enabled_providers": ["scripted"], "provider": {"scripted": provider},
                });
                self.write(
                    "../home/.config/opencode/opencode.json",
                    settings.to_string(),
                );
                self.set(
                    &[
                        "OPENCODE_DISABLE_MODELS_FETCH",
                        "OPENCODE_DISABLE_LSP_DOWNLOAD",
                        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
                    ]
                    .map(|name| (name, "1")),
                );
            }
            _ => {
                // Aider fetches a list of prices unless it has a fresh one.
                let python = tools
                    .join("lib")
                    .read_dir_utf8()
                    .unwrap()
                    .flatten()
                    .next()
                    .unwrap();
                let prices = python
                    .path()
                    .join("site-packages/litellm/model_prices_and_context_window_backup.json");
                self.write(
                    "../home/.aider/caches/model_prices_and_context_window.json",
                    fs_err::read(prices).unwrap(),
                );
                self.set(&[
                    ("OPENAI_API_BASE", &v1),
                    ("OPENAI_API_KEY", KEY),
                    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
                ]);
            }
        }
    }

    /// One goal, which `hello.txt` meets. The agent is its implementer unless `settings` name another.
    pub(super) fn project(&self, mut settings: Value) {
        settings
            .as_object_mut()
            .unwrap()
            .entry("implementer")
            .or_insert(self.agent.settings());
        let goal = json!({"id": "G1", "title": "Say hello", "verify": ["grep -q hello hello.txt"]});
        self.write(".supervisor/project.json", settings.to_string());
        self.write(
            ".supervisor/goals.json",
            json!({"goals": [goal]}).to_string(),
        );
        self.commit("Set up");
    }

    /// Scripts a whole turn. Aider gets only the first step.
    pub(super) fn turn(&self, steps: impl IntoIterator<Item = Step>) {
        let steps = steps.into_iter().chain([Step::Say("Done.".into())]);
        self.model.will(steps.take(if self.agent.has_tools() {
            usize::MAX
        } else {
            1
        }));
    }

    /// `command`, with the variables that the program needs.
    pub(super) fn start(&self, command: &mut Command) -> Ran {
        self.run(command.envs(self.variables.iter().cloned()))
    }

    pub(super) fn waypost(&self, line: &str) -> Ran {
        self.start(&mut self.waypost_command(line))
    }

    pub(super) fn attempts(&self) -> Value {
        self.waypost("foreman status --json").json()["goals"][0]["attempts"].take()
    }
}

/// A tester's, if there is one.
fn working_copy_in(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let entries = folder
        .read_dir_utf8()
        .ok()?
        .flatten()
        .map(|it| it.into_path());
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|it| !it.ends_with("held-out"));
    entries.into_iter().find_map(|path| {
        if path.ends_with("work-1") {
            Some(path)
        } else {
            working_copy_in(&path)
        }
    })
}

/// Shows the end of what the program printed, for a test that fails.
impl Drop for Trial {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = "tail -c 6000 .supervisor/logs/G1/*.log >&2";
            let _ = self.command("sh").args(["-c", logs]).status();
        }
    }
}
