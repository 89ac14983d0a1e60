//! What a project writes: to its agent for each step, and to the owner.

use anyhow::Result;

use super::Project;
use crate::content::{Attachment, MOST_ATTACHMENTS};
use crate::id::Id;
use crate::journal::State;
use crate::mailbox::{Kind, Letter, Posted, Priority, Routine, Slot};
use crate::name::Name;
use crate::outside::Mark;
use crate::projects::{Item, Outcome, Plan, Review, Step};
use crate::store::Staged;
use crate::text;

/// The latest outcomes are given whole, up to this many bytes in all. The rest are cut short.
const ROOM_FOR_OUTCOMES: usize = 16 << 10;
const GIST_OF_AN_OUTCOME: usize = 300;
const MOST_OUTCOMES: usize = 60;
const MOST_FILES_SHOWN: usize = 10;

/// The owner's last notice has the start of so many outcomes.
const MOST_IN_LAST_NOTICE: usize = 10;

impl Project<'_> {
    /// The item comes first, since the first line of a letter is its subject.
    pub(super) fn step_letter(&self, plan: &Plan, item: &Item) -> Letter {
        let list: Vec<_> = plan
            .items
            .iter()
            .map(|other| checklist_line(other, item))
            .collect();
        let planned = format!(
            "{}\n\nThat is this step. The project's plan:\n\n{}\n\n{}",
            item.text(),
            plan.goal,
            list.join("\n")
        );
        let steps = &self.record().steps;
        let mut body = planned.clone();
        let done = self.record().done_steps();
        if !done.is_empty() {
            body += &format!(
                "\n\nThe outcomes so far:\n\n{}",
                outcomes(&done).join("\n\n")
            );
        }
        if let Some(words) = steps
            .iter()
            .rfind(|step| step.is_done())
            .and_then(owners_words)
        {
            body += &format!(
                "\n\nThe owner has reviewed the last of those. Act on this first: {words}"
            );
        }

        let said: Vec<_> = steps.iter().filter_map(owners_words).collect();
        let mark = self
            .mark()
            .map(|mark| mark.with_links_in(&planned).with_links_in(&said.join("\n")));
        let body = self.team.settings.secrets.mask(body);
        let slot = Slot {
            routine: Routine::Project(self.name.clone()),
            due: None,
            follows: None,
        };
        let letter = Letter {
            schedule: Some(slot),
            // Whatever the owner asks for meanwhile goes first.
            priority: Some(Priority::Low),
            ..Letter::bare(Kind::Notice, Name::runtime(), plan.agent.clone(), body)
        };
        letter.marked(mark.as_ref())
    }

    pub(super) fn failure_notice(&self, run: &State, cause: &str) -> Letter {
        let name = self.name;
        let title = self.last_step().map_or("", |step| &step.title);
        let body = format!(
            "The project `{name}` is held, since “{title}” failed: {}.\n\n\
             `orchestrator retry {}` goes on from where it stopped. The project also goes on if \
             you reword that item, tick it off or remove it.",
            cause.trim_end_matches('.'),
            run.id
        );
        Letter {
            files: run.files_for_letter(),
            ..self.notice(body)
        }
        .marked(run.mark.as_ref())
    }

    pub(super) fn last_notice(&self, plan: &Plan) -> Letter {
        let mut paragraphs = vec![format!(
            "The project `{}` is done: {}.",
            self.name,
            text::count(plan.items.len(), "step")
        )];
        let steps = self.record().done_steps();
        let mut all_files = Vec::new();
        let mut attachments = Vec::<Attachment>::new();
        for (place, step) in steps.iter().enumerate() {
            let Some(Outcome::Done {
                text,
                files,
                attachments: attached,
                ..
            }) = &step.outcome
            else {
                continue;
            };
            attachments.retain(|old| attached.iter().all(|new| !new.is_revision_of(old)));
            attachments.extend_from_slice(attached);
            all_files.extend_from_slice(files);
            let heading = format!("{} ({})", step.title, step.thread.ending());
            // The last outcome is given whole.
            match steps.len() - place {
                1 => paragraphs.push(format!("{heading}: {text}")),
                ..=MOST_IN_LAST_NOTICE => paragraphs.push(format!(
                    "{heading}: {}",
                    text::gist(text, GIST_OF_AN_OUTCOME)
                )),
                _ => {}
            }
        }
        all_files.sort();
        all_files.dedup();
        if !all_files.is_empty() {
            paragraphs.push(format!(
                "It changed {}. `orchestrator changes ID` shows what a step did, and \
                 `orchestrator undo ID` takes that back.",
                text::listed(&all_files, MOST_FILES_SHOWN)
            ));
        }
        attachments.drain(..attachments.len().saturating_sub(MOST_ATTACHMENTS));
        Letter {
            attachments,
            ..self.notice(paragraphs.join("\n\n"))
        }
        .marked(self.mark().as_ref())
    }

    pub(super) fn stopped_notice(&self) -> Letter {
        let name = self.name;
        self.notice(format!(
            "The project `{name}` is paused. Edit its plan if you like, and go on with \
             `orchestrator resume {name}`."
        ))
    }

    pub(super) fn restored_notice(&self, items: &[&Item]) -> Letter {
        let titles: Vec<_> = items
            .iter()
            .map(|item| format!("“{}”", item.title))
            .collect();
        self.notice(format!(
            "The plan of the project `{}` had lost the ticks of work that is done, as when an \
             editor saves an older copy. They are back on {}. To have that work done again, take \
             its ticks away once more, and change nothing else.",
            self.name,
            text::listed(&titles, MOST_IN_LAST_NOTICE)
        ))
    }

    /// A notice belongs to the last step's thread, so that a reply to it goes on from there.
    pub(super) fn stage_notice(&self, notice: Letter) -> Result<Staged> {
        let id = Id::fresh();
        let thread = self.last_step().map_or(id, |step| step.thread);
        let letter = Letter {
            thread: Some(thread),
            ..notice.stamped(id)
        };
        Ok(Posted::stage(&self.team.home, id, &letter)?.file)
    }

    fn notice(&self, body: String) -> Letter {
        Letter::bare(
            Kind::Notice,
            Name::runtime(),
            Name::owner(),
            self.team.settings.secrets.mask(body),
        )
    }

    /// The mark of the outcomes so far.
    fn mark(&self) -> Option<Mark> {
        let mark_of = |step: &Step| match &step.outcome {
            Some(Outcome::Done { outside, .. }) => outside.clone(),
            _ => None,
        };
        Mark::merged(self.record().steps.iter().filter_map(mark_of))
    }
}

