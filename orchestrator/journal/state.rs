//! Where a run stands: the fold of its journal. It decides nothing, so a journal replays the same
//! in every release.

mod fold;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use camino::Utf8PathBuf;

use super::ending::Ending;
use super::entry::Child;
use super::phase::{Handoff, Phase, Progress};
use super::purpose::{Purpose, Seen};
use super::start::Start;
use super::wait::{Asked, Wait};
use crate::budget::{Bill, Budget, Payer, Ticket};
use crate::changes::{self, Change};
use crate::clock::Time;
use crate::config::Settings;
use crate::content::{Attachment, MOST_ATTACHMENTS};
use crate::id::{Digest, Id};
use crate::mailbox::{Kind, Letter, Posted};
use crate::memory::passage::Passage;
use crate::model::{Call, Reply, Request, Trouble, Turn};
use crate::money::Usd;
use crate::outside::Mark;
use crate::stop::Stop;

/// After so many outages in a row, the run itself may be what makes the provider fail.
const SUSPICIOUS_OUTAGES: u32 = 3;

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
    /// The files that the run has read, as it last saw them.
    pub saw: Seen,
    /// Each path as a heartbeat first looked at it.
    pub looked: Seen,
    /// What it has told the owner so far, by `notify` or through a skill.
    pub said: Vec<String>,
    /// Words for the owner that stood beside a silent word, once the model has been asked which it
    /// meant.
    pub withheld: Option<String>,
    /// Whether it has used a command or the network, where anything may have changed since.
    pub looked_outside: bool,
    /// Whether the gate has refused it anything.
    pub was_refused: bool,
    /// Whether the owner has denied a call of the current step, or let it expire.
    pub was_step_denied: bool,
    /// Whether the owner has said something in approving a call of that step.
    pub has_step_note: bool,
    /// The call of that step that has forwarded a request, with what came of it.
    pub forwarded: Option<(usize, Ending)>,
    /// Set once it has taken in outside text.
    pub mark: Option<Mark>,
    /// Whether the model had been shown any when it wrote its last reply.
    is_reply_marked: bool,
    /// What it would have changed in the files of a prompt, but for the mark.
    pub proposed: Vec<Passage>,
    /// Whether its conversation has yet to be summed up.
    pub must_close: bool,
    /// Whether its letter has attachments that have yet to be read.
    pub must_unpack: bool,
    /// What is on record of those, once they have been.
    pub unpacked: Option<String>,
    /// The files that it has attached, and those that came with others' results.
    pub attached: Vec<Attachment>,
    pub received: Vec<Attachment>,
    /// What it has changed in `work/` and in write grants.
    pub changes: Vec<Change>,
    /// Whether it has taken no step since it recorded changes.
    pub has_just_recorded: bool,
    /// The files that child runs and other agents have changed for it.
    changed_by_others: Vec<Utf8PathBuf>,
    /// The mail and the events that will count as told once it has ended well.
    pub gathered: Vec<Id>,
    /// Whether it has been told that its steps are running out.
    pub was_hurried: bool,
    /// The steers that it has heard or answered.
    pub heard: Vec<Id>,
    /// What the model was told of them, which no summary may shorten.
    pub owners_words: Vec<String>,
    /// The child runs of a roundtable that have been paid for.
    pub consulted: Vec<Id>,
    /// What the owner said in approving a call, which goes with that call's outcome.
    approval_notes: BTreeMap<usize, String>,
    /// The cost of its own model calls. One that was cut off counts at its reservation.
    pub own_cost: Usd,
    /// The part of that which is such reservations, of calls in flight or cut off.
    pub reserved_cost: Usd,
    /// The cost of the child runs and handoffs that have ended.
    delegated_cost: Usd,
    /// How many replies it has had.
    pub steps: u32,
    /// When the last reply came, or else when the run started.
    pub stepped_at: Time,
    pub summaries: u32,
    /// This and the next two count what has happened since the run last got further.
    pub nudges: u32,
    pub crashes: u32,
    outages: u32,
    /// The last model call, with its bill once that is known.
    pub last_call: Option<(Ticket, Option<Bill>)>,
    /// Why that call got no reply, if it failed.
    pub last_fault: Option<String>,
    /// Whether it has waited for a provider since that call.
    pub was_turned_away: bool,
    /// The fingerprints of the results that it has taken in.
    pub results: Vec<Digest>,
    /// The result or notice that it ended with.
    pub last_word: Option<Posted>,
}

impl State {
    pub(super) fn new(id: Id, at: Time, start: Arc<Start>) -> Self {
        let phase = match start.brief.skill_run() {
            Some(skill_run) if skill_run.measures => Phase::NeedsProbe(skill_run.clone()),
            _ => Phase::Ready,
        };
        let looked = match start.purpose.heartbeat() {
            Some(context) => context.looked.clone(),
            None => Seen::new(),
        };
        let result = start.letter().filter(|letter| letter.kind == Kind::Result);
        let received = result.map_or(Vec::new(), |result| result.attachments.clone());
        Self {
            id,
            started_at: at,
            phase,
            lines: 0,
            wait: None,
            turns: vec![start.brief.first_turn()],
            saw: start.brief.saw.clone(),
            looked,
            said: Vec::new(),
            withheld: None,
            looked_outside: false,
            was_refused: false,
            was_step_denied: false,
            has_step_note: false,
            forwarded: None,
            mark: start.outside.clone(),
            is_reply_marked: start.outside.is_some(),
            proposed: Vec::new(),
            must_close: matches!(start.purpose, Purpose::ClosesConversation),
            must_unpack: start
                .letter()
                .is_some_and(|letter| !letter.attachments.is_empty())
                && start.joined().is_none(),
            unpacked: None,
            attached: Vec::new(),
            received,
            changes: Vec::new(),
            has_just_recorded: false,
            changed_by_others: Vec::new(),
            gathered: Vec::new(),
            was_hurried: false,
            heard: Vec::new(),
            owners_words: Vec::new(),
            consulted: Vec::new(),
            approval_notes: BTreeMap::new(),
            own_cost: Usd::ZERO,
            reserved_cost: Usd::ZERO,
            delegated_cost: Usd::ZERO,
            steps: 0,
            stepped_at: at,
            summaries: 0,
            nudges: 0,
            crashes: 0,
            outages: 0,
            last_call: None,
            last_fault: None,
            was_turned_away: false,
            results: Vec::new(),
            last_word: None,
            start,
        }
    }

