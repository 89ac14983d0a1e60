//! Paying for a call beside a run's own steps: an embedding, a transcript or a search.

use anyhow::Result;

use super::{Bill, Budget, OverCap, Quote};
use crate::clock::Time;
use crate::config::ModelId;
use crate::id::Id;
use crate::money::Usd;
use crate::name::Name;
use crate::stop::Stop;

/// Who is charged.
pub struct Payer<'a> {
    pub budget: &'a Budget,
    pub stop: &'a Stop,
    pub agent: &'a Name,
    pub run: Id,
    pub thread: Id,
    pub thread_began: Time,
    pub routine: bool,
    pub project: Option<&'a Name>,
}

impl Payer<'_> {
    /// Makes a call only if its `worst` cost fits under the caps, and books the bill that it gives.
    pub fn pay<T>(
        &self,
        model: &ModelId,
        worst: Usd,
        call: impl Future<Output = (T, Bill)>,
    ) -> Result<Result<(T, Usd), OverCap>> {
        let quote = Quote {
            agent: self.agent,
            run: self.run,
            thread: self.thread,
            thread_began: self.thread_began,
            tier: None,
            model,
            worst,
            routine: self.routine,
            project: self.project,
        };
        let reservation = match self.budget.reserve(&quote, self.stop)? {
            Ok(reservation) => reservation,
            Err(over) => return Ok(Err(over)),
        };
        let ticket = &reservation.ticket;
        match self.stop.wait_for(call) {
            Ok((outcome, bill)) => {
                self.budget.book(ticket, bill)?;
                Ok(Ok((outcome, bill.cost_usd)))
            }
            Err(stopped) => {
                // The provider may charge for all of it.
                self.budget.book(ticket, Bill::in_full(ticket))?;
                Err(stopped.into())
            }
        }
    }
}
