//! What agents wrote, as HTML that can run nothing and load nothing.

use askama::filters::Safe;
use linkify::LinkFinder;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{
    CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
    TextMergeWithOffset, html,
};
use reqwest::Url;

use super::at_machine;
use super::commands::Commands;
use super::links::Author;
use crate::name::Name;
use crate::team::Team;

/// The page's own headings are above an agent's.
const HEADINGS_ABOVE: usize = 2;

/// A text on its way to becoming HTML.
struct Writer<'a> {
    author: Author<'a>,
    commands: Commands,
    events: Vec<Event<'a>>,
}

/// Renders what this agent wrote, with a link on each path that leads to a file.
pub fn prose(team: &Team, agent: &Name, text: &str) -> Safe<String> {
    let render = |text: &str| prose_as_html(team, agent, text);
    if *agent == Name::runtime() {
        Safe(at_machine::fold(text, render))
    } else {
        Safe(render(text))
    }
}

fn prose_as_html(team: &Team, agent: &Name, text: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut writer = Writer::new(Author { team, agent });
    // Each open tag has an entry, with what is written at its end.
    let mut endings: Vec<Vec<Event<'_>>> = Vec::new();
    let events = Parser::new_ext(text, options).into_offset_iter();
    for (event, place) in TextMergeWithOffset::new(events) {
        let may_link = !endings
            .iter()
            .flatten()
            .any(|event| matches!(event, Event::End(TagEnd::Link | TagEnd::CodeBlock)));
        match event {
            Event::Start(tag) => endings.push(writer.open(tag, &text[..place.start])),
            Event::End(_) => writer.events.extend(endings.pop().unwrap_or_default()),
            Event::Html(markup) | Event::InlineHtml(markup) => writer.text(&markup),
            Event::Text(words) if may_link => writer.words(&words),
            Event::Code(code) if may_link => writer.quoted(&code),
            Event::TaskListMarker(is_done) => {
                writer
                    .events
                    .push(Event::InlineHtml("<span class=\"task\"></span>".into()));
                writer.text(if is_done { "☑ " } else { "☐ " });
            }
            // As in any chat, a new line is meant.
            Event::SoftBreak => writer.events.push(Event::HardBreak),
            other => writer.events.push(other),
        }
    }
    writer.finish()
}

/// Renders one of the runtime's own sentences, in which only `backticks` are markup.
///
/// A remedy may bring a `<details>`, which can't stand in a `<p>`.
pub fn sentence(team: &Team, text: &str) -> Safe<String> {
    Safe(at_machine::fold(text, |text| sentence_as_html(team, text)))
}

/// Like [`sentence`], with one full stop at the end.
pub fn full_sentence(team: &Team, text: &str) -> Safe<String> {
    sentence(team, &format!("{}.", text.trim_end_matches('.')))
}

/// Like [`sentence`], for one that repeats what an agent or the owner wrote. None of it is folded.
pub fn account(team: &Team, text: &str) -> Safe<String> {
    Safe(sentence_as_html(team, text))
}

fn sentence_as_html(team: &Team, text: &str) -> String {
    let agent = &Name::runtime();
    let mut writer = Writer::new(Author { team, agent });
    for (is_quoted, part) in between_backticks(text) {
        if is_quoted {
            writer.quoted(part)
        } else {
            writer.text(part)
        }
    }
    writer.finish()
}

