use serde_json::json;

use super::client::{Client, PLAN, RUN, STATE, shed};
use crate::sandbox::Sandbox;

#[test]
fn the_tool_list_is_small_and_says_which_tools_write() {
    let sandbox = Sandbox::new();
    let client = Client::of(&sandbox);
    let tools = client.tools();
    assert!(tools.len() <= 12);
    assert!(json!(tools).to_string().len() < 12_000);
    let mut writers = Vec::new();
    for tool in &tools {
        assert!(tool.description.as_ref().unwrap().len() > 40, "{tool:?}");
        if tool.annotations.as_ref().unwrap().read_only_hint != Some(true) {
            writers.push(&*tool.name);
        }
    }
    assert_eq!(writers, ["run_gate", "record_progress", "update_step"]);
    assert_eq!(client.close(), Some(0));
}

#[test]
fn the_server_needs_a_folder_and_ends_with_its_input() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.waypost("mcp").exits(0).stdout, "");
    let ran = sandbox.waypost("mcp --root absent");
    ran.exits(2).says("no such folder");
}

#[test]
fn reading_tools_agree_with_the_commands_and_change_nothing() {
    let sandbox = shed();
    sandbox.waypost("foreman init --agent true").exits(0);
    let goals = r#"{"goals": [{"id": "G1", "title": "Roof"}]}"#;
    sandbox.write(".supervisor/goals.json", goals);
    sandbox.commit("Set up");
    let (client, shed) = (Client::of(&sandbox), json!({"project": "shed"}));
    for (tool, arguments, command, part) in [
        ("brief", &shed, "brief shed", ""),
        ("plan_status", &shed, "plan status", ""),
        ("plan_lint", &shed, "plan lint", "/findings"),
        ("foreman_status", &json!({}), "foreman status", "/goals/0"),
        (
            "foreman_status",
            &shed,
            "foreman status --project shed",
            "/goals/0",
        ),
        ("run_status", &json!({}), "run resume .supergoal", ""),
    ] {
        let printed = sandbox.waypost(&format!("{command} --json --date 2027-03-09"));
        let reply = client.call(tool, arguments.clone());
        let reply = reply.pointer(part).unwrap().to_string();
        assert_eq!(
            reply.replace(sandbox.top.as_str(), "[TOP]"),
            printed.json().pointer(part).unwrap().to_string()
        );
    }
    let listed = client.call("list_projects", json!({}));
    assert_eq!(listed["projects"][0]["nextAction"], "Measure the roof");
    assert_eq!(sandbox.git("status --porcelain"), "");
}

#[test]
fn a_wrong_call_is_explained_and_the_server_goes_on() {
    let sandbox = shed();
    let client = Client::of(&sandbox);
    client.refuses("merge", json!({}), "no tool is called `merge`");
    client.refuses("brief", json!({}), "missing field `project`");
    client.refuses("brief", json!({"project": "barn"}), "see list_projects");
    client.refuses("brief", json!({"project": "x".repeat(99_000)}), "");
    client.refuses("list_projects", json!({"offset": -1}), "wrong arguments");
    client.refuses("foreman_status", json!({}), "waypost foreman init");
    assert_eq!(client.call("list_projects", json!({}))["total"], 1);
}

