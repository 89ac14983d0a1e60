//! Telling a refusal of one request from a refusal of all, when the provider's words don't say.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::config::ModelId;
use crate::home::Home;
use crate::id::{Digest, Id};
use crate::store::{self, V1};

/// Once this many threads in a row have got the same refusal, it is taken to concern every request.
const MOST_THREADS: usize = 3;

/// A model's latest unexplained refusal. It is kept on disk, since each tick may have one letter.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Refusals {
    v: V1,
    words: String,
    /// The threads that have got it since the model last answered, or said anything else.
    threads: BTreeSet<Id>,
}

impl Refusals {
    /// Returns whether enough threads have got this refusal now. The caller keeps other writers
    /// out.
    pub fn add(home: &Home, model: &ModelId, thread: Id, cause: &str) -> Result<bool> {
        let path = path_of(home, model);
        let words = without_ids(cause);
        let earlier: Option<Self> = store::load_cached(&path)?;
        let mut refusals = earlier
            .filter(|earlier| earlier.words == words)
            .unwrap_or(Self {
                words,
                ..Self::default()
            });
        if refusals.threads.len() < MOST_THREADS {
            refusals.threads.insert(thread);
            store::replace_unsynced(&path, &store::json(&refusals)?)?;
        }
        Ok(refusals.threads.len() == MOST_THREADS)
    }

    pub fn forget(home: &Home, model: &ModelId) -> Result<()> {
        store::remove(&path_of(home, model))
    }
}

/// The same refusal may name another request or count each time.
fn without_ids(cause: &str) -> String {
    let words = cause.split_whitespace();
    let lasting: Vec<_> = words
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        .collect();
    lasting.join(" ")
}

fn path_of(home: &Home, model: &ModelId) -> Utf8PathBuf {
    home.refusals(Digest::of(model.to_string()).id())
}
