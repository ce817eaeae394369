//! The submitter's side: from a file to a verified result.

pub mod document;
pub mod protocol;
