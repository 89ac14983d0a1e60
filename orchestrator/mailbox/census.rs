//! Counting an inbox without a look at each of its files.

use anyhow::Result;

use super::files::{Pending, id_in, sort_oldest_first};
use super::inbox::Inbox;
use crate::store;

/// What lies in an inbox, as far as the names tell. An inbox that nobody empties holds thousands of
/// replies, and asking the disk about each would take longer than all the rest of a `status`.
#[derive(Default)]
pub struct Census {
    /// How many results and notices the runtime has delivered.
    replies: usize,
    /// All the rest, oldest first.
    pub others: Vec<Pending>,
}

impl Inbox {
    pub fn census(&self) -> Result<Census> {
        let mut census = Census::default();
        store::for_each_name_in(&self.folder, |name| {
            if name.to_str().is_some_and(is_plainly_a_reply) {
                census.replies += 1;
            } else {
                census.others.extend(self.pending_named(name));
            }
        })?;
        sort_oldest_first(&mut census.others);
        Ok(census)
    }
}

impl Census {
    pub fn total(&self) -> usize {
        self.replies + self.others.len()
    }
}

/// Whether this is `<id>.<kind>-from-<sender>.json`, with nothing that a copy's name would add.
fn is_plainly_a_reply(name: &str) -> bool {
    let Some((_, rest)) = name.split_once('.') else {
        return false;
    };
    let sender = ["result-from-", "notice-from-"]
        .iter()
        .find_map(|kind| rest.strip_prefix(kind)?.strip_suffix(".json"));
    let is_plain = |c: char| c.is_alphanumeric() || c == '-';
    sender.is_some_and(|sender| sender.chars().all(is_plain)) && id_in(name).is_some()
}
