//! The spans of a text that may be quoted: whole words within one clause, and nothing that is withheld.
//! Each has a weight, which tilts the model's choice toward the text's own boundaries.

use std::sync::LazyLock;

use regex::Regex;

use super::{Span, entries::SENTENCE_END};
use crate::profile::schema::{Policy, fold};

const MAX_QUOTE_WORDS: usize = 12;
/// So many capitalised words in a row are one name, with no break inside.
const MAX_NAME_WORDS: usize = 4;
const AT_LINK: f32 = 0.6;
const INSIDE_PHRASE: f32 = 0.02;
/// A few words that open a line and end at a colon are usually a label.
const LABEL: f32 = 0.1;
const MAX_LABEL_WORDS: usize = 3;

static CLAUSE_BREAK: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r"[\p{Cc}\p{Co}\p{So},;:|()\[\]{}<>*`•·●▪■►◦–—→،؛፣፤፦።，、；：。（）｜【】]";
    Regex::new(&format!(r"(?m){marks}|\s\s+|[._]{{2,}}|\s[-/@]+\s|^\s*[-#+]+|[.!?]\s*$|\p{{Han}}( )"))
        .expect("a valid pattern")
});
/// The comma of "Krell, Sauter & Partner", which may be inside a name.
static PARTNERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|\P{L} |\t| \p{Ll}+ )\p{Lu}\p{L}+(,) \p{Lu}\p{L}+ & ").expect("a valid pattern")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]+").expect("a valid pattern"));

#[derive(Debug, Clone)]
pub struct Quote {
    pub span: Span,
    /// 0 for a part of a name.
    pub weight: f32,
}

impl Quote {
    /// Whether it is no label, and starts and ends where a clause does or at a link.
    pub fn is_phrase(&self) -> bool {
        self.weight >= AT_LINK * AT_LINK
    }
}

pub struct Quoter<'a> {
    text: &'a str,
    policy: &'a Policy,
    /// For each byte, whether a quotation may hold it.
    open: Vec<bool>,
    /// The folded words of the secret.
    secret: Vec<String>,
    /// The secret as it was written, which counts even if none of its words does.
    phrases: Vec<String>,
}

impl<'a> Quoter<'a> {
    pub fn new(text: &'a str, policy: &'a Policy) -> Self {
        let mut quoter = Self { text, policy, open: vec![true; text.len()], secret: Vec::new(), phrases: Vec::new() };
        let withheld = policy.withhold.iter().map(|pattern| &pattern.0);
        let breaks = policy.breaks.iter().map(|pattern| &pattern.0).chain([&*CLAUSE_BREAK, &*SENTENCE_END]);
        breaks.flat_map(|pattern| matches(pattern, text)).for_each(|span| quoter.close(span));
        matches(&PARTNERS, text).for_each(|comma| quoter.open[comma].fill(true));
        withheld.flat_map(|pattern| matches(pattern, text)).for_each(|span| quoter.close(span));
        quoter
    }

    pub fn close(&mut self, span: Span) {
        self.open[span].fill(false);
    }

    /// Withholds each word of `secret`, wherever it stands. Initials and links identify nobody.
    pub fn keep_secret(&mut self, secret: &str) {
        let telling = |word: &String| word.len() > 1 && !self.policy.links.has(word);
        let words: Vec<_> =
            WORD.find_iter(secret).take(MAX_QUOTE_WORDS).map(|word| fold(word.as_str())).filter(telling).collect();
        self.secret.extend(words);
        self.phrases.extend(secret.contains(' ').then(|| secret.to_owned()));
        for span in self.secrets_in(self.text) {
            self.close(span);
        }
    }

    fn secrets_in(&self, text: &str) -> Vec<Span> {
        // Where a script has no case it often has no spaces either, or joins particles to a name.
        let is_secret = |word: &str| {
            let (folded, caseless) = (fold(word), word.to_lowercase() == word.to_uppercase());
            self.secret
                .iter()
                .any(|secret| folded == *secret || (caseless && secret.len() > 5 && folded.contains(secret)))
        };
        let words = WORD.find_iter(text).filter(|word| is_secret(word.as_str())).map(|word| word.range());
        let phrases = self.phrases.iter().flat_map(|phrase| text.match_indices(phrase));
        words.chain(phrases.map(|(at, phrase)| at..at + phrase.len())).collect()
    }

    /// Whether a value, which need not be a quotation, holds something that is withheld.
    pub fn betrays(&self, value: &str) -> bool {
        self.policy.withhold.iter().any(|pattern| pattern.0.is_match(value)) || !self.secrets_in(value).is_empty()
    }

