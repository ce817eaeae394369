//! Cells of text at their places on the page.

use hayro_interpret::kurbo::Rect;

use super::{
    glyph::Glyph,
    words::{self, Gap},
};
use crate::documents::layout::{BULLET, Cell, is_marker};

/// A raised or lowered glyph stays on its line.
const SCRIPT_SHIFT_EM: f64 = 0.5;
const SAME_BASELINE_EM: f64 = 0.15;
/// Cells of different sizes that are set level at their tops or middles have baselines this far apart.
const LEVEL_EM: f64 = 0.45;
/// Parts of a line that are drawn at different times belong together if they are this close.
const ADJOINING_EM: f64 = 0.45;
const MAX_BULLET_INDENT_EM: f64 = 3.5;
/// A larger dot marks a place on a timeline, or a score.
const MAX_DOT_EM: f64 = 0.55;
const MAX_DOT_INDENT_EM: f64 = 2.8;
const X_HEIGHT_EM: f64 = 0.6;
/// A page has glyphs for its spaces if there is one to so many others.
const GLYPHS_PER_SPACE: usize = 20;

/// In a right-to-left document, left and right are mirrored.
#[derive(Debug, Clone)]
pub struct Span {
    pub cell: Cell,
    pub page: usize,
    pub baseline: f64,
    pub left: f64,
    pub right: f64,
    /// Where the words start, after any bullet.
    pub indent: f64,
    pub first_word_width: f64,
    /// It ends in a hyphen that is no part of its word.
    pub hyphenated: bool,
    /// Its place in the order in which the page is drawn.
    pub order: usize,
}

impl Span {
    pub fn em(&self) -> f64 {
        self.cell.look.size
    }

    pub fn text(&self) -> &str {
        &self.cell.text
    }

    pub fn is_level_with(&self, other: &Self) -> bool {
        let apart = (self.baseline - other.baseline).abs();
        let (small, large) = (self.em().min(other.em()), self.em().max(other.em()));
        self.page == other.page && apart <= (LEVEL_EM * large).min(small * X_HEIGHT_EM)
    }

    pub fn overlaps_across(&self, other: &Self) -> bool {
        self.left < other.right && other.left < self.right
    }
}

pub fn sort_downwards(spans: &mut [Span]) {
    spans.sort_by(|a, b| a.page.cmp(&b.page).then(a.baseline.total_cmp(&b.baseline)));
}

/// From the top of the page down.
pub fn of_page(glyphs: Vec<Glyph>, dots: &[Rect], page: usize, right_to_left: bool) -> Vec<Span> {
    let spaces_are_drawn = glyphs.iter().filter(|glyph| glyph.is_space()).count() * GLYPHS_PER_SPACE > glyphs.len();
    let mut parts = Vec::new();
    for run in glyphs.chunk_by(stays_on_line) {
        let letters = words::letters(run.to_vec());
        let gaps = words::gaps(&letters, spaces_are_drawn);
        for (index, (letter, gap)) in letters.into_iter().zip(gaps).enumerate() {
            if index == 0 || gap == Gap::Cell {
                parts.push(Part { order: parts.len(), letters: Vec::new() });
            }
            parts.last_mut().expect("one was pushed").letters.push(letter);
        }
    }
    let mut spans: Vec<_> =
        join_adjoining(parts).into_iter().filter_map(|part| part.span(page, spaces_are_drawn)).collect();
    for span in &mut spans {
        if right_to_left {
            (span.left, span.right, span.indent) = (-span.right, -span.left, -span.right);
        } else if let Some(dot) = dots.iter().find(|dot| is_bullet_of(dot, span))
            && !dots.iter().any(|other| mirrors(dot, other, span))
        {
            span.cell.text.insert(0, BULLET);
            span.left = dot.x0;
        }
    }
    sort_downwards(&mut spans);
    let mut spans = attach_bullets(spans);
    renumber(&mut spans);
    spans
}

fn stays_on_line(before: &Glyph, glyph: &Glyph) -> bool {
    let (shift, em) = ((before.baseline - glyph.baseline).abs(), before.em().max(glyph.em()));
    let is_next = (glyph.start - before.end).abs() < em || (before.start - glyph.end).abs() < em;
    shift <= em * if is_next { SCRIPT_SHIFT_EM } else { SAME_BASELINE_EM }
}

/// Letters that were drawn together, from left to right. It is never empty.
struct Part {
    order: usize,
    letters: Vec<Glyph>,
}

