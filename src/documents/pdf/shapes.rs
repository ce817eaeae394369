//! What is painted under and over the text, which decides whether a reader sees it.

use hayro_interpret::{
    FillRule,
    kurbo::{BezPath, Point, Rect, Shape as _},
};

use super::glyph::Glyph;
use crate::documents::layout::Rgb;

/// The shape behind a tag is at most so many times as high as its type.
const MAX_TAG_HEIGHT_EM: f64 = 3.0;
/// A thinner shape is a line through the text, or one strip of a gradient.
const MIN_COVER_EM: f64 = 0.6;

pub struct Shape {
    pub bounds: Rect,
    /// A picture fills its bounds.
    pub outline: Option<(BezPath, FillRule)>,
    /// `None` unless it is one opaque colour for certain.
    pub colour: Option<Rgb>,
    /// How many glyphs were drawn before it.
    pub glyphs_before: usize,
}

impl Shape {
    fn fills(&self, point: Point) -> bool {
        self.bounds.contains(point)
            && match &self.outline {
                Some((path, FillRule::NonZero)) => path.winding(point) != 0,
                Some((path, FillRule::EvenOdd)) => path.winding(point) % 2 != 0,
                None => true,
            }
    }
}

/// What lies at a glyph's place.
pub struct Surroundings {
    /// `None` for a picture or a gradient.
    pub ground: Option<Rgb>,
    pub painted_over: bool,
    pub has_picture: bool,
    pub tag: Option<usize>,
}

/// For the glyph that was drawn as number `index`.
pub fn around(glyph: &Glyph, index: usize, shapes: &[Shape]) -> Surroundings {
    let mut found = Surroundings { ground: Some(Rgb::WHITE), painted_over: false, has_picture: false, tag: None };
    for (number, shape) in shapes.iter().enumerate().filter(|(_, shape)| shape.fills(glyph.centre)) {
        found.has_picture |= shape.colour.is_none();
        let colour = shape.colour.filter(|_| shape.bounds.size().min_side() >= MIN_COVER_EM * glyph.em());
        if shape.glyphs_before > index {
            found.painted_over |= colour.is_some();
        } else {
            found.ground = colour;
            let (width, height) = (shape.bounds.width(), shape.bounds.height());
            found.tag = (width > glyph.em() && height <= MAX_TAG_HEIGHT_EM * glyph.em()).then_some(number);
        }
    }
    found
}
