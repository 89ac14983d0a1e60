//! Getting the model's next reply: within the limits and the budget, with retries and fallbacks.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::env::quote;
use super::halt::{Halt, Step};
use super::{Run, repeats};
use crate::budget::{self, Bill, Obstacle, OverCap, Quote, Reservation, Ticket};
use crate::config::{Model, Tier};
use crate::journal::{Entry, FailureKind, Wait};
use crate::live::News;
use crate::model::{Access, Fault, FaultKind, Outage, Permit, Reply, Trouble};
use crate::money::Usd;
use crate::stop::Stopped;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for a longer pause counts as down, and is tried again at the next tick.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

impl Run<'_> {
    /// Calls the first of the tier's models that is not down, and journals its reply.
    pub(super) fn ask(&mut self) -> Step {
        self.check_limits()?;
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
        let Fault {
            kind,
            cause,
            retry_after,
            ..
        } = fault;
        let is_caused_by_run = self.state().is_stubborn() && self.env.engine.outages.is_up(model);
        match kind {
            FaultKind::TooLong => {
                self.record(Entry::Overflowed)?;
                Ok(None)
            }
            FaultKind::Rejected => Err(Halt::failed(
                FailureKind::Other,
                format!("{} rejected the request: {cause}", model.id),
            )),
            FaultKind::Provider(Trouble::Failing) if is_caused_by_run => {
                let cause = format!(
                    "{} answers other letters, but keeps failing on this one: {cause}",
                    model.id
                );
                Err(Halt::failed(FailureKind::Other, cause))
            }
            FaultKind::Provider(trouble) => Ok(Some(permit.failed(trouble, cause, retry_after)?)),
        }
    }

    /// Whether the run's steps have made its calls too dear for a cap on any day, so that only a
    /// summary of them can help.
    fn has_outgrown(&self, over: &OverCap, model: &Model) -> bool {
        let state = self.state();
        let opening = state.start.brief.request(&state.turns[..1]);
        let at_first = quote(state.id, &state.start, model, opening).worst;
        state.last_reply().is_some() && over.would_only_fit_at(at_first)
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
            let Err(fault) = self.call(model)? else {
                return Ok(Ok(()));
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

    /// Reserves a call's worst case, and journals that the call is about to be made.
    pub(super) fn reserve(&mut self, quote: &Quote<'_>) -> Result<Reservation, Halt> {
        let reservation = self.wait_for_room(quote)?;
        if let Err(error) = self.record(Entry::Calling(reservation.ticket.clone())) {
            self.env.budget.book(&reservation.ticket, Bill::default())?;
            return Err(error.into());
        }
        Ok(reservation)
    }

    /// Tries to reserve until the calls that crowd this one have ended. A conversation goes first.
    fn wait_for_room(&mut self, quote: &Quote<'_>) -> Result<Reservation, Halt> {
        let mut _kept_room = None;
        loop {
            self.env.stop.check()?;
            let budget = &self.env.budget;
            let crowded = match budget.room_kept_from(quote) {
                Some(scope) if !self.env.is_talk => scope,
                _ => match budget.try_reserve(quote)? {
                    Ok(reservation) => return Ok(reservation),
                    Err(Obstacle::Over(over)) => return Err(Halt::Wait(Wait::Cap(over))),
                    Err(Obstacle::Crowded(scope)) => scope,
                },
            };
            if self.env.is_talk {
                _kept_room = Some(budget.keep_room(crowded.clone()));
            }
            self.wait_for_other_call(Wait::Crowded(crowded))?;
            // During the wait the owner may have lowered a cap or paused the agent.
            self.check_may_go_on()?;
        }
    }

    /// Shows the wait in the journal, and lets a moment pass. The run keeps its lane, since the
    /// agent's next letter would only meet the same wait.
    fn wait_for_other_call(&mut self, wait: Wait) -> Step {
        self.note_wait(wait)?;
        Ok(self.env.stop.sleep(budget::LOOK_AGAIN)?)
    }

    /// Makes one attempt. The journal is written before the ledger, since recovery can book a
    /// journalled call, but can't bring back a reply.
    fn call(&mut self, model: &Model) -> Result<Result<(), Fault>, Halt> {
        let start = Arc::clone(&self.state().start);
        let quote = quote(self.state().id, &start, model, self.state().request());
        let reservation = self.reserve(&quote)?;
        let ticket = &reservation.ticket;
        match self.stream(model) {
            Ok(Ok(reply)) => {
                self.settle_reply(model, ticket, reply)?;
                Ok(Ok(()))
            }
            Ok(Err(mut fault)) => {
                fault.cause = self.env.team.settings.secrets.mask(fault.cause);
                let bill = match fault.used {
                    Some(used) => Bill::of_broken(ticket, used, model),
                    None if fault.billable => Bill::in_full(ticket),
                    None => Bill::default(),
                };
                self.settle_fault(ticket, fault.cause.clone(), bill)?;
                Ok(Err(fault))
            }
            Err(stopped) => {
                // The provider may charge for all of it.
                self.settle_fault(ticket, stopped.to_string(), Bill::in_full(ticket))?;
                Err(stopped.into())
            }
        }
    }

    /// Calls the model, and passes its text on to the clients as it arrives.
    fn stream(&self, model: &Model) -> Result<Result<Reply, Fault>, Stopped> {
        let state = self.state();
        let secrets = &self.env.team.settings.secrets;
        let publish = |text: String| {
            if !text.is_empty() {
                let run = state.id;
                self.env
                    .publish(Some(state.start.thread), News::Text { run, text });
            }
        };
        let mut arriving = String::new();
        let on_text = |piece: &str| {
            arriving.push_str(piece);
            publish(secrets.take_showable(&mut arriving));
        };
        let call = self.env.engine.client.call(model, state.request(), on_text);
        let reply = self.env.stop.wait_for(call)?;
        // The end of a reply that broke off is never shown, since it may be half of a secret.
        if reply.is_ok() {
            secrets.mask_long(&mut arriving);
            publish(arriving);
        }
        Ok(reply)
    }

    fn settle_reply(&mut self, model: &Model, ticket: &Ticket, mut reply: Reply) -> Result<()> {
        let settings = &self.env.team.settings;
        reply.mask(&settings.secrets);
        let bill = if reply.uncounted {
            Bill {
                tokens: reply.tokens,
                ..Bill::in_full(ticket)
            }
        } else {
            Bill::new(reply.tokens, model, settings.first_choice(Tier::Judgment))
        };
        let fallback = model.id != settings.first_choice(self.state().start.brief.tier).id;
        self.record(Entry::Replied {
            reply,
            bill,
            fallback,
        })?;
        self.journal.sync()?;
        self.env.budget.book(ticket, bill)
    }

    fn settle_fault(&mut self, ticket: &Ticket, cause: String, bill: Bill) -> Result<()> {
        self.record(Entry::Faulted {
            model: ticket.model.clone(),
            cause,
            bill,
        })?;
        self.env.budget.book(ticket, bill)
    }
}
