//! A line that may be a heading, though the profile does not know its words, and what may stand under it.

use super::{page::Page, units::Section, weights};
use crate::profile::schema::Property;

/// The model sorts a heading by so many of the units under it.
pub const SAMPLE_UNITS: usize = 2;
/// An entry's date is no more units below its heading.
const MAX_DATE_DISTANCE: usize = 6;

pub struct Doubt {
    /// The line, and the first units under it.
    pub units: Vec<usize>,
    pub options: Vec<(Section, f32)>,
}

impl Doubt {
    /// The unit `at`, above the units `below`. If it may be no heading at all, it would go on with `continued`.
    /// The properties in `claimed` have a known heading.
    pub(super) fn new(
        page: &Page,
        at: usize,
        below: impl Iterator<Item = usize>,
        continued: Option<&Section>,
        claimed: &[usize],
    ) -> Self {
        let below: Vec<_> = below.take(MAX_DATE_DISTANCE).collect();
        let sample = &below[..below.len().min(SAMPLE_UNITS)];
        let sample_holds = |holds: &dyn Fn(&str) -> bool| sample.iter().any(|at| holds(page.content(*at)));
        let named = page.section_named_by(page.content(at));
        let has_date = below.iter().any(|at| page.units[*at].period.is_some());
        let is_item = |at: &usize| !page.units[*at].is_sentence && !page.holds_private(*at);
        let looks_listed = continued.is_none() && !has_date && sample.iter().all(is_item);

        let mut options = Vec::new();
        for (index, property) in page.properties.iter().enumerate() {
            let goes_on = continued.is_some_and(|section| section.is_of(index));
            let is_named = named.as_ref().is_some_and(|named| named.is_of(index));
            let mut weight = match (goes_on, claimed.contains(&index)) {
                (true, _) => weights::SECTION_CONTINUES,
                (false, true) => weights::SECTION_REPEATED,
                (false, false) => weights::SECTION_MISSING,
            };
            if is_named {
                weight *= weights::HEADING_WORD;
            }
            let is_hinted = sample_holds(&|line| property.first_text().is_some_and(|field| field.is_hinted_by(line)));
            if is_hinted || (looks_listed && property.list().is_some_and(|list| list.listed)) {
                weight *= weights::SECTION_HINT;
            }
            // Only dates or its words make a heading one of dated entries, and only its words one of a single value.
            let is_possible = if property.dated().is_some() { has_date } else { property.list().is_some() };
            if !property.headings.is_empty() && (is_possible || is_named || goes_on) {
                options.push((Section::Of(vec![index]), weight));
            }
        }
        let is_other =
            named == Some(Section::Other) || sample_holds(&|line| page.policy.other_section_hints.occur_in(line));
        // Losing the only section of a dated list loses most of an answer, so its entries get a hearing of their own.
        let is_needed = |(index, list): (usize, &Property)| {
            let is_hinted = |at: &usize| list.first_text().is_some_and(|field| field.hints.occur_in(page.content(*at)));
            list.dated().is_some()
                && !claimed.contains(&index)
                && !page.has_section(index)
                && below.iter().any(is_hinted)
        };
        let has_range = below.iter().any(|at| page.units[*at].has_range());
        let may_hold_entries = has_range && !is_other && page.properties.iter().enumerate().any(is_needed);
        let refusal = if may_hold_entries { Section::Unknown } else { Section::Other };
        options.push((refusal, if is_other { weights::HEADING_WORD } else { 1.0 }));
        Self { units: [&[at], sample].concat(), options }
    }

    /// What the layout alone makes of it. Where that is not plain, the model is left to sort its entries.
    pub fn by_layout(&self) -> Section {
        let heaviest = self.options.iter().max_by(|a, b| a.1.total_cmp(&b.1));
        heaviest.filter(|(_, weight)| *weight > 1.0).map_or(Section::Unknown, |(section, _)| section.clone())
    }
}
