//! The ends of the input's long words, which are fed in one batch once the model is plainly copying one:
//! it has written the word before it, and a start that no other word of the input has. With less to go on,
//! it may mean a related word, such as "Cameroun" where the input has "Camerounaise".

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use super::Token;
use crate::profile::schema::fold;

const MIN_START_CHARS: usize = 3;
const JOINTS: [&str; 4] = [" ", "-", "'", "’"];

/// In a script without spaces, a run of letters is more than a word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}";
    Regex::new(&format!(r"[\p{{L}}\p{{M}}--[{unspaced}]]+")).expect("a valid pattern")
});

/// Each ending, by the text that leads up to it.
#[derive(Default)]
pub struct Endings(BTreeMap<String, String>);

impl Endings {
    /// `tokens` spell `text`.
    pub fn new(text: &str, tokens: &[Token]) -> Self {
        let token_ends = tokens.iter().scan(0, |end, token| {
            *end += token.bytes.len();
            Some(*end)
        });
        let cuts: BTreeSet<_> = token_ends.filter(|end| text.is_char_boundary(*end)).collect();
        let words: Vec<_> = WORD.find_iter(text).collect();
        let folded: BTreeSet<_> = words.iter().map(|word| fold(word.as_str())).collect();
        let is_telling = |start: String| {
            let alike = folded.range(start.clone()..).take_while(|word| word.starts_with(&start));
            start.chars().count() >= MIN_START_CHARS && alike.take(2).count() == 1
        };
        let neighbours =
            words.array_windows().filter(|[before, word]| JOINTS.contains(&&text[before.end()..word.start()]));
        let endings = neighbours.filter_map(|[before, word]| {
            let cut = *cuts.range(word.range()).find(|cut| is_telling(fold(&text[word.start()..**cut])))?;
            Some((text[before.start()..cut].to_owned(), text[cut..word.end()].to_owned()))
        });
        Self(endings.collect())
    }

    /// The texts at which to pause the model.
    pub fn beginnings(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The rest of the word with which `string` ends, if it is known and fits.
    pub fn after(&self, string: &str, max_chars: usize) -> Option<&str> {
        let rest = self.0.iter().find_map(|(beginning, ending)| {
            let (before, further) = string.rsplit_once(beginning.as_str())?;
            ending.strip_prefix(further).filter(|_| !before.ends_with(char::is_alphanumeric))
        });
        rest.filter(|rest| string.chars().chain(rest.chars()).count() <= max_chars)
    }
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
    fn a_word_is_finished_after_its_neighbour_and_an_unmistakable_start() {
        let endings = endings("Rue| L|ark|sp|ur|,| Port| Mar|lo|we| and| Mar|lo|tte");
        assert_eq!(endings.after("Rue Lark", 40), Some("spur"));
        assert_eq!(endings.after("In Rue Larks", 40), Some("pur"));
        for string in ["Rue L", "Lark", "Port Marlo", "Rue Larke", "LaRue Lark"] {
            assert_eq!(endings.after(string, 40), None, "{string}");
        }
        assert_eq!(endings.after("Rue Lark", 11), None);
    }

    #[test]
    fn a_related_word_in_capitals_makes_a_start_ambiguous() {
        assert_eq!(endings("COMPTABLE|\n|Service| Com|pt|abilité").after("Service Compt", 40), None);
    }

    #[test]
    fn numbers_and_unspaced_scripts_are_left_to_the_model() {
        assert_eq!(endings("In| |2|0|1|9|4|5| at| 青|禾|电|子|商|务|担|任").beginnings().count(), 0);
    }
}
