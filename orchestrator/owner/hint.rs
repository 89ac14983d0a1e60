//! Telling whoever works the home that a file has changed.

use crate::home::Home;
use crate::id::Id;
use crate::problem::explain;
use crate::runtime;

/// The change is on disk already, where the next scan finds it. So a hint that is lost is no error.
pub(super) fn hint(home: &Home, thread: Option<Id>) {
    if let Err(error) = runtime::ring(home) {
        tracing::warn!(?thread, "can't wake `serve`: {}", explain(&error));
    }
}
