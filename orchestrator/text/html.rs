//! HTML as readable text. It takes one pass over the tokens and builds no tree, so no nesting can
//! make it slow.

use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::Url;

/// The elements whose content is left out.
const HIDDEN: [&str; 8] = [
    "script", "style", "noscript", "template", "svg", "iframe", "nav", "select",
];
#[rustfmt::skip]
const BLOCKS: [&str; 19] = [
    "title", "p", "div", "section", "article", "main", "aside", "header", "footer",
    "blockquote", "figure", "form", "table", "ul", "ol", "dl", "hr", "details", "address",
];
/// A longer link is data, or would swell the text beyond the page's own size.
const LONGEST_LINK: usize = 300;

#[derive(Default)]
struct Writer {
    text: String,
    /// The element whose content is being left out, and how deep inside its own kind we are.
    hidden: Option<(String, usize)>,
    link: Option<Url>,
    in_pre: bool,
}

pub fn readable(html: &str, base: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    let mut writer = Writer::default();
    emitter.naively_switch_states(true);
    // An SVG may hold an empty title, and the tokenizer would take the rest of the page for its
    // text.
    let html = html.replace("<title/>", "").replace("<title />", "");
    for Ok(token) in Tokenizer::new_with_emitter(&html, emitter) {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                let attribute = |name: &str| {
                    let value = tag.attributes.get(name.as_bytes())?;
                    Some(String::from_utf8_lossy(value))
                };
                let href = attribute("href")
                    .filter(|href| !href.starts_with('#'))
                    .and_then(|href| base.join(&href).ok());
                writer.open(&name, tag.self_closing, href);
                if let Some(alt) = attribute("alt") {
                    let source = attribute("src").filter(|_| name == "img");
                    writer.write_alt(&alt, source.and_then(|src| base.join(&src).ok()));
                }
            }
            Token::EndTag(tag) => writer.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(words) => writer.write(&String::from_utf8_lossy(&words)),
            _ => {}
        }
    }
    writer.text
}

impl Writer {
    fn open(&mut self, name: &str, is_self_closing: bool, href: Option<Url>) {
        if let Some((hidden, depth)) = &mut self.hidden {
            if hidden == name && !is_self_closing {
                *depth += 1;
            }
            return;
        }
        if HIDDEN.contains(&name) && !is_self_closing {
            self.hidden = Some((name.to_owned(), 1));
        } else if let Some(level) = heading_level(name) {
            self.start_line(2, &format!("{} ", "#".repeat(level)));
        } else if BLOCKS.contains(&name) {
            self.start_line(2, "");
        }
        match name {
            "li" => self.start_line(1, "- "),
            "br" | "tr" | "dt" | "dd" => self.start_line(1, ""),
            "td" | "th" => self.write(" | "),
            "del" | "s" => self.write("~~"),
            "pre" => {
                self.start_line(2, "```\n");
                self.in_pre = true;
            }
            "a" => self.link = href.filter(is_worth_showing),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((hidden, depth)) = &mut self.hidden {
            if hidden == name {
                *depth -= 1;
            }
            if *depth == 0 {
                self.hidden = None;
            }
        } else if matches!(name, "del" | "s") {
            self.write("~~");
        } else if name == "a" {
            if let Some(url) = self.link.take() {
                self.write(&format!(" <{url}>"));
            }
        } else if name == "pre" && self.in_pre {
            self.in_pre = false;
            self.start_line(1, "```\n\n");
        } else if heading_level(name).is_some() || BLOCKS.contains(&name) {
            self.start_line(2, "");
        }
    }

    /// Writes what an element stands for, and the address of a picture that has such a text.
    fn write_alt(&mut self, alt: &str, picture: Option<Url>) {
        self.write(&format!("{alt} "));
        if let Some(url) = picture.filter(|url| !alt.is_empty() && is_worth_showing(url)) {
            self.write(&format!("<{url}> "));
        }
    }

    /// Outside `<pre>`, each run of white space becomes one space.
    fn write(&mut self, words: &str) {
        if self.hidden.is_some() {
            return;
        }
        for c in words.chars() {
            if self.in_pre || !c.is_whitespace() {
                self.text.push(c);
            } else if !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }

    /// Makes the text end in at least so many line ends, and then adds `prefix`.
    fn start_line(&mut self, line_ends: usize, prefix: &str) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        let wanted = "\n".repeat(line_ends);
        while !self.text.ends_with(&wanted) {
            self.text.push('\n');
        }
        self.text.push_str(prefix);
    }
}

fn heading_level(name: &str) -> Option<usize> {
    match name {
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => name[1..].parse().ok(),
        _ => None,
    }
}

fn is_worth_showing(link: &Url) -> bool {
    link.scheme().starts_with("http") && link.as_str().len() <= LONGEST_LINK
}
