//! A schema's properties in the file's order, with their annotations.

use indexmap::IndexMap;
use serde::Deserialize;

use super::{
    policy::{Pattern, Policy},
    words::Words,
};

#[derive(Debug)]
pub struct Schema {
    pub properties: Vec<Property>,
    pub policy: Policy,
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
    /// `x-labels`: words of the labels and column headers that name this field.
    pub labels: Words,
    /// `x-fillers`: words that lead up to an item of a list, or only rate it.
    pub fillers: Words,
    /// `x-shape`: a quotation must match this.
    pub shape: Option<Pattern>,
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
    /// `x-listed`: each short clause under its heading is an item, and the model is not asked about those.
    pub listed: bool,
}

impl Source {
    pub fn is_date(self) -> bool {
        matches!(self, Self::Start | Self::End | Self::Year)
    }
}

impl Text {
    /// Whether a quotation is allowed here.
    pub fn admits(&self, quotation: &str) -> bool {
        quotation.chars().count() <= self.max_chars
            && (self.only.is_empty() || self.only.make_up(quotation))
            && !self.never.occur_in(quotation)
            && self.shape.as_ref().is_none_or(|shape| shape.0.is_match(quotation))
    }

    pub fn is_hinted_by(&self, line: &str) -> bool {
        self.hints.occur_in(line) || self.only.occur_in(line)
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

    /// The first string of this list's items.
    pub fn first_text(&self) -> Option<&Text> {
        if let Node::Text(text) = self.list()?.item.first() { Some(text) } else { None }
    }

    /// Whether this list's items start with one of a closed set of words.
    pub fn has_listed_words(&self) -> bool {
        self.first_text().is_some_and(|text| !text.only.is_empty())
    }

    /// The word that marks this property's entries, if it is a dated list.
    pub fn dated(&self) -> Option<&str> {
        self.list()?.dated.as_deref()
    }
}
