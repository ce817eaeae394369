//! The submitter's side: from a file to a verified result. [`Client`] has the single steps, and
//! [`batch`] takes many files through them.

pub mod batch;
pub mod document;
mod error;
mod front;
pub mod locate;
pub mod manifest;
pub mod protocol;
mod report;
mod screen;
mod session;
pub mod sources;
mod terms;
mod wanted;

pub use error::{ClientError, Result};
pub use front::FrontClient;
pub use report::{Check, Checks, Evidence, Fetched, Outcome, Report, Verdict};
pub use session::Client;
pub use terms::{Input, Oversize, PREFERRED_PROFILE, Terms};
pub use wanted::Wanted;
