//! What a run leaves in its agent's memory when it ends.

use anyhow::Result;

use super::env::Env;
use crate::accounts::told;
use crate::home::BOOTSTRAP;
use crate::journal::{Ending, FailureKind, Memories, State};
use crate::mailbox::{Kind, Letter, Status, Thread};
use crate::memory::conversation::{self, Conversation, Said};
use crate::memory::mistakes::Mistake;
use crate::memory::notes;
use crate::name::Name;
use crate::outside::Mark;
use crate::schedule::{appearance, upkeep};
use crate::skills::cooldown;
use crate::store::{self, Appended, Staged};
use crate::team::Agent;
use crate::text::{self, gist};
use crate::{marked_files, tools};

/// How much of the task, and of its outcome, goes in the day's note.
const TASK_NOTED: usize = 200;
const OUTCOME_NOTED: usize = 300;

/// Prepares what takes effect once the run's end is journalled. `last_word` is the letter that it
/// is about to send.
pub(super) fn stage(
    env: &Env<'_>,
    state: &State,
    ending: &Ending,
    last_word: Option<&Letter>,
) -> Result<Memories> {
    let Env { team, agent, .. } = env;
    let start = &state.start;
    let mut memories = Memories::default();
    // The run that a letter has joined remembers both.
    if start.is_trial() || start.joined().is_some() {
        return Ok(memories);
    }
    if let (Ending::Done(_), Some(last_word)) = (ending, last_word) {
        memories
            .files
            .extend(stage_cooldown(env, state, last_word)?);
    }
    if ending.status() == Status::Ok {
        memories.files.extend(stage_told(env, state)?);
    }
    let Some(letter) = start.letter() else {
        return Ok(memories);
    };
    if conversation::asks_to_restart(letter) {
        return Ok(memories);
    }
    let outcome = match ending {
        Ending::Silent(_) => return Ok(memories),
        Ending::Failed { kind, cause } => {
            match kind {
                // Their next words may be "the same again, but…".
                FailureKind::Cancelled => {
                    memories
                        .lines
                        .extend(turn(env, state, letter, "[The owner stopped this.]")?);
                    return Ok(memories);
                }
                FailureKind::Runaway => memories
                    .files
                    .extend(stage_mistake(env, state, letter, cause)?),
                FailureKind::TooLong | FailureKind::Other => {}
            }
            format!("failed: {cause}")
        }
        Ending::Done(reply) => {
            if let Some(job) = start.purpose.upkeep() {
                upkeep::put_away(team, agent, job)?;
            }
            // What was sent may be less than the reply, and the page shows these turns.
            last_word.map_or(reply, |sent| &sent.body).clone()
        }
    };
    memories.lines.extend(turn(env, state, letter, &outcome)?);
    if letter.conversation.is_some() {
        remove_emptied_bootstrap(agent)?;
    }
    // A routine is noted only if it told the owner something, whose next words may be about that.
    let routine_has_spoken =
        (letter.summons().is_some() && last_word.is_some()) || letter.project().is_some();
    if !start.purpose.is_routine() || routine_has_spoken {
        memories
            .lines
            .extend(daily_notes(env, state, letter, &outcome)?);
    }
    Ok(memories)
}

/// The line for the letter's conversation, if it has one, with all that the owner said on the way.
fn turn(env: &Env<'_>, state: &State, letter: &Letter, outcome: &str) -> Result<Option<Appended>> {
    let team = &env.team;
    let Some(conversation) = Conversation::of(&team.home, letter) else {
        return Ok(None);
    };
    let speaker = if team.settings.is_owner(&letter.from) {
        Name::owner()
    } else {
        letter.from.clone()
    };
    let mut paragraphs = vec![letter.body.clone()];
    paragraphs.extend(state.unpacked.clone());
    paragraphs.extend(state.questions_answered("You"));
    let thread = Thread::read(&team.home, state.start.thread)?;
    let request = thread.whole_request(&paragraphs.join("\n\n"));
    // The owner's next words may be about one of these.
    let attached = state.attachments().iter();
    let sources: Vec<_> = attached.filter_map(|file| file.source.as_deref()).collect();
    let mut outcome = outcome.to_owned();
    if !sources.is_empty() {
        outcome += &format!("\n[Attached: {}]", sources.join(", "));
    }
    // The request holds every steer, also those that the run never heard.
    let mark = Mark::merged(state.mark.clone().into_iter().chain(thread.marks()));
    let said = Said::turn(state.started_at, speaker, &request, &outcome, mark.as_ref());
    conversation.turn(state.id, said).map(Some)
}

