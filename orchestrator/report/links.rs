//! How each chat channel stands, and the bridge.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::config::{Channel, ChatService};
use crate::mailbox::Inbox;
use crate::mailbox::link::{Health, Link, Way};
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
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct BridgeStatus {
    /// This one.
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
    /// With what is wrong.
    fn of(link: &Link<'_>, is_serving: bool) -> Result<(Self, Vec<String>)> {
        let Some(Health {
            inbound,
            outbound,
            beyond,
            ..
        }) = link.health()?.filter(|_| is_serving)
        else {
            return Ok((
                if is_serving {
                    Self::Connecting
                } else {
                    Self::Off
                },
                Vec::new(),
            ));
        };
        let state = if inbound.is_some() || outbound.is_some() {
            Self::Failing
        } else {
            Self::Connected
        };
        let troubles = [
            (Way::In, inbound),
            (Way::Out, outbound),
            (Way::Beyond, beyond),
        ]
        .into_iter();
        let problems: Vec<_> = troubles
            .filter_map(|(way, trouble)| Some(link.problem(way, &trouble?)))
            .collect();
        Ok((state, problems))
    }
}

impl BridgeStatus {
    pub fn of(team: &Team, is_serving: bool) -> Result<Option<Self>> {
        let Some(bridge) = &team.settings.bridge else {
            return Ok(None);
        };
        // A tick crosses it too, so what it last met counts even while nothing is serving.
        let (state, problems) = LinkState::of(
            &Link {
                home: &team.home,
                name: &Name::bridge(),
            },
            true,
        )?;
        let state = if is_serving || state == LinkState::Failing {
            state
        } else {
            LinkState::Off
        };
        Ok(Some(Self {
            host: bridge.host.clone(),
            state,
            problems,
        }))
    }
}

impl ChannelStatus {
    pub fn of(team: &Team, channel: &Channel, is_serving: bool) -> Result<Self> {
        let home = &team.home;
        let name = &channel.name;
        let inbox = Inbox::of(home, name);
        let (state, mut problems) = LinkState::of(&Link { home, name }, is_serving)?;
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
        if let Some(last) = failed.last() {
            problems.push(format!(
                "`{name}` could not send {}, such as {}; a notice gave the cause. `orchestrator \
                 retry {}` tries again, and `cancel` dismisses it",
                count(failed.len(), "letter"),
                home.relative(&last.path),
                last.id
            ));
        }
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
