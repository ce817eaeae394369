//! What the host can see in an input without a model: its headings, its dated entries and the spans that may be
//! quoted. It only proposes, with the weights of [`weights`]. Pure, and driven by the words of a profile's policy.

mod anchors;
mod clauses;
mod dates;
mod doubt;
mod entries;
mod fields;
mod headings;
mod items;
mod kinds;
mod lists;
mod offer;
mod page;
mod passage;
mod proposals;
mod quotes;
mod reflow;
mod secret;
mod sections;
mod slots;
mod subject;
#[cfg(test)]
mod tests;
mod units;
mod values;
pub mod weights;
mod withheld;

pub use dates::Period;
pub use doubt::Doubt;
pub use entries::{Entry, entries};
pub use fields::{EntryFields, Precedent};
pub use kinds::list_weights;
pub use lists::list_passages;
pub use offer::{Candidates, Offer};
pub use page::Page;
pub use passage::Passage;
pub use reflow::reflow;
pub use secret::{secret_offers, withhold_evident_secret};
pub use sections::Sorter;
pub use subject::subject_evidence;
pub use units::Section;
pub use values::value_passage;
pub use withheld::Withheld;

/// Byte offsets into the input.
pub type Span = std::ops::Range<usize>;