/// A skill's cooldown starts when it notifies the owner.
fn stage_cooldown(env: &Env<'_>, state: &State, last_word: &Letter) -> Result<Option<Staged>> {
    let Some(skill_run) = state.start.brief.skill_run() else {
        return Ok(None);
    };
    let notifies = skill_run.judges || last_word.kind == Kind::Notice;
    if !skill_run.measures || !notifies {
        return Ok(None);
    }
    let id = state.id_for("cooldown");
    let file = cooldown::start(
        &env.team.home,
        &env.agent.name,
        &skill_run.name,
        state.started_at,
        id,
    )?;
    Ok(Some(file))
}

/// The mail and the events that a skill has gathered count as told from now on.
fn stage_told(env: &Env<'_>, state: &State) -> Result<Option<Staged>> {
    let Some(skill_run) = state.start.brief.skill_run() else {
        return Ok(None);
    };
    if state.gathered.is_empty() {
        return Ok(None);
    }
    let items = state.gathered.clone();
    let id = state.id_for("told");
    told::stage(&env.team.home, &env.agent.name, &skill_run.name, items, id).map(Some)
}

/// Files a runaway among the agent's mistakes.
fn stage_mistake(
    env: &Env<'_>,
    state: &State,
    letter: &Letter,
    cause: &str,
) -> Result<Option<Staged>> {
    let home = &env.team.home;
    let id = state.id_for("mistake");
    let mistake = Mistake::looped(&letter.body, cause);
    let (path, text) = mistake.file(&env.team, &env.agent.name, state.start.thread, id);
    if let Some(mark) = &state.mark {
        marked_files::mark(
            home,
            &tools::real(&path).unwrap_or(path.clone()),
            mark.for_text(&text),
        )?;
    }
    // The result matters more than this file, so a failure to write it is ignored.
    let file = Staged::write(home.root(), &path, id, &text).ok();
    if state.start.purpose.is_quiet() {
        appearance::leave_trail(home, &path, text.as_bytes())?;
    }
    Ok(file)
}

/// The agent says that its first conversation is over by emptying the script.
fn remove_emptied_bootstrap(agent: &Agent) -> Result<()> {
    let path = agent.file(BOOTSTRAP);
    if text::read(&path).is_ok_and(|script| script.trim().is_empty()) {
        store::remove(&path)?;
    }
    Ok(())
}

/// A marked run's outcome goes in the outside notes. What it was asked still goes in the day's own,
/// unless that is marked too.
fn daily_notes(
    env: &Env<'_>,
    state: &State,
    letter: &Letter,
    outcome: &str,
) -> Result<Vec<Appended>> {
    let task = match letter.project() {
        Some(_) => letter.body.lines().next().unwrap_or_default(),
        None => &letter.body,
    };
    let took = format!("Took {}: {}", letter.title(), gist(task, TASK_NOTED));
    let whole = format!("{took} → {} ({})", gist(outcome, OUTCOME_NOTED), state.id);
    let mark = state
        .mark
        .as_ref()
        .filter(|_| env.team.settings.rules(&env.agent.name).heeds_mark());
    let mut lines = Vec::from_iter(note(env, state, &whole, mark)?);
    if mark.is_some() && letter.outside.is_none() {
        let text = format!(
            "{took} → it read outside text; `memory_search` has the outcome ({})",
            state.id
        );
        lines.extend(note(env, state, &text, None)?);
    }
    Ok(lines)
}

/// There is no note if it would go through a link that an agent could have made.
fn note(env: &Env<'_>, state: &State, text: &str, mark: Option<&Mark>) -> Result<Option<Appended>> {
    let home = &env.team.home;
    let line = Appended {
        is_vital: false,
        ..notes::item(&env.team, env.agent, state.stepped_at, text, mark)
    };
    let path = home.root().join(&line.target);
    if !env.team.is_sound(&path) {
        return Ok(None);
    }
    if state.start.purpose.is_routine() {
        let real = tools::real(&path).unwrap_or(path);
        appearance::leave_trail(home, &real, &line.result(home.root()))?;
    }
    Ok(Some(line))
}
