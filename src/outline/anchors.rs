//! Which dates may open an entry. The others are mentioned in passing, or add up the entries below them.

use std::ops::Range;

use super::{page::Page, units::Section};
use crate::profile::schema::folded_words;

/// A clause of more words describes, and does not name.
const MAX_NAME_WORDS: usize = 6;
/// So many words before a year may belong to its date, as a season that the profile lacks does.
const MAX_DATE_WORDS: usize = 2;

/// The units of one section that have such a date.
pub fn dated_anchors(page: &Page, part: Range<usize>) -> Vec<usize> {
    let dated: Vec<_> = part.filter(|at| page.units[*at].period.is_some() && page.units[*at].topic.is_none()).collect();
    let is_plain = |at: &&usize| !page.units[**at].is_detail() || is_in_own_cell(page, **at);
    let plain: Vec<_> = dated.iter().filter(is_plain).collect();
    let has_plain_ranges = plain.iter().any(|at| page.units[**at].has_range());
    let opens_plainly = plain.first().copied() == dated.first();
    // Where most dates are set off from the words, one that is not needs more to be an entry's.
    let set_off = dated.iter().filter(|at| is_set_off(page, **at)).count();
    let is_named = |at: usize| page.names_an_item(at) && !touches_word(around(page, at).0);
    let looks_like_entry = |at: usize| has_short_clauses(page, at) && (page.units[at].has_range() || is_named(at));
    let is_odd = |at: usize| 2 * set_off > dated.len() && !is_set_off(page, at) && !looks_like_entry(at);
    let is_anchor = |at: &usize| {
        is_in_own_cell(page, *at) || !(is_odd(*at) || is_aside(page, *at, has_plain_ranges, opens_plainly))
    };
    let anchors: Vec<_> = dated.iter().copied().filter(is_anchor).collect();
    let is_kept = |index: &usize| !is_total(page, anchors[*index], &anchors[index + 1..]);
    (0..anchors.len()).filter(is_kept).map(|index| anchors[index]).collect()
}

/// The text of a unit before and after its period.
fn around<'a>(page: &Page<'a>, at: usize) -> (&'a str, &'a str) {
    let unit = &page.units[at];
    let period = unit.period.as_ref().map_or(unit.content.clone(), |period| period.span.clone());
    (&page.text[unit.content.start..period.start], &page.text[period.end..unit.content.end])
}

pub fn is_in_own_cell(page: &Page, at: usize) -> bool {
    let (before, after) = around(page, at);
    (before.ends_with('\t') && (after.is_empty() || after.starts_with('\t')))
        || (before.is_empty() && after.starts_with('\t'))
}

/// Whether a unit's date has a cell of its own, is at the start of the line, or stands in a marked heading.
fn is_set_off(page: &Page, at: usize) -> bool {
    let unit = &page.units[at];
    let (before, after) = around(page, at);
    let is_alone = before.split_whitespace().count() <= MAX_DATE_WORDS && !before.contains(',') && after.is_empty();
    let leads_line = folded_words(before).iter().all(|word| word.len() == 1 || page.policy.links.has(word)) || is_alone;
    unit.opens_line && (unit.rank > 0 || leads_line || is_in_own_cell(page, at))
}

/// Whether only a space parts a date from the words before it.
fn touches_word(before: &str) -> bool {
    before.strip_suffix(' ').is_some_and(|before| before.ends_with(char::is_alphanumeric))
}

fn has_short_clauses(page: &Page, at: usize) -> bool {
    page.clauses(at).iter().all(|clause| page.words(clause.span.clone()).len() <= MAX_NAME_WORDS)
}

