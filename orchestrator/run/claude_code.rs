//! A persona's work done by Claude Code: one long call, reserved and booked like any other, and
//! never made twice.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::env::quote;
use super::{Halt, Run, Step};
use crate::budget::{Bill, Quote};
use crate::config::{Api, Model};
use crate::journal::{Entry, Wait, Why};
use crate::model::claude_code::{self, PROGRAM, Report};
use crate::money::Usd;
use crate::sandbox::{End, Input, Launch, Place, system};
use crate::stop::Stopped;
use crate::tools;

/// It checks its budget only after a call, so one more call with a context this full is reserved
/// beside it.
const LAST_PROMPT: u64 = 200_000;

impl Run<'_> {
    pub(super) fn run_claude_code(&mut self, folder: &str) -> Step {
        let team = Arc::clone(&self.env.team);
        let start = Arc::clone(&self.state().start);
        let limits = team.settings.limits;
        let failed = |cause: &str| {
            Halt::failed(
                Why::Other,
                format!("Claude Code did not finish: {cause}. See {folder}"),
            )
        };
        if self.state().last_call.is_some() {
            return Err(failed("it was interrupted, and is not run again"));
        }
        let model = team.settings.first_choice(start.brief.tier);
        if let Some(outage) = self.env.engine.outages.outage_of(model)? {
            return Err(Halt::Wait(Wait::Provider(outage)));
        }
        let launch = self.launch(model, folder);
        self.env.stop.check()?;
        let launch = launch.map_err(|cause| {
            Halt::failed(Why::Other, format!("Claude Code can't start: {cause:#}"))
        })?;
        let overshoot = model.price.worst(LAST_PROMPT, model.max_tokens);
        let worst = if overshoot == Usd::ZERO {
            Usd::ZERO
        } else {
            limits.claude_code_usd + overshoot
        };
        let quote = Quote {
            worst,
            ..quote(self.state().id, &start, model, self.state().request())
        };
        let reservation = self.reserve(&quote)?;
        let ticket = &reservation.ticket;
        // It must never be begun twice, not even after a power cut.
        if let Err(error) = self.journal.sync() {
            self.env.budget.book(ticket, Bill::default())?;
            return Err(error.into());
        }

        let Report { reply, spent } =
            match launch.run(limits.claude_code_time, &|| self.env.stop.is_asked()) {
                Ok(ran) if matches!(ran.end, End::Exited(_)) => {
                    claude_code::read(model, &team.settings.secrets.mask(ran.output))
                }
                Ok(ran) => Report {
                    reply: Err(ran.end.to_string()),
                    spent: None,
                },
                Err(error) => Report {
                    reply: Err(format!("{error:#}")),
                    spent: Some(Default::default()),
                },
            };
        let bill = match spent {
            Some((tokens, cost_usd)) => Bill {
                tokens,
                cost_usd,
                ..Bill::default()
            },
            None => Bill::in_full(ticket),
        };
        self.record(match &reply {
            Ok(reply) => Entry::Replied {
                reply: reply.clone(),
                bill,
                fallback: false,
            },
            Err(cause) => Entry::Faulted {
                model: model.id.clone(),
                cause: cause.clone(),
                bill,
            },
        })?;
        self.journal.sync()?;
        self.env.budget.book(ticket, bill)?;
        match reply {
            Ok(_) => Ok(()),
            Err(_) if self.env.stop.is_asked() => Err(Stopped.into()),
            Err(cause) => Err(failed(&cause)),
        }
    }

    fn launch(&self, model: &Model, folder: &str) -> Result<Launch> {
        let team = &std::sync::Arc::clone(&self.env.team);
        let brief = &self.state().start.brief;
        ensure!(
            model.provider.api == Api::Anthropic,
            "the {} tier's provider must speak Anthropic's API",
            brief.tier
        );
        let key = model.key.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        let program = system::program(PROGRAM)
            .context("`claude` is not on the PATH; install it")?
            .canonicalize_utf8()?;
        let (folder, mut cell) =
            tools::confine_to_folder(team, self.env.agent, folder, self.env.stop)?;
        cell.places.push(Place {
            real: program.clone(),
            known_as: program.clone(),
            is_writable: false,
        });
        let limits = team.settings.limits;
        let arguments =
            claude_code::arguments(model, &brief.system, limits.claude_code_usd, limits.steps);
        Ok(Launch {
            words: [program.into_string()]
                .into_iter()
                .chain(arguments)
                .collect(),
            folder,
            env: system::environment()
                .into_iter()
                .chain(claude_code::environment(model, key.as_ref()))
                .collect(),
            has_scratch: true,
            cell: Some(cell),
            input: Input::Given(brief.opening.clone()),
        })
    }
}
