//! A real Kubernetes control plane on the lab's loopback, with a [stand-in](super::kubelet) for
//! its one node. The drive has only the rights that the manual asks for.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::lab::{Lab, Machine, eventually};
use super::project::DRIVER;
use super::trials::Trials;
use super::{Cluster, kubelet, shipped};

const NAMESPACE: &str = "builds";
const TEMPLATE: &str = "waypost-job.yaml";
const IMAGE: &str = "waypost-worker:latest";

/// By default the servers listen on every interface, and the API server looks for its own address
/// there. None of them has a cloud provider, and only the controllers that Jobs need are run.
///
/// The API server would translate kubectl's WebSocket to SPDY, which the stand-in does not speak.
const SERVERS: [&str; 2] = [
    "etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379
        --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
        --initial-advertise-peer-urls http://127.0.0.1:2380
        --initial-cluster default=http://127.0.0.1:2380",
    "kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --service-cluster-ip-range 10.77.0.0/24 --kubelet-preferred-address-types InternalIP
        --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv
        --authorization-mode RBAC --service-account-issuer https://127.0.0.1:6443
        --service-account-key-file key.pem --service-account-signing-key-file key.pem
        --disable-admission-plugins TaintNodesByCondition
        --feature-gates TranslateStreamCloseWebsocketRequests=false",
];
const CLIENTS: [&str; 3] = [
    "kube-controller-manager --kubeconfig .kube/config --secure-port 0 --leader-elect=false
        --controllers job,garbagecollector,serviceaccount,ttl-after-finished",
    "kube-scheduler --kubeconfig .kube/config --secure-port 0 --leader-elect=false",
    "kubectl proxy --address 127.0.0.1 --port 8001",
];

pub fn test(trials: Trials<'_>) -> Result<()> {
    let cluster = Kubernetes::start(trials.lab)?;
    trials.of_every_engine(&cluster)?;
    trials.of_a_scheduler(&cluster)?;
    let template = fs_err::read_to_string(shipped(TEMPLATE))?;
    for (what, old, new, reason) in [
        ("a missing image", IMAGE, "absent", "ImagePullBackOff"),
        ("a missing program", "[waypost,", "[absent,", "absent"),
        (
            "a pod that is refused",
            "shareProcessNamespace: true",
            "serviceAccountName: absent",
            "serviceaccount \"absent\" not found",
        ),
        ("a pod too big", "4Gi", "4Ti", "Insufficient memory"),
        ("a misspelt field", "resources:", "resorces:", "resorces"),
    ] {
        let changed = trials.lab.shared("changed.yaml");
        fs_err::write(&changed, template.replace(old, new))?;
        let workers = json!({ "engine": "kubernetes", "template": changed, "startSeconds": 15 });
        trials.refusal(&cluster, what, workers, reason)?;
    }
    Ok(())
}

struct Kubernetes {
    control: Machine,
}

impl Kubernetes {
    fn start(lab: &Lab) -> Result<Self> {
        let control = lab.machine("control")?;
        control.read(
            "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem
                -subj /CN=lab -addext subjectAltName=IP:127.0.0.1",
        )?;
        control.write("tokens.csv", "admin,admin,1,system:masters\nada,ada,2\n")?;
        let certificate = fs_err::read(control.files.join("cert.pem"))?;
        for (machine, user) in [(&control, "admin"), (&lab.machine(DRIVER)?, "ada")] {
            machine.write(".kube/ca.pem", &certificate)?;
            machine.write(".kube/config", kubeconfig(user).to_string())?;
        }
        let serve = |line: &str| {
            let name = line.split(' ').next().unwrap_or_default();
            lab.serve(name, control.command(line)).map(drop)
        };
        SERVERS.into_iter().try_for_each(serve)?;
        eventually(|| control.read("kubectl get --raw /readyz"))?;
        CLIENTS.into_iter().try_for_each(serve)?;

        control.write("role.yaml", fs_err::read(shipped("waypost-role.yaml"))?)?;
        control.read(&format!("kubectl create namespace {NAMESPACE}"))?;
        control.read("kubectl create --filename role.yaml")?;
        control.read("kubectl create rolebinding ada --role waypost-drive --user ada")?;
        eventually(|| control.read("kubectl get serviceaccount default"))?;
        kubelet::start(lab, &control.files, IMAGE)?;
        Ok(Self { control })
    }
}

fn kubeconfig(user: &str) -> Value {
    let cluster = json!({ "server": "https://127.0.0.1:6443", "certificate-authority": "ca.pem" });
    let context = json!({ "cluster": "lab", "user": user, "namespace": NAMESPACE });
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{ "name": "lab", "cluster": cluster }],
        "users": [{ "name": user, "user": { "token": user } }],
        "contexts": [{ "name": "lab", "context": context }],
    })
}

impl Cluster for Kubernetes {
    fn workers(&self) -> Value {
        json!({ "engine": "kubernetes", "template": shipped(TEMPLATE), "slots": 3 })
    }

    fn machine_prefix(&self) -> &'static str {
        "waypost-"
    }

    /// A pod outlives its Job for a moment, but not for good.
    fn jobs(&self) -> Result<Vec<String>> {
        let list = |kind| {
            self.control
                .read(&format!("kubectl get {kind} --output name"))
        };
        let jobs: Vec<_> = list("jobs")?.lines().map(str::to_owned).collect();
        eventually(|| {
            let pods = list("pods")?;
            ensure!(pods.lines().count() <= jobs.len(), "pods are left: {pods}");
            Ok(())
        })?;
        Ok(jobs)
    }
}
