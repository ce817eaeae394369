//! What an audit finds, and the tolerance by which it judges.

use serde::Serialize;
use serde_json::Value;

/// The widest gap that rounding explains. A gap is the natural logarithm of how many times likelier the model's own
/// token is than the claim's. `docs/audit.md` says how this was chosen.
pub const NEAR_TIE: f32 = 1.0;

/// A claimed answer against the model's own.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The gap at each step where the claim took a close second.
    pub near_ties: Vec<f32>,
    /// What near ties do not explain. Empty if they lead to the very claim.
    pub differences: Vec<Difference>,
    /// Not every near tie could be tried, so one may explain the differences after all.
    pub is_unsettled: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// Such as `experience[0].title`, counted in the claim.
    pub field: String,
    /// None if only the model has the item.
    pub claimed: Option<Value>,
    /// None if only the claim has the item.
    pub own: Option<Value>,
    /// None if no choice of the model's was found that leads to the claim.
    pub gap: Option<f32>,
}

pub fn field_of(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

pub fn item_of(list: &str, index: usize) -> String {
    format!("{list}[{index}]")
}
