//! What the worker knows of stuck work that no journal shows. The worker writes it for the views,
//! and finds it all out again if the file is lost.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::id::Id;
use crate::journal::Wait;
use crate::store::{self, V1};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Holds {
    v: V1,
    holds: Vec<Hold>,
    /// The runs that a crash cut off, and that are none of this worker's business.
    pub cut_off: Vec<Id>,
    /// The worker can't be asked whether it is awake, so it writes this file at every scan.
    pub has_no_socket: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Hold {
    wait: Wait,
    /// The letters or inboxes that it holds, from the home.
    paths: Vec<Utf8PathBuf>,
}

impl Holds {
    pub fn read(home: &Home) -> Result<Self> {
        Ok(store::load_cached(&home.holds())?.unwrap_or_default())
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        if self.is_empty() {
            return store::remove(&home.holds());
        }
        store::replace_unsynced(&home.holds(), &store::json(self)?)
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, path: &Utf8Path, wait: &Wait) {
        match self.holds.iter_mut().rfind(|hold| hold.wait == *wait) {
            Some(hold) => hold.paths.push(path.to_owned()),
            None => self.holds.push(Hold {
                wait: wait.clone(),
                paths: vec![path.to_owned()],
            }),
        }
    }

    /// Each held path, from the home, with what holds it.
    pub fn iter(&self) -> impl Iterator<Item = (&Utf8Path, &Wait)> {
        self.holds
            .iter()
            .flat_map(|hold| hold.paths.iter().map(|path| (path.as_path(), &hold.wait)))
    }
}
