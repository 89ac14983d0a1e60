//! An agent's Markdown as styled text. Only the marks are taken out. All else stays as it was
//! typed, so no address and no code changes, and HTML stays text.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::rich::{Rich, Style, addresses_in};

/// The text so far, and how much of the source it covers.
struct Renderer<'a> {
    source: &'a str,
    copied: usize,
    text: String,
    spans: Vec<(Range<usize>, Style)>,
    addresses: Vec<Range<usize>>,
}

type Events<'a> = dyn Iterator<Item = (Event<'a>, Range<usize>)> + 'a;

/// Elements that are nested deeper than this keep their marks.
const DEEPEST: usize = 20;

pub fn render(source: &str) -> Rich {
    let mut renderer = Renderer {
        source,
        copied: 0,
        text: String::new(),
        spans: Vec::new(),
        addresses: addresses_in(source).collect(),
    };
    let options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TABLES;
    renderer.content(&mut Parser::new_ext(source, options).into_offset_iter(), 0);
    renderer.copy_to(source.len());
    Rich::new(renderer.text, renderer.spans)
}

impl<'a> Renderer<'a> {
    /// Renders up to the end of the element that has begun, and returns where its content ends.
    fn content(&mut self, events: &mut Events<'a>, depth: usize) -> Option<usize> {
        let mut end = None;
        while let Some((event, place)) = events.next() {
            match event {
                Event::End(_) => break,
                Event::Start(tag) => self.element(&tag, place.clone(), events, depth),
                Event::Code(code) => self.replace(place.clone(), &code, Style::Code),
                _ => {}
            }
            end = Some(place.end);
        }
        end
    }