    /// Every quotation within `region` that has at most `max_chars` characters and touches nothing `used`.
    pub fn quotes(&self, region: Span, used: &[Span], max_chars: usize) -> Vec<Quote> {
        let mut open = self.open[region.clone()].to_vec();
        for span in used.iter().filter(|span| span.start < region.end && region.start < span.end) {
            open[span.start.saturating_sub(region.start)..span.end.min(region.end) - region.start].fill(false);
        }
        let (mut quotes, mut start) = (Vec::new(), region.start);
        for run in open.chunk_by(|a, b| a == b) {
            if run[0] {
                quotes.extend(self.within_clause(start..start + run.len(), max_chars));
            }
            start += run.len();
        }
        quotes
    }

    fn within_clause(&self, clause: Span, max_chars: usize) -> Vec<Quote> {
        let words = self.words(clause.clone());
        let joints = joints(&words);
        let opens_line =
            !self.text[..clause.start].rsplit(['\n', '|']).take(1).any(|lead| lead.contains(char::is_alphanumeric));
        let is_label =
            opens_line && words.len() <= MAX_LABEL_WORDS && self.text[clause.end..].starts_with([':', '：', '፦']);
        let label = match is_label {
            true if self.is_form_label(clause) => 0.0,
            true => LABEL,
            false => 1.0,
        };
        let mut quotes = Vec::new();
        for first in 0..words.len() {
            for last in first..words.len().min(first + MAX_QUOTE_WORDS) {
                let span = words[first].span.start..words[last].span.end;
                let text = &self.text[span.clone()];
                if text.chars().count() > max_chars {
                    break;
                }
                let weight = joints[first] * joints[last + 1] * label;
                let dangles = [first, last].iter().any(|end| words[*end].kind == Kind::Link);
                if !dangles && text.contains(char::is_alphabetic) {
                    quotes.push(Quote { span, weight });
                }
            }
        }
        // A name too long for the field is better cut after a word than lost.
        if quotes.iter().all(|quote| quote.weight == 0.0)
            && let Some(longest) = quotes.iter_mut().take_while(|quote| quote.span.start == words[0].span.start).last()
        {
            longest.weight = label;
        }
        quotes
    }

    /// Whether a label opens several lines that have no date, as a form's does and a name rarely.
    fn is_form_label(&self, label: Span) -> bool {
        let label = self.text[label].trim();
        let values = self.text.lines().filter_map(|line| line.trim_start().strip_prefix(label)?.strip_prefix(':'));
        values.filter(|value| value.contains(char::is_alphabetic) && !value.contains(char::is_numeric)).nth(1).is_some()
    }

    fn words(&self, clause: Span) -> Vec<Word> {
        let (mut words, mut start) = (Vec::new(), clause.start);
        for piece in self.text[clause].split_inclusive(char::is_whitespace) {
            let word = piece.trim_end().trim_end_matches(',');
            let alone = word.len() == piece.len() || self.text[start + piece.len()..].starts_with(char::is_numeric);
            let kind = match word.chars().find(|c| c.is_alphanumeric()) {
                None => Kind::Link,
                // "De Beers" starts with a name, and "De 2019 à 2021" does not.
                Some(first) if (!first.is_uppercase() || alone) && self.policy.links.has(&fold(word)) => {
                    if first.is_uppercase() && !words.is_empty() { Kind::Capital } else { Kind::Link }
                }
                Some(first) if first.is_uppercase() || first.is_numeric() => Kind::Capital,
                Some(_) => Kind::Plain,
            };
            if !word.is_empty() {
                words.push(Word {
                    span: start..start + word.len(),
                    kind,
                    joins: word == "&",
                    has_comma: piece.contains(','),
                });
            }
            start += piece.len();
        }
        words
    }
}

/// Where a pattern matches. If it has groups, the last one that took part stands for the match.
pub fn matches<'t>(pattern: &'t Regex, text: &'t str) -> impl Iterator<Item = Span> + 't {
    pattern.captures_iter(text).filter_map(|groups| Some(groups.iter().flatten().last()?.range()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Capital,
    Link,
    Plain,
}

struct Word {
    span: Span,
    kind: Kind,
    /// It makes one name of its neighbours.
    joins: bool,
    has_comma: bool,
}

/// The weight of a break before each word, and after the last.
fn joints(words: &[Word]) -> Vec<f32> {
    let in_name = |word: &Word| word.kind == Kind::Capital || word.joins;
    let mut joints = Vec::new();
    for run in words.chunk_by(|a, b| in_name(a) && in_name(b) && !a.has_comma) {
        let at_link = joints.len().checked_sub(1).map(|previous: usize| {
            words[previous].kind == Kind::Link
                || run[0].kind == Kind::Link
                || run[0].kind == Kind::Capital && run.len() > 1
        });
        joints.push(at_link.map_or(1.0, |at_link| if at_link { AT_LINK } else { INSIDE_PHRASE }));
        let inside = if run.len() > MAX_NAME_WORDS { INSIDE_PHRASE } else { 0.0 };
        joints.extend(std::iter::repeat_n(inside, run.len() - 1));
    }
    joints.push(1.0);
    joints
}
