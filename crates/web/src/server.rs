//! The listener, its connections and their limits.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use waypost_core::Cancel;

use crate::guard::{self, Token};
use crate::site::Site;
use crate::{limits, routes};

/// How often the server looks whether it is to end.
const ROUND: Duration = Duration::from_millis(50);
/// Time for an open page to fetch how things have ended.
const LAST_LOOK: Duration = Duration::from_secs(2);
/// On the answers after [`Server::finish`], so that the page does not take the end for a fault.
const LAST: &str = "waypost-last";

/// Serves a [`Site`] on a thread of its own, over HTTP without TLS. Dropping it ends that, once the
/// actions that are under way have finished.
pub struct Server {
    url: String,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    token: Token,
    router: TowerToHyperService<Router>,
    stop: Cancel,
    was_visited: AtomicBool,
    is_finishing: AtomicBool,
    answering: AtomicUsize,
}

impl Server {
    /// Listens on `address`. Port 0 takes any free one.
    pub fn start(site: Site, address: SocketAddr) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(limits::WORKERS)
            .enable_all()
            .build()?;
        let (listener, token) = (runtime.block_on(TcpListener::bind(address))?, Token::new()?);
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("http://{address}/{}/", token.as_str());
        let shared = Arc::new(Shared {
            token,
            router: TowerToHyperService::new(routes::router(site)),
            stop: Cancel::default(),
            was_visited: AtomicBool::new(false),
            is_finishing: AtomicBool::new(false),
            answering: AtomicUsize::new(0),
        });
        let for_thread = Arc::clone(&shared);
        let thread = thread::Builder::new().spawn(move || {
            runtime.spawn(accept(listener, Arc::clone(&for_thread)));
            runtime.block_on(async {
                while !for_thread.stop.is_requested() {
                    sleep(ROUND).await;
                }
            });
        })?;
        Ok(Self {
            url,
            shared,
            thread: Some(thread),
        })
    }

    /// The page's address. Whoever has it can steer the projects.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Ends the server, but first lets an open page see how things stand now, unless `cancel` is requested.
    pub fn finish(self, cancel: &Cancel) {
        self.shared.is_finishing.store(true, Ordering::Relaxed);
        if self.shared.was_visited.load(Ordering::Relaxed) {
            cancel.sleep(LAST_LOOK);
        }
        for _ in 0..limits::PATIENCE.div_duration_f32(ROUND) as u32 {
            if self.shared.answering.load(Ordering::Relaxed) > 0 {
                cancel.sleep(ROUND);
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stop.request();
        self.thread.take().map(JoinHandle::join);
    }
}

/// Leaves out the address, which is a secret.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let places = Arc::new(Semaphore::new(limits::CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // Such as no file descriptor being free, which may pass.
            sleep(ROUND).await;
            continue;
        };
        let shared = Arc::clone(&shared);
        tokio::spawn(async move {
            // A connection that breaks concerns nobody else.
            let _ = converse(stream, &shared).await;
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, shared: &Shared) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let local = stream.local_addr()?.ip();
    let service = service_fn(|request| async move {
        let mut response = answer(request, local, shared).await;
        guard::protect(response.headers_mut());
        io::Result::Ok(response)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits::PATIENCE)
        .max_buf_size(limits::HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

async fn answer(request: Request<Incoming>, local: IpAddr, shared: &Shared) -> Response {
    let refuse = |status, why: &'static str| (status, [(CONNECTION, "close")], why).into_response();
    let (head, body) = request.into_parts();
    if let Some(why) = guard::objection(&head, &shared.token, local) {
        return refuse(StatusCode::FORBIDDEN, why);
    }
    shared.was_visited.store(true, Ordering::Relaxed);
    let _answering = Counted::new(&shared.answering);
    let body = match timeout(
        limits::PATIENCE,
        to_bytes(Body::new(body), limits::BODY_BYTES),
    )
    .await
    {
        Ok(Ok(body)) => Body::from(body),
        Ok(Err(_)) => return refuse(StatusCode::PAYLOAD_TOO_LARGE, "The request is too long."),
        Err(_) => return refuse(StatusCode::REQUEST_TIMEOUT, "The request was too slow."),
    };
    // Read first: only an answer that was begun after the end is sure to show the end.
    let is_last = shared.is_finishing.load(Ordering::Relaxed);
    let Ok(mut response) = shared.router.call(Request::from_parts(head, body)).await;
    if is_last {
        response.headers_mut().insert(LAST, HeaderValue::from(1));
    }
    response
}

/// Counts until it is dropped, which a closed connection does at any `await`.
struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
