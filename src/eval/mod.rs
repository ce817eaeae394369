//! Judging a profile: [`check`] lints it, and [`score()`] measures its answers against labelled inputs.
//! What is compared comes from the labelled folder, so nothing here knows what the inputs are.

mod answer;
pub mod bench;
pub mod check;
mod labelled;
mod score;
mod text;

pub use answer::Answer;
pub use labelled::{Case, Labels, ListRule, Scoring};
pub use score::{Score, Share, Totals, score};
