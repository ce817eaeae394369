//! The root's `x-decoding`: what must never be quoted, and the vocabulary with which a text is read.
//! All knowledge of a subject or a language is here, as a profile's data.

use std::collections::HashSet;

use regex::Regex;
use serde::Deserialize;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The enum that takes its second value when something was left out, and else its first.
    pub left_out: String,
    /// What matches can appear in no value. In every pattern, a group narrows the match to itself.
    #[serde(default)]
    pub withhold: Vec<Pattern>,
    pub secret: Option<Secret>,
    /// Whether the descriptions of dated entries go unread.
    #[serde(default)]
    pub skim: bool,
    /// Small words at which a quotation may break, and with which it neither starts nor ends.
    #[serde(default)]
    pub links: Words,
    /// Marks that end a clause, besides punctuation; for scripts that have no spaces.
    pub breaks: Option<Pattern>,
    /// Words of headings whose entries belong to no property.
    #[serde(default)]
    pub other_headings: Words,
    /// Words beside a date which say that its entry belongs to no list.
    #[serde(default)]
    pub other_hints: Words,
    /// Words that may stand in any heading.
    #[serde(default)]
    pub heading_fillers: Words,
    #[serde(default)]
    pub calendar: Calendar,
}

/// A first question. Its answer is never output, and none of its words can appear in a value.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    /// The word with which the prompt's examples ask it.
    pub label: String,
    /// Where this matches, the text states the secret outright and the model is not asked.
    pub stated: Option<Pattern>,
    pub shape: Pattern,
    #[serde(default)]
    pub never: Words,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calendar {
    pub months: [Words; 12],
    /// Words that stand for an end that has not come.
    pub present: Words,
    /// Words before a start that has no end.
    pub since: Words,
    /// Words before an end.
    pub until: Words,
    /// Words that may stand inside a date or a period.
    pub fillers: Words,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        Regex::new(&pattern).map(Self)
    }
}

/// A set of words, written as rows with spaces between the words. Case and accents do not count.
/// `word*` takes any ending, and `*word` is found anywhere inside a word.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Words {
    whole: HashSet<String>,
    starts: Vec<String>,
    parts: Vec<String>,
}

impl From<Vec<String>> for Words {
    fn from(rows: Vec<String>) -> Self {
        let mut words = Self::default();
        for word in rows.iter().flat_map(|row| row.split_whitespace()).map(fold) {
            match (word.strip_prefix('*'), word.strip_suffix('*')) {
                (Some(part), _) => words.parts.push(part.to_owned()),
                (_, Some(start)) => words.starts.push(start.to_owned()),
                _ => _ = words.whole.insert(word),
            }
        }
        words
    }
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.whole.is_empty() && self.starts.is_empty() && self.parts.is_empty()
    }

    /// Whether the set has a word that has been through [`fold`].
    pub fn has(&self, folded: &str) -> bool {
        self.whole.contains(folded)
            || self.starts.iter().any(|start| folded.starts_with(start))
            || self.parts.iter().any(|part| folded.contains(part))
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
        fold(text).split(|c: char| !c.is_alphanumeric()).all(|word| self.has(word))
    }

    pub fn occur_in(&self, text: &str) -> bool {
        !self.is_empty() && fold(text).split(|c: char| !c.is_alphanumeric()).any(|word| self.has(word))
    }
}

/// Lower case without accents, for comparing words.
pub fn fold(text: &str) -> String {
    text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}
