//! A table's row as lines. Tables hold data, put a date beside an entry, or lay out a whole page.

use super::{
    clues::{cell_weight, continues, is_date},
    line::{Cell, Line},
};

/// A longer cell is a column, and no note in the margin.
pub const MAX_MARGIN_LINES: usize = 4;

pub fn row(mut cells: Vec<Vec<Line>>) -> Vec<Line> {
    cells.retain(|cell| !cell.is_empty());
    let Some(main) = (0..cells.len()).max_by_key(|index| weight(&cells[*index])) else { return Vec::new() };
    if cells.len() == 1 {
        return cells.remove(0);
    }
    if are_parallel_lists(&cells) {
        let line = |index: usize| cells.iter().flat_map(|cell| cell[index].cells.clone()).collect();
        return (0..cells[0].len()).map(|index| Line { cells: line(index), ..Line::default() }).collect();
    }
    let starts_with_list = cells[main][0].is_bullet() && cells[main].len() > 1;
    if starts_with_list || !cells.iter().enumerate().all(|(index, cell)| index == main || is_margin_note(cell)) {
        cells.iter_mut().for_each(|column| (column[0].after_gap, column[0].starts_column) = (true, true));
        return cells.concat();
    }
    let below = cells[main].split_off(1);
    let after_gap = !below.is_empty() || cells[0][0].after_gap;
    let first = Line { cells: cells.into_iter().flat_map(on_one_line).collect(), after_gap, ..Line::default() };
    [vec![first], below].concat()
}

fn weight(cell: &[Line]) -> usize {
    cell_weight(&cell.iter().map(Line::text).collect::<Vec<_>>())
}

fn is_margin_note(cell: &[Line]) -> bool {
    let is_list = cell.len() > 1 && cell[0].is_bullet() || cell.iter().filter(|line| line.is_bullet()).count() > 1;
    let has_section = cell.len() > 1 && cell[0].cells[0].look.level.is_some() && !is_date(&cell[0].text());
    cell.len() <= MAX_MARGIN_LINES && !is_list && !has_section
}

/// Several dates in one cell, each level with its line in the others.
fn are_parallel_lists(cells: &[Vec<Line>]) -> bool {
    let all_dates = |cell: &Vec<Line>| {
        cell.iter().all(|line| is_date(&line.text()))
            && !cell.windows(2).any(|pair| continues(&pair[0].text(), &pair[1].text()))
    };
    cells[0].len() > 1 && cells.iter().all(|cell| cell.len() == cells[0].len()) && cells.iter().any(all_dates)
}

fn on_one_line(lines: Vec<Line>) -> Vec<Cell> {
    let mut cells = Vec::<Cell>::new();
    for line in lines {
        let mut rest = line.cells.into_iter().peekable();
        if let Some(last) = cells.last_mut()
            && let Some(next) = rest.next_if(|next| continues(&last.text, &next.text))
        {
            last.append(&next);
        }
        cells.extend(rest);
    }
    cells
}
