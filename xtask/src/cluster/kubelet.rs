//! Stands in for a Kubernetes node, since no container engine is at hand.
//!
//! It runs the command of each pod that the real scheduler gives it on a machine of the lab,
//! reports the pod's state, and answers the API server's `exec` requests. It has one image, which
//! is this machine's programs, and it knows no limits, volumes or secrets.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use percent_encoding::percent_decode_str;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tungstenite::handshake::server::{Request, Response};
use tungstenite::http::{HeaderValue, Uri};
use tungstenite::protocol::frame::{CloseFrame, coding::CloseCode};
use tungstenite::{Error, Message};

use super::lab::{Lab, eventually};

/// Where `kubectl proxy` listens.
const API: &str = "http://127.0.0.1:8001/api/v1";
const NODE: &str = "stand-in";
const PORT: u16 = 10250;

/// The channels of `v5.channel.k8s.io`: the first byte of each message.
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const CLOSE: u8 = 255;

struct Kubelet {
    lab: Lab,
    image: &'static str,
    /// By the name of the pod.
    containers: Mutex<HashMap<String, Child>>,
}

/// Joins the cluster, with the certificate and the key that are in `keys`.
pub fn start(lab: &Lab, keys: &Utf8Path, image: &'static str) -> Result<()> {
    let room = json!({ "cpu": "16", "memory": "64Gi", "pods": "50" });
    let node = json!({
        "metadata": { "name": NODE },
        "status": {
            "addresses": [{ "type": "InternalIP", "address": "127.0.0.1" }],
            "daemonEndpoints": { "kubeletEndpoint": { "Port": PORT } },
            "conditions": [{ "type": "Ready", "status": "True" }],
            "capacity": room,
        },
    });
    let register = || ureq::post(format!("{API}/nodes")).content_type("application/json");
    eventually(|| Ok(register().send(node.to_string())?))?;

    let chain = vec![CertificateDer::from_pem_file(keys.join("cert.pem"))?];
    #[expect(deprecated, reason = "the other provider is a large C build")]
    let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_file(keys.join("key.pem"))?)?;
    let (tls, listener) = (Arc::new(tls), TcpListener::bind(("127.0.0.1", PORT))?);
    let kubelet = Arc::new(Kubelet {
        lab: lab.clone(),
        image,
        containers: Mutex::default(),
    });
    let watcher = Arc::clone(&kubelet);
    thread::spawn(move || {
        loop {
            watcher.note(watcher.tend_pods());
            thread::sleep(Duration::from_millis(200));
        }
    });
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (kubelet, tls) = (Arc::clone(&kubelet), Arc::clone(&tls));
            thread::spawn(move || kubelet.note(kubelet.exec(stream, tls)));
        }
    });
    Ok(())
}

