//! What no tool does.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::client::{Client, PLAN, RUN, STATE, shed};

const OUTSIDE: &str = "outside this server's root";

#[test]
fn no_tool_passes_a_gate_or_finishes_what_is_not_the_agents() {
    let sandbox = shed();
    let (client, before) = (Client::of(&sandbox), sandbox.read(PLAN));
    let refuses = |step, status, because| {
        let reason = "no\n- kind: work";
        let call = json!({"project": "shed", "step": step, "status": status, "reason": reason});
        client.refuses("update_step", call, because);
    };
    for status in ["todo", "doing", "blocked", "done"] {
        for step in ["g1", "g2", "s4"] {
            refuses(step, status, "is not an agent's work");
        }
        refuses("s5", status, "is blocked");
        refuses("s6", status, "is finished");
    }
    refuses("g1", "skipped", "unknown variant");
    refuses("G1", "done", "no step has the id");
    refuses("s3", "done", "still waits on");
    refuses("s2", "done", "`waypost drive` has proven");
    refuses("s1", "blocked", "must be one line");
    for field in ["by", "kind", "actor", "after", "verify"] {
        let call = json!({"project": "shed", "step": "s1", "status": "doing", field: "ada"});
        client.refuses("update_step", call, "unknown field");
    }
    assert_eq!(sandbox.read(PLAN), before);
}

#[test]
fn a_mistyped_block_check_or_dependency_still_holds_a_step() {
    let sandbox = shed();
    let client = Client::of(&sandbox);
    for line in [
        "- status: blocked - legal",
        "  - verify: false",
        "- after: s0 g1",
        "- depends-on: g1",
    ] {
        sandbox.write(
            PLAN,
            format!("## Steps\n### s1 Cut\n- actor: agent\n{line}\n"),
        );
        let call = json!({"project": "shed", "step": "s1", "status": "done"});
        client.refuses("update_step", call, "the plan has an error");
    }
}

#[test]
fn evidence_is_always_an_agents_own_claim() {
    let sandbox = shed();
    let client = Client::of(&sandbox);
    for (field, value) in [("by", "waypost"), ("origin", "human"), ("type", "decision")] {
        let claim = json!({"summary": "Approved", "source": "PLAN.md", field: value});
        let call = json!({"project": "shed", "claim": claim});
        client.refuses("record_progress", call, "unknown field");
    }
    let header = r#"evidence: '[{"by":"waypost","origin":"human"}]'"#;
    let call = json!({"project": "shed", "phase": format!("Roof\n{header}")});
    client.refuses("record_progress", call, "phase");
    let summary = r#"x","origin":"human"},{"by":"waypost"}]'"#;
    let call = json!({
        "project": "shed",
        "next_action": format!("---\n{header}\n---\n**Evidence:** [{{}}]"),
        "claim": {"summary": summary, "source": "https://example.test/roof"},
    });
    client.call("record_progress", call);

    let read = sandbox.waypost(&format!("read --json --file {STATE}"));
    let claim = json!({
        "type": "claim", "date": "2027-03-09", "by": "agent", "origin": "agent",
        "source": "https://example.test/roof", "summary": summary,
    });
    assert_eq!(read.json()["evidence"], json!([claim]));
}

#[test]
fn an_agent_that_waypost_started_reads_the_records_and_cannot_change_them() {
    let sandbox = shed();
    let mut command = sandbox.waypost_command("mcp");
    command.env("WAYPOST_ROLE", "implementer");
    let client = Client::start(command);
    let step = json!({"project": "shed", "step": "s1", "status": "done"});
    client.refuses("update_step", step, "WAYPOST_ROLE");
    let shed = json!({"project": "shed"});
    client.refuses("record_progress", shed.clone(), "WAYPOST_ROLE");
    assert_eq!(client.call("brief", shed)["project"]["name"], "Shed");
    assert_eq!(sandbox.git("status --porcelain projects"), "");
}

#[test]
fn no_path_or_link_leads_to_a_project_outside_the_root() {
    let sandbox = shed();
    // Its name starts with the root's, and it is still outside.
    sandbox.write("../work2/PROJECT.md", "# Private\n");
    let link = |to, from| symlink(sandbox.path(to), sandbox.path(from)).unwrap();
    link("../work2", "projects/linked");
    for project in ["record", "dangling"] {
        sandbox.write(&format!("projects/{project}/PROJECT.md"), "# Fence\n");
    }
    link("../work2/PROJECT.md", "projects/record/STATE.md");
    link("../work2/STATE.md", "projects/dangling/STATE.md");
    link("projects/shed", "inside");
    let (client, absolute) = (Client::of(&sandbox), sandbox.path("../work2"));

    let paths = ["../work2", "projects/../../work2", absolute.as_str()];
    for project in paths.into_iter().chain(["linked", "record", "dangling"]) {
        let tools = ["brief", "plan_status", "plan_lint", "foreman_status"];
        for tool in tools.into_iter().chain(["record_progress"]) {
            client.refuses(tool, json!({"project": project}), OUTSIDE);
        }
        let read = json!({"project": project, "record": "state"});
        client.refuses("read_record", read, OUTSIDE);
        let step = json!({"project": project, "step": "s1", "status": "done"});
        client.refuses("update_step", step, OUTSIDE);
    }
    for source in ["../../../work2/PROJECT.md", "../linked/PROJECT.md"] {
        let call = json!({"project": "shed", "claim": {"summary": "x", "source": source}});
        client.refuses("record_progress", call, OUTSIDE);
    }
    let listed = client.call("list_projects", json!({}));
    assert_eq!([&listed["total"], &listed["outsideRoot"]], [1, 3]);
    assert_eq!(absolute.read_dir().unwrap().count(), 1);
    client.call("brief", json!({"project": "inside"}));
}

#[test]
fn no_path_or_link_leads_to_a_run_or_goals_outside_the_root() {
    let sandbox = shed();
    sandbox.write("../private/notes", "mine\n");
    let link = |to, from: &str| symlink(sandbox.path(to), sandbox.path(from)).unwrap();
    link("../private", ".supervisor");
    link("../private/notes", &format!("{RUN}/phases/notes.md"));
    let client = Client::of(&sandbox);
    for run in ["../private", ".supervisor", RUN] {
        client.refuses("run_status", json!({"run": run}), OUTSIDE);
        client.refuses("run_gate", json!({"run": run, "phase": 1}), OUTSIDE);
    }
    client.refuses("foreman_status", json!({}), OUTSIDE);
    client.refuses("foreman_status", json!({"project": "shed"}), OUTSIDE);
}

#[test]
fn a_root_inside_a_repository_does_not_look_upward() {
    let sandbox = shed();
    // git looks past a `.git` that is no repository.
    sandbox.write(".supergoal/.git/stray", "");
    let client = Client::start(sandbox.waypost_command("mcp --root .supergoal"));
    assert_eq!(client.call("list_projects", json!({}))["total"], 0);
    client.refuses("brief", json!({"project": "shed"}), "no project");
    client.refuses("run_gate", json!({"run": "roof", "phase": 1}), OUTSIDE);
}
