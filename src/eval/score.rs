//! Scores one answer against its labels, and adds scores up. An input without a valid result
//! finds nothing, so failing never improves a share of what was asked for.

use std::{fmt, ops::AddAssign};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::{Answer, Case, ListRule, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl FromIterator<bool> for Share {
    fn from_iter<I: IntoIterator<Item = bool>>(hits: I) -> Self {
        hits.into_iter().fold(Self::default(), |sum, hit| Self { count: sum.count + usize::from(hit), of: sum.of + 1 })
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.of += other.of;
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded down, so that a share just under a target never shows as meeting it.
        match (100 * self.count).checked_div(self.of) {
            Some(percent) => write!(f, "{}/{} ({percent}%)", self.count, self.of),
            None => f.write_str("-"),
        }
    }
}

/// How one answer compares with its labels.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Score {
    /// Of the list's items that are asked for, those that were reported.
    pub found: Share,
    /// Of the reported items, those that match a label. A label is matched once, so a repeat is wrong.
    pub right: Share,
    pub recalled: IndexMap<String, Share>,
    pub missed: Vec<Value>,
    pub wrong: Vec<Value>,
    /// Values of quoted fields that the input does not hold, as `field: value`.
    pub invented: Vec<String>,
    /// Forbidden strings that the result holds.
    pub leaked: Vec<String>,
}

/// Scores a result, or the lack of one.
pub fn score(case: &Case, result: Option<&Value>) -> Score {
    let (expected, result) = (&case.labels.expected, result.unwrap_or(&Value::Null));
    let values = leaves(result);
    let leaks = |secret: &&String| values.iter().any(|value| text::mentions(value, secret));
    Score {
        recalled: case.scoring.recalled.iter().map(|path| (path.clone(), recall(expected, result, path))).collect(),
        invented: invented(case, result),
        leaked: case.labels.forbidden.iter().filter(leaks).cloned().collect(),
        ..case.scoring.list.as_ref().map(|rule| pair_items(rule, expected, result)).unwrap_or_default()
    }
}

fn pair_items(rule: &ListRule, expected: &Value, result: &Value) -> Score {
    let mut unpaired = at(result, &rule.field);
    let reported = unpaired.len();
    let mut score = Score::default();
    for (position, label) in at(expected, &rule.field).into_iter().enumerate() {
        let pair = unpaired.iter().position(|item| same_item(rule, label, item)).map(|index| unpaired.remove(index));
        if rule.first.is_none_or(|first| position < first) {
            score.found += Share::from_iter([pair.is_some()]);
            score.missed.extend(pair.is_none().then(|| label.clone()));
        }
    }
    score.right = Share { count: reported - unpaired.len(), of: reported };
    score.wrong = unpaired.into_iter().cloned().collect();
    score
}

fn same_item(rule: &ListRule, label: &Value, item: &Value) -> bool {
    let agree = |paths: &[String], same: fn(&str, &str) -> bool| {
        paths.iter().all(|path| same(&leaves_at(label, path).join(" "), &leaves_at(item, path).join(" ")))
    };
    agree(&rule.similar, text::similar) && agree(&rule.equal, text::equal)
}

fn recall(expected: &Value, result: &Value, path: &str) -> Share {
    let given = leaves_at(result, path);
    let labels = leaves_at(expected, path).into_iter().filter(|label| !label.is_empty());
    labels.map(|label| given.iter().any(|value| text::similar(&label, value))).collect()
}

fn invented(case: &Case, result: &Value) -> Vec<String> {
    let input = text::fold(&case.text);
    let mut invented = Vec::new();
    for path in &case.scoring.quoted {
        let values = at(result, path).into_iter().filter_map(Value::as_str);
        invented
            .extend(values.filter(|value| !input.contains(&text::fold(value))).map(|value| format!("{path}: {value}")));
    }
    invented
}

/// The values at a dotted path, with each array replaced by its items.
fn at<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    let items = |value: &'a Value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    path.split('.')
        .fold(vec![root], |values, key| values.iter().filter_map(|value| value.get(key)).flat_map(items).collect())
}

fn leaves_at(root: &Value, path: &str) -> Vec<String> {
    at(root, path).into_iter().flat_map(leaves).collect()
}

/// Every scalar inside `value`, as text.
fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        scalar => vec![scalar.to_string()],
    }
}

