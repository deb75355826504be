//! Tests that the implementer may not see: a tester's, which land with the work, and a person's.
//! They are files outside of git, and become objects only in the hidden workspace.

use std::io;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_git::{Blob, CommitId, Difference, Entry, TreeId};
use waypost_verify::authored::{HeldOut, try_held_out};
use waypost_verify::baseline::Baseline;
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner};
use waypost_verify::finding::some;
use waypost_verify::trees::Trees;

use crate::error::{OrHalt, Result};
use crate::model::{Fault, HeldOutRuns, Reason, Tests};
use crate::stages::services::{GitServices, StageInput};
use crate::store::files;
use crate::workspace::{Purpose, Workspace};

/// Each file's path in the repository, and where it is kept.
type Files = Vec<(String, Utf8PathBuf)>;

/// With another ending, so that no runner in the user's checkout takes it for a test.
fn place(folder: &Utf8Path, path: &str) -> Utf8PathBuf {
    folder.join(format!("{path}.txt"))
}

/// One that a person has removed is no longer among them.
fn testers_files(input: StageInput<'_>) -> Files {
    let folder = input.services.layout().held_out(&input.goal.id);
    let files = input
        .tests
        .iter()
        .flat_map(|it| &it.held_out)
        .map(|path| (path.clone(), place(&folder, path)));
    files.filter(|(_, place)| place.exists()).collect()
}

fn persons_files(input: StageInput<'_>) -> Result<Files> {
    let folder = input
        .services
        .git
        .as_ref()
        .and_then(|it| it.persons_tests.as_ref());
    Ok(folder
        .map(|it| it.files(&input.goal.id))
        .transpose()?
        .unwrap_or_default())
}

pub(in crate::stages) fn exist(input: StageInput<'_>) -> Result<bool> {
    Ok(!(testers_files(input).is_empty() && persons_files(input)?.is_empty()))
}

/// Keeps the tester's `files`, which are in `trees`, in the place of its earlier ones.
pub(super) fn store(
    input: StageInput<'_>,
    trees: &dyn Trees,
    held_out: &[Difference],
) -> Result<()> {
    let folder = input.services.layout().held_out(&input.goal.id);
    let entries = Vec::from_iter(
        held_out
            .iter()
            .filter_map(|it| Some((&it.path, it.after.as_ref()?))),
    );
    let contents = trees.look_at(entries.iter().map(|(_, entry)| *entry), whole)?;
    file::remove(&folder)?;
    for ((path, entry), content) in entries.into_iter().zip(contents) {
        files::put(&place(&folder, path), content?)?;
        fs_err::set_permissions(
            place(&folder, path),
            PermissionsExt::from_mode(entry.mode & 0o777),
        )?;
    }
    Ok(())
}

pub(super) fn whole(Blob { size, start }: Blob) -> io::Result<Vec<u8>> {
    (start.len() as u64 == size)
        .then_some(start)
        .ok_or_else(|| {
            io::Error::other(format!(
                "a file of the tester's is too large, at {size} bytes"
            ))
        })
}

/// The changes that put `files` into `tree`. Their content goes into `trees`.
fn laid_over(trees: &dyn Trees, tree: &TreeId, files: &Files) -> Result<Vec<Difference>> {
    let mut edits = Vec::new();
    for (path, place) in files {
        let may_run = fs_err::metadata(place)?.permissions().mode() & 0o100 != 0;
        let entry = Entry {
            mode: Entry::FILE | if may_run { 0o755 } else { 0o644 },
            id: trees.write(&fs_err::read(place)?)?,
        };
        edits.push(Difference::new(path.as_str(), None, Some(entry)));
    }
    match edits.is_empty() {
        true => Ok(edits),
        false => Ok(trees.changes(tree, &trees.apply(tree, &edits)?)?),
    }
}

/// `tree` with the tester's held-out files, where it has no others in their place.
pub(in crate::stages) fn with_testers_files(
    input: StageInput<'_>,
    trees: &dyn Trees,
    tree: &TreeId,
) -> Result<TreeId> {
    let mut edits = laid_over(trees, tree, &testers_files(input))?;
    edits.retain(Difference::is_addition);
    Ok(if edits.is_empty() {
        tree.clone()
    } else {
        trees.apply(tree, &edits)?
    })
}

/// The paths of the tester's held-out files at which `tree` has something else.
pub(in crate::stages) fn taken_paths(input: StageInput<'_>, tree: &TreeId) -> Result<Vec<String>> {
    let files = testers_files(input);
    let Some(git) = input.services.git.as_ref().filter(|_| !files.is_empty()) else {
        return Ok(Vec::new());
    };
    let edits = laid_over(git.hidden()?.trees(), tree, &files)?;
    Ok(edits
        .into_iter()
        .filter(|it| !it.is_addition())
        .map(|it| it.path)
        .collect())
}

