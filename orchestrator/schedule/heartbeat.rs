//! What one heartbeat passes on to the next: what it saw, and what the owner has been told.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use regex_lite::Regex;

use super::{GRACE, Skip, sight, silence};
use crate::home::HEARTBEAT;
use crate::id::{Digest, Id};
use crate::journal::{Ending, HeartbeatContext, History, State, Told};
use crate::mailbox::Thread;
use crate::team::{Agent, Team};
use crate::{clock, text};

/// After this long, an alert that still stands is sent again.
const REMINDER: Duration = Duration::from_hours(24);
const MOST_TOLD: usize = 16;
/// After this many beats in a row that fail or only repeat themselves, the next rest as if they had
/// been silent.
const MOST_FRUITLESS: u32 = 3;

/// How a heartbeat starts. Take it before reading the files, so that a change in between wakes the
/// next one.
pub fn context(team: &Team, agent: &Agent, follows: Option<Id>) -> Result<HeartbeatContext> {
    let mut context = follows
        .and_then(|last| history(team, last))
        .map(|last| legacy(&last, &helpers(team, &last)))
        .unwrap_or_default();
    let look = |path: Utf8PathBuf| {
        (
            team.home.relative(&path).to_owned(),
            sight::of(&team.home, &path),
        )
    };
    context.looked = own_files(team, agent)?.map(look).collect();
    Ok(context)
}

/// Whether the owner has heard this from every beat since it was first said.
pub fn is_repeat(run: &State, text: &str) -> bool {
    run.start
        .purpose
        .heartbeat()
        .iter()
        .flat_map(|context| &context.told)
        .any(|told| told.standing && told.words == words(text))
}

/// Why another heartbeat would find nothing that the last one didn't.
pub(super) fn reason_to_rest(team: &Team, agent: &Agent, last: Id) -> Result<Option<Skip>> {
    let Some(last) = history(team, last) else {
        return Ok(None);
    };
    let helpers = helpers(team, &last);
    let rules = team.settings.rules(&agent.name);
    let State {
        started_at,
        stepped_at,
        ..
    } = last.state;
    // Counted from its start and a little short, or a daily beat would find yesterday's a moment
    // too young.
    let ran_at = if stepped_at - started_at > GRACE {
        stepped_at
    } else {
        started_at
    };
    let why = match last.state.ending() {
        _ if rules.probe.is_none()
            && helpers
                .iter()
                .chain([&last.state])
                .any(|run| run.looked_outside) =>
        {
            return Ok(None);
        }
        _ if !is_within(ran_at, rules.max_quiet - rules.max_quiet / 1_000) => return Ok(None),
        // With a probe the facts are known to be the same, so another beat could only reword its
        // alert.
        Some(Ending::Done(reply))
            if rules.probe.is_some() || silence::spoken(reply, true).is_none() =>
        {
            Skip::Unchanged
        }
        _ if legacy(&last, &helpers).fruitless >= MOST_FRUITLESS => Skip::Fruitless,
        _ => return Ok(None),
    };
    let mut looked = last.state.looked;
    for run in helpers {
        looked = run.looked.into_iter().chain(looked).collect();
    }
    for path in own_files(team, agent)? {
        looked
            .entry(team.home.relative(&path).to_owned())
            .or_insert_with(sight::nothing);
    }
    let is_same = looked
        .iter()
        .all(|(path, then)| sight::of(&team.home, &team.home.root().join(path)) == *then);
    Ok(is_same.then_some(why))
}

/// What a finished heartbeat leaves to the next.
fn legacy(last: &History, helpers: &[State]) -> HeartbeatContext {
    let state = &last.state;
    let has_failed = !matches!(last.state.ending(), Some(Ending::Done(_)));
    let HeartbeatContext {
        mut told,
        fruitless,
        ..
    } = state.start.purpose.heartbeat().cloned().unwrap_or_default();
    let reply = if let Some(Ending::Done(reply)) = state.ending() {
        silence::spoken(reply, true)
    } else {
        None
    };
    let said: Vec<_> = helpers
        .iter()
        .chain([state])
        .flat_map(|run| &run.said)
        .map(String::as_str)
        .chain(reply)
        .collect();
    let news: Vec<_> = said.iter().filter(|text| !is_repeat(state, text)).collect();
    for earlier in &mut told {
        earlier.standing &= has_failed || said.iter().any(|text| words(text) == earlier.words);
    }
    for text in &news {
        told.retain(|earlier| earlier.words != words(text));
        told.push(Told {
            at: state.stepped_at,
            gist: text::gist(text, 300),
            words: words(text),
            standing: true,
        });
    }
    told.retain(|told| is_within(told.at, REMINDER));
    told.drain(..told.len().saturating_sub(MOST_TOLD));
    let is_fruitless = has_failed || (news.is_empty() && !said.is_empty());
    HeartbeatContext {
        told,
        fruitless: if is_fruitless { fruitless + 1 } else { 0 },
        ..HeartbeatContext::default()
    }
}

/// The runs of other agents on its behalf. What they saw and said counts as its own.
fn helpers(team: &Team, beat: &History) -> Vec<State> {
    let thread = Thread::read(&team.home, beat.state.id).unwrap_or_default();
    thread
        .letters()
        .filter_map(|letter| Some(history(team, letter)?.state))
        .collect()
}

fn own_files(team: &Team, agent: &Agent) -> Result<impl Iterator<Item = Utf8PathBuf>> {
    let reading = team
        .settings
        .rules(&agent.name)
        .probe
        .as_ref()
        .map(|_| team.home.reading(&agent.name));
    Ok(team
        .prompt_files(agent)?
        .into_iter()
        .flatten()
        .chain([agent.file(HEARTBEAT)])
        .chain(reading))
}

/// A journal that is gone or damaged only costs one more beat.
fn history(team: &Team, run: Id) -> Option<History> {
    History::read(&team.home, run).ok().flatten()
}

/// A time in the future comes from a clock that was wrong, and must not keep anyone quiet.
fn is_within(time: clock::Time, span: Duration) -> bool {
    (clock::now() - time).to_std().is_ok_and(|age| age < span)
}

/// The same whatever the letter case, spacing, emphasis and punctuation, and whatever dates and
/// times it gives.
fn words(text: &str) -> Digest {
    static WHEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\d{4}-\d\d-\d\dT?|\b\d?\d:\d\d(:\d\d)?\b").expect("the pattern is valid")
    });
    let text = WHEN.replace_all(text, " ");
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    Digest::of(words.join(" ").to_lowercase())
}
