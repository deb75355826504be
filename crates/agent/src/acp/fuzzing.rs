//! The fuzzer's way in: the client's side of a dialogue, without a process to talk to.

use waypost_core::Cancel;
use waypost_process::{Ending, Launcher};

use super::Client;
use crate::ask::Ask;
use crate::call::Ran;
use crate::output::Tail;
use crate::{AgentRole, AgentSettings, Program, Reply, Turn, TurnFiles};

/// Reads `output` as an agent's side of a turn in `role`. Also gives all that the agent is sent.
pub fn read_dialogue(role: AgentRole, output: &str) -> (Reply, String) {
    let launcher = Launcher::new([], Cancel::default());
    let nowhere = "/nonexistent/turn".into();
    let files = TurnFiles::at(nowhere, nowhere, nowhere);
    let turn = Turn::new(role, nowhere, "Work", &files, &launcher);
    let settings = AgentSettings::from(Program::Acp(vec!["agent".to_owned()]));
    let ask = Ask::new(&settings, &turn);
    let mut client = Client::new(&ask);
    for line in output.lines() {
        client.receive(line);
        client.heard.pass_on(&mut |_| {});
    }
    let ran = Ran {
        ending: Ending::Exited(i32::from(!client.heard.finished)),
        stdout: Tail::default(),
        stderr: Tail::default(),
    };
    (ask.reply(&ran, client.heard), client.outbox)
}
