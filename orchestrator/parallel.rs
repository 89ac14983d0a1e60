//! Work side by side. What can't get a thread is done on the caller's, and a panic in any of it
//! goes on in the caller.

use std::thread::{self, Builder, ScopedJoinHandle};

/// The second runs on this thread.
pub fn both<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let thread = Builder::new().spawn_scoped(scope, &first);
        let second = second();
        (thread.map_or_else(|_| first(), join), second)
    })
}

pub fn each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for item in items {
            threads.push((item, Builder::new().spawn_scoped(scope, || work(item))));
        }
        threads
            .into_iter()
            .map(|(item, thread)| thread.map_or_else(|_| work(item), join))
            .collect()
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
