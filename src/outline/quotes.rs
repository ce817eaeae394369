//! The quotations within a clause: whole words, weighted toward the text's own boundaries.

use super::{Span, page::Page, weights};
use crate::profile::schema::fold;

const MAX_QUOTE_WORDS: usize = 14;
const APOSTROPHES: [char; 2] = ['\'', '’'];

#[derive(Debug, Clone)]
pub struct Quote {
    pub span: Span,
    /// From the end of the word before it to the start of the word after it, links aside.
    outer: Span,
    start_weight: f32,
    end_weight: f32,
    /// The weight of what is between its edges.
    inner_weight: f32,
}

impl Quote {
    pub fn whole(span: Span) -> Self {
        Self { outer: span.clone(), span, start_weight: 1.0, end_weight: 1.0, inner_weight: 1.0 }
    }

    pub fn weight(&self) -> f32 {
        self.weight_beside(&[])
    }

    /// A break that an earlier quotation has made costs nothing more.
    pub fn weight_beside(&self, taken: &[Span]) -> f32 {
        let start = if taken.iter().any(|span| span.end == self.outer.start) { 1.0 } else { self.start_weight };
        let end = if taken.iter().any(|span| span.start == self.outer.end) { 1.0 } else { self.end_weight };
        start * end * self.inner_weight
    }

    pub fn breaks_a_name(&self) -> bool {
        self.start_weight.min(self.end_weight) <= weights::BREAK_IN_NAME
    }

    /// Whether it starts and ends where a clause does, or at a link.
    pub fn is_phrase(&self) -> bool {
        self.start_weight.min(self.end_weight) >= weights::BREAK_AT_LINK
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Capital,
    Link,
    Plain,
}

pub struct Word {
    pub span: Span,
    pub kind: Kind,
}

impl Page<'_> {
    /// Every quotation within a clause that has at most `max_chars` characters.
    pub(super) fn quotes(&self, clause: Span, in_sentence: bool, max_chars: usize) -> Vec<Quote> {
        let mut words = self.words(clause.clone());
        if in_sentence {
            self.discount_capitals(&mut words);
        }
        let solid: Vec<usize> = (0..words.len()).filter(|at| words[*at].kind != Kind::Link).collect();
        // The weight of a break before each word that is no link, and after the last.
        let inner = solid.array_windows().map(|[left, right]| self.break_weight(&words, *left, *right, in_sentence));
        let breaks: Vec<f32> = [1.0].into_iter().chain(inner).chain([1.0]).collect();
        let mut quotes = Vec::<Quote>::new();
        for first in 0..solid.len() {
            for last in first..solid.len() {
                let span = words[solid[first]].span.start..words[solid[last]].span.end;
                if solid[last] - solid[first] >= MAX_QUOTE_WORDS || self.text[span.clone()].chars().count() > max_chars
                {
                    // A name too long for its field is better cut after a word than lost.
                    if let Some(longest) = quotes.last_mut().filter(|_| first == 0 && !in_sentence) {
                        longest.end_weight = longest.end_weight.max(weights::BREAK_AT_LINK);
                    }
                    break;
                }
                let before = first.checked_sub(1).map_or(clause.start, |before| words[solid[before]].span.end);
                let after = solid.get(last + 1).map_or(clause.end, |after| words[*after].span.start);
                if self.text[span.clone()].contains(char::is_alphabetic) {
                    let (start_weight, end_weight) = (breaks[first], breaks[last + 1]);
                    let inner_weight =
                        if in_sentence { weight_of_length(&words[solid[first]..=solid[last]]) } else { 1.0 };
                    quotes.push(Quote { span, outer: before..after, start_weight, end_weight, inner_weight });
                }
            }
        }
        quotes
    }

    /// A sentence starts with a capital whatever its first word is.
    fn discount_capitals(&self, words: &mut [Word]) {
        for at in 0..words.len() {
            let word = &self.text[words[at].span.clone()];
            let starts_name = words.get(at + 1).is_some_and(|next| next.kind == Kind::Capital);
            let is_one_letter = word.chars().count() == 1;
            if self.policy.links.has(&fold(word)) && !starts_name && (at == 0 || is_one_letter) {
                words[at].kind = Kind::Link;
            }
        }
    }

