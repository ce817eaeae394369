//! The candidates for the fields of one entry, as each is filled in turn.

use super::{
    Span,
    clauses::item_fields,
    dates::End,
    entries::Entry,
    offer::{Candidates, Offer, overlap},
    page::Page,
    proposals::{Proposal, Proposer},
    quotes::Quote,
    slots::{Place, Slot, slots},
    weights,
};
use crate::profile::schema::{Property, Source, Text};

/// So many entries on either side show the layout of a section.
const NEIGHBOURS: usize = 6;

/// What an entry shows the next of its section: where its fields stood, and a last field that may be shared,
/// as roles share an employer.
#[derive(Clone)]
pub struct Precedent {
    places: Vec<Option<Place>>,
    /// The last quotation, and its unit.
    span: Span,
    unit: usize,
    /// How many lines the entry that first had it has from there to its date.
    lines_above: usize,
    /// How many clauses that entry has.
    names: usize,
}

pub struct EntryFields<'p> {
    page: &'p Page<'p>,
    entry: &'p Entry,
    fields: Vec<&'p Text>,
    slots: Vec<Slot>,
    proposals: Vec<Proposal>,
    shared: Option<Precedent>,
    taken: Vec<Span>,
}

impl<'p> EntryFields<'p> {
    /// The entry `entries[index]` as an item of the list `property`.
    pub fn new(
        page: &'p Page<'p>,
        entries: &'p [Entry],
        index: usize,
        property: usize,
        precedent: Option<&Precedent>,
    ) -> Self {
        let entry = &entries[index];
        let texts = item_fields(&page.properties[property]).iter().filter_map(Property::text);
        let fields: Vec<_> = texts.filter(|field| field.source == Source::Quote).collect();
        let own_slots = slots(page, entry, &[&entry.head[..], &entry.nearby].concat());

        let is_in_section = |unit: usize| page.units[unit].part == page.units[entry.at].part;
        let is_alike = |other: &&Entry| {
            other.at != entry.at && is_in_section(other.at) && other.lines_above() == entry.lines_above()
        };
        let around = entries[index.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS + 1);
        let is_prose = page.units[entry.at].is_sentence;
        let neighbours =
            around.filter(|_| !is_prose).filter(is_alike).map(|other| slots(page, other, &other.head)).collect();
        let before = precedent.filter(|before| is_in_section(before.unit) && !is_prose);
        let places_before = before.map_or(&[][..], |before| &before.places);
        let shared = precedent.filter(|shared| shared.may_serve(page, entry)).cloned();
        let may_share = shared.is_some();
        let proposer =
            Proposer { page, entry, fields: &fields, slots: &own_slots, neighbours, places_before, may_share };
        let mut proposals = proposer.proposals();

        proposals.extend(shared.iter().map(|shared| shared.proposal(entry, &own_slots, fields.len())));
        Self { page, entry, fields, slots: own_slots, proposals, shared, taken: Vec::new() }
    }

    /// The units that the model reads for an entry.
    pub fn units_to_show(page: &Page, entry: &Entry, precedent: Option<&Precedent>) -> Vec<usize> {
        let shared = precedent.filter(|shared| shared.may_serve(page, entry)).map(|shared| shared.unit);
        let context = [page.heading_of(entry.at), entry.header, shared].into_iter().flatten();
        let mut units: Vec<_> = context.chain(entry.head.iter().chain(&entry.nearby).copied()).collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    /// None unless each field was filled.
    pub fn into_precedent(self) -> Option<Precedent> {
        let span = self.taken.last().filter(|_| self.taken.len() == self.fields.len())?.clone();
        let slot_of = |span: &Span| self.slots.iter().find(|slot| overlap(&slot.clause.span, span));
        let places = self.taken.iter().map(|span| slot_of(span).map(|slot| slot.place)).collect();
        if let Some(shared) = self.shared.as_ref().filter(|shared| shared.span == span) {
            return Some(Precedent { places, ..shared.clone() });
        }
        let unit = slot_of(&span)?.unit;
        let lines_above = (unit..self.entry.at).filter(|at| *at == unit || self.entry.head.contains(at)).count();
        Some(Precedent { places, span, unit, lines_above, names: count_names(self.entry, &self.slots) })
    }

    /// The quotations that a field may take beside `taken`, with their weights.
    fn weighted<'s>(&'s self, field: usize, taken: &'s [Span]) -> impl Iterator<Item = (&'s Span, f32)> {
        let is_free = move |span: &Span| !taken.iter().any(|used| overlap(used, span));
        let open = self
            .proposals
            .iter()
            .filter(move |proposal| proposal.weights[field] > 0.0 && is_free(&proposal.quote.span));
        open.map(move |proposal| {
            let passed_over = proposal.slot.map_or(0, |slot| self.count_passed_over(slot, is_free));
            // A field may well follow those that are still to be filled.
            let unexplained = passed_over.saturating_sub(self.fields.len() - 1 - field);
            let by_order = weights::LATER_CLAUSE.powi(unexplained as i32);
            (&proposal.quote.span, proposal.weights[field] * proposal.quote.weight_beside(taken) * by_order)
        })
    }

