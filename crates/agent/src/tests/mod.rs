//! Real child processes. A preset's program is a shell script that prints its recorded shapes.

mod acp;
mod command;
mod presets;
mod verdicts;

use camino_tempfile::Utf8TempDir;
use waypost_core::Cancel;

use super::*;
use crate::{AgentSettings, Preset, Program};

struct Bench {
    dir: Utf8TempDir,
    launcher: Launcher,
    role: AgentRole,
    prompt: &'static str,
    session: Option<Session>,
    activity: Vec<String>,
}

impl Bench {
    fn new(role: AgentRole) -> Self {
        let path = [("PATH".into(), "/usr/bin:/bin".into())];
        Self {
            dir: camino_tempfile::tempdir().unwrap(),
            launcher: Launcher::new(path, Cancel::default()),
            role,
            prompt: "Do it.\n",
            session: None,
            activity: Vec::new(),
        }
    }

    fn take(&mut self, agent: &AgentSettings) -> Reply {
        let files = TurnFiles::create(&self.dir.path().join("turn"), self.prompt).unwrap();
        let mut turn = Turn::new(
            self.role,
            self.dir.path(),
            self.prompt,
            &files,
            &self.launcher,
        );
        (turn.goal, turn.attempt, turn.session) = ("G1", 2, self.session.as_ref());
        let mut activity = |line: &str| self.activity.push(line.to_owned());
        let reply = agent.take_turn(&turn, &mut activity).unwrap();
        self.session = reply.session.clone();
        reply
    }

    fn shell(&mut self, script: &str) -> Reply {
        self.take(&command(&["sh", "-c", script]))
    }

    /// The script is the wrapper, so the preset's own program is never looked for.
    fn preset(&mut self, preset: Preset, script: &str) -> Reply {
        let mut agent = AgentSettings::from(preset);
        let script =
            format!("[ $2 = mcp ] && exit; cd \"$WAYPOST_FOLDER\"; echo \"$*\" >> calls\n{script}");
        agent.wrapper = words(&["sh", "-c", &script, "sh"]);
        self.take(&agent)
    }

    fn write(&self, name: &str, text: &str) {
        fs_err::write(self.dir.path().join(name), text).unwrap();
    }

    /// A file's text, in which the bench's own folder reads `DIR`.
    fn read(&self, name: &str) -> String {
        let bytes = fs_err::read(self.dir.path().join(name)).unwrap();
        String::from_utf8_lossy(&bytes).replace(self.dir.path().as_str(), "DIR")
    }
}

fn words(argv: &[&str]) -> Vec<String> {
    argv.iter().map(|&word| word.to_owned()).collect()
}

fn command(argv: &[&str]) -> AgentSettings {
    Program::Command(words(argv)).into()
}

/// A script that prints `lines` and exits with `status`.
fn printing(lines: &[&str], status: i32) -> String {
    format!("cat <<'END'\n{}\nEND\nexit {status}", lines.join("\n"))
}

#[track_caller]
fn assert_unavailable(reply: &Reply, words: &str) {
    let said = matches!(&reply.setback, Some(Setback::Unavailable(why)) if why.contains(words));
    assert!(said, "expected `{words}` in {reply:?}");
}
