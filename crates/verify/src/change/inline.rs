//! Rust keeps unit tests inside the source file, where no path can tell them from the work.

use std::ops::Range;

use waypost_git::{Blob, Difference, Entry};

use super::test_paths::TestPaths;
use crate::error::Result;
use crate::trees::Trees;

/// For each edited Rust file whose test module has changed, the edit that puts the old one back.
pub(crate) fn with_base_modules(
    trees: &dyn Trees,
    changes: &[Difference],
    tests: &TestPaths,
) -> Result<Vec<Difference>> {
    let sources = changes.iter().filter(|it| {
        tests.are_the_usual() && it.path.ends_with(".rs") && !tests.contains(&it.path)
    });
    let edited = sources
        .filter_map(|change| Some((change, [change.before.as_ref()?, change.after.as_ref()?])));
    let edited: Vec<_> = edited
        .filter(|(_, sides)| sides.iter().copied().all(Entry::is_file))
        .collect();
    let whole = |Blob { size, start }| {
        String::from_utf8(start)
            .ok()
            .filter(|it| it.len() as u64 == size)
    };
    let texts = trees.look_at(edited.iter().flat_map(|(_, sides)| *sides), whole)?;
    let mut edits = Vec::new();
    for ((change, _), sides) in edited.iter().zip(texts.chunks(2)) {
        if let [Some(before), Some(now)] = sides
            && let Some(text) = with_module_of(before, now)
        {
            edits.push(change.then_content(trees.write(text.as_bytes())?));
        }
    }
    Ok(edits)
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
