//! Turning the slots that are due into letters, each exactly once.

use anyhow::{Result, anyhow, bail};
use chrono::TimeDelta;

use super::log::{self, SlotLog};
use super::probe::Measure;
use super::{AgentRoutine, Fired, GRACE, Position, Skip, SlotEvent, withdraw};
use crate::clock::{self, Time};
use crate::id::Id;
use crate::mailbox::alert;
use crate::problem::{self, Misuse};
use crate::stop::Stopped;
use crate::store;
use crate::team::{Agent, Pauses, Team};

/// Missed slots are counted up to this many, so that a clock that is years out costs no time.
const MOST_COUNTED: usize = 10_000;

/// Whether a heartbeat's probe has just been run. A probe may hang, so it runs apart from the
/// firing, and under no lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Probed {
    Yes,
    No,
}

/// How far a routine got.
enum Advanced {
    UpToDate,
    /// A slot is due, and can't be decided before the probe has run.
    NeedsProbe,
}

/// Deals with all that is due for these agents. For one that is paused, time passes as if nothing
/// were running.
pub fn fire(team: &Team, agents: &[&Agent]) -> Fired {
    let mut fired = Fired::default();
    if let Err(error) = fire_under_lock(team, agents, &mut fired) {
        fired.problems.push(error);
    }
    fired
}

fn fire_under_lock(team: &Team, agents: &[&Agent], fired: &mut Fired) -> Result<()> {
    let _lock = log::lock(&team.home)?;
    let pauses = Pauses::read(&team.home)?;
    for agent in agents {
        if let Err(error) = withdraw::stale_letters(team, agent, fired) {
            fired.problems.push(error);
        }
        for routine in AgentRoutine::all(team).filter(|routine| routine.agent.name == agent.name) {
            match routine.advance(&pauses, Probed::No, fired) {
                // Whether this heartbeat works is known only after its probe.
                Ok(Advanced::NeedsProbe) => fired.to_probe.push(agent.name.clone()),
                Ok(Advanced::UpToDate) => routine.report_success(fired),
                Err(error) => routine.report_failure(error, fired),
            }
        }
    }
    // Blank settings may be an editor's half-finished save.
    if !team.settings.is_blank {
        retire_unused_logs(team)?;
    }
    Ok(())
}

fn retire_unused_logs(team: &Team) -> Result<()> {
    let in_use: Vec<_> = AgentRoutine::all(team)
        .map(AgentRoutine::log_path)
        .collect();
    for path in store::list(&team.home.slot_logs())? {
        if !in_use.contains(&path) {
            SlotLog::retire(&team.home, &path)?;
        }
    }
    Ok(())
}

