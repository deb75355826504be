//! `waypost plan blocks`.

use camino::Utf8PathBuf;
use icalendar::{Calendar, Component, Event, EventStatus};
use waypost_core::text::{counted, one_line};
use waypost_core::{Timestamp, file};
use waypost_plan::{Actor, Block, Blocks, FreeTime};

use super::{ProjectArg, Scenario};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::Output;

/// A calendar must have a component, and this one adds nothing to it.
const UTC: &str = "BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n\
    TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n";

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct Args {
    /// Whose steps to place
    #[arg(long, value_name = "SLUG")]
    actor: String,
    /// A JSON array of free slots, each {"start": TIME, "end": TIME}. A TIME is local, as
    /// in 2027-03-02T09:00, or ends in Z or an offset such as +01:00
    #[arg(long, value_name = "FILE")]
    free: Utf8PathBuf,
    /// Print the proposals as iCalendar
    #[arg(long, conflicts_with = "json")]
    ics: bool,
    #[command(flatten)]
    project: ProjectArg,
    #[command(flatten)]
    scenario: Scenario,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (loaded, out) = (self.project.load(context)?, context.out);
        let schedule = self.scenario.schedule(&loaded, context)?;
        let path = context.path(&self.free);
        let free = FreeTime::parse(&file::read_decoded(&path)?, &context.clock);
        let free = free.map_err(|why| why.in_file(&path))?;
        if let [first, ..] = free.dropped() {
            let slots = counted(free.dropped().len(), "slot");
            out.note(format!(
                "note: {}: {slots} dropped, from number {first} on; \
                 a slot has a `start` and a later `end`, each written as 2027-03-02T09:00 (local \
                 time), or with Z or an offset such as +01:00 after it",
                self.free
            ));
        }
        let person = Actor::Person(self.actor.clone());
        if !loaded
            .plan
            .steps()
            .iter()
            .any(|step| step.actors.contains(&person))
        {
            out.note(format!(
                "note: no step has the person `{person}` as an actor"
            ));
        }
        let blocks = schedule.blocks(&self.actor, free);
        if self.ics {
            let project = loaded.path.parent().and_then(|dir| dir.file_name());
            let today = Timestamp::from_unix_millis(context.clock.today().epoch_day() * 86_400_000);
            let owner = format!("{}.{}", self.actor, project.unwrap_or_default());
            let events = blocks.proposals.iter().map(|it| event(it, &owner, today));
            let calendar = events.collect::<Calendar>().to_string();
            out.document(&match blocks.proposals.is_empty() {
                true => calendar.replace("END:VCALENDAR", &format!("{UTC}END:VCALENDAR")),
                false => calendar,
            })?;
            unplaced(&blocks).for_each(|line| out.note(line));
        } else if out.wants_json_or_is_piped() {
            out.json(&blocks)?;
        } else {
            show(&blocks, out)?;
        }
        Ok(Status::Success)
    }
}

fn show(blocks: &Blocks, out: Output) -> Result<(), Failure> {
    let minute = |time: Timestamp| time.to_string()[..16].replace('T', " ");
    let rows = blocks.proposals.iter();
    let rows = rows.map(|it| {
        [
            minute(it.start),
            minute(it.end),
            it.step.clone(),
            it.title.clone(),
        ]
    });
    if blocks.proposals.is_empty() {
        out.line("No block to propose in this free time.")?;
    } else {
        out.table(&["from (UTC)", "to", "step", "title"], rows)?;
    }
    unplaced(blocks).try_for_each(|line| out.line(line))
}

fn unplaced(blocks: &Blocks) -> impl Iterator<Item = String> {
    let steps = blocks.unplaced.iter();
    steps.map(|step| format!("{} is not placed: {}", step.step, step.why))
}

/// Its id is the same each time, so that a calendar moves the block instead of adding a second.
fn event(proposal: &Block, owner: &str, stamp: Timestamp) -> Event {
    let utc = |time: Timestamp| {
        time.to_string()
            .replace("+00:00", "Z")
            .replace(['-', ':'], "")
    };
    let text = |text: &str| one_line(text, 1000);
    let details = [
        ("Done when", &proposal.done_when),
        ("Skill", &proposal.skill),
    ];
    let details = details
        .iter()
        .filter_map(|(key, it)| Some(format!("{key}: {}", text(it.as_ref()?))));
    let mut event = Event::new();
    event
        .uid(&text(&format!("{}.{owner}@waypost", proposal.step)))
        .add_property("DTSTAMP", utc(stamp))
        .add_property("DTSTART", utc(proposal.start))
        .add_property("DTEND", utc(proposal.end))
        .summary(&text(&format!("{} {}", proposal.step, proposal.title)))
        .description(&details.collect::<Vec<_>>().join("\n"))
        .status(EventStatus::Tentative)
        .done()
}
