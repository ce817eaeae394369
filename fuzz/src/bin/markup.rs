//! Any RTF, HTML, DOCX or ODT markup, or drawing on a PDF page, gives an error or text without control characters.
#![no_main]

use std::io::{Cursor, Write};

use mbongo_worker::documents::extract_unconfined;
use zip::{ZipWriter, write::SimpleFileOptions};

const PDF_START: &[u8] = b"%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
    2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n\
    3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R\
    /Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>> >> >> >> endobj\n";

fn package(names: [&str; 2], xml: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn pdf(drawing: &[u8]) -> Vec<u8> {
    let head = format!("4 0 obj <</Length {}>> stream\n", drawing.len());
    [PDF_START, head.as_bytes(), drawing, b"\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF\n"].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first byte picks the format.
    let file = match bytes {
        [b'r', markup @ ..] => [b"{\\rtf1", markup, b"}"].concat(),
        [b'h', markup @ ..] => [b"<html>", markup].concat(),
        [b'w', xml @ ..] => package(["word/document.xml", "word/styles.xml"], xml),
        [b'o', xml @ ..] => package(["content.xml", "styles.xml"], xml),
        [b'p', drawing @ ..] => pdf(drawing),
        _ => return,
    };
    if let Ok(text) = extract_unconfined(&file, None) {
        assert!(!text.contains(|letter: char| letter.is_control() && !"\t\n".contains(letter)));
    }
});
