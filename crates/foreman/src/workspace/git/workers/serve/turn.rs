//! A worker's turn: a working copy like the drive's, and an agent in it.

use std::collections::HashMap;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::sent::SentReply;
use waypost_agent::{Activity, Agent, Reply, Turn, TurnFiles};
use waypost_core::file;
use waypost_git::TreeId;
use waypost_git::private::{PrivateRepo, Pushes, Sender, Start};
use waypost_process::Ending;
use waypost_verify::change::{cache_of, is_lockfile};
use waypost_verify::check::CheckJob;

use super::job::OpenJob;
use super::reporter::Reporter;
use crate::config::GoalId;
use crate::error::{Error, Result};
use crate::sink::ProgressSink;
use crate::store::files;
use crate::workspace::git::files::GitFiles;
use crate::workspace::git::pool::Pool;
use crate::workspace::git::workers::wire::{self, Report, TurnOrder};
use crate::workspace::working_copy::{Capture, Owner, WorkingCopy};

pub(super) fn take(open: &OpenJob<'_>, reporter: &Reporter) -> Result<()> {
    let (store, root) = (open.repository.store(), &open.environment.layout.root);
    let link = reporter.link();
    let mut order: TurnOrder = link.receive()?;
    let attached = wire::receive_files(&link, root)?;
    wire::receive_objects(&link, store, Sender::Trusted)?;
    drop(link);

    let tell = |remark| reporter.remark(remark);
    let goal: GoalId = order.turn.goal.parse().map_err(std::io::Error::other)?;
    let owner = Owner {
        goal: &goal,
        rules: &order.rules.read(),
        sink: &ProgressSink::new(&tell),
    };
    let (repo, mut copy) = working_copy(open, owner, &order)?;
    let top = copy.top().to_owned();
    put_in_own_paths(&mut order, (root, &top), &attached);
    let of_setup = stamps_of_by_products(&copy);
    let (mut reply, result) = run_agent(reporter, &copy, &order)?;
    if reporter.is_told_to_end() {
        reply.ending = Some(Ending::Cancelled);
    }

    let (start, mut by_products) = (&order.state, Vec::new());
    let state = (order.turn.role.edits())
        .then(|| {
            // The agent may have changed how git behaves there.
            open.pool.claim("work", 1..).and_then(|folder| {
                let template = &open.repository.template;
                if template.reopen(&folder)?.is_none() {
                    template.rebuild(&folder, start_of(&order))?;
                }
                by_products = take_in_rewritten(&mut copy, &of_setup)?;
                repo.work_state(&start.head, || with_nested_files(&mut copy))
            })
        })
        .transpose()?;
    let link = reporter.link();
    link.send(&Report::Replied {
        reply: Box::new(SentReply::of(reply, |text| {
            text.replace(top.as_str(), order.top.as_str())
        })),
        state: state.clone(),
        by_products,
        folder: open.number.value,
    })?;
    link.send_bytes(|to| to.write_all(&result))?;
    if let Some(state) = state {
        let known = [start.objects(), vec![open.base()]].concat();
        wire::send_objects(&link, store, &[&state.head, state.files.oid()], &known)?;
    }
    Ok(())
}

/// When each by-product that is a file was last written.
fn stamps_of_by_products(copy: &WorkingCopy<'_>) -> HashMap<String, SystemTime> {
    let stamp = |path: &String| {
        let facts = copy.top().join(path).symlink_metadata().ok()?;
        let is_plain = facts.is_file() && cache_of(path).is_none() && !is_lockfile(path);
        Some((path.clone(), facts.modified().ok().filter(|_| is_plain)?))
    };
    copy.notes.by_products.iter().filter_map(stamp).collect()
}

/// Lets those by-products count that were written since `before`, and names them. The drive leaves them
/// out again, but keeps a copy and says so.
fn take_in_rewritten(
    copy: &mut WorkingCopy<'_>,
    before: &HashMap<String, SystemTime>,
) -> Result<Vec<String>> {
    let mut stamps = stamps_of_by_products(copy);
    stamps.retain(|path, stamp| before.get(path) != Some(stamp));
    if !stamps.is_empty() {
        let left_out = copy.capture()?.untracked;
        stamps.retain(|path, _| left_out.contains(path) && copy.notes.by_products.remove(path));
    }
    Ok(stamps.into_keys().collect())
}

/// Names the work. A repository inside it cannot travel, so its files become part of the work.
fn with_nested_files(copy: &mut WorkingCopy<'_>) -> Result<TreeId> {
    loop {
        let Capture {
            tree, mut nested, ..
        } = copy.capture()?;
        let changes = copy.files.trees().changes(&copy.fork, &tree)?;
        // Where `.gitmodules` has changed, the agent has meant to add a submodule.
        let is_meant = changes.iter().any(|it| it.path == ".gitmodules");
        let is_here = |path: &str| {
            copy.top()
                .join(path)
                .join(".git")
                .symlink_metadata()
                .is_ok()
        };
        let pointers = changes
            .iter()
            .filter(|it| it.is_addition() && it.is_submodule());
        let pointers = Vec::from_iter(pointers.filter(|it| !is_meant && is_here(&it.path)));
        nested.extend(pointers.iter().map(|it| format!("{}/", it.path)));
        nested.retain(|path| is_here(path));
        if nested.is_empty() {
            return Ok(tree);
        }
        copy.files
            .track(&copy.files.trees().without(&tree, pointers)?)?;
        for path in nested {
            file::remove(&copy.top().join(&path).join(".git"))?;
            copy.owner.sink.notice(format!(
                "{}: {path} had a `.git` of its own. Its files count as part of the work, without that.",
                copy.owner.goal
            ));
        }
    }
}

