//! Whether a text that has none of the profile's headings is about its subject at all.

use super::{page::Page, weights};

/// The model judges a text by about so much of its start, and by so many of its periods.
const OPENING_BYTES: usize = 300;
const PERIODS_SHOWN: usize = 2;
/// The words that name an entry are within so many units of its period.
const REACH: usize = 2;
/// More entries than this say no more.
const MAX_TELLING_ENTRIES: usize = 4;

/// The units by which to judge a text, and the weight of its being what the profile reads.
pub fn subject_evidence(page: &Page) -> (Vec<usize>, f32) {
    let all = || 0..page.units.len();
    let ranges: Vec<_> = all().filter(|at| page.units[*at].has_range()).collect();
    let is_named = |at: &&usize| {
        (at.saturating_sub(REACH)..page.units.len().min(**at + REACH)).any(|near| page.names_an_item(near))
    };
    let entries = ranges.iter().filter(is_named).take(MAX_TELLING_ENTRIES).count();
    let by_periods = if ranges.is_empty() { weights::SUBJECT_WITHOUT_PERIOD } else { weights::SUBJECT_WITH_PERIOD };

    let opening = all().take_while(|at| page.units[*at].span.start < OPENING_BYTES);
    let mut units: Vec<_> = opening.chain(ranges.iter().copied().take(PERIODS_SHOWN)).collect();
    units.sort_unstable();
    units.dedup();
    (units, by_periods * weights::SUBJECT_ENTRY.powi(entries as i32))
}
