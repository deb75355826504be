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
