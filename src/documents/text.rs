//! Plain text, and the clean form that every document is brought to.

use encoding_rs::{Encoding, UTF_8};
use unicode_normalization::UnicodeNormalization;

use super::error::DocumentError;

const NO_BREAK_SPACES: [char; 2] = ['\u{a0}', '\u{202f}'];

/// UTF-8, or what a byte-order mark names, or else `other`. Nothing is guessed: a wrong guess would misspell names.
pub fn decode(bytes: &[u8], other: Option<&'static Encoding>) -> Result<String, DocumentError> {
    // A folder may hold UTF-8 beside files in the other encoding.
    let is_utf8 = |other: &'static Encoding| other.is_ascii_compatible() && str::from_utf8(bytes).is_ok();
    let (text, _, malformed) = other.filter(|other| !is_utf8(other)).unwrap_or(UTF_8).decode(bytes);
    if text.contains('\0') {
        return Err(DocumentError::Binary);
    }
    if malformed { Err(DocumentError::UnknownEncoding) } else { Ok(text.into_owned()) }
}

/// Composed characters, plain spaces, LF after every line, no space at a line's end, no blank line at either end.
/// A text that is already so stays as it is, and so has the commitment that Mbongo's client gives it.
pub fn tidy(text: &str) -> String {
    let text = text.replace('\u{feff}', "").replace(NO_BREAK_SPACES, " ").replace("\r\n", "\n");
    let text: String = text.nfc().collect();
    let mut tidied = String::with_capacity(text.len());
    // A page break beside a line break adds nothing; inside a line it is one.
    let lines = text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
    for line in lines.flat_map(|line| line.trim_matches('\x0c').split(['\x0b', '\x0c'])) {
        tidied.push_str(line.trim_end());
        tidied.push('\n');
    }
    format!("{}\n", tidied.trim_matches('\n'))
}

/// Drops layout: blank lines go, and each run of white space becomes one space.
pub fn collapse(text: &str) -> String {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).map(|line| line + "\n").collect()
}
