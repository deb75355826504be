//! Do the tests read the tree that they are run on?

use camino::Utf8Path;
use waypost_git::{Difference, Entry, TreeId};

use crate::change::TestPaths;
use crate::check::{CheckJob, CheckResults, CheckRunner, Lines, Origin};
use crate::error::Result;
use crate::trees::Trees;

const SOURCE_EXTENSIONS: &str =
    "c cc cjs cpp cs cts ex go h hpp java js jsx kt mjs mts php py rb rs scala swift ts tsx vue";

/// A line that passes as many tests with the sources of `tree` emptied as it did `before`. It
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
    let is_source = |file: &Difference| {
        let extension = Utf8Path::new(&file.path).extension().unwrap_or_default();
        SOURCE_EXTENSIONS.split(' ').any(|known| known == extension)
            && file.after.as_ref().is_some_and(Entry::is_file)
            && !tests.contains(&file.path)
    };
    let (mut sources, empty) = (trees.listing(tree)?, trees.write(b"")?);
    sources.retain(is_source);
    let edits: Vec<_> = sources
        .iter()
        .map(|file| file.then_content(empty.clone()))
        .collect();
    let emptied = trees.apply(tree, &edits)?;
    if emptied == *tree {
        return Ok(None);
    }
    let lines = Lines::default().and(Origin::Other, counted.iter().map(|run| &run.command));
    let after = CheckJob::new(&emptied, &lines, evidence).run_on(runner)?;
    let leaky = after
        .runs()
        .zip(counted)
        .find(|(after, before)| after.tests >= before.tests);
    Ok(leaky.map(|(run, _)| run.command.clone()))
}
