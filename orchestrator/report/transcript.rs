//! A conversation as the owner sees it, a page at a time: all that was ever said in it, and what is
//! not answered or not read yet.

use anyhow::Result;

use super::exchange::Exchange;
use super::standing::Standing;
use crate::clock::Time;
use crate::id::Id;
use crate::mailbox::{Abroad, Inbox, Item, Kind, Letter, Letters, Status, Thread};
use crate::memory::conversation::{Conversation, Past, WholeTurn};
use crate::name::Name;
use crate::team::{Agent, Team};

const TURNS_IN_A_PAGE: usize = 30;
/// An inbox that nobody empties must not make each look dearer.
const MOST_UNREAD: usize = 100;

#[derive(Default)]
pub struct Transcript {
    /// Oldest first.
    pub exchanges: Vec<Exchange>,
    /// When the owner started afresh.
    pub fresh_starts: Vec<Time>,
    /// The results of these exchanges that are still in the owner's inbox, each with its request.
    pub unread: Vec<(Id, Item)>,
    pub has_earlier: bool,
}

impl Transcript {
    /// Page 1 is the latest. A request is looked for in the order in which it moves, so one that
    /// moves meanwhile is still found.
    pub fn of(team: &Team, agent: &Agent, conversation: &str, page: usize) -> Result<Self> {
        let is_latest = page == 1;
        let mut transcript = Self::default();
        if is_latest {
            transcript.exchanges = open_requests(team, agent, conversation)?;
        }

        let past = Conversation::named(&team.home, &agent.name, conversation).past()?;
        let mut past = past.skip((page - 1).saturating_mul(TURNS_IN_A_PAGE));
        for event in past.by_ref().take(TURNS_IN_A_PAGE) {
            match event? {
                Past::Turn(turn) => transcript.exchanges.push(of_turn(team, agent, turn)?),
                Past::FreshStart(at) => transcript.fresh_starts.push(at),
            }
        }
        transcript.has_earlier = past.next().is_some();

        // Some results are in no turn, such as that of `/new`. Older ones belong to an earlier
        // page.
        let oldest = transcript.oldest().filter(|_| transcript.has_earlier);
        for (request, item) in unread_results(team, agent, conversation)? {
            let is_listed = transcript
                .exchanges
                .iter()
                .any(|exchange| exchange.id == request);
            if is_latest && oldest.is_none_or(|oldest| request.time() >= oldest) {
                transcript.exchanges.extend(Exchange::begun(team, request)?);
            } else if !is_listed {
                continue;
            }
            transcript.unread.push((request, item));
        }
        transcript.put_in_order(team)?;
        Ok(transcript)
    }

    pub fn oldest(&self) -> Option<Time> {
        self.exchanges.iter().map(|exchange| exchange.at).min()
    }

    fn put_in_order(&mut self, team: &Team) -> Result<()> {
        let exchanges = &mut self.exchanges;
        // Of two looks at one request, the later counts.
        exchanges.reverse();
        exchanges.sort_by_key(|exchange| (exchange.at, exchange.id));
        exchanges.dedup_by_key(|exchange| exchange.id);

        // A message that has joined a run is shown with that run's request.
        let mut joined = Vec::new();
        for exchange in exchanges.iter_mut() {
            for steer in Thread::read(&team.home, exchange.id)?.corrections() {
                joined.push(steer.id);
                exchange.added.push(steer.text.clone());
            }
        }
        exchanges.retain(|exchange| !joined.contains(&exchange.id));
        Ok(())
    }
}

/// Another host keeps the history of its own agent, so here the requests that went there stand for
/// it.
fn open_requests(team: &Team, agent: &Agent, conversation: &str) -> Result<Vec<Exchange>> {
    let mut exchanges = Vec::new();
    for (id, letter) in Inbox::of(&team.home, &agent.name).in_hand(|_| true)? {
        if letter.from.is_owner() && letter.is_in(conversation) {
            exchanges.push(Exchange::in_hand(team, (id, letter))?);
        }
    }
    if team.settings.remote_host_of(&agent.name).is_some() {
        for id in Abroad::recent(&team.home)? {
            if let Ok(Some(sent)) = Exchange::begun(team, id)
                && sent.letter.to == agent.name
                && sent.letter.is_in(conversation)
            {
                exchanges.push(sent);
            }
        }
    }
    Ok(exchanges)
}

/// The journal has the attachments and the cost, for as long as it is kept.
fn of_turn(team: &Team, agent: &Agent, turn: WholeTurn) -> Result<Exchange> {
    if let Some(exchange) = Exchange::begun(team, turn.run)? {
        return Ok(exchange);
    }
    let letter = Letter::bare(Kind::Request, turn.from, agent.name.clone(), turn.request);
    let at = turn.at.unwrap_or(turn.run.time());
    Ok(Exchange {
        answer: Some(turn.reply),
        outside: turn.mark,
        ..Exchange::bare(turn.run, letter, at, Standing::Ended(Status::Ok))
    })
}

fn unread_results(team: &Team, agent: &Agent, conversation: &str) -> Result<Vec<(Id, Item)>> {
    let inbox = Inbox::of(&team.home, &Name::owner());
    let latest = inbox.pending()?.into_iter().rev().take(MOST_UNREAD);
    let results = Letters::among(inbox, latest)
        .items
        .into_iter()
        .filter_map(|item| {
            let result = item
                .letter
                .as_ref()
                .filter(|it| it.from == agent.name && it.is_in(conversation))?;
            let request = result.in_reply_to.as_ref()?.parse().ok();
            Some((result.joined.or(request)?, item))
        });
    Ok(results.collect())
}