/// Like [`sentence`], where every word must stay as it is, and none may be a link.
pub fn literal(text: &str) -> Safe<String> {
    let events = between_backticks(text).map(|(is_quoted, part)| {
        if is_quoted {
            Event::Code(part.into())
        } else {
            Event::Text(part.into())
        }
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    Safe(page)
}

/// Each part of a text, after whether it is quoted. Backticks that don't pair up quote nothing.
fn between_backticks(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let parts = text.split(move |c| c == '`' && is_balanced);
    [false, true].into_iter().cycle().zip(parts)
}

impl<'a> Writer<'a> {
    fn new(author: Author<'a>) -> Self {
        Self {
            author,
            commands: Commands::default(),
            events: Vec::new(),
        }
    }

    fn text(&mut self, text: &str) {
        self.events.push(Event::Text(text.to_owned().into()));
    }

    /// Writes the start of a tag that follows the text `before`, and returns what ends it.
    fn open(&mut self, tag: Tag<'a>, before: &str) -> Vec<Event<'a>> {
        if let Some(stars) = stars_that_are_meant(&tag, before) {
            self.text(stars);
            return vec![Event::Text(stars.into())];
        }
        let host = hidden_host(&tag).map(|host| Event::Text(format!(" ({host})").into()));
        let Some(safe) = self.sanitize(tag) else {
            return Vec::new();
        };
        let end = Event::End(safe.to_end());
        self.events.push(Event::Start(safe));
        [end].into_iter().chain(host).collect()
    }

    /// Writes plain words, with links on their web addresses and paths.
    fn words(&mut self, words: &str) {
        let addresses = LinkFinder::new().links(words);
        let addresses = addresses
            .filter_map(|found| Some((found.start()..found.end(), web_address(found.as_str())?)));
        let paths = self.author.links_in(words).into_iter();
        let paths = paths.map(|(range, address)| (range, self.on_the_page(&address)));
        let mut links: Vec<_> = addresses.chain(paths).collect();
        links.sort_by_key(|(range, _)| range.start);

        let mut done = 0;
        for (range, address) in links {
            if range.start >= done {
                self.text(&words[done..range.start]);
                done = range.end;
                self.link(address, Event::Text(words[range].to_owned().into()));
            }
        }
        self.text(&words[done..]);
    }

    /// Writes what stands in backticks: a link if it is a command or a file's path, and else code.
    fn quoted(&mut self, words: &str) {
        let code = Event::Code(words.to_owned().into());
        if let Some(place) = self.commands.place_of(self.author, words) {
            self.use_in_place_of_run();
            self.link(
                self.on_the_page(&place.address),
                Event::Text(place.label.into()),
            );
        } else if let Some(address) = self.author.link_to(words) {
            self.link(self.on_the_page(&address), code);
        } else {
            self.events.push(code);
        }
    }

    /// Turns a "Run" before a command into "Use", since the command is about to become a link.
    fn use_in_place_of_run(&mut self) {
        let Some(Event::Text(before)) = self.events.last_mut() else {
            return;
        };
        for (run, other) in [("Run ", "Use "), (" run ", " use ")] {
            if let Some(start) = before.strip_suffix(run) {
                *before = format!("{start}{other}").into();
            }
        }
    }

    fn link(&mut self, address: String, label: Event<'a>) {
        self.events.extend([
            Event::Start(link_tag(address)),
            label,
            Event::End(TagEnd::Link),
        ]);
    }

    fn on_the_page(&self, address: &str) -> String {
        format!("{}{address}", self.author.team.settings.web.root)
    }

    /// Returns a safe stand-in for a tag. If there is none, the tag's content stays as text.
    fn sanitize(&self, tag: Tag<'a>) -> Option<Tag<'a>> {
        Some(match tag {
            Tag::Link {
                link_type: LinkType::Email,
                ..
            } => tag,
            // To load an image would tell its host whatever the agent put in the address. A link waits
            // for a click.
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                let file = || {
                    self.author
                        .link_to(&percent_decode_str(&dest_url).decode_utf8().ok()?)
                };
                link_tag(web_address(&dest_url).or_else(|| Some(self.on_the_page(&file()?)))?)
            }
            // A language would become a class, and an alignment a style.
            Tag::HtmlBlock | Tag::CodeBlock(_) => Tag::CodeBlock(CodeBlockKind::Indented),
            Tag::Table(_) => Tag::Table(Vec::new()),
            Tag::Heading { level, .. } => Tag::Heading {
                level: (level as usize + HEADINGS_ABOVE)
                    .try_into()
                    .unwrap_or(HeadingLevel::H6),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            },
            other => other,
        })
    }

    fn finish(self) -> String {
        let mut page = String::new();
        html::push_html(&mut page, self.events.into_iter());
        // A wide table scrolls, which a keyboard can do only once it has the focus.
        page.replace("<table>", "<table tabindex=\"0\">")
    }
}

/// Markdown would take the stars in `2*3*4` or `agents/*/work/*` for emphasis, and drop them.
fn stars_that_are_meant(tag: &Tag<'_>, before: &str) -> Option<&'static str> {
    let is_within_a_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/');
    match tag {
        Tag::Emphasis if is_within_a_word => Some("*"),
        Tag::Strong if before.ends_with('/') => Some("**"),
        _ => None,
    }
}

/// The host of a link that has a label. A phone has no other way to see it before the tap.
fn hidden_host(tag: &Tag<'_>) -> Option<String> {
    match tag {
        Tag::Link {
            link_type: LinkType::Autolink,
            ..
        } => None,
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            Some(Url::parse(dest_url).ok()?.host_str()?.into())
        }
        _ => None,
    }
}

/// The title shows where it really leads, whatever its label says.
fn link_tag(address: String) -> Tag<'static> {
    Tag::Link {
        link_type: LinkType::Inline,
        title: address.clone().into(),
        dest_url: address.into(),
        id: "".into(),
    }
}

fn web_address(typed: &str) -> Option<String> {
    let url = Url::parse(typed).ok()?;
    matches!(url.scheme(), "http" | "https" | "mailto").then(|| url.into())
}
