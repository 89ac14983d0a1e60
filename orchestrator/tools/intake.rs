//! What a call brings into its run, as far as the outside mark goes. The run journals it before the
//! call's outcome, so no model sees the text without the mark.

use camino::Utf8Path;

use super::Context;
use crate::marked_files::MarkedFiles;
use crate::outside::{Links, Mark};

#[derive(Default)]
pub struct Intake {
    pub mark: Option<Mark>,
    /// The addresses in text that is the owner's or the team's own.
    pub links: Links,
}

impl Intake {
    pub fn of(text: &str, mark: Option<Mark>) -> Self {
        let mut intake = Self::default();
        intake.add(text, mark);
        intake
    }

    pub fn add(&mut self, text: &str, mark: Option<Mark>) {
        self.links.add(Links::given_by(text, mark.as_ref()));
        self.mark = self.mark.take().or(mark);
    }

    /// The mark, with every address that was given.
    pub fn into_mark(self) -> Option<Mark> {
        let links = self.links;
        self.mark.map(|mark| Mark { links, ..mark })
    }
}

impl Context<'_> {
    /// Notes a text that the call will show. No part of it may come from the call's own arguments.
    pub(super) fn take_in(&self, text: &str, mark: Option<Mark>) {
        self.intake.borrow_mut().add(text, mark);
    }

    /// Notes a text from the file at a real path, with any mark that the file has.
    pub(super) fn take_in_file(&self, path: &Utf8Path, text: &str) -> anyhow::Result<()> {
        self.take_in(text, MarkedFiles::read(self.team)?.mark_of(path));
        Ok(())
    }

    /// Notes the reply of something outside, which may repeat what it was `sent`.
    pub(super) fn take_in_reply(&self, source: &str, reply: &str, sent: &str) {
        let mut mark = Mark::with_links_of(source, reply);
        mark.links = mark.links.without(&Links::in_text(sent));
        self.take_in("", Some(mark));
    }

    /// Notes outside text whose addresses the model may have made up.
    pub(super) fn mark_run(&self, source: &str) {
        self.take_in("", Some(Mark::new(source)));
    }

    /// The mark for whatever the call writes.
    pub(super) fn mark(&self) -> Option<Mark> {
        let intake = self.intake.borrow();
        let mut mark = self.run.mark.clone().or(intake.mark.clone())?;
        mark.links.add(intake.links.clone());
        Some(mark)
    }

    /// The mark that keeps what the call writes out of the prompts, if there is one.
    pub(super) fn mark_against_prompts(&self) -> Option<Mark> {
        let settings = &self.team.settings;
        let copied = self.intake.borrow().mark.clone();
        let copied = copied.filter(|_| settings.rules(&self.agent.name).heeds_mark());
        self.run.binding_mark(settings).cloned().or(copied)
    }
}
