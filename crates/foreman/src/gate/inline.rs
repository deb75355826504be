//! Rust keeps unit tests inside the source file, where no path can tell them from the work.

use std::ops::Range;

use waypost_git::{Change, ChangeKind, Oid};

use crate::Result;
use crate::desk::Files;

/// The edited Rust files whose test module differs from the one in `base`, each with its text as
/// it would be with that one.
pub(super) fn with_base_modules<'c>(
    files: &dyn Files,
    base: &Oid,
    work: impl Iterator<Item = &'c Change>,
) -> Result<Vec<(String, String)>> {
    let mut spliced = Vec::new();
    for Change { path, .. } in
        work.filter(|change| change.kind == ChangeKind::Modified && change.path.ends_with(".rs"))
    {
        let on_disk = files.top().join(path);
        let now = waypost_core::file::read(&on_disk)
            .ok()
            .filter(|_| !on_disk.is_symlink());
        let before = files
            .content(base, path)?
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let text = now
            .zip(before)
            .and_then(|(now, before)| with_module_of(&before, &now));
        spliced.extend(text.map(|text| (path.clone(), text)));
    }
    Ok(spliced)
}

fn with_module_of(before: &str, now: &str) -> Option<String> {
    let old = &before[test_module(before)?];
    let new = test_module(now).unwrap_or(now.len()..now.len());
    (!old.lines().eq(now[new.clone()].lines()))
        .then(|| format!("{}\n{old}\n{}", &now[..new.start], &now[new.end..]))
}

/// From an unindented `#[cfg(test)] mod … {` to its unindented `}`, as rustfmt writes them.
fn test_module(text: &str) -> Option<Range<usize>> {
    text.match_indices("#[cfg(test)]")
        .find_map(|(start, attribute)| {
            let item = text[start + attribute.len()..]
                .trim_start()
                .lines()
                .next()?
                .trim_end();
            let is_unindented = start == 0 || text[..start].ends_with('\n');
            if !is_unindented || !item.starts_with("mod ") || item.ends_with(';') {
                return None;
            }
            // A module on one line ends with it.
            let closing = if item.ends_with('}') { item } else { "\n}" };
            Some(start..start + text[start..].find(closing)? + closing.len())
        })
}

#[cfg(test)]
mod tests {
    use super::with_module_of;

    const TESTS: &str = "#[cfg(test)]\nmod tests {\n    fn old() {\n    }\n}";

    #[test]
    fn the_bases_module_takes_the_place_of_an_edited_or_deleted_one() {
        let before = format!("fn a() {{}}\n{TESTS}\n");
        for now in [
            "fn b() {}\n",
            "fn b() {}\n#[cfg(test)]\nmod tests {\n}\n",
            "fn b() {}\n#[cfg(test)] mod tests { }\n",
        ] {
            assert_eq!(
                with_module_of(&before, now).unwrap().trim(),
                format!("fn b() {{}}\n\n{TESTS}")
            );
        }
    }

    #[test]
    fn a_module_that_is_unchanged_new_or_elsewhere_is_left() {
        assert_eq!(
            with_module_of(
                TESTS,
                &format!("fn b() {{}}\r\n{}", TESTS.replace('\n', "\r\n"))
            ),
            None
        );
        assert_eq!(with_module_of("fn a() {}", TESTS), None);
        assert_eq!(
            with_module_of("#[cfg(test)]\nmod tests;\nfn a() {\n}", ""),
            None
        );
    }
}
