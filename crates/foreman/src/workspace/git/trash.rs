//! Removing a folder of packages or builds without keeping the user waiting.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use camino::Utf8Path;

/// So many entries are removed in a few tens of milliseconds.
const FEW: usize = 2000;
const PREFIX: &str = "waypost-trash-";
/// Checks may have made folders read-only.
const SCRIPT: &str = r#"command -p chmod -R u+rwX "$@"; command -p rm -rf "$@""#;

/// Moves those of `paths` that are large to beside the `pool`, and has them removed there, with
/// whatever an earlier removal has left. Where that fails, they stay for the caller to remove.
pub(super) fn take_if_large(pool: &Utf8Path, paths: &[&Utf8Path]) {
    let large: Vec<_> = paths.iter().filter(|path| is_large(path)).collect();
    let Some(above) = pool.parent().filter(|_| !large.is_empty()) else {
        return;
    };
    let Ok(trash) = camino_tempfile::Builder::new()
        .prefix(PREFIX)
        .tempdir_in(above)
        .map(|it| it.keep())
    else {
        return;
    };
    for (path, name) in large.into_iter().zip(1..) {
        let _ = fs_err::rename(path, trash.join(format!("{name}")));
    }
    let all = above
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().starts_with(PREFIX));
    let mut remover = Command::new("/bin/sh");
    remover
        .args(["-c", SCRIPT, "sh"])
        .args(all.map(|entry| entry.into_path()))
        .env_clear()
        .current_dir("/")
        .process_group(0);
    if let Ok(mut child) = remover
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
    {
        std::thread::spawn(move || child.wait());
    }
}

fn is_large(top: &Utf8Path) -> bool {
    let (mut pending, mut entries) = (
        Vec::from_iter((!top.is_symlink()).then(|| PathBuf::from(top))),
        0,
    );
    while let Some(folder) = pending.pop().filter(|_| entries <= FEW) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            entries += 1;
            pending.extend(
                entry
                    .file_type()
                    .is_ok_and(|it| it.is_dir())
                    .then(|| entry.path()),
            );
        }
    }
    entries > FEW
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_folder_is_gone_at_once_and_removed_later_without_following_links() {
        let scratch = camino_tempfile::tempdir().unwrap();
        let [pool, large, small] =
            ["pool", "pool/work-1", "pool/work-2"].map(|it| scratch.path().join(it));
        [&large, &small]
            .iter()
            .for_each(|it| fs_err::create_dir_all(it).unwrap());
        (0..=FEW).for_each(|name| fs_err::write(large.join(name.to_string()), "").unwrap());
        fs_err::write(small.join("kept"), "").unwrap();
        std::os::unix::fs::symlink(&small, large.join("link")).unwrap();

        take_if_large(&pool, &[&large, &small]);
        assert!(!large.exists());
        let is_emptied = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            scratch.path().read_dir().unwrap().count() == 1
        };
        assert!((0..3000).any(is_emptied) && small.join("kept").exists());
    }
}
