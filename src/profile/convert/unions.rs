//! `anyOf` and `oneOf`, which is how both libraries write a value that may be null.

use anyhow::Result;

use super::{
    Converter,
    compose::{either, merge},
};
use crate::profile::{
    json::{Json, Keywords},
    keywords::{self, Place},
};

impl Converter<'_> {
    pub(super) fn union(&mut self, branches: &[Json], beside: &Keywords, place: &Place) -> Result<Option<Keywords>> {
        let mut branches: Vec<_> = branches.iter().filter_map(Json::as_object).collect();
        if is_decimal(&branches) {
            self.changed(place, "a number or a string is taken for Pydantic's Decimal, and so for a number");
            branches.remove(1);
        }
        let mut converted = Vec::new();
        for branch in branches {
            converted.push(self.keywords(merge(beside.clone(), branch.clone()), place)?);
        }
        Ok(either(converted))
    }
}

/// Pydantic writes a `Decimal` as a number or a string. Some versions give that string a look-ahead.
fn is_decimal(branches: &[&Keywords]) -> bool {
    let [number, string, ..] = branches else { return false };
    let is_free = !["enum", "const", "format", "maxLength"].iter().any(|keyword| string.contains_key(*keyword));
    let is_numeric = keywords::text(string, "pattern").is_none_or(|pattern| pattern.starts_with("^(?!"));
    keywords::types(number) == ["number"] && keywords::types(string) == ["string"] && is_free && is_numeric
}
