//! Keeping tests as their author left them, in work that has had them in its hands.

use std::collections::HashSet;

use waypost_git::{Difference, TreeId};

use crate::error::Result;
use crate::files::TreeFiles;
use crate::harness::{Split, Surroundings, Variant};
use crate::trees::Trees;

/// `work`, with the tests in the `guarded` files as `start` has them. Its code stays, also in those
/// files, and so do tests that it has only added.
pub fn restore(
    trees: &dyn Trees,
    [start, work]: [&TreeId; 2],
    guarded: &[String],
    around: &Surroundings<'_>,
) -> Result<TreeId> {
    let mut changes = trees.changes(start, work)?;
    changes.retain(|it| guarded.contains(&it.path));
    let removed = Vec::from_iter(changes.extract_if(.., |it| it.after.is_none()));
    let work = &trees.without(work, &removed)?;
    let split = |changes: Vec<Difference>| Split::of(trees, [start, work], changes, around);
    let bent = split(changes.clone())?.swaying_harness();
    changes.retain(|it| bent.contains(&it.path));
    split(changes)?.tree(trees, Variant::BaseHarness)
}

/// Those of `paths` in which `work` lacks a line of the tests that `tests` adds to `base`. This is for
/// files that the work had to merge by hand.
pub fn lacking_tests(
    trees: &dyn Trees,
    [base, tests, work]: [&TreeId; 3],
    paths: &[String],
    around: &Surroundings<'_>,
) -> Result<Vec<String>> {
    let mut changes = trees.changes(base, tests)?;
    changes.retain(|it| paths.contains(&it.path));
    let split = Split::of(trees, [base, tests], changes, around)?;
    let now = TreeFiles::of(trees, work).read(|path| paths.iter().any(|it| it == path))?;
    let mut lacking = Vec::new();
    for (file, written, new) in split.new_lines() {
        let kept = now
            .iter()
            .filter(|it| it.path() == file.path())
            .flat_map(|it| it.text.lines());
        let (kept, code) = (
            HashSet::<_>::from_iter(kept.map(str::trim)),
            file.code_among(&new),
        );
        let source = written.source();
        let imports = source
            .iter()
            .flat_map(|it| it.root().find(crate::syntax::Kind::Import));
        let imports = HashSet::<_>::from_iter(imports.flat_map(|it| it.lines()));
        let is_lost = |(line, number): (&str, usize)| {
            new.contains(&number)
                && !code.contains(&number)
                && !imports.contains(&number)
                && !line.trim().is_empty()
                && !kept.contains(line.trim())
        };
        lacking.extend(
            written
                .text
                .lines()
                .zip(1..)
                .any(is_lost)
                .then(|| file.path().to_owned()),
        );
    }
    Ok(lacking)
}
