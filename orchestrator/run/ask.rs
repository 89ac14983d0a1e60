//! Getting the model's next reply: within the limits and the budget, with retries and fallbacks.

use std::time::Duration;

use super::engine::quote;
use super::{Halt, Run, Step};
use crate::budget::Bill;
use crate::config::{Model, Tier};
use crate::journal::{Entry, Wait, Why};
use crate::model::{Fault, FaultKind, Trouble};

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A provider that asks for a longer pause counts as down, and is tried again at the next tick.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

impl<'a> Run<'a> {
    pub(super) fn ask(&mut self) -> Step {
        self.check_limits()?;
        let outages = &self.shift.engine.outages;
        let mut first_outage = None;
        for model in self.models() {
            let outage = match outages.ask(model)? {
                Err(outage) => outage,
                Ok(leave) => match self.call_with_retries(model, leave.is_probe())? {
                    Ok(()) => return Ok(leave.answered()?),
                    Err(Fault {
                        kind: FaultKind::TooLong,
                        ..
                    }) => return Ok(self.record(Entry::Overflowed)?),
                    Err(Fault {
                        kind: FaultKind::Rejected,
                        cause,
                        ..
                    }) => {
                        return Err(Halt::failed(
                            Why::Other,
                            format!("{} rejected the request: {cause}", model.id),
                        ));
                    }
                    Err(Fault {
                        kind: FaultKind::Provider(Trouble::Failing),
                        cause,
                        ..
                    }) if self.state().is_stubborn() && outages.has_answered(model) => {
                        return Err(Halt::failed(
                            Why::Other,
                            format!(
                                "{} answers other letters, but keeps failing on this one: {cause}",
                                model.id
                            ),
                        ));
                    }
                    Err(Fault {
                        kind: FaultKind::Provider(trouble),
                        cause,
                        retry_after,
                        ..
                    }) => leave.failed(trouble, cause, retry_after)?,
                },
            };
            first_outage.get_or_insert(outage);
        }
        Err(Halt::Wait(
            first_outage.map_or(Wait::NextTick, Wait::Provider),
        ))
    }

    fn check_limits(&self) -> Step {
        let state = self.state();
        let most = self.shift.engine.team.settings.limits.steps;
        if state.steps >= most {
            return Err(Halt::failed(
                Why::Runaway,
                format!(
                    "it was not done within {most} steps; `steps` under [limits] sets that limit"
                ),
            ));
        }
        self.check_repeats()
    }

    /// The tier's models, starting with the one that spoke last: its cache and its thinking are of
    /// use only to itself.
    fn models(&self) -> Vec<&'a Model> {
        let mut models: Vec<_> = self
            .shift
            .engine
            .team
            .settings
            .models(self.state().start.brief.tier)
            .iter()
            .collect();
        let last = self.state().last_reply().map(|reply| &reply.model);
        models.sort_by_key(|model| Some(&model.id) != last);
        models
    }

    fn call_with_retries(
        &mut self,
        model: &Model,
        is_probe: bool,
    ) -> Result<Result<(), Fault>, Halt> {
        let mut attempt = 1;
        loop {
            let Err(fault) = self.call(model)? else {
                return Ok(Ok(()));
            };
            let pause = fault
                .retry_after
                .unwrap_or(FIRST_PAUSE * 2u32.pow(attempt - 1));
            // Learning that a model is still down must not cost four reservations.
            if !fault.passing
                || attempt == ATTEMPTS
                || pause > LONGEST_PAUSE
                || (is_probe && fault.billable)
            {
                return Ok(Err(fault));
            }
            // Jitter only adds, so that a pause that the provider asked for is kept.
            self.shift
                .engine
                .stop
                .sleep(pause.mul_f64(1.0 + fastrand::f64() / 4.0))?;
            attempt += 1;
        }
    }

    fn call(&mut self, model: &Model) -> Result<Result<(), Fault>, Halt> {
        let engine = self.shift.engine;
        let state = self.state();
        engine.stop.check()?;
        let reservation = engine.budget.reserve(
            &quote(state.id, &state.start, model, state.request()),
            engine.stop,
        )?;
        let reservation = reservation.map_err(|over| Halt::Wait(Wait::Cap(over)))?;
        let ticket = &reservation.ticket;
        if let Err(error) = self.record(Entry::Calling(ticket.clone())) {
            engine.budget.book(ticket, Bill::default())?;
            return Err(error.into());
        }
        // The journal comes before the ledger: recovery can book a journalled call, but can't bring
        // back a reply.
        match engine
            .stop
            .wait_for(engine.client.call(model, self.state().request()))?
        {
            Ok(mut reply) => {
                reply.mask(&engine.team.settings.secrets);
                let bill = if reply.uncounted {
                    Bill {
                        tokens: reply.tokens,
                        ..Bill::in_full(ticket)
                    }
                } else {
                    Bill::new(
                        reply.tokens,
                        model,
                        engine.team.settings.first_choice(Tier::Judgment),
                    )
                };
                let fallback = model.id
                    != engine
                        .team
                        .settings
                        .first_choice(self.state().start.brief.tier)
                        .id;
                self.record(Entry::Replied {
                    reply,
                    bill,
                    fallback,
                })?;
                self.journal.sync()?;
                engine.budget.book(ticket, bill)?;
                Ok(Ok(()))
            }
            Err(fault) => {
                let fault = Fault {
                    cause: engine.team.settings.secrets.mask(fault.cause),
                    ..fault
                };
                let bill = if fault.billable {
                    Bill::in_full(ticket)
                } else {
                    Bill::default()
                };
                self.record(Entry::Faulted {
                    model: model.id.clone(),
                    cause: fault.cause.clone(),
                    bill,
                })?;
                engine.budget.book(ticket, bill)?;
                Ok(Err(fault))
            }
        }
    }
}
