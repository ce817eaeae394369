//! `anyOf` and `oneOf`, which is how both libraries write a value that may be null.

use anyhow::Result;
use serde_json::json;

use super::{Converter, merge, schema};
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

/// The plainest schema for a value of any of the branches.
pub(super) fn either(branches: Vec<Option<Keywords>>) -> Option<Keywords> {
    let (mut others, mut values) = (Vec::<Keywords>::new(), Vec::new());
    for branch in branches.into_iter().flatten() {
        match keywords::listed_values(&branch) {
            Some(listed) => values.extend(listed.iter().map(Json::to_value)),
            None if others.contains(&branch) => {}
            None => others.push(branch),
        }
    }
    let can_be_empty = |branch: &Keywords| branch.contains_key("maxLength") && !branch.contains_key("minLength");
    if others.iter().any(can_be_empty) {
        values.retain(|value| value != "");
    }
    let mut distinct = Vec::new();
    for value in values {
        if !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    if !distinct.is_empty() {
        others.push(schema([("enum", json!(distinct))]));
    }
    if others.len() <= 1 {
        return others.pop();
    }
    Some(Keywords::from([("anyOf".into(), Json::Array(others.into_iter().map(Json::Object).collect()))]))
}
