//! The two programs that can be `gh` in a test, and how each reaches the stand-in server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use super::HOST;
use super::server::Server;
use crate::sandbox::Sandbox;

pub(in crate::forges) trait Client {
    /// Puts `gh` on the sandbox's PATH, and has `server` answer it.
    fn install(sandbox: &Sandbox, server: Arc<Server>);
}

/// A shell script, which passes requests and answers as files.
pub(in crate::forges) struct Script;

impl Client for Script {
    fn install(sandbox: &Sandbox, server: Arc<Server>) {
        sandbox.stand_in("gh", include_str!("gh.sh"));
        let folder = sandbox.path("../home/github");
        fs::create_dir(&folder).unwrap();
        thread::spawn(move || {
            while let Ok(calls) = fs::read_dir(&folder) {
                for call in calls.flatten().map(|it| it.path()) {
                    if fs::rename(call.join("request"), call.join("taken")).is_ok() {
                        let server = Arc::clone(&server);
                        thread::spawn(move || {
                            let answer = server.answer(&fs::read(call.join("taken"))?);
                            fs::write(call.join("draft"), answer)?;
                            fs::rename(call.join("draft"), call.join("answer"))
                        });
                    }
                }
                thread::sleep(Duration::from_millis(5));
            }
        });
    }
}

/// The real `gh`. It speaks plain HTTP to [`HOST`], and the server is its proxy for every host, so
/// nothing else can be reached. The sandbox gives it an empty environment and its own HOME.
pub(in crate::forges) struct Real;

impl Client for Real {
    fn install(sandbox: &Sandbox, server: Arc<Server>) {
        let gh = env::var("WAYPOST_TEST_GH").expect("run `cargo xtask forge-test`");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        let script = [
            &format!("export HTTP_PROXY={proxy} HTTPS_PROXY={proxy} GH_TELEMETRY=0"),
            // A call that names no host goes here, and fails the test.
            "export GH_HOST=elsewhere.invalid",
            &format!("exec '{gh}' \"$@\""),
        ];
        sandbox.stand_in("gh", &script.join("\n"));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = Arc::clone(&server);
                thread::spawn(move || serve(&stream, &server));
            }
        });
    }
}

fn serve(mut stream: &TcpStream, server: &Server) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let Some(target) = head.first() else {
        return Ok(());
    };
    let token = header("Authorization: ");
    if *target != format!("POST http://api.{HOST}/graphql HTTP/1.1")
        || token.is_some_and(|it| !it.ends_with("secret-of-GH_TOKEN"))
    {
        server.state().strays.push(target.clone());
        return stream.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n");
    }
    let mut body = Vec::new();
    let length = header("Content-Length: ").and_then(|it| it.parse().ok());
    match length {
        Some(length) => reader.take(length).read_to_end(&mut body).map(drop)?,
        None => read_chunks(&mut reader, &mut body)?,
    }
    match token {
        Some(_) => stream.write_all(server.answer(&body).as_bytes()),
        None => stream.write_all(b"HTTP/1.1 401 Unauthorized\r\n\r\n"),
    }
}

/// `gh` sends its standard input in chunks.
fn read_chunks(reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let mut size = String::new();
        reader.read_line(&mut size)?;
        let size = u64::from_str_radix(size.trim(), 16).map_err(io::Error::other)?;
        reader.take(size).read_to_end(body)?;
        reader.read_line(&mut String::new())?;
        if size == 0 {
            return Ok(());
        }
    }
}
