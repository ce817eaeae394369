//! Walking a JSON value.

use serde_json::Value;

/// The scalars in a value, in order. An empty list or object counts as one.
pub fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) if !fields.is_empty() => fields.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
