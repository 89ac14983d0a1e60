//! What the other hosts must hear besides letters: broadcasts, and the owner's decisions.

use std::collections::BTreeMap;

use anyhow::Result;

use super::marks::{Announcement, Marks};
use super::parcel::{Address, Content};
use super::ship::Shipper;
use crate::id::{Digest, Id};
use crate::name::Name;
use crate::store::{self, V1};
use crate::team::{LARGEST_PROMPT_FILE, Team};
use crate::{approvals, home, text};

/// Has the other hosts told, at the next exchange, that a thread was cancelled or extended.
pub fn announce(team: &Team, thread: Id) -> Result<()> {
    if team.settings.bridge.is_some() {
        let path = team
            .home
            .announcements()
            .join(format!("{}.json", Id::fresh()));
        store::create(&path, store::json(&Announcement { v: V1, thread })?)?;
    }
    Ok(())
}

impl Shipper<'_> {
    pub async fn send_threads(&self) -> Result<()> {
        for path in store::list(&self.team.home.announcements())? {
            let Some(Announcement { thread: id, .. }) = store::load(&path)? else {
                continue;
            };
            for host in self.server.bridge.other_hosts() {
                self.send(
                    &Address::Host(host.clone()),
                    Content::Thread {
                        id,
                        tally: self.tally(id)?,
                    },
                )
                .await?;
            }
            store::remove(&path)?;
        }
        Ok(())
    }

    pub async fn send_decisions(&self) -> Result<()> {
        let home = &self.team.home;
        for (approval, host) in Marks::read(home)?
            .approvals
            .into_iter()
            .filter(|(id, _)| home.decision(*id).exists())
        {
            let Some((verdict, note)) = approvals::verdict(home, approval)? else {
                continue;
            };
            // By the way that the question took, so as not to overtake it.
            let to = if host == self.server.bridge.central {
                Address::Inbox(Name::owner())
            } else {
                Address::Host(host)
            };
            self.send(
                &to,
                Content::Decision {
                    approval,
                    verdict,
                    note,
                },
            )
            .await?;
            Marks::change(home, |marks| marks.approvals.remove(&approval))?;
        }
        Ok(())
    }

    pub async fn send_broadcasts(&self) -> Result<()> {
        let home = &self.team.home;
        let bridge = &self.server.bridge;
        if bridge.host != bridge.central {
            return Ok(());
        }
        // `doctor` reports one that can't be read.
        let files = store::list(&home.broadcasts())?
            .into_iter()
            .filter(|path| home::is_markdown(path));
        let texts: BTreeMap<_, _> = files
            .filter_map(|path| Some((path.file_name()?.to_owned(), text::read(&path).ok()?)))
            .collect();
        for host in bridge.other_hosts() {
            let sent = Marks::read(home)?
                .broadcasts
                .remove(host)
                .unwrap_or_default();
            for file in texts
                .keys()
                .chain(sent.keys().filter(|file| !texts.contains_key(*file)))
            {
                let whole = self
                    .team
                    .settings
                    .secrets
                    .mask(texts.get(file).map_or("", String::as_str));
                let text = text::head(&whole, LARGEST_PROMPT_FILE).to_owned();
                let digest = Digest::of(&text);
                if sent.get(file) != Some(&digest) {
                    self.send(
                        &Address::Host(host.clone()),
                        Content::Broadcast {
                            file: file.clone(),
                            text,
                        },
                    )
                    .await?;
                    Marks::change(home, |marks| {
                        marks
                            .broadcasts
                            .entry(host.clone())
                            .or_default()
                            .insert(file.clone(), digest)
                    })?;
                }
            }
        }
        Ok(())
    }
}
