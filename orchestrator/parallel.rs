//! Work side by side. What can't get a thread is done on the caller's, and a panic in any of it
//! goes on in the caller.

use std::thread::{self, Builder, ScopedJoinHandle};
use std::{io, panic};

/// Runs `first` on a new thread, and `second` on this one.
pub fn both<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let spawned = Builder::new().spawn_scoped(scope, &first);
        let second_result = second();
        (join_or_run(spawned, &first), second_result)
    })
}

/// Works on each item on a thread of its own, and returns the results in the items' order.
pub fn each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            threads.push(Builder::new().spawn_scoped(scope, || work(item)));
        }
        items
            .iter()
            .zip(threads)
            .map(|(item, spawned)| join_or_run(spawned, || work(item)))
            .collect()
    })
}

/// Like [`each`], for many small items. They are shared out among the cores.
pub fn on_all_cores<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let shares: Vec<_> = items.chunks(items.len().div_ceil(cores).max(1)).collect();
    let results = each(&shares, |share| share.iter().map(&work).collect::<Vec<_>>());
    results.into_iter().flatten().collect()
}

/// Waits for a thread or, if it could not be started, does its work here.
fn join_or_run<T>(spawned: io::Result<ScopedJoinHandle<'_, T>>, work: impl FnOnce() -> T) -> T {
    match spawned {
        Ok(thread) => thread
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload)),
        Err(_) => work(),
    }
}
