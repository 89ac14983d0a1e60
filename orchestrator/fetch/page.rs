//! Reading a response as text.

use anyhow::{Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode, Url};

use super::html;
use crate::text;

const LARGEST_BODY: usize = 2 << 20;
/// How much of a body is searched for an `<html` tag or a charset.
const SNIFFED: usize = 2_048;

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

/// What a response says that its body is.
#[derive(PartialEq, Eq)]
enum Format {
    Unstated,
    Html,
    Text,
    Binary,
}

pub struct Page {
    /// The address after any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub text: String,
}

impl Page {
    pub(super) async fn read(response: Response) -> Result<Self> {
        let url = response.url().clone();
        let status = response.status();
        let content_type = match response.headers().get(CONTENT_TYPE) {
            Some(header) => String::from_utf8_lossy(header.as_bytes()).to_lowercase(),
            None => String::new(),
        };
        let format = Format::of(&content_type);
        ensure!(
            format != Format::Binary,
            "it answered {status} with {}, which is not text",
            text::gist(&content_type, 60)
        );
        let mut body = read_body(response).await?;
        let is_cut = body.len() > LARGEST_BODY;
        body.truncate(LARGEST_BODY);

        let start = String::from_utf8_lossy(&body[..body.len().min(SNIFFED)]).to_lowercase();
        let is_html =
            format == Format::Html || (format == Format::Unstated && start.contains("<html"));
        let mut encoding = charset(&content_type);
        if is_html && encoding.is_none() {
            encoding = charset(&start).map(Encoding::output_encoding);
        }
        let (decoded, ..) = encoding.unwrap_or(UTF_8).decode(&body);
        let mut text = decoded.replace('\0', "\u{fffd}");
        if is_cut {
            // The last word may be part of a secret, which could no longer be masked.
            text = text::without_last_word(&text).to_owned();
        }
        if is_html {
            text = html::readable(&text, &url);
        }
        if is_cut {
            text.push_str("\n[Only the first 2 MiB were read.]");
        }
        Ok(Self { url, status, text })
    }
}

impl Format {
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

/// Reads until the body ends, or is known to be too large.
async fn read_body(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() <= LARGEST_BODY {
        let chunk = response.chunk().await;
        match chunk.map_err(reqwest::Error::without_url)? {
            Some(chunk) => body.extend(chunk),
            None => break,
        }
    }
    Ok(body)
}

/// The encoding that follows `charset=` in a header or in HTML.
fn charset(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset=")?;
    let label = rest
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ';', ' ', '>', '/'])
        .next()?;
    Encoding::for_label(label.as_bytes())
}
