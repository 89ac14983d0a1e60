//! Asking the owner before a project goes on from an item that ends in `(review)`.

use anyhow::Result;

use super::Project;
use crate::asks::{self, Ask, Question, Verdict, Word};
use crate::id::Id;
use crate::mailbox::{Thread, changes_in_words};
use crate::memory::notes;
use crate::projects::{Event, Outcome, Plan, Review};
use crate::store::V1Or2;
use crate::text;

const GO_ON: &str = "Go on";
const STOP: &str = "Stop";

/// So many bytes from each end of the outcome are in the question.
const OUTCOME_SHOWN: usize = 1_000;

impl Project<'_> {
    pub(super) fn ask_for_review(&mut self, plan: &Plan) -> Result<()> {
        let Some(step) = self.last_step() else {
            return Ok(());
        };
        let mut paragraphs = vec![format!(
            "Please review “{}”, in the project `{}`.",
            step.title, self.name
        )];
        let mut mark = None;
        let mut attached = Vec::new();
        if let Some(Outcome::Done {
            text,
            files,
            attachments,
            outside,
        }) = &step.outcome
        {
            paragraphs.push(text::both_ends(text, OUTCOME_SHOWN));
            paragraphs.extend(changes_in_words(files, step.thread));
            mark = outside.as_ref();
            attached.clone_from(attachments);
        }
        let next = plan.next_item().map_or("", |item| &item.title);
        paragraphs.push(format!(
            "Next is “{next}”. Any other answer than these goes on too, and the agent acts on it \
             first."
        ));

        let mut ask = Ask::by(
            self.team,
            Id::fresh(),
            &step.agent,
            step.thread,
            "project",
            paragraphs.join("\n\n"),
        )
        .without_expiry();
        ask.v = V1Or2::Two;
        ask.question = Some(Question {
            options: vec![GO_ON.into(), STOP.into()],
            default: None,
        });
        ask.background.outside = mark.map(|mark| mark.source.clone());
        let (file, letter) = ask.stage_with(self.team, attached)?;
        let review = Review::Asked { question: ask.id };
        self.log
            .append(Event::Reviewed { review }, vec![file, letter.file])
    }

    /// Acts on the owner's answer. A question that something took away is asked again, if it is
    /// still wanted.
    pub(super) fn take_review(&mut self, question: Id) -> Result<()> {
        let home = &self.team.home;
        self.withdraw_review()?;
        let Word { verdict, note, .. } =
            asks::word_on(home, question)?.unwrap_or(Verdict::Withdrawn.into());
        let thread = self.last_step().map_or(question, |step| step.thread);
        let stops = match verdict {
            Verdict::Answered | Verdict::Approved => note.as_deref().is_some_and(means_stop),
            Verdict::Denied => true,
            Verdict::Expired | Verdict::Withdrawn if Thread::read(home, thread)?.cancelled => true,
            Verdict::Expired | Verdict::Withdrawn => {
                return self.log.append(Event::ReviewDropped, Vec::new());
            }
        };
        let mut publishes = Vec::new();
        if stops {
            publishes.push(self.stage_notice(self.stopped_notice())?);
        }
        let words = note.filter(|words| !is_an_option(words));
        let remark = words.clone();
        let review = Review::Given { words, stops };
        self.log.append(Event::Reviewed { review }, publishes)?;
        remark.map_or(Ok(()), |remark| self.note_remark(&remark))
    }

    /// What the owner says in a review often outlasts the project, so reflection is to see it.
    fn note_remark(&self, remark: &str) -> Result<()> {
        let Some(step) = self.last_step() else {
            return Ok(());
        };
        let Some(agent) = self.team.agent(&step.agent) else {
            return Ok(());
        };
        let note = format!(
            "The owner reviewed “{}” in the project `{}`, and said: {remark}",
            step.title, self.name
        );
        notes::add_now(self.team, agent, &note)
    }

    /// Takes back the question of a review, if one is open.
    pub(super) fn withdraw_review(&self) -> Result<()> {
        match self.last_step().and_then(|step| step.review.as_ref()) {
            Some(Review::Asked { question }) => asks::withdraw(&self.team.home, *question),
            Some(Review::Given { .. }) | None => Ok(()),
        }
    }
}

fn is_an_option(answer: &str) -> bool {
    answer.eq_ignore_ascii_case(GO_ON) || answer.eq_ignore_ascii_case(STOP)
}

/// "No changes" and "no, make it darker" both go on, so only a bare "no" stops.
fn means_stop(answer: &str) -> bool {
    let answer = answer.to_lowercase();
    let words: Vec<_> = text::words(&answer).collect();
    matches!(
        words.as_slice(),
        ["no"]
            | ["not", "yet", ..]
            | ["stop" | "wait" | "pause" | "halt", ..]
            | ["no" | "please", "stop" | "wait", ..]
    )
}
