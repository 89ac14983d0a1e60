//! From passages' scores to a short list of hits.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::Utf8PathBuf;
use chrono::NaiveDate;
use rusqlite::Result;
use serde::Serialize;

use super::corpus::{self, Piece};
use super::index::{Index, PassageId, Scores};
use super::{notes, terms};
use crate::config::Memory;

/// The share of a passage's score that comes from the best one in its file: a note that has the
/// topic likely has the answer.
const FILE_SHARE: f64 = 0.25;
/// The most that age takes off a score. More would bury old notes that are the only answer.
const AGE_SHARE: f64 = 0.2;
/// Passages that overlap become one hit, of up to so many pieces.
const LONGEST_HIT: usize = 4;
/// Below this, two vectors have nothing to do with each other.
const UNRELATED: f64 = 0.1;
/// With fewer passages than this, their mean likeness says nothing.
const ENOUGH_FOR_A_MEAN: usize = 20;

#[derive(Serialize)]
pub struct Hit {
    pub path: Utf8PathBuf,
    pub start_line: u32,
    pub end_line: u32,
    pub score: f64,
    pub text: String,
}

struct Candidate {
    id: PassageId,
    path: Utf8PathBuf,
    /// By their places in the file.
    pieces: BTreeMap<usize, Piece>,
    words: BTreeSet<String>,
    score: f64,
    /// To the hit that it is most like.
    likeness: f64,
}

/// Each kind of score is scaled so that its best is 1. A vector's starts from the mean, since all
/// of a team's notes are somewhat alike.
pub fn blend(
    keywords: &[(PassageId, f64)],
    vectors: Option<&[(PassageId, f64)]>,
    weight: f64,
) -> Scores {
    let mut scores = HashMap::<PassageId, f64>::new();
    let mut add = |all: &[(PassageId, f64)], floor: f64, weight: f64| {
        let best = all.iter().map(|(_, score)| *score).fold(floor, f64::max);
        for (id, score) in all
            .iter()
            .filter(|(_, score)| *score > floor && weight > 0.0)
        {
            *scores.entry(*id).or_default() += weight * (score - floor) / (best - floor);
        }
    };
    add(
        keywords,
        0.0,
        if vectors.is_some() { 1.0 - weight } else { 1.0 },
    );
    if let Some(vectors) = vectors {
        let mean = vectors.iter().map(|(_, score)| score).sum::<f64>() / vectors.len() as f64;
        add(
            vectors,
            if vectors.len() < ENOUGH_FOR_A_MEAN {
                UNRELATED
            } else {
                mean.max(UNRELATED)
            },
            weight,
        );
    }
    scores.into_iter().collect()
}

/// Maximal marginal relevance: each hit is the best that is left, less a share for being like an
/// earlier one.
pub fn choose(
    index: &Index<'_>,
    scores: Scores,
    settings: &Memory,
    today: NaiveDate,
    limit: usize,
) -> Result<Vec<Hit>> {
    let mut left = candidates(index, scores, settings, today, (limit * 4).max(30))?;
    let mut hits = Vec::<Candidate>::new();
    let worth =
        |it: &Candidate| (1.0 - settings.diversity) * it.score - settings.diversity * it.likeness;
    while hits.len() < limit
        && let Some(best) = (0..left.len())
            .rev()
            .max_by(|a, b| worth(&left[*a]).total_cmp(&worth(&left[*b])))
    {
        let mut best = left.remove(best);
        best.score = (worth(&best) / (1.0 - settings.diversity).max(f64::EPSILON)).max(0.0);
        // Neighbours share lines, which is no reason to pass over the rest of a good passage.
        for other in left.iter_mut().filter(|it| {
            it.id.file() != best.id.file() || it.id.place().abs_diff(best.id.place()) > 2
        }) {
            let shared = other.words.intersection(&best.words).count();
            other.likeness = other
                .likeness
                .max(shared as f64 / (other.words.len() + best.words.len() - shared).max(1) as f64);
        }
        for earlier in hits
            .iter_mut()
            .filter(|hit| hit.id.file() == best.id.file())
        {
            let size = best.pieces.len();
            best.pieces
                .retain(|place, _| !earlier.pieces.contains_key(place));
            if best.pieces.len() < size
                && earlier.pieces.len() + best.pieces.len() <= LONGEST_HIT
                && is_joined(earlier, &best)
            {
                earlier.pieces.append(&mut best.pieces);
            }
        }
        hits.extend((!best.pieces.is_empty()).then_some(best));
    }
    let hit = |Candidate {
                   path,
                   pieces,
                   score,
                   ..
               }: Candidate| {
        let pieces: Vec<_> = pieces.into_values().collect();
        Some(Hit {
            path,
            start_line: pieces.first()?.line,
            end_line: pieces.last()?.line,
            score,
            text: corpus::joined(&pieces),
        })
    };
    Ok(hits.into_iter().filter_map(hit).collect())
}

/// Whether together they leave no gap.
fn is_joined(a: &Candidate, b: &Candidate) -> bool {
    let places: BTreeSet<_> = a.pieces.keys().chain(b.pieces.keys()).collect();
    places
        .first()
        .zip(places.last())
        .is_some_and(|(first, last)| *last - *first + 1 == places.len())
}

fn candidates(
    index: &Index<'_>,
    mut scores: Scores,
    settings: &Memory,
    today: NaiveDate,
    most: usize,
) -> Result<Vec<Candidate>> {
    let best_first = |scores: &mut Scores, most| {
        scores.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        scores.truncate(most);
    };
    best_first(&mut scores, most.max(500));
    let mut files = HashMap::new();
    for (id, score) in &mut scores {
        let (path, best): &(Utf8PathBuf, f64) = match files.entry(id.file()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert((index.path(id.file())?, *score)),
        };
        // A file with no date, such as MEMORY.md, never ages.
        let age = notes::day_of(path).map_or(0, |day| (today - day).num_days().max(0));
        let freshness = 0.5f64.powf(age as f64 / f64::from(settings.half_life_days));
        *score = ((1.0 - FILE_SHARE) * *score + FILE_SHARE * best)
            * (1.0 - AGE_SHARE + AGE_SHARE * freshness);
    }
    best_first(&mut scores, most);
    let candidate = |(id, score): (PassageId, f64)| {
        let (first, pieces) = index.passage(id)?;
        let words = terms::telling(&corpus::joined(&pieces));
        Ok(Candidate {
            id,
            path: files[&id.file()].0.clone(),
            pieces: (first..).zip(pieces).collect(),
            words,
            score,
            likeness: 0.0,
        })
    };
    scores.into_iter().map(candidate).collect()
}