fn checklist_line(item: &Item, current: &Item) -> String {
    let tick = if item.is_done { 'x' } else { ' ' };
    let pointer = if std::ptr::eq(item, current) {
        "  ← this step"
    } else {
        ""
    };
    let review = if item.wants_review {
        " (the owner reviews it)"
    } else {
        ""
    };
    format!("- [{tick}] {}{review}{pointer}", item.title)
}

/// Returns a paragraph for each step, the oldest first.
fn outcomes(steps: &[&Step]) -> Vec<String> {
    let mut room = ROOM_FOR_OUTCOMES;
    let mut paragraphs = Vec::new();
    for step in steps.iter().rev() {
        let Some(Outcome::Done { text, files, .. }) = &step.outcome else {
            continue;
        };
        let is_latest = paragraphs.is_empty();
        let mut paragraph = format!("### {}\n", step.title);
        if text.len() <= room {
            paragraph += text;
        } else {
            paragraph += &text::gist(text, GIST_OF_AN_OUTCOME);
        }
        room = room.saturating_sub(text.len());
        if !files.is_empty() {
            paragraph += &format!("\nIt changed {}", text::listed(files, MOST_FILES_SHOWN));
        }
        if let Some(words) = owners_words(step).filter(|_| !is_latest) {
            paragraph += &format!("\nThe owner said of it: {words}");
        }
        paragraphs.push(paragraph);
    }
    paragraphs.truncate(MOST_OUTCOMES);
    paragraphs.reverse();
    paragraphs
}

fn owners_words(step: &Step) -> Option<&str> {
    match &step.review {
        Some(Review::Given { words, .. }) => words.as_deref(),
        Some(Review::Asked { .. }) | None => None,
    }
}
