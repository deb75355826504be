//! Runs the tests that need the real coding agents. The programs are fresh copies from their makers,
//! and start only where there is no network but loopback, and none of the caller's environment.

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use xshell::{Shell, cmd};

use crate::tools;
use crate::workspace::{cli_tests, root};

/// Each preset, with its package and the version that the manual names.
const PROGRAMS: [(&str, &str, &str); 5] = [
    ("claude", "@anthropic-ai/claude-code", "2.1.358"),
    ("codex", "@openai/codex", "0.177.3"),
    ("gemini", "@google/gemini-cli", "0.72.0"),
    ("opencode", "opencode-ai", "1.19.5"),
    ("aider", "aider-chat", "0.86.2"),
];

#[derive(clap::Args)]
pub struct Args {
    /// The presets to test [default: all]
    #[arg(value_parser = PROGRAMS.map(|it| it.0))]
    presets: Vec<String>,
    /// Install the newest versions, and not the pinned ones
    #[arg(long)]
    latest: bool,
    /// Run only the tests whose names start with this
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Where the programs are installed, or are to be [default: target/agents]
    #[arg(long, value_name = "DIR")]
    tools: Option<Utf8PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let shell = Shell::new()?;
    let usual = root().join(if args.latest {
        "target/agents/latest"
    } else {
        "target/agents"
    });
    let folder = Utf8PathBuf::try_from(shell.create_dir(args.tools.as_ref().unwrap_or(&usual))?)?;
    let mut filters = Vec::new();
    for (preset, package, version) in PROGRAMS {
        if args.presets.is_empty() || args.presets.iter().any(|it| it == preset) {
            install(
                &shell,
                &folder.join(preset),
                package,
                (!args.latest).then_some(version),
            )?;
            filters.extend(["", "_acp"].map(|way| format!("agents::{preset}{way}::{}", args.only)));
        }
    }

    tools::add_bubblewrap(&shell)?;
    let (tests, path) = (test_program(&shell)?, shell.var("PATH")?);
    // Codex leaves /tmp writable, so the tests keep out of it. It also makes folders there, such as
    // `.git`, so it gets one of its own, with only what the tests need of the real one.
    let built = Utf8Path::new(&tests).ancestors().nth(3).unwrap_or(root());
    let needed = [root(), built, &folder]
        .into_iter()
        .chain(path.split(':').map(Utf8Path::new));
    let kept = needed.filter(|it| it.parent().is_some_and(|it| it.starts_with("/tmp")));
    let kept = kept.flat_map(|it| ["--bind-try", it.as_str(), it.as_str()]);
    // As an ordinary user, whoever calls this.
    cmd!(shell, "bwrap --dev-bind / / --tmpfs /tmp {kept...}
        --unshare-net --unshare-pid --proc /proc --die-with-parent
        --unshare-user --uid 1000 --gid 1000 --clearenv --setenv PATH {path} --setenv TMPDIR /var/tmp
        --setenv AGENT_PROGRAMS {folder} {tests} --ignored {filters...}").quiet().run()?;
    Ok(())
}

fn install(shell: &Shell, folder: &Utf8Path, package: &str, version: Option<&str>) -> Result<()> {
    let stamp = folder.join("installed");
    if version.is_some() && shell.read_file(&stamp).ok().as_deref() == version {
        return Ok(());
    }
    shell.create_dir(folder)?;
    if package == "aider-chat" {
        let wanted = version.map_or(package.to_owned(), |it| format!("{package}=={it}"));
        cmd!(shell, "python3 -m venv {folder}").run()?;
        cmd!(shell, "{folder}/bin/pip install --quiet --upgrade {wanted}").run()?;
    } else {
        let wanted = format!("{package}@{}", version.unwrap_or("latest"));
        cmd!(
            shell,
            "npm install --silent --no-audit --prefix {folder} {wanted}"
        )
        .run()?;
    }
    Ok(shell.write_file(stamp, version.unwrap_or_default())?)
}

/// Builds the end-to-end tests, since cargo cannot run where they do.
fn test_program(shell: &Shell) -> Result<String> {
    let messages = cli_tests(shell)
        .args(["--no-run", "--message-format=json-render-diagnostics"])
        .read()?;
    let built = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut tests = built.filter(|it| it["target"]["name"] == "cli");
    tests
        .find_map(|it| it["executable"].as_str().map(str::to_owned))
        .context("cargo built no tests")
}
