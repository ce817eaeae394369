//! What the host can see in an input without a model: its dates, its headings and dated entries,
//! and the spans that may be quoted. Pure, and driven by the vocabulary of a profile's policy.

mod dates;
mod entries;
mod quotes;
mod reflow;
mod sections;
#[cfg(test)]
mod tests;

pub use dates::Period;
pub use entries::{Entry, Outline};
pub use quotes::{Quote, Quoter, matches};
pub use reflow::reflow;
pub use sections::Section;

/// Byte offsets into the input.
pub type Span = std::ops::Range<usize>;
