//! Several hosts, joined by NATS JetStream. It only moves files: every host works its own inboxes
//! as if it were alone.

mod marks;
mod news;
mod parcel;
mod receive;
mod server;
mod session;
mod ship;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{sleep, timeout};

pub use news::announce;
use session::{Round, Session};

use crate::config::Bridge;
use crate::home::Home;
use crate::mailbox::link::{self, Link, Way};
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::team::Current;

use crate::stop::Stop;
use crate::store::{self, Lock};
use crate::team::Team;

/// A glance costs a `stat` call for each inbox.
const GLANCE: Duration = Duration::from_millis(100);
/// The longest between two rounds.
const ROUND: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(15);

type Say<'a> = &'a dyn Fn(&str);

/// One round, for a command. With no bridge, or with a `serve` that sees to it, this does nothing.
pub fn exchange(team: &Arc<Team>, stop: &Stop, say: Say<'_>) -> Result<()> {
    let Some(bridge) = &team.settings.bridge else {
        return Ok(());
    };
    let Some(_alone) =
        take(&team.home)?.filter(|_| !crate::live::Role::Server.is_filled(&team.home))
    else {
        return Ok(());
    };
    let Ok(round) =
        stop.wait_for(async { Session::open(team, bridge, say).await?.round(team).await })
    else {
        return Ok(());
    };
    let round = round.unwrap_or_else(Round::failed);
    note(team, &round, &|_| {});
    round.received.and(round.sent)
}

/// Returns once it is asked to stop. It follows edits to the settings.
pub fn serve(mut current: Current, stop: &Stop, say: Say<'_>) {
    let view = current.clone();
    let say = &|text: &str| say(&format!("🌉 {text}"));
    let _stopped = stop.wait_for(async {
        loop {
            let bridge = current.borrow().settings.bridge.clone();
            tokio::select! {
                _ = current.wait_for(|team| team.settings.bridge != bridge) => {}
                never = keep_up(bridge.as_ref(), &view, say) => match never {},
            }
        }
    });
}

async fn keep_up(bridge: Option<&Bridge>, current: &Current, say: Say<'_>) -> Infallible {
    let Some(bridge) = bridge else {
        return std::future::pending().await;
    };
    let mut failures = 0;
    loop {
        if let Err(error) = attend(bridge, current, &mut failures, say).await {
            note(&current.borrow(), &Round::failed(error), say);
        }
        failures += 1;
        sleep(link::rest(failures, LONGEST_REST)).await;
    }
}

/// Until the connection fails. It returns at once while a command has the bridge.
async fn attend(
    bridge: &Bridge,
    current: &Current,
    failures: &mut u32,
    say: Say<'_>,
) -> Result<()> {
    let team = || Arc::clone(&current.borrow());
    let home = team().home.clone();
    let Some(_alone) = take(&home)? else {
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
            .map(|it| store::stamp(it))
            .collect::<Vec<_>>()
    };
    loop {
        let before = stamps();
        note(&team(), &session.round(&team()).await?, say);
        *failures = 0;
        let mail = async {
            sleep(GLANCE).await;
            while stamps() == before {
                sleep(GLANCE).await;
            }
        };
        tokio::select! { _ = timeout(ROUND, mail) => {}, () = session.server.rung() => {} }
    }
}

fn take(home: &Home) -> Result<Option<Lock>> {
    Lock::attempt_folder(&home.bridge())
}

/// For `status`, and for one notice if trouble lasts. A full disk must not end the bridge.
fn note(
    team: &Team,
    Round {
        received,
        sent,
        neglect,
    }: &Round,
    say: Say<'_>,
) {
    let link = Link {
        home: &team.home,
        name: &Name::bridge(),
    };
    let beyond = neglect.clone().map_or(Ok(()), |cause| Err(anyhow!(cause)));
    // Without a connection, nothing is known of the other hosts.
    let beyond = received.is_ok().then_some((Way::Beyond, &beyond));
    for (way, outcome) in [(Way::In, received), (Way::Out, sent)]
        .into_iter()
        .chain(beyond)
    {
        let noted = match outcome {
            Ok(()) => link.works(way).and_then(|_| link.note_steady(way)),
            Err(error) => {
                let cause = team.settings.secrets.mask(explain(error));
                link.fails(way, &cause, error.is::<Misuse>())
                    .map(|is_news| {
                        if is_news {
                            say(&cause)
                        }
                    })
            }
        };
        noted.unwrap_or_else(|error| say(&explain(&error)));
    }
}
