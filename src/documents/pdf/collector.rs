//! Collects the glyphs that a reader of the page sees, in the order in which they are drawn.

use hayro_interpret::{
    BlendMode, ClipPath, Device, DrawMode, DrawProps, Image, ImageDrawProps, Paint, SoftMask,
    font::{self, GlyphRun},
    hayro_syntax::object::{self, Dict},
    kurbo::{BezPath, Point, Rect, Shape as _},
};

use super::{
    fonts::{Fonts, UNITS_PER_EM},
    glyph::Glyph,
    shapes::{self, Shape},
};
use crate::documents::layout::{Look, Rgb};

/// Fainter ink is not seen.
const MIN_OPACITY: f32 = 0.05;
/// A larger shape, in points, is no bullet.
const MAX_DOT_SIZE: f64 = 8.0;
const MAX_DOT_ASPECT: f64 = 1.4;
/// A box with round corners has no more, and a word in outlines has many.
const MAX_PLAIN_SEGMENTS: usize = 12;
const MAX_LETTERING_EM: f64 = 1.5;
/// A clip that fills so much of its bounds is a rectangle.
const RECTANGLE_SHARE: f64 = 0.999;
/// No letter is wider. A Type 3 font that seems so has units of its own, and its size is told from its widths.
const MAX_ADVANCE_EM: f64 = 4.0;
const USUAL_ADVANCE_EM: f64 = 0.5;

pub struct Page {
    pub glyphs: Vec<Glyph>,
    /// Small shapes, which browsers and TeX draw as bullets.
    pub dots: Vec<Rect>,
    pub has_image: bool,
    pub height: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Ink {
    Colour,
    /// A gradient or shapes, which no ground hides.
    Pattern,
    /// As in the text that recognition lays over a scan.
    None,
}

/// What clips and groups do to all that is drawn inside them.
#[derive(Clone, Copy)]
struct Layer {
    clip: Rect,
    opacity: f32,
    /// Whether a shape shows just as it is drawn, within `clip`.
    plain: bool,
}

pub struct Collector<'f> {
    fonts: &'f mut Fonts,
    area: Rect,
    glyphs: Vec<(Glyph, Ink)>,
    shapes: Vec<Shape>,
    dots: Vec<Rect>,
    /// The last shape with an outline as intricate as that of a word.
    lettering: Option<(Rect, Rgb)>,
    has_image: bool,
    clips: Vec<Layer>,
    groups: Vec<Layer>,
    /// For each open span of marked content: its first glyph, and the text that the PDF says it stands for.
    marked: Vec<(usize, Option<String>)>,
}

impl<'f> Collector<'f> {
    pub fn new(area: Rect, fonts: &'f mut Fonts) -> Self {
        Self {
            fonts,
            area,
            glyphs: Vec::new(),
            shapes: Vec::new(),
            dots: Vec::new(),
            lettering: None,
            has_image: false,
            clips: Vec::new(),
            groups: Vec::new(),
            marked: Vec::new(),
        }
    }

    pub fn finish(self) -> Page {
        let all_without_ink = self.glyphs.iter().all(|(_, ink)| *ink == Ink::None);
        let mut glyphs = Vec::new();
        for (index, (glyph, ink)) in self.glyphs.into_iter().enumerate() {
            let around = shapes::around(&glyph, index, &self.shapes);
            let seen = match ink {
                Ink::Colour => glyph.look.is_legible_on(around.ground) && !around.painted_over,
                Ink::Pattern => glyph.look.is_legible_on(None) && !around.painted_over,
                Ink::None => around.has_picture || all_without_ink || glyph.is_space(),
            };
            if seen && !glyph.text.is_empty() {
                glyphs.push(Glyph { tag: around.tag, ..glyph });
            }
        }
        Page { glyphs, dots: self.dots, has_image: self.has_image, height: self.area.height() }
    }

    /// Browsers draw a bold that the font lacks as shapes, and lay the text over them without ink.
    /// The colour of such shapes under these glyphs, if there are any.
    fn lettering_under(&self, glyphs: &[Glyph]) -> Option<Rgb> {
        let (shape, colour) = self.lettering?;
        let shows = |glyph: &Glyph| shape.contains(glyph.centre) && shape.height() < MAX_LETTERING_EM * glyph.em();
        glyphs.iter().any(shows).then_some(colour)
    }

    fn layer(&self) -> Layer {
        let page = Layer { clip: self.area, opacity: 1.0, plain: true };
        self.clips.iter().chain(&self.groups).fold(page, |outer, inner| Layer {
            clip: outer.clip.intersect(inner.clip),
            opacity: outer.opacity * inner.opacity,
            plain: outer.plain && inner.plain,
        })
    }

