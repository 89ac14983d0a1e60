//! Where a run stands: the fold of its journal. It decides nothing, so a journal replays the same
//! in every release.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Child, Ending, Entry, Purpose, Question, Seen, SkillRun, Start, Wait};
use crate::budget::{Bill, Ticket};
use crate::clock::Time;
use crate::id::{Digest, Id};
use crate::mailbox::Posted;
use crate::model::{Finish, Outcome, Reply, Request, Trouble, Turn};
use crate::money::Usd;
use crate::name::Name;

#[derive(Debug)]
pub struct State {
    pub id: Id,
    pub start: Arc<Start>,
    pub started_at: Time,
    /// How many lines of the journal are folded into this.
    pub lines: usize,
    pub phase: Phase,
    /// Set while the run rests. A run that is neither resting, finished nor being driven has
    /// crashed.
    pub wait: Option<Wait>,
    /// The exchanges since the last summary.
    pub turns: Vec<Turn>,
    pub saw: Seen,
    /// For a heartbeat: each path as it was first looked at, and what `notify` was given.
    pub looked: Seen,
    pub said: Vec<String>,
    /// It has used a command or the network, where anything may have changed since.
    pub looked_outside: bool,
    /// Whether the gate has refused it anything.
    pub was_refused: bool,
    /// Its conversation has yet to be summed up.
    pub must_close: bool,
    /// The child runs of a roundtable that have been paid for.
    pub consulted: Vec<Id>,
    /// What the owner said in approving a call, which goes with that call's outcome.
    notes: BTreeMap<usize, String>,
    /// Of its own calls. One that was cut off counts at its reservation.
    pub own_cost: Usd,
    /// Of the personas and handoffs that have ended.
    delegated_cost: Usd,
    /// Replies so far, and when the last came.
    pub steps: u32,
    pub stepped_at: Time,
    pub summaries: u32,
    /// Each of these three counts what has happened since the run last got further.
    pub nudges: u32,
    pub crashes: u32,
    outages: u32,
    /// The last call, with its bill once that is known.
    pub last_call: Option<(Ticket, Option<Bill>)>,
    /// The fingerprints of the results that it has taken in.
    pub results: Vec<Digest>,
    /// The result or notice that it ended with.
    pub last_word: Option<Posted>,
}

#[derive(Debug)]
pub enum Phase {
    /// A skill's probe is next.
    Unmeasured(SkillRun),
    /// Its policy objects, for this reason.
    Barred(String),
    /// The model is next.
    Ready,
    /// The reply's calls are being answered.
    Working(Reply, Vec<Progress>),
    /// The reply has no calls to run: it is the answer, or something is wrong with it.
    Spoke(Reply),
    /// A summary is next. This many have failed.
    Overflowed(u32),
    Finished(Ending),
}

/// Of one call.
#[derive(Clone, Debug)]
pub enum Progress {
    New,
    Asked(Question),
    /// The owner allows the deed with this digest.
    Approved(Digest),
    /// It reached outside, and has no outcome on record.
    Begun,
    Sent(Handoff),
    Delegated(Child),
    Done(Outcome),
}

#[derive(Clone, Debug)]
pub struct Handoff {
    pub letter: Id,
    pub to: Name,
    /// When its deadline began to run.
    pub since: Time,
}

impl State {
    pub(super) fn new(id: Id, at: Time, start: Arc<Start>) -> Self {
        Self {
            id,
            started_at: at,
            phase: start
                .brief
                .skill_run()
                .filter(|it| it.measures)
                .cloned()
                .map_or(Phase::Ready, Phase::Unmeasured),
            lines: 0,
            wait: None,
            turns: vec![Turn::User(start.brief.opening.clone())],
            saw: start.brief.saw.clone(),
            looked: start
                .purpose
                .heartbeat()
                .map(|context| context.looked.clone())
                .unwrap_or_default(),
            said: Vec::new(),
            looked_outside: false,
            was_refused: false,
            must_close: matches!(start.purpose, Purpose::ClosesConversation),
            consulted: Vec::new(),
            notes: BTreeMap::new(),
            own_cost: Usd::ZERO,
            delegated_cost: Usd::ZERO,
            steps: 0,
            stepped_at: at,
            summaries: 0,
            nudges: 0,
            crashes: 0,
            outages: 0,
            last_call: None,
            results: Vec::new(),
            last_word: None,
            start,
        }
    }

