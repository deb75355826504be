//! A folder of its own for a new run.

use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};
use waypost_core::Problem;
use waypost_core::file::FileError;

use super::run::create_folder;

const TRIES: u32 = 1000;
const SLUG_CHARS: usize = 40;
/// One case only, since many file systems ignore it.
const ID_CHARS: &[u8; 36] = b"abcdefghijklmnopqrstuvwxyz0123456789";

/// Makes a new folder `<slug of task>-<id>` in `base` and returns its path. No two callers get
/// the same one, whatever their seeds.
pub fn claim(base: &Utf8Path, task: &str, seed: u64) -> Result<Utf8PathBuf, Problem> {
    create_folder(base)?;
    for attempt in 0..TRIES {
        let random = Sha256::digest(format!("{seed} {attempt}"));
        let id = random[..6]
            .iter()
            .map(|&byte| ID_CHARS[usize::from(byte) % ID_CHARS.len()]);
        let path = base.join(format!(
            "{}-{}",
            slug(task),
            String::from_iter(id.map(char::from))
        ));
        match fs::create_dir(&path) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(FileError::io(path, error).into()),
        }
    }
    Err(Problem::new("no free name was found for the run").in_file(base))
}

fn slug(task: &str) -> String {
    let task = task.to_lowercase();
    let words = task.split(|c: char| !c.is_ascii_alphanumeric());
    let mut slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    slug.truncate(SLUG_CHARS);
    match slug.trim_end_matches('-') {
        "" => "run".to_owned(),
        slug => slug.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_short_plain_and_never_empty() {
        assert_eq!(slug("  Add CSV/export, now!"), "add-csv-export-now");
        assert_eq!(slug(&format!("{} b", "a".repeat(39))), "a".repeat(39));
        assert_eq!(slug("../сарай"), "run");
    }

    #[test]
    fn one_seed_twice_gives_two_folders() {
        let base = camino_tempfile::tempdir().unwrap();
        let [one, other] = [0, 0].map(|seed| claim(base.path(), "x", seed).unwrap());
        assert!(one != other && one.is_dir() && other.is_dir());
    }
}
