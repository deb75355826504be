//! How long a forge is waited for. Each limit is on the sum of the pauses between looks.

use std::time::Duration;

use waypost_core::Cancel;

use super::ForgeError;

/// For a forge that does not answer, before any work has started.
pub(super) const FIRST_CONTACT: Duration = Duration::from_millis(500);
/// For one that stops answering.
pub(super) const OUTAGE: Duration = Duration::from_secs(7);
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

pub(super) struct Pacer {
    cancel: Cancel,
    /// Tests replace it.
    pub(super) sleep: fn(&Cancel, Duration),
}

impl Pacer {
    pub(super) fn new(cancel: Cancel) -> Self {
        let sleep = Cancel::sleep;
        Self { cancel, sleep }
    }

    pub(super) fn wait(&self) -> Wait<'_> {
        Wait {
            pacer: self,
            waited: Duration::ZERO,
        }
    }
}

/// Doubling pauses between looks at one thing.
pub(super) struct Wait<'a> {
    pacer: &'a Pacer,
    waited: Duration,
}

impl Wait<'_> {
    /// Pauses and says true, unless the pauses so far have reached `limit`.
    pub(super) fn within(&mut self, limit: Duration) -> Result<bool, ForgeError> {
        if self.waited >= limit {
            return Ok(false);
        }
        let Pacer { cancel, sleep } = self.pacer;
        let pause = (self.waited + FIRST_PAUSE).min(LONGEST_PAUSE);
        sleep(cancel, pause);
        self.waited += pause;
        if cancel.is_requested() {
            return Err(ForgeError::new("interrupted"));
        }
        Ok(true)
    }
}
