//! What all the runs of one worker share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::budget::Budget;
use crate::changes::ToolWrites;
use crate::home::Home;
use crate::id::Id;
use crate::live::Hub;
use crate::mailbox::{Posted, alert};
use crate::mcp::Servers;
use crate::model::{Client, Outages};
use crate::team::LatestTeam;

pub struct Engine {
    pub home: Home,
    pub team: Arc<LatestTeam>,
    pub outages: Outages,
    pub servers: Servers,
    pub hub: Hub,
    pub(super) budget: Budget,
    pub(super) client: Client,
    pub(super) tool_writes: ToolWrites,
    /// This is called with each letter that a run has put in an inbox.
    pub(super) on_delivery: Box<dyn Fn(&Posted) + Send + Sync>,
    /// The subjects of which the owner is known to have been told, which saves asking the disk.
    alerted: Mutex<HashSet<String>>,
    file_changes: Mutex<()>,
    is_handing_over: AtomicBool,
}

impl Engine {
    pub fn new(
        team: Arc<LatestTeam>,
        on_delivery: impl Fn(&Posted) + Send + Sync + 'static,
    ) -> Self {
        let snapshot = team.last_read();
        Self {
            home: snapshot.home.clone(),
            team,
            outages: Outages::new(&snapshot.home),
            servers: Servers::default(),
            hub: Hub::default(),
            budget: Budget::new(&snapshot.home, &snapshot.settings),
            client: Client::default(),
            tool_writes: ToolWrites::default(),
            on_delivery: Box::new(on_delivery),
            alerted: Mutex::default(),
            file_changes: Mutex::default(),
            is_handing_over: AtomicBool::new(false),
        }
    }

    /// Makes runs rest before their next step, so that another worker can take them up.
    pub fn hand_over(&self) {
        self.is_handing_over.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_handing_over(&self) -> bool {
        self.is_handing_over.load(Ordering::Relaxed)
    }

    /// Forgets what would otherwise grow or go stale in a worker that runs for months.
    pub fn forget_the_past(&self) {
        self.alerted().clear();
        let team = self.team.last_read();
        self.budget.under(&team.settings).forget_other_days();
    }

    /// A run holds this from reading a file until its changed copy is in place, so that two runs
    /// can't lose each other's change.
    pub(super) fn lock_file_changes(&self) -> MutexGuard<'_, ()> {
        self.file_changes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the owner once of each subject, and returns where a new notice lies.
    pub(super) fn alert(
        &self,
        subject: &str,
        thread: Option<Id>,
        body: &str,
    ) -> Result<Option<Utf8PathBuf>> {
        if self.alerted().contains(subject) {
            return Ok(None);
        }
        let notice = alert::once(&self.home, subject, thread, body)?;
        self.alerted().insert(subject.to_owned());
        Ok(notice)
    }

    /// Ends a subject, so that the owner is told again if it comes back.
    pub(super) fn clear_alert(&self, subject: &str) -> Result<()> {
        self.alerted().remove(subject);
        alert::clear(&self.home, subject)
    }

    fn alerted(&self) -> MutexGuard<'_, HashSet<String>> {
        self.alerted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
