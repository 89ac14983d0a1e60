//! One piece of open work: a letter in an inbox, or one that is claimed and has a run.

use std::path::Path;
use std::time::Instant;

use super::identity::Identity;
use crate::clock::{self, Time};
use crate::id::Id;
use crate::journal::{self, Handoff, History, Wait};
use crate::mailbox::parse::{Form, NOTE_SETTLES};
use crate::mailbox::{Filed, Inbox, Kind, Letter, Pending, Priority, Thread};
use crate::team::Team;

pub struct Item {
    pub source: Source,
    pub state: State,
    pub lane: Lane,
    pub rank: Rank,
    pub role: Role,
    /// The id that its run has or will have, if that is known yet.
    pub id: Option<Id>,
    pub thread: Option<Id>,
    /// The handoffs that its run waits for.
    pub handoffs: Vec<Handoff>,
    pub condition: Condition,
    /// When the worker first saw the file as it is now.
    pub seen: Instant,
    /// When it entered its state.
    pub since: Instant,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    Pending(Pending),
    Claimed(Filed),
}

#[derive(Clone, PartialEq)]
pub enum State {
    /// It can start as soon as its lane is free.
    Ready,
    /// A thread has it.
    Active,
    Waiting(Wait),
    /// It is a note that was saved a moment ago, and its writer may not be done.
    Settling,
    /// It is JSON that stops short, and is left to its writer.
    Unfinished,
    /// It is a result that no run waits for, and it is not yet time to read it.
    Unawaited,
}

/// An agent's slot for one active run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The runs of a cancelled thread only have to end, so they wait behind no other work.
    Cancel,
    /// The owner's conversations.
    Talk,
    Work,
}

/// The order in which a lane takes its items.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    CrashedTwice(Id),
    Claimed(Id),
    /// A run is waiting for it.
    Result(Time),
    Letter(Priority, Time),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// It could not be read as a letter, or not yet.
    Unread,
    /// It is a job's or a heartbeat's.
    Summons,
    Result {
        /// The run that sent the request, if a run did.
        addressee: Option<Id>,
        /// The agent may read it by itself if no run waits for it.
        may_be_read: bool,
    },
}

/// What a run's past says about how to start it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Condition {
    Sound,
    CutOff,
    /// It may be what kills the process, so it runs alone and no other run is blamed.
    CrashedTwice,
    /// It may be what breaks its provider, so it lets the others go first.
    Stubborn,
}

impl Lane {
    pub const ALL: [Self; 3] = [Self::Cancel, Self::Talk, Self::Work];

    fn of(team: &Team, letter: &Letter) -> Self {
        if letter.is_talk(&team.settings) {
            Self::Talk
        } else {
            Self::Work
        }
    }
}

impl Role {
    pub fn let_be_read(&mut self) {
        if let Self::Result { may_be_read, .. } = self {
            *may_be_read = true;
        }
    }
}

impl Source {
    pub fn path(&self) -> &Path {
        match self {
            Self::Pending(file) => &file.path,
            Self::Claimed(claim) => claim.path.as_std_path(),
        }
    }
}

impl Item {
    /// A file that can't be read is ready too: its task refuses it, and says why.
    pub fn of_pending(team: &Team, inbox: &Inbox, file: Pending) -> Self {
        let modified = file.modified.into();
        let is_settled =
            Form::of(&file.path) == Form::Json || clock::age_of(file.modified) >= NOTE_SETTLES;
        let mut item = Self::new(
            Source::Pending(file),
            Rank::Letter(Priority::Normal, modified),
        );
        item.role = Role::Unread;
        if !is_settled {
            item.state = State::Settling;
        } else if let Ok(letter) = inbox.read(item.source.path()) {
            item.learn_from_letter(team, &letter.masked(&team.settings.secrets), modified);
        }
        item
    }

    /// A claim with a missing or damaged journal is ready: its task begins the run, or says what is
    /// wrong.
    pub fn of_claim(team: &Team, inbox: &Inbox, claim: Filed) -> Self {
        let id = claim.id;
        let history = History::read(&team.home, id).ok().flatten();
        let run = history
            .map(|history| history.state)
            .filter(|run| run.start.is_on(&inbox.name, &claim));
        let mut item = Self::new(Source::Claimed(claim), Rank::Claimed(id));
        item.id = Some(id);
        item.thread = Some(id);
        match run {
            Some(run) => item.learn_from_run(team, &run),
            None => {
                if let Ok(letter) = inbox.read(item.source.path()) {
                    item.thread = Some(letter.thread_as(run_id(team, &letter).unwrap_or(id)));
                    item.lane = Lane::of(team, &letter);
                }
            }
        }
        item
    }

