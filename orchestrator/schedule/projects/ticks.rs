//! Keeping the plan's ticks true, while the owner edits it.

use anyhow::Result;

use super::Project;
use crate::projects::{Event, Item, Plan, PlanFile, Ticks};

/// Counts the ticked items that have this title.
pub(super) fn namesakes_done(plan: &Plan, title: &str) -> usize {
    plan.done().filter(|item| item.title == title).count()
}

impl Project<'_> {
    /// The last step's item, unless the owner has ticked it off, reworded it or removed it.
    pub(super) fn item_to_tick<'p>(&self, plan: &'p Plan) -> Option<&'p Item> {
        let step = self.last_step()?;
        let has_its_tick = namesakes_done(plan, &step.title) > step.namesakes_done;
        let mut open = plan.items.iter().filter(|item| !item.is_done);
        open.find(|item| item.title == step.title && !has_its_tick)
    }

    /// Logs how the plan stands, if that has changed, and puts lost ticks back. Returns whether it
    /// has changed.
    pub(super) fn record_edits(&mut self, file: &PlanFile, plan: &Plan) -> Result<bool> {
        let mut now = Ticks {
            plan: plan.digest(),
            done: plan.done().map(Item::digest).collect(),
            were_restored: false,
        };
        let seen = self.record().seen.as_ref();
        let is_as_seen = seen.is_some_and(|seen| seen.plan == now.plan && seen.done == now.done);
        if is_as_seen && !self.record().was_deleted {
            return Ok(false);
        }
        if self.is_another_project(plan) {
            self.log.append(Event::Restarted, Vec::new())?;
            return Ok(true);
        }

        let mut publishes = Vec::new();
        let lost = seen.map_or(Vec::new(), |seen| self.lost_ticks(plan, seen));
        if !lost.is_empty() {
            if !file.tick(&lost)? {
                return Ok(true);
            }
            let is_done =
                |item: &&Item| item.is_done || lost.iter().any(|it| std::ptr::eq(*it, *item));
            now.done = plan
                .items
                .iter()
                .filter(is_done)
                .map(Item::digest)
                .collect();
            now.were_restored = true;
            publishes.push(self.stage_notice(self.restored_notice(&lost))?);
        }
        self.log.append(Event::Seen(now), publishes)?;
        Ok(true)
    }

    /// Whether a new plan has taken the name of one that was finished or deleted.
    fn is_another_project(&self, plan: &Plan) -> bool {
        let record = self.record();
        let was_worked_on = |item: &Item| record.steps.iter().any(|step| step.title == item.title);
        let is_at_rest = record.steps.last().is_some_and(|it| it.outcome.is_some());
        let is_over = record.is_finished || (record.was_deleted && is_at_rest);
        is_over && !plan.items.iter().any(was_worked_on)
    }

    /// The finished items that are open again by accident, and would be paid for twice.
    ///
    /// An editor that saves an older copy loses ticks along with other changes, and git loses many
    /// at once. To take away one tick and nothing else is to ask for that step again. So is taking
    /// away several that were just put back.
    fn lost_ticks<'p>(&self, plan: &'p Plan, seen: &Ticks) -> Vec<&'p Item> {
        let mut were_done = seen.done.clone();
        // Each tick that was seen is matched with one item at most, since items may be alike.
        let mut cross_off = |item: &Item| {
            let place = were_done.iter().position(|done| *done == item.digest());
            place.map(|place| were_done.remove(place)).is_some()
        };
        for item in plan.done() {
            cross_off(item);
        }
        let steps = &self.record().steps;
        let was_run = |item: &Item| {
            steps
                .iter()
                .any(|step| step.is_done() && step.title == item.title)
        };
        let open = plan.items.iter().filter(|item| !item.is_done);
        let lost: Vec<_> = open
            .filter(|item| was_run(item) && cross_off(item))
            .collect();
        let is_meant = seen.plan == plan.digest() && (lost.len() == 1 || seen.were_restored);
        if is_meant { Vec::new() } else { lost }
    }
}
