//! What one heartbeat passes on to the next: what it saw, and what the owner has been told.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;
use regex_lite::Regex;

use super::{AgentRoutine, GRACE, Skip, appearance, silence};
use crate::home::{HEARTBEAT, Home};
use crate::id::{Digest, Id};
use crate::journal::{Ending, HeartbeatContext, History, State, Told};
use crate::mailbox::Thread;
use crate::team::{Agent, Team};
use crate::{clock, text};

/// After this long, an alert that still stands is sent again.
const REMIND_AFTER: Duration = Duration::from_hours(24);
const MOST_TOLD: usize = 16;
/// After this many beats in a row that fail or only repeat themselves, the next ones are skipped
/// until something changes, as after a silent beat.
const MOST_FRUITLESS: u32 = 3;

/// A beat's run, with those of other agents on its behalf. What they saw and said counts as its
/// own.
struct Beat {
    run: State,
    helpers: Vec<State>,
}

/// Returns what a new beat starts with. Call it before reading the agent's files, so that a change
/// in between wakes the next beat.
pub fn context(team: &Team, agent: &Agent, previous: Option<Id>) -> Result<HeartbeatContext> {
    let mut context = HeartbeatContext::default();
    if let Some(previous) = previous
        && let Some(beat) = Beat::read(team, previous)
    {
        context = beat.context_for_next();
    }
    for path in own_files(team, agent)? {
        let seen = appearance::of(&team.home, &path);
        context
            .looked
            .insert(team.home.relative(&path).to_owned(), seen);
    }
    Ok(context)
}

/// Whether the owner has had this message already: from this run, from another run that works on
/// the same job or heartbeat, or from earlier beats.
pub fn has_been_told(home: &Home, run: &State, text: &str) -> bool {
    let has_said_it = |run: &State| run.said.iter().any(|said| is_same_message(said, text));
    if has_said_it(run) || is_repeat(run, text) {
        return true;
    }
    if !run.start.purpose.is_routine() {
        return false;
    }
    let first = run.start.thread;
    let thread = Thread::read(home, first).unwrap_or_default();
    let others = thread.letters().chain([first]).filter(|id| *id != run.id);
    others
        .filter_map(|id| read_run(home, id))
        .any(|other| has_said_it(&other))
}

/// Whether two texts differ only in letter case, spacing, emphasis and a last full stop. Within one
/// piece of work, another date or time makes another message.
fn is_same_message(one: &str, other: &str) -> bool {
    let bare = |text: &str| {
        text.replace(|c: char| c.is_whitespace() || "*_`".contains(c), "")
            .trim_end_matches(['.', '。'])
            .to_lowercase()
    };
    bare(one) == bare(other)
}

/// Whether the owner has heard this from every beat since it was first said.
fn is_repeat(run: &State, text: &str) -> bool {
    let Some(context) = run.start.purpose.heartbeat() else {
        return false;
    };
    let words = digest_of_words(text);
    context
        .told
        .iter()
        .any(|told| told.standing && told.words == words)
}

/// Why another beat would find nothing that the last one didn't.
pub(super) fn reason_to_rest(team: &Team, agent: &Agent, last: Id) -> Result<Option<Skip>> {
    let Some(beat) = Beat::read(team, last) else {
        return Ok(None);
    };
    let rules = team.settings.rules(&agent.name);
    let has_probe = rules.probe.is_some();
    // Only a probe can tell whether the outside world has changed.
    if !has_probe && beat.runs().any(|run| run.looked_outside) {
        return Ok(None);
    }
    // The rest ends a little early, or a daily beat would find yesterday's a moment too young.
    if !is_within(beat.ran_at(), rules.max_quiet - rules.max_quiet / 1_000) {
        return Ok(None);
    }
    // With a probe the facts are known to be the same, so another beat could only reword its alert.
    let why = if beat.has_succeeded() && (has_probe || beat.reply().is_none()) {
        Skip::Unchanged
    } else if beat.context_for_next().fruitless >= MOST_FRUITLESS {
        Skip::Fruitless
    } else {
        return Ok(None);
    };
    if beat.would_see_changes(team, agent)? {
        return Ok(None);
    }
    Ok(Some(why))
}

/// A journal that is gone or damaged counts as none, which only costs one more beat or notice.
fn read_run(home: &Home, id: Id) -> Option<State> {
    Some(History::read(home, id).ok()??.state)
}

impl Beat {
    fn read(team: &Team, id: Id) -> Option<Self> {
        let home = &team.home;
        let run = read_run(home, id)?;
        let thread = Thread::read(home, id).unwrap_or_default();
        let helpers = thread
            .letters()
            .filter_map(|id| read_run(home, id))
            .collect();
        Some(Self { run, helpers })
    }

