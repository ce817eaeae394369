//! The lines from which one property of the root is quoted, and what may be quoted from them.

use super::{
    Span,
    offer::{Candidates, Offer, overlap},
    page::Page,
    weights,
};
use crate::profile::schema::{Node, Property, Text, fold};

/// The ways to quote one clause, each with its weight.
pub type Readings = Vec<(Span, f32)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Each clause is an item, and the model is not asked.
    Listed,
    /// Items follow the text's order, and the model may pass clauses over.
    Onward,
    /// One value, or none.
    Single,
}

pub struct Passage<'p> {
    page: &'p Page<'p>,
    /// The units that the model must read to decide.
    pub units: Vec<usize>,
    /// Lines of the property were left out, to bound the model's work.
    pub was_cut: bool,
    /// The field for which `clauses` were found. Any other may take any phrase of the units.
    field: Option<&'p Text>,
    order: Order,
    clauses: Vec<Readings>,
    taken: Vec<Span>,
}

impl<'p> Passage<'p> {
    pub(super) fn new(page: &'p Page<'p>, field: &'p Text, order: Order) -> Self {
        Self {
            page,
            units: Vec::new(),
            was_cut: false,
            field: Some(field),
            order,
            clauses: Vec::new(),
            taken: Vec::new(),
        }
    }

    /// For a property that has no headings, or whose values are the model's own words.
    pub fn whole(page: &'p Page<'p>) -> Self {
        let is_skimmed = |at: &usize| {
            let unit = &page.units[*at];
            page.policy.skim && unit.is_detail() && unit.section.is_dated(page.properties)
        };
        let units = (0..page.units.len()).filter(|at| !is_skimmed(at)).collect();
        Self { page, units, was_cut: false, field: None, order: Order::Single, clauses: Vec::new(), taken: Vec::new() }
    }

    pub(super) fn add(&mut self, unit: usize, clauses: Vec<Readings>) {
        if self.order != Order::Listed && !clauses.is_empty() {
            let heading = self.page.heading_of(unit).filter(|heading| !self.units.contains(heading));
            self.units.extend(heading.into_iter().chain([unit]));
        }
        self.clauses.extend(clauses);
    }

    pub(super) fn count_clauses(&self) -> usize {
        self.clauses.len()
    }

    fn is_prepared_for(&self, field: &Text) -> bool {
        self.field.is_some_and(|own| std::ptr::eq(own, field))
    }

    /// The offers for the next item, and the weight of passing all of them over.
    fn next_items(&self) -> (Vec<Offer>, f32) {
        let text = self.page.text;
        let cursor = self.taken.iter().map(|span| span.end).max().unwrap_or(0);
        let used: Vec<_> = self.taken.iter().map(|span| fold(&text[span.clone()])).collect();
        let is_open = |span: &Span| span.start >= cursor && !used.contains(&fold(&text[span.clone()]));
        let (mut offers, mut passing_over) = (Vec::new(), 1.0);
        for readings in &self.clauses {
            let open: Vec<_> = readings.iter().filter(|(span, _)| is_open(span)).collect();
            offers.extend(open.iter().map(|(span, odds)| Offer::quoting(text, span.clone(), odds * passing_over)));
            if self.order == Order::Listed && !offers.is_empty() {
                return (offers, 0.0);
            }
            passing_over /= 1.0 + open.iter().map(|(_, odds)| *odds).fold(0.0, f32::max);
            if passing_over < weights::NEGLIGIBLE {
                break;
            }
        }
        (offers, passing_over.max(weights::END_OF_LIST))
    }

    fn any_phrase(&self, field: &Text) -> Vec<Offer> {
        let page = self.page;
        let mut offers = Vec::new();
        for &at in &self.units {
            let quotes =
                page.clauses(at).into_iter().flat_map(|clause| page.quotes(clause.span, true, field.max_chars));
            let free = quotes.filter(|quote| !self.taken.iter().any(|used| overlap(used, &quote.span)));
            for quote in free.filter(|quote| field.admits(&page.text[quote.span.clone()])) {
                let weight = if field.only.is_empty() { quote.weight() } else { 1.0 };
                offers.push(Offer::quoting(page.text, quote.span, weight));
            }
        }
        offers
    }

    /// The value of an enum whose cue is nearest to the last quotation.
    fn cued(&self, field: &Property) -> Option<String> {
        let (text, quoted) = (self.page.text, self.taken.last()?);
        let cue_in =
            |word: &str| field.cues.iter().find(|(_, cues)| cues.occur_in(word)).map(|(value, _)| value.clone());
        let starts = || self.clauses.iter().flatten().map(|(span, _)| span.start);
        let line_start = text[..quoted.start].rfind(['\n', '.']).map_or(0, |end| end + 1);
        let first_in_line = starts().filter(|start| *start >= line_start).min().unwrap_or(quoted.start);
        // "Fluent in Urdu and French": where a line opens with a cue, cues come before what they are about.
        if text[line_start..first_in_line].split_whitespace().any(|word| cue_in(word).is_some()) {
            return text[line_start..quoted.start].split_whitespace().rev().find_map(cue_in);
        }
        let next = starts().filter(|start| *start >= quoted.end).min().unwrap_or(text.len());
        // The cue may be on the next line, unless that line has a quotation of its own.
        let mut lines = text[quoted.end..next].split_inclusive('\n');
        let own = lines.next().unwrap_or_default().split([',', ';']).next().unwrap_or_default();
        let below = lines.next().filter(|line| line.ends_with('\n')).unwrap_or_default();
        own.split_whitespace().chain(below.split_whitespace()).find_map(cue_in)
    }
}

impl Candidates for Passage<'_> {
    fn settled(&self, field: &Property) -> Option<String> {
        match &field.node {
            Node::Choice(values) if !field.cues.is_empty() => self.cued(field).or_else(|| values.first().cloned()),
            Node::Text(text) if text.source.is_date() => Some(String::new()),
            _ => None,
        }
    }

    fn offers(&self, field: &Text) -> Vec<Offer> {
        let empty = Offer::unquoted(String::new(), 1.0);
        if !self.is_prepared_for(field) {
            return self.any_phrase(field).into_iter().chain([empty]).collect();
        }
        if self.order != Order::Single {
            return self.next_items().0;
        }
        let readings = self.clauses.iter().flatten();
        readings.map(|(span, weight)| Offer::quoting(self.page.text, span.clone(), *weight)).chain([empty]).collect()
    }

    fn take(&mut self, offer: &Offer) {
        self.taken.extend(offer.span.clone());
    }

    fn end_weight(&self, field: &Text) -> f32 {
        if self.is_prepared_for(field) { self.next_items().1 } else { 1.0 }
    }
}
