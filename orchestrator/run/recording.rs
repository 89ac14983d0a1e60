//! Journalling what a run changes in `work/` and in write grants.

use anyhow::Result;

use super::Run;
use crate::changes::{Change, Recording};
use crate::journal::{Entry, Progress, RunKind};
use crate::mailbox::Thread;
use crate::team::Team;
use crate::tools;

impl<'a> Run<'a> {
    /// Call this before a tool's files are journalled, and so before they are put in place.
    pub(super) fn record_writing(&mut self, changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.env.engine.tool_writes.note(&changes);
        self.record(Entry::Changed(changes.into()))
    }

    /// Call this before the journal says that a command has begun.
    pub(super) fn begin_recording<'b>(&self, team: &'b Team) -> Recording<'b>
    where
        'a: 'b,
    {
        let mut recording = self.recording(team);
        recording.begin();
        recording
    }

    pub(super) fn end_recording(&mut self, recording: Recording<'_>) -> Result<()> {
        let recorded = recording.collect();
        if !recorded.is_empty() {
            self.record(Entry::Changed(recorded))?;
            self.journal.sync()?;
        }
        recording.close();
        Ok(())
    }

    /// Journals what a command had changed when something cut its run off.
    pub(super) fn end_interrupted_recording(&mut self) -> Result<()> {
        let state = self.state();
        let is_begun = |(_, progress): &(_, &Progress)| matches!(progress, Progress::Begun);
        let is_in_claude_code = matches!(state.start.brief.kind, RunKind::ClaudeCode(_))
            && matches!(state.last_call, Some((_, None)));
        let was_at_work = state.step().iter().any(is_begun) || is_in_claude_code;
        if !was_at_work || state.has_just_recorded {
            return Ok(());
        }
        self.take_up_grants(&Thread::read(self.env.home(), state.start.thread)?)?;
        let team = self.env.team.clone();
        let limits = team.settings.limits;
        let mut recording = self.recording(&team);
        recording.cut_off_after = Some(if is_in_claude_code {
            limits.claude_code_time
        } else {
            limits.command_time
        });
        self.end_recording(recording)
    }

    fn recording<'b>(&self, team: &'b Team) -> Recording<'b>
    where
        'a: 'b,
    {
        // A trial's scratch folder is deleted afterwards.
        let places = if self.actor.is_stand_in {
            Vec::new()
        } else {
            tools::recorded_places(team, &self.actor)
        };
        Recording::new(team, self.state().id, places, &self.env.engine.tool_writes)
    }
}
