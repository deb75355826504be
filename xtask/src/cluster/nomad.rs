//! A real Nomad: one server and one client, on the lab's loopback.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::lab::{Lab, Machine, eventually};
use super::project::DRIVER;
use super::trials::Trials;
use super::{Cluster, shipped};

const NODE: &str = "node1";

/// By default Nomad looks for updates, for Consul, and for the metadata services of clouds.
const EVERY_AGENT: &str = r#"
bind_addr = "127.0.0.1"
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
disable_update_check        = true
disable_anonymous_signature = true
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
"#;

const SERVER: &str = "
server {
  enabled          = true
  bootstrap_expect = 1
}
";

/// The size of the node is made up, so that it holds a few jobs on any machine.
const CLIENT: &str = r#"
ports { http = 5646 }
client {
  enabled           = true
  servers           = ["127.0.0.1:4647"]
  network_interface = "lo"
  cpu_total_compute = 32000
  memory_total_mb   = 65536
  gc_disk_usage_threshold = 100
  options = {
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
    "fingerprint.denylist"  = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"      = "raw_exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
"#;

pub fn test(trials: Trials<'_>) -> Result<()> {
    let nomad = Nomad::start(trials.lab)?;
    trials.of_every_engine(&nomad)?;
    trials.of_a_scheduler(&nomad)?;
    let workers = |job| json!({ "engine": "nomad", "job": job, "startSeconds": 15 });
    trials.refusal(
        &nomad,
        "an unknown job",
        workers("absent"),
        "No parameterized job",
    )?;
    for (what, old, new, reason) in [
        (
            "a missing program",
            r#"= "waypost""#,
            r#"= "absent""#,
            "absent",
        ),
        ("a task too big", "4096", "409600", r#""memory" exhausted"#),
    ] {
        nomad.register("changed", (old, new))?;
        trials.refusal(&nomad, what, workers("changed"), reason)?;
    }
    Ok(())
}

struct Nomad {
    driver: Machine,
}

impl Nomad {
    fn start(lab: &Lab) -> Result<Self> {
        let agent = |name: &str, role: &str| {
            let machine = lab.machine(name)?;
            machine.write("agent.hcl", format!("{EVERY_AGENT}{role}"))?;
            // So long that the path of a task's socket is longer than a socket's address may be.
            let data = lab.home().join("the-data-of-the-nomad-agent");
            let line = format!("nomad agent -config agent.hcl -data-dir {data}");
            lab.serve(name, machine.command(&line))
        };
        let driver = lab.machine(DRIVER)?;
        let shows = |line: &str, word: &str| {
            eventually(|| {
                let printed = driver.read(line)?;
                ensure!(printed.contains(word), "`{line}` says: {printed}");
                Ok(())
            })
        };
        agent("server", SERVER)?;
        // A client that comes before the server's keyring is turned away, and waits long.
        shows("nomad operator root keyring list", "active")?;
        agent(NODE, CLIENT)?;
        shows("nomad node status", "ready")?;
        let nomad = Self { driver };
        nomad.register("waypost", ("", ""))?;
        Ok(nomad)
    }

    /// Registers the job that users are given, with this name and one change.
    fn register(&self, name: &str, (old, new): (&str, &str)) -> Result<()> {
        let job = fs_err::read_to_string(shipped("waypost.nomad.hcl"))?.replacen(old, new, 1);
        let job = job.replace(r#"job "waypost""#, &format!(r#"job "{name}""#));
        self.driver.write("job.hcl", job)?;
        let registered = self.driver.read("nomad job run -var image= job.hcl");
        registered.map(drop)
    }
}

impl Cluster for Nomad {
    fn workers(&self) -> Value {
        json!({ "engine": "nomad", "job": "waypost", "slots": 3 })
    }

    fn machine_prefix(&self) -> &'static str {
        NODE
    }

    fn jobs(&self) -> Result<Vec<String>> {
        let listed = self.driver.read("nomad operator api /v1/jobs")?;
        let jobs: Vec<Value> = serde_json::from_str(&listed)?;
        let dispatched = jobs.iter().filter(|job| job["ParentID"] != "");
        Ok(dispatched.map(|job| job["ID"].to_string()).collect())
    }
}
