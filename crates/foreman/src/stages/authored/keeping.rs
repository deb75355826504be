//! A tester's visible tests, in the implementer's working copy.

use std::collections::HashSet;

use waypost_git::{Difference, TreeId};
use waypost_verify::authored;
use waypost_verify::baseline::Baseline;
use waypost_verify::finding::some;
use waypost_verify::harness::Surroundings;

use crate::error::Result;
use crate::model::{Branch, Fault, Tests};
use crate::stages::services::StageInput;
use crate::stages::start::Start;
use crate::workspace::WorkingCopy;

/// Puts the tests into `copy`, unless it has had these. What the implementer has written stays.
pub(in crate::stages) fn lay(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    branch: &Branch,
) -> Result<()> {
    let Some(tests) = input
        .tests
        .filter(|it| copy.notes.tests.as_ref() != Some(&it.tree))
    else {
        return Ok(());
    };
    let (trees, start, before) = (
        input.services.workspace.trees(),
        Start::on(input, &branch.fork)?,
        copy.tree()?,
    );
    let mut work = before.clone();
    let is_revision = copy.notes.tests.is_some() && tests.onto == branch.fork;
    let repository = input
        .services
        .git
        .as_ref()
        .map(|git| &git.workspace.repository);
    let merged = match repository.filter(|_| is_revision) {
        Some(repository) => repository
            .merge_trees(&tests.replaces, [&work, &start.tree])?
            .ok(),
        None => None,
    };
    let earlier = [
        Some(&tests.replaces).filter(|_| is_revision),
        Some(&copy.fork),
    ];
    for earlier in earlier.into_iter().flatten().filter(|_| merged.is_none()) {
        let touched =
            HashSet::<_>::from_iter(trees.changes(earlier, &work)?.into_iter().map(|it| it.path));
        let mut new = trees.changes(earlier, &start.tree)?;
        new.retain(|it| !touched.contains(&it.path));
        if !new.is_empty() {
            work = trees.apply(&work, &new)?;
        }
    }
    let laid = merged.unwrap_or(work);
    if copy.adopt(&before, &laid)? {
        let work = restored(input, &start, &laid)?;
        if work != laid
            && let Some(patch) =
                copy.discard(&work, &format!("before-tests-{}", tests.id.short()))?
        {
            input.sink.notice(format!("The new tests of {} take the place of edits to the old ones. Those are kept in {patch}.", input.goal.id));
        }
        // What differs from here on, until the next turn, is a person's edit.
        copy.notes.left = copy
            .notes
            .left
            .take()
            .filter(|left| *left != before)
            .or(Some(work));
        copy.notes.tests = Some(tests.tree.clone());
    }
    copy.save_notes()
}

/// Undoes what `work` does to the tests. Gives the work as it is then, and what was wrong with it.
pub(in crate::stages) fn restore(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    start: &Start,
    work: TreeId,
) -> Result<(TreeId, Vec<Fault>)> {
    let Some(tests) = input.tests else {
        return Ok((work, Vec::new()));
    };
    let (workspace, mut faults) = (&input.services.workspace, Vec::new());
    let kept = restored(input, start, &work)?;
    if kept != work {
        let paths = Vec::from_iter(
            workspace
                .trees()
                .changes(&kept, &work)?
                .into_iter()
                .map(|it| it.path),
        );
        let patch = copy.discard(&kept, "changed-tests")?.unwrap_or_default();
        input.sink.notice(format!(
            "The work on {} changed the tester's tests in {}. That is undone, and kept in {patch}.",
            input.goal.id,
            some(&paths)
        ));
        faults.push(Fault::TestsRestored { paths });
    }
    let merged = Vec::from_iter(
        start
            .conflicted
            .iter()
            .filter(|it| tests.guarded.contains(it))
            .cloned(),
    );
    if !merged.is_empty() {
        let onto = workspace.tree_of(&tests.onto)?;
        let paths = around(input, |around| {
            authored::lacking_tests(
                workspace.trees(),
                [&onto, &tests.tree, &kept],
                &merged,
                around,
            )
        })?;
        faults.extend((!paths.is_empty()).then_some(Fault::LacksTests { paths }));
    }
    Ok((kept, faults))
}

fn restored(input: StageInput<'_>, start: &Start, work: &TreeId) -> Result<TreeId> {
    let guarded = input
        .tests
        .iter()
        .flat_map(|it| &it.guarded)
        .filter(|it| !start.conflicted.contains(it));
    let (guarded, trees) = (
        Vec::from_iter(guarded.cloned()),
        input.services.workspace.trees(),
    );
    Ok(around(input, |around| {
        authored::restore(trees, [&start.tree, work], &guarded, around)
    })?)
}

fn around<T>(input: StageInput<'_>, ask: impl FnOnce(&Surroundings<'_>) -> T) -> T {
    let lines = input.services.settings().lines_with(&input.goal.verify);
    ask(&Surroundings::of(input.rules, &lines, &Baseline::default()))
}

/// Takes what a person has done to the tests in `copy`, since it was left to them, as the tests.
pub(in crate::stages) fn follow_persons_edits(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    tests: &mut Option<Tests>,
) -> Result<()> {
    let has_them = input
        .tests
        .is_some_and(|it| copy.notes.tests.as_ref() == Some(&it.tree));
    let Some(left) = copy.notes.left.clone().filter(|_| has_them) else {
        return Ok(());
    };
    let edits = input
        .services
        .workspace
        .trees()
        .changes(&left, &copy.tree()?)?;
    follow_edits(input, copy, &edits, tests)
}

/// The same for `edits` that are not the implementer's, such as a hook's. Where they cannot be told
/// from its work, the file is held only to the rules for any old test.
pub(in crate::stages) fn follow_edits(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    edits: &[Difference],
    tests: &mut Option<Tests>,
) -> Result<()> {
    let Some(tests) = tests.as_mut().filter(|it| {
        input.tests.is_some() && edits.iter().any(|edit| it.guarded.contains(&edit.path))
    }) else {
        return Ok(());
    };
    let workspace = &input.services.workspace;
    let (mut followed, was_laid) = (Vec::new(), copy.notes.tests.as_ref() == Some(&tests.tree));
    for written in workspace
        .trees()
        .changes(&workspace.tree_of(&tests.onto)?, &tests.tree)?
    {
        match edits
            .iter()
            .find(|it| it.path == written.path && it.after != written.after)
        {
            Some(edit) if edit.before == written.after => followed.push(edit.clone()),
            Some(_) => tests.guarded.retain(|it| *it != written.path),
            None => {}
        }
    }
    if !followed.is_empty() {
        tests.tree = workspace.trees().apply(&tests.tree, &followed)?;
        input.sink.notice(format!(
            "The tests of {} count as you or a hook have edited them.",
            input.goal.id
        ));
    }
    if was_laid {
        copy.notes.tests = Some(tests.tree.clone());
    }
    copy.save_notes()
}
