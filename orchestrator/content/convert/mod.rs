//! Turning a file into what a model can take in. Any file may be damaged or hostile, so each is
//! parsed in a child process with limits, which is this same program.

mod child;
mod drawing;
mod feed;
mod pdf;
mod pdf_text;
mod picture;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use serde::{Deserialize, Serialize};

pub use child::main;

use super::{Blob, Content, Format, Picture, stops_short};
use crate::home::Home;
use crate::problem::Misuse;
use crate::stop::Stop;
use crate::{sandbox, text};

/// The first argument of the child process.
pub const FLAG: &str = "--convert";
const TIME_LIMIT: Duration = Duration::from_mins(1);
const READABLE: &str = "Pictures, PDFs, Office files, recordings and text in UTF-8 can be";

/// What the child is to do with the bytes on its input.
#[derive(Serialize, Deserialize)]
enum Job {
    Picture,
    /// These pages are to be shown as pictures, or else those that need it.
    Pdf(Option<RangeInclusive<usize>>),
    /// It has this extension.
    Office(String),
    /// It came from this address.
    Feed(String),
    Drawing,
    Recording,
}

/// What the child answers if it succeeds. Otherwise it answers why the file can't be read.
#[derive(Default, Serialize, Deserialize)]
struct Converted {
    text: String,
    pictures: Vec<Encoded>,
    length: Option<Duration>,
}

/// A picture on its way from the child.
#[derive(Serialize, Deserialize)]
struct Encoded {
    /// Which part of its file it shows, or how.
    note: Option<String>,
    extension: String,
    base64: String,
}

/// A file as a model is shown it. A [`Misuse`] is the file's fault, and says what to do about it.
pub fn to_content(
    home: &Home,
    name: &str,
    bytes: &[u8],
    pages: Option<RangeInclusive<usize>>,
    stop: &Stop,
) -> Result<Content> {
    ensure!(
        !stops_short(bytes),
        Misuse("it is damaged, since it stops short; copy it again, or save it anew".into())
    );
    let job = match Format::of(bytes) {
        Format::Picture => Job::Picture,
        Format::Pdf => Job::Pdf(pages),
        Format::Office(extension) => Job::Office(extension.into()),
        Format::Other(None) if bytes.contains(&0) => bail!(unknown(None)),
        Format::Text | Format::Other(None) => {
            let text = text::decode(bytes).map_err(|cause| Misuse(cause.to_string()))?;
            return Ok(text.into());
        }
        Format::Recording(_) => bail!(Misuse(
            "it is a recording, which is heard only as a letter's attachment".into()
        )),
        Format::Other(media_type) => bail!(unknown(media_type)),
    };
    let Converted { text, pictures, .. } = run(&job, bytes, stop)?;
    let store = |picture: Encoded| {
        let label = match &picture.note {
            Some(note) => format!("{name}, {note}"),
            None => name.into(),
        };
        let blob = Blob::store(home, &picture.bytes()?, &picture.extension)?;
        Ok(Picture { label, blob })
    };
    let pictures = pictures.into_iter().map(store).collect::<Result<_>>()?;
    Ok(Content { text, pictures })
}

/// An SVG drawing as a PNG file.
pub fn to_png(svg: &[u8], stop: &Stop) -> Result<Vec<u8>> {
    let mut drawn = run(&Job::Drawing, svg, stop)?.pictures;
    drawn.pop().context("nothing was drawn")?.bytes()
}

/// The entries of an RSS or Atom feed. Any other text stays as it is.
pub fn feed_or_text(text: String, address: &Url, stop: &Stop) -> Result<String> {
    let start = text::head(text.trim_start(), 2 << 10);
    if !start.starts_with('<')
        || !["<rss", "<feed", "<rdf:RDF"]
            .iter()
            .any(|root| start.contains(root))
    {
        return Ok(text);
    }
    match run(&Job::Feed(address.to_string()), text.as_bytes(), stop) {
        Ok(feed) => Ok(feed.text),
        Err(error) if error.is::<Misuse>() => Ok(text),
        Err(error) => Err(error),
    }
}

/// How long a recording lasts, if its format tells.
pub fn length_of(recording: &[u8], stop: &Stop) -> Result<Option<Duration>> {
    Ok(run(&Job::Recording, recording, stop)?.length)
}

fn unknown(media_type: Option<&str>) -> Misuse {
    Misuse(match media_type {
        Some(known) => format!("it is of the type {known}, which can't be read. {READABLE}"),
        None => format!("it is of no known type. {READABLE}"),
    })
}

fn run(job: &Job, bytes: &[u8], stop: &Stop) -> Result<Converted> {
    let arguments = [FLAG, &serde_json::to_string(job)?];
    let exchange = sandbox::ask_helper(&arguments, bytes);
    let Ok(output) = stop.wait_for(async { tokio::time::timeout(TIME_LIMIT, exchange).await })?
    else {
        bail!(Misuse(
            "reading it took over a minute; split it, or save it anew".into()
        ));
    };
    // Ctrl-C ends the child too, which is not the file's fault.
    stop.check()?;
    let converted: Result<Converted, String> = serde_json::from_slice(&output?).unwrap_or(Err(
        "it is damaged, or needs over 3 GiB of memory; save it anew".into(),
    ));
    Ok(converted.map_err(Misuse)?)
}

impl Encoded {
    fn new(bytes: &[u8], extension: &str) -> Self {
        Self {
            note: None,
            extension: extension.into(),
            base64: BASE64_STANDARD.encode(bytes),
        }
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.base64)?)
    }
}

impl From<Vec<Encoded>> for Converted {
    fn from(pictures: Vec<Encoded>) -> Self {
        Self {
            pictures,
            ..Self::default()
        }
    }
}

impl From<String> for Converted {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}
