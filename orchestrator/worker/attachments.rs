//! Retention for attachments and pictures: a file goes once nothing that is kept names it.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use camino::Utf8Path;
use walkdir::WalkDir;

use super::retention::old_files;
use crate::clock::Time;
use crate::content::Blob;
use crate::home::{ATTACHMENTS, BLOBS, Home, WORK};
use crate::id::Id;
use crate::store;
use crate::team::Team;

pub fn delete_unused_blobs(home: &Home, before: Time) -> Result<()> {
    let old = old_files(&home.blobs(), before)?.into_iter();
    let mut unused: BTreeMap<_, _> = old
        .filter_map(|path| Some((Blob::named(path.file_name()?)?.id, path)))
        .collect();
    if unused.is_empty() {
        return Ok(());
    }
    // A letter that moves during one pass is seen in the other.
    let folders = [
        home.inboxes(),
        home.journals(),
        home.threads(),
        home.bridge(),
        home.inboxes(),
    ];
    for entry in folders
        .iter()
        .flat_map(|it| WalkDir::new(it).follow_links(true))
    {
        let bytes = entry.map_err(std::io::Error::from).and_then(|entry| {
            if entry.file_type().is_file() {
                fs::read(entry.path())
            } else {
                Ok(Vec::new())
            }
        });
        match bytes {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            bytes => {
                let bytes = bytes.context("can't tell which attachments are still needed")?;
                for id in blobs_named_in(&String::from_utf8_lossy(&bytes)) {
                    unused.remove(&id);
                }
            }
        }
    }
    for (id, path) in unused {
        store::remove(&home.transcript(id))?;
        store::remove(&path)?;
    }
    Ok(())
}

/// Deletes the agents' own copies that nothing has changed since `before`.
pub fn delete_old_copies(team: &Team, before: Time) -> Result<()> {
    // A command may have put a link there, to a folder of the owner's.
    let is_folder = |path: &Utf8Path| path.is_dir() && !path.is_symlink();
    for agent in team.residents() {
        let attachments = agent.file(WORK).join(ATTACHMENTS);
        if !is_folder(&attachments) {
            continue;
        }
        for folder in store::list(&attachments)?.iter().filter(|it| is_folder(it)) {
            old_files(folder, before)?
                .iter()
                .try_for_each(|file| store::remove(file))?;
            store::remove_empty_folder(folder);
        }
    }
    Ok(())
}

fn blobs_named_in(text: &str) -> impl Iterator<Item = Id> {
    let after_folder = text.split(BLOBS).skip(1);
    after_folder.filter_map(|rest| rest.get(1..=Id::LENGTH)?.parse().ok())
}
