//! Collects a PDF's glyphs in the order in which they are drawn. Word processors and browsers draw a
//! column to its end before the next, which no guess from positions gets right as often.

use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, SoftMask,
    font::{Glyph, GlyphRun},
    hayro_cmap::BfString,
    hayro_syntax::{
        LoadPdfError, Pdf,
        object::{self, Dict},
    },
    interpret_page,
    kurbo::{Affine, BezPath, Point, Rect, Vec2},
};

use super::lines::{self, Piece};

const MAX_PAGES: usize = 200;
/// Readers accept so much before the header, which mail and web servers sometimes add.
const MAX_HEADER_OFFSET: usize = 1024;
const UNITS_PER_EM: f64 = 1000.0;
const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it is a damaged PDF")]
    Damaged,
    #[error("it is a PDF that needs a password; save a copy without one")]
    Encrypted,
    #[error("it has more than {MAX_PAGES} pages")]
    TooLong,
    #[error("its fonts do not say which letters they show; export it again, or run text recognition (OCR)")]
    Unmapped,
    #[error("page {0} has a picture and no text; run text recognition (OCR) on it, or remove it")]
    Scanned(usize),
}

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(MAX_HEADER_OFFSET)].split(|byte| *byte == b'\n').any(|line| line.starts_with(b"%PDF-"))
}

pub fn text(bytes: Vec<u8>) -> Result<String, Fault> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Fault::Encrypted,
        LoadPdfError::Invalid => Fault::Damaged,
    })?;
    if pdf.pages().len() > MAX_PAGES {
        return Err(Fault::TooLong);
    }
    let (cache, mut text) = (InterpreterCache::new(), String::new());
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let mut context = Context::new(Affine::IDENTITY, area, &cache, pdf.xref(), InterpreterSettings::default());
        let mut collector = Collector::default();
        interpret_page(page, &mut context, &mut collector);
        let page_text = lines::assemble(&collector.pieces);
        if collector.has_image && page_text.trim().is_empty() {
            return Err(Fault::Scanned(number));
        }
        text += &page_text;
    }
    // A few unknown glyphs are icons. They stay, as a sign that something stood there.
    let unknown = text.matches(UNKNOWN).count();
    if unknown * 10 > text.chars().count() { Err(Fault::Unmapped) } else { Ok(text) }
}

#[derive(Default)]
struct Collector {
    pieces: Vec<Piece>,
    has_image: bool,
    /// For each open span of marked content: its first piece, and the text that the PDF says it stands for.
    spans: Vec<(usize, Option<String>)>,
}

impl Device<'_> for Collector {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, _: &DrawMode) {
        for glyph in run.glyphs() {
            let text = match glyph.as_unicode() {
                Some(BfString::Char(letter)) => letter.into(),
                Some(BfString::String(letters)) => letters,
                None => UNKNOWN.into(),
            };
            let advance = match &**glyph {
                Glyph::Outline(glyph) => glyph.advance_width(),
                Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let to_page = props.transform * glyph.transform();
            let origin = to_page * Point::ZERO;
            let em: Vec2 = to_page * Point::new(UNITS_PER_EM, 0.0) - origin;
            let width = em.length() * f64::from(advance.unwrap_or_default()) / UNITS_PER_EM;
            self.pieces.push(Piece::new(&text, origin, em, width));
        }
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let actual = properties.and_then(|properties| properties.get::<object::String<'_>>(b"ActualText"));
        let decode = |text: object::String<'_>| encoding_rs::WINDOWS_1252.decode(text.as_bytes()).0.into_owned();
        self.spans.push((self.pieces.len(), actual.map(decode)));
    }

    fn end_marked_content(&mut self) {
        if let Some((first, Some(actual))) = self.spans.pop() {
            let merged = Piece::merge(&actual, self.pieces.drain(first..));
            self.pieces.extend(merged);
        }
    }

    fn draw_image(&mut self, _: Image<'_, '_>, _: ImageDrawProps<'_>) {
        self.has_image = true;
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'_>>, _: BlendMode, _: bool, _: bool) {}
    fn pop_transparency_group(&mut self) {}
}
