//! From a user's file to the text that is sent, which shows what a reader of the file sees.

mod doc;
mod docx;
mod error;
mod fit;
mod format;
mod html;
mod layout;
mod odt;
mod package;
mod pdf;
mod rtf;
mod sandbox;
mod text;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use encoding_rs::Encoding;
pub use error::{DocumentError, MAX_FILE_BYTES};
pub use fit::{Fitted, fit, fit_to};
use format::FileFormat;
pub use format::extract_unconfined;
pub use sandbox::serve_if_helper;

/// The text of the file at `path`, or of standard input for `-`.
pub fn read(path: &Path, encoding: Option<&'static Encoding>) -> Result<String, DocumentError> {
    extract(&load(path)?, encoding)
}

/// The bytes of the file at `path`, or of standard input for `-`.
pub fn load(path: &Path) -> Result<Vec<u8>, DocumentError> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    error::read_bounded(source)
}

/// Whether the bytes are of none of the formats that have a layout.
pub fn is_plain_text(bytes: &[u8]) -> bool {
    FileFormat::of(bytes).is_none()
}

/// The text in a file's bytes. `encoding` is for text and HTML that are not UTF-8 and name none themselves.
/// All but plain text is read in a helper process: see [`serve_if_helper`].
pub fn extract(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String, DocumentError> {
    if is_plain_text(bytes) { extract_unconfined(bytes, encoding) } else { sandbox::extract(bytes, encoding) }
}
