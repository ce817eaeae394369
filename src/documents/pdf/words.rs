//! From the glyphs of one line to words and cells. A PDF often has no spaces, and it holds right-to-left text as it
//! is seen rather than as it is read.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

use super::glyph::{Glyph, UNKNOWN};
use crate::documents::layout::{Cell, Look};

/// Wider than kerning, and narrower than a tight space.
const WORD_GAP_EM: f64 = 0.15;
/// A space that is drawn counts from this width on.
const DRAWN_SPACE_EM: f64 = 0.04;
/// Wider than a space in justified text.
const CELL_GAP_EM: f64 = 0.95;
/// Where spaces are drawn, a gap without one is a margin between two boxes.
const BARE_GAP_EM: f64 = 0.5;
const BOX_PADDING_EM: f64 = 0.3;
/// Two spaces after a full stop do not end a cell.
const SPACES_IN_CELL: f64 = 2.3;
/// Where spaces are not drawn, those of one line are about equally wide.
const SPACES_IN_BARE_GAP: f64 = 1.7;
const USUAL_SPACE_EM: f64 = 0.35;
/// In a narrow justified column, all the spaces of a line can be stretched this far.
const MAX_STRETCH_EM: f64 = 2.0;
const MAX_LETTER_SPACING_EM: f64 = 0.9;
/// Fewer gaps do not show whether letters are spaced.
const MIN_SPACED_GAPS: usize = 3;
/// Some programs make bold type by drawing a glyph twice, this close at most.
const OVERPRINT_EM: f64 = 0.08;
/// TeX draws an accent as a glyph of its own, over the letter.
const ACCENTS: [(&str, char); 12] = [
    ("`", '\u{300}'),
    ("´", '\u{301}'),
    ("ˆ", '\u{302}'),
    ("˜", '\u{303}'),
    ("¯", '\u{304}'),
    ("˘", '\u{306}'),
    ("˙", '\u{307}'),
    ("¨", '\u{308}'),
    ("˚", '\u{30a}'),
    ("˝", '\u{30b}'),
    ("ˇ", '\u{30c}'),
    ("¸", '\u{327}'),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    None,
    Word,
    Cell,
}

/// The line's letters from left to right, each once and with its accents. Spaces are noted on the letter after them.
pub fn letters(mut line: Vec<Glyph>) -> Vec<Glyph> {
    line.sort_by(|a, b| a.start.total_cmp(&b.start));
    let (mut letters, mut space) = (Vec::<Glyph>::new(), None);
    for mut glyph in line {
        match letters.last_mut() {
            // A space with room before it stands between two boxes.
            Some(last) if glyph.is_space() && space.is_none() && width_between(last, &glyph) > BOX_PADDING_EM => {}
            _ if glyph.is_space() => space = Some(glyph.end - glyph.start),
            Some(last) if last.text == glyph.text && glyph.start - last.start < OVERPRINT_EM * last.em() => {
                last.look.bold = true;
            }
            Some(last) if glyph.is_accent() => last.text.push_str(&glyph.text),
            Some(last) if let Some(accent) = accent_over(&glyph, last) => last.text = accented(&last.text, accent),
            Some(last) if let Some(accent) = accent_over(last, &glyph) => {
                *last = Glyph { text: accented(&glyph.text, accent), space_before: last.space_before, ..glyph };
            }
            _ => {
                glyph.space_before = space.take().or(glyph.space_before);
                letters.push(glyph);
            }
        }
    }
    without_unknown_icons(letters)
}

fn accent_over(accent: &Glyph, letter: &Glyph) -> Option<char> {
    let over = letter.is_letter() && (letter.start..letter.end).contains(&accent.start.midpoint(accent.end));
    if over { ACCENTS.iter().find(|(alone, _)| *alone == accent.text).map(|(_, combining)| *combining) } else { None }
}

fn accented(letter: &str, accent: char) -> String {
    format!("{}{accent}", letter.replace('ı', "i"))
}

/// An unknown glyph in a word stays, as a sign that a letter is lost. One that stands apart is an icon.
fn without_unknown_icons(letters: Vec<Glyph>) -> Vec<Glyph> {
    let touch = |a: &Glyph, b: &Glyph| a.font == b.font && b.start - a.end < WORD_GAP_EM * b.em();
    let words = letters.chunk_by(touch).filter(|word| !word.iter().all(|glyph| glyph.text.starts_with(UNKNOWN)));
    words.flatten().cloned().collect()
}

