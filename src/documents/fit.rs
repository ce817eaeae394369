//! Brings a text under a profile's limit by giving up what the profile does not read, and then the layout.

use std::{cmp::Reverse, ops::Range};

use super::{
    layout::{after_bullet, has_year},
    text::collapse,
};
use crate::profile::{
    Profile,
    schema::{Policy, Schema},
};

/// A shorter bullet may be a skill or a degree, and frees little room.
const MIN_BULLET_LETTERS: usize = 40;
/// A shorter line without a bullet may name a position and its employer.
const MIN_PARAGRAPH_LETTERS: usize = 120;
/// With a comma to so few letters, a line is a list of things.
const LETTERS_PER_ITEM: usize = 22;
const MAX_HEADING_WORDS: usize = 4;

/// A text that is as close to the limit as it gets without a cut at its end.
pub struct Fitted {
    pub text: String,
    /// How many bullets and paragraphs were left out.
    pub descriptions_cut: usize,
}

/// `profile` is `None` where only its limit is known.
pub fn fit(text: &str, profile: Option<&Profile>, fits: impl Fn(&str) -> bool) -> Fitted {
    if fits(text) {
        return Fitted { text: text.to_owned(), descriptions_cut: 0 };
    }
    let schema = profile.and_then(|profile| Schema::parse(&profile.schema).ok());
    let skimming = schema.filter(|schema| schema.policy.skim);
    let cuts = skimming.map(|schema| descriptions(text, &schema, &schema.policy)).unwrap_or_default();
    let counts: Vec<_> = (0..cuts.len()).collect();
    let descriptions_cut = counts.partition_point(|count| !fits(&without(text, &cuts[..*count])));
    let shortened = without(text, &cuts[..descriptions_cut]);
    Fitted { text: if fits(&shortened) { shortened } else { collapse(&shortened) }, descriptions_cut }
}

/// As [`fit`], for the profile's own limit.
pub fn fit_to(profile: &Profile, text: &str) -> Fitted {
    let job = &profile.job;
    fit(text, Some(profile), |text| job.input.envelope(text).len() as u64 <= job.spec.limits.max_input_bytes)
}

fn without(text: &str, cuts: &[Range<usize>]) -> String {
    let mut cuts = cuts.to_vec();
    cuts.sort_by_key(|cut| cut.start);
    let (mut kept, mut from) = (String::new(), 0);
    for cut in cuts {
        kept.push_str(&text[from..cut.start]);
        from = cut.end;
    }
    kept + &text[from..]
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// Dated entries, or nothing that the profile knows.
    Entries,
    /// The profile quotes from all of it, as from skills.
    Read,
    /// The profile takes nothing from it, as from publications.
    Unread,
}

/// The descriptions in the order in which they are given up: the end of the longest first, and of two the later.
fn descriptions(text: &str, schema: &Schema, policy: &Policy) -> Vec<Range<usize>> {
    let (mut found, mut place_in_entry) = (Vec::new(), 0);
    let (mut section, mut under_date) = (Section::Entries, false);
    let mut is_marked = false;
    for range in paragraphs(text) {
        let paragraph = text[range.clone()].trim();
        if let Some(opened) = heading(paragraph, schema, policy) {
            (section, under_date, place_in_entry) = (opened, false, 0);
            is_marked = is_marked_heading(paragraph);
            continue;
        }
        let dated = has_year(paragraph);
        // What looked like a heading was a title, such as "Tools Engineer", or a label within an entry.
        if section == Section::Read && !is_marked && paragraph.split('\t').any(is_period_line) {
            section = Section::Entries;
        }
        let is_description = match section {
            // What holds a year may be an entry of its own.
            Section::Entries => under_date && !dated && is_prose(paragraph),
            Section::Read => false,
            Section::Unread => is_prose(paragraph),
        };
        if is_description {
            found.push((place_in_entry, range));
            place_in_entry += 1;
        } else if dated && section == Section::Entries {
            (under_date, place_in_entry) = (true, 0);
        }
    }
    found.sort_by_key(|(place, range)| Reverse((*place, range.start)));
    found.into_iter().map(|(_, range)| range).collect()
}

/// Each line together with those that continue it.
fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let (mut paragraphs, mut start) = (Vec::<Range<usize>>::new(), 0);
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    for line in text.split_inclusive('\n') {
        let (words, end) = (line.trim(), start + line.len());
        let continued = paragraphs.last_mut().filter(|above| {
            let above = &text[(*above).clone()];
            let goes_on = indent(line) > indent(above) || words.starts_with(char::is_lowercase);
            goes_on && above.len() >= MIN_BULLET_LETTERS && !words.is_empty() && after_bullet(words, true).is_none()
        });
        match continued {
            Some(above) => above.end = end,
            None => paragraphs.push(start..end),
        }
        start = end;
    }
    paragraphs
}

/// The section that the paragraph opens, if it is a heading.
fn heading(paragraph: &str, schema: &Schema, policy: &Policy) -> Option<Section> {
    let words = paragraph.trim_start_matches('#');
    let is_marked = is_marked_heading(paragraph);
    let is_short = words.split_whitespace().count() <= MAX_HEADING_WORDS && after_bullet(words, true).is_none();
    if !is_marked && (!is_short || has_year(words)) {
        return None;
    }
    let mut named = schema.properties.iter().filter(|property| property.headings.occur_in(words)).peekable();
    if named.peek().is_some() {
        let all_dated = named.all(|property| property.dated().is_some());
        return Some(if all_dated { Section::Entries } else { Section::Read });
    }
    // An unmarked line with one such word may as well be a title, such as "Project Manager".
    let is_other = policy.other_headings.occur_in(words) && (is_marked || !words.trim().contains(' '));
    if is_other { Some(Section::Unread) } else { is_marked.then_some(Section::Entries) }
}

fn is_marked_heading(paragraph: &str) -> bool {
    paragraph.starts_with("## ") || paragraph.starts_with("# ")
}

fn is_period_line(text: &str) -> bool {
    has_year(text) && text.contains(['-', '–', '—']) && after_bullet(text, true).is_none()
}

fn is_prose(paragraph: &str) -> bool {
    let letters = paragraph.chars().count();
    let least = if after_bullet(paragraph, true).is_some() { MIN_BULLET_LETTERS } else { MIN_PARAGRAPH_LETTERS };
    let is_list = paragraph.matches([',', ';', '|']).count() * LETTERS_PER_ITEM > letters;
    letters >= least && !paragraph.starts_with('#') && !paragraph.contains('\t') && (!is_list || has_year(paragraph))
}
