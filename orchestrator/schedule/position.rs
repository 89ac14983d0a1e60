//! How far a routine has come in its timetable, and which slots follow from there.

use chrono::{SubsecRound, TimeDelta};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::{AgentRoutine, GRACE};
use crate::clock::{self, Time};
use crate::config::Timetable;
use crate::id::Id;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    /// The timetable's text, unless it is switched off.
    pub schedule: Option<String>,
    /// The time from which an interval is counted.
    pub(super) anchor: Time,
    /// When this timetable was first seen.
    pub(super) since: Time,
    /// Every slot up to this time has been dealt with.
    pub(super) through: Time,
    /// The furthest that `through` has been before a clock went back.
    pub(super) furthest: Time,
    pub(super) zone: Tz,
    /// The last letter that was sent.
    pub run: Option<Id>,
}

impl<'a> AgentRoutine<'a> {
    /// Returns the routine's position now, given the last one in its log. A timetable that is new
    /// or changed counts from now.
    pub fn position(self, logged: Option<&Position>) -> Position {
        let now = clock::now();
        let zone = self.zone();
        let mut position = match logged {
            Some(position) if self.has_begun(logged) => position.clone(),
            _ => {
                let since = self.saved_in_time(now).unwrap_or(now);
                return Position {
                    schedule: self.timetable_text(),
                    anchor: now.trunc_subsecs(0) - self.head_start(),
                    since,
                    through: since,
                    furthest: since,
                    zone,
                    run: logged.and_then(|position| position.run),
                };
            }
        };
        // If today's eight o'clock has been dealt with in the old zone, it must not come again in
        // the new one.
        if position.zone != zone && self.timetable().is_some_and(Timetable::follows_local_time) {
            let in_new_zone = |time: Time| {
                let wall_clock = time.with_timezone(&position.zone).naive_local();
                clock::moment(wall_clock, zone).unwrap_or(time)
            };
            position.since = in_new_zone(position.since);
            position.through = in_new_zone(position.through);
        }
        // The clock was in the past, and is right again.
        if position.through + GRACE < position.since && position.since <= now {
            position.through = position.furthest.clamp(position.since, now);
        }
        Position { zone, ..position }
    }

    /// When the settings were saved, if this is a one-off job whose time has come since. No tick
    /// has seen it, but that is no fault of its writer's, and it has no other slot.
    fn saved_in_time(self, now: Time) -> Option<Time> {
        let timetable = self
            .timetable()
            .filter(|timetable| timetable.is_one_off())?;
        let saved = self.team.home.settings().metadata().ok()?.modified().ok()?;
        let saved = now.checked_sub_signed(TimeDelta::from_std(clock::age_of(saved)).ok()?)?;
        let slot = timetable.next(saved, saved)?;
        (slot <= now).then_some(saved)
    }

    /// Whether a tick has seen the timetable as it is now.
    pub fn has_begun(self, logged: Option<&Position>) -> bool {
        logged.is_some_and(|position| position.schedule == self.timetable_text())
    }

    /// The slots that have not been dealt with, due or not.
    pub fn slots(self, position: &Position) -> impl Iterator<Item = Time> + use<'a> {
        self.slots_after(position.through, position)
    }

    pub fn slots_after(
        self,
        after: Time,
        position: &Position,
    ) -> impl Iterator<Item = Time> + use<'a> {
        let anchor = position.anchor;
        let next = move |after: &Time| {
            let slot = self.timetable()?.next(*after, anchor)?;
            Some(self.postponed(slot))
        };
        std::iter::successors(next(&after), next)
    }

    /// Describes the problem if this is a one-off job whose time had passed when it was saved.
    pub fn never_fires(self, position: &Position) -> Option<String> {
        let timetable = self.timetable()?;
        let start = position.since.min(position.through);
        if timetable.next(start, position.anchor).is_some() {
            return None;
        }
        Some(format!(
            "{self} can never fire: `{}` had passed when it was saved. Change it in \
             orchestrator.toml, or remove it",
            timetable.text
        ))
    }

    /// Returns the last slot after `since` that has come. The search looks back twice as far each
    /// time, so a long gap costs little.
    pub(super) fn latest_slot(self, since: Time, now: Time, position: &Position) -> Option<Time> {
        (0..40).find_map(|doublings| {
            let span = TimeDelta::seconds(1 << doublings);
            let start = now.checked_sub_signed(span).unwrap_or(since).max(since);
            self.slots_after(start, position)
                .take_while(|slot| *slot <= now)
                .last()
        })
    }

    fn timetable_text(self) -> Option<String> {
        self.timetable().map(|timetable| timetable.text.clone())
    }

    /// The time between two beats, if this is a heartbeat that comes at an interval.
    fn beat_interval(self) -> Option<TimeDelta> {
        if !self.is_heartbeat() {
            return None;
        }
        self.timetable()?.interval()
    }

    /// Spreads the agents' first beats, and so all that follow, over the second half of the
    /// interval.
    fn head_start(self) -> TimeDelta {
        let agents = &self.team.agents;
        let index = agents
            .iter()
            .position(|agent| agent.name == self.agent.name);
        let (Some(interval), Some(index)) = (self.beat_interval(), index) else {
            return TimeDelta::zero();
        };
        TimeDelta::seconds(interval.num_seconds() * index as i64 / (2 * agents.len() as i64))
    }

    /// A beat outside the active hours moves to their start if they would otherwise pass with none.
    fn postponed(self, slot: Time) -> Time {
        if let Some(interval) = self.beat_interval()
            && let Some(hours) = self.rules().active_hours
            && let Some((opens, closes)) = hours.around(slot, self.team.settings.timezone)
            && slot + interval >= closes
        {
            return slot.max(opens);
        }
        slot
    }
}
