//! How far a cell's type stands out from the document's ordinary type.

use super::line::{Cell, Line, Look, Rgb};

/// Fewer capitals are an abbreviation.
const MIN_CAPITALS: usize = 5;
/// Type is larger than the ordinary from this ratio on.
const LARGER: f64 = 1.12;
/// What capitals, weight and each level of a heading style count for, as factors of size.
const CAPITALS_WEIGHT: f64 = 1.3;
const BOLD_WEIGHT: f64 = 1.12;
const LEVEL_WEIGHT: f64 = 1.03;
const LOWEST_LEVEL: u8 = 9;

/// Headings of one kind look alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    pub half_points: u32,
    pub bold: bool,
    pub capitals: bool,
    pub colour: Rgb,
    pub level: Option<u8>,
}

impl Kind {
    pub fn of(cell: &Cell) -> Self {
        let Look { size, bold, capitals, colour, level } = cell.look;
        let typed_in_capitals =
            cell.text.matches(char::is_uppercase).count() >= MIN_CAPITALS && !cell.text.contains(char::is_lowercase);
        // Under a heading style, capitals that were typed are the words' own, such as a firm's name.
        let capitals = capitals || typed_in_capitals && level.is_none();
        Self { half_points: (size * 2.0).round() as u32, bold, capitals, colour, level }
    }

    pub fn size(self) -> f64 {
        f64::from(self.half_points) / 2.0
    }

    pub fn prominence(self) -> f64 {
        let capitals = if self.capitals { CAPITALS_WEIGHT } else { 1.0 };
        let bold = if self.bold { BOLD_WEIGHT } else { 1.0 };
        let levels_below = self.level.map_or(0, |level| LOWEST_LEVEL.saturating_sub(level));
        self.size() * capitals * bold * LEVEL_WEIGHT.powi(levels_below.into())
    }

    pub fn is_larger_than(self, ordinary: Look) -> bool {
        self.size() >= ordinary.size * LARGER
    }

    pub fn stands_out(self, ordinary: Look) -> bool {
        self.level.is_some() || self.is_larger_than(ordinary) || self.bold && !ordinary.bold
    }
}

/// The size and weight of most of the text.
pub fn ordinary_look(lines: &[Line]) -> Look {
    let cells = lines.iter().flat_map(|line| &line.cells).filter(|cell| cell.look.level.is_none());
    let mut cells: Vec<_> = cells.collect();
    cells.sort_by(|a, b| a.look.size.total_cmp(&b.look.size));
    let total: usize = cells.iter().map(|cell| cell.text.len()).sum();
    let bold: usize = cells.iter().filter(|cell| cell.look.bold).map(|cell| cell.text.len()).sum();
    let mut passed = 0;
    let middle = cells.iter().find(|cell| {
        passed += cell.text.len();
        passed * 2 >= total
    });
    Look { bold: bold * 3 > total * 2, ..middle.map_or_else(Look::default, |cell| cell.look) }
}
