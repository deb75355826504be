//! One stage of one goal, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use waypost_core::Cancel;

use crate::config::Goal;
use crate::model::{Details, Outcome, Reason, Record};
use crate::sink::{ProgressSink, Remark};
use crate::stages::{self, OtherGoals, Services};

/// What a stage's thread sends to the loop.
pub(super) enum Message {
    Remark(Remark),
    Done(Box<Details>, Option<Outcome>),
}

pub(super) struct Task {
    /// As it was when the stage began.
    pub(super) goal: Arc<Goal>,
    pub(super) record: Record,
    pub(super) others: OtherGoals,
    pub(super) stop: Cancel,
}

impl Task {
    pub(super) fn perform(self, services: &Services, sender: &SyncSender<(Arc<Goal>, Message)>) {
        let Self {
            goal,
            mut record,
            others,
            stop,
        } = self;
        // Sending fails only where the run has already failed, or for a line that a later one replaces.
        let tell = |remark| match remark {
            Remark::Activity(_) => {
                drop(sender.try_send((Arc::clone(&goal), Message::Remark(remark))))
            }
            Remark::Notice(_) => drop(sender.send((Arc::clone(&goal), Message::Remark(remark)))),
        };
        let stage = || {
            stages::perform(
                services,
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
        drop(sender.send((goal, Message::Done(Box::new(record.details), outcome))));
    }
}
