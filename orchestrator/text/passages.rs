//! Finding the passages of a long text that bear on a few words.

use std::collections::{BTreeSet, HashMap, HashSet};

/// Short lines are joined up to about this many bytes, so that a heading or a cell has its context.
const SHORTEST: usize = 200;
/// A longer line is cut into several passages.
const LONGEST: usize = 1_000;

/// A passage with less than this share of the best score only has words that are everywhere.
const WEAKEST_SHARE: f64 = 0.05;

struct Passage {
    /// The line on which it starts, from 1.
    line: usize,
    text: String,
}

/// The passages that match best, in the text's order and within about `room` bytes, and how many
/// more match. Letter case doesn't count, a part of a word matches, and rare words count most.
pub fn matching<'a>(lines: impl Iterator<Item = &'a str>, query: &str, room: usize) -> String {
    let passages = split(lines);
    let scores = scores(&passages, &query.to_lowercase());
    let least = scores.iter().copied().fold(0.0, f64::max) * WEAKEST_SHARE;
    let mut ranked: Vec<_> = (0..passages.len())
        .filter(|&it| scores[it] > least)
        .collect();
    ranked.sort_by(|&one, &other| scores[other].total_cmp(&scores[one]));
    let mut seen = HashSet::new();
    ranked.retain(|&place| seen.insert(&passages[place].text));
    if ranked.is_empty() {
        return "[Nothing matches those words.]".into();
    }

    let shown = |place: usize| {
        let Passage { line, text } = &passages[place];
        format!("[line {line}] {}\n\n", text.trim())
    };
    let mut size = 0;
    let best = ranked.iter().copied().take_while(|&place| {
        size += shown(place).len();
        size <= room
    });
    let chosen: BTreeSet<_> = best.collect();
    let text: String = chosen.iter().map(|&place| shown(place)).collect();
    match ranked.len() - chosen.len() {
        0 => text.trim_end().to_owned(),
        rest => format!("{text}[{rest} more passages match less well.]"),
    }
}

fn split<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Passage> {
    let mut passages = Vec::<Passage>::new();
    for (place, line) in lines.enumerate() {
        let mut rest = line.trim();
        while !rest.is_empty() {
            let piece = first_piece(rest);
            rest = &rest[piece.len()..];
            match passages.last_mut() {
                Some(last) if last.text.len() < SHORTEST => last.text += &format!("\n{piece}"),
                _ => passages.push(Passage {
                    line: place + 1,
                    text: piece.into(),
                }),
            }
        }
    }
    passages
}

/// The start of a line, up to the end of a sentence or a word if it has to be cut.
fn first_piece(line: &str) -> &str {
    let most = super::head(line, LONGEST);
    let gap = most.rfind(". ").map(|stop| stop + 1).or(most.rfind(' '));
    match gap {
        Some(gap) if most.len() < line.len() => &line[..=gap],
        _ => most,
    }
}

/// A phrase counts as one more word, beside the words in it.
fn scores(passages: &[Passage], query: &str) -> Vec<f64> {
    let phrases = query.split([',', '|', ';', '，', '、']);
    let terms: BTreeSet<_> = phrases
        .flat_map(|phrase| phrase.split_whitespace().chain([phrase.trim()]))
        .map(|term| term.trim_matches(['"', '\'', '?', '(', ')']))
        .filter(|term| !term.is_empty())
        .collect();
    let texts: Vec<_> = passages.iter().map(|it| it.text.to_lowercase()).collect();
    let mut scores = vec![0.0; texts.len()];
    for term in terms {
        let hits: Vec<_> = (0..texts.len())
            .filter(|&place| texts[place].contains(term))
            .collect();
        let rarity = (1.0 + texts.len() as f64 / hits.len().max(1) as f64).ln();
        for place in hits {
            scores[place] += rarity * rarity;
        }
    }
    for (score, novelty) in scores.iter_mut().zip(novelties(&texts)) {
        *score *= novelty;
    }
    scores
}

/// A passage counts for more if few others have its words, since boilerplate repeats itself. Each
/// factor is from 1 to 5.
fn novelties(texts: &[String]) -> Vec<f64> {
    let words = |text| str::split(text, |c: char| !c.is_alphabetic()).collect::<HashSet<_>>();
    let mut uses = HashMap::<&str, usize>::new();
    for word in texts.iter().flat_map(|text| words(text)) {
        *uses.entry(word).or_default() += 1;
    }
    let novelty = |own: HashSet<&str>| {
        let rare = own.iter().filter(|word| uses[**word] <= 2).count();
        1.0 + 4.0 * rare as f64 / own.len() as f64
    };
    texts.iter().map(|text| novelty(words(text))).collect()
}
