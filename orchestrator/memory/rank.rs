//! From passages' scores to a short list of hits.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8PathBuf;
use chrono::NaiveDate;
use chrono_tz::Tz;
use rusqlite::Result;
use serde::Serialize;

use super::corpus::SHARED;
use super::document::Date;
use super::index::{Index, Origin, PassageId, Scores};
use super::pieces::{self, Piece};
use super::source::{Kind, Stamp};
use super::{said, terms};
use crate::clock;
use crate::config::Settings;
use crate::outside::Mark;

/// The share of a passage's score that comes from the best one in its document: a note that has the
/// topic likely has the answer.
const DOCUMENT_SHARE: f64 = 0.25;
/// The most that age takes off a score. More would bury old notes that are the only answer.
const AGE_SHARE: f64 = 0.2;
/// A passage with less than this share of the best score is shown by its middle piece alone. That
/// leaves room for more hits, which are likelier to hold the answer than its neighbours are.
const WORTH_ITS_NEIGHBOURS: f64 = 0.7;
/// Passages that adjoin become one hit, of up to so many pieces. A word in one line matches three
/// passages, which span five.
const LONGEST_HIT: usize = 5;
/// Hits are made in pages of so many, and a passage joins only a hit on its own page. So asking for
/// more hits doesn't swell the first ones with weak lines.
pub const HITS_IN_A_PAGE: usize = 12;
/// How many of the best passages are scored again, by their document and its age.
const RESCORED: usize = 500;
const CANDIDATES_PER_HIT: usize = 4;
const FEWEST_CANDIDATES: usize = 30;

#[derive(Serialize)]
pub struct Hit {
    pub path: Utf8PathBuf,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub text: String,
    pub kind: Kind,
    /// A mistake belongs to no agent.
    pub agent: Option<String>,
    /// The day that `since` and `until` are compared with.
    #[serde(rename = "date")]
    pub day: NaiveDate,
    #[serde(skip)]
    date: Date,
    /// The mark of a message or a turn. That of a file is in the list of marked files.
    #[serde(skip)]
    pub mark: Option<Mark>,
    #[serde(skip)]
    pub(super) stamp: Option<Stamp>,
}

struct Candidate {
    id: PassageId,
    origin: Origin,
    /// The pieces are keyed by their positions in the document.
    pieces: BTreeMap<usize, Piece>,
    words: BTreeSet<String>,
    score: f64,
    /// How similar it is to the most similar hit so far, from 0 to 1.
    redundancy: f64,
}

impl Hit {
    /// Returns the path that `read` takes for it.
    pub fn address(&self) -> String {
        said::address(self.kind, &self.path)
    }

    /// Returns where it is from, for the owner.
    pub fn place(&self) -> String {
        let agent = self.agent.as_deref().unwrap_or_default();
        match self.kind {
            Kind::Memory | Kind::Work => {
                format!("{}:{}-{}", self.path, self.start_line, self.end_line)
            }
            Kind::Conversation => format!("A conversation with {agent}"),
            Kind::Message => format!("A message from {agent}"),
        }
    }

    /// Returns when it is from, as words to follow its place. They are empty if its path says so.
    pub fn when(&self, zone: Tz) -> String {
        let shown = self.date.shown(zone);
        shown.map_or(String::new(), |date| format!(", {date}"))
    }
}

/// Picks hits by maximal marginal relevance: each is the best that is left, less a share for being
/// like an earlier one.
pub fn choose(
    index: &Index,
    scores: Scores,
    settings: &Settings,
    limit: usize,
) -> Result<Vec<Hit>> {
    let wanted = (limit * CANDIDATES_PER_HIT).max(FEWEST_CANDIDATES);
    let mut remaining = candidates(index, scores, settings, wanted)?;
    let diversity = settings.memory.diversity;
    let mut chosen = Vec::<Candidate>::new();
    while chosen.len() < limit
        && let Some(mut best) = take_best(&mut remaining, diversity)
    {
        // The score that is shown includes the penalty, so that it falls from each hit to the next.
        let scale = (1.0 - diversity).max(f64::EPSILON);
        best.score = (best.marginal_relevance(diversity) / scale).max(0.0);
        for other in &mut remaining {
            // Neighbours share lines, which is no reason to pass over the rest of a good passage.
            if !other.id.overlaps(best.id) {
                other.redundancy = other.redundancy.max(other.word_overlap(&best));
            }
        }
        add(&mut chosen, best);
    }
    let hits = chosen
        .into_iter()
        .filter_map(|it| it.into_hit(settings.timezone));
    Ok(hits.collect())
}