    /// The unused clauses before a slot on its line, and the earlier lines that start with one.
    fn count_passed_over(&self, slot: usize, is_free: impl Fn(&Span) -> bool) -> usize {
        let unit = self.slots[slot].unit;
        let competes = |other: &&Slot| {
            let is_in_view = other.unit == unit || other.opens_line;
            is_in_view
                && !other.is_remark
                && !other.clause.is_bracketed
                && !self.page.units[other.unit].is_sentence
                && is_free(&other.clause.span)
        };
        self.slots[..slot].iter().filter(competes).count()
    }

    /// The weight of the best that is left for the next field, if this one takes `span`.
    fn weight_of_rest(&self, field: usize, span: Option<&Span>) -> f32 {
        if field + 1 == self.fields.len() {
            return 1.0;
        }
        let taken: Vec<_> = self.taken.iter().chain(span).cloned().collect();
        self.weighted(field + 1, &taken).map(|(_, weight)| weight).fold(weights::EMPTY_FIELD, f32::max)
    }

    fn end_offers(&self) -> Vec<Offer> {
        let Some(period) = &self.entry.period else { return Vec::new() };
        let readings = [(Some(End::On(period.start)), 1.0), (period.doubtful_end, weights::DOUBTFUL_END)];
        readings.into_iter().filter_map(|(end, weight)| Some(Offer::unquoted(end?.to_string(), weight))).collect()
    }
}

impl Candidates for EntryFields<'_> {
    fn settled(&self, field: &Property) -> Option<String> {
        let (text, period) = (field.text()?, self.entry.period.as_ref());
        let date = match text.source {
            Source::Model | Source::Quote => return None,
            Source::End if period.is_some_and(|period| period.doubtful_end.is_some()) => return None,
            Source::Start => period.map(|period| period.start.to_string()),
            Source::End => period.map(|period| period.last().to_string()),
            Source::Year => period.and_then(|period| period.last_year()).map(|year| year.to_string()),
        };
        Some(date.filter(|date| date.len() <= text.max_chars).unwrap_or_default())
    }

    fn offers(&self, text: &Text) -> Vec<Offer> {
        /// Of more quotations, as a long sentence has, the heaviest are offered.
        const MAX_OFFERS: usize = 48;
        if text.source == Source::End {
            return self.end_offers().into_iter().filter(|end| end.text.len() <= text.max_chars).collect();
        }
        let Some(field) = self.fields.iter().position(|field| std::ptr::eq(*field, text)) else { return Vec::new() };
        let mut quotes: Vec<_> = self.weighted(field, &self.taken).collect();
        quotes.sort_by(|a, b| b.1.total_cmp(&a.1));
        let offer = |(span, weight): (&Span, f32)| {
            Offer::quoting(self.page.text, span.clone(), weight * self.weight_of_rest(field, Some(span)))
        };
        let empty = Offer::unquoted(String::new(), weights::EMPTY_FIELD * self.weight_of_rest(field, None));
        quotes.into_iter().take(MAX_OFFERS).map(offer).chain([empty]).collect()
    }

    fn take(&mut self, offer: &Offer) {
        self.taken.extend(offer.span.clone());
    }
}

impl Precedent {
    fn is_lacked_by(&self, entry: &Entry) -> bool {
        entry.lines_above() < self.lines_above
    }

    /// The shared quotation, for the last of so many fields.
    fn proposal(&self, entry: &Entry, slots: &[Slot], fields: usize) -> Proposal {
        let weight = match self.is_lacked_by(entry) {
            true if count_names(entry, slots) < self.names => weights::SHARED_LINE,
            true => weights::SHARED_LINE_DESPITE_OWN,
            false => weights::UNSHARED_LINE,
        };
        let weights = (1..=fields).map(|field| if field == fields { weight } else { 0.0 }).collect();
        Proposal { quote: Quote::whole(self.span.clone()), slot: None, weights }
    }

    fn may_serve(&self, page: &Page, entry: &Entry) -> bool {
        let has_one_clause = || slots(page, entry, &entry.head).len() == 1;
        let is_same_part = page.units[self.unit].part == page.units[entry.at].part;
        is_same_part && !page.units[entry.at].is_sentence && (self.is_lacked_by(entry) || has_one_clause())
    }
}

fn count_names(entry: &Entry, slots: &[Slot]) -> usize {
    slots.iter().filter(|slot| !slot.is_remark && entry.head.contains(&slot.unit)).count()
}
