//! Draining a channel's inbox into its chats. A letter leaves the inbox only once its last piece
//! has been accepted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::time::sleep;

use super::address::Address;
use super::marks::Shown;
use super::service::{Fault, FaultKind, Service};
use super::split;
use super::station::Station;
use crate::id::Digest;
use crate::mailbox::link::Way;
use crate::mailbox::{Inbox, Letter, Pending, Unreadable, alert};
use crate::name::Name;
use crate::team::Team;
use crate::{clock, store, text};

/// A glance costs two `stat` calls. So many of them without a change, and the inboxes are read
/// anyway.
const GLANCE: Duration = Duration::from_millis(200);
const MOST_GLANCES: usize = 50;
/// A letter that keeps failing holds up its chat for so many times the channel's `silence`.
const HOLDS_UP: u32 = 5;
/// Once a later letter has got through, so many more failures are the letter's own fault.
const LAST_TRIES: u32 = 2;
const MOST_SHOWN: usize = 200;

pub struct Outbox<'a, S> {
    station: &'a Station<'a>,
    service: &'a S,
    /// Rounds in a row that failed.
    failures: u32,
    /// By the file's name.
    struggles: BTreeMap<String, Struggle>,
}

/// A letter that fails in a way that may pass.
struct Struggle {
    since: Instant,
    /// Counted once it has been overtaken.
    tries_left: Option<u32>,
}

impl<'a, S: Service> Outbox<'a, S> {
    pub fn new(station: &'a Station<'a>, service: &'a S) -> Self {
        Self {
            station,
            service,
            failures: 0,
            struggles: BTreeMap::new(),
        }
    }

    pub async fn keep_draining(mut self) {
        let station = self.station;
        let home = self.station.team().home.clone();
        let folders = [&station.channel.name, &Name::owner()].map(|name| home.inbox(name));
        let stamps = || folders.each_ref().map(|folder| store::stamp(folder));
        loop {
            let before = stamps();
            let news = async |glances| {
                for _ in 0..glances {
                    sleep(GLANCE).await;
                    if stamps() != before {
                        break;
                    }
                }
            };
            match self.round().await {
                Ok(is_unfinished) => {
                    if std::mem::take(&mut self.failures) > 0 {
                        station.works(Way::Out);
                        station.with_link(|link| link.note_steady(Way::Out));
                    }
                    news(if is_unfinished { 1 } else { MOST_GLANCES }).await;
                }
                Err(fault) => {
                    self.failures += 1;
                    tokio::select! {
                        () = station.rest(self.failures, station.fails(Way::Out, &fault)) => {}
                        // A new letter may be for a chat that works.
                        () = news(usize::MAX), if fault.kind == FaultKind::Passing => {}
                    }
                }
            }
        }
    }

