//! An RSS or Atom feed as a list of its entries.

use feed_rs::model::Entry;
use reqwest::Url;

use crate::text::{self, html};

const LONGEST_SUMMARY: usize = 500;

/// Returns `None` unless it is a feed that has entries.
pub fn readable(xml: &str, base: &Url) -> Option<String> {
    // The text is decoded, so the encoding that its first line declares no longer holds.
    let declared = xml
        .trim_start()
        .strip_prefix("<?xml")
        .and_then(|rest| rest.split_once("?>"));
    let xml = declared.map_or(xml, |(_, rest)| rest).trim_start();

    let parser = feed_rs::parser::Builder::new().base_uri(Some(base)).build();
    let feed = parser.parse(xml.as_bytes()).ok()?;
    let title = feed.title.map(|title| title.content).unwrap_or_default();
    let entries: Vec<_> = feed
        .entries
        .into_iter()
        .map(|it| described(it, base))
        .collect();
    (!entries.is_empty()).then(|| format!("# {title}\n\n{}", entries.join("\n\n")))
}

fn described(entry: Entry, base: &Url) -> String {
    let title = entry.title.map(|title| title.content).unwrap_or_default();
    let date = entry.published.or(entry.updated);
    let summary = entry
        .summary
        .map(|it| it.content)
        .or(entry.content.and_then(|it| it.body));
    let is_the_page = |rel: Option<&str>| matches!(rel, None | Some("alternate"));
    let link = entry
        .links
        .into_iter()
        .min_by_key(|link| !is_the_page(link.rel.as_deref()));
    let media = entry
        .media
        .into_iter()
        .flat_map(|media| media.content)
        .find_map(|it| it.url);
    let lines = [
        Some(format!("## {}", text::gist(&title, LONGEST_SUMMARY))),
        date.map(|date| date.format("%Y-%m-%d %H:%M UTC").to_string()),
        link.map(|link| link.href),
        media.map(String::from),
        summary.map(|it| text::gist(&html::readable(&it, base), LONGEST_SUMMARY)),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
