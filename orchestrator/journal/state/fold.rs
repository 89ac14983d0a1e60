//! How each line of a journal changes the state.

use super::State;
use crate::budget::{Bill, Ticket};
use crate::clock::Time;
use crate::content::{Attachment, Content};
use crate::id::{Digest, Id};
use crate::journal::answer::Answer;
use crate::journal::entry::{Entry, Unpacked};
use crate::journal::phase::{Handoff, Phase, Progress};
use crate::journal::purpose::Seen;
use crate::journal::wait::Wait;
use crate::mailbox::Posted;
use crate::model::{Finish, Reply, Trouble, Turn};
use crate::money::Usd;

impl State {
    /// Folds in the journal's next line.
    pub(in crate::journal) fn apply(&mut self, at: Time, entry: &Entry) {
        self.lines += 1;
        let was_waiting = self.wait.take().is_some();
        if gets_further(entry) {
            self.crashes = 0;
        }
        if !matches!(entry, Entry::Recovered | Entry::Waiting { .. }) {
            self.has_just_recorded = matches!(entry, Entry::Changed(_));
        }
        match entry {
            Entry::Started(_) | Entry::Saved { .. } | Entry::Permitted { .. } => {}
            Entry::Marked(mark) => self.mark = Some(mark.clone()),
            Entry::Linked { links } => {
                if let Some(mark) = &mut self.mark {
                    mark.links.add(links.clone());
                }
            }
            Entry::Changed(recorded) => self.changes.extend_from_slice(&recorded.files),
            Entry::Hurried { text } => {
                self.turns.push(Turn::User(text.as_str().into()));
                self.was_hurried = true;
            }
            Entry::Calling(ticket) => self.on_calling(ticket),
            Entry::Replied { reply, bill, .. } => self.on_replied(at, reply, *bill),
            Entry::Faulted { bill, cause, .. } => {
                self.settle_last_call(*bill);
                self.last_fault = Some(cause.clone());
            }
            Entry::Nudged { text, withheld } => self.on_nudged(text, withheld.as_deref()),
            Entry::Heard { steers, content } => self.on_heard(steers, content),
            Entry::Unpacked(unpacked) => self.on_unpacked(unpacked),
            Entry::Explained {
                steer, cost_usd, ..
            } => {
                self.heard.push(*steer);
                self.delegated_cost += *cost_usd;
            }
            Entry::Overflowed => self.phase = Phase::NeedsSummary { failures: 0 },
            Entry::Summarised {
                cost_usd, opening, ..
            } => self.on_summarised(*cost_usd, opening.as_deref()),
            Entry::Closed {
                cost_usd, opening, ..
            } => self.on_closed(*cost_usd, opening.as_deref()),
            Entry::Measured {
                opening,
                objection,
                gathered,
                ..
            } => {
                self.gathered.clone_from(gathered);
                self.on_measured(opening, objection.as_deref());
            }
            Entry::Consulted { run, cost_usd, .. } => {
                self.consulted.push(*run);
                self.delegated_cost += *cost_usd;
            }
            Entry::Looked { paths } => self.on_looked(paths),
            Entry::Asked { call, question, .. } => {
                self.set_progress(*call, Progress::Asked(question.clone()))
            }
            Entry::Approved { call, note, also } => {
                self.on_approved(*call, note.as_deref());
                self.approve_later_calls(also);
            }
            Entry::Begun {
                call,
                is_repeatable,
                ..
            } => {
                self.looked_outside = true;
                if !is_repeatable {
                    self.set_progress(*call, Progress::Begun);
                }
            }
            Entry::Sent {
                call,
                letter,
                forward,
            } => self.on_sent(at, *call, letter, *forward),
            Entry::Delegated { call, child } => {
                self.looked_outside |= child.looks_around;
                self.set_progress(*call, Progress::Delegated(child.clone()));
            }
            Entry::Answered { call, answer } => self.on_answered(*call, answer),
            Entry::Postponed { call } => self.on_postponed(at, *call),
            Entry::Waiting { on } => {
                if !was_waiting && is_provider_failing(on) {
                    self.outages += 1;
                }
                self.was_turned_away |= matches!(on, Wait::Provider(_));
                self.wait = Some(on.clone());
            }
            Entry::Recovered => self.crashes += 1,
            Entry::Finished { ending, letter, .. } => {
                self.phase = Phase::Finished(ending.clone());
                self.last_word = letter.clone();
            }
        }
    }

