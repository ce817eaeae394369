//! The fewest values in which two answers differ. Lists are aligned, so that one item more shifts no other.

use serde_json::Value;

use super::comparison::{Difference, field_of, item_of};
use crate::json::leaves;

pub fn diff(claim: &Value, own: &Value) -> Vec<Difference> {
    between("", Some(claim), Some(own))
}

/// How many values are on either side of these differences.
pub fn distance(differences: &[Difference]) -> usize {
    let sides = differences.iter().flat_map(|difference| [&difference.claimed, &difference.own]);
    sides.flatten().map(|value| leaves(value).len()).sum()
}

fn between(field: &str, claim: Option<&Value>, own: Option<&Value>) -> Vec<Difference> {
    match (claim, own) {
        _ if claim == own => Vec::new(),
        (Some(Value::Object(claim)), Some(Value::Object(own))) => {
            let names = claim.keys().chain(own.keys().filter(|name| !claim.contains_key(*name)));
            names.flat_map(|name| between(&field_of(field, name), claim.get(name), own.get(name))).collect()
        }
        (Some(Value::Array(claim)), Some(Value::Array(own))) => between_lists(field, claim, own),
        _ => vec![Difference { field: field.to_owned(), claimed: claim.cloned(), own: own.cloned(), gap: None }],
    }
}

/// How many items of the claim and of the model's own list a step of an alignment takes. The first wins a tie.
const MOVES: [(usize, usize); 3] = [(1, 1), (1, 0), (0, 1)];

fn between_lists(field: &str, claim: &[Value], own: &[Value]) -> Vec<Difference> {
    let of_move = |at: (usize, usize), (claimed, owned): (usize, usize)| {
        let (claimed, owned) = (claim.get(at.0..at.0 + claimed)?, own.get(at.1..at.1 + owned)?);
        Some(between(&item_of(field, at.0), claimed.first(), owned.first()))
    };
    // For each pair of places, the least distance of what follows them, and the move with which that starts.
    let mut best = vec![vec![(0, (0, 0)); own.len() + 1]; claim.len() + 1];
    for claimed in (0..=claim.len()).rev() {
        for owned in (0..=own.len()).rev() {
            let cost = |step: (usize, usize)| {
                let differences = of_move((claimed, owned), step)?;
                Some((distance(&differences) + best[claimed + step.0][owned + step.1].0, step))
            };
            best[claimed][owned] = MOVES.into_iter().filter_map(cost).min_by_key(|(cost, _)| *cost).unwrap_or_default();
        }
    }
    let (mut at, mut differences) = ((0, 0), Vec::new());
    while at != (claim.len(), own.len()) {
        let (_, step) = best[at.0][at.1];
        differences.extend(of_move(at, step).unwrap_or_default());
        at = (at.0 + step.0, at.1 + step.1);
    }
    differences
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn described(claim: Value, own: Value) -> Value {
        diff(&claim, &own).into_iter().map(|found| json!([found.field, found.claimed, found.own])).collect()
    }

    #[test]
    fn an_item_more_or_less_is_one_difference() {
        let (short, long) = (json!({"skills": ["a", "c"]}), json!({"skills": ["a", "b", "c"]}));
        assert_eq!(described(long.clone(), short.clone()), json!([["skills[1]", "b", null]]));
        assert_eq!(described(short, long), json!([["skills[1]", null, "b"]]));
    }

    #[test]
    fn a_changed_value_is_named_inside_its_item() {
        let jobs = |title| json!({"jobs": [{"title": "Cook", "at": "Inn"}, {"title": title, "at": "Mill"}]});
        assert_eq!(described(jobs("Owner"), jobs("Clerk")), json!([["jobs[1].title", "Owner", "Clerk"]]));
        assert_eq!(described(jobs("Owner"), jobs("Owner")), json!([]));
    }
}
