//! A persona's work done by Claude Code: one long call, reserved and booked like any other, and
//! never made twice.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Run;
use super::env::{Env, quote};
use super::halt::{Halt, Step};
use crate::budget::{Bill, Quote};
use crate::config::{Api, Model};
use crate::journal::{Entry, FailureKind, State, Wait};
use crate::model::Turn;
use crate::model::claude_code::{self, PROGRAM, Report};
use crate::money::Usd;
use crate::outside::Mark;
use crate::sandbox::{End, Input, Launch, Place, Quotas, system};
use crate::stop::Stopped;
use crate::tools::{self, Intake};
use crate::{http, marked_files};

/// Claude Code checks its budget only after a call. So one more call, with a prompt of this many
/// tokens, is reserved beside that budget.
const LAST_PROMPT: u64 = 200_000;

impl Run<'_> {
    pub(super) fn run_claude_code(&mut self, folder: &str) -> Step {
        let team = Arc::clone(&self.env.team);
        let start = Arc::clone(&self.state().start);
        let limits = team.settings.limits;
        let failed = |cause: &str| {
            Halt::failed(
                FailureKind::Other,
                format!("Claude Code did not finish: {cause}. See {folder}"),
            )
        };
        if self.state().last_call.is_some() && !self.state().was_turned_away {
            return Err(failed("it was interrupted, and is not run again"));
        }
        let model = team.settings.first_choice(start.brief.tier);
        if let Some(outage) = self.env.engine.outages.outage_of(model)? {
            return Err(Halt::Wait(Wait::Provider(outage)));
        }
        let launch = prepare_launch(&self.env, self.state(), model, folder);
        self.env.stop.check()?;
        let launch = launch.map_err(|cause| {
            Halt::failed(
                FailureKind::Other,
                format!("Claude Code can't start: {cause:#}"),
            )
        })?;
        let mark = Mark::new("Claude Code, which had the network");
        marked_files::mark(&team.home, &launch.folder, mark.clone())?;
        self.take_in(Intake::of("", Some(mark)))?;
        let quote = Quote {
            worst: worst_cost(model, limits.claude_code_usd),
            ..quote(self.state().id, &start, model, self.state().request())
        };
        let recording = self.begin_recording(&team);
        let reservation = match self.reserve(&quote) {
            Ok(reservation) => reservation,
            Err(halt) => {
                recording.close();
                return Err(halt);
            }
        };
        let ticket = &reservation.ticket;
        // Claude Code must never be begun twice, not even after a power cut.
        if let Err(error) = self.journal.sync() {
            self.env.budget.book(ticket, Bill::default())?;
            return Err(error.into());
        }

        let Report {
            reply,
            spent,
            trouble,
        } = execute(&self.env, launch, model);
        self.end_recording(recording)?;
        let bill = match spent {
            Some((tokens, cost_usd)) => Bill {
                tokens,
                cost_usd,
                ..Bill::default()
            },
            None => Bill::in_full(ticket),
        };
        let entry = match &reply {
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
        };
        self.record(entry)?;
        self.journal.sync()?;
        self.env.budget.book(ticket, bill)?;
        tools::tell_owner_if_disk_is_low(&team);
        // It may work for half an hour, which is too long to keep others waiting for a trial.
        let permit = self.env.engine.outages.beside_trial(model);
        match (reply, trouble) {
            (Ok(_), _) => Ok(permit.answered()?),
            (Err(_), _) if self.env.stop.is_asked() => Err(Stopped.into()),
            (Err(cause), Some(trouble)) => {
                let outage = permit.failed(trouble, cause, None)?;
                Err(Halt::Wait(Wait::Provider(outage)))
            }
            (Err(cause), None) => Err(failed(&cause)),
        }
    }
}

fn worst_cost(model: &Model, budget: Usd) -> Usd {
    let overshoot = model.price.worst(LAST_PROMPT, model.max_tokens);
    let is_free = overshoot == Usd::ZERO;
    if is_free {
        Usd::ZERO
    } else {
        budget + overshoot
    }
}

/// Runs Claude Code to its end, and reads what it says of its work and its cost.
fn execute(env: &Env<'_>, launch: Launch, model: &Model) -> Report {
    let settings = &env.team.settings;
    match launch.run(settings.limits.claude_code_time, &|| env.stop.is_asked()) {
        Ok(ran) if matches!(ran.end, End::Exited(_)) => {
            claude_code::read(model, &settings.secrets.mask(ran.output))
        }
        Ok(ran) => Report::of_failure(ran.end.to_string(), None),
        // It never started, so it has spent nothing.
        Err(error) => Report::of_failure(format!("{error:#}"), Some(Default::default())),
    }
}

/// The command that runs Claude Code, confined to `folder`.
fn prepare_launch(env: &Env<'_>, state: &State, model: &Model, folder: &str) -> Result<Launch> {
    let brief = &state.start.brief;
    let team = &env.team;
    ensure!(
        model.provider.api == Api::Anthropic,
        "the {} tier's provider must speak Anthropic's API",
        brief.tier
    );
    let key = model.key.as_ref().map_err(|cause| anyhow!("{cause}"))?;
    let program = system::program(PROGRAM)
        .context("`claude` is not on the PATH; install it")?
        .canonicalize_utf8()?;
    let (folder, mut confinement) = tools::confine_to_folder(team, env.agent, folder, env.stop)?;
    confinement.places.push(Place {
        real: program.clone(),
        known_as: program.clone(),
        is_writable: false,
    });
    let mut variables = system::environment();
    variables.extend(claude_code::environment(model, key.as_ref()));
    if !http::is_loopback(&model.provider.base_url) {
        variables.extend(http::proxy_variables());
    }
    if let Ok(file) = std::env::var(http::CERTIFICATE_FILE)
        && !file.is_empty()
        && let Some(certificates) = Place::existing(camino::absolute_utf8(file)?)
    {
        variables.push((
            "NODE_EXTRA_CA_CERTS".into(),
            certificates.known_as.to_string(),
        ));
        confinement.places.push(certificates);
    }
    let limits = team.settings.limits;
    let mut words = vec![program.into_string()];
    words.extend(claude_code::arguments(
        model,
        &brief.system,
        limits.claude_code_usd,
        limits.steps,
    ));
    let Some(Turn::User(task)) = state.turns.first() else {
        bail!("it has no task");
    };
    let unseen = if task.pictures.is_empty() {
        ""
    } else {
        "\n\n[The pictures are left out.]"
    };
    Ok(Launch {
        words,
        folder,
        env: variables,
        has_scratch: true,
        confinement: Some(confinement),
        quotas: Some(Quotas::of(team)),
        input: Input::Given(format!("{}{unseen}", task.text)),
    })
}
