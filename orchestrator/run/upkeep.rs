//! What an agent is told to do for each kind of upkeep, with the files that it needs.

use anyhow::Result;
use camino::Utf8PathBuf;

use crate::config::Upkeep;
use crate::home::{ARCHIVE, SYNTHESIS, SYNTHESIS_PROMPT};
use crate::schedule::upkeep::{self, Material, ROOM};
use crate::team::{Agent, Team};
use crate::{store, text};

const ROOM_FOR_SYNTHESIS: usize = 32 << 10;

const REFLECT: &str = "Reflect on the notes below: what the owner asked for, corrected or cared \
                       about, and how you and the team did. Put what will still matter in a month \
                       in MEMORY.md, with `remember` and `lasting` or by correcting an entry with \
                       `edit`. Most days that is one line or none. Record with `mistake` whatever \
                       went wrong and is not on file.";

const SYNTHESIZE: &str = "This is time to think, apart from tasks. Follow the prompt below, over \
                          your new notes. Add what you find to the end of memory/SYNTHESIS.md \
                          under today's date, and keep all that is there. Don't say again what it \
                          says: if an observation has now come up three times, take it to the \
                          owner in your reply, once. If the prompt leads nowhere, write a better \
                          one to memory/SYNTHESIS-PROMPT.md.";

const FIRST_PROMPT: &str = "What keeps coming up? What is missing, that nobody has asked for? \
                            Which two things belong together, that were treated apart? Give at \
                            most three observations, each with its evidence. None is a fine \
                            answer.";

const REVIEW_MISTAKES: &str = "Sort the mistakes below by kind. For each kind that has happened more than once, add one \
     step to MEMORY.md, with `remember` and `lasting`. Make it concrete and checkable: \"before \
     X, do Y\", never \"be careful\". If MEMORY.md has a step for that kind already, it has not \
     worked, so sharpen it with `edit`. Leave single mistakes alone.";

const PRUNE_NOTES: &str = "The notes below go to the archive when you finish. They can still be \
                           searched there. First put in MEMORY.md whatever in them still matters \
                           and is not there yet.";

const PRUNE_SYNTHESIS: &str = "Your synthesis, below, goes to the archive when you finish. First \
                               distil it: what has proved true goes in MEMORY.md, and what should \
                               be done goes in work/open.md. Tell the owner only what needs their \
                               decision.";

pub fn of(team: &Team, agent: &Agent, Material { job, news }: &Material) -> Result<String> {
    let all: Vec<_> = job.material.keys().cloned().collect();
    let (task, files) = match job.builtin {
        Some(Upkeep::Reflect) => (REFLECT.into(), news),
        Some(Upkeep::Synthesize) => (format!("{SYNTHESIZE}\n\n{}", thinking(team, agent)?), news),
        Some(Upkeep::ReviewMistakes) => (REVIEW_MISTAKES.into(), &all),
        Some(Upkeep::PruneNotes) => (PRUNE_NOTES.into(), &all),
        Some(Upkeep::PruneSynthesis) => (PRUNE_SYNTHESIS.into(), news),
        Some(Upkeep::OwnTask) | None => return Ok(String::new()),
    };
    let paths: Vec<_> = files
        .iter()
        .map(|path| team.home.root().join(path))
        .collect();
    // If they don't all fit, each gets an even share.
    let share = if paths.iter().map(|path| upkeep::size(path)).sum::<usize>() > ROOM {
        ROOM / paths.len()
    } else {
        ROOM
    };
    Ok([task]
        .into_iter()
        .chain(paths.iter().filter_map(|path| attached(team, path, share)))
        .collect::<Vec<_>>()
        .join("\n\n"))
}

/// The end of a file, if it has anything.
pub fn attached(team: &Team, path: &Utf8PathBuf, room: usize) -> Option<String> {
    let text = text::read_latest(path, room, |text| team.settings.secrets.mask(text))
        .ok()
        .filter(|text| !text.is_empty())?;
    let remark = if text.contains('\u{fffd}') {
        "\n[Parts of this file can't be read: it is not all UTF-8.]"
    } else {
        ""
    };
    Some(text::enclosed(
        team.home.relative(path).as_str(),
        &(text + remark),
    ))
}

/// The prompt for synthesis, and what it has said before, also before the last pruning.
fn thinking(team: &Team, agent: &Agent) -> Result<String> {
    let prompt = attached(
        team,
        &agent.memory_file(SYNTHESIS_PROMPT),
        ROOM_FOR_SYNTHESIS,
    )
    .unwrap_or(FIRST_PROMPT.into());
    let pruned = store::list(&agent.memory_file(ARCHIVE))?
        .into_iter()
        .rfind(|path| path.as_str().ends_with(SYNTHESIS));
    let said = pruned
        .into_iter()
        .chain([agent.memory_file(SYNTHESIS)])
        .filter_map(|path| attached(team, &path, ROOM_FOR_SYNTHESIS));
    Ok([prompt]
        .into_iter()
        .chain(said)
        .collect::<Vec<_>>()
        .join("\n\n"))
}
