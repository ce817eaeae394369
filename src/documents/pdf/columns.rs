//! Parts the pages into regions that are each read from top to bottom.
//!
//! A clear strip down the page may part two columns, or an entry from its date. The order of drawing mostly tells
//! which: a column is drawn to its end before the next. Where it does not, the shape of the two sides decides.

use std::{cmp::Reverse, collections::HashSet, ops::Range};

use super::spans::Span;
use crate::documents::layout::{Look, MAX_MARGIN_LINES, has_year, is_date};

/// Columns with so many lines lay out the page, and go on over the next pages.
const TALL_LINES: usize = 12;
/// Lines further apart belong to different blocks.
const BLOCK_PITCH_EM: f64 = 1.75;
/// The drawing of two columns may change sides this often: a header, each column, and what floats.
const MAX_SIDE_CHANGES: usize = 4;
/// A margin of dates also holds places and durations.
const MIN_DATED_SHARE: f64 = 0.2;
/// Nearly every note in a margin is level with a line beside it, and about half of a column's blocks by chance.
const MARGIN_LEVEL_SHARE: f64 = 0.8;
const COLUMN_LEVEL_SHARE: f64 = 0.6;
/// Columns that are drawn row by row are told from a table only if they have so many lines.
const MIN_UNORDERED_LINES: usize = 7;
/// A name is so much larger than the contact details beside it.
const NAME_RATIO: f64 = 1.5;
/// Left edges of one column differ by less, in points.
const EDGE_TOLERANCE: f64 = 1.0;
/// Columns within columns, or above one another on a page, to this depth.
const MAX_DEPTH: usize = 12;

/// Spans, by their place in a page, that stand in two columns.
struct Split {
    range: Range<usize>,
    gutter: f64,
    tall: bool,
    side_changes: usize,
}

/// `spans` are sorted downwards, and so is each region.
pub fn regions(spans: Vec<Span>) -> Vec<Vec<Span>> {
    let mut regions = vec![Vec::new()];
    part(&spans, 0, &mut regions);
    regions.retain(|region| !region.is_empty());
    regions
}

fn part(mut spans: &[Span], depth: usize, regions: &mut Vec<Vec<Span>>) {
    while let Some(page) = pages(spans).next() {
        let Some(Split { mut range, gutter, tall, .. }) = best_split(page).filter(|_| depth < MAX_DEPTH) else {
            regions.last_mut().expect("there is always one").extend_from_slice(page);
            spans = &spans[page.len()..];
            continue;
        };
        if tall && range.end == page.len() {
            let clear = pages(&spans[range.end..]).take_while(|page| !page.iter().any(|span| crosses(span, gutter)));
            range.end += clear.map(<[Span]>::len).sum::<usize>();
        }
        part(&spans[..range.start], depth + 1, regions);
        let (left, right): (Vec<_>, Vec<_>) = spans[range.clone()].iter().cloned().partition(|span| span.left < gutter);
        for column in [left, right] {
            regions.push(Vec::new());
            part(&column, depth + 1, regions);
        }
        regions.push(Vec::new());
        spans = &spans[range.end..];
    }
}

fn pages(spans: &[Span]) -> impl Iterator<Item = &[Span]> {
    spans.chunk_by(|a, b| a.page == b.page)
}

fn crosses(span: &Span, gutter: f64) -> bool {
    span.left < gutter && span.right > gutter
}

fn best_split(page: &[Span]) -> Option<Split> {
    let mut gutters: Vec<_> = page.iter().map(|span| span.left - EDGE_TOLERANCE).collect();
    gutters.sort_by(f64::total_cmp);
    gutters.dedup_by(|next, kept| *next - *kept < EDGE_TOLERANCE);
    let facts: Vec<_> = page.iter().map(|span| Item { span, is_date: is_date(span.text()) }).collect();
    let splits = gutters.into_iter().flat_map(|gutter| {
        let facts = &facts;
        clear_bands(page, gutter).into_iter().filter_map(move |band| split(facts, band, gutter))
    });
    splits.max_by_key(|split| (split.range.len(), Reverse(split.side_changes)))
}

