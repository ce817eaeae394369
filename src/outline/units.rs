//! Divides a text into units: lines, or the sentences of long lines. A unit has one period at most.

use std::sync::LazyLock;

use regex::Regex;

use super::{Period, Span, dates};
use crate::profile::schema::{Calendar, Policy, Property};

/// A longer line is a paragraph, and is divided into sentences.
const MAX_LINE_CHARS: usize = 160;
const MIN_SENTENCE_WORDS: usize = 5;
/// So many words with no mark between them are a sentence, even without a full stop.
const MIN_RUN_ON_WORDS: usize = 10;
/// With fewer words that lack a capital, a line is a row of names.
const MIN_PLAIN_WORDS: usize = 2;
/// So many with no mark between them are a sentence, however short.
const MIN_RUN_ON_PLAIN_WORDS: usize = 5;
/// A shorter word in capitals may be an abbreviation in a list.
const MIN_HEADING_LETTERS: usize = 6;

/// The marks of a heading, then those of a bullet or a numbered item.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:(#{1,6})\s+)?([•·●▪■►◦➢\u{f0b7}]\s*|(?:[-–*>o+]|(?:[0-9]{1,2}|[IVX]{1,4})[.)])\s+)?")
        .expect("a valid pattern")
});
/// A full stop that ends no abbreviation.
pub static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[\p{L}\p{M}]{5}|\s\p{Ll}{2,}|[\d)])([.!?])\s|([。።؟])").expect("a valid pattern"));

/// What a heading or a label says that a unit is about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Unknown,
    /// These properties of the root, by index.
    Of(Vec<usize>),
    /// Nothing that the schema asks for.
    Other,
}

impl Section {
    pub fn owners(&self) -> &[usize] {
        if let Self::Of(properties) = self { properties } else { &[] }
    }

    pub fn is_of(&self, property: usize) -> bool {
        self.owners().contains(&property)
    }

    /// Whether it holds the entries of a dated list.
    pub fn is_dated(&self, properties: &[Property]) -> bool {
        self.owners().iter().any(|index| properties[*index].dated().is_some())
    }
}

#[derive(Debug, Clone, Default)]
pub struct Unit {
    pub span: Span,
    /// The part after its marks and after a label that names a section.
    pub content: Span,
    pub opens_line: bool,
    pub after_gap: bool,
    pub indent: usize,
    /// The number of `#` before it.
    pub rank: usize,
    pub is_bullet: bool,
    pub is_sentence: bool,
    pub period: Option<Period>,
    /// Counts the headings above it.
    pub part: usize,
    pub section: Section,
    pub is_heading: bool,
    /// What a label such as "Tools:" says of this unit alone.
    pub topic: Option<Section>,
}

impl Unit {
    /// Whether it describes an entry, rather than naming one.
    pub fn is_detail(&self) -> bool {
        self.is_bullet || self.is_sentence
    }

    pub fn has_range(&self) -> bool {
        self.period.as_ref().is_some_and(|period| period.end.is_some())
    }

    pub fn is_about(&self, property: usize) -> bool {
        self.topic.as_ref().unwrap_or(&self.section).is_of(property)
    }
}

pub fn divide(text: &str, policy: &Policy) -> Vec<Unit> {
    let (mut units, mut line_start, mut after_gap) = (Vec::new(), 0, false);
    for line in text.split('\n') {
        let span = line_start..line_start + line.len();
        line_start = span.end + 1;
        if line.contains(char::is_alphanumeric) {
            units.extend(units_of_line(text, span, after_gap, policy));
        }
        // The rule under a table's header is no gap.
        after_gap = !line.contains(|c: char| c.is_alphanumeric() || c == '|');
    }
    units
}

fn units_of_line(text: &str, line: Span, after_gap: bool, policy: &Policy) -> Vec<Unit> {
    let whole = &text[line.clone()];
    let marks = MARKS.captures(whole).expect("every part of the pattern is optional");
    let rank = marks.get(1).map_or(0, |hashes| hashes.len());
    // A heading in capitals may have a number or an ornament.
    let in_capitals =
        !whole.contains(char::is_lowercase) && whole.matches(char::is_uppercase).count() >= MIN_HEADING_LETTERS;
    let is_bullet = rank == 0 && marks.get(2).is_some() && !(after_gap && in_capitals);
    let indent = whole.len() - whole.trim_start().len();
    let mut start = line.start + marks[0].len();
    let mut units = Vec::new();
    for (end, period) in unit_ends(text, start..line.end, &policy.calendar) {
        let opens_line = units.is_empty();
        units.push(Unit {
            span: if opens_line { line.start..end } else { start..end },
            content: start..end,
            opens_line,
            after_gap: after_gap && opens_line,
            indent,
            rank,
            is_bullet,
            is_sentence: is_sentence(&text[start..end], policy),
            period,
            ..Unit::default()
        });
        start = end;
    }
    units
}