/// One profile's scores over a set of inputs. Shares are pooled: each item weighs the same.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Totals {
    pub valid: Share,
    pub found: Share,
    pub right: Share,
    pub recalled: IndexMap<String, Share>,
    pub invented: usize,
    /// Results that hold at least one forbidden string.
    pub leaks: usize,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub inference_ms: u64,
    /// By nearest rank, so the slowest of fewer than 20 inputs.
    pub p95_ms: u64,
}

impl Totals {
    pub fn of(scored: &[(&Answer, Score)]) -> Self {
        let mut totals =
            Self { valid: scored.iter().map(|(answer, _)| answer.result.is_some()).collect(), ..Self::default() };
        for (answer, score) in scored {
            totals.found += score.found;
            totals.right += score.right;
            for (path, share) in &score.recalled {
                *totals.recalled.entry(path.clone()).or_default() += *share;
            }
            totals.invented += score.invented.len();
            totals.leaks += usize::from(!score.leaked.is_empty());
            totals.input_tokens += u64::from(answer.input_tokens.unwrap_or(0));
            totals.output_tokens += u64::from(answer.output_tokens.unwrap_or(0));
            totals.inference_ms = totals.inference_ms.saturating_add(answer.inference_ms);
        }
        let mut times_ms: Vec<_> = scored.iter().map(|(answer, _)| answer.inference_ms).collect();
        times_ms.sort_unstable();
        totals.p95_ms = times_ms.into_iter().take((scored.len() * 95).div_ceil(100)).next_back().unwrap_or(0);
        totals
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::eval::{Labels, Scoring};

    const RULES: &str = r#"
        format = 1
        quoted = ["port", "calls.ship"]
        recalled = ["port", "flags"]
        list = { field = "calls", similar = ["ship"], equal = ["month"], first = 2 }
    "#;

    fn call(ship: &str, month: &str) -> Value {
        json!({ "ship": ship, "month": month })
    }

    fn case() -> Case {
        let calls = [call("Étoile", "2024-03"), call("Petrel", "2024-02"), call("Skua", "2024-01")];
        let expected = json!({ "port": "Brest", "flags": ["Malta"], "calls": calls });
        Case {
            file: "log.txt".into(),
            text: "Brest, pilot Yann: Étoile (Malta) in March, Petrel in February, Skua in January 2024".into(),
            labels: Labels { expected, forbidden: vec!["Yann".into()] },
            scoring: Scoring::parse(RULES).unwrap(),
        }
    }

    #[test]
    fn an_item_past_those_asked_for_is_right_but_not_found() {
        let score = score(&case(), Some(&json!({ "calls": [call("Skua", "2024-01"), call("ETOILE", "03/2024")] })));
        assert_eq!((score.found, score.right), (Share { count: 1, of: 2 }, Share { count: 2, of: 2 }));
        assert_eq!(score.missed, [call("Petrel", "2024-02")]);
    }

    #[test]
    fn a_repeat_and_a_near_miss_are_wrong() {
        let calls = [call("Petrel", "2024-02"), call("Petrel", "2024-02"), call("Étoile", "2024")];
        assert_eq!(score(&case(), Some(&json!({ "calls": calls }))).wrong, calls[1..]);
    }

    #[test]
    fn inventions_and_leaks_are_named() {
        let result = json!({ "port": "Paris", "calls": [call("", "")], "notes": [{ "by": "pilot yann" }] });
        let score = score(&case(), Some(&result));
        assert_eq!(score.invented, ["port: Paris"]);
        assert_eq!(score.leaked, ["Yann"]);
    }

    #[test]
    fn a_value_is_recalled_from_inside_an_object() {
        let score = score(&case(), Some(&json!({ "flags": [{ "state": "Malta" }] })));
        assert_eq!((score.recalled["flags"].count, score.recalled["port"].count), (1, 0));
    }

    #[test]
    fn a_failure_counts_against_what_was_asked_for() {
        let case = case();
        let good = Answer { result: Some(case.labels.expected.clone()), inference_ms: 10, ..Answer::default() };
        let failed = Answer { inference_ms: 90, ..Answer::default() };
        let totals = Totals::of(&[&failed, &good].map(|answer| (answer, score(&case, answer.result.as_ref()))));
        assert_eq!(
            [totals.valid, totals.found, totals.right].map(|share| share.to_string()),
            ["1/2 (50%)", "2/4 (50%)", "3/3 (100%)"]
        );
        assert_eq!((totals.inference_ms, totals.p95_ms), (100, 90));
    }
}
