//! The clauses of a unit: its runs of quotable words, and the marks and labels around them.

use super::{
    Span,
    page::{CELL_BREAK, Page},
};
use crate::profile::schema::{Node, Property, folded_words};

const MAX_LABEL_WORDS: usize = 5;
/// A label that opens so many lines is a form's.
const MIN_FORM_LINES: usize = 2;

#[derive(Debug, Clone)]
pub struct Clause {
    pub span: Span,
    /// Counts the cells before it in its unit.
    pub cell: usize,
    /// Only a comma, a dash or a bracket parts it from the clause before.
    pub follows_closely: bool,
    pub is_bracketed: bool,
    /// It is short and ends at a colon.
    pub is_label: bool,
}

impl Page<'_> {
    /// The clauses of a unit, without its period.
    pub(super) fn clauses(&self, at: usize) -> Vec<Clause> {
        let unit = &self.units[at];
        let mut open = self.open[unit.content.clone()].to_vec();
        if let Some(period) = unit.period.as_ref().filter(|period| period.span.start >= unit.content.start) {
            open[period.span.start - unit.content.start..period.span.end - unit.content.start].fill(false);
        }
        let mut clauses = Vec::<Clause>::new();
        let mut start = unit.content.start;
        for run in open.chunk_by(|a, b| a == b) {
            let span = start..start + run.len();
            start = span.end;
            if run[0] && self.has_own_words(&self.text[span.clone()]) {
                clauses.push(self.clause(trimmed(self.text, span), clauses.last(), unit.content.start));
            }
        }
        clauses
    }

    /// False for "from" or "2/3". A lone capital may be a name, though it is spelled like a link.
    fn has_own_words(&self, run: &str) -> bool {
        if run.trim_end().ends_with(['\'', '’']) && run.trim().chars().count() <= "d'".len() {
            return false;
        }
        let is_own = |word: &String| word.contains(char::is_alphabetic) && !self.policy.links.has(word);
        folded_words(run).iter().any(is_own) || (run.contains(char::is_uppercase) && !run.contains(char::is_lowercase))
    }

    fn clause(&self, span: Span, previous: Option<&Clause>, unit_start: usize) -> Clause {
        let between = &self.text[previous.map_or(unit_start, |previous| previous.span.end)..span.start];
        let cell_breaks = CELL_BREAK.find_iter(between).count();
        let is_bracketed = match between.rfind(['(', '（', ')', '）']) {
            Some(bracket) => between[bracket..].starts_with(['(', '（']),
            None => previous.is_some_and(|previous| previous.is_bracketed),
        };
        let ends_at_colon = self.text[span.end..].trim_start_matches([' ', '*']).starts_with([':', '：', '፦']);
        Clause {
            cell: previous.map_or(0, |previous| previous.cell) + cell_breaks,
            follows_closely: previous.is_some()
                && cell_breaks == 0
                && matches!(between.trim(), "," | "-" | "–" | "—" | "(" | "/"),
            is_bracketed,
            is_label: ends_at_colon && self.text[span.clone()].split_whitespace().count() <= MAX_LABEL_WORDS,
            span,
        }
    }

    pub(super) fn is_remark(&self, clause: &Clause) -> bool {
        self.remarks[clause.span.clone()].iter().all(|byte| *byte)
    }

    /// Whether a clause is the label of a form, and so no value. An employer before a colon is not.
    pub(super) fn is_form_label(&self, clause: &Clause, opens_row: bool) -> bool {
        let label = &self.text[clause.span.clone()];
        let is_repeated = self.label_counts.get(label).is_some_and(|lines| *lines >= MIN_FORM_LINES);
        (clause.is_label && is_repeated) || ((clause.is_label || opens_row) && self.is_known_label(label))
    }

    /// Whether a text has a word of the profile's labels, and otherwise only small words.
    pub(super) fn is_known_label(&self, text: &str) -> bool {
        let fields = || self.properties.iter().flat_map(item_fields).filter_map(Property::text);
        let is_label =
            |word: &String| self.policy.other_labels.has(word) || fields().any(|field| field.labels.has(word));
        let is_small = |word: &String| self.policy.links.has(word) || self.policy.heading_fillers.has(word);
        let words = folded_words(text);
        words.iter().any(is_label) && words.iter().all(|word| is_label(word) || is_small(word))
    }

    /// Whether a unit holds a hint of any field of a dated list.
    pub(super) fn holds_field_hint(&self, at: usize) -> bool {
        let fields = self.properties.iter().filter(|property| property.dated().is_some()).flat_map(item_fields);
        fields.filter_map(Property::text).any(|field| field.hints.occur_in(self.content(at)))
    }

    /// Whether a unit holds a hint of the field that says what an item of a dated list is, such as a title.
    pub(super) fn names_an_item(&self, at: usize) -> bool {
        let section = &self.units[at].section;
        let may_hold = |index: usize| section.is_of(index) || !section.is_dated(self.properties);
        let lists =
            self.properties.iter().enumerate().filter(|(index, list)| list.dated().is_some() && may_hold(*index));
        lists.filter_map(|(_, list)| list.first_text()).any(|field| field.hints.occur_in(self.content(at)))
    }
}

/// The fields of a list's items, if they are objects.
pub fn item_fields(property: &Property) -> &[Property] {
    match property.list().map(|list| &*list.item) {
        Some(Node::Object(fields)) => fields,
        _ => &[],
    }
}

fn trimmed(text: &str, span: Span) -> Span {
    let is_edge = |c: char| c.is_whitespace() || matches!(c, '-' | '/' | '_' | '=');
    let run = &text[span.clone()];
    span.end - run.trim_start_matches(is_edge).len()..span.start + run.trim_end_matches(is_edge).len()
}
