//! Draining a channel's inbox into its chats. A letter leaves the inbox only once its last piece
//! has been accepted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::{sleep, timeout};

use super::address::Address;
use super::context::ChannelContext;
use super::error::{ChatError, ErrorKind};
use super::forward::Backlog;
use super::sending;
use super::service::Service;
use crate::mailbox::link::Way;
use crate::mailbox::{Inbox, Pending, Unreadable, alert};
use crate::name::Name;
use crate::team::Team;
use crate::{clock, store};

/// How often the inboxes are checked for a change, which costs two `stat` calls.
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// After this long without a change, the inboxes are read anyway.
const RESCAN_INTERVAL: Duration = Duration::from_secs(10);
/// A letter that keeps failing holds up its chat for this many times the channel's `silence`.
const SILENCES_OF_PATIENCE: u32 = 5;
/// Once a later letter has got through, this many more failures are the letter's own fault.
const TRIES_ONCE_OVERTAKEN: u32 = 2;

pub struct Outbox<'a, S> {
    context: &'a ChannelContext<'a>,
    service: &'a S,
    /// The letters that have failed in a way that may pass, by their files' names.
    retries: BTreeMap<String, Retry>,
}

struct Retry {
    failing_since: Instant,
    /// Tries are counted only once a later letter has got through.
    tries_left: Option<u32>,
}

/// What becomes of a letter that could not be sent.
enum NextStep {
    /// Later letters for its chat wait behind it, to keep their order.
    HoldChat,
    /// It has held its chat up for long enough, so later letters may overtake it.
    PassOver,
    GiveUp,
}

impl<'a, S: Service> Outbox<'a, S> {
    pub fn new(context: &'a ChannelContext<'a>, service: &'a S) -> Self {
        Self {
            context,
            service,
            retries: BTreeMap::new(),
        }
    }

    /// Sends letters as they arrive. It never returns.
    pub async fn keep_draining(mut self) {
        let context = self.context;
        let home = context.team().home.clone();
        let folders = [
            home.inbox(&context.channel.name),
            home.inbox(&Name::owner()),
        ];
        let stamps = || folders.each_ref().map(|folder| store::stamp(folder));
        let mut failures = 0;
        loop {
            let before = stamps();
            let inbox_changed = async {
                sleep(POLL_INTERVAL).await;
                while stamps() == before {
                    sleep(POLL_INTERVAL).await;
                }
            };
            match self.drain().await {
                Ok(backlog) => {
                    if failures > 0 {
                        failures = 0;
                        context.record_success(Way::Out);
                        context.clear_alert(Way::Out);
                    }
                    let longest_wait = match backlog {
                        Backlog::Empty => RESCAN_INTERVAL,
                        Backlog::NotReady => POLL_INTERVAL,
                    };
                    let _ = timeout(longest_wait, inbox_changed).await;
                }
                Err(error) => {
                    failures += 1;
                    context.record_failure(Way::Out, &error);
                    tokio::select! {
                        () = context.back_off(failures, error.kind) => {}
                        // A new letter may be for a chat that works.
                        () = inbox_changed, if error.kind == ErrorKind::Transient => {}
                    }
                }
            }
        }
    }

