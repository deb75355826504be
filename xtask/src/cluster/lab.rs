//! Several machines on this one, made of Linux namespaces. It needs no root.
//!
//! The lab has a network of its own with no way out, and process ids of its own. So no server in
//! it can reach anything else, and all of them end when the lab does, however that happens.

use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::Shell;

const FOLDER: &str = "WAYPOST_LAB";
const ORDER: &str = "WAYPOST_LAB_ORDER";
const PATIENCE: Duration = Duration::from_secs(180);

/// The first process of a namespace has to collect orphans, which a waiting shell does.
const OWN_PROCESSES: [&str; 8] = [
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
    "sh",
    "-c",
    r#""$@"; exit $?"#,
    "sh",
];

/// Takes a machine's name, and hides the files of the others. As an ordinary user in a user
/// namespace of its own, the command cannot read their processes' environment either.
const MACHINE: &str = r#"set -e
hostname "$0"
mount --bind "$HOME/../machines/$0" "$HOME"
mount -t tmpfs none "$HOME/../machines"
cd "$HOME/$1"
shift
exec unshare --map-user=1000 --map-group=1000 "$@""#;

#[derive(Clone)]
pub struct Lab {
    folder: Utf8PathBuf,
}

impl Lab {
    /// Runs this program again in a new lab, where it finds `order`.
    pub fn enter(tools: &Utf8Path, order: &str) -> Result<()> {
        let scratch = camino_tempfile::tempdir()?;
        let (folder, path) = (scratch.path(), std::env::var("PATH")?);
        let status = Command::new("unshare")
            .args(["--map-root-user", "--net", "--mount"])
            .args(OWN_PROCESSES)
            .arg(std::env::current_exe()?)
            .arg("cluster-test")
            .env_clear()
            .env("PATH", format!("{folder}/bin:{tools}:{path}:/usr/sbin"))
            .env("HOME", folder.join("home"))
            .env(FOLDER, folder)
            .env(ORDER, order)
            .status()
            .context("cannot start `unshare`")?;
        if !status.success() {
            bail!("the logs and repositories are in {}", scratch.keep());
        }
        Ok(())
    }

    /// The lab and its order, if this process was started by [`Self::enter`].
    pub fn around_this_process() -> Result<Option<(Self, String)>> {
        let (Ok(folder), Ok(order)) = (std::env::var(FOLDER), std::env::var(ORDER)) else {
            return Ok(None);
        };
        let routes = fs_err::read_to_string("/proc/net/route")?;
        ensure!(
            std::os::unix::process::parent_id() == 1 && routes.lines().count() <= 1,
            "{FOLDER} is set, but this is not a lab"
        );
        let lab = Self {
            folder: folder.into(),
        };
        lab.furnish()?;
        Ok(Some((lab, order)))
    }

    /// ssh and sshd take the home folder from `/etc/passwd`, and must not find the real one.
    fn furnish(&self) -> Result<()> {
        let (shell, home) = (Shell::new()?, self.home());
        for name in ["bin", "home", "logs", "machines", "shared"] {
            shell.create_dir(self.folder.join(name))?;
        }
        let users = format!("root:*:0:0::{home}:/bin/sh\nada:*:1000:1000::{home}:/bin/sh\n");
        for (name, text) in [
            ("passwd", users.as_str()),
            ("nsswitch.conf", "passwd: files\nhosts: files\n"),
        ] {
            let file = self.folder.join(name);
            shell.write_file(&file, text)?;
            self.run(&format!("mount --bind {file} /etc/{name}"))?;
        }
        self.run("mount -t tmpfs none /run")?;
        self.run("ip link set lo up")
    }

    /// Puts `binary` on the PATH of every machine.
    pub fn install(&self, binary: &Utf8Path) -> Result<()> {
        Ok(symlink(binary, self.folder.join("bin/waypost"))?)
    }

    /// Runs a command of words without spaces, as the lab's root.
    pub fn run(&self, line: &str) -> Result<()> {
        let mut words = line.split_whitespace();
        let shell = Shell::new()?;
        let command = shell.cmd(words.next().unwrap_or_default()).args(words);
        Ok(command.quiet().run()?)
    }

    /// Where each machine sees its own files.
    pub fn home(&self) -> Utf8PathBuf {
        self.folder.join("home")
    }

    /// A file that every machine sees.
    pub fn shared(&self, name: &str) -> Utf8PathBuf {
        self.folder.join("shared").join(name)
    }

    pub fn log(&self, name: &str) -> Utf8PathBuf {
        self.folder.join(format!("logs/{name}.log"))
    }

    /// The machine of this name, on the lab's own network.
    pub fn machine(&self, name: &str) -> Result<Machine> {
        let files = self.folder.join("machines").join(name);
        fs_err::create_dir_all(files.join("tmp"))?;
        Ok(Machine {
            name: name.to_owned(),
            files,
            temporary: self.home().join("tmp"),
            entrance: Vec::new(),
        })
    }

    /// Starts a server, which ends with the lab.
    pub fn serve(&self, name: &str, mut command: Command) -> Result<Child> {
        let log = std::fs::File::create(self.log(name))?;
        command.stdin(Stdio::null()).stdout(log.try_clone()?);
        let started = command.stderr(log).spawn();
        started.with_context(|| format!("cannot start {name}"))
    }
}

#[derive(Clone)]
pub struct Machine {
    pub name: String,
    /// Its home folder, as the lab sees it.
    pub files: Utf8PathBuf,
    temporary: Utf8PathBuf,
    /// The words that come before each of its commands.
    entrance: Vec<String>,
}

impl Machine {
    /// The same machine, in the network namespace that has its name.
    pub fn on_its_own_network(self) -> Self {
        let network = format!("--net=/run/netns/{}", self.name);
        self.through(["nsenter", &network])
    }

    /// The same machine, where all that a command starts ends with it, as in a container.
    pub fn contained(self) -> Self {
        self.through(["unshare"]).through(OWN_PROCESSES)
    }

    /// The same machine, inside the container that `process` holds.
    pub fn contained_by(self, process: u32) -> Self {
        let processes = format!("--pid=/proc/{process}/ns/pid_for_children");
        self.through(["nsenter", &processes, "unshare", "--mount-proc"])
    }

    fn through<const N: usize>(mut self, words: [&str; N]) -> Self {
        self.entrance.extend(words.map(str::to_owned));
        self
    }

    /// Runs `program` in `folder`, which is below the machine's home.
    pub fn command_in(&self, folder: &str, program: &str) -> Command {
        let mut command = Command::new("env");
        command.args(&self.entrance).env("TMPDIR", &self.temporary);
        command.args(["unshare", "--mount", "--uts", "sh", "-c", MACHINE]);
        command.args([&self.name, folder, program]);
        command
    }

    /// Runs a command of words without spaces, in the machine's home.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = self.command_in(".", words.next().unwrap_or_default());
        command.args(words);
        command
    }

    /// What such a command prints.
    pub fn read(&self, line: &str) -> Result<String> {
        let output = self.command(line).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`{line}` failed: {complaint}");
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        Ok(Shell::new()?.write_file(self.files.join(name), text)?)
    }
}

/// Tries until it succeeds. A failure that lasts is returned.
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < PATIENCE => {
                std::thread::sleep((started.elapsed() / 10).min(Duration::from_secs(1)));
            }
            outcome => return outcome,
        }
    }
}
