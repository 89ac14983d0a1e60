//! Getting the model's next reply: within the limits and the budget, with retries and fallbacks.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::halt::{Halt, Step};
use super::{Run, judge, repeats};
use crate::budget::OverCap;
use crate::config::Model;
use crate::journal::{Entry, FailureKind, Wait};
use crate::model::{Access, Fault, FaultKind, Next, Outage, Permit, Trouble, Turn};
use crate::money::Usd;
use crate::text;

const ATTEMPTS: u32 = 4;
const STEPS_TO_WRAP_UP: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for a longer pause counts as down, and is tried again at the next tick.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

impl Run<'_> {
    /// Calls the first of the tier's models that is not down, and journals its reply.
    pub(super) fn ask(&mut self) -> Step {
        self.check_limits()?;
        self.hurry_if_steps_run_out()?;
        let team = Arc::clone(&self.env.team);
        let tier = self.state().start.brief.tier;
        let mut models: Vec<_> = team.settings.models(tier).iter().collect();
        // The model that replied last goes first, since no other can use its cache or its thinking.
        let last_model = self.state().last_reply().map(|reply| &reply.model);
        models.sort_by_key(|model| Some(&model.id) != last_model);

        let outages = &self.env.engine.outages;
        let mut first_outage = None;
        let mut on_trial = None;
        for model in models {
            let outage = match outages.ask(model)? {
                Access::Down(outage) => outage,
                Access::OnTrial => {
                    on_trial.get_or_insert(model);
                    continue;
                }
                Access::Granted(permit) => match self.ask_model(model, permit)? {
                    Some(outage) => outage,
                    None => return Ok(()),
                },
            };
            first_outage.get_or_insert(outage);
        }

        let Some(model) = on_trial else {
            return Err(Halt::Wait(
                first_outage.map_or(Wait::NextTick, Wait::Provider),
            ));
        };
        if !self.env.is_talk {
            return self.wait_for_other_call(Wait::Trial(model.id.clone()));
        }
        // A trial can take minutes even when it goes well, and the owner is waiting.
        match self.ask_model(model, outages.beside_trial(model))? {
            Some(outage) => Err(Halt::Wait(Wait::Provider(outage))),
            None => Ok(()),
        }
    }

    fn check_limits(&self) -> Step {
        let most = self.env.team.settings.limits.steps;
        if self.state().steps >= most {
            let cause = format!(
                "it was not done within {most} steps; `steps` under [limits] sets that limit"
            );
            return Err(Halt::failed(FailureKind::Runaway, cause));
        }
        repeats::check(self.state())
    }

    /// Tells the model, once, while it still has the steps to save its work and to answer.
    fn hurry_if_steps_run_out(&mut self) -> Result<()> {
        let state = self.state();
        let left = self.env.team.settings.limits.steps - state.steps;
        let has_just_called = state
            .turns
            .last()
            .and_then(Turn::reply)
            .is_some_and(|it| !it.calls.is_empty());
        if state.was_hurried || left > STEPS_TO_WRAP_UP || !has_just_called {
            return Ok(());
        }
        let text = format!(
            "[From the runtime: you are near this run's step limit, with {} left. Wrap up now: \
             save what you have, and start nothing new. Your last step must be a reply with no \
             tool call, which says what is done, where it is, and what is left.]",
            text::count(left as usize, "step")
        );
        self.record(Entry::Hurried { text })
    }

    /// Asks one model, and journals what came of it. Returns the outage if it turns out to be down.
    fn ask_model(&mut self, model: &Model, permit: Permit<'_>) -> Result<Option<Outage>, Halt> {
        let fault = match self.call_with_retries(model, &permit) {
            Ok(Ok(())) => {
                permit.answered()?;
                return Ok(None);
            }
            Ok(Err(fault)) => fault,
            Err(Halt::Wait(Wait::Cap(over))) if self.has_outgrown(&over, model) => {
                self.record(Entry::Overflowed)?;
                return Ok(None);
            }
            Err(halt) => return Err(halt),
        };
        self.act_on_fault(model, permit, fault)
    }

    /// Does what follows from the fault of a model's last attempt. Returns the outage if it is
    /// down.
    fn act_on_fault(
        &mut self,
        model: &Model,
        permit: Permit<'_>,
        fault: Fault,
    ) -> Result<Option<Outage>, Halt> {
        let Fault {
            kind,
            cause,
            retry_after,
            ..
        } = fault;
        let failed = |cause| Halt::failed(FailureKind::Other, format!("{} {cause}", model.id));
        let is_caused_by_run =
            self.state().is_stubborn() && self.env.engine.outages.is_up(&model.id);
        match kind.next() {
            Next::AskAgain => self.follow(judge::garbled(self.state(), &model.id))?,
            Next::Shrink => self.record(Entry::Overflowed)?,
            Next::Wait(Trouble::Failing) if is_caused_by_run => {
                return Err(failed(format!(
                    "answers other letters, but keeps failing on this one: {cause}"
                )));
            }
            Next::Wait(trouble) | Next::FallBack(trouble) => {
                return Ok(Some(permit.failed(trouble, cause, retry_after)?));
            }
            // Any adjustment that could be made has been tried.
            Next::Fail | Next::Adjust(_) => {
                let thread = self.state().start.thread;
                if kind == FaultKind::Unexplained
                    && let Some(outage) = permit.refused(thread, cause.clone())?
                {
                    return Ok(Some(outage));
                }
                return Err(failed(format!("rejected the request: {cause}")));
            }
        }
        Ok(None)
    }

    /// Whether the run's steps have made its calls too dear for a cap on any day, so that only a
    /// summary of them can help.
    fn has_outgrown(&self, over: &OverCap, model: &Model) -> bool {
        let state = self.state();
        let opening = state.start.brief.request(&state.turns[..1]);
        state.last_reply().is_some() && over.would_only_fit_at(opening.worst_cost(model))
    }

    /// The inner error is the fault of the last attempt.
    fn call_with_retries(
        &mut self,
        model: &Model,
        permit: &Permit<'_>,
    ) -> Result<Result<(), Fault>, Halt> {
        let cost_before = self.state().own_cost;
        let mut attempt = 1;
        loop {
            let Err(fault) = self.attempt(&self.adjustments.applied_to(model))? else {
                return Ok(Ok(()));
            };
            let request = self.journal.state().request();
            let Some(fault) = self.adjustments.learn_from(fault, model, request) else {
                continue;
            };
            let pause = fault
                .retry_after
                .unwrap_or(FIRST_PAUSE * 2u32.pow(attempt - 1));
            // Learning that a model is down, or still down, must not cost four calls.
            let is_costly_trial = permit.is_trial() && fault.billable;
            let is_costly = is_costly_trial || self.has_wasted_much_since(cost_before);
            if !fault.passing || attempt == ATTEMPTS || pause > LONGEST_PAUSE || is_costly {
                return Ok(Err(fault));
            }
            // Jitter only adds, so that a pause that the provider asked for is kept.
            let jitter = 1.0 + fastrand::f64() / 4.0;
            self.env.stop.sleep(pause.mul_f64(jitter))?;
            attempt += 1;
        }
    }

    /// Whether the attempts since the run had cost so much took over half of one's worst case.
    fn has_wasted_much_since(&self, cost_before: Usd) -> bool {
        let state = self.state();
        let Some((ticket, _)) = &state.last_call else {
            return false;
        };
        state.own_cost - cost_before > ticket.reserved_usd.half()
    }
}
