use std::time::Duration;

use waypost_core::limits::{AGENT_LOG_BYTES, AGENT_TEXT_BYTES};

use super::*;

#[test]
fn a_command_gets_the_prompt_and_the_contracts_variables_behind_its_wrapper() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let script = r#"cat - "$WAYPOST_PROMPT_FILE"
        echo $WRAPPED $WAYPOST_ROLE $WAYPOST_GOAL $WAYPOST_ATTEMPT $WAYPOST_RESULT_FILE; exit 3"#;
    let mut agent = command(&["sh", "-c", script]);
    agent.wrapper = words(&["env", "WRAPPED=yes"]);
    let reply = bench.take(&agent);
    assert_eq!(
        (reply.ending, reply.setback),
        (Some(Ending::Exited(3)), None)
    );
    let last = "yes implementer G1 2 DIR/turn/result.json";
    assert_eq!(
        bench.read("turn/agent.log"),
        format!("Do it.\nDo it.\n{last}\n")
    );
    assert!(
        bench
            .activity
            .last()
            .unwrap()
            .starts_with("yes implementer")
    );
}

#[test]
fn status_75_means_try_later() {
    let reply = Bench::new(AgentRole::Implementer).shell("exit 75");
    assert_eq!(reply.setback, Some(Setback::TryLater(None)));
}

#[test]
fn an_agent_that_hangs_or_falls_silent_is_ended() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let mut agent = command(&["sleep", "60"]);
    agent.idle = Some(Duration::from_millis(20));
    assert_eq!(bench.take(&agent).ending, Some(Ending::Silent));
    (agent.idle, agent.timeout) = (None, Duration::from_millis(20));
    assert_eq!(bench.take(&agent).ending, Some(Ending::TimedOut));
}

#[test]
fn a_failure_to_start_is_told_from_failing_work() {
    let mut bench = Bench::new(AgentRole::Implementer);
    bench.write("work.sh", "no-such-tool\n");
    bench.write("reads.sh", "cat \"$1\"\n");
    for argv in [
        &["no-such-agent"][..],
        &["sh", "missing.sh"],
        &["sh", "-c", "no-such-agent"],
    ] {
        assert_unavailable(&bench.take(&command(argv)), argv.last().unwrap());
    }
    for program in ["no-such-agent", "./work.sh"] {
        let mut agent = command(&[program]);
        agent.wrapper = words(&["env"]);
        assert_unavailable(&bench.take(&agent), program);
    }
    for argv in [
        &["sh", "work.sh"][..],
        &["sh", "reads.sh", "missing.txt"],
        &["sh", "-c", "exit 127"],
        &["sh", "-c", "echo working; no-such-tool"],
    ] {
        assert_eq!(bench.take(&command(argv)).setback, None, "{argv:?}");
    }
}

#[test]
fn a_flood_leaves_a_bounded_log_with_its_start_and_end() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let flood = "echo first; head -c 40000000 /dev/zero; printf '\\n\\033[31mla\\377st\\n'";
    let reply = bench.shell(flood);
    let log = bench.read("turn/agent.log");
    assert!(log.len() < AGENT_LOG_BYTES + AGENT_TEXT_BYTES + 100);
    assert!(log.starts_with("first\n") && log.ends_with("st\n"));
    assert!(log.contains(" bytes of output left out]\n"));
    assert_eq!(reply.said, "la\u{fffd}st");
    assert_eq!(bench.activity.last().unwrap(), "la\u{fffd}st");
}

#[test]
fn the_result_file_gives_an_escalation_and_a_cost() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let result = "\u{feff}{\"escalate\": {\"reason\": \"credentials\", \"detail\": \"No key.\"},\r\n\
        \"costUsd\": 0.5, \"verdict\": \"approve\"}\r\n";
    bench.write("result", result);
    let reply = bench.shell("cp result $WAYPOST_RESULT_FILE");
    let (reason, detail) = ("credentials".to_owned(), "No key.".to_owned());
    assert_eq!(reply.setback, Some(Setback::Escalation { reason, detail }));
    assert_eq!((reply.cost_usd, reply.verdict), (Some(0.5), None));
}

#[test]
fn a_cost_that_would_lift_the_cap_is_ignored() {
    for cost in ["-5", "1e999", "\"NaN\""] {
        let script = format!("echo '{{\"costUsd\": {cost}}}' > $WAYPOST_RESULT_FILE");
        assert_eq!(
            Bench::new(AgentRole::Implementer).shell(&script).cost_usd,
            None
        );
    }
}

#[test]
fn a_missing_agent_comes_with_its_fix() {
    let mut bench = Bench::new(AgentRole::Implementer);
    bench.write("agent.sh", "");
    bench.launcher = bench.launcher.with_var("PATH", bench.dir.path());
    let check = |agent: AgentSettings| agent.check(bench.dir.path(), &bench.launcher);
    let help = |agent| check(agent).unwrap_err().advice().unwrap().to_owned();
    assert_eq!(
        help(command(&["cluade"])),
        "did you mean the preset `claude`?"
    );
    assert_eq!(help(command(&["./agent.sh"])), "run `chmod +x ./agent.sh`");
    assert_eq!(
        help(command(&["/bin/sh", "/no/such.sh"])),
        "correct its path"
    );

    std::os::unix::fs::symlink("/bin/sh", bench.dir.path().join("gemini")).unwrap();
    assert_eq!(installed_presets(&bench.launcher), [Preset::Gemini]);
    assert!(help(Preset::Codex.into()).ends_with("or use one that is: gemini"));
    let mut contained = AgentSettings::from(Preset::Codex);
    contained.wrapper = words(&["/bin/sh"]);
    assert_eq!(check(contained), Ok(()));
}

#[test]
fn only_a_definite_no_fails_the_login_probe() {
    let bench = Bench::new(AgentRole::Implementer);
    let probe = |preset: Preset, script: &str| {
        let mut agent = AgentSettings::from(preset);
        agent.wrapper = words(&["sh", "-c", script]);
        agent.check_login(bench.dir.path(), &bench.launcher).is_ok()
    };
    assert!(!probe(
        Preset::Claude,
        r#"echo '{"loggedIn": false}'; exit 1"#
    ));
    assert!(probe(Preset::Claude, r#"echo '{"loggedIn": true}'"#));
    assert!(probe(Preset::Claude, "echo unknown command; exit 1"));
    assert!(!probe(Preset::Codex, "exit 1"));
    assert!(probe(Preset::Gemini, "exit 1"));
}