impl Part {
    /// One on the baseline of most.
    fn typical(&self) -> &Glyph {
        let (first, middle) = (&self.letters[0], &self.letters[self.letters.len() / 2]);
        if first.is_letter() && first.em() >= middle.em() { first } else { middle }
    }

    fn end(&self) -> f64 {
        self.letters[self.letters.len() - 1].end
    }

    fn span(self, page: usize, spaces_are_drawn: bool) -> Option<Span> {
        let (order, baseline, right) = (self.order, self.typical().baseline, self.end());
        let letters = words::letters(self.letters);
        let gaps = words::gaps(&letters, false);
        let first = usize::from(letters.len() > 1 && is_marker(&letters[0].text));
        let word_end = (first + 1..letters.len()).find(|index| gaps[*index] != Gap::None).unwrap_or(letters.len());
        let indent = letters.get(first)?.start;
        let first_word_width = letters[word_end - 1].end - indent;
        let cell = words::cell(&letters, &gaps)?;
        // TeX, which draws no spaces, breaks words by default and does not mark its hyphens.
        let hyphenated = letters[letters.len() - 1].is_soft_hyphen || !spaces_are_drawn && cell.text.ends_with('-');
        Some(Span { cell, page, baseline, left: letters[0].start, right, indent, first_word_width, hyphenated, order })
    }
}

fn join_adjoining(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by(|a, b| a.typical().baseline.total_cmp(&b.typical().baseline));
    let level = |a: &Part, b: &Part| b.typical().baseline - a.typical().baseline <= SAME_BASELINE_EM * b.typical().em();
    let mut joined = Vec::<Part>::new();
    for line in parts.chunk_by_mut(level) {
        line.sort_by(|a, b| a.letters[0].start.total_cmp(&b.letters[0].start));
        let mut reach = f64::NEG_INFINITY;
        for part in line {
            let (first, end, letters) = (part.letters[0].clone(), part.end(), std::mem::take(&mut part.letters));
            let adjoins = first.start - reach < ADJOINING_EM * first.em();
            match joined.last_mut().filter(|left| adjoins && (first.tag.is_none() || left.letters[0].tag == first.tag))
            {
                Some(left) => {
                    left.order = left.order.min(part.order);
                    left.letters.extend(letters);
                    left.letters.sort_by(|a, b| a.start.total_cmp(&b.start));
                }
                None => joined.push(Part { order: part.order, letters }),
            }
            reach = reach.max(end);
        }
    }
    joined
}

fn is_bullet_of(dot: &Rect, span: &Span) -> bool {
    let (em, above_baseline) = (span.em(), span.baseline - dot.center().y);
    dot.width() <= MAX_DOT_EM * em
        && (0.0..MAX_DOT_INDENT_EM * em).contains(&(span.left - dot.x1))
        && (-SAME_BASELINE_EM * em..X_HEIGHT_EM * em).contains(&above_baseline)
        && !span.cell.is_bullet()
}

/// Dots on both sides of a heading adorn it.
fn mirrors(dot: &Rect, other: &Rect, span: &Span) -> bool {
    let (before, after) = (span.left - dot.x1, other.x0 - span.right);
    (dot.y0 - other.y0).abs().max((before - after).abs()) < SAME_BASELINE_EM * span.em()
}

/// Joins each bullet that stands apart to the words after it.
fn attach_bullets(mut spans: Vec<Span>) -> Vec<Span> {
    // Word's second level of bullets is the letter o.
    let markers: Vec<_> = spans.extract_if(.., |span| is_marker(span.text()) || span.text() == "o").collect();
    for marker in markers {
        let follows = |span: &&mut Span| {
            let indent = (span.left - marker.right) / span.em();
            (span.baseline - marker.baseline).abs() <= LEVEL_EM * span.em()
                && (0.0..MAX_BULLET_INDENT_EM).contains(&indent)
        };
        if let Some(span) = spans.iter_mut().filter(follows).min_by(|a, b| a.left.total_cmp(&b.left)) {
            let sign = if marker.text() == "o" { BULLET.to_string() } else { marker.cell.text };
            span.cell.text = format!("{sign} {}", span.text());
            span.left = marker.left;
        } else if !marker.cell.is_bullet() {
            spans.push(marker);
        }
    }
    sort_downwards(&mut spans);
    spans
}

/// Spans that are drawn one after the other get numbers that follow each other.
fn renumber(spans: &mut [Span]) {
    let mut drawn: Vec<_> = spans.iter_mut().collect();
    drawn.sort_by_key(|span| span.order);
    drawn.into_iter().enumerate().for_each(|(order, span)| span.order = order);
}
