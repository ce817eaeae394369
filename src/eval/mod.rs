//! Judging a profile: [`check`] lints it, and [`score()`] measures its answers against labelled inputs.
//! What is compared comes from the labelled folder, so nothing here knows what the inputs are.

mod answer;
pub mod bench;
pub mod check;
mod fields;
mod labelled;
mod pairing;
mod rules;
mod score;
mod share;
pub mod text;

pub use answer::Answer;
pub use labelled::{Case, Labels};
pub use rules::{ListRule, Scoring};
pub use score::{Score, Shares, Totals, score};
pub use share::Share;
