//! One Job for each worker, through the user's own `kubectl`.

use std::sync::OnceLock;

use camino::Utf8PathBuf;
use serde::Deserialize;
use serde_json::{Value, json};

use super::cluster::{Progress, RELAY, WORKER, words};
use super::{Caller, Engine, Placed};

/// The label that says whose a Job is.
const OWNER: &str = "waypost-owner";
/// A container that waits for one of these reasons needs a person.
const HOPELESS: [&str; 6] = [
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Kubernetes {
    /// From the root of the repository.
    file: Utf8PathBuf,
    /// Read once, so that work which lands during a drive does not choose what the cluster runs.
    template: OnceLock<Template>,
}

impl Kubernetes {
    pub(crate) fn new(file: Utf8PathBuf) -> Self {
        let template = OnceLock::new();
        Self { file, template }
    }

    fn template(&self, caller: &Caller<'_>) -> Result<&Template, String> {
        if let Some(template) = self.template.get() {
            return Ok(template);
        }
        let read = || {
            let text = std::fs::read_to_string(caller.root.join(&self.file));
            let text = text.map_err(|it| it.to_string())?;
            // kubectl reads the YAML, and fills in the namespace of the user's context.
            let convert =
                "kubectl create --dry-run=client --validate=false --output=json --filename=-";
            Template::new(&caller.run(&words(convert.split(' ')), &text)?)
        };
        let template =
            read().map_err(|why| format!("cannot use the template {}: {why}", self.file))?;
        Ok(self.template.get_or_init(|| template))
    }
}

impl Engine for Kubernetes {
    fn hosts(&self) -> Vec<String> {
        words(["Kubernetes"])
    }

    fn place(&self, _host: &str, caller: &Caller<'_>) -> Result<Placed, String> {
        let template = self.template(caller)?;
        let random = getrandom::u64().map_err(|it| it.to_string())?;
        let name = format!("waypost-{:010x}", random >> 24);
        let (job, create) = (
            template.job(&name, caller.owner).to_string(),
            template.kubectl(["create", "--filename=-"]),
        );
        // The Job may be there even if kubectl failed.
        let created = caller.regardless().run(&create, &job);
        let mut looks = 0;
        caller.wait_for_job(template.delete(&name), || {
            created.clone()?;
            looks += 1;
            let of_job = format!("--selector=job-name={name}");
            let pods = template.kubectl(["get", "pods", &of_job, "--output=json"]);
            match caller.ask::<List<Pod>>(&pods)?.items.first() {
                Some(pod) => Ok(pod.progress(template)),
                None if looks == 1 => Ok(without_pod(&[])),
                None => {
                    let about = format!("--field-selector=involvedObject.name={name}");
                    let events = template.kubectl(["get", "events", &about, "--output=json"]);
                    // Not every user may read events.
                    let events = caller.ask::<List<Cause>>(&events);
                    Ok(without_pod(&events.unwrap_or_default().items))
                }
            }
        })
    }

    fn clear_up(&self, caller: &Caller<'_>) -> Result<(), String> {
        let ours = format!("--selector={OWNER}={}", caller.owner);
        caller
            .run(&self.template(caller)?.delete(&ours), "")
            .map(drop)
    }
}

/// The user's Job. Its metadata, its labels and its pod's spec are objects, or are missing.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Template {
    job: Value,
    namespace: String,
    container: String,
}

impl Template {
    fn new(json: &str) -> Result<Self, String> {
        let job = serde_json::from_str::<Value>(json).ok();
        let job = job.filter(|job| job["kind"] == "Job");
        let job = job.ok_or("it must hold one Job, and nothing else")?;
        let (metadata, pod) = (&job["metadata"], &job["spec"]["template"]["spec"]);
        let namespace = metadata["namespace"]
            .as_str()
            .ok_or("it has no namespace")?;
        if !(metadata["labels"].is_object() || metadata["labels"].is_null()) {
            return Err("its `labels` are no map".to_owned());
        }
        let containers = pod["containers"].as_array().into_iter().flatten();
        let container = match Vec::from_iter(containers.filter_map(|it| it["name"].as_str()))[..] {
            [only] => only,
            ref names if names.contains(&WORKER) => WORKER,
            _ => return Err(format!("it needs a container named `{WORKER}`")),
        };
        Ok(Self {
            namespace: namespace.to_owned(),
            container: container.to_owned(),
            job,
        })
    }

