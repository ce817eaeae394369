//! Divides a text into units (lines, or sentences of long lines), sections and dated entries.
//! It only proposes: the model says what each entry is, and which words fill which field.

use std::sync::LazyLock;

use regex::Regex;

use super::{Period, Section, Span, dates, sections::Sections};
use crate::profile::schema::{Node, Policy, Property};

/// The most lines on either side of its date that can name an entry.
const MAX_HEAD_LINES: usize = 4;
/// A longer line is a paragraph, and is divided into sentences.
const MAX_LINE_CHARS: usize = 160;
const MIN_SENTENCE_WORDS: usize = 5;
/// So many words with no mark between them are a sentence, even without a full stop.
const MIN_RUN_ON_WORDS: usize = 10;

const BULLETS: [char; 11] = ['-', '•', '·', '●', '▪', '■', '►', '–', '◦', '➢', '\u{f0b7}'];

/// A full stop that ends no abbreviation.
pub(super) static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[\p{L}\p{M}]{5}|\s\p{Ll}{2,}|[\d)])([.!?])\s|([。።؟])").expect("a valid pattern"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Blank,
    Heading,
    Bullet,
    Sentence,
    Short,
}

#[derive(Debug, Clone)]
pub struct Unit {
    /// Units follow each other without gaps, and a line's last one has its line break.
    pub span: Span,
    /// The part after a heading or label.
    pub content: Span,
    pub section: Section,
    shape: Shape,
    period: Option<Period>,
}

impl Unit {
    pub fn is_blank(&self) -> bool {
        self.shape == Shape::Blank
    }

    /// Whether it describes an entry, rather than naming one.
    pub fn is_detail(&self) -> bool {
        matches!(self.shape, Shape::Bullet | Shape::Sentence)
    }
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub period: Period,
    pub section: Section,
    /// The unit with its date.
    pub at: usize,
    /// The units that name it, by index.
    pub head: std::ops::Range<usize>,
}

pub struct Outline {
    pub units: Vec<Unit>,
    pub entries: Vec<Entry>,
}

impl Outline {
    pub fn new(text: &str, properties: &[Property], policy: &Policy) -> Self {
        let (mut units, mut sections) = (Vec::<Unit>::new(), Sections::new(properties, policy));
        for line in text.split_inclusive('\n') {
            let start = units.last().map_or(0, |unit| unit.span.end);
            let line = start..start + line.len();
            let after_blank = units.last().is_some_and(|unit| unit.shape == Shape::Blank);
            let has_range =
                dates::periods(text, line.clone(), &policy.calendar).iter().any(|period| period.end.is_some());
            let (section, heading) = sections.next(&text[line.clone()], after_blank, has_range);
            let content = line.start + heading..line.end;
            let is_heading = heading > 0 && !text[content.clone()].contains(char::is_alphanumeric);
            let (mut start, is_bullet) = (line.start, shape(&text[line.clone()]) == Shape::Bullet);
            for (end, period) in divide(text, content.clone(), policy) {
                let shape = match shape(&text[start..end]) {
                    _ if is_heading => Shape::Heading,
                    Shape::Short | Shape::Sentence if is_bullet => Shape::Bullet,
                    shape => shape,
                };
                let content = start.max(content.start)..end;
                units.push(Unit { span: start..end, content, section: section.clone(), shape, period });
                start = end;
            }
        }
        forget_asides(text, &mut units, properties);
        forget_totals(text, &mut units, properties);
        Self { entries: entries(text, &units), units }
    }

    pub fn has_section(&self, property: usize) -> bool {
        self.units.iter().any(|unit| unit.section.is_of(property))
    }
}

fn shape(unit: &str) -> Shape {
    let unit = unit.trim();
    let words = unit.split_whitespace().count();
    if !unit.contains(char::is_alphanumeric) {
        Shape::Blank
    } else if unit.starts_with(BULLETS) || ["* ", "> ", "o "].iter().any(|bullet| unit.starts_with(bullet)) {
        Shape::Bullet
    } else if unit.ends_with(['。', '።'])
        || (unit.ends_with(['.', '!', ';']) && words >= MIN_SENTENCE_WORDS && !ends_in_abbreviation(unit))
        || unit.chars().count() > MAX_LINE_CHARS
        || unit
            .split([',', ':', '|', '(', '-', '–', '—', '\t'])
            .flat_map(|clause| clause.split("  "))
            .any(|clause| clause.split_whitespace().count() >= MIN_RUN_ON_WORDS)
    {
        Shape::Sentence
    } else {
        Shape::Short
    }
}

fn ends_in_abbreviation(unit: &str) -> bool {
    let last = unit.split_whitespace().next_back().unwrap_or_default();
    last.starts_with(char::is_uppercase) && last.chars().count() <= 5 && !SENTENCE_END.is_match(unit)
}