/// The stretches of whole rows that the gutter passes through.
fn clear_bands(page: &[Span], gutter: f64) -> Vec<Range<usize>> {
    let (mut bands, mut start, mut end) = (Vec::new(), 0, 0);
    for row in page.chunk_by(Span::is_level_with) {
        if row.iter().any(|span| crosses(span, gutter)) {
            bands.push(start..end);
            start = end + row.len();
        }
        end += row.len();
    }
    bands.push(start..end);
    bands.retain(|band| band.len() > 2);
    bands
}

fn split(page: &[Item], band: Range<usize>, gutter: f64) -> Option<Split> {
    let sides = |range: &Range<usize>| Sides::of(&page[range.clone()], gutter);
    let whole = sides(&band)?;
    let drawn_apart = drawn_in_turn(page, band.clone())
        .into_iter()
        .filter_map(|piece| Some((sides(&piece).filter(Sides::are_columns)?, piece)))
        .max_by_key(|(_, piece)| piece.len());
    let Some((core, piece)) = drawn_apart else {
        let split = || Split { range: band, gutter, tall: whole.is_tall(), side_changes: whole.side_changes() };
        return whole.are_columns_by_shape().then(split);
    };
    // Where the left column is drawn last, the order of drawing does not show where it ends.
    let last_drawn = page[piece.clone()].iter().max_by_key(|item| item.span.order);
    let ends_left = last_drawn.is_some_and(|item| item.span.left < gutter);
    let tall = core.is_tall() || ends_left && whole.is_tall();
    // Below columns that end within the page stands the heading of whatever ends them.
    let end = if tall && band.end == page.len() { band.end } else { piece.end };
    // A row above them that has text on both sides is the document's header.
    let above = drawn_in_turn(page, band.start..piece.start);
    let header_end = above.into_iter().rfind(|row| sides(row).is_some()).map_or(band.start, |row| row.end);
    let start = if tall { header_end } else { piece.start };
    Some(Split { range: start..end, gutter, tall, side_changes: core.side_changes() })
}

/// Cuts the band wherever all that is above was drawn before all that is below.
fn drawn_in_turn(page: &[Item], band: Range<usize>) -> Vec<Range<usize>> {
    let mut earliest_from = vec![usize::MAX; band.len() + 1];
    for index in band.clone().rev() {
        earliest_from[index - band.start] = earliest_from[index - band.start + 1].min(page[index].span.order);
    }
    let (mut pieces, mut start, mut latest) = (Vec::new(), band.start, 0);
    for index in band.clone() {
        latest = latest.max(page[index].span.order);
        let ends_row = index + 1 == band.end || !page[index].span.is_level_with(page[index + 1].span);
        if ends_row && latest < earliest_from[index - band.start + 1] {
            pieces.push(start..index + 1);
            start = index + 1;
        }
    }
    pieces
}

#[derive(Clone, Copy)]
struct Item<'a> {
    span: &'a Span,
    is_date: bool,
}

/// The text on one side of a gutter.
struct Side<'a>(Vec<Item<'a>>);

impl<'a> Side<'a> {
    fn lines(&self) -> usize {
        self.0.chunk_by(|a, b| a.span.is_level_with(b.span)).count()
    }

    fn letters(&self) -> usize {
        self.0.iter().map(|item| item.span.text().len()).sum()
    }

    /// The look of its first line, if the next one differs.
    fn head(&self) -> Option<Look> {
        let [first, second, ..] = self.0[..] else { return None };
        Some(first.span.cell.look).filter(|look| *look != second.span.cell.look)
    }

    fn dated_share(&self) -> f64 {
        self.0.iter().filter(|item| item.is_date).count() as f64 / self.0.len() as f64
    }

    fn blocks(&self) -> impl Iterator<Item = &[Item<'a>]> {
        self.0.chunk_by(|a, b| b.span.baseline - a.span.baseline <= BLOCK_PITCH_EM * b.span.em())
    }

    fn longest_block(&self) -> usize {
        self.blocks().map(<[Item]>::len).max().unwrap_or_default()
    }

    /// The share of its blocks that start level with a line of `other`.
    fn level_share(&self, other: &Self) -> f64 {
        let level = self.blocks().filter(|block| other.0.iter().any(|item| item.span.is_level_with(block[0].span)));
        level.count() as f64 / self.blocks().count() as f64
    }

