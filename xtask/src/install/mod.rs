//! Proves that what is published works without the checkout.

mod embed;

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use xshell::{Shell, cmd};

use crate::crates::{self, Crate};
use crate::snapshot::Snapshot;
use crate::workspace;

pub fn run() -> Result<()> {
    let copy = Snapshot::take(workspace::root(), "install")?;
    copy.borrow_dependencies(workspace::root())?;
    let shell = copy.shell()?;
    shell.set_var("CARGO_INCREMENTAL", "0");
    shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    forget_own_builds(&shell, &copy.build)?;
    let crates = crates::published(&shell)?;
    let cli = crates.iter().find(|it| !it.is_library());
    let cli = cli.context("no crate has a binary")?;

    let outside = camino_tempfile::tempdir()?;
    let outside = outside.path();
    shell.change_dir(outside);
    unpack(&shell, &copy.package(&crates)?, &crates)?;
    println!("packaged {} crates", crates.len());

    let package = outside.join(cli.stem());
    // The package's lockfile has its siblings from the registry. This changes only those.
    cmd!(
        shell,
        "cargo update --quiet --workspace --manifest-path {package}/Cargo.toml"
    )
    .read()?;
    install(
        &shell,
        cli,
        &outside.join("from-packages"),
        &["--path", package.as_str()],
    )?;
    println!("installed from the packages, and ran the demo");
    let url = format!("file://{}", copy.tree);
    install(
        &shell,
        cli,
        &outside.join("from-git"),
        &["--git", &url, &cli.name],
    )?;
    println!("installed from a git URL, and ran the demo");

    embed::prove(&shell, &crates, outside, &copy.tree.join("Cargo.lock"))
}

/// Only other people's crates are kept between runs: a package's files all bear one fixed time,
/// so cargo could not tell that they have changed.
fn forget_own_builds(shell: &Shell, build: &Utf8Path) -> Result<()> {
    for folder in ["debug/.fingerprint", "debug/deps"] {
        for path in shell.read_dir(shell.create_dir(build.join(folder))?)? {
            if path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("waypost"))
            {
                shell.remove_path(path)?;
            }
        }
    }
    Ok(())
}

/// Unpacks into the shell's folder, where the packages then stand in for the registry's.
fn unpack(shell: &Shell, packages: &Utf8Path, crates: &[Crate]) -> Result<()> {
    let mut config = "[patch.crates-io]\n".to_owned();
    for it in crates {
        let stem = it.stem();
        cmd!(shell, "tar -xzf {packages}/{stem}.crate").read()?;
        let license = shell.read_file(format!("{stem}/LICENSE"))?;
        ensure!(
            license.contains("Copyright"),
            "{stem} lacks the text of its licence"
        );
        config += &format!("{}.path = \"{stem}\"\n", it.name);
    }
    Ok(shell.write_file(".cargo/config.toml", config)?)
}

fn install(shell: &Shell, cli: &Crate, root: &Utf8Path, source: &[&str]) -> Result<()> {
    cmd!(
        shell,
        "cargo install --quiet --debug --locked --root {root} {source...}"
    )
    .read()?;
    let waypost = root.join("bin").join(&cli.name);
    let user = workspace::isolated_shell(root, root)?;
    let version = cmd!(user, "{waypost} --version").read()?;
    ensure!(
        version == format!("{} {}", cli.name, cli.version),
        "it says it is {version}"
    );

    let demo = cmd!(user, "{waypost} demo --dir demo")
        .ignore_status()
        .output()?;
    let said = String::from_utf8_lossy(&demo.stderr);
    ensure!(demo.status.success(), "the demo failed:\n{said}");
    // The demo's own word is not enough: the work must be there, and pass.
    user.change_dir("demo");
    for test in ["amount", "field", "export"] {
        cmd!(user, "sh tests/run.sh {test}").read()?;
    }
    Ok(())
}
