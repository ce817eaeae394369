//! A text with its units, and which of its bytes may be quoted or shown to the model.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;

use super::{
    Span,
    units::{self, SENTENCE_END, Section, Unit},
    withheld::{MIN_TELLING_BYTES, Withheld, matches},
};
use crate::profile::schema::{Policy, Property, fold, folded_words};

/// The model is shown no more of a unit, and no more can be quoted. It bounds the cost of an endless line.
const MAX_UNIT_BYTES: usize = 600;

static CLAUSE_BREAK: LazyLock<Regex> = LazyLock::new(|| {
    let marks = r#"[\p{Cc}\p{Co}\p{So},;:|()\[\]{}<>*`"“”•·⋅∙●▪■►◦–—→،؛፣፤፦።，、；：。（）｜【】\u{3000}]"#;
    Regex::new(&format!(r"(?m){marks}|\s\s+|[._]{{2,}}|\s[-/@~]+\s|\s[-/@~]+$|[.!?]\s*$|\p{{Han}}( )"))
        .expect("a valid pattern")
});
/// The comma of "Krell, Sauter & Partner", which may be inside a name.
static PARTNERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|\P{L} |\t| \p{Ll}+ )\p{Lu}\p{L}+(,) \p{Lu}\p{L}+ & ").expect("a valid pattern")
});
/// What parts the cells of a line: a tab, a bar, wide space or a row of dots.
pub static CELL_BREAK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\s*(?:[\t|\u{3000}]|\s\s|\.{4,})\s*)+").expect("a valid pattern"));

pub struct Page<'a> {
    pub text: &'a str,
    pub properties: &'a [Property],
    pub policy: &'a Policy,
    pub units: Vec<Unit>,
    pub withheld: Withheld<'a>,
    /// For each byte, whether a quotation may hold it.
    pub(super) open: Vec<bool>,
    /// For each byte, whether one of the policy's patterns withholds it.
    pub(super) private: Vec<bool>,
    /// For each byte, whether the policy takes it for a remark, such as a place.
    pub(super) remarks: Vec<bool>,
    /// The writer's own addresses, folded.
    addresses: String,
    /// How many lines open with each label and go on without a number, as a form's do.
    pub(super) label_counts: HashMap<&'a str, usize>,
}

impl<'a> Page<'a> {
    /// `text` has been through [`reflow`](super::reflow).
    pub fn new(text: &'a str, properties: &'a [Property], policy: &'a Policy) -> Self {
        let withheld = Withheld::new(policy);
        let mut open = vec![true; text.len()];
        let mut private = vec![false; text.len()];
        let breaks = policy.breaks.iter().map(|pattern| &pattern.0).chain([&*CLAUSE_BREAK, &*SENTENCE_END]);
        breaks.flat_map(|pattern| matches(pattern, text)).for_each(|span| open[span].fill(false));
        matches(&PARTNERS, text).for_each(|comma| open[comma].fill(true));
        let mut units = units::divide(text, policy);
        let private_spans = withheld.patterns_in(text);
        let addresses = own_addresses(text, &private_spans);
        for span in private_spans {
            open[span.clone()].fill(false);
            private[span].fill(true);
        }
        for unit in &mut units {
            // A year inside an address is no date. A period may look like a telephone number, and is none.
            let is_in_address = |span: &Span| private[span.start.saturating_sub(1)..span.end].iter().all(|byte| *byte);
            unit.period.take_if(|period| period.end.is_none() && is_in_address(&period.span));
            if let Some(period) = &unit.period {
                private[period.span.clone()].fill(false);
            }
            if unit.content.len() > MAX_UNIT_BYTES {
                let kept = &text[..text.floor_char_boundary(unit.content.start + MAX_UNIT_BYTES)];
                let whole_words = kept.trim_end_matches(char::is_alphanumeric);
                unit.span.end = whole_words.len().max(unit.content.start);
                open[unit.span.end..unit.content.end].fill(false);
            }
        }
        let mut remarks = vec![false; text.len()];
        policy.remarks.iter().flat_map(|pattern| matches(&pattern.0, text)).for_each(|span| remarks[span].fill(true));
        let label_counts = count_labels(text, &units);
        Self { text, properties, policy, units, withheld, open, private, remarks, addresses, label_counts }
    }