    fn on_calling(&mut self, ticket: &Ticket) {
        self.own_cost += ticket.reserved_usd;
        self.reserved_cost += ticket.reserved_usd;
        self.last_call = Some((ticket.clone(), None));
        self.last_fault = None;
        self.was_turned_away = false;
    }

    fn on_replied(&mut self, at: Time, reply: &Reply, bill: Bill) {
        self.settle_last_call(bill);
        self.steps += 1;
        self.stepped_at = at;
        self.outages = 0;
        self.was_step_denied = false;
        self.has_step_note = false;
        self.forwarded = None;
        self.is_reply_marked = self.mark.is_some();
        let reply = reply.clone();
        let calls = reply.calls.len();
        match reply.finish {
            Finish::Whole | Finish::Paused if calls > 0 => {
                self.phase = Phase::AnsweringCalls(reply, vec![Progress::New; calls]);
                self.nudges = 0;
            }
            Finish::Paused => self.turns.push(Turn::Model(Box::new(reply), Vec::new())),
            _ => self.phase = Phase::FinalReply(reply),
        }
    }

    fn on_nudged(&mut self, text: &str, withheld: Option<&str>) {
        if let Some(words) = withheld
            && let Phase::FinalReply(reply) = &self.phase
        {
            self.turns
                .push(Turn::Model(Box::new(reply.clone()), Vec::new()));
            self.withheld = Some(words.into());
        }
        self.turns.push(Turn::User(text.into()));
        self.phase = Phase::Ready;
        self.nudges += 1;
    }

    /// An answer that was about to be delivered stays in the conversation, if it is whole.
    fn on_heard(&mut self, steers: &[Id], content: &Content) {
        if let Phase::FinalReply(reply) = &self.phase
            && reply.finish == Finish::Whole
            && !reply.text.trim().is_empty()
        {
            self.turns
                .push(Turn::Model(Box::new(reply.clone()), Vec::new()));
        }
        self.turns.push(Turn::User(content.clone()));
        self.heard.extend(steers);
        self.owners_words.push(content.text.clone());
        self.phase = Phase::Ready;
        self.nudges = 0;
    }

    /// No model has seen the first message yet, so it can still grow.
    fn on_unpacked(&mut self, unpacked: &Unpacked) {
        if let Some(Turn::User(opening)) = self.turns.first_mut() {
            opening.append(unpacked.content.clone());
        }
        self.must_unpack = false;
        self.unpacked = Some(unpacked.record.clone());
        self.delegated_cost += unpacked.cost_usd;
    }

    fn on_summarised(&mut self, cost: Usd, opening: Option<&str>) {
        self.delegated_cost += cost;
        self.summaries += 1;
        if let Some(opening) = opening {
            self.restart_turns(opening);
            self.phase = Phase::Ready;
        } else if let Phase::NeedsSummary { failures } = &mut self.phase {
            *failures += 1;
        }
    }

    fn on_closed(&mut self, cost: Usd, opening: Option<&str>) {
        self.delegated_cost += cost;
        self.must_close = false;
        if let Some(opening) = opening {
            self.restart_turns(opening);
        }
    }

    fn on_measured(&mut self, opening: &str, objection: Option<&str>) {
        self.restart_turns(opening);
        self.phase = match objection {
            Some(objection) => Phase::BlockedByPolicy(objection.into()),
            None => Phase::Ready,
        };
    }

    fn on_looked(&mut self, paths: &Seen) {
        for (path, digest) in paths {
            self.looked.entry(path.clone()).or_insert(*digest);
        }
    }

    fn on_approved(&mut self, call: usize, note: Option<&str>) {
        if let Some(note) = note {
            self.approval_notes.insert(call, note.into());
            self.has_step_note = true;
        }
        if let Some(question) = self.asked() {
            self.set_progress(call, Progress::Approved(question.digest));
        }
    }

