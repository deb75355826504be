//! An agent's turn on a worker, as the drive sees it. The working copy goes there as it stands, and is
//! then made what the agent has left. So it is judged just as if the agent had worked here.

use std::collections::HashSet;
use std::fs::File;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::sent::SentTurn;
use waypost_agent::{Activity, AgentSettings, Reply, Setback, Turn};
use waypost_core::limits::{AGENT_LOG_BYTES, AGENT_TEXT_BYTES};
use waypost_git::CommitId;
use waypost_git::private::{PrivateRepo, WorkState};
use waypost_process::Ending;
use waypost_verify::change::WrittenRules;
use waypost_verify::finding::some;
use waypost_worker::{Broken, JobKind, Link, Search};

use super::dispatch::{Workers, hear, out_of_turn, take_objects};
use super::wire::{self, Job, Report, TurnOrder};
use crate::error::Result;
use crate::model::Seat;
use crate::sink::ProgressSink;
use crate::workspace::git::repository::Repository;
use crate::workspace::working_copy::WorkingCopy;

/// An agent is started a second time if it has lost its conversation.
const LOG_BYTES: u64 = 2 * (AGENT_LOG_BYTES + 2 * AGENT_TEXT_BYTES) as u64;

pub(in crate::workspace::git) struct RemoteTurn<'a> {
    pub(in crate::workspace::git) workers: &'a Workers,
    pub(in crate::workspace::git) repository: &'a Repository,
    /// The working copy, with its branch and the commit of the base that it builds on.
    pub(in crate::workspace::git) repo: PrivateRepo,
    pub(in crate::workspace::git) branch: String,
    pub(in crate::workspace::git) fork: CommitId,
    pub(in crate::workspace::git) agent: &'a AgentSettings,
    pub(in crate::workspace::git) turn: &'a Turn<'a>,
}

/// What came back from one worker.
struct Taken {
    reply: Reply,
    /// Only of an agent that may edit.
    state: Option<WorkState>,
    by_products: Vec<String>,
    folder: usize,
}

