//! A call that asks the owner, and what becomes of it.

use super::halt::{Halt, Step};
use super::{Run, hearing};
use crate::asks::{self, Ask, Verdict, Word};
use crate::journal::{Asked, Entry, THEY_SAID, Wait, Wanted};
use crate::model::Outcome;
use crate::outside::Links;
use crate::tools::Intake;

const NO_LONGER_AS_ASKED: &str = "Not done: this would no longer do exactly what the owner was \
                                  asked about. Look again, and call anew.";

impl Run<'_> {
    pub(super) fn put_to_owner(&mut self, call: usize, ask: &Ask) -> Step {
        let question = Asked::from(ask);
        // Asking again uses the same id, which the owner knows from the first question.
        let earlier = self.state().asked();
        if earlier.is_some_and(|earlier| earlier.digest != question.digest) {
            asks::archive_letter(self.env.home(), ask.id)?;
            return Ok(self.record_error(call, NO_LONGER_AS_ASKED)?);
        }
        let (file, letter) = ask.stage(&self.env.team)?;
        Ok(self.record(Entry::Asked {
            call,
            question,
            file,
            letter,
        })?)
    }

    /// Acts on the owner's answer to a call that asked, or waits for that answer.
    pub(super) fn apply_verdict(&mut self, call: usize, asked: Asked) -> Step {
        let Some(Word { verdict, note, .. }) = asks::word_on(self.env.home(), asked.id)? else {
            return Err(Halt::Wait(Wait::Owner(asked)));
        };
        // The owner may only have picked one of the model's own options.
        let offered = self
            .state()
            .step()
            .get(call)
            .map(|(call, _)| call.arguments.to_string());
        let links = Links::in_text(note.as_deref().unwrap_or_default())
            .without(&Links::in_text(&offered.unwrap_or_default()));
        self.take_in(Intake { mark: None, links })?;
        let outcome = match (&asked.wanted, verdict) {
            (Wanted::Approval, Verdict::Approved) => {
                let settled = asks::settled(self.env.home(), asked.id)?;
                let also = settled.map(|it| it.also_approved).unwrap_or_default();
                return Ok(self.record(Entry::Approved { call, note, also })?);
            }
            (Wanted::Approval, _) => refusal(verdict, note),
            (Wanted::Answer { default }, _) => {
                answer_to_question(verdict, note, default.as_deref())
            }
        };
        if asked.is_question() {
            asks::archive_letter(self.env.home(), asked.id)?;
        }
        Ok(self.record(Entry::answered(call, outcome))?)
    }

    /// Takes back what a call has asked, since the owner has steered the work. An answer that they
    /// gave first still counts, and an approval does not.
    pub(super) fn withdraw(&mut self, call: usize, asked: Asked) -> Step {
        let home = self.env.home();
        asks::withdraw(home, asked.id)?;
        match asks::word_on(home, asked.id)?.map(|word| word.verdict) {
            Some(Verdict::Answered | Verdict::Denied) => self.apply_verdict(call, asked),
            _ => Ok(self.record_error(call, hearing::NOT_RUN)?),
        }
    }
}

fn refusal(verdict: Verdict, note: Option<String>) -> Outcome {
    let why = match verdict {
        Verdict::Withdrawn => "the question was withdrawn before the owner answered",
        Verdict::Expired => "the owner gave no answer in time, which counts as denied",
        Verdict::Approved | Verdict::Denied | Verdict::Answered => "the owner denied it",
    };
    let unless = if note.is_some() {
        ", unless they name one"
    } else {
        ""
    };
    let said = they_said(note);
    Outcome::error(format!(
        "Refused: {why}. Don't try another way to the same end{unless}.{said}"
    ))
}

fn answer_to_question(verdict: Verdict, note: Option<String>, default: Option<&str>) -> Outcome {
    let why = match verdict {
        Verdict::Answered => {
            return Outcome::ok(format!("The owner answered: {}", note.unwrap_or_default()));
        }
        Verdict::Denied => "The owner chose not to answer",
        Verdict::Approved | Verdict::Expired | Verdict::Withdrawn => "Nobody answered in time",
    };
    let said = they_said(note);
    Outcome::ok(match default {
        Some(default) => format!("{why}.{said} So your default holds: {default}"),
        None => format!(
            "{why}.{said} Don't ask again: do what you safely can, and say what you assumed."
        ),
    })
}

fn they_said(note: Option<String>) -> String {
    note.map_or(String::new(), |note| format!(" {THEY_SAID}{note}"))
}
