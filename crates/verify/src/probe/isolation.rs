//! Do the tests read the tree that they are run on?

use waypost_git::{Difference, Entry, TreeId};

use super::dependence::GIBBERISH;
use crate::change::{TestPaths, is_source_code};
use crate::check::{CheckJob, CheckResults, CheckRun, CheckRunner, Lines, Origin};
use crate::error::Result;
use crate::harness::is_settings;
use crate::trees::Trees;

/// A line that passes as many tests with the sources `broken` as it did `before`. It reads another
/// tree, most likely the user's checkout, and would pass broken work.
pub fn line_that_reads_elsewhere(before: &CheckResults, broken: &CheckResults) -> Option<String> {
    let is_leaky = |run: &&CheckRun| {
        run.tests > 0
            && broken
                .line(&run.command)
                .is_some_and(|it| it.run.tests >= run.tests)
    };
    before.runs().find(is_leaky).map(|run| run.command.clone())
}

/// What `lines` do after `setup` on `tree` with its sources broken; nothing, if it has none.
pub fn with_broken_sources<'l>(
    trees: &dyn Trees,
    runner: &mut dyn CheckRunner,
    tree: &TreeId,
    (setup, lines): (&'l [String], impl IntoIterator<Item = &'l String>),
    tests: &TestPaths,
    evidence: &str,
) -> Result<CheckResults> {
    let lines = Lines::default()
        .and(Origin::Setup, setup)
        .and(Origin::Earlier, lines);
    if !lines.has_checks() {
        return Ok(CheckResults::default());
    }
    // An emptied module would still import.
    let is_source = |file: &Difference| {
        let is_for_checks =
            tests.contains(&file.path) || is_settings(&file.path) || file.path.ends_with("sh");
        is_source_code(&file.path)
            && file.after.as_ref().is_some_and(Entry::is_file)
            && !is_for_checks
    };
    // With `setup` it is another tree, or the result from without it would be used again.
    let text = GIBBERISH.repeat(if setup.is_empty() { 1 } else { 2 });
    let (mut sources, gibberish) = (trees.listing(tree)?, trees.write(text.as_bytes())?);
    sources.retain(is_source);
    let edits: Vec<_> = sources
        .iter()
        .map(|file| file.then_content(gibberish.clone()))
        .collect();
    let broken = trees.apply(tree, &edits)?;
    if broken == *tree {
        return Ok(CheckResults::default());
    }
    CheckJob::new(&broken, &lines, evidence).run_on(runner)
}
