//! A PDF holds glyphs at positions, and neither words, lines nor columns. The steps from one to the other are
//! `collector` (what is visible), `spans` (words and cells), `furniture`, `columns`, `rows` and `lines`.

mod collector;
mod columns;
mod fonts;
mod furniture;
mod glyph;
mod lines;
mod rows;
mod shapes;
mod spans;
mod words;

use std::collections::BTreeMap;

use hayro_interpret::{
    Context, InterpreterCache, InterpreterSettings, TransformExt,
    hayro_syntax::{LoadPdfError, Pdf},
    interpret_page,
    kurbo::Rect,
};

use self::{
    collector::{Collector, Page},
    fonts::Fonts,
    glyph::{Glyph, UNKNOWN},
    spans::Span,
};
use super::{error::DocumentError, layout::Line};

const MAX_PAGES: usize = 200;
/// Readers accept so much before the header, which mail and web servers sometimes add.
const MAX_HEADER_OFFSET: usize = 1024;
/// Up to one glyph in so many may be an icon. More unknown ones are letters that are lost.
const GLYPHS_PER_UNKNOWN: usize = 10;

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("it has more than {MAX_PAGES} pages")]
    TooLong,
    #[error("its fonts do not say which letters they show; export it again, or run text recognition (OCR)")]
    Unmapped,
    #[error("page {0} has a picture and no text; run text recognition (OCR) on it, or remove it")]
    Scanned(usize),
}

impl From<Fault> for DocumentError {
    fn from(fault: Fault) -> Self {
        Self::Unreadable(fault.to_string())
    }
}

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(MAX_HEADER_OFFSET)].split(|byte| *byte == b'\n').any(|line| line.starts_with(b"%PDF-"))
}

pub fn read(bytes: &[u8]) -> Result<Vec<Line>, DocumentError> {
    let mut pages = pages(bytes)?;
    let glyphs = || pages.iter().flat_map(|page| &page.glyphs);
    if glyphs().filter(|glyph| glyph.text.contains(UNKNOWN)).count() * GLYPHS_PER_UNKNOWN > glyphs().count() {
        return Err(Fault::Unmapped.into());
    }
    let right_to_left = words::is_right_to_left(glyphs().flat_map(|glyph| glyph.text.chars()));
    fonts::mark_bold(&mut pages.iter_mut().flat_map(|page| &mut page.glyphs).collect::<Vec<_>>());

    let heights: Vec<_> = pages.iter().map(|page| page.height).collect();
    // Text that runs another way, such as up the side, is read after the upright text.
    let mut by_direction = BTreeMap::<u16, Vec<Span>>::new();
    for (number, page) in pages.into_iter().enumerate() {
        let mut glyphs = BTreeMap::<u16, Vec<Glyph>>::new();
        page.glyphs.into_iter().for_each(|glyph| glyphs.entry(glyph.degrees).or_default().push(glyph));
        for (degrees, glyphs) in glyphs {
            by_direction.entry(degrees).or_default().extend(spans::of_page(glyphs, &page.dots, number, right_to_left));
        }
    }
    let regions = by_direction.into_values().flat_map(|spans| columns::regions(furniture::remove(spans, &heights)));
    Ok(lines::of(regions.map(rows::of).collect()))
}

fn pages(bytes: &[u8]) -> Result<Vec<Page>, DocumentError> {
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => DocumentError::Encrypted,
        LoadPdfError::Invalid => DocumentError::Damaged("PDF"),
    })?;
    if pdf.pages().len() > MAX_PAGES {
        return Err(Fault::TooLong.into());
    }
    let (cache, mut fonts, mut pages) = (InterpreterCache::new(), Fonts::default(), Vec::new());
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let (width, height) = page.render_dimensions();
        let area = Rect::new(0.0, 0.0, width.into(), height.into());
        let top_down = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(top_down, area, &cache, pdf.xref(), InterpreterSettings::default());
        let mut collector = Collector::new(area, &mut fonts);
        interpret_page(page, &mut context, &mut collector);
        let page = collector.finish();
        if page.has_image && page.glyphs.iter().all(Glyph::is_space) {
            return Err(Fault::Scanned(number).into());
        }
        pages.push(page);
    }
    Ok(pages)
}