    pub fn request(&self) -> Request<'_> {
        self.start.brief.request(&self.turns)
    }

    /// The mark that limits the current step's calls. What one of them brings in can't have shaped
    /// the others, which were written before it.
    pub fn binding_mark(&self, settings: &Settings) -> Option<&Mark> {
        let binds = self.is_reply_marked && settings.rules(&self.start.agent).heeds_mark();
        self.mark.as_ref().filter(|_| binds)
    }

    /// The calls of the current step, each with how far it has got.
    pub fn step(&self) -> Vec<(&Call, &Progress)> {
        match &self.phase {
            Phase::AnsweringCalls(reply, progress) => reply.calls.iter().zip(progress).collect(),
            _ => Vec::new(),
        }
    }

    /// Each question that it has put to the owner, with the answer. `asker` is what to call the
    /// agent.
    pub fn questions_answered(&self, asker: &str) -> Vec<String> {
        let mut asked = Vec::new();
        for turn in &self.turns {
            let Turn::Model(reply, outcomes) = turn else {
                continue;
            };
            for (call, outcome) in reply.calls.iter().zip(outcomes) {
                if call.tool == "ask_owner" && !outcome.is_error {
                    let question = &call.arguments["question"];
                    asked.push(format!("[{asker} asked: {question} {}]", outcome.text));
                }
            }
        }
        asked
    }

    /// The files that go with its last word.
    pub fn attachments(&self) -> &[Attachment] {
        let files = if self.attached.is_empty() {
            &self.received
        } else {
            &self.attached
        };
        &files[files.len().saturating_sub(MOST_ATTACHMENTS)..]
    }

    /// The files that it has changed, itself or through others, in order.
    pub fn changed_files(&self) -> Vec<Utf8PathBuf> {
        let own = changes::by_file(&self.changes).into_iter();
        let own = own.filter(|file| file.kind().is_some());
        let mut paths: BTreeSet<_> = own.map(|file| file.latest.path).collect();
        paths.extend(self.changed_by_others.iter().cloned());
        paths.into_iter().collect()
    }

    /// As many of those as a letter names.
    pub fn files_for_letter(&self) -> Vec<Utf8PathBuf> {
        let mut files = self.changed_files();
        files.truncate(Letter::MOST_FILES);
        files
    }

    /// Who is charged for a paid call that the run makes beside its steps.
    pub fn payer<'a>(&'a self, budget: &'a Budget, stop: &'a Stop) -> Payer<'a> {
        Payer {
            budget,
            stop,
            agent: &self.start.agent,
            run: self.id,
            thread: self.start.thread,
            thread_began: self.start.thread_began,
            routine: self.start.purpose.is_routine(),
            project: self.start.purpose.project(),
        }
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
        self.outages >= SUSPICIOUS_OUTAGES
    }

    /// Whether another run should be the first to try its provider again. That a provider refuses
    /// all requests is only a guess, which another request can disprove.
    pub fn should_go_last(&self) -> bool {
        let is_refused = match &self.wait {
            Some(Wait::Provider(outage)) => outage.trouble == Trouble::Refusing,
            _ => false,
        };
        is_refused || self.is_stubborn()
    }

    /// The last reply whose calls were taken up.
    pub fn last_reply(&self) -> Option<&Reply> {
        if let Phase::AnsweringCalls(reply, _) = &self.phase {
            Some(reply)
        } else {
            self.turns.iter().rev().find_map(Turn::reply)
        }
    }

    /// The calls that wait for another agent.
    pub fn handoffs(&self) -> impl Iterator<Item = (usize, &Handoff)> {
        self.calls().filter_map(|(call, progress)| match progress {
            Progress::Sent(handoff) => Some((call, handoff)),
            _ => None,
        })
    }

    /// The calls that wait for a child run.
    pub fn children(&self) -> impl Iterator<Item = (usize, &Child)> {
        self.calls().filter_map(|(call, progress)| match progress {
            Progress::Delegated(child) => Some((call, child)),
            _ => None,
        })
    }

    /// What it has asked the owner. No later call asks meanwhile, so there is at most one.
    pub fn asked(&self) -> Option<&Asked> {
        self.calls().find_map(|(_, progress)| match progress {
            Progress::Asked(question) => Some(question),
            _ => None,
        })
    }

    /// A child gets its journal some time before it is first driven.
    fn is_unstarted_child(&self) -> bool {
        self.start.letter().is_none() && self.last_call.is_none()
    }

    fn calls(&self) -> impl Iterator<Item = (usize, &Progress)> {
        let calls = match &self.phase {
            Phase::AnsweringCalls(_, calls) => calls.as_slice(),
            _ => &[],
        };
        calls.iter().enumerate()
    }

    /// The id of something that the current step makes.
    pub fn id_for(&self, label: impl Display) -> Id {
        self.id
            .child(self.stepped_at, format_args!("{}/{label}", self.steps))
    }
}
