//! From rows to lines: which of them follow a gap, and which only continue the one above.

use std::collections::HashMap;

use super::{rows::Row, spans::Span};
use crate::documents::layout::{Line, continues, is_date};

/// So much more than the usual distance between baselines is a gap.
const GAP_EM: f64 = 0.45;
/// The lines of one paragraph are at most this much further apart than usual.
const WRAP_SLACK_EM: f64 = 0.3;
const DEFAULT_PITCH_EM: f64 = 1.2;
const SAME_EDGE_EM: f64 = 0.3;
/// A space, and what a line breaker that balances lines leaves free.
const SPARE_EM: f64 = 1.0;
/// A shorter line may reach the edge only because it is the longest of a list.
const MIN_PROSE_LETTERS: usize = 55;
/// Sizes of one type differ by less, in points.
const SAME_SIZE: f64 = 0.3;

pub fn of(regions: Vec<Vec<Row>>) -> Vec<Line> {
    let usual_pitch = usual_pitch(&regions);
    let mut lines = Vec::<Line>::new();
    for rows in regions {
        let edges = Edges::of(&rows);
        let mut paragraph: Option<Paragraph> = None;
        for (index, row) in rows.iter().enumerate() {
            let extra = index.checked_sub(1).map(|above| pitch(&rows[above], row).map_or(0.0, |it| it - usual_pitch));
            let close = extra.is_some_and(|extra| extra <= WRAP_SLACK_EM);
            let last = &row[row.len() - 1];
            let above = paragraph.filter(|above| close && row.len() == 1 && above.goes_on_in(last, &edges));
            let (wrapped, after_gap) = (above.is_some(), extra.is_none_or(|extra| extra > GAP_EM));
            paragraph = Some(Paragraph { first: above.map_or(last, |above| above.first), last });
            let cells = row.iter().map(|span| span.cell.clone()).collect();
            let mut line = Line { cells, wrapped, after_gap, starts_column: index == 0 };
            if let Some(broken) = lines.last_mut().filter(|_| above.is_some_and(|above| above.last.hyphenated)) {
                mend_word(broken, &mut line);
            }
            lines.push(line);
        }
    }
    lines
}

/// Moves the rest of a broken word up to its start. A word that has a hyphen of its own is broken only there.
fn mend_word(above: &mut Line, line: &mut Line) {
    let (Some(broken), Some(next)) = (above.cells.last_mut(), line.cells.first_mut()) else { return };
    let start = broken.text.rsplit(' ').next().and_then(|word| word.strip_suffix('-')).unwrap_or_default();
    let (end, rest) = next.text.split_once(' ').unwrap_or((&next.text, ""));
    if start.chars().count() > 1 && !start.contains('-') && end.starts_with(char::is_lowercase) && !end.contains('-') {
        broken.text.pop();
        broken.text.push_str(end);
        next.text = rest.to_owned();
    }
}

/// The distance between two rows of one page, in ems.
fn pitch(above: &Row, row: &Row) -> Option<f64> {
    let (above, below) = (&above[0], &row[0]);
    (above.page == below.page).then(|| (below.baseline - above.baseline) / above.em().midpoint(below.em()))
}

fn usual_pitch(regions: &[Vec<Row>]) -> f64 {
    let pairs = regions.iter().flat_map(|rows| rows.windows(2));
    let mut pitches: Vec<_> =
        pairs.filter_map(|pair| pitch(&pair[0], &pair[1])).filter(|pitch| *pitch >= 1.0).collect();
    pitches.sort_by(f64::total_cmp);
    // Well below the middle, since most lines of a CV start a paragraph.
    pitches.get(pitches.len() / 4).copied().unwrap_or(DEFAULT_PITCH_EM)
}

/// How far the lines of a region reach.
struct Edges {
    /// For the lines that start at each whole point.
    by_indent: HashMap<i64, f64>,
    furthest: f64,
}

impl Edges {
    fn of(rows: &[Row]) -> Self {
        let mut by_indent = HashMap::new();
        for span in rows.iter().flatten() {
            let edge = by_indent.entry(span.indent.round() as i64).or_insert(span.right);
            *edge = span.right.max(*edge);
        }
        Self { furthest: by_indent.values().copied().fold(f64::MIN, f64::max), by_indent }
    }
}

#[derive(Clone, Copy)]
struct Paragraph<'a> {
    first: &'a Span,
    last: &'a Span,
}

impl Paragraph<'_> {
    fn goes_on_in(self, line: &Span, edges: &Edges) -> bool {
        let Self { first, last } = self;
        if line.cell.is_bullet() || (line.em() - last.em()).abs() > SAME_SIZE || is_date(last.text()) {
            return false;
        }
        let starts_at = |edge: f64| (line.left - edge).abs() <= SAME_EDGE_EM * line.em();
        let needed = last.right + line.first_word_width + SPARE_EM * line.em();
        let full = needed > edges.by_indent[&(last.indent.round() as i64)];
        let starts_small = line.text().starts_with(char::is_lowercase) && !is_address(line.text());
        let mid_sentence = starts_small || continues(last.text(), line.text()) && last.text().contains(' ');
        if first.cell.is_bullet() && starts_at(first.indent) {
            return full || mid_sentence;
        }
        let centred = starts_at(last.left + (last.right - last.left - line.right + line.left) / 2.0);
        let hanging = (0.0..3.0 * line.em()).contains(&(line.left - first.left));
        let long = last.text().chars().count() >= MIN_PROSE_LETTERS;
        let prose = long
            && needed > edges.furthest
            && !last.text().ends_with(['.', ')'])
            && !first.cell.is_bullet()
            && !line.cell.starts_bold
            && !last.cell.look.bold
            && line.cell.look.colour == last.cell.look.colour
            && !is_date(line.text())
            && !last.text().ends_with(char::is_numeric);
        let several_words = last.text().contains(' ');
        (starts_at(first.left) || centred || hanging) && several_words && (mid_sentence && (full || long) || prose)
    }
}

/// A mail or web address starts with a small letter wherever it stands.
fn is_address(text: &str) -> bool {
    text.split(' ').next().is_some_and(|word| word.trim_end_matches('.').contains(['@', '.', ':']))
}
