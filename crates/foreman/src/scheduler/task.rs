//! What runs on a thread of its own: one stage of one goal, or the check of the base.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use waypost_core::Cancel;

use waypost_git::Oid;
use waypost_verify::baseline::Baseline;

use super::events::Topic;
use crate::config::Goal;
use crate::error::Result;
use crate::model::{Details, Outcome, Reason, Record, TimeSpent};
use crate::sink::{ProgressSink, Remark};
use crate::stages::{self, MergeLine, OtherGoals, Services, baseline};

/// What a thread sends to the loop.
pub(super) enum Message {
    Remark(Topic, Remark),
    Done(Arc<Goal>, Box<Details>, Option<Outcome>),
    /// The project's lines have run on the base.
    BaseMeasured,
    BaseChecked(Result<Baseline>, TimeSpent),
}

/// Sending fails only where the run has already failed, or for a line that a later one replaces.
fn tell(sender: &SyncSender<Message>, topic: Topic, remark: Remark) {
    match remark {
        Remark::Activity(_) => drop(sender.try_send(Message::Remark(topic, remark))),
        Remark::Notice(_) | Remark::Delay(_) => drop(sender.send(Message::Remark(topic, remark))),
    }
}

pub(super) fn check_base(
    services: &Services,
    base: &Oid,
    stop: Cancel,
    sender: &SyncSender<Message>,
) {
    let tell = |remark| tell(sender, Topic::Base, remark);
    let sink = ProgressSink::new(&tell).until(stop);
    let survey = || {
        baseline::survey(services, base, &sink, &|| {
            drop(sender.send(Message::BaseMeasured))
        })
    };
    let checked = catch_unwind(AssertUnwindSafe(survey))
        .unwrap_or_else(|_| Err(std::io::Error::other("the check of the base panicked").into()));
    drop(sender.send(Message::BaseChecked(checked, sink.spent())));
}

pub(super) struct Task {
    /// As it was when the stage began.
    pub(super) goal: Arc<Goal>,
    pub(super) record: Record,
    pub(super) others: OtherGoals,
    pub(super) stop: Cancel,
}

impl Task {
    pub(super) fn perform(
        self,
        services: &Services,
        merges: &MergeLine,
        sender: &SyncSender<Message>,
    ) {
        let Self {
            goal,
            mut record,
            others,
            stop,
        } = self;
        let tell = |remark| tell(sender, Topic::Goal(goal.id.clone()), remark);
        let stage = || {
            stages::perform(
                services,
                merges,
                &goal,
                &mut record,
                &others,
                &ProgressSink::new(&tell).until(stop),
            )
        };
        // An embedder's agent or forge may panic, and the loop would wait for this thread for ever.
        let panicked = |_| {
            Some(Outcome::Held(
                Reason::Unavailable.because("its stage panicked"),
            ))
        };
        let outcome = catch_unwind(AssertUnwindSafe(stage)).unwrap_or_else(panicked);
        drop(sender.send(Message::Done(goal, Box::new(record.details), outcome)));
    }
}