    fn place<'a>(&mut self, glyph: &font::PositionedGlyph<'a>, props: &DrawProps<'a>) -> Glyph {
        let shown = self.fonts.shown(glyph, &props.paint);
        let to_page = props.transform * glyph.transform();
        let origin = to_page * Point::ZERO;
        let em = to_page * Point::new(UNITS_PER_EM, 0.0) - origin;
        let width = em.length() * shown.advance;
        let height = em.normalize().cross(to_page * Point::new(0.0, UNITS_PER_EM) - origin).abs();
        let size = if shown.advance > MAX_ADVANCE_EM { width / USUAL_ADVANCE_EM } else { height };
        let look = Look { size, colour: colour(&props.paint).unwrap_or_default(), ..Look::default() };
        Glyph { stroke: shown.stroke, font: shown.font, ..Glyph::new(&shown.text, origin, em, width, look) }
    }
}

fn colour(paint: &Paint<'_>) -> Option<Rgb> {
    let Paint::Color(colour) = paint else { return None };
    let [red, green, blue, _] = colour.to_rgba().to_rgba8();
    Some(Rgb([red, green, blue]))
}

fn opacity(paint: &Paint<'_>) -> f32 {
    let Paint::Color(colour) = paint else { return 1.0 };
    let [.., alpha] = colour.to_rgba().components();
    alpha
}

impl<'a> Device<'a> for Collector<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let layer = self.layer();
        let mut ink = match (mode, &props.paint) {
            (DrawMode::Invisible, _) => Ink::None,
            (_, paint) if layer.opacity * opacity(paint) < MIN_OPACITY => Ink::None,
            (_, Paint::Color(_)) => Ink::Colour,
            (_, Paint::Pattern(_)) => Ink::Pattern,
        };
        let mut glyphs: Vec<_> = run.glyphs().iter().map(|glyph| self.place(glyph, &props)).collect();
        glyphs.retain(|glyph| glyph.centre.is_finite() && glyph.em() > 0.0);
        let mut thickened = matches!(mode, DrawMode::Stroke(_));
        if ink == Ink::None
            && let Some(colour) = self.lettering_under(&glyphs)
        {
            (ink, thickened) = (Ink::Pattern, true);
            glyphs.iter_mut().for_each(|glyph| glyph.look.colour = colour);
        }
        // A word that is cut off at the edge of its box stays whole.
        if glyphs.iter().any(|glyph| layer.clip.contains(glyph.centre)) {
            self.glyphs.extend(glyphs.into_iter().map(|glyph| (Glyph { thickened, ..glyph }, ink)));
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let (layer, path) = (self.layer(), props.transform * path);
        let opacity = layer.opacity * opacity(&props.paint);
        let bounds = path.bounding_box().intersect(layer.clip);
        let (short, long) = (bounds.size().min_side(), bounds.size().max_side());
        if opacity < MIN_OPACITY || long <= 0.0 {
            return;
        }
        if path.elements().len() > MAX_PLAIN_SEGMENTS {
            self.lettering = Some((bounds, colour(&props.paint).unwrap_or_default()));
        }
        if long <= MAX_DOT_SIZE {
            self.dots.extend((long <= short * MAX_DOT_ASPECT).then_some(bounds));
        } else if let DrawMode::Fill(rule) | DrawMode::FillAndStroke(rule, _) = mode {
            let solid =
                layer.plain && opacity >= 1.0 && props.soft_mask.is_none() && props.blend_mode == BlendMode::Normal;
            let colour = colour(&props.paint).filter(|_| solid);
            self.shapes.push(Shape { bounds, outline: Some((path, *rule)), colour, glyphs_before: self.glyphs.len() });
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        self.has_image = true;
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let bounds = props.transform.transform_rect_bbox(pixels).intersect(self.layer().clip);
        self.shapes.push(Shape { bounds, outline: None, colour: None, glyphs_before: self.glyphs.len() });
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|properties| properties.get::<object::String<'_>>(b"ActualText"));
        let decode = |text: object::String<'_>| encoding_rs::WINDOWS_1252.decode(text.as_bytes()).0.into_owned();
        self.marked.push((self.glyphs.len(), actual.map(decode)));
    }

    fn end_marked_content(&mut self) {
        let Some((first, Some(actual))) = self.marked.pop() else { return };
        let Some(&(_, ink)) = self.glyphs.get(first) else { return };
        // An icon stays one, though the PDF gives it a name.
        if self.glyphs[first..].iter().any(|(glyph, _)| !glyph.text.is_empty() || glyph.font.is_none()) {
            let merged = Glyph::merge(&actual, self.glyphs.drain(first..).map(|(glyph, _)| glyph));
            self.glyphs.extend(merged.map(|glyph| (glyph, ink)));
        }
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        let bounds = clip.path.bounding_box();
        let share = clip.path.area().abs() / bounds.area();
        self.clips.push(Layer {
            clip: bounds,
            opacity: 1.0,
            plain: (RECTANGLE_SHARE..=1.0 / RECTANGLE_SHARE).contains(&share),
        });
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(
        &mut self,
        opacity: f32,
        mask: Option<SoftMask<'a>>,
        blend: BlendMode,
        _: bool,
        _: bool,
    ) {
        self.groups.push(Layer { clip: self.area, opacity, plain: mask.is_none() && blend == BlendMode::Normal });
    }

    fn pop_transparency_group(&mut self) {
        self.groups.pop();
    }
}
