//! One dispatch of the user's parameterized job for each worker, through their own `nomad`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::cluster::{Progress, RELAY, WORKER, words};
use super::{Caller, Engine, Placed};

/// The id of the job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Nomad(pub(crate) String);

impl Engine for Nomad {
    fn hosts(&self) -> Vec<String> {
        words(["Nomad"])
    }

    fn place(&self, _host: &str, caller: &Caller<'_>) -> Result<Placed, String> {
        let prefix = format!("-id-prefix-template=waypost-{}", caller.owner);
        let dispatch = words([
            "nomad",
            "job",
            "dispatch",
            "-detach",
            "-no-color",
            &prefix,
            &self.0,
        ]);
        let printed = caller.regardless().run(&dispatch, "")?;
        let mut values = printed.lines().filter_map(|line| line.split_once(" = "));
        let (_, job) = values
            .find(|(_, value)| is_of(caller.owner, value))
            .ok_or("`nomad job dispatch` has not named the new job")?;
        let mut looks = 0;
        caller.wait_for_job(stop(job), || {
            looks += 1;
            let allocations = words(["nomad", "job", "allocs", "-json", job]);
            match caller.ask::<Vec<Allocation>>(&allocations)?.first() {
                Some(allocation) => Ok(allocation.progress()),
                None if looks == 1 => Ok(unplaced("")),
                None => {
                    let status = words(["nomad", "job", "status", "-no-color", job]);
                    Ok(unplaced(&caller.run(&status, "")?))
                }
            }
        })
    }

    fn clear_up(&self, caller: &Caller<'_>) -> Result<(), String> {
        let list = words([
            "nomad",
            "job",
            "inspect",
            "-t",
            "{{range .}}{{println .ID}}{{end}}",
        ]);
        let listed = caller.run(&list, "")?;
        let mut ours = listed.lines().filter(|job| is_of(caller.owner, job));
        ours.try_for_each(|job| caller.run(&stop(job), "").map(drop))
    }
}

/// Nomad names a dispatched job `PARENT/dispatch-PREFIX-TIME-RANDOM`.
fn is_of(owner: &str, job: &str) -> bool {
    job.contains(&format!("/dispatch-waypost-{owner}-"))
}

fn stop(job: &str) -> Vec<String> {
    words(["nomad", "job", "stop", "-purge", "-detach", "-yes", job])
}

/// A job with no allocation, by what `nomad job status` has printed.
fn unplaced(status: &str) -> Progress {
    let reasons = status
        .lines()
        .filter_map(|line| line.trim().strip_prefix("* "));
    Progress::Waiting(match Vec::from_iter(reasons).join("; ") {
        reasons if reasons.is_empty() => "no node has it yet".to_owned(),
        reasons => format!("no node can take it ({reasons})"),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Allocation {
    #[serde(rename = "ID")]
    id: String,
    client_status: String,
    task_states: Option<BTreeMap<String, Task>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Task {
    state: String,
    events: Option<Vec<Event>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    display_message: String,
}

impl Allocation {
    fn progress(&self) -> Progress {
        let (id, tasks) = (&self.id, Vec::from_iter(self.task_states.iter().flatten()));
        let is_over = !matches!(self.client_status.as_str(), "pending" | "running");
        let worker = tasks
            .iter()
            .find(|(name, _)| tasks.len() == 1 || *name == WORKER);
        match worker {
            Some((_, task)) if is_over || task.state == "dead" => {
                Progress::Failed(format!("its task has ended ({})", task.last_events(2)))
            }
            Some((name, task)) if task.state == "running" => {
                let task = format!("-task={name}");
                let exec = ["nomad", "alloc", "exec", "-i", "-t=false", &task, id];
                Progress::Running(words(exec.into_iter().chain(RELAY)))
            }
            Some((_, task)) => {
                Progress::Waiting(format!("its task is pending ({})", task.last_events(1)))
            }
            None if is_over => {
                Progress::Failed(format!("its allocation is {}", self.client_status))
            }
            None if tasks.is_empty() => Progress::Waiting("its node has not started it".to_owned()),
            None => Progress::Failed(format!("the job needs a task named `{WORKER}`")),
        }
    }
}

impl Task {
    fn last_events(&self, count: usize) -> String {
        let events = self.events.as_deref().unwrap_or_default();
        let last = events[events.len().saturating_sub(count)..].iter();
        Vec::from_iter(last.map(|it| it.display_message.as_str())).join("; ")
    }
}

/// The fuzzer's way in: what `nomad job allocs` or `nomad job status` prints.
#[cfg(fuzzing)]
pub(super) fn read_answers(text: &str) {
    assert!(matches!(unplaced(text), Progress::Waiting(_)));
    for allocation in serde_json::from_str::<Vec<Allocation>>(text).unwrap_or_default() {
        allocation.progress().assert_only_relays();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::cluster::scripted::Client;
    use super::*;

    fn task(state: &str) -> Value {
        let events = ["Received", "no such image", "no restarts"];
        json!({ "State": state, "Events": events.map(|it| json!({ "DisplayMessage": it })) })
    }

    fn allocation(status: &str, tasks: Value) -> Value {
        json!({ "ID": "a1", "ClientStatus": status, "TaskStates": tasks })
    }

    #[test]
    fn a_dispatched_job_is_reached_in_its_worker_task() {
        let tasks = json!({ "db": task("running"), "worker": task("running") });
        let cases = format!(
            "*dispatch\\ *) echo 'Dispatched Job ID = w/dispatch-waypost-ab12-1-f';; *allocs*) echo '[{}]';;",
            allocation("running", tasks)
        );
        let client = Client::new("nomad", &["job"], &cases);
        let placed = Nomad("w".to_owned()).place("", &client.caller()).unwrap();
        assert_eq!(
            placed.connect.join(" "),
            "nomad alloc exec -i -t=false -task=worker a1 waypost worker --connect"
        );
        assert_eq!(placed.remove, Some(stop("w/dispatch-waypost-ab12-1-f")));
    }

    #[test]
    fn only_the_owners_jobs_are_cleared_up() {
        let jobs = "w waypost-ab12-x w/dispatch-1-f w/dispatch-waypost-ab123-1-f old/dispatch-waypost-ab12-1-f";
        let client = Client::new(
            "nomad",
            &["job"],
            &format!("*inspect*) printf '%s\\n' {jobs};;"),
        );
        Nomad("w".to_owned()).clear_up(&client.caller()).unwrap();
        assert_eq!(
            Vec::from_iter(client.read("calls").lines().skip(1)),
            ["job stop -purge -detach -yes old/dispatch-waypost-ab12-1-f"]
        );
    }

    #[test]
    fn a_job_is_waited_for_unless_it_can_never_run() {
        let progress = |status, tasks| {
            let allocation = serde_json::from_value::<Allocation>(allocation(status, tasks));
            allocation.unwrap().progress()
        };
        let fails = |why: &str| Progress::Failed(why.to_owned());
        for tasks in [Value::Null, json!({ "only": task("pending") })] {
            assert!(matches!(progress("pending", tasks), Progress::Waiting(_)));
        }
        assert_eq!(
            progress("lost", Value::Null),
            fails("its allocation is lost")
        );
        assert_eq!(
            progress("failed", json!({ "only": task("dead") })),
            fails("its task has ended (no such image; no restarts)")
        );
        assert_eq!(
            progress(
                "running",
                json!({ "a": task("running"), "b": task("running") })
            ),
            fails("the job needs a task named `worker`")
        );
    }
}
