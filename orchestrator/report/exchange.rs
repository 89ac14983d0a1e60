//! A letter and what has become of it, found without searching the archive.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::iter::successors;

use anyhow::Result;
use camino::Utf8PathBuf;
use chrono::NaiveDate;

use super::standing::{Look, Standing};
use crate::budget::{Ledger, Today};
use crate::clock::{self, Time};
use crate::content::Attachment;
use crate::id::Id;
use crate::journal::{Ending, History, State, Wait};
use crate::mailbox::{Abroad, Inbox, Letter, Status};
use crate::money::Usd;
use crate::outside::Mark;
use crate::team::Team;

/// How far back [`Exchange::recent`] looks.
const RECENT_DAYS: usize = 7;

pub struct Exchange {
    pub id: Id,
    pub letter: Letter,
    /// What the owner has added to it. Only a conversation's transcript fills this in.
    pub added: Vec<String>,
    pub at: Time,
    /// A hold further down its handoffs counts as its own.
    pub standing: Standing,
    /// The body of its result, once it has ended.
    pub answer: Option<String>,
    /// The files that came with that.
    pub attachments: Vec<Attachment>,
    /// The files that the work on it has changed so far.
    pub files: Vec<Utf8PathBuf>,
    pub is_cancelled: bool,
    /// The request that the owner has sent in its place, once it had failed.
    pub retried_as: Option<Id>,
    pub cost_usd: Usd,
    /// The part of the cost that is calls in flight or cut off, which count at their worst case.
    pub reserved_usd: Usd,
    /// The mark of the letter, and of the work on it so far.
    pub outside: Option<Mark>,
}

impl Exchange {
    pub fn of(team: &Team, id: Id) -> Result<Option<Self>> {
        if let Some(begun) = Self::begun(team, id)? {
            return Ok(Some(begun));
        }
        for agent in &team.agents {
            let inbox = Inbox::of(&team.home, &agent.name);
            if let Some(letter) = inbox.in_hand(|candidate| candidate == id)?.pop() {
                return Self::in_hand(team, letter).map(Some);
            }
        }
        // It may have been run to its end meanwhile.
        Self::begun(team, id)
    }

    /// Returns `None` unless a run has begun on the letter, or it has left for another host.
    pub fn begun(team: &Team, id: Id) -> Result<Option<Self>> {
        let Some(history) = History::read(&team.home, id)? else {
            return Ok(Abroad::read(&team.home, id)?.map(|abroad| Self::abroad(id, abroad)));
        };
        let Some(letter) = history.state.start.letter() else {
            return Ok(None);
        };
        Ok(Some(Self {
            retried_as: history.retried_as(&team.home),
            ..Self::of_run(team, letter, &history.state)?
        }))
    }

    /// An exchange of which nothing is known yet but how it stands.
    pub(super) fn bare(id: Id, letter: Letter, at: Time, standing: Standing) -> Self {
        Self {
            id,
            outside: letter.outside.clone(),
            letter,
            added: Vec::new(),
            at,
            standing,
            answer: None,
            attachments: Vec::new(),
            files: Vec::new(),
            is_cancelled: false,
            retried_as: None,
            cost_usd: Usd::ZERO,
            reserved_usd: Usd::ZERO,
        }
    }

    /// Makes the exchange of a letter that is pending or claimed.
    pub fn in_hand(team: &Team, (id, letter): (Id, Letter)) -> Result<Self> {
        if let Some(begun) = Self::begun(team, id)? {
            return Ok(begun);
        }
        let standing = Look::at(team)
            .find(&letter.to, id)?
            .unwrap_or(Standing::Queued);
        let at = letter.created_at.unwrap_or_else(clock::now);
        Ok(Self::bare(id, letter, at, standing))
    }

