//! A conversation as the owner sees it: what the agent remembers of it, and what is not answered or
//! not read yet.

use anyhow::Result;

use super::exchange::Exchange;
use super::standing::Standing;
use crate::mailbox::{Abroad, Inbox, Item, Kind, Letter, Letters, Status, Thread};
use crate::memory::conversation::{Conversation, Said};
use crate::money::Usd;
use crate::name::Name;
use crate::team::{Agent, Team};

/// An inbox that nobody empties must not make each look dearer.
const MOST_UNREAD: usize = 100;

pub struct Transcript {
    /// The summary of the turns before these.
    pub summary: Option<String>,
    /// Oldest first.
    pub exchanges: Vec<Exchange>,
    /// Its results that are still in the owner's inbox.
    pub unread: Vec<Item>,
}

impl Transcript {
    /// A request is looked for in the order in which it moves, so one that moves meanwhile is still
    /// found.
    pub fn of(team: &Team, agent: &Agent, conversation: &str) -> Result<Self> {
        let belongs = |letter: &Letter| letter.is_in(conversation);
        let mut exchanges = Vec::new();
        for (id, letter) in Inbox::of(&team.home, &agent.name).in_hand(|_| true)? {
            if letter.from.is_owner() && belongs(&letter) {
                exchanges.push(Exchange::in_hand(team, (id, letter))?);
            }
        }

        if team.settings.remote_host_of(&agent.name).is_some() {
            for id in Abroad::all(&team.home)?.take(MOST_UNREAD) {
                if let Ok(Some(sent)) = Exchange::begun(team, id)
                    && sent.letter.to == agent.name
                    && belongs(&sent.letter)
                {
                    exchanges.push(sent);
                }
            }
        }

        let mut summary = None;
        for (id, said) in Conversation::named(&team.home, &agent.name, conversation).lines()? {
            match said {
                Said::Summary { text, .. } => summary = Some(text),
                // The journal has the whole text and the cost, for as long as it is kept.
                Said::Turn {
                    at,
                    from,
                    request,
                    reply,
                    outside,
                    ..
                } => exchanges.push(Exchange::begun(team, id)?.unwrap_or(Exchange {
                    attachments: Vec::new(),
                    files: Vec::new(),
                    id,
                    letter: Letter::bare(Kind::Request, from, agent.name.clone(), request),
                    added: Vec::new(),
                    outside,
                    at: at.unwrap_or(id.time()),
                    standing: Standing::Ended(Status::Ok),
                    answer: Some(reply),
                    is_cancelled: false,
                    cost_usd: Usd::ZERO,
                })),
            }
        }

        let inbox = Inbox::of(&team.home, &Name::owner());
        let latest = inbox.pending()?.into_iter().rev().take(MOST_UNREAD);
        let mut unread = Vec::new();
        for item in Letters::among(inbox, latest).items {
            if let Some(result) = &item.letter
                && result.from == agent.name
                && belongs(result)
                && let Some(Ok(request)) = result.in_reply_to.as_deref().map(str::parse)
                && let Some(exchange) = Exchange::begun(team, request)?
            {
                exchanges.push(exchange);
                unread.push(item);
            }
        }

        // Of two looks at one request, the later counts.
        exchanges.reverse();
        exchanges.sort_by_key(|exchange| (exchange.at, exchange.id));
        exchanges.dedup_by_key(|exchange| exchange.id);
        // A message that has joined a run is shown with that run's request.
        let mut joined = Vec::new();
        for exchange in &mut exchanges {
            for steer in Thread::read(&team.home, exchange.id)?.corrections() {
                joined.push(steer.id);
                exchange.added.push(steer.text.clone());
            }
        }
        exchanges.retain(|exchange| !joined.contains(&exchange.id));
        Ok(Self {
            summary,
            exchanges,
            unread,
        })
    }
}
