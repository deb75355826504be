//! Reading many small files is bound by system calls, which scale with cores.

use std::num::NonZero;
use std::sync::Mutex;
use std::thread;

/// Items are handed out this many at a time. Fewer are not worth a thread.
const BATCH: usize = 64;

/// `work` done on every item, with the results in the items' order.
pub(crate) fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    if items.len() <= BATCH {
        return items.iter().map(work).collect();
    }
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let batches = Mutex::new(items.chunks(BATCH).zip(results.chunks_mut(BATCH)));
    let next = || batches.lock().ok()?.next();
    let worker = || {
        while let Some((items, results)) = next() {
            for (item, result) in items.iter().zip(results) {
                *result = Some(work(item));
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        for _ in 1..cores.min(items.len() / BATCH) {
            // A thread that cannot start only leaves more for the others.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    #[expect(
        clippy::filter_map_identity,
        reason = "unlike `flatten`, this reuses the allocation"
    )]
    results.into_iter().filter_map(|result| result).collect()
}