/// Adds the pieces of a passage that no hit has yet, to a hit that they adjoin or else as a new
/// one.
fn add(chosen: &mut Vec<Candidate>, mut new: Candidate) {
    let document = new.id.document();
    for earlier in chosen.iter().filter(|it| it.id.document() == document) {
        new.pieces
            .retain(|position, _| !earlier.pieces.contains_key(position));
    }
    let page_start = chosen.len() - chosen.len() % HITS_IN_A_PAGE;
    if let Some(earlier) = chosen[page_start..].iter_mut().find(|it| it.can_take(&new)) {
        earlier.pieces.append(&mut new.pieces);
    }
    // If another hit has the middle piece, only one of the two ends can be a hit.
    if !is_unbroken(&new.pieces.keys().collect()) {
        new.pieces.pop_first();
    }
    if !new.pieces.is_empty() {
        chosen.push(new);
    }
}

fn is_unbroken(positions: &BTreeSet<&usize>) -> bool {
    let ends = positions.first().zip(positions.last());
    ends.is_none_or(|(first, last)| *last - *first + 1 == positions.len())
}

fn take_best(candidates: &mut Vec<Candidate>, diversity: f64) -> Option<Candidate> {
    let relevance = |index: usize| candidates[index].marginal_relevance(diversity);
    // `max_by` keeps the last of equals, so going backwards keeps the first.
    let best = (0..candidates.len())
        .rev()
        .max_by(|a, b| relevance(*a).total_cmp(&relevance(*b)))?;
    Some(candidates.remove(best))
}

impl Candidate {
    fn marginal_relevance(&self, diversity: f64) -> f64 {
        (1.0 - diversity) * self.score - diversity * self.redundancy
    }

    /// Returns the Jaccard index of the two sets of words.
    fn word_overlap(&self, other: &Self) -> f64 {
        let shared = self.words.intersection(&other.words).count();
        let all = self.words.len() + other.words.len() - shared;
        shared as f64 / all.max(1) as f64
    }

    /// Returns whether the pieces of both would make one short, unbroken hit.
    fn can_take(&self, other: &Self) -> bool {
        let positions: BTreeSet<_> = self.pieces.keys().chain(other.pieces.keys()).collect();
        self.id.document() == other.id.document()
            && positions.len() <= LONGEST_HIT
            && is_unbroken(&positions)
    }

    fn into_hit(self, zone: Tz) -> Option<Hit> {
        let pieces: Vec<_> = self.pieces.into_values().collect();
        let Origin {
            path,
            kind,
            agent,
            stamp,
            date,
            mark,
        } = self.origin;
        Some(Hit {
            path,
            start_line: pieces.first()?.line,
            end_line: pieces.last()?.line,
            score: self.score,
            text: pieces::joined(&pieces),
            kind,
            agent: (agent != SHARED).then_some(agent),
            day: date.day(zone),
            date,
            mark,
            stamp,
        })
    }
}

/// Adjusts the scores for each passage's document and its age, and loads the `wanted` best
/// passages.
fn candidates(
    index: &Index,
    mut scores: Scores,
    settings: &Settings,
    wanted: usize,
) -> Result<Vec<Candidate>> {
    keep_best(&mut scores, wanted.max(RESCORED));
    let today = clock::today(settings.timezone);
    let mut documents = HashMap::new();
    for (id, score) in &mut scores {
        // The scores are in order, so a document's first passage is its best.
        let (age_factor, best_in_document) = match documents.entry(id.document()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let date = index.origin(id.document())?.date;
                unknown.insert((age_factor(date, settings, today), *score))
            }
        };
        let with_document = (1.0 - DOCUMENT_SHARE) * *score + DOCUMENT_SHARE * *best_in_document;
        *score = with_document * *age_factor;
    }
    keep_best(&mut scores, wanted);

    let best = scores.first().map_or(0.0, |(_, score)| *score);
    let mut candidates = Vec::new();
    for (id, score) in scores {
        let passage = index.passage(id)?;
        let words = terms::distinctive(&pieces::joined(&passage));
        let mut pieces: BTreeMap<_, _> = (id.first_position()..).zip(passage).collect();
        if score < WORTH_ITS_NEIGHBOURS * best {
            pieces.retain(|position, _| *position == id.position());
        }
        candidates.push(Candidate {
            id,
            origin: index.origin(id.document())?,
            words,
            pieces,
            score,
            redundancy: 0.0,
        });
    }
    Ok(candidates)
}

fn keep_best(scores: &mut Scores, count: usize) {
    scores.sort_by(|(a, a_score), (b, b_score)| b_score.total_cmp(a_score).then(a.cmp(b)));
    scores.truncate(count);
}

/// A file with no date in its name, such as MEMORY.md, never ages.
fn age_factor(date: Date, settings: &Settings, today: NaiveDate) -> f64 {
    let day = date.day_told_of(settings.timezone);
    let days = day.map_or(0, |day| (today - day).num_days().max(0));
    let freshness = 0.5_f64.powf(days as f64 / f64::from(settings.memory.half_life_days));
    1.0 - AGE_SHARE + AGE_SHARE * freshness
}
