//! Unpacking a backup into a new home.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8Path;

use super::Manifest;
use super::archive::{self, Kind, MANIFEST};
use crate::home::{Home, SETTINGS};
use crate::problem::{Misuse, io_kind};
use crate::store::{self, DraftFolder};

const LARGEST_MANIFEST: u64 = 16 << 20;

/// The home appears only once all of the backup has been read, and found sound.
pub fn restore(home: &Home, backup: &Utf8Path) -> Result<Manifest> {
    let root = home.root();
    if !DraftFolder::has_room(root)? {
        bail!(Misuse(format!(
            "{root} is not empty. Give --home a folder that is empty or missing"
        )));
    }
    let file = File::open(backup).with_context(|| format!("can't open {backup}"))?;
    let mut draft = DraftFolder::begin(root)?;
    let manifest = unpack(file, &mut draft).map_err(in_plain_words)?;
    // Either of these makes a folder a home, and no work can start without the second.
    draft.publish(&[SETTINGS, "agents"])?;
    Ok(manifest)
}

fn unpack(file: File, draft: &mut DraftFolder) -> Result<Manifest> {
    let mut manifest = None;
    archive::read(file, |entry, content| {
        let path = &entry.path;
        if path == Path::new(MANIFEST) {
            manifest = Some(read_manifest(content)?);
            return Ok(());
        }
        match &entry.kind {
            Kind::Folder => draft.add_folder(path, entry.mode),
            Kind::File { .. } => draft.add_file(path, content, entry.mode, entry.modified),
            Kind::Link { target } => draft.add_link(path, target),
        }
    })?;
    draft.make_links()?;
    manifest.context("`orchestrator backup` did not write it. Unpack it with `tar`")
}

fn read_manifest(content: &mut dyn Read) -> Result<Manifest> {
    let mut json = Vec::new();
    content.take(LARGEST_MANIFEST).read_to_end(&mut json)?;
    store::decode(&json, "the backup")?.with_context(|| format!("its {MANIFEST} is damaged"))
}

fn in_plain_words(error: anyhow::Error) -> anyhow::Error {
    let cause = error.root_cause();
    match io_kind(&error) {
        Some(
            ErrorKind::UnexpectedEof
            | ErrorKind::InvalidInput
            | ErrorKind::InvalidData
            | ErrorKind::Other,
        ) => {
            anyhow!("it is damaged, cut short or no .tar.gz ({cause}). Take another copy")
        }
        Some(ErrorKind::AlreadyExists | ErrorKind::NotADirectory) => anyhow!(
            "{error}, since the backup has two things at that place. That could write outside the \
             home"
        ),
        _ => error,
    }
}
