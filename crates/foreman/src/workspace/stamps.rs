use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use waypost_git::{Difference, Oid};

use crate::error::Result;

/// A path, the second in which it was written, and its size.
type Stamp = (String, i64, u64);

/// What a folder's files held lately. Caches such as Python's `.pyc` know a file by its stamp
/// alone, so two contents must never share one: `a+b` would answer for `a-b`.
#[derive(Debug, Default)]
pub(super) struct Stamps(HashMap<Stamp, Oid>);

impl Stamps {
    /// Has `write` make `changes` in `top`, and then gives a later second to each file that needs one.
    pub(super) fn rewrite<T>(
        &mut self,
        top: &Utf8Path,
        changes: &[Difference],
        write: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let stamp = |change: &Difference| {
            let file = top
                .join(&change.path)
                .symlink_metadata()
                .ok()
                .filter(|it| it.is_file())?;
            Some((change.path.clone(), file.mtime(), file.len()))
        };
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        self.0.extend(
            changes
                .iter()
                .filter_map(|it| Some((stamp(it)?, it.before.clone()?.id))),
        );
        let recent = now().as_secs().saturating_sub(1) as i64;
        self.0.retain(|&(_, second, _), _| second >= recent);

        let written = write()?;
        let is_mistakable = |change: &&Difference| {
            let earlier = stamp(change).and_then(|stamp| self.0.get(&stamp));
            earlier
                .zip(change.after.as_ref())
                .is_some_and(|(earlier, entry)| *earlier != entry.id)
        };
        let mistakable: Vec<_> = changes.iter().filter(is_mistakable).collect();
        if !mistakable.is_empty() {
            // A time in the future would mislead `make` and cargo.
            std::thread::sleep(
                Duration::from_secs(1) - Duration::from_nanos(now().subsec_nanos().into()),
            );
        }
        for change in mistakable {
            File::open(top.join(&change.path))?.set_modified(SystemTime::now())?;
        }
        Ok(written)
    }
}

#[cfg(test)]
mod tests {
    use waypost_core::text::sha256;
    use waypost_git::Entry;

    use super::*;

    #[test]
    fn no_two_contents_of_one_size_get_the_same_second_even_across_a_deletion() {
        let folder = camino_tempfile::tempdir().unwrap();
        let (path, mut stamps) = (folder.path().join("calc.py"), Stamps::default());
        let entry = |text: Option<&str>| {
            Some(Entry {
                mode: Entry::FILE,
                id: sha256(text?).parse().unwrap(),
            })
        };
        let (mut before, mut seconds) = (None, Vec::new());
        for text in [Some("a+b"), Some("a-b"), None, Some("a*b")] {
            let change = Difference::new("calc.py", entry(before), entry(text));
            let write = || {
                Ok(text.map_or_else(
                    || fs_err::remove_file(&path),
                    |text| fs_err::write(&path, text),
                )?)
            };
            stamps.rewrite(folder.path(), &[change], write).unwrap();
            seconds.extend(path.metadata().map(|file| file.mtime()));
            before = text;
        }
        assert!(
            matches!(seconds[..], [a, b, c] if a < b && b < c),
            "{seconds:?}"
        );
    }
}
