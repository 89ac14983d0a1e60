//! What a project does next, or waits for. Nothing here writes.

use anyhow::Result;
use chrono::TimeDelta;

use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{History, State};
use crate::mailbox::Inbox;
use crate::projects::{Item, Plan, PlanFile, Record, Review, Step};
use crate::schedule::GRACE;
use crate::team::{Pauses, Team};

pub enum Next<'a> {
    Start(&'a Item),
    /// The last step's letter is in its agent's hands.
    Work,
    /// The last step's letter has gone, or no longer says what the plan does.
    Withdraw,
    /// The last step's run has ended like this, which the record has yet to say.
    End(Box<State>),
    AskForReview,
    /// It waits for the answer to this question.
    Review(Id),
    /// That question is settled, or no longer wanted.
    TakeReview(Id),
    /// It waits until this time.
    Pace(Time),
    /// It waits for the owner, since the last step has failed or was cancelled.
    Mend,
    Paused,
    AgentPaused,
    /// Every item is done, and the owner has yet to be told.
    Finish,
    Done,
}

/// The plan, or why this host can't work on it.
pub fn usable_plan<'a>(team: &Team, file: &'a PlanFile) -> Result<&'a Plan, String> {
    let plan = file.plan.as_ref().map_err(Clone::clone)?;
    let flaw = |cause: String| {
        format!(
            "{} can't be worked on: {cause}",
            team.home.relative(&file.path)
        )
    };
    team.find(plan.agent.as_str()).map_err(flaw)?;
    if let Some(host) = team.settings.remote_host_of(&plan.agent) {
        return Err(flaw(format!(
            "{} lives on `{host}`; move the file there",
            plan.agent
        )));
    }
    if !team.is_sound(&file.path) {
        return Err(flaw(
            "it leads through a link that an agent could have made; link it to the real file"
                .into(),
        ));
    }
    Ok(plan)
}

impl<'a> Next<'a> {
    pub fn of(team: &Team, plan: &'a Plan, record: &Record) -> Result<Self> {
        let last = record.steps.last();
        if let Some(step) = last.filter(|step| step.outcome.is_none()) {
            return Self::of_open_step(team, plan, record, step);
        }
        let Some(item) = plan.next_item() else {
            let is_news = last.is_some() && !record.is_finished;
            return Ok(if is_news { Self::Finish } else { Self::Done });
        };
        if record.is_paused {
            return Ok(Self::Paused);
        }
        if let Some(step) = last {
            if step.has_stopped_short() && step.item == item.digest() {
                return Ok(Self::Mend);
            }
            if let Some(next) = Self::of_review(team, plan, step) {
                return Ok(next);
            }
        }
        if let Some(time) = next_start(plan, record) {
            return Ok(Self::Pace(time));
        }
        if Pauses::read(&team.home)?.is_paused(&plan.agent) {
            return Ok(Self::AgentPaused);
        }
        Ok(Self::Start(item))
    }

    /// The letter is looked for before its journal, since it moves in that order.
    fn of_open_step(team: &Team, plan: &Plan, record: &Record, step: &Step) -> Result<Self> {
        let letter = Inbox::of(&team.home, &step.agent).path_of(step.thread)?;
        Ok(match History::read(&team.home, step.thread)? {
            Some(run) if run.state.ending().is_some() => Self::End(Box::new(run.state)),
            Some(_) => Self::Work,
            None => {
                let is_still_next = plan.next_item().is_some_and(|it| it.digest() == step.item);
                // A retry's letter goes on from the failed run, which a new letter would not.
                let is_current = step.plan == plan.digest() || step.is_retried;
                let is_wanted = is_still_next && is_current && !record.is_paused;
                if letter.is_some() && is_wanted {
                    Self::Work
                } else {
                    Self::Withdraw
                }
            }
        })
    }

    fn of_review(team: &Team, plan: &Plan, step: &Step) -> Option<Self> {
        let mut done = plan.done();
        let is_wanted =
            step.is_done() && done.any(|item| item.title == step.title && item.wants_review);
        match step.review {
            None => is_wanted.then_some(Self::AskForReview),
            Some(Review::Asked { question }) => {
                let home = &team.home;
                let is_open = home.approval(question).exists() && !home.decision(question).exists();
                // Rewording an item is no answer. Taking its tick or its `(review)` away is one.
                let is_reworded = plan.items.iter().all(|item| item.title != step.title);
                Some(if is_open && (is_wanted || is_reworded) {
                    Self::Review(question)
                } else {
                    Self::TakeReview(question)
                })
            }
            Some(Review::Given { .. }) => None,
        }
    }
}

/// When the pace lets the next step start, if that is still to come. A step that began in the
/// future met a wrong clock, and holds nothing back.
fn next_start(plan: &Plan, record: &Record) -> Option<Time> {
    let began = record.last_done_began?;
    let time = began.checked_add_signed(TimeDelta::from_std(plan.pace?).ok()?)?;
    let now = clock::now();
    (began <= now + GRACE && now < time).then_some(time)
}
