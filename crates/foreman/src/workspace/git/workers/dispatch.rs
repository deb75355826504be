//! What the drive does for a job of either kind: getting a worker, opening the job, and listening.

use std::io;

use waypost_agent::Activity;
use waypost_core::Problem;
use waypost_core::text::{one_line, sha256};
use waypost_git::private::{Outline, Sender};
use waypost_git::{CommitId, Oid, Repo, TreeId};
use waypost_verify::trees::Trees;
use waypost_worker::{Broken, Fleet, JobKind, Link, NoWorker, Search, Worker, machine_name};

use super::wire::{self, Job, Opening, Report, SentSettings, Terms};
use crate::error::{Error, Result};
use crate::sink::ProgressSink;
use crate::workspace::environment::Environment;
use crate::workspace::git::repository::Repository;

const REMARK_CHARS: usize = 1000;
/// Of one answer. Each is kept in the state.
const MOST_NOTICES: usize = 20;

/// Where a job's files and objects come from, and where its results go.
pub(super) type Source<'a> = (&'a Environment, &'a Repository);

/// Opens the log of a name, and says how much more it may take.
pub(super) type Logs<'a> = dyn FnMut(&str) -> io::Result<(std::fs::File, u64)> + 'a;

/// The workers of one drive.
#[derive(Debug)]
pub(in crate::workspace::git) struct Workers {
    pub(super) fleet: Fleet,
    terms: Terms,
    /// git knows a filter here, which a file of the work could come under.
    has_filters: bool,
}

impl Workers {
    /// `None` if the settings name none.
    pub(in crate::workspace::git) fn new(
        environment: &Environment,
        Repository { user, base, .. }: &Repository,
    ) -> Result<Option<Self>> {
        let (settings, layout) = (&environment.settings, &environment.layout);
        let Some(workers) = &settings.workers else {
            return Ok(None);
        };
        if let Some(path) = user.filtered_file()? {
            return Err(Error::unusable(filtered(&path)));
        }
        let (outline, tag) = (
            Outline::of(user, &base.tip()?)?,
            environment.tags.work.part("_workers"),
        );
        // Clones of one remote share a warm copy, so that a new CI runner finds one too.
        let remote = settings
            .version_control
            .remote
            .as_deref()
            .unwrap_or("origin");
        let origin = user.config(&format!("remote.{remote}.url"))?;
        let origin = origin.unwrap_or_else(|| format!("{}:{}", machine_name(), layout.root));
        let tokens = settings.version_control.forge.token_variables();
        Ok(Some(Self {
            has_filters: user.has_filters()?,
            terms: Terms {
                key: sha256(format!("{origin}\0{}", outline.shallow())),
                tag: tag.name().to_owned(),
                outline,
                base_branch: base.branch.clone(),
                token_variables: Vec::from_iter(tokens.into_iter().map(|it| it.to_string())),
                settings: SentSettings::of(settings),
                hidden: Vec::from_iter(
                    environment
                        .sandbox
                        .iter()
                        .flat_map(|it| it.hidden_of_project())
                        .cloned(),
                ),
            },
            fleet: Fleet::new(
                workers.clone(),
                settings.limits.check_jobs,
                tag.put_on(environment.launcher.clone()),
                layout.root.clone(),
                layout.state.as_str(),
            ),
        }))
    }

    pub(in crate::workspace::git) fn sends(&self, kind: JobKind) -> bool {
        self.fleet.settings().sends(kind)
    }

    /// Refuses work that brings the first file with a filter. A worker would see it encrypted, or send it
    /// back plain.
    pub(super) fn refuse_filtered(
        &self,
        repository @ Repository { user, trees, .. }: &Repository,
        from: &TreeId,
        to: &TreeId,
    ) -> Result<()> {
        if !self.has_filters {
            return Ok(());
        }
        let mut changes = trees.changes(from, to)?;
        changes.retain(|change| change.after.is_some());
        let paths = Vec::from_iter(changes.iter().map(|it| it.path.as_str()));
        // After Ctrl-C, an agent's work is still taken in.
        let mut found = user.uncancellable().filtered_among(&paths)?;
        if found.is_none() && paths.iter().any(|it| it.ends_with(".gitattributes")) {
            let store = repository.store().uncancellable();
            let naming = |tree| store.attributes_with_filters(tree);
            let before = naming(from)?;
            found = naming(to)?
                .into_iter()
                .find(|it| !before.contains(it))
                .map(|line| format!("`{line}`"));
        }
        found.map_or(Ok(()), |path| Err(Error::Refused(filtered(&path))))
    }

    /// Removes what a killed drive has left in the cluster.
    pub(in crate::workspace::git) fn clear_up(&self, sink: &ProgressSink<'_>) {
        if let Err(why) = self.fleet.clear_up() {
            sink.notice(format!(
                "Jobs that an earlier drive may have left in the cluster could not be removed: {why}."
            ));
        }
    }

