//! The whitespace of the JSON that the model sees. None of it is delivered, but a small model gets more
//! values wrong in a layout that it would not have chosen.

use serde_json::Value;

use crate::profile::schema::{Node, Property};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Compact,
    /// One line, with a space after each colon and comma.
    Spaced,
    /// A line for each member, at this depth.
    Indented(usize),
}

impl Layout {
    pub const ALL: [Self; 3] = [Self::Compact, Self::Spaced, Self::Indented(0)];

    /// The layout of a container's members.
    pub fn inner(self) -> Self {
        if let Self::Indented(depth) = self { Self::Indented(depth + 1) } else { self }
    }

    /// What comes before member number `index`.
    pub fn separator(self, index: usize) -> String {
        match (self, index) {
            (_, 0) => self.new_line(),
            (Self::Spaced, _) => ", ".to_owned(),
            _ => format!(",{}", self.new_line()),
        }
    }

    /// What comes before the value of property number `index`. Once lines set the values apart, a string
    /// needs no space, and then its opening quote is fed with the colon instead of costing a step.
    pub fn key(self, property: &Property, index: usize) -> String {
        let space = match (self, &property.node) {
            (Self::Compact, _) | (Self::Indented(_), Node::Text(_) | Node::Choice(_)) => "",
            _ => " ",
        };
        format!("{}{}:{space}", self.separator(index), Value::from(property.name.as_str()))
    }

    /// The end of a container that has members.
    pub fn close(self, bracket: char) -> String {
        format!("{}{bracket}", self.new_line())
    }

    /// How an answer in this layout starts, as far as tells it from the others.
    pub fn start(self, first: &Property) -> String {
        format!("{{{}{}", self.inner().key(first, 0), opening(&first.node))
    }

    /// The ways in which a model may go on after `[` to say that the list has an item.
    pub fn first_item(self, item: &Node) -> Vec<String> {
        let line_break = matches!(self, Self::Indented(_)).then_some("\n");
        line_break.into_iter().chain([opening(item)]).map(str::to_owned).collect()
    }

    fn new_line(self) -> String {
        if let Self::Indented(depth) = self { format!("\n{}", "  ".repeat(depth)) } else { String::new() }
    }
}

fn opening(node: &Node) -> &'static str {
    match node {
        Node::Text(_) | Node::Choice(_) => "\"",
        Node::List(_) => "[",
        Node::Object(_) => "{\"",
    }
}
