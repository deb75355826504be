//! Keeping what runs in one worktree from reaching into another, or into the user's checkout.

use std::io;

use camino::Utf8Path;
use waypost_core::file;
use waypost_process::{Job, Launcher};

use crate::config::Settings;
use crate::layout;

/// `launcher`, for children in the worktree at `top`.
pub(crate) fn launcher_for(
    top: &Utf8Path,
    launcher: &Launcher,
    settings: &Settings,
) -> io::Result<Launcher> {
    // With a shared target folder, one worktree passes on another's build.
    let target = top.join("target");
    let launcher = launcher
        .clone()
        .with_var("CARGO_TARGET_DIR", &target)
        .with_var("CARGO_BUILD_BUILD_DIR", &target);
    let active = launcher
        .var("VIRTUAL_ENV")
        .map(|active| Utf8Path::new(active).join("bin"));
    let uses_bare_pip = |line: &String| {
        ["pip ", "pip3 ", "python -m pip ", "python3 -m pip "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    if active.is_some() && !settings.setup.is_empty() || settings.setup.iter().any(uses_bare_pip) {
        return with_own_virtualenv(top, active.as_deref(), &launcher);
    }
    Ok(launcher)
}

/// `setup` would install this worktree into the user's virtualenv, whose programs are in `active`,
/// or into their global Python. Either breaks when the worktree goes.
fn with_own_virtualenv(
    top: &Utf8Path,
    active: Option<&Utf8Path>,
    launcher: &Launcher,
) -> io::Result<Launcher> {
    let own = top.with_extension("venv");
    let whole = own.join("whole");
    if !whole.exists() {
        let python = active.map_or("python3".into(), |active| active.join("python"));
        let inherit = active.is_none().then_some("--system-site-packages");
        let argv = [python.as_str(), "-m", "venv", "--clear", own.as_str()]
            .into_iter()
            .chain(inherit);
        let ran = launcher
            .capture(&Job::new(argv, top).merge_output())
            .map_err(io::Error::other)?;
        if !ran.ending.is_success() {
            let said = String::from_utf8_lossy(&ran.stdout);
            return Err(io::Error::other(format!(
                "`{python} -m venv` {}: {said}",
                ran.ending
            )));
        }
        layout::put(&whole, "")?;
    }
    let others = launcher.var("PATH").unwrap_or_default().split(':');
    let others = others.filter(|entry| Some(Utf8Path::new(entry)) != active);
    let path = others.fold(own.join("bin").into_string(), |path, entry| {
        path + ":" + entry
    });
    Ok(launcher
        .clone()
        .with_var("VIRTUAL_ENV", &own)
        .with_var("PATH", path))
}

/// Copies those of `paths` that `root` has into the worktree at `top`. Never as links, through
/// which an agent would write to the originals.
pub(crate) fn copy_into(top: &Utf8Path, root: &Utf8Path, paths: &[String]) -> io::Result<()> {
    let mut paths: Vec<_> = paths
        .iter()
        .map(|path| (root.join(path), top.join(path)))
        .collect();
    while let Some((from, to)) = paths.pop() {
        if !from.exists() {
            continue;
        }
        let folder = to.parent().unwrap_or(top);
        if folder
            .ancestors()
            .take_while(|above| *above != top)
            .any(Utf8Path::is_symlink)
        {
            return Err(io::Error::other(format!(
                "{to} lies behind a symlink, so nothing is copied there"
            )));
        }
        file::remove(&to)?;
        fs_err::create_dir_all(folder)?;
        if from.is_dir() {
            for entry in from.read_dir_utf8()?.flatten() {
                paths.push((entry.path().to_owned(), to.join(entry.file_name())));
            }
        } else {
            fs_err::copy(from, to)?;
        }
    }
    Ok(())
}
