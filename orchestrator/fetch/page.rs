//! Reading a response, as text or as a file. Its first bytes say more than its declared type.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use regex_lite::{Captures, Regex};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode, Url};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::content::{Format, LARGEST_FILE};
use crate::http::read_up_to;
use crate::text::{self, html};

/// How the text of a page ends if that was too long.
pub const CUT_SHORT: &str = "\n[Only the first 2 MiB were read.]";
const LARGEST_BODY: usize = 2 << 20;
const LARGEST_DATA: usize = 64 << 20;
/// How much of a body is searched for an `<html` tag or a charset.
const SNIFFED: usize = 16 << 10;

/// The subtypes and suffixes that mean text although their type is not `text`, without any `x-`.
const TEXT_SYNTAXES: &[&str] = &[
    "json",
    "json5",
    "jsonl",
    "jsonlines",
    "json-seq",
    "ndjson",
    "amz-json-1.0",
    "amz-json-1.1",
    "xml",
    "xml-dtd",
    "yaml",
    "javascript",
];

/// A page with scripts and less text than this has not drawn itself yet.
const LEAST_TEXT: usize = 500;
const NEEDS_SCRIPTS: &str = "[The page has little text and has scripts, which are not run here, so \
                             it may need them. Look for its API or its feed, or for another \
                             source.]";

/// What a response says that its body is.
#[derive(PartialEq, Eq)]
enum Declared {
    Unstated,
    Html,
    Text,
    Binary,
}

pub struct Page {
    /// The address after any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub body: Body,
}

pub enum Body {
    Text(String),
    File { name: String, bytes: Vec<u8> },
}

/// A reply that a program reads. No model is shown it whole, so it may be much larger than a page.
pub struct Data {
    /// The address after any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub text: String,
}

impl Data {
    pub(super) async fn read(mut response: Response) -> Result<Self> {
        let url = response.url().clone();
        let status = response.status();
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|header| header.to_str().ok());
        let encoding = content_type
            .and_then(|it| charset(&it.to_lowercase()))
            .unwrap_or(UTF_8);
        let mut bytes = Vec::new();
        read_up_to(LARGEST_DATA, &mut response, &mut bytes).await?;
        ensure!(bytes.len() <= LARGEST_DATA, "its reply is over 64 MiB");
        let (text, ..) = encoding.decode(&bytes);
        Ok(Self {
            url,
            status,
            text: text.into_owned(),
        })
    }
}

impl Page {
    pub(super) async fn read(mut response: Response) -> Result<Self> {
        let url = response.url().clone();
        let status = response.status();
        let content_type = match response.headers().get(CONTENT_TYPE) {
            Some(header) => String::from_utf8_lossy(header.as_bytes()).to_lowercase(),
            None => String::new(),
        };
        let announced = response.content_length().unwrap_or_default();
        let mut bytes = Vec::new();
        read_up_to(LARGEST_BODY, &mut response, &mut bytes).await?;
        let body = if is_text(&content_type, &bytes) {
            Body::Text(readable(&url, &content_type, bytes))
        } else {
            let too_large = "it is a file of over 100 MiB";
            ensure!(announced <= LARGEST_FILE as u64, too_large);
            read_up_to(LARGEST_FILE, &mut response, &mut bytes).await?;
            ensure!(bytes.len() <= LARGEST_FILE, too_large);
            let name = file_name(&url, &bytes);
            Body::File { name, bytes }
        };
        Ok(Self { url, status, body })
    }

    pub fn text(&self) -> Result<&str> {
        match &self.body {
            Body::Text(text) => Ok(text),
            Body::File { .. } => {
                bail!("it answered {} with a file, which is not text", self.status)
            }
        }
    }
}

fn is_text(content_type: &str, start: &[u8]) -> bool {
    match Format::of(start) {
        Format::Text => true,
        Format::Other(Some(known)) => known.starts_with("text/"),
        // Text in an older encoding has no zero byte.
        Format::Other(None) => {
            !start.contains(&0) || Declared::of(content_type) != Declared::Binary
        }
        Format::Picture | Format::Pdf | Format::Office(_) | Format::Recording(_) => false,
    }
}

