//! Finds the dates and periods in a line, however they are written, and normalises them.

use std::{fmt, sync::LazyLock};

use regex::Regex;

use super::Span;
use crate::profile::schema::{Calendar, fold};

const YEARS: std::ops::Range<u16> = 1940..2060;
/// The most words and marks between a start and its end, as in "- a ce jour".
const MAX_CONNECTORS: usize = 5;

/// A number, one character of a script that has no spaces, a word, or a mark.
static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\d+|[\p{Han}\p{Hangul}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}--\p{Han}]+|\S").expect("a valid pattern")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    pub year: u16,
    pub month: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    On(Date),
    Present,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Period {
    pub span: Span,
    pub start: Date,
    /// None for a date that stands alone.
    pub end: Option<End>,
    /// What follows a lone date and may be its end, or a remark: "2019 - 40 staff", "2019 - sasa".
    pub doubtful_end: Option<End>,
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.year)?;
        self.month.map_or(Ok(()), |month| write!(f, "-{month:02}"))
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::On(date) => date.fmt(f),
            Self::Present => f.write_str("present"),
        }
    }
}

impl Period {
    pub fn last(&self) -> End {
        self.end.unwrap_or(End::On(self.start))
    }

    pub fn last_year(&self) -> Option<u16> {
        if let End::On(date) = self.last() { Some(date.year) } else { None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Lexeme {
    Year(u16),
    /// A number of one or two digits.
    Small(u16),
    Month(u16),
    /// One of `-`, `/` and `.` with no space on either side.
    Joint(char),
    Dash,
    /// A dash that hangs from a date, as in "2019- Director".
    Hanging,
    Apostrophe,
    /// The ideographs that follow a year, a month and a day.
    Unit,
    Present,
    Since,
    Until,
    Filler,
    Mark(char),
    Word,
}

use Lexeme::*;

/// The periods in `text[line]`, in order.
pub fn periods(text: &str, line: Span, calendar: &Calendar) -> Vec<Period> {
    let (lexemes, spans) = lex(text, line, calendar);
    // The lexemes from `free` on belong to no period yet.
    let (mut found, mut at, mut free) = (Vec::<Period>::new(), 0, 0);
    while at < lexemes.len() {
        let Some((length, start, mut end)) = period(&lexemes[at..]) else {
            at += 1;
            continue;
        };
        let lead = (free..at).rfind(|lead| lexemes[*lead] != Filler);
        // A season belongs to its year.
        let first = if at > free && lexemes[at - 1] == Filler { at - 1 } else { at };
        let mut span = spans[first].start..spans[at + length - 1].end;
        let is_plain_word =
            |at: usize| lexemes.get(at) == Some(&Word) && text[spans[at].clone()].starts_with(char::is_lowercase);
        let is_counted = matches!(lexemes[at..at + length], [Year(_), Dash, Small(_)]) && is_plain_word(at + length);
        at += length;
        free = at;
        let mut doubtful_end = end.take_if(|_| is_counted);
        if let (None, [Dash, Word] | [Dash, Word, Mark(')'), ..]) = (end, &lexemes[at..])
            && is_plain_word(at + 1)
        {
            (span.end, doubtful_end) = (spans[at + 1].end, Some(End::Present));
            (at, free) = (at + 2, at + 2);
        }
        match (lead.map(|lead| (lexemes[lead], lead)), found.last_mut()) {
            (Some((Since, lead)), _) if end.is_none() => (span.start, end) = (spans[lead].start, Some(End::Present)),
            // "joined in 2012 and stayed until 2016"
            (Some((Until, _)), Some(open @ Period { end: None, .. })) if end.is_none() && open.start < start => {
                open.end = Some(End::On(start));
                continue;
            }
            _ => {}
        }
        found.push(Period { span, start, end, doubtful_end });
    }
    found
}

fn lex(text: &str, line: Span, calendar: &Calendar) -> (Vec<Lexeme>, Vec<Span>) {
    let lexemes = LEXEME.find_iter(&text[line.clone()]).map(|found| {
        let span = line.start + found.start()..line.start + found.end();
        let tight =
            !text[..span.start].ends_with(char::is_whitespace) && text[span.end..].starts_with(char::is_alphanumeric);
        let (before, after) = (&text[..span.start], &text[span.end..]);
        let hangs = (before.ends_with(char::is_numeric) && after.starts_with(' '))
            || after.starts_with("  ")
            || after.starts_with('\t');
        match classify(found.as_str(), tight, calendar) {
            Dash if hangs => (Hanging, span),
            lexeme => (lexeme, span),
        }
    });
    lexemes.unzip()
}

fn classify(piece: &str, tight: bool, calendar: &Calendar) -> Lexeme {
    let (first, word) = (piece.chars().next().unwrap_or_default(), fold(piece));
    if let Some(month) = (1..).zip(&calendar.months).find_map(|(month, names)| names.has(&word).then_some(month)) {
        return Month(month);
    }
    match first {
        '-' | '/' | '.' if tight => Joint(first),
        '-' | '\u{2010}'..='\u{2015}' | '−' | '－' | '~' | '～' | '〜' | '→' | '>' => Dash,
        '\'' | '’' | '‘' => Apostrophe,
        '年' | '月' | '日' | '년' | '월' | '일' => Unit,
        _ if first.is_numeric() => number(piece),
        _ if calendar.present.has(&word) => Present,
        _ if calendar.since.has(&word) => Since,
        _ if calendar.until.has(&word) => Until,
        _ if calendar.fillers.has(&word) => Filler,
        _ if first.is_alphabetic() => Word,
        _ => Mark(first),
    }
}

fn number(digits: &str) -> Lexeme {
    // In the ASCII, Arabic, Persian and full-width blocks, a digit's value is its last four bits.
    let value = || digits.chars().fold(0, |value, digit| value * 10 + (digit as u16 & 0xf));
    match digits.chars().count() {
        1 | 2 => Small(value()),
        4 if YEARS.contains(&value()) => Year(value()),
        _ => Word,
    }
}

/// The period with which `lexemes` start, and how many of them it takes.
fn period(lexemes: &[Lexeme]) -> Option<(usize, Date, Option<End>)> {
    let on = |year, month| Some(End::On(Date { year, month }));
    // "03/01/2019 - 06/30/2021": the end shows that months come first.
    if let [Small(first @ 1..=12), Joint('/'), Small(_), Joint('/'), Year(year), _, ref end @ ..] = *lexemes
        && let [Small(last @ 1..=12), Joint('/'), Small(13..), Joint('/'), Year(end), ..] = *end
    {
        return Some((11, Date { year, month: Some(first) }, on(end, Some(last))));
    }
    if let Some((length, start)) = date(lexemes) {
        let rest = &lexemes[length..];
        return Some(match (ending(rest), lexemes) {
            // Right-to-left text, and some tables, put the end first.
            (Some((more, End::On(end))), _) if end.year < start.year => (length + more, end, Some(End::On(start))),
            (Some((more, end)), _) => (length + more, start, Some(end)),
            // "2019-21", and "2011/12", which alone is more often two years than December.
            (None, &[Year(year), Joint('-' | '/') | Dash, Small(short), ..]) if length <= 3 && full(short) > year => {
                (3, Date { year, month: None }, on(full(short), None))
            }
            (None, _) => (length, start, None),
        });
    }
    // "June - August 2016", "06-08/2016": the start borrows the end's year.
    if let [Month(month) | Small(month @ 1..=12), rest @ ..] = lexemes
        && let Some((more, End::On(end))) = ending(rest)
        && end.month > Some(*month)
        && (matches!(lexemes[0], Month(_)) || matches!(rest, [Joint('-'), Small(_), ..]))
    {
        return Some((1 + more, Date { month: Some(*month), ..end }, Some(End::On(end))));
    }
    // "03/19 - 06/21" is too weak a sign of a date to count unless it has both ends.
    let (length, start) = short_date(lexemes)?;
    let (more, end) = match &lexemes[length..] {
        [Dash | Hanging | Joint('-') | Until, rest @ ..] if let Some((more, end)) = short_date(rest) => {
            (1 + more, End::On(end))
        }
        rest => ending(rest).filter(|_| rest.len() > 1)?,
    };
    Some((length + more, start, Some(end)))
}

/// The end that follows a start.
fn ending(lexemes: &[Lexeme]) -> Option<(usize, End)> {
    for at in 0..=MAX_CONNECTORS {
        let rest = &lexemes[at..];
        if let Some((length, end)) = date(rest) {
            return Some((at + length, End::On(end)));
        }
        match rest {
            // "End date: 2021"
            [Present, Mark(':'), after @ ..] if date(after).is_some() => {}
            [Present, ..] => {
                let words = rest.iter().rposition(|last| *last == Present).filter(|last| *last <= 2).unwrap_or(0) + 1;
                let tail = usize::from(rest.get(words) == Some(&Apostrophe)) * 2;
                return Some(((at + words + tail).min(lexemes.len()), End::Present));
            }
            [] | [Mark(')' | '）'), ..] if matches!(lexemes[..at], [Dash]) => return Some((at, End::Present)),
            // A month that the profile lacks.
            [Word, Year(_), ..] | [Word, Mark('.'), Year(_), ..] if matches!(lexemes[..at], [Dash | Hanging]) => {}
            // "Q1 2021"
            [Word, Small(1..=4), Year(year), ..] if matches!(lexemes[..at], [Dash | Hanging]) => {
                return Some((at + 3, End::On(Date { year: *year, month: None })));
            }
            _ if at == 1 && lexemes[0] == Hanging && !matches!(rest, [Until | Filler, ..]) => {
                return Some((at, End::Present));
            }
            [Dash | Hanging | Joint(_) | Until | Filler | Apostrophe | Mark('|' | '.' | ':' | '/'), ..] => {}
            _ => return None,
        }
    }
    None
}

fn date(lexemes: &[Lexeme]) -> Option<(usize, Date)> {
    let (length, year, month) = match *lexemes {
        [Year(year), Unit, Small(month @ 1..=12), Unit, Small(_), Unit, ..] => (6, year, Some(month)),
        [Year(year), Unit, Small(month @ 1..=12), Unit, ..] => (4, year, Some(month)),
        [Year(year), Unit, ..] => (2, year, None),
        // The second date of "2019-03/2020" keeps its month.
        [Year(year), Joint('-'), Small(_), Joint('/' | '.'), Year(_), ..] => (1, year, None),
        [Year(year), Joint(a), Small(month @ 1..=12), Joint(b), Small(_), ..] if a == b => (5, year, Some(month)),
        [Year(year), Joint(_), Small(month @ 1..=12), ..] => (3, year, Some(month)),
        [Year(year), Month(month)] | [Year(year), Month(month), Dash | Until | Mark(')' | ':' | '|' | ','), ..] => {
            (2, year, Some(month))
        }
        [Year(year), ..] => (1, year, None),
        [Small(_), Joint(a), Small(month @ 1..=12), Joint(b), Year(year), ..] if a == b => (5, year, Some(month)),
        [Small(month @ 1..=12), Joint(a), Small(_), Joint(b), Year(year), ..] if a == b => (5, year, Some(month)),
        [Small(month @ 1..=12), Joint(_) | Mark('/'), Year(year), ..] => (3, year, Some(month)),
        [Small(_), Filler | Joint('-') | Mark('.'), Month(_), ..] => {
            return date(&lexemes[2..]).map(|(length, date)| (length + 2, date));
        }
        [Small(_), Month(_), ..] => return date(&lexemes[1..]).map(|(length, date)| (length + 1, date)),
        [Month(month), Apostrophe | Joint('-'), Small(short), ..] => (3, full(short), Some(month)),
        [Month(month), Mark('.'), Apostrophe, Small(short), ..] => (4, full(short), Some(month)),
        [Filler, Apostrophe, Small(short), ..] => (3, full(short), None),
        [Month(month), Year(year), ..] => (2, year, Some(month)),
        [Month(month), Joint(_) | Filler | Mark('.' | ',' | '/'), Year(year), ..] => (3, year, Some(month)),
        [Month(month), Small(_) | Mark('.'), Filler | Mark(','), Year(year), ..] => (4, year, Some(month)),
        [Month(month), Small(_) | Mark('.'), Small(_) | Filler, Mark(','), Year(year), ..] => (5, year, Some(month)),
        _ => return None,
    };
    Some((length, Date { year, month }))
}

fn short_date(lexemes: &[Lexeme]) -> Option<(usize, Date)> {
    match *lexemes {
        [Small(month @ 1..=12), Joint('/'), Small(short), ..] => {
            Some((3, Date { year: full(short), month: Some(month) }))
        }
        [Month(month), Small(short), ..] => Some((2, Date { year: full(short), month: Some(month) })),
        [Month(month), Mark('.'), Small(short), ..] => Some((3, Date { year: full(short), month: Some(month) })),
        [Apostrophe, Small(short), ..] => Some((2, Date { year: full(short), month: None })),
        _ => None,
    }
}

/// The year that two digits stand for.
fn full(short: u16) -> u16 {
    if short < 50 { 2000 + short } else { 1900 + short }
}
