//! What agents wrote, as HTML that can run nothing and load nothing.

use askama::filters::Safe;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, html};
use reqwest::Url;

/// The page's own headings are above an agent's.
const HEADINGS_ABOVE: usize = 2;

pub fn render(text: &str) -> Safe<String> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut open = Vec::new();
    written(
        Parser::new_ext(text, options).filter_map(|event| match event {
            Event::Start(tag) => {
                let tag = tamed(tag);
                open.push(tag.as_ref().map(Tag::to_end));
                tag.map(Event::Start)
            }
            Event::End(_) => open.pop().flatten().map(Event::End),
            Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
            // As in any chat, a new line is meant.
            Event::SoftBreak => Some(Event::HardBreak),
            other => Some(other),
        }),
    )
}

/// One of the runtime's own sentences, in which only `backticks` are markup.
pub fn sentence(text: &str) -> Safe<String> {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let parts = if is_balanced {
        text.split('`').collect()
    } else {
        vec![text]
    };
    let events = parts.into_iter().enumerate();
    written(events.map(|(place, part)| {
        if place % 2 == 0 {
            Event::Text(part.into())
        } else {
            Event::Code(part.into())
        }
    }))
}

/// What stands in for a tag. With none, its content stays as text.
fn tamed(tag: Tag<'_>) -> Option<Tag<'_>> {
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

fn written<'a>(events: impl Iterator<Item = Event<'a>>) -> Safe<String> {
    let mut page = String::new();
    html::push_html(&mut page, events);
    Safe(page)
}
