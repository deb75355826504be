use std::sync::{Mutex, MutexGuard, PoisonError};

/// A stage that panicked is held and reported, so what it had locked is still of use to the rest.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