/// Makes the tester's held-out files visible ones.
pub(in crate::stages) fn reveal(input: StageInput<'_>, tests: &mut Tests) -> Result<()> {
    tests.tree = with_testers_files(input, input.services.workspace.trees(), &tests.tree)?;
    for list in [&mut tests.files, &mut tests.added, &mut tests.guarded] {
        list.extend_from_slice(&tests.held_out);
    }
    tests.held_out.clear();
    Ok(())
}

/// Hands `work` a checkout that no implementer can read. It takes the place of an ordinary one.
pub(super) fn out_of_sight<T>(
    input: StageInput<'_>,
    git: &GitServices,
    base: &CommitId,
    work: impl FnOnce(&mut dyn CheckRunner) -> waypost_verify::error::Result<T>,
) -> Result<T> {
    let _in_its_place = git.workspace.runner(input.owner(), Purpose::Work, base)?;
    Ok(work(&mut git.hidden()?.checkouts.take(
        input.sink,
        Purpose::Work,
        base,
    )?)?)
}

/// Runs the goal's lines and the project's on `tree` with all held-out files, if it has any. `tree` builds on
/// `base`, whose failures are `old`, and has passed those lines with `results`.
pub(in crate::stages) fn check(
    input: StageInput<'_>,
    (base, old): (&CommitId, &Baseline),
    (tree, results): (&TreeId, &CheckResults),
    evidence: &str,
    runs: &mut HeldOutRuns,
) -> OrHalt<Option<Fault>> {
    let (testers, persons) = (testers_files(input), persons_files(input)?);
    let all = [&testers[..], &persons].concat();
    let Some(git) = input.services.git.as_ref().filter(|_| !all.is_empty()) else {
        return Ok(None);
    };
    runs.passed_files = None;
    let (trees, lines) = (
        git.hidden()?.trees(),
        input.services.settings().lines_with(&input.goal.verify),
    );
    let edits = laid_over(trees, tree, &all)?;
    let written = sha256(
        String::from_iter(
            edits
                .iter()
                .filter_map(|it| Some(it.after.as_ref()?.id.to_string())),
        ) + &input.goal.verify.concat()
            + &input.services.settings().verify.concat(),
    );
    runs.ran.take_if(|(earlier, _)| *earlier != written);
    let ran_before = runs.ran.as_ref().map_or(0, |(_, count)| *count);
    let tried = match lines.has_checks() {
        _ if edits.is_empty() => return Ok(None),
        false => HeldOut::NotRun(all.iter().map(|(path, _)| path.clone()).collect()),
        true => out_of_sight(input, git, base, |runner| {
            let mut runner = input.excusing(runner, old);
            runner.trees = trees;
            try_held_out(
                trees,
                &mut runner,
                CheckJob::new(tree, &lines, evidence),
                &edits,
                (old, results),
                ran_before,
            )
        })?,
    };
    Ok(match tried {
        HeldOut::Passed(tests) => {
            (runs.passed_files, runs.tests) = (Some([testers.len(), persons.len()]), tests);
            None
        }
        HeldOut::Failed {
            linter: Some(line), ..
        } if !persons.is_empty() => {
            let logs = input.services.layout().hidden_folder();
            let why = format_args!(
                "your held-out tests pass, but `{line}` fails with them in place; mend them, or tell the agent what to change. Its log is under {logs}"
            );
            return Err(Reason::Waiting.because(why).into());
        }
        HeldOut::Failed {
            count,
            names,
            output,
            ran,
            ..
        } => {
            (runs.failures, runs.ran) = (runs.failures + 1, Some((written, ran.max(ran_before))));
            let shown = runs
                .are_shown()
                .then(|| show(input, &all, &output))
                .transpose()?;
            Some(Fault::HeldOut {
                count,
                names,
                shown,
            })
        }
        HeldOut::NotRun(paths) if persons.iter().any(|(path, _)| paths.contains(path)) => {
            let why = format_args!(
                "no line of the step or of the project runs your held-out tests in {}; move them to where one does",
                some(&paths)
            );
            return Err(Reason::Waiting.because(why).into());
        }
        HeldOut::NotRun(_) | HeldOut::Dodged => Some(Fault::HeldOutNotRun),
    })
}

/// Copies `all` to beside the implementer's prompt, and gives the text that tells it so.
fn show(input: StageInput<'_>, all: &Files, output: &str) -> Result<String> {
    let folder = input
        .services
        .layout()
        .prompts(&input.goal.id)
        .join("held-out");
    for (path, kept) in all {
        files::put(&place(&folder, path), fs_err::read(kept)?)?;
    }
    Ok(format!(
        "Copies of them are in {folder}, each with `.txt` after its name.\n\n{output}"
    ))
}
