//! Several hosts, joined by NATS JetStream. It only moves files: every host works its own inboxes
//! as if it were alone.

mod arrival;
mod connection;
mod files;
mod identity;
mod letters;
mod outbox;
mod parcel;
mod presence;
mod receive;
mod recovery;
mod sender;
mod server;
mod session;
mod state;
mod updates;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::time::{sleep, timeout};

use session::{Round, Session};

use crate::config::Bridge;
use crate::home::Home;
use crate::live;
use crate::mailbox::link::{self, Link, Notify, Way};
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::stop::Stop;
use crate::store::{self, Lock};
use crate::team::{Current, Team};

/// How often the inboxes are checked for a change, which costs a `stat` call for each.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The longest time between two rounds.
const ROUND_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

type Say<'a> = &'a dyn Fn(&str);

/// Runs one round for a command. It does nothing if there is no bridge, or if `serve` runs it.
pub fn exchange(team: &Arc<Team>, stop: &Stop, say: Say<'_>) -> Result<()> {
    let Some(bridge) = &team.settings.bridge else {
        return Ok(());
    };
    let Some(_lock) = try_lock(&team.home)? else {
        return Ok(());
    };
    if live::Role::Server.is_filled(&team.home) {
        return Ok(());
    }
    let Ok(round) =
        stop.wait_for(async { Session::open(team, bridge, say).await?.round(team).await })
    else {
        return Ok(());
    };
    let round = round.unwrap_or_else(Round::failed);
    record_health(team, &round, &|_| {});
    round.received.and(round.sent)
}

/// Runs the bridge until it is asked to stop, and follows edits to the settings.
pub fn serve(current: Current, stop: &Stop, say: Say<'_>) {
    let mut edits = current.clone();
    let say = &|text: &str| say(&format!("🌉 {text}"));
    let _stopped = stop.wait_for(async {
        loop {
            let bridge = edits.borrow().settings.bridge.clone();
            tokio::select! {
                _ = edits.wait_for(|team| team.settings.bridge != bridge) => {}
                never = keep_connected(bridge.as_ref(), &current, say) => match never {},
            }
        }
    });
}

async fn keep_connected(bridge: Option<&Bridge>, current: &Current, say: Say<'_>) -> Infallible {
    let Some(bridge) = bridge else {
        return std::future::pending().await;
    };
    let mut failures = 0;
    loop {
        if let Err(error) = run_session(bridge, current, &mut failures, say).await {
            record_health(&current.borrow(), &Round::failed(error), say);
        }
        failures += 1;
        sleep(link::backoff(failures, LONGEST_BACKOFF)).await;
    }
}

/// Runs rounds until the connection fails. It returns at once while a command holds the lock.
async fn run_session(
    bridge: &Bridge,
    current: &Current,
    failures: &mut u32,
    say: Say<'_>,
) -> Result<()> {
    let team = || Arc::clone(&current.borrow());
    let home = team().home.clone();
    let Some(_lock) = try_lock(&home)? else {
        return Ok(());
    };
    let mut session = Session::open(&team(), bridge, say).await?;
    say(&format!(
        "is connected to {} as {}",
        bridge.url, bridge.host
    ));
    let stamps = || {
        store::list(&home.inboxes())
            .unwrap_or_default()
            .iter()
            .map(|inbox| store::stamp(inbox))
            .collect::<Vec<_>>()
    };
    loop {
        let before = stamps();
        record_health(&team(), &session.round(&team()).await?, say);
        *failures = 0;
        let inbox_changed = async {
            sleep(POLL_INTERVAL).await;
            while stamps() == before {
                sleep(POLL_INTERVAL).await;
            }
        };
        tokio::select! {
            _ = timeout(ROUND_INTERVAL, inbox_changed) => {}
            () = session.server.parcel_announced() => {}
        }
    }
}

/// Only one process at a time runs a home's bridge. Returns `None` if another does.
fn try_lock(home: &Home) -> Result<Option<Lock>> {
    Lock::attempt_folder(&home.bridge())
}

/// Records how a round went, for `status` and for one notice if trouble lasts. An error in doing so
/// is only logged, since a full disk must not end the bridge.
fn record_health(team: &Team, round: &Round, say: Say<'_>) {
    let stalled = round.stalled.clone().map(anyhow::Error::msg);
    let record = |way, failure| {
        if let Err(error) = record_way(team, way, failure, say) {
            say(&explain(&error));
        }
    };
    record(Way::In, round.received.as_ref().err());
    record(Way::Out, round.sent.as_ref().err());
    // Without a connection, nothing is known of the other hosts.
    if round.received.is_ok() {
        record(Way::Beyond, stalled.as_ref());
    }
}

fn record_way(team: &Team, way: Way, failure: Option<&anyhow::Error>, say: Say<'_>) -> Result<()> {
    let link = Link {
        home: &team.home,
        name: &Name::bridge(),
    };
    let Some(error) = failure else {
        link.record_success(way)?;
        return link.clear_alert(way);
    };
    let cause = team.settings.secrets.mask(explain(error));
    let notify = if error.is::<Misuse>() {
        Notify::AtOnce
    } else {
        Notify::IfItLasts
    };
    let has_changed = link.record_failure(way, &cause, notify)?;
    if has_changed {
        say(&cause);
    }
    Ok(())
}
