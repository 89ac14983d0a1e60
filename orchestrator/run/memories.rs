//! What a run leaves in its agent's memory when it ends.

use anyhow::Result;

use super::Run;
use crate::home::BOOTSTRAP;
use crate::journal::{Ending, Memories, SkillRun, Why};
use crate::mailbox::{Kind, Letter};
use crate::memory::conversation::{self, Conversation};
use crate::memory::mistakes::Mistake;
use crate::memory::notes;
use crate::name::Name;
use crate::schedule::{appearance, upkeep};
use crate::skills::cooldown;
use crate::store::{self, Staged};
use crate::text::{self, gist};

const TASK_NOTED: usize = 200;
const OUTCOME_NOTED: usize = 300;

impl Run<'_> {
    /// `last_word` is the letter that it is about to send.
    pub(super) fn memories(&self, ending: &Ending, last_word: Option<&Letter>) -> Result<Memories> {
        let team = &std::sync::Arc::clone(&self.env.team);
        let agent = self.env.agent;
        let state = self.state();
        let home = &team.home;
        let start = &state.start;
        let mut memories = Memories::default();
        if start.is_trial() {
            return Ok(memories);
        } else if let (
            Some(SkillRun {
                name,
                measures: true,
                judges,
                ..
            }),
            Ending::Done(_),
            Some(word),
        ) = (start.brief.skill_run(), ending, last_word)
            && (*judges || word.kind == Kind::Notice)
        {
            memories.files.push(cooldown::start(
                home,
                &agent.name,
                name,
                state.started_at,
                state.id_for("cooldown"),
            )?);
        }
        let Some(letter) = start
            .letter()
            .filter(|letter| !conversation::asks_to_restart(letter))
        else {
            return Ok(memories);
        };
        let outcome = match ending {
            Ending::Failed {
                why: Why::Cancelled,
                ..
            }
            | Ending::Silent(_) => return Ok(memories),
            Ending::Failed { why, cause } => {
                if *why == Why::Runaway {
                    let id = state.id_for("mistake");
                    let (path, text) = Mistake::looped(&letter.body, cause).file(
                        team,
                        &agent.name,
                        start.thread,
                        id,
                    );
                    // The result matters more than this.
                    memories
                        .files
                        .extend(Staged::write(home.root(), &path, id, &text).ok());
                    start
                        .purpose
                        .is_quiet()
                        .then(|| appearance::leave_trail(home, &path, text.as_bytes()))
                        .transpose()?;
                }
                format!("failed: {cause}")
            }
            Ending::Done(reply) => {
                start
                    .purpose
                    .upkeep()
                    .iter()
                    .try_for_each(|job| upkeep::put_away(team, agent, job))?;
                reply.clone()
            }
        };
        let speaker = if team.settings.is_owner(&letter.from) {
            Name::owner()
        } else {
            letter.from.clone()
        };
        let turn = |talk: Conversation<'_>| talk.turn(state.id, speaker, &letter.body, &outcome);
        memories
            .lines
            .extend(Conversation::of(home, letter).map(turn).transpose()?);
        // The agent says that its first conversation is over by emptying the script.
        if letter.conversation.is_some()
            && text::read(agent.file(BOOTSTRAP)).is_ok_and(|script| script.trim().is_empty())
        {
            store::remove(&agent.file(BOOTSTRAP))?;
        }
        // A routine is noted only if it told the owner something, whose next words may be about
        // that.
        if !start.purpose.is_routine() || (letter.summons().is_some() && last_word.is_some()) {
            let text = format!(
                "Took {}: {} → {} ({})",
                letter.title(),
                gist(&letter.body, TASK_NOTED),
                gist(&outcome, OUTCOME_NOTED),
                state.id
            );
            let line = notes::item(team, agent, state.stepped_at, &text, false);
            if start.purpose.is_routine() {
                appearance::leave_trail(
                    home,
                    &home.root().join(&line.target),
                    &line.result(home.root()),
                )?;
            }
            memories.lines.push(line);
        }
        Ok(memories)
    }
}
