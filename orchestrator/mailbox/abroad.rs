//! A request that began a thread here and is run on another host. This stands in for its journal.

use anyhow::Result;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Kind, Letter};
use crate::home::Home;
use crate::id::Id;
use crate::name::Name;
use crate::store::{self, V1};

const LATEST: usize = 100;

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

    /// The threads, newest first.
    pub fn all(home: &Home) -> Result<impl Iterator<Item = Id> + use<>> {
        Ok(store::list(&home.requests_abroad())?
            .into_iter()
            .rev()
            .filter_map(|path| path.file_stem()?.parse().ok()))
    }

    /// Those of the latest that have no result, each with its agent.
    pub fn unanswered(home: &Home) -> Result<Vec<(Id, Name)>> {
        let open = |id| {
            Self::read(home, id)
                .ok()?
                .filter(|it| it.result.is_none())
                .map(|it| (id, it.request.to))
        };
        Ok(Self::all(home)?.take(LATEST).filter_map(open).collect())
    }

    pub fn leaves(home: &Home, thread: Id, request: Letter) -> Result<()> {
        store::create(
            &home.request_abroad(thread),
            store::json(&Self {
                v: V1,
                request,
                result: None,
                path: None,
            })?,
        )
        .map(drop)
    }

    /// Notes a letter that has been delivered, if it is the result of such a request.
    pub fn hear(home: &Home, letter: &Letter, path: Option<Utf8PathBuf>) -> Result<()> {
        let Some(thread) = letter.thread.filter(|_| letter.kind == Kind::Result) else {
            return Ok(());
        };
        let Some(it) = Self::read(home, thread)?.filter(|it| it.request.id == letter.in_reply_to)
        else {
            return Ok(());
        };
        store::update(
            &home.request_abroad(thread),
            &store::json(&Self {
                result: Some(letter.clone()),
                path: path.or(it.path),
                ..it
            })?,
        )
    }
}
