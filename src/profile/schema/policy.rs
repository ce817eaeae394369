//! The root's `x-decoding`: what must never be quoted, and the vocabulary with which a text is read.
//! All knowledge of a subject or a language is here, as a profile's data.

use regex::Regex;
use serde::Deserialize;

use super::words::{NamedWords, Words};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// The property that says what was left out: a list of the names of the properties that were cut,
    /// or an enum that takes its second value when any was.
    pub left_out: String,
    /// Lists that any other may name as `@name`.
    #[serde(default)]
    pub(super) words: NamedWords,
    /// The word with which the prompt's examples sort a heading. Without it, only entries are sorted.
    pub heading_label: Option<String>,
    /// What matches can appear in no value. In every pattern, a group narrows the match to itself.
    #[serde(default)]
    pub withhold: Vec<Pattern>,
    pub subject: Option<Subject>,
    pub secret: Option<Secret>,
    /// Whether the descriptions of dated entries go unread.
    #[serde(default)]
    pub skim: bool,
    /// Small words at which a quotation may break, and with which it neither starts nor ends.
    #[serde(default)]
    pub links: Words,
    /// Marks that end a clause, besides punctuation; for scripts that have no spaces.
    pub breaks: Option<Pattern>,
    /// What matches is seldom a field of an entry, as a place or a grade is not.
    #[serde(default)]
    pub remarks: Vec<Pattern>,
    /// Words of headings whose entries belong to no property.
    #[serde(default)]
    pub other_headings: Words,
    /// Words beside a date which say that its entry belongs to no list.
    #[serde(default)]
    pub other_hints: Words,
    /// Words under an unknown heading which say that it belongs to no property.
    #[serde(default)]
    pub other_section_hints: Words,
    /// Words of a form's labels that name no field.
    #[serde(default)]
    pub other_labels: Words,
    /// Words that may stand in any heading or label.
    #[serde(default)]
    pub heading_fillers: Words,
    #[serde(default)]
    pub calendar: Calendar,
}

impl Policy {
    pub(super) fn resolve_words(&mut self) -> Result<(), String> {
        let Calendar { months, present, since, until, fillers } = &mut self.calendar;
        let own = [
            &mut self.links,
            &mut self.other_headings,
            &mut self.other_hints,
            &mut self.other_section_hints,
            &mut self.other_labels,
            &mut self.heading_fillers,
        ];
        let calendar = months.iter_mut().chain([present, since, until, fillers]);
        let secret = self.secret.iter_mut().map(|secret| &mut secret.never);
        own.into_iter().chain(calendar).chain(secret).try_for_each(|words| words.resolve(&self.words))
    }
}

/// The note with which the prompt's examples accept a whole text, as in `document cv`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub label: String,
    pub word: String,
}

/// A question whose answer is never output. None of its words can appear in a value.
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
