//! From glyphs at positions to lines of words in reading order. A PDF has neither lines nor, often, spaces,
//! and it holds right-to-left text as it is seen rather than as it is read.

use hayro_interpret::kurbo::{Point, Vec2};
use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A raised or lowered glyph stays on its line.
const LINE_SHIFT_EM: f64 = 0.6;
/// Wider than kerning, and narrower than a tight space.
const WORD_GAP_EM: f64 = 0.17;
/// Some programs make bold type by drawing a glyph twice, this close at most.
const OVERPRINT_EM: f64 = 0.08;

/// A glyph, or several that stand for one text. Positions are along and across its own baseline.
#[derive(Debug, Clone)]
pub struct Piece {
    text: String,
    start: f64,
    end: f64,
    baseline: f64,
    em: f64,
}

impl Piece {
    /// `em` points along the baseline and is as long as the type is high.
    pub fn new(text: &str, origin: Point, em: Vec2, width: f64) -> Self {
        let (along, origin) = (em.normalize(), origin.to_vec2());
        let start = along.dot(origin);
        Self { text: letters(text), start, end: start + width, baseline: along.cross(origin), em: em.length() }
    }

    /// One piece that covers them all, if there are any.
    pub fn merge(text: &str, pieces: impl Iterator<Item = Self>) -> Option<Self> {
        let covering = pieces.reduce(|all, next| {
            let (start, end) = (all.start.min(next.start), all.end.max(next.end));
            // An accent is drawn off the baseline, and has no width.
            Self { start, end, ..if next.end - next.start > all.end - all.start { next } else { all } }
        });
        covering.map(|covering| Self { text: letters(text), ..covering })
    }

    fn is_accent(&self) -> bool {
        self.text.chars().all(is_combining_mark)
    }
}

/// Ligatures and Arabic's joined forms become the letters that they show; controls and icons, spaces.
fn letters(text: &str) -> String {
    let mut letters = String::new();
    for shown in text.chars() {
        match shown {
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2e80}'..='\u{2fdf}' => letters.extend(shown.nfkc()),
            '\t' | '\n' | '\r' | '\u{e000}'..='\u{f8ff}' => letters.push(' '),
            _ if shown.is_control() => letters.push(char::REPLACEMENT_CHARACTER),
            _ => letters.push(shown),
        }
    }
    letters
}

pub fn assemble(pieces: &[Piece]) -> String {
    let same_line = |a: &Piece, b: &Piece| (a.baseline - b.baseline).abs() <= LINE_SHIFT_EM * a.em.max(b.em);
    pieces.chunk_by(same_line).map(|line| in_reading_order(&left_to_right(line)) + "\n").collect()
}

/// The line's letters as they are seen, with a space in each gap.
fn left_to_right(line: &[Piece]) -> Vec<String> {
    let mut line: Vec<_> = line.iter().collect();
    line.sort_by(|a, b| a.start.total_cmp(&b.start));
    line.dedup_by(|b, a| a.text == b.text && b.start - a.start < OVERPRINT_EM * a.em);
    let (mut seen, mut end) = (Vec::<String>::new(), f64::INFINITY);
    for piece in line {
        if let Some(letter) = seen.last_mut().filter(|_| piece.is_accent()) {
            letter.push_str(&piece.text);
            continue;
        }
        if piece.start - end > WORD_GAP_EM * piece.em {
            seen.push(" ".into());
        }
        end = if seen.is_empty() { piece.end } else { end.max(piece.end) };
        seen.push(piece.text.clone());
    }
    seen
}

/// Unicode's reordering for display is its own inverse for ordinary lines. It moves whole pieces, so that
/// the letters of a ligature keep their order.
fn in_reading_order(seen: &[String]) -> String {
    let firsts: String = seen.iter().map(|piece| piece.chars().next().unwrap_or(' ')).collect();
    let count = |classes: &[BidiClass]| firsts.chars().filter(|first| classes.contains(&bidi_class(*first))).count();
    let right_to_left = count(&[BidiClass::R, BidiClass::AL]) > count(&[BidiClass::L]);
    let bidi = ParagraphBidiInfo::new(&firsts, Some(if right_to_left { Level::rtl() } else { Level::ltr() }));
    let order = ParagraphBidiInfo::reorder_visual(&bidi.reordered_levels_per_char(0..firsts.len()));
    order.into_iter().map(|index| seen[index].as_str()).collect()
}
