//! Builds small files by hand.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A page for each content stream, which is packed so many times. The fonts are `/F` and the bold `/B`.
pub fn pdf(packings: usize, streams: &[&[u8]]) -> Vec<u8> {
    let (mut objects, mut kids) = (Vec::new(), String::new());
    for (page, stream) in (3..).step_by(2).zip(streams) {
        let (contents, length, filters) = (page + 1, stream.len(), "/FlateDecode".repeat(packings));
        let head = format!(
            "{page} 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {contents} 0 R\
             /Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>\
             /B <</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold/Encoding/WinAnsiEncoding>> >> >> >> endobj\n\
             {contents} 0 obj <</Length {length}/Filter[{filters}]>> stream\n"
        );
        objects.extend([head.as_bytes(), stream, b"\nendstream endobj\n"].concat());
        kids += &format!("{page} 0 R ");
    }
    let head = format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[{kids}]/Count {}>> endobj\n",
        streams.len()
    );
    [head.as_bytes(), &objects, b"trailer <</Root 1 0 R>>\n%%EOF\n"].concat()
}
