//! `waypost skill stop-hook`: what a host runs when its agent begins a turn, and when it wants to end one.

use std::io::Read;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::json;
use waypost_core::text::{one_line, sha256};
use waypost_core::{Problem, file};
use waypost_foreman::{ProveOptions, changed_tree, prove};
use waypost_git::{Oid, Repo};
use waypost_kernel::phases::Run;
use waypost_process::Launcher;

use super::hook;
use crate::commands::foreman::failure;
use crate::context::Context;
use crate::failure::Failure;

/// The host's message holds the agent's last reply.
const INPUT_BYTES: u64 = 16 << 20;
const FINDINGS_SHOWN: usize = 8;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How often in a row the agent is sent back
    #[arg(long, value_name = "N", default_value_t = 3)]
    times: u32,
}

/// What both hosts write to standard input.
#[derive(Deserialize)]
struct Stop {
    session_id: String,
    #[serde(default)]
    hook_event_name: String,
    /// The agent is only still at work because a hook sent it back.
    #[serde(default)]
    stop_hook_active: bool,
}

/// What is kept between two stops of one conversation. One of another version is as good as none.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Memory {
    version: u32,
    sent_back: u32,
    /// What the agent was last allowed to stop at. A turn that changes nothing is not judged again.
    settled: String,
    /// What was checked out then, or when the turn began.
    head: Option<Oid>,
}

impl Memory {
    const VERSION: u32 = 1;
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Result<(), Failure> {
        let stop: Stop = serde_json::from_reader(std::io::stdin().lock().take(INPUT_BYTES))
            .map_err(|why| {
                Problem::new(format!("standard input holds no host's message: {why}"))
                    .with_advice("`waypost skill install --hook` has a host run this")
            })?;
        let launcher = context.launcher()?;
        // The foreman judges its own agents.
        let Some(repo) =
            Repo::discover(&context.cwd, &launcher)?.filter(|_| context.role.is_none())
        else {
            return Ok(());
        };
        let runs = repo
            .top()
            .join(launcher.var("SUPERGOAL_BASE").unwrap_or(".supergoal"));
        let unfinished = Run::at(runs, repo.top(), launcher.clone(), context.clock).unfinished();

        let name = format!(
            "waypost-stop-{}.json",
            &sha256(format!("{}{}", repo.top(), stop.session_id))[..24]
        );
        let path = Utf8PathBuf::try_from(std::env::temp_dir())
            .map_err(Problem::new)?
            .join(name);
        let stored = file::read(&path)
            .ok()
            .and_then(|text| serde_json::from_str::<Memory>(&text).ok());
        let before = stored
            .filter(|it| it.version == Memory::VERSION)
            .unwrap_or_default();
        let is_beginning = hook::is_beginning(&stop.hook_event_name);
        // A turn that begins after it was sent back is the same turn.
        if is_beginning && before.sent_back > 0 && before.settled.is_empty() {
            return Ok(());
        }
        let look = |began| changed_tree(repo.top(), began, &launcher).map_err(failure);
        let state =
            |(base, tree): &(Oid, Option<_>)| sha256(format!("{base}{tree:?}{unfinished:?}"));
        let settled = || {
            let memory = Memory {
                version: Memory::VERSION,
                sent_back: 0,
                settled: state(&look(None)?),
                head: Some(repo.head()?.id),
            };
            Ok::<_, Failure>(memory)
        };
        if is_beginning {
            let mut memory = settled()?;
            if unfinished.is_some() {
                memory.settled = before.settled;
            }
            return Ok(file::replace(&path, json!(memory).to_string())?);
        }
        let now = look(before.head.as_ref())?;
        let objection = match (&unfinished, &now) {
            _ if before.settled == state(&now) => return Ok(()),
            (Some(unfinished), _) => Some(unfinished.clone()),
            (None, (base, Some(_))) => unproven(&repo, base, &launcher)?,
            (None, (_, None)) => None,
        };

        let sent_back = if stop.stop_hook_active {
            before.sent_back
        } else {
            0
        };
        let sends_back = objection.is_some() && sent_back < self.times;
        let memory = match sends_back {
            true => Memory {
                version: Memory::VERSION,
                sent_back: sent_back + 1,
                settled: String::new(),
                head: Some(now.0),
            },
            false => settled()?,
        };
        // First, since without the count there would be no bound.
        file::replace(&path, json!(memory).to_string())?;
        match objection {
            Some(reason) if sends_back => context.out.json(&json!({"decision": "block", "reason": reason})),
            Some(reason) => context.out.json(&json!({"systemMessage": format!("The agent stops with its work unproven. {reason}")})),
            None => Ok(()),
        }
    }
}

/// Why the working tree would be sent back, if it would.
fn unproven(repo: &Repo, base: &Oid, launcher: &Launcher) -> Result<Option<String>, Failure> {
    let mut options = ProveOptions::default();
    options.base = Some(base.to_string());
    let proved = prove(repo.top(), &options, launcher, &|_| {}).map_err(failure)?;
    let findings = proved.findings.iter().take(FINDINGS_SHOWN).map(|it| {
        let output = it.output.iter().flat_map(|it| it.lines()).take(40);
        format!(
            "- {}\n{}",
            it.message,
            String::from_iter(output.map(|line| format!("    {}\n", one_line(line, 300))))
        )
    });
    let advice = "Mend the code, and do not weaken a test. If the user asked for just this, or it is not your doing, leave it and tell them what fails.";
    Ok((!proved.passed).then(|| {
        format!(
            "`waypost prove` fails:\n{}{advice}",
            String::from_iter(findings)
        )
    }))
}
