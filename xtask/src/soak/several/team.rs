//! A remote behind `git daemon` on loopback, and the clones that drive its plan.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::STEPS;
use super::hosts::Hosts;
use crate::soak::{AGENT, kill, start_drive, step};
use crate::workspace::isolated_shell;

pub(super) const CLAIM_SECONDS: u64 = 4;
pub(super) const PLAN: &str = "projects/soak/PLAN.md";
pub(super) const NAMES: [&str; 3] = ["ada", "bo", "cy"];

/// The plans take turns with these: `jobs`, `checkJobs` and `mergeBatch`.
const LIMITS: [[u32; 3]; 3] = [[1, 1, 1], [2, 2, 1], [3, 1, 3]];

/// They also take turns with what they send to workers.
const SENT: [&[&str]; 4] = [BOTH, BOTH, BOTH, &["checks"]];
const BOTH: &[&str] = &["agents", "checks"];

/// The repair of a conflict costs no attempt, though it has a number.
const NOTE_THE_TURN: &str =
    r#"git rev-parse -q --verify MERGE_HEAD || echo "$WAYPOST_GOAL $WAYPOST_ATTEMPT" >> "$0""#;

/// So that faults also meet agents and checks that are running.
const LINGER: &str = "sleep 0.3";

/// No two turns write the same file, so work that lands twice leaves two.
const MIGRATION: &str = r#"rm -f migration-$WAYPOST_GOAL-*; echo x > migration-$WAYPOST_GOAL-$$"#;

/// Ends the server's process once it has moved a ref, and before it has said so.
const LOSE_AN_ANSWER: &str = "#!/bin/sh
cat > /dev/null
[ $1 != committed ] || ! rmdir lose-an-answer 2> /dev/null || kill -9 $PPID
";

pub(super) struct Team {
    pub(super) members: Vec<Member>,
    pub(super) hosts: Hosts,
    /// Has a line for each turn that an agent began: its step and its attempt.
    pub(super) turns: Utf8PathBuf,
    /// In the clone of a person who only edits the plan.
    pub(super) person: Shell,
    /// The edits that they have pushed.
    pub(super) edits: Vec<String>,
    tried_edits: u32,
    remote: Utf8PathBuf,
    _server: Server,
}

struct Server(Child);

/// A clone and its drive.
pub(super) struct Member {
    pub(super) shell: Shell,
    binary: Utf8PathBuf,
    drive: Drive,
    /// The name under which the server shows it the remote.
    link: Utf8PathBuf,
    cut_off_until: Option<Instant>,
    frozen_until: Option<Instant>,
}

enum Drive {
    StartsAt(Instant),
    Running(Child),
    Done,
}

impl Team {
    /// `number` counts the plans.
    pub(super) fn start(scratch: &Utf8Path, binary: &Utf8Path, number: usize) -> Result<Self> {
        let (person, remote) = (
            isolated_shell(scratch, &scratch.join("person"))?,
            scratch.join("origin.git"),
        );
        let (hosts, turns) = (Hosts::new(scratch)?, scratch.join("turns"));
        let workers = Hosts::settings(binary, SENT[number % SENT.len()]);
        write_project(&person, LIMITS[number % LIMITS.len()], workers, &turns)?;
        let script = "git init -q && git add -A && git commit -qm Start && git clone -q --bare . $0 && git remote add origin $0";
        cmd!(person, "sh -c {script} {remote}").quiet().run()?;
        let hook = remote.join("hooks/reference-transaction");
        person.write_file(&hook, LOSE_AN_ANSWER)?;
        fs_err::set_permissions(&hook, std::fs::Permissions::from_mode(0o755))?;

        let served = scratch.join("served");
        person.create_dir(&served)?;
        let (server, port) = Server::start(&person, &served)?;
        let member = |name: &str| {
            let (shell, link) = (
                isolated_shell(scratch, &scratch.join(name))?,
                served.join(name),
            );
            symlink(&remote, &link)?;
            shell.set_var("PATH", format!("{}:{}", hosts.folder, shell.var("PATH")?));
            // All clones call the remote by one address, so that they share the hosts' warm copies.
            let url = format!("git://127.0.0.1:{port}/all");
            let detour = format!("url.git://127.0.0.1:{port}/{name}.insteadOf={url}");
            cmd!(
                shell,
                "git clone -q -c user.name={name} -c {detour} {url} ."
            )
            .quiet()
            .run()?;
            // An edit that is uncommitted when the others' records arrive.
            let plan = shell.read_file(PLAN)?;
            shell.write_file(
                PLAN,
                plan.replace("## Notes\n", &format!("## Notes\n- by {name}\n")),
            )?;
            Ok(Member {
                binary: binary.to_owned(),
                drive: Drive::StartsAt(Instant::now()),
                cut_off_until: None,
                frozen_until: None,
                shell,
                link,
            })
        };
        Ok(Self {
            members: NAMES.into_iter().map(member).collect::<Result<_>>()?,
            edits: Vec::new(),
            tried_edits: 0,
            _server: server,
            hosts,
            turns,
            person,
            remote,
        })
    }

    /// Ends the faults whose time is up. Says whether every drive has finished the plan.
    pub(super) fn tend(&mut self) -> Result<bool> {
        self.hosts.tend();
        for member in &mut self.members {
            member.tend(&self.remote)?;
        }
        Ok(self
            .members
            .iter()
            .all(|it| matches!(it.drive, Drive::Done)))
    }