    /// A Job of one pod that is never started again: the drive sends lost work elsewhere itself.
    fn job(&self, name: &str, owner: &str) -> Value {
        let mut job = self.job.clone();
        job["metadata"]["name"] = json!(name);
        job["metadata"]["labels"][OWNER] = json!(owner);
        for (key, value) in [("completions", 1), ("parallelism", 1), ("backoffLimit", 0)] {
            job["spec"][key] = json!(value);
        }
        job["spec"]["template"]["spec"]["restartPolicy"] = json!("Never");
        job
    }

    fn kubectl<const N: usize>(&self, arguments: [&str; N]) -> Vec<String> {
        let mut argv = words(["kubectl"].into_iter().chain(arguments));
        argv.push(format!("--namespace={}", self.namespace));
        argv
    }

    fn delete(&self, which: &str) -> Vec<String> {
        self.kubectl([
            "delete",
            "jobs",
            which,
            "--wait=false",
            "--ignore-not-found",
        ])
    }

    fn connect(&self, pod: &str) -> Vec<String> {
        let container = format!("--container={}", self.container);
        let mut argv = self.kubectl(["exec", "--stdin", pod, &container]);
        argv.extend(words(["--"].into_iter().chain(RELAY)));
        argv
    }
}

/// A Job has no pod at first, while its quota is used up, or if the cluster refuses the pod.
fn without_pod(events: &[Cause]) -> Progress {
    match events.iter().rfind(|it| it.reason == "FailedCreate") {
        None => Progress::Waiting("the Job has no pod yet".to_owned()),
        Some(event) if event.message.contains("exceeded quota") => {
            Progress::Waiting(event.message.clone())
        }
        Some(event) => Progress::Failed(format!("its pod was refused: {}", event.message)),
    }
}

#[derive(Default, Deserialize)]
struct List<T> {
    items: Vec<T>,
}

#[derive(Deserialize)]
struct Pod {
    metadata: Metadata,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    phase: String,
    #[serde(flatten)]
    cause: Cause,
    conditions: Vec<Cause>,
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
}

#[derive(Deserialize)]
struct Container {
    name: String,
    #[serde(default)]
    state: ContainerState,
}

/// At most one is there.
#[derive(Default, Deserialize)]
struct ContainerState {
    waiting: Option<Cause>,
    running: Option<Cause>,
    terminated: Option<Cause>,
}

/// How Kubernetes explains a state or an event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Cause {
    reason: String,
    message: String,
    exit_code: i32,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.message.as_str() {
            "" => f.write_str(&self.reason),
            message => write!(f, "{}: {message}", self.reason),
        }
    }
}

impl Pod {
    fn progress(&self, template: &Template) -> Progress {
        let status = &self.status;
        let mut conditions = status.conditions.iter();
        let mut delay = conditions.find(|it| it.reason == "Unschedulable");
        let containers = status.init_container_statuses.iter();
        for Container { name, state } in containers.chain(&status.container_statuses) {
            let is_worker = *name == template.container;
            if is_worker && state.running.is_some() {
                return Progress::Running(template.connect(&self.metadata.name));
            } else if let Some(end) = &state.terminated
                && (is_worker || end.exit_code != 0)
            {
                let code = end.exit_code;
                return Progress::Failed(format!(
                    "the container `{name}` ended with status {code} ({end})"
                ));
            } else if let Some(cause) = &state.waiting {
                if HOPELESS.contains(&cause.reason.as_str()) {
                    return Progress::Failed(format!(
                        "the container `{name}` cannot start ({cause})"
                    ));
                }
                delay = delay.or(Some(cause));
            }
        }
        match delay {
            _ if status.phase == "Failed" => {
                Progress::Failed(format!("its pod failed ({})", status.cause))
            }
            Some(cause) => Progress::Waiting(format!("its pod is pending ({cause})")),
            None => Progress::Waiting("its pod is pending".to_owned()),
        }
    }
}

/// The fuzzer's way in: a template, and on the next line what `kubectl get` prints.
#[cfg(fuzzing)]
pub(super) fn read_answers(text: &str) {
    let (template, listed) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(template) = Template::new(template) else {
        return;
    };
    let job = template.job("name", "owner");
    assert_eq!(job["metadata"]["labels"][OWNER], "owner");
    assert_eq!(job["spec"]["backoffLimit"], 0);
    let pods = serde_json::from_str::<List<Pod>>(listed).map(|it| it.items);
    for pod in pods.unwrap_or_default() {
        pod.progress(&template).assert_only_relays();
    }
    let events = serde_json::from_str::<List<Cause>>(listed).unwrap_or_default();
    assert!(!matches!(without_pod(&events.items), Progress::Running(_)));
}

#[cfg(test)]
mod tests {
    use super::super::cluster::scripted::Client;
    use super::*;

