//! Reading a letter's attachments for the model. Each is copied into the agent's `work/`, where its
//! tools reach it, and is shown as far as there is room.

use std::time::Duration;

use anyhow::Result;

use super::Run;
use super::halt::{Halt, Step};
use crate::budget::Bill;
use crate::content::{Attachment, Content, Format, MOST_ATTACHMENTS, convert};
use crate::id::Id;
use crate::journal::{Entry, FailureKind, Unpacked, Wait};
use crate::mailbox::{self, Inbox, Kind, Letter};
use crate::money::Usd;
use crate::name::Name;
use crate::problem::{Misuse, explain};
use crate::{text, tools};

/// How many bytes of the files' text go in the message. An agent reads the rest as it needs it, and
/// a persona can't.
const ROOM_FOR_AN_AGENT: usize = 32 << 10;
const ROOM_FOR_A_PERSONA: usize = 1 << 20;
const LONGEST_RECORDING: Duration = Duration::from_hours(2);
const NO_SPEECH: &str = "it is a recording, and no model is set to transcribe it. Add `model = \
                         \"openai/gpt-transcribe\"`, or the like, under [speech] in orchestrator.toml";

/// What a model is given of one file.
enum Reading {
    Shown(Content),
    Spoken(String, Usd),
}

impl Run<'_> {
    /// A person who sends a file that can't be read hears why, at no cost. An agent may pass on any
    /// file, for the other's tools.
    pub(super) fn unpack_own_letter(&mut self) -> Step {
        let start = &self.state().start;
        let Some(letter) = start.letter() else {
            return Ok(());
        };
        let (unpacked, flaws) = self.unpack(self.state().id, letter)?;
        if !flaws.is_empty() && self.env.team.agent(&letter.from).is_none() {
            return Err(Halt::failed(FailureKind::Other, flaws.join(". And ")));
        }
        Ok(self.record(Entry::Unpacked(unpacked))?)
    }

    /// Also returns why any file could not be read, which is in the content too.
    pub(super) fn unpack(&self, id: Id, letter: &Letter) -> Result<(Unpacked, Vec<String>), Halt> {
        let has_tools = !self.state().start.brief.tools.is_empty();
        let mut room = if has_tools {
            ROOM_FOR_AN_AGENT
        } else {
            ROOM_FOR_A_PERSONA
        };
        let mut unpacked = Unpacked::default();
        let mut lines = Vec::new();
        let mut flaws = Vec::new();
        for file in &letter.attachments {
            let name = file.name();
            let Ok(bytes) = file.blob.read(self.env.home()) else {
                flaws.push(format!(
                    "{name} is no longer in {}; send it again",
                    file.blob
                ));
                continue;
            };
            let path = tools::keep_copy(&self.env.team, self.actor(), id, &name, &bytes)?;
            let mut line = format!("[Attached: {path}]");
            let mut shown = Content::default();
            match self.read_attachment(file, bytes)? {
                Ok(Reading::Shown(content)) => shown = excerpt(&name, content, &mut room),
                Ok(Reading::Spoken(words, cost_usd)) => {
                    self.show_back(id, letter, file, &words)?;
                    unpacked.cost_usd += cost_usd;
                    line += &format!("\nIt says, by a transcript that may have errors: {words}");
                }
                Err(cause) => flaws.push(format!(
                    "{name} can't be read: {cause}. It is kept as {path}"
                )),
            }
            unpacked.content.append(line.as_str().into());
            unpacked.content.append(shown);
            lines.push(line);
        }
        for flaw in &flaws {
            unpacked.content.append(format!("[{flaw}.]").into());
        }
        if unpacked.content.pictures.len() > MOST_ATTACHMENTS {
            unpacked.content.pictures.truncate(MOST_ATTACHMENTS);
            let note = format!(
                "[Only the first {MOST_ATTACHMENTS} pictures follow. `read` shows the rest.]"
            );
            unpacked.content.append(note.into());
        }
        let secrets = &self.env.team.settings.secrets;
        unpacked.content.text = secrets.mask(unpacked.content.text);
        unpacked.record = secrets.mask(lines.join("\n"));
        Ok((unpacked, flaws))
    }

    /// The inner error is the file's fault, or that of the service that was to transcribe it.
    fn read_attachment(
        &self,
        file: &Attachment,
        bytes: Vec<u8>,
    ) -> Result<Result<Reading, String>, Halt> {
        let read = match Format::of(&bytes) {
            Format::Recording(extension) => self.transcribe(bytes, extension),
            _ => convert::to_content(self.env.home(), &file.name(), &bytes, None, self.env.stop)
                .map(|mut content| {
                    // An excerpt could cut a secret in two.
                    content.text = self.env.team.settings.secrets.mask(content.text);
                    Reading::Shown(content)
                })
                .map_err(Halt::Broken),
        };
        match read {
            Err(Halt::Broken(error)) if error.is::<Misuse>() => Ok(Err(explain(&error))),
            other => other.map(Ok),
        }
    }

    fn transcribe(&self, recording: Vec<u8>, extension: &str) -> Result<Reading, Halt> {
        let unfit = |cause: String| Halt::Broken(Misuse(cause).into());
        let settings = &self.env.team.settings;
        let speech = settings
            .speech
            .as_ref()
            .ok_or_else(|| unfit(NO_SPEECH.into()))?;
        let length = convert::length_of(&recording, self.env.stop)?.unwrap_or(LONGEST_RECORDING);
        if length > LONGEST_RECORDING {
            return Err(unfit("it is over 120 minutes long; split it".into()));
        }
        let model = &speech.model;
        let call = async {
            let heard = self
                .env
                .engine
                .client
                .transcribe(model, recording, extension)
                .await;
            let billed = match &heard {
                Ok(transcript) => transcript.length.unwrap_or(length),
                Err(fault) if fault.billable => length,
                Err(_) => Duration::ZERO,
            };
            (heard, Bill::flat(speech.cost_of(billed)))
        };
        let payer = self.state().payer(&self.env.budget, self.env.stop);
        let paid = payer.pay(&model.id, speech.cost_of(length), call)?;
        let (heard, cost_usd) = paid.map_err(|over| Halt::Wait(Wait::Cap(over)))?;
        match heard {
            Ok(transcript) if transcript.text.is_empty() => {
                Err(unfit("no words can be heard in it".into()))
            }
            Ok(transcript) => Ok(Reading::Spoken(
                settings.secrets.mask(transcript.text),
                cost_usd,
            )),
            Err(fault) => {
                let cause = settings.secrets.mask(fault.cause);
                Err(unfit(format!(
                    "{} could not transcribe it ({cause})",
                    model.id
                )))
            }
        }
    }

    /// Shows the owner what was heard, so that they can correct it before the work is done.
    fn show_back(&self, id: Id, letter: &Letter, file: &Attachment, words: &str) -> Result<()> {
        let home = self.env.home();
        let notice_id = id.child(self.state().started_at, &file.blob);
        let is_sent =
            || Inbox::of(home, &letter.from).has_filed(notice_id.time(), |it| it.id == notice_id);
        if !self.env.team.settings.is_owner(&letter.from) || is_sent()? {
            return Ok(());
        }
        let notice = Letter::bare(
            Kind::Notice,
            Name::runtime(),
            letter.from.clone(),
            text::heard(words),
        );
        let notice = Letter {
            thread: Some(self.state().start.thread),
            conversation: letter.conversation.clone(),
            ..notice.stamped(notice_id)
        };
        mailbox::deliver(home, notice_id, &notice).map(drop)
    }
}

/// Whoever sent a document may not have written it, so its text is marked as outside content.
fn excerpt(name: &str, mut content: Content, room: &mut usize) -> Content {
    if content.text.is_empty() {
        return content;
    }
    let start = text::head(&content.text, *room);
    *room -= start.len();
    let mut shown = text::outside(name, start);
    if start.len() < content.text.len() {
        let line = start.matches('\n').count() + 1;
        shown +=
            &format!("\n[That is only its start. For the rest, `read` it from offset {line}.]");
    }
    content.text = shown;
    content
}