impl Kubelet {
    fn containers(&self) -> MutexGuard<'_, HashMap<String, Child>> {
        let locked = self.containers.lock();
        locked.unwrap_or_else(PoisonError::into_inner)
    }

    /// Pods and connections vanish in these trials, so a failure is only logged.
    fn note(&self, outcome: Result<()>) {
        let mut options = fs_err::OpenOptions::new();
        if let Err(error) = outcome
            && let Ok(mut log) = options.append(true).create(true).open(self.lab.log(NODE))
        {
            let _ = writeln!(log, "{error:#}");
        }
    }

    fn tend_pods(&self) -> Result<()> {
        let listed = ureq::get(format!("{API}/pods?fieldSelector=spec.nodeName={NODE}")).call()?;
        let pods: Value = serde_json::from_reader(listed.into_body().into_reader())?;
        for pod in pods["items"].as_array().into_iter().flatten() {
            self.note(self.tend(pod));
        }
        Ok(())
    }

    fn tend(&self, pod: &Value) -> Result<()> {
        let (metadata, container) = (&pod["metadata"], &pod["spec"]["containers"][0]);
        let name = metadata["name"].as_str().context("a pod has no name")?;
        let namespace = metadata["namespace"].as_str().unwrap_or_default();
        let address = format!("{API}/namespaces/{namespace}/pods/{name}");
        if !metadata["deletionTimestamp"].is_null() {
            if let Some(mut child) = self.containers().remove(name) {
                child.kill()?;
                child.wait()?;
            }
            ureq::delete(format!("{address}?gracePeriodSeconds=0")).call()?;
            return Ok(());
        }
        let (phase, state) = self.state(name, container)?;
        if pod["status"]["phase"] != phase || pod["status"]["containerStatuses"].is_null() {
            let (name, image) = (&container["name"], &container["image"]);
            let status = json!({
                "phase": phase,
                "containerStatuses": [{ "name": name, "image": image, "state": state }],
            });
            ureq::patch(format!("{address}/status"))
                .content_type("application/merge-patch+json")
                .send(json!({ "status": status }).to_string())?;
        }
        Ok(())
    }

    /// The phase of a pod and the state of its container, which is started if it is new.
    fn state(&self, pod: &str, container: &Value) -> Result<(&'static str, Value)> {
        if container["image"] != self.image {
            let message = format!("Back-off pulling image {}", container["image"]);
            let waiting = json!({ "reason": "ImagePullBackOff", "message": message });
            return Ok(("Pending", json!({ "waiting": waiting })));
        }
        let mut containers = self.containers();
        let Some(child) = containers.get_mut(pod) else {
            let words: Vec<String> = serde_json::from_value(container["command"].clone())?;
            let command = self.lab.machine(pod)?.contained().command(&words.join(" "));
            containers.insert(pod.to_owned(), self.lab.serve(pod, command)?);
            let waiting = json!({ "reason": "ContainerCreating" });
            return Ok(("Pending", json!({ "waiting": waiting })));
        };
        let Some(status) = child.try_wait()? else {
            return Ok(("Running", json!({ "running": {} })));
        };
        let (phase, reason) = match status.success() {
            true => ("Succeeded", "Completed"),
            false => ("Failed", "Error"),
        };
        let (code, message) = (status.code(), fs_err::read_to_string(self.lab.log(pod))?);
        let ended = json!({ "reason": reason, "exitCode": code, "message": message });
        Ok((phase, json!({ "terminated": ended })))
    }

    /// Starts what `/exec/NAMESPACE/POD/CONTAINER?command=WORD&command=WORD` asks for.
    fn start_in_pod(&self, request: &Uri) -> Result<Child> {
        ensure!(request.path().starts_with("/exec/"), "asked for {request}");
        let pod = request.path().split('/').nth(3).unwrap_or_default();
        let container = self.containers().get(pod).context("no such pod")?.id();
        let pairs = request.query().unwrap_or_default().split('&');
        let words = pairs.filter_map(|pair| pair.strip_prefix("command="));
        let words = Vec::from_iter(words.map(|word| percent_decode_str(word).decode_utf8_lossy()));
        let machine = self.lab.machine(pod)?.contained_by(container);
        let mut command = machine.command(&words.join(" "));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Ok(command.stderr(Stdio::piped()).spawn()?)
    }

    fn exec(&self, stream: TcpStream, tls: Arc<ServerConfig>) -> Result<()> {
        let mut asked = Uri::default();
        let agree = |request: &Request, mut response: Response| {
            asked = request.uri().clone();
            let (headers, version) = (response.headers_mut(), "v5.channel.k8s.io");
            headers.insert("Sec-WebSocket-Protocol", HeaderValue::from_static(version));
            Ok(response)
        };
        let stream = StreamOwned::new(ServerConnection::new(tls)?, stream);
        let socket = tungstenite::accept_hdr(stream, agree);
        let mut socket = socket.map_err(|error| anyhow::anyhow!("{error}"))?;
        let wait = Some(Duration::from_millis(20));
        socket.get_ref().sock.set_read_timeout(wait)?;

        let mut child = self.start_in_pod(&asked)?;
        let (mut input, (sender, output)) = (child.stdin.take(), mpsc::channel());
        forward(STDOUT, child.stdout.take(), sender.clone());
        forward(STDERR, child.stderr.take(), sender);
        loop {
            match output.try_recv() {
                Ok(message) => socket.send(message)?,
                Err(mpsc::TryRecvError::Disconnected) => break,
                Err(mpsc::TryRecvError::Empty) => match socket.read() {
                    Ok(Message::Binary(bytes)) => match (&bytes[..], &mut input) {
                        ([STDIN, rest @ ..], Some(input)) => drop(input.write_all(rest)),
                        ([CLOSE, STDIN], _) => input = None,
                        _ => {}
                    },
                    Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
                    Ok(_) => {}
                    Err(error) => return Err(error.into()),
                },
            }
        }
        let status = match child.wait()?.code().unwrap_or(137) {
            0 => json!({ "status": "Success" }),
            code => json!({
                "status": "Failure",
                "reason": "NonZeroExitCode",
                "details": { "causes": [{ "reason": "ExitCode", "message": code.to_string() }] },
            }),
        };
        socket.send(message(STATUS, status.to_string().as_bytes()))?;
        let (code, reason) = (CloseCode::Normal, "".into());
        socket.close(Some(CloseFrame { code, reason }))?;
        // Hanging up on unread input could cost kubectl the last messages.
        socket.get_ref().sock.set_read_timeout(None)?;
        while socket.read().is_ok() {}
        Ok(())
    }
}

fn forward(channel: u8, from: Option<impl Read + Send + 'static>, to: mpsc::Sender<Message>) {
    let Some(mut from) = from else { return };
    thread::spawn(move || {
        let mut buffer = [0; 1 << 15];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && to.send(message(channel, &buffer[..length])).is_ok()
        {}
    });
}

fn message(channel: u8, bytes: &[u8]) -> Message {
    Message::binary([&[channel], bytes].concat())
}
