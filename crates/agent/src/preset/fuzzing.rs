//! The fuzzer's way in: all that reads an agent's output, without a process to print it.

use waypost_core::Cancel;
use waypost_process::Ending;

use super::*;
use crate::answer::Answer;
use crate::{AgentRole, AgentSettings, Reply, Turn, TurnFiles};

/// Reads `output` as each preset would, and as a command's reply.
pub fn read_output(output: &[u8]) -> Vec<Reply> {
    let launcher = Launcher::new([], Cancel::default());
    let nowhere = "/nonexistent/turn".into();
    let files = TurnFiles::at(nowhere, nowhere, nowhere);
    let prompt = r#"Reply {"verdict": "approve"}"#;
    let turn = Turn::new(AgentRole::Implementer, nowhere, prompt, &files, &launcher);
    let mut ran = Ran {
        ending: Ending::Exited(i32::from(output.ends_with(b"!"))),
        stdout: Tail::default(),
        stderr: Tail::default(),
    };
    ran.stdout.push(output);
    ran.stderr.push(output);
    Answer::ending(&ran.stdout.text(), turn.prompt);

    let read = |&preset| {
        let settings = AgentSettings::from(preset);
        let ask = Ask::new(&settings, &turn);
        let (mut lines, mut heard) = (Lines::default(), Heard::default());
        let mut hear = |line: Option<&str>| {
            dialect(preset).hear(line, &mut heard);
            (dialect(preset).overhear)(line.unwrap_or_default(), &mut heard);
        };
        lines.push(output, &mut hear);
        lines.end_line(hear);
        (dialect(preset).conclude)(&ask, &ran, &mut heard);
        ask.reply(&ran, heard)
    };
    Preset::ALL.iter().map(read).collect()
}
