//! The word lists of a policy.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// The lists of `x-decoding.words`, by name.
pub type NamedWords = HashMap<String, Words>;

/// A set of words, written as rows with spaces between the words. Case and accents do not count.
/// `word*` takes any ending, `*word` is found anywhere inside a word, and `@name` stands for a named list.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Words {
    whole: HashSet<String>,
    starts: Vec<String>,
    parts: Vec<String>,
    /// Named lists that [`Words::resolve`] has yet to add.
    references: Vec<String>,
}

impl From<Vec<String>> for Words {
    fn from(rows: Vec<String>) -> Self {
        let mut words = Self::default();
        for word in rows.iter().flat_map(|row| row.split_whitespace()) {
            if let Some(name) = word.strip_prefix('@') {
                words.references.push(name.to_owned());
            } else if let Some(part) = word.strip_prefix('*') {
                words.parts.push(fold(part));
            } else if let Some(start) = word.strip_suffix('*') {
                words.starts.push(fold(start));
            } else {
                words.whole.insert(fold(word));
            }
        }
        words
    }
}

impl Words {
    pub(super) fn resolve(&mut self, lists: &NamedWords) -> Result<(), String> {
        for name in std::mem::take(&mut self.references) {
            let list = lists.get(&name).ok_or(format!("x-decoding.words has no list @{name}"))?;
            if !list.references.is_empty() {
                return Err(format!("the list @{name} cannot itself name a list"));
            }
            self.whole.extend(list.whole.iter().cloned());
            self.starts.extend_from_slice(&list.starts);
            self.parts.extend_from_slice(&list.parts);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_empty() && self.starts.is_empty() && self.parts.is_empty()
    }

    /// Whether the set has a word that has been through [`fold`].
    pub fn has(&self, folded: &str) -> bool {
        self.whole.contains(folded)
            || self.starts.iter().any(|start| folded.starts_with(start.as_str()))
            || (!self.parts.is_empty() && self.parts.iter().any(|part| folded.contains(part.as_str())))
    }

    /// Where the first word of `text` that is in the set ends.
    pub fn end_of_first(&self, text: &str) -> Option<usize> {
        let mut end = 0;
        text.split_inclusive(' ').find_map(|word| {
            end += word.len();
            self.occur_in(word).then_some(end)
        })
    }

    pub fn make_up(&self, text: &str) -> bool {
        spellings(text).any(|words| !words.is_empty() && words.iter().all(|word| self.has(word)))
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.is_empty() && spellings(text).flatten().any(|word| self.has(&word))
    }
}

/// The words of a text, and again without its dots, so that "Ph.D." is "phd".
fn spellings(text: &str) -> impl Iterator<Item = Vec<String>> {
    let without_dots = text.contains('.').then(|| folded_words(&text.replace('.', "")));
    [folded_words(text)].into_iter().chain(without_dots)
}

pub fn folded_words(text: &str) -> Vec<String> {
    fold(text).split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Lower case without accents, for comparing words.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}
