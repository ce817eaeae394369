//! JSON Schema's keywords as llama.cpp's grammar takes them, and where in an answer a schema applies.

use std::fmt;

use super::json::{Json, Keywords};

/// llama.cpp refuses, or silently drops, a longer repetition.
pub const MAX_LENGTH: usize = 1999;
/// A list's brackets and commas take two more of the same allowance.
pub const MAX_ITEMS: usize = 1997;
/// Above this, the grammar for a minimum alone admits smaller numbers: 10 for a minimum of 100.
pub const MAX_LONE_MINIMUM: i128 = 99;
/// The engine reads bounds as signed 64-bit numbers, and takes the greatest for none.
pub const MAX_BOUND: i128 = i64::MAX as i128 - 1;
/// With every `$ref` followed. No answer within a budget of 600 tokens needs nearly as many.
pub const MAX_SUBSCHEMAS: usize = 5000;
/// Of subschemas inside one another, which bounds the stack. Unions and references count too.
pub const MAX_LEVELS: usize = 100;

/// The grammar enforces these, but not beside `$ref`, `anyOf` or `oneOf`.
pub const ENFORCED: [&str; 21] = [
    "$ref",
    "anyOf",
    "oneOf",
    "type",
    "const",
    "enum",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
];

/// The validator enforces these and the grammar does not, so an answer can break them.
const IGNORED: [&str; 17] = [
    "allOf",
    "not",
    "if",
    "$dynamicRef",
    "multipleOf",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "unevaluatedItems",
    "minProperties",
    "maxProperties",
    "patternProperties",
    "propertyNames",
    "dependentRequired",
    "dependentSchemas",
    "dependencies",
];

/// These constrain nothing by themselves.
const ANNOTATIONS: [&str; 19] = [
    "$schema",
    "$id",
    "$anchor",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "discriminator",
    "contentEncoding",
    "contentMediaType",
    "then",
    "else",
    "unevaluatedProperties",
];

/// Each format that the grammar knows, with a value of its greatest length and one of its least.
const FORMATS: [(&str, &str, &str); 4] = [
    ("date", "2019-11-28", "2019-11-28"),
    ("time", "13:45:27.125+01:00", "13:45:27Z"),
    ("date-time", "2019-11-28T13:45:27.125+01:00", "2019-11-28T13:45:27Z"),
    ("uuid", "7c9e6679-7425-40de-944b-e07fc1f90ae7", "7c9e6679-7425-40de-944b-e07fc1f90ae7"),
];

/// The shortest and the longest value of a format that the grammar knows.
pub fn format_examples(format: &str) -> Option<[&'static str; 2]> {
    FORMATS.iter().find(|(name, ..)| *name == format).map(|&(_, longest, shortest)| [shortest, longest])
}

/// Whether the grammar ignores a keyword that, with this value, an answer can break.
pub fn is_ignored(keyword: &str, value: &Json) -> bool {
    match keyword {
        "uniqueItems" => value.as_bool() != Some(false),
        "propertyNames" => value.to_value() != serde_json::json!({ "type": "string" }),
        _ => IGNORED.contains(&keyword),
    }
}

pub fn is_unknown(keyword: &str) -> bool {
    let mut known = ENFORCED.iter().chain(&IGNORED).chain(&ANNOTATIONS);
    !keyword.starts_with("x-") && !known.any(|known| *known == keyword)
}

/// The types that a schema names or, as the grammar does, implies by its other keywords.
pub fn types(keywords: &Keywords) -> Vec<&str> {
    match keywords.get("type") {
        Some(Json::Array(names)) => names.iter().filter_map(Json::as_str).collect(),
        Some(name) => name.as_str().into_iter().collect(),
        None => {
            let implied =
                [("properties", "object"), ("items", "array"), ("prefixItems", "array"), ("pattern", "string")];
            implied
                .iter()
                .find(|(keyword, _)| keywords.contains_key(*keyword))
                .map(|(_, name)| *name)
                .into_iter()
                .collect()
        }
    }
}

pub fn text<'a>(keywords: &'a Keywords, keyword: &str) -> Option<&'a str> {
    keywords.get(keyword)?.as_str()
}

pub fn list<'a>(keywords: &'a Keywords, keyword: &str) -> Option<&'a [Json]> {
    keywords.get(keyword)?.as_array()
}

pub fn number(keywords: &Keywords, keyword: &str) -> Option<f64> {
    keywords.get(keyword)?.as_scalar()?.as_f64()
}

pub fn count(keywords: &Keywords, keyword: &str) -> Option<usize> {
    number(keywords, keyword).map(|count| count as usize)
}

/// The values of `const` or `enum`.
pub fn listed_values(keywords: &Keywords) -> Option<&[Json]> {
    keywords.get("const").map(std::slice::from_ref).or_else(|| list(keywords, "enum"))
}

pub fn required(keywords: &Keywords) -> Vec<&str> {
    list(keywords, "required").unwrap_or_default().iter().filter_map(Json::as_str).collect()
}

/// The least and the greatest integer that a schema's bounds admit.
pub fn integer_range(keywords: &Keywords) -> (Option<i128>, Option<i128>) {
    let bound = |keyword: &str, round: fn(f64) -> f64| {
        let number = keywords.get(keyword)?.as_scalar()?.as_number()?;
        number.as_i128().or_else(|| Some(round(number.as_f64()?) as i128))
    };
    let lower = [bound("minimum", f64::ceil), bound("exclusiveMinimum", f64::floor).map(|n| n.saturating_add(1))];
    let upper = [bound("maximum", f64::floor), bound("exclusiveMaximum", f64::ceil).map(|n| n.saturating_sub(1))];
    (lower.into_iter().flatten().max(), upper.into_iter().flatten().min())
}

/// A place in an answer, written as in `lines[].amount`.
#[derive(Debug, Clone, Default)]
pub struct Place {
    path: String,
    /// The root is at depth 0.
    pub depth: usize,
}

impl Place {
    pub fn field(&self, name: &str) -> Self {
        let dot = if self.depth == 0 { "" } else { "." };
        Self { path: format!("{}{dot}{name}", self.path), depth: self.depth + 1 }
    }

    /// Any item of a list or, with an index, one of a tuple.
    pub fn item(&self, index: Option<usize>) -> Self {
        let index = index.map(|index| index.to_string()).unwrap_or_default();
        Self { path: format!("{}[{index}]", self.path), depth: self.depth + 1 }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.depth == 0 { "(root)" } else { &self.path })
    }
}
