//! A letter's attachments. They are larger than a parcel can be, so they go ahead of it in pieces,
//! each time that it is sent. A letter whose pieces were lost is not acknowledged, and so comes
//! again.

use std::fs;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::parcel::{Content, Destination, Envelope};
use super::sender::Sender;
use crate::content::{Blob, LARGEST_FILE};
use crate::home::Home;
use crate::id::Digest;
use crate::store;

/// This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    file: Blob,
    /// The pieces are numbered from 0.
    number: usize,
    is_last: bool,
    base64: String,
}

impl Sender<'_> {
    /// Notes in the envelope which files have gone ahead. One that has been deleted or edited
    /// can't.
    pub(super) async fn send_files(&self, to: &Destination, envelope: &mut Envelope) -> Result<()> {
        // Half of a payload leaves room for base64 and for the rest of the parcel.
        let size = (self.server.max_payload() / 2).clamp(1, 512 << 10);
        envelope.sent_ahead.clear();
        for attachment in &envelope.letter.attachments {
            let read = attachment.blob.read(&self.team.home).ok();
            let Some(bytes) = read.filter(|bytes| Digest::of(bytes).id() == attachment.blob.id)
            else {
                continue;
            };
            // An empty file has one piece too.
            let count = bytes.len().div_ceil(size).max(1);
            for number in 0..count {
                let end = bytes.len().min((number + 1) * size);
                let piece = Piece {
                    file: attachment.blob.clone(),
                    number,
                    is_last: number + 1 == count,
                    base64: BASE64_STANDARD.encode(&bytes[number * size..end]),
                };
                self.server
                    .send(to, &self.parcel(None, Content::Piece(piece)))
                    .await?;
            }
            envelope.sent_ahead.push(attachment.blob.clone());
        }
        Ok(())
    }
}

impl Piece {
    /// Keeps a piece and, with the last, puts its file in the store.
    pub(super) fn take_in(&self, home: &Home) -> Result<()> {
        let folder = home.pieces().join(self.file.id.to_string());
        let path_of = |number: usize| folder.join(number.to_string());
        store::replace_unsynced(&path_of(self.number), &self.base64)?;
        if !self.is_last {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let is_whole = (0..=self.number).all(|number| {
            let piece = fs::read(path_of(number)).ok();
            piece.is_some_and(|piece| BASE64_STANDARD.decode_vec(piece, &mut bytes).is_ok())
                && bytes.len() <= LARGEST_FILE
        });
        if is_whole {
            // Bytes that were damaged get another name, so the letter still lacks its file.
            Blob::store(home, &bytes, self.file.extension())?;
        }
        Ok(fs::remove_dir_all(folder)?)
    }
}

impl Envelope {
    pub(super) fn lacks_a_file(&self, home: &Home) -> bool {
        self.sent_ahead.iter().any(|file| !file.path(home).exists())
    }
}