fn is_aside(page: &Page, at: usize, has_plain_ranges: bool, opens_plainly: bool) -> bool {
    let unit = &page.units[at];
    let (before, after) = around(page, at);
    let is_known = unit.section != Section::Unknown;
    let in_passing = is_in_passing(page, at);
    let is_short = has_short_clauses(page, at);
    let is_named = is_short && page.names_an_item(at);
    if unit.is_bullet && opens_plainly && (is_known || has_plain_ranges) {
        // Roles may be bullets under their employer, and a form may give the period a bullet of its own.
        let is_only_date = page.clauses(at).iter().all(|clause| clause.is_label);
        return !(unit.has_range() && (is_named || is_only_date) && !in_passing);
    }
    if unit.has_range() {
        return has_plain_ranges && unit.is_detail() && in_passing && (is_known || unit.is_bullet);
    }
    let is_incidental = (in_passing && unit.is_detail()) || (at < page.opening() && unit.part == 0);
    if !is_known && is_incidental && page.has_dated_section() {
        return true;
    }
    let follows_range = at > 0 && page.units[at - 1].has_range() && !unit.after_gap;
    if follows_range && before.trim_end().ends_with(':') {
        return true;
    }
    let opens_line = unit.opens_line && before.split_whitespace().count() <= MAX_DATE_WORDS && after.trim().is_empty();
    let leads_line = unit.opens_line && !before.contains(char::is_alphanumeric);
    let word_follows = after.strip_prefix(' ').is_some_and(|after| after.starts_with(char::is_alphabetic));
    let is_sure = unit.period.as_ref().is_some_and(|period| period.doubtful_end.is_none());
    let is_remark = unit.is_detail()
        || in_passing
        || !is_short
        || (word_follows && is_sure)
        || (!is_named && (touches_word(before) || !unit.opens_line));
    has_plain_ranges && !opens_line && !leads_line && is_remark
}

/// Whether a small word leads up to a unit's period, as in "won a prize in 2020".
fn is_in_passing(page: &Page, at: usize) -> bool {
    let Some(before) = around(page, at).0.strip_suffix(' ') else { return false };
    let word_before = before.rsplit(' ').next().unwrap_or_default();
    let period = page.units[at].period.as_ref().map_or("", |period| &page.text[period.span.clone()]);
    let starts_with_link = period.split(' ').next().is_some_and(|word| page.policy.links.has(word));
    word_before.ends_with(char::is_alphanumeric) && (starts_with_link || word_before.chars().all(char::is_lowercase))
}

/// Whether a period is the sum of those that follow, as over several roles with one employer.
/// Its line can then name them.
fn is_total(page: &Page, at: usize, later: &[usize]) -> bool {
    /// An employer has no more roles.
    const MAX_PARTS: usize = 8;
    let years = |at: usize| {
        let period = page.units[at].period.as_ref().filter(|period| period.end.is_some())?;
        Some((period.start.year, period.last_year().unwrap_or(u16::MAX)))
    };
    let Some((start, end)) = years(at) else { return false };
    let is_within = |part: &(u16, u16)| start <= part.0 && part.1 <= end;
    let parts: Vec<_> = later.iter().take(MAX_PARTS).map_while(|at| years(*at).filter(is_within)).collect();
    let is_covered = parts.iter().any(|part| part.0 == start) && parts.iter().any(|part| part.1 == end);
    let Some(&next) = later.first().filter(|_| is_covered) else { return false };
    // With a description or a title of its own it is an entry, whatever else went on in those years.
    let is_described = (at + 1..next).any(|between| page.units[between].is_bullet);
    let is_named =
        (at..next.saturating_sub(1).max(at + 1)).any(|line| !page.units[line].is_detail() && page.names_an_item(line));
    let has_own_line = !page.clauses(at).is_empty();
    let is_split = parts.len() > 1 || (next == at + 1 && !page.units[next].after_gap && page.names_an_item(next));
    has_own_line && is_split && !is_described && !is_named && !is_named_above(page, at)
}

fn is_named_above(page: &Page, at: usize) -> bool {
    let Some(above) = at.checked_sub(1).filter(|_| !page.units[at].after_gap) else { return false };
    let unit = &page.units[above];
    !unit.is_detail() && !unit.is_heading && unit.period.is_none() && page.names_an_item(above)
}
