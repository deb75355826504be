use std::io;

use camino::Utf8Path;
use waypost_agent::{Agent, Reply, Setback, Turn};
use waypost_core::Problem;
use waypost_process::Launcher;

const NOT_SET: &str = "no coding agent is set";

/// The implementer of settings that name none.
pub(crate) struct NoAgent;

impl Agent for NoAgent {
    fn check(&self, _: &Utf8Path, _: &Launcher) -> Result<(), Problem> {
        Err(Problem::new(NOT_SET).with_advice(
            "add `--agent claude` (or codex, gemini, opencode, aider, or a command line), or set `implementer` in .supervisor/project.json, which `waypost foreman init` writes",
        ))
    }

    fn take_turn(&self, _: &Turn<'_>, _: &mut dyn FnMut(&str)) -> io::Result<Reply> {
        let mut reply = Reply::default();
        reply.setback = Some(Setback::Unavailable(NOT_SET.to_owned()));
        Ok(reply)
    }
}
