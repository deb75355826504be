//! Do the tests read the tree that they are run on?

use waypost_git::{Difference, Entry, TreeId};

use super::dependence::GIBBERISH;
use crate::change::{TestPaths, is_source_code};
use crate::check::{CheckJob, CheckResults, CheckRunner, Lines, Origin};
use crate::error::Result;
use crate::harness::is_settings;
use crate::trees::Trees;

/// A line that passes as many tests with the sources of `tree` broken as it did `before`. It
/// reads another tree, most likely the user's checkout, and would pass broken work.
pub fn line_that_reads_elsewhere(
    trees: &dyn Trees,
    runner: &mut dyn CheckRunner,
    tree: &TreeId,
    before: &CheckResults,
    tests: &TestPaths,
    evidence: &str,
) -> Result<Option<String>> {
    let counted: Vec<_> = before.runs().filter(|run| run.tests > 0).collect();
    if counted.is_empty() {
        return Ok(None);
    }
    // An emptied module would still import.
    let is_source = |file: &Difference| {
        let is_for_checks =
            tests.contains(&file.path) || is_settings(&file.path) || file.path.ends_with("sh");
        is_source_code(&file.path)
            && file.after.as_ref().is_some_and(Entry::is_file)
            && !is_for_checks
    };
    let (mut sources, gibberish) = (trees.listing(tree)?, trees.write(GIBBERISH.as_bytes())?);
    sources.retain(is_source);
    let edits: Vec<_> = sources
        .iter()
        .map(|file| file.then_content(gibberish.clone()))
        .collect();
    let broken = trees.apply(tree, &edits)?;
    if broken == *tree {
        return Ok(None);
    }
    let lines = Lines::default().and(Origin::Earlier, counted.iter().map(|run| &run.command));
    let after = CheckJob::new(&broken, &lines, evidence).run_on(runner)?;
    let leaky = after
        .runs()
        .zip(counted)
        .find(|(after, before)| after.tests >= before.tests);
    Ok(leaky.map(|(run, _)| run.command.clone()))
}
