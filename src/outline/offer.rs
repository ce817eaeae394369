//! What an outline hands to the walk of a schema.

use super::Span;
use crate::profile::schema::{Property, Text};

/// A string that a field may take.
#[derive(Debug, Clone)]
pub struct Offer {
    pub text: String,
    pub weight: f32,
    /// Where it stands, if it is a quotation.
    pub span: Option<Span>,
}

impl Offer {
    pub(super) fn quoting(text: &str, span: Span, weight: f32) -> Self {
        Self { text: text[span.clone()].to_owned(), weight, span: Some(span) }
    }

    pub(super) fn unquoted(text: String, weight: f32) -> Self {
        Self { text, weight, span: None }
    }
}

/// What the values of one entry or property may draw on.
pub trait Candidates: Send {
    /// The value of a field that the text settles, such as a date.
    fn settled(&self, field: &Property) -> Option<String>;

    /// The strings that a field may take next.
    fn offers(&self, field: &Text) -> Vec<Offer>;

    /// Notes the choice. Nothing is quoted twice.
    fn take(&mut self, offer: &Offer);

    /// The weight of ending a list of `field` here, against the offers for its next item.
    fn end_weight(&self, _field: &Text) -> f32 {
        1.0
    }
}

pub fn overlap(a: &Span, b: &Span) -> bool {
    a.start < b.end && b.start < a.end
}