#[test]
fn long_lists_and_records_come_in_pages_that_miss_nothing() {
    let sandbox = shed();
    for number in 0..300 {
        sandbox.write(&format!("projects/p{number}/PROJECT.md"), "# Fence\n");
    }
    sandbox.write("projects/broken/PROJECT.md", b"\xff\xfe#\0");
    let steps = (0..1000).map(|id| format!("### s{id} Nail a board\n- actor: agent\n"));
    let plan = format!("## Steps\n{}", steps.collect::<String>());
    sandbox.write(PLAN, &plan);
    let client = Client::of(&sandbox);
    let pages = |tool, mut arguments: serde_json::Value| {
        let mut pages = vec![client.call(tool, arguments.clone())];
        while let Some(next) = pages.last().unwrap()["nextOffset"].as_u64() {
            arguments["offset"] = next.into();
            pages.push(client.call(tool, arguments.clone()));
        }
        assert!(pages.len() > 1);
        pages
    };

    let listed = pages("list_projects", json!({}));
    let rows = listed
        .iter()
        .flat_map(|it| it["projects"].as_array().unwrap());
    let slugs: std::collections::HashSet<_> = rows.map(|it| it["slug"].to_string()).collect();
    assert_eq!(slugs.len(), 302);
    let read = pages("read_record", json!({"project": "shed", "record": "plan"}));
    let text: String = read.iter().map(|it| it["text"].as_str().unwrap()).collect();
    assert!(text == plan);
    let brief = client.call("brief", json!({"project": "shed"}));
    assert_eq!(brief["plan"]["ready"][128], "… 872 more");
}

#[test]
fn progress_lands_in_the_records_under_the_agents_name() {
    let sandbox = shed();
    sandbox.write(STATE, "---\ncontext_version: 1\n---\n# State\n");
    sandbox.write("projects/shed/100% #1 屋根.md", "4 m\n");
    let client = Client::of(&sandbox);
    let claim = json!({"summary": "It is 4 m", "source": "100% #1 屋根.md"});
    let progress = json!({"project": "shed", "next_action": "Order felt", "claim": claim});
    assert_eq!(client.call("record_progress", progress)["changed"], true);
    let step = json!({"project": "shed", "step": "s1", "status": "done"});
    client.call("update_step", step);
    let step = json!({"project": "shed", "step": "s2", "status": "blocked", "reason": "no saw"});
    client.call("update_step", step);

    let brief = || client.call("brief", json!({"project": "shed"}));
    assert_eq!(brief()["project"]["nextAction"], "Order felt");
    assert_eq!(brief()["project"]["lastWorked"], "2027-03-09");
    assert_eq!(brief()["drifted"], json!([]));
    sandbox.write("projects/shed/100% #1 屋根.md", "5 m\n");
    assert_eq!(brief()["drifted"][0]["missing"], false);
    assert!(!sandbox.read(STATE).contains("as_of"));
    let plan = sandbox.read(PLAN);
    assert!(plan.contains("- 2027-03-09 s1 done by agent"), "{plan}");
    assert!(plan.contains("- status: blocked: no saw"), "{plan}");
}

#[test]
fn a_phase_check_runs_no_command_and_takes_only_receipts() {
    let sandbox = shed();
    let client = Client::of(&sandbox);
    let gate = || client.call("run_gate", json!({"run": RUN, "phase": 1}));
    assert_eq!(gate()["passed"], false);
    assert!(!sandbox.path("ran").exists());

    sandbox.waypost(&format!("run exec {RUN} 1")).exits(0);
    let receipt = format!("{RUN}/evidence/phase-1/commands/c1.receipt.json");
    std::fs::remove_file(sandbox.path(&receipt)).unwrap();
    let gated = gate();
    assert_eq!(gated["evidence"][0]["state"], "self-reported");
    assert_eq!(gated["passed"], false);

    sandbox.waypost(&format!("run exec {RUN} 1")).exits(0);
    assert_eq!(gate()["passed"], true);
}

#[test]
fn a_phase_check_that_needs_the_old_tests_is_left_to_the_shell() {
    let sandbox = shed();
    sandbox.write("tests/roof.sh", "false\n");
    sandbox.commit("Test the roof");
    let compile = format!("run compile {RUN} --baseline HEAD");
    sandbox.waypost(&compile).exits(0);
    sandbox.write("tests/roof.sh", "true\n");
    sandbox.waypost(&format!("run exec {RUN} 1")).exits(0);
    let phase = json!({"run": RUN, "phase": 1});
    Client::of(&sandbox).refuses("run_gate", phase, "waypost run gate-phase");
    assert!(!sandbox.path(&format!("{RUN}/evidence/old-tests")).exists());
}
