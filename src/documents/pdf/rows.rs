//! The spans of a region as rows. What stands in the margin beside an entry moves onto the entry's first row.

use std::collections::HashMap;

use super::spans::{Span, sort_downwards};
use crate::documents::layout::{MAX_MARGIN_LINES, cell_weight, continues, has_year, is_date, is_open_period};

/// The lines of one cell are at most this far apart.
const CELL_PITCH_EM: f64 = 2.0;
const SAME_MIDDLE_EM: f64 = 0.2;
/// A date that is centred beside its entry is at most this far below the entry's first line.
const MAX_DATE_DROP_EM: f64 = 8.0;
/// The end of a period, such as a month and a year, is no longer.
const MAX_PERIOD_END_LETTERS: usize = 20;
/// A space, and the padding of two cells.
const CELL_PADDING_EM: f64 = 1.2;

/// Spans that stand side by side, from left to right.
pub type Row = Vec<Span>;

pub fn of(mut region: Vec<Span>) -> Vec<Row> {
    level_centred_cells(&mut region);
    raise_centred_dates(&mut region);
    let mut rows = Vec::<Row>::new();
    for span in region {
        let fits = |row: &Row| row[0].is_level_with(&span) && !row.iter().any(|other| other.overlaps_across(&span));
        match rows.last_mut().filter(|row| fits(row)) {
            Some(row) => row.push(span),
            None => rows.push(vec![span]),
        }
    }
    rows.iter_mut().for_each(|row| row.sort_by(|a, b| a.left.total_cmp(&b.left)));
    for index in 0..rows.len() {
        let (row, below) = rows[index..].split_first_mut().expect("the index is in range");
        if row.len() > 1 {
            gather_cells(row, below);
        }
        complete_periods(row, below);
    }
    rows.retain(|row| !row.is_empty());
    rows
}

/// Cells that are drawn from left to right with their middles level get their first lines level.
fn level_centred_cells(region: &mut [Span]) {
    region.sort_by_key(|span| (span.page, span.order));
    let mut cells: Vec<_> =
        region.chunk_by_mut(|above, span| span.baseline > above.baseline && is_under(above, span)).collect();
    let middle = |cell: &[Span]| cell[0].baseline.midpoint(cell[cell.len() - 1].baseline);
    let is_plain =
        |cell: &[Span]| cell.len() <= MAX_MARGIN_LINES && cell.iter().all(|span| span.cell.look == cell[0].cell.look);
    let in_one_row = |left: &&mut [Span], right: &&mut [Span]| {
        let beside = left.iter().all(|span| span.page == right[0].page && span.right < right[0].left);
        let level = (middle(left) - middle(right)).abs() < SAME_MIDDLE_EM * left[0].em();
        beside && level && is_plain(left) && is_plain(right)
    };
    for row in cells.chunk_by_mut(in_one_row) {
        let top = row.iter().map(|cell| cell[0].baseline).fold(f64::INFINITY, f64::min);
        for cell in row {
            let rise = cell[0].baseline - top;
            cell.iter_mut().for_each(|span| span.baseline -= rise);
        }
    }
}

/// A date that is drawn just before an entry and stands left of it belongs to the entry's first line.
fn raise_centred_dates(region: &mut [Span]) {
    let drawn: HashMap<_, _> =
        region.iter().map(|span| ((span.page, span.order), (span.left, span.baseline))).collect();
    for date in region.iter_mut().filter(|span| is_date(span.text())) {
        let Some(&(left, baseline)) = drawn.get(&(date.page, date.order + 1)) else { continue };
        let drop = (date.baseline - baseline) / date.em();
        let ends_wrapped_cell =
            date.order.checked_sub(1).and_then(|order| drawn.get(&(date.page, order))).is_some_and(|(left, above)| {
                *left < date.right && (0.0..CELL_PITCH_EM * date.em()).contains(&(date.baseline - above))
            });
        if left > date.right && (0.0..MAX_DATE_DROP_EM).contains(&drop) && !ends_wrapped_cell {
            date.baseline = baseline;
        }
    }
    sort_downwards(region);
}

