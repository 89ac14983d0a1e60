//! Text with styles, from which each service makes its own formatting.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A web address, without the punctuation or the markup that may follow it.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let inner = r#"[^\s<>"`()，。！？；、（）「」“”]"#;
    let last = r#"[^\s<>"`()，。！？；、（）「」“”：.,;:!?'*~\]}]"#;
    let bracketed = r"\([^\s<>()]*\)";
    let pattern = &format!("https?://(?:{inner}|{bracketed})*(?:{last}|{bracketed})");
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Default)]
pub struct Rich {
    pub text: String,
    spans: Vec<(Range<usize>, Style)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Bold,
    Italic,
    Struck,
    Code,
    /// Whole lines of code.
    Block,
    Address,
}

/// A stretch of text that has the same styles throughout. Code has no other.
pub struct Run<'a> {
    pub text: &'a str,
    pub styles: Vec<Style>,
}

impl Rich {
    pub fn plain(text: &str) -> Self {
        Self::new(text.into(), Vec::new())
    }

    pub fn new(text: String, spans: Vec<(Range<usize>, Style)>) -> Self {
        Self { text, spans }
    }

    pub fn is_plain(&self) -> bool {
        self.spans.is_empty()
    }

    /// A part of it, after a plain `prefix`.
    pub fn part(&self, prefix: &str, part: Range<usize>) -> Self {
        let shifted = |place: usize| place.clamp(part.start, part.end) - part.start + prefix.len();
        let spans = self.spans.iter();
        let clipped = spans.map(|(span, style)| (shifted(span.start)..shifted(span.end), *style));
        Self {
            spans: clipped.filter(|(span, _)| !span.is_empty()).collect(),
            text: format!("{prefix}{}", &self.text[part]),
        }
    }

    /// The whole text, cut wherever a style or an address starts or ends.
    pub fn runs(&self) -> Vec<Run<'_>> {
        let mut spans = self.spans.clone();
        spans.extend(addresses_in(&self.text).map(|span| (span, Style::Address)));
        let mut edges = vec![0, self.text.len()];
        edges.extend(spans.iter().flat_map(|(span, _)| [span.start, span.end]));
        edges.sort_unstable();
        edges.dedup();
        let is_code = |style: &Style| matches!(style, Style::Code | Style::Block);
        // An address in code is no link, and must not cut the code in two.
        let mut code = spans.clone();
        code.retain(|(_, style)| is_code(style));
        edges.retain(|edge| {
            !code
                .iter()
                .any(|(span, _)| span.start < *edge && *edge < span.end)
        });

        let run = |stretch: &[usize]| {
            let covering = spans.iter().filter(|(span, _)| span.contains(&stretch[0]));
            let styles: Vec<_> = covering.map(|(_, style)| *style).collect();
            let only_code = styles.iter().copied().find(is_code);
            Run {
                text: &self.text[stretch[0]..stretch[1]],
                styles: only_code.map_or(styles, |style| vec![style]),
            }
        };
        edges.windows(2).map(run).collect()
    }
}

impl Run<'_> {
    pub fn is(&self, style: Style) -> bool {
        self.styles.contains(&style)
    }
}

/// Groups runs so that each block of code stands alone, between all that comes before and after it.
pub fn split_at_blocks<'a, 'text>(
    runs: &'a [Run<'text>],
) -> impl Iterator<Item = &'a [Run<'text>]> {
    runs.chunk_by(|one, next| !one.is(Style::Block) && !next.is(Style::Block))
}

pub fn addresses_in(text: &str) -> impl Iterator<Item = Range<usize>> {
    ADDRESS.find_iter(text).map(|found| found.range())
}
