//! The one stream of what happens. Each [`Event`] is numbered and appended to `events.jsonl`, which
//! the report reads, and the observer's [`News`] is derived from it.

use waypost_core::Clock;
use waypost_report::EventLog;

use crate::config::GoalId;
use crate::error::Result;
use crate::model::{Checkpoint, Fault, Outcome};
use crate::store::Layout;
use crate::view::{Proof, Standing};

/// What a shift tells as it goes, on the thread that called it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum News<'a> {
    /// A remark on the run as a whole.
    Notice(&'a str),
    /// A goal is about to be prepared, implemented, verified, committed, reviewed or merged.
    #[non_exhaustive]
    Started {
        /// The goal.
        goal: &'a Standing,
        /// A word for what is done, such as `implement`.
        activity: &'a str,
    },
    /// The latest line of an agent, or the check that is running.
    #[non_exhaustive]
    Activity {
        /// Whose it is.
        subject: Subject<'a>,
        /// One printable line.
        line: &'a str,
    },
    /// A goal's work was sent back.
    #[non_exhaustive]
    SentBack {
        /// The goal, with its faults.
        goal: &'a Standing,
        /// Where, in a few words.
        verdict: &'a str,
        /// The implementer's last words, where the checks found otherwise.
        said: Option<&'a str>,
        /// The telling part of the first failing command's output.
        output: Option<&'a str>,
    },
    /// A goal has failed, or waits on a person.
    Stopped(&'a Standing),
    /// A goal has passed.
    Passed(&'a Standing, &'a Proof),
}

/// What some activity is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The base, before any work.
    Base,
    /// One goal.
    Goal(&'a GoalId),
    /// The final audit.
    Audit,
}

#[derive(Debug)]
pub(super) enum Event {
    RunStarted,
    RunEnded {
        sentence: String,
    },
    Notice(String),
    Activity {
        topic: Topic,
        line: String,
    },
    AuditPassed,
    AuditFailed {
        culprit: GoalId,
    },
    /// With the goal as it stands afterwards.
    Goal(Box<Standing>, GoalEvent),
}

#[derive(Debug)]
pub(super) enum GoalEvent {
    Resumed,
    Edited,
    Started {
        activity: &'static str,
    },
    /// `said` are the implementer's last words.
    Moved {
        outcome: Outcome,
        said: String,
    },
    Stopped,
    Passed(Proof),
}

/// A [`Subject`] that is owned.
#[derive(Clone, Debug)]
pub(super) enum Topic {
    Base,
    Goal(GoalId),
    Audit,
}

#[derive(Debug)]
pub(super) struct EventStream {
    log: EventLog,
    clock: Clock,
    /// The number of the last event in the log.
    number: u64,
}

impl EventStream {
    pub(super) fn open(layout: &Layout, clock: Clock) -> Result<Self> {
        let log = EventLog::in_folder(&layout.run());
        Ok(Self {
            number: log.count()? as u64,
            log,
            clock,
        })
    }

    /// The observer hears of it even if the log cannot be written.
    pub(super) fn emit(&mut self, event: &Event, observer: &mut dyn FnMut(News<'_>)) -> Result<()> {
        let appended = event.as_logged(self.clock).map(|line| {
            self.number += 1;
            self.log.append(&line.with("seq", self.number))
        });
        event.tell(observer);
        Ok(appended.unwrap_or(Ok(()))?)
    }
}

impl Event {
    /// `None` for what matters only at the moment.
    fn as_logged(&self, clock: Clock) -> Option<waypost_report::Event> {
        let line = |kind| waypost_report::Event::new(clock.now(), kind);
        Some(match self {
            Self::RunStarted => line("run.start"),
            Self::RunEnded { sentence } => line("run.end").with_message(sentence),
            Self::Notice(text) => line("run.notice").with_message(text),
            Self::Activity { .. } => return None,
            Self::AuditPassed => line("audit.pass").with_status("pass"),
            Self::AuditFailed { culprit } => line("audit.fail")
                .with_status("fail")
                .with_message(culprit.as_str()),
            Self::Goal(goal, event) => {
                let (kind, detail) = event.as_logged(goal)?;
                let message = detail.map_or(goal.id.to_string(), |detail| {
                    format!("{}: {detail}", goal.id)
                });
                line(kind)
                    .with("goal", goal.id.as_str())
                    .with_message(message)
            }
        })
    }

    fn tell(&self, observer: &mut dyn FnMut(News<'_>)) {
        match self {
            Self::Notice(text) => observer(News::Notice(text)),
            Self::Activity { topic, line } => {
                let subject = match topic {
                    Topic::Base => Subject::Base,
                    Topic::Goal(id) => Subject::Goal(id),
                    Topic::Audit => Subject::Audit,
                };
                observer(News::Activity { subject, line });
            }
            Self::Goal(goal, GoalEvent::Resumed) => observer(News::Notice(&format!(
                "Resuming {} ({}).",
                goal.id, goal.status
            ))),
            Self::Goal(goal, GoalEvent::Started { activity }) => {
                observer(News::Started { goal, activity })
            }
            Self::Goal(goal, GoalEvent::Moved { outcome, said })
                if let Some(why) = outcome.rejection() =>
            {
                observer(News::SentBack {
                    goal,
                    verdict: why.at.verdict(),
                    said: Some(said.as_str())
                        .filter(|said| !said.is_empty() && why.at == Checkpoint::Checks),
                    output: why.faults.iter().find_map(Fault::output),
                })
            }
            Self::Goal(goal, GoalEvent::Stopped) => observer(News::Stopped(goal)),
            Self::Goal(goal, GoalEvent::Passed(proof)) => observer(News::Passed(goal, proof)),
            _ => {}
        }
    }
}

impl GoalEvent {
    /// Its type in the log, and what its message says after the goal's id.
    fn as_logged(&self, goal: &Standing) -> Option<(&'static str, Option<String>)> {
        let with = |kind, detail: &dyn std::fmt::Display| (kind, Some(detail.to_string()));
        let outcome = match self {
            Self::Resumed | Self::Started { .. } => return None,
            Self::Edited => return Some(("goal.edited", None)),
            Self::Stopped if goal.waiting => return Some(("goal.blocked", goal.detail.clone())),
            Self::Stopped => return Some(("goal.failed", goal.detail.clone())),
            Self::Passed(_) => return Some(("goal.passed", None)),
            Self::Moved { outcome, .. } => outcome,
        };
        Some(match outcome {
            Outcome::Prepared => ("goal.prepared", None),
            Outcome::TestsWritten(Some(_)) => ("tests.written", None),
            Outcome::TestsWritten(None) => ("tests.none", None),
            Outcome::Split => ("goal.split", None),
            Outcome::FoundOnBase(commit) | Outcome::LandedElsewhere(commit) => {
                with("goal.found", &commit.short())
            }
            Outcome::Implemented | Outcome::Escalated(_) => {
                with("agent.finished", &format!("attempt {}", goal.attempts))
            }
            Outcome::Verified(tree) => with("gate.pass", &format!("tree {}", tree.oid().short())),
            Outcome::Proposed => with("pr.opened", &format!("#{}", goal.pr.unwrap_or_default())),
            Outcome::Approved { by, .. } => {
                with("review.approved", &format!("{by:?}").to_lowercase())
            }
            Outcome::Integrated { commit, .. } => with("merge.verified", &commit.short()),
            Outcome::Landed(commit) => with("merge.landed", &commit.short()),
            Outcome::Proven => ("post_merge.pass", None),
            Outcome::Answered(_) => ("goal.answered", None),
            Outcome::Retried => ("goal.retried", None),
            Outcome::Renewed => ("goal.renewed", None),
            Outcome::Revised => ("goal.revised", None),
            Outcome::Stopped => ("goal.stopped", None),
            Outcome::TestsAccepted(_) => ("goal.tests_accepted", None),
            Outcome::Undone(hold) => with("goal.undone", &hold.detail),
            Outcome::Vouched(_) => ("goal.vouched", None),
            other => {
                let why = other.rejection()?;
                with(
                    "goal.sent_back",
                    &format!("{}: {}", why.at.verdict(), why.sentences().join("; ")),
                )
            }
        })
    }
}
