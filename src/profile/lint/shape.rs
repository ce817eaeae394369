//! The answers that a schema admits, as far as their size goes.

use serde_json::Value;

use crate::{contract::canonical, profile::pattern::Pattern};

#[derive(Debug, Clone)]
pub enum Shape {
    Text {
        min_chars: usize,
        max_chars: usize,
    },
    Pattern(Pattern),
    /// Values of a format, of which these are the shortest and the longest.
    Formatted([&'static str; 2]),
    Integer {
        min: u64,
        max: u64,
    },
    Listed(Vec<Value>),
    List {
        item: Box<Shape>,
        min_items: usize,
        max_items: usize,
    },
    Tuple(Vec<Shape>),
    Object(Vec<Field>),
    Either(Vec<Shape>),
}

#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub required: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Extent<'a> {
    Smallest,
    /// Every bound is reached, with strings filled from this sample.
    Largest(&'a str),
}

impl Extent<'_> {
    fn pick<T>(self, smallest: T, largest: T) -> T {
        if matches!(self, Self::Smallest) { smallest } else { largest }
    }

    fn pick_by<T>(self, options: &[T], size: impl Fn(&T) -> usize) -> Option<(&T, usize)> {
        let measured = options.iter().map(|option| (option, size(option)));
        match self {
            Self::Smallest => measured.min_by_key(|(_, size)| *size),
            Self::Largest(_) => measured.max_by_key(|(_, size)| *size),
        }
    }

    fn fields(self, fields: &[Field]) -> impl Iterator<Item = &Field> {
        let all = self.pick(false, true);
        fields.iter().filter(move |field| all || field.required)
    }
}

const QUOTES: usize = 2;

impl Shape {
    /// Stands in for a schema with a fault.
    pub(super) const UNKNOWN: Self = Self::Either(Vec::new());

    /// Ask [`Self::chars`] first: nested bounds multiply.
    pub fn example(&self, extent: Extent) -> Value {
        match (self, extent) {
            (Self::Text { min_chars, .. }, Extent::Smallest) => "x".repeat(*min_chars).into(),
            (Self::Text { max_chars, .. }, Extent::Largest(sample)) => {
                sample.chars().cycle().take(*max_chars).collect::<String>().into()
            }
            (Self::Pattern(pattern), Extent::Smallest) => pattern.shortest().into(),
            (Self::Pattern(pattern), Extent::Largest(sample)) => pattern.longest(sample).into(),
            (Self::Formatted([shortest, longest]), _) => extent.pick(*shortest, *longest).into(),
            (Self::Integer { min, max }, _) => extent.pick(*min, *max).into(),
            (Self::Listed(values), _) => {
                extent.pick_by(values, value_chars).map_or("".into(), |(value, _)| value.clone())
            }
            (Self::List { item, min_items, max_items }, _) => {
                (0..extent.pick(*min_items, *max_items)).map(|_| item.example(extent)).collect()
            }
            (Self::Tuple(items), _) => items.iter().map(|item| item.example(extent)).collect(),
            (Self::Object(fields), _) => {
                extent.fields(fields).map(|field| (field.name.as_str(), field.shape.example(extent))).collect()
            }
            (Self::Either(shapes), _) => extent
                .pick_by(shapes, |shape| shape.chars(extent))
                .map_or("".into(), |(shape, _)| shape.example(extent)),
        }
    }

    /// About how many characters the example has in canonical form, and never more.
    pub fn chars(&self, extent: Extent) -> usize {
        // Each member is followed by a comma or by the closing bracket.
        let bracketed = |members: &mut dyn Iterator<Item = usize>| {
            members.fold(1, |sum: usize, member| sum.saturating_add(member).saturating_add(1))
        };
        match self {
            Self::Text { min_chars, max_chars } => extent.pick(min_chars, max_chars).saturating_add(QUOTES),
            Self::Pattern(pattern) => extent.pick(pattern.min_chars(), pattern.example_chars()).saturating_add(QUOTES),
            Self::Formatted(_) | Self::Integer { .. } | Self::Listed(_) => value_chars(&self.example(extent)),
            Self::List { item, min_items, max_items } => {
                item.chars(extent).saturating_add(1).saturating_mul(extent.pick(*min_items, *max_items))
            }
            Self::Tuple(items) => bracketed(&mut items.iter().map(|item| item.chars(extent))),
            Self::Object(fields) => {
                let field_chars =
                    |field: &Field| field.shape.chars(extent).saturating_add(field.name.chars().count() + QUOTES + 1);
                bracketed(&mut extent.fields(fields).map(field_chars))
            }
            Self::Either(shapes) => extent.pick_by(shapes, |shape| shape.chars(extent)).map_or(0, |(_, chars)| chars),
        }
    }

    /// Whether it is plain that no value has both shapes.
    pub(super) fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Either(shapes), other) | (other, Self::Either(shapes)) => {
                shapes.iter().all(|shape| shape.excludes(other))
            }
            (Self::Listed(ours), Self::Listed(theirs)) => !ours.iter().any(|value| theirs.contains(value)),
            (Self::Listed(values), other) | (other, Self::Listed(values)) => {
                values.iter().all(|value| Kind::of(value) != other.kind())
            }
            (Self::Object(ours), Self::Object(theirs)) => ours.iter().filter(|field| field.required).any(|field| {
                theirs.iter().any(|same| same.required && same.name == field.name && same.shape.excludes(&field.shape))
            }),
            _ => self.kind() != other.kind(),
        }
    }

    fn kind(&self) -> Kind {
        match self {
            Self::Integer { .. } => Kind::Integer,
            Self::List { .. } | Self::Tuple(_) => Kind::List,
            Self::Object(_) => Kind::Object,
            _ => Kind::Text,
        }
    }
}

#[derive(PartialEq)]
enum Kind {
    Text,
    Integer,
    List,
    Object,
}

impl Kind {
    fn of(value: &Value) -> Self {
        match value {
            Value::Number(_) => Self::Integer,
            Value::Array(_) => Self::List,
            Value::Object(_) => Self::Object,
            _ => Self::Text,
        }
    }
}

fn value_chars(value: &Value) -> usize {
    canonical::write(value).chars().count()
}