    /// Hands `work` a new search, whose failures `sink` hears of.
    pub(super) fn searching<T>(
        kind: JobKind,
        sink: &ProgressSink<'_>,
        environment: &Environment,
        work: impl FnOnce(Search<'_>) -> Result<T>,
    ) -> Result<T> {
        work(Search {
            kind,
            prefers: None,
            insists: false,
            stop: sink.stop.clone().or(environment.launcher.cancel()),
            delay: &|text| sink.delay(format!("Workers: {text}")),
            notice: &|text| sink.notice(format!("Workers: {text}")),
            failures: 0,
        })
    }

    /// A worker that has the `copy` files and `base`, and is ready for the rest of `job`.
    pub(super) fn open(
        &self,
        (environment, repository): Source<'_>,
        (search, sink): (&mut Search<'_>, &ProgressSink<'_>),
        job: &Job,
        base: &CommitId,
    ) -> Result<Worker<'_>> {
        let root = &environment.layout.root;
        let open = |link: &Link| {
            link.send(&Opening {
                terms: &self.terms,
                job: job.clone(),
                base: base.clone(),
                conditions: environment.conditions(),
            })?;
            let copies = environment.settings.copy.iter();
            wire::send_files(link, root, copies.map(|path| root.join(path)))?;
            let no_log = &mut |_: &str| Err(io::Error::other("it sent a log too early"));
            let Report::Lacks { wanted, held } = hear(link, sink, &mut |_| {}, no_log)? else {
                return Err(out_of_turn());
            };
            self.send_base(link, repository.store(), base, &wanted, &held)
        };
        loop {
            sink.activity("waiting for a worker");
            let worker = sink.waiting(|| self.fleet.hire(search))?;
            match sink.waiting(|| worker.prepare(open)) {
                Ok(()) => return Ok(worker),
                Err(why) => worker.fail(search, why)?,
            }
        }
    }

    fn send_base(
        &self,
        link: &Link,
        store: &Repo,
        base: &CommitId,
        wanted: &[Oid],
        held: &[Oid],
    ) -> std::result::Result<(), Broken> {
        // It may not ask for whatever it likes: the store has other goals' work too.
        let offered = self.terms.outline.tags().chain([base]);
        let wanted = Vec::from_iter(offered.filter(|id| wanted.contains(id)));
        let mut known = Vec::from_iter(held.iter().filter(|_| !wanted.is_empty()));
        if !known.is_empty() {
            let mut kinds = store.kinds_of(&known).map_err(Broken::because)?.into_iter();
            known.retain(|_| kinds.next().is_some_and(|kind| kind != "missing"));
        }
        wire::send_objects(link, store, &wanted, &known)
    }
}

/// Passes on what the worker tells of its job, up to the first report that is no remark and no log.
pub(super) fn hear(
    link: &Link,
    sink: &ProgressSink<'_>,
    listener: &mut dyn FnMut(Activity<'_>),
    logs: &mut Logs<'_>,
) -> std::result::Result<Report, Broken> {
    let line = |text: String| one_line(&text, REMARK_CHARS);
    let mut notices = 0..MOST_NOTICES;
    loop {
        match link.receive()? {
            Report::Doing(text) => listener(Activity::Doing(&line(text))),
            Report::Retrying(text) => listener(Activity::Retrying(&line(text))),
            Report::Notice(text) if notices.next().is_some() => sink.notice(line(text)),
            Report::Notice(_) => {}
            Report::Log(name) => {
                let (mut file, room) = logs(&name)?;
                link.receive_bytes(&mut file, room)?;
            }
            Report::Failed(why) => return Err(Broken(line(why))),
            report => return Ok(report),
        }
    }
}

/// Takes the pack that follows a report into `store`, which must then have each of `named` as an
/// object of that kind.
pub(super) fn take_objects(
    link: &Link,
    store: &Repo,
    named: &[(&Oid, &str)],
) -> std::result::Result<(), Broken> {
    wire::receive_objects(link, store, Sender::Untrusted)?;
    let (ids, kinds): (Vec<_>, Vec<_>) = named.iter().copied().unzip();
    match store.kinds_of(&ids).map_err(Broken::because)? == kinds {
        true => Ok(()),
        false => Err(Broken::because("it named work that it did not send")),
    }
}

fn filtered(path: &str) -> Problem {
    let problem = Problem::new(format!(
        "workers cannot be used here: git passes {path} through a filter, such as that of LFS or \
         git-crypt, and a worker gets neither its data nor its keys"
    ));
    problem.with_advice("leave `workers` out")
}

pub(super) fn out_of_turn() -> Broken {
    Broken::because("it answered what was not asked")
}

impl From<NoWorker> for Error {
    fn from(none: NoWorker) -> Self {
        match none {
            NoWorker::Interrupted => Self::Interrupted,
            NoWorker::GaveUp(why) => Self::refused(why, "`waypost foreman doctor` tries each host"),
        }
    }
}
