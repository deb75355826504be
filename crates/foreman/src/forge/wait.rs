//! How long a forge is waited for. Each limit is on the sum of the pauses between looks.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use waypost_core::Cancel;
use waypost_core::text::counted;
use waypost_process::Launcher;

use super::ForgeError;
use crate::sync::lock;

/// How long one request is tried.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// While the forge does not answer.
    pub(super) outage: Duration,
    /// While it asks us to wait.
    pub(super) rate_limit: Duration,
}

/// Before any work has started.
pub(super) const FIRST_CONTACT: Patience = Patience {
    outage: Duration::from_millis(500),
    rate_limit: Duration::from_secs(60),
};
pub(super) const AT_WORK: Patience = Patience {
    outage: Duration::from_secs(7),
    rate_limit: Duration::from_secs(15 * 60),
};
/// For a push to show in its pull request.
pub(super) const PUSH: Duration = Duration::from_secs(3);
/// For a first check, which until it starts looks the same as none.
pub(super) const LIKELY_CHECK: Duration = Duration::from_secs(30);
/// The same, where nothing suggests that there are checks.
pub(super) const UNLIKELY_CHECK: Duration = Duration::from_millis(700);
pub(super) const CHECKS: Duration = Duration::from_secs(60 * 60);
/// For the forge to work out that it can merge.
pub(super) const MERGEABLE: Duration = Duration::from_secs(30);
pub(super) const QUEUE: Duration = Duration::from_secs(10 * 60);

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// So that `Retry-After: 0` uses up patience too.
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);

pub(super) struct Pacer {
    launcher: Launcher,
    /// What the forge has asked for. It holds for the requests of every goal.
    silence: Mutex<Option<Silence>>,
    /// Tests replace it.
    pub(super) sleep: fn(&Cancel, Duration),
}

#[derive(Clone, PartialEq)]
struct Silence {
    since: Instant,
    length: Duration,
    /// The refusal that asked for it.
    said: String,
}

impl Silence {
    fn left(&self) -> Duration {
        self.length.saturating_sub(self.since.elapsed())
    }
}

impl Pacer {
    pub(super) fn new(launcher: Launcher) -> Self {
        Self {
            launcher,
            silence: Mutex::default(),
            sleep: Cancel::sleep,
        }
    }

    pub(super) fn wait(&self) -> Wait<'_> {
        Wait {
            pacer: self,
            waited: Duration::ZERO,
        }
    }

    /// Has [`Wait::out_silence`] hold back every request for `length`.
    pub(super) fn keep_silent(&self, length: Duration, said: String) {
        let mut silence = lock(&self.silence);
        if silence.as_ref().is_none_or(|it| it.left() < length) {
            *silence = Some(Silence {
                since: Instant::now(),
                length: length.max(SHORTEST_SILENCE),
                said,
            });
        }
    }

    fn silence(&self) -> Option<Silence> {
        lock(&self.silence).clone()
    }
}

/// The pauses between looks at one thing.
pub(super) struct Wait<'a> {
    pacer: &'a Pacer,
    waited: Duration,
}

impl Wait<'_> {
    /// Pauses for twice as long as before and says true, unless the pauses have reached `limit`.
    pub(super) fn within(&mut self, limit: Duration) -> Result<bool, ForgeError> {
        if self.waited >= limit {
            return Ok(false);
        }
        self.pause((self.waited + FIRST_PAUSE).min(LONGEST_PAUSE))?;
        Ok(true)
    }

    /// Returns once the forge takes requests again. Fails at once if that is later than `limit`.
    pub(super) fn out_silence(&mut self, limit: Duration) -> Result<(), ForgeError> {
        while let Some(silence) = self.pacer.silence() {
            let (left, said) = (silence.left(), &silence.said);
            if self.waited.saturating_add(left) > limit {
                let left = in_words(left);
                return Err(ForgeError::new(format!("{said}; try again in {left}")));
            } else if !left.is_zero() {
                self.pacer.launcher.tell_of_wait(&format!(
                    "The forge has reached its rate limit, so waypost waits for {}. It said: {said}",
                    in_words(left)
                ));
            }
            self.pause(left)?;
            lock(&self.pacer.silence).take_if(|it| *it == silence);
        }
        Ok(())
    }

    fn pause(&mut self, pause: Duration) -> Result<(), ForgeError> {
        let (cancel, sleep) = (self.pacer.launcher.cancel(), self.pacer.sleep);
        sleep(cancel, pause);
        self.waited += pause;
        match cancel.is_requested() {
            true => Err(ForgeError::new("interrupted")),
            false => Ok(()),
        }
    }
}

/// Rounded up.
fn in_words(time: Duration) -> String {
    match time.as_secs_f64().ceil().max(1.0) as usize {
        seconds @ ..60 => counted(seconds, "second"),
        seconds => counted(seconds.div_ceil(60), "minute"),
    }
}
