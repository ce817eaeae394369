//! Text boxes in the order in which they are read, which is not the order in which they were made.

use super::{clues::is_date, line::Line, table};

/// Boxes are often drawn a little too large, so that they overlap by this many points.
const OVERLAP: f64 = 8.0;

/// Its place is in points from the top left of the page.
#[derive(Debug, Clone, Default)]
pub struct TextBox {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
    pub lines: Vec<Line>,
}

impl TextBox {
    pub fn is_dated_note(&self) -> bool {
        self.lines.len() <= table::MAX_MARGIN_LINES && self.lines.iter().any(|line| is_date(&line.text()))
    }

    fn across(&self) -> (f64, f64) {
        (self.left, self.left + self.width)
    }

    fn down(&self) -> (f64, f64) {
        (self.top, self.top + self.height)
    }
}

pub fn in_reading_order(boxes: &[TextBox]) -> Vec<Line> {
    read(boxes.iter().collect())
}

fn read(mut boxes: Vec<&TextBox>) -> Vec<Line> {
    if let Some(columns) = columns(&boxes) {
        return columns.into_iter().flat_map(read).collect();
    }
    let bands = groups(&boxes, TextBox::down);
    if bands.len() > 1 {
        return join_bands_of_columns(bands).into_iter().flat_map(read).collect();
    }
    let mut lines = if groups(&boxes, TextBox::across).len() == boxes.len() {
        boxes.sort_by(|a, b| a.left.total_cmp(&b.left));
        table::row(boxes.iter().map(|cell| cell.lines.clone()).collect())
    } else {
        boxes.sort_by(|a, b| a.top.total_cmp(&b.top));
        boxes.iter().flat_map(|overlapping| overlapping.lines.clone()).collect()
    };
    if let Some(first) = lines.first_mut() {
        (first.after_gap, first.starts_column) = (true, true);
    }
    lines
}

/// The columns that the boxes stand in. Dates in a margin are no column.
fn columns<'a>(boxes: &[&'a TextBox]) -> Option<Vec<Vec<&'a TextBox>>> {
    let columns = groups(boxes, TextBox::across);
    let is_margin = |column: &Vec<&TextBox>| column.iter().filter(|it| it.is_dated_note()).count() * 2 > column.len();
    (columns.len() > 1 && !columns.iter().any(is_margin)).then_some(columns)
}

/// Columns under a wide box have gaps at the same height here and there, which do not end them.
fn join_bands_of_columns(bands: Vec<Vec<&TextBox>>) -> Vec<Vec<&TextBox>> {
    let mut joined = Vec::<Vec<&TextBox>>::new();
    for band in bands {
        match joined.last_mut() {
            Some(above) if columns(&[&above[..], &band].concat()).is_some() => above.extend(band),
            _ => joined.push(band),
        }
    }
    joined
}

/// The boxes, parted wherever a straight line passes between them.
fn groups<'a>(boxes: &[&'a TextBox], extent: fn(&TextBox) -> (f64, f64)) -> Vec<Vec<&'a TextBox>> {
    let mut sorted = boxes.to_vec();
    sorted.sort_by(|a, b| extent(a).0.total_cmp(&extent(b).0));
    let (mut groups, mut reach) = (Vec::<Vec<_>>::new(), f64::NEG_INFINITY);
    for text_box in sorted {
        let (start, end) = extent(text_box);
        match groups.last_mut() {
            Some(group) if start < reach - OVERLAP => group.push(text_box),
            _ => groups.push(vec![text_box]),
        }
        reach = reach.max(end);
    }
    groups
}