    /// The first letters of the threads that are under way or last called a model, newest first.
    /// Finished routines are left out, since they would crowd out the rest. So is what can't be
    /// read, and `status` says why.
    pub fn recent(team: &Team, most: usize) -> Result<Vec<Self>> {
        let mut seen = HashSet::new();
        let mut found = Self::open(team, most, &mut seen);
        let enough = found.len() + most;
        let today = Today::read(&team.home, team.settings.timezone)?.date;
        for day in successors(Some(today), NaiveDate::pred_opt).take(RECENT_DAYS) {
            if found.len() == enough {
                break;
            }
            let ledger = Ledger::read(&team.home, day)?;
            let calls: Vec<_> = ledger.calls().collect();
            for (ticket, _) in calls.iter().rev() {
                if found.len() < enough
                    && !ticket.routine
                    && seen.insert(ticket.thread)
                    && let Ok(Some(exchange)) = Self::begun(team, ticket.thread)
                {
                    found.push(exchange);
                }
            }
        }
        found.sort_by_key(|exchange| Reverse(exchange.at));
        found.truncate(most);
        Ok(found)
    }

    /// The first letters that are pending or claimed.
    pub fn all_open(team: &Team) -> Vec<Self> {
        Self::open(team, usize::MAX, &mut HashSet::new())
    }

    /// The letters that have failed, and have been neither retried nor dismissed.
    pub fn all_failed(team: &Team) -> Result<Vec<Self>> {
        let mut failed = Vec::new();
        for agent in &team.agents {
            for letter in Inbox::of(&team.home, &agent.name).failed()? {
                failed.extend(Self::begun(team, letter.id).ok().flatten());
            }
        }
        Ok(failed)
    }

    pub fn thread(&self) -> Id {
        self.letter.thread_as(self.id)
    }

    /// The first letters that are pending or claimed, up to `most` for each agent. Their threads
    /// are added to `seen`.
    fn open(team: &Team, most: usize, seen: &mut HashSet<Id>) -> Vec<Self> {
        let mut found = Vec::new();
        for agent in &team.agents {
            let letters = Inbox::of(&team.home, &agent.name).in_hand(|_| true);
            let firsts = letters
                .unwrap_or_default()
                .into_iter()
                .filter(|(id, letter)| letter.thread_as(*id) == *id && seen.insert(*id));
            for letter in firsts.take(most) {
                if let Ok(exchange) = Self::in_hand(team, letter) {
                    found.push(exchange);
                }
            }
        }
        found
    }

    fn abroad(id: Id, abroad: Abroad) -> Self {
        let Abroad {
            request, result, ..
        } = abroad;
        let at = request.created_at.unwrap_or(id.time());
        let Some(result) = result else {
            let standing = Standing::Waiting(Wait::Results(vec![request.to.clone()]));
            return Self::bare(id, request, at, standing);
        };
        let standing = Standing::Ended(result.status.unwrap_or(Status::Ok));
        Self {
            cost_usd: result.cost_usd.unwrap_or_default(),
            attachments: result.attachments,
            files: result.files,
            outside: result.outside,
            answer: Some(result.body),
            ..Self::bare(id, request, at, standing)
        }
    }

    pub(super) fn of_run(team: &Team, letter: &Letter, state: &State) -> Result<Self> {
        let at = letter.created_at.unwrap_or(state.started_at);
        let standing = Look::at(team).of_request(state)?;
        let (cost_usd, reserved_usd) = cost_so_far(team, state);
        Ok(Self {
            answer: state.ending().map(ToString::to_string),
            attachments: state
                .ending()
                .map_or(Vec::new(), |_| state.attachments().to_vec()),
            files: state.changed_files(),
            is_cancelled: state.ending().is_some_and(Ending::is_cancelled),
            cost_usd,
            reserved_usd,
            outside: state.mark.clone(),
            ..Self::bare(state.id, letter.clone(), at, standing)
        })
    }
}

/// The cost, and the part of it that is only reserved. A run's journal has only the cost of the
/// handoffs and personas that have answered it. One that is open, or was cancelled, may have
/// others.
fn cost_so_far(team: &Team, run: &State) -> (Usd, Usd) {
    let has_all_answers = run.ending().is_some_and(|it| it.status() == Status::Ok);
    if has_all_answers || run.id != run.start.thread {
        return (run.cost(), run.reserved_cost);
    }
    let runs = History::of_thread(&team.home, run.id).unwrap_or_default();
    let here: Usd = runs.iter().map(|run| run.state.own_cost).sum();
    let reserved = runs.iter().map(|run| run.state.reserved_cost).sum();
    (here.max(run.cost()), reserved)
}