    pub fn request(&self) -> Request<'_> {
        self.start.brief.request(&self.turns)
    }

    pub fn cost(&self) -> Usd {
        self.own_cost + self.delegated_cost
    }

    pub fn ending(&self) -> Option<&Ending> {
        if let Phase::Finished(ending) = &self.phase {
            Some(ending)
        } else {
            None
        }
    }

    /// Whether a run that nobody is driving was cut off.
    pub fn has_crashed(&self) -> bool {
        self.wait.is_none() && self.ending().is_none() && !self.is_unstarted_child()
    }

    /// Whether it was cut off again at the very step that it was taken up for.
    pub fn has_crashed_twice(&self) -> bool {
        self.has_crashed() && self.crashes > 0
    }

    /// Whether its provider has broken on it so often that the run itself may be the cause.
    pub fn is_stubborn(&self) -> bool {
        self.outages >= 3
    }

    /// The last reply whose calls were taken up.
    pub fn last_reply(&self) -> Option<&Reply> {
        if let Phase::Working(reply, _) = &self.phase {
            Some(reply)
        } else {
            self.turns.iter().rev().find_map(Turn::reply)
        }
    }

    /// The calls that wait for another agent.
    pub fn handoffs(&self) -> impl Iterator<Item = (usize, &Handoff)> {
        self.calls().filter_map(|(call, progress)| {
            if let Progress::Sent(handoff) = progress {
                Some((call, handoff))
            } else {
                None
            }
        })
    }

    /// The calls that wait for a child run.
    pub fn children(&self) -> impl Iterator<Item = (usize, &Child)> {
        self.calls().filter_map(|(call, progress)| {
            if let Progress::Delegated(child) = progress {
                Some((call, child))
            } else {
                None
            }
        })
    }

    /// What it has asked the owner. Later calls wait behind it, so there is at most one.
    pub fn question(&self) -> Option<&Question> {
        self.calls().find_map(|(_, progress)| {
            if let Progress::Asked(question) = progress {
                Some(question)
            } else {
                None
            }
        })
    }

    /// A child gets its journal some time before it is first driven.
    fn is_unstarted_child(&self) -> bool {
        self.start.letter().is_none() && self.last_call.is_none()
    }

    fn calls(&self) -> impl Iterator<Item = (usize, &Progress)> {
        if let Phase::Working(_, calls) = &self.phase {
            calls.as_slice()
        } else {
            &[]
        }
        .iter()
        .enumerate()
    }

    /// The id of something that the current step makes.
    pub fn id_for(&self, label: impl std::fmt::Display) -> Id {
        self.id
            .child(self.stepped_at, format_args!("{}/{label}", self.steps))
    }

    pub(super) fn apply(&mut self, at: Time, entry: &Entry) {
        self.lines += 1;
        let was_resting = self.wait.take().is_some();
        if !matches!(
            entry,
            Entry::Recovered
                | Entry::Calling(_)
                | Entry::Faulted { .. }
                | Entry::Looked { .. }
                | Entry::Begun { .. }
        ) {
            self.crashes = 0;
        }
        match entry {
            Entry::Started(_) | Entry::Saved { .. } => {}
            Entry::Measured {
                opening, objection, ..
            } => {
                self.turns = vec![Turn::User(opening.clone())];
                self.phase = objection.clone().map_or(Phase::Ready, Phase::Barred);
            }
            Entry::Consulted { run, cost_usd, .. } => {
                self.consulted.push(*run);
                self.delegated_cost += *cost_usd;
            }
            Entry::Calling(ticket) => {
                self.own_cost += ticket.reserved_usd;
                self.last_call = Some((ticket.clone(), None));
            }
            Entry::Replied { reply, bill, .. } => {
                self.settle(*bill);
                self.steps += 1;
                self.stepped_at = at;
                self.outages = 0;
                self.hear(reply.clone());
            }
            Entry::Faulted { bill, .. } => self.settle(*bill),
            Entry::Nudged { text } => {
                self.turns.push(Turn::User(text.clone()));
                self.phase = Phase::Ready;
                self.nudges += 1;
            }
            Entry::Overflowed => self.phase = Phase::Overflowed(0),
            Entry::Summarised {
                cost_usd, opening, ..
            } => {
                self.delegated_cost += *cost_usd;
                self.summaries += 1;
                match (opening, &mut self.phase) {
                    (Some(opening), _) => {
                        (self.turns, self.phase) = (vec![Turn::User(opening.clone())], Phase::Ready)
                    }
                    (None, Phase::Overflowed(failed)) => *failed += 1,
                    (None, _) => {}
                }
            }
            Entry::Closed {
                cost_usd, opening, ..
            } => {
                self.delegated_cost += *cost_usd;
                self.must_close = false;
                if let Some(opening) = opening {
                    self.turns = vec![Turn::User(opening.clone())];
                }
            }
            Entry::Looked { paths } => {
                for (path, sight) in paths {
                    self.looked.entry(path.clone()).or_insert(*sight);
                }
            }
            Entry::Asked { call, question, .. } => {
                self.advance(*call, Progress::Asked(question.clone()))
            }
            Entry::Approved { call, note } => {
                self.notes.extend(note.clone().map(|note| (*call, note)));
                if let Some(deed) = self.question().map(|question| question.deed) {
                    self.advance(*call, Progress::Approved(deed));
                }
            }
            Entry::Begun {
                call,
                is_repeatable,
            } => {
                self.looked_outside = true;
                if !is_repeatable {
                    self.advance(*call, Progress::Begun);
                }
            }
            Entry::Sent { call, letter } => self.advance(
                *call,
                Progress::Sent(Handoff {
                    letter: letter.id,
                    to: letter.to.clone(),
                    since: at,
                }),
            ),
            Entry::Delegated { call, child } => {
                self.looked_outside |= child.looks_around;
                self.advance(*call, Progress::Delegated(child.clone()));
            }
            Entry::Answered { call, answer } => {
                self.saw.extend(answer.saw.clone());
                self.results.extend(answer.result);
                self.was_refused |= answer.is_refusal;
                self.said.extend(answer.said.clone());
                self.delegated_cost += answer.cost_usd;
                let mut outcome = answer.outcome.clone();
                outcome.text.extend(
                    self.notes
                        .remove(call)
                        .map(|note| format!("\n\nThe owner approved this, and said: {note}")),
                );
                self.advance(*call, Progress::Done(outcome));
            }
            Entry::Postponed { call } => {
                if let Phase::Working(_, calls) = &mut self.phase
                    && let Some(Progress::Sent(handoff)) = calls.get_mut(*call)
                {
                    handoff.since = at;
                }
            }
            Entry::Waiting { on } => {
                self.outages += u32::from(
                    !was_resting
                        && matches!(on, Wait::Provider(outage) if outage.trouble == Trouble::Failing),
                );
                self.wait = Some(on.clone());
            }
            Entry::Recovered => self.crashes += 1,
            Entry::Finished { ending, letter, .. } => {
                self.phase = Phase::Finished(ending.clone());
                self.last_word = letter.clone();
            }
        }
    }

    fn settle(&mut self, bill: Bill) {
        if let Some((ticket, known @ None)) = &mut self.last_call {
            self.own_cost = self.own_cost - ticket.reserved_usd + bill.cost_usd;
            *known = Some(bill);
        }
    }

    fn hear(&mut self, reply: Reply) {
        match (&reply.finish, reply.calls.len()) {
            (Finish::Whole | Finish::Paused, calls @ 1..) => {
                (self.phase, self.nudges) = (Phase::Working(reply, vec![Progress::New; calls]), 0)
            }
            (Finish::Paused, 0) => self.turns.push(Turn::Model(Box::new(reply), Vec::new())),
            _ => self.phase = Phase::Spoke(reply),
        }
    }

    fn advance(&mut self, call: usize, progress: Progress) {
        let Phase::Working(reply, calls) = &mut self.phase else {
            return;
        };
        if let Some(slot) = calls.get_mut(call) {
            *slot = progress;
        }
        if calls.iter().all(|call| matches!(call, Progress::Done(_))) {
            let outcomes = calls.drain(..).filter_map(|call| {
                if let Progress::Done(outcome) = call {
                    Some(outcome)
                } else {
                    None
                }
            });
            self.turns
                .push(Turn::Model(Box::new(reply.clone()), outcomes.collect()));
            self.phase = Phase::Ready;
        }
    }
}
