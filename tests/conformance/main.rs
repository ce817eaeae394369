//! Mbongo's published vectors, reproduced byte for byte. They are not part of this repository: the
//! tests read them from `$MBONGO_UPSTREAM`, or else `../shared/upstream`.

mod blocks;
mod fixtures;
mod inference;
mod transactions;
#[path = "../support/upstream.rs"]
mod upstream;
