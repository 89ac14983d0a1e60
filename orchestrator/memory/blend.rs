//! One score for each passage, from its score by keywords and its line's similarity to the query.

use std::collections::HashMap;

use super::index::{MOST_MATCHES, PassageId, Scores};

/// What the similarity of the line at each offset counts for in a line's score. The lines before it
/// count for more, since an answer follows the line that names its topic.
const WEIGHTS: [(isize, f64); 5] = [(-2, 0.25), (-1, 0.5), (0, 1.0), (1, 0.3), (2, 0.15)];
/// What the best similarity in its document counts for.
const WEIGHT_OF_BEST: f64 = 0.5;
/// Below this, two vectors have nothing to do with each other.
const UNRELATED: f64 = 0.1;
/// With fewer lines than this, their mean similarity says nothing.
const ENOUGH_FOR_A_MEAN: usize = 20;

/// Blends the two kinds of score, so that the best passage has 1. `similarities` are in the order
/// of their ids, and there may be none.
pub fn of(keywords: &Scores, similarities: &Scores, vector_weight: f64) -> Scores {
    let mut by_meaning = in_context(similarities);
    let usual = usual_similarity(&by_meaning);
    for (_, score) in &mut by_meaning {
        *score -= usual;
    }
    // The two kinds have different ranges, so each is measured by its own spread.
    // Keywords list only their best matches, so their spread is taken over no more than that many.
    let keyword_unit = spread_of(keywords, similarities.len().min(MOST_MATCHES));
    let meaning_unit = spread_of(&by_meaning, by_meaning.len());
    let mut blended = HashMap::<PassageId, f64>::new();
    for (id, score) in keywords {
        // A line that has yet to be embedded must not lose by that.
        let has_vector = similarities.binary_search_by_key(id, |(id, _)| *id).is_ok();
        let weight = if has_vector { 1.0 - vector_weight } else { 1.0 };
        blended.insert(*id, weight * score / keyword_unit);
    }
    for (id, score) in by_meaning.into_iter().filter(|(_, score)| *score > 0.0) {
        *blended.entry(id).or_default() += vector_weight * score / meaning_unit;
    }
    blended.retain(|_, score| *score > 0.0);
    let best = blended.values().copied().fold(0.0, f64::max);
    let scaled = blended.into_iter().map(|(id, score)| (id, score / best));
    scaled.collect()
}

/// Scores each line by the weighted mean of its own similarity, its neighbours' and its document's
/// best. A vector of one line is sharper than one of three, and this gives it the context back.
fn in_context(similarities: &Scores) -> Scores {
    let mut scores = Vec::with_capacity(similarities.len());
    for lines in similarities.chunk_by(|(a, _), (b, _)| a.document() == b.document()) {
        let best = lines.iter().map(|(_, it)| *it).fold(f64::MIN, f64::max);
        for (position, (id, _)) in lines.iter().enumerate() {
            let mut sum = WEIGHT_OF_BEST * best;
            let mut weights = WEIGHT_OF_BEST;
            for (offset, weight) in WEIGHTS {
                if let Some(neighbour) = position.checked_add_signed(offset)
                    && let Some((_, similarity)) = lines.get(neighbour)
                {
                    sum += weight * similarity;
                    weights += weight;
                }
            }
            scores.push((*id, sum / weights));
        }
    }
    scores
}

/// Only similarity above the mean counts, since all of a team's notes are somewhat alike.
fn usual_similarity(similarities: &Scores) -> f64 {
    if similarities.len() < ENOUGH_FOR_A_MEAN {
        return UNRELATED;
    }
    let sum: f64 = similarities.iter().map(|(_, it)| it).sum();
    (sum / similarities.len() as f64).max(UNRELATED)
}

/// Returns the root mean square of the scores of at least `count` passages. Those that are not
/// listed have none.
fn spread_of(scores: &Scores, count: usize) -> f64 {
    let squares: f64 = scores.iter().map(|(_, score)| score * score).sum();
    let mean = squares / count.max(scores.len()).max(1) as f64;
    mean.sqrt().max(f64::MIN_POSITIVE)
}
