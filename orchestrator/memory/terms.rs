//! From text to the words that are indexed and searched for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const COMMON: &str = "a about after all also am an and any are as at be been before being but by \
                      can could did do does doing for from had has have he her him his how i if \
                      in into is it its me my of on or our s she should so t than that the their \
                      them then there these they this those to up us was we were what when where \
                      which who whom whose why will with would you your";

static COMMON_SET: LazyLock<BTreeSet<&str>> = LazyLock::new(|| COMMON.split_whitespace().collect());

/// In a script with no spaces, words are guessed by cutting the text into its characters, each with
/// the signs that belong to it, and pairing those.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unspaced {
    Pairs,
    /// The index also has each character alone, so that a query of one character finds it.
    PairsAndSingles,
}

/// Returns a text's words as the index takes them, with spaces between.
pub fn for_index(text: &str) -> String {
    split(text, Unspaced::PairsAndSingles).join(" ")
}

/// Returns the words that tell one text from another, or all of them if none does.
pub fn distinctive(text: &str) -> BTreeSet<String> {
    let (common, distinctive): (BTreeSet<_>, BTreeSet<_>) = split(text, Unspaced::Pairs)
        .into_iter()
        .partition(|word| COMMON_SET.contains(word.as_str()));
    if distinctive.is_empty() {
        common
    } else {
        distinctive
    }
}

fn split(text: &str, unspaced: Unspaced) -> Vec<String> {
    let folded = text.nfkc().flat_map(char::to_lowercase);
    let chars: Vec<_> = folded.filter(|c| !is_optional(*c)).collect();
    let same_script_chunks = chars
        .split(|c| !c.is_alphanumeric() && !is_combining_mark(*c))
        .flat_map(|word| word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)));
    let mut words = Vec::new();
    for chunk in same_script_chunks {
        if !is_unspaced(chunk[0]) {
            words.push(chunk.iter().collect());
            continue;
        }
        let singles: Vec<_> = chunk
            .chunk_by(|a, b| belong_together(*a, *b))
            .map(String::from_iter)
            .collect();
        words.extend(singles.windows(2).map(<[String]>::concat));
        if singles.len() == 1 || unspaced == Unspaced::PairsAndSingles {
            words.extend(singles);
        }
    }
    words
}

/// Recognises what one writer of a word puts in and another leaves out: the vowel points of Hebrew
/// and Arabic, the joiners, and the selectors of a glyph's variant.
fn is_optional(c: char) -> bool {
    let is_point = is_combining_mark(c) && matches!(c, '\u{591}'..='\u{6ff}');
    let is_joiner = matches!(c, '\u{200c}' | '\u{200d}');
    let is_selector = matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}');
    is_point || is_joiner || is_selector
}

/// Whether no word can end between these two. Pairs of bare Thai letters would match almost
/// anything.
fn belong_together(first: char, second: char) -> bool {
    let is_leading_vowel = matches!(first, 'เ'..='ไ' | 'ເ'..='ໄ');
    // These put the next consonant below the last, in Khmer, Myanmar and Tai Tham.
    let is_stacker = matches!(first, '\u{17d2}' | '\u{1039}' | '\u{1a60}');
    let is_trailing_vowel = matches!(second, 'ะ' | 'า' | 'ๅ' | 'ະ' | 'າ');
    is_leading_vowel || is_stacker || is_trailing_vowel || is_combining_mark(second)
}

/// Recognises the scripts that put no space between words, and Hangul, whose words run on into
/// their particles. Tibetan needs no place here, since a dot ends each of its syllables.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{1950}'..='\u{1aaf}' // Tai Le, New Tai Lue, Buginese and Tai Tham
        | '\u{1b00}'..='\u{1b7f}' // Balinese
        | '\u{3005}' // The sign that repeats a Han character
        | '\u{3040}'..='\u{312f}' // Kana and Bopomofo
        | '\u{31f0}'..='\u{31ff}' // More Kana
        | '\u{3400}'..='\u{a48f}' // Han and Yi
        | '\u{a980}'..='\u{a9ff}' // Javanese, and more of Myanmar
        | '\u{aa60}'..='\u{aadf}' // More of Myanmar, and Tai Viet
        | '\u{ac00}'..='\u{d7af}' // Hangul
        | '\u{f900}'..='\u{faff}' // More Han
        | '\u{20000}'..='\u{323af}' // Rare Han
    )
}
