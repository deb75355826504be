//! The fuzzer's way in: all that reads an agent's output, without a process to print it.

use waypost_core::Cancel;
use waypost_process::Launcher;

use super::*;

/// Reads `output` as each preset would, and as a command's reply.
pub fn read_output(output: &[u8]) -> Vec<Reply> {
    let launcher = Launcher::new([], Cancel::default());
    let nowhere = "/nonexistent/turn".into();
    let turn = Turn {
        role: AgentRole::Implementer,
        goal: "",
        attempt: 1,
        folder: nowhere,
        prompt: r#"Reply {"verdict": "approve"}"#,
        prompt_file: nowhere,
        result_file: nowhere,
        log_file: nowhere,
        session: None,
        launcher: &launcher,
    };
    let mut ran = Ran {
        ending: Ending::Exited(i32::from(output.ends_with(b"!"))),
        stdout: Tail::default(),
        stderr: Tail::default(),
    };
    ran.stdout.push(output);
    ran.stderr.push(output);
    Answer::ending(&ran.stdout.text(), turn.prompt);

    let read = |&preset| {
        let ask = Ask {
            preset,
            turn: &turn,
            resumed: None,
            model: None,
            args: &[],
        };
        let (mut lines, mut heard) = (Lines::default(), Heard::default());
        let mut hear = |line: Option<&str>| dialect(preset).hear(line, &mut heard, &mut |_| {});
        lines.push(output, &mut hear);
        lines.end_line(hear);
        (dialect(preset).conclude)(&ask, &ran, &mut heard);
        reply(&ask, &ran, heard)
    };
    Preset::ALL.iter().map(read).collect()
}
