mod client;
mod command_lines;
mod mcp;
mod mcp_guards;
mod skills;
pub(crate) mod stop_hook;

use crate::sandbox::Sandbox;

#[test]
fn each_shell_gets_completions_for_nested_commands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let ran = sandbox.waypost(&format!("completions {shell}"));
        ran.exits(0).says("gate-phase").says("commit-records");
    }
    sandbox.waypost("completions csh").exits(2).says("zsh");
}