    /// Makes one pass over the channel's inbox.
    async fn drain(&mut self) -> Result<Backlog, ChatError> {
        let team = self.context.team();
        let channel = self.context.channel;
        // Forwarding comes first, so that a copy that a crash left unrecorded is still in the
        // inbox, and is not made twice.
        let mut backlog = self.context.forward(S::PREFIX)?;
        let inbox = Inbox::of(&team.home, &channel.name);
        let mut held_chats = BTreeSet::new();
        let mut passed_over = Vec::new();
        let mut transient_error = None;
        for file in inbox.pending()? {
            if inbox.is_being_written(&file) {
                backlog = Backlog::NotReady;
                continue;
            }
            let letter = match inbox.gather(&team, &file.path) {
                Ok(letter) => letter,
                Err(Unreadable::Gone) => continue,
                Err(cause) => {
                    let error = ErrorKind::Permanent.because(format!("it can't be read: {cause}"));
                    self.set_aside(&team, &inbox, &file, &file.name(), &error.cause)?;
                    self.forget(&file)?;
                    continue;
                }
            };
            let address =
                Address::of_letter(&letter, channel).or_else(|| Address::of_owner(channel));
            let chat = address
                .as_ref()
                .map(|address| address.chat.clone())
                .unwrap_or_default();
            if held_chats.contains(&chat) {
                continue;
            }
            let sent = sending::send(self.context, self.service, &file, &letter, address.as_ref());
            let Err(error) = sent.await else {
                store::sync_name(&inbox.archive(&file.path)?)?;
                alert::clear(&team.home, &alert_subject(&inbox, &chat))?;
                self.note_overtaken(&passed_over);
                self.forget(&file)?;
                continue;
            };
            let next_step = match error.kind {
                ErrorKind::Transient => self.count_failure(&file),
                ErrorKind::Permanent => NextStep::GiveUp,
                ErrorKind::Busy(_) | ErrorKind::Misconfigured => return Err(error),
            };
            match next_step {
                NextStep::HoldChat => {
                    held_chats.insert(chat);
                    transient_error = Some(error);
                }
                NextStep::PassOver => {
                    passed_over.push(file.name());
                    transient_error = Some(error);
                }
                NextStep::GiveUp => {
                    self.set_aside(&team, &inbox, &file, &chat, &error.cause)?;
                    self.forget(&file)?;
                }
            }
        }
        match transient_error {
            Some(error) => Err(error),
            None => Ok(backlog),
        }
    }

    fn count_failure(&mut self, file: &Pending) -> NextStep {
        let retry = self.retries.entry(file.name()).or_insert(Retry {
            failing_since: clock::instant(),
            tries_left: None,
        });
        retry.tries_left = retry.tries_left.map(|tries| tries.saturating_sub(1));
        let patience = self.context.channel.silence * SILENCES_OF_PATIENCE;
        if retry.tries_left == Some(0) {
            NextStep::GiveUp
        } else if clock::instant() < retry.failing_since + patience {
            NextStep::HoldChat
        } else {
            NextStep::PassOver
        }
    }

    /// Starts to count the tries of these letters, since a later one shows that the service works.
    fn note_overtaken(&mut self, names: &[String]) {
        for name in names {
            if let Some(retry) = self.retries.get_mut(name) {
                retry.tries_left.get_or_insert(TRIES_ONCE_OVERTAKEN);
            }
        }
    }

    /// Drops what was kept about a letter that has left the inbox.
    fn forget(&mut self, file: &Pending) -> Result<()> {
        self.retries.remove(&file.name());
        self.context.state.change(|state| {
            state.sent.remove(&file.name());
        })
    }

    fn set_aside(
        &self,
        team: &Team,
        inbox: &Inbox,
        file: &Pending,
        chat: &str,
        cause: &str,
    ) -> Result<()> {
        let Some(kept) = inbox.reject(file)? else {
            return Ok(());
        };
        let cause = team.settings.secrets.mask(cause);
        let path = team.home.relative(&kept.path);
        let id = kept.id;
        self.context.log(&format!("sets a letter aside: {cause}"));
        let notice = format!(
            "A letter could not be sent through `{}`: {cause}. It is kept as {path}. Mend the \
             cause and run `orchestrator retry {id}`, or dismiss it with `orchestrator cancel \
             {id}`.",
            inbox.name
        );
        alert::once(&team.home, &alert_subject(inbox, chat), None, &notice)?;
        Ok(())
    }
}

/// One notice covers a chat for as long as it fails, since that notice may itself be bound for the
/// same chat.
fn alert_subject(inbox: &Inbox, chat: &str) -> String {
    format!("refusal by {} of {chat}", inbox.name)
}
