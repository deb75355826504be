//! JSON over HTTP, with a token, to one server and no other.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};
use waypost_core::{Cancel, Problem, file, limits};
use waypost_process::Launcher;

use super::api::Fault;
use super::retry_after;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(30);
const TICK: Duration = Duration::from_millis(50);

/// A secret, and the variable that it came from. It has no `Debug`, so it cannot be printed.
pub(super) struct Token {
    pub(super) variable: String,
    secret: String,
}

impl Token {
    pub(super) fn read(key: &str, variable: &str, launcher: &Launcher) -> Result<Self, Problem> {
        // What is not a variable's name may be the token itself, so it is not quoted.
        let is_token = variable.len() >= 32 && variable.chars().all(|c| c.is_ascii_hexdigit());
        let secret = launcher.var(variable).map(str::trim).unwrap_or_default();
        let (fault, help) = if is_token {
            let help = "put the token in an environment variable, and give that variable's name";
            (format!("the forge's `{key}` looks like a token"), help)
        } else if secret.is_empty() {
            let help = "set it to an access token that may read and write the repository";
            (format!("{variable}, the forge's `{key}`, is not set"), help)
        } else if !secret.chars().all(|c| c.is_ascii_graphic()) {
            (
                format!("{variable} is not a token"),
                "set it to the token alone",
            )
        } else {
            let (variable, secret) = (variable.to_owned(), secret.to_owned());
            return Ok(Self { variable, secret });
        };
        Err(Problem::new(fault).with_advice(help))
    }
}

pub(super) struct Response {
    pub(super) status: u16,
    /// Null where the body is empty or not JSON.
    pub(super) json: Value,
}

pub(super) struct Client {
    pub(super) server: String,
    agent: Agent,
    cancel: Cancel,
}

impl Client {
    pub(super) fn new(server: &str, launcher: &Launcher) -> Result<Self, Problem> {
        let is_plain = |uri: &Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && !server.contains(['@', '?', '#'])
        };
        // It is not quoted: it can hold a password.
        let uri = server.parse().ok().filter(is_plain).ok_or_else(|| {
            Problem::new("the forge's `url` is not a server's address")
                .with_advice("write it as https://git.example.com, with no user or password")
        })?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(TIMEOUT))
            .user_agent(concat!("waypost/", env!("CARGO_PKG_VERSION")))
            .proxy(proxy(&uri, launcher)?)
            .tls_config(tls(launcher)?);
        Ok(Self {
            server: server.to_owned(),
            agent: config.build().into(),
            cancel: launcher.cancel().clone(),
        })
    }

    /// Any status is an answer, unless it comes with a time to wait. `body` is sent unless it is null.
    pub(super) fn send(
        &self,
        method: &str,
        path: &str,
        token: &Token,
        body: &Value,
    ) -> Result<Response, Fault> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.server))
            .header("Authorization", format!("token {}", token.secret))
            .header("Accept", "application/json")
            .header("Content-Type", "application/json");
        let body = (!body.is_null()).then(|| body.to_string());
        // A blocking request cannot be cancelled, so it runs on a thread that can be left behind.
        let (agent, (sender, answer)) = (self.agent.clone(), mpsc::channel());
        std::thread::spawn(move || sender.send(exchange(&agent, request, body)));
        loop {
            match answer.recv_timeout(TICK) {
                Ok(Ok((Response { status, .. }, Some(pause)))) if status >= 400 => {
                    let said = format!("{} answered {status}", self.server);
                    return Err(Fault::Limited { said, pause });
                }
                Ok(Ok((response, _))) => return Ok(response),
                Ok(Err(error)) => {
                    return Err(Fault::Passing(format!(
                        "cannot reach {}: {error}",
                        self.server
                    )));
                }
                Err(mpsc::RecvTimeoutError::Timeout) if !self.cancel.is_requested() => {}
                Err(_) => return Err(Fault::Lasting("interrupted".to_owned())),
            }
        }
    }
}

/// The response, and the pause that it asks for.
fn exchange(
    agent: &Agent,
    request: ureq::http::request::Builder,
    body: Option<String>,
) -> Result<(Response, Option<Duration>), ureq::Error> {
    let mut response = match body {
        Some(body) => agent.run(request.body(body)?),
        None => agent.run(request.body(())?),
    }?;
    let pause = retry_after::asked(|name| response.headers().get(name)?.to_str().ok());
    let reader = response
        .body_mut()
        .with_config()
        .limit(limits::FORGE_REPLY_BYTES);
    let json = serde_json::from_slice(&reader.read_to_vec()?).unwrap_or_default();
    let status = response.status().as_u16();
    Ok((Response { status, json }, pause))
}

/// Trusts the usual authorities, or else those in the file that git or OpenSSL is told to use.
fn tls(launcher: &Launcher) -> Result<TlsConfig, Problem> {
    #[expect(deprecated, reason = "the other provider is a large C build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    let bundle = launcher
        .var("GIT_SSL_CAINFO")
        .or(launcher.var("SSL_CERT_FILE"));
    let Some(bundle) = bundle else {
        return Ok(config.build());
    };
    let pem = file::read_decoded(bundle.into())?;
    let authorities = ureq::tls::parse_pem(pem.as_bytes()).filter_map(|item| match item {
        Ok(PemItem::Certificate(authority)) => Some(authority),
        _ => None,
    });
    Ok(config.root_certs(RootCerts::from(authorities)).build())
}

/// The proxy that the launcher's environment names for `server`; ureq would read the process's.
fn proxy(server: &Uri, launcher: &Launcher) -> Result<Option<Proxy>, Problem> {
    let var = |name: &str| {
        launcher
            .var(name)
            .or_else(|| launcher.var(&name.to_uppercase()))
    };
    let host = server.host().unwrap_or_default();
    let exempt = var("no_proxy").unwrap_or_default().split(',');
    let is_exempt = exempt
        .chain(["localhost", "127.0.0.1", "[::1]"])
        .any(|entry| {
            let domain = entry.trim().trim_start_matches(['*', '.']);
            entry.trim() == "*" || host == domain || host.ends_with(&format!(".{domain}"))
        });
    let name = format!("{}_proxy", server.scheme_str().unwrap_or_default());
    let address = var(&name).filter(|_| !is_exempt);
    let unusable = |_| Problem::new(format!("{name} is not a proxy's address"));
    address.map(Proxy::new).transpose().map_err(unusable)
}