    /// Withholds each word of `secret`, wherever it stands.
    pub fn keep_secret(&mut self, secret: &str) {
        self.withheld.add_secret(secret);
        // Among contact details, a word that has part of the secret in it is a handle.
        for at in 0..self.units.len() {
            if self.is_among_contacts(at) {
                self.withheld.add_handles_in(self.content(at));
            }
        }
        for span in self.withheld.secrets_in(self.text) {
            self.open[span].fill(false);
        }
    }

    pub(super) fn content(&self, at: usize) -> &'a str {
        &self.text[self.units[at].content.clone()]
    }

    pub(super) fn has_section(&self, property: usize) -> bool {
        self.units.iter().any(|unit| unit.section.is_of(property))
    }

    pub(super) fn has_dated_section(&self) -> bool {
        self.units.iter().any(|unit| unit.section.is_dated(self.properties))
    }

    pub(super) fn holds_private(&self, at: usize) -> bool {
        self.private[self.units[at].span.clone()].contains(&true)
    }

    /// Whether an address repeats a word of a phrase, as one does its owner's name.
    pub(super) fn is_echoed_in_address(&self, phrase: &str) -> bool {
        folded_words(phrase).iter().any(|word| word.len() >= MIN_TELLING_BYTES && self.addresses.contains(word))
    }

    /// Whether a short line, or one next to it, holds something private.
    pub(super) fn is_among_contacts(&self, at: usize) -> bool {
        let mut around = at.saturating_sub(1)..self.units.len().min(at + 2);
        !self.units[at].is_sentence && around.any(|other| self.holds_private(other))
    }

    /// The heading above a unit.
    pub(super) fn heading_of(&self, at: usize) -> Option<usize> {
        let first = self.units.partition_point(|unit| unit.part < self.units[at].part);
        self.units[first].is_heading.then_some(first)
    }

    /// The number of units before the first entry can start.
    pub(super) fn opening(&self) -> usize {
        let ends_opening = |unit: &Unit| unit.has_range() || unit.section.is_dated(self.properties);
        self.units.iter().position(ends_opening).unwrap_or(self.units.len())
    }

    /// Whether a unit is under no heading, or under one of a single value, such as contact details.
    pub(super) fn is_loose(&self, at: usize) -> bool {
        let unit = &self.units[at];
        let is_single = |property: &usize| self.properties[*property].list().is_none();
        !unit.is_heading && unit.section != Section::Other && unit.section.owners().iter().all(is_single)
    }

    /// Units as the model reads them, a line each: without marks of style, and without what is private,
    /// which costs many tokens and cannot be quoted.
    pub fn excerpt(&self, units: &[usize]) -> String {
        let mut excerpt = String::new();
        for unit in units.iter().map(|at| &self.units[*at]) {
            let characters = self.text[unit.span.clone()].char_indices();
            let shown = characters.filter(|(at, c)| !self.private[unit.span.start + at] && !matches!(c, '*' | '`'));
            let line: String = shown.map(|(_, c)| c).collect();
            let cells = CELL_BREAK.split(line.trim_start_matches([' ', '#']));
            let cells: Vec<_> = cells.filter(|cell| cell.contains(char::is_alphanumeric)).map(str::trim).collect();
            if !cells.is_empty() {
                excerpt.push_str(&cells.join(" | "));
                excerpt.push('\n');
            }
        }
        excerpt
    }
}

/// The folded addresses near the start of a text or near its first e-mail address, without the hosts of such
/// addresses. Other links lead to employers and projects.
fn own_addresses(text: &str, private: &[Span]) -> String {
    const NEAR_BYTES: usize = 300;
    let e_mail = private.iter().filter(|span| text[(*span).clone()].contains('@')).map(|span| span.start).min();
    let is_own = |span: &&Span| [Some(0), e_mail].iter().flatten().any(|start| start.abs_diff(span.start) < NEAR_BYTES);
    let addresses = private.iter().filter(is_own).map(|span| text[span.clone()].trim_start_matches('@'));
    let personal = addresses.filter_map(|address| address.split('@').next()).filter(|part| !part.contains(' '));
    fold(&personal.collect::<Vec<_>>().join(" "))
}

fn count_labels<'a>(text: &'a str, units: &[Unit]) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    for (label, value) in units.iter().filter_map(|unit| text[unit.content.clone()].split_once(':')) {
        if !value.contains(char::is_numeric) {
            *counts.entry(label.trim_matches([' ', '*'])).or_default() += 1;
        }
    }
    counts
}