    fn new(source: Source, rank: Rank) -> Self {
        let now = clock::instant();
        Self {
            source,
            state: State::Ready,
            lane: Lane::Work,
            rank,
            role: Role::Ordinary,
            id: None,
            thread: None,
            handoffs: Vec::new(),
            condition: Condition::Sound,
            seen: now,
            since: now,
        }
    }

    /// `modified` is the time of the letter's file, which stands in for a missing `created_at`.
    fn learn_from_letter(&mut self, team: &Team, letter: &Letter, modified: Time) {
        let sent = letter.created_at.unwrap_or(modified);
        self.id = run_id(team, letter);
        self.thread = self.id.map(|id| letter.thread_as(id)).or(letter.thread);
        self.lane = Lane::of(team, letter);
        if letter.kind != Kind::Result {
            let is_summons = letter.summons().is_some() && letter.project().is_none();
            self.role = if is_summons {
                Role::Summons
            } else {
                Role::Ordinary
            };
            self.rank = Rank::Letter(letter.priority.unwrap_or_default(), sent);
            return;
        }
        let addressee = addressee(team, letter);
        self.role = Role::Result {
            addressee,
            may_be_read: false,
        };
        self.rank = Rank::Result(sent);
        // A result goes down the lane of the run that it wakes.
        if let Some(run) = addressee
            && let Ok(Some(History { state, .. })) = History::read(&team.home, run)
            && let Some(request) = state.start.letter()
        {
            self.lane = Lane::of(team, request);
        }
    }

    fn learn_from_run(&mut self, team: &Team, run: &journal::State) {
        self.thread = Some(run.start.thread);
        self.handoffs = run.handoffs().map(|(_, handoff)| handoff.clone()).collect();
        if let Some(letter) = run.start.letter() {
            self.lane = Lane::of(team, letter);
        }
        if let Some(wait) = run.wait.as_ref().filter(|wait| !wait.is_for_another_call()) {
            self.state = State::Waiting(wait.clone());
        }
        if run.has_crashed_twice() {
            self.condition = Condition::CrashedTwice;
            self.rank = Rank::CrashedTwice(run.id);
        } else if is_stubborn(team, run) {
            self.condition = Condition::Stubborn;
        } else if run.has_crashed() {
            self.condition = Condition::CutOff;
        }
    }

    pub fn wait(&self) -> Option<&Wait> {
        match &self.state {
            State::Waiting(wait) => Some(wait),
            _ => None,
        }
    }

    pub fn is_claimed(&self) -> bool {
        matches!(self.source, Source::Claimed(_))
    }

    /// Makes it ready if only another try can tell whether it can go on.
    pub fn retry(&mut self, team: &Team) {
        let is_worth_trying = match &self.state {
            State::Waiting(Wait::Results(_)) => false,
            State::Waiting(pause @ Wait::Paused(_)) => pause.is_over(team),
            State::Waiting(cap @ Wait::Cap(over)) => {
                over.is_worth_trying_again(&team.home) || cap.is_over(team)
            }
            State::Waiting(_) | State::Unfinished => true,
            State::Ready | State::Active | State::Settling | State::Unawaited => false,
        };
        if is_worth_trying {
            self.state = State::Ready;
        }
    }

    /// Lets the agent read it, if it is a result that no run waits for.
    pub fn let_be_read(&mut self) {
        self.role.let_be_read();
        if self.state == State::Unawaited {
            self.state = State::Ready;
        }
    }

    /// Moves it to the cancel lane if its thread has been cancelled.
    pub fn notice_cancel(&mut self, team: &Team) {
        if self.lane != Lane::Cancel
            && self.state != State::Active
            && self.thread.is_some_and(|thread| is_cancelled(team, thread))
        {
            self.lane = Lane::Cancel;
            self.state = State::Ready;
        }
    }
}

/// A thread's log that can't be read is reported by the next task on that thread.
pub fn is_cancelled(team: &Team, thread: Id) -> bool {
    Thread::read(&team.home, thread).is_ok_and(|thread| thread.cancelled)
}

/// The id that a letter's run will have, if the letter decides that.
fn run_id(team: &Team, letter: &Letter) -> Option<Id> {
    let first = letter.identities().next()?;
    Some(Identity::of(&team.home, letter, first).map_or(first, Identity::id))
}

/// The run that sent the request which this result answers.
fn addressee(team: &Team, result: &Letter) -> Option<Id> {
    let request = result.in_reply_to.as_ref()?.parse().ok()?;
    Thread::read(&team.home, result.thread?)
        .ok()?
        .sender_of(request)
}

/// Whether the run, or a child run that it waits for, may be why its provider fails.
fn is_stubborn(team: &Team, run: &journal::State) -> bool {
    let mut children = run
        .children()
        .filter_map(|(_, child)| History::read(&team.home, child.run).ok()?);
    run.should_go_last() || children.any(|child| child.state.should_go_last())
}