/// Moves the further lines of the row's cells up into it. The main cell keeps its own, unless they only wrap.
fn gather_cells(row: &mut Row, below: &mut [Row]) {
    let stacks: Vec<_> = (0..row.len()).map(|column| lines_below(row, column, below)).collect();
    let weight = |column: &usize| {
        let lines = std::iter::once(&row[*column]).chain(&stacks[*column]);
        cell_weight(&lines.map(Span::text).collect::<Vec<_>>())
    };
    let main = (0..row.len()).max_by_key(weight);
    let mut gathered = Row::new();
    for (column, stack) in stacks.iter().enumerate() {
        let limit = row.get(column + 1).map(|next| next.left);
        let is_margin = Some(column) != main && is_note(stack) && !row[column].cell.is_bullet();
        let mut above = &row[column];
        gathered.push(above.clone());
        for line in stack.iter().take(MAX_MARGIN_LINES) {
            let so_far = gathered[gathered.len() - 1].text();
            let wraps = wraps_in_cell(so_far, above, line, limit) && (is_margin || limit.is_some());
            match gathered.last_mut() {
                Some(cell) if wraps => cell.cell.append(&line.cell),
                _ if is_margin => gathered.push(line.clone()),
                _ => break,
            }
            for row in below.iter_mut().take(2 * MAX_MARGIN_LINES) {
                row.retain(|span| (span.page, span.order) != (line.page, line.order));
            }
            above = line;
        }
    }
    *row = gathered;
}

fn is_note(further_lines: &[Span]) -> bool {
    further_lines.len() < MAX_MARGIN_LINES
        && !further_lines.iter().any(|line| line.cell.is_bullet() && !is_date(line.text()))
}

/// The lines that are drawn straight after a cell's first, and stand under it between its neighbours.
fn lines_below(row: &Row, column: usize, below: &[Row]) -> Vec<Span> {
    let left_limit = column.checked_sub(1).map_or(f64::NEG_INFINITY, |left| row[left].right);
    let right_limit = row.get(column + 1).map_or(f64::INFINITY, |right| right.left);
    let mut lines = Vec::<Span>::new();
    // The rows of the other cells may lie in between.
    for span in below.iter().take(2 * MAX_MARGIN_LINES).flatten() {
        let above = lines.last().unwrap_or(&row[column]);
        if span.order == above.order + 1 && is_under(above, span) && span.left > left_limit && span.right < right_limit
        {
            lines.push(span.clone());
        }
    }
    lines
}

fn is_under(above: &Span, span: &Span) -> bool {
    let pitch = (span.baseline - above.baseline) / above.em().max(span.em());
    span.page == above.page && pitch <= CELL_PITCH_EM && span.overlaps_across(above)
}

/// `so_far` is the cell's text up to the end of `above`, and `limit` is where the next cell starts.
fn wraps_in_cell(so_far: &str, above: &Span, line: &Span, limit: Option<f64>) -> bool {
    let (next, one_word) = (line.text(), !so_far.contains(' '));
    if is_date(so_far) && continues(so_far, next) {
        return true;
    }
    let no_room = limit.is_some_and(|limit| above.right + line.first_word_width + CELL_PADDING_EM * line.em() > limit);
    let undated = !has_year(so_far) && !has_year(next);
    let may_be_month = one_word && !has_year(so_far) && next.starts_with(char::is_numeric) && is_date(next);
    let goes_on = continues(so_far, next) || undated && !one_word && next.starts_with(char::is_lowercase);
    let same_type = above.cell.look == line.cell.look;
    !line.cell.is_bullet() && same_type && (goes_on || no_room && (undated || may_be_month))
}

/// A period that breaks off goes on straight below, in whatever order the page is drawn.
fn complete_periods(row: &mut Row, below: &mut [Row]) {
    for period in row.iter_mut().filter(|span| is_date(span.text())) {
        let is_rest = |span: &Span| {
            let short = span.text().chars().count() <= MAX_PERIOD_END_LETTERS;
            let edges = [span.left - period.left, span.right - period.right];
            let aligned = edges.iter().any(|apart| apart.abs() < span.em()) || edges[0] * edges[1] < 0.0;
            let goes_on =
                is_open_period(period.text()) || is_date(span.text()) && continues(period.text(), span.text());
            short && aligned && is_under(period, span) && goes_on
        };
        let rest = below.iter_mut().take(2).find_map(|row| row.iter().position(is_rest).map(|index| row.remove(index)));
        if let Some(rest) = rest {
            period.cell.append(&rest.cell);
        }
    }
}