    fn runs(&self) -> impl Iterator<Item = &State> {
        self.helpers.iter().chain([&self.run])
    }

    /// A beat is dated by its start, unless it was held up for long.
    fn ran_at(&self) -> clock::Time {
        if self.run.stepped_at - self.run.started_at > GRACE {
            self.run.stepped_at
        } else {
            self.run.started_at
        }
    }

    fn has_succeeded(&self) -> bool {
        matches!(self.run.ending(), Some(Ending::Done(_)))
    }

    /// What the beat's last reply told the owner, or would have if it had been news.
    fn reply(&self) -> Option<String> {
        let Some(Ending::Done(reply)) = self.run.ending() else {
            return None;
        };
        silence::spoken(reply)
            .filter(|text| self.run.last_word.is_some() || is_repeat(&self.run, text))
    }

    /// Whether anything that the beat looked at, or any file of the agent's prompt, has changed.
    fn would_see_changes(&self, team: &Team, agent: &Agent) -> Result<bool> {
        let home = &team.home;
        // Where several runs saw one path, the first of them counts.
        let mut looked = self.run.looked.clone();
        for (path, seen) in self.helpers.iter().flat_map(|run| &run.looked) {
            looked.entry(path.clone()).or_insert(*seen);
        }
        for path in own_files(team, agent)? {
            looked
                .entry(home.relative(&path).to_owned())
                .or_insert_with(appearance::nothing);
        }
        for (path, seen) in looked {
            if appearance::of(home, &home.root().join(path)) != seen {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Works out what the owner has been told by now, and how many beats in a row got nowhere.
    fn context_for_next(&self) -> HeartbeatContext {
        let has_failed = !self.has_succeeded();
        let earlier = self
            .run
            .start
            .purpose
            .heartbeat()
            .cloned()
            .unwrap_or_default();
        let notices = self.runs().flat_map(|run| &run.said).cloned();
        let said: Vec<_> = notices.chain(self.reply()).collect();

        // An alert that a beat no longer repeats is over. A beat that failed says nothing about
        // that.
        let mut told = earlier.told;
        for alert in &mut told {
            let is_repeated = said.iter().any(|text| digest_of_words(text) == alert.words);
            alert.standing &= has_failed || is_repeated;
        }
        let news: Vec<_> = said
            .iter()
            .filter(|text| !is_repeat(&self.run, text))
            .collect();
        for text in &news {
            let words = digest_of_words(text);
            told.retain(|alert| alert.words != words);
            told.push(Told {
                at: self.run.stepped_at,
                gist: text::gist(text, 300),
                words,
                standing: true,
                outside: self.run.mark.as_ref().map(|mark| mark.for_text(text)),
            });
        }
        told.retain(|alert| is_within(alert.at, REMIND_AFTER));
        told.drain(..told.len().saturating_sub(MOST_TOLD));

        let is_fruitless = has_failed || (news.is_empty() && !said.is_empty());
        let fruitless = if is_fruitless {
            earlier.fruitless + 1
        } else {
            0
        };
        HeartbeatContext {
            told,
            fruitless,
            ..HeartbeatContext::default()
        }
    }
}

/// The files whose changes wake a beat whatever the last one read: its prompt, its checklist, its
/// probe's reading and those that it watches.
fn own_files(team: &Team, agent: &Agent) -> Result<Vec<Utf8PathBuf>> {
    let mut files: Vec<_> = team.prompt_files(agent)?.into_iter().flatten().collect();
    files.push(agent.file(HEARTBEAT));
    if team.settings.rules(&agent.name).probe.is_some() {
        files.push(team.home.reading(&agent.name));
    }
    if let Some(watched) = AgentRoutine::heartbeat(team, agent).watched() {
        files.extend(watched.files);
    }
    Ok(files)
}

/// A time in the future comes from a clock that was wrong, and must not keep anyone quiet.
fn is_within(time: clock::Time, span: Duration) -> bool {
    (clock::now() - time).to_std().is_ok_and(|age| age < span)
}

/// Digests a text so that letter case, spacing, emphasis, punctuation, dates and times make no
/// difference.
fn digest_of_words(text: &str) -> Digest {
    static WHEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\d{4}-\d\d-\d\dT?|\b\d?\d:\d\d(:\d\d)?\b").expect("the pattern is valid")
    });
    let text = WHEN.replace_all(text, " ");
    let words: Vec<_> = text::words(&text).collect();
    Digest::of(words.join(" ").to_lowercase())
}
