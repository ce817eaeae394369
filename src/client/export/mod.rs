//! A result folder as rows: one for each file, with its result if that still holds, and what is incomplete about it.

mod gaps;
mod receipts;
mod rows;
mod table;

pub use receipts::recover_commitments;
pub use rows::{Export, Row, Tasks};
pub use table::Table;
