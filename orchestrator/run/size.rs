//! First prompts that are too large for any call, and what is to blame.

use anyhow::{Result, bail};

use super::prompt::Prompt;
use crate::budget::Scope;
use crate::config::Cap;
use crate::journal::{RunKind, Start};
use crate::mailbox::Thread;
use crate::money::Usd;
use crate::team::{Agent, LARGEST_PROMPT_FILE, Team};

/// The files of an agent's prompt, by how much of each goes in.
struct PromptFiles {
    bytes: usize,
    /// The path and the size of the largest, in words.
    largest: String,
}

/// Says why a letter is refused, if its size alone keeps the first call from ever fitting a cap. If
/// the prompt's files do that, it is an error, so that the letter waits until they are mended. A
/// cap that is too low for any call is left to the budget.
pub(super) fn check(team: &Team, agent: &Agent, start: &Start) -> Result<Option<String>> {
    let model = team.settings.first_choice(start.brief.tier);
    let turns = [start.brief.first_turn()];
    let request = start.brief.request(&turns);
    let worst = request.worst_cost(model);
    let Some((scope, cap)) = cap_below(team, start, worst)? else {
        return Ok(None);
    };
    let most_tokens = request.most_tokens(model);
    let is_to_blame = |bytes: usize| {
        let rest = most_tokens.saturating_sub(bytes as u64);
        rest < bytes as u64 && model.price.worst(rest, model.max_tokens) <= cap
    };
    let too_dear = format!("one call could cost {worst}, and {scope} is {cap}");
    let raise = "raise that cap under [budget] in orchestrator.toml";

    let letter_size = start.letter().map_or(0, |letter| letter.body.len());
    if is_to_blame(letter_size) {
        return Ok(Some(format!(
            "the letter is too large: with its {}, {too_dear}. Put the bulk in a file in \
             agents/{}/work/ and send a letter that names the file, or {raise}",
            in_words(letter_size),
            agent.name
        )));
    }
    if let Some(files) = PromptFiles::of(team, agent, start)
        && files.bytes >= LARGEST_PROMPT_FILE
        && is_to_blame(files.bytes)
    {
        bail!(
            "the files in {}'s prompt are too large: with their {}, {too_dear}. Shorten them, \
             starting with {}, or {raise}",
            agent.name,
            in_words(files.bytes),
            files.largest
        );
    }
    Ok(None)
}

/// Whether the first call could ever fit under the run's caps.
pub(super) fn fits_caps(team: &Team, start: &Start) -> Result<bool> {
    let model = team.settings.first_choice(start.brief.tier);
    let turns = [start.brief.first_turn()];
    let worst = start.brief.request(&turns).worst_cost(model);
    Ok(cap_below(team, start, worst)?.is_none())
}

/// What to shorten when the first prompt doesn't fit the model's context.
pub(super) fn remedy(team: &Team, agent: &Agent, start: &Start) -> String {
    match PromptFiles::of(team, agent, start) {
        Some(files) if files.bytes > start.brief.opening.len() => {
            format!("shorten its files, starting with {}", files.largest)
        }
        _ => "send less".into(),
    }
}

/// The lowest of the run's caps, if it is below this amount.
fn cap_below(team: &Team, start: &Start, amount: Usd) -> Result<Option<(Scope, Usd)>> {
    let mut scopes = vec![
        Scope::Day,
        Scope::AgentDay(start.agent.clone()),
        Scope::Thread(start.thread),
    ];
    if start.purpose.is_routine() {
        scopes.push(Scope::Routines);
    }
    let mut exceeded = Vec::new();
    for scope in scopes {
        let Cap::At(mut cap) = scope.cap(team.settings.budget) else {
            continue;
        };
        if cap < amount && matches!(scope, Scope::Thread(_)) {
            cap = cap.times(Thread::read(&team.home, start.thread)?.grants());
        }
        if cap < amount {
            exceeded.push((scope, cap));
        }
    }
    Ok(exceeded.into_iter().min_by_key(|(_, cap)| *cap))
}

impl PromptFiles {
    /// Gives `None` if the run is not the agent's own, or its prompt has no files.
    fn of(team: &Team, agent: &Agent, start: &Start) -> Option<Self> {
        if !matches!(start.brief.kind, RunKind::Agent) {
            return None;
        }
        let mut parts = Prompt::of(team, agent).ok()?.parts;
        parts.retain(|(label, _)| team.home.root().join(label).is_file());
        let (path, text) = parts.iter().max_by_key(|(_, text)| text.len())?;
        Some(Self {
            bytes: parts.iter().map(|(_, text)| text.len()).sum(),
            largest: format!("{path} ({} in the prompt)", in_words(text.len())),
        })
    }
}

fn in_words(bytes: usize) -> String {
    format!("{} KiB", bytes.div_ceil(1 << 10))
}
