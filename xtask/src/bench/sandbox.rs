//! What the sandbox adds to each process, with the rules of a real run.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use serde_json::json;
use xshell::cmd;

use super::{Row, medians};
use crate::tools::add_bubblewrap;
use crate::workspace::isolated_shell;

const LINES: u32 = 100;
const ALLOWED: Duration = Duration::from_millis(50);

pub(super) fn suite(binary: &Utf8Path, scratch: &Utf8Path) -> Result<Vec<Row>> {
    let shell = isolated_shell(scratch, &scratch.join("repository"))?;
    let lines = Vec::from_iter((0..LINES).map(|number| format!("test {number}")));
    shell.write_file(
        ".supervisor/project.json",
        json!({"verify": lines}).to_string(),
    )?;
    cmd!(
        shell,
        "sh -c 'git init -q && git add -A && git commit -qm Start'"
    )
    .quiet()
    .run()?;
    shell.write_file("new.txt", "new\n")?;
    add_bubblewrap(&shell)?;
    let broken = scratch.join("broken");
    shell.create_dir(&broken)?;
    std::os::unix::fs::symlink("/bin/false", broken.join("bwrap"))?;

    let path = shell.var("PATH")?;
    let row = |(means, path): (&str, String)| {
        let prove = |flag: Option<&str>| {
            let command = cmd!(shell, "{binary} prove {flag...}").env("PATH", &path);
            Ok(command.quiet().ignore_stderr().read().map(drop)?)
        };
        let [confined, free] = medians(5, || prove(Some("--sandbox")), || prove(None))?;
        let times = [confined / LINES, free / LINES + ALLOWED];
        Ok(Row::time(
            &format!("a check under {means}"),
            "one with no sandbox, and 50 ms",
            times,
            1.0,
        ))
    };
    [
        ("bubblewrap", path.clone()),
        ("Landlock", format!("{broken}:{path}")),
    ]
    .into_iter()
    .map(row)
    .collect()
}