    /// Whether it holds dates or labels for the lines of `other`.
    fn is_margin_of(&self, other: &Self) -> bool {
        let (dated, short_notes) = (self.dated_share(), self.longest_block() <= MAX_MARGIN_LINES);
        let labels = self.0.len() * 2 <= self.blocks().count() * 3 && self.0.len() * 2 <= other.0.len();
        let beside = |lines: &Self| short_notes && self.level_share(lines) >= MARGIN_LEVEL_SHARE;
        dated >= 0.5 || dated >= MIN_DATED_SHARE && beside(other) || labels && beside(&other.flush_lines())
    }

    /// The lines at its left edge. Among dense bullets, something is level with any line.
    fn flush_lines(&self) -> Self {
        let edge = self.0.iter().map(|item| item.span.left).fold(f64::INFINITY, f64::min);
        Self(self.0.iter().copied().filter(|item| item.span.left - edge < item.span.em() / 2.0).collect())
    }
}

struct Sides<'a> {
    /// The one with less text.
    minor: Side<'a>,
    major: Side<'a>,
}

impl<'a> Sides<'a> {
    fn of(items: &[Item<'a>], gutter: f64) -> Option<Self> {
        let (left, right) = items.iter().partition(|item| item.span.left < gutter);
        let mut sides = [Side(left), Side(right)];
        sides.sort_by_key(Side::letters);
        let [minor, major] = sides;
        (!minor.0.is_empty()).then_some(Self { minor, major })
    }

    fn is_tall(&self) -> bool {
        self.minor.lines() > MAX_MARGIN_LINES && self.major.lines().max(self.minor.lines()) >= TALL_LINES
    }

    fn side_changes(&self) -> usize {
        let minor = self.minor.0.iter().map(|item| (item.span.order, true));
        let mut drawn: Vec<_> = minor.chain(self.major.0.iter().map(|item| (item.span.order, false))).collect();
        drawn.sort_unstable();
        drawn.windows(2).filter(|pair| pair[0].1 != pair[1].1).count()
    }

    /// For sides that were not drawn row by row.
    fn are_columns(&self) -> bool {
        let Self { minor, major } = self;
        if minor.lines() <= MAX_MARGIN_LINES {
            let beside_page = minor.lines() > 2 && minor.blocks().count() == 1 && major.lines() >= 2 * TALL_LINES;
            // A single small line is the end of a note in the margin.
            let is_block = minor.lines() > 1 || minor.0[0].span.em() > major.0[0].span.em();
            let out_of_step = is_block && major.lines() > 1 && minor.level_share(major) < COLUMN_LEVEL_SHARE;
            let name_block = major.lines() > 1 && minor.0[0].span.em() > NAME_RATIO * major.0[0].span.em();
            let cards = minor.head().is_some() && minor.head() == major.head();
            let undated = minor.dated_share() == 0.0 && major.dated_share() == 0.0;
            return minor.dated_share() == 0.0 && beside_page || undated && (out_of_step || name_block || cards);
        }
        let has_margin = minor.is_margin_of(major) || major.dated_share() >= 0.5;
        !has_margin && (self.side_changes() <= MAX_SIDE_CHANGES || self.are_columns_by_shape())
    }

    /// Either their lines are out of step, or an unbroken list runs beside entries with dates and bullets.
    fn are_columns_by_shape(&self) -> bool {
        let Self { minor, major } = self;
        if minor.lines() < MIN_UNORDERED_LINES || minor.dated_share() >= MIN_DATED_SHARE {
            return false;
        }
        let dense = minor.lines() * 4 >= major.lines();
        let out_of_step = minor.level_share(major) < COLUMN_LEVEL_SHARE;
        let has_entries = major.0.iter().any(|item| item.span.cell.is_bullet())
            && major.0.iter().any(|item| has_year(item.span.text()));
        // A table's labels come again with each entry.
        let distinct = minor.0.iter().map(|item| item.span.text()).collect::<HashSet<_>>().len() == minor.0.len();
        dense && out_of_step || minor.longest_block() >= MIN_UNORDERED_LINES && has_entries && distinct
    }
}