    /// Returns whether anything is left for later.
    async fn round(&mut self) -> Result<bool, Fault> {
        // Copying comes first, so that a copy that a crash left unmarked is still there, and is not
        // made twice.
        let team = self.station.team();
        let mut is_unfinished = self.station.forward(S::PREFIX)?;
        let inbox = Inbox::of(&team.home, &self.station.channel.name);
        let patience = self.station.channel.silence * HOLDS_UP;
        let mut held_chats = BTreeSet::new();
        let mut passed_over = Vec::new();
        let mut trouble = None;
        for file in inbox.pending()? {
            if inbox.is_being_written(&file) {
                is_unfinished = true;
                continue;
            }
            let (chat, sent) = match inbox.read(&file.path) {
                Err(Unreadable::Gone) => continue,
                Err(cause) => (
                    file.name(),
                    Err(FaultKind::Hopeless.because(format!("it can't be read: {cause}"))),
                ),
                Ok(letter) => {
                    let address = Address::on(&letter, self.station.channel)
                        .or_else(|| Address::of_owner(self.station.channel));
                    let chat = address
                        .as_ref()
                        .map(|address| address.chat.clone())
                        .unwrap_or_default();
                    if held_chats.contains(&chat) {
                        continue;
                    }
                    (
                        chat,
                        self.send(&team, &file, &letter, address.as_ref()).await,
                    )
                }
            };
            // One notice covers a chat for as long as it fails. That notice may itself be bound for
            // the same chat.
            let subject = format!("refusal by {} of {chat}", inbox.name);
            match sent {
                Ok(()) => {
                    inbox
                        .archive(&file.path)
                        .and_then(|path| store::sync_name(&path))?;
                    alert::clear(&team.home, &subject)?;
                    for (_, struggle) in self
                        .struggles
                        .iter_mut()
                        .filter(|(name, _)| passed_over.contains(*name))
                    {
                        struggle.tries_left.get_or_insert(LAST_TRIES);
                    }
                }
                Err(fault) if fault.kind == FaultKind::Passing => {
                    let struggle = self.struggles.entry(file.name()).or_insert(Struggle {
                        since: clock::instant(),
                        tries_left: None,
                    });
                    struggle.tries_left = struggle.tries_left.map(|tries| tries.saturating_sub(1));
                    if struggle.tries_left != Some(0) {
                        if clock::instant() < struggle.since + patience {
                            held_chats.insert(chat);
                        } else {
                            passed_over.push(file.name());
                        }
                        trouble = Some(fault);
                        continue;
                    }
                    self.set_aside(&team, &inbox, &file, &subject, &fault.cause)?;
                }
                Err(Fault {
                    cause,
                    kind: FaultKind::Hopeless,
                }) => self.set_aside(&team, &inbox, &file, &subject, &cause)?,
                Err(fault) => return Err(fault),
            }
            self.struggles.remove(&file.name());
            self.station
                .book
                .change(|marks| _ = marks.sent.remove(&file.name()))?;
        }
        trouble.map_or(Ok(is_unfinished), Err)
    }

    async fn send(
        &self,
        team: &Team,
        file: &Pending,
        letter: &Letter,
        address: Option<&Address>,
    ) -> Result<(), Fault> {
        let address = address.ok_or_else(|| {
            FaultKind::Hopeless.because("it names no chat, and the channel has no `owner`")
        })?;
        // An agent's words always come under its name, so that they can't pass for the runtime's.
        let speaker = team
            .agent(&letter.from)
            .map(|agent| S::escape(&format!("{} {}: ", agent.emoji, agent.name)))
            .unwrap_or_default();
        let room = S::LONGEST
            .saturating_sub(speaker.encode_utf16().count())
            .max(S::LONGEST / 2);
        let whole = text::inert(
            &team
                .settings
                .secrets
                .mask(letter.body.replace("\r\n", "\n")),
        );
        let book = &self.station.book;
        let name = file.name();
        let began = clock::now();
        let done = book.read()?.sent.get(&name).copied().unwrap_or_default();
        for (place, piece) in split::pieces(&whole, room, S::escape)
            .enumerate()
            .skip(done)
        {
            let _sending = self.station.sending.lock().await;
            self.service
                .send(
                    address,
                    &format!("{speaker}{piece}"),
                    Digest::of(&name).id().child(file.modified.into(), place),
                )
                .await?;
            book.change(|marks| _ = marks.sent.insert(name.clone(), place + 1))?;
        }
        // An approval's letter has its id.
        if let Some(approval) = letter.stamp().filter(|id| team.home.approval(*id).exists()) {
            book.change(|marks| {
                marks.shown.push(Shown {
                    approval,
                    address: address.clone(),
                    at: began,
                });
                marks
                    .shown
                    .drain(..marks.shown.len().saturating_sub(MOST_SHOWN));
            })?;
        }
        Ok(())
    }

    fn set_aside(
        &self,
        team: &Team,
        inbox: &Inbox,
        file: &Pending,
        subject: &str,
        cause: &str,
    ) -> Result<()> {
        let Some(kept) = inbox.reject(file)? else {
            return Ok(());
        };
        let cause = team.settings.secrets.mask(cause);
        let path = team.home.relative(&kept.path);
        let id = kept.id;
        self.station.log(&format!("sets a letter aside: {cause}"));
        let notice = format!(
            "A letter could not be sent through `{}`: {cause}. It is kept as {path}. Mend the \
             cause and run `orchestrator retry {id}`, or dismiss it with `orchestrator cancel \
             {id}`.",
            inbox.name
        );
        alert::once(&team.home, subject, None, &notice).map(drop)
    }
}
