//! A reply with no calls to run. Only a whole answer is passed on.

use super::{Halt, Run, Step, skill};
use crate::journal::{Ending, Entry, Why};
use crate::mailbox::Kind;
use crate::model::{Finish, Reply, Turn};
use crate::text;

const MOST_NUDGES: u32 = 2;

impl Run<'_> {
    pub(super) fn judge(&mut self, reply: &Reply) -> Step {
        let state = self.state();
        let model = &reply.model;
        let can_nudge = state.nudges < MOST_NUDGES;
        let cause = match &reply.finish {
            Finish::Whole | Finish::Paused => {
                let answer = self.whole_text(reply);
                let needs_answer = state
                    .start
                    .letter()
                    .is_none_or(|letter| letter.kind == Kind::Request);
                if state
                    .start
                    .brief
                    .skill_run()
                    .is_some_and(|skill_run| skill_run.judges)
                {
                    return match skill::verdict(&answer) {
                        Some(ending) => Err(Halt::End(ending)),
                        None if can_nudge => self.nudge(skill::VERDICT),
                        None => Err(Halt::failed(
                            Why::Other,
                            format!("{model} gave no verdict, but: {}", text::gist(&answer, 300)),
                        )),
                    };
                } else if !answer.is_empty() || !needs_answer {
                    return Err(Halt::End(Ending::Done(answer)));
                } else if can_nudge {
                    return self.nudge("Your last reply had no text. Give your result now.");
                }
                // Words said on the way may be the answer, or only "let me look".
                let earlier = self
                    .earlier()
                    .map(|reply| reply.text.trim())
                    .find(|text| !text.is_empty());
                let earlier = earlier
                    .map(|text| format!(". Before that it said: {}", text::gist(text, 2_000)));
                format!(
                    "{model} ended with only empty replies{}",
                    earlier.unwrap_or_default()
                )
            }
            Finish::Garbled if can_nudge => {
                return self.nudge(
                    "Your last reply had a tool call that could not be read, so none of it ran. \
                     Try again, with valid JSON.",
                );
            }
            Finish::Garbled => format!(
                "{model} keeps writing tool calls that can't be read; the tier needs a model that \
                 can use tools"
            ),
            Finish::WindowFull => return Ok(self.record(Entry::Overflowed)?),
            Finish::MaxTokens => {
                let tier = state.start.brief.tier;
                format!(
                    "the reply of {model} was cut off at `max_tokens`; ask for less at a time, or \
                     raise it under [tiers.{tier}]"
                )
            }
            Finish::Refused(reason) if reason.is_empty() => format!("{model} refused to answer"),
            Finish::Refused(reason) => format!("{model} refused to answer ({reason})"),
        };
        Err(Halt::failed(Why::Other, cause))
    }

    /// The reply's text, after that of the paused replies which it continues.
    fn whole_text(&self, reply: &Reply) -> String {
        let paused = self
            .earlier()
            .take_while(|earlier| earlier.finish == Finish::Paused && earlier.calls.is_empty());
        paused
            .fold(reply.text.clone(), |text, earlier| {
                earlier.text.clone() + &text
            })
            .trim()
            .to_owned()
    }

    /// The latest first.
    fn earlier(&self) -> impl Iterator<Item = &Reply> {
        self.state().turns.iter().rev().filter_map(Turn::reply)
    }

    fn nudge(&mut self, text: &str) -> Step {
        Ok(self.record(Entry::Nudged { text: text.into() })?)
    }
}