fn readable(url: &Url, content_type: &str, mut body: Vec<u8>) -> String {
    let is_cut = body.len() > LARGEST_BODY;
    body.truncate(LARGEST_BODY);
    let start = String::from_utf8_lossy(&body[..body.len().min(SNIFFED)]).to_lowercase();
    let is_html = match Declared::of(content_type) {
        Declared::Html => true,
        Declared::Unstated | Declared::Binary => start.contains("<html"),
        Declared::Text => false,
    };
    let (decoded, ..) = declared_encoding(content_type, &start, is_html).decode(&body);
    let mut source = decoded.replace('\0', "\u{fffd}");
    if is_cut {
        // The last word may be part of a secret, which could no longer be masked.
        source = text::without_last_word(&source).to_owned();
    }
    let mut text = if is_html {
        of_html(&source, url)
    } else {
        unescaped_json(&source).unwrap_or(source)
    };
    if is_cut {
        text.push_str(CUT_SHORT);
    }
    text
}

/// The header counts first, then XML's first line, and then HTML's own tag.
fn declared_encoding(content_type: &str, start: &str, is_html: bool) -> &'static Encoding {
    let first_line = start
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split("?>").next());
    let in_xml = first_line.and_then(|line| encoding_after("encoding=", line));
    let in_markup = in_xml.or_else(|| charset(start).filter(|_| is_html));
    charset(content_type)
        .or(in_markup.map(Encoding::output_encoding))
        .unwrap_or(UTF_8)
}

/// Python writes all that is not ASCII as escapes, which a model reads badly. Only the strings are
/// written anew, so that no long number is rounded.
fn unescaped_json(source: &str) -> Option<String> {
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("the pattern is valid"));
    if !source.contains("\\u") || serde_json::from_str::<IgnoredAny>(source).is_err() {
        return None;
    }
    let rewritten = STRING.replace_all(source, |found: &Captures<'_>| {
        serde_json::from_str::<Value>(&found[0]).map_or(found[0].into(), |text| text.to_string())
    });
    Some(rewritten.into())
}

fn of_html(source: &str, url: &Url) -> String {
    let text = html::readable(source, url);
    if text.trim().len() < LEAST_TEXT && source.to_lowercase().contains("<script") {
        return format!("{}\n\n{NEEDS_SCRIPTS}", text.trim());
    }
    text
}

/// The last part of the address, with an extension if it has none.
fn file_name(url: &Url, bytes: &[u8]) -> String {
    let last = url.path().rsplit('/').find(|part| !part.is_empty());
    let name = last.unwrap_or("download");
    match infer::get(bytes) {
        Some(kind) if mime_guess::from_path(name).is_empty() => {
            format!("{name}.{}", kind.extension())
        }
        _ => name.into(),
    }
}

impl Declared {
    /// Judges a `Content-Type` header, in lower case, as `type/subtype+suffix`. Parameters don't
    /// count.
    fn of(content_type: &str) -> Self {
        let media_type = content_type
            .split([';', ','])
            .next()
            .unwrap_or_default()
            .trim();
        if media_type.is_empty() {
            return Self::Unstated;
        }
        if matches!(media_type, "text/html" | "application/xhtml+xml") {
            return Self::Html;
        }
        let (main_type, subtype) = media_type.split_once('/').unwrap_or((media_type, ""));
        // A suffix names the syntax, whatever comes before it.
        let syntax = subtype.rsplit('+').next().unwrap_or_default();
        let syntax = syntax.strip_prefix("x-").unwrap_or(syntax);
        if main_type == "text" || TEXT_SYNTAXES.contains(&syntax) {
            Self::Text
        } else {
            Self::Binary
        }
    }
}

/// The encoding that a header or HTML names.
fn charset(text: &str) -> Option<&'static Encoding> {
    encoding_after("charset=", text)
}

fn encoding_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once(key)?;
    let label = rest
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ';', ' ', '>', '/'])
        .next()?;
    Encoding::for_label(label.as_bytes())
}
