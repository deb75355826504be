//! The way to a worker that a cluster has started.
//!
//! Such a worker has no standard input, and what it prints goes to the cluster's logs, where
//! held-out tests must not end up. So it waits behind a socket, and the drive has the cluster run a
//! [`relay`] beside it. The work stays with the job's own process, and the job ends with it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Cancel;
use waypost_process::Launcher;

use crate::link::{Broken, UNCLAIMED};

const SOCKET: &str = "socket";
const TICK: Duration = Duration::from_millis(20);
/// How long the relay waits for a worker that the cluster has said to be running.
const STARTING: Duration = Duration::from_secs(60);
/// How long the worker's last words may take to reach the drive.
const PARTING: Duration = Duration::from_secs(20);

/// A worker's connection to its relay.
#[derive(Debug)]
pub struct Relayed(UnixStream);

impl Relayed {
    /// Waits for the relay. Only this user can connect, and only once, before any job has run.
    pub fn accept(launcher: &Launcher) -> Result<Self, Broken> {
        let folder = folder(launcher);
        let failed = |error| Broken(format!("cannot listen in {folder}: {error}"));
        DirBuilder::new()
            .mode(0o700)
            .create(&folder)
            .map_err(failed)?;
        let accepted = at_socket(&folder, |path| UnixListener::bind(path)).and_then(|listener| {
            listener.set_nonblocking(true)?;
            let accept = || listener.accept().map(|(stream, _)| stream);
            let stream = retry(accept, UNCLAIMED, launcher.cancel(), "no drive has come")?;
            // macOS hands the listener's mode on.
            stream.set_nonblocking(false).map(|()| stream)
        });
        // Nobody listens there any more, so what stays does no harm.
        let _ = fs::remove_dir_all(&folder);
        accepted.map(Self).map_err(failed)
    }

    /// What stands for the worker's standard input and output.
    pub fn pipes(&self) -> io::Result<(OwnedFd, OwnedFd)> {
        Ok((self.0.try_clone()?.into(), self.0.try_clone()?.into()))
    }
}

/// The cluster kills the relay when the worker ends. So the drive must hang up first.
impl Drop for Relayed {
    fn drop(&mut self) {
        let started = Instant::now();
        while let Some(left) = PARTING.checked_sub(started.elapsed())
            && self.0.set_read_timeout(Some(left)).is_ok()
            && matches!(self.0.read(&mut [0; 512]), Ok(1..))
        {}
    }
}

/// Joins `input` and `output` to the worker that waits in this pod or task, until it ends.
pub fn relay(launcher: &Launcher, input: OwnedFd, output: OwnedFd) -> Result<(), Broken> {
    let folder = folder(launcher);
    let connect = || at_socket(&folder, |path| UnixStream::connect(path));
    let absent = "the job must run `waypost worker --listen`";
    let worker = retry(connect, STARTING, launcher.cancel(), absent)
        .map_err(|error| Broken(format!("cannot reach a worker in {folder}: {error}")))?;
    let to_worker = worker.try_clone()?;
    thread::Builder::new().spawn(move || {
        // However the input ends, the worker is to hear that it has.
        let _ = pass_on(File::from(input), &to_worker);
        let _ = to_worker.shutdown(Shutdown::Write);
    })?;
    Ok(pass_on(&worker, File::from(output))?)
}

/// Not `io::copy`: its `splice` locks the pipe while it waits, and the pipe's reader with it.
fn pass_on(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => to.write_all(&buffer[..length])?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// Nomad's tasks may share `/tmp`. A container has its own.
fn folder(launcher: &Launcher) -> Utf8PathBuf {
    let private = launcher.var("NOMAD_SECRETS_DIR").or(launcher.var("TMPDIR"));
    Utf8Path::new(private.unwrap_or("/tmp")).join("waypost-relay")
}

/// Gives `open` the path of the socket in `folder`, if that is this user's alone.
fn at_socket<T>(folder: &Utf8Path, open: impl FnOnce(&Utf8Path) -> io::Result<T>) -> io::Result<T> {
    let held = File::open(folder)?;
    let facts = held.metadata()?;
    if facts.uid() != rustix::process::geteuid().as_raw() || facts.mode() & 0o077 != 0 {
        return Err(io::Error::other("it is open to another user"));
    }
    // A socket's path has at most 107 bytes, and a Nomad task's folder may take them all.
    let short = Utf8PathBuf::from(format!("/proc/self/fd/{}", held.as_raw_fd()));
    open(&if short.is_dir() { &short } else { folder }.join(SOCKET))
}

/// Tries until the other side is there. If it does not come, the error says `absent`.
fn retry<T>(
    mut attempt: impl FnMut() -> io::Result<T>,
    patience: Duration,
    cancel: &Cancel,
    absent: &str,
) -> io::Result<T> {
    use ErrorKind::{ConnectionRefused, NotFound, WouldBlock};
    let started = Instant::now();
    while started.elapsed() < patience {
        match attempt() {
            Err(error) if matches!(error.kind(), WouldBlock | NotFound | ConnectionRefused) => {}
            outcome => return outcome,
        }
        if cancel.is_requested() {
            return Err(io::Error::other("it was stopped"));
        }
        thread::sleep(TICK);
    }
    Err(io::Error::other(absent))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn in_task(secrets: &Utf8Path) -> Launcher {
        Launcher::new([], Cancel::default()).with_var("NOMAD_SECRETS_DIR", secrets)
    }

    #[test]
    fn bytes_pass_both_ways_under_a_long_path_and_the_socket_goes_with_its_first_use() {
        let scratch = camino_tempfile::tempdir().unwrap();
        let length = if cfg!(target_os = "linux") { 200 } else { 1 };
        let secrets = scratch.path().join("s".repeat(length));
        fs::create_dir(&secrets).unwrap();
        let ((input, mut to_relay), (mut from_relay, output)) =
            (io::pipe().unwrap(), io::pipe().unwrap());
        let launcher = in_task(&secrets);
        let relaying = thread::spawn(move || relay(&launcher, input.into(), output.into()));
        let relayed = Relayed::accept(&in_task(&secrets)).unwrap();
        assert_eq!(fs::read_dir(&secrets).unwrap().count(), 0);

        let sent = Vec::from_iter((0..1_000_000u32).map(|it| it as u8));
        let mut echoed = Vec::new();
        thread::scope(|scope| {
            let sent = &sent;
            scope.spawn(move || to_relay.write_all(sent).unwrap());
            scope.spawn(move || {
                let (input, output) = relayed.pipes().unwrap();
                pass_on(File::from(input), File::from(output)).unwrap();
            });
            from_relay.read_to_end(&mut echoed).unwrap();
        });
        assert!(echoed == sent);
        assert_eq!(relaying.join().unwrap(), Ok(()));
    }

    #[test]
    fn neither_side_uses_a_folder_that_others_may_enter() {
        let scratch = camino_tempfile::tempdir().unwrap();
        let launcher = in_task(scratch.path());
        fs::create_dir(folder(&launcher)).unwrap();
        fs::set_permissions(folder(&launcher), fs::Permissions::from_mode(0o777)).unwrap();
        let refused = Relayed::accept(&launcher).unwrap_err();
        assert!(refused.0.contains("exists"), "{refused}");
        let (input, output) = io::pipe().unwrap();
        let refused = relay(&launcher, input.into(), output.into()).unwrap_err();
        assert!(refused.0.contains("open to another user"), "{refused}");
    }
}
