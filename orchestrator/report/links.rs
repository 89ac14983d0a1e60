//! How each chat channel stands, and the bridge.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::status::{Case, Problem, Remedy};
use crate::config::{Channel, ChatService};
use crate::home::Home;
use crate::mailbox::link::{Health, Link, Way};
use crate::mailbox::{Filed, Inbox};
use crate::name::Name;
use crate::team::Team;
use crate::text::count;

#[derive(Serialize)]
pub struct ChannelStatus {
    pub name: Name,
    pub service: ChatService,
    pub state: LinkState,
    /// Letters that are still to be sent, and those that were set aside.
    pub pending: usize,
    pub failed: usize,
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct BridgeStatus {
    /// The name of this host.
    pub host: Name,
    pub state: LinkState,
    #[serde(skip)]
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    /// Nothing is serving.
    Off,
    Connecting,
    Connected,
    Failing,
}

impl LinkState {
    /// The state of a link that something is keeping up.
    fn of(health: Option<&Health>) -> Self {
        match health {
            None => Self::Connecting,
            Some(health) if health.inbound.is_some() || health.outbound.is_some() => Self::Failing,
            Some(_) => Self::Connected,
        }
    }
}

impl BridgeStatus {
    pub fn of(team: &Team, is_serving: bool) -> Result<Option<Self>> {
        let Some(bridge) = &team.settings.bridge else {
            return Ok(None);
        };
        let link = Link {
            home: &team.home,
            name: &Name::bridge(),
        };
        let health = link.health()?;
        let mut state = LinkState::of(health.as_ref());
        // A tick uses the bridge too, so a failure counts even while nothing is serving.
        if !is_serving && state != LinkState::Failing {
            state = LinkState::Off;
        }
        Ok(Some(Self {
            host: bridge.host.clone(),
            state,
            problems: problems_of(&link, health),
        }))
    }
}

impl ChannelStatus {
    pub fn of(team: &Team, channel: &Channel, is_serving: bool) -> Result<Self> {
        let home = &team.home;
        let name = &channel.name;
        let inbox = Inbox::of(home, name);
        let link = Link { home, name };
        let health = link.health()?;
        let (state, mut problems) = if is_serving {
            (LinkState::of(health.as_ref()), problems_of(&link, health))
        } else {
            (LinkState::Off, Vec::new())
        };
        let pending = inbox.pending()?.len();
        let failed = inbox.failed()?;
        if channel.hears_nobody() {
            problems.push(format!(
                "the channel `{name}` hears nobody. Write to the bot, and put the id that `serve` \
                 logs in its `allow_from`"
            ));
        }
        if state == LinkState::Off && pending > 0 {
            problems.push(format!(
                "`{name}` has {} to send. Start `orchestrator serve`",
                count(pending, "letter")
            ));
        }
        let mut problems: Vec<_> = problems.into_iter().map(Problem::from).collect();
        problems.extend(unsent_letters(home, name, &failed));
        Ok(Self {
            name: name.clone(),
            service: channel.service,
            state,
            pending,
            failed: failed.len(),
            problems,
        })
    }
}

impl fmt::Display for LinkState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Off => "off",
            Self::Connecting => "connecting",
            Self::Connected => "connected",
            Self::Failing => "failing",
        })
    }
}

/// The problem of a channel's `failed` letters, if it has any.
fn unsent_letters(home: &Home, name: &Name, failed: &[Filed]) -> Option<Problem> {
    let last = failed.last()?;
    let letters = count(failed.len(), "letter");
    Some(Problem {
        text: format!(
            "`{name}` could not send {letters}, such as {}; a notice gave the cause. \
             `orchestrator retry {}` tries again, and `cancel` dismisses it",
            home.relative(&last.path),
            last.id
        ),
        case: Some(Case {
            subject: format!("{name} could not send {letters}"),
            thread: None,
            cause: "a notice in your inbox gave the cause".into(),
            remedy: Some(Remedy::Retry(last.id)),
        }),
    })
}

fn problems_of(link: &Link<'_>, health: Option<Health>) -> Vec<String> {
    let health = health.unwrap_or_default();
    let failures = [
        (Way::In, health.inbound),
        (Way::Out, health.outbound),
        (Way::Beyond, health.beyond),
    ];
    failures
        .into_iter()
        .filter_map(|(way, failure)| Some(link.problem(way, &failure?)))
        .collect()
}
