//! A clean checkout on a worker, as the drive holds it.

use std::panic::resume_unwind;
use std::thread;

use waypost_agent::Activity;
use waypost_core::text::one_line;
use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::check::{AwaitedAnswer, CheckJob, CheckResults, Origin, Question, gist};
use waypost_verify::trees::Trees;
use waypost_worker::{Broken, JobKind, Link, Worker};

use super::dispatch::{Source, Workers, hear, out_of_turn, take_objects};
use super::wire::{self, Job, Report};
use crate::error::Result;
use crate::sink::ProgressSink;
use crate::workspace::contract::Purpose;

/// All its questions go to one worker, since they build on each other. If that is lost, the next takes over.
pub(in crate::workspace::git) struct RemoteCheckout<'a> {
    workers: &'a Workers,
    source: Source<'a>,
    sink: &'a ProgressSink<'a>,
    purpose: Purpose,
    base: CommitId,
    head: CommitId,
    /// No other host will do.
    host: Option<&'a str>,
    worker: Option<Worker<'a>>,
    /// The last tree that this worker got.
    sent: Option<TreeId>,
    /// The tree on which `setup` last ran. A job with no `setup` counts on what that installed.
    set_up: Option<TreeId>,
}

impl Workers {
    /// No worker is started before its first job.
    pub(in crate::workspace::git) fn checkout<'a>(
        &'a self,
        source: Source<'a>,
        sink: &'a ProgressSink<'a>,
        purpose: Purpose,
        base: &CommitId,
    ) -> RemoteCheckout<'a> {
        RemoteCheckout {
            workers: self,
            source,
            sink,
            purpose,
            base: base.clone(),
            head: base.clone(),
            host: None,
            worker: None,
            sent: None,
            set_up: None,
        }
    }

    /// Has each host run `setup` on the base and look for `programs`, and says how that went.
    pub(in crate::workspace::git) fn try_all(
        &self,
        source @ (environment, repository): Source<'_>,
        programs: &[String],
    ) -> Result<Vec<std::result::Result<String, String>>> {
        let base = repository.base.tip()?;
        let tree = repository.tree_of(&base)?;
        let quoted = programs.iter().filter_map(|it| shlex::try_quote(it).ok());
        let texts = Vec::from_iter(
            ["git".into()]
                .into_iter()
                .chain(quoted)
                .map(|program| format!("command -v {program}")),
        );
        let lines = environment
            .settings
            .setup_lines()
            .and(Origin::Other, &texts);
        let try_one = |(host, number): (&str, usize)| {
            let (sink, evidence) = (ProgressSink::new(&|_| {}), format!("host-{number}"));
            let mut checkout = self.checkout(source, &sink, Purpose::Work, &base);
            checkout.host = Some(host);
            let results = checkout.run(&CheckJob::new(&tree, &lines, &evidence));
            let results = results.map_err(|error| error.to_string())?;
            let Some(line) = results.lines.iter().find(|it| !it.run.passed()) else {
                let machine = checkout.worker.as_ref().map(Worker::machine);
                return Ok(match machine.filter(|it| *it != host) {
                    Some(machine) => format!("{host} has done a job, on {machine}"),
                    None => format!("{host} has done a job"),
                });
            };
            Err(match line.run.command.strip_prefix("command -v ") {
                Some(program) => format!("on {host}, `{program}` is not on the PATH"),
                None => format!(
                    "on {host}, `{}` fails: {}",
                    line.run.command,
                    one_line(&gist(&line.output, 3).join(" "), 300)
                ),
            })
        };
        let hosts = self.fleet.settings().hosts();
        Ok(thread::scope(|scope| {
            let all = hosts.iter().map(String::as_str).zip(1..);
            let tries = Vec::from_iter(all.map(|host| scope.spawn(move || try_one(host))));
            let ended = tries.into_iter().map(|it| it.join());
            Vec::from_iter(ended.map(|it| it.unwrap_or_else(|panic| resume_unwind(panic))))
        }))
    }
}

impl RemoteCheckout<'_> {
    /// Makes HEAD `merge`. That must come before the first job.
    pub(in crate::workspace::git) fn move_to(&mut self, merge: &CommitId) {
        self.head = merge.clone();
    }

    /// Runs each line once, on as many workers in turn as it takes to get an answer.
    pub(in crate::workspace::git) fn run(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let (environment, sink) = (self.source.0, self.sink);
        let repository = self.source.1;
        (self.workers).refuse_filtered(repository, &repository.tree_of(&self.base)?, job.tree)?;
        let has_setup = job.lines.iter().any(|line| line.origin == Origin::Setup);
        let opening = Job::Check {
            purpose: self.purpose,
            head: self.head.clone(),
            is_hidden: environment.is_hidden,
        };
        Workers::searching(JobKind::Check, sink, environment, |search| {
            let mut search = search;
            (search.prefers, search.insists) = (self.host, self.host.is_some());
            loop {
                let (worker, redo) = match self.worker.take() {
                    Some(worker) => (worker, None),
                    None => {
                        self.sent = None;
                        let worker = (self.workers).open(
                            self.source,
                            (&mut search, sink),
                            &opening,
                            &self.base,
                        )?;
                        (worker, self.set_up.clone().filter(|_| !has_setup))
                    }
                };
                let ask = |link: &Link| {
                    if let Some(tree) = &redo {
                        let setup = environment.settings.setup_lines();
                        let again = CheckJob::new(tree, &setup, job.evidence);
                        if self.ask(link, worker.machine(), &again)?.setup_failed() {
                            return Err(Broken::because("`setup` fails there"));
                        }
                    }
                    self.ask(link, worker.machine(), job)
                };
                match sink.timed(|it| &mut it.checks, || worker.ask(ask)) {
                    Ok(results) => {
                        self.set_up = has_setup.then(|| job.tree.clone()).or(self.set_up.take());
                        self.worker = Some(worker);
                        return Ok(results);
                    }
                    Err(why) => worker.fail(&mut search, why)?,
                }
            }
        })
    }

    fn ask(
        &mut self,
        link: &Link,
        machine: &str,
        job: &CheckJob<'_>,
    ) -> std::result::Result<CheckResults, Broken> {
        let ((environment, repository), sink) = (self.source, self.sink);
        let base_tree = repository.tree_of(&self.base).map_err(Broken::because)?;
        let mut known: Vec<&Oid> = vec![&self.base, base_tree.oid()];
        known.extend(self.sent.iter().flat_map(|it| [&self.head, it.oid()]));
        link.send(&Question::of(job))?;
        wire::send_objects(
            link,
            repository.store(),
            &[&self.head, job.tree.oid()],
            &known,
        )?;
        self.sent = Some(job.tree.clone());

        let mut awaited = AwaitedAnswer::new(job, &environment.layout.evidence(""));
        let mut tell = |activity: Activity<'_>| {
            if let Activity::Doing(line) = activity {
                sink.activity(&format!("{machine}: {line}"));
            }
        };
        let Report::Checked { answer, made } =
            hear(link, sink, &mut tell, &mut |id| awaited.log(id))?
        else {
            return Err(out_of_turn());
        };
        let made = match made {
            None => Vec::new(),
            Some(_) if job.keeps.is_none() => return Err(out_of_turn()),
            Some(tree) => {
                take_objects(link, repository.store(), &[(tree.oid(), "tree")])?;
                (repository.trees.changes(job.tree, &tree)).map_err(Broken::because)?
            }
        };
        let results = awaited.accept(answer, machine, Some(environment.line_timeout()));
        Ok(CheckResults {
            made,
            ..results.map_err(Broken::because)?
        })
    }
}
