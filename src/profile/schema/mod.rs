//! An output schema as the decoder walks it: properties in the file's order, and the annotations
//! by which a profile pins its decoding policy. `docs/engine.md` describes each annotation.

mod policy;
#[cfg(test)]
pub(crate) mod testing;

use std::mem::take;

use indexmap::IndexMap;
use serde::{Deserialize, de::IgnoredAny};

pub use self::policy::{Calendar, Pattern, Policy, Secret, Words, fold};

/// llama.cpp refuses, or silently drops, a longer repetition.
pub const MAX_REPETITION: usize = 1999;
const MAX_DEPTH: usize = 8;

#[derive(Debug)]
pub struct Schema {
    pub properties: Vec<Property>,
    /// With a policy, every answer is valid and within the budget.
    pub policy: Option<Policy>,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub node: Node,
    /// `x-headings`: words of the headings under which a text states this property.
    pub headings: Words,
    /// `x-cues`: for values of an enum, the words that state them just after the item's quotation.
    pub cues: IndexMap<String, Words>,
}

#[derive(Debug)]
pub enum Node {
    Text(Box<Text>),
    Choice(Vec<String>),
    List(List),
    Object(Vec<Property>),
}

#[derive(Debug, Default)]
pub struct Text {
    pub max_chars: usize,
    pub source: Source,
    /// `x-only`: a quotation may have only these words, if there are any.
    pub only: Words,
    /// `x-never`: a quotation may hold none of these words.
    pub never: Words,
    /// `x-hints`: a quotation with one of these words more likely belongs here than in a sibling.
    pub hints: Words,
}

/// `x-source`: where a string comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// The model's own words.
    #[default]
    Model,
    /// Whole words of the input.
    Quote,
    /// The start of the item's period.
    Start,
    /// The end of the item's period.
    End,
    /// The year in which the item's period ended.
    Year,
}

#[derive(Debug)]
pub struct List {
    pub item: Box<Node>,
    pub max_items: usize,
    /// `x-keep`: when the budget is short, other lists give way before this one goes below so many items.
    pub keep: usize,
    /// `x-dated`: each item is a dated entry of the input, which the model marks with this word.
    pub dated: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// Sound, but only the engine's own grammar can decode it, which is slower.
    #[error("the host cannot walk this schema: {0}")]
    NotWalkable(String),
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

impl Schema {
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        Self::read(text).map_err(|problem| {
            let root = serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
            if root.get("x-decoding").is_some() {
                SchemaError::Policy(problem)
            } else {
                SchemaError::NotWalkable(problem)
            }
        })
    }

    fn read(text: &str) -> Result<Self, String> {
        let mut root: Keywords = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let policy = root.policy.take();
        let Node::Object(properties) = root.into_node(0, policy.is_some())? else {
            return Err("the root must be an object".into());
        };
        if let Some(Policy { left_out, .. }) = &policy {
            let flag = properties.iter().find(|property| property.name == *left_out);
            let two_values = matches!(flag, Some(Property { node: Node::Choice(values), .. }) if values.len() == 2);
            require(two_values, "leftOut must name a property of the root that is an enum of two strings")?;
        }
        Ok(Self { properties, policy })
    }
}

impl Source {
    pub fn is_date(self) -> bool {
        matches!(self, Self::Start | Self::End | Self::Year)
    }
}

impl Node {
    /// The first value that is written for this node.
    pub fn first(&self) -> &Self {
        if let Self::Object(properties) = self { properties[0].node.first() } else { self }
    }
}

impl Property {
    pub fn text(&self) -> Option<&Text> {
        if let Node::Text(text) = &self.node { Some(text) } else { None }
    }

    pub fn list(&self) -> Option<&List> {
        if let Node::List(list) = &self.node { Some(list) } else { None }
    }

    /// The word that marks this property's entries, if it is a dated list.
    pub fn dated(&self) -> Option<&str> {
        self.list()?.dated.as_deref()
    }
}

impl Keywords {
    fn into_node(self, depth: usize, has_policy: bool) -> Result<Node, String> {
        require(depth <= MAX_DEPTH, "it is nested more than 8 deep")?;
        let annotated = self.source != Source::Model || self.dated.is_some();
        require(has_policy || !annotated, "x-source and x-dated need x-decoding at the root")?;

        require(self.pattern.is_none() || self.source.is_date(), "only a date may have a pattern")?;
        let bound = |bound: Option<usize>, name| {
            bound.filter(|bound| *bound <= MAX_REPETITION).ok_or(format!("{name} is missing or over {MAX_REPETITION}"))
        };
        match (self.kind.as_deref(), self.choices) {
            (None | Some("string"), Some(choices)) if !choices.is_empty() => Ok(Node::Choice(choices)),
            (Some("string"), None) => {
                let Self { source, only, never, hints, .. } = self;
                Ok(Node::Text(Box::new(Text {
                    max_chars: bound(self.max_length, "maxLength")?,
                    source,
                    only,
                    never,
                    hints,
                })))
            }
            (Some("array"), None) => {
                let item = self.items.ok_or("an array needs items")?.into_node(depth + 1, has_policy)?;
                let placed = depth == 1 && matches!(item, Node::Object(_));
                require(self.dated.is_none() || placed, "x-dated is for a list of objects at the root")?;
                let (max_items, keep) = (bound(self.max_items, "maxItems")?, self.keep.unwrap_or(1));
                Ok(Node::List(List { item: Box::new(item), max_items, keep, dated: self.dated }))
            }
            (Some("object"), None) => {
                let all_required = self.properties.keys().all(|name| self.required.contains(name));
                require(all_required && !self.properties.is_empty(), "an object needs properties, all required")?;
                let properties = self.properties.into_iter().map(|(name, mut keywords)| {
                    let (headings, cues) = (take(&mut keywords.headings), take(&mut keywords.cues));
                    let is_value = |cue| keywords.choices.as_ref().is_some_and(|values| values.contains(cue));
                    require(cues.keys().all(is_value), "x-cues may name only values of its enum")?;
                    let node = keywords.into_node(depth + 1, has_policy).map_err(|error| format!("{name}: {error}"))?;
                    Ok(Property { name, node, headings, cues })
                });
                properties.collect::<Result<_, String>>().map(Node::Object)
            }
            _ => Err("a value must be a string, an enum of strings, an array or an object".into()),
        }
    }
}

fn require(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}
