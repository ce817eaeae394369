//! The quotations of an entry, each with a weight for each field, before any is taken.

use super::{
    Span,
    entries::Entry,
    page::Page,
    quotes::Quote,
    slots::{Place, Slot},
    weights,
};
use crate::profile::schema::Text;

pub struct Proposal {
    pub quote: Quote,
    /// The index of the slot in which it starts.
    pub slot: Option<usize>,
    pub weights: Vec<f32>,
}

pub struct Proposer<'p> {
    pub page: &'p Page<'p>,
    pub entry: &'p Entry,
    /// The quoted fields, in the order in which they are filled.
    pub fields: &'p [&'p Text],
    pub slots: &'p [Slot],
    /// The slots of other entries of the section, of those that are laid out alike.
    pub neighbours: Vec<Vec<Slot>>,
    /// Where the entry before had each field.
    pub places_before: &'p [Option<Place>],
    /// Whether the last field may be shared with that entry.
    pub may_share: bool,
}

impl Proposer<'_> {
    pub fn proposals(&self) -> Vec<Proposal> {
        let max_chars = self.fields.iter().map(|field| field.max_chars).max().unwrap_or(0);
        let fields = || 0..self.fields.len();
        let mut proposals = Vec::new();
        for (index, slot) in self.slots.iter().enumerate() {
            let by_place: Vec<_> = fields().map(|field| self.weight_of_place(field, slot)).collect();
            let may_break_names = self.may_break_names(slot);
            for quote in self.page.quotes(slot.clause.span.clone(), self.page.units[slot.unit].is_sentence, max_chars) {
                let by_break = match quote.breaks_a_name() {
                    true if self.ends_at_hint(slot, &quote.span) => weights::BREAK_AFTER_HINT,
                    true if !may_break_names => weights::NEEDLESS_BREAK,
                    _ => 1.0,
                };
                // A clause that two fields share is no worse a place for either.
                let is_part = quote.span != slot.clause.span;
                let by_place = |field: usize| if is_part { by_place[field].max(1.0) } else { by_place[field] };
                let weight = |field| by_break * by_place(field) * self.weight_of_words(field, slot, &quote.span);
                let weights = fields().map(weight).collect();
                proposals.push(Proposal { quote, slot: Some(index), weights });
            }
            if let Some(span) = self.joined_with_next(index) {
                let weight = |field: usize| {
                    by_place[field] * self.weight_of_words(field, slot, &span) * self.weight_of_join(field, index)
                };
                let weights = fields().map(weight).collect();
                proposals.push(Proposal { quote: Quote::whole(span), slot: Some(index), weights });
            }
        }
        proposals
    }

    /// Whether a span opens its clause and ends with the first field's last hint, with room for a name after it.
    fn ends_at_hint(&self, slot: &Slot, span: &Span) -> bool {
        /// One word more is a grade or a speciality, as in "Engineer II".
        const MIN_NAME_WORDS: usize = 2;
        let (quoted, rest) = (&self.page.text[span.clone()], &self.page.text[span.end..slot.clause.span.end]);
        let is_hinted = |words: &str| self.fields[0].hints.occur_in(words);
        let has_room = rest.split_whitespace().count() >= MIN_NAME_WORDS && !is_hinted(rest);
        span.start == slot.clause.span.start && has_room && quoted.rsplit(' ').next().is_some_and(is_hinted)
    }

    /// Whether the entry is short of clauses, or this one has the hints of two fields.
    fn may_break_names(&self, slot: &Slot) -> bool {
        let hinted = self.fields.iter().filter(|field| field.hints.occur_in(&self.page.text[slot.clause.span.clone()]));
        let own = self.slots.iter().filter(|slot| !slot.is_remark && self.entry.head.contains(&slot.unit));
        hinted.count() > 1 || own.count() < self.fields.len() || self.page.units[slot.unit].is_sentence
    }

    /// What the other entries of the section have in the same place.
    fn weight_of_place(&self, field: usize, slot: &Slot) -> f32 {
        let same_place = self.neighbours.iter().flatten().filter(|other| other.place == slot.place);
        let vote = |other: &Slot| if other.is_remark { -1 } else { self.hint_balance(field, &other.clause.span) };
        let share = same_place.map(vote).sum::<i32>() as f32 / self.neighbours.len().max(1) as f32;
        let is_as_before = self.places_before.get(field) == Some(&Some(slot.place));
        weights::SAME_PLACE.powf(share) * if is_as_before { weights::PLACE_AS_BEFORE } else { 1.0 }
    }

    /// 1 if a span holds a hint of this field, -1 if of another, and 0 if of both or neither.
    fn hint_balance(&self, field: usize, span: &Span) -> i32 {
        let is_hinted = |index: usize| self.fields[index].hints.occur_in(&self.page.text[span.clone()]);
        let hints_sibling = (0..self.fields.len()).any(|other| other != field && is_hinted(other));
        i32::from(is_hinted(field)) - i32::from(hints_sibling)
    }

    fn weight_of_words(&self, field: usize, slot: &Slot, span: &Span) -> f32 {
        let (quoted, unit) = (&self.page.text[span.clone()], &self.page.units[slot.unit]);
        if !self.fields[field].admits(quoted) {
            return 0.0;
        }
        let hints = self.hint_balance(field, span);
        let is_nearby = self.entry.nearby.contains(&slot.unit);
        if is_nearby && unit.is_detail() && hints <= 0 && !self.page.units[self.entry.at].is_sentence {
            return 0.0;
        }
        let by_label = match &slot.label {
            Some(label) if self.fields[field].labels.occur_in(label) => weights::LABEL,
            Some(label) if self.page.is_known_label(label) => 1.0 / weights::LABEL,
            _ => 1.0,
        };
        let is_first = field == 0;
        let lacks_capital = quoted.starts_with(char::is_lowercase) && !(is_first && unit.is_sentence);
        // "Ltd" alone names nothing, while "Director" does.
        let is_bare_hint = !is_first && self.fields[field].hints.make_up(quoted);
        let signs = [
            (is_nearby, weights::NEARBY_LINE),
            (
                is_first && self.slots.len() == 1 && self.hint_balance(field, &slot.clause.span) < 0,
                weights::SIBLINGS_CLAUSE,
            ),
            (slot.clause.is_bracketed, weights::BRACKETED),
            ((slot.is_remark && hints <= 0) || is_bare_hint, weights::REMARK),
            (lacks_capital && hints <= 0, weights::NO_CAPITAL),
            (slot.clause.follows_closely && self.has_other_home(slot, is_first), weights::AFTER_COMMA),
            (!is_first && self.fields[0].never.occur_in(quoted), weights::ACROSS_FIELDS),
        ];
        let by_signs: f32 = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).product();
        weights::HINT.powi(hints) * by_label * by_signs
    }

    /// Whether another line or cell may hold a field. A plain line below may be a place or a description,
    /// and counts only if `is_lenient`.
    fn has_other_home(&self, slot: &Slot, is_lenient: bool) -> bool {
        self.slots.iter().filter(|other| !other.is_remark && !other.clause.follows_closely).any(|other| {
            let unit = &self.page.units[other.unit];
            if other.unit == slot.unit {
                let is_last =
                    !self.slots.iter().any(|later| later.unit == slot.unit && later.clause.cell > other.clause.cell);
                return other.clause.cell < slot.clause.cell || (other.clause.cell > slot.clause.cell && !is_last);
            }
            let is_placed = self.slots.iter().any(|beside| beside.unit == other.unit && beside.is_remark);
            other.opens_line
                && !unit.is_detail()
                && (is_lenient || other.unit < slot.unit || unit.rank > 0 || is_placed)
        })
    }

    fn joined_with_next(&self, index: usize) -> Option<Span> {
        let (slot, next) = (&self.slots[index], self.slots.get(index + 1)?);
        if !next.clause.follows_closely || next.unit != slot.unit || self.page.units[slot.unit].is_sentence {
            return None;
        }
        let mut span = slot.clause.span.start..next.clause.span.end;
        if next.clause.is_bracketed && !slot.clause.is_bracketed {
            let after_bracket = self.page.text[span.end..].strip_prefix(')')?;
            span.end += ")".len();
            // "BSc (Hons) Physics" goes on after its bracket.
            let follows =
                |rest: &&Slot| after_bracket.starts_with(' ') && rest.clause.span.start == span.end + " ".len();
            span.end = self.slots.get(index + 2).filter(follows).map_or(span.end, |rest| rest.clause.span.end);
        }
        Some(span)
    }

    fn weight_of_join(&self, field: usize, index: usize) -> f32 {
        let (slot, next) = (&self.slots[index], &self.slots[index + 1]);
        let is_only_hints = |slot: &Slot| self.fields[field].hints.make_up(&self.page.text[slot.clause.span.clone()]);
        let names_sibling = |slot: &Slot| self.hint_balance(field, &slot.clause.span) < 0;
        if next.is_remark {
            return weights::JOINED_CLAUSES * weights::REMARK;
        }
        if field > 0 {
            // "MIT (Massachusetts Institute of Technology)" is one name.
            let is_hinted = |slot: &Slot| self.hint_balance(field, &slot.clause.span) > 0;
            let is_spelled_out = next.clause.is_bracketed && is_hinted(next) && !is_hinted(slot);
            return if is_only_hints(next) || is_spelled_out {
                weights::JOINED_TO_HINT
            } else {
                weights::JOINED_CLAUSES
            };
        }
        let sibling_is_elsewhere =
            self.may_share || self.slots.iter().any(names_sibling) || self.has_other_home(slot, false);
        if names_sibling(slot) || names_sibling(next) || !sibling_is_elsewhere {
            weights::JOINED_CLAUSES
        } else if is_only_hints(slot) && self.slots.iter().any(names_sibling) {
            weights::JOINED_TO_HINT
        } else {
            weights::JOINED_BESIDE_SIBLING
        }
    }
}
