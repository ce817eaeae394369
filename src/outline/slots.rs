//! The clauses of an entry that may fill a field, each with its place and its label.

use super::{
    clauses::Clause,
    entries::Entry,
    page::{CELL_BREAK, Page},
};

/// Where a clause stands in its entry. Entries with one layout have a field in the same place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    /// The entry's lines above its date.
    lines_above: usize,
    line: usize,
    cell: usize,
    /// Counts the clauses before it in its cell. None in brackets, which only some entries have.
    number: Option<usize>,
}

pub struct Slot {
    pub clause: Clause,
    pub unit: usize,
    pub place: Place,
    /// The form's label before it, or the header of its column.
    pub label: Option<String>,
    pub is_remark: bool,
    pub opens_line: bool,
}

/// The slots of some of an entry's units.
pub fn slots(page: &Page, entry: &Entry, units: &[usize]) -> Vec<Slot> {
    let cells = |at: usize| CELL_BREAK.split(page.content(at)).collect::<Vec<_>>();
    let mut slots = Vec::<Slot>::new();
    for &unit in units {
        let clauses = page.clauses(unit);
        let header = entry.header.map(cells).filter(|header| header.len() == cells(unit).len());
        let has_value = clauses.len() > 1 || page.units[unit].period.is_some();
        let line = entry.head.iter().position(|at| *at == unit).unwrap_or(entry.head.len());
        let first = slots.len();
        let mut label = None;
        for (index, clause) in clauses.into_iter().enumerate() {
            let opens_row = index == 0 && has_value && header.is_none() && ends_cell(page, &clause);
            if page.is_form_label(&clause, opens_row) {
                label = Some(page.text[clause.span].to_owned());
                continue;
            }
            let column = header.as_ref().and_then(|header| header.get(clause.cell)).map(|name| name.to_string());
            let is_remark = page.is_remark(&clause);
            let in_cell =
                slots[first..].iter().filter(|slot| slot.clause.cell == clause.cell && !slot.clause.is_bracketed);
            let number = (!clause.is_bracketed).then(|| in_cell.count());
            let place = Place { lines_above: entry.lines_above(), line, cell: clause.cell, number };
            let opens_line = slots.len() == first;
            slots.push(Slot { clause, unit, place, label: column.or_else(|| label.clone()), is_remark, opens_line });
        }
    }
    slots
}

fn ends_cell(page: &Page, clause: &Clause) -> bool {
    let after = &page.text[clause.span.end..];
    after.starts_with('\t') || after.starts_with("  ")
}
