//! Getting one turn taken: by the first agent that can, with patience for limits and outages.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::{Activity, AgentRole, Reply, Setback, Turn, TurnFiles};
use waypost_core::file;
use waypost_process::Ending;

use super::services::StageInput;
use crate::error::{Halt, OrHalt};
use crate::model::{Reason, Turns, Usage};
use crate::store::files;
use crate::team::Member;
use crate::workspace::WorkingCopy;

/// With the pauses between them, about two hours. An address that is wrong looks like an outage too.
const OUTAGES: usize = 17;
const TAKING_OVER: &str = "\n## Work so far\n\nAnother agent has worked on this goal. What it did is in the \
    folder: look at that first, and go on from there.\n";

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    /// Who may take it, the first choice first.
    pub(super) agents: &'a [&'a Member],
    pub(super) role: AgentRole,
    /// Names the turn's prompt, log and result.
    pub(super) name: &'a str,
    pub(super) prompt: &'a str,
    pub(super) to_read: &'a [Utf8PathBuf],
}

/// The reply, which has no setback but an escalation, and whose it is.
pub(super) fn take<'a>(
    input: StageInput<'_>,
    request: Request<'a>,
    copy: &mut WorkingCopy<'_>,
    turns: &mut Turns,
    usage: &mut Usage,
) -> OrHalt<(Reply, &'a Member)> {
    let (services, goal) = (input.services, &input.goal.id);
    let (mut left, mut reasons, mut outages) = (request.agents.to_vec(), Vec::new(), Vec::new());
    let (mut trouble, mut partial) = (None, None);
    while let Some((member, wait)) = Member::soonest(&left) {
        let name = member.name();
        if !wait.is_zero() {
            pause(input, trouble.take(), &name, wait)?;
        } else if let Some(trouble) = trouble.take() {
            input
                .sink
                .delay(format!("{goal}: {trouble}; {name} takes over."));
        }
        let mut reply = call(input, request, member, copy, turns)?;
        // What one agent admits is not taken back by the next one's silence.
        reply.partial = reply.partial.take().or(partial.take());
        partial.clone_from(&reply.partial);
        usage.add(&reply);
        services.budget().spent_usd += reply.cost_usd.unwrap_or_default();
        if reply.ending == Some(Ending::Cancelled)
            || services.is_cancelled()
            || input.sink.stop.is_requested()
        {
            return Err(Halt::Interrupted);
        }
        let mut give_up = |why: String| {
            member.set_aside();
            left.retain(|it| it.place != member.place);
            reasons.push(why.clone());
            why
        };
        trouble = Some(match reply.setback {
            Some(Setback::CostCap) => return Err(cost_cap_reached()),
            Some(Setback::Unavailable(why)) => give_up(why),
            Some(Setback::Outage(why)) => {
                outages.push(&member.place);
                member.back_off(reply.retry_after);
                let trouble = format!(
                    "{name} cannot reach its model: {}",
                    why.trim_end_matches('.')
                );
                match outages.iter().filter(|it| ***it == member.place).count() {
                    OUTAGES => give_up(trouble),
                    _ => trouble,
                }
            }
            Some(Setback::TryLater(reset)) => {
                member.back_off(
                    reset
                        .map(|it| it.since(services.clock.now()))
                        .or(reply.retry_after),
                );
                format!("{name} is rate-limited")
            }
            _ => {
                member.has_worked();
                return Ok((reply, member));
            }
        });
    }
    Err(Reason::Unavailable.because(reasons.join("; ")).into())
}

fn cost_cap_reached() -> Halt {
    Reason::Waiting
        .because("the cost cap (maxCostUsd) is reached")
        .into()
}

