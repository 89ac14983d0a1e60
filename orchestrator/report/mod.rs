//! Views of the files, computed once for every edge. Nothing here writes more than a cache.

pub mod activity;
pub mod changes;
pub mod cost;
pub mod digest;
pub mod exchange;
pub mod failures;
pub mod find;
pub mod forecast;
pub mod glance;
pub mod links;
pub mod open_work;
pub mod projects;
pub mod reminders;
pub mod schedule;
pub mod stalls;
pub mod standing;
pub mod status;
pub mod steps;
pub mod strays;
pub mod threads;
pub mod told;
pub mod trace;
pub mod transcript;

use crate::journal::History;
use crate::outside::Mark;

/// The mark of a text that quotes these runs. It gives no address, since their models may have made
/// those up.
fn mark_of<'a>(runs: impl IntoIterator<Item = &'a History>) -> Option<Mark> {
    let mark = runs.into_iter().find_map(|run| run.state.mark.as_ref())?;
    Some(Mark::new(&mark.source))
}