    fn approve_later_calls(&mut self, approved: &[(usize, Digest)]) {
        for (call, digest) in approved {
            if matches!(self.step().get(*call), Some((_, Progress::New))) {
                self.set_progress(*call, Progress::Approved(*digest));
            }
        }
    }

    fn on_sent(&mut self, at: Time, call: usize, letter: &Posted, forward: bool) {
        let handoff = Handoff {
            letter: letter.id,
            to: letter.to.clone(),
            forward,
            since: at,
        };
        self.set_progress(call, Progress::Sent(handoff));
    }

    fn on_answered(&mut self, call: usize, answer: &Answer) {
        self.saw.extend(answer.saw.clone());
        self.results.extend(answer.result);
        add_or_replace(&mut self.attached, &answer.attached);
        add_or_replace(&mut self.received, &answer.received);
        if let Some(ending) = &answer.forwarded {
            self.forwarded = Some((call, ending.clone()));
            if !self.attached.is_empty() {
                add_or_replace(&mut self.attached, &answer.received);
            }
        }
        self.changed_by_others
            .extend_from_slice(&answer.changed_by_others);
        self.was_refused |= answer.is_refusal;
        let had_asked = matches!(self.step().get(call), Some((_, Progress::Asked(_))));
        self.was_step_denied |= had_asked && answer.outcome.is_error;
        self.proposed.extend(answer.proposed.clone());
        self.said.extend(answer.said.clone());
        self.delegated_cost += answer.cost_usd;
        let mut outcome = answer.outcome.clone();
        if let Some(note) = self.approval_notes.remove(&call) {
            outcome.text += &format!("\n\nThe owner approved this, and said: {note}");
        }
        self.set_progress(call, Progress::Done(outcome));
    }

    fn on_postponed(&mut self, at: Time, call: usize) {
        if let Phase::AnsweringCalls(_, calls) = &mut self.phase
            && let Some(Progress::Sent(handoff)) = calls.get_mut(call)
        {
            handoff.since = at;
        }
    }

    fn restart_turns(&mut self, opening: &str) {
        self.turns = vec![Turn::User(opening.into())];
    }

    /// Counts the last model call at its real cost, in place of its reservation.
    fn settle_last_call(&mut self, bill: Bill) {
        if let Some((ticket, known_bill)) = &mut self.last_call
            && known_bill.is_none()
        {
            self.own_cost = self.own_cost - ticket.reserved_usd + bill.cost_usd;
            if !bill.is_in_full(ticket) {
                self.reserved_cost = self.reserved_cost - ticket.reserved_usd;
            }
            *known_bill = Some(bill);
        }
    }

    /// Once every call has its outcome, the reply becomes a turn and the model is next.
    fn set_progress(&mut self, call: usize, progress: Progress) {
        let Phase::AnsweringCalls(reply, calls) = &mut self.phase else {
            return;
        };
        if let Some(old) = calls.get_mut(call) {
            *old = progress;
        }
        if calls.iter().all(|call| call.outcome().is_some()) {
            let outcomes = calls
                .iter()
                .filter_map(Progress::outcome)
                .cloned()
                .collect();
            self.turns
                .push(Turn::Model(Box::new(reply.clone()), outcomes));
            self.phase = Phase::Ready;
        }
    }
}

/// A later copy of a file takes the place of an earlier one.
fn add_or_replace(files: &mut Vec<Attachment>, later: &[Attachment]) {
    files.retain(|old| later.iter().all(|new| !new.is_revision_of(old)));
    files.extend_from_slice(later);
}

/// Whether a line ends a series of crashes. Those that don't are written again at each attempt at
/// the same step.
fn gets_further(entry: &Entry) -> bool {
    !matches!(
        entry,
        Entry::Recovered
            | Entry::Calling(_)
            | Entry::Faulted { .. }
            | Entry::Permitted { .. }
            | Entry::Looked { .. }
            | Entry::Changed(_)
            | Entry::Begun { .. }
    )
}

fn is_provider_failing(wait: &Wait) -> bool {
    matches!(wait, Wait::Provider(outage) if outage.trouble == Trouble::Failing)
}
