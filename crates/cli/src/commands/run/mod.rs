//! `waypost run`: a phased plan on disk, with a check after each phase.

mod args;

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};

use camino::Utf8PathBuf;
use serde::Serialize;
use serde_json::json;
use waypost_core::{Cancel, Problem};
use waypost_kernel::phases::{self, Executed, InitOptions, Run};
use waypost_kernel::proof::Event;

use self::args::Root;
pub(crate) use self::args::{AFTER_HELP, Command};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let open = |root: Root| root.open(context, Cancel::default());
        match self {
            Self::Claim { task } => claim(context, &task.unwrap_or_default()),
            Self::Recon(root) => {
                let [notes, map] = open(root).recon()?;
                let json = json!({"context": notes, "repo_map": map});
                show_as(context, &json, format!("{notes}\n{map}"))
            }
            Self::Compile { root, start } => compile(context, &open(root), &start.into()),
            Self::InitRun {
                root,
                id,
                title,
                task,
                start,
            } => {
                let mut settings = InitOptions::from(start);
                (settings.id, settings.title, settings.task) = (id, title, task);
                show(context, &open(root).init(&settings)?, true)
            }
            Self::ValidateRun(root) => {
                let validation = open(root).validate();
                show(context, &validation, validation.passed)
            }
            Self::Preflight(root) => interruptible(context, root, |run| {
                let preflight = run.preflight()?;
                show(context, &preflight, preflight.passed)
            }),
            Self::Handoff(root) => {
                let handoff = open(root).handoff()?;
                show(context, &handoff, handoff.validation.passed)
            }
            Self::Resume(root) => show(context, &open(root).resume()?, true),
            Self::RecordEvent { root, event } => record(context, &open(root), event),
            Self::Exec {
                root,
                phase,
                command_id,
            } => interruptible(context, root, |run| exec(context, run, phase, &command_id)),
            Self::GatePhase {
                root,
                phase,
                strict,
            } => interruptible(context, root, |run| {
                let verdict = run.check_phase(phase, strict)?;
                show(context, &verdict, verdict.passed)
            }),
            Self::Audit { root, strict } => interruptible(context, root, |run| {
                let audit = run.audit(strict)?;
                show(context, &audit, audit.passed)
            }),
            Self::Report(root) => {
                let path = open(root).write_report()?;
                show_as(
                    context,
                    &json!({"report": path}),
                    format!("RUN_REPORT_WRITTEN {path}"),
                )
            }
        }
    }
}

impl Root {
    fn open(self, context: &Context, cancel: Cancel) -> Run {
        let launcher = context.launcher_until(cancel);
        Run::at(self.root, &context.cwd, launcher, context.clock)
    }
}

fn show(context: &Context, result: &(impl Serialize + Display), passed: bool) -> Outcome {
    show_as(context, result, result)?;
    Ok(Status::findings_if(!passed))
}

fn show_as(context: &Context, json: &impl Serialize, text: impl Display) -> Outcome {
    match context.out.wants_json() {
        true => context.out.json(json)?,
        false => context.out.line(text)?,
    }
    Ok(Status::Success)
}

/// For the commands whose children must be ended before waypost itself ends.
fn interruptible(context: &Context, root: Root, work: impl FnOnce(&Run) -> Outcome) -> Outcome {
    let cancel = context.cancel_on_signals()?;
    let outcome = work(&root.open(context, cancel.clone()));
    if cancel.is_requested() {
        Ok(Status::Interrupted)
    } else {
        outcome
    }
}

fn claim(context: &Context, task: &str) -> Outcome {
    let base = std::env::var("SUPERGOAL_BASE")
        .ok()
        .filter(|it| !it.is_empty());
    let base = Utf8PathBuf::from(base.as_deref().unwrap_or(".supergoal"));
    let path = phases::claim(&base, task, RandomState::new().hash_one(task))?;
    show_as(context, &json!({"root": path}), &path)
}

fn compile(context: &Context, run: &Run, settings: &InitOptions) -> Outcome {
    match run.compile(settings) {
        Ok(compiled) => show(context, &compiled, true),
        Err(problem) => {
            let advice = problem.advice().map(|advice| format!("\n- {advice}"));
            let text = format!("COMPILE_ERROR {problem}{}", advice.unwrap_or_default());
            Err(Failure::from(problem).worded(text))
        }
    }
}

fn record(context: &Context, run: &Run, given: args::Event) -> Outcome {
    let mut event = Event::new(context.clock.now(), given.kind);
    (event.phase, event.status, event.message) = (given.phase, given.status, given.message);
    if let Some(data) = given.data_json {
        let refusal = |error| Problem::new(format!("--data-json must be a JSON object: {error}"));
        event.data = serde_json::from_str(&data).map_err(refusal)?;
    }
    run.record(&event)?;
    if let Some(phase) = event.phase.filter(|it| run.lacks_phase(*it)) {
        context.out.note(format_args!(
            "note: this run has no phase {phase}; the event is recorded all the same"
        ));
    }
    context.out.document(&format!("{event}\n"))?;
    Ok(Status::Success)
}

fn exec(context: &Context, run: &Run, phase: i64, ids: &[String]) -> Outcome {
    let mut printed = Ok(());
    let commands = run.exec(phase, ids, |ran| {
        if !context.out.wants_json() && printed.is_ok() {
            printed = progress(context, ran);
        }
    })?;
    printed?;
    let passed = commands.iter().all(|ran| ran.receipt.passed());
    if context.out.wants_json() {
        context
            .out
            .json(&json!({"passed": passed, "commands": commands}))?;
    } else if commands.is_empty() {
        context.out.note(format!("phase {phase} has no commands"));
    }
    Ok(Status::findings_if(!passed))
}

fn progress(context: &Context, ran: &Executed) -> Result<(), Failure> {
    context.out.line(ran)?;
    if let Some(excerpt) = &ran.excerpt {
        // Indented, so that nothing a command prints can pass for a marker.
        for line in excerpt.lines() {
            context.out.note(format!("  {line}"));
        }
        context.out.note(format!("  (all of it: {})", ran.log));
    }
    Ok(())
}
