//! What the other hosts must hear besides letters: broadcasts, and the owner's decisions.

use std::collections::BTreeMap;

use anyhow::Result;

use super::identity;
use super::parcel::{Content, Destination};
use super::sender::Sender;
use super::state::BridgeState;
use crate::id::Digest;
use crate::mailbox::Announcement;
use crate::name::Name;
use crate::store;
use crate::team::LARGEST_PROMPT_FILE;
use crate::{asks, home, text};

impl Sender<'_> {
    pub async fn send_threads(&self) -> Result<()> {
        for path in store::list(&self.team.home.announcements())? {
            let Some(Announcement { thread: id, .. }) = store::load(&path)? else {
                continue;
            };
            for host in self.server.bridge.other_hosts() {
                let content = Content::Thread {
                    id,
                    tally: self.tally(id)?,
                };
                let file = path.file_name().unwrap_or_default();
                let parcel = identity::named(format_args!("announcement {file} to {host}"));
                self.post(parcel, Destination::Host(host.clone()), content)
                    .await?;
            }
            store::remove(&path)?;
        }
        Ok(())
    }

    pub async fn send_decisions(&self) -> Result<()> {
        let home = &self.team.home;
        for (approval, host) in BridgeState::read(home)?.approvals {
            // A decision must not overtake its approval.
            if !home.decision(approval).exists() || self.outbox().is_unacknowledged(approval) {
                continue;
            }
            let Some(word) = asks::word_on(home, approval)? else {
                continue;
            };
            // The owner's inbox may have moved to another host, and the approval with it.
            let to = if host == self.server.bridge.central {
                Destination::Inbox(Name::owner())
            } else {
                Destination::Host(host)
            };
            let content = Content::Decision { approval, word };
            let parcel = identity::named(format_args!("decision on {approval}"));
            self.post(parcel, to, content).await?;
            BridgeState::change(home, |state| state.approvals.remove(&approval))?;
        }
        Ok(())
    }

    pub async fn send_broadcasts(&self) -> Result<()> {
        let home = &self.team.home;
        let bridge = &self.server.bridge;
        if bridge.host != bridge.central {
            return Ok(());
        }
        // A file that can't be read is skipped here, and `doctor` reports it.
        let files = store::list(&home.broadcasts())?
            .into_iter()
            .filter(|path| home::is_markdown(path));
        let texts: BTreeMap<_, _> = files
            .filter_map(|path| Some((path.file_name()?.to_owned(), text::read(&path).ok()?)))
            .collect();
        for host in bridge.other_hosts() {
            self.update_broadcasts(host, &texts).await?;
        }
        Ok(())
    }

    /// Sends a host each broadcast that differs from what it has. `texts` is by file.
    async fn update_broadcasts(&self, host: &Name, texts: &BTreeMap<String, String>) -> Result<()> {
        let home = &self.team.home;
        let sent = BridgeState::read(home)?
            .broadcasts
            .remove(host)
            .unwrap_or_default();
        let deleted = sent.keys().filter(|file| !texts.contains_key(*file));
        for file in texts.keys().chain(deleted) {
            let whole = texts.get(file).map_or("", String::as_str);
            let masked = self.team.settings.secrets.mask(whole);
            let text = text::head(&masked, LARGEST_PROMPT_FILE).to_owned();
            let digest = Digest::of(&text);
            if sent.get(file) == Some(&digest) {
                continue;
            }
            let content = Content::Broadcast {
                file: file.clone(),
                text,
            };
            let parcel = identity::named(format_args!("broadcast {file} to {host}"));
            self.post(parcel, Destination::Host(host.clone()), content)
                .await?;
            BridgeState::change(home, |state| {
                let sent = state.broadcasts.entry(host.clone()).or_default();
                sent.insert(file.clone(), digest);
            })?;
        }
        Ok(())
    }
}
