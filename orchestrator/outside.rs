//! The outside mark: a note, on text, that someone other than the owner may have had a hand in it.
//!
//! It travels on letters, files and histories, and a run that takes one in keeps it. The gate reads
//! it. These types are a stored format.

use std::collections::BTreeSet;

use linkify::{LinkFinder, LinkKind};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::id::Digest;
use crate::text;

const LONGEST_SOURCE: usize = 200;
/// Of a text with more links, the later ones are not known.
const MOST_LINKS: usize = 5_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Where the first outside text came from, like "the page https://example.org/". It is for the
    /// owner, and no unmarked run is shown it.
    pub source: String,
    /// The addresses that no marked model has made up, and that so can't carry anything away.
    #[serde(default, skip_serializing_if = "Links::is_empty")]
    pub links: Links,
}

/// Addresses, each as a short digest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links(BTreeSet<String>);

impl Mark {
    /// The mark of a text whose addresses may be made up.
    pub fn new(source: impl AsRef<str>) -> Self {
        Self {
            source: text::gist(source.as_ref(), LONGEST_SOURCE),
            links: Links::default(),
        }
    }

    /// The mark of a text that no model of the team has had a hand in, such as a page.
    pub fn with_links_of(source: impl AsRef<str>, text: &str) -> Self {
        Self::new(source).with_links_in(text)
    }

    /// The same, with the addresses in a text that the owner has put beside the marked one.
    pub fn with_links_in(mut self, text: &str) -> Self {
        self.links.add(Links::in_text(text));
        self
    }

    /// The mark of a text that was written under this one.
    pub fn for_text(&self, text: &str) -> Self {
        let mut links = Links::in_text(text);
        links.0.retain(|link| self.links.0.contains(link));
        Self {
            source: self.source.clone(),
            links,
        }
    }

    /// One mark for several, with the source of the first.
    pub fn merged(marks: impl IntoIterator<Item = Self>) -> Option<Self> {
        marks.into_iter().reduce(|mut first, next| {
            first.links.add(next.links);
            first
        })
    }
}

impl Links {
    pub fn in_text(text: &str) -> Self {
        // JSON and HTML have their own ways to write these two characters.
        let plain = text
            .replace(r"\/", "/")
            .replace(r"\u0026", "&")
            .replace("&amp;", "&")
            .replace(r"\n", "\n");
        let mut finder = LinkFinder::new();
        finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false);
        let urls = finder.links(&plain).filter_map(|link| {
            let typed = link.as_str();
            let scheme = if typed.contains("://") {
                ""
            } else {
                "https://"
            };
            Url::parse(&format!("{scheme}{typed}")).ok()
        });
        // A page's links are written between angle brackets, where an address may end in any
        // character.
        let bracketed = plain
            .split('<')
            .filter_map(|rest| Url::parse(rest.split_once('>')?.0).ok());
        Self(urls.chain(bracketed).map(key).take(MOST_LINKS).collect())
    }

    /// The addresses in a text that count as given: all of them, unless it has a mark.
    pub fn given_by(text: &str, mark: Option<&Mark>) -> Self {
        mark.map_or_else(|| Self::in_text(text), |mark| mark.links.clone())
    }

    pub fn contains(&self, url: &Url) -> bool {
        self.0.contains(&key(url.clone()))
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn without(mut self, others: &Self) -> Self {
        self.0.retain(|link| !others.0.contains(link));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The fragment is never sent, and people leave out the scheme, so neither counts.
fn key(mut url: Url) -> String {
    url.set_fragment(None);
    let rest = &url.as_str()[url.scheme().len()..];
    format!("{:016x}", Digest::of(rest).number())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_only_if_it_stands_whole() {
        let links = Links::in_text(
            r#"See (https://a.example/x), b.example/y. and <https://c.example/what?>
            {"url":"https:\/\/d.example\/q?a=1\u0026b=2"}"#,
        );
        let has = |url: &str| links.contains(&url.parse().unwrap());
        for url in [
            "https://A.example/x#part",
            "http://b.example/y",
            "https://c.example/what?",
            "https://d.example/q?a=1&b=2",
        ] {
            assert!(has(url), "{url}");
        }
        for url in [
            "https://a.example/",
            "https://a.example/x?d=1",
            "https://secret@a.example/x",
            "https://secret.a.example/x",
            "https://a.example:81/x",
        ] {
            assert!(!has(url), "{url}");
        }
    }
}
