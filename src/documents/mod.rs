//! From a user's file to the text that is sent. One document gives one text, however it was saved.

mod docx;
mod lines;
mod pdf;
mod sandbox;
mod text;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use sandbox::serve_if_helper;
pub use text::collapse;

use crate::contract::{Code, Failure};

pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// Names the cause and never quotes the document. The caller names the file.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error("it is, or unpacks to, more than {} MiB", limit_bytes >> 20)]
    TooLarge { limit_bytes: u64 },
    #[error("its text is in no known encoding; save it as UTF-8")]
    UnknownEncoding,
    #[error("it holds NUL bytes, so it is of an unknown format or encoding; save it as PDF, DOCX or UTF-8 text")]
    Binary,
    #[error("it holds no text; a scan or a picture needs text recognition (OCR) first")]
    NoText,
    #[error("{0}")]
    Unreadable(String),
}

impl From<DocumentError> for Failure {
    fn from(error: DocumentError) -> Self {
        let too_large = matches!(error, DocumentError::TooLarge { .. });
        if too_large { Code::InputTooLarge } else { Code::InvalidInputFormat }.because(error.to_string())
    }
}

/// The text of the file at `path`, or of standard input for `-`.
pub fn read(path: &Path) -> Result<String, DocumentError> {
    extract(&load(path)?)
}

/// The bytes of the file at `path`, or of standard input for `-`.
pub fn load(path: &Path) -> Result<Vec<u8>, DocumentError> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    read_bounded(source, MAX_FILE_BYTES)
}

/// The text in a file's bytes. Their content decides the format, since names often lie.
pub fn extract(bytes: &[u8]) -> Result<String, DocumentError> {
    let laid_out = match bytes {
        _ if pdf::is_pdf(bytes) => sandbox::pdf_text(bytes)?,
        [b'P', b'K', 3, 4, ..] => docx::text(bytes)?,
        _ => return Ok(text::tidy(&text::decode(bytes)?)),
    };
    let text = collapse(&text::tidy(&laid_out));
    if text.is_empty() { Err(DocumentError::NoText) } else { Ok(text) }
}

fn read_bounded(source: impl Read, limit_bytes: u64) -> Result<Vec<u8>, DocumentError> {
    let mut bytes = Vec::new();
    if source.take(limit_bytes + 1).read_to_end(&mut bytes)? as u64 > limit_bytes {
        return Err(DocumentError::TooLarge { limit_bytes });
    }
    Ok(bytes)
}
