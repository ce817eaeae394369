//! The candidates for a single quoted value of the root, such as the writer's town.

use super::{
    clauses::Clause,
    page::Page,
    passage::{Order, Passage, Readings},
    units::Section,
    weights,
};
use crate::profile::schema::Text;

/// The model reads no more lines for one value.
const MAX_LINES: usize = 5;
/// The lines after a text's title that belong to its opening, wherever the title is.
const LINES_UNDER_TITLE: usize = 6;

/// A value is quoted from under its own heading or label, or from the opening.
pub fn value_passage<'p>(page: &'p Page<'p>, property: usize, field: &'p Text) -> Passage<'p> {
    let opening = end_of_opening(page);
    let is_under_title =
        |at: usize| (at.saturating_sub(LINES_UNDER_TITLE)..at).any(|above| page.units[above].rank == 1);
    let is_prose = !page.has_dated_section();
    let may_hold = |at: &usize| {
        let unit = &page.units[*at];
        let is_loose = page.is_loose(*at) || (unit.section == Section::Other && page.is_among_contacts(*at));
        let is_in_opening =
            is_loose && unit.topic.is_none() && (*at < opening || is_under_title(*at) || page.is_among_contacts(*at));
        // A first line with nothing else on it is more often the secret, in a shape that the policy did not foresee.
        let is_title = *at == 0 && page.policy.secret.is_some() && page.clauses(0).len() == 1 && !page.holds_private(0);
        let is_mentioned = || page.properties[property].headings.occur_in(page.content(*at));
        let is_own = unit.is_about(property) && (unit.topic.is_none() || page.is_loose(*at));
        match unit.is_sentence {
            true => page.is_loose(*at) && (is_mentioned() || (is_prose && *at <= opening)),
            false => !unit.is_heading && (is_own || (is_in_opening && !is_title)),
        }
    };
    let readings = |at: usize| (at, line_readings(page, at, property, field));
    let mut lines: Vec<_> = (0..page.units.len()).filter(may_hold).map(readings).collect();
    let heaviest = |readings: &Readings| readings.iter().map(|(_, weight)| *weight).fold(0.0, f32::max);
    lines.retain(|(_, readings)| !readings.is_empty());
    lines.sort_by(|a, b| heaviest(&b.1).total_cmp(&heaviest(&a.1)));
    lines.truncate(MAX_LINES);
    lines.sort_by_key(|(at, _)| *at);

    let mut passage = Passage::new(page, field, Order::Single);
    for (at, readings) in lines {
        passage.add(at, vec![readings]);
    }
    passage
}

/// Without a heading, the opening ends at the gap before the first entry.
fn end_of_opening(page: &Page) -> usize {
    let opening = page.opening();
    let is_entry = page.units.get(opening).is_some_and(|unit| !unit.is_heading && !unit.is_sentence);
    let gap = (0..=opening).rfind(|at| is_entry && page.units[*at].after_gap);
    gap.unwrap_or(opening)
}

fn line_readings(page: &Page, at: usize, property: usize, field: &Text) -> Readings {
    let (unit, headings) = (&page.units[at], &page.properties[property].headings);
    let clauses = page.clauses(at);
    let text_of = |clause: &Clause| &page.text[clause.span.clone()];
    let is_mentioned = headings.occur_in(page.content(at));
    let goes_on = |clause: &Clause| {
        clause.follows_closely && !clause.is_bracketed && !text_of(clause).starts_with(char::is_lowercase)
    };
    let mut readings = Readings::new();
    for (index, clause) in clauses.iter().enumerate() {
        let before = clauses[..index].last();
        let mut weight = if unit.topic.as_ref().is_some_and(|topic| topic.is_of(property)) {
            weights::VALUE_LABELLED
        } else if is_mentioned
            || page.holds_private(at)
            || unit.is_about(property)
            || clauses.get(index + 1).is_some_and(goes_on)
        {
            weights::VALUE_IN_CONTEXT
        } else if page.is_among_contacts(at) {
            weights::VALUE_NEAR_CONTACTS
        } else {
            weights::VALUE_ALONE
        };
        // In "Leeds, England" the second name only places the first.
        let last_end = readings.last().map(|(span, _)| span.end);
        if goes_on(clause) && last_end == before.map(|before| before.span.end) {
            weight *= weights::LATER_CLAUSE;
        }
        // A headline is no value, nor is any part of it, nor what a label says is something else.
        let is_headline = !unit.is_sentence && !is_mentioned && field.never.occur_in(text_of(clause));
        let has_other_label = before.is_some_and(|label| label.is_label && !headings.occur_in(text_of(label)));
        if clause.is_label || is_headline || has_other_label {
            continue;
        }
        for quote in page.quotes(clause.span.clone(), unit.is_sentence || is_mentioned, field.max_chars) {
            let quoted = &page.text[quote.span.clone()];
            let starts_with_label = quoted.split(' ').next().is_some_and(|word| headings.make_up(word));
            let rest =
                [&page.text[clause.span.start..quote.span.start], &page.text[quote.span.end..clause.span.end]].concat();
            let is_handle =
                page.is_among_contacts(at) && quoted.starts_with(char::is_lowercase) && !quoted.contains(' ');
            if !field.admits(quoted) || starts_with_label || is_handle {
                continue;
            }
            if is_code(&rest) || (quote.span.end == clause.span.end && headings.make_up(&rest)) {
                readings.push((quote.span, weight));
            } else if quote.is_phrase() {
                readings.push((quote.span.clone(), weight * quote.weight()));
            }
        }
    }
    readings
}

/// Whether a text is a postal code or the like. A short number is more often a house's, beside its street.
fn is_code(text: &str) -> bool {
    const MIN_CODE_CHARS: usize = 4;
    let length = text.matches(char::is_alphanumeric).count();
    length >= MIN_CODE_CHARS && text.contains(char::is_numeric) && !text.contains(char::is_lowercase)
}