/// The gap before each letter. `spaces_are_drawn` is whether the page has glyphs for its spaces.
pub fn gaps(letters: &[Glyph], spaces_are_drawn: bool) -> Vec<Gap> {
    let spacings: Vec<_> = letters
        .chunk_by(|a, b| a.font == b.font && width_between(a, b) < MAX_STRETCH_EM)
        .flat_map(|run| std::iter::repeat_n(letter_spacing(run), run.len()))
        .collect();
    let (stretched, usual_space) = (is_justified(letters), usual_space(letters));
    let between = letters.windows(2).zip(spacings.windows(2)).map(|(pair, spacing)| {
        let (before, letter, spacing) = (&pair[0], &pair[1], spacing[0].max(spacing[1]));
        let width = width_between(before, letter) - spacing;
        let cell_gap = match letter.space_before {
            _ if before.tag.is_some() && letter.tag.is_some() && before.tag != letter.tag => WORD_GAP_EM,
            Some(_) if stretched => MAX_STRETCH_EM,
            Some(space) => CELL_GAP_EM.max(SPACES_IN_CELL * space / letter.em()) + spacing,
            None if spaces_are_drawn => BARE_GAP_EM + spacing,
            // TeX widens the space after a stop.
            None if before.text.ends_with(['.', ':', ',', ';', '!', '?']) => CELL_GAP_EM + spacing,
            None => (SPACES_IN_BARE_GAP * usual_space).clamp(BARE_GAP_EM, CELL_GAP_EM) + spacing,
        };
        let word_gap = if letter.space_before.is_some() { DRAWN_SPACE_EM } else { WORD_GAP_EM };
        match width {
            _ if width > cell_gap => Gap::Cell,
            _ if width > word_gap => Gap::Word,
            _ => Gap::None,
        }
    });
    std::iter::once(Gap::None).chain(between).collect()
}

fn width_between(before: &Glyph, after: &Glyph) -> f64 {
    (after.start - before.end) / before.em().max(after.em())
}

/// The gap, in ems, that follows most letters.
fn letter_spacing(run: &[Glyph]) -> f64 {
    let pairs = run.windows(2).filter(|pair| pair[0].is_letter() && pair[1].is_letter());
    let mut widths: Vec<_> = pairs.map(|pair| width_between(&pair[0], &pair[1])).collect();
    if widths.len() < MIN_SPACED_GAPS {
        return 0.0;
    }
    widths.sort_by(f64::total_cmp);
    // Below the middle, to stay clear of the gaps between short words.
    let usual = widths[(widths.len() - 1) / 4];
    if (0.0..MAX_LETTER_SPACING_EM).contains(&usual) { usual } else { 0.0 }
}

/// The width of most of the line's spaces, in ems.
fn usual_space(letters: &[Glyph]) -> f64 {
    let widths = letters.windows(2).map(|pair| width_between(&pair[0], &pair[1]));
    let mut spaces: Vec<_> = widths.filter(|width| (WORD_GAP_EM..CELL_GAP_EM).contains(width)).collect();
    spaces.sort_by(f64::total_cmp);
    if spaces.len() > 1 { spaces[(spaces.len() - 1) / 2] } else { USUAL_SPACE_EM }
}

/// Whether the line has several spaces, each drawn once and all equally wide.
fn is_justified(letters: &[Glyph]) -> bool {
    let spaces = letters.windows(2).filter(|pair| pair[1].space_before.is_some());
    let widths: Vec<_> = spaces.map(|pair| width_between(&pair[0], &pair[1])).collect();
    widths.len() > 1 && widths.iter().all(|width| (width - widths[0]).abs() < WORD_GAP_EM)
}

/// Unicode's reordering for display is its own inverse for ordinary lines. It moves whole glyphs, so that the
/// letters of a ligature keep their order.
pub fn cell(letters: &[Glyph], gaps: &[Gap]) -> Option<Cell> {
    let mut seen = Vec::<(String, Look)>::new();
    for (letter, gap) in letters.iter().zip(gaps) {
        if *gap != Gap::None {
            seen.push((" ".into(), letter.look));
        }
        seen.push((letter.text.clone(), letter.look));
    }
    let firsts: String = seen.iter().map(|(text, _)| text.chars().next().unwrap_or(' ')).collect();
    if firsts.is_ascii() {
        return Cell::of(&seen);
    }
    let level = if is_right_to_left(firsts.chars()) { Level::rtl() } else { Level::ltr() };
    let levels = ParagraphBidiInfo::new(&firsts, Some(level)).reordered_levels_per_char(0..firsts.len());
    Cell::of(
        &ParagraphBidiInfo::reorder_visual(&levels).into_iter().map(|index| seen[index].clone()).collect::<Vec<_>>(),
    )
}

pub fn is_right_to_left(text: impl Iterator<Item = char>) -> bool {
    let votes = text.map(|letter| match bidi_class(letter) {
        BidiClass::R | BidiClass::AL => 1,
        BidiClass::L => -1,
        _ => 0,
    });
    votes.sum::<i64>() > 0
}
