//! A conversation's history as a model is shown it.

use chrono_tz::Tz;

use super::{Said, speaker};
use crate::outside::Mark;
use crate::{clock, text};

/// Beyond either of these, a history is summed up.
const MOST_MESSAGES: usize = 40;
const LARGEST_HISTORY: usize = 32 << 10;
/// A history grows this large only if its summaries keep failing.
const LARGEST_SUMMED_UP: usize = 256 << 10;
/// So many characters of a request are quoted beside a reply that came after other messages.
const WIDTH_QUOTED: usize = 60;

/// Any summary, and then the turns in the order in which they began.
#[derive(Default)]
pub struct Messages(pub(super) Vec<Said>);

impl Messages {
    pub fn is_empty(&self) -> bool {
        self.rendered(Tz::UTC).is_empty()
    }

    pub fn is_too_long(&self) -> bool {
        let messages = self.rendered(Tz::UTC);
        messages.len() > MOST_MESSAGES || messages.concat().len() > LARGEST_HISTORY
    }

    /// Returns the text of each entry, with its mark.
    pub fn with_marks(&self) -> impl Iterator<Item = (String, Option<Mark>)> {
        self.0.iter().map(|said| {
            let text = match said {
                Said::Summary { text, .. } => text.clone(),
                Said::Turn { request, reply, .. } => format!("{request}\n{reply}"),
            };
            (text, said.mark().cloned())
        })
    }

    /// Returns the text that a summary is made from.
    pub fn to_sum_up(&self, zone: Tz) -> String {
        self.latest(zone, usize::MAX, LARGEST_SUMMED_UP)
    }

    /// Returns the latest messages that fit in a prompt, if there are any.
    pub fn shown(&self, zone: Tz) -> Option<String> {
        let text = self.latest(zone, MOST_MESSAGES, LARGEST_HISTORY);
        (!text.is_empty()).then_some(text)
    }

    /// Returns the history that follows a summary: the summary itself, and the last turn, which the
    /// next letter may well refer to.
    pub fn after(&self, summary: &str, mark: Option<&Mark>) -> Self {
        let outside = mark.map(|mark| mark.for_text(summary));
        let text = summary.into();
        let mut kept = vec![Said::Summary { text, outside }];
        kept.extend(self.0.last().cloned());
        Self(kept)
    }

    /// Returns each request and each reply as a model is shown it, in the order in which they came.
    /// A run that waits lets later turns overtake it.
    fn rendered(&self, zone: Tz) -> Vec<String> {
        let mut messages = Vec::new();
        for (place, said) in self.0.iter().enumerate() {
            let Said::Turn {
                at,
                answered_at,
                from,
                request,
                reply,
                ..
            } = said
            else {
                continue;
            };
            let date = at.map_or(String::new(), |at| format!("[{}] ", clock::dated(at, zone)));
            let who = speaker(from);
            messages.push((*at, format!("{date}{who}: {request}")));

            let next_began = self.0.get(place + 1).and_then(Said::began_at);
            if next_began.is_some() && next_began < *answered_at {
                let quoted = text::gist(request, WIDTH_QUOTED);
                messages.push((
                    *answered_at,
                    format!("You, in answer to “{quoted}”: {reply}"),
                ));
            } else {
                messages.push((*at, format!("You: {reply}")));
            }
        }
        messages.sort_by_key(|(at, _)| *at);
        messages.into_iter().map(|(_, message)| message).collect()
    }

    /// Returns any summary, and then as many of the latest messages as these limits allow.
    fn latest(&self, zone: Tz, most: usize, largest: usize) -> String {
        let mut messages = self.rendered(zone);
        let sizes = messages.iter().rev().take(most).scan(0, |size, message| {
            *size += message.len();
            Some(*size)
        });
        let left_out = messages.len() - sizes.take_while(|size| *size <= largest).count();
        let mut paragraphs = Vec::new();
        if let Some(Said::Summary { text, .. }) = self.0.first() {
            paragraphs.push(format!("Earlier, in short: {text}"));
        }
        if left_out > 0 {
            let count = text::count(left_out, "earlier message");
            let verb = if left_out == 1 { "is" } else { "are" };
            paragraphs.push(format!("[{count} {verb} left out.]"));
        }
        paragraphs.extend(messages.split_off(left_out));
        paragraphs.join("\n\n")
    }
}
