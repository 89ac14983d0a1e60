//! A request that began a thread here and is run on another host. This stands in for its journal.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::letter::{Kind, Letter};
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;
use crate::store::{self, V1};

/// How many of the latest requests count as recent.
const MOST_RECENT: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Abroad {
    v: V1,
    pub request: Letter,
    pub result: Option<Letter>,
    /// Where the result was delivered, from the home.
    pub path: Option<Utf8PathBuf>,
}

impl Abroad {
    pub fn read(home: &Home, thread: Id) -> Result<Option<Self>> {
        store::load(&home.request_abroad(thread))
    }

    /// The threads of all such requests, newest first.
    pub fn all(home: &Home) -> Result<impl Iterator<Item = Id> + use<>> {
        Ok(store::list(&home.requests_abroad())?
            .into_iter()
            .rev()
            .filter_map(|path| path.file_stem()?.parse().ok()))
    }

    /// The first few of [`Self::all`], for a search whose cost must not grow with the years.
    pub fn recent(home: &Home) -> Result<impl Iterator<Item = Id> + use<>> {
        Ok(Self::all(home)?.take(MOST_RECENT))
    }

    /// The recent requests that have no result, each as its thread and its agent.
    pub fn unanswered(home: &Home) -> Result<Vec<(Id, Name)>> {
        let mut unanswered = Vec::new();
        for thread in Self::recent(home)? {
            if let Some(abroad) = store::load_if_sound::<Self>(&home.request_abroad(thread))?
                && abroad.result.is_none()
            {
                unanswered.push((thread, abroad.request.to));
            }
        }
        Ok(unanswered)
    }

    /// Records a request that is about to leave, unless that has been done.
    pub fn record_request(home: &Home, thread: Id, request: Letter) -> Result<()> {
        let abroad = Self {
            v: V1,
            request,
            result: None,
            path: None,
        };
        store::create(&home.request_abroad(thread), store::json(&abroad)?)?;
        Ok(())
    }

    /// Records a letter that has been delivered, if it is the result of such a request. `path` is
    /// `None` for one that had come before.
    pub fn record_result(home: &Home, letter: &Letter, path: Option<Utf8PathBuf>) -> Result<()> {
        if letter.kind == Kind::Result
            && let Some(thread) = letter.thread
            && let Some(mut abroad) = Self::read(home, thread)?
            && abroad.request.id == letter.in_reply_to
            && (path.is_some() || abroad.result.is_none())
        {
            abroad.result = Some(letter.clone());
            abroad.path = path.or(abroad.path);
            store::update(&home.request_abroad(thread), &store::json(&abroad)?)?;
        }
        Ok(())
    }
}
