//! One turn of an agent, patient with rate limits.

use std::time::{Duration, Instant};

use waypost_core::file;
use waypost_process::Ending;

use super::{Halt, Task};
use crate::agent::{Agent, AgentRole, Reply, Setback, Turn, TurnFiles};
use crate::desk::Desk;
use crate::layout;
use crate::machine::Reason;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

impl Task<'_> {
    /// `name` is that of the turn's prompt, log and result. The reply has no setback but an
    /// escalation.
    pub(super) fn take_turn(
        &mut self,
        agent: &dyn Agent,
        role: AgentRole,
        desk: &Desk,
        name: &str,
        prompt: &str,
    ) -> Result<Reply, Halt> {
        let (engine, id) = (self.engine, &self.goal.id);
        let prompt_file = engine.layout.prompts(id).join(format!("{name}.md"));
        let log_file = engine.layout.logs(id).join(format!("{name}.log"));
        let result_file = log_file.with_extension("result.json");
        layout::put(&prompt_file, prompt)?;
        fs_err::create_dir_all(engine.layout.logs(id))?;
        let implements = role == AgentRole::Implementer;
        let mut pause = FIRST_PAUSE;
        loop {
            if engine
                .settings
                .limits
                .max_cost_usd
                .is_some_and(|cap| *engine.spent() >= cap)
            {
                return Err(Reason::Waiting
                    .because("the cost cap (maxCostUsd) is reached")
                    .into());
            }
            file::remove(&result_file)?;
            let files = TurnFiles::at(&prompt_file, &result_file, &log_file);
            let mut turn = Turn::new(role, desk.top(), prompt, &files, &desk.launcher);
            turn.goal = id.as_str();
            turn.attempt = (self.progress.attempts + u32::from(implements)).max(1);
            turn.session = self.dossier.session.as_ref().filter(|_| implements);
            let reply = agent.take_turn(&turn, &mut |line| self.voice.activity(line));
            // Agents start their tools in groups of their own.
            engine.tags.work.part(id.as_str()).end_all();
            let mut reply = reply?;
            self.account(&mut reply, implements);
            let stated = match &reply.setback {
                _ if reply.ending == Some(Ending::Cancelled)
                    || engine.launcher.cancel().is_requested() =>
                {
                    return Err(Halt::Interrupted);
                }
                Some(Setback::Unavailable(why)) => {
                    return Err(Reason::Unavailable.because(why).into());
                }
                Some(Setback::TryLater(reset)) => {
                    reset.map(|reset| reset.since(engine.clock.now()))
                }
                _ => return Ok(reply),
            };
            self.back_off(stated.unwrap_or_default().max(pause))?;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn account(&mut self, reply: &mut Reply, keeps_session: bool) {
        if let Some(cost) = reply.cost_usd {
            *self.dossier.cost_usd.get_or_insert_default() += cost;
            *self.engine.spent() += cost;
        }
        if let Some(tokens) = reply.tokens {
            *self.dossier.tokens.get_or_insert_default() += tokens;
        }
        if keeps_session && reply.session.is_some() {
            self.dossier.session = reply.session.take();
        }
    }

    fn back_off(&self, pause: Duration) -> Result<(), Halt> {
        if self
            .engine
            .deadline
            .is_some_and(|deadline| pause > deadline.saturating_duration_since(Instant::now()))
        {
            return Err(Reason::Waiting
                .because("the agent is rate-limited until after the run's time cap")
                .into());
        }
        self.voice.activity(&format!(
            "rate-limited; trying again in {} s",
            pause.as_secs()
        ));
        self.voice
            .waiting(|| self.engine.launcher.cancel().sleep(pause));
        Ok(())
    }
}
