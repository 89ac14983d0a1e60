//! HTML as readable text. It takes one pass over the tokens and builds no tree, so no nesting can
//! make it slow.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::Url;

const UNSEEN: [&str; 8] = [
    "script", "style", "noscript", "template", "svg", "iframe", "nav", "select",
];
#[rustfmt::skip]
const BLOCKS: [&str; 19] = [
    "title", "p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "form", "table",
    "ul", "ol", "dl", "hr", "details", "address",
];
/// A longer link is data, or would swell the text beyond the page's own size.
const LONGEST_LINK: usize = 300;

#[derive(Default)]
struct Writer {
    text: String,
    /// The element whose content is being left out, and how deep inside its own kind we are.
    unseen: Option<(String, usize)>,
    link: Option<Url>,
    in_pre: bool,
}

pub fn readable(html: &str, base: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    let mut writer = Writer::default();
    emitter.naively_switch_states(true);
    // An SVG may have this, and the tokenizer would read the rest of the page as its text.
    let html = html.replace("<title/>", "").replace("<title />", "");
    for Ok(token) in Tokenizer::new_with_emitter(&html, emitter) {
        match token {
            Token::StartTag(tag) => {
                let attribute = |name: &str| {
                    tag.attributes
                        .get(name.as_bytes())
                        .map(|value| String::from_utf8_lossy(value))
                };
                let href = attribute("href")
                    .filter(|href| !href.starts_with('#'))
                    .and_then(|href| base.join(&href).ok());
                writer.open(&String::from_utf8_lossy(&tag.name), tag.self_closing, href);
                attribute("alt").iter().for_each(|alt| writer.write(alt));
            }
            Token::EndTag(tag) => writer.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(words) => writer.write(&String::from_utf8_lossy(&words)),
            _ => {}
        }
    }
    writer.text
}

impl Writer {
    fn open(&mut self, name: &str, is_empty: bool, href: Option<Url>) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth += usize::from(unseen == name && !is_empty);
            return;
        }
        match name {
            _ if UNSEEN.contains(&name) && !is_empty => self.unseen = Some((name.to_owned(), 1)),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.line(
                2,
                &format!("{} ", "#".repeat(name[1..].parse().unwrap_or(1))),
            ),
            "li" => self.line(1, "- "),
            "br" | "tr" | "dt" | "dd" => self.line(1, ""),
            "td" | "th" => self.write(" | "),
            "pre" => {
                self.line(2, "```\n");
                self.in_pre = true;
            }
            "a" => {
                self.link = href.filter(|url| {
                    url.scheme().starts_with("http") && url.as_str().len() <= LONGEST_LINK
                })
            }
            _ if BLOCKS.contains(&name) => self.line(2, ""),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((unseen, depth)) = self.unseen.take() {
            let depth = depth - usize::from(unseen == name);
            self.unseen = (depth > 0).then_some((unseen, depth));
            return;
        }
        match name {
            "a" => self
                .link
                .take()
                .iter()
                .for_each(|url| self.write(&format!(" <{url}>"))),
            "pre" if std::mem::take(&mut self.in_pre) => self.line(1, "```\n\n"),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.line(2, ""),
            _ if BLOCKS.contains(&name) => self.line(2, ""),
            _ => {}
        }
    }

    fn write(&mut self, words: &str) {
        for c in words.chars().filter(|_| self.unseen.is_none()) {
            if self.in_pre || !c.is_whitespace() {
                self.text.push(c);
            } else if !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }

    /// Starts a line, after so many line ends.
    fn line(&mut self, ends: usize, start: &str) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        let has = self
            .text
            .bytes()
            .rev()
            .take(ends)
            .take_while(|byte| *byte == b'\n')
            .count();
        self.text.extend(["\n".repeat(ends - has).as_str(), start]);
    }
}