    fn element(
        &mut self,
        tag: &Tag<'a>,
        place: Range<usize>,
        events: &mut Events<'a>,
        depth: usize,
    ) {
        let typed = &self.source[place.clone()];
        // Underscores are far more often part of a name, like `__init__`, than marks.
        let is_no_mark = typed.starts_with('_') || self.is_in_an_address(place.start);
        let style = match tag {
            _ if depth > DEEPEST => return skip(events),
            Tag::CodeBlock(CodeBlockKind::Fenced(_)) => {
                let code = code_in(events);
                return self.replace(place, code.trim_end_matches('\n'), Style::Block);
            }
            // No service shows tables, but columns line up in code.
            Tag::Table(_) => {
                skip(events);
                let rows = typed.trim_end();
                return self.replace(place.start..place.start + rows.len(), rows, Style::Block);
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if typed.ends_with(')') => {
                return self.link(place, dest_url, events, depth);
            }
            Tag::Heading { .. } if typed.starts_with('#') => Style::Bold,
            Tag::Strong if !is_no_mark && !self.is_bare_code(&place) => Style::Bold,
            Tag::Emphasis if !is_no_mark && !self.is_bare_code(&place) => Style::Italic,
            Tag::Strikethrough if typed.starts_with("~~") && !is_no_mark => Style::Struck,
            _ => {
                self.content(events, depth + 1);
                return;
            }
        };
        let (opening, closing) = match tag {
            Tag::Heading { .. } => (typed.len() - typed.trim_start_matches(['#', ' ']).len(), 0),
            Tag::Emphasis => (1, 1),
            _ => (2, 2),
        };
        let end = place.start + typed.trim_end().len();
        self.leave_out(place.start..place.start + opening);
        let start = self.text.len();
        self.content(events, depth + 1);
        self.leave_out(end - closing..end);
        self.spans.push((start..self.text.len(), style));
    }

    /// The address is always shown, so that a label can't hide where it leads. No picture is
    /// loaded.
    fn link(&mut self, place: Range<usize>, address: &str, events: &mut Events<'a>, depth: usize) {
        let opening = self.source[place.clone()].find('[').unwrap_or_default() + 1;
        self.leave_out(place.start..place.start + opening);
        let start = self.text.len();
        let label_end = self.content(events, depth + 1);
        self.leave_out(label_end.unwrap_or(self.copied)..place.end);
        match &self.text[start..] {
            "" => self.text += address,
            label if label == address => {}
            _ => self.text += &format!(" ({address})"),
        }
    }

    fn replace(&mut self, place: Range<usize>, text: &str, style: Style) {
        self.leave_out(place);
        let start = self.text.len();
        self.text += text;
        self.spans.push((start..self.text.len(), style));
    }

    fn leave_out(&mut self, marks: Range<usize>) {
        self.copy_to(marks.start);
        self.copied = self.copied.max(marks.end);
    }

    fn copy_to(&mut self, end: usize) {
        self.text += self.source.get(self.copied..end).unwrap_or_default();
        self.copied = self.copied.max(end);
    }

    fn is_in_an_address(&self, place: usize) -> bool {
        let next = self
            .addresses
            .partition_point(|address| address.end <= place);
        self.addresses
            .get(next)
            .is_some_and(|address| address.start < place)
    }

    /// As in `2*3*4`, `logs/**/*.gz`, `*.log*` or `count(*), sum(*)`.
    fn is_bare_code(&self, place: &Range<usize>) -> bool {
        let is_glue = |c: char| c.is_ascii_alphanumeric() || c == '/';
        let inside = self.source[place.clone()].trim_start_matches('*');
        inside.starts_with(['.', ')', ',', ';', '='])
            || self.source[..place.start].ends_with(is_glue)
            || self.source[place.end..].starts_with(is_glue)
    }
}

fn code_in(events: &mut Events<'_>) -> String {
    let inside = events.take_while(|(event, _)| *event != Event::End(TagEnd::CodeBlock));
    let texts = inside.filter_map(|(event, _)| match event {
        Event::Text(text) => Some(text.into_string()),
        _ => None,
    });
    texts.collect()
}

/// Passes over the rest of the element that has begun.
fn skip(events: &mut Events<'_>) {
    let mut open = 1;
    while open > 0 {
        match events.next() {
            Some((Event::Start(_), _)) => open += 1,
            Some((Event::End(_), _)) => open -= 1,
            Some(_) => {}
            None => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text, with each styled run in brackets, after a letter for its first style.
    fn shown(source: &str) -> String {
        let mark = |style: &Style| ["b", "i", "s", "c", "p", "a"][*style as usize];
        let rich = render(source);
        let runs = rich.runs().into_iter().map(|run| match run.styles.first() {
            Some(style) => format!("{}⟨{}⟩", mark(style), run.text),
            None => run.text.into(),
        });
        runs.collect()
    }

    #[test]
    fn marks_become_styles() {
        for (source, expected) in [
            (
                "# Plan\n\n**Do** *it* ~~now~~",
                "b⟨Plan⟩\n\nb⟨Do⟩ i⟨it⟩ s⟨now⟩",
            ),
            (
                "- run `a *b* http://c/d e`\n- 完",
                "- run c⟨a *b* http://c/d e⟩\n- 完",
            ),
            ("x\n```sh\nls **\n\n  @a\n```\ny", "x\np⟨ls **\n\n  @a⟩\ny"),
            (
                "[the **log**](https://a.example/x_(y))",
                "the b⟨log⟩ (a⟨https://a.example/x_(y)⟩)",
            ),
            ("![](https://a.example/p.png)", "a⟨https://a.example/p.png⟩"),
            (
                "**见** https://a.example/备份。好",
                "b⟨见⟩ a⟨https://a.example/备份⟩。好",
            ),
            ("**https://a.example/b**.", "b⟨https://a.example/b⟩."),
            (
                "| a | b |\n|---|---|\n| 1 | 2 |\n\nz",
                "p⟨| a | b |\n|---|---|\n| 1 | 2 |⟩\n\nz",
            ),
        ] {
            assert_eq!(shown(source), expected);
        }
    }

    #[test]
    fn what_only_looks_like_a_mark_stays() {
        for source in [
            "__init__.py and _private_ and a_b_c",
            "src/**/*.rs and tests/**/*.rs and 2**3**4",
            "SELECT count(*), sum(*)",
            "rm -rf *.log* *.tmp*",
            "2*3*4 and logs/*/*.gz and ~/a ~/b",
            "https://a.example/*x*/_y_?a=1&copy=2",
            "<b>tags</b> &amp; C:\\temp\\*",
            "1. one\n\n    indented\n> quoted\n---",
        ] {
            assert_eq!(render(source).text, source);
        }
    }
}
