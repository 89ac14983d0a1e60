//! One attempt at a model call: reserving its worst case, making it, and booking what it cost.

use std::sync::Arc;

use anyhow::Result;

use super::Run;
use super::env::quote;
use super::halt::{Halt, Step};
use crate::budget::{self, Bill, Obstacle, Quote, Reservation, Ticket};
use crate::config::{Model, Tier};
use crate::journal::{Entry, Wait};
use crate::live::News;
use crate::model::{Fault, Reply};
use crate::stop::Stopped;

impl Run<'_> {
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
    pub(super) fn wait_for_other_call(&mut self, wait: Wait) -> Step {
        self.note_wait(wait)?;
        Ok(self.env.stop.sleep(budget::LOOK_AGAIN)?)
    }

    /// Makes one attempt. The journal is written before the ledger, since recovery can book a
    /// journalled call, but can't bring back a reply.
    pub(super) fn attempt(&mut self, model: &Model) -> Result<Result<(), Fault>, Halt> {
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
                let bill = Bill::of_fault(ticket, &fault, model);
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
        let call = self
            .env
            .engine
            .client
            .call(self.env.home(), model, state.request(), on_text);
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
        let bill = Bill::of_reply(ticket, &reply, model, settings.first_choice(Tier::Judgment));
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
