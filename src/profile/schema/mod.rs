//! An output schema as the decoder walks it, and the annotations by which a profile pins its decoding policy.
//! `docs/decoding.md` describes each annotation.

mod node;
mod parse;
mod policy;
#[cfg(test)]
pub(crate) mod testing;
mod words;

pub use self::{
    node::{List, Node, Property, Schema, Source, Text},
    parse::{MAX_REPETITION, SchemaError},
    policy::{Calendar, Pattern, Policy, Secret},
    words::{Words, fold, folded_words},
};
