//! What agents wrote, as HTML that can run nothing and load nothing.

use askama::filters::Safe;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, html};
use reqwest::Url;

/// The page's own headings are above an agent's.
const HEADINGS_ABOVE: usize = 2;

pub fn render(text: &str) -> Safe<String> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    // Each open tag has an entry: the end of its stand-in, or `None` if it was dropped.
    let mut open_tags = Vec::new();
    let mut events = Vec::new();
    for event in Parser::new_ext(text, options) {
        match event {
            Event::Start(tag) => {
                let safe = sanitize(tag);
                open_tags.push(safe.as_ref().map(Tag::to_end));
                events.extend(safe.map(Event::Start));
            }
            Event::End(_) => events.extend(open_tags.pop().flatten().map(Event::End)),
            Event::Html(markup) | Event::InlineHtml(markup) => events.push(Event::Text(markup)),
            // As in any chat, a new line is meant.
            Event::SoftBreak => events.push(Event::HardBreak),
            other => events.push(other),
        }
    }
    to_html(events.into_iter())
}

/// Renders one of the runtime's own sentences, in which only `backticks` are markup.
pub fn sentence(text: &str) -> Safe<String> {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let parts = if is_balanced {
        text.split('`').collect()
    } else {
        vec![text]
    };
    let events = parts.into_iter().enumerate();
    to_html(events.map(|(index, part)| {
        if index % 2 == 0 {
            Event::Text(part.into())
        } else {
            Event::Code(part.into())
        }
    }))
}

/// Returns a safe stand-in for a tag. If there is none, the tag's content stays as text.
fn sanitize(tag: Tag<'_>) -> Option<Tag<'_>> {
    Some(match tag {
        Tag::Link {
            link_type: LinkType::Email,
            ..
        } => tag,
        // To load an image would tell its host whatever the agent put in the address. A link waits
        // for a click.
        Tag::Link { dest_url, id, .. } | Tag::Image { dest_url, id, .. } => {
            let url = Url::parse(&dest_url)
                .ok()
                .filter(|url| matches!(url.scheme(), "http" | "https" | "mailto"))?;
            let url = String::from(url);
            Tag::Link {
                link_type: LinkType::Inline,
                title: url.clone().into(),
                dest_url: url.into(),
                id,
            }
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

fn to_html<'a>(events: impl Iterator<Item = Event<'a>>) -> Safe<String> {
    let mut page = String::new();
    html::push_html(&mut page, events);
    Safe(page)
}
