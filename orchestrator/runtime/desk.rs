//! One pass by one agent: take up what it had claimed, then work through its inbox.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::Scope;
use super::queue::Queue;
use crate::journal::{Journal, Wait, holds};
use crate::mailbox::{Filed, Inbox, Pending};
use crate::run::{Event, Rest, Run, Shift};
use crate::store::Lock;
use crate::{clock, problem};

/// Another process that only looks in is gone after a few knocks. One that stays will see to the
/// inbox itself.
const KNOCKS: u32 = 10;
const BETWEEN_KNOCKS: Duration = Duration::from_millis(10);
/// A long queue is scanned again, for urgent letters, once the work has taken this many times as
/// long as the scan.
const WORK_PER_SCAN: u32 = 100;

/// Each does all that those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Only what is new in the inbox.
    Mail,
    /// Claimed letters, then the inbox.
    First,
    /// Once the team has gone quiet. Only now are deadlines enforced and stubborn runs tried.
    Late,
}

pub struct Desk<'a> {
    pub(super) shift: Shift<'a>,
    pub(super) scope: Scope,
    pub(super) inbox: Inbox,
    pub(super) tray: Tray,
    /// Runs share it. One that is suspected of crashing the process takes it alone, so that no
    /// other is blamed.
    floor: &'a RwLock<()>,
}

/// What an agent remembers from one pass to the next.
#[derive(Default)]
pub struct Tray {
    pub queue: Queue,
    /// What lay in the inbox at the start of the tick, or at the last heartbeat.
    pub stock: HashSet<Pending>,
    /// Whether any run got further, which may have made work for others.
    pub moved: bool,
    pub is_busy_elsewhere: bool,
    holds: Vec<Wait>,
    /// What went wrong on this machine, by file. It is not tried again in this tick.
    broken: Vec<(PathBuf, Wait)>,
    disk_is_full: bool,
}

impl Tray {
    /// An inbox that can't be listed is reported by the next pass.
    pub fn take_stock(&mut self, inbox: &Inbox) {
        self.stock = inbox.pending().unwrap_or_default().into_iter().collect();
    }

    pub fn holds(&self) -> impl Iterator<Item = &Wait> {
        self.holds
            .iter()
            .chain(self.broken.iter().map(|(_, wait)| wait))
    }

    pub fn look_again(&self) -> Option<Instant> {
        self.queue.look_again
    }
}

impl<'a> Desk<'a> {
    pub fn work(
        shift: Shift<'a>,
        scope: Scope,
        floor: &'a RwLock<()>,
        mut tray: Tray,
        pass: Pass,
    ) -> Tray {
        tray.queue.reconsider(pass != Pass::Mail);
        // What a tick leaves to the next one, `serve` has to come back to.
        if scope == Scope::Forever {
            tray.queue.renew_patience();
            if pass != Pass::Mail {
                tray.broken = Vec::new();
                tray.disk_is_full = false;
            }
        }
        let mut desk = Self {
            shift,
            scope,
            inbox: Inbox::of(shift.home(), &shift.agent.name),
            tray,
            floor,
        };
        desk.guarded(desk.inbox.folder.clone().as_std_path(), |desk| {
            desk.attend_to(pass)
        });
        desk.tray
    }

