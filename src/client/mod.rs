//! The submitter's side: from a file to a verified result. [`Client`] has the single steps, and
//! [`batch`] takes many files through them.

pub mod batch;
mod commit;
mod demands;
mod error;
pub mod export;
pub mod forget;
mod front;
pub mod locate;
pub mod manifest;
mod patience;
mod report;
pub mod screen;
mod session;
pub mod short_id;
pub mod sources;
mod terms;
pub mod verification;

pub use demands::{Demands, RequestedProfile};
pub use error::{ClientError, Result};
pub use front::{FrontClient, Transport};
pub use patience::Patience;
pub use report::{Check, Checks, Evidence, Fetched, Outcome, Report, Submitted, Verdict};
pub use session::Client;
pub use terms::{Input, Oversize, PREFERRED_PROFILE, Terms};
