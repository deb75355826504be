//! Runs the forges' suite with the real `gh` against a stand-in GitHub, and against a real Gitea.
//! Both servers are on loopback.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Cmd, Shell, cmd};

use crate::workspace;

const STARTUP: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// The Gitea or Forgejo program
    #[arg(long, default_value = "gitea", value_name = "PROGRAM")]
    gitea: Utf8PathBuf,
    /// GitHub's command line program
    #[arg(long, default_value = "gh", value_name = "PROGRAM")]
    gh: Utf8PathBuf,
    /// Test only this forge
    #[arg(long, value_name = "FORGE")]
    only: Option<Forge>,
    /// Run only the tests whose name starts with this
    #[arg(default_value = "")]
    test: String,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Forge {
    Github,
    Gitea,
}

pub fn run(args: &Args) -> Result<()> {
    if args.only != Some(Forge::Gitea) {
        with_gh(args)?;
    }
    if args.only != Some(Forge::Github) {
        with_gitea(args)?;
    }
    Ok(())
}

/// Each test starts its own server, and has a PATH of its own.
fn with_gh(args: &Args) -> Result<()> {
    let (shell, gh) = (Shell::new()?, &args.gh);
    let found = cmd!(shell, "sh -c 'command -v \"$0\"' {gh}").read();
    let found = found.context("cannot find gh; install it, or name it with --gh")?;
    workspace::cargo_test(&shell, &format!("forges::on_real_gh::{}", args.test))
        .env("WAYPOST_TEST_GH", std::path::absolute(found)?)
        .run()?;
    Ok(())
}

fn with_gitea(args: &Args) -> Result<()> {
    let shell = Shell::new()?;
    let scratch = camino_tempfile::tempdir()?;
    let gitea = Gitea {
        shell: &shell,
        program: &args.gitea,
        home: scratch.path(),
    };
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    shell.write_file(gitea.home.join("app.ini"), settings(port))?;
    let migrated = gitea.command().arg("migrate").read();
    migrated.context("cannot set Gitea up; install it, or name it with --gitea")?;
    let (author, reviewer) = (gitea.new_token("author")?, gitea.new_token("reviewer")?);
    let _server = gitea.serve(port)?;

    let tests = format!("forges::on_gitea::{}", args.test);
    workspace::cargo_test(&shell, &tests)
        .env("WAYPOST_TEST_GITEA_PORT", port.to_string())
        .env("WAYPOST_TEST_GITEA_AUTHOR", author)
        .env("WAYPOST_TEST_GITEA_REVIEWER", reviewer)
        .run()?;
    Ok(())
}

/// By default Gitea listens on every interface, and looks for updates.
fn settings(port: u16) -> String {
    format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
"
    )
}

struct Gitea<'a> {
    shell: &'a Shell,
    program: &'a Utf8Path,
    home: &'a Utf8Path,
}

impl Gitea<'_> {
    fn command(&self) -> Cmd<'_> {
        let Self { program, home, .. } = *self;
        cmd!(self.shell, "{program} -w {home} -c {home}/app.ini").env("HOME", home)
    }

    fn new_token(&self, user: &str) -> Result<String> {
        let admin = |words: String| self.command().args(words.split(' ')).read();
        admin(format!(
            "admin user create --username {user} --email {user}@example.test --random-password \
             --must-change-password=false"
        ))?;
        let printed = admin(format!(
            "admin user generate-access-token --username {user} --token-name t --scopes all --raw"
        ))?;
        // As root, a warning comes first.
        Ok(printed.lines().last().unwrap_or_default().to_owned())
    }

    fn serve(&self, port: u16) -> Result<Server> {
        let log = self.home.join("web.log");
        let file = std::fs::File::create(&log)?;
        let mut web = Command::from(self.command().arg("web"));
        web.stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file);
        let (mut server, started) = (Server(web.spawn()?), Instant::now());
        while !is_healthy(port).unwrap_or(false) {
            if server.0.try_wait()?.is_some() || started.elapsed() > STARTUP {
                bail!("Gitea did not start:\n{}", fs_err::read_to_string(log)?);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        Ok(server)
    }
}

fn is_healthy(port: u16) -> std::io::Result<bool> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    stream.write_all(b"GET /api/healthz HTTP/1.0\r\n\r\n")?;
    let mut status = [0; 12];
    stream.read_exact(&mut status)?;
    Ok(status.ends_with(b"200"))
}

/// Ends with the task, however that ends. Its data is thrown away, so it needs no grace.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
