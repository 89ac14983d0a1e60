//! Draining a channel's inbox into its chats. A letter leaves the inbox only once its last piece has been accepted.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use super::address::Address;
use super::marks::Shown;
use super::service::{Fault, Outlook, Service};
use super::split;
use super::station::Station;
use crate::id::Digest;
use crate::mailbox::link::Way;
use crate::mailbox::parse::WRITER_HAS;
use crate::mailbox::{self, Inbox, Letter, Pending, Unreadable, alert};
use crate::name::Name;
use crate::team::Team;
use crate::{clock, store, text};

/// A glance costs two `stat` calls. So many of them without a change, and the inboxes are read anyway.
const GLANCE: Duration = Duration::from_millis(200);
const MOST_GLANCES: usize = 50;
/// After so many failures in a row, a letter no longer holds up the next.
const HOLDS_UP: u32 = 3;
/// For a file that someone dropped by hand.
const STANDS_STILL: Duration = Duration::from_secs(1);
const MOST_SHOWN: usize = 200;

pub struct Outbox<'a, S> {
    station: &'a Station<'a>,
    service: &'a S,
    /// Rounds in a row that failed.
    failures: u32,
    /// A letter that failed while the next got through. If it fails again, the fault is its own.
    overtaken: Option<Pending>,
}

impl<'a, S: Service> Outbox<'a, S> {
    pub fn new(station: &'a Station<'a>, service: &'a S) -> Self {
        Self { station, service, failures: 0, overtaken: None }
    }

    pub async fn keep_draining(mut self) {
        let (station, home) = (self.station, self.station.team().home.clone());
        let folders = [&station.channel.name, &Name::owner()].map(|name| home.inbox(name));
        let stamps = || folders.each_ref().map(|folder| store::stamp(folder));
        loop {
            let before = stamps();
            match self.round().await {
                Ok(is_unfinished) => {
                    if std::mem::take(&mut self.failures) > 0 {
                        station.works(Way::Out);
                        station.with_link(|link| link.is_steady(Way::Out));
                    }
                    for _ in 0..MOST_GLANCES {
                        sleep(GLANCE).await;
                        if is_unfinished || stamps() != before {
                            break;
                        }
                    }
                }
                Err(fault) => {
                    self.failures += 1;
                    station.rest(self.failures, station.fails(Way::Out, &fault)).await;
                }
            }
        }
    }

    /// Returns whether anything is left for later.
    async fn round(&mut self) -> Result<bool, Fault> {
        // Copying comes first, so that a copy that a crash left unmarked is still there, and is not made twice.
        let (team, mut is_unfinished) = (self.station.team(), self.station.forward(S::PREFIX)?);
        let (inbox, mut stuck) = (Inbox::of(&team.home, &self.station.channel.name), None);
        for file in inbox.pending()? {
            let (age, read) = (clock::age_of(file.modified), inbox.read(&file.path));
            let is_fresh = age < STANDS_STILL && !mailbox::is_delivered_reply(&file);
            if is_fresh || (matches!(read, Err(Unreadable::Unfinished(_))) && age < WRITER_HAS) {
                is_unfinished = true;
                continue;
            }
            let (address, sent) = match read {
                Err(Unreadable::Gone) => continue,
                Err(cause) => (None, Err(Outlook::Hopeless.because(format!("it can't be read: {cause}")))),
                Ok(letter) => {
                    let address =
                        Address::on(&letter, self.station.channel).or_else(|| Address::of_owner(self.station.channel));
                    let sent = self.send(&team, &file, &letter, address.as_ref()).await;
                    (address, sent)
                }
            };
            // One notice covers a chat for as long as it fails. That notice may itself be bound for the same chat.
            let subject = format!("refusal by {} of {:?}", inbox.name, address.map(|address| address.chat));
            match sent {
                Ok(()) => {
                    inbox.archive(&file.path).and_then(|path| store::sync_name(&path))?;
                    alert::clear(&team.home, &subject)?;
                    if let Some((first, fault)) = stuck {
                        self.overtaken = Some(first);
                        return Err(fault);
                    }
                }
                Err(Fault { cause, outlook })
                    if outlook == Outlook::Hopeless
                        || (outlook == Outlook::Passing && self.overtaken.as_ref() == Some(&file)) =>
                {
                    self.set_aside(&team, &inbox, &file, &subject, &cause)?;
                }
                Err(fault) if fault.outlook == Outlook::Passing && self.failures >= HOLDS_UP && stuck.is_none() => {
                    stuck = Some((file, fault));
                    continue;
                }
                Err(fault) => return Err(fault),
            }
            self.station.book.change(|marks| _ = marks.sent.remove(&file.name()))?;
        }
        stuck.map_or(Ok(is_unfinished), |(_, fault)| Err(fault))
    }

    async fn send(&self, team: &Team, file: &Pending, letter: &Letter, address: Option<&Address>) -> Result<(), Fault> {
        let address =
            address.ok_or_else(|| Outlook::Hopeless.because("it names no chat, and the channel has no `owner`"))?;
        // An agent's words always come under its name, so that they can't pass for the runtime's.
        let speaker = team.agent(&letter.from).map(|agent| format!("{} {}: ", agent.emoji, agent.name));
        let whole =
            text::inert(&team.settings.secrets.mask(speaker.unwrap_or_default() + &letter.body.replace("\r\n", "\n")));
        let (book, name) = (&self.station.book, file.name());
        let began = clock::now();
        let done = book.read()?.sent.get(&name).copied().unwrap_or_default();
        for (place, piece) in split::pieces(&whole, S::LONGEST, S::escape).enumerate().skip(done) {
            self.service.send(address, &piece, Digest::of(&name).id().child(file.modified.into(), place)).await?;
            book.change(|marks| _ = marks.sent.insert(name.clone(), place + 1))?;
        }
        // An approval's letter has its id.
        if let Some(approval) = letter.stamp().filter(|id| team.home.approval(*id).exists()) {
            book.change(|marks| {
                marks.shown.push(Shown { approval, address: address.clone(), at: began });
                marks.shown.drain(..marks.shown.len().saturating_sub(MOST_SHOWN));
            })?;
        }
        Ok(())
    }

    fn set_aside(&self, team: &Team, inbox: &Inbox, file: &Pending, subject: &str, cause: &str) -> Result<()> {
        let Some(kept) = inbox.reject(file)? else { return Ok(()) };
        let (cause, path, id) = (team.settings.secrets.mask(cause), team.home.relative(&kept.path), kept.id);
        self.station.log(&format!("sets a letter aside: {cause}"));
        let notice = format!(
            "A letter could not be sent through `{}`: {cause}. It is kept as {path}. Mend the cause and run `orchestrator retry \
             {id}`, or dismiss it with `orchestrator cancel {id}`.",
            inbox.name
        );
        alert::once(&team.home, subject, None, &notice).map(drop)
    }
}
