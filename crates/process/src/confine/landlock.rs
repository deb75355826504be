//! Landlock. It restricts one thread and what that starts, so a child is started from a thread of
//! its own, which then ends.

use std::io::{self, PipeWriter, Write};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use super::{Access, Rules};

/// Linux 6.2. Before it, any file could be truncated.
const OLDEST: ABI = ABI::V3;
const DEVICES: [&str; 7] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

/// The child waits for a first line of input. While the thread that started it lives, the two count
/// as one, and the child could read this process's memory.
pub(super) fn command() -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"read -r _ && exec "$@""#, "sh"]);
    command
}

pub(super) fn spawn(
    mut command: Command,
    input: &mut PipeWriter,
    rules: &Rules,
    is_offline: bool,
) -> io::Result<Child> {
    let start = || {
        restrict_this_thread(rules, is_offline).map_err(io::Error::other)?;
        // With root's capabilities it could read other processes' variables, or load a module.
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets {
                effective: none,
                permitted: none,
                inheritable: none,
            },
        )?;
        command.spawn()
    };
    let started = std::thread::scope(|scope| scope.spawn(start).join());
    let child = started.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    // The pipe is empty, and `command` holds its other end.
    input.write_all(b"\n").map(|()| child)
}

fn restrict_this_thread(rules: &Rules, is_offline: bool) -> Result<(), RulesetError> {
    let write = AccessFs::from_write(OLDEST);
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(write | AccessFs::ReadFile)?;
    if is_offline {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    // What only newer kernels can do.
    ruleset = ruleset
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::ResolveUnix)?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    if is_offline {
        ruleset = ruleset.handle_access(AccessNet::ConnectSendUdp)?;
    }
    let read = AccessFs::ReadFile | AccessFs::ResolveUnix;
    ruleset
        .create()?
        .add_rules(path_beneath_rules(granted(rules, Access::Read), read))?
        .add_rules(path_beneath_rules(granted(rules, Access::Write), write))?
        .add_rules(path_beneath_rules(DEVICES, write))?
        .restrict_self()
        .map(drop)
}

/// The paths below which everything has the `needed` access. A right cannot be taken back further
/// down, so in place of a folder that holds an exception, its other entries are named.
fn granted(rules: &Rules, needed: Access) -> Vec<PathBuf> {
    let all = [(Path::new("/"), Access::Read)]
        .into_iter()
        .chain(rules.iter().map(|(path, access)| (&**path, *access)));
    let mut open = Vec::from_iter(
        all.filter(|(_, access)| *access >= needed)
            .map(|(path, _)| path.to_owned()),
    );
    let mut whole = Vec::new();
    while let Some(path) = open.pop() {
        let later = rules.range::<Path, _>((Bound::Excluded(&*path), Bound::Unbounded));
        let mut inside = later.take_while(|(inner, _)| inner.starts_with(&path));
        if inside.all(|(_, access)| *access >= needed) {
            whole.push(path);
            continue;
        }
        // A link is judged by where it leads.
        let entries = path.read_dir().into_iter().flatten().flatten();
        let entries = entries.filter(|entry| entry.file_type().is_ok_and(|it| !it.is_symlink()));
        open.extend(
            entries
                .map(|entry| entry.path())
                .filter(|it| !rules.contains_key(it)),
        );
    }
    whole
}