fn is_sentence(unit: &str, policy: &Policy) -> bool {
    let unit = unit.trim();
    let count_words = |text: &str| text.split_whitespace().count();
    let is_of_date = |word: &str| policy.calendar.months.iter().any(|names| names.make_up(word));
    let is_plain = |word: &&str| {
        word.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase())
            && !policy.links.has(word)
            && !is_of_date(word)
    };
    let count_plain = |text: &str| text.split_whitespace().filter(is_plain).count();
    let has_stop = unit.ends_with(['.', '!', ';']) && !ends_in_abbreviation(unit);
    let clauses = unit.split([',', ':', '|', '(', '–', '—', '\t', '·', '•']);
    let mut runs = clauses.flat_map(|clause| clause.split("  ")).flat_map(|clause| clause.split(" - "));
    // Only in a script with capitals does their lack say anything.
    let has_case = unit.contains(char::is_lowercase);
    let runs_on = runs
        .any(|run| count_words(run) >= MIN_RUN_ON_WORDS || (has_case && count_plain(run) >= MIN_RUN_ON_PLAIN_WORDS));
    let reads_as_prose = (has_stop && count_words(unit) >= MIN_SENTENCE_WORDS) || runs_on;
    unit.ends_with(['。', '።']) || (reads_as_prose && count_plain(unit) >= MIN_PLAIN_WORDS)
}

fn ends_in_abbreviation(unit: &str) -> bool {
    /// As in "Corp."
    const MAX_ABBREVIATION_CHARS: usize = 5;
    let last = unit.split_whitespace().next_back().unwrap_or_default();
    last.starts_with(char::is_uppercase)
        && last.chars().count() <= MAX_ABBREVIATION_CHARS
        && !SENTENCE_END.is_match(unit)
}

/// Where each of a line's units ends, and its period.
fn unit_ends(text: &str, line: Span, calendar: &Calendar) -> Vec<(usize, Option<Period>)> {
    let all = dates::periods(text, line.clone(), calendar);
    let mut ends = Vec::new();
    if text[line.clone()].chars().count() > MAX_LINE_CHARS || all.len() > 1 {
        ends.extend(SENTENCE_END.find_iter(&text[line.clone()]).map(|stop| line.start + stop.end()));
        let splits_period = |end: &usize| all.iter().any(|period| period.span.start < *end && *end < period.span.end);
        ends.retain(|end| !text[*end..line.end].trim().is_empty() && !splits_period(end));
    }
    let (mut units, mut start) = (Vec::new(), line.start);
    for end in ends.into_iter().chain([line.end]) {
        let within = all.iter().filter(|period| (start..end).contains(&period.span.start));
        units.extend(split_at_periods(text, start..end, within.cloned().collect()));
        start = end;
    }
    units
}

fn split_at_periods(text: &str, sentence: Span, mut periods: Vec<Period>) -> Vec<(usize, Option<Period>)> {
    if periods.iter().any(|period| period.end.is_some()) {
        periods.retain(|period| period.end.is_some());
    }
    let words_before = |period: &Period| text[sentence.start..period.span.start].split_whitespace().count();
    let date_first = periods.first().is_some_and(|first| words_before(first) <= 1);
    let mut units = Vec::new();
    let mut periods = periods.into_iter().peekable();
    while let Some(period) = periods.next() {
        let after = period.span.end;
        let cut = match periods.peek().map(|next| next.span.start.max(after)) {
            Some(next) if date_first => next,
            Some(next) => match text[after..next].find([';', ',', ')']) {
                Some(mark) => after + mark + 1,
                // Of lone dates in one clause, only the last can be the entry's.
                None if period.end.is_none() => continue,
                None => after,
            },
            // "Name (2019 - 2021): a description."
            None if !date_first && text[after..sentence.end].starts_with("):") => after + "):".len(),
            None => sentence.end,
        };
        units.push((cut, Some(period)));
    }
    if units.last().is_none_or(|(cut, _)| *cut < sentence.end) {
        units.push((sentence.end, None));
    }
    units
}
