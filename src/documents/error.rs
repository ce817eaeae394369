//! Why a file gives no text.

use std::io::{self, Read};

use crate::contract::{Code, Failure};

pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// Of elements or groups. A text box in a table in a text box takes about 40.
pub const MAX_NESTING: usize = 200;

/// Names the cause and never quotes the document, as the libraries' own messages can. The caller names the file.
#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("cannot read it: {0}")]
    Io(io::Error),
    #[error("it is, or unpacks to, more than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("its parts are nested more than {MAX_NESTING} deep")]
    TooDeep,
    #[error("its text is in no known encoding; save it as UTF-8, or name its encoding with --encoding")]
    UnknownEncoding,
    #[error("it holds NUL bytes, so it is of an unknown format or encoding; save it as PDF, DOCX or UTF-8 text")]
    Binary,
    #[error("it is no text document of a known format; save it as PDF or DOCX")]
    OtherFormat,
    #[error("it holds no text; a scan or a picture needs text recognition (OCR) first")]
    NoText,
    #[error("it is a damaged {0}")]
    Damaged(&'static str),
    #[error("it needs a password; save a copy without one")]
    Encrypted,
    #[error("{0}")]
    Unreadable(String),
}

/// Not as a source, since the message has it and a chain of causes would give it twice.
impl From<io::Error> for DocumentError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<DocumentError> for Failure {
    fn from(error: DocumentError) -> Self {
        let too_large = matches!(error, DocumentError::TooLarge);
        if too_large { Code::InputTooLarge } else { Code::InvalidInputFormat }.because(error.to_string())
    }
}

pub fn read_bounded(source: impl Read) -> Result<Vec<u8>, DocumentError> {
    let mut bytes = Vec::new();
    if source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(DocumentError::TooLarge);
    }
    Ok(bytes)
}
