//! The lines of a list that is not dated. Items that marks set apart under the list's heading need no model;
//! the model picks the others out of their lines.

use std::collections::HashSet;

use super::{
    Span,
    items::{ItemFinder, Line},
    page::Page,
    passage::{Order, Passage},
    units::Section,
};
use crate::profile::schema::{List, Text};

/// The model reads no more for one list.
const MAX_ASKED_BYTES: usize = 700;

/// The items of the list `property` that are plainly listed, and those that the model must decide on.
pub fn list_passages<'p>(page: &'p Page<'p>, property: usize, list: &'p List, field: &'p Text) -> [Passage<'p>; 2] {
    let finder = ItemFinder { page, list, field };
    let mut listed = Passage::new(page, field, Order::Listed);
    let mut doubtful = Vec::new();
    for line in lines(&finder, property) {
        let mut clauses = finder.readings(&line);
        let is_siblings = |(span, _): &(Span, f32)| {
            closed_siblings(&finder).any(|(_, other)| other.only.make_up(&page.text[span.clone()]))
        };
        clauses.retain(|readings| !readings.iter().all(is_siblings));
        let is_plain = clauses.iter().all(|readings| readings.len() == 1) && !finder.is_prose(line.unit);
        if line.is_own && is_plain && (list.listed || !field.only.is_empty()) {
            listed.add(line.unit, clauses);
        } else {
            doubtful.push((line, clauses));
        }
    }
    let mut asked = Passage::new(page, field, Order::Onward);
    let mut asked_bytes = 0;
    for (Line { unit, is_own, .. }, clauses) in doubtful.into_iter().filter(|(_, clauses)| !clauses.is_empty()) {
        if asked_bytes < MAX_ASKED_BYTES && listed.count_clauses() <= list.max_items {
            asked_bytes += page.units[unit].span.len();
            asked.add(unit, clauses);
        } else {
            asked.was_cut |= is_own;
        }
    }
    [listed, asked]
}

/// The lines under the list's heading or label. Without any: the labelled lines within entries, or else those that
/// mention the list or look like it.
fn lines(finder: &ItemFinder, property: usize) -> Vec<Line> {
    let page = finder.page;
    let all = || (0..page.units.len()).filter(|at| !page.units[*at].is_heading);
    let unused = under_unused_headings(finder);
    let is_own = |at: &usize| page.units[*at].is_about(property) || unused.contains(at);
    let own = all().filter(is_own).filter(|at| !belongs_to_sibling(finder, *at));
    let (in_entries, outside): (Vec<_>, Vec<_>) = own.partition(|at| is_label_in_entry(page, property, *at));
    let units = if outside.is_empty() { in_entries } else { outside };
    let lines: Vec<_> =
        units.into_iter().map(|unit| Line { unit, from: page.units[unit].content.start, is_own: true }).collect();
    if lines.iter().any(|line| !finder.readings(line).is_empty()) {
        return lines;
    }
    all().filter_map(|at| mention(finder, property, at)).collect()
}

/// Whether a line such as "Tools: …" is about one entry, and not about the writer.
fn is_label_in_entry(page: &Page, property: usize, at: usize) -> bool {
    let unit = &page.units[at];
    let is_under_entries = unit.section.is_dated(page.properties) && page.has_section(property);
    unit.topic.is_some() && (unit.section == Section::Other || is_under_entries || has_period_below(page, at))
}

fn has_period_below(page: &Page, at: usize) -> bool {
    page.units[at..].iter().take_while(|unit| unit.part == page.units[at].part).any(|unit| unit.has_range())
}

/// The first strings of other lists that take only listed words, such as the names of languages.
fn closed_siblings<'p>(finder: &ItemFinder<'p>) -> impl Iterator<Item = (usize, &'p Text)> {
    let is_open = finder.field.only.is_empty();
    let fields =
        finder.page.properties.iter().enumerate().filter_map(|(index, list)| Some((index, list.first_text()?)));
    fields.filter(move |(_, field)| is_open && !field.only.is_empty())
}

/// The lines under a heading or label of such a list that has none of its words, as with programming languages.
fn under_unused_headings(finder: &ItemFinder) -> HashSet<usize> {
    let page = finder.page;
    let mut unused = HashSet::new();
    for (index, field) in closed_siblings(finder).filter(|_| finder.list.listed) {
        let about: Vec<_> = (0..page.units.len()).filter(|at| page.units[*at].is_about(index)).collect();
        let share_heading =
            |a: &usize, b: &usize| page.units[*a].part == page.units[*b].part && page.units[*b].topic.is_none();
        let has_no_word = |group: &&[usize]| !group.iter().any(|at| field.only.occur_in(page.content(*at)));
        unused.extend(about.chunk_by(share_heading).filter(has_no_word).flatten());
    }
    unused
}

/// Whether a line starts with the words of such a list.
fn belongs_to_sibling(finder: &ItemFinder, at: usize) -> bool {
    let page = finder.page;
    let Some(first) = page.clauses(at).first().map(|first| &page.text[first.span.clone()]) else { return false };
    closed_siblings(finder).any(|(index, field)| {
        field.only.make_up(first) || (page.units[at].is_about(index) && field.only.occur_in(first))
    })
}

/// A line under no heading of the list, from where it may hold items: after "My strengths are", say.
fn mention(finder: &ItemFinder, property: usize, at: usize) -> Option<Line> {
    let (page, unit) = (finder.page, &finder.page.units[at]);
    let is_under_entries = unit.section.is_dated(page.properties);
    let is_of_entry = (unit.has_range() && !unit.is_sentence) || (is_under_entries && unit.is_bullet);
    if is_of_entry || (page.holds_private(at) && !unit.is_sentence) {
        return None;
    }
    let line_from = |offset: usize| Line { unit: at, from: unit.content.start + offset, is_own: false };
    if !finder.field.only.is_empty() {
        return Some(line_from(0));
    }
    let is_unsorted = unit.section == Section::Unknown || (is_under_entries && !has_period_below(page, at));
    if !is_unsorted || unit.topic.is_some() {
        return None;
    }
    let is_first_word = |end: usize| !page.content(at)[..end].trim().contains(' ');
    let is_prose = unit.is_sentence && unit.section == Section::Unknown;
    let mention = page.properties[property].headings.end_of_first(page.content(at));
    let looks_listed =
        finder.list.listed && at >= page.opening() && unit.period.is_none() && finder.is_row_of_items(at);
    mention.filter(|end| is_prose || is_first_word(*end)).or(looks_listed.then_some(0)).map(line_from)
}
