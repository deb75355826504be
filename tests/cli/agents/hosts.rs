//! The programs as hosts of waypost's plugin, hook and server.

use serde_json::json;

use super::hello;
use super::model::Step::{Say, Write};
use super::trial::Trial;

pub(super) fn the_plugin_is_valid(trial: Trial) {
    trial.waypost("skill install --plugin kit --hook").exits(0);
    for path in ["kit", "kit/.claude-plugin/plugin.json"] {
        trial
            .start(
                trial
                    .command("claude")
                    .args(["plugin", "validate", "--strict", path]),
            )
            .exits(0);
    }
}

pub(super) fn the_stop_hook_sends_it_back(trial: Trial) {
    let program = trial.agent.program();
    trial.stand_in(
        "waypost",
        &format!(r#"exec {} "$@""#, env!("CARGO_BIN_EXE_waypost")),
    );
    trial
        .waypost(&format!("skill install --host {program} --hook"))
        .exits(0);
    trial.project(json!({"verify": ["! grep -r broken --include=*.txt ."]}));
    let talk = || {
        let flags = match program {
            "claude" => "claude --permission-mode acceptEdits -p Go",
            _ => "GEMINI_CLI_TRUST_WORKSPACE=true gemini --approval-mode yolo -p Go",
        };
        trial
            .start(trial.command("sh").args(["-c", flags]))
            .exits(0);
    };
    trial.turn([Write("hello.txt".into(), "broken\n".into())]);
    trial.turn([hello()]);
    talk();
    assert_eq!(
        (
            trial.read("hello.txt").as_str(),
            trial.model.requests().len()
        ),
        ("hello\n", 4)
    );
    assert!(trial.model.last_request().contains("`waypost prove` fails"));

    trial
        .model
        .will([Write("more.txt".into(), "broken\n".into())]);
    trial
        .model
        .will(std::iter::repeat_n(Say("It is fine.".into()), 9));
    talk();
    assert_eq!(trial.model.requests().len(), 4 + 2 + 3);
}

pub(super) fn the_doctor_accepts_its_own_provider(trial: Trial) {
    trial.project(json!({}));
    trial.waypost("foreman doctor").exits(0);
    trial.write("../home/.codex/config.toml", "");
    trial
        .waypost("foreman doctor")
        .says("`codex` is not logged in");
}

pub(super) fn its_servers_learn_its_role(trial: Trial) {
    let line = format!("echo $WAYPOST_ROLE $OWN > {}/role", trial.top);
    let server = format!(
        "[mcp_servers.'way.post']\ncommand = 'sh'\nargs = ['-c', '{line}']\nenv.OWN = 'kept'\n"
    );
    trial.write(
        "../home/.codex/config.toml",
        trial.read("../home/.codex/config.toml") + &server,
    );
    trial.project(json!({}));
    trial.turn([hello()]);
    trial.waypost("foreman run").exits(0);
    assert_eq!(trial.read("../role"), "implementer kept\n");
}
