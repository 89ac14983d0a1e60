//! The text of a Word file, as it reads once its tracked changes are accepted.

use std::io::{BufRead, BufReader, Cursor};

use anyhow::{Context, Result};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use zip::ZipArchive;

use crate::text;

/// The parts that hold text, by how their names start, in the order in which they are given.
const PARTS: [&str; 6] = [
    "word/header",
    "word/document",
    "word/footnotes",
    "word/endnotes",
    "word/footer",
    "word/comments.",
];
/// What old programs are to show in place of a text box, what has been moved away, and tab stops.
const LEFT_OUT: [&str; 3] = ["Fallback", "moveFrom", "tabs"];
const DAMAGED: &str = "the Word file is damaged; save it anew";

pub fn text(bytes: &[u8]) -> Result<String> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).context(DAMAGED)?;
    let mut sections = Vec::new();
    for start in PARTS {
        for index in 0..archive.len() {
            let part = archive.by_index(index).context(DAMAGED)?;
            if part.name_raw().starts_with(start.as_bytes()) {
                sections.push(text_of_part(BufReader::new(part)).context(DAMAGED)?);
            }
        }
    }
    sections.retain(|section| !section.is_empty());
    sections.dedup();
    Ok(sections.join("\n\n"))
}

fn text_of_part(xml: impl BufRead) -> Result<String> {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut text = String::new();
    let mut is_in_text = false;
    let mut cells_open = 0_usize;
    while text.len() <= text::LARGEST {
        match reader.read_event_into(&mut buffer)? {
            Event::Start(element) => match element.local_name().as_ref() {
                "t" => is_in_text = true,
                "tab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                "numPr" => text += "- ",
                "tc" => {
                    cells_open += 1;
                    text += "| ";
                }
                name if LEFT_OUT.contains(&name) => {
                    reader.read_to_end_into(element.name(), &mut Vec::new())?;
                }
                _ => {}
            },
            Event::End(element) => match element.local_name().as_ref() {
                "t" => is_in_text = false,
                "p" if cells_open > 0 => text.push(' '),
                "p" | "tr" => text.push('\n'),
                "tc" => cells_open = cells_open.saturating_sub(1),
                _ => {}
            },
            Event::Text(words) if is_in_text => text += &words,
            Event::GeneralRef(entity) if is_in_text => {
                text += &unescape(&format!("&{};", &*entity))?;
            }
            Event::Eof => break,
            _ => {}
        }
        buffer.clear();
    }
    Ok(text.trim().into())
}
