//! A file that goes with a letter.

use std::fmt;
use std::fs::File;
use std::io::Read;

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::{Blob, Format};
use crate::config::{Secrets, Size};
use crate::home::Home;
use crate::problem::Misuse;
use crate::team::Team;
use crate::{store, text};

pub const LARGEST_FILE: usize = 100 << 20;
/// The most that one letter can have.
pub const MOST_ATTACHMENTS: usize = 20;
/// What is said of a file that is larger than [`LARGEST_FILE`].
pub const TOO_LARGE: &str = "it is over 100 MiB; shrink it or split it";
const LONGEST_NAME: usize = 120;

/// This type is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    #[serde(rename = "path")]
    pub blob: Blob,
    /// Use [`Self::name`], since another host or a hand may have written this.
    name: String,
    #[serde(rename = "type")]
    pub media_type: String,
    pub bytes: u64,
    /// The path from which it was copied, if a dropped letter or an agent named one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whether an agent attached it. It then has the mark of its letter, and no other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_agent: bool,
}

/// A file as a program hands it over. It can name no path.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an attachment like {\"name\": \"a.png\", \"data\": \"BASE64\"}"
)]
pub struct Upload {
    name: String,
    data: String,
}

impl Attachment {
    /// Keeps a file in the store. A secret in a text file goes no further than one in a letter
    /// does.
    pub fn store(team: &Team, name: &str, bytes: Vec<u8>) -> Result<Self> {
        let secrets = &team.settings.secrets;
        let name = with_extension(secrets.mask(safe_name(name)), &bytes);
        ensure!(
            bytes.len() <= LARGEST_FILE,
            Misuse(format!("can't attach {name}: {TOO_LARGE}"))
        );
        let text = text::decode(&bytes).ok();
        let media_type = media_type_of(&name, &bytes, text.as_deref());
        let bytes = without_secrets(secrets, bytes, text.as_deref());
        let extension = Utf8Path::new(&name).extension().unwrap_or_default();
        Ok(Self {
            blob: Blob::store(&team.home, &bytes, extension)?,
            name,
            media_type: media_type.into(),
            bytes: bytes.len() as u64,
            source: None,
            by_agent: false,
        })
    }

    /// Copies a file that the owner has named.
    pub fn copy_of(team: &Team, path: &Utf8Path, name: &str) -> Result<Self> {
        // Opening a pipe would wait for its writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let bytes = rustix::fs::open(path.as_std_path(), flags, Mode::empty())
            .map_err(|error| std::io::Error::from(error).into())
            .and_then(|file| read_file(file.into()))
            .map_err(|cause| Misuse(format!("can't attach {path}: {cause}")))?;
        Self::store(team, name, bytes)
    }

    pub fn check_count(count: usize) -> Result<(), Misuse> {
        if count <= MOST_ATTACHMENTS {
            return Ok(());
        }
        Err(Misuse(format!(
            "a letter can have {MOST_ATTACHMENTS} attachments, and not {count}; send the rest \
             in another"
        )))
    }

    pub fn name(&self) -> String {
        safe_name(&self.name)
    }

    pub fn is_revision_of(&self, other: &Self) -> bool {
        self.source.is_some() && self.source == other.source && self.name == other.name
    }

    /// How it is listed for a person, with its path from the home.
    pub fn line(&self) -> String {
        format!("📎 {self}  {}", self.blob)
    }

    /// Copies it into a folder of the owner's, never over another file. Returns where it then lies.
    pub fn save_in(&self, home: &Home, folder: &Utf8Path) -> Result<Utf8PathBuf> {
        let bytes = self.blob.read(home)?;
        let name = Utf8PathBuf::from(self.name());
        let stem = name.file_stem().unwrap_or_default();
        let ending = &name.as_str()[stem.len()..];
        let mut path = folder.join(&name);
        for number in 2.. {
            if store::create(&path, &bytes)? || std::fs::read(&path).is_ok_and(|held| held == bytes)
            {
                break;
            }
            path = folder.join(format!("{stem}-{number}{ending}"));
        }
        Ok(path)
    }
}

impl Upload {
    pub fn store_all(team: &Team, uploads: Vec<Self>) -> Result<Vec<Attachment>> {
        Attachment::check_count(uploads.len())?;
        uploads.into_iter().map(|it| it.store(team)).collect()
    }

    fn store(mut self, team: &Team) -> Result<Attachment> {
        // The program `base64` breaks its output into lines.
        self.data.retain(|c| !c.is_ascii_whitespace());
        let bytes = BASE64_STANDARD.decode(self.data).map_err(|cause| {
            let name = safe_name(&self.name);
            Misuse(format!("the `data` of {name} is not base64: {cause}"))
        })?;
        Attachment::store(team, &self.name, bytes)
    }
}

/// Adds an extension to a name that has none, since some chat services give a file no name.
fn with_extension(name: String, bytes: &[u8]) -> String {
    match infer::get(bytes) {
        Some(kind) if !name.contains('.') && Format::of(bytes).is_media() => {
            format!("{name}.{}", kind.extension())
        }
        _ => name,
    }
}

/// `text` is what the bytes decode to, if they do. Text goes by its name, and all else by its
/// bytes.
fn media_type_of(name: &str, bytes: &[u8], text: Option<&str>) -> &'static str {
    let by_name = mime_guess::from_path(name).first_raw();
    if text.is_some_and(|text| !text.starts_with("%PDF-")) {
        return by_name.unwrap_or("text/plain");
    }
    let by_bytes = infer::get(bytes).map(|kind| kind.mime_type());
    by_bytes.or(by_name).unwrap_or("application/octet-stream")
}

/// `text` is what the bytes decode to, if they do. A file that holds no secret keeps every byte.
fn without_secrets(secrets: &Secrets, bytes: Vec<u8>, text: Option<&str>) -> Vec<u8> {
    if let Some(text) = text {
        let masked = secrets.mask(text);
        return if masked == text {
            bytes
        } else {
            masked.into_bytes()
        };
    }
    if !matches!(Format::of(&bytes), Format::Text | Format::Other(None)) {
        return bytes;
    }
    // In an older encoding, a secret is among the stretches that are UTF-8 as well.
    let mut masked = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        masked.extend(secrets.mask(chunk.valid()).as_bytes());
        masked.extend(chunk.invalid());
    }
    masked
}

/// The bytes of a plain file that is no larger than [`LARGEST_FILE`].
pub fn read_file(file: File) -> Result<Vec<u8>> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "it is not a plain file");
    ensure!(metadata.len() <= LARGEST_FILE as u64, TOO_LARGE);
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(LARGEST_FILE as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A name from outside as that of one visible file, which leads nowhere and passes for no option.
pub fn safe_name(typed: &str) -> String {
    let last = typed.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_odd = |c: char| c.is_control() || text::is_terminal_control(c) || "\"<>".contains(c);
    let plain = last.replace(is_odd, "_");
    let name = text::tail(&plain, LONGEST_NAME).trim_start_matches(['.', '-', ' ']);
    match name.trim_end() {
        "" => "file".into(),
        name => name.into(),
    }
}

impl fmt::Display for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), Size(self.bytes))
    }
}
