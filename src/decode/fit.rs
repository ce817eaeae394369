//! The last steps of a policy: values that hold something withheld go, and whole items are given up
//! until the answer fits its budget. Nothing is ever cut in two.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Decoded, Model, ModelError, Task, walk};
use crate::{
    contract::canonical,
    outline::Withheld,
    profile::schema::{Node, Policy, Property, Schema},
};

/// An answer that may be over its budget.
#[derive(Default)]
pub struct Draft {
    pub values: Map<String, Value>,
    /// The properties of the root of which something was left out.
    pub cut: HashSet<String>,
}

impl Draft {
    /// Empties each string that holds something withheld. Quotations are clean already; the model's own words
    /// can hold anything.
    pub fn censor(&mut self, properties: &[Property], withheld: &Withheld) {
        for property in properties {
            if self.values.get_mut(&property.name).is_some_and(|value| censor(value, &property.node, withheld)) {
                self.cut.insert(property.name.clone());
            }
        }
    }

    /// The canonical answer, with the property that says what was left out.
    fn write(&self, properties: &[Property], policy: &Policy) -> String {
        let flag = properties.iter().find(|property| property.name == policy.left_out);
        let left_out: Value = match flag.map(|flag| &flag.node) {
            Some(Node::Choice(values)) => values[usize::from(!self.cut.is_empty())].as_str().into(),
            _ => properties
                .iter()
                .map(|property| property.name.as_str())
                .filter(|name| self.cut.contains(*name))
                .collect(),
        };
        let mut values = self.values.clone();
        values.insert(policy.left_out.clone(), left_out);
        canonical::write(&Value::Object(values))
    }

    /// Gives up the item or string that is missed least. False if there is none.
    fn shorten(&mut self, properties: &[Property]) -> bool {
        let mut all = Vec::new();
        for (name, value) in &mut self.values {
            let Some(property) = properties.iter().find(|property| property.name == *name) else { continue };
            for (part, node) in parts(value, &property.node) {
                all.extend(expendability(part, node).map(|expendability| (expendability, name, part)));
            }
        }
        let Some((_, name, value)) = all.into_iter().max_by_key(|(expendability, ..)| *expendability) else {
            return false;
        };
        match value {
            Value::Array(items) => _ = items.pop(),
            string => *string = "".into(),
        }
        self.cut.insert(name.clone());
        true
    }
}

/// The budget is charged for the answer as it is delivered.
pub async fn within_budget(
    model: &dyn Model,
    mut draft: Draft,
    Schema { properties, policy }: &Schema,
    task: &Task<'_>,
) -> Result<Decoded, ModelError> {
    // Each turn takes something away, or ends.
    loop {
        let text = draft.write(properties, policy);
        let tokens = model.tokenize(&text).await?.len();
        let fits = tokens <= task.max_tokens && text.len() <= task.max_bytes;
        if !fits && draft.shorten(properties) {
            continue;
        }
        return Ok(if tokens <= task.max_tokens {
            Decoded { text, tokens, cut_off: false }
        } else {
            // Even the blank answer is over the budget.
            Decoded { text: String::new(), tokens: task.max_tokens, cut_off: true }
        });
    }
}

/// Whether something was withheld.
fn censor(value: &mut Value, node: &Node, withheld: &Withheld) -> bool {
    let mut censored = false;
    match (node, value) {
        (Node::Text(text), Value::String(string)) if !text.source.is_date() && withheld.is_in(string) => {
            string.clear();
            censored = true;
        }
        (Node::List(list), Value::Array(items)) => {
            items.iter_mut().for_each(|item| censored |= censor(item, &list.item, withheld));
            items.retain(|item| !walk::is_blank(item, &list.item));
        }
        (Node::Object(fields), object @ Value::Object(_)) => {
            fields.iter().for_each(|field| censored |= censor(&mut object[&field.name], &field.node, withheld));
        }
        _ => {}
    }
    censored
}

/// The lists and strings of a value that are inside no list.
fn parts<'v, 'n>(value: &'v mut Value, node: &'n Node) -> Vec<(&'v mut Value, &'n Node)> {
    let Node::Object(fields) = node else { return vec![(value, node)] };
    let node_of = |name: &str| fields.iter().find(|field| field.name == name).map(|field| &field.node);
    let values = value.as_object_mut().into_iter().flatten();
    values.filter_map(|(name, value)| Some(parts(value, node_of(name)?))).flatten().collect()
}

/// In the order in which they are kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    OnlyValue,
    ItemWithinKeep,
    ItemBeyondKeep,
}

/// The greatest goes first: the largest item beyond a list's `keep`, then the last item of the
/// largest list, and only then a list's only item or a string.
fn expendability(value: &Value, node: &Node) -> Option<(Loss, usize)> {
    let size = |value: &Value| value.to_string().len();
    match (node, value) {
        (Node::List(list), Value::Array(items)) => Some(match items.len() {
            count if count > list.keep => (Loss::ItemBeyondKeep, size(items.last()?)),
            0 => return None,
            1 => (Loss::OnlyValue, size(value)),
            _ => (Loss::ItemWithinKeep, size(value)),
        }),
        (Node::Text(_), Value::String(string)) if !string.is_empty() => Some((Loss::OnlyValue, string.len())),
        _ => None,
    }
}
