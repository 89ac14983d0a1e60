//! Reading a letter's attachments for the model. Each is copied into the agent's `work/`, where its
//! tools reach it, and is shown as far as there is room.

use anyhow::Result;

use super::Run;
use super::halt::{Halt, Step};
use super::speech::Recording;
use crate::content::{Attachment, Content, Format, MOST_ATTACHMENTS, convert};
use crate::id::Id;
use crate::journal::{Entry, FailureKind, Unpacked};
use crate::mailbox::{self, Inbox, Kind, Letter};
use crate::name::Name;
use crate::outside::Mark;
use crate::problem::{Misuse, explain};
use crate::text;
use crate::tools::{self, Intake};

/// How many bytes of the files' text go in the message. An agent reads the rest as it needs it, and
/// a persona can't.
const ROOM_FOR_AN_AGENT: usize = 32 << 10;
const ROOM_FOR_A_PERSONA: usize = 1 << 20;
/// A longer transcript is a document, and no message from the owner.
const LONGEST_VOICE_NOTE: usize = 6 << 10;

/// One letter's files, while they are being read.
struct Unpacker<'a> {
    run: &'a Run<'a>,
    /// The letter's own.
    id: Id,
    letter: &'a Letter,
    room: usize,
    unpacked: Unpacked,
    intake: Intake,
    /// Why any file could not be read.
    flaws: Vec<String>,
}

impl Run<'_> {
    /// A person who sends a file that can't be read hears why, at no cost. An agent may pass on any
    /// file, for the other's tools.
    pub(super) fn unpack_own_letter(&mut self) -> Step {
        let Some(letter) = self.state().start.letter() else {
            return Ok(());
        };
        let Unpacker {
            unpacked,
            flaws,
            intake,
            ..
        } = Unpacker::read(self, self.state().id, letter)?;
        if !flaws.is_empty() && self.env.team.agent(&letter.from).is_none() {
            return Err(Halt::failed(FailureKind::Other, flaws.join(". And ")));
        }
        self.take_in(intake)?;
        Ok(self.record(Entry::Unpacked(unpacked))?)
    }

    /// The run goes on whatever becomes of these files, so the sender is told of a flaw by a
    /// notice. Returns them with the mark of the whole letter.
    pub(super) fn unpack_joining(
        &self,
        id: Id,
        letter: &Letter,
    ) -> Result<(Content, Option<Mark>), Halt> {
        let unpacker = Unpacker::read(self, id, letter)?;
        for flaw in &unpacker.flaws {
            unpacker.tell_sender(format!("{flaw}."))?;
        }
        Ok((unpacker.unpacked.content, unpacker.intake.into_mark()))
    }
}

impl<'a> Unpacker<'a> {
    fn read(run: &'a Run<'a>, id: Id, letter: &'a Letter) -> Result<Self, Halt> {
        let has_tools = !run.state().start.brief.tools.is_empty();
        let mut unpacker = Self {
            run,
            id,
            letter,
            room: if has_tools {
                ROOM_FOR_AN_AGENT
            } else {
                ROOM_FOR_A_PERSONA
            },
            unpacked: Unpacked::default(),
            intake: Intake::of(&letter.body, letter.outside.clone()),
            flaws: Vec::new(),
        };
        for file in &letter.attachments {
            if let Some(flaw) = unpacker.add(file)? {
                unpacker.put_on_record(&format!("[{flaw}.]"));
                unpacker.flaws.push(flaw);
            }
        }
        let content = &mut unpacker.unpacked.content;
        if content.pictures.len() > MOST_ATTACHMENTS {
            content.pictures.truncate(MOST_ATTACHMENTS);
            content.append(
                format!(
                    "[Only the first {MOST_ATTACHMENTS} pictures follow. `read` shows the rest.]"
                )
                .into(),
            );
        }
        Ok(unpacker)
    }

