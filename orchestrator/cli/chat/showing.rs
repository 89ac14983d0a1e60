//! What the terminal's chat shows of the team's work: answers, notices, and what waits for the owner.

use anyhow::Result;

use super::{PREFIX, Request, Terminal, is_cancelled};
use crate::cli::approvals;
use crate::cli::out::section;
use crate::cli::wait::Answer;
use crate::mailbox::{Inbox, Status, Thread};
use crate::name::Name;
use crate::{asks, clock, owner};

impl Terminal {
    /// Shows the answer to a request, or the approval that it waits for.
    pub(super) fn show_answer(&mut self, request: Request, answer: Result<Answer>) -> Result<()> {
        // The owner has been told already that what they stopped is cancelled.
        let is_stopped = is_cancelled(&self.home, request.id);
        if let Ok(answer) = &answer {
            let has_failed = answer.finished.status == Status::Failed;
            let is_news = answer.finished.joined.is_none() && !(has_failed && is_stopped);
            self.has_failed |= has_failed && is_news;
            if is_news && !answer.unshown_body().is_empty() {
                self.out
                    .report(answer, |answer| format!("\n{}\n", answer.unshown_body()))?;
            }
            answer.list_files(self.out);
            answer.archive(&request.team)?;
        }
        self.show_notices()?;
        let thread = Thread::joined_by(&self.home, request.id)?.unwrap_or(request.id);
        // What a joined request waits for is shown with the one that it has joined.
        if thread != request.id {
            self.held.extend(answer.is_err().then_some(Request {
                was_asking: true,
                ..request
            }));
            return Ok(());
        }
        self.show_ask()?;
        let Err(hold) = answer else {
            return Ok(());
        };
        let was_asking = matches!(&self.shown, Some(ask) if ask.thread == thread);
        self.held.push(Request {
            was_asking,
            ..request
        });
        if was_asking { Ok(()) } else { Err(hold) }
    }

    /// Shows what agents have told the owner in this chat's threads, beside their results.
    pub(super) fn show_notices(&self) -> Result<()> {
        let inbox = Inbox::of(&self.home, &Name::owner());
        for file in inbox.pending()? {
            if file.name().contains(".notice-from-")
                && let Ok(letter) = inbox.read(&file.path)
                && (letter.from != Name::runtime() || letter.is_in(&self.conversation))
                && !letter.is_reminder()
                && letter
                    .thread
                    .is_some_and(|thread| self.threads.contains(&thread))
            {
                self.out.report(&letter, |letter| {
                    format!("\n{}: {}\n", letter.from, letter.body)
                })?;
                inbox.archive(&file.path)?;
            }
        }
        Ok(())
    }

    /// Shows the latest thing that this chat's requests have asked or proposed, if any still waits.
    pub(super) fn show_ask(&mut self) -> Result<()> {
        let before = self.shown.as_ref().map(|ask| ask.id);
        self.shown = asks::readable(&self.home)?
            .filter(|ask| self.threads.contains(&ask.thread))
            .max_by_key(|ask| ask.thread);
        if self.shown.as_ref().map(|ask| ask.id) != before {
            self.shown_at = clock::instant();
        }
        if let Some(ask) = &self.shown {
            let (asks, how) = if ask.is_question() {
                ("asks you", "Type your answer.")
            } else {
                ("asks to", "/approve or /deny? To know more first, /ask.")
            };
            let words = section(&format!("{} {asks}", ask.agent), [ask.in_full()])
                + &approvals::background(ask);
            let mut paragraphs = vec![words.trim_start().to_owned()];
            paragraphs.extend(
                ask.offers()
                    .iter()
                    .map(|offer| owner::in_chat_form(offer, PREFIX)),
            );
            paragraphs.push(how.into());
            self.out.aside(&paragraphs.join("\n\n"));
        }
        Ok(())
    }
}
