//! JSON that keeps the order of its keys, since the order of a schema's properties is the order of the answer.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Keywords = IndexMap<String, Json>;

#[derive(Debug, Clone, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Json {
    Object(Keywords),
    Array(Vec<Json>),
    Scalar(Value),
}

impl Json {
    pub fn as_object(&self) -> Option<&Keywords> {
        if let Self::Object(keywords) = self { Some(keywords) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_scalar(&self) -> Option<&Value> {
        if let Self::Scalar(value) = self { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_scalar()?.as_str()
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.as_scalar()?.as_bool()
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("all keys are strings")
    }

    /// What a `$ref` such as `#/$defs/Line` names in this document.
    pub fn resolve(&self, reference: &str) -> Option<&Json> {
        let mut steps = reference.strip_prefix('#')?.split('/');
        let mut target = steps.next()?.is_empty().then_some(self)?;
        for step in steps {
            target = match target {
                Self::Object(keywords) => keywords.get(&step.replace("~1", "/").replace("~0", "~"))?,
                Self::Array(items) => items.get(step.parse::<usize>().ok()?)?,
                Self::Scalar(_) => return None,
            };
        }
        Some(target)
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(fields) => Self::Object(fields.into_iter().map(|(key, field)| (key, field.into())).collect()),
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            scalar => Self::Scalar(scalar),
        }
    }
}
