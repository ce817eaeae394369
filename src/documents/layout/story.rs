//! Builds tables for the formats that only mark where a cell or a row ends.

use std::mem::take;

use super::{
    flow::{Flow, Paragraph},
    line::Line,
};

/// Tables within tables, to this depth. Deeper ones are read as part of the innermost.
const MAX_DEPTH: usize = 16;

/// One stream of text, such as the body, a header or a text box. Depth 0 is outside any table.
#[derive(Debug, Default)]
pub struct Story {
    body: Flow,
    tables: Vec<OpenRow>,
}

#[derive(Debug, Default)]
struct OpenRow {
    cells: Vec<Vec<Line>>,
    cell: Flow,
}

impl Story {
    pub fn paragraph(&mut self, depth: usize, paragraph: Paragraph) {
        self.flow(depth).paragraph(paragraph);
    }

    pub fn end_cell(&mut self, depth: usize) {
        let cell = take(self.flow(depth.max(1))).finish();
        self.tables.last_mut().expect("a table is open at this depth").cells.push(cell);
    }

    pub fn end_row(&mut self, depth: usize) {
        self.flow(depth.saturating_sub(1));
    }

    /// The flow at this depth, once the rows that are open below it are ended.
    pub fn flow(&mut self, depth: usize) -> &mut Flow {
        let depth = depth.min(MAX_DEPTH);
        while self.tables.len() > depth {
            let OpenRow { mut cells, cell } = self.tables.pop().expect("one is open");
            cells.push(cell.finish());
            self.innermost().row(cells);
        }
        self.tables.resize_with(depth, OpenRow::default);
        self.innermost()
    }

    fn innermost(&mut self) -> &mut Flow {
        self.tables.last_mut().map_or(&mut self.body, |row| &mut row.cell)
    }

    pub fn finish(mut self) -> Vec<Line> {
        take(self.flow(0)).finish()
    }
}
