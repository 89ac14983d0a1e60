//! What becomes of one letter: left, refused, recognised as a duplicate, handed to the run that
//! waits for it, or run.

use std::path::Path;

use anyhow::{Context, Result};

use super::Scope;
use super::desk::{Desk, Pass};
use crate::clock;
use crate::home::Home;
use crate::id::Id;
use crate::journal::{History, Journal, Origin, Start, State, Taken};
use crate::mailbox::parse::WRITER_HAS;
use crate::mailbox::{Filed, Kind, Letter, Pending, Thread, Unreadable};
use crate::run::{self, Event, Run};

impl Desk<'_> {
    /// A letter in the inbox.
    pub(super) fn take(&mut self, file: &Pending) -> Result<()> {
        let was_there = self.tray.stock.contains(file);
        if self.scope == Scope::Once && !was_there {
            return Ok(());
        }
        let claim_id = Id::fresh();
        let mut prepared = None;
        match self.read(&file.path) {
            Err(Unreadable::Gone) => return Ok(()),
            Err(Unreadable::Io(error)) => {
                return Err(error).with_context(|| format!("can't read {}", file.path.display()));
            }
            Err(_) if matches!(self.scope, Scope::Thread(_)) => return Ok(()),
            Err(Unreadable::Unfinished(cause)) if clock::age_of(file.modified) < WRITER_HAS => {
                self.shift.tell(Event::Warning(&format!(
                    "{} stays for now, as it may still be being written: {cause}",
                    file.name()
                )));
                self.tray.queue.leave_unfinished(file);
                return Ok(());
            }
            Err(Unreadable::Unfinished(_) | Unreadable::Refused(_)) => {}
            Ok(letter) => {
                let id = letter.identities().next().unwrap_or(claim_id);
                let thread = letter.thread_as(id);
                if !self.covers(thread)
                    || (letter.kind == Kind::Result && self.pass_on(file, &letter)?)
                {
                    return Ok(());
                }
                let is_cancelled = Thread::read(self.shift.home(), thread)?.cancelled;
                let can_wait = letter.kind == Kind::Result && !self.reads_result(was_there);
                if !is_cancelled {
                    prepared = if can_wait {
                        None
                    } else {
                        self.prepare(id, &letter)?
                    };
                    if prepared.is_none() {
                        return Ok(());
                    }
                }
            }
        }
        if let Some(claim) = self.inbox.claim(file, claim_id)? {
            self.tray.moved = true;
            self.guarded(claim.path.as_std_path(), |desk| {
                desk.admit(&claim, prepared)
            });
        }
        Ok(())
    }

    /// A letter that was claimed earlier.
    pub(super) fn take_up(&mut self, claim: &Filed, pass: Pass) -> Result<()> {
        let is_its_own = |History { state, .. }: &History| {
            state.start.agent == self.inbox.name
                && matches!(&state.start.origin, Origin::Letter { file, .. } if file == claim.name())
        };
        let Some(History { state, .. }) =
            History::read(self.shift.home(), claim.id)?.filter(is_its_own)
        else {
            return self.admit(claim, None);
        };
        // A run that may itself be what breaks its provider goes last, so that it can't keep the
        // others waiting.
        if !self.covers(state.start.thread)
            || (pass != Pass::Late && is_stubborn(self.shift.home(), &state))
        {
            return Ok(());
        }
        let Some(journal) = Journal::resume(self.shift.home(), claim.id)? else {
            return Ok(());
        };
        self.resume(claim, journal, |run| {
            if pass == Pass::Late {
                run.enforce_deadlines()
            } else {
                Ok(())
            }
        })
    }

    /// The owner's own file stays as it is, but no secret in it goes further.
    fn read(&self, path: &Path) -> Result<Letter, Unreadable> {
        Ok(self
            .inbox
            .read(path)?
            .masked(&self.shift.team().settings.secrets))
    }

    fn covers(&self, thread: Id) -> bool {
        !matches!(self.scope, Scope::Thread(only) if only != thread)
    }

    /// A result that no run waits for wakes nobody. It is read in the next tick, or at the next
    /// heartbeat if there is one.
    fn reads_result(&self, was_there: bool) -> bool {
        match self.scope {
            Scope::Thread(_) => false,
            Scope::Everything | Scope::Once => was_there,
            Scope::Forever => {
                was_there
                    || self
                        .shift
                        .team()
                        .settings
                        .rules(&self.inbox.name)
                        .heartbeat
                        .is_none()
            }
        }
    }

    /// How its run would start. None if it is held.
    fn prepare(&mut self, id: Id, letter: &Letter) -> Result<Option<Start>> {
        if let Some(pause) = self.shift.pause()? {
            return self.hold(pause).map(|()| None);
        }
        let start = run::start(self.shift.team(), self.shift.agent, id, "", letter)?;
        // A skill that measures first seldom needs a model at all.
        let may_be_free = start.flaw.is_some()
            || start
                .brief
                .skill_run()
                .is_some_and(|skill_run| skill_run.measures);
        let hold = if may_be_free {
            None
        } else {
            self.shift.hold_on(id, &start)?
        };
        hold.map_or(Ok(Some(start)), |wait| self.hold(wait).map(|()| None))
    }

    /// Hands a result to the run that waits for it, or that has it already. Returns false if there
    /// is no such run.
    fn pass_on(&mut self, file: &Pending, result: &Letter) -> Result<bool> {
        let home = self.shift.home();
        let (Some(thread), Some(Ok(request))) =
            (result.thread, result.in_reply_to.as_deref().map(str::parse))
        else {
            return Ok(false);
        };
        let Some(id) = Thread::read(home, thread)?.sender_of(request) else {
            return Ok(false);
        };
        // Only this agent's journals are ours to open for writing.
        let Some(History { state, .. }) =
            History::read(home, id)?.filter(|it| it.state.start.agent == self.inbox.name)
        else {
            return Ok(false);
        };
        let Origin::Letter { file: name, .. } = &state.start.origin else {
            return Ok(false);
        };
        let call = state
            .handoffs()
            .find(|(_, handoff)| handoff.letter == request && handoff.to == result.from)
            .map(|(call, _)| call);
        let is_taken = state.results.contains(&result.fingerprint());
        let Some(journal) = (call.is_some() || is_taken)
            .then(|| Journal::resume(home, id))
            .transpose()?
            .flatten()
        else {
            return Ok(false);
        };
        let inbox = self.inbox.clone();
        let claim = self.inbox.claimed(id, name);
        match call {
            None => journal
                .sync()
                .and_then(|()| inbox.archive(&file.path).map(drop))?,
            Some(call) => {
                self.tray.moved = true;
                self.guarded(claim.path.as_std_path(), |desk| {
                    desk.resume(&claim, journal, |run| {
                        run.receive(call, result)
                            .and_then(|()| inbox.archive(&file.path).map(drop))
                    })
                });
            }
        }
        Ok(true)
    }

    /// Starts the run on a claimed letter. It is read again, since the file may have changed before
    /// it was claimed.
    fn admit(&mut self, claim: &Filed, prepared: Option<Start>) -> Result<()> {
        let letter = match self.read(claim.path.as_std_path()) {
            Ok(letter) => letter,
            Err(Unreadable::Gone) => return Ok(()),
            Err(Unreadable::Io(error)) => {
                return Err(error).with_context(|| format!("can't read {}", claim.path));
            }
            Err(Unreadable::Unfinished(cause) | Unreadable::Refused(cause)) => {
                return self.refuse(claim, &cause);
            }
        };
        let mut id = claim.id;
        for identity in letter.identities() {
            id = identity;
            let Some(History { state, .. }) = History::read(self.shift.home(), identity)? else {
                break;
            };
            if state
                .start
                .letter()
                .is_some_and(|earlier| earlier.fingerprint() == letter.fingerprint())
            {
                self.inbox.archive(claim.path.as_std_path())?;
                self.shift.tell(Event::Duplicate {
                    file: claim.name(),
                    of: identity,
                });
                return Ok(());
            }
        }
        if !self.covers(letter.thread_as(id)) {
            return Ok(());
        }
        let shift = self.shift;
        let claim = self.inbox.confirm(claim, id)?;
        self.guarded(claim.path.as_std_path(), |desk| {
            shift.refresh_tools()?;
            // An MCP server may have just changed the list of tools.
            let still_fits = |start: &Start| {
                start.letter() == Some(&letter)
                    && start.thread == letter.thread_as(id)
                    && shift.team().settings.mcp.is_empty()
            };
            let start = match prepared.filter(still_fits) {
                Some(start) => Start {
                    origin: Origin::Letter {
                        file: claim.name().into(),
                        letter: letter.clone().into(),
                    },
                    ..start
                },
                None => run::start(shift.team(), shift.agent, id, claim.name(), &letter)?,
            };
            match desk.drive(&claim, false, || Run::begin(shift, id, start)) {
                // Another inbox got there first, so this copy goes by its content.
                Err(error) if error.is::<Taken>() && letter.stamp() == Some(id) => {
                    desk.admit(&claim, None)
                }
                driven => driven,
            }
        });
        Ok(())
    }

    fn refuse(&mut self, claim: &Filed, cause: &str) -> Result<()> {
        let claim = self.inbox.confirm(claim, claim.id)?;
        self.shift.tell(Event::Refused {
            file: claim.name(),
            cause,
        });
        self.shift.alert(
            &format!("refusal of {}", claim.id),
            None,
            &self.inbox.refusal(&claim, cause),
        )?;
        self.inbox.set_aside(&claim).map(drop)
    }
}

/// Of the run, or of a persona that it waits for.
fn is_stubborn(home: &Home, state: &State) -> bool {
    let of_child = |id| {
        History::read(home, id)
            .ok()
            .flatten()
            .is_some_and(|child| child.state.is_stubborn())
    };
    state.is_stubborn() || state.children().any(|(_, child)| of_child(child.run))
}