    fn break_weight(&self, words: &[Word], left: usize, right: usize, in_sentence: bool) -> f32 {
        let at_link = if in_sentence { weights::BREAK_AT_LINK_IN_SENTENCE } else { weights::BREAK_AT_LINK };
        let between = &self.text[words[left].span.end..words[right].span.start];
        let opens_name = words.get(right + 1).is_some_and(|next| next.kind == Kind::Capital);
        match (words[left].kind, words[right].kind) {
            _ if between.trim() == "&" => weights::BREAK_IN_NAME,
            _ if right > left + 1 || between.contains(',') => at_link,
            (Kind::Capital, Kind::Capital) if self.ends_capitals(words, left) => at_link,
            (Kind::Capital, Kind::Capital) => weights::BREAK_IN_NAME,
            (Kind::Plain, Kind::Capital) if in_sentence || opens_name => at_link,
            (Kind::Capital, Kind::Plain) if in_sentence && left > 0 => at_link,
            _ => weights::BREAK_BETWEEN_WORDS,
        }
    }

    /// Whether several words in capitals end at this one, as in "MASTER OF ARTS Hull University".
    fn ends_capitals(&self, words: &[Word], at: usize) -> bool {
        /// A shorter run may be abbreviations.
        const MIN_CAPITALS: usize = 10;
        let (so_far, next) =
            (&self.text[words[0].span.start..words[at].span.end], &self.text[words[at + 1].span.clone()]);
        let in_capitals =
            !so_far.contains(char::is_lowercase) && so_far.matches(char::is_uppercase).count() >= MIN_CAPITALS;
        at > 0 && in_capitals && next.contains(char::is_lowercase)
    }

    pub(super) fn words(&self, clause: Span) -> Vec<Word> {
        let (mut words, mut start) = (Vec::new(), clause.start);
        let (end, in_capitals) = (clause.end, !self.text[clause.clone()].contains(char::is_lowercase));
        for piece in self.text[clause].split_inclusive(char::is_whitespace).flat_map(split_elision) {
            let word = piece.trim_end().trim_end_matches(',');
            let is_elided = word.ends_with(APOSTROPHES) && word.chars().count() == 2;
            let is_link = self.policy.links.has(&fold(word));
            let before_number = self.text[start + piece.len()..].trim_start().starts_with(char::is_numeric);
            let kind = match word.chars().find(|c| c.is_alphanumeric()) {
                None => Kind::Link,
                Some(_) if is_elided => Kind::Link,
                Some(_) if is_link && in_capitals && !words.is_empty() && start + piece.len() < end => Kind::Link,
                // "De Beers" starts with a name, and "De 2019 à 2021" does not.
                Some(first) if is_link && (!first.is_uppercase() || (before_number && words.is_empty())) => Kind::Link,
                Some(first) if first.is_uppercase() || first.is_numeric() => Kind::Capital,
                Some(_) => Kind::Plain,
            };
            if !word.is_empty() {
                words.push(Word { span: start..start + word.len(), kind });
            }
            start += piece.len();
        }
        words
    }
}

/// "l'Institut" is a small word and a name, and "L'Oréal" one name.
fn split_elision(piece: &str) -> impl Iterator<Item = &str> {
    let mut characters = piece.char_indices();
    let is_elided = characters.next().is_some_and(|(_, first)| first.is_lowercase())
        && characters.next().is_some_and(|(_, second)| APOSTROPHES.contains(&second));
    let (small_word, rest) = piece.split_at(if is_elided { characters.offset() } else { 0 });
    [small_word, rest].into_iter().filter(|part| !part.is_empty())
}

fn weight_of_length(words: &[Word]) -> f32 {
    /// As in "delivery driver".
    const USUAL_PLAIN_WORDS: usize = 2;
    let plain = words.iter().filter(|word| word.kind == Kind::Plain).count();
    // A name is most often a field of its own, apart from the words around it.
    let has_name = words.iter().any(|word| word.kind == Kind::Capital);
    let plain_ends =
        [&words[0], &words[words.len() - 1]].iter().filter(|end| has_name && end.kind == Kind::Plain).count();
    let double_links = words.array_windows().filter(|[a, b]| a.kind == Kind::Link && b.kind == Kind::Link).count();
    let doubts = plain.saturating_sub(USUAL_PLAIN_WORDS) + plain_ends + double_links;
    weights::LOOSE_WORD_IN_SENTENCE.powi(doubts as i32)
}
