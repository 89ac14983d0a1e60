//! A letter and what has become of it, found without searching the archive.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use super::standing::{Look, Standing};
use crate::budget::Ledger;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{History, State, Wait};
use crate::mailbox::{Abroad, Inbox, Letter, Status};
use crate::money::Usd;
use crate::team::Team;

/// How far back [`Exchange::recent`] looks.
pub const RECENT_DAYS: usize = 7;

pub struct Exchange {
    pub id: Id,
    pub letter: Letter,
    pub at: Time,
    /// A hold further down its handoffs counts as its own.
    pub standing: Standing,
    /// The body of its result, once it has ended.
    pub answer: Option<String>,
    pub cost_usd: Usd,
}

impl Exchange {
    pub fn of(team: &Team, id: Id) -> Result<Option<Self>> {
        if let Some(begun) = Self::begun(team, id)? {
            return Ok(Some(begun));
        }
        for agent in &team.agents {
            if let Some(letter) = Inbox::of(&team.home, &agent.name)
                .in_hand(|it| it == id)?
                .pop()
            {
                return Self::in_hand(team, letter).map(Some);
            }
        }
        // It may have been run to its end meanwhile.
        Self::begun(team, id)
    }

    /// None if there is no run on such a letter.
    pub fn begun(team: &Team, id: Id) -> Result<Option<Self>> {
        let Some(History { state, .. }) = History::read(&team.home, id)? else {
            return Ok(Abroad::read(&team.home, id)?.map(|abroad| Self::abroad(id, abroad)));
        };
        state
            .start
            .letter()
            .map(|letter| Self::running(team, letter, &state))
            .transpose()
    }

    /// For a letter that is pending or claimed.
    pub fn in_hand(team: &Team, (id, letter): (Id, Letter)) -> Result<Self> {
        if let Some(begun) = Self::begun(team, id)? {
            return Ok(begun);
        }
        let standing = Look::at(team)
            .find(&letter.to, id)?
            .unwrap_or(Standing::Queued);
        let at = letter.created_at.unwrap_or_else(clock::now);
        Ok(Self {
            id,
            letter,
            at,
            standing,
            answer: None,
            cost_usd: Usd::ZERO,
        })
    }

    /// The first letters of the threads that are under way or last called a model, newest first.
    /// Finished routines are left out, since they would crowd out the rest. So is what can't be
    /// read, and `status` says why.
    pub fn recent(team: &Team, most: usize) -> Result<Vec<Self>> {
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        for agent in &team.agents {
            let letters = Inbox::of(&team.home, &agent.name)
                .in_hand(|_| true)
                .unwrap_or_default();
            let firsts = letters
                .into_iter()
                .filter(|(id, letter)| letter.thread_as(*id) == *id && seen.insert(*id));
            found.extend(
                firsts
                    .take(most)
                    .filter_map(|letter| Self::in_hand(team, letter).ok()),
            );
        }
        let days = std::iter::successors(Some(clock::today(team.settings.timezone)), |day| {
            day.pred_opt()
        });
        let enough = found.len() + most;
        for day in days.take(RECENT_DAYS) {
            let room = enough - found.len();
            if room == 0 {
                break;
            }
            let ledger = Ledger::read(&team.home, day)?;
            let asked_for: Vec<_> = ledger
                .calls()
                .map(|(ticket, _)| ticket)
                .filter(|ticket| !ticket.routine)
                .collect();
            let new = asked_for
                .iter()
                .rev()
                .map(|ticket| ticket.thread)
                .filter(|thread| seen.insert(*thread));
            found.extend(
                new.filter_map(|thread| Self::begun(team, thread).ok()?)
                    .take(room),
            );
        }
        found.sort_by_key(|exchange| Reverse(exchange.at));
        found.truncate(most);
        Ok(found)
    }

    pub fn thread(&self) -> Id {
        self.letter.thread_as(self.id)
    }

    fn abroad(
        id: Id,
        Abroad {
            request, result, ..
        }: Abroad,
    ) -> Self {
        let standing = match &result {
            Some(result) => Standing::Ended(result.status.unwrap_or(Status::Ok)),
            None => Standing::Waiting(Wait::Results(vec![request.to.clone()])),
        };
        Self {
            id,
            at: request.created_at.unwrap_or(id.time()),
            standing,
            cost_usd: result
                .as_ref()
                .and_then(|result| result.cost_usd)
                .unwrap_or_default(),
            answer: result.map(|result| result.body),
            letter: request,
        }
    }

    fn running(team: &Team, letter: &Letter, state: &State) -> Result<Self> {
        Ok(Self {
            id: state.id,
            letter: letter.clone(),
            at: letter.created_at.unwrap_or(state.started_at),
            standing: Look::at(team).of_request(state)?,
            answer: state.ending().map(ToString::to_string),
            cost_usd: state.cost(),
        })
    }
}
