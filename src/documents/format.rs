//! The formats that have a layout. A file's content decides which it is, since names often lie.

use encoding_rs::Encoding;

use super::{
    doc, docx,
    error::DocumentError,
    html,
    layout::{self, Line},
    odt,
    package::Package,
    pdf, rtf, text,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    Pdf,
    /// DOCX or ODT.
    Package,
    Doc,
    Rtf,
    Html,
}

impl FileFormat {
    /// `None` for plain text.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'P', b'K', 3, 4, ..] => Some(Self::Package),
            _ if bytes.starts_with(doc::SIGNATURE) => Some(Self::Doc),
            _ if pdf::is_pdf(bytes) => Some(Self::Pdf),
            _ if rtf::is_rtf(bytes) => Some(Self::Rtf),
            _ => html::is_html(bytes).then_some(Self::Html),
        }
    }
}

/// The text in a file's bytes, read in this process and so without limits on time and memory.
pub fn extract_unconfined(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String, DocumentError> {
    let lines = match FileFormat::of(bytes) {
        None => return Ok(text::tidy(&text::decode(bytes, encoding)?)),
        Some(FileFormat::Pdf) => pdf::read(bytes),
        Some(FileFormat::Package) => read_package(&mut Package::open(bytes)?),
        Some(FileFormat::Doc) => doc::read(bytes),
        Some(FileFormat::Rtf) => rtf::read(bytes),
        Some(FileFormat::Html) => html::read(bytes, encoding),
    };
    let text = layout::write(lines?);
    if text.is_empty() { Err(DocumentError::NoText) } else { Ok(text::tidy(&text)) }
}

fn read_package(package: &mut Package) -> Result<Vec<Line>, DocumentError> {
    if let Some(body) = package.find(docx::BODY) {
        docx::read(package, &body)
    } else if odt::is_encrypted(package)? {
        Err(DocumentError::Encrypted)
    } else {
        odt::read(package)
    }
}
