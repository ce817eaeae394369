//! The text of a Word file: its headers, body and footers, with tracked changes accepted.

use std::io::Cursor;

use quick_xml::{Reader, escape::unescape, events::Event};
use zip::ZipArchive;

use super::{DocumentError, read_bounded};

/// For all the parts together, unpacked. Pictures are never unpacked.
const MAX_XML_BYTES: u64 = 32 << 20;
const BODY: &str = "word/document";
const PARTS: [&str; 3] = ["word/header", BODY, "word/footer"];

pub fn text(bytes: &[u8]) -> Result<String, DocumentError> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut names: Vec<_> =
        archive.file_names().flatten().filter(|name| name.ends_with(".xml")).map(String::from).collect();
    names.sort();
    if !names.iter().any(|name| name.starts_with(BODY)) {
        return Err(DocumentError::Unreadable("it is a ZIP archive but no Word file; save it as DOCX or PDF".into()));
    }
    let (mut texts, mut unpacked) = (indexmap::IndexSet::new(), 0);
    for name in PARTS.iter().flat_map(|part| names.iter().filter(move |name| name.starts_with(part))) {
        let xml = read_bounded(archive.by_name(name).map_err(damaged)?, MAX_XML_BYTES)?;
        unpacked += xml.len() as u64;
        if unpacked > MAX_XML_BYTES {
            return Err(DocumentError::TooLarge { limit_bytes: MAX_XML_BYTES });
        }
        // A header often stands three times: for first, even and odd pages.
        texts.insert(part_text(&super::text::decode(&xml)?).map_err(damaged)?);
    }
    Ok(texts.into_iter().collect())
}

fn part_text(xml: &str) -> quick_xml::Result<String> {
    let (mut reader, mut text) = (Reader::from_str(xml), String::new());
    let mut in_text = false;
    loop {
        match reader.read_event()? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "t" => in_text = true,
                // A text box is stored twice, and so is a passage that was moved.
                "Fallback" | "moveFrom" => _ = reader.read_to_end(tag.name())?,
                name => text.push_str(stands_for(name)),
            },
            Event::Empty(tag) => text.push_str(stands_for(tag.local_name().as_ref())),
            Event::End(tag) if tag.local_name().as_ref() == "p" => text.push('\n'),
            Event::End(_) => in_text = false,
            Event::Text(part) if in_text => text.push_str(&part),
            Event::GeneralRef(name) if in_text => text.push_str(&unescape(&format!("&{};", &*name))?),
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

fn stands_for(element: &str) -> &'static str {
    match element {
        "p" | "br" | "cr" => "\n",
        "tab" | "ptab" | "sym" => " ",
        "noBreakHyphen" => "-",
        _ => "",
    }
}

/// The libraries' own messages can quote the document.
fn damaged<E>(_: E) -> DocumentError {
    DocumentError::Unreadable("it is a damaged Word file".into())
}
