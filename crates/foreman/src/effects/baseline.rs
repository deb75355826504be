//! What the project's own lines do on the base, before any agent is paid.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_core::text::sha256;
use waypost_git::Oid;

use super::room::{INTEGRATION, Room, run_in_root};
use crate::config::Settings;
use crate::engine::{Engine, Voice, Workplace};
use crate::gate::{Lines, Origin, Results, TestPaths};
use crate::layout::Versioned;
use crate::machine::{Failure, Fault};
use crate::store::Baseline;
use crate::{Error, Result, layout};

const EVIDENCE: &str = "_base";
const SOURCE_EXTENSIONS: &str =
    "c cc cjs cpp cs cts ex go h hpp java js jsx kt mjs mts php py rb rs scala swift ts tsx vue";

/// Checks that the environment works and that the tests read the worktree. A red base is no
/// error: the answer holds its faults.
pub(crate) fn survey(engine: &Engine, voice: &Voice<'_>, tip: Option<&Oid>) -> Result<Baseline> {
    measure(engine, voice, tip, true)
}

pub(crate) fn is_surveyed(engine: &Engine, tip: &Oid) -> bool {
    path(engine, tip).exists()
}

/// The baseline of `fork`, which is measured if it is not known.
pub(super) fn of(engine: &Engine, voice: &Voice<'_>, fork: &Oid) -> Result<Baseline> {
    match known(engine, fork)? {
        Some(baseline) => Ok(baseline),
        // Without git a state that has passed cannot be visited again.
        None if engine.git().is_none() => Ok(Baseline::default()),
        None => measure(engine, voice, Some(fork), false),
    }
}

pub(super) fn known(engine: &Engine, fork: &Oid) -> Result<Option<Baseline>> {
    Ok(layout::read_json::<Versioned<Baseline>>(&path(engine, fork))?.map(|stored| stored.value))
}

pub(super) fn keep(engine: &Engine, commit: &Oid, baseline: &Baseline) -> Result<()> {
    Ok(layout::put_json(
        &path(engine, commit),
        &Versioned::new(baseline),
    )?)
}

/// What `results` say of the project's lines.
pub(super) fn from_results(
    settings: &Settings,
    results: &Results,
    by_products: std::collections::BTreeSet<String>,
) -> Baseline {
    let own = results
        .runs
        .iter()
        .filter(|run| settings.verify.contains(&run.command));
    Baseline {
        tests: own
            .map(|run| (run.command.clone(), run.tests_run()))
            .collect(),
        by_products,
        faults: results.faults.clone(),
    }
}

/// `tip` is the commit to check out; without git the root is taken as it is.
pub(super) fn measure(
    engine: &Engine,
    voice: &Voice<'_>,
    tip: Option<&Oid>,
    is_first: bool,
) -> Result<Baseline> {
    let settings = &engine.settings;
    let lines = Lines::setup(settings).and(Origin::Project, &settings.verify);
    let (state, results, by_products, room) = match (&engine.workplace, tip) {
        (Workplace::Plain(files), _) if !lines.is_empty() => {
            let (tree, results, by_products) = run_in_root(engine, files, voice, &lines, EVIDENCE)?;
            (tree, results, by_products, None)
        }
        (Workplace::Git(git), Some(tip)) if !lines.is_empty() => {
            let room = Room::enter(engine, git, voice, INTEGRATION, tip)?;
            let results = room.run(&lines, &git.repo.tree_of(tip)?, EVIDENCE)?;
            (tip.clone(), results, room.by_products()?, Some(room))
        }
        _ => return Ok(Baseline::default()),
    };
    let baseline = from_results(settings, &results, by_products);
    if is_first {
        refuse_broken_environment(engine, &results)?;
        if let Some(room) = room.filter(|_| settings.check_isolation) {
            refuse_leaky_checks(engine, &room, &state, &results)?;
        }
    }
    keep(engine, &state, &baseline)?;
    Ok(baseline)
}

pub(super) fn refuse_broken_environment(engine: &Engine, results: &Results) -> Result<()> {
    let is_fatal = |fault: &&Fault| {
        results.setup_failed
            || matches!(
                fault,
                Fault::Check {
                    failure: Failure::NotFound,
                    ..
                }
            )
    };
    let Some(fault) = results.faults.iter().find(is_fatal) else {
        return Ok(());
    };
    let output = fault
        .evidence()
        .map_or(String::new(), |output| format!("\n{output}"));
    let problem = Problem::new(format!(
        "the environment is broken: on the base, {fault}{output}"
    ));
    Err(Error::unusable(problem.with_advice(format!(
        "mend `setup` or `verify` in {}; they run from the top of a fresh checkout, which has only \
         committed files and those in `copy`. A check that does not exist yet belongs to the goal \
         that makes it",
        engine.layout.shared("project.json")
    ))))
}

/// Tests that pass as well with the sources emptied are reading another tree, most likely the
/// user's checkout, and would pass broken work.
fn refuse_leaky_checks(
    engine: &Engine,
    room: &Room<'_>,
    tip: &Oid,
    before: &Results,
) -> Result<()> {
    let settings = &engine.settings;
    let counted = before.runs.iter().filter(|run| run.tests > 0);
    let counted: std::collections::BTreeMap<_, _> =
        counted.map(|run| (&run.command, run.tests)).collect();
    if counted.is_empty() {
        return Ok(());
    }
    let tests = TestPaths::new(settings, settings.verify.iter());
    let is_source = |path: &String| {
        let extension = Utf8Path::new(path).extension().unwrap_or_default();
        SOURCE_EXTENSIONS.split(' ').any(|known| known == extension) && !tests.contains(path)
    };
    let mut has_emptied = false;
    for path in room
        .worktree
        .regular_files(tip)?
        .into_iter()
        .filter(is_source)
    {
        let file = room.top().join(path);
        // A check may have put a link there, or above it, that leads to the user's own files.
        if file.canonicalize_utf8().is_ok_and(|real| real == file)
            && fs_err::metadata(&file)?.len() > 0
        {
            fs_err::write(file, "")?;
            has_emptied = true;
        }
    }
    if !has_emptied {
        return Ok(());
    }
    let lines = Lines::default().and(Origin::Probe, counted.keys().copied());
    let emptied = room.run(
        &lines,
        &room.worktree.snapshot(&[])?,
        &format!("{EVIDENCE}/isolation"),
    )?;
    let Some(leaky) = emptied
        .runs
        .iter()
        .find(|run| counted.get(&run.command) <= Some(&run.tests))
    else {
        return Ok(());
    };
    let problem = Problem::new(format!(
        "`{}` passes as many tests with the source files emptied, so it reads another tree than \
         the worktree, and would pass broken work",
        leaky.command
    ));
    Err(Error::unusable(problem.with_advice(
        "an editable install or an absolute path leads to your checkout: install the worktree in \
         `setup` (such as `pip install -e .` with a virtualenv active) or use relative paths. If \
         these tests rightly read no source, set \"checkIsolation\": false",
    )))
}

/// Other lines give other counts, so they are part of the name.
fn path(engine: &Engine, commit: &Oid) -> Utf8PathBuf {
    let lines = sha256(
        [
            engine.settings.setup.join("\n"),
            engine.settings.verify.join("\n"),
        ]
        .join("\0"),
    );
    engine
        .layout
        .run()
        .join(format!("baselines/{commit}-{}.json", &lines[..8]))
}
