//! bubblewrap: the system mounted read-only, with one more mount for each rule. The child stays in
//! its process group and sees the other processes, so it is watched and ended like any other.

use std::path::Path;
use std::process::Command;

use super::{Access, Rules};

pub(super) fn command(bwrap: &Path, rules: &Rules, is_offline: bool) -> Command {
    let mut command = Command::new(bwrap);
    command.args("--ro-bind / / --dev /dev --proc /proc --cap-drop ALL".split(' '));
    command.args(is_offline.then_some("--unshare-net"));
    let mut emptied = Vec::new();
    for (path, access) in rules {
        match access {
            Access::Write => command.arg("--dev-bind").arg(path),
            Access::Read => command.arg("--ro-bind").arg(path),
            Access::Hidden if path.is_dir() => {
                emptied.push(path);
                command.arg("--tmpfs")
            }
            // This mount allows no devices, so the file cannot be opened.
            Access::Hidden => command.args(["--ro-bind", "/dev/null"]),
        }
        .arg(path);
    }
    // Last, since longer paths are mounted inside.
    for path in emptied {
        command.arg("--remount-ro").arg(path);
    }
    command.arg("--");
    command
}
