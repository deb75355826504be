//! rmcp's client, talking to `waypost mcp` as a child process.

use std::process::{Command, Stdio};

use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::Child;
use tokio::runtime::{Builder, Runtime};
use waypost_core::limits::TOOL_REPLY_BYTES;

use crate::sandbox::Sandbox;

pub(super) const PLAN: &str = "projects/shed/PLAN.md";
pub(super) const STATE: &str = "projects/shed/STATE.md";
pub(super) const RUN: &str = ".supergoal/roof";

const STEPS: &str = "## Steps
### s1 Measure
- actor: agent
### s2 Cut
- actor: agent
- verify: touch ran
### g1 Approve
- actor: ada
- kind: gate
### g2 Inspect
- actor: outside: agent
- kind: gate
### s3 Build
- actor: agent
- after: g1
### s4 Sign
- actor: ada
### s5 Paint
- actor: agent
- status: blocked: wait for the permit
### s6 Clear the site
- actor: agent
- status: done 2027-03-01
";

/// A repository with the project `shed`, and a compiled run whose command leaves the file `ran`.
pub(super) fn shed() -> Sandbox {
    let roadmap = "## Phase 1 - Polish and harden\n**Criteria:** Dry\n**Commands:** touch ran\n";
    let record = "---\ngoal: A dry shed\nowner: ada\n---\n# Shed\n";
    let sandbox = Sandbox::repository(&[
        (".gitignore", "ran\n"),
        ("projects/shed/PROJECT.md", record),
        (STATE, "# State\n\n## Next action\n\nMeasure the roof\n"),
        (PLAN, STEPS),
        (&format!("{RUN}/ROADMAP.md"), roadmap),
    ]);
    sandbox.waypost(&format!("run compile {RUN}")).exits(0);
    sandbox
}

pub(super) struct Client {
    service: RunningService<RoleClient, ()>,
    child: Child,
    runtime: Runtime,
}

impl Client {
    pub(super) fn of(sandbox: &Sandbox) -> Self {
        Self::start(sandbox.waypost_command("mcp --date 2027-03-09"))
    }

    pub(super) fn start(command: Command) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (service, child) = runtime.block_on(async {
            let mut child = tokio::process::Command::from(command)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .kill_on_drop(true)
                .spawn()
                .unwrap();
            let pipes = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
            (().serve(pipes).await.unwrap(), child)
        });
        Self {
            service,
            child,
            runtime,
        }
    }

    pub(super) fn tools(&self) -> Vec<Tool> {
        let tools = self.service.list_all_tools();
        self.runtime.block_on(tools).unwrap()
    }

    /// The reply, or the refusal. Every one is checked against the limit on size.
    pub(super) fn try_call(&self, tool: &'static str, arguments: Value) -> Result<Value, String> {
        let arguments = serde_json::from_value(arguments).unwrap();
        let request = CallToolRequestParams::new(tool).with_arguments(arguments);
        let result = self.runtime.block_on(self.service.call_tool(request));
        let result = result.map_err(|error| error.to_string())?;
        let text = &result.content[0].as_text().unwrap().text;
        assert!(text.len() <= TOOL_REPLY_BYTES, "{tool}: {}", text.len());
        match result.is_error {
            Some(true) => Err(text.clone()),
            _ => Ok(serde_json::from_str(text).unwrap()),
        }
    }

    #[track_caller]
    pub(super) fn call(&self, tool: &'static str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap()
    }

    #[track_caller]
    pub(super) fn refuses(&self, tool: &'static str, arguments: Value, because: &str) {
        let refusal = self.try_call(tool, arguments).unwrap_err();
        assert!(refusal.contains(because), "{tool}: {refusal}");
    }

    /// Hangs up, and returns the server's exit status.
    pub(super) fn close(mut self) -> Option<i32> {
        self.runtime.block_on(self.service.cancel()).unwrap();
        self.runtime.block_on(self.child.wait()).unwrap().code()
    }
}
