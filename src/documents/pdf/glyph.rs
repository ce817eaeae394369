//! A letter at its place on the page.

use hayro_interpret::kurbo::{Point, Vec2};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::documents::layout::{self, BULLET, Look};

pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// Older fonts keep small capitals and old-style digits this far above the plain ones.
const ADOBE_SMALL_CAPITALS: u32 = 0xf700;
const SOFT_HYPHEN: &str = "\u{ad}";

/// A glyph, or several that stand for one text. Positions are in points, along and across its own baseline.
#[derive(Debug, Clone)]
pub struct Glyph {
    pub text: String,
    pub start: f64,
    pub end: f64,
    pub baseline: f64,
    /// The direction of the baseline.
    pub degrees: u16,
    /// On the page.
    pub centre: Point,
    pub look: Look,
    /// How thick its strokes are, in ems.
    pub stroke: f64,
    /// Drawn twice or with an outline, which is how bold is made from a font that has none.
    pub thickened: bool,
    /// A hyphen that the program added to break a word.
    pub is_soft_hyphen: bool,
    pub font: Option<u128>,
    /// The small shape that it stands on, as the words of a tag do.
    pub tag: Option<usize>,
    /// The width of the space that is drawn before it.
    pub space_before: Option<f64>,
}

impl Glyph {
    pub fn new(text: &str, origin: Point, direction: Vec2, width: f64, look: Look) -> Self {
        let along = direction.normalize();
        let start = along.dot(origin.to_vec2());
        let up = Vec2::new(along.y, -along.x);
        Self {
            text: letters(text),
            start,
            end: start + width,
            baseline: along.cross(origin.to_vec2()),
            degrees: along.atan2().to_degrees().round().rem_euclid(360.0) as u16,
            centre: origin + along * width / 2.0 + up * look.size / 3.0,
            look,
            stroke: 0.0,
            thickened: false,
            is_soft_hyphen: text == SOFT_HYPHEN,
            font: None,
            tag: None,
            space_before: None,
        }
    }

    /// One glyph that covers them all, if there are any.
    pub fn merge(text: &str, glyphs: impl Iterator<Item = Self>) -> Option<Self> {
        let covering = glyphs.reduce(|all, next| {
            let (start, end) = (all.start.min(next.start), all.end.max(next.end));
            // An accent is drawn off the baseline, and has no width.
            Self { start, end, ..if next.end - next.start > all.end - all.start { next } else { all } }
        });
        covering.map(|covering| Self { text: letters(text), is_soft_hyphen: text == SOFT_HYPHEN, ..covering })
    }

    pub fn em(&self) -> f64 {
        self.look.size
    }

    pub fn is_accent(&self) -> bool {
        self.text.chars().all(is_combining_mark)
    }

    pub fn is_space(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn is_letter(&self) -> bool {
        self.text.starts_with(char::is_alphanumeric)
    }
}

/// Ligatures and Arabic's joined forms become the letters that they show, and icons nothing.
fn letters(text: &str) -> String {
    let mut letters = String::new();
    for shown in text.chars() {
        match shown {
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2e80}'..='\u{2fdf}' => letters.extend(shown.nfkc()),
            '\u{ad}' => letters.push('-'),
            _ if shown.is_whitespace() => letters.push(' '),
            _ if layout::stands_for_bullet(shown) => letters.push(BULLET),
            '\u{f730}'..='\u{f739}' | '\u{f761}'..='\u{f77a}' | '\u{f7e0}'..='\u{f7ff}' => {
                letters.extend(char::from_u32(u32::from(shown) - ADOBE_SMALL_CAPITALS))
            }
            // In a font of letters, one of private use may be a ligature.
            '\u{e000}'..='\u{f8ff}' => letters.push(UNKNOWN),
            _ if layout::is_icon(shown) || shown == '\u{200b}' => {}
            _ if shown.is_control() => letters.push(UNKNOWN),
            _ => letters.push(shown),
        }
    }
    letters
}
