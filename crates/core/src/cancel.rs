use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A request to stop, shared between whoever asks and the work that must listen.
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    flag: Arc<AtomicBool>,
    /// A request of one of these counts too.
    others: Vec<Cancel>,
}

impl Cancel {
    /// Asks every holder of this handle to stop.
    pub fn request(&self) {
        self.flag.store(true, Ordering::SeqCst);
    }

    /// Whether stopping was asked for.
    pub fn is_requested(&self) -> bool {
        self.flag.load(Ordering::SeqCst) || self.others.iter().any(Self::is_requested)
    }

    /// The same handle, which also listens to `other`.
    #[doc(hidden)]
    #[must_use]
    pub fn or(mut self, other: &Self) -> Self {
        self.others.push(other.clone());
        self
    }

    /// Sleeps for `duration`, or less if stopping is asked for meanwhile.
    pub fn sleep(&self, duration: Duration) {
        let started = Instant::now();
        while let Some(left) = duration.checked_sub(started.elapsed())
            && !self.is_requested()
        {
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
    }
}

/// Wraps a flag that a signal handler sets.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self {
            flag,
            others: Vec::new(),
        }
    }
}
