//! Asking a drafter for smaller steps, and putting them in the plan. What a part may be is
//! [`waypost_plan`]'s rule.

use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_foreman::steering::Insight;
use waypost_foreman::{DoubtKind, Error, GoalStatus, Result, Standing};
use waypost_plan::edit::{Edited, Editor};
use waypost_plan::{Plan, Step};

use crate::{Drive, preflight};

/// The first proposal and its repairs.
const ROUNDS: u32 = 3;
const OUTPUT_CHARS: usize = 4000;

/// Takes a prompt and the number of its round, and gives the drafter's reply.
pub(crate) type Ask<'a> = &'a mut dyn FnMut(&str, u32) -> Result<String>;

/// Whether the drive is to have `goal` split. That would not help one that only waits for a person's word on its tests.
pub(crate) fn is_too_big(drive: &Drive, goal: &Standing) -> bool {
    let is_partial = goal.status == GoalStatus::InReview
        && goal.waiting
        && goal.doubts.iter().any(|it| it.kind == DoubtKind::Partial);
    let may = drive
        .foreman
        .assignment()
        .goals
        .get(goal.id.as_str())
        .is_ok_and(|it| it.may_be_split);
    may && !goal.reopened
        && (is_partial || goal.status == GoalStatus::Failed && goal.advice.is_none())
}

/// New steps for the step `id`, as a plan's text that [`apply`] accepts.
pub(crate) fn propose(drive: &Drive, id: &str, ask: Ask<'_>) -> Result<String> {
    let plan = &drive.plan.plan;
    let step = plan
        .step(id)
        .ok_or_else(|| Error::Refused(Problem::new(format!("the plan has no step `{id}`"))))?;
    plan.check_splittable(step).map_err(Error::Refused)?;
    let brief = brief(
        drive,
        step,
        &drive.foreman.insights()?.remove(id).unwrap_or_default(),
    );
    let (mut prompt, mut round) = (brief.clone(), 1);
    loop {
        let proposal = waypost_ops::steps_in(&ask(&prompt, round)?);
        match preview(drive, id, &proposal) {
            Ok(_) => return Ok(proposal),
            Err(why) if round == ROUNDS => {
                return Err(Error::Refused(Problem::new(format!(
                    "the drafter gave no usable steps in {ROUNDS} turns: {}",
                    why.message()
                ))));
            }
            Err(why) => {
                prompt = format!(
                    "{brief}\n# Your last reply needs repair\n\n{}\n\nMend that, and reply with all the new steps again. They were:\n\n{proposal}\n",
                    why.message()
                )
            }
        }
        round += 1;
    }
}

/// The plan as it would be with `proposal`, unless a drive would refuse that.
pub(crate) fn preview(
    drive: &Drive,
    id: &str,
    proposal: &str,
) -> std::result::Result<Plan, Problem> {
    let mut after = Drive {
        plan: drive.plan_on_disk()?,
        ..drive.clone()
    };
    let editor = Editor::new(&drive.plan.facts, drive.clock.today(), None)?;
    after.plan.text = editor.split(&after.plan.text, id, proposal)?.text;
    after.plan.plan = Plan::parse(&after.plan.text);
    preflight::mistakes(&after)
        .into_iter()
        .next()
        .map_or(Ok(after.plan.plan), Err)
}

pub(crate) fn apply(drive: &Drive, id: &str, proposal: &str) -> Result<Edited> {
    let edit = || {
        waypost_ops::edit_plan(
            &drive.location.folder,
            drive.clock.today(),
            None,
            |editor, text| editor.split(text, id, proposal),
        )
    };
    preview(drive, id, proposal)
        .and_then(|_| edit())
        .map_err(Error::Refused)
}

fn brief(drive: &Drive, step: &Step, tried: &Insight) -> String {
    let list = |lead: &str, items: &mut dyn Iterator<Item = String>| match String::from_iter(
        items.map(|it| format!("- {}\n", one_line(&it, 1000))),
    ) {
        items if items.is_empty() => items,
        items => format!("\n{lead}\n\n{items}"),
    };
    let quoted = |text: &str| String::from_iter(text.lines().map(|line| format!("> {line}\n")));
    let fields = [
        ("done-when", step.done_when.as_slice()),
        ("verify", &step.verify),
        ("paths", &step.paths),
        ("produces", &step.produces),
    ];
    let mut fields = fields
        .into_iter()
        .flat_map(|(key, values)| values.iter().map(move |value| format!("{key}: {value}")));
    let output = tried.failure.iter().find_map(|(_, output)| output.as_ref());
    let output = output.map(|it| {
        format!(
            "\nThe last failure:\n\n{}",
            quoted(&String::from_iter(it.chars().take(OUTPUT_CHARS)))
        )
    });
    let others = drive.plan.plan.steps().iter().filter(|it| {
        it.id.starts_with(&step.id) || step.after.contains(&it.id) || it.after.contains(&step.id)
    });
    let has_tester = drive.foreman.assignment().settings.tester.is_some();
    [
        format!("# Split step {}: {}\n\nThis step is too big for one agent. Propose smaller steps that together do all of it. Read what you need of the code. Change no file, and do none of the work.\n\n{}", step.id, step.title, quoted(&step.description)),
        list("Its fields:", &mut fields),
        list("What a person has said, which holds for the new steps too:", &mut tried.persons_words.iter().cloned()),
        list("## What was tried\n\nThe new steps start without that work, and without any tests that were written for it.", &mut tried.attempts.iter().cloned()),
        list("Why it was sent back last:", &mut tried.failure.iter().map(|(why, _)| why.clone())),
        output.unwrap_or_default(),
        list("## Steps nearby, whose ids are taken", &mut others.take(40).map(|it| format!("{} {}", it.id, it.title))),
        include_str!("split.md").replace("STEP", &step.id),
        waypost_ops::advice_on_steps(has_tester),
    ]
    .concat()
}
