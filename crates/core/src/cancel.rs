use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A request to stop, shared between whoever asks and the work that must listen.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks every holder of this handle to stop.
    pub fn request(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Whether stopping was asked for.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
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
        Self(flag)
    }
}