    const JOB: &str = r#"{"kind": "Job", "metadata": {"namespace": "ci", "labels": {"team": "a"}},
        "spec": {"backoffLimit": 6, "template": {"spec": {"containers": [{"name": "db"}, {"name": "worker"}]}}}}"#;

    #[test]
    fn a_job_is_made_from_the_template_as_first_read_and_only_the_owners_are_cleared_up() {
        let running = r#"{"items": [{"metadata": {"name": "pod1"}, "status":
            {"containerStatuses": [{"name": "worker", "state": {"running": {}}}]}}]}"#;
        let cases = format!("*dry-run*) cat;; create*) cat > created;; get*) echo '{running}';;");
        let client = Client::new("kubectl", &["create", "get", "delete"], &cases);
        let (engine, file) = (Kubernetes::new("job".into()), client.0.path().join("job"));
        std::fs::write(&file, JOB).unwrap();
        engine.clear_up(&client.caller()).unwrap();
        let calls = client.read("calls");
        assert!(
            calls.contains("delete jobs --selector=waypost-owner=ab12 "),
            "{calls}"
        );

        std::fs::write(&file, "changed").unwrap();
        let placed = engine.place("", &client.caller()).unwrap();
        let job: Value = serde_json::from_str(&client.read("created")).unwrap();
        assert_eq!(
            job["metadata"]["labels"],
            json!({ "team": "a", OWNER: "ab12" })
        );
        assert_eq!(job["spec"]["backoffLimit"], 0);
        assert_eq!(job["metadata"]["name"], placed.remove.unwrap()[3]);
        assert_eq!(
            placed.connect.join(" "),
            "kubectl exec --stdin pod1 --container=worker --namespace=ci -- waypost worker --connect"
        );
    }

    #[test]
    fn a_template_of_another_shape_is_refused() {
        for (text, words) in [
            (JOB.replace("Job", "Pod"), "one Job"),
            (JOB.repeat(2), "one Job"),
            (JOB.replace(r#"{"team": "a"}"#, "[]"), "`labels`"),
            (JOB.replace("worker", "main"), "named `worker`"),
            (r#"{"kind": "Job", "metadata": 1}"#.to_owned(), "namespace"),
        ] {
            let error = Template::new(&text).unwrap_err();
            assert!(error.contains(words), "{text}: {error}");
        }
    }

    #[test]
    fn a_pod_is_waited_for_unless_it_can_never_run() {
        let progress = |status: Value| {
            let pod = json!({ "metadata": { "name": "pod1" }, "status": status });
            let pod: Pod = serde_json::from_value(pod).unwrap();
            pod.progress(&Template::new(JOB).unwrap())
        };
        let worker = |state| json!({ "containerStatuses": [{ "name": "worker", "state": state }] });
        let init = |code| {
            let state = json!({ "terminated": { "reason": "Ended", "exitCode": code } });
            json!({ "initContainerStatuses": [{ "name": "first", "state": state }] })
        };
        let waits = |why: &str| Progress::Waiting(format!("its pod is pending{why}"));
        let fails = |why: &str| Progress::Failed(why.to_owned());
        for (status, expected) in [
            (init(0), waits("")),
            (
                json!({ "conditions": [{ "reason": "Unschedulable", "message": "no cpu" }] }),
                waits(" (Unschedulable: no cpu)"),
            ),
            (
                worker(json!({ "waiting": { "reason": "ContainerCreating" } })),
                waits(" (ContainerCreating)"),
            ),
            (
                worker(json!({ "waiting": { "reason": "ImagePullBackOff" } })),
                fails("the container `worker` cannot start (ImagePullBackOff)"),
            ),
            (
                worker(json!({ "terminated": { "reason": "Completed" } })),
                fails("the container `worker` ended with status 0 (Completed)"),
            ),
            (
                init(2),
                fails("the container `first` ended with status 2 (Ended)"),
            ),
            (
                json!({ "phase": "Failed", "reason": "Evicted" }),
                fails("its pod failed (Evicted)"),
            ),
        ] {
            assert_eq!(progress(status), expected);
        }
    }

    #[test]
    fn a_full_quota_is_waited_for_and_another_refusal_is_not() {
        let refused = |message: &str| {
            let event = json!({ "reason": "FailedCreate", "message": message });
            without_pod(&[serde_json::from_value(event).unwrap()])
        };
        assert!(matches!(
            refused("forbidden: exceeded quota: q"),
            Progress::Waiting(_)
        ));
        assert!(matches!(
            refused("forbidden: violates PodSecurity"),
            Progress::Failed(_)
        ));
    }
}
