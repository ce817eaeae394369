//! What a font's glyphs show, and how heavy they are. Weight is measured on the outlines, since many fonts in PDFs
//! have neither a name nor a stated weight.

use std::{collections::HashMap, ops::Range};

use hayro_interpret::{
    BlendMode, CacheKey, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, Paint, SoftMask,
    font::{self, GlyphRun, OutlineGlyph},
    hayro_cmap::BfString,
    kurbo::{Affine, BezPath, ParamCurve, Point, Rect, Shape},
};

use super::glyph::{Glyph, UNKNOWN};
use crate::documents::layout::{BULLET, is_icon, stands_for_bullet};

pub const UNITS_PER_EM: f64 = 1000.0;
/// Semibold strokes are about 1.35 times as thick as regular ones, and those of another family up to 1.2 times.
const BOLD_RATIO: f64 = 1.24;
/// Parts of the names of fonts whose glyphs are pictures, whatever letters they claim to be.
const ICON_FONTS: [&str; 6] = ["awesome", "icon", "icomoon", "materialsymbols", "phosphor", "marvosym"];
const BULLET_FONTS: [&str; 3] = ["wingdings", "webdings", "dingbats"];
/// How far from its centre the edges of a ring are, as shares of its radius.
const RIM: Range<f64> = 0.5..1.1;
/// No ligature is longer. TeX gives an icon its name as its text.
const MAX_LATIN_LIGATURE: usize = 3;

pub struct Shown {
    pub text: String,
    /// In ems, like `stroke`.
    pub advance: f64,
    pub stroke: f64,
    pub font: Option<u128>,
}

#[derive(Clone, Copy)]
enum Content {
    Letters,
    Bullets,
    Icons,
}

#[derive(Clone, Copy)]
struct Measured {
    content: Content,
    stroke: f64,
    round: bool,
    font: Option<u128>,
}

/// Remembers each glyph that it has measured.
#[derive(Default)]
pub struct Fonts(HashMap<u128, Measured>);

impl Fonts {
    pub fn shown<'a>(&mut self, glyph: &font::Glyph<'a>, paint: &Paint<'a>) -> Shown {
        let (key, advance) = match glyph {
            font::Glyph::Outline(glyph) => (glyph.identifier().cache_key(), glyph.advance_width()),
            font::Glyph::Type3(glyph) => (glyph.cache_key(), glyph.advance_width()),
        };
        let Measured { content, stroke, round, font } = *self.0.entry(key).or_insert_with(|| measure(glyph, paint));
        let text = match (content, glyph.as_unicode()) {
            (_, Some(BfString::Char(' '))) => " ".into(),
            (Content::Icons, Some(BfString::Char(icon))) if stands_for_bullet(icon) => BULLET.into(),
            (Content::Icons, _) => String::new(),
            (Content::Bullets, _) => BULLET.into(),
            (_, Some(BfString::Char(letter))) => letter.into(),
            (_, Some(BfString::String(name))) if name.is_ascii() && name.len() > MAX_LATIN_LIGATURE => String::new(),
            (_, Some(BfString::String(letters))) => letters,
            (_, None) => UNKNOWN.into(),
        };
        let is_icon = text.chars().all(|letter| letter == UNKNOWN || letter.is_control() || is_icon(letter));
        let text = if is_icon && round { BULLET.into() } else { text };
        Shown { text, advance: f64::from(advance.unwrap_or_default()) / UNITS_PER_EM, stroke, font }
    }
}

fn measure<'a>(glyph: &font::Glyph<'a>, paint: &Paint<'a>) -> Measured {
    match glyph {
        font::Glyph::Outline(glyph) => {
            let (font, outline) = (Some(glyph.identifier().font_key()), glyph.outline());
            Measured { content: content(glyph), stroke: stroke(&outline), round: is_round(&outline), font }
        }
        font::Glyph::Type3(glyph) => {
            let mut outline = Outline::default();
            glyph.interpret(&mut outline, Affine::IDENTITY, Affine::IDENTITY, paint);
            // TeX's usual bullet is a bitmap, of which only the bounds are looked at.
            let is_dot = |bounds: Rect| bounds.size().max_side() < bounds.size().min_side() * RIM.end;
            let round = is_round(&outline.path) || outline.bitmap.is_some_and(is_dot);
            Measured { content: Content::Letters, stroke: stroke(&outline.path), round, font: None }
        }
    }
}

fn content(glyph: &OutlineGlyph) -> Content {
    let name = glyph.font_data().and_then(|font| font.postscript_name).unwrap_or_default().to_lowercase();
    // "SemiCondensed" holds "icon".
    let name = name.replace("condensed", "");
    if ICON_FONTS.iter().any(|part| name.contains(part)) {
        Content::Icons
    } else if BULLET_FONTS.iter().any(|part| name.contains(part)) {
        Content::Bullets
    } else {
        Content::Letters
    }
}

/// A long stroke's area is its thickness times half its perimeter.
fn stroke(outline: &BezPath) -> f64 {
    let perimeter = outline.perimeter(1.0);
    if perimeter > 0.0 { 2.0 * outline.area().abs() / perimeter / UNITS_PER_EM } else { 0.0 }
}

/// Whether it is a disc or a ring.
fn is_round(outline: &BezPath) -> bool {
    let bounds = outline.bounding_box();
    let radius = bounds.size().min_side() / 2.0;
    let on_rim = |point: Point| RIM.contains(&(point.distance(bounds.center()) / radius));
    radius > 0.0 && outline.segments().all(|segment| on_rim(segment.start()) && on_rim(segment.eval(0.5)))
}

/// Marks the glyphs that are heavier than most of the document's.
pub fn mark_bold(glyphs: &mut [&mut Glyph]) {
    let mut fonts = HashMap::<u128, (f64, f64)>::new();
    for glyph in glyphs.iter().filter(|glyph| glyph.is_letter()) {
        if let Some(font) = glyph.font {
            let (sum, count) = fonts.entry(font).or_default();
            (*sum, *count) = (*sum + glyph.stroke, *count + 1.0);
        }
    }
    // Letters differ, so each gets the mean of its font, or of its word where the font is not known.
    for word in glyphs.chunk_by_mut(|a, b| a.font == b.font && a.is_letter() && b.is_letter() && a.em() == b.em()) {
        let of_word = (word.iter().map(|glyph| glyph.stroke).sum(), word.len() as f64);
        let (sum, count) = word[0].font.and_then(|font| fonts.get(&font).copied()).unwrap_or(of_word);
        word.iter_mut().for_each(|glyph| glyph.stroke = sum / count);
    }
    let mut strokes: Vec<_> = glyphs.iter().filter(|glyph| glyph.is_letter()).map(|glyph| glyph.stroke).collect();
    strokes.sort_by(f64::total_cmp);
    // Below the middle, since half of a short CV can be bold.
    let ordinary = strokes.get(strokes.len() * 2 / 5).copied().unwrap_or_default();
    for glyph in glyphs {
        glyph.look.bold = glyph.thickened || glyph.stroke > ordinary * BOLD_RATIO;
    }
}

/// Collects what a Type 3 glyph draws.
#[derive(Default)]
struct Outline {
    path: BezPath,
    bitmap: Option<Rect>,
}

impl Device<'_> for Outline {
    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'_>, _: &DrawMode) {
        self.path.extend(props.transform * path);
    }

    fn draw_image(&mut self, image: Image<'_, '_>, props: ImageDrawProps<'_>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        self.bitmap = Some(props.transform.transform_rect_bbox(pixels));
    }

    fn draw_glyph_run(&mut self, _: &GlyphRun<'_, '_>, _: DrawProps<'_>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
