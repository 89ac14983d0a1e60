//! From passages' scores to a short list of hits.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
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
/// With fewer passages than this, their mean similarity says nothing.
const ENOUGH_FOR_A_MEAN: usize = 20;
/// How many of the best passages are scored again, by their file and its age.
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
}

struct Candidate {
    id: PassageId,
    path: Utf8PathBuf,
    /// The pieces are keyed by their positions in the file.
    pieces: BTreeMap<usize, Piece>,
    words: BTreeSet<String>,
    score: f64,
    /// How similar it is to the most similar hit so far, from 0 to 1.
    redundancy: f64,
}

/// Adds up each passage's scores by keywords and by vectors.
pub fn blend(keywords: &Scores, vectors: Option<&Scores>, vector_weight: f64) -> Scores {
    let mut blended = HashMap::new();
    if let Some(vectors) = vectors {
        add_scaled(&mut blended, keywords, 0.0, 1.0 - vector_weight);
        add_scaled(
            &mut blended,
            vectors,
            similarity_floor(vectors),
            vector_weight,
        );
    } else {
        add_scaled(&mut blended, keywords, 0.0, 1.0);
    }
    blended.into_iter().collect()
}

/// Adds the scores above `floor`, scaled so that the best of them counts for `weight`.
fn add_scaled(blended: &mut HashMap<PassageId, f64>, scores: &Scores, floor: f64, weight: f64) {
    let best = scores.iter().map(|(_, score)| *score).fold(floor, f64::max);
    for &(id, score) in scores {
        if score > floor && weight > 0.0 {
            *blended.entry(id).or_default() += weight * (score - floor) / (best - floor);
        }
    }
}

/// Only similarity above the mean counts, since all of a team's notes are somewhat alike.
fn similarity_floor(vectors: &Scores) -> f64 {
    if vectors.len() < ENOUGH_FOR_A_MEAN {
        return UNRELATED;
    }
    let mean = vectors.iter().map(|(_, score)| score).sum::<f64>() / vectors.len() as f64;
    mean.max(UNRELATED)
}

/// Picks hits by maximal marginal relevance: each is the best that is left, less a share for being
/// like an earlier one.
pub fn choose(
    index: &Index<'_>,
    scores: Scores,
    settings: &Memory,
    today: NaiveDate,
    limit: usize,
) -> Result<Vec<Hit>> {
    let wanted = (limit * CANDIDATES_PER_HIT).max(FEWEST_CANDIDATES);
    let mut remaining = candidates(index, scores, settings, today, wanted)?;
    let mut chosen = Vec::<Candidate>::new();
    while chosen.len() < limit
        && let Some(mut best) = take_best(&mut remaining, settings.diversity)
    {
        // The score that is shown includes the penalty, so that it falls from each hit to the next.
        let scale = (1.0 - settings.diversity).max(f64::EPSILON);
        best.score = (best.marginal_relevance(settings.diversity) / scale).max(0.0);
        for other in &mut remaining {
            // Neighbours share lines, which is no reason to pass over the rest of a good passage.
            if !other.id.overlaps(best.id) {
                other.redundancy = other.redundancy.max(other.word_overlap(&best));
            }
        }
        for earlier in &mut chosen {
            earlier.absorb(&mut best);
        }
        if !best.pieces.is_empty() {
            chosen.push(best);
        }
    }
    Ok(chosen.into_iter().filter_map(Candidate::into_hit).collect())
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

    /// Takes the pieces that this hit has already away from a later one. If the two overlapped, it
    /// takes the rest too, as long as that makes one short, unbroken hit.
    fn absorb(&mut self, later: &mut Self) {
        if self.id.file() != later.id.file() {
            return;
        }
        let size_before = later.pieces.len();
        later
            .pieces
            .retain(|position, _| !self.pieces.contains_key(position));
        let did_overlap = later.pieces.len() < size_before;
        let is_short = self.pieces.len() + later.pieces.len() <= LONGEST_HIT;
        if did_overlap && is_short && self.adjoins(later) {
            self.pieces.append(&mut later.pieces);
        }
    }

    /// Returns whether the pieces of both together leave no gap.
    fn adjoins(&self, other: &Self) -> bool {
        let positions: BTreeSet<_> = self.pieces.keys().chain(other.pieces.keys()).collect();
        positions
            .first()
            .zip(positions.last())
            .is_some_and(|(first, last)| *last - *first + 1 == positions.len())
    }

    fn into_hit(self) -> Option<Hit> {
        let pieces: Vec<_> = self.pieces.into_values().collect();
        Some(Hit {
            path: self.path,
            start_line: pieces.first()?.line,
            end_line: pieces.last()?.line,
            score: self.score,
            text: corpus::joined(&pieces),
        })
    }
}

/// Adjusts the scores for each passage's file and its age, and loads the `wanted` best passages.
fn candidates(
    index: &Index<'_>,
    mut scores: Scores,
    settings: &Memory,
    today: NaiveDate,
    wanted: usize,
) -> Result<Vec<Candidate>> {
    keep_best(&mut scores, wanted.max(RESCORED));
    let mut files = HashMap::new();
    for (id, score) in &mut scores {
        // The scores are in order, so a file's first passage is its best.
        let (path, best_in_file) = match files.entry(id.file()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert((index.path(id.file())?, *score)),
        };
        let with_file = (1.0 - FILE_SHARE) * *score + FILE_SHARE * *best_in_file;
        *score = with_file * age_factor(path, settings, today);
    }
    keep_best(&mut scores, wanted);

    let mut candidates = Vec::new();
    for (id, score) in scores {
        let pieces = index.passage(id)?;
        candidates.push(Candidate {
            id,
            path: index.path(id.file())?,
            words: terms::distinctive(&corpus::joined(&pieces)),
            pieces: (id.first_position()..).zip(pieces).collect(),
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

/// A file with no date, such as MEMORY.md, never ages.
fn age_factor(path: &Utf8Path, settings: &Memory, today: NaiveDate) -> f64 {
    let days = notes::day_of(path).map_or(0, |day| (today - day).num_days().max(0));
    let freshness = 0.5_f64.powf(days as f64 / f64::from(settings.half_life_days));
    1.0 - AGE_SHARE + AGE_SHARE * freshness
}