    fn attend_to(&mut self, pass: Pass) -> Result<()> {
        let mut sweep = pass != Pass::Mail;
        while let Some(attendance) = self.attend()? {
            let visit = self.is_visit().then(|| self.inbox.visit()).transpose()?;
            if std::mem::take(&mut sweep) {
                self.tray.holds.clear();
                for claim in self.inbox.active()? {
                    self.guarded(claim.path.as_std_path(), |desk| desk.take_up(&claim, pass));
                }
            }
            self.drain()?;
            let holds: Vec<_> = self.tray.holds().cloned().collect();
            // Work on one thread learns nothing of what holds the others.
            if !matches!(self.scope, Scope::Thread(_)) || !holds.is_empty() {
                holds::write(self.shift.home(), &self.inbox.name, &holds)?;
            }
            drop((visit, attendance));
            // A process that was turned away relies on this last look.
            if !self.can_go_on() || self.tray.queue.scan(&self.inbox)?.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn attend(&mut self) -> Result<Option<[Lock; 2]>> {
        self.inbox.make()?;
        let mut knocks = 0;
        while knocks < KNOCKS {
            // A process that came for some letters only won't see to the rest, so wait for it to
            // go.
            knocks = if !self.is_visit() && self.inbox.has_visitor() {
                0
            } else {
                knocks + 1
            };
            let attendance = self.inbox.post().take()?;
            self.tray.is_busy_elsewhere = attendance.is_none();
            if attendance.is_some() || self.shift.engine.stop.sleep(BETWEEN_KNOCKS).is_err() {
                return Ok(attendance);
            }
        }
        Ok(None)
    }

    fn drain(&mut self) -> Result<()> {
        while self.can_go_on() {
            let began = clock::instant();
            let letters = self.tray.queue.scan(&self.inbox)?;
            let stale_at = began + began.elapsed() * WORK_PER_SCAN;
            if letters.is_empty() {
                break;
            }
            for letter in &letters {
                self.guarded(&letter.path, |desk| desk.take(letter));
                if letter.is_there() {
                    self.tray.queue.leave(letter);
                }
                if clock::instant() > stale_at {
                    break;
                }
            }
        }
        Ok(())
    }

    fn is_visit(&self) -> bool {
        matches!(self.scope, Scope::Once | Scope::Thread(_))
    }

    fn can_go_on(&self) -> bool {
        !self.tray.disk_is_full
            && !self.shift.team().is_superseded()
            && self.shift.engine.stop.check().is_ok()
    }

    /// Whatever goes wrong with one file, even a bug of ours, stops only that file.
    pub(super) fn guarded(&mut self, file: &Path, work: impl FnOnce(&mut Self) -> Result<()>) {
        if !self.can_go_on() || self.tray.broken.iter().any(|(broken, _)| broken == file) {
            return;
        }
        let panicked = |_| {
            Err(anyhow!(
                "orchestrator crashed on {}; this is a bug, and worth reporting",
                file.display()
            ))
        };
        if let Err(error) = catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(panicked) {
            self.tray.disk_is_full |= problem::is_disk_full(&error);
            self.tray
                .broken
                .push((file.to_owned(), Wait::Repair(problem::explain(&error))));
        }
    }

    /// Takes up a journal, lets `prepare` add to it, drives the run, and files its letter if it
    /// ends.
    pub(super) fn resume(
        &mut self,
        claim: &Filed,
        journal: Journal<'a>,
        prepare: impl FnOnce(&mut Run<'a>) -> Result<()>,
    ) -> Result<()> {
        let shift = self.shift;
        let alone = journal.state().has_crashed() && journal.state().crashes > 0;
        self.drive(claim, alone, || {
            let mut run = Run::resume(shift, journal)?;
            prepare(&mut run).map(|()| run)
        })
    }

    pub(super) fn drive(
        &mut self,
        claim: &Filed,
        alone: bool,
        open: impl FnOnce() -> Result<Run<'a>>,
    ) -> Result<()> {
        let _alone = alone.then(|| self.floor.write().unwrap_or_else(PoisonError::into_inner));
        let _shared = (!alone).then(|| self.floor.read().unwrap_or_else(PoisonError::into_inner));
        let mut run = open()?;
        let steps = run.state().steps;
        match run.drive()? {
            Rest::Waiting(wait) => {
                self.tray.moved |= run.state().steps > steps;
                self.hold(wait)
            }
            Rest::Finished(ending) => {
                self.tray.moved = true;
                // A trial that fails is a finding, and nothing to retry.
                if ending.is_failure() && !run.state().start.is_trial() {
                    self.inbox.set_aside(claim)
                } else {
                    self.inbox.archive(claim.path.as_std_path())
                }
                .map(drop)
            }
        }
    }

    pub(super) fn hold(&mut self, wait: Wait) -> Result<()> {
        if wait.is_hold() && !self.tray.holds.contains(&wait) {
            self.tray.holds.push(wait.clone());
            self.shift.report(&wait)?;
            self.shift.tell(Event::Held(&wait));
        }
        Ok(())
    }
}
