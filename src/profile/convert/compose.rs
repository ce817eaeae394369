//! Makes a schema out of keywords, or out of other schemas.

use serde_json::{Value, json};

use crate::profile::{
    json::{Json, Keywords},
    keywords,
};

/// Both sets of keywords as one. Properties and parts add up, and for the rest `over` wins.
pub(super) fn merge(mut base: Keywords, over: Keywords) -> Keywords {
    for (keyword, value) in over {
        match (keyword.as_str(), base.get_mut(&keyword), value) {
            ("properties", Some(Json::Object(known)), Json::Object(more)) => known.extend(more),
            ("required" | "allOf", Some(Json::Array(known)), Json::Array(more)) => known.extend(more),
            (_, _, value) => _ = base.insert(keyword, value),
        }
    }
    base
}

/// A schema with these keywords, in this order.
pub(super) fn schema<const N: usize>(keywords: [(&str, Value); N]) -> Keywords {
    keywords.into_iter().map(|(keyword, value)| (keyword.to_owned(), value.into())).collect()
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