/// The ends of a line's units, each of which has one period at most.
fn divide(text: &str, line: Span, policy: &Policy) -> Vec<(usize, Option<Period>)> {
    let (mut ends, all) = (Vec::new(), dates::periods(text, line.clone(), &policy.calendar));
    if text[line.clone()].chars().count() > MAX_LINE_CHARS || all.len() > 1 {
        ends.extend(SENTENCE_END.find_iter(&text[line.clone()]).map(|stop| line.start + stop.end()));
        let splits_period = |end: &usize| all.iter().any(|period| period.span.start < *end && *end < period.span.end);
        ends.retain(|end| !text[*end..line.end].trim().is_empty() && !splits_period(end));
    }
    let (mut units, mut start) = (Vec::new(), line.start);
    for end in ends.into_iter().chain([line.end]) {
        let mut periods: Vec<_> =
            all.iter().filter(|period| (start..end).contains(&period.span.start)).cloned().collect();
        if periods.iter().any(|period| period.end.is_some()) {
            periods.retain(|period| period.end.is_some());
        }
        let date_first =
            periods.first().is_some_and(|first| text[start..first.span.start].split_whitespace().count() <= 1);
        let mut periods = periods.into_iter().peekable();
        while let Some(period) = periods.next() {
            let after = period.span.end;
            let cut = match periods.peek() {
                Some(next) if date_first => next.span.start.max(after),
                Some(next) => {
                    after + text[after..next.span.start.max(after)].find([';', ',', ')']).map_or(0, |at| at + 1)
                }
                // "Name (2019 - 2021): a description."
                None if !date_first && text[after..end].starts_with("):") => after + 2,
                None => end,
            };
            units.push((cut, Some(period)));
        }
        if units.last().is_none_or(|(cut, _)| *cut < end) {
            units.push((end, None));
        }
        start = end;
    }
    units
}

/// Drops dates that open no entry: those in a description, and lone ones under other headings.
fn forget_asides(text: &str, units: &mut [Unit], properties: &[Property]) {
    let is_plain = |unit: &Unit| !unit.is_detail() && unit.period.as_ref().is_some_and(|period| period.end.is_some());
    let lists_plainly = units.iter().any(|unit| is_plain(unit) && unit.section.is_dated(properties));
    for section in units.chunk_by_mut(|a, b| a.section == b.section) {
        let has_plain_entries = section.iter().any(is_plain);
        for unit in section {
            let Some(period) = &unit.period else { continue };
            let (before, after) = (&text[unit.span.start..period.span.start], &text[period.span.end..unit.span.end]);
            let word_before = before.strip_suffix(' ').and_then(|before| before.rsplit(' ').next()).unwrap_or_default();
            let in_passing = !word_before.is_empty() && word_before.chars().all(char::is_lowercase);
            let amid_words = before.contains(char::is_alphabetic)
                && after.strip_prefix(' ').is_some_and(|after| after.starts_with(char::is_alphabetic));
            let in_sentence = before.split_whitespace().count() > 2 && after.trim_end().ends_with('.');
            let known = unit.section != Section::Unknown;
            let aside = match period.end {
                Some(_) if unit.shape == Shape::Bullet => has_plain_entries && (in_passing || in_sentence),
                Some(_) => has_plain_entries && in_passing && known && unit.is_detail(),
                None if !known && lists_plainly && in_passing && unit.is_detail() => true,
                None if known && !unit.section.is_dated(properties) => true,
                None => has_plain_entries && (unit.shape == Shape::Bullet || in_passing || (known && amid_words)),
            };
            unit.period.take_if(|_| aside);
        }
    }
}

/// Drops a period that is the sum of the next two or more, as over several roles with one employer.
/// Its line can then name them.
fn forget_totals(text: &str, units: &mut [Unit], properties: &[Property]) {
    let names_an_item = |unit: &Unit| {
        let mut first_fields = properties.iter().filter_map(|property| Some(property.list()?.item.first()));
        first_fields.any(|field| matches!(field, Node::Text(field) if field.hints.occur_in(&text[unit.span.clone()])))
    };
    let years = |unit: &Unit| {
        let period = unit.period.as_ref().filter(|period| period.end.is_some())?;
        Some((period.start.year, period.last_year().unwrap_or(u16::MAX)))
    };
    for section in units.chunk_by_mut(|a, b| a.section == b.section) {
        let dated: Vec<_> = section.iter().enumerate().filter_map(|(at, unit)| Some((at, years(unit)?))).collect();
        for (index, &(at, (start, end))) in dated.iter().enumerate() {
            let later = dated[index + 1..].iter().map(|(_, years)| *years);
            let parts: Vec<_> =
                later.take_while(|part| start <= part.0 && part.1 <= end && *part != (start, end)).collect();
            if parts.iter().any(|part| part.0 == start && part.1 > start)
                && parts.iter().any(|part| part.1 == end && part.0 < end)
                && !names_an_item(&section[at])
            {
                section[at].period = None;
            }
        }
    }
}

/// Gives each period the lines around it. Where two entries touch, the second is taken to have as many
/// lines before its date as the first has.
fn entries(text: &str, units: &[Unit]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for (at, unit) in units.iter().enumerate() {
        let Some(period) = unit.period.clone() else { continue };
        let names = |other: &&Unit| {
            let fits = other.shape == Shape::Short || (other.shape == Shape::Bullet && unit.shape == Shape::Bullet);
            fits && other.period.is_none() && other.section == unit.section
        };
        let free = entries.last().map_or(0, |previous| previous.head.end);
        let before = units[free..at].iter().rev().take_while(names).take(MAX_HEAD_LINES).count();
        let mut after = units[at + 1..].iter().take_while(names).count();
        let has_letters = |span: Span| text[span].chars().filter(|c| c.is_alphabetic()).count() > 3;
        let opens_entry =
            !has_letters(unit.span.start..period.span.start) && has_letters(period.span.end..unit.span.end);
        if units.get(at + 1 + after).is_some_and(|next| next.period.is_some()) && !opens_entry {
            after = after.saturating_sub(before);
        }
        if !text[unit.span.clone()].ends_with('\n') {
            after = 0;
        }
        let head = at - before..at + 1 + after.min(MAX_HEAD_LINES);
        entries.push(Entry { period, section: unit.section.clone(), at, head });
    }
    entries
}