impl AgentRoutine<'_> {
    /// Sends the routine's letter now, whatever the timetable says, unless one is outstanding.
    /// Returns the id of the letter to wait for.
    pub fn fire_now(self, measure: Measure<'_>) -> Result<Id> {
        if self.outstanding()?.is_none() {
            self.run_probe(measure)?;
        }
        let _lock = log::lock(&self.team.home)?;
        let mut log = SlotLog::open(self)?;
        if let Some(id) = self.outstanding()? {
            return Ok(id);
        }
        let id = Id::fresh();
        let mut position = self.position(log.last_position());
        self.send(&mut log, &mut position, id, None)?;
        Ok(id)
    }

    /// Makes a new or changed timetable count from now, and fires nothing.
    pub fn begin(self) -> Result<()> {
        let _lock = log::lock(&self.team.home)?;
        let mut log = SlotLog::open(self)?;
        if self.has_begun(log.last_position()) {
            return Ok(());
        }
        let position = self.position(log.last_position());
        log.append(SlotEvent::Began, &position)
    }

    /// Runs a heartbeat's probe, and then deals with the slot that waited for it.
    pub fn probe_and_fire(self, measure: Measure<'_>) -> Fired {
        let mut fired = Fired::default();
        match self.probe_and_advance(measure, &mut fired) {
            Ok(_) => self.report_success(&mut fired),
            Err(error) if error.is::<Stopped>() => {}
            Err(error) => self.report_failure(error, &mut fired),
        }
        fired
    }

    fn probe_and_advance(self, measure: Measure<'_>, fired: &mut Fired) -> Result<Advanced> {
        if let Some(problem) = self.run_probe(measure)? {
            fired.problems.push(anyhow!(problem));
        }
        let _lock = log::lock(&self.team.home)?;
        self.advance(&Pauses::read(&self.team.home)?, Probed::Yes, fired)
    }

    /// Brings the routine's log up to the present.
    fn advance(self, pauses: &Pauses, probed: Probed, fired: &mut Fired) -> Result<Advanced> {
        if !self.is_enabled() && !self.log_path().exists() {
            return Ok(Advanced::UpToDate);
        }
        let mut log = SlotLog::open(self)?;
        let mut position = self.position(log.last_position());
        let now = clock::now();
        let clock_went_back = log.last.as_ref().is_some_and(|last| last.at > now + GRACE);
        if !self.has_begun(log.last_position()) {
            log.append(SlotEvent::Began, &position)?;
        } else if clock_went_back && position.through > now {
            self.rewind(&mut position, now);
            log.append(SlotEvent::ClockWentBack, &position)?;
        }
        if pauses.is_paused(&self.agent.name) {
            return Ok(Advanced::UpToDate);
        }
        if probed == Probed::No && self.needs_probe(&position, now) {
            return Ok(Advanced::NeedsProbe);
        }
        self.fire_due_slots(&mut log, &mut position, now, fired)?;
        if let Some(next) = self.slots(&position).next() {
            fired.fire_again_by(next);
        }
        if let Some(cause) = self.never_fires(&position) {
            bail!(Misuse(cause));
        }
        // The owner should hear of a checklist that can't be read before a slot is lost to it.
        if self.is_enabled() {
            self.has_work()?;
        }
        Ok(Advanced::UpToDate)
    }

    /// Moves the position back to the present. The latest slot is due again, unless it did run.
    fn rewind(self, position: &mut Position, now: Time) {
        position.furthest = position.furthest.max(position.through);
        position.through = match self.latest_slot(position.since, now, position) {
            Some(slot) if !self.has_run(slot) => just_before(slot),
            _ => now,
        };
    }

    /// Whether this is a heartbeat with a probe, and a slot is due that could run.
    fn needs_probe(self, position: &Position, now: Time) -> bool {
        let could_run = |slot| slot <= now && self.reason_not_to_start(slot).is_none();
        self.probe_skill().is_some() && self.slots(position).next().is_some_and(could_run)
    }

    /// Of the slots that are due, only the latest can run. The others are logged as missed.
    fn fire_due_slots(
        self,
        log: &mut SlotLog<'_>,
        position: &mut Position,
        now: Time,
        fired: &mut Fired,
    ) -> Result<()> {
        let due: Vec<_> = self
            .slots(position)
            .take_while(|slot| *slot <= now)
            .take(MOST_COUNTED + 1)
            .collect();
        let Some((&last_counted, missed)) = due.split_last() else {
            return Ok(());
        };
        let latest = self
            .latest_slot(last_counted, now, position)
            .unwrap_or(last_counted);
        let mut skip = |position: &Position, slot, slots, why| {
            fired.note_skip(self, slot, slots, why);
            log.append(SlotEvent::Skipped { slot, slots, why }, position)
        };
        if let Some(first) = missed.first() {
            position.through = just_before(latest);
            skip(position, *first, missed.len(), Skip::Missed)?;
        }
        position.through = latest;
        if let Some(why) = self.reason_to_skip(latest, position)? {
            skip(position, latest, 1, why)?;
        } else {
            // A run under a clock that was ahead has used up the slot's own id.
            let id = if self.has_run(latest) {
                Id::fresh()
            } else {
                self.letter_id(latest)
            };
            self.send(log, position, id, Some(latest))?;
        }
        if self.is_heartbeat() && self.may_start_at(now) {
            fired.heartbeats.push(self.agent.name.clone());
        }
        Ok(())
    }

    /// The routine works, so the owner is to hear of its next failure.
    fn report_success(self, fired: &mut Fired) {
        if let Err(error) = alert::clear(&self.team.home, &self.alert_subject()) {
            fired.problems.push(error);
        }
    }

    /// Tells the owner once that the routine has stopped.
    fn report_failure(self, error: anyhow::Error, fired: &mut Fired) {
        if !problem::is_disk_full(&error) {
            let notice = format!("The schedule needs you: {}.", problem::explain(&error));
            // If the alert fails too, the first error is still the one to report.
            let _ = alert::once(&self.team.home, &self.alert_subject(), None, &notice);
        }
        fired.problems.push(error);
    }

    fn alert_subject(self) -> String {
        format!("trouble with {}", self.key())
    }
}

fn just_before(slot: Time) -> Time {
    slot - TimeDelta::milliseconds(1)
}
