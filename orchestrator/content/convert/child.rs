//! The process that parses one file. It gets the bytes on its input, and answers in JSON.

use std::io::{self, Cursor, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use lofty::file::AudioFile;
use lofty::probe::Probe;
use office_oxide::{Document, DocumentFormat};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::{Converted, Job, TIME_LIMIT, drawing, feed, pdf, picture};
use crate::text;

const MEMORY_LIMIT: u64 = 3 << 30;

pub fn main() -> ExitCode {
    // The limit on time ends a child whose parent has died. A lower limit that is set already
    // stays.
    for (resource, most) in [
        (Resource::As, MEMORY_LIMIT),
        (Resource::Cpu, 2 * TIME_LIMIT.as_secs()),
        (Resource::Core, 0),
    ] {
        let limit = Rlimit {
            current: Some(most),
            maximum: Some(most),
        };
        let _ = setrlimit(resource, limit);
    }
    let answer = convert().map_err(|cause| cause.to_string());
    match serde_json::to_writer(io::BufWriter::new(io::stdout()), &answer) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn convert() -> Result<Converted> {
    let job = std::env::args().nth(2).context("there is no job")?;
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    let mut converted = match serde_json::from_str(&job)? {
        Job::Picture => picture::prepare(&bytes)?.into(),
        Job::Pdf(pages) => pdf::read(bytes, pages)?,
        Job::Drawing => vec![drawing::render(&bytes)?].into(),
        Job::Office(extension) => office_text(bytes, &extension)?.into(),
        Job::Feed(address) => {
            let entries = feed::readable(str::from_utf8(&bytes)?, &address.parse()?);
            entries.context("it has no entries")?.into()
        }
        Job::Recording => measure(&bytes),
    };
    converted.text = converted.text.replace('\0', "\u{fffd}");
    if converted.text.len() > text::LARGEST {
        let start = text::without_last_word(text::head(&converted.text, text::LARGEST));
        converted.text = format!("{start}\n[Only the first 4 MiB of its text were read.]");
    }
    Ok(converted)
}

fn office_text(bytes: Vec<u8>, extension: &str) -> Result<String> {
    let format = DocumentFormat::from_extension(extension).context("it is no Office file")?;
    let document = Document::from_reader(Cursor::new(bytes), format)
        .context("it is damaged, encrypted or in an old format; save it anew, with no password")?;
    Ok(format!(
        "{}\n\n[Any pictures in it are left out, and any tracked changes are shown as accepted.]",
        document.to_markdown().trim()
    ))
}

fn measure(recording: &[u8]) -> Converted {
    let probe = Probe::new(Cursor::new(recording)).guess_file_type();
    let file = probe.ok().and_then(|probe| probe.read().ok());
    let length = file.map(|file| file.properties().duration());
    Converted {
        length: length.filter(|length| !length.is_zero()),
        ..Converted::default()
    }
}
