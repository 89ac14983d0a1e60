//! Waiting for the answer to one request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::out::Out;
use super::tick;
use crate::id::Id;
use crate::journal::{History, Wait, holds};
use crate::mailbox::{Abroad, Inbox};
use crate::name::Name;
use crate::report::links::{BridgeStatus, LinkState};
use crate::report::trace::{Run, Trace};
use crate::runtime::{Finished, Scope};
use crate::stop::Stop;
use crate::team::Team;
use crate::{approvals, clock, schedule};

/// How often `--wait` looks again while another process has the work.
const LOOK_AGAIN: Duration = Duration::from_millis(50);
/// With no `serve`, each look over the bridge is a new connection.
const LOOK_AFAR: Duration = Duration::from_millis(300);
/// How long a hold must have lasted under `serve` before `--wait` believes that it is on this
/// request.
const HOLD_LASTS: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct Answer {
    #[serde(flatten)]
    pub finished: Finished,
    pub body: String,
}

/// Works this one thread, or watches another process work it, until its first letter is answered.
pub fn answer(team: &Arc<Team>, stop: &Stop, agent: &Name, id: Id, out: Out) -> Result<Answer> {
    if team.settings.away(agent).is_some() {
        return answer_from_afar(team, stop, id, out);
    }
    let everyone = team.agents.iter().collect::<Vec<_>>();
    let inbox = Inbox::of(&team.home, agent);
    let mut free_at = clock::instant();
    let mut shown = HashMap::new();
    loop {
        let is_served = schedule::server(&team.home).is_filled();
        let hold = if is_served {
            let hold = holds::on(&team.home, agent, id)?;
            if hold.is_none() {
                free_at = clock::instant();
            }
            hold.filter(|_| free_at.elapsed() > HOLD_LASTS)
                .map(|hold| hold.to_string())
        } else {
            let summary = tick::work(team, stop, &everyone, Scope::Thread(id), out);
            summary
                .warnings
                .iter()
                .for_each(|warning| out.aside(warning));
            let paused = summary
                .paused
                .into_iter()
                .map(|agent| Wait::Paused(agent).to_string());
            summary
                .held
                .into_iter()
                .chain(paused)
                .chain(summary.asking)
                .next()
        };
        let is_outstanding = inbox.has(id)? || inbox.is_attended();
        let history = History::read(&team.home, id)?;
        if is_served && let Some(run) = Trace::of(team, id)?.run {
            follow(team, &run, &mut shown, out);
        }
        if let Some(history) = history
            && let Some(finished) = Finished::of(&history.state, history.last_word())
            && let Some(ending) = history.state.ending()
        {
            return Ok(Answer {
                finished,
                body: ending.to_string(),
            });
        }
        let kept = format!(
            "The request {id} is kept, and `serve` or a later `tick --all` goes on with it"
        );
        if let Some(hold) = hold {
            bail!("{hold}. {kept}");
        } else if !is_outstanding {
            bail!("the request {id} has been taken out of the inbox of {agent}");
        } else if stop
            .sleep(if team.settings.bridge.is_some() {
                LOOK_AFAR
            } else {
                LOOK_AGAIN
            })
            .is_err()
        {
            bail!("stopped. {kept}");
        }
    }
}

/// Its run is on another host, so all there is to see is its result.
fn answer_from_afar(team: &Arc<Team>, stop: &Stop, id: Id, out: Out) -> Result<Answer> {
    let kept = format!("The request {id} is kept, and its result will come to your inbox");
    // Only there can the result be seen.
    team.must_be_here(&Name::owner())
        .map_err(|cause| anyhow!("{cause} to wait. {kept}"))?;
    loop {
        let hold = if schedule::server(&team.home).is_filled() {
            BridgeStatus::of(team, true)?
                .filter(|it| it.state == LinkState::Failing)
                .and_then(|it| it.problems.into_iter().next())
        } else {
            tick::work(
                team,
                stop,
                &team.residents().collect::<Vec<_>>(),
                Scope::Thread(id),
                out,
            )
            .held
            .into_iter()
            .next()
        };
        let question =
            approvals::readable(&team.home)?.find(|it| it.thread == id && it.proposal.is_none());
        let hold = hold.or(question.map(|it| {
            format!(
                "{} needs approval to {}. See `orchestrator approvals`",
                it.agent,
                it.headline()
            )
        }));
        if let Some(Abroad {
            result: Some(result),
            path,
            ..
        }) = Abroad::read(&team.home, id)?
        {
            return Ok(Answer {
                finished: Finished::elsewhere(id, &result, path),
                body: result.body,
            });
        } else if let Some(hold) = hold {
            bail!("{hold}. {kept}");
        } else if stop.sleep(LOOK_AFAR).is_err() {
            bail!("stopped. {kept}");
        }
    }
}

/// Shows the steps that another process has taken since the last look. `shown` counts them by run.
fn follow(team: &Team, run: &Run, shown: &mut HashMap<Id, usize>, out: Out) {
    let known = shown.insert(run.id, run.steps.len()).unwrap_or(0);
    for (place, step) in run.steps.iter().enumerate() {
        if let Some(agent) = team.agent(&run.agent).filter(|_| place >= known) {
            out.progress(&tick::line(
                team,
                agent,
                &tick::said_by(run.persona.as_deref(), &step.text),
            ));
        }
        step.run
            .iter()
            .for_each(|caused| follow(team, caused, shown, out));
    }
}

impl Answer {
    /// For one that its reader has had already.
    pub fn archive(&self, team: &Team) -> Result<()> {
        let path = self
            .finished
            .result
            .as_ref()
            .map(|path| team.home.root().join(path));
        path.map_or(Ok(()), |path| {
            Inbox::of(&team.home, &self.finished.from)
                .archive(path.as_std_path())
                .map(drop)
        })
    }
}
