//! `serve`: the same work as a tick, for ever.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::client::{Update, attend};
use super::election;
use crate::home::Home;
use crate::live::{Business, Role};
use crate::stop::Stop;
use crate::store::{self, Flag, Lock};
use crate::team::{Current, LatestTeam};

/// The one `serve` of a home.
pub struct Server {
    team: Arc<LatestTeam>,
    _flag: Flag,
}

impl Server {
    pub fn take(home: Home) -> Result<Self> {
        store::never_make(home.root());
        election::upgrade_home(&home)?;
        // Two that start at once must not both find the role free.
        let _one_at_a_time = Lock::wait(&home.lock("starting"))?;
        if let Some(process) = Role::Server.holder(&home) {
            bail!(
                "another `orchestrator serve`, process {process}, has {} already, and one is \
                 enough",
                home.root()
            );
        }
        let team = LatestTeam::open(home.clone())?;
        Ok(Self {
            team,
            _flag: Role::Server.announce(&home)?,
        })
    }

    /// The team as it is now, with the last valid settings.
    pub fn current(&self) -> Current {
        self.team.subscribe()
    }

    /// Returns once the stop is asked for. If another process is the worker, that does the work
    /// until its own business is done, and then this one takes over.
    pub fn serve(&self, stop: &Stop, show: &mut dyn FnMut(&Update)) -> Result<()> {
        attend(&self.team, stop, &Business::Serve, &mut |update| {
            // The page and the chats follow edits, also while no worker here does it for them.
            if matches!(update, Update::Lull | Update::Unheard(_))
                && self.team.notice_edits()
                && let Err(error) = self.team.fresh()
            {
                tracing::warn!("{error:#}");
            }
            show(&update);
            ControlFlow::Continue(())
        })
    }
}
