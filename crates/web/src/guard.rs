//! Who may ask: only the page itself, at the address that was printed.

use std::io;
use std::net::IpAddr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use subtle::ConstantTimeEq;

/// Only the server's own script runs, and the page talks to nobody else.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The secret that is the first part of every path.
#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn new() -> io::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(base16ct::lower::encode_string(&bytes)))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Why `request`, which has arrived at the address `local`, gets no answer.
pub(crate) fn objection(request: &Parts, token: &Token, local: IpAddr) -> Option<&'static str> {
    let header = |name| request.headers.get(name).map(HeaderValue::as_bytes);
    let Some(host) = header(HOST.as_str()).filter(|host| is_own_host(host, local)) else {
        return Some("Use this machine's IP address or localhost, not another name.");
    };
    let is_from_elsewhere = header(ORIGIN.as_str())
        .is_some_and(|origin| origin.strip_prefix(b"http://") != Some(host))
        || header("sec-fetch-site").is_some_and(|site| !matches!(site, b"same-origin" | b"none"));
    if is_from_elsewhere {
        return Some(
            "Another site may not open this page. Paste its address into the address bar.",
        );
    }
    let given = request.uri.path().split('/').nth(1).unwrap_or_default();
    let is_right = bool::from(given.as_bytes().ct_eq(token.0.as_bytes()));
    (!is_right)
        .then_some("Use the whole address that waypost has printed. It is new at each start.")
}

/// A name is refused, since whoever owns it can point it here. Any port will do: a tunnel may change it.
fn is_own_host(host: &[u8], local: IpAddr) -> bool {
    let authority = Authority::try_from(host).ok();
    authority.is_some_and(|authority| {
        let name = authority.host();
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        !host.contains(&b'@')
            && (name.eq_ignore_ascii_case("localhost")
                || address.is_ok_and(|it| it.is_loopback() || it == local.to_canonical()))
    })
}

/// Adds what every answer carries.
pub(crate) fn protect(headers: &mut HeaderMap) {
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        // These two keep the token from other sites and out of the browser's cache.
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        headers.insert(
            HeaderName::from_static(name),
            HeaderValue::from_static(value),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::is_own_host;

    #[test]
    fn a_host_is_this_machines_address_or_loopback() {
        let is_own = |host: &str| is_own_host(host.as_bytes(), [192, 0, 2, 7].into());
        for host in [
            "192.0.2.7:80",
            "localhost:9",
            "LOCALHOST",
            "127.0.0.1:1",
            "[::1]:1",
        ] {
            assert!(is_own(host), "{host}");
        }
        for host in [
            "192.0.2.8",
            "localhost.example.test",
            "a@localhost",
            "0.0.0.0",
            "",
        ] {
            assert!(!is_own(host), "{host}");
        }
    }
}
