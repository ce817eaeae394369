//! Reads a schema's keywords and annotations, and refuses what a policy cannot honour.

use std::mem::take;

use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    node::{List, Node, Property, Schema, Source, Text},
    policy::{Pattern, Policy},
    words::{NamedWords, Words},
};
use crate::profile::keywords::MAX_LENGTH;

const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// The engine's own grammar decodes such a schema.
    #[error("the schema has no decoding policy")]
    NoPolicy,
    /// It asks for a policy that cannot be honoured, so it must not be served.
    #[error("the schema's decoding policy is unusable: {0}")]
    Policy(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Keywords {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "enum")]
    choices: Option<Vec<String>>,
    max_length: Option<usize>,
    items: Option<Box<Keywords>>,
    max_items: Option<usize>,
    #[serde(default)]
    properties: IndexMap<String, Keywords>,
    #[serde(default)]
    required: Vec<String>,
    /// A date's `pattern` is met by construction. No other can be.
    pattern: Option<String>,
    #[serde(rename = "x-decoding")]
    policy: Option<Policy>,
    #[serde(rename = "x-source", default)]
    source: Source,
    #[serde(rename = "x-only", default)]
    only: Words,
    #[serde(rename = "x-never", default)]
    never: Words,
    #[serde(rename = "x-hints", default)]
    hints: Words,
    #[serde(rename = "x-labels", default)]
    labels: Words,
    #[serde(rename = "x-fillers", default)]
    fillers: Words,
    #[serde(rename = "x-shape")]
    shape: Option<Pattern>,
    #[serde(rename = "x-listed", default)]
    listed: bool,
    #[serde(rename = "x-headings", default)]
    headings: Words,
    #[serde(rename = "x-cues", default)]
    cues: IndexMap<String, Words>,
    #[serde(rename = "x-keep")]
    keep: Option<usize>,
    #[serde(rename = "x-dated")]
    dated: Option<String>,
    #[serde(rename = "additionalProperties")]
    _additional: Option<IgnoredAny>,
    #[serde(rename = "$schema")]
    _dialect: Option<IgnoredAny>,
    #[serde(rename = "$id")]
    _id: Option<IgnoredAny>,
    #[serde(rename = "$comment")]
    _comment: Option<IgnoredAny>,
    #[serde(rename = "title")]
    _title: Option<IgnoredAny>,
    #[serde(rename = "description")]
    _description: Option<IgnoredAny>,
}

pub fn names_a_policy(schema: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(schema).is_ok_and(|root| root.get("x-decoding").is_some())
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        if !names_a_policy(text) {
            return Err(SchemaError::NoPolicy);
        }
        Self::read(text).map_err(SchemaError::Policy)
    }

    fn read(text: &str) -> Result<Self, String> {
        let mut root: Keywords = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let mut policy = root.policy.take().ok_or("x-decoding must be an object")?;
        policy.resolve_words()?;
        let Node::Object(properties) = root.into_node(0, &policy.words)? else {
            return Err("the root must be an object".into());
        };
        let flag = properties.iter().find(|property| property.name == policy.left_out);
        let problem = "leftOut must name a property of the root: an enum of two strings, \
                       or a list with room for an enum of the other properties' names";
        require(flag.is_some_and(|flag| can_say_what_is_left_out(flag, &properties)), problem)?;
        Ok(Self { properties, policy })
    }
}

impl Keywords {
    fn into_node(self, depth: usize, named: &NamedWords) -> Result<Node, String> {
        require(depth <= MAX_DEPTH, "it is nested more than 8 deep")?;
        require(self.pattern.is_none() || self.source.is_date(), "only a date may have a pattern")?;
        let bound = |bound: Option<usize>, name| {
            bound.filter(|bound| *bound <= MAX_LENGTH).ok_or(format!("{name} is missing or over {MAX_LENGTH}"))
        };
        match (self.kind.as_deref(), self.choices) {
            (None | Some("string"), Some(choices)) if !choices.is_empty() => Ok(Node::Choice(choices)),
            (Some("string"), None) => {
                let Self { source, mut only, mut never, mut hints, mut labels, mut fillers, shape, .. } = self;
                resolve([&mut only, &mut never, &mut hints, &mut labels, &mut fillers], named)?;
                let max_chars = bound(self.max_length, "maxLength")?;
                Ok(Node::Text(Box::new(Text { max_chars, source, only, never, hints, labels, fillers, shape })))
            }
            (Some("array"), None) => {
                let item = self.items.ok_or("an array needs items")?.into_node(depth + 1, named)?;
                let placed = depth == 1 && matches!(item, Node::Object(_));
                require(self.dated.is_none() || placed, "x-dated is for a list of objects at the root")?;
                let (max_items, keep) = (bound(self.max_items, "maxItems")?, self.keep.unwrap_or(1));
                Ok(Node::List(List { item: Box::new(item), max_items, keep, dated: self.dated, listed: self.listed }))
            }
            (Some("object"), None) => {
                let all_required = self.properties.keys().all(|name| self.required.contains(name));
                require(all_required && !self.properties.is_empty(), "an object needs properties, all required")?;
                let properties = self.properties.into_iter().map(|(name, mut keywords)| {
                    let (mut headings, mut cues) = (take(&mut keywords.headings), take(&mut keywords.cues));
                    resolve(cues.values_mut().chain([&mut headings]), named)?;
                    let is_value = |cue| keywords.choices.as_ref().is_some_and(|values| values.contains(cue));
                    require(cues.keys().all(is_value), "x-cues may name only values of its enum")?;
                    let node = keywords.into_node(depth + 1, named).map_err(|error| format!("{name}: {error}"))?;
                    Ok(Property { name, node, headings, cues })
                });
                properties.collect::<Result<_, String>>().map(Node::Object)
            }
            _ => Err("a value must be a string, an enum of strings, an array or an object".into()),
        }
    }
}

fn resolve<'w>(lists: impl IntoIterator<Item = &'w mut Words>, named: &NamedWords) -> Result<(), String> {
    lists.into_iter().try_for_each(|words| words.resolve(named))
}

/// An enum of two values, or a list with room for the name of each property that can be cut.
fn can_say_what_is_left_out(flag: &Property, properties: &[Property]) -> bool {
    let can_be_cut = |property: &&Property| property.name != flag.name && !matches!(property.node, Node::Choice(_));
    let mut others = properties.iter().filter(can_be_cut);
    match &flag.node {
        Node::Choice(values) => values.len() == 2,
        Node::List(List { item, max_items, .. }) if let Node::Choice(names) = &**item => {
            others.clone().count() <= *max_items && others.all(|other| names.contains(&other.name))
        }
        _ => false,
    }
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::schema::testing::CAREER_SCHEMA;

    #[test]
    fn a_policy_that_cannot_be_honoured_is_refused_with_its_cause() {
        for (sound, unsound, cause) in [
            ("@schools", "@shools", "no list @shools"),
            (r#""leftOut": "omitted""#, r#""leftOut": "skills""#, "leftOut"),
        ] {
            let problem = Schema::parse(&CAREER_SCHEMA.replace(sound, unsound)).unwrap_err();
            assert!(matches!(&problem, SchemaError::Policy(problem) if problem.contains(cause)), "{problem}");
        }
    }
}