    /// Returns the file's flaw, if it has one.
    fn add(&mut self, file: &Attachment) -> Result<Option<String>, Halt> {
        let env = &self.run.env;
        let name = file.name();
        let Ok(bytes) = file.blob.read(env.home()) else {
            return Ok(Some(format!(
                "{name} is no longer in {}; send it again",
                file.blob
            )));
        };
        let format = Format::of(&bytes);
        let is_document = !matches!(format, Format::Picture | Format::Recording(_));
        let mark = if is_document {
            self.mark_of_document(file, str::from_utf8(&bytes).unwrap_or_default())
        } else {
            self.letter
                .outside
                .as_ref()
                .map(|mark| Mark::new(&mark.source))
        };
        let copy = self.keep_copy(&name, &bytes, mark)?;
        let read = match format {
            Format::Recording(extension) => {
                let recording = Recording {
                    blob: &file.blob,
                    bytes: &bytes,
                    extension,
                };
                match self
                    .run
                    .transcribe(&recording, &mut self.unpacked.cost_usd)?
                {
                    Ok(words) => Ok(self.add_transcript(file, words)?),
                    Err(cause) => Err(cause),
                }
            }
            _ => match convert::to_content(env.home(), &name, &bytes, None, env.stop) {
                Ok(content) => {
                    if is_document {
                        let mark = self.mark_of_document(file, &content.text);
                        self.intake.add("", mark);
                    }
                    self.add_excerpt(&name, content);
                    Ok(())
                }
                Err(error) if error.is::<Misuse>() => Err(explain(&error)),
                Err(error) => return Err(error.into()),
            },
        };
        let kept = copy.unwrap_or_else(|| file.blob.to_string());
        Ok(read
            .err()
            .map(|cause| format!("{name} can't be read: {cause}. It is kept as {kept}")))
    }

    /// Returns the copy's path, if one could be made.
    fn keep_copy(
        &mut self,
        name: &str,
        bytes: &[u8],
        mark: Option<Mark>,
    ) -> Result<Option<String>> {
        let copy = tools::keep_copy(
            &self.run.env.team,
            &self.run.actor,
            self.id,
            name,
            bytes,
            mark,
        )?;
        self.put_on_record(&format!("[Attached: {copy}]"));
        Ok(copy.path())
    }

    /// Whoever sends a document from outside the team may not have written it. An agent's has the
    /// mark of its letter, and any address in it may be made up.
    fn mark_of_document(&self, file: &Attachment, text: &str) -> Option<Mark> {
        let name = file.name();
        if file.by_agent {
            return self.letter.outside.as_ref().map(|mark| mark.for_text(text));
        }
        Some(Mark::with_links_of(
            format!("the attached document {name}"),
            text,
        ))
    }

    fn add_transcript(&mut self, file: &Attachment, words: String) -> Result<()> {
        self.tell_sender(text::heard(&words))?;
        // A recording that was passed on is someone else's voice.
        if words.len() <= LONGEST_VOICE_NOTE && self.letter.outside.is_none() {
            self.intake.add(&words, None);
            self.put_on_record(&format!(
                "It says, by a transcript that may have errors: {words}"
            ));
        } else {
            let name = format!("{}.txt", file.name());
            let mark = self.mark_of_document(file, &words);
            self.keep_copy(&name, words.as_bytes(), mark.clone())?;
            self.intake.add("", mark);
            self.add_excerpt(&name, words.into());
        }
        Ok(())
    }

    /// Whoever sent a document may not have written it, so its text is marked as outside content.
    fn add_excerpt(&mut self, name: &str, mut content: Content) {
        if !content.text.is_empty() {
            // Masking comes first, since an excerpt could cut a secret in two.
            let whole = self.run.env.team.settings.secrets.mask(content.text);
            let start = text::head(&whole, self.room);
            self.room -= start.len();
            content.text = text::outside(name, start);
            if start.len() < whole.len() {
                let line = start.matches('\n').count() + 1;
                content.text += &format!(
                    "\n[That is only its start. For the rest, `read` it from offset {line}.]"
                );
            }
        }
        self.unpacked.content.append(content);
    }

    fn put_on_record(&mut self, line: &str) {
        self.unpacked.content.append(line.into());
        self.unpacked.record = format!("{}\n{line}", self.unpacked.record)
            .trim_start()
            .into();
    }

    /// Tells the owner at once, and once, so that they can step in before the work is done.
    fn tell_sender(&self, words: String) -> Result<()> {
        let Letter {
            from, conversation, ..
        } = self.letter;
        let team = &self.run.env.team;
        let id = self.id.child(self.run.state().started_at, &words);
        if !team.settings.is_owner(from)
            || Inbox::of(&team.home, from).has_filed(id.time(), |it| it.id == id)?
        {
            return Ok(());
        }
        let notice = Letter {
            thread: Some(self.run.state().start.thread),
            conversation: conversation.clone(),
            ..Letter::bare(Kind::Notice, Name::runtime(), from.clone(), words).stamped(id)
        };
        mailbox::deliver(&team.home, id, &notice).map(drop)
    }
}