/// Starts `member` once.
fn call(
    input: StageInput<'_>,
    request: Request<'_>,
    member: &Member,
    copy: &mut WorkingCopy<'_>,
    turns: &mut Turns,
) -> OrHalt<Reply> {
    let (
        StageInput {
            services,
            goal,
            sink,
            ..
        },
        Request { role, name, .. },
    ) = (input, request);
    let money = services
        .settings()
        .limits
        .max_cost_usd
        .map(|cap| cap - services.budget().spent_usd);
    if money.is_some_and(|left| left <= 0.0) {
        return Err(cost_cap_reached());
    }
    let (agent, mut prompt) = (member.name(), request.prompt.to_owned());
    prompt.extend(
        turns
            .last_agent()
            .is_some_and(|last| last != agent)
            .then_some(TAKING_OVER),
    );
    // A tester's is one that the implementer cannot read.
    let environment = copy.environment;
    let (logs, own) = (environment.layout.logs(&goal.id), copy.turn_folder()?);
    let prompt_file = environment
        .layout
        .prompts(&goal.id)
        .join(format!("{name}.md"));
    let result_file = own.path().join("result.json");
    files::put(&prompt_file, &prompt)?;
    fs_err::create_dir_all(&logs)?;
    let turn_files = TurnFiles::at(
        &prompt_file,
        &result_file,
        &logs.join(format!("{name}.log")),
    );
    let launcher = environment
        .launcher_for_agent(&copy.launcher, role)
        .or_until(&sink.stop)
        .writing(own.path());
    let (virtualenv, top) = (copy.virtualenv(), copy.top().to_owned());
    let session = turns.session_of(&member.place).cloned();

    let mut turn = Turn::new(role, &top, &prompt, &turn_files, &launcher);
    turn.goal = goal.id.as_str();
    turn.attempt = match role {
        AgentRole::Implementer => input.progress.attempts + 1,
        AgentRole::Tester => input.progress.tests.attempts + 1,
        _ => input.progress.attempts.max(1),
    };
    (turn.session, turn.max_cost_usd) = (session.as_ref(), money);
    (turn.writable, turn.to_read) = (virtualenv.as_slice(), request.to_read);
    let mut listener = |activity: Activity<'_>| match activity {
        Activity::Doing(line) => sink.activity(line),
        Activity::Retrying(line) => sink.delay(format!("{}: {agent} {line}", goal.id)),
        _ => {}
    };
    let sent = match (&services.git, &member.settings) {
        (Some(git), Some(settings)) if services.sends_out(member) => {
            (git.workspace).send_turn(copy, (settings, &turn), &mut turns.seat, &mut listener)?
        }
        _ => None,
    };
    let mut reply = match sent {
        Some(reply) => reply,
        None => {
            let reply = sink.timed(
                |it| &mut it.agents,
                || member.agent.take_turn_telling(&turn, &mut listener),
            );
            copy.end_children();
            reply?
        }
    };
    keep_result(&result_file, &logs.join(format!("{name}.result.json")))?;
    if let Some(session) = reply.session.take() {
        turns.keep_session(&member.place, session);
    }
    turns.credit(agent, &reply);
    Ok(reply)
}

/// For people who read the logs.
fn keep_result(result: &Utf8Path, copy: &Utf8Path) -> std::io::Result<()> {
    file::remove(copy)?;
    files::read_result(result).map_or(Ok(()), |bytes| files::put(copy, bytes))
}

/// Waits until `agent` may be asked again. `trouble` is what has just gone wrong, if anything has.
fn pause(
    StageInput {
        services,
        sink,
        goal,
        ..
    }: StageInput<'_>,
    trouble: Option<String>,
    agent: &str,
    wait: Duration,
) -> OrHalt<()> {
    let deadline = services.budget().deadline;
    if deadline.is_some_and(|deadline| wait > deadline.saturating_duration_since(Instant::now())) {
        return Err(Reason::Waiting
            .because("the agent is rate-limited until after the run's time cap")
            .into());
    }
    let trouble = trouble.unwrap_or_else(|| format!("{agent} is rate-limited"));
    let whom = if trouble.starts_with(agent) {
        "it"
    } else {
        agent
    };
    let line = format!(
        "{trouble}; trying {whom} again in {:.0} s",
        wait.as_secs_f64().ceil()
    );
    sink.activity(&line);
    sink.delay(format!("{}: {line}.", goal.id));
    let cancel = sink.stop.clone().or(services.environment.launcher.cancel());
    sink.waiting(|| cancel.sleep(wait));
    if cancel.is_requested() {
        return Err(Halt::Interrupted);
    }
    Ok(())
}