impl RemoteTurn<'_> {
    /// `seat` is where the last turn was taken, and then where this one was.
    pub(in crate::workspace::git) fn take(
        &self,
        copy: &mut WorkingCopy<'_>,
        seat: &mut Option<Seat>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> Result<Reply> {
        let (last, hosts) = (seat.clone(), self.workers.fleet.settings().hosts());
        Workers::searching(JobKind::Turn, copy.owner.sink, copy.environment, |search| {
            let mut search = search;
            search.prefers = last.as_ref().map(|it| it.host.as_str());
            let mut untried = Vec::from_iter(hosts.iter().map(String::as_str));
            loop {
                let folder = last.as_ref().map(|it| it.folder);
                let (reply, now) = self.on_one_worker(copy, &mut search, folder, listener)?;
                untried.retain(|host| *host != now.host && Some(*host) != search.prefers);
                // The agent may be installed and logged in on another host.
                if let (Some(Setback::Unavailable(_)), [other, ..]) = (&reply.setback, &untried[..])
                {
                    search.prefers = Some(other);
                    continue;
                }
                *seat = Some(now);
                return Ok(reply);
            }
        })
    }

    /// Goes from worker to worker until one sees the turn through.
    fn on_one_worker(
        &self,
        copy: &mut WorkingCopy<'_>,
        search: &mut Search<'_>,
        folder: Option<usize>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> Result<(Reply, Seat)> {
        let (environment, sink) = (copy.environment, copy.owner.sink);
        let mut cut_short = Reply::default();
        loop {
            let base = self.repo.merge_in_progress().unwrap_or(self.fork.clone());
            let source = (environment, self.repository);
            let worker =
                (self.workers).open(source, (search, sink), &Job::Turn { folder }, &base)?;
            let order = self.order(copy)?;
            let mut tell = |activity: Activity<'_>| match activity {
                Activity::Doing(line) => {
                    listener(Activity::Doing(&format!("{}: {line}", worker.machine())))
                }
                other => listener(other),
            };
            let ask = |link: &Link| self.ask(link, (&order, &base), sink, &mut tell);
            let Taken {
                mut reply,
                state,
                by_products,
                folder,
            } = match sink.timed(|it| &mut it.agents, || worker.ask(ask)) {
                Ok(taken) => taken,
                Err(why) => {
                    worker.fail(search, why)?;
                    continue;
                }
            };
            if let Some(state) = state {
                self.adopt(copy, &order.state, &state)?;
                leave_out(copy, &by_products)?;
            }
            reply.add_cost_of(&cut_short);
            if reply.ending == Some(Ending::Cancelled) && !search.stop.is_requested() {
                cut_short = reply;
                worker.fail(search, Broken::because("it was told to end"))?;
                continue;
            }
            if let Some(Setback::Unavailable(why)) = &mut reply.setback {
                *why = format!("on {}: {why}", worker.machine());
            }
            let host = worker.host().to_owned();
            return Ok((reply, Seat { host, folder }));
        }
    }

    fn order(&self, copy: &mut WorkingCopy<'_>) -> Result<TurnOrder> {
        Ok(TurnOrder {
            state: self.repo.work_state(&self.fork, || copy.tree())?,
            turn: SentTurn::of(self.agent, self.turn),
            branch: self.branch.clone(),
            rules: WrittenRules::of(copy.owner.rules),
            by_products: copy.notes.by_products.clone(),
            root: copy.environment.layout.root.clone(),
            top: copy.top().to_owned(),
            prompt_file: self.turn.prompt_file.to_owned(),
            to_read: self.turn.to_read.to_vec(),
        })
    }

    /// The files in the root that the turn needs: those beside the prompt that it names, and an agent's script.
    fn attachments(&self, root: &Utf8Path) -> Vec<Utf8PathBuf> {
        let prompts = self.turn.prompt_file.with_file_name("");
        let is_named = |file: &Utf8PathBuf| {
            let mut places = file.ancestors().take_while(|it| *it != prompts);
            self.turn.to_read.contains(file)
                || places.any(|it| self.turn.prompt.contains(it.as_str()))
        };
        let mut turn = SentTurn::of(self.agent, self.turn);
        let scripts = turn.words().map(|word| Utf8PathBuf::from(&*word));
        let named = wire::files_under([prompts.clone()])
            .into_iter()
            .filter(is_named);
        Vec::from_iter(named.chain(scripts.filter(|it| it.starts_with(root) && it.is_file())))
    }

    fn ask(
        &self,
        link: &Link,
        (order, base): (&TurnOrder, &CommitId),
        sink: &ProgressSink<'_>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> std::result::Result<Taken, Broken> {
        // After Ctrl-C, what the agent has done so far is still taken in.
        let store = &self.repository.store().uncancellable();
        let base_tree = self.repository.tree_of(base).map_err(Broken::because)?;
        link.send(order)?;
        wire::send_files(link, &order.root, self.attachments(&order.root))?;
        wire::send_objects(
            link,
            store,
            &order.state.objects(),
            &[base, base_tree.oid()],
        )?;

        let log = || {
            File::options()
                .create(true)
                .append(true)
                .open(self.turn.log_file)
        };
        let most = log()?.metadata()?.len() + LOG_BYTES;
        let mut logs = |_: &str| {
            let file = log()?;
            let room = most.saturating_sub(file.metadata()?.len());
            Ok((file, room))
        };
        let Report::Replied {
            reply,
            state,
            by_products,
            folder,
        } = hear(link, sink, listener, &mut logs)?
        else {
            return Err(out_of_turn());
        };
        let mut result = Vec::new();
        link.receive_bytes(&mut result, AGENT_TEXT_BYTES as u64)?;
        if state.is_some() != self.turn.role.edits() {
            return Err(out_of_turn());
        } else if let Some(state) = &state {
            take_objects(
                link,
                store,
                &[(&state.head, "commit"), (state.files.oid(), "tree")],
            )?;
        }
        if !result.is_empty() {
            fs_err::write(self.turn.result_file, result)?;
        }
        Ok(Taken {
            reply: (*reply).into(),
            state: state.map(|it| it.within(&order.state)),
            by_products,
            folder,
        })
    }

    /// Takes the working copy from `start` to `end`. What a person has changed there meanwhile stays,
    /// unless the agent has changed the same file.
    fn adopt(&self, copy: &mut WorkingCopy<'_>, start: &WorkState, end: &WorkState) -> Result<()> {
        let (now, trees) = (copy.tree()?, copy.files.trees());
        if let Err(refusal) =
            (self.workers).refuse_filtered(self.repository, &start.files, &end.files)
        {
            let patch =
                copy.files
                    .keep_copy(&start.files, &end.files, &copy.evidence("not-taken"))?;
            let goal = copy.owner.goal;
            (copy.owner.sink).notice(format!(
                "The work of the last turn of {goal} is kept in {patch}."
            ));
            return Err(refusal);
        }
        let (mut edits, mut files) = (trees.changes(&start.files, &now)?, end.files.clone());
        if !edits.is_empty() {
            let agents = trees.changes(&start.files, &end.files)?;
            let agents = HashSet::<_>::from_iter(agents.iter().map(|it| Utf8Path::new(&it.path)));
            let around = HashSet::<_>::from_iter(agents.iter().flat_map(|it| it.ancestors()));
            // A file also clashes with a folder of its name.
            let clashes = edits.extract_if(.., |it| {
                let path = Utf8Path::new(&it.path);
                around.contains(path) || path.ancestors().any(|above| agents.contains(above))
            });
            let clashes = Vec::from_iter(clashes.map(|it| it.path));
            if !clashes.is_empty() {
                let stem = copy.evidence("edited-meanwhile");
                let patch = copy.files.keep_copy(&start.files, &now, &stem)?;
                copy.owner.sink.notice(format!(
                    "While the agent of {} worked on another machine, you both changed {}. The \
                     working copy has its version, and yours is kept in {patch}.",
                    copy.owner.goal,
                    some(&clashes)
                ));
            }
            files = trees.apply(&files, &edits)?;
        }
        copy.files.switch(&now, &files)?;
        Ok(self.repo.take_up(&self.branch, end)?)
    }
}

/// Makes the new files at `paths` what they were on the worker: in the folder, and no part of the work.
fn leave_out(copy: &mut WorkingCopy<'_>, paths: &[String]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let (now, trees, paths) = (
        copy.tree()?,
        copy.files.trees(),
        HashSet::<_>::from_iter(paths),
    );
    let mut added = trees.changes(&copy.fork, &now)?;
    added.retain(|it| it.is_addition() && paths.contains(&it.path));
    copy.files.track(&trees.without(&now, &added)?)?;
    copy.notes.by_products.add(added.iter().map(|it| &it.path));
    copy.save_notes()
}
