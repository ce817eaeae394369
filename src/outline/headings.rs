//! Tells a heading by its words and by how it is set.

use super::{page::Page, units::Section, withheld::is_letter_spaced};
use crate::profile::schema::fold;

const MAX_HEADING_WORDS: usize = 6;
const YEAR_DIGITS: usize = 4;
/// What ends a label at the start of a line.
const LABEL_ENDS: [&str; 8] = [":", "：", "፦", "\t", "  ", " - ", " – ", " — "];

/// A heading, or a label at the start of a line, all of whose words the profile knows.
#[derive(Clone)]
pub struct Known {
    pub section: Section,
    /// In bytes, from the start of the unit's content.
    pub length: usize,
    /// Nothing else is on its line.
    pub is_alone: bool,
}

/// How a line is set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Look {
    pub rank: usize,
    pub in_capitals: bool,
    pub has_colon: bool,
}

impl Look {
    pub fn stands_out(self) -> bool {
        self.rank > 0 || self.in_capitals
    }
}

impl Page<'_> {
    pub(super) fn known_heading(&self, at: usize) -> Option<Known> {
        let line = self.content(at);
        let ends = LABEL_ENDS.into_iter().filter_map(|mark| Some(line.find(mark)? + mark.len()));
        let length = if is_letter_spaced(line) { line.len() } else { ends.min().unwrap_or(line.len()) };
        let words = heading_words(&line[..length]);
        let is_known = |word: &String| {
            self.policy.heading_fillers.has(word)
                || self.policy.other_headings.has(word)
                || self.properties.iter().any(|property| property.headings.has(word))
        };
        let has_year = line[..length].matches(char::is_numeric).count() >= YEAR_DIGITS;
        if words.len() > MAX_HEADING_WORDS || has_year || !words.iter().all(is_known) {
            return None;
        }
        let is_alone = !line[length..].contains(char::is_alphanumeric);
        Some(Known { section: self.section_named_by(&line[..length])?, length, is_alone })
    }

    /// The section that some of a heading's words name.
    pub(super) fn section_named_by(&self, heading: &str) -> Option<Section> {
        let words = heading_words(heading);
        let is_named = |index: &usize| words.iter().any(|word| self.properties[*index].headings.has(word));
        let named = Section::Of((0..self.properties.len()).filter(is_named).collect());
        let names_other = words.iter().any(|word| self.policy.other_headings.has(word));
        // "Volunteer experience" is other, while "Education and awards" still holds degrees.
        let names_two = heading.contains(['&', '/', ',']) || words.iter().any(|word| self.policy.links.has(word));
        if names_other && (named.owners().is_empty() || (named.is_dated(self.properties) && !names_two)) {
            return Some(Section::Other);
        }
        // "Language skills" are languages.
        let closed = named.owners().iter().find(|owner| self.properties[**owner].has_listed_words());
        if let Some(closed) = closed.filter(|_| !names_two) {
            return Some(Section::Of(vec![*closed]));
        }
        (!named.owners().is_empty()).then_some(named)
    }

    pub(super) fn look(&self, at: usize) -> Look {
        let line = &self.text[self.units[at].span.clone()];
        Look {
            rank: self.units[at].rank,
            in_capitals: line.contains(char::is_uppercase) && !line.contains(char::is_lowercase),
            has_colon: line.trim_end_matches([' ', '*']).ends_with([':', '：']),
        }
    }

    /// Whether a unit is a few words alone on their line, as a heading is.
    pub(super) fn is_bare(&self, at: usize) -> bool {
        let (unit, line) = (&self.units[at], self.content(at).trim_end_matches([':', '*', ' ']));
        let has_parts = line.contains(|c: char| c.is_numeric() || "|\t:@•·–—.".contains(c)) || line.contains(" - ");
        // Only a heading that is marked as one may have a comma, as in "Talks, films and books".
        let is_list = unit.rank == 0 && line.contains(',');
        unit.opens_line && !unit.is_detail() && !has_parts && !is_list && heading_words(line).len() <= MAX_HEADING_WORDS
    }
}

/// The folded words before any bracket.
fn heading_words(heading: &str) -> Vec<String> {
    let mut folded = fold(heading.split('(').next().unwrap_or_default());
    if is_letter_spaced(&folded) {
        folded = folded.split("  ").map(|word| word.replace(' ', "")).collect::<Vec<_>>().join(" ");
    }
    folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
