//! macOS's `sandbox-exec`. In its profile the last rule that matches holds. Paths go in as
//! parameters, so none is read as part of the profile.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use super::{Access, Rules};

const START: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
"#;
const OFFLINE: &str = r#"(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

pub(super) fn command(exec: &Path, rules: &Rules, is_offline: bool) -> Command {
    let (mut command, mut profile) = (Command::new(exec), START.to_owned());
    profile.extend(is_offline.then_some(OFFLINE));
    for (number, (path, &access)) in rules.iter().enumerate() {
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
        for (needed, operation) in [
            (Access::Read, "file-read-data"),
            (Access::Write, "file-write*"),
        ] {
            let verdict = if access >= needed { "allow" } else { "deny" };
            profile += &format!("({verdict} {operation} (subpath (param \"P{number}\")))\n");
        }
    }
    command.args(["-p", &profile, "--"]);
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_a_parameter_and_the_longer_one_comes_later() {
        let rules = [
            ("/a/\")(b".into(), Access::Hidden),
            ("/a".into(), Access::Write),
        ];
        let command = command("sandbox-exec".as_ref(), &rules.into(), false);
        let arguments = Vec::from_iter(command.get_args().map(|it| it.to_string_lossy()));
        assert_eq!(arguments[..4], ["-D", "P0=/a", "-D", "P1=/a/\")(b"]);
        let last = "(deny file-write* (subpath (param \"P1\")))\n";
        assert!(arguments[5].ends_with(last), "{arguments:?}");
    }
}
