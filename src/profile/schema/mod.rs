//! An output schema with a decoding policy, as the decoder walks it.
//! `docs/decoding.md` describes each annotation.

mod node;
mod parse;
mod policy;
#[cfg(test)]
pub(crate) mod testing;
mod words;

pub use self::{
    node::{List, Node, Property, Schema, Source, Text},
    parse::{SchemaError, names_a_policy},
    policy::{Calendar, Pattern, Policy, Secret, Subject},
    words::{Words, fold, folded_words},
};
