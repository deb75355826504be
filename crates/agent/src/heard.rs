//! What the output of a preset or an ACP agent has told so far, in terms that suit them all.

use std::time::Duration;

use serde_json::Value;
use waypost_core::Timestamp;
use waypost_core::text::one_line;
use waypost_process::Control;

use crate::answer::Answer;
use crate::call::Then;
use crate::obstacle::Obstacle;
use crate::output::Tail;
use crate::{Activity, Tokens};

/// A longer wait is the caller's to manage: it can show it, and has other agents to turn to.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(60);
/// After a retry whose wait is not stated, this much silence is taken for a long one.
const UNSTATED_WAIT: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Heard {
    /// Whether the program got as far as speaking its dialect.
    pub(crate) started: bool,
    /// Whether the model said or did anything.
    pub(crate) worked: bool,
    /// Whether the turn came to its proper end.
    pub(crate) finished: bool,
    /// The model's final text.
    pub(crate) said: Tail,
    /// A verdict that the program checked against the schema.
    pub(crate) structured: Option<Answer>,
    /// What the program, never the model, said went wrong.
    pub(crate) error: String,
    pub(crate) obstacle: Option<Obstacle>,
    /// How often the conversation was too long, since the model last used a tool.
    overflows: u32,
    /// Whether letting it run on would be of no use.
    is_stuck: bool,
    pub(crate) retry_after: Option<Duration>,
    patience: Option<Duration>,
    pub(crate) session: Option<String>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) tokens: Option<Tokens>,
    pub(crate) activity: Option<String>,
    retry: Option<String>,
}

impl Heard {
    pub(crate) fn doing(&mut self, what: impl Into<String>) {
        self.answered();
        self.worked = true;
        self.activity = Some(what.into());
    }

    /// The model answers, so whatever stood in its way has gone.
    pub(crate) fn answered(&mut self) {
        (self.obstacle, self.patience, self.retry_after) = (None, None, None);
        self.error.clear();
    }

    /// A tool's name, with the most telling of its arguments.
    pub(crate) fn using(&mut self, tool: &Value, input: &Value) {
        let keys = ["command", "file_path", "filePath", "path", "pattern"];
        let object = keys.iter().find_map(|&key| input[key].as_str());
        self.doing(format!("{} {}", text(tool), object.unwrap_or_default()));
        self.overflows = 0;
    }

    /// The program reports an error, with its HTTP status if it names one.
    pub(crate) fn failed(&mut self, status: Option<u64>, error: &str) {
        self.finished = false;
        self.error = error.to_owned();
        match Obstacle::of(status, error) {
            Some(Obstacle::Limit(_)) => self.limited(None),
            // A retry may have said more.
            sorted => self.obstacle = sorted.or(self.obstacle),
        }
    }

    /// The program will shorten the conversation. That is paid for, and may never be enough.
    pub(crate) fn compacting(&mut self) {
        self.overflows += 1;
        self.is_stuck |= self.overflows >= 3;
    }

    /// The program will ask again by itself, after `wait` if it says so.
    pub(crate) fn retrying(&mut self, status: Option<u64>, error: &str, wait: Option<Duration>) {
        self.failed(status, error);
        let obstacle = *self.obstacle.get_or_insert(Obstacle::Outage);
        self.retry_after = wait.filter(|wait| *wait > LONGEST_OWN_WAIT);
        self.is_stuck |= self.retry_after.is_some()
            || matches!(obstacle, Obstacle::NoCredit | Obstacle::Limit(Some(_)));
        self.patience = wait.is_none().then_some(UNSTATED_WAIT);
        let when = wait.map_or(String::new(), |wait| {
            format!(" in {:.0} s", wait.as_secs_f64().ceil())
        });
        self.retry =
            (!self.is_stuck).then(|| format!("tries again{when} after: {}", one_line(error, 160)));
    }

    /// Tells what is new.
    pub(crate) fn pass_on(&mut self, tell: &mut dyn FnMut(Activity<'_>)) {
        self.activity
            .take()
            .inspect(|line| tell(Activity::Doing(line)));
        self.retry
            .take()
            .inspect(|line| tell(Activity::Retrying(line)));
    }

    /// Whether the program is to go on, and for how long in silence.
    pub(crate) fn steer(&self, control: &mut Control<'_>) -> Then {
        control.patience = self.patience;
        if self.is_stuck {
            Then::Stop
        } else {
            Then::GoOn
        }
    }

    /// A limit was reached. A reset time that was stated earlier still holds.
    pub(crate) fn limited(&mut self, reset_unix_seconds: Option<i64>) {
        let stated =
            reset_unix_seconds.map(|at| Timestamp::from_unix_millis(at.saturating_mul(1000)));
        if stated.is_some() || !matches!(self.obstacle, Some(Obstacle::Limit(_))) {
            self.obstacle = Some(Obstacle::Limit(stated));
        }
    }

    pub(crate) fn in_session(&mut self, id: &Value) {
        if let Some(id) = id.as_str().filter(|id| is_session_id(id)) {
            self.session = Some(id.to_owned());
        }
    }

    pub(crate) fn used(&mut self, input: &[&Value], output: &[&Value]) {
        let sum = |counts: &[&Value]| {
            let counts = counts.iter().filter_map(|count| count.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        *self.tokens.get_or_insert_default() += Tokens {
            input: sum(input),
            output: sum(output),
        };
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The id goes back into argv, so it must not be able to pass for an option.
pub(crate) fn is_session_id(id: &str) -> bool {
    id.len() <= 200
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(|c| c.is_ascii_graphic())
}
