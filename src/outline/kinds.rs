//! How likely the layout makes it that an entry belongs to each dated list, or to none.

use super::{clauses::item_fields, entries::Entry, page::Page, units::Section, weights};
use crate::profile::schema::{Property, Text};

/// Each dated list by its index with its weight, and last no list.
pub fn list_weights(page: &Page, entry: &Entry) -> Vec<(Option<usize>, f32)> {
    let lists = (0..page.properties.len()).filter(|index| page.properties[*index].dated().is_some());
    let weighted = lists.map(|list| (Some(list), by_heading(page, entry, list) * by_hints(page, entry, list)));
    weighted.chain([(None, refusal(page, entry))]).collect()
}

fn by_heading(page: &Page, entry: &Entry, list: usize) -> f32 {
    if entry.section.is_of(list) {
        1.0
    } else if !page.has_section(list) {
        // Its heading may have been missed.
        if entry.section.is_dated(page.properties) { weights::OUTSIDE_OWN_SECTION } else { 1.0 }
    } else if entry.section.is_dated(page.properties) {
        weights::AGAINST_HEADING
    } else {
        weights::OUTSIDE_OWN_SECTION
    }
}

fn by_hints(page: &Page, entry: &Entry, list: usize) -> f32 {
    let property = &page.properties[list];
    let is_hinted = |field: &&Text| entry.head.iter().any(|at| field.hints.occur_in(page.content(*at)));
    let hinted_fields = item_fields(property).iter().filter_map(Property::text).filter(is_hinted).count();
    let first_is_hinted = property.first_text().filter(is_hinted).is_some();
    let hints = hinted_fields + usize::from(first_is_hinted);
    weights::ENTRY_HINT.powi(hints as i32)
}

fn refusal(page: &Page, entry: &Entry) -> f32 {
    let unit = &page.units[entry.at];
    let is_hinted = entry.head.iter().any(|at| *at <= entry.at && page.policy.other_hints.occur_in(page.content(*at)));
    // "Maternity Nurse" is no leave, and a sentence may tell of what followed one.
    let is_ambiguous = unit.is_sentence || entry.head.iter().any(|at| page.names_an_item(*at));
    if is_hinted && is_ambiguous && entry.section != Section::Other {
        return weights::REFUSE_UNDATED;
    }
    let is_only_remarks = entry.head.iter().flat_map(|at| page.clauses(*at)).all(|clause| page.is_remark(&clause));
    if is_hinted || entry.section == Section::Other || (is_only_remarks && entry.nearby.is_empty()) {
        return weights::REFUSE_AS_HINTED;
    }
    if entry.section.is_dated(page.properties) {
        let has_dated_neighbours = page.units.iter().any(|other| other.part == unit.part && other.period.is_some());
        return match &entry.period {
            Some(_) if unit.has_range() => weights::REFUSE_PERIOD,
            None if has_dated_neighbours => weights::REFUSE_UNDATED,
            _ => weights::REFUSE_DATE,
        };
    }
    if unit.has_range() {
        weights::REFUSE_DATE
    } else if unit.is_detail() || entry.at < page.opening() {
        weights::REFUSE_IN_PASSING
    } else {
        weights::REFUSE_UNDATED
    }
}
