//! The last steps of a policy: values that hold something withheld go, and whole items are given up
//! until the answer fits its budget. Nothing is ever cut in two.

use serde_json::Value;

use super::{Model, ModelError, Task, measure, walk};
use crate::{
    outline::Quoter,
    profile::schema::{Node, Policy, Property},
};

/// Sets the enum that says whether something was left out.
pub fn flag(answer: &mut Value, properties: &[Property], policy: &Policy, left_out: bool) {
    for property in properties.iter().filter(|property| property.name == policy.left_out) {
        if let Node::Choice(values) = &property.node {
            answer[&property.name] = values[usize::from(left_out)].as_str().into();
        }
    }
}

/// Empties each string that holds something withheld, and says whether there was one. Quotations are
/// clean already, unless the secret was found after them; the model's own words can hold anything.
pub fn censor(object: &mut Value, properties: &[Property], quoter: &Quoter) -> bool {
    properties.iter().filter(|property| censor_value(&mut object[&property.name], &property.node, quoter)).count() > 0
}

fn censor_value(value: &mut Value, node: &Node, quoter: &Quoter) -> bool {
    match (node, value) {
        (Node::Text(text), Value::String(string)) if !text.source.is_date() => {
            quoter.betrays(string).then(|| string.clear()).is_some()
        }
        (Node::List(list), Value::Array(items)) => {
            let censored =
                items.iter_mut().map(|item| censor_value(item, &list.item, quoter)).fold(false, |a, b| a | b);
            items.retain(|item| !walk::is_blank(item, &list.item));
            censored
        }
        (Node::Object(properties), object @ Value::Object(_)) => censor(object, properties, quoter),
        _ => false,
    }
}

pub async fn trim(
    model: &dyn Model,
    answer: &mut Value,
    properties: &[Property],
    policy: &Policy,
    task: &Task<'_>,
) -> Result<(), ModelError> {
    // Each turn takes something away, or ends.
    loop {
        let (text, tokens) = measure(model, answer).await?;
        if tokens <= task.max_tokens && text.len() <= task.max_bytes {
            return Ok(());
        }
        let parts = parts(answer, properties).into_iter();
        match parts.filter_map(|(value, node)| Some((expendability(value, node)?, value))).max_by_key(|part| part.0) {
            Some((_, Value::Array(items))) => _ = items.pop(),
            Some((_, string)) => *string = "".into(),
            None => return Ok(()),
        }
        flag(answer, properties, policy, true);
    }
}

/// The lists and strings that are inside no list.
fn parts<'v, 'n>(object: &'v mut Value, properties: &'n [Property]) -> Vec<(&'v mut Value, &'n Node)> {
    let fields = object.as_object_mut().into_iter().flatten();
    let nodes = fields
        .filter_map(|(name, value)| Some((value, &properties.iter().find(|property| property.name == *name)?.node)));
    let parts = nodes.flat_map(|(value, node)| match node {
        Node::Object(properties) => parts(value, properties),
        _ => vec![(value, node)],
    });
    parts.collect()
}

/// The greatest goes first: the largest item beyond a list's `keep`, then the last item of the
/// largest list, and only then a list's only item or a string.
fn expendability(value: &Value, node: &Node) -> Option<(u8, usize)> {
    let size = |value: &Value| value.to_string().len();
    match (node, value) {
        (Node::List(list), Value::Array(items)) => Some(match items.len() {
            count if count > list.keep => (2, size(items.last()?)),
            0 => return None,
            1 => (0, size(value)),
            _ => (1, size(value)),
        }),
        (Node::Text(_), Value::String(string)) if !string.is_empty() => Some((0, string.len())),
        _ => None,
    }
}
