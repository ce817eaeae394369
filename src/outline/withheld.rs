//! What no value may hold: whatever a policy's patterns match, and the words of its secret however they are joined.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::Span;
use crate::profile::schema::{Policy, fold};

const MAX_SECRET_WORDS: usize = 12;
/// A shorter word turns up inside others by chance.
pub const MIN_TELLING_BYTES: usize = 3;
/// Two characters of a script without case.
const MIN_CASELESS_BYTES: usize = 6;

pub static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]+").expect("a valid pattern"));
/// Words that marks make into a handle or the name of a site.
static HANDLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"@?[\p{L}\p{N}-]+(?:[._][\p{L}\p{N}-]{2,})+|@\S+").expect("a valid pattern"));

/// Single letters in a row, as in "N O R A".
static SPACED_LETTERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b\p{L}(?: {1,3}\p{L}\b){2,}").expect("a valid pattern"));

pub struct Withheld<'a> {
    policy: &'a Policy,
    /// The folded words of the secret.
    words: Vec<String>,
    /// The secret as it was written, which counts even if none of its words does.
    phrases: Vec<String>,
    /// A secret that was written letter by letter, so that its words cannot be told apart.
    runs: Vec<String>,
    handles: HashSet<String>,
}

impl<'a> Withheld<'a> {
    pub(super) fn new(policy: &'a Policy) -> Self {
        Self { policy, words: Vec::new(), phrases: Vec::new(), runs: Vec::new(), handles: HashSet::new() }
    }

    /// Initials and links identify nobody.
    pub(super) fn add_secret(&mut self, secret: &str) {
        let words = WORD.find_iter(secret).take(MAX_SECRET_WORDS).map(|word| fold(word.as_str()));
        self.words.extend(words.filter(|word| word.len() > 1 && !self.policy.links.has(word)));
        if secret.contains(' ') {
            self.phrases.push(secret.to_owned());
        }
        if is_letter_spaced(secret) {
            self.runs.push(fold(secret).chars().filter(|c| c.is_alphabetic()).collect());
        }
    }

    /// Notes the words of a line of contact details that are made of the secret's words, or of their starts.
    pub(super) fn add_handles_in(&mut self, line: &str) {
        /// A handle keeps so much of a name.
        const STEM_CHARS: usize = 4;
        let stems = self.words.iter().chain(&self.runs).map(|word| word.chars().take(STEM_CHARS).collect::<String>());
        let stems: HashSet<_> = stems.filter(|stem| stem.len() >= MIN_TELLING_BYTES).collect();
        let cells = line.split(['\t', '|', '•', '·', '(', ')', ':']).map(str::trim);
        for word in cells.filter(|cell| cell.chars().all(char::is_alphanumeric)) {
            let folded = fold(word);
            let echoes = stems.iter().filter(|stem| folded.contains(stem.as_str())).count();
            // "Markham" may be a town, where "markham", "MarkHam" and "Markham7" are not.
            let is_odd = word.starts_with(char::is_lowercase) || word.chars().skip(1).any(|c| !c.is_lowercase());
            if echoes > 1 || (echoes == 1 && is_odd) {
                self.handles.insert(folded);
            }
        }
    }

    /// Whether a value, which need not be a quotation, holds something that is withheld.
    pub fn is_in(&self, value: &str) -> bool {
        !self.patterns_in(value).is_empty() || !self.secrets_in(value).is_empty()
    }

    pub(super) fn patterns_in(&self, text: &str) -> Vec<Span> {
        self.policy.withhold.iter().flat_map(|pattern| matches(&pattern.0, text)).collect()
    }

    pub(super) fn secrets_in(&self, text: &str) -> Vec<Span> {
        let words = WORD.find_iter(text).filter(|word| self.is_secret(word.as_str()));
        let handles = HANDLE.find_iter(text).filter(|handle| self.is_echoed_in(&fold(handle.as_str())));
        let spaced =
            SPACED_LETTERS.find_iter(text).filter(|run| self.is_echoed_in(&fold(&run.as_str().replace(' ', ""))));
        let phrases = self.phrases.iter().flat_map(|phrase| text.match_indices(phrase));
        let phrases = phrases.map(|(at, phrase)| at..at + phrase.len());
        words.chain(handles).chain(spaced).map(|found| found.range()).chain(phrases).collect()
    }

    fn is_echoed_in(&self, folded: &str) -> bool {
        let mut secrets = self.words.iter().chain(&self.runs);
        secrets.any(|secret| secret.len() >= MIN_TELLING_BYTES && folded.contains(secret))
    }

    fn is_secret(&self, word: &str) -> bool {
        let folded = fold(word);
        // Where a script has no case it often has no spaces either, or joins particles to a name.
        let caseless = word.to_lowercase() == word.to_uppercase();
        let is_word = |secret: &String| {
            folded == *secret || (caseless && secret.len() >= MIN_CASELESS_BYTES && folded.contains(secret))
        };
        // A headline may be letter-spaced too.
        let may_be_secret = || self.policy.secret.as_ref().is_some_and(|secret| !secret.never.has(&folded));
        let is_end_of = |run: &String| (run.starts_with(&folded) || run.ends_with(&folded)) && may_be_secret();
        self.words.iter().any(is_word)
            || self.handles.contains(&folded)
            || (folded.len() >= MIN_TELLING_BYTES && self.runs.iter().any(is_end_of))
            || self.is_run_together(&folded)
    }

    /// "idamarlow", "imarlow" and "marlow84", but not "marlowe".
    fn is_run_together(&self, folded: &str) -> bool {
        let letters = folded.trim_end_matches(char::is_numeric);
        let is_other_word = |rest: &str| {
            let is_initial = rest.chars().count() == 1;
            self.words.iter().any(|word| word == rest || (is_initial && word.starts_with(rest)))
        };
        self.words.iter().filter(|word| word.len() >= MIN_TELLING_BYTES).any(|word| {
            let rest = letters.strip_suffix(word).or_else(|| letters.strip_prefix(word));
            rest.is_some_and(|rest| rest.is_empty() || is_other_word(rest))
        })
    }
}

/// Whether a text is written as in "N O R A". Kerning may keep two letters together.
pub fn is_letter_spaced(text: &str) -> bool {
    const MIN_SINGLE_LETTERS: usize = 3;
    let lengths = || text.split_whitespace().map(|piece| piece.chars().count());
    lengths().all(|length| length <= 2) && lengths().filter(|length| *length == 1).count() >= MIN_SINGLE_LETTERS
}

/// Where a pattern matches. If it has groups, the last one that took part stands for the match.
pub fn matches<'t>(pattern: &'t Regex, text: &'t str) -> impl Iterator<Item = Span> + 't {
    pattern.captures_iter(text).filter_map(|groups| Some(groups.iter().flatten().last()?.range()))
}
