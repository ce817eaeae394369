//! The ends of the input's long words, which are fed in one batch once the model has begun such a word.
//! A name that takes five tokens then costs two steps, and cannot be misspelt.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use crate::engine::api::Token;

/// A field of at most so many characters holds a name rather than a sentence, whose words the model inflects.
const MAX_NAME_CHARS: usize = 64;
/// How much of a word must have been written: in a name, and after the word that it follows in the input.
const ALONE: Least = Least { tokens: 2, chars: 4 };
const AFTER_NEIGHBOUR: Least = Least { tokens: 1, chars: 3 };

/// In a script without spaces, a run of letters is more than a word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}";
    Regex::new(&format!(r"[\p{{L}}\p{{M}}--[{unspaced}]]+")).expect("a valid pattern")
});

struct Least {
    tokens: usize,
    chars: usize,
}

struct Ending {
    text: String,
    in_names_only: bool,
}

/// Each ending, by the text that leads up to it.
#[derive(Default)]
pub struct Endings(BTreeMap<String, Ending>);

impl Endings {
    /// `tokens` spell `text`.
    pub fn new(text: &str, tokens: &[Token]) -> Self {
        let token_ends = tokens.iter().scan(0, |end, token| {
            *end += token.bytes.len();
            Some(*end)
        });
        let cuts: BTreeSet<_> = token_ends.filter(|end| text.is_char_boundary(*end)).collect();
        let words: BTreeSet<_> = WORD.find_iter(text).map(|word| word.as_str()).collect();
        let begins_one_word = |start: &str| words.range(start..).nth(1).is_none_or(|next| !next.starts_with(start));
        let (mut endings, mut previous) = (BTreeMap::new(), None::<regex::Match<'_>>);
        for word in WORD.find_iter(text) {
            let neighbour = previous.replace(word).filter(|before| is_joint(&text[before.end()..word.start()]));
            let leads = [(Some(word), ALONE), (neighbour, AFTER_NEIGHBOUR)];
            for (lead, least) in leads.into_iter().filter_map(|(lead, least)| Some((lead?, least))) {
                let is_telling = |start: &str| start.chars().count() >= least.chars && begins_one_word(start);
                let mut inside = cuts.range(word.start() + 1..word.end()).skip(least.tokens - 1);
                if let Some(&cut) = inside.find(|cut| is_telling(&text[word.start()..**cut])) {
                    let ending = Ending { text: text[cut..word.end()].to_owned(), in_names_only: lead == word };
                    endings.insert(text[lead.start()..cut].to_owned(), ending);
                }
            }
        }
        Self(endings)
    }

    /// The texts at which to pause a string of at most `max_chars` characters.
    pub fn beginnings(&self, max_chars: usize) -> impl Iterator<Item = &str> {
        self.usable(max_chars).map(|(beginning, _)| beginning.as_str())
    }

    /// The rest of the word with which `string` ends, if it is known and fits.
    pub fn after(&self, string: &str, max_chars: usize) -> Option<&str> {
        let rest = self.usable(max_chars).find_map(|(beginning, ending)| {
            let (before, further) = string.rsplit_once(beginning.as_str())?;
            ending.text.strip_prefix(further).filter(|_| !before.ends_with(char::is_alphanumeric))
        });
        rest.filter(|rest| string.chars().chain(rest.chars()).count() <= max_chars)
    }

    fn usable(&self, max_chars: usize) -> impl Iterator<Item = (&String, &Ending)> {
        self.0.iter().filter(move |(_, ending)| !ending.in_names_only || max_chars <= MAX_NAME_CHARS)
    }
}

fn is_joint(between: &str) -> bool {
    [" ", "-", "'", "’", ", "].contains(&between)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` marks the ends of tokens.
    fn endings(marked: &str) -> Endings {
        let tokens: Vec<_> = marked.split('|').map(|piece| Token { id: 0, bytes: piece.into() }).collect();
        Endings::new(&marked.replace('|', ""), &tokens)
    }

    #[test]
    fn a_name_is_finished_once_its_start_is_unmistakable() {
        let endings = endings("At| L|ark|sp|ur|,| Mar|lo|we| and| Mar|lo|tte");
        assert_eq!(endings.after("Lark", 40), Some("spur"));
        assert_eq!(endings.after("The Larks", 40), Some("pur"));
        for (string, max_chars) in [("L", 40), ("Marlo", 40), ("Larke", 40), ("MeadowLark", 40), ("Lark", 7)] {
            assert_eq!(endings.after(string, max_chars), None, "{string}");
        }
    }

    #[test]
    fn in_a_sentence_a_word_is_finished_only_after_its_neighbour() {
        let endings = endings("Chef| dé|vel|opp|eur");
        assert_eq!(endings.after("Il a dével", 160), None);
        assert_eq!(endings.after("Chef dével", 160), Some("oppeur"));
    }

    #[test]
    fn numbers_and_unspaced_scripts_are_left_to_the_model() {
        assert_eq!(endings("2|0|1|9|4|5| 青|禾|电|子|商|务|担|任").beginnings(40).count(), 0);
    }
}
