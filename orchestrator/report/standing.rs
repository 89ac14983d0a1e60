//! What a letter or a run is doing, and why it is stuck. Every view asks here, so no two disagree.
//!
//! Nothing here takes a lock, so a view that is slow or suspended holds up no work.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::id::Id;
use crate::journal::{History, Origin, State, Wait};
use crate::live::{Holds, Role};
use crate::mailbox::{Inbox, Status};
use crate::name::Name;
use crate::team::Team;

#[derive(Clone, PartialEq, Eq)]
pub enum Standing {
    /// Its run has not begun, and nothing holds it.
    Queued,
    /// Its run has not begun, because of this.
    Held(Wait),
    Running,
    Waiting(Wait),
    /// What it waited for is over, and no worker has taken it up yet.
    CanGoOn,
    /// Its worker died in the middle of a step, and no other has taken it up.
    CutOff,
    Ended(Status),
}

/// A [`Standing`] in one word, as JSON gives it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Pending,
    Running,
    Waiting,
    Ok,
    Failed,
}

/// One look at a home, with what the worker has written down for it.
pub struct Look<'a> {
    team: &'a Team,
    /// What holds each letter, by its path from the home.
    holds: HashMap<Utf8PathBuf, Wait>,
    cut_off: Vec<Id>,
}

impl Standing {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Queued | Self::Held(_) => Stage::Pending,
            Self::Running => Stage::Running,
            Self::Waiting(_) | Self::CanGoOn | Self::CutOff => Stage::Waiting,
            Self::Ended(Status::Ok) => Stage::Ok,
            Self::Ended(Status::Failed) => Stage::Failed,
        }
    }

    pub fn wait(&self) -> Option<&Wait> {
        match self {
            Self::Held(wait) | Self::Waiting(wait) => Some(wait),
            _ => None,
        }
    }

    /// The wait, if the owner may have to act to end it.
    pub fn hold(&self) -> Option<&Wait> {
        self.wait().filter(|wait| wait.is_hold())
    }

    /// Why it stands still, if it does.
    pub fn why(&self) -> Option<String> {
        match self {
            Self::Held(wait) | Self::Waiting(wait) => Some(wait.to_string()),
            Self::CanGoOn => Some("can go on at the next tick".into()),
            Self::CutOff => Some("was cut off".into()),
            Self::Queued | Self::Running | Self::Ended(_) => None,
        }
    }
}

impl<'a> Look<'a> {
    /// The worker's file is only a hint, so a look goes without one that it can't read.
    pub fn at(team: &'a Team) -> Self {
        let written = Holds::read(&team.home).unwrap_or_default();
        let holds = written
            .iter()
            .map(|(path, wait)| (path.to_owned(), wait.clone()))
            .collect();
        Self {
            team,
            holds,
            cut_off: written.cut_off,
        }
    }

    /// The standing of a letter that has no run yet, pending or claimed.
    pub fn of_letter(&self, agent: &Name, path: &Path) -> Standing {
        let pause = Wait::Paused(agent.clone());
        if !pause.is_over(self.team) {
            return Standing::Held(pause);
        }
        match Utf8Path::from_path(path).and_then(|path| self.hold_on(path)) {
            Some(wait) => Standing::Held(wait.clone()),
            None => Standing::Queued,
        }
    }

    /// What the worker found to hold the letter at this path, unless that is over.
    pub fn hold_on(&self, path: &Utf8Path) -> Option<&Wait> {
        let wait = self.holds.get(self.team.home.relative(path))?;
        (!wait.is_over(self.team)).then_some(wait)
    }

    pub fn of_run(&self, run: &State) -> Standing {
        if let Some(ending) = run.ending() {
            return Standing::Ended(ending.status());
        }
        // A full disk may have kept the run from journalling that it has stopped.
        let inbox = Inbox::of(&self.team.home, &run.start.agent);
        if let Some(file) = run.start.file()
            && let Some(repair) = self.hold_on(&inbox.claimed(run.id, file).path)
        {
            return Standing::Waiting(repair.clone());
        }
        match &run.wait {
            Some(wait) if wait.is_for_another_call() && !self.has_worker() => Standing::CanGoOn,
            Some(wait) if wait.is_over(self.team) => Standing::CanGoOn,
            Some(wait) => Standing::Waiting(wait.clone()),
            None => self.of_run_in_mid_step(run),
        }
    }

    /// The standing of a request as whoever waits for its result sees it: if it waits for a
    /// handoff that is held, at any depth, that hold is its own.
    pub fn of_request(&self, run: &State) -> Result<Standing> {
        let own = self.of_run(run);
        if own.wait().is_none() || own.hold().is_some() {
            return Ok(own);
        }
        let handoffs = run
            .handoffs()
            .map(|(_, handoff)| (&handoff.to, handoff.letter));
        let joined = run.start.joined().map(|other| (&run.start.agent, other));
        for (agent, letter) in handoffs.chain(joined) {
            if let Some(deeper) = self.find(agent, letter)?
                && let Some(hold) = deeper.hold()
            {
                return Ok(Standing::Waiting(hold.clone()));
            }
        }
        Ok(own)
    }

    /// Like [`Self::of_request`], for a letter that the runtime delivered to this agent, whether
    /// or not its run has begun. Gives `None` if the letter has been taken out of the inbox.
    pub fn find(&self, agent: &Name, letter: Id) -> Result<Option<Standing>> {
        let home = &self.team.home;
        // It is looked for in the order in which it moves, so one that moves meanwhile is found.
        let path = Inbox::of(home, agent).path_of(letter)?;
        match History::read(home, letter)? {
            Some(history) => Ok(Some(self.of_request(&history.state)?)),
            None => Ok(path.map(|path| self.of_letter(agent, &path))),
        }
    }

    fn of_run_in_mid_step(&self, run: &State) -> Standing {
        if !run.has_crashed() {
            return Standing::Queued;
        }
        let is_left_alone = match run.start.origin {
            Origin::Letter { .. } => self.cut_off.contains(&run.id),
            Origin::Parent(parent) => self.cut_off.contains(&parent),
        };
        if self.has_worker() && !is_left_alone {
            return self
                .wait_of_children(run)
                .map_or(Standing::Running, Standing::Waiting);
        }
        // Its worker may have finished the step and gone since the journal was read.
        match History::read(&self.team.home, run.id) {
            Ok(Some(now)) if now.state.lines != run.lines => self.of_run(&now.state),
            _ => Standing::CutOff,
        }
    }

    /// A run keeps its lane while its personas wait for other calls, and journals nothing of that.
    fn wait_of_children(&self, run: &State) -> Option<Wait> {
        let children = run
            .children()
            .filter_map(|(_, child)| History::read(&self.team.home, child.run).ok()?);
        let open = children.filter(|child| child.state.ending().is_none());
        let waits: Option<Vec<_>> = open
            .map(|child| child.state.wait.filter(Wait::is_for_another_call))
            .collect();
        waits?.pop()
    }

    fn has_worker(&self) -> bool {
        Role::Worker.is_filled(&self.team.home)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Ok => "ok",
            Self::Failed => "failed",
        })
    }
}
