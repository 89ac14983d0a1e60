//! What agents wrote, as HTML that can run nothing and load nothing.

use askama::filters::Safe;
use linkify::LinkFinder;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{
    CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
    html,
};
use reqwest::Url;

use super::links::Author;
use crate::id::Id;

/// The page's own headings are above an agent's.
const HEADINGS_ABOVE: usize = 2;

pub fn render(text: &str) -> Safe<String> {
    with_links(None, text)
}

/// Like [`render`], with a link on each path that leads to a file.
pub fn by(author: Author<'_>, text: &str) -> Safe<String> {
    with_links(Some(author), text)
}

fn with_links(author: Option<Author<'_>>, text: &str) -> Safe<String> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // Each open tag has an entry: the end of its stand-in, or `None` if it was dropped.
    let mut open_tags = Vec::new();
    let mut events = Vec::new();
    for event in TextMergeStream::new(Parser::new_ext(text, options)) {
        let may_link = !open_tags
            .iter()
            .any(|tag| matches!(tag, Some(TagEnd::Link | TagEnd::CodeBlock)));
        match event {
            Event::Start(tag) => {
                let safe = sanitize(author, tag);
                open_tags.push(safe.as_ref().map(Tag::to_end));
                events.extend(safe.map(Event::Start));
            }
            Event::End(_) => events.extend(open_tags.pop().flatten().map(Event::End)),
            Event::Html(markup) | Event::InlineHtml(markup) => events.push(Event::Text(markup)),
            Event::Text(words) if may_link => events.extend(linked(author, &words)),
            Event::Code(code) if may_link => events.extend(quoted(author, &code)),
            Event::TaskListMarker(is_done) => {
                events.push(Event::Text(if is_done { "☑ " } else { "☐ " }.into()))
            }
            // As in any chat, a new line is meant.
            Event::SoftBreak => events.push(Event::HardBreak),
            other => events.push(other),
        }
    }
    to_html(events.into_iter())
}

/// Plain words, with links on their web addresses and paths.
fn linked(author: Option<Author<'_>>, words: &str) -> Vec<Event<'static>> {
    let addresses = LinkFinder::new().links(words);
    let mut links: Vec<_> = addresses
        .filter_map(|found| Some((found.start()..found.end(), web_address(found.as_str())?)))
        .chain(author.map_or(Vec::new(), |author| author.links_in(words)))
        .collect();
    links.sort_by_key(|(range, _)| range.start);
    let text = |part: &str| Event::Text(part.to_owned().into());
    let mut events = Vec::new();
    let mut done = 0;
    for (range, address) in links {
        if range.start >= done {
            events.push(text(&words[done..range.start]));
            done = range.end;
            events.extend(link(address, text(&words[range])));
        }
    }
    events.push(text(&words[done..]));
    events
}

fn link(address: String, label: Event<'_>) -> [Event<'_>; 3] {
    [
        Event::Start(link_tag(address)),
        label,
        Event::End(TagEnd::Link),
    ]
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

/// Renders one of the runtime's own sentences, in which only `backticks` are markup.
pub fn sentence(text: &str) -> Safe<String> {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let parts = if is_balanced {
        text.split('`').collect()
    } else {
        vec![text]
    };
    let events = parts.into_iter().enumerate().flat_map(|(index, part)| {
        if index % 2 == 0 {
            return vec![Event::Text(part.into())];
        }
        quoted(None, part)
    });
    to_html(events)
}

/// What stands in backticks: a link if it is a file's path or a command that the page has, and else code.
fn quoted(author: Option<Author<'_>>, words: &str) -> Vec<Event<'static>> {
    let code = Event::Code(words.to_owned().into());
    if let Some((verb, thread)) = thread_command(words) {
        link(
            format!("/threads/{thread}"),
            Event::Text(verb.to_owned().into()),
        )
        .into()
    } else if let Some(address) = author.and_then(|author| author.link_to(words)) {
        link(address, code).into()
    } else {
        vec![code]
    }
}

/// The verb and the thread of a command for which that thread's view has a button or a section.
fn thread_command(quoted: &str) -> Option<(&str, Id)> {
    let (verb, thread) = quoted.strip_prefix("orchestrator ")?.split_once(' ')?;
    let is_on_the_page = ["cancel", "changes", "extend", "retry", "trace"].contains(&verb);
    Some((verb, thread.parse().ok().filter(|_| is_on_the_page)?))
}

/// Returns a safe stand-in for a tag. If there is none, the tag's content stays as text.
fn sanitize<'a>(author: Option<Author<'_>>, tag: Tag<'a>) -> Option<Tag<'a>> {
    Some(match tag {
        Tag::Link {
            link_type: LinkType::Email,
            ..
        } => tag,
        // To load an image would tell its host whatever the agent put in the address. A link waits
        // for a click.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => link_tag(
            web_address(&dest_url)
                .or_else(|| author?.link_to(&percent_decode_str(&dest_url).decode_utf8().ok()?))?,
        ),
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

fn to_html<'a>(events: impl Iterator<Item = Event<'a>>) -> Safe<String> {
    let mut page = String::new();
    html::push_html(&mut page, events);
    Safe(page)
}
