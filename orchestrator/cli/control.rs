//! `retry`, `cancel`, `extend`, `pause` and `resume`: the owner's decisions about work.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use super::Went;
use super::out::Out;
use crate::bridge;
use crate::config::{Cap, Settings};
use crate::home::Home;
use crate::mailbox::{self, Abroad, Thread};
use crate::problem::Misuse;
use crate::report::find;
use crate::stop::Stop;
use crate::team::{Pauses, Team};
use crate::text::count;
use crate::worker::owner;

pub fn retry(team: &Team, typed: &str, out: Out) -> Result<Went> {
    let (inbox, failed) = match find::failed(&team.home, typed)?.as_slice() {
        [] => {
            if let Some(abroad) = Abroad::read(&team.home, find::thread(&team.home, typed)?)? {
                team.must_be_here(&abroad.request.to)?;
            }
            bail!(Misuse(format!(
                "`{typed}` has no failed letter; `orchestrator status` lists those that can be \
                 sent again"
            )))
        }
        [only] => only.clone(),
        several => {
            let ids: Vec<_> = several
                .iter()
                .map(|(_, letter)| letter.id.to_string())
                .collect();
            bail!(Misuse(format!(
                "`{typed}` has several failed letters; give one of {}",
                ids.join(", ")
            )));
        }
    };
    // From the file, which the owner may have mended.
    let letter = inbox
        .read(failed.path.as_std_path())
        .map_err(|cause| anyhow!("{} can't be sent: {cause}", failed.path))?;
    // Always the same id, so that a retry that is cut off and repeated makes a duplicate, and not a
    // second request.
    let id = failed
        .id
        .child(failed.path.metadata()?.modified()?.into(), "retry");
    let path = mailbox::deliver(&team.home, id, &letter.stamped(id))?;
    inbox.archive(failed.path.as_std_path())?;
    out.report(
        &json!({"id": id, "path": team.home.relative(&path), "retries": failed.id}),
        |_| id.to_string(),
    )?;
    out.aside(&format!(
        "It is in the inbox of {} for the next tick.",
        inbox.name
    ));
    Ok(Went::Fine)
}

pub fn cancel(team: &Arc<Team>, typed: &str, out: Out) -> Result<Went> {
    let home = &team.home;
    let thread = find::thread(&team.home, typed)?;
    // The rest of its thread may have gone on without it.
    if let [(inbox, letter)] = find::failed_named(home, typed)?.as_slice()
        && letter.id != thread
    {
        inbox.archive(letter.path.as_std_path())?;
        out.report(
            &json!({"thread": thread, "stopped": 0, "dismissed": 1}),
            |_| {
                format!(
                    "The failed letter is dismissed. To stop its whole thread, cancel {thread}."
                )
            },
        )?;
        return Ok(Went::Fine);
    }
    Thread::cancel(home, thread)?;
    bridge::announce(team, thread)?;
    // No run of a cancelled thread calls a model, so this only sends each request its failed
    // result.
    let summary = crate::worker::wind_down(team, &Stop::on_signals()?, thread);
    let stopped = summary.finished.len();
    let dismissed = owner::dismiss(home, thread)?;
    out.report(
        &json!({"thread": thread, "stopped": stopped, "dismissed": dismissed}),
        |_| {
            let rest = if summary.busy.is_empty() {
                ""
            } else {
                " A run that another process has stops after its current step."
            };
            format!(
                "Thread {thread} is cancelled: {} stopped, {} dismissed.{rest}",
                count(stopped, "run"),
                count(dismissed, "failed letter")
            )
        },
    )?;
    summary.held.iter().for_each(|hold| out.aside(hold));
    Ok(Went::fine_if(summary.held.is_empty()))
}

pub fn extend(team: &Team, typed: &str, out: Out) -> Result<Went> {
    let id = find::thread(&team.home, typed)?;
    let Cap::At(grant) = team.settings.budget.thread else {
        bail!(Misuse(
            "threads have no cap, so there is nothing to extend".into()
        ))
    };
    if Thread::read(&team.home, id)?.cancelled {
        bail!(Misuse(format!(
            "thread {id} was cancelled; send the request again"
        )));
    }
    let cap = grant.times(Thread::extend(&team.home, id)?.grants());
    bridge::announce(team, id)?;
    crate::live::nudge(&team.home, Some(id));
    out.report(&json!({"thread": id, "cap_usd": cap}), |_| {
        format!(
            "Thread {id} may now spend {cap}. If its next call fits, it goes on at the next tick, \
             or at once under `serve`."
        )
    })?;
    Ok(Went::Fine)
}

pub fn pause(home: Home, typed: &[String], paused: bool, out: Out) -> Result<Went> {
    // The brake must work while the settings are wrong, since `serve` does.
    let team = Team::open_with(home, |home, _| Settings::blank(home))?;
    let named = typed
        .iter()
        .map(|typed| Ok(&team.find(typed).map_err(Misuse)?.name))
        .collect::<Result<Vec<_>>>()?;
    // Only if the settings can be read.
    if let Ok(whole) = Team::open(team.home.clone()) {
        named.iter().try_for_each(|name| whole.must_be_here(name))?;
    }
    let pauses = Pauses::set(&team.home, &named, paused)?;
    crate::live::nudge(&team.home, None);
    let paused: Vec<_> = team
        .agents
        .iter()
        .map(|agent| &agent.name)
        .filter(|name| pauses.cover(name))
        .collect();
    out.report(&json!({"paused": paused}), |_| {
        match paused.iter().map(|name| name.as_str()).collect::<Vec<_>>() {
            names if names.is_empty() => "No agent is paused.".into(),
            names => {
                format!(
                    "Paused: {}. A run stops after its current step, and letters wait for \
                     `resume`.",
                    names.join(", ")
                )
            }
        }
    })?;
    Ok(Went::Fine)
}
