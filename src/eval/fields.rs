//! The values of a result or of its labels, by dotted path.

use serde_json::Value;

use crate::json;

/// The values at `path`, with each array replaced by its items.
pub fn at<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    let items = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut values = vec![root];
    for key in path.split('.') {
        values = values.iter().filter_map(|value| value.get(key)).flat_map(items).collect();
    }
    values
}

/// Whether `path` is there at all, if only as an empty list.
pub fn has(root: &Value, path: &str) -> bool {
    match path.rsplit_once('.') {
        Some((parent, key)) => at(root, parent).iter().any(|value| value.get(key).is_some()),
        None => root.get(path).is_some(),
    }
}

pub fn leaves_at(root: &Value, path: &str) -> Vec<String> {
    at(root, path).into_iter().flat_map(leaves).collect()
}

/// Every scalar inside `value` that is not blank, as text.
pub fn leaves(value: &Value) -> Vec<String> {
    let text = |leaf: &Value| match leaf {
        Value::Null | Value::Array(_) | Value::Object(_) => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar => Some(scalar.to_string()),
    };
    json::leaves(value).into_iter().filter_map(text).collect()
}