    /// Says whether the last one has been lost, so that this is one more.
    pub(super) fn lose_an_answer(&self) -> bool {
        fs_err::create_dir(self.remote.join("lose-an-answer")).is_ok()
    }

    /// The person adds a note to the plan on the remote, unless a drive pushes first.
    pub(super) fn push_an_edit(&mut self) -> Result<()> {
        let (shell, note) = (&self.person, format!("- note {}.\n", self.tried_edits));
        // One whose answer is lost may be there all the same.
        self.tried_edits += 1;
        self.pull()?;
        let plan = shell.read_file(PLAN)?;
        shell.write_file(
            PLAN,
            plan.replace("\n## Steps", &format!("{note}\n## Steps")),
        )?;
        let script = "git commit -qam Note && git push -q origin main";
        let push = cmd!(shell, "sh -c {script}").quiet().ignore_stderr();
        self.edits.extend(push.run().is_ok().then_some(note));
        Ok(())
    }

    /// Makes the person's clone what the remote is.
    pub(super) fn pull(&self) -> Result<()> {
        let script = "git fetch -q origin main && git reset -q --hard FETCH_HEAD";
        Ok(cmd!(self.person, "sh -c {script}").quiet().run()?)
    }
}

impl Member {
    fn tend(&mut self, remote: &Utf8Path) -> Result<()> {
        let now = Instant::now();
        if self.cut_off_until.take_if(|until| *until <= now).is_some() {
            symlink(remote, &self.link)?;
        }
        if self.frozen_until.take_if(|until| *until <= now).is_some() {
            self.signal("CONT")?;
        }
        match &mut self.drive {
            Drive::StartsAt(at) if *at <= now => {
                let flags = ["--wait", "--commit-records"];
                self.drive = Drive::Running(start_drive(&self.shell, &self.binary, &flags)?);
            }
            Drive::Running(drive) => {
                if let Some(status) = drive.try_wait()? {
                    self.drive = Drive::Done;
                    ensure!(
                        status.success(),
                        "the drive of {} ended with {status}",
                        self.link
                    );
                }
            }
            Drive::StartsAt(_) | Drive::Done => {}
        }
        Ok(())
    }

    /// Kills its drive, which starts again at `until`. Says whether one was running.
    pub(super) fn kill(&mut self, children_too: bool, until: Instant) -> Result<bool> {
        match std::mem::replace(&mut self.drive, Drive::StartsAt(until)) {
            Drive::Running(drive) => Ok(kill(&self.shell, drive, children_too)?.is_none()),
            other => {
                self.drive = other;
                Ok(false)
            }
        }
    }

    /// Holds its drive still, as a laptop's sleep does. Says whether one was moving.
    pub(super) fn freeze(&mut self, until: Instant) -> Result<bool> {
        Ok(self.frozen_until.replace(until).is_none() && self.signal("STOP")?)
    }

    fn signal(&self, name: &str) -> Result<bool> {
        let Drive::Running(drive) = &self.drive else {
            return Ok(false);
        };
        let script = format!("kill -{name} {}", drive.id());
        cmd!(self.shell, "sh -c {script}").quiet().run()?;
        Ok(true)
    }

    /// Says whether its drive could reach the remote until now.
    pub(super) fn cut_off(&mut self, until: Instant) -> Result<bool> {
        if self.cut_off_until.is_some() || !matches!(self.drive, Drive::Running(_)) {
            return Ok(false);
        }
        self.cut_off_until = Some(until);
        fs_err::remove_file(&self.link)?;
        Ok(true)
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        // The soak has failed already.
        let _ = self.kill(true, Instant::now());
    }
}

impl Server {
    fn start(shell: &Shell, served: &Utf8Path) -> Result<(Self, u16)> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        // Not through `git`, which would leave it running when it is killed.
        let (programs, number) = (cmd!(shell, "git --exec-path").read()?, port.to_string());
        let daemon = cmd!(
            shell,
            "{programs}/git-daemon --listen=127.0.0.1 --port={number} --base-path={served} --export-all --enable=receive-pack"
        );
        let server = Self(Command::from(daemon).stderr(Stdio::null()).spawn()?);
        let started = Instant::now();
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(started.elapsed().as_secs() < 30, "git daemon did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok((server, port))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // An error means that it has ended.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn write_project(
    shell: &Shell,
    [jobs, check_jobs, batch]: [u32; 3],
    workers: Value,
    turns: &Utf8Path,
) -> Result<()> {
    let after = |number: usize| match number {
        ..=6 => String::new(),
        _ => format!("- after: s{}, s{}\n", number - 6, number - 4),
    };
    let steps = String::from_iter((1..=STEPS).map(|number| step(number, &after(number))));
    let agent = format!("{NOTE_THE_TURN}; {LINGER}{AGENT}{MIGRATION}");
    let settings = json!({
        "implementer": { "command": ["sh", "-c", agent, turns] },
        "workers": workers,
        "setup": ["mkdir -p build"],
        "verify": [format!("{LINGER}; test ! -e bad")],
        "limits": { "jobs": jobs, "checkJobs": check_jobs, "mergeBatch": batch },
        "versionControl": { "remote": "origin", "claimSeconds": CLAIM_SECONDS },
    });
    shell.write_file("projects/soak/PROJECT.md", "# Soak\n")?;
    shell.write_file(PLAN, format!("## Notes\n\n## Steps\n\n{steps}"))?;
    shell.write_file(".supervisor/project.json", settings.to_string())?;
    shell.write_file(".gitignore", "build/\n")?;
    Ok(shell.write_file("shared.txt", "start\n")?)
}