fn start_of(order: &TurnOrder) -> Start<'_> {
    Start {
        commit: &order.state.head,
        branch: Some(&order.branch),
        pushes: Pushes::Nowhere,
    }
}

/// One that stands as the drive's does, and in which `setup` has run.
fn working_copy<'a>(
    open: &'a OpenJob<'_>,
    owner: Owner<'a>,
    order: &TurnOrder,
) -> Result<(PrivateRepo, WorkingCopy<'a>)> {
    let (environment, repository, state) = (&open.environment, &open.repository, &order.state);
    if let Some(sandbox) = &environment.sandbox {
        repository.template.confine(sandbox.for_checks()?)?;
    }
    let folder = open.pool.claim("work", 1..)?;
    let repo = (repository.template).check_out(&folder, start_of(order), &state.files)?;
    repository.show_base(&repo, open.base())?;
    environment.copy_files_into(folder.path())?;
    let notes = Pool::notes_path(&folder);
    file::remove(&notes)?;
    let files = Box::new(GitFiles {
        repo: repo.clone(),
        trees: &repository.trees,
        rules: owner.rules,
    });
    let launcher = environment.launcher_in(folder.path(), owner.goal.as_str(), owner.sink)?;
    let mut copy = WorkingCopy::open(
        environment,
        owner,
        files,
        state.files.clone(),
        launcher,
        notes,
    )?;
    copy.notes.by_products = order.by_products.clone();

    let setup = environment.settings.setup_lines();
    if !setup.is_empty() && !copy.is_set_up()? {
        let _place = open.take_place_of_a_check()?;
        let results = copy.run_here(&CheckJob::new(&state.files, &setup, "setup"))?;
        // The agent's own last attempt may have broken it, so it gets the chance to mend that.
        if let Some(failure) = results.findings().first() {
            owner.sink.notice(format!(
                "On a worker, before a turn of {}: {failure}.",
                owner.goal
            ));
        }
    }
    repo.take_up(&order.branch, state)?;
    Ok((repo, copy))
}

/// `attached` are the files that came with `order`, by their paths from the root.
fn put_in_own_paths(
    order: &mut TurnOrder,
    (root, top): (&Utf8Path, &Utf8Path),
    attached: &[Utf8PathBuf],
) {
    let places = [(order.top.clone(), top), (order.root.clone(), root)];
    let own = |path: &Utf8Path| {
        let mut found = places.iter();
        let own = found.find_map(|(theirs, ours)| Some(ours.join(path.strip_prefix(theirs).ok()?)));
        own.unwrap_or_else(|| path.to_owned())
    };
    let prompts = order.prompt_file.parent().unwrap_or(&order.root);
    order.turn.prompt = (order.turn.prompt).replace(prompts.as_str(), own(prompts).as_str());
    order.prompt_file = own(&order.prompt_file);
    order.to_read.iter_mut().for_each(|path| *path = own(path));
    for word in order.turn.words() {
        if attached.iter().any(|path| order.root.join(path) == *word) {
            *word = own(word.as_ref()).into_string();
        }
    }
}

/// Its reply, and its result file.
fn run_agent(
    reporter: &Reporter,
    copy: &WorkingCopy<'_>,
    order: &TurnOrder,
) -> Result<(Reply, Vec<u8>)> {
    let (environment, sent, own) = (copy.environment, &order.turn, copy.turn_folder()?);
    let (logs, result) = (
        environment.layout.logs(copy.owner.goal),
        own.path().join("result.json"),
    );
    files::put(&order.prompt_file, &sent.prompt)?;
    fs_err::create_dir_all(&logs)?;
    let files = TurnFiles::at(&order.prompt_file, &result, &logs.join("turn.log"));
    let launcher = environment
        .launcher_for_agent(&copy.launcher, sent.role)
        .writing(own.path());
    let virtualenv = copy.virtualenv();
    let mut turn = sent.complete(Turn::new(
        sent.role,
        copy.top(),
        &sent.prompt,
        &files,
        &launcher,
    ));
    (turn.writable, turn.to_read) = (virtualenv.as_slice(), &order.to_read);
    let mut listener = |activity: Activity<'_>| match activity {
        Activity::Doing(line) => reporter.tell(&Report::Doing(line.to_owned())),
        Activity::Retrying(line) => reporter.tell(&Report::Retrying(line.to_owned())),
        _ => {}
    };
    let reply = reporter.following(&logs, || {
        sent.agent
            .take_turn_telling(&turn, &mut listener)
            .map_err(Error::from)
    });
    copy.end_children();
    Ok((reply?, files::read_result(&result).unwrap_or_default()))
}
