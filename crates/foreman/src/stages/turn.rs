//! One turn of an agent: what it is given to read, and patience with rate limits.

use std::time::{Duration, Instant};

use camino::Utf8Path;
use waypost_agent::{Agent, AgentRole, Reply, Session, Setback, Turn, TurnFiles};
use waypost_core::file;
use waypost_process::Ending;

use super::services::StageInput;
use crate::error::{Halt, OrHalt, Result};
use crate::model::{Reason, Usage};
use crate::store::files;
use crate::view::markdown::code;
use crate::view::prompt::{Briefing, DESCRIPTION_CHARS};
use crate::workspace::WorkingCopy;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) agent: &'a dyn Agent,
    pub(super) role: AgentRole,
    /// Names the turn's prompt, log and result.
    pub(super) name: &'a str,
    pub(super) prompt: &'a str,
}

/// The reply has no setback but an escalation.
pub(super) fn take(
    input: StageInput<'_>,
    Request {
        agent,
        role,
        name,
        prompt,
    }: Request<'_>,
    copy: &WorkingCopy<'_>,
    session: &mut Option<Session>,
    usage: &mut Usage,
) -> OrHalt<Reply> {
    let (services, goal) = (input.services, input.goal);
    let prompt_file = services
        .layout()
        .prompts(&goal.id)
        .join(format!("{name}.md"));
    let log_file = services.layout().logs(&goal.id).join(format!("{name}.log"));
    let result_file = log_file.with_extension("result.json");
    files::put(&prompt_file, prompt)?;
    fs_err::create_dir_all(services.layout().logs(&goal.id))?;
    let turn_files = TurnFiles::at(&prompt_file, &result_file, &log_file);
    let launcher = copy.launcher.clone().or_until(&input.sink.stop);
    let mut pause = FIRST_PAUSE;
    loop {
        if services
            .settings()
            .limits
            .max_cost_usd
            .is_some_and(|cap| services.budget().spent_usd >= cap)
        {
            return Err(Reason::Waiting
                .because("the cost cap (maxCostUsd) is reached")
                .into());
        }
        file::remove(&result_file)?;
        let mut turn = Turn::new(role, copy.top(), prompt, &turn_files, &launcher);
        turn.goal = goal.id.as_str();
        turn.attempt = (input.progress.attempts + u32::from(role == AgentRole::Implementer)).max(1);
        turn.session = session.as_ref();
        let reply = input.sink.timed(
            |it| &mut it.agents,
            || agent.take_turn(&turn, &mut |line| input.sink.activity(line)),
        );
        copy.end_children();
        let mut reply = reply?;
        if let Some(cost) = reply.cost_usd {
            *usage.cost_usd.get_or_insert_default() += cost;
            services.budget().spent_usd += cost;
        }
        if let Some(tokens) = reply.tokens {
            *usage.tokens.get_or_insert_default() += tokens;
        }
        *session = reply.session.take().or(session.take());
        let stated = match &reply.setback {
            _ if reply.ending == Some(Ending::Cancelled) || launcher.cancel().is_requested() => {
                return Err(Halt::Interrupted);
            }
            Some(Setback::Unavailable(why)) => return Err(Reason::Unavailable.because(why).into()),
            Some(Setback::TryLater(reset)) => reset.map(|reset| reset.since(services.clock.now())),
            _ => return Ok(reply),
        };
        back_off(input, stated.unwrap_or_default().max(pause))?;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn back_off(StageInput { services, sink, .. }: StageInput<'_>, pause: Duration) -> OrHalt<()> {
    let deadline = services.budget().deadline;
    if deadline.is_some_and(|deadline| pause > deadline.saturating_duration_since(Instant::now())) {
        return Err(Reason::Waiting
            .because("the agent is rate-limited until after the run's time cap")
            .into());
    }
    sink.activity(&format!(
        "rate-limited; trying again in {} s",
        pause.as_secs()
    ));
    let cancel = sink.stop.clone().or(services.environment.launcher.cancel());
    sink.waiting(|| cancel.sleep(pause));
    if cancel.is_requested() {
        return Err(Halt::Interrupted);
    }
    Ok(())
}

/// The working copy at `top` has only what is committed, so a source that differs is copied
/// beside the prompt.
pub(super) fn briefing<'a>(input: StageInput<'a>, top: &Utf8Path) -> Result<Briefing<'a>> {
    let (services, goal) = (input.services, input.goal);
    let (settings, root) = (services.settings(), &services.layout().root);
    let copies = services.layout().prompts(&goal.id).join("sources");
    let mut named: Vec<_> = settings
        .sources
        .iter()
        .chain(&goal.sources)
        .map(String::as_str)
        .collect();
    let guides = ["AGENTS.md", "CLAUDE.md"]
        .into_iter()
        .filter(|it| top.join(it).is_file() && !named.contains(it));
    let mut sources: Vec<_> = named.iter().copied().chain(guides).map(code).collect();
    if goal.description.chars().nth(DESCRIPTION_CHARS).is_some() {
        let whole = copies.with_file_name("description.md");
        files::put(&whole, &goal.description)?;
        sources.insert(
            0,
            format!("{}: the whole of the description above", code(whole)),
        );
    }
    named.retain(|path| {
        !path.is_empty() && Utf8Path::new(path).is_relative() && !path.contains("..")
    });
    let mut differing = services.workspace.uncommitted_among(&named)?;
    differing.extend(
        named
            .into_iter()
            .filter(|path| !top.join(path).exists())
            .map(str::to_owned),
    );
    differing.sort();
    differing.dedup();
    for path in differing.iter().filter(|path| root.join(path).is_file()) {
        let copy = copies.join(path);
        files::put(&copy, fs_err::read(root.join(path))?)?;
        sources.retain(|entry| *entry != code(path));
        sources.push(format!(
            "{} has uncommitted changes, so read it at {}",
            code(path),
            code(copy)
        ));
    }
    Ok(Briefing {
        settings,
        goal,
        progress: input.progress,
        neighbours: &input.others.neighbours,
        sources,
    })
}
