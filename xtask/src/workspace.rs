//! The checkout that xtask was built from.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

pub fn root() -> &'static Utf8Path {
    let xtask = Utf8Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask)
}

/// Builds the release binary and returns its path.
pub fn release_binary() -> Result<Utf8PathBuf> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    let target = root().join("target");
    cmd!(
        shell,
        "cargo build --quiet --release --locked --target-dir {target}"
    )
    .run()?;
    Ok(target.join("release/waypost"))
}

/// Builds the debug binary and returns its path.
pub fn debug_binary() -> Result<Utf8PathBuf> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    let target = root().join("target");
    // With a test among the targets, the dependencies have the features of `cargo test`, and so its build is used.
    cargo(cmd!(
        shell,
        "cargo build --quiet --locked --workspace --bin waypost --test released --target-dir {target}"
    ))
    .run()?;
    Ok(target.join("debug/waypost"))
}

/// A shell in `folder` whose children get a HOME and a git identity of their own under `scratch`.
pub fn isolated_shell(scratch: &Utf8Path, folder: &Utf8Path) -> Result<Shell> {
    let shell = Shell::new()?;
    let home = scratch.join("home");
    shell.write_file(
        home.join(".gitconfig"),
        "[user]\nname = Ada Moss\nemail = ada@example.test\n[init]\ndefaultBranch = main\n",
    )?;
    shell.set_var("XDG_STATE_HOME", home.join("state"));
    shell.set_var("HOME", home);
    shell.set_var("GIT_CONFIG_NOSYSTEM", "1");
    shell.change_dir(shell.create_dir(folder)?);
    Ok(shell)
}

/// Runs the ignored tests of the command line whose names hold `filter`.
pub fn cargo_test<'s>(shell: &'s Shell, filter: &str) -> xshell::Cmd<'s> {
    cli_tests(shell).args([filter, "--", "--ignored"])
}

/// `cargo test`, for the tests of the command line.
pub fn cli_tests(shell: &Shell) -> xshell::Cmd<'_> {
    let manifest = root().join("Cargo.toml");
    cargo(cmd!(
        shell,
        "cargo test --manifest-path {manifest} --workspace --locked --test cli"
    ))
}

/// `command`, without what `cargo run` says of this package. ring's build watches that, and would start all over.
pub fn cargo(command: xshell::Cmd<'_>) -> xshell::Cmd<'_> {
    let of_xtask = |name: &String| name.starts_with("CARGO_PKG_") || name == "CARGO_MANIFEST_DIR";
    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    inherited
        .filter(of_xtask)
        .fold(command, xshell::Cmd::env_remove)
}
